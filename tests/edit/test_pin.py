"""`check --expect` and `--pin` on fleets, rotations and aliases."""

import os
import signal

import pytest

from sshart import InputError, Watch, check
from sshart.edit import plan as plan_module
from tests.support import fresh_key, program, run, sshart, write
from tests.support.canned import verdict_on
from tests.support.openssh import ssh_verdict
from tests.support.servers import config_for

HOST = "web.test.invalid"


def pin(targets, known, claim, **options):
    options = {"config": "none", "known_hosts": [known] if known else [], **options}
    return check(list(map(str, targets)), expect=claim, pin=True, **options)


@pytest.fixture
def two(keyring, servers):
    return [servers.sshd(keyring(name=name)) for name in "ab"]


def lines_for(servers, keyring, names):
    return "".join(
        f"{s.name} {keyring(name=n).public}\n" for s, n in zip(servers, names, strict=True)
    )


def test_swapped_keys_are_a_mismatch_and_are_not_pinned(keyring, two, tmp_path):
    known = tmp_path / "known"
    assert [r.status for r in pin(two, known, lines_for(two, keyring, "ba"))] == ["mismatch"] * 2
    assert not known.exists()
    known.write_text(lines_for(two, keyring, "ba"))
    assert [r.status for r in pin(two, known, lines_for(two, keyring, "ab"))] == ["match"] * 2
    assert set(known.read_text().splitlines()) == set(lines_for(two, keyring, "ab").splitlines())


def test_records_for_another_name_never_match(keyring, two):
    claim = f"other.invalid {keyring(name='a').public}"
    (alone,) = check([str(two[0])], expect=claim, config="none")
    assert (alone.status, "other.invalid" in alone.reason) == ("mismatch", True)


def test_a_claim_counts_under_any_name_of_the_target(keyring, servers, tmp_path):
    lines = ["Host nick", f"HostName {HOST}", "HostKeyAlias filed"]
    config = config_for(tmp_path, servers.sshd_command(keyring()), "/dev/null", *lines)
    for name in ("nick", HOST, "filed"):
        claim = f"{name} {keyring().public}\nmore.invalid {fresh_key(1)}"
        assert check(["nick"], expect=claim, config=config)[0].status == "match"


def test_what_ssh_said_of_the_connection_in_doubt_is_refused(keyring, servers, tmp_path):
    known = write(tmp_path / "known", f"{HOST} {fresh_key(1)}")
    config = config_for(tmp_path, servers.sshd_command(keyring()), known, "BatchMode yes")
    warning = run(program("ssh"), "-F", config, HOST).err
    assert keyring().fingerprint() in warning
    with pytest.raises(InputError):
        check([HOST], expect=warning, pin=True, config=config)


@pytest.mark.parametrize(
    ("claimed", "connections"),
    [(["ecdsa"], 1), (["rsa", "ed25519"], 2), (["rsa", "ecdsa", "ed25519"], 3)],
)
def test_it_fetches_only_what_the_claim_names(keyring, servers, claimed, connections):
    server = servers.sshd(keyring(), keyring("ecdsa"), keyring("rsa"))
    claim = "\n".join(keyring(kind).public for kind in claimed)
    assert check([str(server)], expect=claim, config="none")[0].ok
    assert len(server.connections) == connections


def test_it_stops_at_a_fingerprints_key_or_at_a_mismatch(keyring, servers):
    server = servers.sshd(keyring(), keyring("ecdsa"), keyring("rsa"))
    assert check([str(server)], expect=keyring().fingerprint(), config="none")[0].ok
    assert not check(
        [str(server)], expect=f"{fresh_key(1)}\n{keyring('rsa').public}", config="none"
    )[0].ok
    assert len(server.connections) == 2


@pytest.mark.parametrize("name", ["own", "bare"])
@pytest.mark.parametrize(("is_pinned", "is_claimed"), [(True, False), (True, True), (False, True)])
def test_a_next_key_stays_only_if_claimed(keyring, servers, tmp_path, name, is_pinned, is_claimed):
    server, upcoming = servers.sshd(keyring()), keyring(name="next").public
    host = server.name if name == "own" else "127.0.0.1"
    known = write(
        tmp_path / "known", f"{host} {upcoming}", *[f"{host} {keyring().public}"] * is_pinned
    )
    before = known.read_text()
    assert pin([server], known, "\n".join([keyring().public, *[upcoming] * is_claimed]))[0].ok
    assert known.read_text().startswith(before) == (is_claimed or name == "bare")
    assert verdict_on(keyring().public, server.name, known) == "trusted"
    assert (verdict_on(upcoming, server.name, known) == "trusted") == is_claimed


