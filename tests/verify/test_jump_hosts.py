"""No hop on the way to a server is accepted unverified, or writes a file."""

import getpass
import re

import pytest

from tests.support import program, run, sshart, write


@pytest.fixture
def chain(keyring, servers, tmp_path):
    """Two jump hosts that the user can log in to, and the server behind them."""
    user = keyring(name="user")
    login = {"AuthorizedKeysFile": f"{user.path}.pub", "PermitRootLogin": "yes", "UsePAM": "yes"}
    pairs = {name: keyring(name=name) for name in ("first", "second", "web")}
    ports = {
        name: servers.sshd(pair, keyring("ecdsa", name), **login).port
        for name, pair in pairs.items()
    }

    def set_up(known_hops, *lines):
        known = write(tmp_path / "known", *(f"{n} {pairs[n].public}" for n in (*known_hops, "web")))
        hosts = [f"Host {name}\nPort {port}\nHostKeyAlias {name}" for name, port in ports.items()]
        shared = ["HostName 127.0.0.1", f"User {getpass.getuser()}", f"IdentityFile {user.path}"]
        shared += [f"UserKnownHostsFile {known}", "GlobalKnownHostsFile /dev/null"]
        shared += ["StrictHostKeyChecking accept-new", "UpdateHostKeys yes", "BatchMode yes"]
        config = tmp_path / "config"
        own = [line.format(config=config) for line in lines]
        return write(config, *own, *hosts, "Host *", *shared), known

    return set_up


ROUTES = {
    "a list": ["Host web", "ProxyJump first,second"],
    "a jump host's own": ["Host web", "ProxyJump second", "Host second", "ProxyJump first"],
    "a command": [
        "Host web",
        "ProxyJump second",
        "Host second",
        "ProxyCommand ssh -F {config} -W %h:%p first",
    ],
}


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("known_hops", [["first", "second"], ["first"], ["second"]], ids=",".join)
def test_each_hop_must_be_known_and_nothing_is_written(chain, route, known_hops):
    config, known = chain(known_hops, *ROUTES[route])
    before = known.read_bytes()
    result = sshart("check", "-F", config, "web", "--timeout", "60", "--wait", "1h")
    assert (result.code, known.read_bytes()) == (0 if len(known_hops) == 2 else 3, before)
    assert ("does not trust the key of the jump host" in result.out) == (len(known_hops) == 1)
    # The real ssh would have pinned the hop, or learnt its other key.
    run(program("ssh"), "-F", config, "web", "true")
    assert known.read_bytes() != before


def test_ssh_arguments_lead_to_the_server_as_they_do_for_ssh(chain):
    config, _ = chain(["first"])
    arguments = ["-F", config, "-J", "first", "-i", "unused", "-l", "ann", "--timeout", "60"]
    assert sshart("check", *arguments, "web").code == 0
    # An -o is for the server alone, and not for its jump host.
    other = sshart("check", *arguments, "-o", "HostKeyAlias=other", "web", "--format", "json")
    (host,) = other.json["hosts"]
    assert (host["status"], host["address"]) == ("unknown", None)
    assert host["command"].endswith("-J first -l ann -o HostKeyAlias=other web")


def test_jump_hosts_may_have_users_and_ports(chain):
    config, _ = chain(["first", "second"])
    port = re.search(r"Host first\nPort (\d+)", config.read_text())[1]
    hops = f"{getpass.getuser()}@first:{port},{getpass.getuser()}@second"
    assert sshart("check", "-F", config, "-J", hops, "web", "--timeout", "60").code == 0


@pytest.mark.parametrize(
    "route", ["ProxyJump {bastion}", "ProxyCommand ssh -F {config} -W %h:%p -q ssh://{bastion}"]
)
def test_a_jump_host_that_refuses_the_login_is_tried_once(keyring, servers, tmp_path, route):
    bastion = servers.sshd(keyring(), AuthorizedKeysFile="none")
    known = write(tmp_path / "known", f"{bastion.name} {keyring().public}")
    route = route.format(bastion=bastion, config=tmp_path / "config")
    lines = ["Host web*", route, "Host *", f"UserKnownHostsFile {known}"]
    config = write(tmp_path / "config", *lines, "BatchMode yes", "LogLevel QUIET")
    result = sshart("check", "-F", config, "web1", "web2", "--jobs", "1", "--wait", "20s")
    assert (result.code, len(bastion.connections)) == (3, 1)


def test_a_circle_of_jump_hosts_is_a_result(chain):
    config, _ = chain([], "Host web second", "ProxyJump first", "Host first", "ProxyJump second")
    result = sshart("check", "-F", config, "web")
    assert (result.code, "in a circle" in result.out) == (3, True)
