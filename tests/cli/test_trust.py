"""`sshart trust` through a real terminal, with the real ssh as the judge."""

import pytest

from tests.support import LEAKED, fresh_key, sshart, write
from tests.support.fleet import Fleet
from tests.support.terminal import on_a_terminal

HOST = "web.invalid"


@pytest.fixture
def fleet(servers, tmp_path, keyring):
    """`web.invalid` was rebuilt. known_hosts has its old keys, under its address too."""
    fleet = Fleet(servers, tmp_path)
    for name in (HOST, "192.0.2.1"):
        fleet.run(name, keyring(), keyring("ecdsa"))
    fleet.run("clone.invalid", keyring(name="old"))
    old = [keyring(name="old"), keyring("ecdsa", "old")]
    write(fleet.known, *(f"{HOST},192.0.2.1,clone.invalid {pair.public}" for pair in old))
    return fleet


def trust(fleet, *answers, more=(), host=HOST):
    left = list(answers)
    result = on_a_terminal("trust", "-F", fleet.config, host, *more, answer=lambda _: left.pop(0))
    assert left == [], result.out
    return result._replace(out=" ".join(result.out.split()))


def test_a_rebuilt_host_takes_one_command_and_two_answers(fleet, keyring):
    before = fleet.known.read_bytes()
    result = trust(fleet, "mine", "y")
    assert (result.code, "was not verified" in result.out) == (0, True)
    shown_first = result.out.partition("Expected key")[0]
    assert "pinned served" in shown_first
    assert keyring().fingerprint() not in shown_first
    assert fleet.ssh(HOST, "192.0.2.1", "clone.invalid") == ["trusted"] * 3
    assert f"clone.invalid {keyring().public}" not in fleet.known.read_text()
    assert "stays trusted for clone.invalid" in result.out
    assert fleet.sshart("hosts", "undo", "--yes").code == 0
    assert fleet.known.read_bytes() == before


@pytest.mark.parametrize("form", ["fingerprint", "file", "option"])
def test_the_expected_key_is_pinned_after_a_wrong_one(fleet, keyring, form):
    right = keyring().fingerprint() if form == "fingerprint" else f"{keyring().path}.pub"
    if form == "option":
        result = trust(fleet, "y", more=["--expect", right])
    else:
        result = trust(fleet, "nonsense", keyring(name="old").fingerprint(), right, "y")
        assert "mismatch" in result.out
    assert (result.code, "not verified" in result.out, fleet.ssh(HOST)) == (0, False, ["trusted"])


@pytest.mark.parametrize("answers", [[""], ["mine", ""], ["mine", "n"]], ids=str)
def test_leaving_changes_nothing(fleet, answers):
    before = fleet.known.read_bytes()
    assert (trust(fleet, *answers).code, fleet.known.read_bytes()) == (1, before)


@pytest.mark.parametrize("reply", ["y", ""])
def test_where_sshart_cannot_tell_it_shows_the_passage(fleet, keyring, tmp_path, reply):
    page = ["Your password is hunter2.", "Until 31 January:", keyring(name="old").fingerprint()]
    page += ["From 1 February:", "ED25519", keyring().fingerprint(), keyring("ecdsa").fingerprint()]
    more = ["--expect", write(tmp_path / "page", *page)]
    result = trust(fleet, reply, *["y"] * bool(reply), more=more)
    assert "holds 2 of the 3 keys" in result.out
    assert ("From 1 February" in result.out, "January" in result.out) == (True, False)
    assert "hunter2" not in result.out
    assert (result.code, fleet.ssh(HOST)) == ((0, ["trusted"]) if reply else (3, ["changed"]))
    assert "February" not in fleet.sshart("check", HOST, *more).out


@pytest.mark.parametrize("host", [HOST, "github.com"])
def test_mine_is_not_taken_under_a_ca_or_for_a_forge(fleet, keyring, host):
    # ssh_config leads the forge's name to the test's own server.
    fleet.run(host, keyring())
    before = write(fleet.known, f"@cert-authority *.invalid {fresh_key(1)}").read_bytes()
    result = trust(fleet, "mine", "", host=host)
    assert ("- mine" in result.out, result.code, fleet.known.read_bytes()) == (False, 1, before)


