"""sshart check"""

from collections.abc import Sequence

import click

from sshart.cli import fleet, options, ssh_line
from sshart.cli.console import Exit, exit_for, paint_for, warn, worst, write
from sshart.errors import InputError
from sshart.fingerprint import HashName
from sshart.known_hosts.hashed_names import HOW_TO_NAME
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.places import places
from sshart.operations.check import check as check_targets
from sshart.operations.check import every_host
from sshart.operations.sources import expected_key
from sshart.report.checks import checks_json, checks_text
from sshart.ssh_config.arguments import SshArguments
from sshart.ssh_config.host_list import as_host_list
from sshart.ssh_config.ssh import Ssh
from sshart.text import plural
from sshart.verify.verdict import HostCheck


@click.command(cls=ssh_line.SshCommand, epilog=ssh_line.HELP)
@click.argument("arguments", nargs=-1, metavar="[TARGET]...")
@fleet.hosts
@click.option(
    "--all", "every", is_flag=True, help="Check every host of ssh_config and known_hosts."
)
@fleet.guess
@fleet.known_hosts
@click.option(
    "--expect",
    type=options.PATH,
    metavar="CLAIM",
    multiple=True,
    help="A fingerprint, key or file; or published, dns, or an https:// address. "
    "Repeat it for old and new keys, or for several nodes behind one name.",
)
@click.option("--pin", is_flag=True, help="Write the key that matches --expect into known_hosts.")
@click.option("--keep", is_flag=True, help="With --pin, leave the host's old keys in place.")
@click.option(
    "--resolver",
    metavar="ADDRESS[:PORT]",
    help="The validating resolver for --expect dns. Default: that of the system.",
)
@click.option("-q", "--quiet", is_flag=True, help="Print only the hosts that need attention.")
@options.wait
@options.expires_within
@options.hash_choice("The hash for pictures. Default: sha256.", "sha256")
@fleet.no_art
@fleet.connecting
@options.output_format("json")
@options.color
def check(
    arguments: Sequence[str],
    hosts: str | None,
    known_hosts: Sequence[str],
    expect: Sequence[str],
    pin: bool,
    keep: bool,
    resolver: str | None,
    quiet: bool,
    expires_within: int | None,
    hash: HashName,
    no_art: bool,
    every: bool,
    guess: Sequence[str],
    wait: int | None,
    ssh: SshArguments,
    config: str | None,
    timeout: float,
    jobs: int,
    format: str,
) -> Exit:
    """Tell whether ssh would trust each TARGET, why, and what to do next.

    It asks no questions, so it suits scripts. Targets may also come on stdin.

    \b
    Examples:
      sshart check example.org
      sshart check --all --guess ~/.bash_history --quiet
      sshart check example.org --expect console.log --pin
      sshart check example.org --expect SHA256:OLD --expect SHA256:NEW
      sshart check --hosts fleet --expect fleet.known_hosts --pin
    """
    reads_targets = hosts == "-" or "-" in arguments or not (hosts or arguments or every)
    if guess and not every:
        raise click.UsageError("--guess goes with --all")
    inputs = [*expect, *known_hosts, *guess, "-" if reads_targets else ""]
    if inputs.count("-") > 1:
        raise click.UsageError("only one input can be read from stdin")
    watch = fleet.Terminal()
    unnamed: list[Entry] = []
    targets = fleet.gather_targets(arguments, hosts) if arguments or hosts or not every else []
    targets = ssh_line.with_typed_port(targets, ssh)
    if every:
        if "-" in known_hosts:
            raise click.UsageError("--all needs known_hosts in a file, and not on stdin")
        inventory, client = as_host_list(targets, guess), Ssh(config, timeout, ssh)
        targets, unnamed = every_host(known_hosts, client, inventory, watch)
        if not targets and not unnamed:
            raise InputError("ssh_config and known_hosts name no host", "name the hosts to check")
    checks = check_targets(
        targets,
        known_hosts=known_hosts,
        expect=[expected_key(argument, "--expect") for argument in expect] or None,
        pin=pin,
        keep=keep,
        resolver=resolver,
        expires_within=expires_within,
        config=config,
        options=ssh,
        wait=wait or 0,
        timeout=timeout,
        jobs=jobs,
        watch=watch,
    )
    if format == "json":
        write(checks_json(checks, quiet=quiet, unnamed=len(unnamed) if every else None))
    else:
        write(checks_text(checks, hash, paint_for(), art=not no_art, quiet=quiet))
    if watch.interrupted:
        return Exit.INTERRUPTED
    codes = [_exit(each, has_horizon=expires_within is not None) for each in checks]
    if unnamed:
        lines = f"{plural(len(unnamed), 'hashed line')} with no known name ({places(unnamed)})"
        warn(f"not checked: {lines}", HOW_TO_NAME)
        codes.append(Exit.NO_VERDICT)
    return worst(codes)


def _exit(result: HostCheck, *, has_horizon: bool) -> Exit:
    if result.is_expiring and has_horizon:
        return Exit.FAILED
    return exit_for(result.status)
