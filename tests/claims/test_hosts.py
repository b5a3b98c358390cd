"""Claims that say whose keys they name."""

import pytest

from sshart import InputError, compare, parse_claim, parse_key
from sshart.claims import two_claims
from sshart.claims.claim import Claimed
from sshart.claims.expectation import HostNames, expectations, refuse_servers_word
from sshart.claims.matching import next_type
from sshart.keys import types
from sshart.report.comparison import comparison_text
from sshart.report.terminal import Paint
from tests.claims.holding import expect, held
from tests.support import fixture_key as fixture
from tests.support import fresh_key, program, recorded, run, write
from tests.support.openssh import hashed, keygen

A, B, C = (parse_key(fresh_key(seed)) for seed in (1, 2, 3))
RSA, OLD_RSA = (parse_key(fresh_key(seed, types.RSA)) for seed in (1, 2))
P256, OLD_P256 = (parse_key(fresh_key(seed, types.ECDSA[256])) for seed in (1, 2))
P384 = parse_key(fresh_key(1, types.ECDSA[384]))
ALL_TYPES = [kind.name for kind in (types.ED25519, *types.ECDSA.values(), types.RSA)]
PORTED = ["[web.example.org]:2222", "web.example.org", "[web]:2222", "web"]


def matching(expectation):
    return [key for key in (A, B, C) if held(expectation, key).verdict == "match"]


def visit(text, *served, all_matches=False):
    """The verdict, and the number of connections that it took."""
    expectation, keys = expect(text), {key.name: key for key in served}
    listed, fetched, connections = ALL_TYPES, [], 0
    while name := next_type(
        [expectation], listed, list(map(Claimed.of, fetched)), all_matches=all_matches
    ):
        connections += 1
        fetched += [keys.pop(name)] if name in keys else []
        listed = [name for name in ALL_TYPES if name in keys]
    verdict = held(expectation, *fetched).verdict
    assert verdict == held(expectation, *served).verdict
    return verdict, connections


@pytest.fixture
def sshfp(tmp_path):
    def records(key, owner="web."):
        return keygen("-r", owner, "-f", write(tmp_path / "key.pub", key)).out.splitlines(True)

    return records


@pytest.mark.parametrize(
    ("text", "named"),
    [
        (f"web {A}\ndb {B}", [A]),
        (f"WEB.example.org,192.0.2.1 {A}\ndb {B}", [A]),
        (f"[web]:2222 {A}\nweb {B}\nweb.example.org {C}", [A]),
        (f"[web]:2223 {A}\nweb {B}", [B]),
        (f"*.example.org {A}\n*.example.com {B}", [A]),
        (f"*,!web.example.org {A}\nweb {B}", [B]),
        (f"@cert-authority web {A}\nweb {B}", [B]),
        (f"@revoked db {A}\nweb {A}\nweb {B}", [B]),
        (f'from="192.0.2.1" {A}\ncert-authority {B}\n{C}', []),
        (f"hosts:\n  - web {A}\n  - db {B}", [A]),
        (f"web,{A}\ndb,{B}", [A]),
        (f"web.example.org: {A}\ndb.example.org: {B}", [A]),
        (f"10:00:01 {A}\n2. {B}\nED25519: {C}", []),
        (f"db {A}\nmail {B}", []),
        (f'{{"web.example.org": "{A}", "db.example.org": "{B}"}}', [A]),
        (f'web.example.org: "{A}"\ndb.example.org: "{B}"', [A]),
        (f'"web.example.org","{A}"\n"db.example.org","{B}"', [A]),
        (f"web {A}\n{B.fingerprint().digest.hex()} {C}", [A]),
    ],
)
def test_only_the_hosts_own_keys_count(text, named):
    expectation = expect(text, PORTED)
    assert matching(expectation) == named


def test_hosts_in_what_ssh_keygen_prints(tmp_path, sshfp):
    known = write(tmp_path / "known", f"web.example.org {A}", f"db.example.org {B}")
    for text in (
        f"{hashed('[web]:2222', A, tmp_path)}\n{hashed('web', B, tmp_path)}",
        "".join(sshfp(A, "web.example.org.") + sshfp(B, "db.example.org.")),
        "$ORIGIN example.org.\n" + "".join(sshfp(A, "web") + sshfp(B, "db") + sshfp(C, "")),
        "".join(keygen("-lF", f"{name}.example.org", "-f", known).out for name in ("web", "db")),
    ):
        expectation = expect(text, PORTED)
        assert matching(expectation) == [A]


