"""sshart regress"""

import re
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase
from functools import partial
from typing import Any, NamedTuple

import click
from click.core import ParameterSource

from sshart.art.styles import StyleName
from sshart.cli import options
from sshart.cli.console import Exit, paint_for, warn, with_progress, write
from sshart.errors import InputError
from sshart.fingerprint import HashName
from sshart.golden.commands import DEFAULT_TIMEOUT
from sshart.system.shell import split_command
from sshart.text import printable

_DEFAULT_RANDOM = 1000
_MAX_RANDOM = 1_000_000
_CHOOSING = ("folder", "release", "only", "skip")


class _Mode(NamedTuple):
    """One thing that the command can do."""

    # Any of these options chooses the mode.
    chosen_by: tuple[str, ...]
    also_takes: tuple[str, ...]


# The first mode that is chosen wins. The last needs no option.
_MODES = (
    _Mode(("export",), ()),
    _Mode(("client",), (*_CHOOSING, "by_exit", "baseline", "jobs")),
    _Mode(("keygen", "random", "seed"), ()),
    _Mode(("against",), (*_CHOOSING, "style", "hash", "fingerprints", "jobs")),
    _Mode((), (*_CHOOSING, "style", "hash")),
)


class _RegressOptions(NamedTuple):
    """The command line, as click gives it."""

    folder: str | None
    export: str | None
    against: str | None
    fingerprints: bool
    client: str | None
    by_exit: bool
    baseline: str | None
    release: str | None
    style: StyleName
    hash: HashName | None
    only: Sequence[str]
    skip: Sequence[str]
    timeout: float
    jobs: int | None
    keygen: str | None
    random: int | None
    seed: int | None
    format: str

    def wants(self, name: str) -> bool:
        """Whether --only, if it is given, names the case."""
        return not self.only or _matches(name, self.only)

    def skips(self, name: str) -> bool:
        """Whether --skip names the case."""
        return _matches(name, self.skip)


@click.command()
@click.argument("folder", required=False, type=options.PATH, metavar="[DIR]")
@click.option("--export", type=options.PATH, metavar="DIR", help="Copy the JSON vectors there.")
@click.option("--against", metavar="COMMAND", help="Test this program instead of sshart.")
@click.option("--fingerprints", is_flag=True, help="Compare only the fingerprints that it prints.")
@click.option("--client", metavar="COMMAND", help="Test this SSH client's host-key checks.")
@click.option(
    "--by-exit",
    is_flag=True,
    help="For a client that does not log in: take exit status 0 as acceptance.",
)
@click.option(
    "--baseline",
    type=options.PATH,
    metavar="FILE",
    help="Fail only on differences that this earlier JSON result lacks.",
)
@click.option("--release", metavar="RELEASE", help="Expect this OpenSSH's answers: 9.2 or 10.5.")
@options.style("The style of picture that the program under test draws.")
@options.hash_choice("Run only the cases in this hash.")
@click.option("--only", multiple=True, metavar="PATTERN", help="Run only these cases. Repeatable.")
@click.option(
    "--skip", multiple=True, metavar="PATTERN", help="Leave out cases such as '*/dsa*'. Repeatable."
)
@options.timeout(DEFAULT_TIMEOUT, "The deadline for each run of the program under test.")
@click.option("--jobs", type=click.IntRange(1, 64), metavar="N", help="How many runs at once.")
@click.option("--keygen", type=options.PATH, metavar="PATH", help="Compare with this ssh-keygen.")
@click.option(
    "--random",
    type=click.IntRange(1, _MAX_RANDOM),
    metavar="N",
    help="Compare sshart with ssh-keygen on N fresh keys.",
)
@click.option("--seed", type=int, help="Repeat the keys of an earlier --random run.")
@options.output_format("json", "junit")
@options.color
def regress(**given: Any) -> Exit:
    """Compare sshart, or another program, with OpenSSH's recorded answers.

    DIR is a set of your own; the default is the bundled one. COMMAND runs without a shell.

    --against: with {file} and {hash} its whole output counts. With {fingerprint} (hex with
    colons) or {hex} (without), only the nine rows of its picture. With none of these, it gets the
    fingerprint on stdin.

    --client: it must connect to {host} on {port}, check the key against the file {known_hosts},
    and, if it trusts the host, try to log in and open a session.

    \b
    Examples:
      sshart regress
      sshart regress --client './connect {host} {port} {known_hosts}'
      sshart regress --client './connect {host} {port}' --baseline known.json
      sshart regress --against './randomart {fingerprint}'
      sshart regress --against 'python3 bishop.py' --style codingame
      sshart regress --export testdata/openssh
      sshart regress --against './keyinfo {file}' --fingerprints
      sshart regress --keygen /usr/bin/ssh-keygen --random 1000
    """
    _refuse_mixed_options(click.get_current_context())
    request = _RegressOptions(**given)
    if request.export is not None:
        from sshart.golden.vectors import export_vectors

        write("".join(f"{printable(str(copy))}\n" for copy in export_vectors(request.export)))
        return Exit.OK
    return _test_listings(request) if request.client is None else _test_client(request)


