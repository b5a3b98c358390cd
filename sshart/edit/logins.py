"""What ssh does to a host's pins after each login, under UpdateHostKeys (clientloop.c)."""

from collections.abc import Sequence

from sshart.edit.inputs import EditInputs, HostSetup
from sshart.known_hosts.names import is_literal
from sshart.remedy import Remedy


def updates_pins(inputs: EditInputs, host: HostSetup, name: str) -> bool:
    """Whether ssh, at a login, would delete the host's pins that its server does not list.

    It does so under UpdateHostKeys, unless a line with a marker or a wildcard in the user's files
    matches the host (hostkeys_find).
    """
    is_on = host.settings.options.get("updatehostkeys") in ("true", "yes", "ask")
    # The user may have named files that ssh does not read for this host, and so never updates.
    if not is_on or not host.files.is_read_by_ssh:
        return False
    own_files = {inputs.document(path).name for path in host.files.own}
    lines = [line for line in inputs.known(host.files.read).lookup(name) if line.file in own_files]
    return not any(line.marker or not is_literal(line.hosts) for line in lines)


def how_to_keep_pins(hosts: Sequence[str]) -> Remedy:
    """Return advice with the ssh_config block that turns UpdateHostKeys off for these hosts.

    Without hosts, the advice is empty.
    """
    if not hosts:
        return Remedy()
    return Remedy(
        "at the next login, ssh deletes each pin of this host that the server does not list. To "
        "keep them all, put this in ssh_config, above the other Host lines:",
        lines=(" ".join(["Host", *dict.fromkeys(hosts)]), "    UpdateHostKeys no"),
    )
