"""Holding somebody else's implementation against a golden set."""

import os
import re
import shlex
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from sshart.art.read import find_pictures
from sshart.art.styles import style_named
from sshart.art.walk import HEIGHT, WIDTH
from sshart.errors import InputError
from sshart.golden.cases import Case
from sshart.golden.keygen import in_utf_8
from sshart.golden.mistakes import likely_mistakes
from sshart.golden.outcomes import Outcome, Regression
from sshart.golden.replay import judge_output
from sshart.system.programs import Run, run_program

DEFAULT_TIMEOUT = 10.0
# A program that hangs this often will hang on the rest too.
_MAX_STOPPED = 3


def run_against(
    command: str | Sequence[str],
    cases: Sequence[Case],
    *,
    style: str = "openssh",
    timeout: float = DEFAULT_TIMEOUT,
) -> Regression:
    """Run a command for each case, with `{file}` and `{hash}`, or `{fingerprint}`, filled in."""
    words = _split(command) if isinstance(command, str) else list(command)
    whole = any("{file}" in word for word in words)
    chosen = _choose(cases, " ".join(words), style)
    stopped: list[Case] = []

    def run(case: Case) -> Run:
        if len(stopped) >= _MAX_STOPPED:
            return Run("", 0, "not run: the command had to be stopped too often", "")
        result = run_program([_fill(word, case) for word in words], timeout, environment=in_utf_8())
        stopped.extend([case] if result.stopped else [])
        return result

    pool = ThreadPoolExecutor(os.cpu_count())
    try:
        runs = list(pool.map(run, chosen))
    finally:
        pool.shutdown(cancel_futures=True)
    outcomes = [_judge(case, result, whole) for case, result in zip(chosen, runs, strict=True)]
    boards = {
        case.fingerprint.digest: "".join(rows)
        for case, result in zip(chosen, runs, strict=True)
        if case.fingerprint and (rows := _board_rows(result.stdout))
    }
    all_pass = all(outcome.passed for outcome in outcomes)
    mistakes = () if all_pass else likely_mistakes(boards, style_named(style))
    return Regression(f"{shlex.join(words)} against the golden set", outcomes, mistakes)


def _split(command: str) -> list[str]:
    try:
        # On Windows a backslash is part of a path, not an escape.
        return shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError:
        raise InputError("the command has unbalanced quotes") from None


def _choose(cases: Sequence[Case], template: str, style: str) -> list[Case]:
    cases = [case for case in cases if case.style == style]
    if "{file}" in template and "{fingerprint}" not in template:
        default = style_named(style).default_hash
        chosen = [c for c in cases if c.input and ("{hash}" in template or c.hash == default)]
    elif "{fingerprint}" in template and "{file}" not in template:
        # Where several keys share a digest, the walks say best what a case is about.
        chosen = list({c.fingerprint: c for c in cases if c.fingerprint and c.picture}.values())
    else:
        raise InputError(
            "the command needs either {file} or {fingerprint}",
            "for example: --against './randomart {fingerprint}'",
        )
    if not chosen:
        raise InputError(f"the golden set has no case in the {style} style for such a command")
    return chosen


def _fill(word: str, case: Case) -> str:
    values = {
        "file": str(case.input.absolute()) if case.input else "",
        "hash": case.hash,
        "fingerprint": case.fingerprint.hex if case.fingerprint else "",
    }
    return re.sub(r"\{(file|hash|fingerprint)\}", lambda found: values[found[1]], word)


def _judge(case: Case, run: Run, whole: bool) -> Outcome:
    output = run.stdout.replace(os.linesep, "\n")
    outcome = judge_output(case, output, run.status)
    if not whole and case.picture:
        rows = _board_rows(output)
        outcome = outcome._replace(
            expected=_lines(case.picture.rows),
            actual=_lines(rows) if rows else output,
            fault=outcome.fault or ("" if rows else "no nine rows of 17 squares in its output"),
        )
    if outcome.fault and run.stderr.strip():
        outcome = outcome._replace(fault=f"{outcome.fault}: {run.stderr.strip().splitlines()[0]}")
    return outcome._replace(fault=run.stopped or outcome.fault)


def _lines(rows: Sequence[str]) -> str:
    return "".join(f"|{row}|\n" for row in rows)


def _board_rows(output: str) -> Sequence[str]:
    """The nine rows of a picture, framed or bare."""
    if pictures := find_pictures(output):
        return pictures[0].rows
    lines = output.splitlines()
    framed = [line[1:-1] for line in lines if re.fullmatch(rf"[|│].{{{WIDTH}}}[|│]", line)]
    rows = framed or [line.ljust(WIDTH) for line in lines]
    return rows if len(rows) == HEIGHT and all(len(row) == WIDTH for row in rows) else ()
