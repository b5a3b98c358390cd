"""Comparing another program's output with a golden set."""

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import closing

from sshart.art.read import board_rows
from sshart.art.styles import StyleName, style_named
from sshart.art.walk import HEIGHT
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
    style: StyleName = "openssh",
    timeout: float = DEFAULT_TIMEOUT,
    fingerprints: bool = False,
    jobs: int | None = None,
    watch: Watch = unwatched,
) -> Regression:
    """Run a command for each case, with `{file}`, `{hash}`, `{fingerprint}` or `{hex}` filled in.

    A command without a key or a fingerprint among its words gets the fingerprint on stdin.
    With `fingerprints`, only the fingerprints in its output count.
    """
    words = split(command)
    template = " ".join(words)
    takes_file = "{file}" in template
    takes_fingerprint = "{fingerprint}" in template or "{hex}" in template
    if takes_file and takes_fingerprint:
        raise InputError("the command takes either {file}, or {fingerprint} or {hex}")
    if fingerprints and not takes_file:
        raise InputError("with --fingerprints the command needs {file}, a key to read")
    cases = [case for case in cases if case.style == style]
    chosen = _by_file(cases, template, fingerprints) if takes_file else [[c] for c in drawn(cases)]
    if not chosen:
        raise InputError(f"the golden set has no case in the {style} style for such a command")
    stopped: list[Case] = []

    def run(alike: list[Case], children: set[Child]) -> Run:
        if len(stopped) >= _MAX_STOPPED:
            return Run("", 0, "not run: the command had to be stopped too often", "")
        values = _values(alike[0])
        given = "" if takes_file or takes_fingerprint else f"{values['fingerprint']}\n"
        result = run_program(
            fill(words, values),
            timeout,
            given=given.encode(),
            environment=in_utf_8(),
            among=children,
        )
        if result.stopped:
            stopped.append(alike[0])
        return result._replace(stdout=result.stdout.replace(os.linesep, "\n"))

    outcomes = []
    outputs = {}
    with closing(run_each(run, chosen, jobs or os.cpu_count() or 1)) as runs:
        for alike, result in zip(chosen, watch(runs, len(chosen)), strict=True):
            if fingerprints:
                outcome = judge_fingerprints(alike, result.stdout, result.status)
            else:
                judge = judge_output if takes_file else judge_drawing
                outcome = judge(alike[0], result.stdout, result.status)
                outputs[alike[0]] = result.stdout
            outcomes.append(_with_ending(outcome, result))
    return diagnosed(command_line(words), outcomes, outputs)


def diagnosed(program: str, outcomes: list[Outcome], outputs: Mapping[Case, str]) -> Regression:
    """The result of a run, with the mistakes that would give the program's pictures."""
    result = Regression(f"{program} against the golden set", outcomes)
    boards = {
        case.fingerprint.digest: "".join(rows)
        for case, output in outputs.items()
        if case.fingerprint and (rows := board_rows(output))
    }
    if result.ok or not boards:
        return result
    return result._replace(mistakes=likely_mistakes(boards, style_named(next(iter(outputs)).style)))


def drawn(cases: Iterable[Case]) -> list[Case]:
    """One case for each fingerprint that has a picture."""
    # The last is kept, since the walks come last and are named best.
    return list(
        {case.fingerprint: case for case in cases if case.fingerprint and case.picture}.values()
    )


def _by_file(cases: Sequence[Case], template: str, fingerprints: bool) -> list[list[Case]]:
    """For each run of a command that reads a file, the cases that it answers."""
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
        "hex": case.fingerprint.digest.hex() if case.fingerprint else "",
    }


def judge_drawing(case: Case, output: str, status: int = 0) -> Outcome:
    """The outcome for a program that is given a fingerprint, and so cannot know a key's title."""
    assert case.picture is not None
    outcome = judge_output(case, output, status)
    # The puzzle's frame has no title, so a program that prints one can get it right.
    if case.style == "codingame" and len(output.strip("\n").splitlines()) > HEIGHT:
        return outcome._replace(actual=output.rstrip("\n") + "\n")
    outcome = outcome._replace(expected=_lines(case.picture.rows))
    if rows := board_rows(output):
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
