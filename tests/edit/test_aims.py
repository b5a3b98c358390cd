"""An edit that exits 0 has met its aim. The real ssh is the judge."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from sshart import EditError, check, parse_key, plan_add, plan_fixes, plan_remove, plan_revoke
from sshart.edit import fix, key_changes
from sshart.edit.inputs import EditRequest
from sshart.edit.plan import Edit
from sshart.keys import types
from sshart.known_hosts.names import HashedName
from sshart.ssh_config.view import SshView
from tests.support import FIXTURES, LEAKED, fresh_key, program, run, sshart, write
from tests.support.canned import verdict_on
from tests.support.openssh import hashed, ssh_verdict
from tests.support.servers import config_for

HOST = "web.test.invalid"
A, B, C = map(fresh_key, (1, 2, 3))
ECDSA = fresh_key(4, types.ECDSA[256])
KINDS = ("ed25519", "ecdsa", "rsa")
CASES = FIXTURES / "edits"


@pytest.fixture
def known(tmp_path):
    return tmp_path / "known_hosts"


def hosts(known, *words, **options):
    return sshart("hosts", *words, "--yes", "-F", "none", "--known-hosts", known, **options)


def machine(keyring, servers, known, name, *lines, kinds=KINDS):
    """An ssh_config that leads every host to the machine with this name's keys."""
    (folder := known.with_name(name)).mkdir(exist_ok=True)
    command = servers.sshd_command(*(keyring(kind, name) for kind in kinds))
    return config_for(folder, command, known, *lines)


@pytest.mark.parametrize("where", ["plain", "hashed", "wildcard", "global file"])
@pytest.mark.parametrize("how", ["pin", "add"])
def test_after_a_rebuild_ssh_refuses_the_old_machine(keyring, servers, known, where, how):
    field = {"hashed": str(HashedName.of(HOST)), "wildcard": "*.invalid"}.get(where, HOST)
    file = known.with_name("global") if where == "global file" else known
    write(file, *(f"{field} {keyring(kind, 'old').public}" for kind in KINDS))
    lines = [f"GlobalKnownHostsFile {known.with_name('global')}"]
    new = machine(keyring, servers, known, "new", *lines)
    key = keyring(name="new")
    if how == "pin":
        result = sshart("check", "-F", new, HOST, "--expect", key.fingerprint(), "--pin")
    else:
        words = ["add", f"{key.path}.pub", "--host", HOST, "--replace", "--yes"]
        result = sshart("hosts", *words, "-F", new)
    assert (result.code, ssh_verdict(new, HOST)) == (0, "trusted"), result
    for kind in KINDS:
        old = machine(keyring, servers, known, "old", *lines, kinds=[kind])
        assert ssh_verdict(old, HOST) != "trusted"
        assert (ssh_verdict(old, "other.invalid") == "trusted") == (where == "wildcard")


def test_keep_pins_a_second_node_behind_one_name(keyring, servers, known):
    write(known, f"{HOST} {keyring(name='one').public}")
    nodes = [machine(keyring, servers, known, name) for name in ("one", "two")]
    claim = keyring(name="two").fingerprint()
    assert check([HOST], expect=claim, pin=True, keep=True, config=nodes[1])[0].ok
    assert [ssh_verdict(node, HOST) for node in nodes] == ["trusted"] * 2


def test_nothing_is_pinned_if_ssh_would_still_refuse(keyring, servers, known):
    config = machine(keyring, servers, known, "new", "HostKeyAlgorithms ssh-ed25519,rsa-sha2-512")
    claims = [keyring(kind, "new").fingerprint() for kind in ("rsa", "ed25519")]
    result = sshart("check", "-F", config, HOST, "--expect", claims[0], "--pin")
    assert (result.code, known.exists(), "ED25519 key" in result.out) == (1, False, True)
    assert check([HOST], expect=claims, pin=True, config=config)[0].ok
    assert ssh_verdict(config, HOST) == "trusted"


def test_a_leaked_key_is_never_pinned(keyring, servers, known, monkeypatch):
    config = machine(keyring, servers, known, "new")
    monkeypatch.setattr("sshart.edit.check.is_leaked", lambda key: key.type is types.ED25519)
    (result,) = check([HOST], expect=keyring(name="new").public, pin=True, config=config)
    assert (result.status, "leaked" in result.reason, known.exists()) == ("not-pinned", True, False)


def test_a_port_gets_its_own_line_though_the_bare_name_covers_it(keyring, servers, known):
    key, config = keyring(name="new").public, machine(keyring, servers, known, "new")
    write(known, f"{HOST} {key}")
    assert check([f"{HOST}:2222"], expect=key, pin=True, config=config)[0].ok
    plan_remove([HOST], config=config).apply()
    assert verdict_on(key, f"[{HOST}]:2222", known) == "trusted"


