"""What providers and owners hand over, and the passage that a person is shown."""

import json

import pytest

from sshart import Fingerprint, parse_key, read_claim
from sshart.claims.claim import Claimed
from sshart.claims.expectation import HostNames, expectations
from sshart.claims.importing import keys_to_add
from sshart.claims.matching import match_keys
from sshart.claims.passage import count_keys, passage
from sshart.keys import types
from tests.claims.holding import expect, held
from tests.support import FIXTURES, fresh_key, sshart
from tests.support.openssh import keygen

CASES = FIXTURES / "claims/alpha"
ALPHA = parse_key((CASES / "alpha-ed25519.pub").read_text())
HOST = "alpha.example.org"
RSA, OTHER_RSA = (parse_key(fresh_key(seed, types.RSA)) for seed in (1, 2))
DSA, OTHER = parse_key(fresh_key(1, types.DSA)), parse_key(fresh_key(1))
alpha, rsa, dsa = (str(key.fingerprint()) for key in (ALPHA, RSA, DSA))
LOG = f"""\
[    9.1] cloud-init[812]: ci-info: | ssh-rsa | {OTHER_RSA.fingerprint("md5").hex} | - | me |
[    9.2] kernel: Loading compiled-in revoked X.509 certificates
<14>Jan  1 cloud-init: -----BEGIN SSH HOST KEY FINGERPRINTS-----
<14>Jan  1 cloud-init: 256 {alpha} root@ip-10-0-0-1 (ED25519)
<14>Jan  1 cloud-init: 2048 {rsa} root@ip-10-0-0-1 (RSA)
<14>Jan  1 cloud-init: -----END SSH HOST KEY FINGERPRINTS-----
"""
FOR_ONE_HOST = {
    "mail": f"Dear customer,\nyour server has {alpha} (ED25519)\nand {rsa} (RSA).\n"
    f"Root password: Xk3jF9sLq2Zp8RtVb7Nm\nOrder {'1f' * 16}",
    "mail with a list": f"Dear customer,\n\nIP: 192.0.2.1\nED25519: {alpha}\nRSA: {rsa}\n\nRegards",
    "api": json.dumps({"id": "2e" * 16, "ssh_keys": list(map(str, (ALPHA, RSA, DSA)))}),
    "api with hashes": json.dumps(
        {"fingerprints": {"SHA256_ED25519": alpha[7:], "SHA256_DSA": dsa[7:], "RSA": rsa}}
    ),
    "api with the host": json.dumps(
        {"server": {"id": 42, "hostname": HOST, "host_keys": [str(ALPHA), str(RSA)]}}
    ),
    "console log": LOG,
    "console log in json": json.dumps({"InstanceId": "i-1", "Output": LOG}),
    "page with a retired dsa key": f"# Our keys\n\n* `{rsa}` (RSA)\n"
    f"* `{dsa}` (DSA - closing down)\n* `{alpha}` (Ed25519)\n\n"
    f"```\n{HOST} {ALPHA}\n{HOST} {RSA}\n```",
}


@pytest.mark.parametrize("form", FOR_ONE_HOST)
def test_data_for_one_host_matches_in_one_step_and_prose_does_not(form):
    expected = expect(FOR_ONE_HOST[form], [HOST])
    is_prose = form.startswith(("mail", "page"))
    assert held(expected, ALPHA, RSA).verdict == ("cannot-tell" if is_prose else "match")
    assert held(expected, ALPHA, OTHER_RSA).verdict != "match"
    assert held(expected, OTHER, OTHER_RSA).verdict == "mismatch"


def test_a_table_of_hashes_without_hosts_is_for_a_person_to_read():
    """The shape of GitLab's page."""
    rows = (
        f"| {label} | `{key.fingerprint('md5').hex}` | `{str(key.fingerprint())[7:]}` |\n"
        for label, key in (("ED25519", ALPHA), ("RSA", RSA), ("DSA (deprecated)", DSA))
    )
    page = f"| Algorithm | MD5 (deprecated) | SHA256 |\n|-|-|-|\n{''.join(rows)}"
    assert held(expect(page), ALPHA, RSA).comparison.held_keys == [ALPHA, RSA]


def on_alpha(name, *fingerprints):
    """The claim, and its verdict on a server that also has the keys with these fingerprints."""
    claim = read_claim(CASES / name)
    served = map(Claimed.of, [ALPHA, *map(Fingerprint.parse, fingerprints)])
    return claim, match_keys(expectations(claim, [HostNames([HOST])]), list(served))


def test_a_table_that_withdraws_the_key_shows_its_row():
    claim, result = on_alpha("status-column.csv")
    assert result.verdict == "cannot-tell"
    assert passage(claim, result.comparison)[-1].text.endswith(",withdrawn")


def test_a_key_for_another_host_is_no_match():
    _, result = on_alpha("another-host.known_hosts")
    assert (result.verdict, "beta.example.org" in result.reason) == ("mismatch", True)


@pytest.mark.parametrize(
    ("name", "heading", "lines", "keys"),
    [
        ("page-with-sample-prompt.md", (9, '=== "Alpha"'), [13], 6),
        ("page-old-and-new.txt", (11, "From 1 February:"), [16, 17], 4),
    ],
)
def test_the_passage_has_the_held_keys_under_their_own_heading(name, heading, lines, keys):
    claim, result = on_alpha(name)
    assert (result.verdict, result.comparison.held_keys) == ("cannot-tell", [ALPHA])
    shown = passage(claim, result.comparison)
    assert shown[0][:2] == heading
    assert [line.number for line in shown if line.keys] == lines
    assert count_keys(claim, [ALPHA]) == keys


def test_a_hash_of_the_whole_certificate_is_explained():
    hash = "58:f3:7b:bd:a4:15:db:08:a0:b7:6c:d9:17:58:b1:2e"
    result = sshart("compare", CASES / "host-cert.pub", hash)
    assert (result.code, "whole certificate" in " ".join(result.out.split())) == (0, True)


def test_a_routers_wrapped_key():
    rows = (CASES / "router-wrapped.txt").read_text().splitlines()[5:8]
    fingerprint = keygen("-lf", "-", stdin="".join(rows)).out.split()[1]
    assert sshart("compare", CASES / "router-wrapped.txt", fingerprint).code == 0
    assert fingerprint in sshart("show", CASES / "router-wrapped.txt").out


def test_a_certificate_in_puttys_cache_is_left_out_with_a_note():
    keys, (note,) = keys_to_add(read_claim(CASES / "putty-with-certificate"), {})
    assert (list(keys), "certificate" in note) == ([HOST], True)
