"""Finding fingerprints among other text, without mistaking anything else for one."""

import re
import string
from collections.abc import Iterator
from heapq import merge
from urllib.parse import unquote

from sshart.claims.items import Claimed, Doubt, Placed, Role
from sshart.claims.plain import line_end, line_start
from sshart.claims.sshfp import short_record
from sshart.claims.words import HASH_WORD, TYPE_WORD, is_surely_host, only_type
from sshart.errors import InputError, ShortenedError
from sshart.fingerprint import HASH_PREFIX, Fingerprint

_PAIR = "[0-9A-Fa-f]{2}"
_DIGEST = re.compile(
    rf"(?<![A-Za-z0-9+/])(?:(?P<url>fingerprint=[a-z0-9-]{{3,22}}?(?:rsa|dss|25519|p[0-9]{{3}})-"
    r"(?P<in_url>[\w%=-]{20,140})(?=@))"
    rf"|(?P<prefixed>{HASH_PREFIX}(?P<body>(?:[A-Za-z0-9+/]|:(?=\w))++)={{0,2}})"
    rf"|(?P<pairs>{_PAIR}(?::{_PAIR}){{3,}}+|(?:{_PAIR}[ -]){{15,63}}{_PAIR}(?!\w))"
    r"|(?P<bubblebabble>x[a-z]{4}(?:-[a-z]{5}){8,32}+)"
    r"|(?P<bare>(?<!\w[.-])(?<!_)(?<!\|1\|)(?<!=\|)[A-Za-z0-9+/]{16,}+={0,2}+(?![_-]|\.\w)))"
)
# A line is read only if it has a long run of these, a hash's name, or hex pairs.
_RUNS = bytes(
    ord("x" if chr(byte) in f"{string.ascii_letters}{string.digits}+/:-" else " ")
    for byte in range(256)
)
_SPACED = bytes(
    ord("x" if chr(byte) in string.hexdigits else chr(byte) if byte in b" :" else ".")
    for byte in range(256)
)
_CLUES = (
    (_RUNS, re.compile(b"x" * 22)),
    (_SPACED, re.compile(b"xx(?::xx:xx:xx|(?: xx){15})")),
    (None, re.compile(rb"SHA-?[0-9]++ ?[:=]")),
    (None, re.compile(rb"MD5 ?[:=]")),
)
_REACH = 80
_BITS = re.compile(r"(?<![\w.:-])([0-9]{3,5})\s{1,9}\Z")
_LABEL = re.compile(r"\(([A-Z0-9-]{3,30})\)")
# A listing's comment ends with its line, unless the listing is quoted or lost its newlines.
_LISTING_END = re.compile(r"""\([A-Z0-9-]{3,30}\)(?=["']|[ ,;]++[0-9]{3,5} \S{20})|\Z""")
_CALLED_FINGERPRINT = re.compile("(?i)finger ?print|host.?key")
_CALLED_SECRET = re.compile("(?i)(?:priv|secret|seed|passw|token)(?!.*(?:finger|hostkey=|hostpub))")
_OTHER_PROTOCOL = re.compile(r"\b(?:(?:Open)?PGP|GPG|GnuPG|TLS|SSL|HTTPS|X\.509)\b")
_AUTHORITY = re.compile(r"\bCA:? \S+ \Z")
_HEADING = re.compile(r"(?::|\bis)\W*\Z")
# Such as hostKeyFingerprintSHA256 or /Users/Shared/Keys.
_WORDS = re.compile(r"(?:[A-Z]{0,6}+[a-z]{2,}+[0-9]{0,5}+|/|(?:SHA|MD|RSA|ECDSA|ED)[0-9]*+)++=?")
_PEM_ROW = re.compile(r"(?<![A-Za-z0-9+/])(?![0-9A-Fa-f]++\b)[A-Za-z0-9+/]{60,76}+(?![\w+/=])")


def find_fingerprints(plain: str, *, anywhere: bool = False) -> Iterator[Placed]:
    """With `anywhere`, a bare digest needs no word beside it."""
    ascii_text = plain.encode("ascii", "replace")
    clues = (clue.finditer(ascii_text.translate(table)) for table, clue in _CLUES)
    end = 0
    for at in merge(*(map(re.Match.start, found) for found in clues)):
        if at >= end:
            start, end = line_start(plain, at, end), line_end(plain, at)
            if _DIGEST.search(plain, start, end):
                yield from _Line(plain, start, end, anywhere).read()


