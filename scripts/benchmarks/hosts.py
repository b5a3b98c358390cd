"""`sshart hosts`, and SSHClient."""

import shutil
import time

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
            times = bench.time(*commands, before=lambda source=source: shutil.copy(source, copy))
            work = f"`hosts {work}`, {size:,} lines".replace("``", "")
            if peer:
                bench.compare(work, f"`{' '.join(peer[:2])}`", *times)
            else:
                bench.row(work, duration(times[0]))
        diff = [SSHART, "hosts", "diff", "-F", "none", plain, hashed]
        require(bench.output(diff) == b"no difference\n", "a file and its hashed copy")
        bench.alone(f"`hosts diff`, {size:,} lines and their hashed copy", diff)
    begun = time.perf_counter()
    sshart.plan_remove(["host7.example.org"], known_hosts=[hashed], config="none")
    bench.row(
        f"the library, `plan_remove` on {size:,} hashed lines",
        duration(time.perf_counter() - begun),
    )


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
