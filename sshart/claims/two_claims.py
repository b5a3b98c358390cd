"""Comparing two claims with each other, for `sshart compare`.

A claim is a text with expected keys. It is bare if it has only keys, and named if it gives each key
a host field, as known_hosts does. One of the two takes the place that the server has in `check`, so
that both commands use the matcher in matching.py.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import cache
from itertools import product

from sshart.claims.claim import Claim, Claimed, ClaimKind, UnreadablePart
from sshart.claims.comparison import Comparison, different_hashes, side_by_side
from sshart.claims.expectation import Expectation, HostNames, KeysByHost
from sshart.claims.key_index import KeyIndex
from sshart.claims.matching import ExpectedAndServed, listing, match_keys, shortened
from sshart.errors import InputError, LimitError
from sshart.fingerprint import Fingerprint, last_character_error
from sshart.keys.key import PublicKey
from sshart.known_hosts.hashed_names import LARGE_BUDGET, HashedNames, names_behind, resolve_hashes
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import is_hashed, is_host_name, is_literal, shown
from sshart.status import Status
from sshart.text import plural, printable

_ONLY_SOME_AGREE = "each side holds a key that the other lacks, though some agree"
# The budget at which resolve_hashes tries only its few likely names for each hashed line. With 0
# it would try no plain name at all, and with a large budget every name on every line.
_LIKELY_NAMES_ONLY = 1


def compare_claims(left: Claim, right: Claim) -> Comparison:
    """Return the verdict on whether two claims give the same key, by the rules of docs/claims.md.

    Two named claims are compared host by host, and any others as lists of keys. The verdict is
    "cannot tell" if some keys agree, but only a text's wording says whose they are. Raises
    InputError if a damaged or shortened part might have changed the answer.
    """
    # Two fingerprints with an impossible last character could be equal, and yet be no key's.
    if left.is_mistyped and right.is_mistyped:
        raise last_character_error()
    if left.kind is right.kind is ClaimKind.NAMED:
        return _host_by_host(left, right)
    if left.kind is right.kind is ClaimKind.BARE:
        return _as_lists(left, right)
    # The side that is surer to be one host's keys takes the server's place.
    is_turned = _rank_claim_as_server(left) > _rank_claim_as_server(right)
    text, server = (right, left) if is_turned else (left, right)
    compared = ExpectedAndServed(Expectation.of(text, text.items, needs_all=True), server.items)
    if not _needs_a_person(text, server, compared):
        # If the text says "revoked" or the like, and the two share a key, that becomes a note.
        warning = text.why_withheld if text.warning and compared.pairs else ""
        return _as_lists(left, right).noting(warning)
    # List the text's keys for a person to read, with the reason why either side cannot match.
    cannot_tell = listing(compared).noting(text.why_withheld or server.why_withheld)
    return cannot_tell.turned() if is_turned else cannot_tell


def is_one_hosts(claim: Claim) -> bool:
    """Whether the claim's form says that its keys all belong to one host, as a server's do.

    That holds for a bare list, for data with a single key, and for records that all have the same
    host and nothing else beside them. It never holds for prose.
    """
    # OTHER is the kind for prose.
    if claim.kind is ClaimKind.OTHER:
        return False
    if claim.kind is ClaimKind.BARE or len(claim.items) == 1:
        return True
    is_plain = claim.kind is ClaimKind.NAMED and not claim.has_extras
    return is_plain and len({item.hosts for item in claim.items}) == 1


def _rank_claim_as_server(claim: Claim) -> tuple[bool, bool, bool]:
    """Return a rank for choosing which of two claims takes the server's place.

    The higher one does, being surer to hold just one host's keys. A bare list ranks highest, then
    any other claim for one host, then records for several hosts.
    """
    return claim.kind is ClaimKind.BARE, is_one_hosts(claim), claim.kind is ClaimKind.NAMED


def _needs_a_person(text: Claim, server: Claim, compared: ExpectedAndServed) -> bool:
    """Whether the verdict is "cannot tell": some keys agree, but perhaps not for the same host.

    A mail with two keys beside the line `web KEY` is an example, since only the mail's wording says
    which key is web's. `server` is the claim in the server's place, `text` is the other, and
    `compared` has the keys that they share.
    """
    # With no key in common, or a wrong SSHFP type number, no wording could make it a match.
    if not compared.pairs or compared.wrong_type_number:
        return False
    # If all the keys of a bare list occur in the text, it does not matter whose they are.
    if server.kind is ClaimKind.BARE and all(map(compared.expectation.keys.naming, server.items)):
        return False
    # The side in the server's place may have several hosts' keys, or may warn against a key.
    if not is_one_hosts(server) or server.why_withheld:
        return True
    # Plain records for a single host can be compared as a list, even if some keys are missing.
    is_one_hosts_records = text.kind is ClaimKind.NAMED and is_one_hosts(text)
    return not (compared.is_met or is_one_hosts_records)


def _host_by_host(left: Claim, right: Claim) -> Comparison:
    """Compare two claims that name their hosts, such as two known_hosts files.

    They match if every host that both name has matching keys, and at most one side names further
    hosts. Raises InputError if an unreadable part or a hashed name could hide a host that seems to
    be missing.
    """
    hashed_names = _hashed_names(left, right)
    ours, theirs = KeysByHost(left, hashed_names), KeysByHost(right, hashed_names)
    # The host fields that have no counterpart on the other side yet. The dicts are ordered sets.
    only_left, only_right = dict.fromkeys(ours.items), dict.fromkeys(theirs.items)
    result = None
    for host, our_fields, their_fields in _shared_hosts(ours, theirs):
        for field in our_fields:
            only_left.pop(field, None)
        for field in their_fields:
            only_right.pop(field, None)
        # Most hosts of two large files have identical keys. Once there is a result to show, those
        # need no comparison.
        if result is None or _values(ours, our_fields) != _values(theirs, their_fields):
            result = _for_one_host(ours.expectation(our_fields), theirs.expectation(their_fields))
            if not result.ok:
                return result.noting(f"they do not agree on {printable(shown(host))}")
    # `doubt` is the error for a side's unreadable part, which may be the host that it lacks.
    if only_right and left.doubt:
        raise left.doubt
    if only_left and right.doubt:
        raise right.doubt
    if not hashed_names.unnamed.isdisjoint(only_left) and any(map(is_hashed, only_right)):
        raise InputError(
            "both sides hash their names, so it cannot be told whether each key has the same host",
            "give either side with plain names, or use `sshart hosts diff --names FILE`",
        )
    if result is not None and not (only_left and only_right):
        return result.noting(
            _also_names("first", len(only_left)), _also_names("second", len(only_right))
        )
    # From here on, each side names a host that the other does not.
    first, second = (next(iter(fields)) for fields in (only_left, only_right))
    note = f"only the first names {shown(first)}, and only the second {shown(second)}"
    # `primary: KEY` and `web KEY` share no host, but `primary` may be a mere label for web. Outside
    # known_hosts, SSHFP and PuTTY's cache, only a person can tell.
    if result is None and not (left.is_host_file and right.is_host_file):
        compared = ExpectedAndServed(Expectation.of(left, left.items, needs_all=True), right.items)
        if compared.pairs:
            return listing(compared).noting(printable(note))
    pair = side_by_side(Status.MISMATCH, ours.items[first][0], theirs.items[second][0])
    return pair.noting(printable(note))


def _values(side: KeysByHost, fields: Sequence[str]) -> list[tuple[object, int | None]]:
    """Return the keys and fingerprints under these host fields, each with any SSHFP type number.

    Unlike the items themselves, these are equal for two claims that differ only in line numbers
    or in how they spell the host.
    """
    return [(item.value, item.sshfp_type) for field in fields for item in side.items[field]]


def _hashed_names(left: Claim, right: Claim) -> HashedNames:
    """Return the names behind both claims' hashed host fields, found by trying their plain names.

    Comparing 1,500 lines with their hashed copy would take over two million hashes if every name
    were tried on every field. So each field first gets a few likely names, such as those with the
    same key. Only the fields that remain get every name, and LimitError is raised if that is too
    much.
    """
    items = (*left.items, *right.items)
    fields = list(dict.fromkeys(item.hosts for item in items))
    if not any(map(is_hashed, fields)):
        return HashedNames()
    # resolve_hashes takes known_hosts entries, and needs only their host fields and keys.
    entries = [
        Entry("", 0, "", i.hosts, i.value, "") for i in items if isinstance(i.value, PublicKey)
    ]
    found = dict(resolve_hashes(entries, budget=_LIKELY_NAMES_ONLY).names)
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
    """Yield each host that both claims name, with its host fields in `ours` and in `theirs`.

    Names that lead to the same fields on both sides, as those in `web,192.0.2.1` may, are yielded
    once.
    """

    @cache
    def fields_of(name: str) -> tuple[str, tuple[str, ...], tuple[str, ...]]:
        """Return the name, and the host fields that count for it in `ours` and in `theirs`."""
        return name, ours.fields_for(HostNames([name])), theirs.fields_for(HostNames([name]))

    seen = set()
    for side in (ours, theirs):
        for field in side.items:
            pairs = list(map(fields_of, side.names_in(field)))
            # `*.example.org`, or a hash with no known name, counts as a host if both sides have it.
            is_alike = field in ours.items and field in theirs.items
            if is_alike and (not pairs or not is_literal(field)):
                pairs.append((field, (field,), (field,)))
            for name, our_fields, their_fields in pairs:
                if our_fields and their_fields and (our_fields, their_fields) not in seen:
                    seen.add((our_fields, their_fields))
                    yield name, our_fields, their_fields


def _for_one_host(ours: Expectation, theirs: Expectation) -> Comparison:
    """Compare the keys that two named claims give for the same host.

    They are compared as two lists. A match becomes "cannot tell" if either claim would not accept
    the other's keys from a server: it warns against a key, or needs all its keys and some are
    missing. Raises InputError if an unreadable part could change the answer.
    """
    as_claims = []
    for side in (ours, theirs):
        if side.unreadable and not side.keys.items:
            raise side.unreadable
        unreadable = (UnreadablePart(side.unreadable),) if side.unreadable else ()
        as_claims.append(Claim(tuple(side.keys.items), doubts=unreadable))
    result = _as_lists(*as_claims)
    for one, other in ((ours, theirs), (theirs, ours)):
        compared = ExpectedAndServed(one, other.keys.items)
        if result.ok and compared.pairs and not compared.is_met:
            # `withheld` is the reason why a claim cannot match, such as its warning, if it has one.
            cannot_tell = listing(compared).noting(one.withheld)
            return cannot_tell if one is ours else cannot_tell.turned()
    return result


def _also_names(side: str, count: int, noun: str = "other host") -> str:
    """Return a note such as "the first also names 2 other hosts". It is empty if `count` is 0."""
    return f"the {side} also names {plural(count, noun)}" if count else ""


def _as_lists(left: Claim, right: Claim) -> Comparison:
    """Compare two claims as plain lists of keys, whatever hosts they name.

    They match if they share a key, and do not differ in another key of one type. Notes say what
    only one side has. Raises InputError instead of a mismatch that may be false: if a part is
    unreadable or shortened, or the fingerprints are in different hashes.
    """
    left_index, right_index = KeyIndex(left.items), KeyIndex(right.items)
    # `naming` finds the items that are the same key, whether whole or as a fingerprint.
    only_left = [item for item in left.items if not right_index.naming(item)]
    only_right = [item for item in right.items if not left_index.naming(item)]
    # A side's damaged part might be the very key that it seems to lack.
    if only_right and left.doubt:
        raise left.doubt
    if only_left and right.doubt:
        raise right.doubt
    # The matcher compares a claim with a server's keys, so one side takes the server's place.
    is_turned = _rank_list_as_server(left_index) > _rank_list_as_server(right_index)
    claimed, served = (right_index, left_index) if is_turned else (left_index, right_index)
    # A word that only looks like a digest may be a password, so it is shown only where it matches.
    shown_keys = [item for item in served.items if item.is_labelled or claimed.naming(item)]
    outcome = match_keys([Expectation(claimed)], shown_keys)
    if outcome.verdict is not Status.MATCH:
        if error := outcome.unreadable or shortened(served, claimed.items):
            raise error
        _refuse_other_hashes(only_left, only_right)
    # There is no pair to show if one side has only words that nothing calls a fingerprint.
    if outcome.comparison is None:
        name = (right if any(item.is_labelled for item in left.items) else left).name
        raise InputError(f"{name}: nothing in it is called a fingerprint, and no word matches")
    result = outcome.comparison.turned() if is_turned else outcome.comparison
    if result.verdict is Status.MATCH:
        return result.noting(
            _also_names("first", len(only_left), "other key"),
            _also_names("second", len(only_right), "other key"),
        )
    has_common = len(only_left) < len(left.items)
    if has_common and only_left and only_right:
        return result.noting(_ONLY_SOME_AGREE)
    # All of one side's items agree, so only a stronger hash of the same type can have differed.
    if has_common and not result.note:
        return result.noting("a weaker hash agrees, but the stronger one for that type does not")
    return result


def _rank_list_as_server(index: KeyIndex) -> tuple[bool, bool, bool]:
    """Return a rank for choosing which of two lists of keys takes the server's place.

    The higher one does. The matcher expects a server's keys to be whole and of known types. So a
    list ranks by having no pictures, then by having only whole keys, then by giving every type.
    """
    has_only_keys = all(isinstance(item.value, PublicKey) for item in index.items)
    gives_every_type = () not in index.by_types
    return not index.pictures, has_only_keys, gives_every_type


def _refuse_other_hashes(only_left: list[Claimed], only_right: list[Claimed]) -> None:
    """Raise InputError if unmatched fingerprints may be of one key, but in different hashes.

    An MD5 on the left and a SHA-256 on the right cannot be compared, so that is no mismatch. It is
    one if their key types differ. It is also one if either side has as many fingerprints of that
    type in the other's hash, since the keys have then been compared in that hash.
    """
    left, right = (
        Counter((i.types, i.value.hash) for i in side if isinstance(i.value, Fingerprint))
        for side in (only_left, only_right)
    )
    for (left_types, left_hash), (right_types, right_hash) in product(left, right):
        may_be_one_type = not left_types or not right_types or set(left_types) & set(right_types)
        left_lacks_hash = left[left_types, left_hash] > left[left_types, right_hash]
        right_lacks_hash = right[right_types, right_hash] > right[right_types, left_hash]
        if may_be_one_type and left_lacks_hash and right_lacks_hash:
            raise different_hashes(left_hash, right_hash)
