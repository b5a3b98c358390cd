"""show, draw, regress and the library."""

import os
import subprocess
import time
from base64 import b64encode
from contextlib import suppress
from pathlib import Path

import paramiko
import pyrandomart
from benchmarks.timing import PYTHON, SSHART, duration, require

import sshart
from sshart.golden.random_keys import random_fields
from sshart.keys import types
from sshart.keys.wire import string

LIST_WITH_LIBRARY = """
import sys, sshart
entries = sshart.parse_keys(open(sys.argv[1]).read()).entries
sys.stdout.write(sshart.Listing().format(entries))
"""


def public_key(bench, key_type=types.ED25519):
    blob = string(key_type.name.encode()) + random_fields(key_type, bench.random, rsa_bits=3072)
    return f"{key_type.name} {b64encode(blob).decode()}"


def key_file(bench, count, key_type=types.ED25519, line="{key} user{n}@example.org"):
    lines = (line.format(key=public_key(bench, key_type), n=n) for n in range(count))
    return bench.file("keys", lines)


def race_keygen(bench, work, file, hash="sha256", target=None, ours=None):
    ours = ours or [SSHART, "show", "-E", hash, file]
    peer = ["ssh-keygen", "-lv", "-E", hash, "-f", file]
    require(bench.output(ours) == bench.output(peer) != b"", work)
    bench.race(work, ours, "`ssh-keygen -lv`", peer, target)


def without_fast(bench, command):
    """The command as a plain install runs it: numpy and pybase64 cannot be imported."""
    folder = bench.folder / "without-fast"
    folder.mkdir(exist_ok=True)
    for name in ("numpy", "pybase64"):
        (folder / f"{name}.py").write_text(f"raise ModuleNotFoundError(name={name!r})\n")
    return ["env", f"PYTHONPATH={folder}", *command]


def race_both_installs(bench, work, file, target=None):
    race_keygen(bench, work, file, target=target)
    plain = without_fast(bench, [SSHART, "show", file])
    race_keygen(bench, f"{work}, without `fast`", file, ours=plain)


def show(bench):
    file = key_file(bench, 400_000)
    race_both_installs(bench, "`show`, 400,000 Ed25519 keys, SHA-256", file, target=2)
    pinned = ["taskset", "-c", str(min(os.sched_getaffinity(0))), SSHART, "show", file]
    race_keygen(bench, "`show`, the same held to one core", file, target=1.5, ours=pinned)
    race_keygen(bench, "`show`, 400,000 Ed25519 keys, MD5", file, "md5", 2)
    bench.alone("`show --format json`, the same keys", [SSHART, "show", "--format", "json", file])
    race_both_installs(
        bench, "`show`, 150,000 RSA-3072 keys", key_file(bench, 150_000, types.RSA), target=2
    )
    file = key_file(bench, 60_000, types.ECDSA[256])
    race_both_installs(bench, "`show`, 60,000 ECDSA keys", file, target=2)
    file = key_file(bench, 400_000, line="host{n}.example.org,10.0.0.1 {key}")
    race_keygen(bench, "`show`, 400,000 known_hosts lines", file)
    race_both_installs(bench, "`show`, 10,000 Ed25519 keys", key_file(bench, 10_000))


def start(bench):
    file = key_file(bench, 1)
    fingerprint = bench.output(["ssh-keygen", "-lf", file]).split()[1]
    known = bench.file("known", (f"host{n}.example.org {public_key(bench)}" for n in range(50)))
    drawing = "import sshart; print(sshart.draw(bytes(16)))"
    # Each with the most times that it may take of Python's own start.
    commands = {
        ("`show`, one key", 6): [SSHART, "show", file],
        ("`draw`", 6): [SSHART, "draw", fingerprint],
        ("`--help`", 6): [SSHART, "--help"],
        ("`hosts list`, 50 lines", 9): [SSHART, "hosts", "list", "-Fnone", "--known-hosts", known],
        ("`audit`, 50 lines", 10): [SSHART, "audit", "-Fnone", known],
        ("`import sshart` and one `draw`", 4): [PYTHON, "-c", drawing],
    }
    require(all(map(bench.output, commands.values())), "a command printed nothing")
    empty, *times = bench.time([PYTHON, "-c", "pass"], *commands.values(), runs=bench.runs * 8)
    for (work, most), taken in zip(commands, times, strict=True):
        peer, result = f"`python -c pass`: {duration(empty)}", f"{taken / empty:.1f}x its time"
        bench.row(work, duration(taken), peer, result, f"at most {most}x", taken <= most * empty)


