"""The results of running a client through scenarios."""

from enum import StrEnum
from typing import NamedTuple

from sshart.golden.clients.scenarios import ClientVerdict, Scenario


class Difference(StrEnum):
    """The gravest first."""

    UNSAFE = "unsafe"
    STRICT = "strict"
    NO_ANSWER = "no-answer"


_DIFFERENCES = {
    ClientVerdict.ACCEPTS: Difference.UNSAFE,
    ClientVerdict.REFUSES: Difference.STRICT,
    ClientVerdict.NO_ANSWER: Difference.NO_ANSWER,
}


class Trial(NamedTuple):
    scenario: Scenario
    actual: ClientVerdict
    # The file that the client was given, and the same with names in place of its keys.
    known_hosts: str
    readable_known_hosts: str
    # What went wrong besides the verdict: a crash, a time limit, no connection.
    fault: str = ""
    # The first lines of it.
    stderr: tuple[str, ...] = ()

    @property
    def difference(self) -> Difference | None:
        return None if self.actual == self.scenario.expected else _DIFFERENCES[self.actual]


class ClientRun(NamedTuple):
    command: str
    release: str
    trials: list[Trial]

    @property
    def differences(self) -> list[Trial]:
        """The unsafe ones first."""
        return [trial for kind in Difference for trial in self.of(kind)]

    def of(self, difference: Difference | None) -> list[Trial]:
        """The trials with that difference; for None, those that agree with ssh."""
        return [trial for trial in self.trials if trial.difference is difference]
