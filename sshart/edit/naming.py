"""Finding the names behind the hashed lines that one edit bears on.

Trying a name costs one hash for each hashed line, so 500 hosts in ssh_config and 5,000 lines take
seconds. An edit needs far less: the lines of its own hosts, and the names on the few other lines
that it changes or mentions.
"""

from collections import Counter
from collections.abc import Callable, Collection, Sequence

from sshart.known_hosts.collection import HostIndex
from sshart.known_hosts.hashed_names import HashedNames, plain_names, resolve_hashes
from sshart.known_hosts.lines import REVOKED, Entry
from sshart.known_hosts.names import is_hashed, is_literal
from sshart.ssh_config.view import SshView

# The most hashed lines with one key that are named for the sake of a message. A thousand clones
# may share a key, but "the old key stays trusted for ..." lists only the first few of them.
_LINES_NAMED_PER_KEY = 24


def name_lines(
    view: SshView,
    entries: Sequence[Entry],
    names: Collection[str],
    is_touched: Callable[[Entry], bool],
    budget: int,
) -> HashedNames:
    """Return the names of the hashed lines that an edit of these `names` may change or mention.

    `is_touched` picks any other lines that the edit is about, such as those with a revoked key.
    `budget` limits the hashes that are spent on trying the files' plain names.
    """
    if not any(is_hashed(entry.hosts) for entry in entries):
        return HashedNames()
    touched = list(filter(is_touched, entries))
    # The edit's own names, with their other ports: `web` and `[web]:2222` belong together.
    own_names = view.directory.with_other_ports([*names, *plain_names(touched)])
    if any(entry.marker != REVOKED and not is_literal(entry.hosts) for entry in touched):
        # A wildcard that comes or goes may cover any host.
        return view.resolve(entries, own_names, budget)
    # First, try the edit's own few names on every line.
    own = resolve_hashes(entries, own_names, spread=view.spread)
    # Then try all the names that sshart knows on the few lines that the edit bears on.
    index = HostIndex(entries, own)
    touched += [entry for name in own_names for entry in index.named(name)]
    nearby = [entry for entry in _lines_near(touched, entries) if entry.hosts not in own.names]
    others = view.resolve(nearby, budget=budget).names
    if not others:
        return own
    # Last, try the names just found on the remaining lines. The edit will look each of them up,
    # and trying them together costs less than one at a time.
    found = {**own.names, **others}
    left = [entry for entry in entries if entry.hosts not in found]
    rest = resolve_hashes(left, others.values(), spread=view.spread)
    return HashedNames({**found, **rest.names}, own.tried | rest.tried, rest.unnamed)


def _lines_near(touched: Sequence[Entry], entries: Sequence[Entry]) -> list[Entry]:
    """Return the lines that an edit may change or mention, whose names are worth the search.

    Those are the `touched` lines, the lines with a marker, and a few hashed lines for each touched
    key. All plain lines are included too, since their names are worth trying on the hashed ones.
    """
    fields = {entry.hosts for entry in touched}
    # How many more hashed lines may be taken for each key.
    lines_left = Counter(dict.fromkeys((e.key.blob for e in touched), _LINES_NAMED_PER_KEY))
    near = []
    for entry in entries:
        if entry.hosts in fields or entry.marker or not is_hashed(entry.hosts):
            near.append(entry)
        elif lines_left[entry.key.blob] > 0:
            lines_left[entry.key.blob] -= 1
            near.append(entry)
    return near