class _Line:
    def __init__(self, plain: str, start: int, end: int, anywhere: bool) -> None:
        self._plain, self._start, self._anywhere = plain, start, anywhere
        self._text = plain[start:end]
        # Whether types stand after their digests. The first digest of the line shows it.
        self._types_follow: bool | None = None

    def read(self) -> Iterator[Placed]:
        text = self._text
        if len(text) < 200 and (record := short_record(text)):
            yield Placed(self._start, record)
            return
        digests = [match for match in _DIGEST.finditer(text) if _is_random(match)]
        done = 0
        for index, match in enumerate(digests, 1):
            if match.start() < done:
                continue
            before = text[max(done, match.start() - _REACH) : match.start()]
            limit = digests[index].start() if index < len(digests) else len(text)
            after = text[match.end() : min(limit, match.end() + _REACH)]
            if "# " in before and re.search(r"\s#\s", before):
                return
            done = match.end()
            bits = _BITS.search(before)
            is_listing = bits and not after[:1].strip() and not TYPE_WORD.search(before[-30:])
            try:
                value = self._value(match, before, after, is_listed=bool(bits))
            except InputError as error:
                yield Placed(self._start + match.start(), Doubt(error.with_traceback(None)))
                continue
            if value is None:
                continue
            if bits and is_listing:
                done = next(_LISTING_END.finditer(text, done)).end()
                item = _listed(value, bits[1], text[match.end() : done])
            else:
                item = self._described(value, match, before, after, bits[1] if bits else "")
            yield Placed(self._start + match.start(), item)

    def _value(
        self, match: re.Match[str], before: str, after: str, *, is_listed: bool
    ) -> Fingerprint | None:
        if match["url"]:
            return _from_url(unquote(match["in_url"]))
        is_hex = match["pairs"] or not match[0].rpartition(":")[2].strip(string.hexdigits)
        if is_hex and _OTHER_PROTOCOL.search(before) and "ssh" not in before.lower():
            return None
        if match["prefixed"] or match["bubblebabble"] or match[0].count(":") >= 15:
            return Fingerprint.parse(match[0])
        at = self._start + match.start()
        above = self._plain[max(0, at - 3 * _REACH) : at]
        # The last row of a private key may be just as long as a digest.
        if _CALLED_SECRET.search(before) or _PEM_ROW.search(above):
            return None
        hashes = {re.sub("[ _-]", "", word).lower() for word in HASH_WORD.findall(before)}
        is_called = _is_named(before) or TYPE_WORD.search(after) or (is_listed and match["pairs"])
        if not is_called and "hash" in before.lower():
            is_called = TYPE_WORD.search(self._surroundings(match))
        is_alone = not re.search(r"\w", before + after)
        if not (is_called or is_alone or self._anywhere or HASH_WORD.search(after)):
            return None
        try:
            value = Fingerprint.parse(match[0])
        except InputError:
            is_headed = is_alone and _is_named(self._surroundings(match))
            if is_called or is_headed:
                raise
            return None
        if hashes and value.hash not in hashes:
            raise ShortenedError(f"not a whole {max(hashes).upper()} fingerprint: it is shortened")
        is_row = match["bare"] and len(match[0]) == 64 and value.hash == "sha384"
        is_dump = " " in match[0] and not is_called
        return None if (is_row and not hashes) or is_dump else value

    def _described(
        self, value: Fingerprint, match: re.Match[str], before: str, after: str, bits: str
    ) -> Claimed:
        if match["url"]:
            before = match["url"].removesuffix(match["in_url"])
        if self._types_follow is None:
            self._types_follow = not TYPE_WORD.search(before)
        types = only_type(after if self._types_follow else before, bits)
        if not types and not TYPE_WORD.search(before + after):
            types = only_type(self._surroundings(match))
        words = before.split()
        # `ssh-keygen -lF` prints the host, the type and the fingerprint.
        hosts = words[0].rstrip(":") if words and match.start() == len(before) else ""
        role = Role.AUTHORITY if _AUTHORITY.search(before) else Role.HOST
        return Claimed(value, "", types, hosts if is_surely_host(hosts) else "", role)

    def _surroundings(self, match: re.Match[str]) -> str:
        """The innermost JSON object around a digest, or else the heading above it."""
        start, end = self._start + match.start(), self._start + match.end()
        above = self._plain[max(0, start - 10 * _REACH) : start]
        below = self._plain[end : end + 10 * _REACH]
        _, opening, head = above.rpartition("{")
        tail, closing, _ = below.partition("}")
        if opening and closing and "}" not in head and "{" not in tail:
            return _DIGEST.sub(" ", f"{head} {tail}")
        heading = above[: max(0, len(above) - match.start())].rstrip()
        heading = heading[line_start(heading, len(heading)) :]
        is_heading = len(heading) < _REACH // 2 or _HEADING.search(heading)
        return heading if is_heading and not _DIGEST.search(heading) else ""


def _is_named(words: str) -> bool:
    return any(word.search(words) for word in (TYPE_WORD, HASH_WORD, _CALLED_FINGERPRINT))


def _is_random(match: re.Match[str]) -> bool:
    """Whether it may be a digest, rather than a long word, a path or prose after `sha256:`."""
    if match["prefixed"]:
        return len(match["body"]) >= 12 or bool(re.match(r"(?:SHA[0-9]+|MD5):\S", match[0]))
    word = match["bare"]
    if not word or not word.strip(string.hexdigits):
        return not word or not word.isdigit() or len(word) in (32, 40, 64)
    size = len(word.rstrip("="))
    if size > 86 or word.isupper() or sum(map(str.isupper, word)) < size / 15:
        return False
    return size in (43, 86) or not _WORDS.fullmatch(word)


def _listed(value: Fingerprint, bits: str, comment: str) -> Claimed:
    """In ssh-keygen's layout, what follows the bits and the fingerprint is a comment."""
    label = _LABEL.search(comment, max(0, comment.rfind("(")))
    if label is None:
        return Claimed(value)
    # For a line of known_hosts, the comment is its host field.
    hosts = comment[: label.start()].strip()
    hosts = hosts if " " not in hosts and is_surely_host(hosts) else ""
    return Claimed(value, f"{label[1]} {bits}", only_type(label[1], bits), hosts)


def _from_url(text: str) -> Fingerprint:
    """An sftp:// address has dashes for MD5's colons, or base64 in its form for URLs."""
    is_hex = re.fullmatch(f"(?:{_PAIR}-)+{_PAIR}", text)
    return Fingerprint.parse(text if is_hex else text.replace("-", "+").replace("_", "/"))
