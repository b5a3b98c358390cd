"""A picture from whatever a program has."""

from typing import TYPE_CHECKING

from sshart.art.picture import Picture, draw_fingerprint
from sshart.art.styles import StyleName, style_named
from sshart.errors import InputError
from sshart.fingerprint import DIGEST_SIZES, Fingerprint

if TYPE_CHECKING:
    from sshart.keys.given import KeyLike

# The bytes of an Ed25519 key in DER.
_SHORTEST_KEY = 44


def draw(
    fingerprint: "Fingerprint | KeyLike", title: str = "", style: StyleName = "openssh"
) -> Picture:
    """The picture of a fingerprint, as a value, as text or as a raw digest; or that of a key."""
    if isinstance(fingerprint, bytes) and (
        len(fingerprint) < _SHORTEST_KEY or len(fingerprint) in DIGEST_SIZES.values()
    ):
        fingerprint = Fingerprint.from_digest(fingerprint)
    elif isinstance(fingerprint, str):
        try:
            fingerprint = Fingerprint.parse(fingerprint)
        except InputError:
            # If the text may be a key, the reader of keys has the better message.
            if "AAAA" not in str(fingerprint) and "BEGIN " not in str(fingerprint):
                raise
    if isinstance(fingerprint, Fingerprint):
        return draw_fingerprint(fingerprint, title, style)
    # Drawing a fingerprint does not wait for the code that reads keys.
    from sshart.keys.given import parse_key

    key = parse_key(fingerprint)
    hash = style_named(style).default_hash
    return draw_fingerprint(key.fingerprint(hash), title or key.title, style)
