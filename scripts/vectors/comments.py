"""The rule that each golden file shows, by a pattern for its name. The first match counts."""

import re

WALKS = {
    "14-visits": "A square with 14 visits shows ^, the last symbol.",
    r"(\d+)-visits": r"A square with \1 visits still shows ^.",
    "all-four-walls": "The walk meets all four walls.",
    "all-(..)": r"Every byte is 0x\1. Each gives four steps, its low pair of bits first.",
    "end-square-crowded": "E hides the count of the last square, however high.",
    "ends-in-(.*)": r"The walk ends in the \1 corner.",
    "ends-on-start": "A walk that ends on its start shows E there, and no S.",
    "no-wall": "The walk meets no wall.",
    "slides-along-(.*)": r"A step into the \1 wall slides along it.",
    "start-revisited": "S hides the count of the first square.",
    "stuck-in-(.*)": r"A step into the \1 corner stays put, and counts as a visit.",
    "worked-example": "A first example to try.",
}
RULES = {
    "codingame/(15|16)-visits": r"In the puzzle, a count of \1 visits wraps, modulo 15.",
    "codingame/ends-on-start": "In this solution of the puzzle, S hides E.",
    **{f"(?:codingame/|walks/md5-|walks/sha256-){kind}": rule for kind, rule in WALKS.items()},
    "keys/dsa|certificates/dsa-host": "DSA is gone from OpenSSH 10.",
    "keys/mldsa44-ed25519": "An ML-DSA-44 and Ed25519 key is listed as 256 bits.",
    "keys/rsa-1024": "The smallest RSA key has 1,024 bits.",
    "keys/rsa-16384": "The largest RSA key has 16,384 bits.",
    "keys/rsa-2047": "An RSA key's size is counted in bits, and not rounded to bytes.",
    "keys/rsa-exponent-35": "An RSA exponent need not be 65537.",
    "keys/rsa-padded-modulus": "A modulus loses its extra leading zeros before it is hashed.",
    "keys/sk-.*": "A security key's application is part of what is hashed.",
    "keys/(.*)": r"A plain \1 key's fingerprint is the hash of its blob.",
    "certificates/expired": "An expired certificate is still a valid key.",
    "certificates/signed-by-(.*)": r"A certificate may be signed by a CA of type \1.",
    "certificates/signed-with-sha1": "A certificate that is signed with SHA-1 is still read.",
    "certificates/(.*)-host": r"A certificate has the fingerprint of the \1 key in it.",
    "invalid/base64-junk": "A character that is not base64 spoils the key.",
    "invalid/base64-unpadded": "The base64 needs its padding.",
    "invalid/certificate-bad-signature": "A certificate's signature is checked when it is read.",
    "invalid/ecdsa-compressed-point": "An ECDSA point may not be compressed.",
    "invalid/ecdsa-off-curve": "An ECDSA point must be on its curve.",
    "invalid/ecdsa-wrong-curve-name": "The line's type must name the curve of the blob.",
    "invalid/ed25519-short": "An Ed25519 key has 32 bytes.",
    "invalid/empty": "An empty line has no key.",
    r"invalid/rsa-\d+": "An RSA key must have from 1,024 to 16,384 bits.",
    "invalid/rsa-negative-modulus": "An RSA modulus may not be negative.",
    "invalid/trailing-bytes": "No byte may follow the key in its blob.",
    "invalid/truncated": "A blob that is cut short is no key.",
    "invalid/type-mismatch": "The type on the line must be the one inside the key.",
    "invalid/unknown-type": "A key of an unknown type is refused.",
    "lines/comment-.*": "Anything may follow the key, as a comment.",
    "lines/no-comment": "A key needs no comment.",
    "lines/no-final-newline": "A line needs no newline.",
    "lines/signature-name-as-type": "A line may give rsa-sha2-512 as the type of an RSA key.",
    "lines/tabs-and-indent": "A line may be indented, and tabs may separate its fields.",
}
FRAMES = {
    "openssh": "The title is centred with the spare dash on the right, above the hash's name.",
    "openssh-6.7": "6.7 centres the title, and has a plain bottom edge.",
    "openssh-6.6": "6.6 writes +--[%4s %4u], cut to 16 characters, and a plain bottom edge.",
}
LONG_TITLE = "A [TYPE bits] of over 17 characters becomes [TYPE]. Either is then cut to 16."


def comment_on(name, title="", style=""):
    """For a key's picture, the rule of its frame. Otherwise the rule of the file."""
    if style and name.startswith(("keys/", "certificates/")):
        return LONG_TITLE if len(title) > 14 and style != "openssh-6.6" else FRAMES[style]
    for pattern, rule in RULES.items():
        if found := re.fullmatch(pattern, name):
            return found.expand(rule)
    raise SystemExit(f"{name}: say in {__file__} which rule it shows")
