"""Planning --fix in memory, until nothing more would change."""

from collections import defaultdict
from collections.abc import Mapping

from sshart.audit.bad_keys import is_leaked
from sshart.audit.findings import Repair
from sshart.audit.revival import revivals
from sshart.audit.rules import RULES
from sshart.audit.survey import Survey
from sshart.errors import EditError
from sshart.known_hosts.document import Document, plain_line
from sshart.known_hosts.draft import Draft
from sshart.known_hosts.kind import Kind
from sshart.trust.effect import Effect, Shift
from sshart.trust.evidence import Identity

_STAGES = sorted({rule.stage for rule in RULES.values()})


def plan_repairs(survey: Survey) -> list[tuple[Draft, list[Shift]]]:
    """For each file that changes: its draft, and who gains or loses trust by it."""
    drafts = {}
    for document in survey.hosts_files:
        revival = revivals(survey)[document.name]
        # A file whose encoding is to stay as it is cannot be edited line by line.
        is_frozen = document.recoding and not revival.lines and document.recoding.is_whole
        if survey.kinds[document.name] is Kind.KNOWN_HOSTS and not is_frozen:
            drafts[document.name] = draft = Draft(document, recode=revival.recodes)
            for number, (lines, rules) in revival.lines.items():
                draft.replace(number, lines, *rules)
    while _repair_one_stage(survey, drafts):
        pass
    return [
        (draft, _checked_effect(survey, draft)) for draft in drafts.values() if draft.has_changes
    ]


def _repair_one_stage(original: Survey, drafts: Mapping[str, Draft]) -> bool:
    documents = [
        Document(d.name, drafts[d.name].text)
        if d.name in drafts and drafts[d.name].has_changes
        else d
        for d in original.hosts_files
    ]
    survey = Survey(documents, original.kinds, original.context, as_meant=False)
    # Names that turn up on the way must not make a withheld line seem settled.
    survey.has_withheld = any(revival.withheld for revival in revivals(original).values())
    for stage in _STAGES:
        repairs: dict[str, dict[int, tuple[Repair, str]]] = defaultdict(dict)
        for rule in RULES.values():
            if rule.stage != stage or not rule.repair or rule.slug in survey.context.ignored:
                continue
            for finding in rule.check(survey):
                record = survey.record(finding.file, finding.line)
                # A line that still has its bad encoding was withheld, and must stay in sight.
                is_open = finding.file in drafts and record and _is_plain(survey.text(record))
                if is_open and (repair := rule.repair(survey, record)):
                    repairs[finding.file][finding.line] = repair, rule.slug
        for file, by_line in repairs.items():
            _apply(drafts[file], by_line)
        if repairs:
            return True
    return False


def _is_plain(line: str) -> bool:
    return plain_line(line) == line


def _apply(draft: Draft, repairs: Mapping[int, tuple[Repair, str]]) -> None:
    origins = draft.origins
    for line, (repair, rule) in sorted(repairs.items(), reverse=True):
        number, piece = origins[line - 1]
        lines = draft.lines_at(number)
        lines[piece : piece + 1] = repair.lines
        draft.replace(number, lines, rule)
    for repair, rule in (repairs[line] for line in sorted(repairs)):
        draft.append(repair.last, rule)


def _checked_effect(survey: Survey, draft: Draft) -> list[Shift]:
    """The judge has the last word: only a leaked key may lose, and only an unknown host gain."""
    before = survey.as_read
    effect = Effect(before, draft.removed, draft.added)
    shifts = [shift for shift in effect.shifts() if survey.is_live(shift.name)]
    for shift in shifts:
        is_known = any(map(before.trusting, Identity.named(shift.name).names))
        if is_known if shift.gains else not is_leaked(shift.key):
            raise EditError(
                f"{draft.original.name}: fixing it would change whom ssh trusts for "
                f"{survey.describe(shift.name)}, so it is left as it is",
                "mend it with `sshart hosts`, or --ignore the rule",
            )
    return shifts
