"""Rules about one entry's key: leaked, retired, weak, revoked, or not what a forge publishes."""

from collections.abc import Callable, Iterator
from functools import cache

from sshart.audit.actions import Action, ActionKind
from sshart.audit.audited_files import AuditedFiles, once_per_audit
from sshart.audit.bad_keys import BadKey, bad_keys
from sshart.audit.findings import Finding, Related, Repair
from sshart.audit.joined import is_joined
from sshart.audit.restoring import restorations
from sshart.fingerprint import digest_all
from sshart.keys.key import PublicKey
from sshart.keys.types import DSA, RSA
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.lines import REVOKED, Entry
from sshart.known_hosts.names import is_hashed, is_host_name, is_literal, split_name
from sshart.known_hosts.published import Forge, forges
from sshart.remedy import Remedy
from sshart.text import some_of
from sshart.trust.effect import (
    READS_ALL,
    READS_LEAST,
    Effect,
    hidden_by_revoking,
    may_have_a_port,
    may_share_a_host,
)

_MIN_RSA_BITS = 2048
NOT_PUBLISHED = "not-published"


def leaked_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Keys whose private half has been published."""
    for entry, bad in _known_bad(audited):
        if not bad.is_leaked:
            continue
        if entry.hosts:
            names = tuple(audited.known.patterns(entry))
            action = Action(ActionKind.REVOKE, entry.file, names, entry.key)
            message = f"the key for {audited.describe(entry.hosts)} {_badness(bad)}"
            yield Finding(
                entry.file,
                entry.line,
                message,
                Remedy("stop trusting it, and pin the server's new key"),
                action,
            )
        else:
            yield _unsound(audited, entry, _badness(bad), "")


def retired_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Keys that their owners have withdrawn."""
    for entry, bad in _known_bad(audited):
        if not bad.is_leaked:
            yield _unsound(audited, entry, _badness(bad), "remove it, and pin the new key")


def weak_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """DSA keys, and RSA keys that are short or malformed."""
    for entry in _in_force(audited):
        if weakness := _weakness(entry.key):
            advice = "pin an Ed25519 key of the server's, then remove this one"
            yield _unsound(audited, entry, weakness, advice)


