"""Files that list targets."""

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
    # Lines above the first target that were taken for a title.
    titles: list[str]
    file: str
    # Where each target first stands.
    lines: dict[Target, int]
    # For each source of --guess, the words in it that could be hosts. They only name hashed lines.
    guesses: Mapping[str, Sequence[Target]] = {}
    # The hosts of an Ansible inventory that have no SSH server to ask, such as `localhost`.
    without_ssh: Sequence[str] = ()


def as_host_list(
    names: Iterable[str | Target] | HostList, guess: Source | Iterable[Source] = ()
) -> HostList:
    """Return a program's names as if each were on a line of a file, with any guesses read in."""
    if not isinstance(names, HostList):
        targets = parse_targets(names)
        lines = {target: number for number, target in enumerate(targets, 1)}
        names = HostList(targets, [], "(names)", lines)
    guesses = {os.fspath(source): read_guesses(source) for source in several(guess)}
    return names._replace(guesses={**names.guesses, **guesses})


def read_targets(source: Source) -> HostList:
    """A file with one target a line and `#` comments, or the JSON of `ansible-inventory --list`."""
    whole = read_text(source, limit=MAX_HOST_LIST, longest=MAX_HOST_LIST)
    if whole.lstrip("\ufeff \t\n").startswith("{"):
        from sshart.ssh_config.ansible import read_inventory

        hosts, without_ssh = read_inventory(whole, name_of(source))
        places = dict.fromkeys(hosts, 1)
        return HostList(limited(hosts), [], name_of(source), places, without_ssh=without_ssh)
    titles: list[str] = []
    lines: dict[Target, int] = {}

    def targets() -> Iterator[Target]:
        started = False
        for number, line in enumerate(whole.split("\n"), 1):
            text = tidy(tidy(line).partition("#")[0]).rstrip(",;")
            place = f"{name_of(source)}:{number}"
            if not text:
                continue
            if _is_a_group(text) or (not started and text in ("all:", "ungrouped:")):
                raise InputError(
                    f"{place}: this is an Ansible inventory, not a list of hosts",
                    Remedy(
                        "give --hosts the output of:",
                        ("ansible-inventory", "-i", as_argument(name_of(source)), "--list"),
                    ),
                )
            if not started and _is_title(text):
                titles.append(place)
            elif re.search(r"[\s,;]", text):
                raise InputError(f"{place}: more than one word", "give one target a line")
            else:
                started = True
                for target in expand_at(text, place):
                    lines.setdefault(target, number)
                    yield target

    return HostList(limited(targets()), titles, name_of(source), lines)


def _is_title(text: str) -> bool:
    """Words, or a rule under them, with nothing that looks like an address."""
    if re.search(r"\w[.@][A-Za-z]|:[0-9]++$|[0-9](\.[0-9]{1,3}){3}|::", text):
        return False
    return bool(re.search(r"\s", text) or text.endswith(":") or re.fullmatch(r"[-=_*]+", text))


def _is_a_group(text: str) -> bool:
    """`[web]` or `[web:vars]`; a host with Ansible's variables; a range such as `web[1:3]`."""
    group = re.fullmatch(r"\[([\w.-]+(?::vars|:children)?)\]", text)
    if group:
        return not as_address(group[1])
    return bool(re.search(r"\sansible_\w+=|\w\[\w{1,9}:\w{1,9}\]", text))
