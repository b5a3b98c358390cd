"""What `sshart trust` and `hosts tidy` show before they ask about a server's key."""

from sshart.claims.claim import Claim
from sshart.claims.comparison import Comparison
from sshart.claims.passage import count_keys, passage
from sshart.report.checks import headline_of
from sshart.report.comparison import keys_side_by_side
from sshart.report.terminal import Message, Paint, Row, lay_out, nested
from sshart.status import Status
from sshart.text import plural
from sshart.verify.verdict import HostCheck, WayOut


def verdict_text(check: HostCheck, paint: Paint, *, offers_keep: bool) -> str:
    """The verdict with its pictures.

    The server's own fingerprint is left out, so that it is not pasted back as the answer.
    """
    details: list[Row] = [paint(f"decided by {check.entry.place}")] if check.entry else []
    if check.key and check.entry and check.status is Status.CHANGED:
        pinned, served = ("pinned", check.entry.key), ("served", check.key.plain())
        details += keys_side_by_side(pinned, served, "sha256", paint)[2:]
    elif check.key:
        details += str(check.key.randomart()).split("\n")
    details += [Message(paint(f"note: {note}")) for note in check.notes]
    if offers_keep and check.status is Status.CHANGED:
        note = "note: for a dual boot or a disk-unlock prompt, --keep trusts both keys"
        details.append(Message(note))
    if check.way_out is WayOut.EXPECTED_KEY:
        details.append(Message.of("note:", check.remedy, paint))
    return lay_out([Message(headline_of(check, paint)), *nested(details)], paint)


def choices_text(check: HostCheck, paint: Paint, *, own_word: bool, can_drop: bool) -> str:
    """The answers that a person can give."""
    label = f"{check.key.type.label} " if check.key else ""
    choices = [
        f"the fingerprint of its {label}key, from its console or its owner. The one in ssh's "
        "warning came from the server itself, and proves nothing",
        "a pasted text, a file or an https:// address that has it",
    ]
    if own_word:
        choices.append("mine, if you have just set this machine up yourself; nothing is verified")
    if can_drop:
        choices.append("drop, to remove the old key and pin none")
    rows = [Message(paint(f"- {choice}")) for choice in choices]
    question = paint(f"Which key should {check.target} have? Give one of:", "strong")
    return lay_out(["", Message(question), *nested(rows)], paint)


def passage_text(claim: Claim, comparison: Comparison, paint: Paint) -> str:
    """The lines of a text that have the server's keys, with the headings above them."""
    held = comparison.held_keys
    total = count_keys(claim, held)
    opening = f"The server holds {len(held)} of the {plural(total, 'key')} in {claim.name}, here:"
    rows: list[Row] = ["", Message(paint(opening)), ""]
    for number, text, keys in passage(claim, comparison):
        line = paint(f"{number:>4}  {'    ' if keys else ''}{text}")
        if keys:
            labels = " and ".join(key.label for key in keys)
            line += "   " + paint(f"{labels}, held by the server", "good")
        rows.append(line)
    return lay_out([*rows, ""], paint)


def answer_text(check: HostCheck, paint: Paint) -> str:
    """Whether an answer matches, and if not, why."""
    notes = [check.comparison.note if check.comparison is not None else "", *check.notes]
    details = [Message(paint(f"note: {note}")) for note in notes if note]
    if check.remedy:
        details.append(Message.of("next:", check.remedy, paint))
    return lay_out([Message(headline_of(check, paint)), *nested(details)], paint)
