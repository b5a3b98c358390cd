"""Steps that several edits share: giving a host a key, and taking an old one away."""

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
    """The lines that give the name a plain key today, by a wildcard too."""
    return [entry for entry in inputs.known(host.files.read).trusting(name) if not entry.marker]


def fallback_keys(inputs: EditInputs, host: HostSetup, name: str) -> list[PublicKey]:
    """The keys of port 22 that ssh accepts for `[host]:port`, until that has a line of its own."""
    if split_name(name)[0] == name or pinned_for(inputs, host, name):
        return []
    trusted_keys = accepted(name, inputs.known(host.files.read))
    return [trusted_key.key for trusted_key in trusted_keys if not trusted_key.is_authority]


def hashes_names(session: EditSession, host: HostSetup) -> bool:
    """Whether the host's new lines are hashed: under HashKnownHosts, or in a file that has any."""
    has_hashes = session.first_draft(host.files).original.has_hashed_names
    return has_hashes or host.settings.is_on("hashknownhosts")


def host_field(session: EditSession, host: HostSetup, name: str) -> str:
    """The name as a new line for the host is to have it."""
    is_hashed = is_host_name(name) and hashes_names(session, host)
    return session.hash(name) if is_hashed else name


def add_lines(draft: Draft, lines: Sequence[str], stale: Iterable[Entry], rule: str) -> None:
    """Add a host's lines at the end, or before a wildcard whose key is being revoked for it.

    ssh stops asking for a type of key if the host's first key of that type is revoked.
    """
    shadowing = (e for e in stale if e.file == draft.original.name and not is_literal(e.hosts))
    if lines and (entry := next(shadowing, None)):
        draft.replace(entry.line, [*lines, *draft.lines_at(entry.line)], rule)
    else:
        draft.append(lines, rule)


def retire(session: EditSession, host: HostSetup, name: str, entry: Entry, rule: str) -> str:
    """Make ssh stop accepting the entry's key for one name, and say how, if anything is done.

    The name leaves the line. Where the line must stay, as a wildcard's or a global file's
    does, the key is revoked for that name alone.
    """
    known, key = session.inputs.known(host.files.read), entry.key
    session.require(Goal(name, TrustedKey(key), is_accepted=False))
    draft = session.own_draft(host.files, entry.file)
    if draft and is_own_line(known, entry, name):
        draft.remove_names(entry, [name], rule)
        session.allow(
            *(AllowedChange(each, gains=False, key=key) for each in _going(known, entry, [name]))
        )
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
    """Remove a host's old keys from its addresses too, or CheckHostIP makes ssh refuse it.

    `address` is the one that answered, if the server was asked. Returns what was done.
    """
    if not old or not host.settings.is_on("checkhostip") or not is_host_name(name):
        return []
    known, keys, notes = session.inputs.known(host.files.read), {entry.key for entry in old}, []
    # An address is often on the host's own line, as ssh writes it without HashKnownHosts.
    own = {entry: _own_addresses(entry) for entry in old}
    names = [each for addresses in own.values() for each in addresses or ()]
    holders = (entry for key in keys for entry in known.holders(key) if not entry.marker)
    if any(own.get(entry) is None and _may_be_an_address(known, entry) for entry in holders):
        for settings in real_settings(session.inputs, host, name):
            addresses = [address] if address else _addresses_of(settings, session)
            names += [lookup_name(each, settings.identity.port) for each in addresses]
    for each in dict.fromkeys(names):
        if each == name:
            continue
        for entry in known.trusting(each):
            draft = session.own_draft(host.files, entry.file)
            if entry.marker or entry.key not in keys or not is_own_line(known, entry, each):
                continue
            if draft is None:
                session.report.shortfalls.append(
                    f"under CheckHostIP, ssh refuses a new key for {name} while {entry.place} "
                    f"gives {each} the old one"
                )
                continue
            remove_names(session, draft, known, entry, [each], rule)
            notes.append(f"removed the old {entry.key.label} key of its address, {each}, too")
    return notes


def is_own_line(known: KnownHosts, entry: Entry, name: str) -> bool:
    """Whether a line that was found for the name spells it out, rather than covers it."""
    return is_hashed(entry.hosts) or name in known.patterns(entry)


def remove_names(
    session: EditSession,
    draft: Draft,
    known: KnownHosts,
    entry: Entry,
    names: Collection[str],
    rule: str,
) -> None:
    """Remove names from a line, and allow what follows from that."""
    draft.remove_names(entry, names, rule)
    for name in _going(known, entry, names):
        session.allow(AllowedChange(name, gains=False, key=entry.key.plain()))
        if may_have_a_port(name):
            # A port that loses its last line falls back on the keys of port 22.
            session.allow(AllowedChange(name, gains=True))


def _going(known: KnownHosts, entry: Entry, names: Collection[str]) -> Collection[str]:
    """The names as the check will see them. It may know a hashed line only by its hash."""
    return [*names, *known.patterns(entry)] if is_hashed(entry.hosts) else names


def _own_addresses(entry: Entry) -> list[str] | None:
    """The addresses on a host's line. None if it has several, and several other names too.

    Such a line may be a whole fleet's, and does not say which address is whose.
    """
    addresses, names = _split_off_addresses(entry.hosts if not is_hashed(entry.hosts) else "")
    return addresses if len(addresses) <= 1 or names <= 1 else None


@lru_cache(maxsize=64)
def _split_off_addresses(hosts: str) -> tuple[list[str], int]:
    """A host field's addresses, and how many other names it has. It may have thousands."""
    names = [name for name in Patterns.parse(hosts).wanted if is_literal(name)]
    addresses = [name for name in names if as_address(split_name(name)[0])]
    return addresses, len(names) - len(addresses)


def _may_be_an_address(known: KnownHosts, entry: Entry) -> bool:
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
    """The host's own HostName and proxy, which the settings that all hosts share lack."""
    if host.settings.identity.name == name:
        return [host.settings]
    if found := [settings for _, settings in inputs.view.directory.pairs_filed_as([name])]:
        return found
    target = Target(*split_name(name))
    return [as_filed(inputs.view.ssh, target)] if is_host(target.host) else []


def _addresses_of(settings: Settings, session: EditSession) -> list[str]:
    """Those that ssh would check. It checks none through a proxy. This may ask the resolver."""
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
