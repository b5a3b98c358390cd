"""The tests of keys.json on a line, its base64 and a plain key: sshkey_read and what it calls."""

from functools import partial
from hashlib import sha256

from vectors.blobs import WEBAUTHN, SecurityKey, first_key, flipped, line, mpint, split, strings
from vectors.cases import key_case
from vectors.seeded import seed, seeded_signer

valid, malformed, policy = (partial(key_case, each) for each in ("valid", "malformed", "policy"))
ED25519, P256, P384, P521, RSA = map(seeded_signer, ("ed25519", "key", "p384", "p521", "rsa"))
SK_ED25519, SK_ECDSA = SecurityKey("other-ed25519"), SecurityKey("other")
BY_NAME = {
    "ed25519": ED25519,
    "p256": P256,
    "p384": P384,
    "p521": P521,
    "rsa": RSA,
    "sk-ed25519": SK_ED25519,
    "sk-ecdsa": SK_ECDSA,
}
MLDSA = "ssh-mldsa44-ed25519@openssh.com"
# The curve P-256 is y^2 = x^3 - 3x + B, modulo this prime.
PRIME = 2**256 - 2**224 + 2**192 + 2**96 - 1
B = 0x5AC635D8AA3A93E7B3EBBD55769886BC651D06B0CC53B0F63BCE3C3E27D2604B


def quirk(id, comment, key):
    return valid(id, comment, key, "quirk")


def lines():
    for name in ("ed25519", "p256", "rsa"):
        key = BY_NAME[name]
        for id, comment, text in [
            ("blank-after", "A blank may follow the key, with no comment.", f"{key} "),
            ("tab-after", "A tab may follow the key, with no comment.", f"{key}\t"),
            (
                "two-spaces",
                "Several spaces may separate the fields.",
                f"{key.type}  {key.base64}  me",
            ),
            ("tabs", "Tabs may separate the fields.", f"{key.type}\t{key.base64}\tme@laptop"),
            ("crlf", "The CR of a CRLF file is no part of the key.", f"{key}\r"),
            ("crlf-after-comment", "The CR is no part of the comment either.", f"{key} me\r"),
            ("hash-in-comment", "A # does not end the comment.", f"{key} desk#2 # old"),
            ("comment-of-words", "The comment is all the rest.", f"{key} ann's old  laptop"),
            ("comment-with-quote", "A quote in a comment needs no partner.", f'{key} 13" laptop'),
            ("comment-is-a-key", "A second key on the line is only a comment.", f"{key} {P384}"),
        ]:
            yield valid(f"lines/{id}/{name}", comment, text)
        for id, comment, text in [
            ("type-alone", "A type alone is no key.", key.type),
            ("type-and-blank", "A type and a blank are no key.", f"{key.type} "),
            ("type-in-capitals", "Case counts in a type.", f"{key.type.upper()} {key.base64}"),
            (
                "type-cut-short",
                "The start of a type's name is no type.",
                line(key.blob, key.type[:-1]),
            ),
            ("type-with-tail", "A type is compared whole.", line(key.blob, key.type + "x")),
            ("glued-comment", "A comment needs a blank before it.", f"{key}me@laptop"),
            ("commented-out", "A line that starts with # has no key.", f"# {key}"),
            ("vertical-tab", "Only spaces and tabs separate fields.", f"{key.type}\v{key.base64}"),
            ("other-type", "The line's type must be the blob's.", line(key.blob, P384.type)),
        ]:
            yield malformed(f"lines/{id}/{name}", comment, text)
    yield malformed("lines/base64-alone", "The base64 needs its type before it.", ED25519.base64)
    yield malformed(
        "lines/short-type", "A type's short name will not do.", line(ED25519.blob, "ed25519")
    )
    yield malformed(
        "lines/no-break-space",
        "A no-break space separates nothing.",
        f"{ED25519.type}\xa0{ED25519.base64}",
    )
    yield malformed(
        "lines/plain-type-for-security-key",
        "A security key has its own type.",
        line(SK_ED25519.blob, ED25519.type),
    )
    yield policy(
        "lines/ssh1",
        "SSH-1 keys are no longer read.",
        f"2048 65537 {int.from_bytes(split(RSA.blob)[2])} me",
    )
    yield policy(
        "lines/xmss",
        "XMSS keys are no longer read.",
        strings("ssh-xmss@openssh.com", "XMSS_SHA2-256_W16_H10", seed("xmss", 64)),
    )
    yield quirk(
        "lines/rsa-sha2-256-as-type",
        "A line may give rsa-sha2-256 as its type.",
        line(RSA.blob, "rsa-sha2-256"),
    )
    yield quirk(
        "lines/webauthn-as-type",
        "A line may give the WebAuthn signature's name as its type.",
        line(SK_ECDSA.blob, WEBAUTHN),
    )
    yield quirk("lines/nul-after-key", "A NUL ends the line.", f"{ED25519}\0x")


