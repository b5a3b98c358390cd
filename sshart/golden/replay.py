"""Comparing sshart's own output with a golden set."""

from collections.abc import Iterable

from sshart.art.picture import draw_fingerprint
from sshart.art.read import find_pictures
from sshart.golden.cases import Case
from sshart.golden.outcomes import Outcome, Regression
from sshart.golden.releases import listings_to_compare
from sshart.listing import Listing


def replay_all(cases: Iterable[Case]) -> Regression:
    """The outcome of each case, for sshart itself."""
    return Regression("sshart against the golden set", [replay(case) for case in cases])


def replay(case: Case) -> Outcome:
    """What sshart gives for a case, beside what was recorded."""
    if case.input is None:
        assert case.fingerprint is not None
        return judge_output(case, f"{draw_fingerprint(case.fingerprint, style=case.style)}\n", 0)
    listing = Listing(case.hash, case.style)
    expected, output = listings_to_compare(case.input, case.stdout, case.release, listing)
    status = 0 if output else 255
    outcome = judge_output(case._replace(stdout=expected), output, status)
    if status != case.exit:
        return outcome._replace(fault=f"exit status {status}, and {case.exit} was recorded")
    return outcome


def judge_output(case: Case, output: str, status: int) -> Outcome:
    """Compare an output with the recording: all of it, or in the old styles only the pictures."""
    fault = f"exit status {status}" if status and not case.exit else ""
    if case.style.startswith("openssh-"):
        return Outcome(case.id, case.group, _pictures(case.stdout), _pictures(output), fault)
    return Outcome(case.id, case.group, case.stdout, output, fault)


def _pictures(text: str) -> str:
    return "".join(f"{picture}\n" for picture in find_pictures(text)) or text
