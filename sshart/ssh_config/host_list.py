"""Reading a file that lists targets, as `--hosts` and `--names` take it."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from sshart.errors import InputError
from sshart.known_hosts.names import as_address
from sshart.remedy import Remedy, as_argument
from sshart.ssh_config.guesses import read_guesses
from sshart.ssh_config.targets import Target, expand_at, limited, parse_targets
from sshart.system.files import Source, name_of, read_text, several
from sshart.text import MEBIBYTE, tidy

MAX_HOST_LIST = 16 * MEBIBYTE


class HostList(NamedTuple):
    """The targets of a file, and where each was read."""

    targets: list[Target]
    # The `file:line` of each line above the first target that was skipped as a title.
    titles: list[str]
    file: str
    # The number of the first line that gives each target.
    lines: dict[Target, int]
    # For each source of --guess, the words in it that could be hosts. They are only tried on hashed
    # lines, to find the names of those lines.
    guesses: Mapping[str, Sequence[Target]] = {}
    # The hosts of an Ansible inventory that have no SSH server to ask, such as `localhost`.
    without_ssh: Sequence[str] = ()


def as_host_list(
    names: Iterable[str | Target] | HostList, guess: Source | Iterable[Source] = ()
) -> HostList:
    """Return the names as a HostList, with the possible hosts of each `guess` source added.

    Names that are not yet a HostList are numbered as if they were the lines of a file called
    `(names)`.
    """
    if not isinstance(names, HostList):
        targets = parse_targets(names)
        lines = {target: number for number, target in enumerate(targets, 1)}
        names = HostList(targets, [], "(names)", lines)
    guesses = {os.fspath(source): read_guesses(source) for source in several(guess)}
    return names._replace(guesses={**names.guesses, **guesses})


def read_targets(source: Source) -> HostList:
    """Read a file of hosts, and return its targets.

    The file has one target a line, with `#` comments and perhaps a title. Or it is the JSON of
    `ansible-inventory --list`. Raises InputError, with the line's place, for anything else, such as
    an Ansible inventory in INI or YAML.
    """
    whole = read_text(source, limit=MAX_HOST_LIST, longest=MAX_HOST_LIST)
    if whole.lstrip("\ufeff \t\n").startswith("{"):
        from sshart.ssh_config.ansible import read_inventory

        hosts, without_ssh = read_inventory(whole, name_of(source))
        # The JSON gives no line for a host, so each counts as on line 1.
        places = dict.fromkeys(hosts, 1)
        return HostList(limited(hosts), [], name_of(source), places, without_ssh=without_ssh)
    titles: list[str] = []
    lines: dict[Target, int] = {}

    def targets() -> Iterator[Target]:
        """Yield the targets line by line, and fill in `titles` and `lines` on the way."""
        has_target = False
        for number, line in enumerate(whole.split("\n"), 1):
            # A line pasted from a list in a program, such as `'web:2222',  # ours`, gives web:2222.
            without_comment = tidy(line).partition("#")[0]
            text = tidy(without_comment).rstrip(",;")
            place = f"{name_of(source)}:{number}"
            if not text:
                continue
            starts_yaml_inventory = not has_target and text in ("all:", "ungrouped:")
            if starts_yaml_inventory or _is_ansible_syntax(text):
                raise InputError(
                    f"{place}: this is an Ansible inventory, not a list of hosts",
                    Remedy(
                        "give --hosts the output of:",
                        ("ansible-inventory", "-i", as_argument(name_of(source)), "--list"),
                    ),
                )
            if not has_target and _is_title(text):
                titles.append(place)
            elif re.search(r"[\s,;]", text):
                raise InputError(f"{place}: more than one word", "give one target a line")
            else:
                has_target = True
                for target in expand_at(text, place):
                    lines.setdefault(target, number)
                    yield target

    return HostList(limited(targets()), titles, name_of(source), lines)


def _is_title(text: str) -> bool:
    """Whether a line above the first target of a list is a title, and can be skipped.

    `Our servers`, `Servers:` and `=====` are titles. `a.example b.example` is not: it has something
    like a host in it, so skipping the line would leave hosts unchecked.
    """
    # Any of `a.example`, `me@web`, a final `:2222`, `192.0.2.1` and `::` is a sign of a host.
    if re.search(r"\w[.@][A-Za-z]|:[0-9]++$|[0-9](\.[0-9]{1,3}){3}|::", text):
        return False
    return bool(re.search(r"\s", text) or text.endswith(":") or re.fullmatch(r"[-=_*]+", text))


def _is_ansible_syntax(text: str) -> bool:
    """Whether the line belongs to an Ansible inventory, rather than to a plain list of hosts.

    That is so for a group (`[web]`, `[web:vars]`), a host with variables
    (`a ansible_host=10.0.0.1`) and a range (`web[01:09]`). `[127.0.0.1]` is only an address.
    """
    group = re.fullmatch(r"\[([\w.-]+(?::vars|:children)?)\]", text)
    if group:
        return not as_address(group[1])
    return bool(re.search(r"\sansible_\w+=|\w\[\w{1,9}:\w{1,9}\]", text))
