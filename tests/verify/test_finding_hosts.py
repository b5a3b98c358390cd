"""Hosts without a list made by hand, and hosts that are not up yet."""

import json
import subprocess
import time

import pytest

from sshart import InputError, check, read_targets
from sshart.known_hosts.names import HashedName
from tests.support import fresh_key, sshart, write
from tests.support.fleet import Fleet


def test_all_takes_the_hosts_of_ssh_config_and_of_known_hosts(keyring, servers, tmp_path):
    server = servers.sshd(keyring())
    lines = [f"{HashedName.of('web')} {keyring().public}", f"{server.name} {keyring().public}"]
    lines += [f"{HashedName.of('forgotten')} {fresh_key(1)}", f"*.lan {fresh_key(2)}"]
    hosts = ["Host web", "HostKeyAlias web", "Host new", "HostKeyAlias new", "Host *"]
    files = [f"UserKnownHostsFile {write(tmp_path / 'known', *lines)}", "GlobalKnownHostsFile none"]
    config = write(tmp_path / "config", *hosts, "HostName 127.0.0.1", f"Port {server.port}", *files)
    result = sshart("check", "--all", "-F", config, "--format", "json")
    statuses = {host["target"]: host["status"] for host in result.json["hosts"]}
    assert statuses == {server.name: "trusted", "new": "unknown", "web": "trusted"}
    assert (result.code, result.json["unnamed"], "1 hashed line" in result.err) == (1, 1, True)
    assert "1 hashed line" in sshart("check", "--all", "-F", config, "--quiet").err


def test_all_with_no_host_to_check_is_no_success(tmp_path):
    known = write(tmp_path / "known", f"{HashedName.of('forgotten')} {fresh_key(1)}")
    assert sshart("check", "--all", "-F", "none", "--known-hosts", known).code == 3
    assert sshart("check", "--all", "-F", "none", "--known-hosts", write(known)).code == 2


def test_ansibles_json_gives_each_hosts_address_and_port(tmp_path):
    variables = {
        "web": {"ansible_host": "192.0.2.1", "ansible_port": 2222},
        "six": {"ansible_host": {"__ansible_unsafe": "2001:db8::1"}, "ansible_port": "22"},
        "localhost": {"ansible_connection": "local"},
        "win": {"ansible_connection": "ansible.builtin.winrm"},
    }
    groups = {"all": {"children": ["a"]}, "a": {"hosts": [*variables, "plain.example"]}}
    file = write(tmp_path / "inventory", json.dumps({"_meta": {"hostvars": variables}, **groups}))
    found = [(target.host, target.port) for target in read_targets(file).targets]
    assert found == [("192.0.2.1", 2222), ("2001:db8::1", 22), ("plain.example", None)]


@pytest.mark.parametrize("text", ["{", '{"a": 1}'])
def test_other_json_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="inventory"):
        read_targets(write(tmp_path / "inventory", text))


def test_wait_tries_again_until_a_machine_answers_but_not_a_mismatch(keyring, servers):
    sshd, times = servers.sshd_command(keyring()), []

    def booting(connection):
        times.append(time.monotonic())
        if len(times) > 1:
            subprocess.run(sshd, stdin=connection, stdout=connection, stderr=subprocess.DEVNULL)

    server = servers.serve(booting)
    (result,) = check([str(server)], expect=fresh_key(1), config="none", wait=60, timeout=60)
    assert (result.status, len(times)) == ("mismatch", 2)
    # sshd's penalty for a connection that does not log in lasts one second.
    assert times[1] - times[0] > 1


def test_wait_ends(servers, tmp_path):
    fleet = Fleet(servers, tmp_path)
    fleet.run("down")
    assert fleet.sshart("check", "down", "--wait", "1s").code == 3


def test_a_quiet_report_has_no_pictures_and_a_brief_one_keeps_its_hint(keyring, servers, tmp_path):
    fleet, right = Fleet(servers, tmp_path), keyring().fingerprint()
    fleet.run("web", keyring())
    write(fleet.known, f"web {fresh_key(1)}")
    quiet = fleet.sshart("check", "web", "--quiet")
    assert (right in quiet.out, "sshart trust" in quiet.out, "+--" in quiet.out) == (
        True,
        True,
        False,
    )
    slip = right[:10] + ("A" if right[10] != "A" else "B") + right[11:]
    assert "may be a slip" in fleet.sshart("check", "web", "--no-art", "--expect", slip).out
