"""The logins by key that sshd's log records (auth_log in auth.c)."""

import re
from collections.abc import Iterator
from contextlib import suppress
from typing import NamedTuple

from sshart.errors import InputError
from sshart.fingerprint import Fingerprint
from sshart.text import Block

_FINGERPRINT = r"(?:SHA[0-9]+:[A-Za-z0-9+/]+|(?:MD5:)?[0-9a-f:]{47})"
# As syslog and journalctl write it.
_TIME = r"[A-Z][a-z]{2} [ 0-9]{2} [0-9:.]{8,}|[0-9-]{10}[T ][0-9:.+Z-]{8,}"
# The logger's own words end at the line's first ": ", after the program's name.
_LOGGER = rf"(?:\S{{1,255}}?:|\w{{3}} )?(?P<time>{_TIME})(?: [^\s:]+){{1,4}}"
_LOG_LINE = re.compile(rf"{_LOGGER}: ")
# Nothing else may stand before sshd's words, since anyone can have it log a user name of their own.
_LOGIN = re.compile(
    rf"(?:{_LOGGER} sshd[\w-]*(?:\[[0-9]+\])?: (?:message repeated [0-9]+ times: \[ )?)?"
    r"(?:Accepted|Partial) (?:publickey|hostbased) for (?P<account>.{1,256}?) "
    rf"from (?P<address>\S+) port [0-9]+ ssh2: \S+ (?P<key>{_FINGERPRINT})"
    rf"(?: ID .* CA \S+ (?P<authority>{_FINGERPRINT}))?"
)


class Login(NamedTuple):
    """One login by a key."""

    file: str
    line: int
    # As the log spells it. Empty if it gives none.
    time: str
    account: str
    address: str
    fingerprint: Fingerprint
    # That of the CA, for a login by certificate.
    authority: Fingerprint | None

    @property
    def fingerprints(self) -> list[Fingerprint]:
        """That of the key, and then any CA's."""
        return [self.fingerprint, self.authority] if self.authority else [self.fingerprint]


def is_sshd_log(start: str) -> bool:
    """Whether a text that starts so is a system's log."""
    return any(_LOG_LINE.match(line) or _LOGIN.match(line) for line in start.split("\n", 20)[:20])


def logins(block: Block) -> Iterator[Login]:
    """Each login by a key, in order."""
    for number, line in enumerate(block.text.split("\n"), block.first_line):
        if "ssh2: " not in line or not (found := _LOGIN.match(line)):
            continue
        with suppress(InputError):
            key = Fingerprint.parse(found["key"])
            authority = Fingerprint.parse(found["authority"]) if found["authority"] else None
            time = " ".join((found["time"] or "").split())
            yield Login(
                block.file, number, time, found["account"], found["address"], key, authority
            )


def unread_logins(block: Block) -> Iterator[tuple[int, Fingerprint]]:
    """The line and key of what looks like a login, but is in a form that `logins` does not read."""
    for number, line in enumerate(block.text.split("\n"), block.first_line):
        if "Accepted " in line and not _LOGIN.match(line):
            for spelt in re.findall(_FINGERPRINT, line):
                with suppress(InputError):
                    yield number, Fingerprint.parse(spelt)
