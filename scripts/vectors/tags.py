"""The tags, by which a library picks the tests for the features that it has."""

import re
from base64 import b64decode
from contextlib import suppress

MEANINGS = {
    "ed25519": "It has an Ed25519 key.",
    "ecdsa": "It has an ECDSA key.",
    "rsa": "It has an RSA key.",
    "dsa": "It has a DSA key.",
    "security-key": "It has a FIDO key, whose type starts with sk-.",
    "mldsa": "It has an ML-DSA key.",
    "certificate": "It has a certificate.",
    "signature": "It needs the signature on a certificate to be checked.",
    "cert-authority": "The file has the marker @cert-authority.",
    "revoked": "The file has the marker @revoked.",
    "hashed": "The file has a hashed name.",
    "wildcard": "The file has a pattern with * or ?.",
    "negation": "The file has a pattern that starts with !.",
    "port": "The port is not 22.",
    "fallback": "ssh finds nothing for the port, and tries the name without it.",
    "ipv6": "The host is an IPv6 address.",
    "order": "It is about the types of key that ssh asks for first.",
    "damaged": "The file has a line that ssh passes over.",
    "clock": "It is a second from a certificate's start or end, so it tests most at `now`.",
    "policy": "OpenSSH has made a choice here, such as a smallest size. Another is no fault.",
    "quirk": "The answer is an accident of OpenSSH's code. Another is no fault.",
    "reported": "A library has had this bug. The comment names the report.",
    "openssh": "The picture is that of ssh-keygen since 6.8.",
    "openssh-6.7": "The picture is that of ssh-keygen 6.7.",
    "openssh-6.6": "The picture is that of ssh-keygen 6.6.",
    "codingame": "The picture is that of the CodinGame puzzle.",
    "walk": "The key was chosen for its walk: along a wall, into a corner, or over one square.",
}
IN_KEYS = {
    "ed25519": r"ssh-ed25519",
    "ecdsa": r"ecdsa-sha2-",
    "rsa": r"ssh-rsa|rsa-sha2-",
    "dsa": r"ssh-dss",
    "security-key": r"sk-(ssh|ecdsa)-",
    "mldsa": r"ssh-mldsa",
    "certificate": r"-cert-v0",
}
IN_FILE = {
    "cert-authority": r"(?i)@cert-authority",
    "revoked": r"(?i)@revoked",
    "hashed": r"\|1",
    "wildcard": r"[*?]",
    "negation": r"(?m)(^|[ ,])!",
}
IN_ID = {
    "fallback": r"(?<!no-)(?<!stops-the-)fallback",
    "order": r"^order/",
    # The last four ask what a client does with a certificate when the plain key is pinned too. One
    # that never asks for the certificate then rightly accepts the key.
    "policy": (
        r"addresses/network|lines/base64-alone|certificates/unknown-option|forged-but-pinned|"
        r"revocation/authority-beside-a-pin(/|$)|other-port/authority-revoked/|of-a-pinned-key"
    ),
    "quirk": r"spare-bit|(id|application)-with-nul|given-as-a-certificate",
    "signature": r"^signatures/|bad-signature|forge|changed-after-signing|signed-by-its-own",
}


def with_blobs_decoded(text):
    """A certificate names the type of its CA only inside the base64."""
    for word in re.findall(r"AAAA[A-Za-z0-9+/]{16,}", text):
        with suppress(ValueError):
            text += b64decode(word[: len(word) // 4 * 4]).decode("latin-1")
    return text


def tags_for(case, is_reported):
    given, tags = case.given, set(case.tags)
    if "picture" in given:
        tags = {given["style"], *["walk"] * case.id.startswith(("walks/", "codingame/"))}
    else:
        texts = (given.get(field, "") for field in ("line", "key", "known_hosts"))
        keys = with_blobs_decoded(" ".join(texts))
        for patterns, text in (
            (IN_KEYS, keys),
            (IN_FILE, given.get("known_hosts", "")),
            (IN_ID, case.id),
        ):
            tags |= {tag for tag, pattern in patterns.items() if re.search(pattern, text)}
    conditions = {
        "port": given.get("port", 22) != 22,
        "ipv6": ":" in given.get("host", ""),
        "policy": case.claim == "policy",
        "reported": is_reported,
    }
    tags |= {tag for tag, holds in conditions.items() if holds}
    return sorted(tags, key=list(MEANINGS).index)
