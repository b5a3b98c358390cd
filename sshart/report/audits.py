"""The result of `audit`, as text and JSON."""

import os
from collections import Counter, defaultdict
from collections.abc import Hashable, Mapping, Sequence
from typing import NamedTuple

from sshart.audit.actions import ActionKind, remedy_for
from sshart.audit.findings import Audit, Finding, Shown
from sshart.audit.ranking import HostFindings, by_host, worst_first
from sshart.known_hosts.hashed_names import HOW_TO_NAME
from sshart.known_hosts.kind import Kind
from sshart.known_hosts.names import is_hashed, is_literal
from sshart.remedy import Remedy
from sshart.report.comparison import keys_side_by_side
from sshart.report.json_output import Json, document, key_json, keys_json, unicode
from sshart.report.terminal import Message, Paint, Row, lay_out, nested
from sshart.text import plural, some_of

_KEYS_ONLY = "only its keys were checked, and it is never edited"
# What became of a file that is not plain known_hosts.
_TREATMENT = {
    Kind.SIGNED: "its signature was not checked, and it is never edited",
    Kind.BASE64: "it was decoded for the audit, and is never edited",
    Kind.AUTHORIZED_KEYS: "it was read as sshd reads it, and is never edited",
    Kind.REVOCATION_LIST: "the keys in the other files were held against it",
    Kind.PUBLIC_KEY: _KEYS_ONLY,
    Kind.KEY_FILE: _KEYS_ONLY,
    Kind.BINARY: _KEYS_ONLY,
    Kind.OTHER: "only its keys, and the key files in its values, were checked; it is never edited",
}
# With more rows than these, the worst finding may have scrolled out of sight.
_LONG_REPORT = 16
_MAX_COMMANDS = 3


def summary(audit: Audit) -> list[str]:
    """A headline, then notes."""
    if not audit.files:
        return [*audit.left_out] or ["ssh has no known_hosts file yet: nothing to audit"]
    counts = ", ".join(plural(count, severity) for severity, count in audit.counts.items() if count)
    where = audit.files[0] if len(audit.files) == 1 else plural(len(audit.files), "file")
    asked = "" if audit.servers is None else f", {plural(audit.servers, 'server')} asked"
    entries = plural(len(audit.entries), "entry", "entries")
    lines = [f"{entries} in {where}{asked}: {counts or 'no findings'}"]
    if audit.interrupted:
        lines.append("interrupted: not every server was asked")
    lines += audit.left_out
    for kind, treatment in _TREATMENT.items():
        if files := [file for file in audit.kinds if audit.kinds[file] is kind]:
            subject = files[0] if len(files) == 1 else f"each of {some_of(files)}"
            lines.append(f"took {subject} for {kind.value}: {treatment}")
    if named := sum(entry.hosts in audit.revealed for entry in audit.entries):
        lines.append(f"named {plural(named, 'hashed entry', 'hashed entries')}")
    if audit.unnamed:
        unnamed = plural(audit.unnamed, "hashed entry", "hashed entries")
        unasked = "" if audit.servers is None else ", so not every server was asked"
        lines.append(f"cannot tell the host of {unnamed}{unasked}; {HOW_TO_NAME}")
    if fixable := sum(finding.is_fixable for finding in audit.findings):
        lines.append(f"--fix can clear {plural(fixable, 'finding')}, and shows its changes first")
    return lines


def audit_json(audit: Audit) -> str:
    """The findings and the entries, each by file and line."""
    keys = keys_json([entry.key for entry in audit.entries])
    return document(
        files=list(map(unicode, audit.files)),
        kinds={
            unicode(file): kind.name.lower().replace("_", "-") for file, kind in audit.kinds.items()
        },
        summary={
            "entries": len(audit.entries),
            **{f"{severity}s": count for severity, count in audit.counts.items()},
            "cannot_tell": audit.unnamed,
            "servers": audit.servers,
            "left_out": list(map(unicode, audit.left_out)),
        },
        findings=list(map(_finding_json, audit.findings)),
        entries=[
            {
                "file": unicode(entry.file),
                "line": entry.line,
                "marker": entry.marker or None,
                "hosts": unicode(audit.hosts_of(entry)) or None,
                "hashed": is_hashed(entry.hosts),
                **key,
            }
            for entry, key in zip(audit.entries, keys, strict=True)
        ],
    )


def _finding_json(finding: Finding) -> Json:
    return {
        "rule": finding.rule,
        "severity": finding.severity,
        "file": unicode(finding.file),
        "line": finding.line,
        "message": unicode(finding.message),
        "remedy": unicode(finding.remedy),
        "command": unicode(finding.command),
        "hosts": list(map(unicode, finding.hosts)),
        "action": finding.action.kind,
        "related": [
            {"file": unicode(r.file), "line": r.line, "note": r.note} for r in finding.related
        ],
        "keys": [
            {"caption": unicode(each.caption), **(key_json(each.key) or {})}
            for each in finding.pair or ()
        ],
    }


