"""The whole keys that a claim gives to hosts, where no server can be asked to prove them."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from sshart.claims.claim import Claim, Claimed, ClaimKind
from sshart.claims.expectation import Expectation, HostNames, expectations, refuse_servers_word
from sshart.claims.key_index import KeyIndex
from sshart.errors import InputError
from sshart.keys.key import PublicKey
from sshart.text import plural, printable

_ASK_THE_SERVER = "have the server prove its keys, with `sshart check HOST --expect FILE --pin`"


class KeysToAdd(NamedTuple):
    """Plain keys for each host, and what the user should know of them."""

    keys: dict[str, list[PublicKey]]
    notes: list[str]


def keys_to_add(claim: Claim, targets: Mapping[str, HostNames]) -> KeysToAdd:
    """The keys for each target or, with no target, for each host field of a named claim.

    Raises InputError unless every one of them is beyond doubt. Prose never serves, and an API's
    answer only if it has just one key.
    """
    refuse_servers_word(claim)
    if not targets:
        return _of_its_own_hosts(claim)
    result = KeysToAdd({}, [])
    # The user has said that the keys are those of every target.
    expected = [expectations(claim, [names])[0] for names in targets.values()]
    for name, expectation in zip(targets, expected, strict=True):
        _refuse_unsure(claim, expectation, name)
        items = expectation.keys.items
        result.keys[name] = _whole_keys(claim, items, name)
        index = KeyIndex(map(Claimed.of, result.keys[name]))
        if partial := sum(not index.naming(item) for item in items):
            result.notes.append(
                f"{plural(partial, 'key')} for {printable(name)} left out: "
                f"{claim.name} has only the fingerprint"
            )
    return result


def _of_its_own_hosts(claim: Claim) -> KeysToAdd:
    if claim.kind is not ClaimKind.NAMED:
        raise claim.doubt or InputError(
            f"{claim.name}: not every key in it is in a record that names its host",
            "name the host with --host NAME",
        )
    for doubt in claim.doubts:
        if not doubt.is_harmless:
            raise doubt.error
    by_field = defaultdict(list)
    for item in claim.items:
        by_field[item.hosts].append(item)
    keys = {field: _whole_keys(claim, items, field) for field, items in by_field.items()}
    return KeysToAdd(keys, [f"{doubt.error}; it is left out" for doubt in claim.doubts])


def _refuse_unsure(claim: Claim, expectation: Expectation, name: str) -> None:
    if expectation.doubt:
        raise expectation.doubt
    items = expectation.keys.items
    if not items:
        raise InputError(f"{printable(name)}: {expectation.why_empty}")
    hint = f"put that host's keys alone in a file, or {_ASK_THE_SERVER}"
    if expectation.withheld:
        raise InputError(expectation.withheld, hint)
    # Two keys of one type beside other words may be an old one and a new one.
    most = len(expectation.keys.by_types) if claim.kind is ClaimKind.NAMED else 1
    if expectation.needs_all and len(items) > most:
        raise InputError(
            f"{claim.name} has {len(items):,} keys, from line {items[0].line}, and does not say "
            f"which are those of {printable(name)}, in a form that sshart reads",
            hint,
        )


def _whole_keys(claim: Claim, items: Sequence[Claimed], name: str) -> list[PublicKey]:
    keys = [item.value.plain() for item in items if isinstance(item.value, PublicKey)]
    if not keys:
        raise InputError(
            f"{claim.name} has no whole key for {printable(name)}, and known_hosts cannot hold a "
            "fingerprint or a picture",
            _ASK_THE_SERVER,
        )
    return list(dict.fromkeys(keys))
