"""`hosts tidy` on a laptop's neglected file, through a real terminal."""

import pytest

from sshart import forge_for
from sshart.cli.fleet import Terminal
from sshart.keys import types
from sshart.known_hosts.names import HashedName
from sshart.operations.hosts_tidy import Tidy
from sshart.ssh_config.host_list import as_host_list
from sshart.ssh_config.ssh import Ssh
from tests.support import LEAKED, fresh_key, sshart, write
from tests.support.canned import verdict_on
from tests.support.fleet import Fleet
from tests.support.terminal import on_a_terminal

LIVE = ["web.invalid", "db.invalid", "git.invalid", "ci.invalid", "nas.invalid"]
DEAD = [f"dead{number}.invalid" for number in range(6)]


@pytest.fixture
def laptop(keyring, servers, tmp_path):
    fleet, keys = Fleet(servers, tmp_path), {name: keyring(name=name) for name in LIVE}
    for name in LIVE:
        fleet.run(name, keys[name], *[keyring("ecdsa", name)] * (name == "db.invalid"))
    for name in DEAD:
        fleet.run(name)
    fleet.run("office", keys["nas.invalid"], options=["HostName nas.invalid"])
    jump = f"ProxyJump {DEAD[0]}"
    fleet.run("inner.invalid", keys["web.invalid"], options=[jump])
    web, _, git, ci, nas = (keys[name].public for name in LIVE)
    lines = [
        f"{HashedName.of('web.invalid')} {web}",
        f"web.invalid {web}",
        f"web.invalid {keyring('rsa', bits=1024).public}",
        f"{HashedName.of('db.invalid')} {fresh_key(1)}",
        f"{HashedName.of('db.invalid')} {fresh_key(2, types.ECDSA[256])}",
        f"{HashedName.of('db.invalid')} {fresh_key(3, types.RSA)}",
        f"git.invalid {LEAKED}",
        f"git.invalid {git}",
        f"ci.invalid {ci}{DEAD[5]} {fresh_key(4)}",
        f"nas.invalid {fresh_key(5)}",
        f"nas.invalid {nas}",
        f"NAS.invalid {nas}",
        f"inner.invalid {fresh_key(6)}",
        f"ci.invalid:2222 {fresh_key(7)}",
        "web.invalid 1024 35 " + "7" * 309,
        f"web.invalid {web[:-9]}",
        *(f"{name} {fresh_key(10 + n)}" for n, name in enumerate(DEAD[:3])),
        *(f"{HashedName.of(name)} {fresh_key(20 + n)}" for n, name in enumerate(DEAD[:5])),
        *(f"{HashedName.of(f'forgotten{n}')} {fresh_key(30 + n)}" for n in range(5)),
    ]
    assert len(lines) == 29
    write(fleet.known, *lines)
    return fleet


def tidy(fleet, answer, *options):
    return on_a_terminal("hosts", "tidy", "-F", fleet.config, *options, answer=answer)


def test_one_command_and_a_handful_of_answers_clean_it_and_one_undo_restores_it(laptop, keyring):
    before, screens = laptop.known.read_bytes(), []
    fingerprints = [keyring(name="other").fingerprint(), keyring(name="db.invalid").fingerprint()]

    def answer(screen):
        screens.append(screen)
        if "Expected key (Enter" in screen:
            return fingerprints.pop(0)
        if "drop key 1" in screen:
            return "1" if "does not show key 1" in screen else "2"
        return "y" if "Apply" in screen else "d"

    result = tidy(laptop, answer, "--live")
    # One host is behind a jump host that is down, so there is no verdict on it.
    assert (result.code, len(screens) <= 8) == (3, True), result.out
    assert "inner.invalid could not be checked" in result.out
    assert "mismatch" in screens[1]
    assert fingerprints == []
    assert keyring(name="db.invalid").fingerprint() not in screens[0]
    assert "6 hosts do not answer" in result.out
    assert "office" in result.out
    assert [line for line in result.out.splitlines() if len(line) > 80 and "/" not in line] == []
    assert laptop.ssh(*LIVE) == ["trusted"] * len(LIVE)
    listed = laptop.sshart("hosts", "list", "--format", "json").json["hosts"]
    pinned = {h["name"]: [key["key"] for key in h["keys"] if not key["marker"]] for h in listed}
    # Its jump host is down, so nothing says that it is gone.
    assert pinned.pop("inner.invalid") == [fresh_key(6)]
    assert pinned == {name: [keyring(name=name).public] for name in LIVE}
    assert laptop.sshart("audit", "--fail-on", "note").code == 0
    assert laptop.sshart("hosts", "undo", "--yes").code == 0
    assert laptop.known.read_bytes() == before


@pytest.mark.parametrize("options", [[], ["--live"]])
def test_enter_always_keeps_a_key(laptop, options):
    before = laptop.known.read_bytes()
    assert tidy(laptop, lambda _: "", *options).code == 1
    assert laptop.known.read_bytes() == before
    result = tidy(laptop, lambda screen: "y" if "Apply" in screen else "", *options)
    assert (result.code, "Left for you" in result.out) == (1, True)
    fixed = write(laptop.known.with_name("fixed"))
    fixed.write_bytes(before)
    laptop.sshart("audit", "--fix", "--yes", fixed)
    assert laptop.known.read_text() == fixed.read_text()


def test_hosts_can_be_chosen_one_by_one(servers, tmp_path):
    fleet = Fleet(servers, tmp_path)
    for name in DEAD[:2]:
        fleet.run(name)
    write(fleet.known, f"{DEAD[0]} {fresh_key(0)}", f"{DEAD[1]} {fresh_key(1)}")
    answers = ["what", "c", "drop", "", "y"]
    assert tidy(fleet, lambda _: answers.pop(0), "--live").code == 0
    verdicts = [verdict_on(fresh_key(n), DEAD[n], fleet.known) for n in range(2)]
    assert verdicts == ["unknown", "trusted"]


