"""`audit --fix`: applying the rules' repairs in memory, until nothing more would change."""

from collections import defaultdict
from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

from sshart.audit.audited_files import AuditedFiles
from sshart.audit.bad_keys import is_leaked
from sshart.audit.contents import Contents
from sshart.audit.findings import Repair
from sshart.audit.restoring import restorations
from sshart.audit.rules import RULES
from sshart.edit.aim import AllowedChange
from sshart.edit.inputs import EditRequest
from sshart.edit.plan import Edit, Plan
from sshart.edit.session import EditSession, refuse_other_files
from sshart.errors import EditError
from sshart.known_hosts.document import Document, plain_line
from sshart.known_hosts.draft import Change, Draft
from sshart.known_hosts.kind import Kind
from sshart.known_hosts.lines import REVOKED
from sshart.ssh_config.view import SshView
from sshart.trust.evidence import Identity

# Repairs are made one stage at a time, the lowest first. Dropping duplicates is the last stage, so
# that no line is dropped in favour of a copy that another repair is about to change.
_STAGES = sorted({rule.stage for rule in RULES.values()})


class _RuleRepair(NamedTuple):
    """The repair of one line, and the name of the rule that proposes it."""

    repair: Repair
    slug: str


def plan_fix(audited: AuditedFiles, view: SshView) -> Plan:
    """Return the plan that applies the audit's safe repairs.

    Raises EditError if no file may be edited, or if the repairs would change trust in a way that
    `draft_fix` does not allow.
    """
    files = [document.name for document in audited.hosts_files]
    request = EditRequest(files, "audit --fix", hashed_names=audited.context.hashed_names)
    plan = Edit(view, request, partial(draft_fix, audited=audited)).plan
    if plan.refusals:
        raise EditError(
            f"nothing is fixed, since {plan.refusals[0]}",
            "mend it with `sshart hosts`, or --ignore the rule",
        )
    return plan


def draft_fix(session: EditSession, audited: AuditedFiles) -> None:
    """Draft every repair that the audit's rules offer.

    Lines that ssh cannot read, because of their encoding or a lost newline, are restored first. The
    other rules are then applied until none has a repair left. A host may lose only a leaked key,
    and may gain a key only if ssh did not know the host.
    """
    audited = _editable_files(session, audited)
    for document in audited.hosts_files:
        # The lines of this file that can safely be made readable, and their mended text.
        restoration = restorations(audited)[document.name]
        # A file that is wholly in an encoding such as UTF-16, and that is not being converted,
        # cannot be edited line by line.
        keeps_bad_encoding = (
            document.recoding and document.recoding.is_whole and not restoration.lines
        )
        if audited.kinds[document.name] is Kind.KNOWN_HOSTS and not keeps_bad_encoding:
            session.drafts[document.name] = draft = Draft(document, recode=restoration.recodes)
            for number, (lines, rules) in restoration.lines.items():
                draft.replace(number, lines, *rules)
    # The file, text and rule of each repair that left its line in place, so that none is repeated.
    repaired: set[tuple[str, str, str]] = set()
    while _repair_one_stage(audited, session.drafts, repaired):
        pass

    _state_aim(session, audited)


def _state_aim(session: EditSession, audited: AuditedFiles) -> None:
    """Allow the only two changes of trust that --fix may make.

    Any host may lose a leaked key. A host for which ssh had no line may gain a key, as when its
    line was damaged and is now mended. The edit's check refuses anything else.
    """
    if not any(draft.has_changes for draft in session.drafts.values()):
        return
    effect = session.effect(list(session.drafts))
    for marker, key, name, _ in (*effect.removed, *effect.added):
        if is_leaked(key):
            session.allow(AllowedChange("*", gains=False, key=key.plain()))
        if marker != REVOKED:
            # ssh knows `[web]:2222` if, before any repair, it reads a line for that or for `web`.
            is_known = any(map(audited.as_read.trusting, Identity.named(name).names))
            if not is_known:
                session.allow(AllowedChange(name, gains=True, key=key.plain()))