@pytest.mark.parametrize(
    ("pinned", "name"),
    [
        (f"@cert-authority *.x {A}", "web.x"),
        (f"@cert-authority *.x {A}", str(HashedName.of("web.x"))),
        (f"@cert-authority web.x {A}", "*.x"),
        (f"web.x {ECDSA}", "web.x"),
        (f"{HashedName.of('web.x')} {ECDSA}", "web.x"),
        (f"*.x {ECDSA}", "web.x"),
        (f"web.x {A}", "[web.x]:2222"),
    ],
    ids=range(7),
)
def test_a_host_that_ssh_knows_in_any_way_gains_a_key_only_when_asked(known, pinned, name):
    target = name if name.startswith("[") else "web.x"
    before, lines = write(known, pinned).read_text(), f"{pinned}\n{name} {B}\n"
    result = hosts(known, "add", "-", stdin=lines)
    assert (result.code, known.read_text()) == (1, before)
    assert "--replace" in result.err or name.startswith("|")
    assert "--keep" in result.err
    assert hosts(known, "add", "-", "--keep", stdin=lines).code == 0
    assert verdict_on(B, target, known) == "trusted"
    if not pinned.startswith("@"):
        assert verdict_on(pinned.partition(" ")[2], target, known) == "trusted"


def test_a_host_that_known_hosts_command_knows_gains_no_key(known, tmp_path):
    command = f"KnownHostsCommand {program('echo')} %H {A}"
    config = write(tmp_path / "config", f"UserKnownHostsFile {known}", command)
    assert plan_add(write(tmp_path / "new", f"web {B}"), config=config).refusals


def test_replace_that_cannot_find_the_old_key_is_no_success(known):
    write(known, f"{HashedName.of('web')} {A}")
    result = hosts(known, "add", "-", "--replace", stdin=f"{HashedName.of('web')} {B}\n")
    assert (result.code, verdict_on(A, "web", known)) == (1, "trusted")


def test_a_failed_scan_adds_nothing_and_fails(known):
    assert hosts(known, "add", "-", stdin="# web:22 SSH-2.0-x\n").code == 2


def test_add_takes_a_putty_cache_but_no_table_of_two_keys_nor_an_unchecked_signature(known):
    assert hosts(known, "add", CASES / "current-and-next.md", "--host", "sftp").code == 2
    key = (CASES / "ed25519.pub").read_text().strip()
    assert hosts(known, "add", CASES / "putty-sshhostkeys").code == 0
    assert verdict_on(key, "[127.24.0.1]:24001", known) == "trusted"
    before = known.read_text()
    for more in ([], ["--host", "shell.lab.test"]):
        result = hosts(known, "add", CASES / "signed.known_hosts.asc", *more)
        assert (result.code, known.read_text()) == (2, before)
        assert "gpg --output verified.txt --decrypt" in result.err


def test_revoke_writes_every_named_file_and_tells_of_update_host_keys(known, tmp_path):
    other = write(tmp_path / "other", f"db {A}")
    result = hosts(write(known, f"web {A}"), "revoke", A, "--known-hosts", other)
    assert (result.code, "UpdateHostKeys" in result.out) == (0, True)
    assert (verdict_on(A, "web", known), verdict_on(A, "db", other)) == ("revoked", "revoked")


@pytest.mark.parametrize("way", ["own global file", "StrictHostKeyChecking no"])
def test_revoke_never_says_loses_trust_where_ssh_goes_on(keyring, servers, known, tmp_path, way):
    key = keyring(name="new").public
    write(known, f"db.invalid {key}", f"{HOST} {key}")
    own = [f"GlobalKnownHostsFile {write(tmp_path / 'own', f'{HOST} {key}')}"]
    lines = [*own, "UserKnownHostsFile /dev/null"] if way == "own global file" else [way]
    config = machine(keyring, servers, known, "new", f"Host {HOST}", *lines, kinds=["ed25519"])
    result = sshart("hosts", "revoke", key, "--yes", "-F", config)
    said = run(program("ssh"), "-F", config, "-o", "BatchMode=yes", HOST).err
    assert ("Permission denied" in said, result.code) == (True, 1)
    assert (f"{HOST} loses" in result.out, "db.invalid loses" in result.out) == (False, True)
    assert ssh_verdict(config, "db.invalid") == "revoked"


