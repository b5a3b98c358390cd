"""The hosts that ssh_config names. `ssh -G` resolves a name, but cannot list them."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from sshart.errors import InputError
from sshart.ssh_config.targets import Target, is_host
from sshart.system.files import read_text
from sshart.text import ascii_lower

# ssh's own limit on nested Include lines.
_MAX_DEPTH = 16


class Configured(NamedTuple):
    # The names without wildcards on Host lines.
    hosts: list[Target]
    aliases: set[str]


def read_config(config: str | None) -> Configured:
    """The names in an ssh_config, or in the usual ones."""
    user, system = os.path.expanduser("~/.ssh"), "/etc/ssh"
    usual = [(os.path.join(user, "config"), user), (os.path.join(system, "ssh_config"), system)]
    files = usual if config is None else [] if config == "none" else [(config, user)]
    seen: set[str] = set()
    found = [pair for path, folder in files for pair in _names(path, folder, seen)]
    hosts = dict.fromkeys(word for keyword, word in found if keyword == "host" and is_host(word))
    aliases = {ascii_lower(word) for keyword, word in found if keyword == "hostkeyalias"}
    return Configured(list(map(Target, hosts)), aliases)


def _names(path: str, folder: str, seen: set[str], depth: int = 0) -> Iterator[tuple[str, str]]:
    if os.path.realpath(path) in seen or depth > _MAX_DEPTH or not os.path.isfile(path):
        return
    seen.add(os.path.realpath(path))
    text = ""
    with suppress(InputError):  # ssh -G reports a file that matters and cannot be read
        text = read_text(path)
    pattern = r"(?im)^[ \t]*(host|hostkeyalias|include)[ \t=]+([^#\n]*)"
    for keyword, value in re.findall(pattern, text):
        for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', value):
            if keyword.lower() != "include":
                yield keyword.lower(), quoted or bare
                continue
            for file in sorted(glob.glob(os.path.join(folder, os.path.expanduser(quoted or bare)))):
                yield from _names(file, folder, seen, depth + 1)
