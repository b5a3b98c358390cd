"""Reading and comparing claims."""

import time

from benchmarks.keys import public_key
from benchmarks.timing import SSHART, duration, require

from sshart import compare, parse_claim, parse_key, read_claim
from sshart.claims.claim import Claimed
from sshart.claims.expectation import HostNames, expectations
from sshart.claims.matching import match_keys
from sshart.known_hosts.names import HashedName

HOSTS = 20_000
NOISE = (
    "[{n:12.6f}] systemd[1]: Starting systemd-journald.service - Journal Service...",
    "[\x1b[0;32m  OK  \x1b[0m] Reached target \x1b[0;1;39mlocal-fs.target\x1b[0m - File Systems.",
    "[{n:12.6f}] cloud-init[812]: Get:{n} http://mirror.example.org/debian stable/main [1,024 kB]",
    "[{n:12.6f}] pci 0000:00:04.0: reg 0x10: [mem 0xfebf0000-0xfebf3fff]",
    "[{n:12.6f}] EXT4-fs (vda1): mounted filesystem 0b1c2d3e-4f50-6172-8394-a5b6c7d8e9f0 r/w",
)


def console_log(key, size):
    lines = ["[    0.000000] Linux version 6.1.0"]
    lines += (NOISE[n % len(NOISE)].format(n=n) for n in range(size // 85))
    return [*lines, "-----BEGIN SSH HOST KEY KEYS-----", key, "-----END SSH HOST KEY KEYS-----"]


def in_process(bench, work, action, repeats=1):
    start = time.perf_counter()
    for _ in range(repeats):
        result = action()
    bench.row(work, duration((time.perf_counter() - start) / repeats))
    return result


def claims(bench):
    key = public_key(bench)
    one = bench.file("one.pub", [key])
    entries = [(f"host{n}.example.org", public_key(bench)) for n in range(HOSTS)]
    lines = [f"{name} {key}" for name, key in entries]
    plain, turned = bench.file("plain", lines), bench.file("turned", reversed(lines))
    hashed = bench.file("hashed", (f"{HashedName.of(name)} {key}" for name, key in entries))
    table = bench.file("table", ["host,key", *(f"{name},{key}" for name, key in entries)])
    for work, left, right in (
        ("two keys", one, one),
        ("a 64 KiB console log and a key", bench.file("small", console_log(key, 1 << 16)), one),
        ("a 16 MiB console log and a key", bench.file("large", console_log(key, 1 << 24)), one),
        ("a table of 20,000 hosts and known_hosts", table, turned),
    ):
        command = [SSHART, "compare", left, right]
        require(b"\nmatch:" in bench.output(command), work)
        bench.alone(f"`compare`, {work}", command)
    for work, left in (
        ("20,000 known_hosts lines a side", plain),
        ("the same, one side hashed", hashed),
    ):
        command = [SSHART, "compare", left, turned]
        require(b"\nmatch:" in bench.output(command), work)
        diff = [SSHART, "hosts", "diff", "-F", "none", left, turned]
        bench.race(f"`compare`, {work}", command, "`hosts diff`", diff)

    fingerprint = str(parse_key(key).fingerprint())
    in_process(bench, "`compare()`, two texts", lambda: compare(key, fingerprint), 1000)
    claim = in_process(bench, "`read_claim()`, 20,000 lines", lambda: read_claim(plain))
    keys = [(name, parse_key(key)) for name, key in entries]
    for work, given, targets in (
        ("20,000 targets, 20,000 plain names", claim, keys),
        ("20,000 targets, 20,000 wildcards", parse_claim("*" + "\n*".join(lines)), keys),
        ("100 targets, 20,000 hashed names", read_claim(hashed), keys[:100]),
    ):
        verdicts = in_process(
            bench, f"holding {work}", lambda g=given, t=targets: verdicts_of(g, t)
        )
        require(verdicts == {"match"}, work)


def verdicts_of(claim, targets):
    expected = expectations(claim, [HostNames([name]) for name, _ in targets])
    keys = (Claimed.of(key) for _, key in targets)
    return {match_keys([each], [key]).verdict for each, key in zip(expected, keys, strict=True)}
