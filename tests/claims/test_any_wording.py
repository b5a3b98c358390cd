"""If a text gives a host's key anywhere, "match" means that the server holds it."""

from collections import Counter
from random import Random

import pytest

from sshart import InputError, check, compare, parse_claim, parse_key
from sshart.claims.expectation import HostNames, expectations
from sshart.keys import types
from tests.claims.holding import held
from tests.claims.wordings import any_text
from tests.support import fresh_key, write

NAMES = [
    ["web1.example.org", "db1.example.org", "mail.example.org"],
    ["web", "db", "mail"],
    ["192.0.2.1", "192.0.2.2", "192.0.2.3"],
]
MACHINES = [
    [parse_key(fresh_key(seed, key_type)) for key_type in (types.ED25519, types.ECDSA[256])]
    for seed in range(3)
]


def claims(seeds, machines, names=None):
    """Texts that give the nth host some keys of the nth machine, each with its hosts' names."""
    for seed in seeds:
        rng = Random(seed)
        hosts = names or rng.choice(NAMES)[: rng.choice([2, 2, 3])]
        given = {
            host: rng.sample(keys, rng.choice([1, 1, 2]))
            for host, keys in zip(hosts, machines, strict=False)
        }
        text = any_text(rng, given)
        try:
            claim = parse_claim(text)
        except InputError:
            continue
        if all(host in text for host in hosts):
            yield text, claim, hosts


def test_no_machine_passes_for_another_host():
    verdicts = Counter()
    for text, claim, hosts in claims(range(1000), MACHINES):
        in_a_fleet = expectations(claim, [HostNames([host]) for host in hosts])
        for own, host in enumerate(hosts):
            for expected in (in_a_fleet[own], *expectations(claim, [HostNames([host])])):
                verdicts[held(expected, *MACHINES[own]).verdict] += 1
                others = MACHINES[:own] + MACHINES[own + 1 : len(hosts)]
                for keys in (some for its in others for some in (its, its[:1], its[1:])):
                    assert held(expected, *keys).verdict != "match", (host, text)
    # Refusing everything would keep the property too.
    assert verdicts["match"] > 200


def test_no_text_matches_a_list_that_has_its_keys_swapped():
    matches = 0
    for text, claim, hosts in claims(range(2000, 2500), MACHINES):
        for shift in (0, 1):
            machines = MACHINES[shift : len(hosts)] + MACHINES[:shift]
            pairs = zip(hosts, machines, strict=True)
            listed = "".join(f"{host} {key}\n" for host, keys in pairs for key in keys)
            try:
                verdicts = {compare(claim, listed).verdict, compare(listed, claim).verdict}
            except InputError:
                continue
            assert not shift or "match" not in verdicts, text
            matches += verdicts == {"match"}
    assert matches > 20


@pytest.mark.parametrize("names", [each[:2] for each in NAMES[:2]], ids=["dotted", "short"])
def test_against_real_servers(keyring, servers, tmp_path, names):
    pairs = [[keyring(kind, name) for kind in ("ed25519", "ecdsa")] for name in "ab"]
    machines = [[parse_key(pair.public) for pair in its] for its in pairs]
    ports = [servers.sshd(*its).port for its in pairs]
    known = tmp_path / "known"

    def config(file, ports):
        lines = (f"Host {name}\nPort {port}" for name, port in zip(names, ports, strict=True))
        return write(tmp_path / file, *lines, "Host *", "HostName 127.0.0.1")

    right, swapped = config("right", ports), config("swapped", ports[::-1])
    matches = 0
    # Few texts are named ones, and those are the ones that can match.
    texts = list(claims(range(3000, 3150), machines, names))
    for text, claim, _ in texts[:12] + [each for each in texts if each[1].kind == "named"][:12]:
        results = check(names, expect=claim, pin=True, known_hosts=[known], config=swapped)
        assert not any(result.ok for result in results), text
        assert not known.exists()
        if claim.kind == "named":
            matches += sum(result.ok for result in check(names, expect=claim, config=right))
    assert matches
