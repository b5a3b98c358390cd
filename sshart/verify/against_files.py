"""ssh's verdict on live hosts, from the files that it reads."""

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
    """The verdict on each target that was finished. `files` replace those of ssh_config."""
    view = SshView(scanner.ssh, workers=watch.workers)
    view.file_cache.documents(files, strict=True)  # A mistyped name is refused at once.
    scanner.ssh.expect(targets)
    settings = watch.each(scanner.ssh.settings, targets, jobs)
    host_files = {
        target: HostFiles.only(files) if files else view.files_for(settings[target])
        for target in settings
    }
    # Each set of files is read once, and its hashed lines get their names on every core.
    names: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for target, (_, read, _) in host_files.items():
        names[read] += settings[target].identity.names
    known: dict[tuple[str, ...], KnownHosts] = {}
    with watch.catching():
        known = {read: view.known(read, names[read]) for read in names}

    def check(target: Target) -> HostCheck:
        host_scanner = HostScanner(scanner, settings[target], as_ssh=True)
        if settings[target].failure:
            return failed(host_scanner.scan, host_scanner.scan.failures[0])
        own = host_files[target]
        evidence = view.evidence(settings[target], own, known[own.read])
        host = CheckedHost(view, host_scanner, own, known[own.read], evidence)
        return _explained(ask_as_ssh(host_scanner, evidence), host, expires_within)

    return watch.each(check, list(settings), jobs)


def _explained(result: HostCheck, host: CheckedHost, expires_within: float | None) -> HostCheck:
    """The verdict with its notes and its remedy."""
    key = result.key
    if key is None:
        return result
    if ending := expiry(key, host.evidence.for_order.now, expires_within):
        result = result._replace(is_expiring=True)
        if result.status is not Status.BAD_CERTIFICATE:
            result = result.noting(f"its certificate {ending}")
    if not result.ok:
        remedy, way_out = advice_for(result, key, host)
        result = _with_pinned_type(result, host.scanner)._replace(remedy=remedy, way_out=way_out)
    elif ending:
        result = result._replace(remedy=renewal_advice(result, key))
    return result.noting(*notes_for(result, host))


def _with_pinned_type(result: HostCheck, scanner: HostScanner) -> HostCheck:
    """Where ssh compares keys of two types, find out what became of the pinned one."""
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
