"""The results of a regression run."""

from collections import Counter
from typing import NamedTuple


class Outcome(NamedTuple):
    name: str
    group: str
    expected: str
    actual: str
    # What went wrong besides the text: an exit status, a time limit.
    fault: str = ""
    # The first lines of it, from a program under test.
    stderr: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return self.expected == self.actual and not self.fault

    @property
    def first_difference(self) -> tuple[int, int] | None:
        """Line and column, from 1."""
        if self.expected == self.actual:
            return None
        pairs = zip(self.expected, self.actual, strict=False)
        shorter = min(len(self.expected), len(self.actual))
        offset = next((at for at, (one, other) in enumerate(pairs) if one != other), shorter)
        before = self.expected[:offset]
        return before.count("\n") + 1, offset - before.rfind("\n")

    @property
    def summary(self) -> str:
        place = self.first_difference if self.actual or not self.fault else None
        difference = f"first difference at line {place[0]}, column {place[1]}" if place else ""
        return "; ".join(filter(None, [self.fault, difference]))


class Regression(NamedTuple):
    # What was held against what.
    subject: str
    outcomes: list[Outcome]
    # The likely mistakes of a port.
    mistakes: tuple[str, ...] = ()
    seed: int | None = None

    @property
    def failures(self) -> list[Outcome]:
        return [outcome for outcome in self.outcomes if not outcome.passed]

    @property
    def groups(self) -> dict[str, tuple[int, int]]:
        """(passed, failed) by group."""
        counts = Counter((outcome.group, outcome.passed) for outcome in self.outcomes)
        names = sorted({group for group, _ in counts}, key=lambda name: (_rank(name), name))
        return {name: (counts[name, True], counts[name, False]) for name in names}


def _rank(group: str) -> int:
    order = ("key types", "walls", "corners", "crowded squares", "lines", "invalid")
    return order.index(group) if group in order else len(order)
