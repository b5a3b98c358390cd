"""Fetching every host key of many hosts."""

from collections.abc import Iterable, Sequence

from sshart.remote.results import Failure, HostScan
from sshart.remote.scanner import HostScanner, Scanner
from sshart.ssh_config.arguments import SshArguments
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.ssh import DEFAULT_TIMEOUT, Ssh
from sshart.ssh_config.targets import Target, parse_targets
from sshart.system.files import Source
from sshart.system.threads import DEFAULT_JOBS, Watch


def scan(
    targets: Iterable[str | Target],
    *,
    config: Source | None = None,
    options: Sequence[str] | SshArguments = (),
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int = DEFAULT_JOBS,
    watch: Watch | None = None,
) -> list[HostScan]:
    """Every host key of every target, sorted by host name. A dead host is a result."""
    parsed, ssh = parse_targets(targets), Ssh(config, timeout, options)
    scanner = Scanner(ssh, timeout)
    ssh.expect(parsed)

    def scan_one(target: Target) -> HostScan:
        return HostScanner(scanner, ssh.settings(target)).ask_all()

    done = (watch or Watch()).each(scan_one, parsed, jobs)
    return [done[target] if target in done else interrupted(target) for target in in_order(parsed)]


def in_order(targets: Iterable[Target]) -> list[Target]:
    """In the order of every report: addresses by number, then names by alphabet."""
    return sorted(targets, key=lambda target: target.sort_key)


def interrupted(target: Target) -> HostScan:
    """The result for a target that was not finished before Ctrl-C."""
    return HostScan(Settings(target, {}), failures=(Failure("interrupted"),))
