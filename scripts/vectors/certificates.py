"""The tests of keys.json on certificates: cert_parse, and each verifier of a CA's signature."""

from base64 import b64decode
from functools import partial
from pathlib import Path

from vectors.blobs import (
    CERTIFICATE,
    FOREVER,
    USER_KIND,
    WEBAUTHN,
    SecurityKey,
    certificate,
    flipped,
    line,
    mpint,
    serial_for,
    signed_part,
    split,
    strings,
)
from vectors.key_lines import (
    BY_NAME,
    ED25519,
    MLDSA,
    P256,
    RSA,
    SK_ECDSA,
    malformed,
    policy,
    quirk,
    valid,
)
from vectors.seeded import FUTURE, NOW, seed, seeded_signer

CA = seeded_signer("ca-ed25519")
AUTHORITIES = {
    "ed25519": CA,
    "p256": seeded_signer("ca"),
    "p521": seeded_signer("ca-p521"),
    "rsa": seeded_signer("ca-rsa"),
    "sk-ed25519": SecurityKey("ca-ed25519"),
    "sk-ecdsa": SecurityKey("ca"),
}
ED25519_ORDER = 2**252 + 27742317777372353535851937790883648493
P256_ORDER = 0xFFFFFFFF00000000FFFFFFFFFFFFFFFFBCE6FAADA7179E84F3B9CAC2FC632551
YEAR_10000 = 253402300800


def options(**values):
    """Return options as ssh-keygen writes them, with a length of its own inside each value."""
    pairs = ((name.replace("_", "-"), value and strings(value)) for name, value in values.items())
    return b"".join(strings(*pair) for pair in pairs)


