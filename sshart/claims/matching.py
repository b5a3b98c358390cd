"""The one matcher: what claims expect of a host, held against the keys that it has.

For `check` those are the server's keys. For `compare` they are the other side's.
"""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

from sshart.art.picture import Picture
from sshart.claims.claim import Claimed
from sshart.claims.comparison import (
    Comparison,
    ListedKey,
    agreeing_pictures,
    shared_hashes,
    side_by_side,
)
from sshart.claims.expectation import Expectation
from sshart.claims.key_index import KeyIndex, is_strong, spellings
from sshart.claims.slips import slip_note
from sshart.errors import InputError, ShortenedError
from sshart.fingerprint import Fingerprint
from sshart.keys.key import PublicKey
from sshart.keys.types import DSA, type_named
from sshart.status import Status
from sshart.text import plural

# Keys that are not held are listed up to this many. Those that are held are all listed.
MOST_LISTED = 20
# How many of a claim's keys, and of the other side's, are searched for the pair to show.
_MOST_CANDIDATES = 30


class MatchResult(NamedTuple):
    """The matcher's verdict."""

    verdict: Status
    # In words that suit a server.
    reason: str
    # The claimed key is on the left. None where there is no pair to show.
    comparison: Comparison | None = None
    # In a match, the host's keys that the claims name.
    matching: tuple[Claimed, ...] = ()
    # The part of a claim that could not be read, where that is why it cannot be told.
    doubt: InputError | None = None


class Pair(NamedTuple):
    """An item of a claim, and a key of the server or of the other side."""

    claimed: Claimed
    served: Claimed


class ExpectedAndServed:
    """An expectation beside some keys. The work grows with those keys, not with the claim."""

    def __init__(self, expectation: Expectation, served: Sequence[Claimed]) -> None:
        self.expectation = expectation
        naming = [(key, expectation.keys.naming(key)) for key in served]
        self._held = {item.identity for _, items in naming for item in items}
        self._unheld_of = cache(self._first_unheld)
        # The keys that it names, each with the items that do.
        self.pairs: list[Pair] = []
        # Each key that it does not name although it names one of that type, with that one.
        self.conflicts: list[Pair] = []
        for key, items in naming:
            # A matching MD5 or SHA-1 does not outweigh a different SHA-256 or key of that type.
            is_sure = bool(items) and (any(map(is_strong, items)) or not key.types)
            other = None
            if not (is_sure or expectation.needs_all):
                other = self._unheld_of(key.types, only_strong=bool(items))
            if other:
                self.conflicts.append(Pair(other, key))
            else:
                self.pairs += (Pair(item, key) for item in items)

    def _first_unheld(self, types: tuple[str, ...], *, only_strong: bool) -> Claimed | None:
        """An item that is not held, and may be of one of these types."""
        for its_types, items in self.expectation.keys.by_types.items():
            if not types or not set(its_types).isdisjoint(types):
                for item in items:
                    if item.identity not in self._held and (is_strong(item) or not only_strong):
                        return item
        return None

    @cached_property
    def unheld(self) -> list[Claimed]:
        """For each type, one item that none of the keys answers."""
        firsts = (
            next((item for item in items if item.identity not in self._held), None)
            for items in self.expectation.keys.by_types.values()
        )
        return [item for item in firsts if item]

    @property
    def is_met(self) -> bool:
        """Whether it gives a match, unless a conflict stands against that."""
        expectation = self.expectation
        if expectation.withheld or not self.pairs:
            return False
        # Servers have dropped their DSA keys, and many pages still list one.
        lacks_some = any(item.types != (DSA.name,) for item in self.unheld)
        return not (expectation.needs_all and (lacks_some or expectation.doubt))

    @property
    def wrong_type_number(self) -> Pair | None:
        """A pair of which one is an SSHFP record whose type number does not fit the other."""
        for pair in self.pairs:
            for record, key in (pair, pair[::-1]):
                numbers = {type_named(name).sshfp for name in key.types}
                if numbers and record.sshfp_type not in (None, *numbers):
                    return Pair(*pair)
        return None


