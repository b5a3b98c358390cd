"""sshart scan"""

from collections.abc import Sequence

import click

from sshart.cli import fleet, options, ssh_line
from sshart.cli.console import Exit, paint_for, warn, worst, write
from sshart.fingerprint import HashName
from sshart.listing import Listing
from sshart.operations.scan import scan as scan_targets
from sshart.remote.results import ScanStatus
from sshart.report import scans as report
from sshart.ssh_config.arguments import SshArguments

_EXITS = {ScanStatus.OK: Exit.OK, ScanStatus.FORGED: Exit.FAILED}


@click.command(cls=ssh_line.SshCommand, epilog=ssh_line.HELP)
@click.argument("arguments", nargs=-1, metavar="[TARGET]...")
@fleet.hosts
@options.hash_choice("The hash. Default: sha256.")
@fleet.no_art
@fleet.connecting
@options.output_format("json", "known_hosts", "sshfp")
@options.color
def scan(
    arguments: Sequence[str],
    hosts: str | None,
    hash: HashName | None,
    no_art: bool,
    ssh: SshArguments,
    config: str | None,
    timeout: float,
    jobs: int,
    format: str,
) -> Exit:
    """Fetch every host key of each TARGET, and have the server prove that it holds them.

    A TARGET is host, host:port, [host]:port, user@host, an ssh:// or git address, an alias from
    ssh_config, or a CIDR range. Targets may also come on stdin. It logs in only to jump hosts.

    \b
    Examples:
      sshart scan -E md5 example.org
      sshart scan --hosts fleet.txt --format known_hosts
    """
    targets = ssh_line.with_typed_port(fleet.gather_targets(arguments, hosts), ssh)
    watch = fleet.Terminal()
    scans = scan_targets(
        targets, config=config, options=ssh, timeout=timeout, jobs=jobs, watch=watch
    )
    if format == "text":
        write(report.scans_text(scans, Listing(hash, art=not no_art), paint_for()))
    elif format == "json":
        write(report.scans_json(scans, Listing(hash, art=not no_art)))
    else:
        keys_alone = report.sshfp_records if format == "sshfp" else report.known_hosts_lines
        write(keys_alone(scans))
        for problem in report.scan_problems(scans):
            warn(problem)
    if watch.interrupted:
        return Exit.INTERRUPTED
    return worst(_EXITS.get(result.status, Exit.NO_VERDICT) for result in scans)
