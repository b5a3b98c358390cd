"""Ordinary texts about two hosts: swapped keys never match, and right ones are never a mismatch."""

from contextlib import suppress

import pytest

from sshart import InputError, compare, parse_claim, parse_key
from sshart.claims.expectation import HostNames, expectations
from sshart.claims.importing import keys_to_add
from tests.claims.holding import held
from tests.claims.two_hosts import HOSTS, TEMPLATES, filled


@pytest.fixture
def machines(keyring):
    return [[parse_key(keyring(k, name).public) for k in ("ed25519", "ecdsa")] for name in "ab"]


def claim_of(title, machines):
    return parse_claim(filled(TEMPLATES[title], [list(map(str, keys)) for keys in machines]))


def compared(claim, hosts, machines):
    pairs = zip(hosts, machines, strict=True)
    listed = "".join(f"{host} {key}\n" for host, keys in pairs for key in keys)
    with suppress(InputError):
        return {compare(claim, listed).verdict, compare(listed, claim).verdict}
    return set()


@pytest.mark.parametrize("title", TEMPLATES)
def test_each_host_gets_its_own_keys_or_no_verdict(title, machines):
    claim = claim_of(title, machines)
    in_a_fleet = expectations(claim, [HostNames([host]) for host in HOSTS])
    for number, host in enumerate(HOSTS):
        own, other = machines[number], machines[1 - number]
        for expected in (in_a_fleet[number], *expectations(claim, [HostNames([host])])):
            assert held(expected, *own).verdict != "mismatch"
            assert held(expected, *other).verdict != "match"
        assert "mismatch" not in compared(claim, [host], [own])
        assert "match" not in compared(claim, [host], [other])
        with suppress(InputError):
            assert set(keys_to_add(claim, {host: HostNames([host])}).keys[host]) <= set(own)
    assert "mismatch" not in compared(claim, HOSTS, machines)
    assert "match" not in compared(claim, HOSTS, machines[::-1])


@pytest.mark.parametrize(
    "title",
    [
        "known-hosts-keyscan",
        "known-hosts-hashed-with-headings",
        "known-hosts-old-key-commented-out",
        "known-hosts-of-clones",
        "known-hosts-wildcard-and-own",
        "keygen-find",
        "csv-semicolons",
        "json-hetzner",
        "known-hosts-comments",
        "putty-registry",
    ],
)
def test_records_match_each_host_that_holds_its_keys(title, machines):
    expected = expectations(claim_of(title, machines), [HostNames([host]) for host in HOSTS])
    assert [held(expected[n], *machines[n]).verdict for n in (0, 1)] == ["match", "match"]


def test_a_wildcard_for_the_alias_does_not_outweigh_the_hosts_own_line(machines):
    (web, _), (db, _) = machines
    claim = parse_claim(f"*.pool {db}\nweb {web}")
    (expected,) = expectations(claim, [HostNames(["a.pool", "web"], "a.pool")])
    assert [held(expected, key).verdict for key in (web, db)] == ["match", "mismatch"]
