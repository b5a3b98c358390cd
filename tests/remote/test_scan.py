import getpass
import os
import shlex
import signal
import subprocess
import time
from base64 import b64decode, b64encode

import pytest

from sshart import scan
from sshart.keys.wire import string
from tests.support import SSHART, fresh_key, program, run, sshart, write
from tests.support.dsa import DsaKey
from tests.support.openssh import if_dsa, keygen
from tests.support.servers import config_for


def scan_one(server, **options):
    (result,) = scan([str(server)], config="none", **options)
    return result


def served(result):
    return [str(found.key) for found in result.keys if found.proved]


def command(*arguments, **options):
    return sshart("scan", "-F", "none", *arguments, **options)


def test_every_key_and_certificate_politely(keyring, servers):
    pairs = [keyring("rsa"), *(keyring("ecdsa", bits=bits) for bits in (256, 384, 521))]
    pairs.append(keyring.certified(keyring(), keyring(name="ca"), "-h", "-n", "web"))
    server = servers.sshd(*pairs)
    result = scan_one(server)
    certificate = " ".join(pairs[-1].certificate_path.read_text().split()[:2])
    assert (result.status, served(result)) == (
        "ok",
        [*(pair.public for pair in pairs), certificate],
    )
    assert server.connections == [1] * 6
    text = command(server, "-E", "md5").out
    assert all(pair.fingerprint("md5") in text for pair in pairs)
    assert "host certificate for web" in text


def test_names_for_one_server_share_one_visit(keyring, servers):
    server = servers.sshd(keyring())
    results = scan([f"user{n}@{server}" for n in range(12)], config="none")
    assert [served(result) for result in results] == [[keyring().public]] * 12
    assert server.connections == [1]


@pytest.mark.parametrize(
    "options",
    [
        *(
            {"KexAlgorithms": f"diffie-hellman-{name}"}
            for name in (
                "group1-sha1",
                "group14-sha1",
                "group-exchange-sha1",
                "group14-sha256",
                "group-exchange-sha256",
                "group16-sha512",
                "group18-sha512",
            )
        ),
        *({"KexAlgorithms": f"ecdh-sha2-nistp{bits}"} for bits in (256, 384, 521)),
        {"KexAlgorithms": "curve25519-sha256"},
        {"KexAlgorithms": "curve25519-sha256@libssh.org"},
        {"Ciphers": "chacha20-poly1305@openssh.com"},
        {"Ciphers": "aes128-ctr", "MACs": "umac-64-etm@openssh.com"},
        {"Ciphers": "3des-cbc", "MACs": "umac-128@openssh.com"},
        {"HostKeyAlgorithms": "ssh-rsa"},
        {"HostKeyAlgorithms": "rsa-sha2-256"},
    ],
    ids=lambda options: ",".join(options.values()),
)
def test_servers_with_one_way_in(keyring, servers, options):
    result = scan_one(servers.sshd(keyring("rsa"), **options))
    assert (result.status, served(result)) == ("ok", [keyring("rsa").public])


@pytest.mark.parametrize("software", ["paramiko", *if_dsa("sshd")])
def test_a_server_with_only_dsa(keyring, servers, software):
    if software == "sshd":
        server = servers.sshd(keyring("dsa"), HostKeyAlgorithms="ssh-dss")
        public = keyring("dsa").public
    else:
        server = servers.paramiko({"ssh-dss": (key := DsaKey())})
        public = f"ssh-dss {b64encode(key.asbytes()).decode()}"
    result = scan_one(server)
    assert (result.status, served(result)) == ("ok", [public])


def test_dropbear(servers):
    server, keys = servers.dropbear("rsa", "ecdsa", "ed25519")
    assert served(scan_one(server)) == keys


def test_tinysshd(servers):
    server, key = servers.tinysshd()
    assert served(scan_one(server)) == [key]


def test_ipv6(keyring, servers):
    server = servers.sshd(keyring(), address="::1")
    result = command(f"[::1]:{server.port}", "--format", "known_hosts")
    assert result.out == f"[::1]:{server.port} {keyring().public}\n"


def test_known_hosts_and_sshfp_match_openssh(keyring, servers):
    pairs = [
        keyring("rsa"),
        keyring("ecdsa"),
        keyring.certified(keyring(), keyring(name="ca"), "-h"),
    ]
    server = servers.sshd(*pairs)
    theirs = run(program("ssh-keyscan"), "-p", server.port, "127.0.0.1").out.splitlines()
    ours = command(server, "--format", "known_hosts").out.splitlines()
    assert sorted(ours) == sorted(line for line in theirs if not line.startswith("#"))
    records = "".join(keygen("-r", "127.0.0.1", "-f", f"{pair.path}.pub").out for pair in pairs)
    assert command(server, "--format", "sshfp") == (0, records, "")


