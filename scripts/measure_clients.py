"""Run real SSH clients through every scenario, and print the table of docs/clients.md."""

import argparse
import os
import subprocess
import tempfile
from collections import Counter

from clients.catalog import CLIENTS

from sshart import SshartError
from sshart.golden.clients.results import Difference
from sshart.golden.clients.run import run_client
from sshart.golden.clients.scenarios import client_scenarios


def shell(command):
    done = subprocess.run(command, shell=True, capture_output=True, text=True)
    if done.returncode:
        raise SshartError(done.stderr.strip().rpartition("\n")[2])
    return done.stdout.strip()


def row(client, scenarios, verbose):
    version = shell(client.version)
    shell(client.build)
    run = run_client(client.command, scenarios, by_exit=client.by_exit, timeout=60)
    groups = Counter(trial.scenario.group for trial in run.of(Difference.UNSAFE))
    counts = [len(run.of(kind)) for kind in (None, *Difference)]
    where = ", ".join(f"{group} {count}" for group, count in groups.most_common())
    print(f"| {client.title} | {version} | {' | '.join(map(str, counts))} | {where} |", flush=True)
    for trial in run.differences if verbose else ():
        print(f"    {trial.difference} {trial.scenario} {trial.fault} {' '.join(trial.stderr[:1])}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", metavar="CLIENT", help=", ".join(CLIENTS))
    parser.add_argument("--release", help="whose verdicts to expect; by default the newest's")
    parser.add_argument("-v", "--verbose", action="store_true", help="name each difference")
    options = parser.parse_args()
    if unknown := set(options.names) - set(CLIENTS):
        parser.error(f"no such client: {', '.join(unknown)}")
    try:
        scenarios = client_scenarios(release=options.release)
    except SshartError as error:
        parser.error(f"{error}; {error.hint}")
    print(f"{len(scenarios)} scenarios, against ssh {scenarios[0].release}\n")
    print("| Client | Version | Agrees | Unsafe | Strict | No answer | Unsafe in |")
    print("|---|---|---|---|---|---|---|")
    missing = []
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for name in options.names or CLIENTS:
            try:
                row(CLIENTS[name], scenarios, options.verbose)
            except SshartError as error:
                missing.append(f"{name} was not measured: {error}")
    raise SystemExit("\n".join(missing) or 0)


main()
