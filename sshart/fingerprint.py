"""A fingerprint as a value: compute, parse, print."""

import re
from collections.abc import Iterable
from functools import cache
from typing import TYPE_CHECKING, Literal, TypeAlias, cast

from sshart.errors import InputError, MistypedError, ShortenedError
from sshart.fast_base64 import b64decode, b64encode_as_string
from sshart.text import tidy
from sshart.value import Value, set_field

if TYPE_CHECKING:
    from cryptography.hazmat.primitives.hashes import Hash

HashName: TypeAlias = Literal["md5", "sha1", "sha256", "sha384", "sha512"]
AnyHashName: TypeAlias = HashName | Literal["MD5", "SHA1", "SHA256", "SHA384", "SHA512"]
DIGEST_SIZES: dict[HashName, int] = {
    "md5": 16,
    "sha1": 20,
    "sha256": 32,
    "sha384": 48,
    "sha512": 64,
}
HASHES = tuple(DIGEST_SIZES)
HASH_PREFIX = r"(?i:(md5|sha-?(?:1|256|384|512))) ?[:=] ?"

_SPOKEN_PREFIX = r"(?i)(md5|sha[ -]?(?:1|256|384|512))[ :]+"
_LONGEST_GROUP = 16
_MANY_GROUPS = 6
_BUBBLEBABBLE = re.compile("x[a-z]{4}(?:[ -][a-z]{5}){8,32}")
_HASH_BY_SIZE = {size: name for name, size in DIGEST_SIZES.items()}
# The characters in which 32 bytes of base64 can end.
_LAST = "AEIMQUYcgkosw048"
_VOWELS = "aeiouy"
_CONSONANTS = "bcdfghklmnprstvzx"


class Fingerprint(Value):
    """A whole digest. str() spells it as ssh-keygen does, and it equals that text."""

    __slots__ = _fields = ("hash", "digest")
    hash: HashName
    digest: bytes

    def __init__(self, hash: HashName, digest: bytes) -> None:
        set_field(self, "hash", hash)
        set_field(self, "digest", digest)

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Fingerprint):
            return self.digest == other.digest and self.hash == other.hash
        return str(self) == other if isinstance(other, str) else NotImplemented

    def __hash__(self) -> int:
        # Equal values must have equal hashes, or `fingerprint in {"SHA256:..."}` would be false.
        return hash(str(self))

    @classmethod
    def of(cls, data: bytes, hash: AnyHashName = "sha256") -> "Fingerprint":
        """The digest of a key's blob."""
        name = cast(HashName, hash.lower())
        return cls(name, digest_all([data], name)[0])

    @classmethod
    def from_digest(cls, digest: bytes) -> "Fingerprint":
        """A digest's length tells its hash."""
        if len(digest) not in _HASH_BY_SIZE:
            raise InputError(f"no hash that OpenSSH uses gives {len(digest)} bytes")
        return cls(_HASH_BY_SIZE[len(digest)], digest)

    @classmethod
    def parse(cls, text: str) -> "Fingerprint":
        """Read hex, base64 or bubblebabble, with or without a prefix such as `SHA256:`.

        Hex and base64 may be in groups with spaces, as a person dictates them.
        """
        named, body = _split_prefix(text)
        if _BUBBLEBABBLE.fullmatch(body):
            body = "-".join(body.split())
        elif _is_dictated(body, has_prefix=bool(named)):
            body = "".join(body.split())
        for decode in (_from_hex, _from_bubblebabble, _from_base64):
            digest = decode(body)
            found = _HASH_BY_SIZE.get(len(digest))
            if found and named in ("", found):
                return cls(found, digest)
        if _BUBBLEBABBLE.fullmatch(body):
            raise MistypedError(
                "the checksum of that bubblebabble fingerprint is wrong: it may be a slip",
                "have the fingerprint repeated",
            )
        if not named and not re.fullmatch(r"[A-Za-z0-9+/=:]{8,}\u2026?", body):
            raise InputError("not a fingerprint", "give one like SHA256:BASE64 or MD5:HEX")
        if named in ("", "sha256") and re.fullmatch("[A-Za-z0-9+/]{43}=?", body):
            raise last_character_error()
        kind = f"{named.upper()} " if named else ""
        raise ShortenedError(f"not a whole {kind}fingerprint: it is shortened or mistyped")

    def __str__(self) -> str:
        return spell_all([self.digest], self.hash)[0]

    def __repr__(self) -> str:
        return f"<Fingerprint {self}>"

    @property
    def hex(self) -> str:
        """Lower-case hex with colons."""
        return self.digest.hex(":")


class MistypedFingerprint(Fingerprint):
    """A SHA256 in base64 whose last character no digest ends in.

    One more byte holds that character's spare bits, so it equals no key's fingerprint.
    """

    __slots__ = ()

    def __str__(self) -> str:
        return super().__str__()[:-1]


def parse_with_slips(text: str) -> Fingerprint:
    """As `Fingerprint.parse`, but an impossible last character gives a MistypedFingerprint."""
    named, body = _split_prefix(text)
    is_dictated = _is_dictated(body, has_prefix=bool(named))
    characters = ("".join(body.split()) if is_dictated else body).removesuffix("=")
    # An unlabelled word of that length is more likely a password, and must not be shown.
    is_meant = named == "sha256" or (is_dictated and not named)
    if is_meant and re.fullmatch(f"[A-Za-z0-9+/]{{42}}(?![{_LAST}])[A-Za-z0-9+/]", characters):
        return MistypedFingerprint("sha256", b64decode(characters + "A"))
    return Fingerprint.parse(text)


