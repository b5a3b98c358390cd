"""The tests that come from the golden set and from the scenarios of `regress --client`."""

import re

from vectors.cases import Case
from vectors.comments import comment_on
from vectors.openssh import heading
from vectors.seeded import NOW, SeededKeyring

from sshart import client_scenarios, golden_cases

NEWEST = "10.5"
P256 = "ecdsa-sha2-nistp256"
AS_ED25519 = {"key": "ed25519", "other": "other-ed25519", "ca": "ca-ed25519"}
POLICY = r"keys/dsa|certificates/dsa-host|invalid/(rsa-\d+|unknown-type|ecdsa-compressed-point)"
# The tags that cannot be told from the input, with a pattern for the names that have each.
TAGS = {
    "damaged": r"damage/.*|hashes/(in-a-list|before-a-list|empty-digest)|case/(key|marker).*",
    "policy": r"algorithms/rsa-(768|1024).*|certificates/signed-with-sha1|keys/rsa-(1024|16384)",
    "quirk": (
        r"keys/rsa-padded-modulus|lines/signature-name-as-type|layout/cr-alone|"
        r"damage/byte-order-mark|negation/bare-name-misses-port"
    ),
}


def name_of(case):
    return re.sub(r"\.(pub|txt)$", "", case.name)


def tags_of(name):
    return tuple(tag for tag, names in TAGS.items() if re.fullmatch(names, name))


def pictures():
    """Yield each picture that shows something new. Its answer is the golden set's."""
    seen = set()
    for case in golden_cases():
        name = name_of(case)
        if not case.picture or not shows_something(name, case.hash, case.style):
            continue
        title = (
            "CODINGAME" if case.style == "codingame" else "{2} {0}".format(*heading(case.stdout))
        )
        given = {"digest": case.fingerprint.digest.hex(), "hash": case.hash, "title": title}
        if case.style == "codingame" or (*given.values(), case.style) not in seen:
            seen.add((*given.values(), case.style))
            given |= {"style": case.style, "picture": case.stdout.splitlines()[-11:]}
            yield Case(
                f"{name}/{case.hash}/{case.style}", comment_on(name, title, case.style), given
            )


def shows_something(name, hash, style):
    """A walk is of its kind in one hash only. One key is enough for the rare hashes."""
    if name.startswith("walks/"):
        return name.startswith(f"walks/{hash}-") and style == "openssh"
    return not name.startswith("lines/") and (hash in ("md5", "sha256") or name == "keys/ed25519")


def keys():
    """Yield each golden file that is one line of UTF-8."""
    for case in golden_cases(release=NEWEST):
        line = case.input.read_bytes().decode(errors="replace").removesuffix("\n")
        if case.hash != "md5" or case.name.startswith("walks/") or re.search("[\n\ufffd]", line):
            continue
        name = name_of(case)
        claim = "valid" if case.stdout else "policy" if re.fullmatch(POLICY, name) else "malformed"
        yield Case(name, comment_on(name), {"line": line}, claim, tags_of(name))


def verdicts():
    """Yield each scenario that one key decides, and its twin with Ed25519 in place of P-256."""
    for scenario in client_scenarios(extended=True):
        is_about_the_handshake = scenario.forges or scenario.signs_with or scenario.rekey
        if (
            len(scenario.serves) > 1
            or is_about_the_handshake
            or "ssh-rsa" in scenario.rsa_algorithms
        ):
            continue
        yield with_keys(scenario, scenario.name, SeededKeyring())
        if not re.search(
            "ed25519|rsa|p384", repr((scenario.known_hosts, scenario.serves, scenario.certified))
        ):
            text = scenario.known_hosts.replace(P256, "ssh-ed25519").replace(
                P256.upper(), "SSH-ED25519"
            )
            twin = scenario._replace(known_hosts=text)
            yield with_keys(twin, f"{scenario.name}/ed25519", SeededKeyring(AS_ED25519))


def with_keys(scenario, id, ring):
    host, port = ("127.0.0.1", 22) if scenario.port else (scenario.host, 2222)
    given = {"host": host, "port": port, "now": NOW}
    given["known_hosts"] = ring.known_hosts(scenario, host, port)
    given["key"] = ring.served_line(scenario, host)
    claim = "known" if scenario.ssh[NEWEST] == "accepts" else scenario.reason
    return Case(id, scenario.rule, given, claim, tags_of(scenario.name), ring[scenario.serves[0]])