@pytest.mark.parametrize("second", ["claimed", "unclaimed", "down"])
def test_nodes_that_share_an_alias_keep_each_others_keys(keyring, servers, two, tmp_path, second):
    ports = [two[0].port, servers.closed().port if second == "down" else two[1].port]
    lines = [line for n, port in enumerate(ports) for line in (f"Host node{n}", f"Port {port}")]
    config = write(tmp_path / "config", *lines, "Host *", "HostName 127.0.0.1", "HostKeyAlias pool")
    keys = [keyring(name=name).public for name in "ab"]
    known = write(tmp_path / "known", f"pool {keys[1]}")
    pin(
        ["node0", "node1"],
        known,
        "\n".join(keys if second == "claimed" else keys[:1]),
        config=config,
    )
    assert known.read_text() == f"pool {keys[1]}\npool {keys[0]}\n"


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize(
    ("option", "status"),
    [
        ("KnownHostsCommand /bin/echo @revoked * %t %K", "revoked"),
        ("RevokedHostKeys {key}.pub", "revoked"),
        ("KnownHostsCommand /bin/false", "not-pinned"),
    ],
)
def test_a_key_that_may_be_revoked_is_never_pinned(
    keyring, servers, tmp_path, option, status, is_named
):
    known = tmp_path / "known"
    option = option.format(key=keyring().path)
    config = config_for(tmp_path, servers.sshd_command(keyring()), known, option)
    (result,) = pin([HOST], is_named and known, keyring().public, config=config)
    assert (result.status, known.exists()) == (status, False)


def test_it_says_when_the_old_key_stays_trusted_for_the_address(keyring, servers, tmp_path):
    server = servers.sshd(keyring())
    config = write(tmp_path / "config", "HostName 127.0.0.1", "HostKeyAlias web")
    known = write(tmp_path / "known", f"web {fresh_key(1)}", f"{server.name} {fresh_key(1)}")
    (result,) = pin([f"web:{server.port}"], known, keyring().public, config=config)
    assert [note for note in result.notes if f"stays trusted for {server.name}" in note]


def test_a_relative_second_file_is_not_glued_to_the_first(keyring, servers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    config = config_for(
        tmp_path, servers.sshd_command(keyring()), "", f"UserKnownHostsFile {tmp_path}/one two"
    )
    config.write_text(config.read_text().replace('UserKnownHostsFile ""\n', ""))
    assert pin([HOST], None, keyring().public, config=config)[0].ok
    assert (tmp_path / "one").exists()
    assert ssh_verdict(config, HOST) == "trusted"


def fleet_config(two, tmp_path, second_file):
    lines = [f"Host a\nPort {two[0].port}\nUserKnownHostsFile {tmp_path}/known"]
    lines += [f"Host b\nPort {two[1].port}\nUserKnownHostsFile {second_file}"]
    return write(tmp_path / "config", *lines, "Host *", "HostName 127.0.0.1")


@pytest.mark.parametrize("file", ["/dev/null", "none", "{folder}/id.pub/known", "{folder}/id.pub"])
def test_one_hosts_file_is_its_own_trouble(keyring, two, tmp_path, file):
    write(tmp_path / "id.pub", fresh_key(1))
    config = fleet_config(two, tmp_path, file.format(folder=tmp_path))
    claim = write(tmp_path / "claim", lines_for(two, keyring, "ab"))
    result = sshart("check", "-F", config, "a", "b", "--expect", claim, "--pin", "--format", "json")
    first, second = result.json["hosts"]
    assert (result.code, first["status"], second["status"]) == (1, "match", "not-pinned")
    assert (first["notes"], second["notes"]) == (
        [f"pinned the ED25519 key in {tmp_path}/known"],
        [],
    )


def test_each_file_is_written_once_and_ctrl_c_waits_for_the_report(
    keyring, two, tmp_path, monkeypatch
):
    class Keeping(Watch):
        def interrupt(self):
            self.interrupted = True

    written, edit, watch = [], plan_module.edit_file, Keeping()

    def interrupted_edit(path, change, **options):
        os.kill(os.getpid(), signal.SIGINT)
        written.append(path)
        return edit(path, change, **options)

    monkeypatch.setattr(plan_module, "edit_file", interrupted_edit)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    results = pin(two, tmp_path / "known", lines_for(two, keyring, "ab"), watch=watch)
    signal.signal(signal.SIGINT, previous)
    assert (len(written), watch.interrupted) == (1, True)
    assert [result.notes for result in results] == [
        (f"pinned the ED25519 key in {written[0]}",)
    ] * 2


def test_a_revocation_written_meanwhile_counts(keyring, two, tmp_path, monkeypatch):
    known, edit = write(tmp_path / "known", f"x {fresh_key(1)}"), plan_module.edit_file

    def overtaken(path, change, **options):
        write(known, f"@revoked * {keyring(name='a').public}")
        return edit(path, change, **options)

    monkeypatch.setattr(plan_module, "edit_file", overtaken)
    results = {r.scan.name: r.status for r in pin(two, known, lines_for(two, keyring, "ab"))}
    assert results == {two[0].name: "revoked", two[1].name: "match"}
    assert known.read_text().splitlines()[1:] == [f"{two[1].name} {keyring(name='b').public}"]


def test_a_certificate_for_a_second_key_of_the_type(keyring, servers, tmp_path):
    second = keyring.certified(keyring(name="b"), keyring(name="ca"), "-h")
    known = write(tmp_path / "known", f"{HOST} {keyring().public}")
    command = servers.sshd_command(keyring(), second)
    config = config_for(tmp_path, command, known, "HostKeyAlgorithms ssh-ed25519")
    results = [pin([HOST], None, pair.public, config=config)[0] for pair in (keyring(), second)]
    assert [result.status for result in results] == ["match", "mismatch"]
    assert ssh_verdict(config, HOST) == "trusted"