def test_an_unprovable_key_is_marked_and_never_written(keyring, servers):
    server = servers.sshd(keyring(), KexAlgorithms="sntrup761x25519-sha512@openssh.com")
    result = command(server, "--format", "json")
    assert result.code == 3
    assert [(k["key"], k["proved"]) for k in result.json["hosts"][0]["keys"]] == [
        (keyring().public, False)
    ]
    for format in ("known_hosts", "sshfp"):
        assert command(server, "--format", format)[:2] == (3, "")


def test_a_type_without_a_verifier_is_unproved(keyring, servers):
    server = servers.impostor(keyring(), string(b"ssh-ed448") + string(bytes(57)), "ssh-ed448")
    result = scan_one(server)
    assert (result.status, [found.key.name for found in result.keys]) == ("unproved", ["ssh-ed448"])
    assert command(server).code == 3


def test_bad_servers_each_get_a_cause_and_spoil_nothing(keyring, servers):
    banner = b"SSH-2.0-x\r\n"
    ignored = (12).to_bytes(4) + b"\6\2" + bytes(10)
    causes = {
        servers.closed(): "connection refused",
        servers.silent(): "timed out after 2 s",
        servers.repeating(b"SSH-2.0-", b"x", 0.05): "timed out after 2 s",
        servers.repeating(banner + (4092).to_bytes(4), b"\0", 0.05): "timed out after 2 s",
        servers.repeating(b"", b"x" * 1000): "not an SSH server",
        servers.repeating(b"", b"line\n"): "not an SSH server",
        servers.repeating(banner, ignored * 100): "more than 256 KiB",
        servers.repeating(banner + b"\x7f\xff\xff\xfc", bytes(4096)): "more than 256 KiB",
        servers.saying(b""): "closed the connection",
        servers.saying(banner): "closed the connection",
        servers.saying(banner + b"\xff" * 64): "broke the SSH protocol",
        servers.saying(
            banner + (28).to_bytes(4) + b"\4\1" + bytes(4) + string(b"\x1b[2Jbye") + bytes(11)
        ): "\\033[2Jbye",
        servers.saying(b"HTTP/1.1 400 Bad Request\r\n\r\n"): "an HTTP server",
        servers.saying(b"220 mail ready\r\n"): "not an SSH server",
        servers.saying(b"SSH-1.5-old\n"): "version 2",
        servers.saying(b"Not allowed at this time\r\n"): "penalising this address",
        servers.impostor(keyring(), b64decode(fresh_key(1).split()[1])): "false signature",
        servers.impostor(keyring(), b"", "null"): "no host key",
        servers.impostor(keyring(), b"junk"): "would reject this key",
    }
    good = servers.sshd(keyring())
    result = command(*causes, good, "--timeout", "2", "--format", "json")
    hosts = {host["port"]: host for host in result.json["hosts"]}
    assert list(hosts) == sorted(hosts)
    assert (result.code, result.err) == (1, "")
    assert [key["key"] for key in hosts[good.port]["keys"]] == [keyring().public]
    for server, cause in causes.items():
        (error,) = hosts[server.port]["errors"]
        assert cause in error["cause"]
        assert error["cause"].isprintable()
        assert hosts[server.port]["keys"] == []


def test_a_banner_stays_text(keyring, servers):
    server = servers.sshd(keyring(), VersionAddendum="a\x1b[31mb")
    out = command(server).out
    assert "a\\033[31mb" in out
    assert "\x1b" not in out


def test_lines_before_the_banner(keyring, servers):
    real = " ".join(servers.sshd_command(keyring()))
    server = servers.inetd("sh", "-c", f"printf 'caf\\351\\r\\n'; exec {real}")
    assert served(scan_one(server)) == [keyring().public]


def test_a_range_a_file_and_stdin(keyring, servers, tmp_path):
    first, second = servers.sshd(keyring()), servers.sshd(keyring(name="other"))
    listed = write(tmp_path / "hosts", second)
    by_range = command(f"127.0.0.0/30:{first.port}", "--hosts", listed, "--format", "json").json
    statuses = {host["name"]: host["status"] for host in by_range["hosts"]}
    assert statuses == {
        first.name: "ok",
        second.name: "ok",
        f"[127.0.0.2]:{first.port}": "unreachable",
    }
    assert command(stdin=f"{first}\n{second}\n") == command(second, first)


def test_ssh_config_applies(keyring, servers, tmp_path):
    server = servers.sshd(keyring())
    lines = ["Host web", "HostName 127.0.0.1", f"Port {server.port}", "HostKeyAlias Filed"]
    config = write(tmp_path / "config", f"Include {write(tmp_path / 'included', *lines)}")
    result = sshart("scan", "-F", config, "web", "--format", "known_hosts")
    assert result == (0, f"filed {keyring().public}\n", "")


def test_proxy_command(keyring, servers, tmp_path):
    config = config_for(tmp_path, servers.sshd_command(keyring(), keyring("rsa")), "/dev/null")
    (result,) = scan(["inner.invalid"], config=config)
    assert served(result) == [keyring("rsa").public, keyring().public]


