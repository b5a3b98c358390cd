"""What an edit means to do to trust, as data. check.py compares the drafted files with it."""

from typing import NamedTuple

from sshart.keys.key import PublicKey
from sshart.known_hosts.lines import Entry
from sshart.remedy import Remedy
from sshart.trust.effect import TrustedKey


class Goal(NamedTuple):
    """A key or CA that ssh must accept for a name after the edit, or must not."""

    # A name as ssh looks it up, a pattern, or a hashed field whose name is not known.
    name: str
    trusted_key: TrustedKey
    is_accepted: bool = True
    # Where the key came from, as `file:line`, if it came from a file.
    place: str = ""


class AllowedChange(NamedTuple):
    """A change of trust that may come with the edit, but need not.

    One for `web` also covers `[web]:2222`, and one for a wildcard covers each name that matches.
    """

    name: str
    # Whether the name may gain trust in the key, or may lose it.
    gains: bool
    # None stands for any key.
    key: PublicKey | None = None


class Aim(NamedTuple):
    """All that an edit requires and allows. With an empty aim, any change of trust is refused."""

    goals: tuple[Goal, ...] = ()
    allowed_changes: tuple[AllowedChange, ...] = ()

    @property
    def permitted(self) -> list[AllowedChange]:
        """Every change of trust that the edit may make: the allowed ones, and one for each goal.

        The goal that ssh accepts a key for `web` implies that `web` may gain that key.
        """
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