def hold(expectations: Sequence[Expectation], served: Sequence[Claimed]) -> MatchResult:
    """The verdict on a host's keys. Any of several claims may match, unless another conflicts."""
    overlaps = [ExpectedAndServed(expectation, served) for expectation in expectations]
    for overlap in overlaps:
        if pair := overlap.wrong_type_number:
            cause = _wrong_number_cause(pair)
            shown = _shown(Status.MISMATCH, pair)._replace(note=cause, has_wrong_type_number=True)
            return MatchResult(Status.MISMATCH, cause, shown)
    met = _met(overlaps)
    pairs = [pair for overlap in met for pair in overlap.pairs]
    named = {pair.served.identity for pair in pairs}
    conflicts = [c for each in overlaps for c in each.conflicts if c.served.identity not in named]
    if pairs and not conflicts:
        return _match(pairs)
    for expectation in expectations:
        if (drawn := agreeing_pictures(expectation.keys.pictures, served)) is not None:
            reason = "only the pictures agree, and different keys can draw one picture"
            return MatchResult(Status.PICTURES_AGREE, reason, drawn)
    for overlap in overlaps:
        if overlap.pairs and not pairs:
            return MatchResult(
                Status.CANNOT_TELL, _why_untold(overlap.expectation), listing(overlap)
            )
    for expectation in expectations:
        if doubt := expectation.doubt or shortened(expectation.keys, served):
            return MatchResult(Status.CANNOT_TELL, str(doubt), doubt=doubt)
    if conflicts:
        return _conflict(conflicts[0], pairs, expectations)
    return _no_key(expectations, served)


def _met(overlaps: Sequence[ExpectedAndServed]) -> list[ExpectedAndServed]:
    has_all_shared = all(each.is_met for each in overlaps if each.expectation.is_shared)
    return [e for e in overlaps if e.is_met and (has_all_shared or not e.expectation.is_shared)]


def _why_untold(expectation: Expectation) -> str:
    if expectation.withheld:
        return expectation.withheld
    if expectation.is_shared:
        return "the expected keys are given for several hosts at once, and this one has only some"
    return f"the server holds only some of the keys that {expectation.name} may give for it"


def next_type(
    expectations: Sequence[Expectation],
    listed: Sequence[str],
    served: Sequence[Claimed],
    *,
    all_matches: bool,
) -> str | None:
    """Of the `listed` types, the next that is worth a connection; None once the verdict is sure.

    With `all_matches`, it is worth it to fetch any key that a claim may name.
    """
    overlaps = [ExpectedAndServed(expectation, served) for expectation in expectations]
    if any(overlap.wrong_type_number for overlap in overlaps):
        return None
    # One claim's conflict stands, unless another curve or an SSHFP record may yet resolve it.
    if len(overlaps) == 1 and not expectations[0].keys.has_sshfp:
        conflicts = overlaps[0].conflicts
        if any(set(pair.claimed.types).isdisjoint(listed) for pair in conflicts):
            return None
    matched = {name for each in _met(overlaps) for pair in each.pairs for name in pair.served.types}
    wanted: set[str] = set()
    takes_any = False
    for expectation, overlap in zip(expectations, overlaps, strict=True):
        pictures = expectation.keys.pictures
        takes_any |= bool(pictures) and agreeing_pictures(pictures, served) is None
        wants_each = expectation.needs_all or all_matches
        for item in overlap.unheld:
            if wants_each or matched.isdisjoint(item.types):
                wanted.update(item.types)
            # A type that was read from prose may be wrong, and so may an SSHFP record's number.
            if not item.types:
                takes_any |= wants_each or not matched
            elif isinstance(item.value, Fingerprint):
                takes_any |= expectation.needs_all or item.sshfp_type is not None
    choices = [name for name in listed if name in wanted] or (listed if takes_any else ())
    return next(iter(choices), None)


def shortened(index: KeyIndex, others: Iterable[Claimed]) -> InputError | None:
    """The first 16 or 20 bytes of a longer digest look like a whole MD5 or SHA-1."""
    hash = next(filter(None, map(index.shortened_hash, others)), None)
    return ShortenedError(f"that {hash.upper()} fingerprint is shortened") if hash else None


def _shown(verdict: Status, pair: Pair) -> Comparison:
    return side_by_side(verdict, pair.claimed, pair.served).noting(slip_note(*pair))


def _label(item: Claimed) -> str:
    return type_named(item.types[0]).label if item.types else "unknown"


def _likeliest(pairs: Iterable[Pair]) -> Pair:
    """The pair for the key that ssh would ask for, in its strongest spelling."""
    return max(pairs, key=lambda pair: (_label(pair.served) == "ED25519", is_strong(pair.claimed)))


