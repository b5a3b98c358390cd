"""Fetching every host key of many hosts."""

from collections.abc import Iterable

from sshart.operations.watch import Watch
from sshart.remote.fleet import DEFAULT_JOBS
from sshart.remote.results import Failure, HostScan
from sshart.remote.visit import Scanner, Visit
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.ssh import DEFAULT_TIMEOUT, Ssh
from sshart.ssh_config.targets import Target, parse_targets
from sshart.system.files import Source


def scan(
    targets: Iterable[str | Target],
    *,
    config: Source | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int = DEFAULT_JOBS,
    watch: Watch | None = None,
) -> list[HostScan]:
    """Every host key of every target, sorted by host name. A dead host is a result."""
    parsed, ssh = parse_targets(targets), Ssh(config, timeout)
    scanner = Scanner(ssh, timeout)
    ssh.expect(parsed)
    done = (watch or Watch()).each(
        lambda t: Visit(scanner, ssh.settings(t)).ask_all(), parsed, jobs
    )
    return [done.get(target) or interrupted(target) for target in in_order(parsed)]


def in_order(targets: Iterable[Target]) -> list[Target]:
    return sorted(targets, key=lambda target: target.sort_key)


def interrupted(target: Target) -> HostScan:
    return HostScan(Settings(target, {}), failures=(Failure("interrupted"),))
