"""Comparing the keys that claims expect of a host with the keys that the host has.

A claim is a text with expected keys, and an item (Claimed) is a key, a fingerprint or a picture. An
item "names" a key if it is that key or its fingerprint. The "served" keys are the server's for
`check`, and the other claim's for `compare`. docs/claims.md gives the rules.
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

# "Cannot tell" lists every key of the text that the server has, and at most this many others, so
# that a page with a whole fleet's keys does not fill the screen.
MOST_LISTED = 20
# How many keys of each side are searched for the pair to show with a mismatch. Every pair is
# tried, which for two lists of thousands would be millions. The verdict does not depend on this.
_MOST_CANDIDATES = 30


class MatchResult(NamedTuple):
    """The verdict on a host's keys, with its reason and the keys to show."""

    verdict: Status
    # Why, worded for `check`, such as "the server holds the expected RSA key".
    reason: str
    # The claimed key is on the left. None where there is no pair to show.
    comparison: Comparison | None = None
    # In a match, the host's keys that the claims name.
    matching: tuple[Claimed, ...] = ()
    # The error for an unreadable part of a claim, if that is the reason for "cannot tell".
    unreadable: InputError | None = None


class Pair(NamedTuple):
    """An item of a claim, and a key of the server or of the other side."""

    claimed: Claimed
    served: Claimed


class ExpectedAndServed:
    """One claim's expectation for a host, compared with the served keys.

    Each served key is looked up in an index, so a claim with thousands of keys is not scanned for
    every host.
    """

    def __init__(self, expectation: Expectation, served: Sequence[Claimed]) -> None:
        """Sort the served keys into `pairs`, which the claim names, and `conflicts`.

        A served key conflicts if the claim gives a different key of that type instead. Where all
        the claim's keys are needed there are no conflicts: a missing key already bars the match.
        """
        self.expectation = expectation
        naming = [(key, expectation.keys.naming(key)) for key in served]
        # The identities of the claim's items that name a served key.
        self._matched = {item.identity for _, items in naming for item in items}
        self._unmatched_of_type = cache(self._first_unmatched)
        # Each item of the claim that names a served key, with that key.
        self.pairs: list[Pair] = []
        # Each served key that conflicts, with the claim's different key of that type.
        self.conflicts: list[Pair] = []
        for key, items in naming:
            # A matching MD5 or SHA-1 does not outweigh a different SHA-256 or key of that type.
            # A served key of unknown type, as `compare` may give, has no type to conflict in.
            is_sure = bool(items) and (any(map(is_strong, items)) or not key.types)
            different = None
            if not (is_sure or expectation.needs_all):
                different = self._unmatched_of_type(key.types, only_strong=bool(items))
            if different:
                self.conflicts.append(Pair(different, key))
            else:
                self.pairs += (Pair(item, key) for item in items)

    def _first_unmatched(self, types: tuple[str, ...], *, only_strong: bool) -> Claimed | None:
        """Return the claim's first item of one of these types that names no served key, or None.

        If `types` is empty, an item of any type will do. With `only_strong`, MD5 and SHA-1
        fingerprints are passed over.
        """
        for its_types, items in self.expectation.keys.by_types.items():
            if not types or not set(its_types).isdisjoint(types):
                for item in items:
                    if item.identity not in self._matched and (is_strong(item) or not only_strong):
                        return item
        return None

    @cached_property
    def unmatched(self) -> list[Claimed]:
        """The claim's items that name no served key, but only the first of each key type.

        One is enough to show that a key of that type is missing, or is still to be fetched.
        """
        firsts = (
            next((item for item in items if item.identity not in self._matched), None)
            for items in self.expectation.keys.by_types.values()
        )
        return [item for item in firsts if item]

    @property
    def is_met(self) -> bool:
        """Whether the served keys satisfy this claim. Conflicts are left to the caller.

        The claim must name a served key, and must not be barred from matching, as prose is. If it
        needs all its keys, none may be missing or unreadable.
        """
        expectation = self.expectation
        # `withheld` is the reason for such a bar. `pairs` has the served keys that the claim names.
        if expectation.withheld or not self.pairs:
            return False
        # Servers have dropped their DSA keys, and many pages still list one.
        lacks_some = any(item.types != (DSA.name,) for item in self.unmatched)
        return not (expectation.needs_all and (lacks_some or expectation.unreadable))

    @property
    def wrong_type_number(self) -> Pair | None:
        """The first pair in which an SSHFP record has a key's digest, but another type's number.

        `SSHFP 3 2` (ECDSA) with the digest of an Ed25519 key is an example. ssh would not accept
        the key on that record. It is None if there is no such pair.
        """
        for pair in self.pairs:
            for record, key in (pair, pair[::-1]):
                numbers = {type_named(name).sshfp for name in key.types}
                if numbers and record.sshfp_type not in (None, *numbers):
                    return Pair(*pair)
        return None


