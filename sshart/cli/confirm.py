"""Showing an edit, asking, and writing it."""

import sys
from collections.abc import Sequence
from typing import TextIO

from sshart.audit.actions import file_options
from sshart.cli.console import Exit, paint_for, warn, write
from sshart.edit.plan import Fix, Plan
from sshart.errors import InputError
from sshart.remedy import Remedy
from sshart.report.edits import edits_text, outcome_text
from sshart.system.threads import Watch
from sshart.system.tty import open_screen, own_keyboard

_LONGEST_ANSWER = 4096


def carry_out(plan: Plan, *, yes: bool | None, stdin_is_taken: bool = False) -> Exit:
    """Show a plan, ask, and write it. The exit status is 0 only if its aim is met.

    `yes` is None for a command that has no --yes.
    """
    if not plan.fixes:
        write(outcome_text(plan, paint_for()))
        if plan.refusals:
            warn("nothing was changed", plan.remedy)
        return Exit.FAILED if plan.refusals or plan.shortfalls else Exit.OK
    is_written = offer(plan, yes=yes, stream=sys.stdout, stdin_is_taken=stdin_is_taken)
    return Exit.OK if is_written and not plan.shortfalls else Exit.FAILED


def offer(plan: Plan, *, yes: bool | None, stream: TextIO, stdin_is_taken: bool = False) -> bool:
    """Show the changes, and write them if the user agrees. Return whether they were written."""
    write(edits_text(plan, paint_for(stream)), stream)
    if not yes and not agrees("Apply these changes?", yes=yes, stdin_is_taken=stdin_is_taken):
        return False
    with Watch().shielding():
        for fix in plan.fixes:
            backup = fix.apply()
            warn(f"wrote {fix.file}" + (f"; the file as it was is in {backup}" if backup else ""))
    return True


def agrees(question: str, *, yes: bool | None, stdin_is_taken: bool = False) -> bool:
    """Ask before a change. Raises InputError if there is nobody to answer."""
    answer = ask(f"{question} [y/N] ", stdin_is_taken=stdin_is_taken)
    if answer is None:
        hint = "" if yes is None else "in a script, add --yes"
        raise InputError("no answer, so nothing was changed", hint)
    if not is_yes(answer):
        warn("nothing was changed")
    return is_yes(answer)


def ask(question: str, *, stdin_is_taken: bool = False) -> str | None:
    """Return what the user types or pastes, or None if there is nobody to answer.

    If stdin is a pipe, as in `echo y | sshart hosts undo`, its next line is the answer.
    """
    try:
        source = own_keyboard() if stdin_is_taken else sys.stdin
    except OSError:
        source = None
    if source and source.isatty():
        from sshart.cli.prompt import read_answer

        with open_screen(source) as screen:
            typed = read_answer(question, source, screen)
        return None if typed is None else typed.strip()
    write(question, sys.stderr)
    line = source.buffer.readline(_LONGEST_ANSWER) if source else b""
    if not line:
        write("\n", sys.stderr)
        return None
    return line.decode("utf-8", "replace").strip()


def is_yes(answer: str | None) -> bool:
    """Anything else is a no."""
    return (answer or "").lower() in ("y", "yes")


def answer(question: str) -> str:
    """The line that the user types. Raises InputError if there is nobody to answer."""
    typed = ask(question)
    if typed is None:
        raise InputError("no answer, so nothing was changed")
    return typed


def require_terminal(command: str, in_a_script: Remedy) -> None:
    """Raise InputError unless a person is there to answer."""
    if not (sys.stdin and sys.stdin.isatty()):
        raise InputError(f"{command} asks questions, so it needs a terminal", in_a_script)


def write_to_terminal(text: str) -> None:
    """Show text that must get into no file, even if stdout and stderr are redirected."""
    with open_screen(sys.stdin) as screen:
        write(text, screen)


def tell_how_to_undo(fixes: Sequence[Fix]) -> None:
    """For an edit of files that were named. Plain `hosts undo` looks only at ssh's own."""
    undo = ("sshart", "hosts", "undo", *file_options(fix.file for fix in fixes))
    warn("this edit can be undone", Remedy("run:", undo))
