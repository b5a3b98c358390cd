"""Rules that hold each entry against its server, through the same verdict as `check`."""

from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple

from sshart.audit.actions import VERIFY, Action, ActionKind, Route, check_command, signing_command
from sshart.audit.audited_files import AuditedFiles, LiveResult, once_per_audit
from sshart.audit.findings import MAX_RELATED, Finding, Related, Severity, Shown
from sshart.keys.key import PublicKey
from sshart.known_hosts.lines import AUTHORITY, Entry
from sshart.known_hosts.names import is_literal
from sshart.remedy import Remedy
from sshart.status import Status
from sshart.text import some_of
from sshart.trust.judge import expiry


class LiveHost(NamedTuple):
    """Names that have the same lines and gave the same result, such as a name and its address."""

    # The first name's. The others' differ from it in nothing that a rule looks at.
    result: LiveResult
    names: tuple[str, ...]
    # The names as a message gives them.
    label: str
    # The lines that name the host, and then those that cover it by a wildcard.
    entries: Sequence[Entry]
    results: Sequence[LiveResult]

    @property
    def effect(self) -> str:
        """What ssh does with the host today."""
        verdict = self.result.verdict
        return "ssh still connects" if verdict and verdict.ok else "ssh refuses to connect"


@once_per_audit
def live_hosts(audited: AuditedFiles) -> list[LiveHost]:
    """Empty unless the servers were asked."""
    alike: dict[Hashable, list[LiveResult]] = defaultdict(list)
    for result in audited.live_results or ():
        alike[_outcome(result)].append(result)
    return [_as_one_host(results) for results in alike.values()]


def pin_action(audited: AuditedFiles, host: LiveHost) -> Action:
    """Pinning the host again, under each of its names."""
    return Action(ActionKind.PIN, host.entries[0].file, host.names, route=_route(audited, host))


def checking_again(finding: Finding, audited: AuditedFiles, host: LiveHost) -> Finding:
    """The finding, with the command that checks this host alone."""
    file = host.entries[0].file if audited.context.named_files else ""
    return finding.running("check it again", check_command([file], _route(audited, host)))


def _route(audited: AuditedFiles, host: LiveHost) -> Route:
    """One command takes one -F, so a name that needs another is left for the next audit."""
    routes = [audited.context.route_to(result.name, result.scan.target) for result in host.results]
    first = routes[0]
    alike = (
        each for each in routes if (each.config, each.options) == (first.config, first.options)
    )
    targets = (target for route in alike for target in route.targets)
    return first._replace(targets=tuple(dict.fromkeys(targets)))


def _outcome(result: LiveResult) -> Hashable:
    certificate = result.key and result.key.certificate
    return (
        tuple(result.entries),
        result.key,
        None if result.verdict is None else result.verdict.trust,
        frozenset(result.unseen.items()),
        result.trouble and (result.scan.outage or result.trouble),
        result.failed_gateway,
        tuple(failure for failure in result.scan.failures if failure.forged),
        # A certificate is made out to a name, so the cause of a refusal differs by name.
        result.verdict.reason if certificate and result.verdict is not None else None,
    )


def _as_one_host(results: Sequence[LiveResult]) -> LiveHost:
    first = results[0]
    first_label, *others = dict.fromkeys(result.scan.name for result in results)
    return LiveHost(
        first,
        names=tuple(dict.fromkeys(result.name for result in results)),
        label=f"{first_label} (also {some_of(others)})" if others else first_label,
        entries=sorted(first.entries, key=lambda entry: not is_literal(entry.hosts)),
        results=results,
    )


class _Replaced(NamedTuple):
    """A pinned key, and the key that the server shows in its place."""

    entry: Entry
    served: PublicKey