def test_a_revoked_key_gets_advice_and_no_question(fleet, keyring):
    write(fleet.known, f"@revoked * {keyring().public}")
    result = trust(fleet)
    assert (result.code, "needs a new host key" in result.out) == (1, True)


def test_a_leaked_key_is_offered_no_pin(fleet, keyring, monkeypatch):
    from sshart import check
    from sshart.verify.verdict import WayOut

    monkeypatch.setattr("sshart.verify.advice.is_leaked", lambda key: str(key) == keyring().public)
    (result,) = check([HOST], config=fleet.config, timeout=60)
    assert (result.way_out, result.command) == (WayOut.OTHER, "")


def test_a_fault_in_the_set_up_gets_its_advice_and_no_question(fleet, keyring):
    fleet.known.write_bytes(f"{HOST} {LEAKED}\r\n".encode("utf-16"))
    result = trust(fleet)
    assert (result.code, "sshart audit --fix" in result.out) == (1, True)


def test_a_trusted_host_needs_no_answer(fleet):
    assert trust(fleet, host="clone.invalid").code == 0


def test_a_new_host_on_a_port_gets_a_new_file(keyring, servers, tmp_path):
    server, answers = servers.sshd(keyring()), ["y", "mine"]
    words = ["-F", "none", "-p", server.port, "--known-hosts", tmp_path / "new", "me@127.0.0.1"]
    assert on_a_terminal("trust", *words, answer=lambda _: answers.pop()).code == 0
    assert (tmp_path / "new").read_text() == f"{server.name} {keyring().public}\n"


def test_without_a_terminal_it_asks_nothing(fleet):
    before = fleet.known.read_bytes()
    result = sshart("trust", "-F", fleet.config, HOST, stdin="mine\ny\n")
    assert (result.code, fleet.known.read_bytes()) == (2, before)
    assert "sshart check" in result.err


@pytest.mark.parametrize(("reply", "verdict"), [("mine", "trusted"), ("drop", "refused")])
def test_tidy_has_the_same_dialogue_and_can_drop_the_key(fleet, keyring, reply, verdict):
    write(fleet.known, f"{HOST},clone.invalid {keyring(name='old').public}")
    answers = ["y", reply]
    words = ["hosts", "tidy", "--live", "-F", fleet.config]
    result = on_a_terminal(*words, answer=lambda _: answers.pop())
    assert (result.code, answers, fleet.ssh(HOST)) == (0, [], [verdict])
    assert "stays trusted" not in result.out


def test_a_rotation_ends_with_the_old_key_gone_and_its_other_names_told(fleet, keyring):
    new = ["--expect", keyring().fingerprint(), "--pin"]
    assert fleet.sshart("check", HOST, *new, "--keep").code == 0
    result = fleet.sshart("check", HOST, *new)
    assert (result.code, "stays trusted for 192.0.2.1 and clone.invalid" in result.out) == (0, True)
    assert "already pinned" not in result.out
    fleet.run(HOST, keyring(name="old"))
    assert fleet.ssh(HOST) == ["changed"]


def test_mine_does_not_reach_another_name_that_is_under_a_ca(fleet, keyring):
    fleet.run("shop.example", keyring())
    lines = [f"{HOST},shop.example {keyring(name='old').public}"]
    write(fleet.known, *lines, f"@cert-authority *.example {fresh_key(1)}")
    assert trust(fleet, "mine", "y").code == 0
    assert fleet.ssh(HOST, "shop.example") == ["trusted", "changed"]


def test_a_named_file_is_not_said_to_be_what_ssh_reads(fleet, tmp_path):
    result = trust(fleet, "mine", "y", more=["--known-hosts", tmp_path / "pins"])
    assert (result.code, fleet.ssh(HOST), "ssh now trusts" in result.out) == (0, ["changed"], False)
    assert f"sshart hosts undo --known-hosts {tmp_path / 'pins'}" in result.out