def test_fix_leaves_update_host_keys_on_for_other_hosts(keyring, servers, known, tmp_path):
    write(known, f"old.invalid {LEAKED}", f"{HOST} {keyring(name='new').public}")
    plan_fixes([known], config="none")[0].apply()
    assert verdict_on(LEAKED, "old.invalid", known) == "revoked"
    user = keyring(name="user")
    pairs = keyring(name="new"), keyring("ecdsa", "new")
    command = servers.sshd_command(*pairs, AuthorizedKeysFile=f"{user.path}.pub", UsePAM="no")
    config = config_for(tmp_path, command, known, "UpdateHostKeys yes", "BatchMode yes")
    assert run(program("ssh"), "-F", config, "-i", user.path, HOST, "sleep 0.5").code == 0
    assert verdict_on(pairs[1].public, HOST, known) == "trusted"


@pytest.mark.parametrize("layout", ["one line", "two lines", "hashed", "a fleet's line"])
@pytest.mark.parametrize("how", ["remove", "add", "pin"])
def test_under_check_host_ip_the_address_loses_the_old_key(keyring, servers, known, layout, how):
    # To ssh this address is not a local one, and yet it leads to 127.0.0.1.
    server, key = servers.sshd(keyring()), keyring().public
    address = f"[::ffff:127.0.0.1]:{server.port}"
    fields = {
        "one line": [f"web,{address}", "clone,192.0.2.1"],
        "two lines": ["web", address, "clone", "192.0.2.1"],
        "hashed": map(HashedName.of, ("web", address, "clone", "192.0.2.1")),
        "a fleet's line": [f"web,{address},clone,192.0.2.1"],
    }[layout]
    write(known, *(f"{field} {A}" for field in fields))
    options = ["HostName ::ffff:127.0.0.1", f"Port {server.port}", "HostKeyAlias web"]
    shared = ["Host *", "CheckHostIP yes", f"UserKnownHostsFile {known}"]
    config = write(known.with_name("config"), "Host web", *options, *shared)
    new = write(known.with_name("new"), f"web {key}")
    if how == "remove":
        plan_remove(["web"], config=config).apply()
    if how == "pin":
        assert check(["web"], expect=key, pin=True, config=config)[0].ok
    else:
        plan_add(new, replace=how == "add", config=config).apply()
    assert ssh_verdict(config, "web") == "trusted"
    assert [verdict_on(A, other, known) for other in ("clone", "192.0.2.1")] == ["trusted"] * 2


def test_the_resolver_is_asked_only_when_a_line_may_be_for_the_address(known, monkeypatch):
    asked = []
    monkeypatch.setattr(key_changes, "_addresses_of", lambda *a: asked.append(a) or ["192.0.2.1"])
    config = write(known.with_name("config"), "CheckHostIP yes", f"UserKnownHostsFile {known}")
    write(known, f"web.invalid {A}", f"db.invalid {A}")
    assert (len(plan_remove(["web.invalid"], config=config).shifts), asked) == (1, [])
    write(known, f"web.invalid {A}", f"192.0.2.1 {A}", f"192.0.2.2 {A}")
    lost = [shift.name for shift in plan_remove(["web.invalid"], config=config).shifts]
    assert sorted(lost) == ["192.0.2.1", "web.invalid"]


def test_runs_of_add_at_once_all_succeed(known):
    write(known, f"first {A}")
    lines = [f"host{number} {fresh_key(number + 10)}" for number in range(6)]
    with ThreadPoolExecutor(6) as pool:
        results = list(pool.map(lambda line: hosts(known, "add", "-", stdin=line), lines))
    assert [result.code for result in results] == [0] * 6
    assert sorted(known.read_text().splitlines()[1:]) == lines


def test_add_stops_if_its_host_was_pinned_meanwhile(known, tmp_path):
    plan = plan_add(write(tmp_path / "new", f"web {A}"), known_hosts=[known], config="none")
    write(known, f"web {B}")
    with pytest.raises(EditError, match="changed meanwhile"):
        plan.apply()
    assert verdict_on(A, "web", known) == "changed"


def test_add_hashes_just_the_hosts_that_ssh_would(known, tmp_path):
    lines = ["Host secret", "HashKnownHosts yes", "Host *", f"UserKnownHostsFile {known}"]
    new = write(tmp_path / "new", f"open {A}", f"secret {B}")
    plan_add(new, config=write(tmp_path / "config", *lines)).apply()
    assert [line[:3] for line in known.read_text().splitlines()] == ["ope", "|1|"]
    assert verdict_on(B, "secret", known) == "trusted"


@pytest.mark.parametrize(
    ("option", "name"), [("Port 22022", "[{}]:22022"), ("HostKeyAlias a", "a")]
)
def test_add_follows_match_final(keyring, servers, known, tmp_path, option, name):
    lines = ["Host nick", f"HostName {HOST}", f"UserKnownHostsFile {tmp_path / 'own'}"]
    config = machine(
        keyring, servers, known, "new", *lines, f"Host {HOST}", option, "Match final all"
    )
    new = write(tmp_path / "lines", f"{name.format(HOST)} {keyring(name='new').public}")
    plan_add(new, config=config).apply()
    assert ssh_verdict(config, "nick") == "trusted"


