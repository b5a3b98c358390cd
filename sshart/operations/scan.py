"""`sshart scan`: fetching every host key of many hosts."""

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
    """Fetch every host key and certificate of each target, and return the results sorted by host.

    Each server must prove that it holds its keys. Nothing is compared with known_hosts. A host that
    is down gives a result too, and not an exception.

    - `targets`: the hosts, each a Target or a text such as "web", "me@web:2222" or "192.0.2.0/24".
      An ssh_config alias will do.
    - `config`: the ssh_config file, as for ssh's -F. "none" means no file, and None the usual ones.
    - `options`: more options for ssh, each as its -o takes it, such as "ProxyJump=bastion".
    - `timeout`: the deadline for each host, in seconds.
    - `jobs`: how many hosts are asked at once.
    - `watch`: a Watch, to show progress, keep the results so far after Ctrl-C, or allow worker
      processes.
    """
    parsed, ssh = parse_targets(targets), Ssh(config, timeout, options)
    scanner = Scanner(ssh, timeout)
    # Targets that ssh_config treats alike can then share one run of `ssh -G`.
    ssh.expect(parsed)

    def scan_one(target: Target) -> HostScan:
        """Return every key of one target, which is reached as ssh_config says."""
        return HostScanner(scanner, ssh.settings(target)).ask_all()

    # After Ctrl-C, this has only the targets that were finished.
    done = (watch or Watch()).each(scan_one, parsed, jobs)
    return [done[target] if target in done else interrupted(target) for target in in_order(parsed)]


def in_order(targets: Iterable[Target]) -> list[Target]:
    """Return the targets in the order of every report: addresses by number, then names A to Z."""
    return sorted(targets, key=lambda target: target.sort_key)


def interrupted(target: Target) -> HostScan:
    """Return a failed scan that stands in for a target that was not finished before Ctrl-C."""
    return HostScan(Settings(target, {}), failures=(Failure("interrupted"),))