def fields():
    for name, key in BY_NAME.items():
        yield valid(
            f"certificates/forever/{name}",
            "ssh-keygen's default is a certificate that is valid from 0 to 2^64 - 1.",
            certificate(key, CA),
        )
    user = {"kind": USER_KIND, "principals": strings("ann", "deploy")}
    flags = options(permit_X11_forwarding="", permit_agent_forwarding="", permit_pty="")
    custom = strings("login@example.org", strings("ann"))
    for name in ("ed25519", "rsa"):
        for id, comment, changes in [
            (
                "ends-after-2038",
                "A date may be past 2^31 seconds.",
                {"after": NOW, "before": 2**31 + 1},
            ),
            ("ends-after-2106", "A date may be past 2^32 seconds.", {"before": 2**32 + 1}),
            ("ends-in-10000", "A date may be past the year 9999.", {"before": YEAR_10000}),
            ("ends-at-2^63", "A date is unsigned.", {"before": 2**63}),
            ("ends-just-before-forever", "A date may be 2^64 - 2.", {"before": FOREVER - 1}),
            ("starts-and-never-ends", "A certificate may have a start and no end.", {"after": NOW}),
            ("not-yet-valid", "A certificate for the future is still read.", {"after": FUTURE}),
            (
                "ends-before-it-starts",
                "The dates are not compared when it is read.",
                {"after": FUTURE, "before": NOW},
            ),
            (
                "serial",
                "The serial has eight bytes, the highest first.",
                {"serial": 0x0102030405060708},
            ),
            ("serial-2^63", "The serial is unsigned.", {"serial": 2**63}),
            ("largest-serial", "The serial may be 2^64 - 1.", {"serial": FOREVER}),
            (
                "user",
                "A user's certificate has flags, which are extensions with no data.",
                {**user, "extensions": flags},
            ),
            (
                "force-command",
                "An option's value has a length of its own inside the data.",
                {**user, "options": options(force_command="backup --all")},
            ),
            (
                "several-options",
                "Options have values or are flags.",
                {
                    **user,
                    "options": options(
                        force_command="true", source_address="192.0.2.0/24,::1", verify_required=""
                    ),
                },
            ),
            (
                "unknown-option",
                "An unknown critical option does not stop it being read.",
                {"options": custom},
            ),
            (
                "custom-extension",
                "An extension may have a value.",
                {**user, "extensions": custom + flags},
            ),
            (
                "raw-extension",
                "An unknown extension's data may be any bytes.",
                {"extensions": strings("x@example.org", b"\xff\0\1")},
            ),
            (
                "unsorted-extensions",
                "Extensions need not be sorted.",
                {**user, "extensions": flags + custom},
            ),
            ("repeated-extension", "An extension may be repeated.", {"extensions": custom * 2}),
            (
                "reserved",
                "The reserved field is signed, and may hold any bytes.",
                {"reserved": b"\xff\xfe"},
            ),
            ("no-principals", "The list of principals may be empty.", {"principals": b""}),
            (
                "256-principals",
                "There may be 256 principals.",
                {"principals": strings(*map(str, range(256)))},
            ),
            (
                "principal-with-comma",
                "A comma does not split a principal.",
                {"principals": strings("a,b", "c d")},
            ),
            ("empty-key-id", "The key id may be empty.", {"key_id": ""}),
            ("key-id-utf8", "The key id may have any text.", {"key_id": 'Zoë "ops" 2026'}),
            ("short-nonce", "The nonce may have any length.", {"nonce": seed("nonce", 16)}),
        ]:
            yield valid(
                f"certificates/{id}/{name}", comment, certificate(BY_NAME[name], CA, **changes)
            )
    for id, comment, changes in [
        ("empty-nonce", "The nonce may be empty.", {"nonce": b""}),
        ("empty-principal", "A principal may be empty.", {"principals": strings("")}),
        ("key-id-not-utf8", "The key id may have any bytes.", {"key_id": b"\xff"}),
        ("key-id-with-final-nul", "The key id's final NUL is dropped.", {"key_id": "a\0"}),
        (
            "unsorted-options",
            "Critical options need not be sorted.",
            {"options": options(b="", a="")},
        ),
        (
            "option-without-inner-length",
            "An option's data is not looked into when it is read.",
            {**user, "options": strings("force-command", "true")},
        ),
    ]:
        yield quirk(f"certificates/{id}", comment, certificate(ED25519, CA, **changes))
    alias = "rsa-sha2-512" + CERTIFICATE
    yield quirk(
        "certificates/signature-name-as-type",
        "A line may name an RSA certificate by a signature.",
        line(certificate(RSA, CA), alias),
    )
    yield quirk(
        "certificates/signature-name-inside",
        "So may the blob.",
        line(certificate(RSA, CA, name=alias), "ssh-rsa" + CERTIFICATE),
    )


def more_fields():
    _, curve, point = split(P256.blob)
    yield valid(
        "certificates/repeated-principal",
        "A principal may be repeated.",
        certificate(ED25519, CA, principals=strings("a", "a")),
    )
    yield valid(
        "certificates/authority-with-own-application",
        "A security key signs under its own application.",
        certificate(ED25519, SecurityKey("ca-ed25519", "ssh:ca")),
    )
    yield malformed(
        "certificates/byte-after-principals",
        "No byte may follow the last principal.",
        certificate(ED25519, CA, principals=strings("a") + b"\0"),
    )
    yield malformed(
        "certificates/key-off-the-curve",
        "A certified point must be on its curve.",
        certificate(P256, CA, key_fields=strings(curve, flipped(point))),
    )
    # ML-DSA signs with fresh randomness, so this certificate is the golden set's.
    golden = (
        Path(__file__).parents[2] / "fixtures/golden/certificates/signed-by-mldsa44-ed25519.pub"
    )
    blob = b64decode(golden.read_text().split()[1])
    for half, position in {"mldsa": -2484, "ed25519": -64}.items():
        yield malformed(
            f"signatures/false-{half}-half",
            "Both halves of a composite signature must hold.",
            flipped(blob, position),
        )


