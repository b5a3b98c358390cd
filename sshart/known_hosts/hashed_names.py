"""Which name each hashed host field stands for. It is found once, by trying names."""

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

# The most pairs of a plain name and a hashed line that are all tried.
DEFAULT_BUDGET = 100_000
# For a command whose whole answer rests on the names, such as `hosts diff` and `hosts add`.
LARGE_BUDGET = 2_000_000
# A /16 range and 5,000 lines are 330 million hashes, which take minutes.
MAX_HASHES = 400_000_000
HOW_TO_NAME = "try --guess ~/.bash_history"
_NAMES_PER_LINE = 16
_HASHES_WORTH_SPREADING = 100_000
_HASHES_PER_JOB = 50_000
_LEAST_FIELDS_PER_JOB = 24

# Like map(), and perhaps over several cores.
Spread: TypeAlias = Callable[
    [Callable[[Sequence[str]], dict[str, str]], Iterable[Sequence[str]]], Iterable[dict[str, str]]
]


class HashedNames(NamedTuple):
    """The outcome of trying names on hashed host fields."""

    # The name behind each field that has one.
    names: Mapping[str, str] = {}
    # Each name in `tried` is known to be none of the fields in `unnamed`.
    tried: frozenset[str] = frozenset()
    unnamed: frozenset[str] = frozenset()


def resolve_hashes(
    entries: Sequence[Entry], names: Iterable[str] = (), budget: int = 0, spread: Spread = map
) -> HashedNames:
    """Try `names` on every hashed entry. Within `budget`, try the entries' plain names too."""
    fields = _hashed_fields(entries)
    if not fields:
        return HashedNames()
    own = plain_names(entries) if budget else []
    found: dict[str, str] = {}
    if len(own) * len(fields) > budget:
        found = _paired(entries)
        paired = set(found.values())
        fields = [field for field in fields if field not in found]
        own = [name for name in own if name not in paired]
        if len(own) * len(fields) > budget:
            own = []
    # ssh falls back on the bare name of a host on another port, so that may have lines too.
    candidates = [*names, *own, *(split_name(name)[0] for name in own)]
    tried = list(dict.fromkeys(filter(is_host_name, candidates)))
    found |= names_behind(fields, tried, spread)
    return HashedNames(found, frozenset(tried), frozenset(fields).difference(found))


def names_behind(
    fields: Sequence[str], names: Sequence[str], spread: Spread = map
) -> dict[str, str]:
    """Each field that is the hash of one of the names, with that name."""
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
    """Try the names on each field, starting with the name that was found last.

    ssh writes a host's keys on lines that follow each other. And hosts tend to be in known_hosts
    in the same order as in ssh_config or a shell's history, so the next name is a good guess too.
    """
    found = {}
    for field in fields:
        hashed = HashedName.parse(field)
        if hashed and (name := hashed.find(names)):
            found[field] = from_bytes(name)
            position = names.index(name)
            names = names[position:] + names[:position]
    return found


def _paired(entries: Sequence[Entry]) -> dict[str, str]:
    """The names that a few tries for each line give, as for a file beside its hashed copy."""
    by_key = defaultdict(list)
    for entry in entries:
        by_key[entry.key.blob].append(entry)
    found: dict[str, str] = {}
    # A hashed line is most often for a host that has the same key on a plain line.
    for lines in [*(lines for lines in by_key.values() if len(lines) > 1), entries]:
        fields = [field for field in _hashed_fields(lines) if field not in found]
        found |= _paired_in_order(fields, plain_names(lines))
    return found


def _paired_in_order(fields: Sequence[str], names: Sequence[str]) -> dict[str, str]:
    """Try a few names on each field, from the last one found: hashing keeps a file's order."""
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
    return list(dict.fromkeys(entry.hosts for entry in entries if is_hashed(entry.hosts)))


def plain_names(entries: Iterable[Entry]) -> list[str]:
    """The hosts that the entries spell out, each once."""
    fields = dict.fromkeys(entry.hosts for entry in entries if not is_hashed(entry.hosts))
    names = (name for field in fields for name in Patterns.parse(field).wanted)
    return list(dict.fromkeys(filter(is_literal, names)))