def base64():
    # These end in no, one and two pads.
    whole, one, two = str(ED25519), str(P256), str(P384)
    alphabet = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/"

    def with_spare_bit(text):
        body = text.rstrip("=")
        return body[:-1] + alphabet[alphabet.index(body[-1]) + 1] + text[len(body) :]

    slashes = line(strings(ED25519.type, b"\xff" * 32))
    for id, comment, text in [
        ("url-safe", "The URL-safe alphabet will not do.", slashes.replace("/", "_")),
        (
            "junk-inside",
            "A lenient decoder would skip the `!` and find a key.",
            f"{whole[:30]}!{whole[30:]}",
        ),
        ("wrapped", "A space ends the base64.", f"{whole[:52]} {whole[52:]}"),
        ("needless-pad", "No pad may follow a whole group.", whole + "="),
        ("three-pads", "A group has two characters at least.", whole + "A==="),
        ("stray-character", "No character may be left over.", whole + "A"),
        ("one-of-two-pads", "Both pads are needed.", two[:-1]),
        ("neither-pad", "The two pads may not be left out.", two[:-2]),
        ("extra-pad", "There may not be a pad too many.", one + "="),
        ("text-after-pad", "Nothing may follow the pad.", one + "AAAA"),
        ("spare-bits", "The bits that one pad leaves over must be zero.", with_spare_bit(one)),
        (
            "spare-bits-of-two-pads",
            "The bits that two pads leave over must be zero.",
            with_spare_bit(two),
        ),
        ("nothing", "The base64 may not decode to nothing.", f"{ED25519.type} \f"),
    ]:
        yield malformed(f"base64/{id}", comment, text)
    yield quirk("base64/form-feed", "The decoder skips a form feed.", f"{whole[:30]}\f{whole[30:]}")
    yield quirk(
        "base64/vertical-tab", "The decoder skips a vertical tab.", f"{one[:30]}\v{one[30:]}"
    )
    yield quirk(
        "base64/form-feed-between-pads", "It is skipped between the pads too.", two[:-1] + "\f="
    )


def blobs():
    for name, key in BY_NAME.items():
        type_name, *fields = split(key.blob)
        yield malformed(
            f"blobs/byte-too-many/{name}", "No byte may follow the last field.", key.blob + b"\0"
        )
        yield malformed(
            f"blobs/field-too-many/{name}", "No field may follow the last.", key.blob + strings("")
        )
        yield malformed(
            f"blobs/byte-missing/{name}", "A field may not run past the end.", key.blob[:-1]
        )
        yield malformed(
            f"blobs/field-missing/{name}",
            "The last field is needed.",
            strings(type_name, *fields[:-1]),
        )
    type_name, point = ED25519.type, split(ED25519.blob)[1]
    for id, comment, blob in [
        ("three-bytes", "The blob is too short for a length.", bytes(3)),
        ("name-cut-short", "The type's name runs past the end.", strings(type_name)[:-1]),
        ("name-empty", "The blob needs a type.", strings("", point)),
        (
            "name-unknown",
            "The blob's type is checked, and not only the line's.",
            strings("ssh-future", point),
        ),
        ("name-with-nul", "A name may not have a NUL inside.", strings(type_name + "\0x", point)),
        (
            "name-with-two-nuls",
            "A name may not end in two NULs.",
            strings(type_name + "\0\0", point),
        ),
        (
            "huge-length",
            "A length of 2^32 - 1 must not wrap or be allocated.",
            strings(type_name) + b"\xff" * 4 + point,
        ),
        (
            "length-with-high-byte",
            "All four bytes of a length count.",
            strings(type_name) + b"\1\0\0\x20" + point,
        ),
    ]:
        yield malformed(f"blobs/{id}", comment, line(blob, type_name))
    yield quirk(
        "blobs/name-with-final-nul",
        "A name's final NUL is dropped before the key is hashed.",
        line(strings(type_name + "\0", point), type_name),
    )
    yield quirk(
        "blobs/signature-name-inside",
        "A blob called rsa-sha2-256 is hashed as ssh-rsa.",
        line(strings("rsa-sha2-256", *split(RSA.blob)[1:]), "ssh-rsa"),
    )
    yield quirk(
        "blobs/webauthn-name-inside",
        "A blob with the WebAuthn name is hashed as a security key.",
        line(strings(WEBAUTHN, *split(SK_ECDSA.blob)[1:]), SK_ECDSA.type),
    )


