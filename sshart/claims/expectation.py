"""Which keys of a claim count for a host, and whether one of them will do or all are needed.

A claim is a text with expected keys. In a named claim, such as known_hosts or a table, each key has
a host field, spelt as in known_hosts: `web,192.0.2.1`, `*.example.org` or a hashed name.
"""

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
    """The names by which a claim may refer to one host that is being checked."""

    # First the names that ssh looks up, and last the name that the user typed or an inventory
    # gave. On a port other than 22 a name comes twice, as `[web]:2222` and as `web`.
    names: Sequence[str]
    # Its HostKeyAlias.
    alias: str | None = None

    @property
    def tiers(self) -> list[list[str]]:
        """The names in two groups, in the order in which a claim's records are searched for them.

        Within a group, the HostKeyAlias comes first, then the name that was typed, then the
        HostName. For a host on port 2222, `[web]:2222` is in the first group and `web` in the
        second: as in ssh, the bare name counts only if no record has the port.
        """
        portless = {host for name in self.names if (host := split_name(name)[0]) != name}
        backwards = self.names[::-1]
        alias = [self.alias] if self.alias else []
        return [
            [*alias, *(name for name in backwards if name not in portless)],
            [name for name in backwards if name in portless],
        ]


class Expectation(NamedTuple):
    """The keys that a claim gives for one host, and the conditions under which they match."""

    keys: KeyIndex
    # Whether the host must have all the keys, except DSA keys. Otherwise one will do.
    needs_all: bool = False
    # Whether the claim names no host, in a run with several targets. It then counts only if the
    # host also meets every other such claim.
    is_shared: bool = False
    # Why the claim can give no match whatever keys the host has, as for prose. Empty if it can.
    withheld: str = ""
    # A part of the text that could not be read, and may have been for this host.
    unreadable: InputError | None = None
    # What messages call the claim.
    name: str = "the claim"
    # The reason for the mismatch, if `keys` is empty.
    why_empty: str = "the claim does not name this host"

    @classmethod
    def of(cls, claim: Claim, items: Iterable[Claimed], *, needs_all: bool) -> "Expectation":
        """Return an expectation of these items, which are some or all of the claim's.

        It takes over the claim's name, its unreadable part, and any reason why it cannot match.
        With `needs_all`, a host must have all of the items' keys, and otherwise one will do.
        """
        return cls(
            KeyIndex(items),
            needs_all,
            withheld=claim.why_withheld,
            unreadable=claim.doubt,
            name=claim.name,
        )


class _HostField(NamedTuple):
    """A host field alone, in the shape that HostIndex needs of an entry."""

    hosts: str


