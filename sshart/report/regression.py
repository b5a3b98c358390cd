"""The result of `regress`, as text, JSON and JUnit XML."""

from itertools import zip_longest

from sshart.golden.outcomes import Outcome, Regression
from sshart.report.junit import Test, junit
from sshart.report.keys import document, unicode
from sshart.report.terminal import Paint, as_text, indented
from sshart.text import printable

_FAILURES_SHOWN = 5
_LINES_SHOWN = 12
_COLUMN = 38


def regression_text(result: Regression, paint: Paint) -> str:
    lines, failures = [paint(result.subject, "strong")], result.failures
    for outcome in failures[:_FAILURES_SHOWN]:
        lines += [
            "",
            f"{paint('FAIL', 'error')} {paint(outcome.name)}: {paint(outcome.summary[:400])}",
        ]
        lines += indented(_details(outcome, paint))
    if len(failures) > _FAILURES_SHOWN:
        lines += ["", f"and {len(failures) - _FAILURES_SHOWN:,} more; --format json lists them all"]
    lines += [""] if failures else []
    width = max(map(len, result.groups), default=0)
    for group, (passed, failed) in result.groups.items():
        verdict = paint(f"{failed:,} failed", "error") if failed else paint("ok", "good")
        lines.append(f"  {paint(group):{width}}  {passed:>5}/{passed + failed:<5}  {verdict}")
    lines += [f"{paint('likely mistake', 'warning')}: {paint(text)}" for text in result.mistakes]
    if result.seed is not None:
        lines.append(f"seed: {result.seed} (repeat with --seed {result.seed})")
    total = f"{len(result.outcomes) - len(failures)} passed, {len(failures)} failed"
    return as_text([*lines, paint(total, "error" if failures else "good")])


def _details(outcome: Outcome, paint: Paint) -> list[str]:
    # A fault already ends with the first line.
    said = outcome.stderr if len(outcome.stderr) > bool(outcome.fault) else ()
    return [*_beside(outcome, paint), *(f"stderr: {paint(line)}" for line in said)]


def _beside(outcome: Outcome, paint: Paint) -> list[str]:
    """Expected and actual around the first difference, which gets a caret."""
    if outcome.first_difference is None or (outcome.fault and not outcome.actual):
        return []
    line, column = outcome.first_difference
    pairs = list(
        zip_longest(outcome.expected.splitlines(), outcome.actual.splitlines(), fillvalue="")
    )
    first = (line - 1) // _LINES_SHOWN * _LINES_SHOWN
    rows = [f"  {'expected':{_COLUMN}}  actual"]
    for number, pair in enumerate(pairs[first : first + _LINES_SHOWN], first + 1):
        # A long line is shown from shortly before its difference.
        start = max(0, column - _COLUMN + 10) if number == line else 0
        expected, actual = (printable(text[start:])[:_COLUMN] for text in pair)
        differs = pair[0] != pair[1]
        row = f"{'>' if differs else ' '} {expected:{_COLUMN}}  {actual}"
        rows.append(paint(row, "removed" if differs else ""))
        if number == line:
            offset = len(printable(pair[0][start : column - 1]))
            rows.append(f"  {' ' * offset + '^':{_COLUMN}}  {' ' * offset}^")
    return rows


def regression_json(result: Regression) -> str:
    failures = result.failures
    return document(
        subject=unicode(result.subject),
        passed=len(result.outcomes) - len(failures),
        failed=len(failures),
        seed=result.seed,
        likely_mistakes=result.mistakes,
        groups=[
            {"group": unicode(group), "passed": passed, "failed": failed}
            for group, (passed, failed) in result.groups.items()
        ],
        failures=[
            {
                "name": unicode(outcome.name),
                "group": unicode(outcome.group),
                "message": unicode(outcome.summary),
                "expected": unicode(outcome.expected),
                "actual": unicode(outcome.actual),
                "stderr": list(map(unicode, outcome.stderr)),
            }
            for outcome in failures
        ],
    )


def regression_junit(result: Regression) -> str:
    def test(outcome: Outcome) -> Test:
        if outcome.passed:
            return Test(outcome.group, outcome.name)
        details = [*_details(outcome, Paint()), *result.mistakes]
        return Test(outcome.group, outcome.name, "failure", outcome.summary, details)

    note = "" if result.seed is None else f"seed: {result.seed}"
    return junit(result.subject, list(map(test, result.outcomes)), note)