@pytest.mark.parametrize(
    ("proxy", "cause"),
    [("sh -c 'echo no way to %h:%p >&2'", "no way to a.invalid:22"), ("sleep 60", "timed out")],
)
def test_a_failing_proxy(tmp_path, proxy, cause):
    program("ssh")
    (result,) = scan(["a.invalid"], config=config_for(tmp_path, [proxy], "/dev/null"), timeout=1)
    assert cause in result.failures[0].cause


def test_a_proxy_that_passes_its_socket(keyring, servers, tmp_path):
    server = servers.sshd(keyring())
    script = write(
        tmp_path / "pass.py",
        "import socket",
        f"connected = socket.create_connection(('127.0.0.1', {server.port}))",
        "socket.send_fds(socket.socket(fileno=1), [b'x'], [connected.fileno()])",
    )
    config = config_for(
        tmp_path, [shlex.join([SSHART[0], str(script)])], "/dev/null", "ProxyUseFdpass yes"
    )
    assert served(*scan(["a.invalid"], config=config)) == [keyring().public]


@pytest.mark.parametrize("hops", [1, 2])
def test_a_jump_host(keyring, servers, tmp_path, hops):
    user = keyring(name="user")
    jumps = [
        servers.sshd(keyring(name="jump"), AuthorizedKeysFile=f"{user.path}.pub")
        for _ in range(hops)
    ]
    inner = servers.sshd(keyring())
    known = write(tmp_path / "known", *(f"{j.name} {keyring(name='jump').public}" for j in jumps))
    config = write(
        tmp_path / "config",
        *("Host inner", "HostName 127.0.0.1", f"Port {inner.port}"),
        "ProxyJump " + ",".join(f"{getpass.getuser()}@{jump}" for jump in jumps),
        *("Host *", f"IdentityFile {user.path}", f"UserKnownHostsFile {known}", "BatchMode yes"),
    )
    assert served(*scan(["inner"], config=config)) == [keyring().public]
    assert all(jump.connections for jump in jumps)


def test_a_bad_ssh_config_is_named_and_not_echoed(tmp_path):
    program("ssh")
    result = sshart("scan", "-F", write(tmp_path / "config", "", "hunter2 yes"), "127.0.0.1:1")
    assert result.code == 2
    assert "config:2" in result.err
    assert "hunter2" not in result.err


def test_a_host_that_ssh_gives_up_on_spoils_no_other(keyring, servers, tmp_path):
    config = write(tmp_path / "config", "Host 127.0.0.9", "ProxyJump 127.0.0.9")
    good, looping = scan([str(servers.sshd(keyring())), "127.0.0.9"], config=config)
    assert served(good) == [keyring().public]
    assert "jumphost loop" in looping.failures[0].cause


@pytest.mark.parametrize(
    ("config", "cause"), [("/dev/stdin", "not a regular"), ("nope", "no such")]
)
def test_an_ssh_config_that_cannot_be_read_for_each_host_is_refused(config, cause):
    program("ssh")
    result = sshart("scan", "-F", config, "127.0.0.1:1", stdin="Port 2")
    assert (result.code, result.out) == (2, "")
    assert cause in result.err


def test_a_lone_string_is_one_target(servers):
    closed = servers.closed()
    assert [result.name for result in scan(str(closed), config="none")] == [closed.name]


def test_without_an_ssh_client(keyring, servers, tmp_path):
    server, no_ssh = servers.sshd(keyring()), {"PATH": str(tmp_path)}
    result = sshart("scan", server, "--format", "known_hosts", env=no_ssh)
    assert result == (0, f"{server.name} {keyring().public}\n", "")
    known = write(tmp_path / "known", result.out)
    assert sshart("check", server, "--known-hosts", known, env=no_ssh).code == 0


def test_ctrl_c_prints_what_it_has(keyring, servers):
    good, silent = servers.sshd(keyring()), servers.silent()
    options = ["-F", "none", "--timeout", "600", "--jobs", "1"]
    with subprocess.Popen(
        [*SSHART, "scan", *options, str(good), str(silent)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        while not silent.connections and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        out, err = process.communicate(timeout=60)
    assert process.returncode == 130
    assert keyring().fingerprint() in out
    assert f"{silent.name}: unreachable: interrupted" in out
    assert "Traceback" not in err


def test_progress_appears_on_a_terminal(servers):
    ours, theirs = os.openpty()
    targets = [str(servers.closed()), str(servers.closed())]
    environment = {**os.environ, "TERM": "xterm"}
    subprocess.run(
        [*SSHART, "scan", "-F", "none", *targets],
        stdout=subprocess.DEVNULL,
        stderr=theirs,
        env=environment,
    )
    os.close(theirs)
    with open(ours, "rb", buffering=0) as terminal:
        assert b"asking hosts" in terminal.read(4096)
