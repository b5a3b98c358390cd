"""Reading a claim. The commonest, one fingerprint or one key, needs no search of its text."""

import re
from contextlib import suppress

from sshart.claims.claim import Claim, Claimed
from sshart.errors import InputError
from sshart.fingerprint import is_hex, last_character_error, parse_with_slips
from sshart.keys.entries import only_key, parse_keys

_LONGEST_FINGERPRINT = 1000
# The lengths of the words of two to four MD5s in hex, without and with colons.
_SEVERAL_MD5S = [[size] * count for size in (32, 47) for count in (2, 3, 4)]
# A key's first row would pass for a SHA-384 and be printed. In PKCS#8 it is all of an Ed25519 key.
_STARTS_OF_KEYS = (b"\x30\x2e\x02\x01", b"\0\0\0\x0bssh", b"\0\0\0\7ssh")
_PUB_FILE = re.compile(r"((?:ssh|ecdsa)-[\w-]++ AAAA[\w+/=]++)(?: \w{1,32}@[\w.-]{1,80})?\s*")


def parse_claim(text: str, name: str = "the claim", *, users: bool = False) -> Claim:
    """Keys and fingerprints in the text; pictures only if it holds nothing better.

    With `users` it has every key of the text, whoever's that is, for a search.
    """
    if item := _whole_fingerprint(text) or _lone_key(text):
        claim = Claim((item,), name=name)
    else:
        # Compiling the patterns takes longer than all the rest of a comparison.
        from sshart.claims.kinds import read_text_claim

        claim = read_text_claim(text, name, users=users)
    # Such a claim is looked for in files, where "not found" would hide the slip.
    if users and claim.is_mistyped:
        raise last_character_error()
    return claim


def _whole_fingerprint(text: str) -> Claimed | None:
    """The text as one fingerprint in a loose spelling."""
    # Several MD5s in hex would pass for one longer digest.
    if len(text) < _LONGEST_FINGERPRINT and list(map(len, text.split())) not in _SEVERAL_MD5S:
        with suppress(InputError):
            fingerprint = parse_with_slips(text)
            if not fingerprint.digest.startswith(_STARTS_OF_KEYS):
                return Claimed(fingerprint, line=1, is_hex=is_hex(text))
    return None


def _lone_key(text: str) -> Claimed | None:
    """The key of a plain .pub file."""
    if line := _PUB_FILE.fullmatch(text):
        with suppress(InputError):
            return Claimed.of(only_key(parse_keys(line[1]).in_order()), line=1)
    return None
