"""Holding one claim against another, with one of them in the server's place."""

from collections import Counter
from collections.abc import Iterator
from functools import cache
from itertools import product

from sshart.claims.claim import Claim, Claimed, ClaimKind, UnreadablePart
from sshart.claims.comparison import Comparison, different_hashes, side_by_side
from sshart.claims.expectation import Expectation, HostNames, KeysByHost
from sshart.claims.key_index import KeyIndex
from sshart.claims.matching import ExpectedAndServed, hold, listing, shortened
from sshart.errors import InputError, LimitError
from sshart.fingerprint import Fingerprint, last_character_error
from sshart.keys.key import PublicKey
from sshart.known_hosts.hashed_names import LARGE_BUDGET, HashedNames, names_behind, resolve_hashes
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import is_hashed, is_host_name, is_literal, shown
from sshart.status import Status
from sshart.text import plural, printable

_OVERLAP = "each side holds a key that the other lacks, though some agree"


def compare_claims(left: Claim, right: Claim) -> Comparison:
    """Whether two claims name the same key, by the rules of docs/claims.md.

    Raises InputError where a damaged or shortened part might have changed the answer.
    """
    if left.is_mistyped and right.is_mistyped:
        raise last_character_error()
    if left.kind is right.kind is ClaimKind.NAMED:
        return _host_by_host(left, right)
    if left.kind is right.kind is ClaimKind.BARE:
        return _as_lists(left, right)
    # The side that is surer to be one host's keys takes the server's place.
    is_turned = _fitness(left) > _fitness(right)
    text, server = (right, left) if is_turned else (left, right)
    overlap = ExpectedAndServed(Expectation.of(text, text.items, needs_all=True), server.items)
    if not _needs_a_person(text, server, overlap):
        warning = text.why_withheld if text.warning and overlap.pairs else ""
        return _as_lists(left, right).noting(warning)
    untold = listing(overlap).noting(text.why_withheld or server.why_withheld)
    return untold.turned() if is_turned else untold


def is_one_hosts(claim: Claim) -> bool:
    """Whether all of the claim's keys are surely one host's, so that it can stand for a server."""
    if claim.kind is ClaimKind.OTHER:
        return False
    if claim.kind is ClaimKind.BARE or len(claim.items) == 1:
        return True
    is_plain = claim.kind is ClaimKind.NAMED and not claim.has_extras
    return is_plain and len({item.hosts for item in claim.items}) == 1


def _fitness(claim: Claim) -> tuple[bool, bool, bool]:
    return claim.kind is ClaimKind.BARE, is_one_hosts(claim), claim.kind is ClaimKind.NAMED


def _needs_a_person(text: Claim, server: Claim, overlap: ExpectedAndServed) -> bool:
    """Whether some keys agree, but the text's form does not say that they are one host's."""
    if not overlap.pairs or overlap.wrong_type_number:
        return False
    # Whether a bare list occurs in a text is no question about hosts.
    if server.kind is ClaimKind.BARE and all(map(overlap.expectation.keys.naming, server.items)):
        return False
    if not is_one_hosts(server) or server.why_withheld:
        return True
    is_one_hosts_records = text.kind is ClaimKind.NAMED and is_one_hosts(text)
    return not (overlap.is_met or is_one_hosts_records)


def _host_by_host(left: Claim, right: Claim) -> Comparison:
    """Hosts that both name must agree. One side may name more hosts than the other."""
    hashed_names = _hashed_names(left, right)
    ours, theirs = KeysByHost(left, hashed_names), KeysByHost(right, hashed_names)
    only_left, only_right = dict.fromkeys(ours.items), dict.fromkeys(theirs.items)
    result = None
    for host, our_fields, their_fields in _shared_hosts(ours, theirs):
        for fields, unshared in ((our_fields, only_left), (their_fields, only_right)):
            for field in fields:
                unshared.pop(field, None)
        values = [
            [(item.value, item.sshfp_type) for field in fields for item in side.items[field]]
            for side, fields in ((ours, our_fields), (theirs, their_fields))
        ]
        if result is None or values[0] != values[1]:
            result = _for_one_host(ours.expectation(our_fields), theirs.expectation(their_fields))
            if not result.ok:
                return result.noting(f"they do not agree on {printable(shown(host))}")
    if doubt := (only_right and left.doubt) or (only_left and right.doubt):
        raise doubt
    if not hashed_names.unnamed.isdisjoint(only_left) and any(map(is_hashed, only_right)):
        raise InputError(
            "both sides hash their names, so it cannot be told whether each key has the same host",
            "give either side with plain names, or use `sshart hosts diff --names FILE`",
        )
    if result is not None and not (only_left and only_right):
        return result.noting(_more("first", len(only_left)), _more("second", len(only_right)))
    first, second = (next(iter(fields)) for fields in (only_left, only_right))
    note = f"only the first names {shown(first)}, and only the second {shown(second)}"
    # A name in a row, a table or JSON may be a mere label, such as `primary`. A person can tell.
    if result is None and not (left.is_host_file and right.is_host_file):
        overlap = ExpectedAndServed(Expectation.of(left, left.items, needs_all=True), right.items)
        if overlap.pairs:
            return listing(overlap).noting(printable(note))
    pair = side_by_side(Status.MISMATCH, ours.items[first][0], theirs.items[second][0])
    return pair.noting(printable(note))


