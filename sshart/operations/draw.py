"""The library's `draw`: the randomart picture of a fingerprint or a key, given in any form."""

from typing import TYPE_CHECKING

from sshart.art.picture import Picture, draw_fingerprint
from sshart.art.styles import StyleName, style_named
from sshart.errors import InputError
from sshart.fingerprint import DIGEST_SIZES, Fingerprint

if TYPE_CHECKING:
    from sshart.keys.given import KeyLike

# The size in bytes of the shortest key, which is an Ed25519 key in DER. Fewer bytes must be meant
# as a digest, so `draw(bytes(15))` gets an error about the size of digests, and not about keys.
_SHORTEST_KEY = 44


def draw(
    fingerprint: "Fingerprint | KeyLike", title: str = "", style: StyleName = "openssh"
) -> Picture:
    """Return the randomart picture of a fingerprint or of a key.

    - `fingerprint`: a Fingerprint, a text such as "SHA256:...", or a raw digest in bytes. It may
      also be a key in any form that `parse_key` takes, which is hashed with the style's default
      hash.
    - `title`: the text in the top edge, such as "ED25519 256". A key has its own by default.
    - `style`: whose way of drawing to follow. "openssh" is today's, with SHA-256 as its default
      hash. "openssh-6.7", "openssh-6.6" and "codingame" default to MD5.
    """
    if isinstance(fingerprint, bytes) and (
        len(fingerprint) < _SHORTEST_KEY or len(fingerprint) in DIGEST_SIZES.values()
    ):
        fingerprint = Fingerprint.from_digest(fingerprint)
    elif isinstance(fingerprint, str):
        try:
            fingerprint = Fingerprint.parse(fingerprint)
        except InputError:
            # A text such as `ssh-ed25519 AAAA...` or `-----BEGIN PUBLIC KEY-----` goes on to be
            # read as a key. For any other text, the error about fingerprints is the useful one.
            if "AAAA" not in str(fingerprint) and "BEGIN " not in str(fingerprint):
                raise
    if isinstance(fingerprint, Fingerprint):
        return draw_fingerprint(fingerprint, title, style)
    # Imported late, so that drawing a fingerprint does not load the code that reads keys.
    from sshart.keys.given import parse_key

    key = parse_key(fingerprint)
    hash = style_named(style).default_hash
    return draw_fingerprint(key.fingerprint(hash), title or key.title, style)
