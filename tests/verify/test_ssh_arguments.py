"""ssh's arguments mean to sshart what they mean to ssh."""

import pytest

from tests.support import program, run, sshart, write
from tests.support.platforms import posix_only

pytestmark = posix_only


@pytest.fixture
def two(keyring, servers, tmp_path):
    """An ssh_config, the port of a server that it trusts, and that of one that it does not."""
    known, unknown = servers.sshd(keyring()), servers.sshd(keyring(name="other"))
    file = write(tmp_path / "known", f"{known.name} {keyring().public}")
    lines = ["HostName 127.0.0.1", f"UserKnownHostsFile {file}", "GlobalKnownHostsFile none"]
    return write(tmp_path / "config", *lines), known.port, unknown.port


@pytest.mark.parametrize(
    "line",
    [
        "-p {a} -o Port={b} web",
        "-o Port={a} -p {b} web",
        "-p {a} -p {b} web",
        "-p{a} ssh://web:{b}",
        "ssh://web:{a} -p {b}",
        "-vAp {a} -D 1080 -L 80:localhost:80 web -oport={b}",
    ],
)
@pytest.mark.parametrize("is_swapped", [False, True])
def test_the_port_is_the_one_that_ssh_takes(two, line, is_swapped):
    config, known, unknown = two
    first, second = (unknown, known) if is_swapped else (known, unknown)
    words = ["-F", config, *line.format(a=first, b=second).split()]
    (port,) = [
        row for row in run(program("ssh"), "-G", *words).out.split("\n") if row[:5] == "port "
    ]
    result = sshart("check", "--format", "json", *words)
    (host,) = result.json["hosts"]
    assert (f"port {host['port']}", result.code) == (port, int(host["port"] == unknown))


@pytest.mark.parametrize("line", ["-l you me@web", "me@web -l you", "-o User=you -l me web"])
def test_the_user_is_the_one_that_ssh_takes(two, line):
    config, known, unknown = two
    write(
        config, "Match user you", f"Port {known}", "Host *", f"Port {unknown}", config.read_text()
    )
    words = ["-F", config, *line.split()]
    is_you = "user you\n" in run(program("ssh"), "-G", *words).out
    assert sshart("check", *words).code == (0 if is_you else 1)


def test_trust_takes_a_whole_ssh_line_and_none_of_it_takes_effect(reader, keyring):
    reader.serve("web.example.org", keyring())
    marker = reader.home / "ran"
    line = f"ssh -v -A -D 1 -t me@web.example.org touch {marker} --keep -p 1"
    result = reader.converse(f"sshart trust --mine {line}", None)
    assert (result.code, reader.ssh("web.example.org"), marker.exists()) == (0, ["trusted"], False)


@pytest.mark.parametrize("format", ["text", "json"])
def test_a_proxy_command_is_kept_out_of_the_advice(two, keyring, servers, format):
    config, _, _ = two
    proxy = " ".join(["env", "PASSWORD=hunter2", *servers.sshd_command(keyring(name="other"))])
    result = sshart("check", "-F", config, "-o", f"ProxyCommand={proxy}", "web", "--format", format)
    assert (result.code, "ProxyCommand=VALUE" in result.out) == (1, True)
    assert "hunter2" not in result.out + result.err


def test_a_shells_complaint_does_not_repeat_a_password(two):
    result = sshart("check", "-F", two[0], "-o", "ProxyCommand=PASSWORD=hunter2 true", "web")
    assert (result.code, "hunter2" in result.out + result.err) == (3, False)


def test_a_user_may_have_a_windows_domain(two):
    assert sshart("check", "-F", two[0], "-p", two[1], "-l", "CORP\\alice", "web").code == 0


def test_an_option_that_ssh_lacks_is_refused(two):
    result = sshart("check", "-F", two[0], "-z", "web")
    assert (result.code, "has an option -z" in result.err) == (2, True)
