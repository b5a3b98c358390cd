"""What depends on the type of key: how two keys are compared, and which is asked for."""

from vectors.blobs import (
    CERTIFICATE,
    HOST,
    WEBAUTHN,
    SecurityKey,
    certificate,
    first_key,
    line,
    mpint,
    split,
    strings,
)
from vectors.seeded import hashed_name, seeded_signer
from vectors.verdicts.rules import AT_PORT, SIBLING, Rules, nearly


def particular_keys():
    """Yield the rules that are about one type of key."""
    ed25519, p256, rsa = map(Rules, ("ed25519", "p256", "rsa"))
    for r, id, comment, key in [
        (
            ed25519,
            "first-byte-zero",
            "A key may start with a zero byte.",
            first_key("ed25519", lambda key: key[0] == 0),
        ),
        (
            p256,
            "x-starts-with-zero",
            "A coordinate may start with a zero byte.",
            first_key("p256", lambda key: key[1] == 0),
        ),
        (
            rsa,
            "exponent-35",
            "Old releases of ssh-keygen made this exponent.",
            seeded_signer("rsa-exponent-35"),
        ),
        (
            rsa,
            "wide-exponent",
            "An exponent may have more than 32 bits.",
            seeded_signer("rsa-wide-exponent"),
        ),
        (rsa, "3072", "This is ssh-keygen's default size.", seeded_signer("rsa-3072")),
    ]:
        yield r.known(f"types/{id}", comment, f"{HOST} {key}", serves=key.blob)._replace(signer=key)
    for r in (p256, rsa):
        yield r.changed(
            "types/nearly-the-key",
            "A key that differs only near its end is another key.",
            f"{HOST} {line(nearly(r.key))}",
        )
    yield ed25519.revoked(
        "types/revocation-after-a-long-line",
        "A line of over 64 KiB does not end the file.",
        f"{HOST} {ed25519.key}",
        "#" * 66_000,
        f"@revoked * {ed25519.key}",
    )
    _, e, n = split(rsa.key.blob)
    padded, pin = strings("ssh-rsa", e, b"\0" + n), f"{HOST} {rsa.key}"
    quirk = {"tags": ("quirk",)}
    yield rsa.changed(
        "types/other-exponent",
        "The exponent is compared too.",
        f"{HOST} {line(strings('ssh-rsa', mpint(3), n))}",
    )
    yield rsa.known(
        "types/padded-pin",
        "Numbers are compared, and not their bytes.",
        f"{HOST} {line(padded)}",
        **quirk,
    )
    yield rsa.known(
        "types/signature-name-as-type",
        "A line may give rsa-sha2-256 as its type.",
        f"{HOST} {line(rsa.key.blob, 'rsa-sha2-256')}",
        **quirk,
    )
    yield rsa.revoked(
        "types/padded-revocation",
        "Extra zeros do not spoil a revocation.",
        pin,
        f"@revoked * {line(padded)}",
        **quirk,
    )
    yield rsa.revoked(
        "types/padded-to-evade",
        "A server cannot evade a revocation with extra zeros.",
        f"{HOST} {line(padded)}",
        f"@revoked {pin}",
        serves=padded,
    )
    text = ed25519.key.base64
    yield ed25519.changed(
        "types/base64-in-other-case",
        "Case counts in a key's base64.",
        f"{HOST} ssh-ed25519 {text[:28]}{text[28:].swapcase()}",
    )
    for r in (ed25519, p256):
        twin, ca = SecurityKey(r.type_name), SecurityKey(f"ca-{r.type_name}")
        yield r.changed(
            "types/security-key-with-same-point", "The type is compared too.", f"{HOST} {twin}"
        )
        yield r.known(
            "types/security-key-as-authority",
            "A CA may be a security key.",
            f"@cert-authority * {ca}",
            serves=certificate(r.key, ca),
        )
        yield r.unknown(
            "types/other-application",
            "A security key's application is compared.",
            f"@cert-authority * {SecurityKey(f'ca-{r.type_name}', 'ssh:x')}",
            serves=certificate(r.key, ca),
        )
    for r, test, id, comment, authority, algorithm, tags in [
        (rsa, rsa.known, "sha-256", "An RSA CA may sign with SHA-256.", rsa.ca, "rsa-sha2-256", ()),
        (
            ed25519,
            ed25519.unknown,
            "sha-1",
            "An RSA CA may not sign with SHA-1.",
            rsa.ca,
            "ssh-rsa",
            ("policy",),
        ),
        (p256, p256.known, "webauthn", "A CA may sign through a browser.", ca, WEBAUTHN, ()),
        (
            p256,
            p256.unknown,
            "webauthn-certificate-name",
            "This name is read, but is not an allowed algorithm.",
            ca,
            WEBAUTHN[:-12] + CERTIFICATE,
            ("quirk",),
        ),
    ]:
        blob = certificate(
            r.key, authority, lambda body, by=authority, how=algorithm: by.sign(body, how)
        )
        yield test(
            f"types/signed-with-{id}",
            comment,
            f"@cert-authority * {authority}",
            serves=blob,
            tags=tags,
        )


