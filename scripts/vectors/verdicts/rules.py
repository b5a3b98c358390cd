"""Making the tests of one rule, for one type of key."""

from functools import partialmethod

from vectors.blobs import (
    HOST,
    certificate,
    flipped,
    line,
    split,
    strings,
)
from vectors.cases import Case
from vectors.key_lines import PRIME
from vectors.seeded import NOW, seeded_signer

AT_PORT = f"[{HOST}]:2222"
# Another host in the same domain.
SIBLING = "db.example.org"


class Rules:
    """Makes the tests for one type of key. The functions that list the rules take one as `r`."""

    def __init__(self, type_name):
        self.type_name = type_name
        # The served key, another of its type, a CA of its type, and a key of another type.
        self.key, self.other, self.ca = (
            seeded_signer(each + type_name) for each in ("", "other-", "ca-")
        )
        self.foreign = seeded_signer("rsa" if type_name == "ed25519" else "ed25519")

    def case(
        self,
        claim,
        id,
        comment,
        *lines,
        host=HOST,
        port=22,
        serves=None,
        now=NOW,
        tags=(),
        end="\n",
    ):
        """`serves` is the blob that the server shows, if that is not its plain key."""
        given = {
            "host": host,
            "port": port,
            "now": now,
            "known_hosts": "".join(each + end for each in lines),
        }
        given["key"] = line(serves or self.key.blob)
        return Case(f"{id}/{self.type_name}", comment, given, claim, tags, self.key)

    known = partialmethod(case, "known")
    unknown = partialmethod(case, "unknown")
    changed = partialmethod(case, "changed")
    revoked = partialmethod(case, "revoked")

    def certified(self, **changes):
        return certificate(self.key, self.ca, **changes)

    def fields(self, group, rows, **more):
        """Yield a test for each row of a claim, an id, a comment, and the host field of one pin."""
        for claim, id, comment, field in rows:
            yield self.case(claim, f"{group}/{id}", comment, f"{field} {self.key}", **more)


def nearly(key):
    """Return another key that differs from this one only near its end."""
    *fields, last = split(key.blob)
    if key.type == "ssh-rsa":
        return strings(*fields, flipped(last, -2))
    if key.type == "ssh-ed25519":
        return strings(*fields, flipped(last))
    size = len(last) // 2
    prime = {32: PRIME, 48: 2**384 - 2**128 - 2**96 + 2**32 - 1, 66: 2**521 - 1}[size]
    # The point with the same x and the opposite y.
    return strings(*fields, last[:-size] + (prime - int.from_bytes(last[-size:])).to_bytes(size))