def match_keys(expectations: Sequence[Expectation], served: Sequence[Claimed]) -> MatchResult:
    """Compare a host's keys with what one or more claims expect of it, and return the verdict.

    It is a match if any claim is met, as with `--expect OLD --expect NEW`, unless a served key
    that no such claim names differs from a claimed key of its type. Failing that, the verdict is
    "pictures agree" if only a picture fits, "cannot tell" if a person must read the text or a part
    of it is unreadable, and otherwise a mismatch.
    """
    compared = [ExpectedAndServed(expectation, served) for expectation in expectations]
    for each in compared:
        # An SSHFP record with the right digest under another key type's number is always a
        # mismatch.
        if pair := each.wrong_type_number:
            cause = _wrong_number_cause(pair)
            shown = _shown(Status.MISMATCH, pair)._replace(note=cause, has_wrong_type_number=True)
            return MatchResult(Status.MISMATCH, cause, shown)
    pairs = [pair for each in _met(compared) for pair in each.pairs]
    matched = {pair.served.identity for pair in pairs}
    conflicts = [
        pair for each in compared for pair in each.conflicts if pair.served.identity not in matched
    ]
    if pairs and not conflicts:
        return _match(pairs)
    for expectation in expectations:
        if (drawn := agreeing_pictures(expectation.keys.pictures, served)) is not None:
            reason = "only the pictures agree, and different keys can draw one picture"
            return MatchResult(Status.PICTURES_AGREE, reason, drawn)
    for each in compared:
        # No claim is met, and yet this one names a served key.
        if each.pairs and not pairs:
            reason = _why_cannot_tell(each.expectation)
            return MatchResult(Status.CANNOT_TELL, reason, listing(each))
    for expectation in expectations:
        if error := expectation.unreadable or shortened(expectation.keys, served):
            return MatchResult(Status.CANNOT_TELL, str(error), unreadable=error)
    if conflicts:
        return _mismatch_of_one_type(conflicts[0], pairs, expectations)
    return _mismatch_of_all_keys(expectations, served)


def _met(compared: Sequence[ExpectedAndServed]) -> list[ExpectedAndServed]:
    """Return the comparisons whose claims the host's keys satisfy.

    Claims that are shared by several targets count only if the host satisfies them all. In
    `check web db --expect A --expect B`, db could otherwise pass with web's key.
    """
    met = [each for each in compared if each.is_met]
    if all(each.is_met for each in compared if each.expectation.is_shared):
        return met
    return [each for each in met if not each.expectation.is_shared]


