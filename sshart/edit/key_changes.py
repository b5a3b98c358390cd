"""Steps that several edits share: giving a host a key, and taking an old one away.

A `name` is a host as known_hosts has it, such as `web` or `[web]:2222`. A `rule` is the label that
says why a line of a draft has changed.
"""

from collections.abc import Collection, Iterable, Sequence
from functools import lru_cache

from sshart.edit.aim import AllowedChange, Goal
from sshart.edit.inputs import EditInputs, HostSetup
from sshart.edit.session import EditSession
from sshart.keys.key import PublicKey
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.draft import Draft
from sshart.known_hosts.lines import REVOKED, Entry
from sshart.known_hosts.names import (
    Patterns,
    as_address,
    is_hashed,
    is_host_name,
    is_literal,
    lookup_name,
    matches_pattern,
    split_name,
)
from sshart.ssh_config.directory import as_filed
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.targets import Target, is_host
from sshart.trust.effect import TrustedKey, accepted, hidden_by_revoking, may_have_a_port


def pinned_for(inputs: EditInputs, host: HostSetup, name: str) -> list[Entry]:
    """Return the lines that pin a key for the name before the edit, wildcard lines included.

    CAs and revocations are left out.
    """
    return [entry for entry in inputs.known(host.files.read).trusting(name) if not entry.marker]


def fallback_keys(inputs: EditInputs, host: HostSetup, name: str) -> list[PublicKey]:
    """Return the keys that ssh accepts for `[host]:port` only because they are pinned for `host`.

    ssh falls back on the keys of port 22 until the name has a pin of its own. So the result is
    empty for a name that has one, and for a name without a port.
    """
    if split_name(name)[0] == name or pinned_for(inputs, host, name):
        return []
    trusted_keys = accepted(name, inputs.known(host.files.read))
    return [trusted_key.key for trusted_key in trusted_keys if not trusted_key.is_authority]


def hashes_names(session: EditSession, host: HostSetup) -> bool:
    """Whether new lines for the host are to be hashed.

    They are under HashKnownHosts, and also if the file that gets them has any hashed name already.
    """
    has_hashes = session.first_draft(host.files).original.has_hashed_names
    return has_hashes or host.settings.is_on("hashknownhosts")


def host_field(session: EditSession, host: HostSetup, name: str) -> str:
    """Return the host field for a new line: the name's hash if names are hashed, else the name.

    A pattern, or a name that is a hash already, is returned as it is.
    """
    should_hash = is_host_name(name) and hashes_names(session, host)
    return session.hash(name) if should_hash else name


def add_lines(draft: Draft, lines: Sequence[str], stale: Iterable[Entry], rule: str) -> None:
    """Add a host's lines at the end of the file, or above the first wildcard line in `stale`.

    `stale` has the lines of the host's old keys. A line such as `*.lab ssh-rsa OLD` has to stay, so
    OLD is revoked for this host. But ssh stops asking for a type if the host's first key of that
    type is revoked, so the new key must come before that line.
    """
    wildcards = (e for e in stale if e.file == draft.original.name and not is_literal(e.hosts))
    if lines and (entry := next(wildcards, None)):
        draft.replace(entry.line, [*lines, *draft.lines_at(entry.line)], rule)
    else:
        draft.append(lines, rule)


def retire(session: EditSession, host: HostSetup, name: str, entry: Entry, rule: str) -> str:
    """Make ssh stop accepting the entry's key for one name, and return a note that says how.

    The name is taken off the line. If the line has to go on covering the name, because it has a
    wildcard or is in a global file, the key is revoked for that name alone. The note is empty if
    the key is revoked for the name already.
    """
    known, key = session.inputs.known(host.files.read), entry.key
    session.require(Goal(name, TrustedKey(key), is_accepted=False))
    # There is no draft if the line is in a global file, or in another that may not be edited.
    draft = session.own_draft(host.files, entry.file)
    if draft and spells_out_name(known, entry, name):
        draft.remove_names(entry, [name], rule)
        for each in _names_that_lose(known, entry, [name]):
            session.allow(AllowedChange(each, gains=False, key=key))
        # Taking `web.lab` off `web.lab,*.lab` is not enough, since the wildcard still covers it.
        staying = (wildcard for wildcard in known.wildcards(entry) if wildcard != name)
        if not any(matches_pattern(name, wildcard) for wildcard in staying):
            return f"removed the old {key.label} key of {name} from {entry.place}"
    if known.revoking(name, key):
        return ""
    line = f"{REVOKED} {host_field(session, host, name)} {key}"
    session.first_draft(host.files).append([line], rule)
    return f"revoked the old {key.label} key for {name}, since {entry.place} has to stay"