def _refuse_mixed_options(context: click.Context) -> None:
    given = {
        name: parameter.opts[0] if isinstance(parameter, click.Option) else "DIR"
        for parameter in context.command.params
        if (name := parameter.name) in _RegressOptions._fields
        and name not in ("format", "timeout")
        and context.get_parameter_source(name) is ParameterSource.COMMANDLINE
    }
    mode = next(mode for mode in _MODES if not mode.chosen_by or given.keys() & mode.chosen_by)
    choosing = [given[name] for name in mode.chosen_by if name in given]
    for name, option in given.items():
        if name in mode.chosen_by or name in mode.also_takes:
            continue
        if choosing:
            raise click.UsageError(f"{option} does not go with {choosing[0]}")
        needed = [f"--{other.chosen_by[0]}" for other in _MODES if name in other.also_takes]
        raise click.UsageError(f"{option} needs {' or '.join(needed)}")


def _matches(name: str, patterns: Sequence[str]) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in patterns)


def _check_patterns(request: _RegressOptions, names: Sequence[str]) -> None:
    """A mistyped --only would pass by testing less than was meant."""
    hint = f"names are like {names[0]}, and * is a wildcard"
    for pattern in (*request.only, *request.skip):
        if not any(fnmatchcase(name, pattern) for name in names):
            if pattern in request.only:
                raise InputError(f"--only {pattern} matches no case", hint)
            warn(f"--skip {pattern} matches no case", hint)


def _test_client(request: _RegressOptions) -> Exit:
    from sshart.golden.clients.baseline import read_baseline
    from sshart.golden.clients.run import DEFAULT_JOBS, FailedControlError, run_client
    from sshart.golden.clients.scenarios import client_scenarios
    from sshart.report.clients import (
        ClientReport,
        clients_json,
        clients_junit,
        clients_text,
        failed_control_text,
    )

    assert request.client is not None
    baseline = None if request.baseline is None else read_baseline(request.baseline)
    scenarios = client_scenarios(request.folder, request.release, extended=True)
    _check_patterns(request, [scenario.name for scenario in scenarios])
    wanted = [scenario for scenario in scenarios if request.wants(scenario.name)]
    try:
        run = run_client(
            request.client,
            [scenario for scenario in wanted if not request.skips(scenario.name)],
            by_exit=request.by_exit,
            timeout=request.timeout,
            jobs=request.jobs or DEFAULT_JOBS,
            watch=partial(with_progress, label="running scenarios"),
        )
    except FailedControlError as error:
        write(failed_control_text(error, paint_for(sys.stderr)), sys.stderr)
        return Exit.UNUSABLE
    skipped = [scenario for scenario in wanted if request.skips(scenario.name)]
    report = ClientReport(run, skipped, _invocation(request), baseline)
    if request.format == "text":
        write(clients_text(report, paint_for()))
    else:
        write(clients_json(report) if request.format == "json" else clients_junit(report))
    if report.failures:
        return Exit.FAILED
    if not run.agreements and not run.differences:
        warn("nothing was tested: no scenario was both run and exercised")
        return Exit.NO_VERDICT
    return Exit.OK


def _invocation(request: _RegressOptions) -> list[str]:
    """The command that repeats the run, without its choice of scenarios, baseline and format."""
    words = ["sshart", "regress"]
    if request.folder:
        words.append(request.folder)
    words += ["--client", _on_one_line(str(request.client))]
    if request.by_exit:
        words.append("--by-exit")
    if request.release:
        words += ["--release", request.release]
    if request.timeout != DEFAULT_TIMEOUT:
        words += ["--timeout", f"{request.timeout:g}"]
    return words


def _on_one_line(command: str) -> str:
    """A newline would be shown as an escape, and the pasted command would then be another."""
    joined = re.sub(r"\s*\n\s*", " ", command)
    return joined if split_command(joined) == split_command(command) else command


def _test_listings(request: _RegressOptions) -> Exit:
    from sshart.golden.against import run_against
    from sshart.golden.cases import golden_cases
    from sshart.golden.live import run_random
    from sshart.golden.replay import replay_all
    from sshart.report.regression import regression_json, regression_junit, regression_text

    if request.keygen or request.random or request.seed is not None:
        result = run_random(request.random or _DEFAULT_RANDOM, request.keygen, request.seed)
    else:
        cases = golden_cases(request.folder, request.release)
        _check_patterns(request, [case.name for case in cases])
        cases = [
            case
            for case in cases
            if request.hash in (None, case.hash) and request.style in ("openssh", case.style)
            if request.wants(case.name) and not request.skips(case.name)
        ]
        if not cases:
            raise InputError("the golden set has no case that fits -E, --style, --only and --skip")
        if request.against is None:
            result = replay_all(cases)
        else:
            result = run_against(
                request.against,
                cases,
                style=request.style,
                timeout=request.timeout,
                fingerprints=request.fingerprints,
                jobs=request.jobs,
                watch=partial(with_progress, label="running cases"),
            )
    if request.format == "text":
        write(regression_text(result, paint_for()))
    else:
        write(regression_json(result) if request.format == "json" else regression_junit(result))
    return Exit.FAILED if result.failures else Exit.OK