class Section(NamedTuple):
    """One host's findings, or those of several hosts that all have the same one problem."""

    hosts: list[HostFindings]

    @property
    def findings(self) -> list[Finding]:
        """Worst first."""
        return [finding for host in self.hosts for finding in host.findings]

    @property
    def title(self) -> str:
        """The names that the user types. A lone host also gets its names in known_hosts."""
        first = self.hosts[0]
        if len(self.hosts) == 1 and first.aliases:
            return f"{some_of(first.aliases)} ({some_of(_shown_names(first))})"
        names = [name for host in self.hosts for name in host.aliases or _shown_names(host)]
        return some_of(names) if names else ""


class RemedyGroup(NamedTuple):
    """Findings that one piece of advice covers, and the commands for them."""

    findings: list[Finding]
    remedies: list[Remedy]


def sections(audit: Audit) -> list[Section]:
    """Worst first."""
    alike: dict[Hashable, list[HostFindings]] = defaultdict(list)
    for rank, host in enumerate(by_host(audit)):
        problems = {(finding.rule, finding.advice, finding.purpose) for finding in host.findings}
        has_pictures = any(has_open_choice(finding) for finding in host.findings)
        # A line without a host must not stand under another host's name.
        kind = rank if has_pictures or len(problems) > 1 else (problems.pop(), bool(host.hosts))
        alike[kind].append(host)
    return [Section(hosts) for hosts in alike.values()]


def has_open_choice(finding: Finding) -> bool:
    """Whether two keys compete, and the server has not settled which of them is to go."""
    return finding.pair is not None and finding.action.key is None


def _shown_names(host: HostFindings) -> list[str]:
    names = (name for name in host.hosts if not is_hashed(name))
    return [name if is_literal(name) else f"hosts that match {name}" for name in names]


def remedies(findings: Sequence[Finding]) -> list[RemedyGroup]:
    """Findings go together if they have the same advice, or if one command mends them all."""
    groups: dict[Hashable, list[Finding]] = defaultdict(list)
    group_of_command: dict[tuple[str, ...], Hashable] = {}
    for finding in findings:
        group: Hashable = (finding.advice, finding.purpose)
        # One --fix makes many different changes, so its command tells nothing.
        if finding.action.kind not in (ActionKind.NONE, ActionKind.FIX):
            group = group_of_command.setdefault(finding.next_step.command, group)
        groups[group].append(finding)
    return list(map(_remedy, groups.values()))


def _remedy(findings: list[Finding]) -> RemedyGroup:
    first = findings[0]
    removals = [
        finding.action
        for finding in findings
        if finding.action.kind is ActionKind.REMOVE_NAMES
        and finding.action.file == first.action.file
    ]
    if len(removals) == len(findings):
        names = dict.fromkeys(name for removal in removals for name in removal.names)
        if remedy := remedy_for(first.advice, first.action._replace(names=tuple(names))):
            return RemedyGroup(findings, [remedy])
    commands = dict.fromkeys(finding.next_step.command for finding in findings)
    return RemedyGroup(findings, [first.next_step._replace(command=each) for each in commands])


def audit_text(audit: Audit, paint: Paint, *, art: bool = True) -> str:
    """Worst first and by host. Without `art`, each finding is one line that ends in its command."""
    report = _AuditText(audit, paint)
    return lay_out(report.in_full() if art else report.in_brief(), paint)