def retire_addresses(
    session: EditSession,
    host: HostSetup,
    name: str,
    old: Sequence[Entry],
    rule: str,
    address: str | None = None,
) -> list[str]:
    """Under CheckHostIP, remove a host's old keys from the lines of its IP addresses too.

    Otherwise ssh would refuse the host's new key, because the address still has the old one. `old`
    has the lines whose keys the name is losing, and `address` is the one that answered, if the
    server was asked. Returns a note for each removal. A line that may not be edited is reported as
    a shortfall, a part of the edit that is left undone.
    """
    if not old or not host.settings.is_on("checkhostip") or not is_host_name(name):
        return []
    known, keys, notes = session.inputs.known(host.files.read), {entry.key for entry in old}, []
    for ip_name in dict.fromkeys(_address_names(session, host, name, old, address)):
        # If the host is named by its address, the caller deals with those lines.
        if ip_name == name:
            continue
        for entry in known.trusting(ip_name):
            draft = session.own_draft(host.files, entry.file)
            # Only a pin of an old key is changed, and only if it lists the address itself. A
            # wildcard such as `10.0.0.*` is for other hosts too, and has no name to take off.
            if entry.marker or entry.key not in keys or not spells_out_name(known, entry, ip_name):
                continue
            # The line is in a global file, or in another that may not be edited.
            if draft is None:
                session.report.shortfalls.append(
                    f"under CheckHostIP, ssh refuses a new key for {name} while {entry.place} "
                    f"gives {ip_name} the old one"
                )
                continue
            remove_names(session, draft, known, entry, [ip_name], rule)
            notes.append(f"removed the old {entry.key.label} key of its address, {ip_name}, too")
    return notes


def _address_names(
    session: EditSession, host: HostSetup, name: str, old: Sequence[Entry], address: str | None
) -> list[str]:
    """Return the host's IP addresses as known_hosts names them, such as `[10.0.0.5]:2222`.

    ssh often writes an address on the host's own line, as in `web,10.0.0.5`, so the `old` lines
    are read first. Only if some other line with an old key may be for an address is the real
    address needed. That is `address` if it is given, and otherwise the resolver is asked.
    """
    known = session.inputs.known(host.files.read)
    # An old line gives None if it lists several hosts, and does not say whose each address is.
    on_line = {entry: _own_addresses(entry) for entry in old}
    names = [each for addresses in on_line.values() for each in addresses or ()]
    keys = {entry.key for entry in old}
    pins = (entry for key in keys for entry in known.holders(key) if not entry.marker)
    if any(on_line.get(entry) is None and _may_be_an_address(known, entry) for entry in pins):
        for settings in real_settings(session.inputs, host, name):
            addresses = [address] if address else _addresses_of(settings, session)
            names += [lookup_name(each, settings.identity.port) for each in addresses]
    return names


def spells_out_name(known: KnownHosts, entry: Entry, name: str) -> bool:
    """Whether a line that matches the name has that very name, and not just a wildcard for it.

    The entry must come from a look-up of the name. If it is hashed, it is then the name's own hash.
    """
    return is_hashed(entry.hosts) or name in known.patterns(entry)


def remove_names(
    session: EditSession,
    draft: Draft,
    known: KnownHosts,
    entry: Entry,
    names: Collection[str],
    rule: str,
) -> None:
    """Take names off a line, and tell the edit's check which changes of trust may follow."""
    draft.remove_names(entry, names, rule)
    for name in _names_that_lose(known, entry, names):
        session.allow(AllowedChange(name, gains=False, key=entry.key.plain()))
        if may_have_a_port(name):
            # A port that loses its last line falls back on the keys of port 22.
            session.allow(AllowedChange(name, gains=True))


