"""The hosts of an Ansible inventory keep their names, and each gets a result."""

import json

import pytest

from sshart import read_targets
from tests.support import FIXTURES, sshart, write
from tests.support.platforms import posix_only

pytestmark = posix_only


def inventory(folder, **hosts):
    document = {"_meta": {"hostvars": hosts}, "ungrouped": {"hosts": list(hosts)}}
    return write(folder / "hosts.json", json.dumps(document))


def checked(*arguments):
    result = sshart("check", "--format", "json", *arguments)
    return result.code, {host["target"]: host for host in result.json["hosts"]}


def test_the_shared_inventory_gives_four_results_by_name(keyring, servers, tmp_path):
    proxy = " ".join(servers.sshd_command(keyring()))
    config = write(tmp_path / "config", f"ProxyCommand {proxy}", "UserKnownHostsFile /dev/null")
    _, hosts = checked("-F", config, "--hosts", FIXTURES / "cases/inventory.json")
    assert {name: host["status"] for name, host in hosts.items()} == {
        "web7": "unknown",
        "legacy": "unknown",
        "templated": "cannot-tell",
        "own-file": "unknown",
    }
    assert hosts["legacy"]["name"] == "[127.0.7.2]:2222"
    assert "UserKnownHostsFile=deploy/known_hosts" in hosts["own-file"]["command"]


def test_a_record_counts_for_a_host_by_its_name_in_the_inventory(keyring, servers, tmp_path):
    pairs = {"web7": keyring(), "db": keyring(name="other")}
    places = {
        name: {"ansible_host": "127.0.0.1", "ansible_port": servers.sshd(pair).port}
        for name, pair in pairs.items()
    }
    arguments = ["-F", "none", "--hosts", inventory(tmp_path, **places), "--expect"]
    right = write(tmp_path / "right", *(f"{name} {pair.public}" for name, pair in pairs.items()))
    assert checked(*arguments, right)[0] == 0
    wrong = write(tmp_path / "wrong", *(f"{name} {keyring().public}" for name in pairs))
    code, hosts = checked(*arguments, wrong)
    assert (code, hosts["web7"]["status"], hosts["db"]["status"]) == (1, "match", "mismatch")


def test_a_hosts_own_arguments_decide_which_file_is_read(keyring, servers, tmp_path):
    server = servers.sshd(keyring())
    known = write(tmp_path / "known", f"{server.name} {keyring().public}")
    place = {"ansible_host": "127.0.0.1", "ansible_port": server.port}
    own = place | {"ansible_ssh_common_args": f"-o UserKnownHostsFile={known}"}
    config = write(tmp_path / "config", "UserKnownHostsFile /dev/null")
    _, hosts = checked("-F", config, "--hosts", inventory(tmp_path, own=own, usual=place))
    assert (hosts["own"]["status"], hosts["usual"]["status"]) == ("trusted", "unknown")


@pytest.mark.parametrize(
    "variables",
    [
        {"ansible_host": "{{ address }}"},
        {"ansible_port": "{{ port }}"},
        {"ansible_connection": "teleport"},
        {"ansible_ssh_common_args": "-o ProxyJump={{ bastion }}"},
    ],
    ids=str,
)
def test_a_host_that_cannot_be_followed_stops_no_other(keyring, servers, tmp_path, variables):
    server = servers.sshd(keyring())
    known = write(tmp_path / "known", f"{server.name} {keyring().public}")
    fine = {"ansible_host": "127.0.0.1", "ansible_port": server.port}
    hosts = inventory(tmp_path, odd=fine | variables, fine=fine)
    code, found = checked("-F", "none", "--known-hosts", known, "--hosts", hosts)
    assert (code, found["odd"]["status"], found["fine"]["status"]) == (3, "cannot-tell", "trusted")


def test_the_user_is_taken_with_ansibles_precedence(tmp_path):
    hosts = inventory(tmp_path, web={"ansible_user": "me", "ansible_ssh_user": "you"})
    assert [target.user for target in read_targets(hosts).targets] == ["you"]
