"""The changes of trust that an edit may make, as data."""

from typing import NamedTuple

from sshart.keys.key import PublicKey
from sshart.known_hosts.lines import Entry
from sshart.remedy import Remedy
from sshart.trust.effect import Grant


class Goal(NamedTuple):
    """A key or CA that ssh must accept for a name after the edit, or must not."""

    # As ssh looks it up; or a pattern; or a hashed field whose name is not known.
    name: str
    grant: Grant
    is_accepted: bool = True
    # Where the key came from, as `file:line`, if it came from a file.
    place: str = ""


class Allowance(NamedTuple):
    """A change of trust that may come with the edit, for a name and for the hosts under it."""

    name: str
    gains: bool
    # None stands for any key.
    key: PublicKey | None = None


class Aim(NamedTuple):
    """An empty aim lets no trust move at all."""

    goals: tuple[Goal, ...] = ()
    allowances: tuple[Allowance, ...] = ()

    @property
    def permitted(self) -> list[Allowance]:
        """Every change that it may make: those of its goals too."""
        of_goals = (Allowance(goal.name, goal.is_accepted, goal.grant.key) for goal in self.goals)
        return [*of_goals, *self.allowances]


class Refusal(NamedTuple):
    """Why the edit must not be made for one host."""

    name: str
    reason: str
    remedy: Remedy = Remedy()
    # Where a revocation is the cause: the key, and the line if a line revokes it.
    revoked_key: PublicKey | None = None
    entry: Entry | None = None
