"""Planning and applying --fix. The plan is worked out in memory until nothing more would change."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from sshart.audit.document import Document, repair_line
from sshart.audit.findings import Finding
from sshart.audit.relation_rules import pinned_by_name
from sshart.audit.survey import Survey, finding
from sshart.errors import EditError
from sshart.known_hosts.guard import refuse_other_files
from sshart.known_hosts.lines import Entry, parse_lines, split_end
from sshart.operations.audit import Auditor
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import Target, parse_targets
from sshart.system.editor import edit_file
from sshart.system.files import STDIN, Source

# One stage at a time, so that no line is dropped for another that is itself about to go.
_STAGES = (
    {"joined-lines"},
    {"unreadable-line", "ssh1-key", "missing-host", "never-matches"},
    {"conflicting-keys"},
    {"leaked-key"},
    {"duplicate"},
)


class Change(NamedTuple):
    line: int
    old: str
    new: tuple[str, ...]
    rules: tuple[str, ...]


class Fix(NamedTuple):
    """What --fix would do to one file."""

    file: str
    before: str
    after: str
    changes: list[Change]
    recoded: bool

    def apply(self) -> str | None:
        """Write it, and return the backup's path. Lines that ssh added since are kept."""
        if self.file == STDIN:
            raise EditError("stdin cannot be fixed", "name the file")

        def change(text: str) -> str:
            if not text.startswith(self.before):
                raise EditError(
                    f"{self.file}: it changed after it was read", "run the command again"
                )
            added = text[len(self.before) :]
            if added and not self.before.endswith(("\n", "\n\0")) and not added.startswith("\n"):
                raise EditError(
                    f"{self.file}: its last line grew after it was read", "run it again"
                )
            return self.after + added

        return edit_file(self.file, change)


def plan_fixes(
    files: Sequence[Source] = (),
    *,
    names: Iterable[str | Target] = (),
    ignore: Collection[str] = (),
    config: Source | None = None,
) -> list[Fix]:
    """A Fix for each file that needs one. Nothing is written until its `apply()`."""
    auditor = Auditor(Ssh(config), parse_targets(names), ignore)
    return plan(auditor, auditor.read(files))


def plan(auditor: Auditor, documents: Sequence[Document]) -> list[Fix]:
    for document in documents:
        refuse_other_files(document.name, "".join(document.lines), unless_it_names_a_host=True)
    # A file whose encoding is to stay as it is cannot be edited line by line.
    frozen = {d.name for d in documents if d.misencoded and auditor.ignores("file-encoding")}
    drafts = {document.name: _Draft(document) for document in documents}
    while True:
        survey = auditor.survey([draft.as_document() for draft in drafts.values()])
        findings = auditor.offline_findings(survey)
        repairs = [f for f in findings if f.repair is not None and not auditor.ignores(f.rule)]
        if any(draft.may_revive for draft in drafts.values()):
            repairs += _keep_rivals_asleep(survey, drafts)
        repairs = [repair for repair in repairs if repair.file not in frozen]
        stage = next((s for s in _STAGES if any(f.rule in s for f in repairs)), None)
        if stage is None:
            break
        for name, draft in drafts.items():
            draft.repair({f.line: f for f in repairs if f.rule in stage and f.file == name})
    fixes = [draft.as_fix() for name, draft in drafts.items() if name not in frozen]
    return [fix for fix in fixes if fix.after != fix.before]


def _keep_rivals_asleep(survey: Survey, drafts: dict[str, "_Draft"]) -> Iterator[Finding]:
    """A repair must not bring back a key for a host that ssh now knows by another of its type."""
    for entries in pinned_by_name(survey).values():
        if len(entries) > 1:
            in_use = [entry.key for entry in entries if drafts[entry.file].was_in_use(entry)]
            names, blobs = {key.name for key in in_use}, {key.blob for key in in_use}
            for entry in entries:
                if entry.key.name in names and entry.key.blob not in blobs:
                    yield finding(
                        "conflicting-keys", entry, "", "", repair=survey.commented_out(entry)
                    )


class _Line(NamedTuple):
    origin: int
    text: str


class _Draft:
    """A file's lines as repaired so far, each with the number of the line that it came from."""

    def __init__(self, document: Document) -> None:
        self._document = document
        self._rules: dict[int, list[str]] = defaultdict(list)
        self.lines = [_Line(number, text) for number, text in enumerate(document.lines, 1)]

    def as_document(self) -> Document:
        return Document(self._document.name, "", [line.text for line in self.lines])

    @cached_property
    def _read_by_ssh(self) -> set[tuple[str, bytes]]:
        records = parse_lines(self._document.raw, "")
        return {(r.hosts, r.key.blob) for r in records if isinstance(r, Entry)}

    @property
    def may_revive(self) -> bool:
        """Whether ssh will read entries here that it does not read now."""
        has_split = any("joined-lines" in rules for rules in self._rules.values())
        return has_split or bool(self._document.misencoded)

    def was_in_use(self, entry: Entry) -> bool:
        return (entry.hosts, entry.key.blob) in self._read_by_ssh

    def repair(self, findings: dict[int, Finding]) -> None:
        repaired = []
        for number, line in enumerate(self.lines, 1):
            found = findings.get(number)
            if found is None or found.repair is None:
                repaired.append(line)
                continue
            self._rules[line.origin].append(found.rule)
            end = split_end(line.text)[1]
            ends = [end if "\n" in end else "\n"] * (len(found.repair) - 1) + [end]
            repaired += [
                _Line(line.origin, repair_line(text) + ending)
                for text, ending in zip(found.repair, ends, strict=False)
            ]
        self.lines = repaired

    def as_fix(self) -> Fix:
        document = self._document
        grown: dict[int, list[str]] = defaultdict(list)
        for line in self.lines:
            if line.origin in self._rules:
                grown[line.origin].append(split_end(line.text)[0])
        changes = [
            Change(
                n, split_end(document.lines[n - 1])[0], tuple(grown[n]), tuple(dict.fromkeys(rules))
            )
            for n, rules in sorted(self._rules.items())
        ]
        after = "".join(line.text for line in self.lines)
        return Fix(document.name, document.raw, after, changes, bool(document.misencoded))
