"""An assertion for the test suite of a program that draws pictures."""

from collections.abc import Callable, Iterable

from sshart.art.picture import Picture
from sshart.art.styles import StyleName
from sshart.errors import InputError
from sshart.fingerprint import HashName
from sshart.golden.against import diagnosed, drawn, judge_drawing
from sshart.golden.cases import golden_cases
from sshart.report.regression import regression_text
from sshart.report.terminal import Paint


def assert_draws(
    function: Callable[[bytes], str | Picture | Iterable[str]],
    *,
    style: StyleName = "openssh",
    hash: HashName | None = None,
) -> None:
    """Assert that a function draws each recorded digest, or each in one hash, as recorded.

    It returns a picture as text or as rows. A failure shows one difference, side by side.
    """
    __tracebackhide__ = True
    outputs = {}
    for case in drawn(case for case in golden_cases() if case.style == style):
        if case.fingerprint and hash in (None, case.hash):
            picture = function(case.fingerprint.digest)
            outputs[case] = (
                str(picture) if isinstance(picture, str | Picture) else "\n".join(picture)
            )
    if not outputs:
        raise InputError(f"the golden set has no picture in the style {style} and the hash {hash}")
    outcomes = [judge_drawing(case, output) for case, output in outputs.items()]
    result = diagnosed(getattr(function, "__name__", "the function"), outcomes, outputs)
    if not result.ok:
        raise AssertionError(regression_text(result, Paint()))
