"""Finding fingerprints in any spelling among other text, such as a mail or a console log.

Much else has the shape of a digest: identifiers, paths, passwords, rows of a private key. Taking
one for a fingerprint could print a secret, or turn a verdict into "cannot tell". So the words
around a digest are read too. `plain` is a text that has been through plain.plain_text.
"""

import re
import string
from collections.abc import Iterable, Iterator
from heapq import merge
from itertools import zip_longest
from urllib.parse import unquote

from sshart.claims.claim import Claimed, Placed, UnreadablePart
from sshart.claims.plain import line_end, line_start
from sshart.claims.sshfp import short_record
from sshart.claims.vocabulary import HASH, LISTED_TYPE, TYPE, types_named
from sshart.errors import InputError, ShortenedError
from sshart.fingerprint import HASH_PREFIX, Fingerprint, is_hex, parse_with_slips

_PAIR = "[0-9A-Fa-f]{2}"
# The sizes of the groups in which a person may write base64 down, as in `uNiV ztks CsDh ...`.
_GROUP_SIZES = (2, 3, 4, 5, 6, 8)
# How many characters a digest has in base64, without padding.
_MD5_IN_BASE64, _SHA256_IN_BASE64, _SHA512_IN_BASE64 = 22, 43, 86
# How many digits SHA-256, SHA-1 and MD5 have in hex.
_HEX_LENGTHS = (64, 40, 32)


def _in_groups(character: str, length: int, sizes: Iterable[int]) -> str:
    """Return a regex for `length` characters in even groups with spaces, as a person dictates.

    `character` is the regex for one character. The groups have any one of the `sizes`, except that
    the last may be shorter: ten characters in fours are `abcd efgh ij`.
    """
    patterns = []
    for size in sizes:
        groups, rest = divmod(length - 1, size)
        patterns.append(f"(?:{character}{{{size}}} ){{{groups}}}{character}{{{rest + 1}}}")
    return "|".join(patterns)


