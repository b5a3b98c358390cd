"""The rules of `audit --live`, which compare the entries in known_hosts with their servers.

The servers have already been asked, and each has the verdict that `sshart check` would give it.
Nothing here connects.
"""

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

    # The result for the first name. The rules take it to stand for all of `results`.
    result: LiveResult
    names: tuple[str, ...]
    # The names as a message gives them.
    label: str
    # The lines that name the host, and then those that cover it by a wildcard.
    entries: Sequence[Entry]
    # The result for each server that was asked under these names.
    results: Sequence[LiveResult]

    @property
    def effect(self) -> str:
        """The end of a message, which says whether ssh connects to this host today."""
        verdict = self.result.verdict
        return "ssh still connects" if verdict and verdict.ok else "ssh refuses to connect"


@once_per_audit
def live_hosts(audited: AuditedFiles) -> list[LiveHost]:
    """Return the servers' results, with names that have the same lines and outcome as one host.

    `web,192.0.2.1 KEY` then gets one finding rather than two. The list is empty without --live.
    """
    if audited.live_results is None:
        return []
    alike: dict[Hashable, list[LiveResult]] = defaultdict(list)
    for result in audited.live_results:
        alike[_grouping_key(result)].append(result)
    return [_as_one_host(results) for results in alike.values()]


def pin_action(audited: AuditedFiles, host: LiveHost) -> Action:
    """Return the action that pins the server's key again, in the file of the host's first line."""
    return Action(ActionKind.PIN, host.entries[0].file, host.names, route=_route(audited, host))


def checking_again(finding: Finding, audited: AuditedFiles, host: LiveHost) -> Finding:
    """Return the finding with a `sshart check` command for this one host as its remedy.

    The command names the known_hosts file only if the user named the files of this audit. Otherwise
    ssh reads that file anyway.
    """
    file = host.entries[0].file if audited.context.named_files else ""
    return finding.running("check it again", check_command([file], _route(audited, host)))


def _route(audited: AuditedFiles, host: LiveHost) -> Route:
    """Return the arguments with which one `sshart check` command reaches the host's names.

    A command has only one -F and one set of ssh options. So a name that needs other ones than the
    first name is left out, and the next audit reports it again.
    """
    routes = [audited.context.route_to(result.name, result.scan.target) for result in host.results]
    first = routes[0]
    alike = (
        each for each in routes if (each.config, each.options) == (first.config, first.options)
    )
    targets = (target for route in alike for target in route.targets)
    return first._replace(targets=tuple(dict.fromkeys(targets)))


def _grouping_key(result: LiveResult) -> Hashable:
    """Return a value that is equal for two results if they can be reported as one host.

    It holds the lines that apply, the key that was served, the verdict, and what went wrong.
    """
    certificate = result.key and result.key.certificate
    return (
        tuple(result.entries),
        result.key,
        None if result.verdict is None else result.verdict.trust,
        frozenset(result.unseen.items()),
        # Two names that are down count as alike, even if their errors are worded differently.
        result.trouble and (result.scan.outage or result.trouble),
        result.failed_gateway,
        tuple(failure for failure in result.scan.failures if failure.forged),
        # A certificate is made out to a name, so the cause of a refusal differs by name.
        result.verdict.reason if certificate and result.verdict is not None else None,
    )


def _as_one_host(results: Sequence[LiveResult]) -> LiveHost:
    """Merge results that have the same lines and outcome into one host.

    Its label lists the names, as in "web (also 192.0.2.1)". Its own lines come before wildcard
    lines, since a finding is usually reported at the first.
    """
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
    """Yield a finding for each server that forges a signature, or has replaced a pinned key.

    A key is replaced if the server shows an unpinned key of the same type instead. All of a host's
    replaced keys make one finding, at the first one's line.
    """
    for host in live_hosts(audited):
        for failure in host.result.scan.failures:
            if failure.forged:
                finding = _host_finding(
                    host, host.entries[0], f"{host.label}: {failure}", failure.hint
                )
                yield checking_again(finding, audited, host)
        if not (replaced := _replaced_keys(host)):
            continue
        (entry, served), *others = replaced
        types = list(dict.fromkeys(each.served.label for each in replaced))
        keys = f"another {types[0]} key" if len(types) == 1 else f"other {some_of(types)} keys"
        yield Finding(
            entry.file,
            entry.line,
            _message_about_key(host, entry, f"now has {keys}"),
            Remedy(f"find out why; if the change was planned, {VERIFY}"),
            pin_action(audited, host),
            related=tuple(Related.to(each.entry, "also replaced") for each in others[:MAX_RELATED]),
            pair=(Shown.of(entry), Shown(served)),
            hosts=host.names,
        )