def test_remove_fails_if_a_global_file_keeps_the_hosts_line(known, tmp_path):
    system = write(tmp_path / "system", f"web {A}")
    lines = f"UserKnownHostsFile {write(known, f'web {A}')}", f"GlobalKnownHostsFile {system}"
    result = sshart("hosts", "remove", "web", "--yes", "-F", write(tmp_path / "config", *lines))
    assert (result.code, known.read_text(), f"{system}:1" in result.out) == (1, "", True)


def test_a_key_is_removed_without_a_name(known, tmp_path):
    write(known, f"a,b {A}", hashed("c", A, tmp_path), f"*.x {A}", f"a {ECDSA}", f"@revoked z {A}")
    assert hosts(known, "remove", "--key", A).code == 0
    assert known.read_text() == f"a {ECDSA}\n@revoked z {A}\n"
    assert hosts(known, "remove").code == 2


def test_hosts_are_removed_by_a_list(known, tmp_path):
    write(known, f"a {A}", f"[b]:2 {A}", f"old {A}")
    listed = write(tmp_path / "list", "a  # old", "b:2")
    assert hosts(known, "remove", "--hosts", write(tmp_path / "empty"), "--key", A).code == 2
    assert (hosts(known, "remove", "--hosts", listed).code, known.read_text()) == (0, f"old {A}\n")


def test_adding_a_ca_takes_few_lines_to_show(known):
    write(known, *(f"host{number}.x {fresh_key(number + 10)}" for number in range(30)))
    result = hosts(known, "add", "-", stdin=f"@cert-authority *.x {A}\n")
    assert "*.x (with 30 known hosts) gains trust" in result.out
    assert len(result.out.splitlines()) == 5


@pytest.mark.parametrize(
    ("lines", "drafted"),
    [([f"a {A}"], []), ([f"a {A}"], [f"a {A}", f"a {B}"]), ([f"a {A}"], [f"a {A}", f"b {B}"])],
    ids=["a loss", "a rival key", "a new host"],
)
def test_the_check_refuses_what_the_aim_does_not_ask_for(known, lines, drafted):
    def draft_changes(session):
        session.first_draft(session.inputs.default_host.files).replace(1, drafted, "test")

    plan = Edit(SshView.without_ssh(), EditRequest([str(write(known, *lines))]), draft_changes).plan
    assert ("not asked for" in plan.refusals[0], plan.fixes) == (True, ())


@pytest.mark.parametrize("lines", [[], [f"a {A}", f"a {B}"]], ids=["a loss", "a rival key"])
def test_fix_writes_no_repair_that_moves_trust(known, monkeypatch, lines):
    def wrong_repair(survey, drafts, kept):
        drafts[str(known)].replace(1, lines, "duplicate")

    monkeypatch.setattr(fix, "_repair_one_stage", wrong_repair)
    with pytest.raises(EditError, match="not asked for"):
        plan_fixes([write(known, f"a {A}")], config="none")


@pytest.mark.parametrize("scan", ["same keys", "new keys"])
def test_replacing_from_a_hashed_scan_hashes_in_proportion(known, monkeypatch, scan):
    tries, find, count = [], HashedName.find, 2000
    keys = [fresh_key(number) for number in range(2 * count)]
    write(known, *(f"h{number} {keys[number]}" for number in range(count)))
    new = keys[:count] if scan == "same keys" else keys[count:]
    lines = [f"{HashedName.of(f'h{number}')} {key}" for number, key in enumerate(new)]
    monkeypatch.setattr(HashedName, "find", lambda s, n: tries.append(len(n)) or find(s, n))
    source = write(known.with_name("scan"), *lines)
    plan = plan_add(source, replace=True, known_hosts=[known], config="none")
    plan.apply()
    assert (plan.shortfalls, sum(tries) < 4 * count) == ((), True)
    assert verdict_on(new[77], "h77", known) == "trusted"
    assert (verdict_on(keys[77], "h77", known) == "trusted") == (scan == "same keys")


def test_revoking_a_fingerprint_from_a_hosts_own_file(known, tmp_path):
    own = write(tmp_path / "own", f"lab {A}")
    lines = ["Host lab", f"UserKnownHostsFile {own}", "Host *", f"UserKnownHostsFile {known}"]
    config = write(tmp_path / "config", *lines, f"GlobalKnownHostsFile {os.devnull}")
    plan = plan_revoke(str(parse_key(A).fingerprint()), config=config)
    plan.apply()
    assert ([shift.name for shift in plan.shifts], plan.shortfalls) == (["lab"], ())
    assert verdict_on(A, "lab", own) == "revoked"