class _AuditText:
    def __init__(self, audit: Audit, paint: Paint) -> None:
        self._audit = audit
        self._paint = paint
        self._files = tuple(dict.fromkeys([*audit.files, *(f.file for f in audit.findings)]))
        self._files_with_spaces = tuple(file for file in self._files if " " in file)
        # On a terminal a file goes by its last name, if that is its alone. A pipe gets the path.
        uses = Counter(map(os.path.basename, self._files))
        self._short_names = {
            file: os.path.basename(file)
            for file in self._files
            if paint.is_terminal and uses[os.path.basename(file)] == 1
        }

    def in_brief(self) -> list[Row]:
        """One message a finding, and the summary."""
        rows: list[Row] = [
            self._message(f"{self._headline(finding)}; run:", finding.next_step.command)
            for finding in worst_first(self._audit)
        ]
        return rows + self._summary()

    def in_full(self) -> list[Row]:
        """The sections, the summary, and what to do next."""
        rows: list[Row] = []
        all_sections = sections(self._audit)
        for section in all_sections:
            rows += [*self._section(section), ""]
        is_long = len(rows) > _LONG_REPORT and len(all_sections) > 1
        rows += self._summary()
        if is_long:
            rows += self._first_step(all_sections[0])
        return rows

    def _section(self, section: Section) -> list[Row]:
        findings, rows = section.findings, list[Row]()
        # In a section of several hosts, each finding must say which host it is about.
        labels = {
            finding: host.aliases[0] if host.aliases else finding.host
            for host in section.hosts
            for finding in host.findings
            if len(section.hosts) > 1
        }
        if section.title:
            rows.append(self._message(self._paint(section.title, "strong")))
        # The pictures of one pair are enough to show that a host's keys differ.
        pictured = next(filter(has_open_choice, findings), None)
        for remedy in remedies(findings):
            for first, *repeats in _alike(remedy.findings):
                headline = self._headline(first, labels.get(first, ""))
                details = [*self._related(first), *_likewise(repeats, labels)]
                rows += self._with_details(headline, details)
                if first is pictured and first.pair:
                    rows += self._pictures(first.pair)
            rows += nested(self._remedy(remedy))
        return rows

    def _headline(self, finding: Finding, label: str = "") -> str:
        paint, message = self._paint, finding.message
        # A label such as `web` adds nothing to a message that starts with `web.example.org`.
        if label and label not in message.split() and not message.startswith(f"{label}."):
            message = f"{label}: {message}"
        place = paint(self._place(finding.file, finding.line), "strong")
        severity = paint(finding.severity, finding.severity)
        return f"{place}: {severity}: {paint(message)} [{finding.rule}]"

    def _with_details(self, headline: str, details: Sequence[str]) -> list[Row]:
        """On a terminal they fill the headline's last row. A pipe gets a line for each."""
        if details and self._paint.is_terminal:
            return [self._message(f"{headline}; {self._paint('; '.join(details))}")]
        below = (self._message(self._paint(detail)) for detail in details)
        return [self._message(headline), *nested(below)]

    def _related(self, finding: Finding) -> list[str]:
        places: dict[str, list[str]] = defaultdict(list)
        for related in finding.related:
            is_near = self._paint.is_terminal and related.file == finding.file
            place = f"line {related.line}" if is_near else self._place(related.file, related.line)
            places[related.note].append(place)
        return [f"{', '.join(lines)}: {note}" for note, lines in places.items()]

    def _pictures(self, pair: tuple[Shown, Shown]) -> list[Row]:
        left, right = (
            (self._place(each.file, each.line) if each.file else each.caption, each.key)
            for each in pair
        )
        first, second, *pictures = keys_side_by_side(left, right, "sha256", self._paint)
        return [self._message(first), self._message(second), *nested(pictures)]

    def _remedy(self, group: RemedyGroup) -> list[Row]:
        first, *others = group.remedies
        if group.findings[0].is_fixable:
            # The summary gives that command, once.
            return [self._message(self._paint(f"remedy: {first.text}; --fix can {first.purpose}"))]
        rows: list[Row] = [self._message(self._paint(f"remedy: {first.sentence}"), first.command)]
        if len(others) < _MAX_COMMANDS:
            return rows + nested(nested(Message("", other.command) for other in others))
        return [*rows, Message(f"--no-art lists the commands for the other {len(others):,}")]

    def _summary(self) -> list[Row]:
        paint = self._paint
        headline, *notes = summary(self._audit)
        rows: list[Row] = [self._message(paint(headline, "good" if self._audit.ok else "strong"))]
        rows += [self._message(paint(note)) for note in notes]
        if fixable := [finding for finding in self._audit.findings if finding.is_fixable]:
            # The last note of the summary is about --fix.
            rows[-1] = self._message(paint(f"{notes[-1]}:"), fixable[0].next_step.command)
        return rows

    def _first_step(self, worst: Section) -> list[Row]:
        rows: list[Row] = []
        if tidy := self._audit.tidy:
            rows.append(Message(tidy.sentence, tidy.command))
        finding = worst.findings[0]
        subject = worst.title or self._place(finding.file, finding.line)
        start = self._paint(f"start with {subject}", "strong")
        advice = self._paint(f"[{finding.rule}]: {finding.next_step.sentence}")
        return [*rows, self._message(f"{start} {advice}", finding.next_step.command)]

    def _message(self, text: str, command: Sequence[str] = ()) -> Message:
        return Message(text, command, keep_whole=self._files_with_spaces)

    def _place(self, file: str, line: int) -> str:
        return f"{self._short_names.get(file, file)}:{line}"


def _likewise(repeats: Sequence[Finding], labels: Mapping[Finding, str]) -> list[str]:
    """Every further host is named. Bare line numbers are only counted."""
    if not repeats:
        return []
    if any(map(labels.get, repeats)):
        text = ", ".join(f"{labels[each]} (line {each.line})".lstrip() for each in repeats)
    else:
        numbers = some_of([str(each.line) for each in repeats])
        text = f"line {numbers}" if len(repeats) == 1 else f"lines {numbers}"
    return [f"likewise: {text}"]


def _alike(findings: Sequence[Finding]) -> list[list[Finding]]:
    """Findings that would read alike but for their hosts and line numbers, taken together."""
    groups: dict[Hashable, list[Finding]] = defaultdict(list)
    for finding in findings:
        names = {finding.host, *finding.hosts}
        wording = tuple(word for word in finding.message.split() if word not in names)
        groups[finding.file, finding.severity, wording].append(finding)
    return list(groups.values())
