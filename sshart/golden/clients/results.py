"""The results of running a client through scenarios."""

from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from sshart.golden.clients.scenarios import ClientVerdict, Scenario
from sshart.golden.clients.trace import Progress


class Difference(StrEnum):
    """How a client's verdict departs from ssh's. The gravest comes first."""

    UNSAFE = "unsafe"
    STRICT = "strict"
    NO_ANSWER = "no-answer"


_DIFFERENCES = {
    ClientVerdict.ACCEPTS: Difference.UNSAFE,
    ClientVerdict.REFUSES: Difference.STRICT,
    ClientVerdict.NO_ANSWER: Difference.NO_ANSWER,
}


class Trial(NamedTuple):
    """One run of a client in one scenario."""

    scenario: Scenario
    actual: ClientVerdict
    # The file that the client was given, and the same with names in place of its keys.
    known_hosts: str
    readable_known_hosts: str
    # What went wrong besides the verdict: a crash, a time limit, no connection.
    fault: str = ""
    # The first lines of it.
    stderr: tuple[str, ...] = ()
    # Where the client was sent.
    host: str = ""
    port: int = 0
    progress: Progress = Progress.NONE
    # Why the client never met the scenario's rule. Empty if it did.
    not_exercised: str = ""

    @property
    def difference(self) -> Difference | None:
        """How the client departs from ssh, if it does."""
        if self.actual == self.scenario.expected:
            return None
        if self.actual is ClientVerdict.NO_ANSWER and not self.fault:
            # Nothing went wrong: the client was done before the rekey.
            return None
        return _DIFFERENCES[self.actual]

    @property
    def ok(self) -> bool:
        """Whether the client met the rule, and decided as ssh does."""
        return not self.difference and not self.not_exercised

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return (
            f"<Trial {self.scenario.name}: ssh {self.scenario.expected}, the client {self.actual}>"
        )


class NotRun(NamedTuple):
    """A scenario that this machine cannot serve."""

    scenario: Scenario
    reason: str
    hint: str


class ClientRun(NamedTuple):
    """A client's trials. Each is in one of `differences`, `agreements` and `not_exercised`."""

    command: str
    release: str
    trials: list[Trial]
    not_run: Sequence[NotRun] = ()

    @property
    def ok(self) -> bool:
        """Whether the client met some rule, and nowhere departs from ssh."""
        return bool(self.agreements) and not self.differences

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        return f"<ClientRun: {len(self.differences)} of {len(self.trials)} trials differ from ssh>"

    @property
    def differences(self) -> list[Trial]:
        """The trials in which the client departs from ssh, the unsafe ones first."""
        return [trial for kind in Difference for trial in self.of(kind)]

    @property
    def agreements(self) -> list[Trial]:
        """The trials in which the client met the rule, and decided as ssh does."""
        return [trial for trial in self.trials if trial.ok]

    @property
    def not_exercised(self) -> list[Trial]:
        """The trials that show no difference, but in which the client never met the rule."""
        return [trial for trial in self.trials if not trial.difference and trial.not_exercised]

    def of(self, difference: Difference) -> list[Trial]:
        """The trials with that difference."""
        return [trial for trial in self.trials if trial.difference is difference]
