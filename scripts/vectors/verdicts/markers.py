"""The lines with @revoked and @cert-authority, and the checks of a certificate."""

from vectors.blobs import (
    FOREVER,
    HOST,
    USER_KIND,
    certificate,
    line,
    strings,
)
from vectors.certificates import options
from vectors.seeded import FUTURE, NOW, hashed_name
from vectors.verdicts.rules import SIBLING


def revocations(r):
    key, other, pin = r.key, r.other, f"{HOST} {r.key}"
    trust, cert = f"@cert-authority *.example.org {r.ca}", r.certified()
    for test, id, comment, lines, serves in [
        (
            r.revoked,
            "after-the-pin",
            "A revocation overrules an earlier pin.",
            [pin, f"@revoked {pin}"],
            None,
        ),
        (
            r.revoked,
            "before-the-pin",
            "A revocation overrules a later pin.",
            [f"@revoked * {key}", pin],
            None,
        ),
        (r.revoked, "alone", "A revoked key is not merely unknown.", [f"@revoked * {key}"], None),
        (
            r.revoked,
            "by-a-wildcard",
            "A revocation may have a pattern.",
            [pin, f"@revoked *.example.org {key}"],
            None,
        ),
        (
            r.revoked,
            "hashed",
            "A revocation may have a hashed name.",
            [pin, f"@revoked {hashed_name(HOST)} {key}"],
            None,
        ),
        (
            r.revoked,
            "second-of-two",
            "Each revocation counts.",
            [pin, f"@revoked * {other}", f"@revoked * {key}"],
            None,
        ),
        (
            r.revoked,
            "first-of-two",
            "A later revocation does not replace an earlier one.",
            [pin, f"@revoked * {key}", f"@revoked * {other}"],
            None,
        ),
        (
            r.revoked,
            "beside-another-pin",
            "Revoked outranks changed.",
            [f"{HOST} {other}", f"@revoked {pin}"],
            None,
        ),
        (
            r.revoked,
            "blanks-after-the-marker",
            "Several blanks may follow the marker.",
            [pin, f"@revoked \t {pin}"],
            None,
        ),
        (
            r.revoked,
            "hash-after-the-marker",
            "A # after the marker starts no comment.",
            [pin, f"@revoked #x,{pin}"],
            None,
        ),
        (
            r.known,
            "old-key",
            "Revoking the old key leaves the new one trusted.",
            [f"@revoked {HOST} {other}", pin],
            None,
        ),
        (
            r.known,
            "for-another-host",
            "A revocation holds only for its own hosts.",
            [pin, f"@revoked {SIBLING} {key}"],
            None,
        ),
        (
            r.known,
            "negated",
            "A negation takes a host out of a revocation.",
            [pin, f"@revoked *,!{pin}"],
            None,
        ),
        (
            r.unknown,
            "is-no-pin",
            "Revoking another key makes no change.",
            [f"@revoked {HOST} {other}"],
            None,
        ),
        (
            r.changed,
            "pin-still-counts",
            "A revoked pin still makes another key a change.",
            [f"{HOST} {other}", f"@revoked * {other}"],
            None,
        ),
        (
            r.revoked,
            "certified-key",
            "A certificate does not save a revoked key.",
            [trust, f"@revoked * {key}"],
            cert,
        ),
        (
            r.revoked,
            "authority",
            "A revoked CA's certificates are refused.",
            [trust, f"@revoked * {r.ca}"],
            cert,
        ),
        (
            r.revoked,
            "authority-of-a-pinned-key",
            "A pin does not save a certificate from a revoked CA.",
            [pin, f"@revoked * {r.ca}"],
            cert,
        ),
        (
            r.revoked,
            "through-its-certificate",
            "Revoking a certificate revokes its plain key.",
            [pin, f"@revoked * {line(cert)}"],
            None,
        ),
        (
            r.revoked,
            "through-another-certificate",
            "It revokes every certificate of that key.",
            [trust, f"@revoked * {line(r.certified(serial=9))}"],
            cert,
        ),
        (
            r.revoked,
            "authority-through-a-certificate",
            "A certificate of the CA's key revokes the CA.",
            [trust, f"@revoked * {line(certificate(r.ca, r.ca))}"],
            cert,
        ),
        (
            r.known,
            "certificate-of-another-key",
            "Revoking a certificate does not revoke its CA.",
            [trust, f"@revoked * {line(certificate(other, r.ca))}"],
            cert,
        ),
    ]:
        yield test(f"revoked/{id}", comment, *lines, serves=serves)