def ed25519():
    type_name, point = split(ED25519.blob)
    for id, comment, is_wanted in [
        (
            "first-byte-zero",
            "The key is 32 bytes and no number, so a first zero stays.",
            lambda key: key[0] == 0,
        ),
        ("last-byte-zero", "The key's last byte may be zero.", lambda key: key[-1] == 0),
        (
            "first-byte-ff",
            "The key is no number, so a high first bit is no sign.",
            lambda key: key[0] == 255,
        ),
        (
            "last-byte-newline",
            "The key is not text, so a last byte of 0x0a stays.",
            lambda key: key[-1] == 10,
        ),
        (
            "digest-starts-with-zero",
            "A fingerprint keeps the first zero byte of its digest.",
            lambda key: sha256(strings(type_name, key)).digest()[0] == 0,
        ),
    ]:
        yield valid(f"ed25519/{id}", comment, first_key("ed25519", is_wanted))
    yield malformed("ed25519/empty", "The key may not be empty.", strings(type_name, ""))
    yield malformed(
        "ed25519/33-bytes",
        "The key may not be longer than 32 bytes.",
        strings(type_name, point + b"\1"),
    )
    yield malformed(
        "ed25519/as-a-number",
        "No zero may be put before the key, as before a number.",
        strings(type_name, b"\0" + point),
    )
    yield quirk(
        "ed25519/not-on-the-curve",
        "The point is not checked when the key is read.",
        strings(type_name, b"\2" + bytes(31)),
    )
    yield quirk(
        "ed25519/all-zeros",
        "A point of small order is not refused when the key is read.",
        strings(type_name, bytes(32)),
    )
    yield malformed(
        "mldsa/byte-missing",
        "An ML-DSA-44 and Ed25519 key has 1,344 bytes.",
        strings(MLDSA, seed("mldsa", 1343)),
    )
    yield malformed(
        "mldsa/byte-too-many",
        "An ML-DSA-44 and Ed25519 key has no more.",
        strings(MLDSA, seed("mldsa", 1345)),
    )


def rsa():
    _, e, n = split(RSA.blob)
    modulus = int.from_bytes(n)

    def key(e=e, n=n):
        return strings("ssh-rsa", e, n)

    def of_bits(bits):
        return mpint(int.from_bytes(seed("modulus", 2100)) % 2 ** (bits - 1) | 2 ** (bits - 1) | 1)

    for name, value in {
        "3": 3,
        "25-bits": 2**24 + 43,
        "33-bits": 2**32 + 15,
        "63-bits": 2**63 - 25,
    }.items():
        yield valid(
            f"rsa/exponent-{name}",
            "The exponent need not be 65537, or fit a machine's word.",
            key(e=mpint(value)),
        )
    yield valid(
        "rsa/exponent-with-high-bit",
        "The zero that keeps an exponent positive is hashed.",
        key(e=mpint(0x8001)),
    )
    for bits in (1025, 2041, 2049, 8192):
        yield valid(
            f"rsa/{bits}", "The size is that of the modulus, in bits.", key(n=of_bits(bits))
        )
    yield malformed("rsa/negative-exponent", "The exponent may not be negative.", key(e=b"\x81"))
    yield malformed(
        "rsa/exponent-0x80", "A first byte of 0x80 makes a number negative.", key(e=b"\x80\x01")
    )
    yield valid(
        "rsa/exponent-0x7f", "A first byte of 0x7f leaves a number positive.", key(e=b"\x7f\x01")
    )
    yield malformed("rsa/empty-modulus", "The modulus may not be zero.", key(n=b""))
    yield malformed("rsa/fields-swapped", "The exponent comes before the modulus.", key(e=n, n=e))
    yield policy("rsa/1023", "A modulus of 1,023 bits is too small.", key(n=of_bits(1023)))
    yield policy(
        "rsa/padded-to-1024",
        "Leading zeros do not make a small modulus larger.",
        key(n=bytes(40) + of_bits(768)),
    )
    yield policy("rsa/16385", "A modulus of 16,385 bits is too large.", key(n=of_bits(16385)))
    yield policy(
        "rsa/huge-exponent", "An exponent of 16,385 bits is too large.", key(e=of_bits(16385))
    )
    yield policy(
        "rsa/padded-to-2050-bytes",
        "A number's length is limited before its zeros are dropped.",
        key(n=modulus.to_bytes(2050)),
    )
    yield quirk(
        "rsa/padded-to-2049-bytes",
        "Zeros may pad a number to 2,049 bytes.",
        key(n=modulus.to_bytes(2049)),
    )
    yield quirk(
        "rsa/padded-exponent",
        "An exponent loses its extra zeros before it is hashed.",
        key(e=bytes(2) + e),
    )
    for value in (0, 1, 2):
        yield quirk(
            f"rsa/exponent-{value}",
            "The exponent is not checked when the key is read.",
            key(e=mpint(value)),
        )
    yield quirk(
        "rsa/even-modulus", "The modulus is not checked for factors.", key(n=mpint(modulus + 1))
    )