def test_each_target_finds_its_own_hashed_name(tmp_path):
    claim = parse_claim(f"{hashed('web', A, tmp_path)}\n{hashed('db', B, tmp_path)}")
    hosts = [HostNames([name]) for name in ("web", "db", "db", "mail")]
    assert list(map(matching, expectations(claim, hosts))) == [[A], [B], [B], []]


def test_an_alias_counts_beside_names_with_a_port():
    host = HostNames(["alias", "[web]:2222", "web"], "alias")
    (expectation,) = expectations(parse_claim(f"alias {A}\n[web]:2222 {B}\nweb {C}"), [host])
    assert matching(expectation) == [A]


def test_an_address_that_hosts_share_gives_none_the_others_key():
    text = f"web,192.0.2.1 {A}\ndb,192.0.2.1 {B}"
    assert held(expect(text, ["192.0.2.1", "web"]), B).verdict == "mismatch"
    assert held(expect(text, ["192.0.2.1", "web"]), A).verdict == "match"


def test_a_match_names_its_keys():
    result = held(expect(f"{A}\n{RSA}"), RSA, P256, A)
    assert result.reason == "the server holds the expected RSA and ED25519 keys"
    assert ([item.value for item in result.matching], result.comparison.right.key) == ([RSA, A], A)
    assert held(expect(f"{A}"), A).reason == "the server holds the expected ED25519 key"


def test_a_wrong_key_of_a_claimed_type_outweighs_a_right_one():
    result = held(expect(f"{A}\n{OLD_RSA}"), A, RSA)
    assert (result.verdict, result.matching) == ("mismatch", ())
    assert (result.comparison.left.key, result.comparison.right.key) == (OLD_RSA, RSA)


def test_the_type_rule_for_records(sshfp):
    def verdict(records, *served):
        return visit("".join(records), *served)[0]

    assert verdict(sshfp(A) + sshfp(OLD_RSA), A, RSA) == "mismatch"
    assert verdict(sshfp(A) + sshfp(OLD_RSA), A) == "match"
    assert verdict(sshfp(A) + sshfp(B), A) == "match"
    assert verdict([sshfp(A)[0]], A) == "match"
    assert verdict([sshfp(A)[0], sshfp(B)[1]], A) == "mismatch"
    assert compare(sshfp(A)[0] + sshfp(B)[1], A).verdict == "mismatch"
    # Algorithm 3 does not say which curve.
    assert verdict(sshfp(P384), P256, P384) == "match"
    assert verdict(sshfp(A) + sshfp(P384), A, P256, P384) == "match"
    assert verdict(sshfp(A) + sshfp(OLD_P256), A, P256, P384) == "mismatch"


def test_no_connection_is_made_that_cannot_change_the_verdict():
    served = A, P256, RSA
    assert visit(f"{RSA}", *served) == ("match", 1)
    assert visit(f"{RSA}", *served, all_matches=True) == ("match", 1)
    assert visit(f"{RSA}", A, P256) == ("mismatch", 1)
    assert visit(f"{A}\n{B}", *served, all_matches=True) == ("match", 1)
    assert visit(f"{A}\n{RSA}", *served) == ("match", 2)
    assert visit(f"{B}\n{RSA}", *served) == ("mismatch", 1)
    untyped = f"{A.fingerprint()}\n{P256.fingerprint()}"
    assert visit(untyped, *served) == ("match", 1)
    assert visit(untyped, *served, all_matches=True) == ("match", 2)
    assert visit(str(B.fingerprint()), *served) == ("mismatch", 3)


def test_a_picture_gives_no_match():
    picture = recorded("keys/ed25519.pub").partition("\n")[2]
    key = parse_key(fixture("keys/ed25519.pub"))
    assert visit(picture, key, RSA) == ("pictures-agree", 1)
    assert visit(picture, A, RSA) == ("mismatch", 2)


