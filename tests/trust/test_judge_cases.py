"""A table of verdicts. The judge is held to it without a server, and the real ssh confirms it."""

from time import time
from typing import NamedTuple

import pytest

from sshart import Evidence, Identity, KnownHosts, Policy, RevocationList, judge, parse_key
from sshart.known_hosts.names import HashedName
from sshart.trust.judge import expiry, revocation, vouches
from tests.support import write
from tests.support.openssh import release, ssh_verdict

# ssh takes this address for a remote one, so CheckHostIP applies. It leads to 127.0.0.1.
ADDRESS = "::ffff:127.0.0.1"
RELEASES = [(8, 0), (8, 2), (8, 4), (9, 2), (9, 8), (10, 5)]
CERTIFICATES = {
    "good": ["-h", "-n", "web,alias"],
    "expired": ["-h", "-n", "web", "-V", "20200101:20200102"],
    "future": ["-h", "-n", "web", "-V", "+52w:+53w"],
    "misnamed": ["-h", "-n", "db"],
    "wildcard": ["-h", "-n", "w*"],
    "nameless": ["-h"],
    "user": ["-n", "web"],
    "critical": ["-h", "-n", "web", "-O", "critical:x=y"],
}
ONLY_CERTIFICATES = ("ssh-ed25519-cert-v01@openssh.com",)
# Each option in ssh_config's words, and as a Policy has it.
OPTIONS = {
    "": {},
    "CASignatureAlgorithms rsa-sha2-512": {"ca_signatures": ("rsa-sha2-512",)},
    f"HostKeyAlgorithms {ONLY_CERTIFICATES[0]}": {"host_key_algorithms": ONLY_CERTIFICATES},
    "CheckHostIP yes": {"checks_address": True},
    "NoHostAuthenticationForLocalhost yes": {"trusts_localhost": True},
}


class Case(NamedTuple):
    """The server has the ED25519 key KEY, with the certificate that is named, if any."""

    lines: str
    trust: str
    # The line that decides it.
    line: int | None = None
    certificate: str = ""
    host: str = "web"
    port: int = 22
    alias: str | None = None
    option: str = ""
    revoked: str | None = None
    # The release from which the verdict is another, with that verdict and its line.
    later: tuple | None = None

    def expected(self, release):
        if self.later and release >= self.later[0]:
            return self.later[1:]
        return self.trust, self.line