def _hashed_names(left: Claim, right: Claim) -> HashedNames:
    """Each side's hashed fields, named from the other's plain ones."""
    items = (*left.items, *right.items)
    fields = list(dict.fromkeys(item.hosts for item in items))
    if not any(map(is_hashed, fields)):
        return HashedNames()
    entries = [
        Entry("", 0, "", i.hosts, i.value, "") for i in items if isinstance(i.value, PublicKey)
    ]
    found = dict(resolve_hashes(entries, budget=1).names)
    unnamed = [field for field in fields if is_hashed(field) and field not in found]
    plain = (name for field in fields if not is_hashed(field) for name in field.lower().split(","))
    names = list(filter(is_host_name, dict.fromkeys(plain)))
    if len(unnamed) * len(names) > LARGE_BUDGET:
        raise LimitError(
            f"pairing {len(unnamed):,} hashed names with {len(names):,} plain ones "
            f"would pass the limit of {LARGE_BUDGET:,} hashes",
            "compare fewer hosts at a time, or use `sshart hosts diff`",
        )
    found |= names_behind(unnamed, names)
    return HashedNames(found, unnamed=frozenset(unnamed).difference(found))


def _shared_hosts(
    ours: KeysByHost, theirs: KeysByHost
) -> Iterator[tuple[str, tuple[str, ...], tuple[str, ...]]]:
    """Each host that both sides have, with its fields on either side."""

    @cache
    def fields_of(name: str) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
        return name, ours.fields_for(HostNames([name])), theirs.fields_for(HostNames([name]))

    seen = set()
    for side in (ours, theirs):
        for field in side.items:
            pairs = list(map(fields_of, side.names_in(field)))
            # A pattern or a hash that both sides spell alike is one host too.
            is_alike = field in ours.items and field in theirs.items
            if is_alike and (not pairs or not is_literal(field)):
                pairs.append((field, (field,), (field,)))
            for name, our_fields, their_fields in pairs:
                if our_fields and their_fields and (our_fields, their_fields) not in seen:
                    seen.add((our_fields, their_fields))
                    yield name, our_fields, their_fields


def _for_one_host(ours: Expectation, theirs: Expectation) -> Comparison:
    sides = [
        Claim(tuple(e.keys.items), doubts=(UnreadablePart(e.doubt),) if e.doubt else ())
        for e in (ours, theirs)
    ]
    if doubt := (not ours.keys.items and ours.doubt) or (not theirs.keys.items and theirs.doubt):
        raise doubt
    result = _as_lists(*sides)
    for one, other in ((ours, theirs), (theirs, ours)):
        overlap = ExpectedAndServed(one, other.keys.items)
        if result.ok and overlap.pairs and not overlap.is_met:
            untold = listing(overlap).noting(one.withheld)
            return untold if one is ours else untold.turned()
    return result


def _more(side: str, count: int, noun: str = "other host") -> str:
    return f"the {side} also names {plural(count, noun)}" if count else ""


def _as_lists(left: Claim, right: Claim) -> Comparison:
    """The matcher's verdict on two lists of keys. The one that tells more types is the server."""
    left_index, right_index = KeyIndex(left.items), KeyIndex(right.items)
    only_left = [item for item in left.items if not right_index.naming(item)]
    only_right = [item for item in right.items if not left_index.naming(item)]
    # A side's damaged part might be the very key that it seems to lack.
    if doubt := (only_right and left.doubt) or (only_left and right.doubt):
        raise doubt
    is_turned = _fitness_as_server(left_index) > _fitness_as_server(right_index)
    claimed, served = (right_index, left_index) if is_turned else (left_index, right_index)
    # A word that only looks like a digest may be a password, so it is shown only where it matches.
    shown_keys = [item for item in served.items if item.is_labelled or claimed.naming(item)]
    held = hold([Expectation(claimed)], shown_keys)
    if held.verdict is not Status.MATCH:
        if doubt := held.doubt or shortened(served, claimed.items):
            raise doubt
        _refuse_other_hashes(only_left, only_right)
    if held.comparison is None:
        name = (right if any(item.is_labelled for item in left.items) else left).name
        raise InputError(f"{name}: nothing in it is called a fingerprint, and no word matches")
    result = held.comparison.turned() if is_turned else held.comparison
    if result.verdict is Status.MATCH:
        return result.noting(
            _more("first", len(only_left), "other key"),
            _more("second", len(only_right), "other key"),
        )
    has_common = len(only_left) < len(left.items)
    if has_common and only_left and only_right:
        return result.noting(_OVERLAP)
    if has_common and not result.note:
        return result.noting("a weaker hash agrees, but the stronger one for that type does not")
    return result


def _fitness_as_server(index: KeyIndex) -> tuple[bool, bool, bool]:
    has_only_keys = all(isinstance(item.value, PublicKey) for item in index.items)
    return not index.pictures, has_only_keys, () not in index.by_types


def _refuse_other_hashes(lefts: list[Claimed], rights: list[Claimed]) -> None:
    """Unmatched fingerprints in two hashes may be of one key, unless a side gives both hashes."""
    left, right = (
        Counter((i.types, i.value.hash) for i in side if isinstance(i.value, Fingerprint))
        for side in (lefts, rights)
    )
    for (types, hash), (their_types, their_hash) in product(left, right):
        if (
            (not types or not their_types or set(types) & set(their_types))
            and left[types, hash] > left[types, their_hash]
            and right[their_types, their_hash] > right[their_types, hash]
        ):
            raise different_hashes(hash, their_hash)