def _match(pairs: Sequence[Pair]) -> MatchResult:
    matching = tuple({pair.served.identity: pair.served for pair in pairs}.values())
    *earlier, last = dict.fromkeys(map(_label, matching))
    labels = f"{', '.join(earlier)} and {last}" if earlier else last
    reason = f"the server holds the expected {labels} {'keys' if len(matching) > 1 else 'key'}"
    return MatchResult(Status.MATCH, reason, _shown(Status.MATCH, _likeliest(pairs)), matching)


def _wrong_number_cause(pair: Pair) -> str:
    record, key = pair if pair.claimed.sshfp_type is not None else pair[::-1]
    meaning = f" ({_label(record)})" if record.types else ""
    right = type_named(key.types[0]).sshfp
    return (
        f"the SSHFP record has the digest of the {_label(key)} key under the wrong type number: "
        f"{record.sshfp_type}{meaning}" + (f" instead of {right}" if right else "")
    )


def _conflict(
    conflict: Pair, pairs: Sequence[Pair], expectations: Sequence[Expectation]
) -> MatchResult:
    # Of an old and a new key, the one to show is the one that was only mistyped.
    others = (Pair(item, conflict.served) for item in _first_items(expectations))
    conflict = next((pair for pair in others if slip_note(*pair)), conflict)
    label = _label(conflict.served)
    reason = f"the server's {label} key is not the {label} key that the claim names"
    if pairs:
        reason += f", though its {_label(pairs[0].served)} key matches"
    return MatchResult(Status.MISMATCH, reason, _shown(Status.MISMATCH, conflict))


def _first_items(expectations: Sequence[Expectation]) -> list[Claimed]:
    return [
        item
        for each in expectations
        for item in each.keys.items[:_MOST_CANDIDATES]
        if item.is_labelled
    ]


def _no_key(expectations: Sequence[Expectation], served: Sequence[Claimed]) -> MatchResult:
    items = _first_items(expectations)
    if not any(expectation.keys.items for expectation in expectations):
        return MatchResult(Status.MISMATCH, expectations[0].why_empty)
    reason = "none of the server's keys is the expected one"
    if not items:
        return MatchResult(
            Status.MISMATCH, f"{reason}, and nothing in the text is called a fingerprint"
        )
    types = {name for item in items for name in item.types}
    if all(item.types for item in items) and not any(types & set(key.types) for key in served):
        reason += f": it has no such {' or '.join(dict.fromkeys(map(_label, items)))} key"
    if not served:
        return MatchResult(Status.MISMATCH, reason)
    candidates = [Pair(item, key) for item in items for key in served[:_MOST_CANDIDATES]]
    closest = max(candidates, key=_closeness)
    return MatchResult(Status.MISMATCH, reason, _shown(Status.MISMATCH, closest))


def _closeness(pair: Pair) -> tuple[bool, ...]:
    """How likely it is that the claim meant this key."""
    claimed, served = pair
    picture_title = claimed.value.top if isinstance(claimed.value, Picture) else ""
    return (
        bool(shared_hashes(claimed, served)),
        bool(slip_note(claimed, served)),
        bool(set(claimed.types) & set(served.types)) or f"[{_label(served)} " in picture_title,
        _label(served) == "ED25519",
    )


def listing(overlap: ExpectedAndServed) -> Comparison:
    """The "cannot tell" for a text of which some keys are held, with each key's line."""
    expectation = overlap.expectation
    held = {pair.claimed: pair.served for pair in overlap.pairs}
    unheld = islice((item for item in expectation.keys.items if item not in held), MOST_LISTED)
    keys = [_listed(expectation.name, item, held.get(item)) for item in (*held, *unheld)]
    more = len(expectation.keys.items) - len(keys)
    notes = [f"{plural(more, 'more key')} not listed"] if more > 0 else []
    if expectation.doubt:
        notes.append(str(expectation.doubt))
    comparison = _shown(Status.CANNOT_TELL, _likeliest(overlap.pairs))
    return comparison._replace(
        keys=tuple(sorted(keys, key=lambda k: k.line)), note="; ".join(notes)
    )


def _listed(file: str, item: Claimed, served: Claimed | None) -> ListedKey:
    value = item.value
    fingerprint = value if isinstance(value, Fingerprint) else next(spellings(item, "sha256"))
    if served is None:
        return ListedKey(file, item.line, fingerprint if item.is_labelled else None, is_held=False)
    key = served.value if isinstance(served.value, PublicKey) else None
    return ListedKey(file, item.line, fingerprint, True, served.hosts, key)
