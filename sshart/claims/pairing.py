"""Two claims that both name hosts, paired host by host."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sshart.claims.claim import Claim
from sshart.claims.hosts import HostFields
from sshart.claims.items import Claimed, Role
from sshart.errors import LimitError
from sshart.keys.key import PublicKey
from sshart.known_hosts.names import is_hashed

# Each salt needs a hash of each name. This many take a few seconds.
MAX_HASHES = 2_000_000
# A key that more hosts than this share says little about which of them a hashed name is.
_MOST_GUESSES = 20


class HostPair(NamedTuple):
    host: str
    left: Claim
    right: Claim


class Pairing(NamedTuple):
    pairs: list[HostPair]
    # For each side, a host that the other surely does not name, if there is one.
    strangers: tuple[str, str]
    is_one_host_each: bool
    has_unpaired_hashes: bool
    may_hide_a_swap: bool


class _Hosts:
    def __init__(self, claim: Claim) -> None:
        self.items: dict[str, list[Claimed]] = defaultdict(list)
        for item in claim.items:
            if item.hosts and item.role is Role.HOST:
                self.items[item.hosts].append(item)
        self.fields = HostFields(self.items)
        self.only_host = self.fields.only_host()
        self.paired: set[str] = set()
        self._doubts = {doubt.hosts: doubt.error for doubt in claim.doubts}

    def standing_for(self, name: str) -> list[str]:
        # A pattern or a hash that both sides spell alike is one host too.
        return self.fields.standing_for([name]) or ([name] if name in self.items else [])

    def claim_for(self, fields: Sequence[str]) -> Claim:
        self.paired.update(fields)
        doubts = (self._doubts[field] for field in (*fields, "") if field in self._doubts)
        return Claim(tuple(item for f in fields for item in self.items[f]), next(doubts, None))

    def has_rivals(self, fields: Iterable[str]) -> bool:
        """Whether they hold two keys of one type, and so are likely for several hosts."""
        keys = {(item.types, item.value) for field in fields for item in self.items[field]}
        return len(keys) > len({types for types, _ in keys})

    def stranger(self) -> str:
        """A host is paired if any of its names is."""
        by_name = self.fields.by_name()
        known = {f for fs in by_name.values() if not self.paired.isdisjoint(fs) for f in fs}
        return next((name for name, fields in by_name.items() if known.isdisjoint(fields)), "")


def pair_hosts(left_claim: Claim, right_claim: Claim) -> Pairing | None:
    """None unless both name hosts."""
    if not all(any(item.hosts for item in claim.items) for claim in (left_claim, right_claim)):
        return None
    left, right = _Hosts(left_claim), _Hosts(right_claim)
    _reveal(left, right)
    _reveal(right, left)
    pairs = list(_pairs(left, right))
    hidden = [side.fields.hashes.unnamed - side.paired for side in (left, right)]
    return Pairing(
        pairs,
        strangers=(_stranger(left, right), _stranger(right, left)),
        is_one_host_each=bool(left.only_host and right.only_host),
        has_unpaired_hashes=all(hidden),
        may_hide_a_swap=left.has_rivals(hidden[0]) and right.has_rivals(hidden[1]),
    )


def _stranger(side: _Hosts, other: _Hosts) -> str:
    # Every plain name has been tried on the other side's hashes, so those hide none of them.
    is_hidden = side.fields.hashes.unnamed - side.paired and not other.fields.hashes.unnamed
    return side.stranger() or ("a hashed name" if is_hidden else "")


def _pairs(left: _Hosts, right: _Hosts) -> Iterator[HostPair]:
    spelt_alike = [field for field in left.items if field in right.items]
    seen = set()
    for name in dict.fromkeys([*left.fields.by_name(), *right.fields.by_name(), *spelt_alike]):
        ours, theirs = tuple(left.standing_for(name)), tuple(right.standing_for(name))
        if ours and theirs and (ours, theirs) not in seen:
            seen.add((ours, theirs))
            host = "a hashed name" if is_hashed(name) else name
            yield HostPair(host, left.claim_for(ours), right.claim_for(theirs))


def _reveal(side: _Hosts, other: _Hosts) -> None:
    """Name the side's hashed fields, trying first the names that have the same key."""
    fields = side.fields
    if not fields.hashes.unnamed or not (names := other.fields.by_name()):
        return
    guesses = defaultdict(list)
    for name, their_fields in names.items():
        for item in (item for field in their_fields for item in other.items[field]):
            guesses[_identity(item)].append(name)
    for field in list(fields.hashes.unnamed):
        for name in guesses[_identity(side.items[field][0])][:_MOST_GUESSES]:
            fields.hashes.try_on([field], name)
    if len(fields.hashes.unnamed) * len(names) > MAX_HASHES:
        raise LimitError(
            f"pairing {len(fields.hashes.unnamed):,} hashed names with {len(names):,} plain ones "
            f"would pass the limit of {MAX_HASHES:,} hashes",
            "compare fewer hosts at a time, or use `sshart hosts diff`",
        )
    fields.hashes.try_names(names)


def _identity(item: Claimed) -> object:
    return item.value.fingerprint() if isinstance(item.value, PublicKey) else item.value
