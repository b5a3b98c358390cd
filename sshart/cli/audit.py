"""sshart audit"""

import sys
from collections.abc import Sequence

import click

from sshart.audit.findings import Audit, Severity
from sshart.audit.rules import EXPIRING, RULES
from sshart.cli import fleet, options
from sshart.cli.console import Exit, paint_for, warn, write
from sshart.operations.audit import audit_files
from sshart.report.audit_formats import format_audit

_LEVELS = [severity.value for severity in Severity]


@click.command()
@click.argument("files", nargs=-1, type=options.PATH, metavar="[FILE|DIR]...")
@fleet.names
@fleet.guess
@click.option("--live", is_flag=True, help="Also compare each entry with its server.")
@click.option("--fix", is_flag=True, help="Show a diff of the safe fixes, and ask to apply it.")
@options.yes
@click.option(
    "--fail-on",
    type=click.Choice([*_LEVELS, "never"]),
    default="warning",
    help="The mildest finding that gives exit 1. Default: warning.",
)
@click.option(
    "--ignore",
    multiple=True,
    type=click.Choice(list(RULES)),
    metavar="RULE",
    help="Neither report nor fix this rule. Repeatable.",
)
@options.expires_within
@fleet.no_art
@fleet.connecting
@options.output_format("json", "sarif", "html")
@options.color
def audit(
    files: Sequence[str],
    names: str | None,
    guess: Sequence[str],
    live: bool,
    fix: bool,
    yes: bool,
    fail_on: str,
    ignore: Sequence[str],
    expires_within: int | None,
    no_art: bool,
    config: str | None,
    timeout: float,
    jobs: int,
    format: str,
) -> Exit:
    """Find problems in known_hosts files, by default those that ssh reads.

    It also reads authorized_keys as sshd does, certificates, base64, PGP-signed lists, such files
    inside YAML, JSON or .env, and a revocation list that is named beside them. In any other text it
    checks the keys alone. It connects to nothing unless given --live.

    \b
    Examples:
      sshart audit
      sshart audit --fix ~/.ssh/known_hosts
      sshart audit --live --guess ~/.bash_history
      sshart audit --names hosts.txt --live --format html > report.html
    """
    if yes and not fix:
        raise click.UsageError("--yes goes with --fix")
    if ("-" in files and fix) or [*set(files), names, *guess].count("-") > 1:
        raise click.UsageError("stdin cannot be fixed, nor read twice")
    inventory, watch = fleet.host_list(names, guess), fleet.Terminal()
    if fix:
        from sshart.cli import confirm
        from sshart.edit.plan import Plan
        from sshart.operations.hosts_edit import plan_fixes

        fixes = plan_fixes(files, names=inventory, ignore=ignore, config=config, watch=watch)
        if fixes:
            # Each fix carries the changes of trust of the whole edit.
            plan = Plan(fixes, fixes[0].shifts)
            stream = sys.stdout if format == "text" else sys.stderr
            if confirm.offer(plan, yes=yes, stream=stream) and files:
                confirm.tell_how_to_undo(fixes)
        else:
            warn("nothing that --fix can mend")
    result = audit_files(
        files,
        names=inventory,
        live=live,
        ignore=ignore,
        config=config,
        timeout=timeout,
        jobs=jobs,
        watch=watch,
        expires_within=expires_within,
    )
    paint = paint_for()
    write(format_audit(result, format, colour=paint.colour, width=paint.width, art=not no_art))
    return _exit_for(result, fail_on, watches_expiry=expires_within is not None)


def _exit_for(result: Audit, fail_on: str, *, watches_expiry: bool) -> Exit:
    if result.interrupted:
        return Exit.INTERRUPTED
    if fail_on == "never":
        return Exit.OK
    failing = _LEVELS[: _LEVELS.index(fail_on) + 1]
    rules = {finding.rule for finding in result.findings}
    if any(finding.severity in failing for finding in result.findings):
        return Exit.FAILED
    if watches_expiry and EXPIRING in rules:
        return Exit.FAILED
    return Exit.NO_VERDICT if result.is_incomplete else Exit.OK