def authorities(r):
    key, trust, cert = r.key, f"@cert-authority *.example.org {r.ca}", r.certified()
    for test, id, comment, changes in [
        (
            r.known,
            "forever",
            "ssh-keygen's default is a certificate that is valid from 0 to 2^64 - 1.",
            {},
        ),
        (r.known, "ends-after-2106", "A date may be past 2^32 seconds.", {"before": 2**32 + 1}),
        (r.known, "ends-at-2^63", "The end is unsigned.", {"before": 2**63}),
        (r.known, "large-serial", "The serial is unsigned.", {"serial": FOREVER}),
        (r.unknown, "starts-at-2^63", "The start is unsigned.", {"after": 2**63}),
        (r.unknown, "starts-after-2106", "The start has more than 32 bits.", {"after": 2**32 + 1}),
        (r.unknown, "ends-at-0", "An end of 0 does not mean forever.", {"before": 0}),
        (r.unknown, "expired", "An expired certificate is refused.", {"before": NOW - 86400}),
        (
            r.unknown,
            "future-and-never-ends",
            "The start counts although there is no end.",
            {"after": FUTURE},
        ),
        (r.unknown, "for-a-user", "A user's certificate is refused.", {"kind": USER_KIND}),
        (
            r.unknown,
            "for-another-host",
            "The CA's pattern does not stand in for the principal.",
            {"principals": strings(SIBLING)},
        ),
        (
            r.unknown,
            "short-name",
            "The first label is not the name.",
            {"principals": strings("git")},
        ),
        (
            r.unknown,
            "domain",
            "The domain is not the name.",
            {"principals": strings("example.org")},
        ),
        (
            r.unknown,
            "name-as-key-id",
            "The key id is no principal.",
            {"principals": strings(SIBLING), "key_id": HOST},
        ),
        (
            r.unknown,
            "principal-with-comma",
            "A principal is no list.",
            {"principals": strings(f"{SIBLING},{HOST}")},
        ),
        (
            r.unknown,
            "empty-principal",
            "An empty principal matches nothing.",
            {"principals": strings("")},
        ),
        (
            r.unknown,
            "principal-in-capitals",
            "Case counts in a principal.",
            {"principals": strings("Git.example.org")},
        ),
        (
            r.known,
            "negated-principal",
            "A principal negates nothing.",
            {"principals": strings(f"!{HOST}", HOST)},
        ),
        (
            r.known,
            "first-principal",
            "The first of several principals counts.",
            {"principals": strings(HOST, SIBLING)},
        ),
        (
            r.known,
            "last-of-256-principals",
            "The last of 256 principals counts.",
            {"principals": strings(*"a" * 255, HOST)},
        ),
        (
            r.known,
            "wildcard-principal",
            "A principal may be a pattern.",
            {"principals": strings("*.example.org")},
        ),
        (
            r.known,
            "question-mark-in-principal",
            "It may have a question mark.",
            {"principals": strings("g?t.example.org")},
        ),
        (
            r.unknown,
            "wildcard-for-another-domain",
            "The pattern must match.",
            {"principals": strings("*.example.net")},
        ),
        (
            r.unknown,
            "known-critical-option",
            "A host's certificate may have no critical option at all.",
            {"options": options(source_address="0.0.0.0/0")},
        ),
        (
            r.known,
            "unknown-extension",
            "An unknown extension is ignored.",
            {"extensions": options(unknown="")},
        ),
        (r.known, "reserved", "The reserved field is ignored.", {"reserved": b"\xff\xfe"}),
    ]:
        yield test(f"authorities/{id}", comment, trust, serves=r.certified(**changes))
    for test, id, comment, principal in [
        (r.known, "star-spans-labels", "A star in a principal matches dots too.", "*.org"),
        (r.unknown, "class-in-principal", "Brackets in a principal are no class.", "[fg]it.*"),
        (
            r.unknown,
            "dot-in-principal",
            "A dot in a principal matches only a dot.",
            "*.ex.mple.org",
        ),
        (
            r.unknown,
            "principal-matched-in-part",
            "A pattern must match the whole name.",
            "*.example",
        ),
    ]:
        yield test(
            f"authorities/{id}", comment, trust, serves=r.certified(principals=strings(principal))
        )
    # Each of these has the same verdict at `now` as on any day from 2026 to 2099.
    for test, id, comment, now, changes in [
        (r.known, "first-second", "A certificate is valid at its start.", NOW, {"after": NOW}),
        (
            r.unknown,
            "second-too-early",
            "It is not valid a second sooner.",
            FUTURE - 1,
            {"after": FUTURE},
        ),
        (
            r.known,
            "last-second",
            "It is valid a second before its end.",
            FUTURE - 1,
            {"before": FUTURE},
        ),
        (r.unknown, "second-too-late", "It is no longer valid at its end.", NOW, {"before": NOW}),
    ]:
        yield test(
            f"authorities/{id}",
            comment,
            trust,
            serves=r.certified(**changes),
            now=now,
            tags=("clock",),
        )
    for test, id, comment, lines, serves in [
        (
            r.known,
            "with-a-comment",
            "A CA's line may have a comment of several words.",
            [f"{trust} our host CA"],
            cert,
        ),
        (
            r.known,
            "first-of-two",
            "A later CA does not replace an earlier one.",
            [trust, f"@cert-authority * {r.other}"],
            cert,
        ),
        (
            r.known,
            "of-another-type",
            "A CA need not have the type of the key.",
            [f"@cert-authority * {r.foreign}"],
            certificate(key, r.foreign),
        ),
        (
            r.known,
            "beside-an-old-pin",
            "A good certificate outranks an old pin.",
            [f"{HOST} {r.other}", trust],
            cert,
        ),
        (
            r.known,
            "its-own",
            "A key may certify itself.",
            [f"@cert-authority * {key}"],
            certificate(key, key),
        ),
        (
            r.known,
            "given-as-a-certificate",
            "A CA is compared by its plain key.",
            [f"@cert-authority * {line(certificate(r.ca, r.ca))}"],
            cert,
        ),
        (
            r.known,
            "unknown-but-pinned",
            "Without a trusted CA, the plain key is judged.",
            [f"{HOST} {key}"],
            cert,
        ),
        (
            r.known,
            "misnamed-but-pinned",
            "After a bad certificate, the plain key is judged.",
            [trust, f"{HOST} {key}"],
            r.certified(principals=strings(SIBLING)),
        ),
        (
            r.known,
            "plain-key-beside-one",
            "A CA's line does not hide a pin.",
            [trust, f"{HOST} {key}"],
            None,
        ),
        (
            r.changed,
            "unknown-and-changed",
            "A certificate does not hide a change.",
            [f"{HOST} {r.other}"],
            cert,
        ),
        (
            r.changed,
            "expired-and-changed",
            "Nor does a bad one from a trusted CA.",
            [trust, f"{HOST} {r.other}"],
            r.certified(before=1),
        ),
        (
            r.unknown,
            "another-of-its-type",
            "Another CA of the same type is not this one, and is no change.",
            [f"@cert-authority * {r.other}"],
            cert,
        ),
        (
            r.unknown,
            "for-another-domain",
            "A CA counts only for its own hosts.",
            [f"@cert-authority *.example.net {r.ca}"],
            cert,
        ),
        (
            r.unknown,
            "of-another-host",
            "The CA and the host must be on one line.",
            [f"@cert-authority {HOST} {r.other}", f"@cert-authority {SIBLING} {r.ca}"],
            cert,
        ),
        (
            r.unknown,
            "negated",
            "A negation takes a host away from a CA.",
            [f"@cert-authority *.example.org,!{HOST} {r.ca}"],
            cert,
        ),
        (
            r.unknown,
            "plain-key-served",
            "A CA's line is no pin, so a plain key is not a change.",
            [trust],
            None,
        ),
        (
            r.unknown,
            "served-as-a-plain-key",
            "A CA's key is no host key.",
            [f"@cert-authority * {key}"],
            None,
        ),
        (
            r.unknown,
            "certified-key-as-authority",
            "The CA's line is compared with the signer, and not with the key.",
            [f"@cert-authority * {key}"],
            cert,
        ),
        (r.changed, "without-its-marker", "A pin is no CA.", [f"*.example.org {r.ca}"], cert),
        (
            r.changed,
            "certificate-as-a-pin",
            "A certificate on a plain line never matches.",
            [f"{HOST} {line(cert)}"],
            cert,
        ),
        (
            r.changed,
            "certificate-as-a-pin-for-its-key",
            "Nor does it pin the key in it.",
            [f"{HOST} {line(cert)}"],
            None,
        ),
    ]:
        yield test(f"authorities/{id}", comment, *lines, serves=serves)
    yield r.known(
        "authorities/capitals-typed",
        "The typed name is lowered before it meets the principals.",
        trust,
        serves=cert,
        host="GIT.example.org",
    )
    forged = r.certified(sign=r.other.sign)
    yield r.case(
        "signature",
        "authorities/forged",
        "A certificate that only names the CA is refused.",
        trust,
        serves=forged,
    )
    yield r.case(
        "signature",
        "authorities/forged-but-pinned",
        "A pin does not save a forged certificate.",
        f"{HOST} {key}",
        serves=forged,
    )
