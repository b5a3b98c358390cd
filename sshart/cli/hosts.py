"""sshart hosts. Each edit imports the code that edits, so that `list` starts without it."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import click

from sshart.cli import fleet, options
from sshart.cli.console import Exit, paint_for, warn, write
from sshart.known_hosts.lines import Skipped
from sshart.operations.hosts_view import diff_hosts, list_hosts
from sshart.remedy import Remedy
from sshart.ssh_config.ssh import Ssh
from sshart.text import plural

if TYPE_CHECKING:
    from sshart.claims.claim import Claim

_MAX_SKIPPED_SHOWN = 5


@click.group()
@options.color
def hosts() -> None:
    """List, compare and edit known_hosts, host by host.

    Each edit shows its diff and who gains or loses trust, and asks before it writes.
    `sshart hosts undo` takes it back.

    \b
    Examples:
      sshart hosts list '*.example.org'
      sshart hosts add --published github.com
      sshart hosts remove old.example.org
      sshart hosts diff yesterday.known_hosts today.known_hosts
    """


def _editing(command: Callable[..., Any]) -> Callable[..., Any]:
    return fleet.known_hosts(fleet.config(options.yes(options.color(command))))


@hosts.command("list")
@click.argument("patterns", nargs=-1, metavar="[PATTERN]...")
@fleet.known_hosts
@fleet.names
@fleet.guess
@fleet.config
@options.output_format("json")
@options.color
def list_(
    patterns: Sequence[str],
    known_hosts: Sequence[str],
    names: str | None,
    guess: Sequence[str],
    config: str | None,
    format: str,
) -> Exit:
    """List each host with its keys and their lines. Exit 1 if no host fits a PATTERN."""
    from sshart.report import hosts as report

    _one_stdin(*known_hosts, names, *guess)
    inventory = fleet.host_list(names, guess)
    table = list_hosts(
        patterns, known_hosts=known_hosts, names=inventory, config=config, watch=fleet.Terminal()
    )
    text = report.table_json(table) if format == "json" else report.table_text(table, paint_for())
    write(text)
    _warn_of(table.skipped)
    return Exit.FAILED if patterns and not table.hosts else Exit.OK


@hosts.command()
@click.argument("old", type=options.PATH)
@click.argument("new", type=options.PATH)
@fleet.names
@fleet.guess
@fleet.config
@fleet.no_art
@options.output_format("json")
@options.color
def diff(
    old: str,
    new: str,
    names: str | None,
    guess: Sequence[str],
    config: str | None,
    no_art: bool,
    format: str,
) -> Exit:
    """List the hosts and keys that were added, removed or changed. Exit 1 on a difference."""
    from sshart.report import hosts as report

    _one_stdin(old, new, names, *guess)
    found = diff_hosts(
        old, new, names=fleet.host_list(names, guess), config=config, watch=fleet.Terminal()
    )
    write(
        report.diff_json(found)
        if format == "json"
        else report.diff_text(found, paint_for(), art=not no_art)
    )
    _warn_of(found.skipped)
    return Exit.FAILED if found.changes else Exit.OK


@hosts.command()
@click.argument("file", type=options.PATH, metavar="[FILE|-]", required=False)
@click.option(
    "--host",
    "host_names",
    multiple=True,
    metavar="NAME",
    help="Name the host whose keys FILE holds, as for a .pub file. Repeatable.",
)
@click.option(
    "--published", multiple=True, metavar="HOST", help="Add the keys that this forge publishes."
)
@click.option("--replace", is_flag=True, help="A known host gets these keys and no others.")
@click.option("--keep", is_flag=True, help="A known host gets these keys beside its old ones.")
@_editing
def add(
    file: str | None,
    host_names: Sequence[str],
    published: Sequence[str],
    replace: bool,
    keep: bool,
    known_hosts: Sequence[str],
    config: str | None,
    yes: bool,
) -> Exit:
    """Pin keys from known_hosts lines, PuTTY's cache, a .pub file or a forge's list.

    A host that ssh already knows gains a key only with --replace or --keep. If any key is revoked
    or leaked, nothing is added.

    \b
    Examples:
      sshart hosts add --published github.com
      sshart hosts add ssh_host_ed25519_key.pub --host web.example.org
      sshart hosts add fleet.known_hosts --replace
    """
    from sshart.cli import confirm
    from sshart.operations import hosts_edit

    plan = hosts_edit.plan_add(
        file,
        hosts=host_names,
        published=published,
        replace=replace,
        keep=keep,
        known_hosts=known_hosts,
        config=config,
        watch=fleet.Terminal(),
    )
    return confirm.carry_out(plan, yes=yes, stdin_is_taken=file == "-")


@hosts.command()
@click.argument("names", nargs=-1, metavar="[NAME|FILE:LINE]...")
@click.option("--key", type=options.PATH, metavar="CLAIM", help="Remove only this key.")
@fleet.hosts
@_editing
def remove(
    names: Sequence[str],
    hosts: str | None,
    key: str | None,
    known_hosts: Sequence[str],
    config: str | None,
    yes: bool,
) -> Exit:
    """Remove hosts, a line or a key.

    A NAME is removed from hashed lines too. FILE:LINE is the line as ssh's warning gives it. With
    --key and no NAME, that key is removed from every host.
    """
    from sshart.cli import confirm
    from sshart.operations import hosts_edit

    _one_stdin(key, hosts)
    claim = None if key is None else _claim(key, "--key")
    listed = fleet.gather_targets((), hosts) if hosts else []
    plan = hosts_edit.plan_remove(
        [*names, *listed] or None,
        key=claim,
        known_hosts=known_hosts,
        config=config,
        watch=fleet.Terminal(),
    )
    return confirm.carry_out(plan, yes=yes, stdin_is_taken="-" in (key, hosts))


@hosts.command()
@click.argument("claim", type=options.PATH)
@_editing
def revoke(claim: str, known_hosts: Sequence[str], config: str | None, yes: bool) -> Exit:
    """Revoke a key, or the pinned key with a fingerprint, for every host."""
    from sshart.cli import confirm
    from sshart.operations import hosts_edit

    plan = hosts_edit.plan_revoke(
        _claim(claim, "the claim"), known_hosts=known_hosts, config=config, watch=fleet.Terminal()
    )
    return confirm.carry_out(plan, yes=yes, stdin_is_taken=claim == "-")


@hosts.command("hash")
@click.option(
    "--delete-backups/--keep-backups",
    default=None,
    help="Delete the backups that show names, or keep them. By default they are hashed.",
)
@_editing
def hash_(
    delete_backups: bool | None, known_hosts: Sequence[str], config: str | None, yes: bool
) -> Exit:
    """Hash the plain names, as ssh-keygen -H does, in the files and in their backups.

    `sshart hosts undo` cannot go back past this edit, unless you give --keep-backups.
    """
    from sshart.cli import confirm
    from sshart.operations import hosts_edit

    plan = hosts_edit.plan_hash(known_hosts=known_hosts, config=config, watch=fleet.Terminal())
    if plan.refusals:
        return confirm.carry_out(plan, yes=yes)
    if delete_backups is False:
        note = "the backups still show the names, and are kept"
        return confirm.carry_out(plan._replace(notes=[*plan.notes, note]), yes=yes)
    backups = partial(hosts_edit.backups_with_names, known_hosts=known_hosts, config=config)
    done = "deleted" if delete_backups else "hashed"
    note = f"each backup that shows the names is then {done}, and `hosts undo` stops at this edit"
    if plan.fixes:
        code = confirm.carry_out(plan._replace(notes=[*plan.notes, note]), yes=yes)
    elif backups():
        write(paint_for()(f"there is nothing to hash in the file itself; {note}") + "\n")
        code = Exit.OK if yes or confirm.agrees("Go on?", yes=yes) else Exit.FAILED
    else:
        return confirm.carry_out(plan, yes=yes)
    if code is Exit.OK:
        showing_names = backups()
        (hosts_edit.delete_backups if delete_backups else hosts_edit.hash_backups)(showing_names)
        warn(f"{done} {plural(len(showing_names), 'backup')}")
    return code


@hosts.command()
@_editing
def undo(known_hosts: Sequence[str], config: str | None, yes: bool) -> Exit:
    """Take back the latest edit. Repeat it to take back earlier ones.

    After a login, ssh adds the server's other keys. Those go with the pin that is undone. If a
    hashed line may be another host's, undo asks, and --yes keeps it. Other new lines stay.
    """
    from sshart.cli import confirm
    from sshart.operations import hosts_edit
    from sshart.report.edits import later_lines_text

    plan_undo = partial(
        hosts_edit.plan_undo, known_hosts=known_hosts, config=config, watch=fleet.Terminal()
    )
    plan = plan_undo()
    if plan.later_lines and not yes:
        write(later_lines_text(plan.later_lines, paint_for()))
        if confirm.is_yes(confirm.ask("Drop them too? [y/N] ")):
            plan = plan_undo(drop=plan.later_lines)
    return confirm.carry_out(plan, yes=yes)


@hosts.command()
@click.option("--live", is_flag=True, help="Also compare each entry with its server.")
@fleet.names
@fleet.guess
@fleet.known_hosts
@fleet.connecting
@options.color
def tidy(
    live: bool,
    names: str | None,
    guess: Sequence[str],
    known_hosts: Sequence[str],
    config: str | None,
    timeout: float,
    jobs: int,
) -> Exit:
    """Clean known_hosts in one go: a few questions, one preview, one write.

    Enter alone always keeps a key, and `sshart hosts undo` takes it all back.
    """
    from sshart.cli import confirm
    from sshart.cli.tidy import ask_and_tidy
    from sshart.operations.hosts_tidy import Tidy

    script = ("sshart", "audit", "--fix", "--yes")
    confirm.require_terminal("tidy", Remedy("in a script, the safe fixes are made by:", script))
    inventory, watch = fleet.host_list(names, guess), fleet.Terminal()
    run = Tidy(
        known_hosts, inventory, Ssh(config, timeout), watch, live=live, timeout=timeout, jobs=jobs
    )
    return Exit.INTERRUPTED if watch.interrupted else ask_and_tidy(run)


def _claim(argument: str, name: str) -> "Claim":
    from sshart.operations.compare import read_claim

    return read_claim(argument, name, users=True)


def _one_stdin(*sources: str | None) -> None:
    if sources.count("-") > 1:
        raise click.UsageError("only one input can be read from stdin")


def _warn_of(skipped: Sequence[Skipped]) -> None:
    for line in skipped[:_MAX_SKIPPED_SHOWN]:
        warn(f"{line.place}: ssh skips this line: {line.reason}")
    if len(skipped) > _MAX_SKIPPED_SHOWN:
        warn(
            f"and {len(skipped) - _MAX_SKIPPED_SHOWN:,} more lines", "`sshart audit` lists them all"
        )
