"""Audit rules about one entry's key: leaked, retired, weak, revoked, or not published by a forge.

A forge is a code hosting service such as GitHub, whose published host keys sshart ships.
"""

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

# A shorter RSA key is reported as weak. By default, ssh itself accepts one from 1,024 bits.
_MIN_RSA_BITS = 2048
NOT_PUBLISHED = "not-published"


def leaked_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each key whose private half is public, and that is not revoked yet.

    The remedy for a known_hosts entry is to revoke the key. A key in any other file, which has no
    hosts, is to be replaced.
    """
    for entry, bad in _known_bad(audited):
        if not bad.is_leaked:
            continue
        if entry.hosts:
            names = tuple(audited.known.patterns(entry))
            action = Action(ActionKind.REVOKE, entry.file, names, entry.key)
            message = f"the key for {audited.describe(entry.hosts)} {_describe_bad_key(bad)}"
            yield Finding(
                entry.file,
                entry.line,
                message,
                Remedy("stop trusting it, and pin the server's new key"),
                action,
            )
        else:
            yield _bad_key_finding(audited, entry, _describe_bad_key(bad), "")


def retired_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each key that its owner has withdrawn, though no leak is known."""
    for entry, bad in _known_bad(audited):
        if not bad.is_leaked:
            yield _bad_key_finding(
                audited, entry, _describe_bad_key(bad), "remove it, and pin the new key"
            )


def weak_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each DSA key, and each RSA key that is short or has a bad exponent."""
    for entry in _unrevoked_entries(audited):
        if weakness := _weakness(entry.key):
            advice = "pin an Ed25519 key of the server's, then remove this one"
            yield _bad_key_finding(audited, entry, weakness, advice)


def revoked_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each entry whose key a @revoked line revokes for any of its hosts.

    The remedy takes the key only from the names for which it is revoked.
    """
    for key in audited.known.revoked_keys:
        for entry in audited.known.holders(key):
            if not (revoking := _revocations(audited, entry)):
                continue
            hosts = audited.describe(entry.hosts)
            if len(revoking) < len(audited.known.patterns(entry)):
                hosts = f"some of {hosts}"
            # A marker here can only be @cert-authority.
            what = "certificates from this CA" if entry.marker else f"this {entry.key.label} key"
            message = f"ssh refuses {what} for {hosts}: it is revoked"
            advice = "remove it, and pin the new key"
            finding = to_remove(audited, entry, list(revoking), message, advice)
            first_revocation = next(iter(revoking.values()))
            yield finding._replace(related=(Related.to(first_revocation, "revoked here"),))


