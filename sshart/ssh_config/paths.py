"""Working out which known_hosts and RevokedHostKeys files ssh reads for a host.

`ssh -G` prints an option's paths joined by spaces, and a path may itself hold a space. So the lines
of ssh_config are needed to tell where each path ends.
"""

import os
import re
from contextlib import suppress
from typing import NamedTuple

from sshart.errors import InputError
from sshart.fingerprint import Fingerprint
from sshart.ssh_config.outline import Outline
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.words import account, fill_in, with_home
from sshart.system.locations import global_known_hosts
from sshart.text import to_bytes

_USER_FILES = ("~/.ssh/known_hosts", "~/.ssh/known_hosts2")
# A space before what starts an absolute path: `/`, `~`, `C:\` or Windows' `__PROGRAMDATA__`.
_BEFORE_ABSOLUTE_PATH = r" (?=[/~]|\w:[/\\]|__P)"


class Paths(NamedTuple):
    """The files that ssh reads for one host."""

    # The paths of UserKnownHostsFile, GlobalKnownHostsFile and RevokedHostKeys.
    user: tuple[str, ...]
    system: tuple[str, ...]
    revoked: tuple[str, ...] = ()
    # Why these may not be the files that ssh reads. Empty if they surely are.
    why_unsure: str = ""

    @property
    def known_hosts(self) -> tuple[str, ...]:
        """The user's files and then the global ones, as ssh orders them."""
        return self.user + self.system


def default_paths() -> Paths:
    """Return ssh's default known_hosts files, for when ssh is not asked or gives no answer."""
    return Paths(tuple(map(os.path.expanduser, _USER_FILES)), global_known_hosts())


def client_tokens(settings: Settings, release: tuple[int, int]) -> dict[str, str]:
    """Return the value of each % token that ssh fills in for this host, by the token's letter.

    These are the tokens of paths and of KnownHostsCommand, such as %h and %d
    (DEFAULT_CLIENT_PERCENT_EXPAND_ARGS). `release` is that of the installed ssh.
    """
    import socket

    user, uid, home = account()
    local = socket.gethostname()
    tokens = {"u": user, "i": uid, "d": home, "l": local, "L": local.partition(".")[0]}
    tokens |= settings.proxy_tokens
    if release >= (9, 6):
        # %j is the last jump host without its user, brackets or port: `b` for `a,me@b:2222`.
        last_jump = (settings.option("proxyjump") or "").rpartition(",")[2].rpartition("@")[2]
        tokens["j"] = re.sub(r"^\[|\]?(:[0-9]+)?$", "", last_jump)
    # %C is the SHA-1 of %l%h%p%r%j.
    joined = "".join(tokens.get(token, "") for token in "lhprj")
    return tokens | {"C": Fingerprint.of(to_bytes(joined), "sha1").digest.hex()}


def paths_in(settings: Settings, outline: Outline, release: tuple[int, int]) -> Paths:
    """Return the known_hosts and RevokedHostKeys files in a host's `ssh -G` settings.

    `ssh -G` prints `/my keys/a /b` for `UserKnownHostsFile "/my keys/a" /b`, so the value is split
    as the matching line of ssh_config has it. If it could be split in more than one way, the
    result's `why_unsure` says so.
    """
    # ssh is not installed, or failed for this host.
    if not settings.options:
        return default_paths()
    found, why_unsure = [], ""
    for option in ("UserKnownHostsFile", "GlobalKnownHostsFile", "RevokedHostKeys"):
        value = settings.option(option.lower()) or ""
        splits: set[tuple[str, ...]] = set()
        if " " in value:
            splits = _splits_by_config(value, option, settings, outline, release)
        if splits:
            # Of several, any will do. `min` makes the choice the same in every run.
            paths = min(splits)
            is_unsure = len(splits) > 1
        else:
            # A value that no line of ssh_config gives is ssh's default, whose paths are absolute.
            paths = tuple(filter(None, re.split(_BEFORE_ABSOLUTE_PATH, value)))
            is_unsure = not outline.is_whole and any(" " in path for path in paths)
        if is_unsure:
            why_unsure = f"ssh -G does not show where one path of {option} ends and the next begins"
        # From 9.4, ssh has already filled in a ~ in RevokedHostKeys. An older ssh never does.
        if option != "RevokedHostKeys":
            paths = tuple(map(with_home, paths))
        found.append(paths)
    user, system, revoked = found
    return Paths(user, system, revoked, why_unsure)


def _splits_by_config(
    value: str, option: str, settings: Settings, outline: Outline, release: tuple[int, int]
) -> set[tuple[str, ...]]:
    """Return the paths of each `option` line of ssh_config that `ssh -G` would print as `value`.

    Each line is tried as it is written, and with its `~`, tokens and variables filled in, since ssh
    fills those in for some options and not for others.
    """
    candidates = set()
    for words in outline.values(option.lower()):
        candidates.add(words)
        with suppress(InputError):
            if re.search("[%$~]", "".join(words)):
                tokens = client_tokens(settings, release)
                filled_in = (fill_in(with_home(word), tokens, variables=True) for word in words)
                candidates.add(tuple(filled_in))
    return {paths for paths in candidates if " ".join(paths) == value}