def refusals():
    for name in ("ed25519", "p256"):
        key = BY_NAME[name]
        made, body = partial(certificate, key, CA), signed_part(key, CA)
        for id, comment, blob in [
            ("name-alone", "A certificate needs its nonce.", strings(key.type + CERTIFICATE)),
            ("cut-short", "A certificate may not end inside a field.", body[:-5]),
            ("no-signature", "A certificate needs its signature.", body),
            ("empty-signature", "The signature may not be empty.", body + strings("")),
            ("byte-too-many", "No byte may follow the signature.", made() + b"\0"),
            ("kind-0", "A certificate is for a user (1) or a host (2).", made(kind=0)),
            ("kind-3", "There is no third kind of certificate.", made(kind=3)),
            (
                "bad-key",
                "The certified key is checked as a plain one is.",
                made(key_fields=strings(*split(key.blob)[1:-1], b"\4" * 31)),
            ),
            ("key-id-with-nul", "The key id may not have a NUL inside.", made(key_id="a\0b")),
            (
                "principal-with-nul",
                "A principal may not have a NUL inside.",
                made(principals=strings("a\0b")),
            ),
            (
                "principal-without-length",
                "Each principal has a length of its own.",
                made(principals=b"git.example.org"),
            ),
            ("option-without-data", "Each option has a name and data.", made(options=strings("a"))),
            (
                "extension-without-data",
                "Each extension has a name and data.",
                made(extensions=strings("a")),
            ),
            ("empty-authority", "The CA's key is needed.", made(authority_blob=b"")),
            (
                "authority-with-byte-too-many",
                "No byte may follow the CA's key.",
                made(authority_blob=CA.blob + b"\0"),
            ),
            (
                "authority-is-a-certificate",
                "Certificates make no chains.",
                made(authority_blob=certificate(CA, CA)),
            ),
            (
                "signed-by-its-own-key",
                "The signature is the CA's, and not the key's.",
                made(sign=key.sign),
            ),
            (
                "changed-after-signing",
                "The signature covers every field.",
                signed_part(key, CA, reserved=b"x") + strings(CA.sign(body)),
            ),
        ]:
            yield malformed(f"certificates/{id}/{name}", comment, blob)
        yield malformed(
            f"certificates/plain-type-on-the-line/{name}",
            "The line must call a certificate one.",
            line(made(), key.type),
        )
        yield malformed(
            f"certificates/plain-key-in-the-blob/{name}",
            "A plain key is no certificate.",
            line(key.blob, key.type + CERTIFICATE),
        )
    small = seeded_signer("rsa-768")
    yield policy(
        "certificates/257-principals",
        "257 principals are too many.",
        certificate(ED25519, CA, principals=strings(*map(str, range(257)))),
    )
    yield policy(
        "certificates/small-key", "A certified RSA key needs 1,024 bits.", certificate(small, CA)
    )
    yield policy(
        "certificates/small-authority",
        "A CA's RSA key needs 1,024 bits.",
        certificate(ED25519, small),
    )
    yield policy(
        "certificates/version-00",
        "The format before v01 is no longer read.",
        certificate(RSA, CA, name="ssh-rsa-cert-v00@openssh.com"),
    )


def altered(authority, change, **changes):
    """Return a certificate whose true signature is replaced by `change(name, value, rest)`."""

    def sign(body):
        signature = authority.sign(body)
        name, value = split(signature)[:2]
        return change(name, value, signature[len(strings(name, value)) :])

    return certificate(P256, authority, sign, **changes)


def with_value(authority, change, **changes):
    return altered(
        authority, lambda name, value, rest: strings(name, change(value)) + rest, **changes
    )