_DICTATED = "|".join(
    [
        _in_groups("[A-Za-z0-9+/]", _SHA256_IN_BASE64, _GROUP_SIZES),
        *(_in_groups("[0-9A-Fa-f]", length, (4, 8)) for length in _HEX_LENGTHS),
    ]
)
# Whatever has the shape of a fingerprint, whole or shortened. Each spelling has a named group.
_DIGEST = re.compile(
    # sftp://me;fingerprint=ssh-ed25519-DIGEST@host
    rf"(?<![A-Za-z0-9+/])(?:(?P<url>fingerprint=[a-z0-9-]{{3,22}}?(?:rsa|dss|25519|p[0-9]{{3}})-"
    r"(?P<in_url>[\w%=-]{20,140})(?=@))"
    # In groups. The shortest is an MD5 in four groups of eight, which is 35 characters.
    rf"|(?P<dictated>(?:{HASH_PREFIX})?(?=[\w+/ ]{{35}})(?:{_DICTATED})=?(?![\w+/]))"
    # SHA256:DIGEST or MD5:DIGEST, of any length.
    rf"|(?P<prefixed>{HASH_PREFIX}(?P<body>(?:[A-Za-z0-9+/]|:(?=\w))++)={{0,2}})"
    # Hex pairs: at least four with colons, as `10:00:01` is a time; or 16 to 64 with spaces or -.
    rf"|(?P<pairs>{_PAIR}(?::{_PAIR}){{3,}}+|(?:{_PAIR}[ -]){{15,63}}{_PAIR}(?!\w))"
    # What `ssh-keygen -B` prints.
    r"|(?P<bubblebabble>x[a-z]{4}(?:-[a-z]{5}){8,32}+)"
    # A word of hex or base64. It is no part of a longer name, such as `i-HEX`, `ghp_BASE64` or
    # `HEX.example.org`, nor half of a hashed host field, `|1|SALT|HASH`.
    r"|(?P<bare>(?<!\w[.-])(?<!_)(?<!\|1\|)(?<!=\|)[A-Za-z0-9+/]{16,}+={0,2}+(?![_-]|\.\w)))"
)
# _DIGEST is too slow for every line of a large log, so it is tried only on lines with a clue.
# Each of these tables for bytes.translate turns a class of characters into x, since literal text
# is searched for much faster than a class. _RUNS does that for base64, and _SPACED for hex.
_RUNS = bytes(
    ord("x" if chr(byte) in f"{string.ascii_letters}{string.digits}+/:" else " ")
    for byte in range(256)
)
_SEPARATORS = {" ": " ", "-": " ", ":": ":"}
_SPACED = bytes(
    ord("x" if chr(byte) in string.hexdigits else _SEPARATORS.get(chr(byte), "."))
    for byte in range(256)
)
# For each table, the patterns to search for in the translated text.
_CLUES = {
    # A run as long as the shortest digest, or up to 24 characters in groups. Even the shortest
    # dictated digest, with 32 digits, has that many before its last group.
    _RUNS: [b"x" * _MD5_IN_BASE64, *((b" " + b"x" * size) * (24 // size) for size in _GROUP_SIZES)],
    # Hex pairs, as _DIGEST takes them.
    _SPACED: [b"xx(?::xx:xx:xx|(?: xx){15})"],
    # A prefix, in the text as it stands.
    None: [rb"SHA-?[0-9]++ ?[:=]", rb"MD5 ?[:=]", b"fingerprint="],
}
# How far from a digest its label may be: the width of a terminal. Without a limit, a label would
# count for all the rest of a JSON answer that is one long line.
_REACH = 80
# The key's size, right before the fingerprint on a line of `ssh-keygen -l`.
_BITS = re.compile(r"(?<![\w.:-])([0-9]{3,5})\s{1,9}\Z")
# Words that are run together, such as `hostKeyFingerprintSHA256` or `/Users/Shared/Keys`.
_WORDS = re.compile(r"(?:[A-Z]{0,6}+[a-z]{2,}+[0-9]{0,5}+|/|(?:SHA|MD|RSA|ECDSA|ED)[0-9]*+)++=?")
_PROSE_WORD = re.compile("[A-Z]?[a-z]+|[A-Z]+|[0-9]+")
# A full row of a PEM block: 60 to 76 characters of base64 that are not all hex digits.
_PEM_ROW = re.compile(r"(?<![A-Za-z0-9+/])(?![0-9A-Fa-f]++\b)[A-Za-z0-9+/]{60,76}+(?![\w+/=])")
# A type counts only right beside its digest, as in `ED25519 key: ...` and `... (ED25519)`.
_FILLER = rf"(?:[\W_]|{HASH}|[0-9]++|bits?|host|key|fingerprint|is)*+"
_TYPE_BEFORE = re.compile(rf"(?i)(?<![a-z0-9.-]){TYPE}{_FILLER}\Z")
_TYPE_AFTER = re.compile(rf"(?i){_FILLER}{TYPE}(?![a-z0-9.])")
# In a table such as `DSA (deprecated) | MD5 | SHA256`, the first cell has the row's type.
_TYPE_OF_ROW = re.compile(rf"(?i)[\s|]*+{TYPE}\b(?: \(\w+\))?\s*+\|")
# Words which suggest that a digest near them is a key's fingerprint.
_LABEL = re.compile(rf"(?i)finger ?print|host.?key|(?<![a-z])(?:{TYPE}|{HASH})(?![a-z])")
_HASH_BEFORE = re.compile(rf"(?i)({HASH})(?![0-9]){_FILLER}\Z")
# What stands before an identifier, a checksum or a secret, as in `machine-id HEX` or
# `private_key: BASE64`. A secret's name does not count if a fingerprint's follows, as in
# `sftp://me:password@web/ -hostkey=...`. "d" and "k" are a JSON Web Key's private fields.
_NOT_A_FINGERPRINT = re.compile(
    r"(?:[a-z]I[Dd]|(?i:(?<![a-z])(?:id|uuid|order|invoice|reference|serial|etag|checksum|commit"
    r"|number)))\W{1,6}\Z|(?i:priv|secret|seed|passw|token)(?!.*(?i:finger|hostkey=|hostpub))"
    r"""|["'][dk]["']\s*:\s*["']\Z"""
)


def find_fingerprints(plain: str) -> Iterator[Placed]:
    """Yield each fingerprint in the text, and an UnreadablePart for each that is not whole."""
    for start, end in _lines_with_digests(plain):
        line = plain[start:end]
        # An SSHFP record as `dig +short` prints it, `4 2 HEX`, also gives the key's type.
        record = short_record(line, start)
        # A line with more, such as `["4 2 HEX", "4 2 HEX"]`, is searched for all its digests.
        if record and not _DIGEST.search(
            f"{plain[start : record.start]} {plain[record.end : end]}"
        ):
            yield record
        else:
            yield from _fingerprints_on_line(plain, line, start)


def _fingerprints_on_line(plain: str, line: str, offset: int) -> Iterator[Placed]:
    """Yield the fingerprints of one line, each with the key type that the words beside it give.

    The line starts at `offset` in `plain`. A fingerprint that is not whole is yielded as an
    UnreadablePart. Each word serves one digest only: in `A (Ed25519), B (RSA)`, B is not Ed25519.
    """
    digests = [match for match in _DIGEST.finditer(line) if _may_be_digest(match)]
    used_up_to = 0
    for match, following in zip_longest(digests, digests[1:]):
        start, end = offset + match.start(), offset + match.end()
        before = line[max(used_up_to, match.start() - _REACH) : match.start()]
        # This must reach past the comment on a line of `ssh-keygen -l`, to the type at its end.
        after = line[match.end() : following.start() if following else None][: 4 * _REACH]
        # This must reach back over a whole row of a PEM block on the line above.
        above = plain[max(0, start - 3 * _REACH) : start]
        used_up_to = match.end()
        try:
            item = _fingerprint(match, before, after, above)
        except InputError as error:
            yield Placed(start, end, UnreadablePart(error.with_traceback(None)))
            continue
        if item is None:
            continue
        item, used = _with_type(item, before, after)
        used_up_to += used
        # In a table's row such as `RSA | MD5 | SHA256`, the first cell gives every digest's type.
        if not item.types and (first_cell := _TYPE_OF_ROW.match(line)):
            item = item._replace(types=types_named(first_cell))
        yield Placed(start, end, item)


def _fingerprint(match: re.Match[str], before: str, after: str, above: str) -> Claimed | None:
    """Return the fingerprint that a match of _DIGEST spells, or None if it is something else.

    `before` and `after` are the text beside the match on its line. `above` is the text before it
    too, but reaches into earlier lines. Raises InputError if a prefix or a label calls the match a
    fingerprint, and it is shortened or mistyped.
    """
    if match["url"]:
        return Claimed(_from_url(unquote(match["in_url"])))
    word = match[0]
    # These spellings need no label. An MD5 has 15 colons, and a MAC address only five.
    if re.match(HASH_PREFIX, word) or match["bubblebabble"] or word.count(":") >= 15:
        return Claimed(parse_with_slips(word), is_hex=is_hex(word))
    # The last row of a private key may be just as long as a digest.
    if _NOT_A_FINGERPRINT.search(before) or _PEM_ROW.search(above):
        return None
    # A label is a nearby word such as "fingerprint", "host key", a key type or a hash.
    is_labelled = bool(_LABEL.search(before + " " + after[:_REACH]))
    try:
        value = parse_with_slips(word)
    except InputError:
        if is_labelled:
            raise
        return None
    # `SHA256 ` and then 32 hex digits is half a SHA-256, though it has the length of an MD5.
    named = _HASH_BEFORE.search(before)
    if named and (hash := re.sub("[ _-]", "", named[1]).lower()) != value.hash:
        raise ShortenedError(f"not a whole {hash.upper()} fingerprint: it is shortened")
    # Only unbroken hex and SHA-256 in base64 count without a label. Hex in groups is more often a
    # dump, and base64 of another length a nonce or a row of some blob.
    is_usual = " " not in word if is_hex(word) else value.hash == "sha256"
    if not (is_usual or is_labelled):
        return None
    # A row of a PEM key has 64 characters, as a SHA-384 does. Only the hash's name tells which.
    if len(word) == 64 and value.hash == "sha384" and not named:
        return None
    # An item that has no label may be a password, and is shown only if it matches a key.
    has_label_above = bool(_LABEL.search(above[-_REACH:]))
    return Claimed(value, is_hex=is_hex(word), is_labelled=is_labelled or has_label_above)


def _with_type(item: Claimed, before: str, after: str) -> tuple[Claimed, int]:
    """Return the item with the key type that is written beside it, and how much of `after` it took.

    `before` and `after` are the text on either side of the fingerprint. The forms are tried in this
    order, and the item stays as it is if none fits:

        256 SHA256:... root@web (ED25519)
        ED25519 key fingerprint is SHA256:...
        SHA256:... (ED25519)
    """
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
    """Yield the start and end of each line on which _DIGEST matches, among the lines with a clue.

    _DIGEST is too slow for every line of a large log. So the whole text is first searched for cheap
    clues, such as a long run of base64, hex pairs or `SHA256:`.
    """
    ascii_text = plain.encode("ascii", "replace")
    searches = []
    for table, clues in _CLUES.items():
        translated = ascii_text.translate(table)
        searches += [map(re.Match.start, re.finditer(clue, translated)) for clue in clues]
    end = 0
    for at in merge(*searches):
        if at >= end:
            # A clue that starts with a space may start on the line break before its line.
            start, end = line_start(plain, at + 1, end), line_end(plain, at + 1)
            if _DIGEST.search(plain, start, end):
                yield start, end


def _may_be_digest(match: re.Match[str]) -> bool:
    """Whether a match of _DIGEST may be a digest, and is not ordinary text of the same shape."""
    if match["dictated"]:
        # A run of short words, such as `the key for web was ...`, may fall into even groups.
        return is_hex(match[0]) or not all(map(_PROSE_WORD.fullmatch, match[0].split()))
    if match["prefixed"]:
        # `SHA256: see below` and `MD5: unavailable` are prose, whose words seldom have 12 letters.
        # `SHA256:uNiVzt` is a shortened fingerprint, since it has OpenSSH's exact prefix.
        return len(match["body"]) >= 12 or bool(re.match(r"(?:SHA[0-9]+|MD5):\S", match[0]))
    word = match["bare"]
    if not word:
        # An sftp:// address, hex pairs and bubblebabble are not the shapes of ordinary words.
        return True
    if word.isdigit():
        # `20270101093000123456789` is a time or a serial number. But a whole digest in hex may
        # happen to have no letter.
        return len(word) in _HEX_LENGTHS
    is_all_hex = not word.strip(string.hexdigits)
    return is_all_hex or _may_be_base64_digest(word)


def _may_be_base64_digest(word: str) -> bool:
    """Whether a long word may be a digest in base64, whole or shortened, and not a name or a path.

    Letters, digits and slashes are all base64. Without this test, the path in `host key in
    /var/lib/k8s/node1/etc/ssh/keys` would be reported as a shortened fingerprint.
    """
    length = len(word.rstrip("="))
    # A signature or another blob. No digest is longer than a SHA-512.
    if length > _SHA512_IN_BASE64:
        return False
    # A name or a code, such as `WEBSERVERPRODUCTIONEU01`. A digest has small letters too.
    if word.isupper():
        return False
    # A path or a name, such as `ec2instance7a3f9b2c4d5e6f7g`. Two in five of a digest's characters
    # are capitals, and hardly any digest has fewer than one in 15.
    if sum(map(str.isupper, word)) < length / 15:
        return False
    # A real SHA-256 may look like words by chance: `UKPLbnu1ijcHsn2MBFvjsj9Doz/Wtl/dy9gdgHvmk38`.
    if length == _SHA256_IN_BASE64:
        return True
    # Words that are run together, such as `hostKeyFingerprintSHA256` or `/Users/Shared/Keys`.
    return not _WORDS.fullmatch(word)


def _from_url(text: str) -> Fingerprint:
    """Parse the digest in `sftp://me;fingerprint=ssh-rsa-DIGEST@host`, or raise InputError.

    Such an address has hex with dashes in place of colons, or base64 with - and _ for + and /.
    """
    if re.fullmatch(f"(?:{_PAIR}-)+{_PAIR}", text):
        return Fingerprint.parse(text)
    return Fingerprint.parse(text.replace("-", "+").replace("_", "/"))