def revoked_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Entries whose key a @revoked line revokes for their hosts."""
    for key in audited.known.revoked_keys:
        for entry in audited.known.holders(key):
            if not (revoking := _revocations(audited, entry)):
                continue
            hosts = audited.describe(entry.hosts)
            if len(revoking) < len(audited.known.patterns(entry)):
                hosts = f"some of {hosts}"
            what = "certificates from this CA" if entry.marker else f"this {entry.key.label} key"
            message = f"ssh refuses {what} for {hosts}: it is revoked"
            advice = "remove it, and pin the new key"
            related = [Related.to(next(iter(revoking.values())), "revoked here")]
            yield to_remove(audited, entry, list(revoking), message, advice)._replace(
                related=tuple(related)
            )


def listed_as_revoked(audited: AuditedFiles) -> Iterator[Finding]:
    """Keys that a revocation list among the audited files revokes."""
    for file, revokes in audited.contents.revocation_lists.items():
        for entry in _in_force(audited):
            if revokes(entry.key):
                yield _unsound(
                    audited, entry, f"is revoked by {file}", "remove it, and pin the new key"
                )


def revoke(audited: AuditedFiles, entry: Entry) -> Repair | None:
    """Revoke a leaked key. Its line goes too, unless that might let another key in."""
    if entry.key.blob in _unrevocable(audited):
        return None
    text, revocation = audited.text(entry), f"{REVOKED} {entry.hosts} {entry.key.plain()}"
    if not _must_stay(audited, entry):
        return Repair((f"# {text}", revocation))
    if any(hidden_by_revoking(entry, audited.as_read)):
        return Repair((revocation,), last=(text,))
    return Repair((text, revocation))


def _must_stay(audited: AuditedFiles, entry: Entry) -> bool:
    """Whether a leaked key's line must stay beside its revocation.

    Without any line for `[host]:port`, ssh would fall back on the keys of `host`.
    """
    # While --fix holds a line back, this one may be the only sign that ssh knows that line's host.
    if audited.has_withheld or any(
        restoration.withheld for restoration in restorations(audited).values()
    ):
        return True
    known, gains_trust = audited.as_read, _gains_without_leaked(audited)
    for pattern in filter(may_have_a_port, known.patterns(entry)):
        if is_host_name(pattern):
            if gains_trust(pattern):
                return True
        elif any(
            may_share_a_host(
                pattern, known, (e for e in known.pins_and_authorities if e.key != entry.key)
            )
        ):
            return True
    return is_joined(audited.text(entry), entry)


@once_per_audit
def _gains_without_leaked(audited: AuditedFiles) -> Callable[[str], bool]:
    """Whether a name gains trust once every leaked key is gone. Two may be its only two lines."""
    leaked = {entry.key for entry, bad in _known_bad(audited) if bad.is_leaked}
    before = audited.as_read
    left = [entry for entry in before.entries if entry.marker == REVOKED or entry.key not in leaked]
    effect = Effect(before, KnownHosts(names=before.hashed_names, entries=left))

    # A file may have thousands of copies of one name's line.
    @cache
    def gains_trust(name: str) -> bool:
        policies = (READS_ALL, READS_LEAST)
        return any(
            trust_change.gains
            for policy in policies
            for trust_change in effect.changes_for(name, policy)
        )

    return gains_trust


@once_per_audit
def _unrevocable(audited: AuditedFiles) -> set[bytes]:
    """Leaked keys whose lines must stay, and would then hide a working key in another file."""
    return {
        entry.key.blob
        for entry, bad in _known_bad(audited)
        if bad.is_leaked
        and entry.hosts
        and any(other.file != entry.file for other in hidden_by_revoking(entry, audited.as_read))
        and _must_stay(audited, entry)
    }


def _revocations(audited: AuditedFiles, entry: Entry) -> dict[str, Entry]:
    """For each of the line's names that its key is revoked for, the first line that revokes it."""
    revocations = {}
    for pattern in audited.known.patterns(entry):
        lines = audited.revoking(pattern, entry)
        if not is_literal(pattern):
            # A line that matches a wildcard's text need not cover all of its hosts.
            lines = [line for line in lines if line.hosts in ("*", entry.hosts)]
        if lines:
            revocations[pattern] = lines[0]
    return revocations


@once_per_audit
def _in_force(audited: AuditedFiles) -> list[Entry]:
    """The keys that are not revoked for all their hosts, with those of the other files."""
    known = audited.known
    revoked_fields = {(e.file, e.hosts, e.key) for e in known.entries if e.marker == REVOKED}
    revoked = {
        entry
        for key in known.revoked_keys
        for entry in known.holders(key)
        if (entry.file, entry.hosts, entry.key) in revoked_fields
        or _is_revoked_by_name(audited, entry)
    }
    loose = [entry for entry in audited.contents.loose_keys if entry.marker != REVOKED]
    if not revoked:
        return known.pins_and_authorities + loose
    return [entry for entry in known.pins_and_authorities if entry not in revoked] + loose


def _is_revoked_by_name(audited: AuditedFiles, entry: Entry) -> bool:
    revocations = _revocations(audited, entry).values()
    if len(revocations) < len(audited.known.patterns(entry)):
        return False
    # A hash may have its name only from another line, which --fix may be about to take out. So a
    # revocation counts for a hash only if it would give that name itself, or needs none.
    return not is_hashed(entry.hosts) or all(
        line.hosts == "*" or is_host_name(line.hosts) for line in revocations
    )


@once_per_audit
def _known_bad(audited: AuditedFiles) -> list[tuple[Entry, BadKey]]:
    """Each entry whose key is in bad-keys.tsv, with its row."""
    entries = _in_force(audited)
    digests = digest_all([entry.key.blob for entry in entries], "sha256")
    listed = bad_keys()
    return [(e, listed[d]) for e, d in zip(entries, digests, strict=True) if d in listed]


