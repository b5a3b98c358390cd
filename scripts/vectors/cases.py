"""A test before OpenSSH has been asked about it."""

from typing import NamedTuple

from vectors.blobs import line


class Case(NamedTuple):
    id: str
    comment: str
    given: dict
    # What the comment says that OpenSSH 10.5 does. If it does otherwise, nothing is recorded.
    # For a key this is `valid`, `malformed` or `policy`, and for a verdict it is the reason.
    claim: str = ""
    # Those tags that cannot be told from the input.
    tags: tuple = ()
    # The private half of the served key.
    signer: object = None


def key_case(claim, id, comment, key, *tags):
    """Return a test of one line. `key` is the line, a blob, or a seeded key."""
    text = line(key) if isinstance(key, bytes) else str(key)
    return Case(id, comment, {"line": text}, claim, tags)