def p256_point_from(x, step):
    while True:
        square = (x**3 - 3 * x + B) % PRIME
        y = pow(square, (PRIME + 1) // 4, PRIME)
        if y * y % PRIME == square:
            return x, y
        x += step


def ecdsa():
    for name, size in (("p256", 32), ("p384", 48), ("p521", 66)):
        type_name, curve, point = split(BY_NAME[name].blob)
        _, other_curve, other_point = split((P384 if name == "p256" else P256).blob)
        for id, position in (("x", 1), ("y", 1 + size)):
            key = first_key(name, lambda point, position=position: point[position] == 0)
            yield valid(
                f"ecdsa/{id}-starts-with-zero/{name}", "A coordinate keeps its leading zero.", key
            )
        for id, comment, fields in [
            ("curve-field", "The curve's field must agree with the type.", (other_curve, point)),
            (
                "curve-field-and-point",
                "The curve's field cannot overrule the type.",
                (other_curve, other_point),
            ),
            (
                "point-of-another-curve",
                "The point must have its curve's size.",
                (curve, other_point),
            ),
            ("off-the-curve", "The point must be on its curve.", (curve, flipped(point))),
            ("empty-point", "The point may not be empty.", (curve, b"")),
            ("point-cut-short", "The point may not lack a byte.", (curve, point[:-1])),
            ("point-too-long", "The point may not have a byte too many.", (curve, point + b"\0")),
            ("infinity", "The point at infinity is no key.", (curve, b"\0")),
            ("zero-point", "The point (0, 0) is on no curve.", (curve, b"\4" + bytes(2 * size))),
            (
                "hybrid-point",
                "A point starts with 0x04.",
                (curve, bytes([6 + point[-1] % 2]) + point[1:]),
            ),
        ]:
            yield malformed(f"ecdsa/{id}/{name}", comment, strings(type_name, *fields))
    type_name, curve, point = split(P256.blob)

    def at(x, y):
        return strings(type_name, curve, b"\4" + x.to_bytes(32) + y.to_bytes(32))

    x, y = p256_point_from(1, 1)
    yield malformed("ecdsa/no-curve", "The curve's field is needed.", strings(type_name))
    yield malformed(
        "ecdsa/curve-by-another-name",
        "The curve is called nistp256, and not prime256v1.",
        strings(type_name, "prime256v1", point),
    )
    yield malformed(
        "ecdsa/x-not-reduced", "A coordinate must be under the curve's prime.", at(x + PRIME, y)
    )
    yield quirk(
        "ecdsa/curve-with-final-nul",
        "The curve's final NUL is dropped before the key is hashed.",
        strings(type_name, curve + b"\0", point),
    )
    yield quirk("ecdsa/small-x", "A coordinate may be very small.", at(x, y))
    yield quirk(
        "ecdsa/x-over-the-order",
        "A coordinate may be larger than the curve's order.",
        at(*p256_point_from(PRIME - 1, -1)),
    )


def security_keys():
    for name in ("sk-ed25519", "sk-ecdsa"):
        *fields, _ = split(BY_NAME[name].blob)
        yield valid(
            f"security-keys/other-application/{name}",
            "The application is part of what is hashed.",
            strings(*fields, "ssh:work"),
        )
        yield malformed(
            f"security-keys/application-with-nul/{name}",
            "An application may not have a NUL inside.",
            strings(*fields, "ssh:\0x"),
        )
        yield malformed(
            f"security-keys/key-cut-short/{name}",
            "The key inside is checked as a plain one is.",
            strings(*fields[:-1], fields[-1][:-1], "ssh:"),
        )
        yield quirk(
            f"security-keys/empty-application/{name}",
            "The application need not start with ssh:.",
            strings(*fields, ""),
        )
        yield quirk(
            f"security-keys/application-with-final-nul/{name}",
            "An application's final NUL is not hashed.",
            strings(*fields, "ssh:\0"),
        )
    yield malformed(
        "security-keys/p384",
        "A security key's curve is P-256.",
        strings(SK_ECDSA.type, *split(P384.blob)[1:], "ssh:"),
    )


def security_key_curves():
    type_name, curve, point, application = split(SK_ECDSA.blob)
    yield malformed(
        "security-keys/curve-field",
        "The curve's field must agree with the type.",
        strings(type_name, "nistp384", point, application),
    )
    yield malformed(
        "security-keys/off-the-curve",
        "The point must be on its curve.",
        strings(type_name, curve, flipped(point), application),
    )


def all_cases():
    for group in (lines, base64, blobs, ed25519, rsa, ecdsa, security_keys, security_key_curves):
        yield from group()
