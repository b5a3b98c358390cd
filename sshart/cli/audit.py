"""sshart audit"""

import sys
from collections.abc import Sequence

import click

from sshart.audit.document import Document
from sshart.audit.findings import RULES, Severity
from sshart.cli import fleet, options
from sshart.cli.console import Exit, paint_for, warn, write
from sshart.errors import InputError
from sshart.operations.audit import Auditor
from sshart.operations.fix import plan
from sshart.report.audit_formats import format_audit
from sshart.report.audits import fixes_text
from sshart.ssh_config.ssh import Ssh
from sshart.system.workers import usable_cores

_LEVELS = [severity.value for severity in Severity]


@click.command()
@click.argument("files", nargs=-1, type=options.PATH, metavar="[FILE]...")
@click.option(
    "--names", type=options.PATH, metavar="FILE", help="Your hosts, to name hashed entries."
)
@click.option("--live", is_flag=True, help="Also hold each entry against its server.")
@click.option("--fix", is_flag=True, help="Show a diff of the safe fixes, and ask to apply it.")
@click.option("--yes", is_flag=True, help="With --fix, do not ask.")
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
@fleet.connecting
@options.output_format("json", "sarif", "html")
@options.color
def audit(
    files: Sequence[str],
    names: str | None,
    live: bool,
    fix: bool,
    yes: bool,
    fail_on: str,
    ignore: Sequence[str],
    config: str | None,
    timeout: float,
    jobs: int,
    format: str,
) -> Exit:
    """Find problems in known_hosts files, by default those that ssh reads.

    It connects to nothing unless given --live.

    \b
    Examples:
      sshart audit
      sshart audit --fix ~/.ssh/known_hosts
      sshart audit --names hosts.txt --live --format html > report.html
    """
    if yes and not fix:
        raise click.UsageError("--yes goes with --fix")
    if "-" in files and (fix or names == "-"):
        raise click.UsageError("stdin cannot be fixed, nor read twice")
    auditor = Auditor(
        Ssh(config), fleet.listed_targets(names) if names else [], ignore, usable_cores()
    )
    documents = auditor.read(files)
    if fix and _fix(auditor, documents, yes, to_stdout=format == "text"):
        documents = auditor.read(files)
    survey, collect = auditor.survey(documents), fleet.Collector()
    result = auditor.report(
        survey, auditor.ask_servers(survey, timeout, jobs, collect) if live else None
    )
    write(format_audit(result, format, colour=paint_for().colour))
    if collect.interrupted:
        return Exit.INTERRUPTED
    failing = _LEVELS[: _LEVELS.index(fail_on) + 1] if fail_on != "never" else []
    if any(finding.severity in failing for finding in result.findings):
        return Exit.FAILED
    is_undecided = failing and any(finding.rule == "unreachable" for finding in result.findings)
    return Exit.NO_VERDICT if is_undecided else Exit.OK


def _fix(auditor: Auditor, documents: Sequence[Document], yes: bool, to_stdout: bool) -> bool:
    fixes = plan(auditor, documents)
    if not fixes:
        warn("nothing that --fix can mend")
        return False
    stream = sys.stdout if to_stdout else sys.stderr
    write(fixes_text(fixes, paint_for(stream)), stream)
    if not yes and not _confirmed():
        warn("nothing was changed")
        return False
    for planned in fixes:
        warn(f"fixed {planned.file}; the file as it was is in {planned.apply()}")
    return True


def _confirmed() -> bool:
    write("Apply these changes? [y/N] ", sys.stderr)
    answer = sys.stdin.buffer.readline(80) if sys.stdin else b""
    if not answer:
        write("\n", sys.stderr)
        raise InputError("no answer, so nothing was changed", "in a script, add --yes")
    return answer.strip().lower() in (b"y", b"yes")