def _unsound(audited: AuditedFiles, entry: Entry, fault: str, advice: str) -> Finding:
    if not entry.hosts:
        message = f"the {entry.key.described} {fault}"
        return Finding(entry.file, entry.line, message, Remedy("replace it with a new key"))
    message = f"the key for {audited.describe(entry.hosts)} {fault}"
    return to_remove(audited, entry, list(audited.known.patterns(entry)), message, advice)


def to_remove(
    audited: AuditedFiles, entry: Entry, names: list[str], message: str, advice: str
) -> Finding:
    """A finding whose remedy takes the entry's key from these names, or replaces it."""
    action = Action(ActionKind.REMOVE_KEY, entry.file, tuple(names), entry.key)
    for name in names:
        if not entry.marker and _would_fall_back(audited, name, entry.key):
            advice = (
                "pin the new key in its place: without it, ssh would trust the keys for port 22"
            )
            route = audited.context.route_to(name, None)
            action = Action(ActionKind.PIN, entry.file, (name,), route=route)
            break
    return Finding(entry.file, entry.line, message, Remedy(advice), action, hosts=tuple(names))


def _would_fall_back(audited: AuditedFiles, name: str, key: PublicKey) -> bool:
    """Whether ssh would accept the keys of `host` for `[host]:port` once this key is gone."""
    host = split_name(name)[0]
    if host == name or not is_host_name(name):
        return False
    pinned_for = _pinned_keys(audited)

    def has_another_key(name: str) -> bool:
        return any(other != key for other in pinned_for(name))

    return not has_another_key(name) and has_another_key(host)


@once_per_audit
def _pinned_keys(audited: AuditedFiles) -> Callable[[str], set[PublicKey]]:
    """A name's keys. They are looked up once, however many lines the name has."""
    return cache(
        lambda name: {entry.key for entry in audited.known.named(name) if not entry.marker}
    )


def _badness(bad: BadKey) -> str:
    return f"is {bad.status}: {bad.what} ({bad.source})"


def _weakness(key: PublicKey) -> str | None:
    if key.type is DSA:
        return "is DSA, which ssh has refused by default since 7.0, and cannot read since 10.0"
    if key.type is not RSA:
        return None
    exponent = key.fields().number()
    if exponent < 3 or exponent % 2 == 0:
        return f"has an RSA exponent that is {'even' if exponent > 2 else exponent}: not a real key"
    if key.bits < _MIN_RSA_BITS:
        return f"is RSA of {key.bits:,} bits, under {_MIN_RSA_BITS:,}, and ssh still accepts it"
    return None


def unpublished_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Lines that name a forge, and give it a key or a CA that it does not publish."""
    for forge in forges():
        names_by_line: dict[Entry, list[str]] = {}
        for name in forge.hosts:
            for entry in _entries_naming(audited, name):
                if _is_unpublished(audited, entry, name, forge):
                    names_by_line.setdefault(entry, []).append(name)
        for entry, names in names_by_line.items():
            what = "CA" if entry.marker else f"{entry.key.label} key"
            yield Finding(
                entry.file,
                entry.line,
                f"this {what} for {some_of(names)} is not among {forge.origin}",
                Remedy("someone may have posed as the host, unless that page has the key today"),
                Action(
                    ActionKind.REMOVE_KEY if entry.marker else ActionKind.PIN_PUBLISHED,
                    entry.file,
                    tuple(names),
                    entry.key,
                ),
                hosts=tuple(names),
            )


def _entries_naming(audited: AuditedFiles, name: str) -> Iterator[Entry]:
    """In known_hosts, and in any other text. Wildcards are left to their own rules."""
    yield from (
        entry for entry in audited.known.named(name) if name in audited.known.patterns(entry)
    )
    for entry, hosts in audited.contents.seeming_hosts.items():
        if entry.marker != REVOKED and name in hosts.lower().split(","):
            yield entry


def _is_unpublished(audited: AuditedFiles, entry: Entry, name: str, forge: Forge) -> bool:
    """Keys that are revoked, leaked or retired are left to their own rules."""
    return (
        (bool(entry.marker) or entry.key not in forge.keys)
        and entry.key.fingerprint().digest not in bad_keys()
        and not audited.revoking(name, entry)
    )
