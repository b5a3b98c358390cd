"""check and --pin on a fleet, beside the real ssh."""

import json
import shutil
import subprocess

from benchmarks.keys import public_key
from benchmarks.servers import fleet, loopback
from benchmarks.timing import SSHART, duration, require

from sshart.known_hosts.names import HashedName

HOSTS, LINES = 100, 20_000
CHECK = [SSHART, "check", "-F", "none", "--timeout", "60"]
# It stops where it would log in, and is spared 9.2's slow sntrup761. xargs gives up at status 255.
SSH = """xargs -P8 -I{} sh -c 'ssh "$@"; true' sh -F none -n -T -p "$1" -o BatchMode=yes \\
    -o UserKnownHostsFile="$2" -o StrictHostKeyChecking=yes -o PreferredAuthentications=none \\
    -o KexAlgorithms=curve25519-sha256 {} < "$3"
"""


def scanned(bench, targets):
    command = [SSHART, "scan", "-F", "none", "--format", "known_hosts", "--timeout", "60"]
    return bench.output([*command, "--hosts", targets]).decode().splitlines()


def known_hosts(bench, own, size, hashed):
    lines = own + [f"host{n}.example.org {public_key(bench)}" for n in range(size - len(own))]
    bench.random.shuffle(lines)
    split = (line.split(" ", 1) for line in lines)
    return bench.file(
        f"known{size}", (f"{HashedName.of(name) if hashed else name} {key}" for name, key in split)
    )


def check(bench):
    addresses = loopback(HOSTS)
    with fleet(bench, addresses) as port:
        targets = bench.file("targets", (f"{address}:{port}" for address in addresses))
        own = scanned(bench, targets)
        for work, lines, hashed, target in (
            ("plain names", own, False, 2),
            ("hashed names, all trusted", own, True, 2),
            ("hashed names, all unknown", [], True, 2),
        ):
            known = known_hosts(bench, lines, LINES, hashed)
            ours = [*CHECK, "--hosts", targets, "--known-hosts", known]
            peer = ["sh", "-c", SSH, "sh", port, known, bench.file("addresses", addresses)]
            found = [
                host["status"]
                for host in json.loads(bench.output([*ours, "--format", "json"]))["hosts"]
            ]
            sign = b"Permission denied" if lines else b"Host key verification failed"
            require(found == ["trusted" if lines else "unknown"] * HOSTS, work)
            require(bench.output(peer, merge=True).count(sign) == HOSTS, work)
            work = f"`check`, {HOSTS} hosts, {LINES:,} lines, {work}"
            bench.race(work, ours, "ssh under `xargs -P8`", peer, target, min(bench.runs, 3))
            bench.compare_cpu("ssh")
            if not hashed:
                peer[2] = SSH.replace("-o KexAlgorithms=curve25519-sha256", "")
                bench.race(work, ours, "the same, with its default key exchange", peer, runs=1)


def pin(bench):
    addresses, copy = loopback(HOSTS), bench.folder / "copy"
    with fleet(bench, addresses) as port:
        targets = bench.file("targets", (f"{address}:{port}" for address in addresses))
        claim = bench.file("claim", (line for line in scanned(bench, targets) if "ed25519" in line))
        command = [*CHECK, "--hosts", targets, "--expect", claim, "--pin", "--known-hosts", copy]
        for names in ("plain", "hashed"):
            times = []
            for size in (1000, 10_000):
                known = known_hosts(bench, [], size, names == "hashed")
                times += bench.time(command, before=lambda known=known: shutil.copy(known, copy))
                found = subprocess.run(
                    ["ssh-keygen", "-F", f"[{addresses[-1]}]:{port}", "-f", copy],
                    capture_output=True,
                )
                require(
                    found.returncode == 0 and copy.read_text().count("\n") == size + HOSTS,
                    "the pins",
                )
            work = f"`--pin` of {HOSTS} hosts into 10,000 lines, {names} names"
            result = f"{times[1] / times[0]:.2f}x the time with 1,000"
            bench.row(
                work, duration(times[1]), "", result, "at most 1.5x", times[1] <= 1.5 * times[0]
            )
