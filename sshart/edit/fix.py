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

_STAGES = sorted({rule.stage for rule in RULES.values()})


class _RuleRepair(NamedTuple):
    repair: Repair
    slug: str


def plan_fix(audited: AuditedFiles, view: SshView) -> Plan:
    """The safe fixes. Raises EditError if no file may be edited, or if other trust would move."""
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
    """Draft the repairs. Only a leaked key may lose trust, and only an unknown host gain it."""
    audited = _editable_files(session, audited)
    for document in audited.hosts_files:
        restoration = restorations(audited)[document.name]
        # A file whose encoding is to stay as it is cannot be edited line by line.
        keeps_bad_encoding = (
            document.recoding and document.recoding.is_whole and not restoration.lines
        )
        if audited.kinds[document.name] is Kind.KNOWN_HOSTS and not keeps_bad_encoding:
            session.drafts[document.name] = draft = Draft(document, recode=restoration.recodes)
            for number, (lines, rules) in restoration.lines.items():
                draft.replace(number, lines, *rules)
    kept: set[tuple[str, str, str]] = set()
    while _repair_one_stage(audited, session.drafts, kept):
        pass

    _state_aim(session, audited)


def _state_aim(session: EditSession, audited: AuditedFiles) -> None:
    if not any(draft.has_changes for draft in session.drafts.values()):
        return
    effect = session.effect(list(session.drafts))
    for marker, key, name, _ in (*effect.removed, *effect.added):
        if is_leaked(key):
            session.allow(AllowedChange("*", gains=False, key=key.plain()))
        if marker != REVOKED and not any(map(audited.as_read.trusting, Identity.named(name).names)):
            session.allow(AllowedChange(name, gains=True, key=key.plain()))


def _editable_files(session: EditSession, audited: AuditedFiles) -> AuditedFiles:
    """The files as the session has them. Those that may not be edited are marked as unsure."""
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
    original: AuditedFiles, drafts: Mapping[str, Draft], kept: set[tuple[str, str, str]]
) -> bool:
    """Apply the first stage that has any repair. False if none has.

    `kept` has the file, text and rule of each line that outlasts its repair, as a revoked one may.
    Each is repaired only once, so that the stages cannot undo each other for ever.
    """
    documents = [_as_drafted(document, drafts) for document in original.hosts_files]
    contents = Contents(documents, original.kinds, original.context.is_service)
    audited = AuditedFiles(contents, original.context, as_meant=False)
    # A repair on the way must not make a withheld line seem settled.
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
                if finding.file not in drafts or not record:
                    continue
                text = audited.text(record)
                # A line that still has its bad encoding was withheld, and must stay as it is.
                is_open = _is_plain(text) and (finding.file, text, rule.slug) not in kept
                if is_open and (repair := rule.repair(audited, record)):
                    repairs[finding.file][finding.line] = _RuleRepair(repair, rule.slug)
                    if text in (*repair.lines, *repair.last):
                        kept.add((finding.file, text, rule.slug))
        for file, by_line in repairs.items():
            _apply(drafts[file], by_line)
        if repairs:
            return True
    return False


def _as_drafted(document: Document, drafts: Mapping[str, Draft]) -> Document:
    draft = drafts.get(document.name)
    return Document(document.name, draft.text) if draft and draft.has_changes else document


def _is_plain(line: str) -> bool:
    return plain_line(line) == line


def _apply(draft: Draft, repairs: Mapping[int, _RuleRepair]) -> None:
    changes = [
        Change(line, "", tuple(repair.lines), (slug,)) for line, (repair, slug) in repairs.items()
    ]
    draft.change_again(changes)
    for repair, slug in (repairs[line] for line in sorted(repairs)):
        draft.append(repair.last, slug)
