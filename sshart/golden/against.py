"""Comparing another program's output with a golden set."""

import os
from collections.abc import Sequence
from contextlib import closing

from sshart.art.read import board_rows
from sshart.art.styles import style_named
from sshart.errors import InputError
from sshart.golden.cases import Case
from sshart.golden.commands import DEFAULT_TIMEOUT, Watch, fill, run_each, split, unwatched
from sshart.golden.endings import abnormal_end, head_of
from sshart.golden.fingerprints import is_about_keys, judge_fingerprints
from sshart.golden.keygen import in_utf_8
from sshart.golden.mistakes import likely_mistakes
from sshart.golden.outcomes import FailureCause, Outcome, Regression
from sshart.golden.replay import judge_output
from sshart.remedy import command_line
from sshart.system.programs import Child, Run, run_program

# A program that hangs this often will hang on the rest too.
_MAX_STOPPED = 3


def run_against(
    command: str | Sequence[str],
    cases: Sequence[Case],
    *,
    style: str = "openssh",
    timeout: float = DEFAULT_TIMEOUT,
    fingerprints: bool = False,
    jobs: int | None = None,
    watch: Watch = unwatched,
) -> Regression:
    """Run a command for each case, with `{file}` and `{hash}`, or `{fingerprint}`, filled in.

    With `fingerprints`, only the fingerprints in its output count.
    """
    words = split(command)
    template = " ".join(words)
    chosen = _choose([case for case in cases if case.style == style], template, fingerprints)
    if not chosen:
        raise InputError(f"the golden set has no case in the {style} style for such a command")
    stopped: list[Case] = []

    def run(alike: list[Case], children: set[Child]) -> Run:
        if len(stopped) >= _MAX_STOPPED:
            return Run("", 0, "not run: the command had to be stopped too often", "")
        filled = fill(words, _values(alike[0]))
        result = run_program(filled, timeout, environment=in_utf_8(), among=children)
        if result.stopped:
            stopped.append(alike[0])
        return result._replace(stdout=result.stdout.replace(os.linesep, "\n"))

    outcomes = []
    boards = {}
    with closing(run_each(run, chosen, jobs or os.cpu_count() or 1)) as runs:
        for alike, result in zip(chosen, watch(runs, len(chosen)), strict=True):
            case = alike[0]
            if fingerprints:
                outcome = judge_fingerprints(alike, result.stdout, result.status)
            else:
                rows = board_rows(result.stdout)
                outcome = judge_output(case, result.stdout, result.status)
                if "{fingerprint}" in template:
                    outcome = _by_rows_alone(outcome, case, rows)
                if case.fingerprint and rows:
                    boards[case.fingerprint.digest] = "".join(rows)
            outcomes.append(_with_ending(outcome, result))
    all_pass = all(outcome.passed for outcome in outcomes)
    mistakes = () if all_pass else likely_mistakes(boards, style_named(style))
    return Regression(f"{command_line(words)} against the golden set", outcomes, mistakes)


def _choose(cases: Sequence[Case], template: str, fingerprints: bool) -> list[list[Case]]:
    """For each run, the cases that it answers."""
    if ("{file}" in template) == ("{fingerprint}" in template):
        raise InputError(
            "the command needs either {file} or {fingerprint}",
            "for example: --against './randomart {fingerprint}'",
        )
    if "{fingerprint}" in template:
        if fingerprints:
            raise InputError("with --fingerprints the command needs {file}, a key to read")
        # Of the cases with one digest the last is kept. The walks come last, and are named best.
        by_digest = {case.fingerprint: case for case in cases if case.fingerprint and case.picture}
        return [[case] for case in by_digest.values()]
    cases = [case for case in cases if case.input]
    if fingerprints:
        cases = [case for case in cases if is_about_keys(case)]
    if "{hash}" in template:
        return [[case] for case in cases]
    if not fingerprints:
        return [[case] for case in cases if case.hash == style_named(case.style).default_hash]
    # A library that is not told the hash may print any.
    by_file: dict[tuple[str, str], list[Case]] = {}
    for case in sorted(cases, key=lambda case: (case.name, case.hash != "sha256")):
        by_file.setdefault((case.name, case.release), []).append(case)
    return list(by_file.values())


def _values(case: Case) -> dict[str, object]:
    return {
        "file": case.input.absolute() if case.input else "",
        "hash": case.hash,
        "fingerprint": case.fingerprint.hex if case.fingerprint else "",
    }


def _by_rows_alone(outcome: Outcome, case: Case, rows: Sequence[str] | None) -> Outcome:
    """The outcome for a program that need only print the nine rows of the board."""
    assert case.picture is not None
    outcome = outcome._replace(expected=_lines(case.picture.rows))
    if rows:
        return outcome._replace(actual=_lines(rows))
    fault = outcome.fault or "no nine rows of 17 squares in its output"
    return outcome._replace(fault=fault, known_cause=FailureCause.NO_RESULT)


def _with_ending(outcome: Outcome, run: Run) -> Outcome:
    """The outcome with how the program ended. A crash is no refusal of an invalid key."""
    if ending := abnormal_end(run):
        outcome = outcome._replace(fault=ending, known_cause=FailureCause.ABNORMAL_END)
    said = head_of(run.stderr)
    if outcome.fault and said:
        outcome = outcome._replace(fault=f"{outcome.fault}: {said[0]}")
    return outcome._replace(stderr=said)


def _lines(rows: Sequence[str]) -> str:
    return "".join(f"|{row}|\n" for row in rows)