def _names_that_lose(known: KnownHosts, entry: Entry, names: Collection[str]) -> Collection[str]:
    """Return the names under which the edit's check may see the loss of a line's key.

    Those are the `names` that leave the line. For a hashed line the hash is added if its name was
    not worked out, since the check then reports the change under the hash.
    """
    return [*names, *known.patterns(entry)] if is_hashed(entry.hosts) else names


def _own_addresses(entry: Entry) -> list[str] | None:
    """Return the IP addresses on a host's line, or None if they may be other hosts' addresses.

    `web,10.0.0.5` gives the address of web. `web,10.0.0.5,db,10.0.0.6` has several names and
    several addresses, and does not say which is whose.
    """
    if is_hashed(entry.hosts):
        return []
    addresses, name_count = _split_off_addresses(entry.hosts)
    return addresses if len(addresses) <= 1 or name_count <= 1 else None


@lru_cache(maxsize=64)
def _split_off_addresses(hosts: str) -> tuple[list[str], int]:
    """Return the IP addresses in a host field, and the number of its other plain names.

    The result is cached because one line may list a fleet of thousands, and is asked about for
    each.
    """
    names = [name for name in Patterns.parse(hosts).wanted if is_literal(name)]
    addresses = [name for name in names if as_address(split_name(name)[0])]
    return addresses, len(names) - len(addresses)


def _may_be_an_address(known: KnownHosts, entry: Entry) -> bool:
    """Whether the line names an IP address, or is a hash whose name is unknown and so might."""
    # `revealed` has the name behind each hash that has been worked out.
    hosts = known.revealed.get(entry.hosts, entry.hosts)
    return is_hashed(hosts) or bool(_split_off_addresses(hosts)[0])


def keep_from_hiding(session: EditSession, host: HostSetup, key: PublicKey, rule: str) -> None:
    """Move the pins of a key that is being revoked to the end of their files, where that helps.

    Given `web ssh-rsa OLD` and then `web ssh-rsa NEW`, revoking OLD would hide NEW: ssh stops
    asking for a type of key if the host's first key of that type is revoked. If NEW is in another
    file, moving OLD does not help, so the user gets a note.
    """
    known = session.inputs.known(host.files.read)
    for entry in known.holders(key):
        # The good pins that ssh would stop asking for, once this line's key is revoked.
        hidden = list(hidden_by_revoking(entry, known))
        draft = session.own_draft(host.files, entry.file)
        if draft and any(other.file == entry.file for other in hidden):
            draft.append(draft.lines_at(entry.line), rule)
            draft.replace(entry.line, [], rule)
        if other := next((other for other in hidden if other.file != entry.file), None):
            session.report.notes.append(
                f"while {entry.place} stays, ssh may not ask for the key at {other.place}"
            )


def real_settings(inputs: EditInputs, host: HostSetup, name: str) -> list[Settings]:
    """Return the full ssh_config settings of each host that ssh files under the name.

    To save runs of `ssh -G`, `host.settings` may be the default settings, which are right about the
    files but lack this host's HostName and proxy. Finding its address needs those.
    """
    if host.settings.identity.name == name:
        return [host.settings]
    if found := [settings for _, settings in inputs.view.directory.pairs_filed_as([name])]:
        return found
    # No host of ssh_config has this name, so ssh is asked about the name itself.
    target = Target(*split_name(name))
    return [as_filed(inputs.view.ssh, target)] if is_host(target.host) else []


def _addresses_of(settings: Settings, session: EditSession) -> list[str]:
    """Return the IP addresses that CheckHostIP would look up for the host. This may ask DNS.

    There is none for a host behind a proxy. If the name cannot be resolved, the user gets a note
    that any line for its address stays.
    """
    from sshart.remote.connection import Deadline, Unreachable
    from sshart.remote.routes import Address, routes

    ssh = session.inputs.view.ssh
    try:
        found = routes(settings, ssh, Deadline(ssh.seconds, ssh.seconds))
    except Unreachable as error:
        session.report.notes.append(
            f"any line for the address of {settings.hostname} stays: {error}"
        )
        return []
    return [route.ip for route in found if isinstance(route, Address)]
