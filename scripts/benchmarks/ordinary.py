"""Every command on a large ordinary machine: hashed names, and many hosts in ssh_config."""

from benchmarks.fleets import scanned
from benchmarks.hosts import fresh_copy
from benchmarks.keys import public_key
from benchmarks.servers import fleet, loopback
from benchmarks.timing import SSHART, duration, require

from sshart.keys import types
from sshart.known_hosts.names import HashedName

CONFIGURED, LINES = 500, 5_000
KEY_TYPES = (types.ED25519, types.RSA, types.ECDSA[256])


def hashed_lines(bench, names):
    """Three keys a host, as ssh writes them after a login."""
    return [f"{HashedName.of(n)} {public_key(bench, kind)}" for n in names for kind in KEY_TYPES]


def ordinary_machine(bench):
    hosts = [f"host{n}.example.org" for n in range(LINES // 3)]
    lines = hashed_lines(bench, bench.random.sample(hosts, len(hosts)))
    copy = str(bench.folder / "copy")
    usual = ["Host *", f"UserKnownHostsFile {copy}", "GlobalKnownHostsFile none"]
    usual += ["HashKnownHosts yes", "UpdateHostKeys yes", "ProxyCommand false"]
    blocks = [f"Host host{n}\n  HostName {hosts[n]}\n  User deploy" for n in range(CONFIGURED)]
    live = ["Host 127.0.0.1", "ProxyCommand none"]
    large, small = bench.file("large", [*blocks, *live, *usual]), bench.file("small", live + usual)
    with fleet(bench, loopback(1)) as port:
        target = f"127.0.0.1:{port}"
        served = scanned(bench, bench.file("target", [target]))[-1].partition(" ")[2]
        lines += hashed_lines(bench, [f"[127.0.0.1]:{port}"])
        known, pinned = bench.file("known", lines), lines[-1].partition(" ")[2]
        new = bench.file("new", [f"{hosts[7]} {public_key(bench)}"])
        edits = {
            "`hosts remove`": ["hosts", "remove", hosts[7], "--yes"],
            "`hosts remove --key`": ["hosts", "remove", "--key", pinned, "--yes"],
            "`hosts revoke`": ["hosts", "revoke", pinned, "--yes"],
            "`hosts add --replace`": ["hosts", "add", new, "--replace", "--yes"],
            "`check --pin`": ["check", target, "--expect", served, "--pin"],
            "`hosts undo`": ["hosts", "undo", "--yes"],
        }
        others = {
            "`check`, one host": ["check", target],
            "`hosts hash`": ["hosts", "hash", "--yes"],
            "`hosts list`, one host": ["hosts", "list", hosts[7]],
            "`hosts list`": ["hosts", "list"],
            "`hosts diff`": ["hosts", "diff", known, bench.file("shorter", lines[3:])],
            "`audit`": ["audit"],
            "`audit --fix`": ["audit", "--fix", "--yes"],
        }
        for work, words in (edits | others).items():

            def before(words=words):
                fresh_copy(known, copy)
                if "undo" in words:
                    bench.output([SSHART, *edits["`hosts remove`"], "-F", small])

            _time(bench, work, words, (large, small) if work in edits else (large,), before)
    _guesses(bench, hosts, known)
    _shared_key(bench, copy)


def _time(bench, work, words, configs, before):
    """An edit of one host is also timed without the hosts in ssh_config."""
    commands = [[SSHART, *words, "-F", config] for config in configs]
    before()
    said = bench.output(commands[0], merge=True)
    require(len(configs) == 1 or b"as it was is in" in said, f"{work} wrote nothing")
    earlier = [[bench.earlier_sshart, *commands[0][1:]]] if bench.earlier_sshart else []
    times = bench.time(*commands, *earlier, before=before)
    peer = f"the earlier release: {duration(times[-1])}" if earlier else ""
    if len(configs) == 1:
        bench.row(work, duration(times[0]), peer)
    else:
        ratio = times[0] / times[1]
        result = f"{ratio:.2f}x its time without the hosts"
        bench.row(work, duration(times[0]), peer, result, "at most 1.5x", ratio <= 1.5)


def _guesses(bench, hosts, known):
    commands = [f"ssh -A me@{host} uptime" for host in hosts]
    commands += [f"git commit -m 'Mend bug{n}' src/file{n}.c" for n in range(1000)]
    history = bench.file("history", bench.random.sample(commands, len(commands)))
    command = [SSHART, "hosts", "list", "-F", "none", "--known-hosts", known, "--guess", history]
    require(f"{len(hosts):,} hosts".encode() in bench.output(command), "the hosts of the history")
    bench.alone(f"`hosts list --guess`, a history of {len(commands):,} commands", command, runs=1)


def _shared_key(bench, copy):
    key, times = public_key(bench), []
    revoke = [SSHART, "hosts", "revoke", key, "--yes", "-F", "none", "--known-hosts", copy]
    for size in (2_000, 20_000):
        clones = bench.file("clones", (f"{HashedName.of(f'clone{n}')} {key}" for n in range(size)))
        times += bench.time(revoke, runs=3, before=lambda file=clones: fresh_copy(file, copy))
    ratio = times[1] / times[0]
    work, result = "`hosts revoke`, 20,000 hashed lines with the key", f"{ratio:.1f}x that of 2,000"
    bench.row(work, duration(times[1]), "", result, "at most 12x", ratio <= 12)
