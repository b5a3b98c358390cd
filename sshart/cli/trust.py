"""sshart trust, and its dialogue about a server's key, which `hosts tidy` shares."""

import os
import sys
from collections.abc import Sequence
from typing import Literal

import click

from sshart.audit.actions import PIN_OPTIONS
from sshart.cli import confirm, fleet, options, ssh_line
from sshart.cli.console import Exit, exit_for, paint_for, warn, write
from sshart.errors import InputError
from sshart.operations.sources import expected_key
from sshart.operations.trust import KeyAnswer, KeyQuestion
from sshart.remedy import Placeholder, Remedy
from sshart.report import trust as report
from sshart.report.checks import checks_text
from sshart.ssh_config.arguments import SshArguments, as_words
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import parse_targets
from sshart.text import tidy
from sshart.verify.verdict import WayOut

_NOT_ON_ANYONES_WORD = "this host is not taken on anyone's word"


@click.command(cls=ssh_line.SshLineCommand, epilog=ssh_line.HELP)
@click.argument("target", metavar="TARGET")
@fleet.known_hosts
@click.option(
    "--expect",
    type=options.PATH,
    metavar="CLAIM",
    multiple=True,
    help="The expected key, so that it is not asked for: as for check. Repeatable.",
)
@click.option(
    "--mine",
    is_flag=True,
    help="You have just set the machine up yourself: pin its key unverified, without questions.",
)
@click.option(
    "--keep", is_flag=True, help="Keep the host's old keys too, as for a machine with two systems."
)
@fleet.connecting
@options.color
def trust(
    target: str,
    known_hosts: Sequence[str],
    expect: Sequence[str],
    mine: bool,
    keep: bool,
    ssh: SshArguments,
    config: str | None,
    timeout: float,
    jobs: int,
) -> Exit:
    """Decide about a host at which ssh has stopped, and pin its key.

    Give it the arguments that you gave ssh; a remote command is not run. It shows the verdict,
    asks which key the host should have, and previews the change. `sshart hosts undo` takes it back.

    \b
    Examples:
      sshart trust web.example.org
      sshart trust test-vm --mine
      sshart trust -p 2222 -J bastion me@10.0.0.5
      sshart trust login.example.org --expect https://example.org/keys
    """
    script = ("sshart", "check", Placeholder("HOST"), *PIN_OPTIONS)
    confirm.require_terminal("trust", Remedy("in a script, run:", script))
    if "-" in expect:
        raise click.UsageError("stdin is needed for your answers, so give --expect a file")
    if mine and expect:
        raise click.UsageError("--mine pins a key unverified, so it does not go with --expect")
    targets = ssh_line.with_typed_port(parse_targets([target]), ssh)
    if len(targets) > 1:
        raise click.UsageError("trust takes one host, and not a range")
    expected = [expected_key(argument, "--expect") for argument in expect]
    question = KeyQuestion(targets, known_hosts, Ssh(config, timeout, ssh), timeout)
    verdict = question.verdict
    if verdict.way_out is WayOut.OTHER and not (verdict.ok and expected):
        write(checks_text([verdict], "sha256", paint_for()))
        return exit_for(verdict.status)
    write(report.verdict_text(verdict, paint_for(), offers_keep=not keep))
    answer: KeyAnswer | Literal["drop"] | None
    if mine and not question.may_offer_mine:
        warn(_NOT_ON_ANYONES_WORD, "run this again without --mine, and give its fingerprint")
        answer = None
    elif mine:
        answer = _settled(question, question.answer_mine())
    elif expected:
        answer = _settled(question, question.answer(expected))
    else:
        answer = ask_for_key(question)
    if not isinstance(answer, KeyAnswer):
        warn("nothing was changed")
        return Exit.FAILED
    if answer.failure is not None:
        warn("nothing was changed")
        return exit_for(answer.failure.status)
    write("\n")
    plan = question.plan(answer, keep=keep)
    code = confirm.carry_out(plan, yes=True if mine else None)
    if code is Exit.OK:
        how = "it holds the expected key" if answer.is_verified else "its key was not verified"
        # Plain ssh, and plain `hosts undo`, may not read a file that was named here.
        is_usual = not (known_hosts or "knownhostsfile" in " ".join(as_words(ssh.options)).lower())
        who = "ssh"
        if plan.fixes and not is_usual:
            who = f"ssh with {plan.fixes[0].file}"
            confirm.tell_how_to_undo(plan.fixes)
        write(paint_for()(f"{who} now trusts {verdict.target}; {how}") + "\n")
    return code


def ask_for_key(
    question: KeyQuestion, *, can_drop: bool = False
) -> KeyAnswer | Literal["drop"] | None:
    """Ask until an answer matches. None if the person leaves."""
    own_word = question.may_offer_mine
    write(report.choices_text(question.verdict, paint_for(), own_word=own_word, can_drop=can_drop))
    while typed := confirm.answer("Expected key (Enter: leave): "):
        if can_drop and typed.lower() == "drop":
            return "drop"
        try:
            if typed.lower() != "mine":
                answer = question.answer([expected_key(_as_path(typed), "the answer")])
            elif own_word:
                answer = question.answer_mine()
            else:
                raise InputError(_NOT_ON_ANYONES_WORD, "give its fingerprint")
        except InputError as error:
            warn(str(error), error.remedy)
            continue
        if (answer := _settled(question, answer)).failure is None:
            return answer
    return None


def _settled(question: KeyQuestion, answer: KeyAnswer) -> KeyAnswer:
    """Say how an answer fared. Where sshart cannot tell, show the passage and ask."""
    failure, paint = answer.failure, paint_for(sys.stderr)
    if failure is None:
        if answer.is_verified:
            write(report.answer_text(answer.checks[0].check, paint_for()))
        return answer
    if answer.claim is None or failure.comparison is None or not failure.comparison.held_keys:
        write(report.answer_text(failure, paint_for()))
        return answer
    # A mail may hold a password, so the passage goes to the terminal, wherever the output goes.
    write(paint(f"sshart cannot tell: {failure.reason}") + "\n", sys.stderr)
    confirm.write_to_terminal(report.passage_text(answer.claim, failure.comparison, paint))
    keys = failure.comparison.held_keys
    them = "it as the current key" if len(keys) == 1 else "them as the current keys"
    if not confirm.is_yes(
        confirm.answer(paint(f"Does that give {them} of {failure.target}? [y/N] "))
    ):
        return answer
    return _settled(question, question.answer_keys(keys))


def _as_path(typed: str) -> str:
    """No shell has read the answer. A file that is dragged onto a terminal comes in quotes."""
    path = os.path.expanduser(tidy(typed))
    return path if os.path.isfile(path) else typed
