"""Time sshart beside its peers, on fresh inputs, after checking that both give one answer."""

import argparse
import os
import platform
import tempfile
from pathlib import Path

from benchmarks import audits, claims, clients, fleets, hosts, keys, ordinary, servers, sources
from benchmarks.timing import Bench

GROUPS = {
    "show": keys.show,
    "start": keys.start,
    "library": keys.library,
    "memory": keys.memory,
    "regress": keys.regress,
    "scan": servers.scan,
    "check": servers.check,
    "audit": audits.audit,
    "names": audits.names,
    "reports": audits.reports,
    "wildcards": audits.wildcards,
    "config": audits.large_config,
    "authorized": audits.authorized_keys,
    "fleet": fleets.check,
    "pin": fleets.pin,
    "hosts": hosts.hosts,
    "growth": hosts.growth,
    "ordinary": ordinary.ordinary_machine,
    "sshclient": hosts.client,
    "claims": claims.claims,
    "sources": sources.published,
    "clients": clients.clients,
}


def main():
    parser = argparse.ArgumentParser(prog="scripts/benchmark", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=", ".join(GROUPS))
    parser.add_argument("--runs", type=int, default=5, help="the median of this many counts")
    parser.add_argument(
        "--beside", metavar="SSHART", help="an earlier release's command, for the group `ordinary`"
    )
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no such group: {', '.join(unknown)}")
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(Path(folder), options.runs, options.beside)
        print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
        print(bench.output(["ssh", "-V"], merge=True).decode().strip(), end="\n\n")
        print("| Work | sshart | Peer | Result | Target |\n|---|---|---|---|---|")
        for name in options.groups or GROUPS:
            GROUPS[name](bench)


main()
