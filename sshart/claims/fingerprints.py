"""Finding fingerprints in any spelling among other text."""

import re
import string
from collections.abc import Iterable, Iterator
from heapq import merge
from urllib.parse import unquote

from sshart.claims.claim import Claimed, Placed, UnreadablePart
from sshart.claims.plain import line_end, line_start
from sshart.claims.sshfp import short_record
from sshart.claims.vocabulary import HASH, LISTED_TYPE, TYPE, types_named
from sshart.errors import InputError, ShortenedError
from sshart.fingerprint import HASH_PREFIX, Fingerprint, is_hex, parse_with_slips

_PAIR = "[0-9A-Fa-f]{2}"
_GROUP_SIZES = (2, 3, 4, 5, 6, 8)


def _in_groups(character: str, length: int, sizes: Iterable[int]) -> str:
    """A pattern for that many characters in groups of one size, as a person dictates them."""
    patterns = []
    for size in sizes:
        groups, rest = divmod(length - 1, size)
        patterns.append(f"(?:{character}{{{size}}} ){{{groups}}}{character}{{{rest + 1}}}")
    return "|".join(patterns)


_DICTATED = "|".join(
    [
        _in_groups("[A-Za-z0-9+/]", 43, _GROUP_SIZES),
        *(_in_groups("[0-9A-Fa-f]", length, (4, 8)) for length in (64, 40, 32)),
    ]
)
_DIGEST = re.compile(
    rf"(?<![A-Za-z0-9+/])(?:(?P<url>fingerprint=[a-z0-9-]{{3,22}}?(?:rsa|dss|25519|p[0-9]{{3}})-"
    r"(?P<in_url>[\w%=-]{20,140})(?=@))"
    rf"|(?P<dictated>(?:{HASH_PREFIX})?(?=[\w+/ ]{{35}})(?:{_DICTATED})=?(?![\w+/]))"
    rf"|(?P<prefixed>{HASH_PREFIX}(?P<body>(?:[A-Za-z0-9+/]|:(?=\w))++)={{0,2}})"
    rf"|(?P<pairs>{_PAIR}(?::{_PAIR}){{3,}}+|(?:{_PAIR}[ -]){{15,63}}{_PAIR}(?!\w))"
    r"|(?P<bubblebabble>x[a-z]{4}(?:-[a-z]{5}){8,32}+)"
    r"|(?P<bare>(?<!\w[.-])(?<!_)(?<!\|1\|)(?<!=\|)[A-Za-z0-9+/]{16,}+={0,2}+(?![_-]|\.\w)))"
)
# A line is read only if it has a clue: a long run of base64, groups of it, hex pairs or a prefix.
# Each table turns a class of characters into x, since plain text is searched for much faster.
_RUNS = bytes(
    ord("x" if chr(byte) in f"{string.ascii_letters}{string.digits}+/:" else " ")
    for byte in range(256)
)
_SEPARATORS = {" ": " ", "-": " ", ":": ":"}
_SPACED = bytes(
    ord("x" if chr(byte) in string.hexdigits else _SEPARATORS.get(chr(byte), "."))
    for byte in range(256)
)
_CLUES = {
    _RUNS: [b"x" * 22, *((b" " + b"x" * size) * (24 // size) for size in _GROUP_SIZES)],
    _SPACED: [b"xx(?::xx:xx:xx|(?: xx){15})"],
    None: [rb"SHA-?[0-9]++ ?[:=]", rb"MD5 ?[:=]", b"fingerprint="],
}
_REACH = 80
_BITS = re.compile(r"(?<![\w.:-])([0-9]{3,5})\s{1,9}\Z")
# Such as hostKeyFingerprintSHA256 or /Users/Shared/Keys.
_WORDS = re.compile(r"(?:[A-Z]{0,6}+[a-z]{2,}+[0-9]{0,5}+|/|(?:SHA|MD|RSA|ECDSA|ED)[0-9]*+)++=?")
_PROSE_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+|[0-9]+")
_PEM_ROW = re.compile(r"(?<![A-Za-z0-9+/])(?![0-9A-Fa-f]++\b)[A-Za-z0-9+/]{60,76}+(?![\w+/=])")
# A type counts only right beside its digest, as in `ED25519 key: ...` and `... (ED25519)`.
_FILLER = rf"(?:[\W_]|{HASH}|[0-9]++|bits?|host|key|fingerprint|is)*+"
_TYPE_BEFORE = re.compile(rf"(?i)(?<![a-z0-9.-]){TYPE}{_FILLER}\Z")
_TYPE_AFTER = re.compile(rf"(?i){_FILLER}{TYPE}(?![a-z0-9.])")
# In a table such as `DSA (deprecated) | MD5 | SHA256`, the first cell has the row's type.
_TYPE_OF_ROW = re.compile(rf"(?i)[\s|]*+{TYPE}\b(?: \(\w+\))?\s*+\|")
_LABEL = re.compile(rf"(?i)finger ?print|host.?key|(?<![a-z])(?:{TYPE}|{HASH})(?![a-z])")
_HASH_BEFORE = re.compile(rf"(?i)({HASH})(?![0-9]){_FILLER}\Z")
# Words before an identifier, a checksum or a secret. The last are a JSON Web Key's private fields.
_NOT_A_FINGERPRINT = re.compile(
    r"(?:[a-z]I[Dd]|(?i:(?<![a-z])(?:id|uuid|order|invoice|reference|serial|etag|checksum|commit"
    r"|number)))\W{1,6}\Z|(?i:priv|secret|seed|passw|token)(?!.*(?i:finger|hostkey=|hostpub))"
    r"""|["'][dk]["']\s*:\s*["']\Z"""
)


def find_fingerprints(plain: str) -> Iterator[Placed]:
    """Every word that reads as a fingerprint, and a doubt for each that is not whole."""
    for start, end in _lines_with_digests(plain):
        line = plain[start:end]
        if len(line) < 200 and (record := short_record(line, start)):
            yield record
            continue
        digests = [match for match in _DIGEST.finditer(line) if _is_random(match)]
        done = 0
        for match, limit in zip(digests, [*(m.start() for m in digests[1:]), None], strict=False):
            before = line[max(done, match.start() - _REACH) : match.start()]
            after = line[match.end() : limit][: 4 * _REACH]
            above = plain[max(0, start + match.start() - 3 * _REACH) : start + match.start()]
            done = match.end()
            found: Claimed | UnreadablePart | None
            try:
                found = _fingerprint(match, before, after, above)
            except InputError as error:
                found = UnreadablePart(error.with_traceback(None))
            if isinstance(found, Claimed):
                found, used = _with_type(found, before, after)
                done += used
                if not found.types and (first_cell := _TYPE_OF_ROW.match(line)):
                    found = found._replace(types=types_named(first_cell))
            if found:
                yield Placed(start + match.start(), start + match.end(), found)


def _fingerprint(match: re.Match[str], before: str, after: str, above: str) -> Claimed | None:
    """None for something else. Raises InputError for what is called a fingerprint, and is none."""
    if match["url"]:
        return Claimed(_from_url(unquote(match["in_url"])))
    word = match[0]
    if re.match(HASH_PREFIX, word) or match["bubblebabble"] or word.count(":") >= 15:
        return Claimed(parse_with_slips(word), is_hex=is_hex(word))
    # The last row of a private key may be just as long as a digest.
    if _NOT_A_FINGERPRINT.search(before) or _PEM_ROW.search(above):
        return None
    is_labelled = bool(_LABEL.search(before + " " + after[:_REACH]))
    try:
        value = parse_with_slips(word)
    except InputError:
        if is_labelled:
            raise
        return None
    named = _HASH_BEFORE.search(before)
    if named and (hash := re.sub("[ _-]", "", named[1]).lower()) != value.hash:
        raise ShortenedError(f"not a whole {hash.upper()} fingerprint: it is shortened")
    # Other lengths of base64 are mostly rows of some blob, and hex in groups is mostly a dump.
    is_usual = " " not in word if is_hex(word) else value.hash == "sha256"
    if not (is_usual or is_labelled) or (len(word) == 64 and value.hash == "sha384" and not named):
        return None
    is_headed = bool(_LABEL.search(above[-_REACH:]))
    return Claimed(value, is_hex=is_hex(word), is_labelled=is_labelled or is_headed)


def _with_type(item: Claimed, before: str, after: str) -> tuple[Claimed, int]:
    """The item with the type that stands beside it, and how much of `after` that took."""
    bits = _BITS.search(before)
    if bits and (listed := LISTED_TYPE.search(after)):
        title = f"{listed['label']} {bits[1]}"
        return item._replace(title=title, types=types_named(listed, bits[1])), listed.end()
    if word := _TYPE_BEFORE.search(before):
        return item._replace(types=types_named(word, bits[1] if bits else "")), 0
    if word := _TYPE_AFTER.match(after):
        return item._replace(types=types_named(word)), word.end()
    return item, 0


def _lines_with_digests(plain: str) -> Iterator[tuple[int, int]]:
    ascii_text = plain.encode("ascii", "replace")
    searches = []
    for table, clues in _CLUES.items():
        translated = ascii_text.translate(table)
        searches += [map(re.Match.start, re.finditer(clue, translated)) for clue in clues]
    end = 0
    for at in merge(*searches):
        if at >= end:
            # A clue may begin with what was a line break.
            start, end = line_start(plain, at + 1, end), line_end(plain, at + 1)
            if _DIGEST.search(plain, start, end):
                yield start, end


def _is_random(match: re.Match[str]) -> bool:
    """Whether it may be a digest, rather than a long word, a path or prose after `sha256:`."""
    if match["dictated"]:
        return is_hex(match[0]) or not all(map(_PROSE_WORD.fullmatch, match[0].split()))
    if match["prefixed"]:
        return len(match["body"]) >= 12 or bool(re.match(r"(?:SHA[0-9]+|MD5):\S", match[0]))
    word = match["bare"]
    if not word or not word.strip(string.hexdigits):
        return not word or not word.isdigit() or len(word) in (32, 40, 64)
    size = len(word.rstrip("="))
    if size > 86 or word.isupper() or sum(map(str.isupper, word)) < size / 15:
        return False
    return size in (43, 86) or not _WORDS.fullmatch(word)


def _from_url(text: str) -> Fingerprint:
    """An sftp:// address has dashes for MD5's colons, or base64 in its form for URLs."""
    is_hex = re.fullmatch(f"(?:{_PAIR}-)+{_PAIR}", text)
    return Fingerprint.parse(text if is_hex else text.replace("-", "+").replace("_", "/"))