def changed_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Servers that forge a signature, or show other keys than the pinned ones."""
    for host in live_hosts(audited):
        for failure in host.result.scan.failures:
            if failure.forged:
                finding = _about(host, host.entries[0], f"{host.label}: {failure}", failure.hint)
                yield checking_again(finding, audited, host)
        if not (replaced := _replaced(host)):
            continue
        (entry, served), *others = replaced
        types = list(dict.fromkeys(each.served.label for each in replaced))
        keys = f"another {types[0]} key" if len(types) == 1 else f"other {some_of(types)} keys"
        yield Finding(
            entry.file,
            entry.line,
            _what_it_shows(host, entry, f"now has {keys}"),
            Remedy(f"find out why; if the change was planned, {VERIFY}"),
            pin_action(audited, host),
            related=tuple(Related.to(each.entry, "also replaced") for each in others[:MAX_RELATED]),
            pair=(Shown.of(entry), Shown(served)),
            hosts=host.names,
        )


def keys_not_served(audited: AuditedFiles) -> Iterator[Finding]:
    """Pinned keys that the server does not show, though it shows no unknown key in their place."""
    for host in live_hosts(audited):
        replaced, verdict = {each.entry for each in _replaced(host)}, host.result.verdict
        for entry in _unseen(host):
            if entry in replaced:
                continue
            has_the_type = host.result.unseen[entry.key] is not None
            verb = "does not show" if has_the_type else "no longer has"
            message = _what_it_shows(host, entry, f"{verb} this {entry.key.label} key")
            if not (verdict and verdict.ok):
                yield _to_pin(audited, host, entry, message)
                continue
            advice = "remove it"
            if has_the_type:
                advice += ", unless it is the next key of a rotation"
            removal = Action(ActionKind.REMOVE_KEY, entry.file, host.names, entry.key)
            yield _about(host, entry, message, advice)._replace(action=removal)


def keys_not_pinned(audited: AuditedFiles) -> Iterator[Finding]:
    """Hosts that ssh refuses since it is shown a type of key that is not pinned."""
    for host in live_hosts(audited):
        key, verdict = host.result.key, host.result.verdict
        if key is None or verdict is None or verdict.trust not in (Status.CHANGED, Status.UNKNOWN):
            continue
        pinned_types = {entry.key.name for entry in host.entries if not entry.marker}
        if pinned_types and key.type.name not in pinned_types:
            message = f"ssh needs the {key.type.label} key of {host.label}, which is not pinned"
            yield _to_pin(audited, host, host.entries[0], message)


def expiring_certificates(audited: AuditedFiles) -> Iterator[Finding]:
    """Certificates from a trusted CA that end soon. Once ssh refuses one, that is an error."""
    for host in live_hosts(audited):
        result, authority = host.result, _authority_line(host)
        when = result.key and expiry(result.key, result.now, audited.context.expires_within)
        if not (authority and result.key and when):
            continue
        has_expired = _has_expired(host)
        effect = host.effect if has_expired else "from then on ssh refuses it"
        is_refused = has_expired and not (result.verdict and result.verdict.ok)
        yield Finding(
            authority.file,
            authority.line,
            f"the {result.key.label} certificate of {host.label} {when}; {effect}",
            Remedy("have the CA issue a new one", _signing_command(host), "sign one"),
            hosts=host.names,
            severity=Severity.ERROR if is_refused else Severity.WARNING,
        )


def revoked_when_served(audited: AuditedFiles, from_files: Sequence[Finding]) -> Iterator[Finding]:
    """Revocations that the files alone do not show: RevokedHostKeys, or under a CA or wildcard."""
    reported = {(finding.file, finding.line) for finding in from_files}
    for host in live_hosts(audited):
        verdict = host.result.verdict
        if verdict is None or verdict.trust is not Status.REVOKED:
            continue
        revocation = verdict.entry
        key = revocation.key if revocation else host.result.key
        holders = [entry for entry in host.entries if key and entry.key.blob == key.blob]
        if any((entry.file, entry.line) in reported for entry in holders):
            continue
        related = []
        if revocation and revocation.file in audited.known.documents:
            related.append(Related.to(revocation, "revoked here"))
        entry = (holders or host.entries)[0]
        yield Finding(
            entry.file,
            entry.line,
            f"ssh refuses {host.label}: {verdict.reason}",
            Remedy(f"give the server a new key or certificate; for a key, {VERIFY}"),
            pin_action(audited, host),
            related=tuple(related),
            hosts=host.names,
        )


def refused_hosts(audited: AuditedFiles) -> Iterator[Finding]:
    """Each refusal that no other rule explains."""
    for host in live_hosts(audited):
        verdict = host.result.verdict
        if verdict is None or verdict.trust in (Status.TRUSTED, Status.REVOKED, Status.CANNOT_TELL):
            continue
        entry = next((each for each in host.entries if each == verdict.entry), host.entries[0])
        message = f"ssh refuses {host.label}: {verdict.reason}"
        if verdict.trust is not Status.BAD_CERTIFICATE:
            if not _unseen(host):
                yield _to_pin(audited, host, entry, message)
        elif not (_has_expired(host) and _authority_line(host)):
            finding = _about(host, entry, message, "have the CA issue a new certificate")
            yield finding.running("sign one", _signing_command(host))


def unreachable_hosts(audited: AuditedFiles) -> Iterator[Finding]:
    """Hosts that could not be checked. Only one that gave no answer at all may be removed."""
    for host in live_hosts(audited):
        trouble, entry = host.result.trouble, host.entries[0]
        if trouble is None:
            continue
        causes = dict.fromkeys(str(result.trouble) for result in host.results)
        message = f"{host.label} could not be checked: {some_of(list(causes))}"
        if host.result.does_not_answer and is_literal(entry.hosts):
            removal = Action(ActionKind.REMOVE_NAMES, entry.file, host.names)
            advice = "if the host is gone for good, remove it"
            yield _about(host, entry, message, advice)._replace(action=removal)
        else:
            finding = _about(host, entry, message, trouble.hint or "look into it")
            yield checking_again(finding, audited, host)


def _about(host: LiveHost, entry: Entry, message: str, advice: str) -> Finding:
    return Finding(entry.file, entry.line, message, Remedy(advice), hosts=host.names)


def _to_pin(audited: AuditedFiles, host: LiveHost, entry: Entry, message: str) -> Finding:
    return _about(host, entry, message, VERIFY)._replace(action=pin_action(audited, host))


def _unseen(host: LiveHost) -> list[Entry]:
    """The lines whose keys the server does not show.

    A wildcard line may be right for its other hosts. It counts only where ssh refuses the host
    because of it, and none of the host's own lines is at fault.
    """
    unseen = [e for e in host.entries if not e.marker and e.key in host.result.unseen]
    own, verdict = [entry for entry in unseen if is_literal(entry.hosts)], host.result.verdict
    if own or verdict is None or verdict.trust is not Status.CHANGED:
        return own
    return [entry for entry in unseen if entry == verdict.entry]


def _replaced(host: LiveHost) -> list[_Replaced]:
    pinned = {entry.key for entry in host.entries if not entry.marker}
    return [
        _Replaced(entry, served)
        for entry in _unseen(host)
        if (served := host.result.unseen[entry.key]) and served not in pinned
    ]


def _what_it_shows(host: LiveHost, entry: Entry, what: str) -> str:
    # A name that was itself asked has no entry there, and every name must have one for it to count.
    asked_instead = [result.asked_instead.get(entry.key) for result in host.results]
    if all(asked_instead):
        what = f"seems to be the same server as {asked_instead[0]}, which {what}"
    return f"{host.label} {what}; {host.effect}"


def _has_expired(host: LiveHost) -> bool:
    key = host.result.key
    return bool(key and key.certificate and key.certificate.valid_before <= host.result.now)


def _authority_line(host: LiveHost) -> Entry | None:
    """The line that trusts the CA of the certificate which the host shows."""
    key = host.result.key
    if key and key.certificate:
        for entry in host.entries:
            if entry.marker == AUTHORITY and entry.key.blob == key.certificate.authority.blob:
                return entry
    return None


def _signing_command(host: LiveHost) -> tuple[str, ...]:
    identities = [result.scan.identity for result in host.results]
    names = list(dict.fromkeys(identity.alias or identity.host for identity in identities))
    return signing_command(names, host.result.key if _authority_line(host) else None)