CA = "@cert-authority web {CA}"
CHECKS_IP = {"host": ADDRESS, "port": 2222, "alias": "web", "option": "CheckHostIP yes"}
LOCALHOST = {"host": "127.0.0.1", "option": "NoHostAuthenticationForLocalhost yes"}
CASES = {
    "no entry": Case("db {KEY}", "unknown"),
    "pinned": Case("db {OLD}; web {KEY}", "trusted", 2),
    "hashed": Case("{HASHED} {KEY}", "trusted", 1),
    "in capitals": Case("WEB {KEY}", "trusted", 1),
    "by a wildcard": Case("w?b* {KEY}", "trusted", 1),
    "negated": Case("*,!web {KEY}", "unknown"),
    "another key": Case("web {OLD}", "changed", 1),
    "another type": Case("web {RSA}", "changed", 1),
    "a stale pin first": Case("web {OLD}; web {KEY}", "trusted", 2),
    "a stale pin last": Case("web {KEY}; web {OLD}", "trusted", 1),
    "the key as a CA": Case("@cert-authority web {KEY}", "unknown"),
    "a CA, and no certificate": Case(CA, "unknown"),
    "revoked after its pin": Case("web {KEY}; @revoked * {KEY}", "revoked", 2),
    "revoked, not pinned": Case("@revoked web {KEY}", "revoked", 1),
    "revoked for another": Case("@revoked db {KEY}; web {KEY}", "trusted", 2),
    "port": Case("[web]:2222 {KEY}", "trusted", 1, port=2222),
    "port, bare name": Case("web {KEY}", "trusted", 1, port=2222),
    "port, bare name stale": Case("web {OLD}", "unknown", 1, port=2222),
    "port stale, bare name": Case("[web]:2222 {OLD}; web {KEY}", "changed", 1, port=2222),
    "port, bare revoked": Case("[web]:2222 {KEY}; @revoked web {KEY}", "trusted", 1, port=2222),
    "port without brackets": Case("web:2222 {KEY}", "unknown", port=2222),
    "port 22 spelt out": Case("[web]:22 {KEY}", "unknown"),
    "alias": Case("alias {KEY}", "trusted", 1, port=2222, alias="alias"),
    "alias hides the name": Case("web {KEY}", "unknown", port=2222, alias="alias"),
    "certificate": Case(CA, "trusted", 1, "good"),
    "certificate, port": Case(CA, "trusted", 1, "good", port=2222),
    "certificate, alias": Case("@cert-authority a* {CA}", "trusted", 1, "good", alias="alias"),
    "certificate, stale pin": Case("web {OLD}; " + CA, "trusted", 2, "good"),
    "CA for another": Case("@cert-authority db {CA}", "unknown", None, "good"),
    "CA without its marker": Case("web {CA}", "changed", 1, "good"),
    "CA revoked": Case(CA + "; web {KEY}; @revoked * {CA}", "revoked", 3, "good"),
    "certified key revoked": Case(CA + "; @revoked * {KEY}", "revoked", 2, "good"),
    "expired": Case(CA, "bad-certificate", 1, "expired"),
    "expired, key pinned": Case(CA + "; web {KEY}", "trusted", 2, "expired"),
    "expired, stale pin": Case(CA + "; web {OLD}", "changed", 2, "expired"),
    "not yet valid": Case(CA, "bad-certificate", 1, "future"),
    "for another name": Case(CA, "bad-certificate", 1, "misnamed"),
    "a user's": Case(CA, "bad-certificate", 1, "user"),
    "critical option": Case(CA, "bad-certificate", 1, "critical"),
    "wildcard name": Case(CA, "bad-certificate", 1, "wildcard", later=((10, 3), "trusted", 1)),
    "no name": Case(CA, "trusted", 1, "nameless", later=((10, 3), "bad-certificate", 1)),
    "CA's algorithm": Case(
        CA, "bad-certificate", 1, "good", option="CASignatureAlgorithms rsa-sha2-512"
    ),
    "plain type not listed": Case(
        "web {KEY}",
        "trusted",
        1,
        "good",
        option=f"HostKeyAlgorithms {ONLY_CERTIFICATES[0]}",
        later=((9, 8), "unknown", None),
    ),
    "listed as revoked": Case("web {KEY}", "revoked", revoked="{KEY}"),
    "another is listed": Case("web {KEY}", "trusted", 1, revoked="{OLD}"),
    "CA listed as revoked": Case(CA, "revoked", None, "good", revoked="{CA}"),
    "damaged list": Case("web {KEY}", "revoked", revoked="junk"),
    "address agrees": Case("web {KEY}; *::ffff:* {KEY}", "trusted", 1, **CHECKS_IP),
    "address differs": Case("web {KEY}; *::ffff:* {OLD}", "changed", 2, **CHECKS_IP),
    "address alone": Case("*::ffff:* {KEY}", "unknown", **CHECKS_IP),
    "address, certificate": Case(CA + "; *::ffff:* {OLD}", "trusted", 1, "good", **CHECKS_IP),
    "localhost": Case("* {OLD}", "trusted", **LOCALHOST),
    "localhost, alias": Case("* {OLD}", "changed", 1, alias="web", **LOCALHOST),
    "localhost, listed": Case("", "revoked", revoked="{KEY}", **LOCALHOST),
}


@pytest.fixture(scope="module")
def pairs(keyring):
    """The server's key, by the name of its certificate."""
    certified = {
        name: keyring.certified(keyring(), keyring(name="ca"), *options)
        for name, options in CERTIFICATES.items()
    }
    return {"": keyring(), **certified}


@pytest.fixture(scope="module")
def filled_in(keyring):
    pairs = {"KEY": keyring(), "OLD": keyring(name="old"), "CA": keyring(name="ca")}
    keys = {name: pair.public for name, pair in {**pairs, "RSA": keyring("rsa")}.items()}
    return lambda lines: lines.format(HASHED=HashedName.of("web"), **keys).replace("; ", "\n")


def served(pairs, certificate):
    pair = pairs[certificate]
    return parse_key(pair.certificate_path.read_text() if certificate else pair.public)


