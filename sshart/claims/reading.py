"""Reading a claim: the expected keys in whatever text a person was handed.

Most claims are one fingerprint or one key. Those are read here, without the slower search.
"""

import re
from contextlib import suppress

from sshart.claims.claim import Claim, Claimed
from sshart.errors import InputError
from sshart.fingerprint import is_hex, last_character_error, parse_with_slips
from sshart.keys.entries import only_key, parse_keys

# A longer text is not tried as one fingerprint. A SHA-512 in hex pairs has 191 characters, so this
# leaves ample room for a prefix and white space.
_LONGEST_FINGERPRINT = 1000
# The lengths of the words in a list of two to four MD5s: 32 in plain hex, and 47 with colons.
_SEVERAL_MD5S = [[size] * count for size in (32, 47) for count in (2, 3, 4)]
# The first bytes of a private Ed25519 key in PKCS#8, and of public ssh-ed25519 and ssh-rsa keys.
_STARTS_OF_KEYS = (b"\x30\x2e\x02\x01", b"\0\0\0\x0bssh", b"\0\0\0\7ssh")
# One key, with no comment or one such as `root@web`.
_PUB_FILE = re.compile(r"((?:ssh|ecdsa)-[\w-]++ AAAA[\w+/=]++)(?: \w{1,32}@[\w.-]{1,80})?\s*")


def parse_claim(text: str, name: str = "the claim", *, users: bool = False) -> Claim:
    """Return the claim in a text: its keys and fingerprints or, if it has none, its pictures.

    `name` is what messages call the text. With `users`, which is for searches, the claim has every
    key of the text, even one that a log gives for a user's login. Raises InputError if there is
    none.
    """
    if item := _whole_fingerprint(text) or _lone_key(text):
        claim = Claim((item,), name=name)
    else:
        # Imported late: compiling its patterns takes longer than all the rest of a comparison.
        from sshart.claims.kinds import read_text_claim

        claim = read_text_claim(text, name, users=users)
    # A search for a fingerprint that no key can have would say "not found", and hide the typo.
    if users and claim.is_mistyped:
        raise last_character_error()
    return claim


def _whole_fingerprint(text: str) -> Claimed | None:
    """Return the item if the whole text is one fingerprint in any spelling, or else None."""
    # Two MD5s side by side have 64 hex digits, and would pass for one SHA-256 in two groups.
    if len(text) < _LONGEST_FINGERPRINT and list(map(len, text.split())) not in _SEVERAL_MD5S:
        with suppress(InputError):
            # This accepts a SHA-256 with a mistyped last character, so that the typo can be shown.
            fingerprint = parse_with_slips(text)
            # A key's first row of 64 characters would pass for a SHA-384, and be printed as one.
            # For Ed25519 in PKCS#8, that row is the whole private key.
            if not fingerprint.digest.startswith(_STARTS_OF_KEYS):
                return Claimed(fingerprint, line=1, is_hex=is_hex(text))
    return None


def _lone_key(text: str) -> Claimed | None:
    """Return the item if the whole text is one sound key, as in a .pub file, or else None."""
    if line := _PUB_FILE.fullmatch(text):
        with suppress(InputError):
            return Claimed.of(only_key(parse_keys(line[1]).in_order()), line=1)
    return None
