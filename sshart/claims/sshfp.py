"""Finding SSHFP records in a text, as zone files, dig, host and `ssh-keygen -r` write them.

A record's owner is the name that it starts with, which is the host that the key is for.
"""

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
# `4 2 HEX`: the key's type, the hash, and the digest. dig splits the digest into words, and with
# +multiline into rows in parentheses. A missing digest matches too, and is reported as shortened.
_DATA = (
    r"(?P<algorithm>[0-9])[ \t]++(?P<hash>[12])[ \t]++"
    rf"(?:\((?P<rows>[\s0-9A-Fa-f]{{1,400}}+)\)|(?P<hex>{_HEX}(?:[ \t]++{_HEX}){{0,31}})|)"
)
_RECORD = re.compile(
    rf"""(?:SSHFP|sshfp)(?:[ \t]++record)?[\s"',:=(]{{1,40}}+{_DATA}""",
)
# A record as `dig +short` prints it, without the word SSHFP. So that a row of small numbers is not
# taken for one, it needs a type from 1 to 4 and at least 20 hex digits.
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
    """Where a record is in the text, and its key. A commented-out record or an RRSIG has none."""

    start: int
    end: int
    found: Claimed | UnreadablePart | None


def records(plain: str) -> Iterator[RecordSpan]:
    """Yield each SSHFP record of the text, with its owner as the host of its key.

    As in a zone file, an indented record inherits the owner above it, and $ORIGIN completes a
    relative name. On a line of that form the span includes the owner. Elsewhere it starts at the
    word SSHFP, and the key has no host.
    """
    # Reversed, so that pop() gives the next $ORIGIN in the text.
    origins = list(_ORIGIN.finditer(plain))[::-1]
    origin, hosts, done = "", "", 0
    for record in _RECORD.finditer(plain):
        while origins and origins[-1].start() < record.start():
            origin = origins.pop()[1].rstrip(".")
        # What stands before SSHFP on its line. An owner, a TTL and a class fit in 400 characters.
        start = line_start(plain, record.start(), max(0, record.start() - 400))
        lead = plain[start : record.start()]
        # Any unindented line since the last SSHFP record changes the owner that is inherited.
        if owners := _UNINDENTED.findall(plain, done, start):
            hosts = _hosts(owners[-1], origin)
        done = record.end()
        # A commented-out record, or a DNSSEC signature over SSHFP records, gives no key.
        if lead.lstrip().startswith(";") or "RRSIG" in lead:
            yield RecordSpan(*record.span(), None)
            continue
        fields = _LEAD.fullmatch(lead)
        if fields is None:
            # No line of a zone file, as in `sha256 => "SSHFP 4 2 ...`.
            start, hosts = record.start(), ""
        elif fields["owner"]:
            hosts = _hosts(fields["owner"], origin)
            if not hosts:
                start = record.start()
        # The line names no owner, and is not indented to inherit one.
        elif not lead[:1].isspace():
            hosts = ""
        yield RecordSpan(start, done, _claimed(record, hosts))


def short_record(line: str, offset: int) -> Placed | None:
    """Return the first `4 2 HEX` record on a line, as `dig +short` prints one, or else None.

    Such a record names no host. `offset` is where the line starts in the text.
    """
    record = _SHORT_RECORD.search(line)
    return record and Placed(offset + record.start(), offset + record.end(), _claimed(record, ""))


def _hosts(owner: str, origin: str) -> str:
    """Return the host that a record's owner stands for, given the zone's $ORIGIN.

    Under `example.org`, `web` is web.example.org and `@` is example.org. A name with a final dot is
    already whole. A label such as `key:` is no host, and gives an empty result.
    """
    if owner == "@":
        return origin
    if not owner or (":" in owner and not as_address(owner)):
        return ""
    return f"{owner}.{origin}" if origin and not owner.endswith(".") else owner.rstrip(".")


def _claimed(record: re.Match[str], hosts: str) -> Claimed | UnreadablePart:
    """Return the item for a matched SSHFP record, or an UnreadablePart if its digest is not whole.

    dig prints a digest as several words, so words are joined until the hash's length is reached.
    """
    algorithm, hash_number = int(record["algorithm"]), int(record["hash"])
    hash, digits = SSHFP_HASHES[hash_number], ""
    # `rows` is a digest in parentheses over several lines, and `hex` one on the record's line.
    for word in (record["rows"] or record["hex"] or "").split():
        digits += word
        if len(digits) == 2 * DIGEST_SIZES[hash]:
            whole = SshfpRecord(algorithm, hash_number, bytes.fromhex(digits))
            return Claimed.of_record(whole, hosts)
    cause = f"not a whole {hash.upper()} SSHFP record: it is shortened or mistyped"
    return UnreadablePart(ShortenedError(cause), hosts)
