"""regress --client, with the installed ssh as the client."""

import json

from benchmarks.timing import SSHART, duration, require
from clients.catalog import SSH

from sshart.golden.cases import release_order
from sshart.golden.keygen import Keygen

TARGET_SECONDS = 10


def clients(bench):
    is_new = release_order(Keygen().release) >= (10, 0)
    command = [SSHART, "regress", "--client", SSH, "--release", "10.5" if is_new else "9.2"]
    report = json.loads(bench.output([*command, "--format", "json"]))
    require(report["agree"] == len(report["scenarios"]), "ssh's verdicts")
    every, one = bench.time(command, [*command, "--only", "revocation/after-the-pin"])
    work, target = f"`regress --client` on ssh, {report['agree']} scenarios", f"{TARGET_SECONDS} s"
    bench.row(work, duration(every), target=f"under {target}", met=every < TARGET_SECONDS)
    bench.row("`regress --client` on ssh, one scenario", duration(one))
