"""The results of comparing a program's listings and pictures with OpenSSH's."""

from collections import Counter
from enum import Enum
from typing import NamedTuple

from sshart.art.read import board_rows
from sshart.golden.spellings import fingerprints_in

# The groups of the bundled set, from the plainest cases to the rarest.
_GROUP_ORDER = ("key types", "walls", "corners", "crowded squares", "lines", "invalid")


class FailureCause(Enum):
    """Why a case fails, in words that follow "it". The gravest comes first."""

    WRONG_FINGERPRINT = "gives a wrong fingerprint"
    EXTRA_KEY = "reads a key that ssh-keygen refuses or passes over"
    WRONG_PICTURE = "draws another picture"
    ABNORMAL_END = "crashes, or has to be stopped"
    NO_RESULT = "gives no result where ssh-keygen has one"
    MISSED_KEY = "leaves out a fingerprint that ssh-keygen lists"
    OTHER_TEXT = "prints other text around the fingerprints and pictures"
    OTHER_STATUS = "ends with another exit status"


class TextPosition(NamedTuple):
    """A place in a text. Both numbers count from 1."""

    line: int
    column: int


class GroupScore(NamedTuple):
    """How many of a group's cases passed and failed."""

    passed: int
    failed: int


class Outcome(NamedTuple):
    """What was expected in one case, and what the program gave."""

    name: str
    group: str
    expected: str
    actual: str
    # What went wrong besides the text: an exit status, a time limit.
    fault: str = ""
    # The first lines of it, from a program under test.
    stderr: tuple[str, ...] = ()
    # Set where the two texts cannot tell the cause, as after a crash.
    known_cause: FailureCause | None = None

    @property
    def passed(self) -> bool:
        """Whether the texts are equal and nothing went wrong."""
        return self.expected == self.actual and not self.fault

    @property
    def ok(self) -> bool:
        """Whether it passed."""
        return self.passed

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"<Outcome {self.name}: {self.summary or 'passed'}>"

    @property
    def cause(self) -> FailureCause | None:
        """Why the case fails. None if it passes."""
        if self.passed:
            return None
        return self.known_cause or _cause_of_difference(self.expected, self.actual)

    @property
    def first_difference(self) -> TextPosition | None:
        """Where the texts first differ, if they do."""
        if self.expected == self.actual:
            return None
        pairs = zip(self.expected, self.actual, strict=False)
        shorter = min(len(self.expected), len(self.actual))
        offset = next((at for at, (one, other) in enumerate(pairs) if one != other), shorter)
        before = self.expected[:offset]
        return TextPosition(before.count("\n") + 1, offset - before.rfind("\n"))

    @property
    def summary(self) -> str:
        """The failure in one line."""
        if self.fault and not self.actual:
            return self.fault
        parts = [self.fault] if self.fault else []
        if place := self.first_difference:
            parts.append(f"first difference at line {place.line}, column {place.column}")
        return "; ".join(parts)


class Regression(NamedTuple):
    """The outcomes of a whole run."""

    # What was compared with what.
    subject: str
    outcomes: list[Outcome]
    # The likely mistakes of a port.
    mistakes: tuple[str, ...] = ()
    seed: int | None = None

    @property
    def ok(self) -> bool:
        """Whether some case ran, and none failed."""
        return bool(self.outcomes) and all(self.outcomes)

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"<Regression: {len(self.failures)} of {len(self.outcomes)} cases failed>"

    @property
    def failures(self) -> list[Outcome]:
        """The outcomes that did not pass, in the order of their cases."""
        return [outcome for outcome in self.outcomes if not outcome.passed]

    @property
    def causes(self) -> dict[FailureCause, list[Outcome]]:
        """The failures by their cause, the gravest first."""
        found: dict[FailureCause, list[Outcome]] = {cause: [] for cause in FailureCause}
        for outcome in self.outcomes:
            if cause := outcome.cause:
                found[cause].append(outcome)
        return {cause: failures for cause, failures in found.items() if failures}

    @property
    def groups(self) -> dict[str, GroupScore]:
        """The score of each group."""
        passed = Counter(outcome.group for outcome in self.outcomes if outcome.passed)
        failed = Counter(outcome.group for outcome in self.failures)
        names = sorted({*passed, *failed}, key=lambda name: (_rank(name), name))
        return {name: GroupScore(passed[name], failed[name]) for name in names}


def _rank(group: str) -> int:
    return _GROUP_ORDER.index(group) if group in _GROUP_ORDER else len(_GROUP_ORDER)


def _cause_of_difference(expected: str, actual: str) -> FailureCause:
    if expected == actual:
        return FailureCause.OTHER_STATUS
    if not actual:
        return FailureCause.NO_RESULT
    recorded, given = set(fingerprints_in(expected)), set(fingerprints_in(actual))
    if given - recorded:
        return FailureCause.WRONG_FINGERPRINT if recorded - given else FailureCause.EXTRA_KEY
    if recorded - given:
        return FailureCause.MISSED_KEY
    if board_rows(expected) != board_rows(actual):
        return FailureCause.WRONG_PICTURE if expected else FailureCause.EXTRA_KEY
    return FailureCause.OTHER_TEXT
