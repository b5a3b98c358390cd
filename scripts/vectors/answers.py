"""sshart's own answer to a test, in the form of the vectors."""

import re

import sshart
from sshart.keys.types import BY_NAME
from sshart.known_hosts.names import as_address


def about_picture(test):
    picture = sshart.draw(bytes.fromhex(test["digest"]), test["title"], test["style"])
    return {"picture": str(picture).split("\n")}


def about_key(test):
    entries = sshart.parse_keys(test["line"] + "\n", exact=True).entries
    if not entries:
        return {"valid": False}
    key, certificate = entries[0].key, entries[0].key.certificate
    answer = {"valid": True, "type": key.label, "bits": key.bits, "key_comment": entries[0].comment}
    answer |= {hash: str(key.fingerprint(hash)) for hash in ("md5", "sha256")}
    if certificate:
        answer["certificate"] = {
            "kind": certificate.kind,
            "serial": str(certificate.serial),
            "key_id": certificate.key_id,
            "principals": list(certificate.principals),
            "valid_after": str(certificate.valid_after),
            "valid_before": str(certificate.valid_before),
            "authority": str(certificate.authority.fingerprint()),
            "signature_algorithm": certificate.signature_algorithm,
        }
    return answer


def about_host(test, release=(10, 5)):
    """The reason is `unusable` where ssh says `algorithm` or `signature`."""
    # The command has `ssh -G` shorten an address, and a program must do that itself.
    identity = sshart.Identity(str(as_address(test["host"]) or test["host"]), test["port"])
    known = sshart.KnownHosts({"known_hosts": test["known_hosts"]})
    evidence = sshart.Evidence(known, test["now"], sshart.Policy(release))
    offer = sshart.host_key_order(identity.name, evidence)
    is_plain = [not BY_NAME[algorithm][1] for algorithm in offer]
    answer = {
        "lines": sorted(entry.line for entry in known.lookup(identity.name)),
        "name": identity.name,
        "offers": list(
            dict.fromkeys(
                re.sub(r"rsa-sha2-\d+", "ssh-rsa", each) for each in offer if "-cert-" not in each
            )
        ),
        "certificates_first": is_plain == sorted(is_plain),
    }
    try:
        verdict = sshart.judge(sshart.parse_key(test["key"]), identity, evidence)
    except sshart.KeyFormatError:
        return answer | {"reason": "unusable"}
    # ssh says what is wrong with a certificate too, but ends by calling the host unknown.
    reason = "known" if verdict.ok else verdict.trust.replace("bad-certificate", "unknown")
    return answer | {"reason": reason}


def answer(test):
    return (
        about_key(test)
        if "line" in test
        else about_host(test)
        if "host" in test
        else about_picture(test)
    )


def differences(test, ours):
    """Return the fields in which sshart's answer is not the test's."""
    expected = dict(test)
    if "host" in test:
        expected["reason"] = re.sub("algorithm|signature", "unusable", test["reason"])
        ours = ours | {"prefers": ours["offers"][: len(test["prefers"])]}
    elif "dsa" in test["tags"] and "differs" in test:
        # Old devices still have DSA keys, so sshart reads them as 9.2 does.
        expected |= test["differs"]["9.2"]
    if "certificate" in expected and "certificate" in ours:
        ours, expected = ours | ours["certificate"], expected | expected.pop("certificate")
    return [field for field in ours if expected.get(field) not in (None, ours[field])]
