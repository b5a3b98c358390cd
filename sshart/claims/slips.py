"""Telling a fingerprint that was misheard or mistyped from that of another key."""

from sshart.claims.claim import Claimed
from sshart.claims.comparison import shared_hashes
from sshart.claims.key_index import spellings
from sshart.fingerprint import Fingerprint, HashName

# Someone who takes a fingerprint down may get a character or two wrong. The fingerprints of two
# different keys differ nearly everywhere.
_MOST_SLIPS = 2


def slip_note(left: Claimed, right: Claimed) -> str:
    """Return a note if two fingerprints differ so little that one was probably copied wrongly.

    That means in one or two characters, which the note points out, or only in case. Otherwise the
    result is empty, as it is if neither item was given as a fingerprint.
    """
    typed = next((item for item in (left, right) if isinstance(item.value, Fingerprint)), None)
    hashes = shared_hashes(left, right)
    if typed is None or not hashes:
        return ""
    ours, theirs = (_characters(item, hashes[0], in_hex=typed.is_hex) for item in (left, right))
    if not ours or not theirs or ours == theirs:
        return ""
    places = [at for at in range(len(ours)) if ours[at] != theirs[at]]
    if len(places) <= _MOST_SLIPS:
        unit = "hex digit" if typed.is_hex else "character"
        where = " and ".join(
            f"{unit} {at + 1} ({' or '.join(sorted([ours[at], theirs[at]]))})" for at in places
        )
        return f"it may be a slip: they differ only in {where}; have the fingerprint repeated"
    if ours.lower() == theirs.lower():
        return "they differ only in case, which matters in base64; copy the fingerprint again"
    return ""


def _characters(item: Claimed, hash: HashName, *, in_hex: bool) -> str:
    """Return the item's fingerprint in hex or base64, without prefix or colons, for comparing.

    An MD5 is always in hex. The result is empty for a picture, which has no fingerprint.
    """
    # Some tools hash other bytes of a key. People read out OpenSSH's digest, which comes first.
    fingerprint = next(spellings(item, hash), None)
    if fingerprint is None:
        return ""
    if in_hex or hash == "md5":
        return fingerprint.digest.hex()
    return str(fingerprint).partition(":")[2]
