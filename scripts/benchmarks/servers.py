"""scan and check, against a real sshd on loopback."""

import os
import shutil
import socket
import subprocess
import time
from contextlib import ExitStack, contextmanager

from benchmarks.timing import PYTHON, SSHART, require

# sshd listens on at most 16 addresses.
ADDRESSES_PER_SSHD = 16
FETCH_WITH_PARAMIKO = """
import sys, paramiko
for algorithm in ("rsa-sha2-512", "ecdsa-sha2-nistp256", "ssh-ed25519"):
    with paramiko.Transport(("127.0.0.1", int(sys.argv[1]))) as transport:
        transport.get_security_options().key_types = [algorithm]
        transport.start_client()
        key = transport.get_remote_server_key()
        print(f"[127.0.0.1]:{sys.argv[1]}", key.get_name(), key.get_base64())
"""


def loopback(count):
    return [f"127.0.{n // 250}.{n % 250 + 1}" for n in range(count)]


@contextmanager
def fleet(bench, addresses):
    """Real servers with three keys each, on one free port. Yields the port."""
    sshd = shutil.which("sshd", path=os.environ["PATH"] + ":/usr/sbin")
    if sshd is None:
        raise SystemExit("this benchmark needs sshd; scripts/test installs it")
    if os.geteuid() == 0:
        os.makedirs("/run/sshd", exist_ok=True)
    options = ["-f", "/dev/null", "-o", "PidFile=none", "-o", "MaxStartups=1000"]
    for kind in ("rsa", "ecdsa", "ed25519"):
        key = bench.folder / f"host-{kind}"
        if not key.exists():
            subprocess.run(["ssh-keygen", "-q", "-t", kind, "-N", "", "-f", key], check=True)
        options += ["-h", key]
    no_penalties = ["-o", "PerSourcePenalties=no"]
    if not bench.output([sshd, "-t", *options, *no_penalties], merge=True):
        options += no_penalties
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with ExitStack() as running:
        for start in range(0, len(addresses), ADDRESSES_PER_SSHD):
            some = addresses[start : start + ADDRESSES_PER_SSHD]
            listen = [f"-oListenAddress={address}:{port}" for address in some]
            process = running.enter_context(subprocess.Popen([sshd, "-D", *options, *listen]))
            running.callback(process.terminate)
        time.sleep(1 + len(addresses) / 200)
        yield str(port)


def key_lines(output):
    return sorted(line for line in output.splitlines() if not line.startswith(b"#"))


def scan(bench):
    addresses = loopback(64)
    with fleet(bench, addresses) as port:
        ours = [SSHART, "scan", "-F", "none", "--format", "known_hosts"]
        targets = [f"{address}:{port}" for address in addresses]
        peer = ["ssh-keyscan", "-T", "60", "-p", port, *addresses]
        found = key_lines(bench.output([*ours, *targets]))
        require(len(found) == 3 * 64 and found == key_lines(bench.output(peer)), "the keys")
        work = "`scan`, 64 hosts with three keys each"
        bench.race(
            work, [*ours, *targets], "`ssh-keyscan`", peer, target=4, runs=min(bench.runs, 3)
        )
        bench.compare_cpu("`ssh-keyscan`")
    addresses = loopback(1000)
    with fleet(bench, addresses[:800]) as port, ExitStack() as silent:
        for address in addresses[800:]:
            silent.enter_context(socket.create_server((address, int(port))))
        bench.random.shuffle(addresses)
        ours += ["--hosts", bench.file("fleet", (f"{address}:{port}" for address in addresses))]
        require(len(key_lines(bench.output(ours))) == 3 * 800, "a key was lost")
        bench.alone("`scan`, 1,000 targets, of which 200 never answer", ours, runs=1)


def check(bench):
    with fleet(bench, loopback(1)) as port:
        peer = [PYTHON, "-c", FETCH_WITH_PARAMIKO, port]
        known = bench.file("known", bench.output(peer).decode().splitlines())
        ours = [SSHART, "check", "-F", "none", f"127.0.0.1:{port}"]
        for work, options, verdict in (
            ("`check`, one host", ["--known-hosts", known], b": trusted:"),
            ("`check --expect`, one host, all three keys", ["--expect", known], b": match:"),
        ):
            require(verdict in bench.output([*ours, *options]), work)
            bench.race(work, [*ours, *options], "a paramiko script", peer, target=1)