def listed_as_revoked(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each key that is revoked by an audited KRL or list of revoked keys."""
    for file, revokes in audited.contents.revocation_lists.items():
        for entry in _unrevoked_entries(audited):
            if revokes(entry.key):
                yield _bad_key_finding(
                    audited, entry, f"is revoked by {file}", "remove it, and pin the new key"
                )


def revoke(audited: AuditedFiles, entry: Entry) -> Repair | None:
    """Return the repair that revokes a leaked key for its line's hosts, or None if none is safe.

    Usually the line is commented out, and a @revoked line follows it. Where removing the line might
    let another key in, it stays. It then moves to the end of the file if a good key of its type
    comes after it, since ssh stops asking for a type if the host's first key of that type is
    revoked.
    """
    # Revoking such a key would hide a good key in another file, where no move can help.
    if entry.key.blob in _unrevocable(audited):
        return None
    text, revocation = audited.text(entry), f"{REVOKED} {entry.hosts} {entry.key.plain()}"
    if not _must_stay(audited, entry):
        return Repair((f"# {text}", revocation))
    if any(hidden_by_revoking(entry, audited.as_read)):
        return Repair((revocation,), last=(text,))
    return Repair((text, revocation))


def _must_stay(audited: AuditedFiles, entry: Entry) -> bool:
    """Whether a leaked key's line must stay beside its revocation, rather than be commented out.

    Given `[web]:2222 LEAKED` and `web OTHER`, removing the first line would make ssh fall back on
    the second, and trust OTHER on port 2222. The line also stays if another entry is joined to it,
    or while --fix is leaving any joined or misencoded line unrepaired.
    """
    # A broken line with `*.org KEY` is left unrepaired because of `web.org LEAKED`. If that line
    # went, web.org would seem unknown, and a second --fix would make ssh trust KEY for it.
    if audited.has_withheld or any(each.withheld for each in restorations(audited).values()):
        return True
    # `gains_trust(name)` is whether ssh would accept a new key once the leaked lines are gone.
    known, gains_trust = audited.as_read, _gains_without_leaked(audited)
    # Only a name with a port can fall back on another name's lines.
    for pattern in filter(may_have_a_port, known.patterns(entry)):
        if is_host_name(pattern):
            may_fall_back = gains_trust(pattern)
        else:
            # A wildcard or an unknown hash cannot be judged, so any line that may be for the same
            # host counts.
            with_other_keys = (e for e in known.pins_and_authorities if e.key != entry.key)
            may_fall_back = any(may_share_a_host(pattern, known, with_other_keys))
        if may_fall_back:
            return True
    return is_joined(audited.text(entry), entry)


@once_per_audit
def _gains_without_leaked(audited: AuditedFiles) -> Callable[[str], bool]:
    """Return a function that tells whether removing the leaked keys would give a name new trust.

    A `[web]:2222` that loses its last key falls back on the keys of `web`. All the leaked keys are
    removed at once, since two of them may be that name's only two lines.
    """
    leaked = {entry.key for entry, bad in _known_bad(audited) if bad.is_leaked}
    before = audited.as_read
    # These lines would remain. `effect` compares what ssh accepts before and after.
    left = [entry for entry in before.entries if entry.marker == REVOKED or entry.key not in leaked]
    effect = Effect(before, KnownHosts(names=before.hashed_names, entries=left))

    # The answer is cached, since a file may have thousands of copies of one name's line.
    @cache
    def gains_trust(name: str) -> bool:
        """Whether ssh would accept a new key for the name, once the leaked keys' lines are gone.

        Releases of ssh differ in the key types that they read, so both extremes are tried.
        """
        policies = (READS_ALL, READS_LEAST)
        return any(
            trust_change.gains
            for policy in policies
            for trust_change in effect.changes_for(name, policy)
        )

    return gains_trust


@once_per_audit
def _unrevocable(audited: AuditedFiles) -> set[bytes]:
    """Return the blobs of the leaked keys that --fix cannot safely revoke.

    ssh stops asking for a type if the host's first key of that type is revoked. So a leaked line
    that must stay is moved behind the host's good key of its type. If the good key is in another
    file, no move within the file can be relied on, and the key is left for a person.
    """
    # An entry with no `hosts` is a key outside known_hosts, which --fix never edits.
    return {
        entry.key.blob
        for entry, bad in _known_bad(audited)
        if bad.is_leaked
        and entry.hosts
        and any(other.file != entry.file for other in hidden_by_revoking(entry, audited.as_read))
        and _must_stay(audited, entry)
    }


def _revocations(audited: AuditedFiles, entry: Entry) -> dict[str, Entry]:
    """Return the entry's names for which its key is revoked, each with the first @revoked line."""
    revocations = {}
    for pattern in audited.known.patterns(entry):
        lines = audited.revoking(pattern, entry)
        if not is_literal(pattern):
            # `@revoked web? KEY` matches the text `web*`, but not its host web12. So only `*`, or
            # the very same host field, counts as revoking a wildcard.
            lines = [line for line in lines if line.hosts in ("*", entry.hosts)]
        if lines:
            revocations[pattern] = lines[0]
    return revocations


@once_per_audit
def _unrevoked_entries(audited: AuditedFiles) -> list[Entry]:
    """Return the entries whose keys are still in use, which the rules for bad keys look at.

    These are the known_hosts keys and CAs that are not revoked for all their hosts, and the keys in
    all other files. A leaked or weak key that is already revoked needs no such finding.
    """
    known = audited.known
    # A revocation in the same file with the very same host field counts, whatever the field means.
    revoked_fields = {(e.file, e.hosts, e.key) for e in known.entries if e.marker == REVOKED}
    revoked = {
        entry
        for key in known.revoked_keys
        for entry in known.holders(key)
        if (entry.file, entry.hosts, entry.key) in revoked_fields
        or _is_revoked_for_every_name(audited, entry)
    }
    in_other_files = [
        entry for entry in audited.contents.keys_outside_known_hosts if entry.marker != REVOKED
    ]
    if not revoked:
        return known.pins_and_authorities + in_other_files
    return [entry for entry in known.pins_and_authorities if entry not in revoked] + in_other_files


def _is_revoked_for_every_name(audited: AuditedFiles, entry: Entry) -> bool:
    """Whether @revoked lines revoke the entry's key for each of its names and patterns.

    For a hashed entry, only `@revoked *` or a revocation with plain names counts. sshart may know
    the hash's name only from a line that --fix is about to remove, and the next audit could then
    no longer tell that `@revoked *.org`, or another hash, applies to it.
    """
    revocations = _revocations(audited, entry).values()
    if len(revocations) < len(audited.known.patterns(entry)):
        return False
    if not is_hashed(entry.hosts):
        return True
    return all(line.hosts == "*" or is_host_name(line.hosts) for line in revocations)


@once_per_audit
def _known_bad(audited: AuditedFiles) -> list[tuple[Entry, BadKey]]:
    """Return each unrevoked entry whose key is listed as leaked or retired, with the list's row."""
    entries = _unrevoked_entries(audited)
    digests = digest_all([entry.key.blob for entry in entries], "sha256")
    listed = bad_keys()
    return [(e, listed[d]) for e, d in zip(entries, digests, strict=True) if d in listed]


def _bad_key_finding(audited: AuditedFiles, entry: Entry, fault: str, advice: str) -> Finding:
    """Return the finding for a key that should no longer be used.

    `fault` ends the message, as in "is DSA". `advice` is for a known_hosts entry, whose remedy
    removes the key. A key in any other file has no hosts, and the advice is always to replace it.
    """
    if not entry.hosts:
        message = f"the {entry.key.described} {fault}"
        return Finding(entry.file, entry.line, message, Remedy("replace it with a new key"))
    message = f"the key for {audited.describe(entry.hosts)} {fault}"
    return to_remove(audited, entry, list(audited.known.patterns(entry)), message, advice)


def to_remove(
    audited: AuditedFiles, entry: Entry, names: list[str], message: str, advice: str
) -> Finding:
    """Return a finding whose remedy removes the entry's key from these names.

    If that would leave `[web]:2222` without a key, ssh would fall back on the keys of `web`. The
    remedy is then to pin the new key in its place instead.
    """
    action = Action(ActionKind.REMOVE_KEY, entry.file, tuple(names), entry.key)
    for name in names:
        # A CA's line, which has a marker, is always simply removed.
        if not entry.marker and _would_fall_back(audited, name, entry.key):
            advice = (
                "pin the new key in its place: without it, ssh would trust the keys for port 22"
            )
            route = audited.context.route_to(name, None)
            action = Action(ActionKind.PIN, entry.file, (name,), route=route)
            break
    return Finding(entry.file, entry.line, message, Remedy(advice), action, hosts=tuple(names))


def _would_fall_back(audited: AuditedFiles, name: str, key: PublicKey) -> bool:
    """Whether ssh would accept the keys of `host` for `[host]:port` once this key is removed.

    It would if the name has a port and no other key, while the bare host has another key.
    """
    host = split_name(name)[0]
    if host == name or not is_host_name(name):
        return False
    pinned_for = _pinned_keys_lookup(audited)

    def has_another_key(name: str) -> bool:
        """Whether the name has a pinned key besides the one that is to be removed."""
        return any(other != key for other in pinned_for(name))

    return not has_another_key(name) and has_another_key(host)


@once_per_audit
def _pinned_keys_lookup(audited: AuditedFiles) -> Callable[[str], set[PublicKey]]:
    """Return a function that gives the keys pinned for a name.

    The function caches its answers, since it is called for each bad line, and one name may have
    many.
    """
    return cache(
        lambda name: {entry.key for entry in audited.known.named(name) if not entry.marker}
    )


def _describe_bad_key(bad: BadKey) -> str:
    """Return the end of a message about a listed key: "is leaked: DESCRIPTION (SOURCE)"."""
    return f"is {bad.status}: {bad.what} ({bad.source})"


def _weakness(key: PublicKey) -> str | None:
    """Return why the key is weak, as the end of a sentence about it, or None if it is not weak."""
    if key.type is DSA:
        return "is DSA, which ssh has refused by default since 7.0, and cannot read since 10.0"
    if key.type is not RSA:
        return None
    # The exponent is the first number in an RSA key's blob.
    exponent = key.fields().number()
    if exponent < 3 or exponent % 2 == 0:
        return f"has an RSA exponent that is {'even' if exponent > 2 else exponent}: not a real key"
    if key.bits < _MIN_RSA_BITS:
        return f"is RSA of {key.bits:,} bits, under {_MIN_RSA_BITS:,}, and ssh still accepts it"
    return None


def unpublished_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each line that gives a forge a key or a CA which it does not publish.

    `github.com KEY` with an unknown KEY may mean that someone posed as GitHub. The remedy replaces
    a key with the published ones, and removes a CA.
    """
    for forge in forges():
        names_by_line: dict[Entry, list[str]] = {}
        for name in forge.hosts:
            for entry in _entries_naming(audited, name):
                if _is_unpublished(audited, entry, name, forge):
                    names_by_line.setdefault(entry, []).append(name)
        for entry, names in names_by_line.items():
            # A marker here can only be @cert-authority.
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
    """Yield the keys and CAs that are given for this very name, in known_hosts or other text.

    A wildcard line that only covers the name, such as `* KEY`, is left to the rules for wildcards.
    """
    for entry in audited.known.named(name):
        if name in audited.known.patterns(entry):
            yield entry
    # These are keys in other text, such as `echo "github.com KEY"` in a script.
    for entry, hosts in audited.contents.seeming_hosts.items():
        if entry.marker != REVOKED and name in hosts.lower().split(","):
            yield entry


def _is_unpublished(audited: AuditedFiles, entry: Entry, name: str, forge: Forge) -> bool:
    """Whether to report this line for the forge's `name` as one that the forge does not publish.

    Any CA counts as unpublished. A key that is leaked, retired or revoked is left to those rules.
    """
    return (
        (bool(entry.marker) or entry.key not in forge.keys)
        and entry.key.fingerprint().digest not in bad_keys()
        and not audited.revoking(name, entry)
    )