def test_damage_casts_doubt_on_its_own_host_only():
    text = f"web {B}\ndb {str(A)[:-4]}\n"
    assert held(expect(text), A).verdict == "mismatch"
    result = held(expect(text, ["db"]), A)
    assert result.verdict == "cannot-tell"
    assert "the claim:2" in str(result.unreadable)
    shortened = A.fingerprint().digest.hex()[:40]
    assert "shortened" in str(held(expect(shortened), A).unreadable)


def test_the_real_clients_words_are_refused(tmp_path, keyring, servers):
    server = servers.sshd(keyring())
    host, port = str(server).rsplit(":", 1)
    known = write(tmp_path / "known", f"[{host}]:{port} {A}")
    ssh = [program("ssh"), "-F", "none", "-p", port, "-oPreferredAuthentications=none", host]
    asker = write(tmp_path / "ask", "#!/bin/sh", 'echo "$1" >&2', "echo no")
    asker.chmod(0o700)
    asking = {"SSH_ASKPASS": str(asker), "SSH_ASKPASS_REQUIRE": "force"}
    for options in (
        [f"-oUserKnownHostsFile={known}"],
        ["-oUserKnownHostsFile=/dev/null"],
        ["-oUserKnownHostsFile=/dev/null", "-oStrictHostKeyChecking=yes", "-v"],
    ):
        said = run(*ssh[:-1], *options, host, env=asking).err
        assert compare(said, keyring().public).verdict == "match"
        with pytest.raises(InputError, match="connection in doubt"):
            refuse_servers_word(parse_claim(said))


@pytest.mark.parametrize(
    ("right", "verdict", "note"),
    [
        (f"db {B}\nweb {A}", "match", ""),
        (f"web,192.0.2.1 {A}", "match", "also names"),
        (f"{B}\n{A}", "match", ""),
        (f"web {B}\ndb {A}", "mismatch", "do not agree on web"),
        (f"web {B}", "mismatch", "do not agree on web"),
        (f"w* {B}\nd* {A}", "mismatch", "do not agree on web"),
        (f"mail {A}", "mismatch", "only the second mail"),
        (f"web {A}\nmail {B}", "mismatch", "only the first names db"),
    ],
)
def test_compare_goes_host_by_host(right, verdict, note):
    left = f"web {A}\ndb {B}"
    assert compare(left, right).verdict == compare(right, left).verdict == verdict
    assert note in compare(left, right).note


def test_equal_keys_of_other_hosts_are_not_called_different():
    text = comparison_text(compare(f"web {A}\ndb {B}", f"mail {A}"), Paint(False))
    assert text.endswith("mismatch: the same keys, but not for the same hosts\n")
    assert "digests are not" not in text


def test_compare_sees_through_hashes_and_records(tmp_path, sshfp, monkeypatch):
    def hide(*entries):
        return "\n".join(hashed(name, key, tmp_path) for name, key in entries)

    plain, straight = f"web {A}\ndb {B}", hide(("web", A), ("db", B))
    swapped = hide(("web", B), ("db", A))
    assert compare(plain, swapped).verdict == compare(swapped, plain).verdict == "mismatch"
    assert compare(plain, "".join(sshfp(B) + sshfp(A, "db"))).verdict == "mismatch"
    assert compare(plain, "".join(sshfp(A) + sshfp(B, "db"))).verdict == "match"
    assert compare(straight, straight).note == ""
    with pytest.raises(InputError, match="hash their names"):
        compare(straight, swapped)
    monkeypatch.setattr(two_claims, "LARGE_BUDGET", 0)
    assert compare(plain, straight).verdict == "match"
    with pytest.raises(InputError, match="limit"):
        compare(plain, hide(("mail", C)))


def test_equal_keys_under_a_label_are_left_to_a_person():
    label, line = f"primary: {A.fingerprint()}", f"web {A}"
    assert compare(label, line).verdict == compare(line, label).verdict == "cannot-tell"
    assert compare(label, f"web {B}").verdict == compare(f"db {A}", line).verdict == "mismatch"


def test_a_line_for_port_22_names_the_host_and_one_for_another_port_does_not():
    claim = parse_claim(f"[web.example.org]:22 {A}\n[web.example.org]:2200 {B}\n")
    (expectation,) = expectations(claim, [HostNames(["web.example.org"])])
    assert matching(expectation) == [A]
