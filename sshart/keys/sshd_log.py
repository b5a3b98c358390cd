"""sshd's messages about logins by key (auth_log in auth.c), wherever a logger has put them.

Anyone can have sshd log words of their own, as a user name: `Invalid user Accepted publickey
for ...`. So a message counts only where the logger's part of the line ends and sshd's begins.
"""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, Literal, NamedTuple, TypeAlias

from sshart.errors import InputError
from sshart.fingerprint import Fingerprint
from sshart.text import Block

LoginOutcome: TypeAlias = Literal["accepted", "partial", "refused"]
_OUTCOMES: dict[str, LoginOutcome] = {
    "Accepted": "accepted",
    # The key was right, and sshd went on to ask for a second factor.
    "Partial": "partial",
    "Failed": "refused",
}
_FINGERPRINT = r"(?:SHA[0-9]+:[A-Za-z0-9+/]+|(?:MD5:)?[0-9a-f]{2}(?::[0-9a-f]{2}){15})"
# A date in any language: a weekday, one word for the month, up to three numbers, and a time zone.
# Each of sshd's own messages starts with two words, so none can pass for a date.
_TIME = (
    r"(?:(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun) )?(?:[^\s\d:]{1,12} ++)?"
    r"(?:[\[<]? *+[0-9]\S*+(?<!:) ++){1,3}(?:[A-Z]{2,5} (?!\S+: ))?"
)
# `Mar  2 09:15:01 alpha sshd[811]: `. BusyBox also gives the facility, such as `auth.info`.
_SYSLOG = (
    rf"(?P<time>{_TIME})(?:(?P<server>[^\s:]++) )??(?:[a-z]+\.[a-z]+ )?"
    r"[A-Za-z][\w./-]*+(?:\[[0-9]+\])?: (?:message repeated [0-9]+ times: \[ )?"
)
# `sshd-1  | ` from docker compose; a time from `docker logs -t`; `stderr F` from Kubernetes.
_CONTAINER = r"(?:\S++ ++\| )?(?:(?P<container_time>[0-9]{4}-\S++) (?:std(?:out|err) F )?)?"
# A field on a line of its own, as `journalctl -o verbose` and `-o json-pretty` print it.
_FIELD = r'\s*+"?MESSAGE(?:=|" : ")'
_LOGIN = re.compile(
    # grep puts the file's name first.
    rf"(?:(?:[^\s:]++:(?:[0-9]++:)?)??{_SYSLOG}|{_CONTAINER}|{_FIELD})"
    r"(?P<outcome>Accepted|Partial|Failed) (?:publickey|hostbased) for (?:invalid user )?"
    r"(?P<account>[^:]{0,256}?) from (?P<address>\S++) port [0-9]++ ssh2: "
    rf"\S++ (?P<key>{_FINGERPRINT})(?: ID .* CA \S++ (?P<authority>{_FINGERPRINT}))?"
    # A name that only imitates the rest of the message is followed by the real address.
    r"(?! from )(?![\w+/])"
)
# What sshd adds under `LogLevel VERBOSE`, just before the message about the login itself.
_BEFORE_A_LOGIN = re.compile(r"Accepted (?:key|certificate) .* (?:found at|via) |Found matching ")
# The fields of the journal's JSON, and of Docker's.
_TIME_FIELDS = ("time", "timestamp", "@timestamp")
_SERVER_FIELDS = ("_HOSTNAME", "hostname", "host")


class Login(NamedTuple):
    """One login by a key, or an attempt at one."""

    file: str
    line: int
    # As the log spells it. Empty if it gives none.
    time: str
    account: str
    # The client's address.
    address: str
    fingerprint: Fingerprint
    # That of the CA, for a login by certificate.
    authority: Fingerprint | None
    # The machine on which sshd ran. Empty if the log does not say.
    server: str = ""
    outcome: LoginOutcome = "accepted"

    @property
    def fingerprints(self) -> list[Fingerprint]:
        """That of the key, and then any CA's."""
        return [self.fingerprint, self.authority] if self.authority else [self.fingerprint]


class Mention(NamedTuple):
    """A fingerprint on a line that is no message about a login, or not in a form that is read."""

    line: int
    fingerprint: Fingerprint


def logins_and_mentions(block: Block) -> Iterator[Login | Mention]:
    """Yield, in order, each login or attempt, and each fingerprint on any other line."""
    for number, line in _lines_with_fingerprints(block):
        if login := _login(line, block.file, number):
            yield login
        # On a line that holds a key, a fingerprint is only part of the comment.
        elif not _BEFORE_A_LOGIN.search(line) and " AAAA" not in line:
            # JSON may write a slash as `\/`.
            for spelt in re.findall(_FINGERPRINT, line.replace("\\/", "/")):
                with suppress(InputError):
                    yield Mention(number, Fingerprint.parse(spelt))


def _lines_with_fingerprints(block: Block) -> Iterator[tuple[int, str]]:
    # Most lines of a log have none, and counting colons is far quicker than a pattern.
    for number, line in enumerate(block.text.split("\n"), block.first_line):
        if "SHA" in line or line.count(":") >= 15:
            yield number, line


def _login(line: str, file: str, number: int) -> Login | None:
    if "ssh2: " not in line:
        return None
    record = _json_record(line)
    messages = [value for value in record.values() if isinstance(value, str)] or [line]
    found = next(filter(None, map(_LOGIN.match, messages)), None)
    if found is None:
        return None
    try:
        key = Fingerprint.parse(found["key"])
        authority = Fingerprint.parse(found["authority"]) if found["authority"] else None
    except InputError:
        return None
    time = " ".join((found["time"] or found["container_time"] or _time_in(record)).split())
    server = found["server"] or _first_text(record, _SERVER_FIELDS)
    outcome = _OUTCOMES[found["outcome"]]
    return Login(
        file, number, time, found["account"], found["address"], key, authority, server, outcome
    )


def _json_record(line: str) -> Mapping[str, Any]:
    """Return the fields of a line that is a JSON object, and none for any other line."""
    if line.startswith("{"):
        with suppress(ValueError, RecursionError):
            record: dict[str, Any] = json.loads(line)
            return record
    return {}


def _time_in(record: Mapping[str, Any]) -> str:
    microseconds = _first_text(record, ("__REALTIME_TIMESTAMP",))
    if re.fullmatch("[0-9]{1,16}", microseconds):
        return datetime.fromtimestamp(int(microseconds) // 10**6, UTC).isoformat()
    return _first_text(record, _TIME_FIELDS)


def _first_text(record: Mapping[str, Any], fields: tuple[str, ...]) -> str:
    return next((record[field] for field in fields if isinstance(record.get(field), str)), "")
