"""The changes of trust that an edit may make, as data."""

from typing import NamedTuple

from sshart.keys.key import PublicKey
from sshart.known_hosts.lines import Entry
from sshart.remedy import Remedy
from sshart.trust.effect import TrustedKey


class Goal(NamedTuple):
    """A key or CA that ssh must accept for a name after the edit, or must not."""

    # As ssh looks it up; or a pattern; or a hashed field whose name is not known.
    name: str
    trusted_key: TrustedKey
    is_accepted: bool = True
    # Where the key came from, as `file:line`, if it came from a file.
    place: str = ""


class AllowedChange(NamedTuple):
    """A change of trust that may come with the edit, for a name and for the hosts under it."""

    name: str
    gains: bool
    # None stands for any key.
    key: PublicKey | None = None


class Aim(NamedTuple):
    """An empty aim lets no trust move at all."""

    goals: tuple[Goal, ...] = ()
    allowed_changes: tuple[AllowedChange, ...] = ()

    @property
    def permitted(self) -> list[AllowedChange]:
        """Every change that it may make: those of its goals too."""
        of_goals = (
            AllowedChange(goal.name, goal.is_accepted, goal.trusted_key.key) for goal in self.goals
        )
        return [*of_goals, *self.allowed_changes]


class Refusal(NamedTuple):
    """Why the edit must not be made for one host."""

    name: str
    reason: str
    remedy: Remedy = Remedy()
    # Where a revocation is the cause: the key, and the line if a line revokes it.
    revoked_key: PublicKey | None = None
    entry: Entry | None = None
