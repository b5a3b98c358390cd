"""Which keys of a claim count for a host, and whether one of them will do or all are needed."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from functools import cache
from typing import NamedTuple

from sshart.claims.claim import Claim, Claimed, ClaimKind, Origin
from sshart.claims.key_index import KeyIndex
from sshart.errors import InputError
from sshart.known_hosts.collection import HostIndex
from sshart.known_hosts.hashed_names import HashedNames, Spread, names_behind
from sshart.known_hosts.names import Patterns, is_hashed, is_literal, shown, split_name
from sshart.text import printable, some_of


class HostNames(NamedTuple):
    """The names of one target."""

    # With and without its port: those that ssh looks up, and then the one that the user typed.
    names: Sequence[str]
    # Its HostKeyAlias.
    alias: str | None = None

    @property
    def tiers(self) -> list[list[str]]:
        """The names in the order in which they count: the alias, the typed one, the HostName."""
        # As in ssh, a name without its port counts only where nothing is said of the port.
        portless = {host for name in self.names if (host := split_name(name)[0]) != name}
        backwards = self.names[::-1]
        alias = [self.alias] if self.alias else []
        return [
            [*alias, *(name for name in backwards if name not in portless)],
            [name for name in backwards if name in portless],
        ]


class Expectation(NamedTuple):
    """The keys that a claim gives for one host."""

    keys: KeyIndex
    # Whether the host must hold them all, DSA aside. Otherwise one will do.
    needs_all: bool = False
    # Whether it counts only if the host also meets the run's other claims that name no host.
    is_shared: bool = False
    # Why it can give no match, whatever the host holds.
    withheld: str = ""
    # A part of the text that could not be read, and may have been for this host.
    doubt: InputError | None = None
    name: str = "the claim"
    why_empty: str = "the claim does not name this host"

    @classmethod
    def of(cls, claim: Claim, items: Iterable[Claimed], *, needs_all: bool) -> "Expectation":
        """These items of the claim."""
        return cls(
            KeyIndex(items),
            needs_all,
            withheld=claim.why_withheld,
            doubt=claim.doubt,
            name=claim.name,
        )


class _HostField(NamedTuple):
    hosts: str


class KeysByHost:
    """The records of a named claim."""

    def __init__(self, claim: Claim, hashed_names: HashedNames) -> None:
        self._claim = claim
        self._revealed = hashed_names.names
        self.items: dict[str, list[Claimed]] = defaultdict(list)
        for item in claim.items:
            self.items[item.hosts].append(item)
        self._doubts = {each.hosts: each.error for each in claim.doubts if not each.is_harmless}
        self._index = HostIndex(map(_HostField, {**self.items, **self._doubts}), hashed_names)
        # A field with thousands of names is asked about for each of them.
        self._parse = cache(Patterns.parse)
        self.names_in = cache(self._names_in)

    def _names_in(self, field: str) -> Collection[str]:
        """A field's plain names, or the name behind its hash if that is known."""
        if is_hashed(field):
            return [self._revealed[field]] if field in self._revealed else []
        return dict.fromkeys(filter(is_literal, self._parse(field).wanted))

    def fields_for(self, host: HostNames) -> tuple[str, ...]:
        """The fields for the first of the host's names that has any. A wildcard comes last.

        Those of its other names are not added: several hosts may share an address.
        """
        for tier in host.tiers:
            found = {name: self._covering(name, host) for name in tier}
            own = (tuple(f for f in found[name] if name in self.names_in(f)) for name in tier)
            if fields := next(filter(None, (*own, *found.values())), None):
                return fields
        return ()

    def expectation(self, fields: Sequence[str]) -> Expectation:
        """What the records with these fields expect of their host."""
        items = (item for field in fields for item in self.items.get(field, ()))
        doubt = next((self._doubts[field] for field in fields if field in self._doubts), None)
        expectation = Expectation.of(self._claim, items, needs_all=self._claim.has_extras)
        return expectation._replace(doubt=doubt)

    def _covering(self, name: str, host: HostNames) -> tuple[str, ...]:
        """A field that leaves out any of the host's names is not for it."""
        return tuple(
            field
            for (field,) in self._index.named(name)
            if "!" not in field or not any(map(self._parse(field).excludes, host.names))
        )


def refuse_servers_word(claim: Claim) -> None:
    """Raise InputError if the claim only repeats what a server said."""
    if claim.source is Origin.CONNECTION:
        raise InputError(
            "the claim is a client's own warning, prompt or log: its fingerprint came from the "
            "connection in doubt, so a match would prove nothing",
            "get the fingerprint by another way: the provider's console log, the server's owner, "
            "or `ssh-keygen -lf /etc/ssh/ssh_host_ed25519_key.pub` at its console. If the text is "
            "the owner's after all, give the fingerprint alone",
        )


def expectations(
    claim: Claim, hosts: Sequence[HostNames], spread: Spread = map
) -> list[Expectation]:
    """What the claim expects of each of these hosts, which are all the targets of a run."""
    if claim.kind is not ClaimKind.NAMED:
        # Keys that are given for several hosts at once could be swapped among them.
        is_shared = len({host.names[0] for host in hosts}) > 1
        needs_all = is_shared or claim.has_extras or claim.kind is not ClaimKind.BARE
        whole = Expectation.of(claim, claim.items, needs_all=needs_all)
        return [whole._replace(is_shared=is_shared)] * len(hosts)
    fields = {item.hosts for item in claim.items} | {doubt.hosts for doubt in claim.doubts}
    names = list(dict.fromkeys(name for host in hosts for name in host.names))
    revealed = names_behind(list(filter(is_hashed, fields)), names, spread)
    records = KeysByHost(claim, HashedNames(revealed))
    expectation_for = cache(lambda own: records.expectation(own) if own else _for_others(claim))
    return [expectation_for(records.fields_for(host)) for host in hosts]


def _for_others(claim: Claim) -> Expectation:
    """What a named claim expects of a host that it does not name. That is never a match."""
    hosts = list(dict.fromkeys(shown(item.hosts)[:80] for item in claim.items)) or ["no host"]
    why = f"{claim.name} has keys for {printable(some_of(hosts))}, and none under this host's name"
    if claim.is_host_file:
        return Expectation(KeyIndex(()), why_empty=why)
    # A name in a row, a table or JSON may be a mere label, such as `primary`. A person can tell.
    return Expectation.of(claim, claim.items, needs_all=True)._replace(withheld=why)