def _editable_files(session: EditSession, audited: AuditedFiles) -> AuditedFiles:
    """Return the audited files with their current text, and with the uneditable ones set apart.

    A file may have changed since the audit, so its text comes from the session. A known_hosts file
    that may not be edited, such as one with a pasted private key, becomes Kind.UNSURE, which --fix
    skips. Raises EditError if none of the files may be edited.
    """
    documents = [
        session.inputs.document(each.name) if each.name in session.inputs.named_files else each
        for each in audited.documents
    ]
    kinds, errors = dict(audited.kinds), []
    for document in documents:
        try:
            refuse_other_files(document)
        except EditError as error:
            errors.append(error)
            if kinds[document.name] is Kind.KNOWN_HOSTS:
                kinds[document.name] = Kind.UNSURE
    if errors and len(errors) == len(documents):
        raise errors[0]
    if documents == list(audited.documents) and kinds == audited.kinds:
        return audited
    contents = Contents(documents, kinds, audited.context.is_service)
    return AuditedFiles(contents, audited.context)


def _repair_one_stage(
    original: AuditedFiles, drafts: Mapping[str, Draft], repaired: set[tuple[str, str, str]]
) -> bool:
    """Audit the drafts, and apply the repairs of the first stage that has any. False if none has.

    Some repairs leave their line in place, as when a leaked key's line stays beside its revocation.
    The file, text and rule of each such line are added to `repaired`, and the line is not repaired
    again. Otherwise the caller's loop might never end.
    """
    documents = [_as_drafted(document, drafts) for document in original.hosts_files]
    contents = Contents(documents, original.kinds, original.context.is_service)
    # The rules see the drafts as ssh would read them, with no encoding mended.
    audited = AuditedFiles(contents, original.context, as_meant=False)
    # A withheld line is a damaged one that --fix leaves, since mending it might change trust.
    # Whether there is any is decided on the original files, so that no repair changes the answer.
    audited.has_withheld = any(
        restoration.withheld for restoration in restorations(original).values()
    )
    for stage in _STAGES:
        repairs: dict[str, dict[int, _RuleRepair]] = defaultdict(dict)
        for rule in RULES.values():
            if rule.stage != stage or not rule.repair or rule.slug in audited.context.ignored:
                continue
            for finding in rule.check(audited):
                record = audited.record(finding.file, finding.line)
                # A file without a draft may not be edited, and only a parsed line can be repaired.
                if finding.file not in drafts or not record:
                    continue
                text = audited.text(record)
                # A line that still has its bad encoding was withheld, and must stay as it is.
                may_repair = _is_plain(text) and (finding.file, text, rule.slug) not in repaired
                if may_repair and (repair := rule.repair(audited, record)):
                    repairs[finding.file][finding.line] = _RuleRepair(repair, rule.slug)
                    if text in (*repair.lines, *repair.last):
                        repaired.add((finding.file, text, rule.slug))
        for file, by_line in repairs.items():
            _apply(drafts[file], by_line)
        if repairs:
            return True
    return False


def _as_drafted(document: Document, drafts: Mapping[str, Draft]) -> Document:
    """Return the file as its draft now has it, or as it is if nothing was drafted for it."""
    draft = drafts.get(document.name)
    return Document(document.name, draft.text) if draft and draft.has_changes else document


def _is_plain(line: str) -> bool:
    """Whether the line is free of byte-order marks and of the NULs that UTF-16 leaves."""
    return plain_line(line) == line


def _apply(draft: Draft, repairs: Mapping[int, _RuleRepair]) -> None:
    """Put each repair's lines in place in the draft, and append any that belong at the file's end.

    `repairs` is keyed by line number in the draft's current text, and not in the original file.
    """
    # A slug is the name of the rule that proposes the repair.
    changes = [
        Change(line, "", tuple(repair.lines), (slug,)) for line, (repair, slug) in repairs.items()
    ]
    draft.change_again(changes)
    for line in sorted(repairs):
        repair, slug = repairs[line]
        draft.append(repair.last, slug)