class KeysByHost:
    """The keys of a named claim, grouped by host field and ready to be looked up by a host."""

    def __init__(self, claim: Claim, hashed_names: HashedNames) -> None:
        """Index the claim's keys and unreadable parts by their host fields.

        `hashed_names` gives the name behind each hashed field, as far as that is known.
        """
        self._claim = claim
        self._revealed = hashed_names.names
        self.items: dict[str, list[Claimed]] = defaultdict(list)
        for item in claim.items:
            self.items[item.hosts].append(item)
        self._errors = {part.hosts: part.error for part in claim.doubts if not part.is_harmless}
        self._index = HostIndex(map(_HostField, {**self.items, **self._errors}), hashed_names)
        # A field may list thousands of names. Without a cache, each would have it parsed again.
        self._parse = cache(Patterns.parse)
        self.names_in = cache(self._names_in)

    def _names_in(self, field: str) -> Collection[str]:
        """Return the names that a host field spells out, without wildcards and negated names.

        For a hashed field that is the name behind the hash, if it is known.
        """
        if is_hashed(field):
            return [self._revealed[field]] if field in self._revealed else []
        return dict.fromkeys(filter(is_literal, self._parse(field).wanted))

    def fields_for(self, host: HostNames) -> tuple[str, ...]:
        """Return the host fields whose keys count for the host. There are none if it is not named.

        The host's names are tried in order, and the first that has any fields decides. Within a
        tier of names, a field that spells a name out beats a wildcard.

        The fields of its other names are not added. Given `web,192.0.2.1 A` and `db,192.0.2.1 B`,
        web would otherwise get db's key through the address that they share.
        """
        for tier in host.tiers:
            matching = {name: self._fields_matching(name, host) for name in tier}
            for name, fields in matching.items():
                if exact := tuple(field for field in fields if name in self.names_in(field)):
                    return exact
            for with_wildcards in matching.values():
                if with_wildcards:
                    return with_wildcards
        return ()

    def expectation(self, fields: Sequence[str]) -> Expectation:
        """Return the expectation for a host, from the keys under its host fields.

        An unreadable part counts only if it is under one of these fields, so that a damaged line
        for db does not affect web.
        """
        items = (item for field in fields for item in self.items.get(field, ()))
        error = next((self._errors[field] for field in fields if field in self._errors), None)
        # Extras are words beside the records, such as a title. They might mark a key as old, so the
        # host must then have all of its keys.
        expectation = Expectation.of(self._claim, items, needs_all=self._claim.has_extras)
        return expectation._replace(unreadable=error)

    def _fields_matching(self, name: str, host: HostNames) -> tuple[str, ...]:
        """Return the host fields that match `name`, except those that negate any name of the host.

        `*,!web.example.org` matches the name `web`, but is not meant for a host that has both
        names.
        """
        return tuple(
            field
            for (field,) in self._index.named(name)
            if "!" not in field or not any(map(self._parse(field).excludes, host.names))
        )


def refuse_servers_word(claim: Claim) -> None:
    """Raise InputError if the claim only repeats what a server said, as ssh's prompt does.

    An impostor's key would match such a claim just as well as the real server's.
    """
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
    """Return what the claim expects of each host, in the order of `hosts`.

    A named claim gives each host the keys of its own records. Any other claim gives every host all
    of its keys, and one of them will do only for a bare list and a single host. So `hosts` must be
    all the targets of the run. `spread` is a `map` that may use several cores for hashed names.
    """
    if claim.kind is not ClaimKind.NAMED:
        # In `check web db --expect two-keys.txt`, if one key would do, db could pass with web's.
        is_shared = len({host.names[0] for host in hosts}) > 1
        needs_all = is_shared or claim.has_extras or claim.kind is not ClaimKind.BARE
        whole = Expectation.of(claim, claim.items, needs_all=needs_all)
        return [whole._replace(is_shared=is_shared)] * len(hosts)
    fields = {item.hosts for item in claim.items} | {part.hosts for part in claim.doubts}
    names = list(dict.fromkeys(name for host in hosts for name in host.names))
    # Find out which of the claim's hashed host fields stand for the targets' names.
    revealed = names_behind(list(filter(is_hashed, fields)), names, spread)
    records = KeysByHost(claim, HashedNames(revealed))

    @cache
    def expectation_for(host_fields: tuple[str, ...]) -> Expectation:
        """Return the expectation for a host's fields. Hosts with the same fields share one."""
        return records.expectation(host_fields) if host_fields else _for_unnamed_host(claim)

    return [expectation_for(records.fields_for(host)) for host in hosts]


def _for_unnamed_host(claim: Claim) -> Expectation:
    """Return the expectation for a host that a named claim does not name. It never gives a match.

    In known_hosts or SSHFP records the names are surely other hosts, so the result is a mismatch.
    In `primary: SHA256:...` the name may be a mere label. The keys are then kept, so that a server
    which has one gets "cannot tell" and a person can decide.
    """
    hosts = list(dict.fromkeys(shown(item.hosts)[:80] for item in claim.items)) or ["no host"]
    why = f"{claim.name} has keys for {printable(some_of(hosts))}, and none under this host's name"
    if claim.is_host_file:
        return Expectation(KeyIndex(()), why_empty=why)
    # `withheld` is the reason why these keys can give no match, even if the server has them.
    return Expectation.of(claim, claim.items, needs_all=True)._replace(withheld=why)
