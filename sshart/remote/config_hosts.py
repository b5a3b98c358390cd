"""The hosts that ssh_config names. `ssh -G` resolves a name, but cannot list them."""

import glob
import os
import re
from collections.abc import Iterator
from contextlib import suppress

from sshart.errors import InputError
from sshart.files import read_text
from sshart.remote.targets import Target, is_host

# ssh's own limit on nested Include lines.
_MAX_DEPTH = 16


def configured_hosts(config: str | None) -> list[Target]:
    """The names without wildcards on the Host lines of a file, or of the usual files."""
    user_folder = os.path.expanduser("~/.ssh")
    files = [(config, user_folder)] if config else []
    files = files or [
        (os.path.join(user_folder, "config"), user_folder),
        ("/etc/ssh/ssh_config", "/etc/ssh"),
    ]
    seen: set[str] = set()
    hosts = (
        host for path, folder in files if path != "none" for host in _hosts(path, folder, seen)
    )
    return [Target(host) for host in dict.fromkeys(hosts)]


def _hosts(path: str, folder: str, seen: set[str], depth: int = 0) -> Iterator[str]:
    if os.path.realpath(path) in seen or depth > _MAX_DEPTH or not os.path.isfile(path):
        return
    seen.add(os.path.realpath(path))
    text = ""
    with suppress(InputError):  # ssh -G reports a file that matters and cannot be read
        text = read_text(path)
    for keyword, value in re.findall(r"(?im)^[ \t]*(host|include)[ \t=]+([^#\n]*)", text):
        words = [quoted or bare for quoted, bare in re.findall(r'"([^"]*)"|(\S+)', value)]
        if keyword.lower() == "host":
            yield from filter(is_host, words)
            continue
        for word in words:
            for included in sorted(glob.glob(os.path.join(folder, os.path.expanduser(word)))):
                yield from _hosts(included, folder, seen, depth + 1)
