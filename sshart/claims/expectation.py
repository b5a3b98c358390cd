"""Holding a server's keys against what a claim says of that very host."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sshart.claims.claim import Claim
from sshart.claims.compare import Agreement, Comparison, compare
from sshart.claims.hosts import HostFields
from sshart.claims.index import ItemIndex, is_strong
from sshart.claims.items import Claimed, Doubt, Origin, Role
from sshart.errors import InputError
from sshart.keys.key import PublicKey
from sshart.keys.types import type_named
from sshart.known_hosts.hashes import Hashes
from sshart.known_hosts.names import split_name
from sshart.text import printable

_NOT_NAMED = "the claim does not name this host"


def refuse_unsound(claim: Claim) -> None:
    if claim.source is Origin.CONNECTION:
        raise InputError(
            "the claim is a client's own warning, prompt or log: its fingerprint came from the "
            "connection in doubt, so a match would prove nothing",
            "get the fingerprint by another way: the provider's console log, the server's owner, "
            "or `ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub` at its console. If the text is "
            "the owner's after all, give the fingerprint alone",
        )


class Held(NamedTuple):
    # None where it cannot be told; `doubt` then says why.
    verdict: Agreement | None
    reason: str
    matching: tuple[PublicKey, ...] = ()
    key: PublicKey | None = None
    comparison: Comparison | None = None
    doubt: InputError | None = None


class Expectation:
    """What a claim says of one host."""

    def __init__(
        self,
        indexes: Sequence[ItemIndex],
        doubt: InputError | None = None,
        note: str = "",
        why_empty: str = _NOT_NAMED,
    ) -> None:
        self.note = note
        self._indexes, self._doubt, self._why_empty = indexes, doubt, why_empty
        self._pictures = tuple(item for index in indexes for item in index.pictures)
        self._counts: Counter[tuple[str, ...]] = Counter()
        for index in indexes:
            self._counts.update({types: len(items) for types, items in index.by_types.items()})

    def names(self, key: PublicKey) -> bool:
        """By a whole digest or the key itself. A weak hash cannot overrule a strong one."""
        naming = self._naming(key)
        return any(map(is_strong, naming)) or (bool(naming) and not self._strong_rival(key))

    def next_type(
        self, listed: Sequence[str], fetched: Sequence[PublicKey], *, all_matches: bool
    ) -> str | None:
        """The next type worth a connection, or None once the verdict cannot change."""
        if self._contradiction(fetched, unfetched=listed):
            return None
        if self._pictures:
            return None if self._drawn(fetched) else next(iter(listed), None)
        matching = list(filter(self.names, fetched))
        used = Counter(item.types for key in matching for item in self._naming(key))
        open_types = [types for types, count in self._counts.items() if count > used[types]]
        # A type that the claim names can still turn a match into a mismatch.
        wanted = {
            name
            for types in open_types
            if all_matches or not any(key.type.name in types for key in matching)
            for name in types
        }
        takes_any = () in open_types and (all_matches or not matching)
        choices = [name for name in listed if name in wanted] or (listed if takes_any else ())
        return next(iter(choices), None)

    def hold(self, keys: Sequence[PublicKey]) -> Held:
        """The verdict on the server's keys: all that were worth fetching."""
        matching = tuple({key.blob: key.plain() for key in keys if self.names(key)}.values())
        contradiction = self._contradiction(keys)
        if matching and not contradiction:
            return self._match(matching)
        if drawn := self._drawn(keys):
            reason = "only the pictures agree, and different keys can draw one picture"
            return Held(Agreement.PICTURES_AGREE, reason, (), drawn.right.key, drawn)
        if doubt := self._doubt or self._shortened(keys):
            return Held(None, f"cannot tell: {doubt}", doubt=doubt)
        if contradiction:
            item, key = contradiction
            reason = f"the server's {key.label} key is not the {key.label} key that the claim names"
            if matching:
                reason += f", though its {matching[0].label} key matches"
            return Held(Agreement.MISMATCH, reason, (), key, _side_by_side(item, key))
        return self._no_match(keys)

    def _naming(self, key: PublicKey) -> list[Claimed]:
        return [item for index in self._indexes for item in index.naming(key)]

    def _strong_rival(self, key: PublicKey) -> Claimed | None:
        """For a key that no strong item names: one that is surely of its type or curve."""
        for index in self._indexes:
            for types, item in index.first_strong.items():
                if key.type.name in types:
                    return item
        return None

    def _contradiction(
        self, keys: Sequence[PublicKey], unfetched: Sequence[str] = ()
    ) -> tuple[Claimed, PublicKey] | None:
        """A served key of a claimed type that is none of the claimed ones, with one of those."""
        unnamed = [key for key in keys if not self.names(key)]
        # A mere "ECDSA" is answered by a key on any curve, perhaps one still to be fetched.
        answered = {key.type.name for key in keys if key not in unnamed}.union(unfetched)
        for key in unnamed:
            for index in self._indexes:
                for types, items in index.by_types.items():
                    if key.type.name in types and (len(types) == 1 or answered.isdisjoint(types)):
                        return self._strong_rival(key) or items[0], key
        return None

    def _match(self, matching: tuple[PublicKey, ...]) -> Held:
        *earlier, last = dict.fromkeys(key.label for key in matching)
        labels = f"{', '.join(earlier)} and {last}" if earlier else last
        reason = f"the server holds the expected {labels} key{'s' * (len(matching) > 1)}"
        key = _likeliest(matching)
        comparison = _side_by_side(max(self._naming(key), key=is_strong), key)
        return Held(Agreement.MATCH, reason, matching, key, comparison)

    def _drawn(self, keys: Sequence[PublicKey]) -> Comparison | None:
        results = (compare(Claim(self._pictures), key) for key in keys if self._pictures)
        return next((r for r in results if r.verdict is Agreement.PICTURES_AGREE), None)

    def _shortened(self, keys: Sequence[PublicKey]) -> InputError | None:
        try:
            for key in keys:
                for index in self._indexes:
                    for item in index.shortening(key):
                        _side_by_side(item, key)
        except InputError as error:
            return error
        return None

    def _no_match(self, keys: Sequence[PublicKey]) -> Held:
        firsts = [items[0] for index in self._indexes for items in index.by_types.values()]
        items = [*firsts, *self._pictures]
        if not items:
            return Held(Agreement.MISMATCH, self._why_empty)
        reason = "none of the server's keys is the expected one"
        if all(item.types for item in items):
            labels = dict.fromkeys(type_named(item.types[0]).label for item in items)
            reason += f": it has no such {' or '.join(labels)} key"
        if not keys:
            return Held(Agreement.MISMATCH, reason)
        results = {key: _side_by_side(items[0], key) for key in keys}
        alike = [key for key, r in results.items() if r.left.picture.top == r.right.picture.top]
        key = _likeliest(alike or keys)
        return Held(Agreement.MISMATCH, reason, (), key, results[key])


