"""Record what the ssh and ssh-keygen on PATH do, as their release's answers in the fixtures.

Each client scenario gets ssh's verdict. The golden set gets a RELEASE.release.json with the
listings in which ssh-keygen departs from the recordings beside the inputs.
"""

import argparse
import json
import re
from functools import partial
from pathlib import Path

from clients.catalog import SSH

from sshart import SshartError, golden_cases
from sshart.golden.cases import FORMAT_VERSION, RELEASE_SUFFIX, recording, release_order
from sshart.golden.clients.run import DEFAULT_JOBS, observe, read_verdict
from sshart.golden.clients.scenarios import read_scenarios
from sshart.golden.commands import run_each, split
from sshart.golden.keygen import Keygen

FIXTURES = Path(__file__).parents[1] / "fixtures"
# The server's view is checked against ssh's own words, so that no fault of the server is recorded.
WORDS = {
    "accepts": "Permission denied",
    "refuses": "Host key verification failed|incorrect signature|error in libcrypto",
}


def verdict_of(scenario, observation):
    accepted, fault = read_verdict(observation, None)
    verdict, said = "accepts" if accepted else "refuses", observation.run.stderr
    if fault or not re.search(WORDS[verdict], said):
        raise SystemExit(f"{scenario}: ssh gave no clear verdict: {fault or said}")
    return verdict


def record_verdicts(folder, release):
    scenarios = read_scenarios(folder)
    runs = run_each(partial(observe, split(SSH), 60), scenarios, DEFAULT_JOBS)
    verdicts = [verdict_of(*pair) for pair in zip(scenarios, runs, strict=True)]
    for scenario, verdict in zip(scenarios, verdicts, strict=True):
        known = {**scenario.ssh, release: verdict}
        pairs = ", ".join(f'"{r}" = "{known[r]}"' for r in sorted(known, key=release_order))
        group, name = scenario.name.split("/")
        path = folder / f"{group}.toml"
        text, count = re.subn(
            rf"(?m)^(\[{name}\]\nrule = .*\n)(ssh = .*\n)?",
            rf"\1ssh = {{ {pairs} }}\n",
            path.read_text("utf-8"),
        )
        if count != 1:
            raise SystemExit(f"{path}: [{name}] must have its rule on the next line")
        path.write_text(text, "utf-8")
    print(f"ssh {release} accepts {verdicts.count('accepts')} of {len(verdicts)} scenarios")


def record_listings(folder, keygen):
    cases = [case for case in golden_cases(folder) if case.input and case.style == "openssh"]
    others = []
    for case in cases:
        stdout, status = keygen.list(case.input, case.hash)
        if (stdout, status) != (case.stdout, case.exit):
            answer = recording(keygen.release, case.style, case.hash, status, stdout)
            others.append({"name": case.name, **answer})
    text = json.dumps({"version": FORMAT_VERSION, "recordings": others}, indent=1)
    (folder / (keygen.release + RELEASE_SUFFIX)).write_text(text + "\n")
    print(f"ssh-keygen {keygen.release} departs from {len(others)} of {len(cases)} listings")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, help="record only the scenarios in this")
    folder = parser.parse_args().folder
    try:
        keygen = Keygen()
        if not release_order(keygen.release):
            raise SystemExit(f"there is no OpenSSH client beside {keygen.path}")
        record_verdicts(folder or FIXTURES / "clients", keygen.release)
        if folder is None:
            record_listings(FIXTURES / "golden", keygen)
    except SshartError as error:
        raise SystemExit(str(error)) from None


main()
