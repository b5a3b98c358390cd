"""The hosts in the JSON of `ansible-inventory --list`, reached as Ansible would reach them."""

import json
import re
import shlex
from collections.abc import Mapping
from typing import Any, NamedTuple

from sshart.errors import InputError
from sshart.ssh_config.arguments import SshOption, bearing_on_the_key, read_options
from sshart.ssh_config.targets import Target, is_host, parse_port, refuse_unsafe_user
from sshart.text import printable

# The connection plugins that use SSH, each with the prefixes of its variables, strongest first.
# So `ansible_ssh_port` outweighs `ansible_port`.
_PREFIXES = {
    "ssh": ("ansible_ssh_", "ansible_"),
    "smart": ("ansible_ssh_", "ansible_"),
    "paramiko": ("ansible_paramiko_", "ansible_ssh_", "ansible_"),
    "paramiko_ssh": ("ansible_paramiko_", "ansible_ssh_", "ansible_"),
    "libssh": ("ansible_libssh_", "ansible_ssh_", "ansible_"),
    "network_cli": ("ansible_",),
    "netconf": ("ansible_",),
}
# The port that Ansible's netconf plugin uses unless the inventory sets one.
_NETCONF_PORT = "830"
# The plugins that surely use no SSH. A plugin that is in neither table is reported as unknown.
_WITHOUT_SSH = (
    *("local", "winrm", "psrp", "httpapi", "aws_ssm"),
    *("docker", "docker_api", "podman", "kubectl", "chroot", "lxc", "lxd", "incus"),
)
# The variables that hold arguments for ssh, in the order of Ansible's command line.
_ARGUMENT_VARIABLES = ("ansible_ssh_args", "ansible_ssh_common_args", "ansible_ssh_extra_args")
# The start of a Jinja template, as in `-o ProxyJump={{ bastion }}`.
_TEMPLATE = re.compile(r"\{[{%]")


class Inventory(NamedTuple):
    """A target for each host that may have an SSH server, and the names of the others."""

    targets: list[Target]
    without_ssh: list[str]


def read_inventory(text: str, file: str) -> Inventory:
    """Return the hosts in the text of `ansible-inventory --list`. `file` is named in errors.

    A host whose variables sshart cannot follow, such as a template, becomes a target with a
    `problem`. So it is reported, and the other hosts are still checked.
    """
    inventory = Inventory([], [])
    for name, variables in _variables_by_host(text, file).items():
        shown = printable(name[:255])  # No host name is longer.
        try:
            if target := _target(name, variables):
                # The inventory's name is kept for reports only if it differs from the address.
                inventory.targets.append(target._replace(name="" if target.host == name else shown))
            else:
                inventory.without_ssh.append(shown)
        except InputError as error:
            inventory.targets.append(Target(shown, problem=f"in {file}, {error}"))
    return inventory


def _variables_by_host(text: str, file: str) -> dict[str, dict[str, Any]]:
    """Return the variables of each host that some group of the inventory lists.

    Raises InputError if the text is not such JSON, or if a group still has `ansible_` variables, as
    it does under `--export`. Its hosts would then lack their true address or port.
    """
    try:
        # Ansible prints a string from a dynamic inventory as `{"__ansible_unsafe": "text"}`.
        groups = json.loads(
            text.lstrip("\ufeff"), object_hook=lambda each: each.get("__ansible_unsafe", each)
        )
        variables = groups.pop("_meta")["hostvars"]
        names = [name for group in groups.values() for name in group.get("hosts", ())]
        hosts = {str(name): dict(variables.get(name, {})) for name in names}
        group_variables = [name for group in groups.values() for name in group.get("vars", ())]
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError):
        raise InputError(f"{file}: not the JSON of `ansible-inventory --list`") from None
    if any(str(name).startswith("ansible_") for name in group_variables):
        raise InputError(
            f"{file}: a group has variables that were not handed down to its hosts",
            "make the file with `ansible-inventory --list`, without --export",
        )
    return hosts


def _target(name: str, variables: Mapping[str, Any]) -> Target | None:
    """Return the target that Ansible would connect to for a host, or None if it uses no SSH.

    Raises InputError if the host's variables do not tell for sure.
    """
    # A plugin may be named with its collection, as in `ansible.builtin.ssh`.
    plugin = (_value("ansible_connection", variables) or "ssh").rpartition(".")[2]
    if plugin in _WITHOUT_SSH:
        return None
    if plugin not in _PREFIXES:
        raise InputError("its ansible_connection is not one that sshart knows")

    def setting(suffix: str) -> str:
        """Return the strongest variable that is set, such as `ansible_ssh_port` for `port`."""
        for prefix in _PREFIXES[plugin]:
            if value := _value(prefix + suffix, variables):
                return value
        return ""

    host, user = setting("host") or name, setting("user")
    port = setting("port") or (_NETCONF_PORT if plugin == "netconf" else "")
    if not is_host(host):
        raise InputError("its address is not a host name or an IP address")
    if user:
        refuse_unsafe_user(user)
    options = [each for key in _ARGUMENT_VARIABLES for each in _ssh_options(key, variables)]
    # Only the options that affect which server or key is reached are kept, such as -J.
    return Target(
        host, parse_port(port) if port else None, user or None, options=bearing_on_the_key(options)
    )


def _value(key: str, variables: Mapping[str, Any]) -> str:
    """Return a host's variable as text, or an empty string if it is not set.

    Raises InputError if the value is encrypted, is not text, or is a template. The error never
    quotes the value, which may be a secret.
    """
    value = variables.get(key)
    if value is None:
        return ""
    if not isinstance(value, str | int):
        raise InputError(f"its {key} is encrypted, or is no text")
    if _TEMPLATE.search(str(value)):
        raise InputError(f"its {key} is a template, which only Ansible can fill in")
    return str(value)


def _ssh_options(key: str, variables: Mapping[str, Any]) -> list[SshOption]:
    """Return the ssh options in one of a host's variables, such as `ansible_ssh_common_args`.

    Raises InputError if the variable holds anything but options.
    """
    try:
        words = iter(shlex.split(_value(key, variables)))
    except ValueError:
        raise InputError(f"its {key} has a quote that is not closed") from None
    options = []
    for word in words:
        if not word.startswith("-"):
            raise InputError(f"its {key} has a word that is no option of ssh's")
        options += read_options(word, words)
    return options
