"""The result of `regress`, as text, JSON and JUnit XML."""

from itertools import zip_longest

from sshart.golden.outcomes import FailureCause, Outcome, Regression
from sshart.report.json_output import document, unicode
from sshart.report.junit import JunitCase, junit
from sshart.report.terminal import Message, Paint, Row, lay_out, nested
from sshart.text import plural, printable

_NAMES_LISTED = 4
_LINES_SHOWN = 12
_LONGEST_SUMMARY = 400
# Two such columns, with their margins, fill 80.
_COLUMN = 37


def regression_text(result: Regression, paint: Paint) -> str:
    """Each cause with one example, the gravest first, and then the counts."""
    rows: list[Row] = [Message(paint(result.subject, "strong"))]
    causes = result.causes
    for number, (cause, failures) in enumerate(causes.items(), 1):
        rows += ["", *_cause_rows(number, cause, failures, paint)]
    if causes:
        rows.append("")
    groups = result.groups
    width = max(map(len, groups), default=0)
    for group, (passed, failed) in groups.items():
        verdict = paint(f"{failed:,} failed", "error") if failed else paint("ok", "good")
        rows.append(f"  {paint(group):{width}}  {passed:>5}/{passed + failed:<5}  {verdict}")
    for mistake in result.mistakes:
        rows.append(Message(f"{paint('likely mistake', 'warning')}: {paint(mistake)}"))
    if len(causes) > 1:
        rows.append(Message(f"Start with 1: it {next(iter(causes)).value}."))
    if result.seed is not None:
        rows.append(f"seed: {result.seed} (repeat with --seed {result.seed})")
    failed = len(result.failures)
    total = f"{len(result.outcomes) - failed} passed, {failed} failed"
    return lay_out([*rows, paint(total, "error" if failed else "good")], paint)


def _cause_rows(
    number: int, cause: FailureCause, failures: list[Outcome], paint: Paint
) -> list[Row]:
    example, *others = failures
    summary = paint(example.summary[:_LONGEST_SUMMARY])
    details = _details(example, paint)
    if others:
        names = ", ".join(outcome.name for outcome in others[:_NAMES_LISTED])
        if len(others) > _NAMES_LISTED:
            names += f", and {len(others) - _NAMES_LISTED:,} more in --format json"
        details.append(Message(paint(f"also: {names}")))
    return [
        Message(paint(f"{number}. It {cause.value} ({plural(len(failures), 'case')})", "error")),
        Message(f"{paint('FAIL', 'error')} {paint(example.name)}: {summary}"),
        *nested(details),
    ]


def _details(outcome: Outcome, paint: Paint) -> list[Row]:
    rows: list[Row] = [*_side_by_side(outcome, paint)]
    # A fault ends with the first line of stderr, so that line alone is not worth repeating.
    if len(outcome.stderr) > 1 or not outcome.fault:
        rows += [Message(paint(f"stderr: {line}")) for line in outcome.stderr]
    return rows


def _side_by_side(outcome: Outcome, paint: Paint) -> list[str]:
    """Expected and actual around the first difference, which gets a caret."""
    if outcome.first_difference is None or (outcome.fault and not outcome.actual):
        return []
    line, column = outcome.first_difference
    pairs = list(
        zip_longest(outcome.expected.splitlines(), outcome.actual.splitlines(), fillvalue="")
    )
    first = (line - 1) // _LINES_SHOWN * _LINES_SHOWN
    rows = [f"  {'expected':{_COLUMN}}  actual"]
    for number, (expected, actual) in enumerate(pairs[first : first + _LINES_SHOWN], first + 1):
        # A long line is shown from shortly before its difference.
        start = max(0, column - _COLUMN + 10) if number == line else 0
        left, right = (printable(text[start:])[:_COLUMN] for text in (expected, actual))
        if expected == actual:
            rows.append(f"  {left:{_COLUMN}}  {right}")
        else:
            rows.append(paint(f"> {left:{_COLUMN}}  {right}", "removed"))
        if number == line:
            caret = " " * len(printable(expected[start : column - 1])) + "^"
            rows.append(f"  {caret:{_COLUMN}}  {caret}")
    return rows


def regression_json(result: Regression) -> str:
    """The counts, and each failure whole, the gravest cause first."""
    failed = len(result.failures)
    return document(
        subject=unicode(result.subject),
        passed=len(result.outcomes) - failed,
        failed=failed,
        seed=result.seed,
        likely_mistakes=result.mistakes,
        groups=[
            {"group": unicode(group), "passed": score.passed, "failed": score.failed}
            for group, score in result.groups.items()
        ],
        failures=[
            {
                "name": unicode(outcome.name),
                "group": unicode(outcome.group),
                "cause": cause.value,
                "message": unicode(outcome.summary),
                "expected": unicode(outcome.expected),
                "actual": unicode(outcome.actual),
                "stderr": list(map(unicode, outcome.stderr)),
            }
            for cause, failures in result.causes.items()
            for outcome in failures
        ],
    )


def regression_junit(result: Regression) -> str:
    """A test for each case."""

    def case(outcome: Outcome) -> JunitCase:
        if outcome.passed:
            return JunitCase(outcome.group, outcome.name)
        details = lay_out([*_details(outcome, Paint()), *result.mistakes], Paint()).splitlines()
        return JunitCase(outcome.group, outcome.name, "failure", outcome.summary, details)

    note = "" if result.seed is None else f"seed: {result.seed}"
    return junit(result.subject, list(map(case, result.outcomes)), note)