def signatures():
    for kind, authority in AUTHORITIES.items():
        wrong_name = (
            "ecdsa-sha2-nistp384"
            if "p" in kind
            else authority.type[3:-12]
            if "sk" in kind
            else "ssh-dss"
        )
        yield valid(
            f"signatures/true/{kind}", "A CA may be of any type.", certificate(P256, authority)
        )
        for id, comment, change in [
            (
                "false",
                "One wrong bit spoils the signature.",
                lambda name, value, rest: strings(name, flipped(value, 9)) + rest,
            ),
            ("no-value", "The signature needs its value.", lambda name, value, rest: strings(name)),
            (
                "value-too-long",
                "No byte may follow inside the value.",
                lambda name, value, rest: strings(name, value + b"\0") + rest,
            ),
            (
                "value-cut-short",
                "The value may not lack its last byte.",
                lambda name, value, rest: strings(name, value[:-1]) + rest,
            ),
            (
                "byte-too-many",
                "No byte may follow inside the signature.",
                lambda name, value, rest: strings(name, value) + rest + b"\0",
            ),
            (
                "name-with-nul",
                "The name may not have a NUL inside.",
                lambda name, value, rest: strings(name + b"\0x", value) + rest,
            ),
            (
                "wrong-name",
                "The name must suit the CA's type.",
                lambda name, value, rest, wrong=wrong_name: strings(wrong, value) + rest,
            ),
        ]:
            yield malformed(f"signatures/{id}/{kind}", comment, altered(authority, change))
    yield quirk(
        "signatures/name-with-final-nul",
        "The name's final NUL is dropped.",
        altered(CA, lambda name, value, _: strings(name + b"\0", value)),
    )

    def plus_order(value):
        return value[:32] + (int.from_bytes(value[32:], "little") + ED25519_ORDER).to_bytes(
            32, "little"
        )

    yield malformed(
        "signatures/ed25519-s-not-reduced",
        "S must be under the order of the curve.",
        with_value(CA, plus_order),
    )
    yield malformed(
        "signatures/ed25519-high-bit",
        "The top bits of S must be zero.",
        with_value(CA, lambda value: value[:63] + bytes([value[63] | 128])),
    )
    yield malformed(
        "signatures/ed25519-authority-off-the-curve",
        "A CA that is no point signs nothing.",
        certificate(P256, CA, authority_blob=strings(CA.type, b"\2" + bytes(31))),
    )
    for id, value in {"false": bytes(2484), "cut-short": bytes(2483)}.items():
        blob = certificate(
            P256,
            CA,
            lambda _, value=value: strings(MLDSA, value),
            authority_blob=strings(MLDSA, seed("mldsa", 1344)),
        )
        yield malformed(f"signatures/{id}/mldsa", "An ML-DSA CA's signature is checked too.", blob)


def ecdsa_signatures():
    authority = AUTHORITIES["p256"]

    def with_numbers(change, authority=authority):
        return with_value(authority, lambda value: strings(*change(*split(value))))

    for position, name in enumerate("rs"):
        serial = serial_for(P256, authority, lambda value, at=position: len(split(value)[at]) == 31)
        yield valid(
            f"signatures/ecdsa-short-{name}",
            "One number in 256 is a byte short.",
            certificate(P256, authority, serial=serial),
        )
    yield valid(
        "signatures/ecdsa-other-s",
        "The order less s verifies as s does.",
        with_numbers(lambda r, s: (r, mpint(P256_ORDER - int.from_bytes(s)))),
    )
    yield quirk(
        "signatures/ecdsa-padded",
        "Extra zeros before r and s are dropped.",
        with_numbers(lambda r, s: (b"\0" + r, b"\0" + s), AUTHORITIES["p521"]),
    )
    yield malformed(
        "signatures/ecdsa-no-s", "The value has two numbers.", with_numbers(lambda r, s: (r,))
    )
    yield malformed(
        "signatures/ecdsa-zeros",
        "Zero for r and s proves nothing.",
        with_numbers(lambda r, s: (b"", b"")),
    )
    serial = serial_for(P256, authority, lambda value: len(split(value)[0]) == 33)
    yield malformed(
        "signatures/ecdsa-negative",
        "Without its leading zero, r is negative.",
        with_value(
            authority, lambda value: strings(split(value)[0][1:], split(value)[1]), serial=serial
        ),
    )