def order():
    """Yield the rules on which types of key ssh asks for first."""
    ed25519, p256, p384, rsa = map(Rules, ("ed25519", "p256", "p384", "rsa"))

    def pins(*keys, name=HOST):
        return [f"{name} {key}" for key in keys]

    for r in (ed25519, p256, p384, rsa):
        yield r.known(
            "order/pinned-type", "ssh asks first for the one type that is pinned.", *pins(r.key)
        )
        yield r.known(
            "order/other-hosts",
            "Other hosts' types do not count.",
            *pins(r.foreign, name=SIBLING),
            *pins(r.foreign, name=hashed_name(SIBLING)),
            *pins(r.key),
        )
        yield r.known(
            "order/hashed", "A hashed line's type counts.", *pins(r.key, name=hashed_name(HOST))
        )
        yield r.known(
            "order/wildcard", "A wildcard line's type counts.", *pins(r.key, name="*.example.org")
        )
        yield r.known(
            "order/authority",
            "A CA's line asks for certificates of every type, and for no plain key.",
            f"@cert-authority * {r.foreign}",
            *pins(r.key),
        )
        yield r.known(
            "order/revocation",
            "The type of a revoked key is not asked for.",
            f"@revoked * {r.foreign}",
            *pins(r.foreign, r.key),
        )
        yield r.known(
            "order/other-port",
            "On another port, that port's lines count.",
            *pins(r.foreign),
            *pins(r.key, name=AT_PORT),
            port=2222,
        )
    yield rsa.known(
        "order/two-types",
        "Each pinned type comes first, in ssh's order and not the file's.",
        *pins(rsa.key, p256.key),
    )
    yield rsa.known(
        "order/two-curves", "Each curve is a type of its own.", *pins(rsa.key, p384.key, p256.key)
    )
    yield rsa.known(
        "order/best-type",
        "If Ed25519 is pinned, the default order stands, which starts with it.",
        *pins(rsa.key, ed25519.key),
    )
    yield rsa.known(
        "order/first-key-revoked",
        "Only a type's first key is tested for revocation.",
        *pins(rsa.other, rsa.key),
        f"@revoked * {rsa.other}",
        tags=("quirk",),
    )
    yield rsa.known(
        "order/second-key-revoked",
        "So a later revoked key does not hide its type.",
        *pins(rsa.key, rsa.other),
        f"@revoked * {rsa.other}",
    )
    yield rsa.known(
        "order/pinned-certificate",
        "A certificate on a plain line asks for nothing.",
        *pins(line(p256.certified()), rsa.key),
    )
    yield rsa.known(
        "order/not-in-fallback",
        "The bare name's lines are not read for the order.",
        *pins(rsa.key),
        port=2222,
        tags=("quirk",),
    )