def keys_not_served(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each pinned key that the server does not show, and has not replaced.

    The server either lacks that type of key, or shows another that is pinned too. If ssh still
    connects, the remedy removes the key; otherwise it pins the server's.
    """
    for host in live_hosts(audited):
        replaced, verdict = {each.entry for each in _replaced_keys(host)}, host.result.verdict
        for entry in _lines_not_served(host):
            if entry in replaced:
                continue
            # `unseen` gives the server's key of this type, if it has one. That key is pinned too.
            has_the_type = host.result.unseen[entry.key] is not None
            verb = "does not show" if has_the_type else "no longer has"
            message = _message_about_key(host, entry, f"{verb} this {entry.key.label} key")
            if not (verdict and verdict.ok):
                yield _pin_finding(audited, host, entry, message)
                continue
            advice = "remove it"
            if has_the_type:
                advice += ", unless it is the next key of a rotation"
            removal = Action(ActionKind.REMOVE_KEY, entry.file, host.names, entry.key)
            yield _host_finding(host, entry, message, advice)._replace(action=removal)


def keys_not_pinned(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each host that ssh refuses because it is shown an unpinned type of key.

    For example, known_hosts has only an RSA key for the host, and the server only an Ed25519 key.
    """
    for host in live_hosts(audited):
        key, verdict = host.result.key, host.result.verdict
        if key is None or verdict is None or verdict.trust not in (Status.CHANGED, Status.UNKNOWN):
            continue
        # A host that has only @cert-authority lines has no pinned type, and is not reported here.
        pinned_types = {entry.key.name for entry in host.entries if not entry.marker}
        if pinned_types and key.type.name not in pinned_types:
            message = f"ssh needs the {key.type.label} key of {host.label}, which is not pinned"
            yield _pin_finding(audited, host, host.entries[0], message)


def expiring_certificates(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each server whose certificate from a trusted CA expires soon, or has.

    It is reported at the @cert-authority line. It is an error if the certificate has expired and
    ssh refuses the host; ssh may still connect, if the plain key is pinned too.
    """
    for host in live_hosts(audited):
        # `when` is "expires on DATE" or "expired on DATE", or None if the end is not near.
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
    """Yield a finding for each server that ssh refuses as revoked, unless that is already reported.

    `from_files` has the findings that the files alone gave. They miss a key that is listed in
    RevokedHostKeys, and one that the host is trusted with only through a CA or a wildcard.
    """
    reported = {(finding.file, finding.line) for finding in from_files}
    for host in live_hosts(audited):
        verdict = host.result.verdict
        if verdict is None or verdict.trust is not Status.REVOKED:
            continue
        # This is the @revoked line, whose key may be the CA's. It is None for RevokedHostKeys.
        revocation = verdict.entry
        key = revocation.key if revocation else host.result.key
        holders = [entry for entry in host.entries if key and entry.key.blob == key.blob]
        if any((entry.file, entry.line) in reported for entry in holders):
            continue
        related = []
        if revocation and revocation.file in audited.known.documents:
            related.append(Related.to(revocation, "revoked here"))
        entry = holders[0] if holders else host.entries[0]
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
    """Yield a finding for each host that ssh refuses, for a reason that no other rule reports.

    Under a @cert-authority line, for example, the server may have no certificate, or one that is
    made out to another name.
    """
    for host in live_hosts(audited):
        verdict = host.result.verdict
        if verdict is None or verdict.trust in (Status.TRUSTED, Status.REVOKED, Status.CANNOT_TELL):
            continue
        # The line that decided the verdict may be in a file that is not under audit.
        entry = next((each for each in host.entries if each == verdict.entry), host.entries[0])
        message = f"ssh refuses {host.label}: {verdict.reason}"
        if verdict.trust is not Status.BAD_CERTIFICATE:
            # A pinned key that is not served is reported by key-changed or key-not-served.
            if not _lines_not_served(host):
                yield _pin_finding(audited, host, entry, message)
        # An expired certificate from a trusted CA is reported by certificate-expiring.
        elif not (_has_expired(host) and _authority_line(host)):
            finding = _host_finding(host, entry, message, "have the CA issue a new certificate")
            yield finding.running("sign one", _signing_command(host))


def unreachable_hosts(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each host that could not be checked, with the causes.

    The remedy removes the host only if the host itself does not answer, and has a line of its own.
    After any other failure, such as that of a jump host, the remedy is to check it again.
    """
    for host in live_hosts(audited):
        trouble, entry = host.result.trouble, host.entries[0]
        if trouble is None:
            continue
        causes = dict.fromkeys(str(result.trouble) for result in host.results)
        message = f"{host.label} could not be checked: {some_of(list(causes))}"
        if host.result.does_not_answer and is_literal(entry.hosts):
            removal = Action(ActionKind.REMOVE_NAMES, entry.file, host.names)
            advice = "if the host is gone for good, remove it"
            yield _host_finding(host, entry, message, advice)._replace(action=removal)
        else:
            finding = _host_finding(host, entry, message, trouble.hint or "look into it")
            yield checking_again(finding, audited, host)


def _host_finding(host: LiveHost, entry: Entry, message: str, advice: str) -> Finding:
    """Return a finding about all the host's names, reported at the entry's line."""
    return Finding(entry.file, entry.line, message, Remedy(advice), hosts=host.names)


def _pin_finding(audited: AuditedFiles, host: LiveHost, entry: Entry, message: str) -> Finding:
    """Return a finding whose remedy is to get the fingerprint from a trusted source, and pin it."""
    return _host_finding(host, entry, message, VERIFY)._replace(action=pin_action(audited, host))


def _lines_not_served(host: LiveHost) -> list[Entry]:
    """Return the host's lines whose keys the server does not show.

    A wildcard line may be right for its other hosts. It counts only where ssh refuses the host
    because of that line, and none of the host's own lines is at fault.
    """
    # `result.unseen` has the pinned keys that the server does not show.
    unseen = [e for e in host.entries if not e.marker and e.key in host.result.unseen]
    own = [entry for entry in unseen if is_literal(entry.hosts)]
    verdict = host.result.verdict
    if own or verdict is None or verdict.trust is not Status.CHANGED:
        return own
    return [entry for entry in unseen if entry == verdict.entry]


def _replaced_keys(host: LiveHost) -> list[_Replaced]:
    """Return each pinned key that the server has replaced, with the new key of the same type.

    It does not count if the new key is pinned too, as during a planned rotation.
    """
    pinned = {entry.key for entry in host.entries if not entry.marker}
    # `unseen` maps a pinned key to the server's key of that type, or to None if it has none.
    return [
        _Replaced(entry, served)
        for entry in _lines_not_served(host)
        if (served := host.result.unseen[entry.key]) and served not in pinned
    ]


def _message_about_key(host: LiveHost, entry: Entry, what: str) -> str:
    """Return a message such as "web now has another RSA key; ssh still connects".

    `what` is the middle part. Of several addresses that seem to be one server, only one is asked
    for the entry's key. If none of this host's names was asked itself, the message says which was.
    """
    asked_instead = [result.asked_instead.get(entry.key) for result in host.results]
    if all(asked_instead):
        what = f"seems to be the same server as {asked_instead[0]}, which {what}"
    return f"{host.label} {what}; {host.effect}"


def _has_expired(host: LiveHost) -> bool:
    """Whether the server shows a certificate that had expired by the time it was asked."""
    key = host.result.key
    return bool(key and key.certificate and key.certificate.valid_before <= host.result.now)


def _authority_line(host: LiveHost) -> Entry | None:
    """Return the @cert-authority line that trusts the CA of the server's certificate, or None."""
    key = host.result.key
    if key and key.certificate:
        for entry in host.entries:
            if entry.marker == AUTHORITY and entry.key.blob == key.certificate.authority.blob:
                return entry
    return None


def _signing_command(host: LiveHost) -> tuple[str, ...]:
    """Return the ssh-keygen command that signs a new certificate for the names that ssh checks.

    The old certificate's names are kept too, but only if a trusted CA signed it. Otherwise an
    impostor could have chosen them.
    """
    identities = [result.scan.identity for result in host.results]
    names = list(dict.fromkeys(identity.alias or identity.host for identity in identities))
    return signing_command(names, host.result.key if _authority_line(host) else None)