def _why_cannot_tell(expectation: Expectation) -> str:
    """Return the reason for "cannot tell", where a claim names a served key but is not met."""
    # `withheld` says why the claim can never match: it is prose, or warns against a key.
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
    """Return the key type to ask the server for next, or None if no more keys are needed.

    A server shows one key for each connection, so only keys that could change the verdict are
    fetched. `served` has the keys fetched so far, and `listed` the types that the server may still
    show. With `all_matches`, as for pinning, every key that a claim may name is fetched.
    """
    compared = [ExpectedAndServed(expectation, served) for expectation in expectations]
    # An SSHFP record with a wrong type number is a mismatch, whatever other keys the server has.
    if any(each.wrong_type_number for each in compared):
        return None
    # With a single claim, a conflict is final once no type is left that its key may have: "ECDSA"
    # may mean another curve. SSHFP is the exception, as a further key may show a wrong type number.
    if len(compared) == 1 and not expectations[0].keys.has_sshfp:
        conflicts = compared[0].conflicts
        if any(set(pair.claimed.types).isdisjoint(listed) for pair in conflicts):
            return None
    matched_types = {
        name for each in _met(compared) for pair in each.pairs for name in pair.served.types
    }
    wanted_types: set[str] = set()
    wants_any_type = False
    for each in compared:
        expectation = each.expectation
        pictures = expectation.keys.pictures
        # A picture that no fetched key draws may be of any of the remaining keys.
        wants_any_type |= bool(pictures) and agreeing_pictures(pictures, served) is None
        wants_every_key = expectation.needs_all or all_matches
        # These are the claim's items that no fetched key matches. One is worth fetching if every
        # key is wanted, or if no key of its type has matched yet.
        for item in each.unmatched:
            if wants_every_key or matched_types.isdisjoint(item.types):
                wanted_types.update(item.types)
            if not item.types:
                wants_any_type |= wants_every_key or not matched_types
            elif isinstance(item.value, Fingerprint):
                # A type that was read from prose may be wrong, and so may an SSHFP record's number.
                wants_any_type |= expectation.needs_all or item.sshfp_type is not None
    for name in listed:
        if name in wanted_types:
            return name
    return listed[0] if listed and wants_any_type else None


def shortened(index: KeyIndex, others: Iterable[Claimed]) -> InputError | None:
    """Return an error if a fingerprint in `index` is only the start of a digest of one of `others`.

    The first 16 or 20 bytes of a SHA-256 look like a whole MD5 or SHA-1, and would otherwise be
    called a different key. Returns None if there is no such fingerprint.
    """
    for other in others:
        if hash := index.shortened_hash(other):
            return ShortenedError(f"that {hash.upper()} fingerprint is shortened")
    return None


def _shown(verdict: Status, pair: Pair) -> Comparison:
    """Return the pair side by side under this verdict, with a note if they differ by a typo."""
    return side_by_side(verdict, pair.claimed, pair.served).noting(slip_note(*pair))


def _label(item: Claimed) -> str:
    """Return the item's key type as messages give it, such as `ED25519`, or else "unknown"."""
    return type_named(item.types[0]).label if item.types else "unknown"


def _likeliest(pairs: Iterable[Pair]) -> Pair:
    """Return the one pair to show, of several that match.

    An Ed25519 key is preferred, since ssh asks for that type first by default. After that, a whole
    key or a strong hash is preferred to MD5 and SHA-1.
    """
    return max(pairs, key=lambda pair: (_label(pair.served) == "ED25519", is_strong(pair.claimed)))


def _match(pairs: Sequence[Pair]) -> MatchResult:
    """Return the result for a match, with a reason that names the type of each matching key."""
    matching = tuple({pair.served.identity: pair.served for pair in pairs}.values())
    *earlier, last = dict.fromkeys(map(_label, matching))
    labels = f"{', '.join(earlier)} and {last}" if earlier else last
    reason = f"the server holds the expected {labels} {'keys' if len(matching) > 1 else 'key'}"
    return MatchResult(Status.MATCH, reason, _shown(Status.MATCH, _likeliest(pairs)), matching)


def _wrong_number_cause(pair: Pair) -> str:
    """Return the message for an SSHFP record with a key's digest under the wrong type number.

    Either item of the pair may be the record. The message gives the right number, if there is one.
    """
    record, key = pair if pair.claimed.sshfp_type is not None else pair[::-1]
    meaning = f" ({_label(record)})" if record.types else ""
    right = type_named(key.types[0]).sshfp
    return (
        f"the SSHFP record has the digest of the {_label(key)} key under the wrong type number: "
        f"{record.sshfp_type}{meaning}" + (f" instead of {right}" if right else "")
    )


