"""sshart check"""

from collections.abc import Sequence

import click

from sshart.cli import fleet, options
from sshart.cli.console import Exit, paint_for, worst, write
from sshart.operations.check import Checker
from sshart.operations.compare import read_claim
from sshart.operations.verdict import failed
from sshart.remote.fleet import INTERRUPTED, Scanner, concurrently, interrupted
from sshart.report.checks import checks_json, checks_text
from sshart.ssh_config.ssh import Ssh


@click.command()
@click.argument("arguments", nargs=-1, metavar="[TARGET]...")
@fleet.hosts
@click.option(
    "--known-hosts",
    multiple=True,
    type=options.PATH,
    metavar="FILE",
    help="Use this instead of all the default files. Repeatable.",
)
@click.option(
    "--expect",
    type=options.PATH,
    metavar="CLAIM",
    help="A fingerprint, key or console log to hold against the server's keys.",
)
@click.option("--pin", is_flag=True, help="Write the key that matches --expect into known_hosts.")
@options.hash_choice("The hash for pictures. Default: sha256.", "sha256")
@fleet.connecting
@options.output_format("json")
@options.color
def check(
    arguments: Sequence[str],
    hosts: str | None,
    known_hosts: Sequence[str],
    expect: str | None,
    pin: bool,
    hash: str,
    config: str | None,
    timeout: float,
    jobs: int,
    format: str,
) -> Exit:
    """Tell whether ssh would trust each TARGET, why, and what to do next.

    \b
    Examples:
      sshart check example.org
      sshart check example.org --expect console.log --pin
    """
    reads_targets = hosts == "-" or "-" in arguments or not (hosts or arguments)
    if [reads_targets, expect == "-", *(file == "-" for file in known_hosts)].count(True) > 1:
        raise click.UsageError("only one input can be read from stdin")
    targets, collect = fleet.gather_targets(arguments, hosts), fleet.Collector()
    claim = None if expect is None else read_claim(expect, "--expect")
    checker = Checker(Scanner(Ssh(config), timeout), known_hosts, claim, pin)
    results = collect(concurrently(checker.check, targets, jobs), len(targets))
    done = {result.target: result for result in results}
    checks = [
        done.get(target) or failed(interrupted(target), INTERRUPTED)
        for target in sorted(targets, key=lambda target: target.sort_key)
    ]
    write(checks_json(checks) if format == "json" else checks_text(checks, hash, paint_for()))
    if collect.interrupted:
        return Exit.INTERRUPTED
    return worst(
        Exit.OK if c.ok else Exit.NO_VERDICT if c.is_undecided else Exit.FAILED for c in checks
    )
