"""Keys that are known to be leaked or withdrawn."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from sshart.fingerprint import Fingerprint
from sshart.keys.key import PublicKey


class BadKey(NamedTuple):
    """A row of bad-keys.tsv."""

    # "leaked" or "retired".
    status: str
    # The one host that it is known from, if there is one.
    host: str
    # A description of the key, and the address of the page that reports it.
    what: str
    source: str

    @property
    def is_leaked(self) -> bool:
        """Whether its private half is public, rather than only withdrawn."""
        return self.status == "leaked"


@cache
def bad_keys() -> dict[bytes, BadKey]:
    """Return the shipped list of leaked and retired keys, by each key's SHA-256 digest."""
    lines = Path(__file__).with_name("bad-keys.tsv").read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines if line.startswith("SHA256:"))
    return {Fingerprint.parse(row[0]).digest: BadKey(*row[1:]) for row in rows}


def is_leaked(key: PublicKey) -> bool:
    """Whether the key's private half is known to be public."""
    bad = bad_keys().get(key.fingerprint().digest)
    return bool(bad and bad.is_leaked)