def evidence_of(text, **policy):
    return Evidence(KnownHosts({"known": text}), time(), Policy(**policy))


@pytest.mark.parametrize("name", CASES)
def test_the_judge_gives_the_verdict(pairs, filled_in, name):
    case = CASES[name]
    identity = Identity(case.host, case.port, case.alias, None if case.host == "web" else case.host)
    for each in RELEASES:
        evidence = evidence_of(filled_in(case.lines), release=each, **OPTIONS[case.option])
        if case.revoked:
            listed = RevocationList.parse("list", filled_in(case.revoked), evidence.policy)
            evidence = evidence._replace(revoked=(listed,))
        verdict = judge(served(pairs, case.certificate), identity, evidence)
        assert (verdict.trust, verdict.entry and verdict.entry.line) == case.expected(each), each


@pytest.mark.parametrize("name", CASES)
def test_ssh_confirms_the_table(pairs, filled_in, servers, tmp_path, name):
    case = CASES[name]
    command = servers.sshd_command(pairs[case.certificate])
    lines = [case.option, f"UserKnownHostsFile {write(tmp_path / 'known', filled_in(case.lines))}"]
    if case.host == "web":
        lines += [f"ProxyCommand {' '.join(command)}", f"Port {case.port}"]
    else:
        lines += [f"HostName {case.host}", f"Port {servers.inetd(*command).port}"]
    if case.alias:
        lines.append(f"HostKeyAlias {case.alias}")
    if case.revoked:
        lines.append(f"RevokedHostKeys {write(tmp_path / 'list', filled_in(case.revoked))}")
    config = write(tmp_path / "config", *lines, "GlobalKnownHostsFile /dev/null")
    trust, _ = case.expected(release())
    # ssh has no message of its own for these, nor does it warn of a change for an address.
    if trust in ("unknown", "bad-certificate") or name == "address differs":
        trust = "refused"
    assert ssh_verdict(config, "web") == trust


@pytest.mark.parametrize(
    ("lines", "certificate", "trust"),
    [
        ("web {KEY}", "", "trusted"),
        (CA, "good", "cannot-tell"),
        (CA, "misnamed", "cannot-tell"),
        (CA + "; @revoked * {CA}", "good", "revoked"),
    ],
)
def test_below_the_oldest_release_no_certificate_is_judged(
    pairs, filled_in, lines, certificate, trust
):
    evidence = evidence_of(filled_in(lines), release=(7, 4))
    assert judge(served(pairs, certificate), Identity("web"), evidence).trust == trust


@pytest.mark.parametrize(
    ("lines", "trust"),
    [("web {KEY}", "trusted"), ("web {OLD}", "cannot-tell"), ("@revoked * {KEY}", "revoked")],
)
def test_another_way_to_trust_leaves_only_a_refusal_open(pairs, filled_in, lines, trust):
    evidence = evidence_of(filled_in(lines), other_way="VerifyHostKeyDNS")
    assert judge(served(pairs, ""), Identity("web"), evidence).trust == trust


@pytest.mark.parametrize(
    ("lines", "is_revoked", "is_vouched_for"),
    [
        (CA, False, True),
        ("@cert-authority db {CA}", False, False),
        ("web {CA}", False, False),
        (CA + "; @revoked [web]:2222 {CA}", True, False),
        ("@cert-authority [web]:2222 {CA}; @revoked web {CA}", True, True),
    ],
)
def test_a_ca_under_both_names_of_a_port(keyring, filled_in, lines, is_revoked, is_vouched_for):
    question = parse_key(keyring(name="ca").public), Identity("web", 2222)
    evidence = evidence_of(filled_in(lines))
    assert (revocation(*question, evidence) is not None) == is_revoked
    assert vouches(*question, evidence) == is_vouched_for


@pytest.mark.parametrize(
    ("seconds_left", "within", "word"),
    [
        (30 * 86400 + 1, None, None),
        (30 * 86400, None, "expires"),
        (3601, 3600, None),
        (3600, 3600, "expires"),
        (1, 0, None),
        (0, 0, "expired"),
    ],
)
def test_the_horizon_for_a_certificates_end(pairs, seconds_left, within, word):
    key = served(pairs, "expired")
    said = expiry(key, key.certificate.valid_before - seconds_left, within)
    assert (said and said.split()[0]) == word