def _mismatch_of_one_type(
    conflict: Pair, pairs: Sequence[Pair], expectations: Sequence[Expectation]
) -> MatchResult:
    """Return the mismatch for a served key that differs from the claimed key of its type.

    `conflict` has those two keys. `pairs` are the keys that did match, if any. The reason mentions
    one of them, though they do not excuse the conflict.
    """
    # If some claimed fingerprint is nearly the served key's, as after a typo, show that one.
    others = (Pair(item, conflict.served) for item in _items_to_show(expectations))
    conflict = next((pair for pair in others if slip_note(*pair)), conflict)
    label = _label(conflict.served)
    reason = f"the server's {label} key is not the {label} key that the claim names"
    if pairs:
        reason += f", though its {_label(pairs[0].served)} key matches"
    return MatchResult(Status.MISMATCH, reason, _shown(Status.MISMATCH, conflict))


def _items_to_show(expectations: Sequence[Expectation]) -> list[Claimed]:
    """Return the claimed items that a mismatch may show beside a served key.

    They come from the first few of each claim. Words that nothing calls a fingerprint are left out,
    since they may be passwords.
    """
    return [
        item
        for each in expectations
        for item in each.keys.items[:_MOST_CANDIDATES]
        if item.is_labelled
    ]


def _mismatch_of_all_keys(
    expectations: Sequence[Expectation], served: Sequence[Claimed]
) -> MatchResult:
    """Return the mismatch for a host that has none of the expected keys.

    The reason says so if the claims give no key for this host, or only types that it lacks. If both
    sides have keys to show, the result has the pair that was most likely meant to be equal.
    """
    # This leaves out words that nothing calls a fingerprint, since they may be passwords.
    items = _items_to_show(expectations)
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
    """Return a rank for how likely the claimed item was meant to be the served key.

    A mismatch shows the pair that ranks highest. What counts is, in this order: a hash in common, a
    difference that looks like a typo, the same key type, and a served key that is Ed25519.
    """
    claimed, served = pair
    picture_title = claimed.value.top if isinstance(claimed.value, Picture) else ""
    return (
        bool(shared_hashes(claimed, served)),
        bool(slip_note(claimed, served)),
        bool(set(claimed.types) & set(served.types)) or f"[{_label(served)} " in picture_title,
        _label(served) == "ED25519",
    )


def listing(compared: ExpectedAndServed) -> Comparison:
    """Return "cannot tell" with a list of the text's keys, so that a person can read their lines.

    This is for a text that has some of the served keys, and yet gives no match, as prose does. All
    those are listed, and up to MOST_LISTED of its other keys.
    """
    expectation = compared.expectation
    served_for = {pair.claimed: pair.served for pair in compared.pairs}
    others = (item for item in expectation.keys.items if item not in served_for)
    items = [*served_for, *islice(others, MOST_LISTED)]
    keys = [_listed(expectation.name, item, served_for.get(item)) for item in items]
    more = len(expectation.keys.items) - len(keys)
    notes = [f"{plural(more, 'more key')} not listed"] if more > 0 else []
    if expectation.unreadable:
        notes.append(str(expectation.unreadable))
    comparison = _shown(Status.CANNOT_TELL, _likeliest(compared.pairs))
    return comparison._replace(
        keys=tuple(sorted(keys, key=lambda k: k.line)), note="; ".join(notes)
    )


def _listed(file: str, item: Claimed, served: Claimed | None) -> ListedKey:
    """Return the entry for one item in the list of keys that comes with "cannot tell".

    `served` is the served key that the item names, or None. An unmatched word that nothing calls a
    fingerprint is listed without its value, since it may be a password.
    """
    value = item.value
    fingerprint = value if isinstance(value, Fingerprint) else next(spellings(item, "sha256"))
    if served is None:
        return ListedKey(file, item.line, fingerprint if item.is_labelled else None, is_held=False)
    key = served.value if isinstance(served.value, PublicKey) else None
    return ListedKey(file, item.line, fingerprint, True, served.hosts, key)