def last_character_error() -> InputError:
    """The error for a mistyped SHA256 where there is no key to hold it against."""
    return MistypedError(
        "no SHA256 fingerprint ends in that character: it may be a slip, at character 43",
        f"have the last character repeated; it is one of {_LAST}",
    )


def is_hex(text: str) -> bool:
    """Whether the text of a fingerprint is written in hex."""
    return bool(_from_hex("".join(_split_prefix(text)[1].split())))


def _split_prefix(text: str) -> tuple[str, str]:
    """The hash that a fingerprint's prefix names, if it has one, and the rest."""
    body = tidy(text).rstrip(".")
    prefix = re.match(HASH_PREFIX, body) or re.match(_SPOKEN_PREFIX, body)
    if prefix is None:
        return "", body
    return re.sub("[ -]", "", prefix[1].lower()), body[prefix.end() :]


def _is_dictated(body: str, *, has_prefix: bool) -> bool:
    """Whether the spaces only group the characters. A sentence may have 43 letters too."""
    groups = body.split()
    if len(groups) < 3 or not re.fullmatch(r"[A-Za-z0-9+/=\s]+", body):
        return False
    sizes = [len(group) for group in groups[:-1]]
    usual = max(set(sizes), key=sizes.count)
    # Among many groups, one may have lost or gained a character.
    odd_groups_allowed = 1 if len(groups) >= _MANY_GROUPS else 0
    is_even = len(sizes) - sizes.count(usual) <= odd_groups_allowed and usual <= _LONGEST_GROUP
    return has_prefix or is_even


@cache
def _prepared(hash: str) -> "Hash":
    # Imported here so that drawing from a fingerprint never loads OpenSSL.
    from cryptography.hazmat.primitives import hashes

    if hash not in DIGEST_SIZES:
        raise InputError(f"unknown hash {hash!r}", f"choose from {', '.join(HASHES)}")
    return hashes.Hash(getattr(hashes, hash.upper())())


def digest_all(blobs: Iterable[bytes], hash: str) -> list[bytes]:
    """The digest of each blob."""
    # Copying a prepared context costs half as much as making a new one.
    fresh = _prepared(hash).copy
    digests = []
    for blob in blobs:
        context = fresh()
        context.update(blob)
        digests.append(context.finalize())
    return digests


def spell_all(digests: Iterable[bytes], hash: str) -> list[str]:
    """Each digest as ssh-keygen prints it."""
    prefix = hash.upper() + ":"
    if hash == "md5":
        return [prefix + digest.hex(":") for digest in digests]
    return [prefix + b64encode_as_string(digest).rstrip("=") for digest in digests]


def bubblebabble(digest: bytes) -> str:
    """The spelling of `ssh-keygen -B`, for a digest of even length."""
    seed, words = 1, ["x"]
    for first, second in zip(digest[::2], digest[1::2], strict=True):
        words.append(
            _VOWELS[((first >> 6) + seed) % 6]
            + _CONSONANTS[first >> 2 & 15]
            + _VOWELS[((first & 3) + seed // 6) % 6]
            + f"{_CONSONANTS[second >> 4]}-{_CONSONANTS[second & 15]}"
        )
        seed = _next_seed(seed, first, second)
    return f"{''.join(words)}{_VOWELS[seed % 6]}x{_VOWELS[seed // 6]}x"


def _next_seed(seed: int, first: int, second: int) -> int:
    return (seed * 5 + first * 7 + second) % 36


def _from_bubblebabble(text: str) -> bytes:
    if not text.startswith("x") or "-" not in text:
        return b""
    vowel, consonant = f"([{_VOWELS}])", f"([{_CONSONANTS[:16]}])"
    seed, digest = 1, bytearray()
    for high, middle, low, left, right in re.findall(
        f"{vowel}{consonant}{vowel}{consonant}-{consonant}", text
    ):
        first = (
            (_VOWELS.index(high) - seed) % 6 << 6
            | _CONSONANTS.index(middle) << 2
            | (_VOWELS.index(low) - seed // 6) % 6
        ) & 255
        second = _CONSONANTS.index(left) << 4 | _CONSONANTS.index(right)
        digest += bytes([first, second])
        seed = _next_seed(seed, first, second)
    return bytes(digest) if bubblebabble(bytes(digest)) == text else b""


def _from_hex(text: str) -> bytes:
    try:
        return bytes.fromhex(text.replace(":", " ").replace("-", " "))
    except ValueError:
        return b""


def _from_base64(text: str) -> bytes:
    body = text.rstrip("=")
    # Hex digits alone are a shortened hex fingerprint, not a whole base64 one.
    if re.fullmatch(r"[0-9a-f]+|[0-9A-F]+", text) and text.strip("A"):
        return b""
    try:
        digest = b64decode(body + "=" * (-len(body) % 4), validate=True)
    except ValueError:
        return b""
    return digest if b64encode_as_string(digest).rstrip("=") == body else b""