def test_without_a_terminal_nothing_is_asked_or_changed(laptop):
    before = laptop.known.read_bytes()
    result = sshart("hosts", "tidy", "-F", laptop.config, stdin="d\nd\nd\ny\n")
    assert (result.code, laptop.known.read_bytes()) == (2, before)


def test_a_forges_name_is_given_its_published_keys_offline(tmp_path):
    known, answers = write(tmp_path / "known_hosts", f"github.com {fresh_key(1)}"), ["r", "y"]
    words = "hosts", "tidy", "-F", "none", "--known-hosts", known
    assert on_a_terminal(*words, answer=lambda _: answers.pop(0)).code == 0
    published = str(forge_for("github.com").keys[0])
    verdicts = [verdict_on(key, "github.com", known) for key in (fresh_key(1), published)]
    assert verdicts == ["changed", "trusted"]


def tidy_file(known, answer):
    return on_a_terminal("hosts", "tidy", "-F", "none", "--known-hosts", known, answer=answer)


@pytest.mark.parametrize("dropped", [1, 2])
def test_either_key_of_a_host_under_a_wildcard_can_be_dropped(tmp_path, dropped):
    lines = [f"a.lan.invalid,b.invalid {fresh_key(1)}", f"*.lan.invalid {fresh_key(2)}"]
    known, answers = write(tmp_path / "known_hosts", *lines), [str(dropped), "y"]
    assert tidy_file(known, lambda _: answers.pop(0)).code == 0
    trusted = [n for n in (1, 2) if verdict_on(fresh_key(n), "a.lan.invalid", known) == "trusted"]
    assert trusted == [3 - dropped]
    assert verdict_on(fresh_key(1), "b.invalid", known) == "trusted"


def test_the_preview_says_why_each_line_goes(tmp_path):
    known, answers = tmp_path / "known_hosts", ["1", "y"]
    lines = [
        f"{name}.invalid {fresh_key(n)}\r\n" for name, n in zip("aabb", (1, 1, 2, 3), strict=True)
    ]
    known.write_bytes(before := "".join(lines).encode("utf-16"))
    shown = tidy_file(known, lambda _: answers.pop(0)).out
    assert ("duplicate @@\n-2: a.invalid" in shown, "NUL" in shown) == (True, False), shown
    assert verdict_on(fresh_key(1), "a.invalid", known) == "trusted"
    assert sshart("hosts", "undo", "--yes", "-F", "none", "--known-hosts", known).code == 0
    assert known.read_bytes() == before


def test_ctrl_d_at_the_preview_changes_nothing_and_names_no_option_that_tidy_lacks(tmp_path):
    known = write(tmp_path / "known_hosts", *[f"a.invalid {fresh_key(1)}"] * 2)
    result = tidy_file(known, lambda _: "\x04")
    assert (result.code, "--yes" in result.out, known.read_text().count("\n")) == (2, False, 2)


def test_ctrl_c_while_a_server_is_asked_ends_the_sitting(laptop, keyring, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    options = {"live": True, "timeout": 60, "jobs": 4}
    sitting = Tidy([], as_host_list([]), Ssh(laptop.config), Terminal(), **options)
    finding = next(filter(sitting.can_pin, sitting.audit.findings))
    monkeypatch.setattr("sshart.system.threads.concurrently", interrupt)
    with pytest.raises(KeyboardInterrupt):
        sitting.question(finding)


def test_a_host_is_asked_for_one_fingerprint_and_a_slip_in_it_is_pointed_out(
    keyring, servers, tmp_path
):
    fleet, served, screens = Fleet(servers, tmp_path), keyring("ecdsa"), []
    fleet.run("web.invalid", served)
    write(fleet.known, f"web.invalid {fresh_key(1)}", f"web.invalid {keyring('rsa').public}")
    right = served.fingerprint()
    answers = [right[:20] + ("A" if right[20] != "A" else "B") + right[21:], ""]

    def answer(screen):
        screens.append(screen)
        return answers.pop(0) if answers else ""

    tidy(fleet, answer, "--live")
    assert len(screens) == 2, screens
    assert "ssh needs the ECDSA key" in screens[0]
    assert "slip" in screens[1]


def test_a_finding_about_a_dropped_key_is_not_left_over(keyring, servers, tmp_path):
    fleet = Fleet(servers, tmp_path)
    fleet.run("web.invalid", keyring("ecdsa"))
    write(fleet.known, f"web.invalid {fresh_key(1)}", f"web.invalid {fresh_key(2)}")
    options = {"live": True, "timeout": 60, "jobs": 1}
    sitting = Tidy([], as_host_list([]), Ssh(fleet.config), Terminal(), **options)
    sitting.drop_key(next(f for f in sitting.audit.findings if f.pair and f.related), 0)
    left = [(f.line, "ssh needs" in f.message) for f in sitting.left_over(sitting.plan())]
    assert sorted(left) == [(1, True), (2, False)]


def test_a_line_that_is_commented_out_takes_one_row_and_is_not_shown(tmp_path):
    known = write(
        tmp_path / "known_hosts", f"a.invalid {fresh_key(1)}", f"b hunter2 {fresh_key(2)}"
    )
    shown = tidy_file(known, lambda _: "").out
    assert ("2: commented out (" in shown, "+#" in shown, "hunter2" in shown) == (
        True,
        False,
        False,
    )
