"""The questions of `sshart hosts tidy`. Enter alone always keeps a key."""

from collections.abc import Mapping, Sequence

from sshart.audit.actions import Action, ActionKind
from sshart.audit.findings import UNREACHABLE, Finding
from sshart.cli import confirm
from sshart.cli.console import Exit, paint_for, warn, write
from sshart.cli.trust import ask_for_key
from sshart.known_hosts.hashed_names import HOW_TO_NAME
from sshart.operations.hosts_tidy import Tidy, is_published
from sshart.operations.trust import KeyAnswer
from sshart.report import tidy as report
from sshart.text import plural


def ask_and_tidy(tidy: Tidy) -> Exit:
    """Ask about each case, then show one preview and write once."""
    paint = paint_for()
    write(report.safe_fixes_text(tidy.safe_fixes, paint))
    for rule, findings in tidy.cases():
        if not (findings := list(filter(tidy.is_open, findings))):
            continue
        if tidy.can_pin(findings[0]):
            _ask_for_fingerprint(tidy, *findings)
        elif is_published(findings[0]):
            write(report.conflict_text(findings[0], tidy.audit, ("pinned", "published"), paint))
            if _choose({"k": "keep", "r": "replace with the published keys"}) == "r":
                tidy.pin_published(findings[0])
        elif findings[0].pair:
            _ask_which_key(tidy, findings[0])
        else:
            items = [report.finding_item(finding, tidy.audit) for finding in findings]
            for position in _ask_to_drop(report.group_heading(rule, len(items)), items):
                tidy.remove(findings[position].action, findings[position])
    if entries := tidy.unnamed:
        items = report.unnamed_items(entries, tidy.audit)
        for position in _ask_to_drop(report.unnamed_heading(len(items)), items):
            entry = entries[position]
            tidy.remove(Action(ActionKind.REMOVE_KEY, entry.file, (entry.hosts,), entry.key))
    plan = tidy.plan()
    write("\n")
    code = confirm.carry_out(plan, yes=None)
    if code is Exit.OK and (left := tidy.left_over(plan)):
        write(report.left_over_text(left, paint))
        return Exit.NO_VERDICT if all(each.rule == UNREACHABLE for each in left) else Exit.FAILED
    if code is Exit.OK and tidy.audit.servers is not None and tidy.unnamed:
        warn(f"not checked: {plural(len(tidy.unnamed), 'hashed line')}", HOW_TO_NAME)
        return Exit.NO_VERDICT
    return code


def _ask_to_drop(heading: str, items: Sequence[str]) -> list[int]:
    """The positions of the items that the user wants dropped."""
    write(report.list_text(heading, items, paint_for()))
    choices = {"k": "keep", "d": "drop"}
    answer = _choose(choices | {"c": "choose one by one"} if len(items) > 1 else choices)
    if answer != "c":
        return list(range(len(items))) if answer == "d" else []
    dropped = []
    for position, item in enumerate(items):
        write(report.item_text(item, paint_for()))
        if _choose(choices) == "d":
            dropped.append(position)
    return dropped


def _ask_which_key(tidy: Tidy, finding: Finding) -> None:
    write(report.conflict_text(finding, tidy.audit, ("key 1", "key 2"), paint_for()))
    answer = _choose({"k": "keep both", "1": "drop key 1", "2": "drop key 2"})
    if answer != "k":
        tidy.drop_key(finding, int(answer) - 1)


def _ask_for_fingerprint(tidy: Tidy, *findings: Finding) -> None:
    """The findings are about one host, and one answer settles them."""
    finding, *others = findings
    write(report.conflict_text(finding, tidy.audit, ("pinned", "served"), paint_for(), others))
    question = tidy.question(finding)
    answer = ask_for_key(question, can_drop=finding.pair is not None)
    if isinstance(answer, KeyAnswer):
        if (plan := tidy.pin(finding, question.edit(answer, is_alone=False))).refusals:
            warn(f"not pinned: {plan.refusals[0]}", plan.remedy)
    elif answer:
        tidy.drop_replaced_keys(finding)


def _choose(choices: Mapping[str, str]) -> str:
    """The letter of the choice. The first is the default."""
    default = next(iter(choices))
    offered = ", ".join(f"[{letter}] {meaning}" for letter, meaning in choices.items())
    while True:
        answer = confirm.answer(f"{offered} (Enter: {default})? ").lower() or default
        for letter, meaning in choices.items():
            if answer in (letter, meaning) or (letter.isalpha() and answer == meaning.split()[0]):
                return letter