def library(bench):
    digests = [bench.random.randbytes(32) for _ in range(5000)]
    times, pictures = [], []
    for draw in (lambda d: str(sshart.draw(d, "RSA 4096")), pyrandomart.randomart):
        draw(digests[0])
        begun = time.perf_counter()
        pictures.append([draw(digest) for digest in digests])
        times.append((time.perf_counter() - begun) / len(digests))
    boards = [[[row[1:-1] for row in p.splitlines()[1:10]] for p in side] for side in pictures]
    agreeing = sum(ours == theirs for ours, theirs in zip(*boards, strict=True))
    # pyrandomart departs from OpenSSH on rare walks, such as the most crowded ones.
    require(agreeing > 0.9 * len(digests), f"only {agreeing} pictures agree with pyrandomart's")
    bench.compare("the library, one picture from a digest", "pyrandomart", *times, target=10)
    file = key_file(bench, 100_000)
    ours = [PYTHON, "-c", LIST_WITH_LIBRARY, file]
    race_keygen(bench, "the library, listing 100,000 keys on one core", file, ours=ours)
    _loop_over_host_keys(bench)


def _loop_over_host_keys(bench):
    def loop(kind, file):
        client = kind()
        client.load_host_keys(file)
        begun = time.perf_counter()
        found = {host: dict(keys) for host, keys in client.get_host_keys().items()}
        return time.perf_counter() - begun, found

    line, work = "host{n}.example.org {key}", "`SSHClient`, looping over {:,} hosts"
    file = key_file(bench, 2000, line=line)
    ours, our_keys = loop(sshart.SSHClient, file)
    theirs, their_keys = loop(paramiko.SSHClient, file)
    require(our_keys == their_keys, "the hosts' keys")
    bench.compare(work.format(2000), "paramiko's", ours, theirs, target=2)
    larger, _ = loop(sshart.SSHClient, key_file(bench, 20_000, line=line))
    result = f"{larger / ours:.0f}x the time of 2,000"
    bench.row(work.format(20_000), duration(larger), "", result, "linear", larger < 20 * ours)


def memory(bench):
    peaks = [_peak_megabytes([SSHART, "show", key_file(bench, n)]) for n in (100_000, 1_000_000)]
    result = f"{peaks[0]:.0f} MB at 100,000"
    met = peaks[1] < 150 and peaks[1] < 1.2 * peaks[0]
    work = "memory of `show`, 1,000,000 keys"
    bench.row(work, f"{peaks[1]:.0f} MB", "", result, "under 150 MB, and flat", met)


def _peak_megabytes(command):
    """The sum over all its processes, with pages that they share counted in each."""
    peaks = {}
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(OSError, IndexError):
                children = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text()
                for pid in (process.pid, *children.split()):
                    status = Path(f"/proc/{pid}/status").read_text()
                    peaks[pid] = int(status.split("VmHWM:")[1].split()[0])
            time.sleep(0.01)
    require(process.returncode == 0 and peaks, "show failed, or this is not Linux")
    return sum(peaks.values()) * 1024 / 1e6


def regress(bench):
    bench.alone("`regress`", [SSHART, "regress"])
    bench.alone("`regress --random 1000`", [SSHART, "regress", "--random", "1000"])
