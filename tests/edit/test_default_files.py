"""Every command has one default set of files, and no edit loses or leaks what they hold."""

import pytest

from sshart import KnownHosts, LimitError, audit_files, list_hosts, plan_hash, plan_remove
from sshart.known_hosts.names import HashedName
from tests.support import FIXTURES, LEAKED, fresh_key, sshart, write
from tests.support.openssh import keygen

A, B, C = map(fresh_key, range(3))


@pytest.fixture(params=["work", "%h.hosts"])
def config(request, tmp_path):
    """`work.invalid` reads a file of its own, which is `own(config)`."""
    write(tmp_path / "usual", f"web {A}")
    lines = ["Host work.invalid", f"UserKnownHostsFile {tmp_path / request.param}", "Host *"]
    files = [f"UserKnownHostsFile {tmp_path / 'usual'}", "GlobalKnownHostsFile /dev/null"]
    write(tmp_path / request.param.replace("%h", "work.invalid"))
    return write(tmp_path / "config", *lines, *files)


def own(config):
    return min(config.parent.glob("work*"))


def rules(config):
    return [finding.rule for finding in audit_files(config=config).findings]


def test_a_file_that_only_some_hosts_read_is_audited_listed_and_hashed(config):
    write(own(config), f"work.invalid {LEAKED}")
    assert rules(config) == ["leaked-key"]
    assert [host.name for host in list_hosts(config=config).hosts] == ["web", "work.invalid"]
    plan_hash(config=config).apply()
    assert "work.invalid" not in own(config).read_text()
    assert keygen("-F", "work.invalid", "-f", own(config)).code == 0


def test_files_that_ssh_never_reads_together_do_not_conflict(config):
    write(own(config), f"web {B}")
    assert rules(config) == []


def test_a_revocation_in_the_usual_file_hides_no_leak_in_another(config):
    write(config.with_name("usual"), f"@revoked * {LEAKED}")
    write(own(config), f"work.invalid {LEAKED}")
    assert rules(config) == ["leaked-key"]


def test_a_folder_is_audited_file_by_file_without_its_backups(tmp_path):
    for user, lines in {"ann": [f"@revoked * {LEAKED}", f"a {A}"], "bob": [f"a {LEAKED}"]}.items():
        (tmp_path / user).mkdir()
        write(tmp_path / user / "known_hosts", *lines)
        write(tmp_path / user / "known_hosts.old", f"old {LEAKED}")
    (finding,) = sshart("audit", "-F", "none", tmp_path, "--format", "json").json["findings"]
    assert (finding["rule"], finding["file"]) == ("leaked-key", str(tmp_path / "bob/known_hosts"))


def test_a_folders_fix_names_the_folder_and_then_its_own_undo(tmp_path):
    files = [write(tmp_path / f"{name}.known_hosts", *[f"{name} {A}"] * 2) for name in "xy"]
    audit = ["audit", "-F", "none", "."]
    assert "--fix .\n" in sshart(*audit, cwd=tmp_path).out
    fixed = sshart(*audit, "--fix", "--yes", cwd=tmp_path)
    assert [file.read_text().count(A) for file in files] == [1, 1]
    undo = fixed.err.partition("run: sshart ")[2].split()
    assert sshart(*undo, "-F", "none", "--yes", cwd=tmp_path).code == 0
    assert [file.read_text().count(A) for file in files] == [2, 2]


@pytest.mark.parametrize("name", ["known_hosts", "authorized_keys"])
def test_a_folders_file_with_only_a_damaged_key_is_not_passed_over(tmp_path, name):
    write(tmp_path / "id.pub", A)
    damaged = write(tmp_path / name, "web ssh-ed25519 AAAAxx")
    result = sshart("audit", "-F", "none", tmp_path, "--format", "json")
    assert (result.code, {each["file"] for each in result.json["findings"]}) == (1, {str(damaged)})


def test_an_empty_list_of_names_is_no_host(config):
    assert not plan_remove([], key=A, config=config).fixes
    assert plan_remove(key=A, config=config).fixes


@pytest.mark.parametrize("spelling", ["{path}:2", "usual:2"])
@pytest.mark.parametrize(
    "hosts", ["db,10.0.0.2", "*.lan", str(HashedName.of("gone"))], ids=range(3)
)
def test_a_line_is_removed_by_its_place(config, spelling, hosts):
    path = write(config.with_name("usual"), f"web {A}", f"{hosts} {B}", f"db {C}")
    result = sshart("hosts", "remove", spelling.format(path=path), "-F", config, "--yes")
    assert (result.code, path.read_text()) == (0, f"web {A}\ndb {C}\n")
    assert ("may now fall back" in result.out) == hosts.startswith("|")


@pytest.mark.parametrize("place", ["usual:1", "usual:2", "usual:3", "missing:1"])
def test_a_place_without_a_pin_is_an_error(config, place):
    path = write(config.with_name("usual"), "# a comment", f"@revoked * {A}")
    before = path.read_text()
    result = sshart("hosts", "remove", path.parent / place, "-F", config, "--yes")
    assert (result.code, path.read_text()) == (2, before)


def test_removing_a_bare_name_points_at_the_line_for_its_port():
    file = FIXTURES / "edits/only-a-port.known_hosts"
    plan = plan_remove(["192.0.2.1"], known_hosts=[file], config="none")
    assert any(note.startswith(f"{file}:1 is for [192.0.2.1]:2222") for note in plan.notes)


@pytest.mark.parametrize("command", ["audit --fix", "hosts hash", "hosts remove web"])
def test_no_edit_copies_a_pasted_private_key(keyring, config, command):
    secret = keyring().path.read_text()
    write(config.with_name("usual"), f"web {A}", f"web {A}", secret)
    files = {file: file.read_bytes() for file in config.parent.iterdir()}
    result = sshart(*command.split(), "-F", config, "--yes")
    assert result.code != 0
    assert secret.split()[5] not in result.out + result.err
    assert {file: file.read_bytes() for file in config.parent.iterdir()} == files


def test_an_answer_does_not_depend_on_earlier_questions():
    text = {"known": f"{HashedName.of('web')} {A}\n{HashedName.of('db')} {B}\n"}
    known = KnownHosts(text, ["db"])
    before = [list(known.patterns(entry)) for entry in known.entries]
    assert [entry.line for entry in known.lookup("web")] == [1]
    assert [list(known.patterns(entry)) for entry in known.entries] == before
    assert list(known.revealed.values()) == ["db"]


@pytest.mark.parametrize(("count", "is_refused"), [(1000, False), (1001, True)])
def test_the_limit_on_one_names_keys(config, count, is_refused):
    write(config.with_name("usual"), *(f"web {fresh_key(seed)}" for seed in range(count)))
    if is_refused:
        with pytest.raises(LimitError, match="1,000 keys"):
            plan_remove(["web"], config=config)
    else:
        assert len(plan_remove(["web"], config=config).shifts) == count
