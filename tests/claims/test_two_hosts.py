"""Ordinary texts about two hosts: swapped keys never match, and right ones are never a mismatch."""

from contextlib import suppress

import pytest

from sshart import InputError, check, compare, parse_claim, read_claim
from sshart.claims.expectation import HostNames, expectations
from sshart.claims.importing import keys_to_add
from sshart.keys.entries import parse_key
from tests.claims.holding import expect, held
from tests.claims.two_hosts import HOSTS, TEMPLATES, filled
from tests.support import write

# The second host's line is commented out, so the text gives it no key.
FIRST_HOST_ONLY = ["known-hosts-commented-out"]
TITLES = [title for title in TEMPLATES if title not in FIRST_HOST_ONLY]


@pytest.fixture
def pairs(keyring):
    return [[keyring(kind, name) for kind in ("ed25519", "ecdsa")] for name in "ab"]


@pytest.fixture
def machines(pairs):
    return [[parse_key(pair.public) for pair in its] for its in pairs]


def claim_of(title, machines):
    return parse_claim(filled(TEMPLATES[title], [list(map(str, keys)) for keys in machines]))


def compared(claim, hosts, machines):
    pairs = zip(hosts, machines, strict=True)
    listed = "".join(f"{host} {key}\n" for host, keys in pairs for key in keys)
    with suppress(InputError):
        return {compare(claim, listed).verdict, compare(listed, claim).verdict}
    return set()


@pytest.mark.parametrize("title", TITLES)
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
        "sshfp-origin",
        "putty-registry",
    ],
)
def test_comments_and_cells_that_dispute_nothing_cost_no_match(title, machines):
    expected = expectations(claim_of(title, machines), [HostNames([host]) for host in HOSTS])
    assert [held(expected[n], *machines[n]).verdict for n in (0, 1)] == ["match", "match"]


def test_a_comment_that_names_a_host_costs_only_that_host_its_match(machines):
    claim = claim_of("known-hosts-comments", machines)
    expected = expectations(claim, [HostNames([host]) for host in HOSTS])
    assert [held(expected[n], *machines[n]).verdict for n in (0, 1)] == ["cannot-tell", "match"]
    assert ["a comment" in each.note for each in expected] == [True, False]


def test_hosts_that_share_an_address_are_not_one_host(machines):
    (web, _), (db, _) = machines
    text = f"web,192.0.2.1 {web}\ndb,192.0.2.1 {db}"
    assert held(expect(text, ["web.example.org"]), db).verdict != "match"


def test_a_wildcard_for_the_alias_does_not_outweigh_the_hosts_own_line(machines):
    (web, _), (db, _) = machines
    claim = parse_claim(f"*.pool {db}\nweb {web}")
    (expected,) = expectations(claim, [HostNames(["a.pool", "web"], "a.pool")])
    assert [held(expected, key).verdict for key in (web, db)] == ["match", "mismatch"]


def test_another_hosts_file_does_not_serve_a_host_that_has_its_own(pairs, servers, tmp_path):
    files = [f"{name} {its[0].public}\n" for name, its in zip(("web", "db"), pairs, strict=True)]
    port = servers.sshd(*pairs[1]).port
    config = write(tmp_path / "config", "Host *", "HostName 127.0.0.1", f"Port {port}")
    verdicts = [check([name], expect=files, config=config)[0].status for name in ("web", "both")]
    assert verdicts == ["mismatch", "match"]


def test_a_file_for_each_of_two_hosts_is_refused_since_a_swap_would_pass(pairs, servers):
    swapped = [str(servers.sshd(*its)) for its in reversed(pairs)]
    claims = [read_claim(f"{its[0].path}.pub") for its in pairs]
    with pytest.raises(InputError, match="name no host"):
        check(swapped, expect=claims, config="none")
    assert check(swapped[:1], expect=claims, config="none")[0].ok
