"""The words for how a key or a host was judged. Every result uses this one list."""

from enum import StrEnum


class Status(StrEnum):
    """A verdict in one word."""

    # What ssh makes of a key:
    TRUSTED = "trusted"
    CHANGED = "changed"
    UNKNOWN = "unknown"
    REVOKED = "revoked"
    BAD_CERTIFICATE = "bad-certificate"
    CANNOT_TELL = "cannot-tell"
    # Where a server showed no key that could be judged:
    FORGED = "forged"
    UNPROVED = "unproved"
    UNREACHABLE = "unreachable"
    # Against a claim:
    MATCH = "match"
    MISMATCH = "mismatch"
    PICTURES_AGREE = "pictures-agree"
    NOT_PINNED = "not-pinned"

    @property
    def ok(self) -> bool:
        """Whether the key is the right one."""
        return self in (Status.TRUSTED, Status.MATCH)

    @property
    def is_undecided(self) -> bool:
        """Whether it says nothing either for or against the key."""
        return self in _UNDECIDED


_UNDECIDED = (Status.CANNOT_TELL, Status.UNPROVED, Status.UNREACHABLE, Status.PICTURES_AGREE)


# The library's names for the status of a `Verdict` and of a `Comparison`.
Trust = Agreement = Status
