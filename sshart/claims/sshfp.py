"""SSHFP records, as zone files, dig, host and ssh-keygen -r spell them."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sshart.claims.claim import Claimed, Placed, UnreadablePart
from sshart.claims.plain import line_start
from sshart.errors import ShortenedError
from sshart.fingerprint import DIGEST_SIZES
from sshart.keys.dns_record import SSHFP_HASHES, SshfpRecord
from sshart.known_hosts.names import as_address

_HEX = r"[0-9A-Fa-f]++(?![\w.:+/-])"
_DATA = (
    r"(?P<algorithm>[0-9])[ \t]++(?P<hash>[12])[ \t]++"
    rf"(?:\((?P<rows>[\s0-9A-Fa-f]{{1,400}}+)\)|(?P<hex>{_HEX}(?:[ \t]++{_HEX}){{0,31}})|)"
)
_RECORD = re.compile(
    rf"""(?:SSHFP|sshfp)(?:[ \t]++record)?[\s"',:=(]{{1,40}}+{_DATA}""",
)
# What `dig +short` leaves of a record.
_SHORT_RECORD = re.compile(rf"""(?<![^\s"'=])(?=[1-4][ \t]++[12][ \t]++[0-9A-Fa-f]{{20}}){_DATA}""")
_ORIGIN = re.compile(r"\$ORIGIN[ \t]+(\S+)")
_TTL_AND_CLASS = r"(?:(?i:in|has|[0-9]+[smhdw]?)[ \t]++){0,2}"
# All that may stand before SSHFP in a record that names its owner, or is indented to inherit one.
_LEAD = re.compile(rf"[ \t>]*+(?:(?P<owner>@|[\w*:][\w*.:-]*+)[ \t]++)??{_TTL_AND_CLASS}")
# A line that is not indented. If it is a record, the indented ones after it share its owner.
_UNINDENTED = re.compile(
    rf"[\r\n](?=[^\s;$])(?:(?P<owner>@|[\w*.-]++)[ \t]++{_TTL_AND_CLASS}[A-Z][A-Z0-9]*+[ \t])?"
)


class RecordSpan(NamedTuple):
    """The span of a record, and what it claims: nothing if it is commented out or a signature."""

    start: int
    end: int
    found: Claimed | UnreadablePart | None


def records(plain: str) -> Iterator[RecordSpan]:
    """Each record. Its span takes in the owner, where the line is as a zone file has it."""
    origins = list(_ORIGIN.finditer(plain))[::-1]
    origin, hosts, done = "", "", 0
    for record in _RECORD.finditer(plain):
        while origins and origins[-1].start() < record.start():
            origin = origins.pop()[1].rstrip(".")
        lead = plain[
            line_start(plain, record.start(), max(0, record.start() - 400)) : record.start()
        ]
        start = record.start() - len(lead)
        if owners := _UNINDENTED.findall(plain, done, start):
            hosts = _hosts(owners[-1], origin)
        done = record.end()
        if lead.lstrip().startswith(";") or "RRSIG" in lead:
            yield RecordSpan(*record.span(), None)
            continue
        fields = _LEAD.fullmatch(lead)
        if fields is None:
            start, hosts = record.start(), ""
        elif fields["owner"]:
            hosts = _hosts(fields["owner"], origin)
            start = start if hosts else record.start()
        elif not lead[:1].isspace():
            hosts = ""
        yield RecordSpan(start, done, _claimed(record, hosts))


def short_record(line: str, offset: int) -> Placed | None:
    """The record on a line of `dig +short`, which starts at that offset of the text."""
    record = _SHORT_RECORD.search(line)
    return record and Placed(offset + record.start(), offset + record.end(), _claimed(record, ""))


def _hosts(owner: str, origin: str) -> str:
    if owner == "@":
        return origin
    if not owner or (":" in owner and not as_address(owner)):
        return ""
    return f"{owner}.{origin}" if origin and not owner.endswith(".") else owner.rstrip(".")


def _claimed(record: re.Match[str], hosts: str) -> Claimed | UnreadablePart:
    algorithm, hash_number = int(record["algorithm"]), int(record["hash"])
    hash, digits = SSHFP_HASHES[hash_number], ""
    for word in (record["rows"] or record["hex"] or "").split():
        digits += word
        if len(digits) == 2 * DIGEST_SIZES[hash]:
            whole = SshfpRecord(algorithm, hash_number, bytes.fromhex(digits))
            return Claimed.of_record(whole, hosts)
    cause = f"not a whole {hash.upper()} SSHFP record: it is shortened or mistyped"
    return UnreadablePart(ShortenedError(cause), hosts)