def _likeliest(keys: Sequence[PublicKey]) -> PublicKey:
    """The one that ssh would ask for."""
    return max(keys, key=lambda key: key.label == "ED25519")


def _side_by_side(item: Claimed, key: PublicKey) -> Comparison:
    return compare(Claim((item,)), key)


class Expectations:
    """A claim, indexed once for any number of targets."""

    def __init__(self, claim: Claim, *, single_target: bool, hashes: Hashes | None = None) -> None:
        self._items: dict[str, list[Claimed]] = defaultdict(list)
        for item in claim.items:
            if item.role is Role.HOST:
                self._items[item.hosts].append(item)
        doubts = claim.doubts or ((Doubt(claim.doubt),) if claim.doubt else ())
        self._doubts = {doubt.hosts: doubt.error for doubt in doubts}
        self._fields = HostFields([*self._items, *self._doubts, *claim.revoked_for], hashes)
        self._only_host = self._fields.only_host() if single_target else ""
        self._indexes: dict[str, ItemIndex] = {}
        self._claim = claim

    def prepare(self, names: Iterable[str]) -> None:
        """Optional: all the targets' names at once, which is faster against hashed hosts."""
        self._fields.hashes.try_names(names)

    def for_host(self, names: Sequence[str], alias: str | None = None) -> Expectation:
        """`names` are all by which ssh knows the target, with and without its port."""
        if not self._items:
            why = "the claim names no host key, only revoked ones or those of users or authorities"
            return Expectation((), next(iter(self._doubts.values()), None), why_empty=why)
        fields, note = self._fields_for(names, alias), ""
        if not fields and self._only_host:
            fields = self._fields.fields
            note = f"the claim is for {printable(self._only_host)}, not for this name"
        why = "the claim revokes this host's key" if fields else _NOT_NAMED
        unclear = self._claim.doubt_of_owner(names)
        doubt = next((self._doubts[f] for f in (*fields, "") if f in self._doubts), unclear)
        fields = fields if unclear else [*fields, ""]
        return Expectation([self._index(f) for f in fields if f in self._items], doubt, note, why)

    def _fields_for(self, names: Sequence[str], alias: str | None) -> list[str]:
        # As in ssh, a name without its port counts only where nothing is said of the port.
        portless = {host for name in names if (host := split_name(name)[0]) != name}
        tiers = [[n for n in names if n not in portless], [n for n in names if n in portless]]
        # An alias comes first: it is there to tell apart hosts that share an address.
        for tier in [[alias], *tiers] if alias else tiers:
            self._fields.hashes.try_names(tier)
            if fields := self._fields.standing_for(tier, names):
                return fields
        return []

    def _index(self, field: str) -> ItemIndex:
        if field not in self._indexes:
            self._indexes[field] = ItemIndex(self._items[field])
        return self._indexes[field]
