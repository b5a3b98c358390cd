"""Exceptions. Each means that a request could not be served; a bad line is a result instead."""

from sshart.causes import Cause
from sshart.remedy import Remedy


class SshartError(Exception):
    """A cause, and where there is one a hint at what to do next."""

    def __init__(self, message: str, hint: str | Remedy = "") -> None:
        super().__init__(message)
        self.remedy = Remedy(hint) if isinstance(hint, str) else hint
        self.hint = str(self.remedy)


class InputError(SshartError):
    """Input that cannot be used at all."""


class KeyFormatError(InputError):
    """A key that OpenSSH would reject. The message never quotes the input."""

    def __init__(self, cause: Cause | str, message: str = "") -> None:
        """Mere words stand for a damaged key."""
        super().__init__(message or (cause if isinstance(cause, str) else cause.value))
        self.cause = Cause.DAMAGED if isinstance(cause, str) else cause


class ProgramError(InputError):
    """Another program could not be started."""


class ShortenedError(InputError):
    """Only part of a fingerprint."""

    def __init__(self, message: str) -> None:
        super().__init__(
            message,
            "part of a fingerprint proves nothing; copy all of it "
            "(SHA256 has 43 characters, MD5 16 hex pairs)",
        )


class MistypedError(InputError):
    """A fingerprint of the right length that no key can have."""


class LimitError(InputError):
    """Input past a stated limit."""


class EditError(SshartError):
    """A file could not be changed, and is as it was."""


def os_cause(error: OSError) -> str:
    """The system's words for a failure, fit to follow a colon."""
    words = error.strerror or str(error) or type(error).__name__
    return words[0].lower() + words[1:]