def rsa_signatures():
    authority = AUTHORITIES["rsa"]
    serial = serial_for(P256, authority, lambda value: value[0] == 0)
    yield valid(
        "signatures/rsa-sha2-256",
        "An RSA CA may sign with SHA-256.",
        certificate(P256, authority, partial(authority.sign, algorithm="rsa-sha2-256")),
    )
    yield valid(
        "signatures/rsa-starts-with-zero",
        "The value may start with a zero byte.",
        certificate(P256, authority, serial=serial),
    )
    yield valid(
        "signatures/rsa-short",
        "Some signers drop that zero, and it is put back.",
        with_value(authority, lambda value: value[1:], serial=serial),
    )
    yield malformed(
        "signatures/rsa-longer-than-modulus",
        "The value may not be padded further.",
        with_value(authority, lambda value: b"\0" + value),
    )
    yield malformed(
        "signatures/rsa-other-hash",
        "The name says which hash was used.",
        altered(authority, lambda _, value, rest: strings("rsa-sha2-256", value)),
    )


def security_key_signatures():
    def signed(authority, **how):
        return certificate(P256, authority, partial(authority.sign, **how))

    for kind, inner in {"sk-ed25519": "ca-ed25519", "sk-ecdsa": "ca"}.items():
        authority = AUTHORITIES[kind]
        yield valid(
            f"signatures/user-verified/{kind}",
            "The flags may say that the user was verified.",
            signed(authority, flags=5),
        )
        yield valid(
            f"signatures/not-touched/{kind}",
            "The flags need not say that the key was touched.",
            signed(authority, flags=0),
        )
        yield malformed(
            f"signatures/no-counter/{kind}",
            "The counter is needed.",
            altered(authority, lambda name, value, rest: strings(name, value) + rest[:1]),
        )
        yield malformed(
            f"signatures/other-counter/{kind}",
            "The counter is signed.",
            altered(authority, lambda name, value, rest: strings(name, value) + flipped(rest)),
        )
        yield malformed(
            f"signatures/other-application/{kind}",
            "The application is signed.",
            certificate(P256, authority, SecurityKey(inner, "ssh:x").sign),
        )
    authority = AUTHORITIES["sk-ecdsa"]
    webauthn = partial(signed, authority, algorithm=WEBAUTHN)
    sign = partial(authority.sign, algorithm=WEBAUTHN)
    name_of_certificate = WEBAUTHN.removesuffix("@openssh.com") + CERTIFICATE
    for test, id, comment, blob in [
        (valid, "true", "A browser signs its client data, which quotes the message.", webauthn()),
        (
            valid,
            "extensions",
            "Flag 0x80 comes with extensions.",
            webauthn(flags=0x81, extensions=b"\xa0"),
        ),
        (
            quirk,
            "certificate-name",
            "The signature may have the certificate type's name.",
            webauthn(algorithm=name_of_certificate),
        ),
        (malformed, "flag-without-extensions", "Flag 0x80 needs extensions.", webauthn(flags=0x81)),
        (
            malformed,
            "extensions-without-flag",
            "Extensions need flag 0x80.",
            webauthn(extensions=b"\xa0"),
        ),
        (malformed, "attested-data", "Flag 0x40 is refused.", webauthn(flags=0x41)),
        (malformed, "quote-in-origin", "The origin may not have a quote.", webauthn(origin='a"b')),
        (
            malformed,
            "cut-short",
            "The field for extensions is needed.",
            certificate(P256, authority, lambda body: sign(body)[:-4]),
        ),
        (
            malformed,
            "other-message",
            "The client data must quote this message.",
            certificate(P256, authority, lambda body: sign(flipped(body))),
        ),
    ]:
        yield test(f"signatures/webauthn-{id}", comment, blob)
    yield quirk(
        "certificates/webauthn-as-type",
        "A line may name a certificate by the WebAuthn signature.",
        line(certificate(SK_ECDSA, CA), name_of_certificate),
    )


def all_cases():
    for group in (
        fields,
        more_fields,
        refusals,
        signatures,
        ecdsa_signatures,
        rsa_signatures,
        security_key_signatures,
    ):
        yield from group()
