"""Finding which name each hashed host field stands for.

A field such as `|1|SALT|HASH` cannot be read back. Each has its own salt, so trying N names on M
fields takes up to N * M hashes.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import NamedTuple, TypeAlias

from sshart.errors import LimitError
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import (
    HashedName,
    Patterns,
    is_hash_of,
    is_hashed,
    is_host_name,
    is_literal,
    split_name,
)
from sshart.text import from_bytes, to_bytes

# A budget is the most hashes that may go into trying a file's own plain names on all its hashed
# lines. The cost is their product: 1,000 plain names and 1,000 hashed lines take a million.
DEFAULT_BUDGET = 100_000
# For a command whose whole answer rests on the names, such as `hosts diff` and `hosts add`.
LARGE_BUDGET = 2_000_000
# A search of more hashes is refused. Trying a /16 range on 5,000 lines is still allowed: that is
# 330 million hashes, which take minutes.
MAX_HASHES = 400_000_000
HOW_TO_NAME = "try --guess ~/.bash_history"
# Over the budget, each hashed line gets only this many tries. A hashed copy of a file that lacks
# a dozen hosts in a row is then still paired with the plain file.
_NAMES_PER_LINE = 16
# A search of this size, such as 100 names on 1,000 lines, takes well under a second on one core.
_HASHES_WORTH_SPREADING = 100_000
# A larger search is shared between the cores in jobs of about this size.
_HASHES_PER_JOB = 50_000
# With the 65,536 names of a /16 range, a job would otherwise have a single field, and `_search`
# could not start from the name that it found for the field before.
_LEAST_FIELDS_PER_JOB = 24

# A function that works like map(), and may use several cores.
Spread: TypeAlias = Callable[
    [Callable[[Sequence[str]], dict[str, str]], Iterable[Sequence[str]]], Iterable[dict[str, str]]
]


class HashedNames(NamedTuple):
    """The outcome of trying names on hashed host fields."""

    # By field, the name that it stands for, where that was found.
    names: Mapping[str, str] = {}
    # The names that were tried, and the fields that matched none of them.
    tried: frozenset[str] = frozenset()
    unnamed: frozenset[str] = frozenset()


def resolve_hashes(
    entries: Sequence[Entry], names: Iterable[str] = (), budget: int = 0, spread: Spread = map
) -> HashedNames:
    """Return the names that can be found for the hashed entries, and which names were tried.

    `names` are tried on every hashed entry. So are the plain names in `entries`, if that takes at
    most `budget` hashes. If it would take more, a quick search goes first, and the plain names that
    are left are tried only if they then fit the budget. With a budget of 0, none is tried.

    `spread` works like map(), and may share the hashing between cores.
    """
    fields = _hashed_fields(entries)
    if not fields:
        return HashedNames()
    plain = plain_names(entries) if budget else []
    found: dict[str, str] = {}
    if len(plain) * len(fields) > budget:
        found = _quick_search(entries)
        found_names = set(found.values())
        fields = [field for field in fields if field not in found]
        plain = [name for name in plain if name not in found_names]
        if len(plain) * len(fields) > budget:
            plain = []
    # For `[web]:2222`, ssh falls back on the lines of `web`, so that name is tried too.
    candidates = [*names, *plain, *(split_name(name)[0] for name in plain)]
    tried = list(dict.fromkeys(filter(is_host_name, candidates)))
    found |= names_behind(fields, tried, spread)
    return HashedNames(found, frozenset(tried), frozenset(fields).difference(found))


def names_behind(
    fields: Sequence[str], names: Sequence[str], spread: Spread = map
) -> dict[str, str]:
    """Try the names on the hashed fields, and return the name of each field that matches one.

    A large search is cut into jobs for `spread`, which works like map() and may use several cores.
    Raise LimitError if the search could take more than MAX_HASHES hashes.
    """
    if not names:
        return {}
    if len(names) * len(fields) > MAX_HASHES:
        raise LimitError(
            f"trying {len(names):,} names on {len(fields):,} hashed lines would take more than "
            f"the limit of {MAX_HASHES:,} hashes",
            "give fewer names at a time",
        )
    if len(names) * len(fields) <= _HASHES_WORTH_SPREADING:
        spread = map
    size = max(_LEAST_FIELDS_PER_JOB, _HASHES_PER_JOB // len(names))
    jobs = (fields[start : start + size] for start in range(0, len(fields), size))
    found: dict[str, str] = {}
    for part in spread(partial(_search, list(map(to_bytes, names))), jobs):
        found |= part
    return found


def _search(names: list[bytes], fields: Sequence[str]) -> dict[str, str]:
    """Return the name of each hashed field that is the hash of one of `names`.

    Each field's search starts at the name that was found last, since ssh writes a host's keys on
    lines that follow each other. And hosts tend to be in known_hosts in the same order as in
    ssh_config or a shell's history, so the next name is a good guess too.
    """
    found = {}
    for field in fields:
        hashed = HashedName.parse(field)
        if hashed and (name := hashed.find(names)):
            found[field] = from_bytes(name)
            position = names.index(name)
            names = names[position:] + names[:position]
    return found


def _quick_search(entries: Sequence[Entry]) -> dict[str, str]:
    """Return the names of the hashed fields that a few tries of the entries' plain names find.

    This is for when trying every name on every field costs too much, as for a large file beside its
    hashed copy. A hashed line is most often for a host that has the same key on a plain line, so
    lines that share a key are searched first, and then all the lines together.
    """
    by_key = defaultdict(list)
    for entry in entries:
        by_key[entry.key.blob].append(entry)
    found: dict[str, str] = {}
    groups_with_one_key = [lines for lines in by_key.values() if len(lines) > 1]
    for lines in [*groups_with_one_key, entries]:
        fields = [field for field in _hashed_fields(lines) if field not in found]
        found |= _search_in_order(fields, plain_names(lines))
    return found


def _search_in_order(fields: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Return the names of the hashed fields, on the guess that both lists have the same order.

    `ssh-keygen -H` keeps a file's order. So each field is tried only against a few names, starting
    at the one that was found last. The search stops after a long run of fields without a match.
    """
    found: dict[str, str] = {}
    start = misses = 0
    for field in fields:
        for step in range(min(_NAMES_PER_LINE, len(names))):
            position = (start + step) % len(names)
            if is_hash_of(field, names[position]):
                found[field], start, misses = names[position], position, 0
                break
        else:
            misses += 1
            if misses > _NAMES_PER_LINE and len(names) > _NAMES_PER_LINE:
                break  # The two are in different orders, so going on would find little.
    return found


def _hashed_fields(entries: Iterable[Entry]) -> list[str]:
    """Return the entries' hashed host fields, in order, each once."""
    return list(dict.fromkeys(entry.hosts for entry in entries if is_hashed(entry.hosts)))


def plain_names(entries: Iterable[Entry]) -> list[str]:
    """Return the entries' host names, each once, without hashes, wildcards or negations."""
    fields = dict.fromkeys(entry.hosts for entry in entries if not is_hashed(entry.hosts))
    names = (name for field in fields for name in Patterns.parse(field).wanted)
    return list(dict.fromkeys(filter(is_literal, names)))
