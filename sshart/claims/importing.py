"""Choosing the keys that `hosts add` takes from a claim, which is a text with expected keys.

No server is asked to prove these keys, so the text alone must show whose they are.
"""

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
    """The keys to pin for each host, and notes for the user about what was left out."""

    keys: dict[str, list[PublicKey]]
    notes: list[str]


def keys_to_add(claim: Claim, targets: Mapping[str, HostNames]) -> KeysToAdd:
    """Return the whole keys that the claim gives for each target, by the target's name.

    With no targets, the claim must name its hosts, and the keys are returned by host field. Raises
    InputError unless the text shows whose keys they are: prose never does, and an API's answer only
    if it has just one key. A fingerprint cannot be pinned, so it is left out with a note.
    """
    # A text that only repeats what a server said, such as ssh's prompt, is no evidence.
    refuse_servers_word(claim)
    if not targets:
        return _keys_by_host_field(claim)
    result = KeysToAdd({}, [])
    # Each target is taken alone, since the user has said that the keys are for every one of them.
    expected = [expectations(claim, [names])[0] for names in targets.values()]
    for name, expectation in zip(targets, expected, strict=True):
        _refuse_unsure(claim, expectation, name)
        items = expectation.keys.items
        result.keys[name] = _whole_keys(claim, items, name)
        # Count the items that are neither one of those whole keys nor a fingerprint of one.
        index = KeyIndex(map(Claimed.of, result.keys[name]))
        if left_out := sum(not index.naming(item) for item in items):
            result.notes.append(
                f"{plural(left_out, 'key')} for {printable(name)} left out: "
                f"{claim.name} has only the fingerprint"
            )
    return result


def _keys_by_host_field(claim: Claim) -> KeysToAdd:
    """Return the keys of a claim under the hosts that it names itself, as PuTTY's cache does.

    Raises InputError if the claim does not name a host for every key, or has a damaged part. An
    entry that ssh could not use anyway, such as an Ed448 key, is left out with a note.
    """
    # `doubts` are the unreadable parts, and `doubt` is the error for the first that matters.
    if claim.kind is not ClaimKind.NAMED:
        raise claim.doubt or InputError(
            f"{claim.name}: not every key in it is in a record that names its host",
            "name the host with --host NAME",
        )
    for part in claim.doubts:
        if not part.is_harmless:
            raise part.error
    by_field = defaultdict(list)
    for item in claim.items:
        by_field[item.hosts].append(item)
    keys = {field: _whole_keys(claim, items, field) for field, items in by_field.items()}
    return KeysToAdd(keys, [f"{part.error}; it is left out" for part in claim.doubts])


def _refuse_unsure(claim: Claim, expectation: Expectation, name: str) -> None:
    """Raise InputError unless the expectation's keys are surely the current keys of host `name`.

    They are not if a part is unreadable, if there are none, if the text is prose or warns against a
    key, or if it has several keys among other words that may set them apart.
    """
    if expectation.unreadable:
        raise expectation.unreadable
    items = expectation.keys.items
    if not items:
        raise InputError(f"{printable(name)}: {expectation.why_empty}")
    hint = f"put that host's keys alone in a file, or {_ASK_THE_SERVER}"
    # `withheld` says why no key of the text can count: it is prose, or warns against a key.
    if expectation.withheld:
        raise InputError(expectation.withheld, hint)
    # `needs_all` means that the text has other words, which may set its keys apart. Two keys of
    # one type for a named host may then be an old and a new one. Where no host is named, any two
    # keys may belong to two machines.
    most_keys = len(expectation.keys.by_types) if claim.kind is ClaimKind.NAMED else 1
    if expectation.needs_all and len(items) > most_keys:
        raise InputError(
            f"{claim.name} has {len(items):,} keys, from line {items[0].line}, and does not say "
            f"which are those of {printable(name)}, in a form that sshart reads",
            hint,
        )


def _whole_keys(claim: Claim, items: Sequence[Claimed], name: str) -> list[PublicKey]:
    """Return the public keys among the items, each once, and a certificate as its plain key.

    Raises InputError if host `name` has only fingerprints or pictures, which cannot be pinned.
    """
    keys = [item.value.plain() for item in items if isinstance(item.value, PublicKey)]
    if not keys:
        raise InputError(
            f"{claim.name} has no whole key for {printable(name)}, and known_hosts cannot hold a "
            "fingerprint or a picture",
            _ASK_THE_SERVER,
        )
    return list(dict.fromkeys(keys))
