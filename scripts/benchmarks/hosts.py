"""`sshart hosts`, and SSHClient."""

import shutil
import time
from pathlib import Path

import paramiko
from benchmarks.audits import sound_lines
from benchmarks.keys import public_key
from benchmarks.servers import fleet, loopback
from benchmarks.timing import SSHART, duration, require

import sshart


def hosts(bench):
    copy = str(bench.folder / "copy")
    for size in (100, 20_000):
        lines = sound_lines(bench, size)
        plain = bench.file("plain", lines)
        hashed = shutil.copy(plain, bench.folder / "hashed")
        bench.output(["ssh-keygen", "-H", "-f", hashed])
        more = bench.file("more", lines[:90] + [f"new{n} {public_key(bench)}" for n in range(10)])
        for work, words, source, peer in (
            ("list", ["list"], plain, ["ssh-keygen", "-l"]),
            ("add` of 100 lines to a hashed file`", ["add", more, "--yes"], hashed, None),
            (
                "remove` from a hashed file`",
                ["remove", "host7.example.org", "--yes"],
                hashed,
                ["ssh-keygen", "-R", "host7.example.org"],
            ),
            ("revoke", ["revoke", lines[7].partition(" ")[2], "--yes"], plain, None),
            ("hash", ["hash", "--yes"], plain, ["ssh-keygen", "-H"]),
        ):
            ours = [SSHART, "hosts", *words, "-F", "none", "--known-hosts", copy]
            commands = [ours, [*peer, "-f", copy]] if peer else [ours]
            times = bench.time(*commands, before=lambda source=source: fresh_copy(source, copy))
            work = f"`hosts {work}`, {size:,} lines".replace("``", "")
            if peer:
                multiple = times[0] / times[1]
                theirs = f"`{' '.join(peer[:2])}`: {duration(times[1])}"
                bench.row(work, duration(times[0]), theirs, f"{multiple:.1f}x its time")
            else:
                bench.row(work, duration(times[0]))
        diff = [SSHART, "hosts", "diff", "-F", "none", plain, hashed]
        require(bench.output(diff) == b"no difference\n", "a file and its hashed copy")
        bench.alone(f"`hosts diff`, {size:,} lines and their hashed copy", diff)
    _many_names(bench, hashed, copy)
    begun = time.perf_counter()
    sshart.plan_remove(["host7.example.org"], known_hosts=[hashed], config="none")
    bench.row(
        f"the library, `plan_remove` on {size:,} hashed lines",
        duration(time.perf_counter() - begun),
    )


def fresh_copy(source, copy):
    """Without the backups of earlier runs, so that each run does the same work."""
    for old in Path(copy).parent.glob("*copy.*"):
        old.unlink()
    shutil.copy(source, copy)


def _many_names(bench, hashed, copy):
    names = [f"host{n}.example.org" for n in range(50)]
    ours = [SSHART, "hosts", "remove", *names, "--yes", "-F", "none", "--known-hosts", copy]
    loop = ["sh", "-c", 'for name; do ssh-keygen -R "$name" -f "$0"; done', copy, *names]
    times = bench.time(ours, loop, runs=3, before=lambda: fresh_copy(hashed, copy))
    bench.compare("`hosts remove` of 50 names", "a loop of `ssh-keygen -R`", *times, target=2)


def growth(bench):
    """Jobs in which trying every name on every hash would take quadratic time."""
    copy, times = str(bench.folder / "copy"), {}
    for size in (2_000, 20_000):
        key = public_key(bench)
        shared = bench.file("shared", (f"host{n}.example.org {key}" for n in range(size)))
        plain = bench.file("plain", sound_lines(bench, size))
        shared_hashed = shutil.copy(shared, bench.folder / "shared-hashed")
        rekeyed = bench.file("rekeyed", sound_lines(bench, size))
        for file in (shared_hashed, rekeyed):
            bench.output(["ssh-keygen", "-H", "-f", file])
        diff = [SSHART, "hosts", "diff", "-F", "none", shared, shared_hashed]
        require(bench.output(diff) == b"no difference\n", "a file and its hashed copy")
        add = [SSHART, "hosts", "add", rekeyed, "--replace", "--yes", "-F", "none"]
        add += ["--known-hosts", copy]
        times[size] = bench.time(add, diff, runs=3, before=lambda p=plain: fresh_copy(p, copy))
    works = "`hosts add --replace` of hashed lines", "`hosts diff` of hosts that share a key"
    for work, small, large in zip(works, *times.values(), strict=True):
        result = f"{large / small:.1f}x the time of 2,000"
        bench.row(f"{work}, 20,000", duration(large), "", result, "at most 12x", large < 12 * small)


def client(bench):
    known, times = bench.file("known", sound_lines(bench, 10_000)), []
    clients = [sshart.SSHClient(), paramiko.SSHClient()]
    for each in clients:
        begun = time.perf_counter()
        each.load_host_keys(known)
        times.append(time.perf_counter() - begun)
    ours, theirs = (each.get_host_keys()["host9999.example.org"] for each in clients)
    require(dict(ours) == dict(theirs), "the last key")
    bench.compare("`SSHClient`, loading 10,000 lines", "paramiko's", *times, target=20)
    with fleet(bench, loopback(1)) as port:
        (scan,) = sshart.scan([f"127.0.0.1:{port}"], config="none")
        for size in (0, 2000):
            known = bench.file(
                "known", [*sound_lines(bench, size), sshart.known_hosts_lines([scan])]
            )
            times = [
                min(_connect(kind, known, port) for _ in range(bench.runs))
                for kind in map(type, clients)
            ]
            bench.compare(
                f"`SSHClient`, loading {size + 3:,} lines and connecting", "paramiko's", *times
            )


def _connect(kind, known, port):
    begun = time.perf_counter()
    with kind() as client:
        client.load_system_host_keys(known)
        try:
            client.connect("127.0.0.1", int(port), allow_agent=False, look_for_keys=False)
        except paramiko.SSHException as error:
            require("No authentication methods" in str(error), error)
    return time.perf_counter() - begun
