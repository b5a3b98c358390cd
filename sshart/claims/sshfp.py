"""SSHFP records, as zone files, dig, host and ssh-keygen -r spell them."""

import re
from collections.abc import Iterator

from sshart.claims.items import Claimed, Doubt, Placed
from sshart.claims.plain import near
from sshart.errors import ShortenedError
from sshart.fingerprint import DIGEST_SIZES, Fingerprint
from sshart.keys.types import KEY_TYPES

_HASHES = {"1": "sha1", "2": "sha256"}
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
# A signature over the records, or the comment in a line of `ssh-keygen -l`.
_NO_RECORD = re.compile(r"RRSIG|[0-9]{3} (?:SHA[0-9]+|MD5):")
_ORIGIN = re.compile(r"\$ORIGIN[ \t]+(\S+)")
_NOT_OWNER = re.compile(r"(?i)in|has|[0-9]+[smhdw]?|>+")
_OWNER = re.compile(r"@|[\w*.:-]+")
# A record of any type, whose owner the indented records after it share.
_OWNED = re.compile(
    r"[\r\n](@|[\w*.-]++)[ \t]++(?:(?:IN|[0-9]+[smhdw]?)[ \t]++){0,2}(?:A|AAAA|MX|TXT|NS|SOA)[ \t]"
)


def records(plain: str) -> Iterator[tuple[int, int, Placed | None]]:
    """Each record's span and what it claims: nothing, if it is commented out or a signature."""
    origins = list(_ORIGIN.finditer(plain))[::-1]
    origin, hosts, done = "", "", 0
    for record in _RECORD.finditer(plain):
        while origins and origins[-1].start() < record.start():
            origin = origins.pop()[1].rstrip(".")
        if owners := _OWNED.findall(plain, done, record.start()):
            hosts = _hosts(owners[-1], origin)
        done = record.end()
        lead = near(plain, record.start())[0]
        if lead.lstrip().startswith(";") or _NO_RECORD.search(lead):
            yield *record.span(), None
            continue
        words = re.split("[\"'\u201c]", lead)[-1].split()
        named = [word for word in words if not _NOT_OWNER.fullmatch(word)]
        if named:
            hosts = _hosts(named[-1], origin) if _OWNER.fullmatch(named[-1]) else ""
        elif not lead[:1].isspace() or '"' in lead:
            hosts = ""  # in a zone, only an indented record has the owner of the one before
        yield *record.span(), Placed(record.start(), _claimed(record, hosts))


def short_record(line: str) -> Claimed | Doubt | None:
    record = _SHORT_RECORD.search(line)
    return record and _claimed(record, "")


def _hosts(owner: str, origin: str) -> str:
    if owner == "@":
        return origin
    if owner.endswith(":"):
        return ""
    return f"{owner}.{origin}" if origin and not owner.endswith(".") else owner.rstrip(".")


def _claimed(record: re.Match[str], hosts: str) -> Claimed | Doubt:
    hash, digits = _HASHES[record["hash"]], ""
    for word in (record["rows"] or record["hex"] or "").split():
        digits += word
        if len(digits) == 2 * DIGEST_SIZES[hash]:
            number = int(record["algorithm"])
            types = tuple(kind.name for kind in KEY_TYPES if number and kind.sshfp == number)
            return Claimed(Fingerprint(hash, bytes.fromhex(digits)), "", types, hosts)
    cause = f"not a whole {hash.upper()} SSHFP record: it is shortened or mistyped"
    return Doubt(ShortenedError(cause), hosts)
