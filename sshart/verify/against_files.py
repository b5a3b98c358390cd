"""`sshart check` without `--expect`: whether ssh would trust live hosts, given known_hosts."""

from collections import defaultdict

from sshart.known_hosts.collection import KnownHosts
from sshart.remote.results import HostKey
from sshart.remote.scanner import HostScanner, Scanner
from sshart.ssh_config.targets import Target
from sshart.ssh_config.view import HostFiles, SshView
from sshart.status import Status
from sshart.system.threads import Watch
from sshart.trust.judge import expiry
from sshart.verify.advice import CheckedHost, advice_for, notes_for, renewal_advice
from sshart.verify.verdict import HostCheck, ask_as_ssh, failed


def against_files(
    targets: list[Target],
    files: list[str],
    scanner: Scanner,
    jobs: int,
    watch: Watch,
    expires_within: float | None = None,
) -> dict[Target, HostCheck]:
    """Connect to each target, and return ssh's verdict on it, with notes and advice.

    `files`, if any, replace the known_hosts files of ssh_config. A certificate is pointed out if it
    expires within `expires_within` seconds. After Ctrl-C, an unfinished target has no result.
    """
    view = SshView(scanner.ssh, workers=watch.workers)
    view.file_cache.documents(files, strict=True)  # A mistyped name is refused at once.
    # Targets that are announced together can share runs of `ssh -G`.
    scanner.ssh.expect(targets)
    settings = watch.each(scanner.ssh.settings, targets, jobs)
    host_files = {
        target: HostFiles.only(files) if files else view.files_for(settings[target])
        for target in settings
    }
    # Hosts that read the same files are grouped. Each set of files is then read once, and all the
    # group's names are tried on its hashed lines in one pass, which worker processes can share.
    names: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for target, its_files in host_files.items():
        names[its_files.read] += settings[target].identity.names
    known: dict[tuple[str, ...], KnownHosts] = {}
    # Ctrl-C ends this block, and `watch.each` then starts no check.
    with watch.catching():
        known = {read: view.known(read, names[read]) for read in names}

    def check(target: Target) -> HostCheck:
        """Connect to one target, and return its verdict with notes and advice."""
        host_scanner = HostScanner(scanner, settings[target], as_ssh=True)
        # ssh would give up on this target before it connects.
        if settings[target].failure:
            return failed(host_scanner.scan, host_scanner.scan.failures[0])
        its_files = host_files[target]
        entries = known[its_files.read]
        evidence = view.evidence(settings[target], its_files, entries)
        host = CheckedHost(view, host_scanner, its_files, entries, evidence)
        return _with_notes_and_remedy(ask_as_ssh(host_scanner, evidence), host, expires_within)

    return watch.each(check, list(settings), jobs)


def _with_notes_and_remedy(
    result: HostCheck, host: CheckedHost, expires_within: float | None
) -> HostCheck:
    """Return the verdict with its notes, and with advice if the host is refused or expiring.

    A host is expiring if its certificate ends within `expires_within` seconds. A result without a
    key is returned as it is.
    """
    key = result.key
    if key is None:
        return result
    # `ending` is "expires on DATE" or "expired on DATE".
    if ending := expiry(key, host.evidence.for_order.now, expires_within):
        result = result._replace(is_expiring=True)
        # A refused certificate already has its fault in the verdict's reason.
        if result.status is not Status.BAD_CERTIFICATE:
            result = result.noting(f"its certificate {ending}")
    if not result.ok:
        remedy, way_out = advice_for(result, key, host)
        # This may connect once more, to give a "changed" verdict a more exact reason.
        result = _after_asking_for_pinned_type(result, host.scanner)
        result = result._replace(remedy=remedy, way_out=way_out)
    elif ending:
        result = result._replace(remedy=renewal_advice(result, key))
    return result.noting(*notes_for(result, host))


def _after_asking_for_pinned_type(result: HostCheck, scanner: HostScanner) -> HostCheck:
    """Return a "changed" verdict with a better reason, if the served type is not the pinned one.

    With only an Ed25519 key pinned, ssh may be shown an ECDSA certificate, and report a changed
    key. One more connection, for the pinned type, tells whether the server still has the pinned
    key. The status stays "changed" either way.
    """
    if result.status is not Status.CHANGED or not result.entry or not result.key:
        return result
    pinned, asked_for = result.entry.key, result.key
    algorithms = result.scan.algorithms_for(pinned.name)
    if pinned.type is asked_for.type or not algorithms:
        return result
    shown = scanner.ask(algorithms)
    if not isinstance(shown, HostKey) or not shown.proved:
        return result
    if shown.key.plain() == pinned:
        reason = f"the server still has the pinned key, but ssh asks first for {asked_for.label}"
        return result._replace(scan=scanner.scan, reason=reason)
    reason = f"the {pinned.label} key is not the one pinned for {result.scan.name}"
    return result._replace(scan=scanner.scan, reason=reason, key=shown.key.plain())
