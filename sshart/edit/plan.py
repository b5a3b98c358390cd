"""The one way from drafts to files: plan, check, and write."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import NamedTuple

from sshart.edit.aim import Aim, Refusal
from sshart.edit.check import check_edit
from sshart.edit.inputs import EditInputs, EditRequest
from sshart.edit.logins import how_to_keep_pins
from sshart.edit.session import EditSession
from sshart.errors import EditError
from sshart.known_hosts.draft import Change, Draft
from sshart.known_hosts.lines import Entry
from sshart.remedy import Remedy
from sshart.ssh_config.view import SshView
from sshart.system.editor import Backup, edit_file, refuse_if_unwritable
from sshart.system.history import EditRecord, History
from sshart.trust.effect import TrustChange


class Fix(NamedTuple):
    """What would be done to one file."""

    file: str
    before: str
    after: str
    changes: list[Change]
    # The whole file is saved anew.
    recoded: bool
    # Who gains and who loses trust by the whole edit.
    shifts: Sequence[TrustChange]
    # The name behind each hashed host field that could be told.
    revealed: Mapping[str, str]
    write: Callable[[], str | None]

    def __repr__(self) -> str:
        return f"<Fix {self.file}: {len(self.changes)} changes>"

    def apply(self) -> str | None:
        """Write it, and return the backup's path. Lines that others added since are kept."""
        return self.write()


class Plan(NamedTuple):
    """An edit that has been checked. Nothing is written until `apply()`."""

    fixes: Sequence[Fix] = ()
    # Who gains and who loses trust.
    shifts: Sequence[TrustChange] = ()
    notes: Sequence[str] = ()
    # Why the whole edit is refused; then there are no fixes.
    refusals: Sequence[str] = ()
    # What to do about the refusals or, without any, what to do after the edit.
    remedy: Remedy = Remedy()
    # What it would leave undone. The fixes are still worth writing, but the aim is not met.
    shortfalls: Sequence[str] = ()
    # The changes of trust that it may make.
    aim: Aim = Aim()
    # For an undo: the hashed lines that stay, though ssh may have learnt them through its pins.
    later_lines: Sequence[Entry] = ()

    def __repr__(self) -> str:
        obstacles = [*self.refusals, *self.shortfalls]
        return f"<Plan for {len(self.fixes)} files: {obstacles[0] if obstacles else 'ok'}>"

    @property
    def hint(self) -> str:
        """What to do about the refusals."""
        return str(self.remedy)

    @property
    def ok(self) -> bool:
        """Whether applying it meets its aim."""
        return not (self.refusals or self.shortfalls)

    def __bool__(self) -> bool:
        return self.ok

    def apply(self) -> list[str | None]:
        """Write each file, and return their backups' paths."""
        if self.refusals:
            raise EditError(self.refusals[0], self.remedy)
        return [fix.apply() for fix in self.fixes]


class Edit:
    """One edit. It is drafted again whenever a file turns out to have changed since it was read."""

    def __init__(
        self,
        view: SshView,
        request: EditRequest,
        draft_changes: Callable[[EditSession], object],
        *,
        texts: Mapping[str, str] | None = None,
        is_previewed: bool = True,
        is_per_host: bool = False,
        backup: Backup = Backup.KEEP,
        undone_time: int = 0,
    ) -> None:
        """Draft and check it. `texts` stand in for files, by their paths.

        An edit that `is_previewed` never does more than its first plan showed. One that
        `is_per_host` goes on without the hosts that are refused: see `EditSession.left_out`.
        An undo gives the time of the edit that it takes back.
        """
        self._read_inputs = partial(EditInputs, view, request)
        self._draft_changes = draft_changes
        self._texts = dict(texts or {})
        self._is_previewed = is_previewed
        self._is_per_host = is_per_host
        self._backup = backup
        self._undone_time = undone_time
        self._record = EditRecord(time.time_ns(), command=request.command)
        self.plan_again()
        self._preview = self.plan

    def plan_again(self) -> None:
        """Draft and check it afresh, into `session` and `plan`."""
        left_out: dict[str, Refusal] = {}
        while True:
            self.session: EditSession = EditSession(self._read_inputs(self._texts), left_out)
            self._draft_changes(self.session)
            shifts, refusals, notes = check_edit(self.session)
            newly_refused = {r.name: r for r in reversed(refusals) if r.name not in left_out}
            if not (self._is_per_host and newly_refused):
                break
            left_out = left_out | newly_refused
        self.plan: Plan = self._refused(refusals) if refusals else self._passed(shifts, notes)

    def _refused(self, refusals: Sequence[Refusal]) -> Plan:
        reasons = tuple(dict.fromkeys(refusal.reason for refusal in refusals))
        return Plan(
            notes=self.session.report.source_notes, refusals=reasons, remedy=refusals[0].remedy
        )

    def _passed(self, shifts: Sequence[TrustChange], notes: Sequence[str]) -> Plan:
        session, revealed, fixes = self.session, self.session.revealed, []
        shifts = list(dict.fromkeys([*shifts, *session.report.changes_by_certificate]))
        shifts = [s for s in shifts if s.gains or s.name not in session.report.unchecked_hosts]
        for file, draft in session.drafts.items():
            before, after = draft.original.text, draft.text if draft.has_changes else None
            # An undo that changes nothing must still step back in the history.
            if after not in (None, before) or self._backup is Backup.UNDO:
                fix = Fix(
                    file=file,
                    before=before,
                    after=before if after is None else after,
                    changes=draft.changes,
                    recoded=draft.is_recoded,
                    shifts=shifts,
                    revealed=revealed,
                    write=partial(self._write, file),
                )
                fixes.append(fix)
        # Files that only grow come first: if one cannot be written, no old key has gone yet.
        fixes.sort(key=lambda fix: all(change.line for change in fix.changes))
        notes = tuple(dict.fromkeys([*session.report.source_notes, *session.report.notes, *notes]))
        shortfalls = tuple(dict.fromkeys(session.report.shortfalls))
        return Plan(
            fixes,
            shifts,
            notes,
            remedy=how_to_keep_pins(session.report.hosts_that_lose_pins),
            shortfalls=shortfalls,
            aim=session.aim,
            later_lines=tuple(session.report.later_lines),
        )

    def _write(self, file: str) -> str | None:
        if len(self.plan.fixes) > 1 and not self._is_per_host:
            # Half an edit is worse than none.
            for fix in self.plan.fixes:
                refuse_if_unwritable(fix.file)
        change = partial(self._edited, file)
        return edit_file(file, change, backup=self._backup, record=self._record)

    def _edited(self, file: str, text: str) -> str:
        """The file's new text. This runs under the lock, so a line written a moment ago counts."""
        # An undo also rests on the backups, which it read without the lock.
        if self._backup is Backup.UNDO:
            latest = History(file).latest_edit()
            if latest is None or latest.time != self._undone_time:
                hint = "run the command again"
                raise EditError("another edit or undo was made meanwhile, so this one stops", hint)
        if text != self.session.inputs.document(file).text:
            self._texts[file] = text
            self.plan_again()
        if self.plan.refusals:
            raise EditError(f"{file} changed meanwhile: {self.plan.refusals[0]}", self.plan.remedy)
        if self._is_previewed and _does_more(self.plan, self._preview):
            raise EditError(f"{file}: it changed after it was read", "run the command again")
        name = self.session.inputs.document(file).name
        return next((fix.after for fix in self.plan.fixes if fix.file == name), text)


def _does_more(plan: Plan, preview: Plan) -> bool:
    files, shown_files = ({fix.file for fix in each.fixes} for each in (plan, preview))
    is_within = set(plan.shifts) <= set(preview.shifts) and files <= shown_files
    return not is_within or len(plan.shortfalls) > len(preview.shortfalls)


class EditPart(NamedTuple):
    """One of several edits that are made as one."""

    request: EditRequest
    draft_changes: Callable[[EditSession], object]


def draft_in_turn(session: EditSession, parts: Sequence[EditPart]) -> None:
    """Each part is drafted and checked on the files as the part before leaves them.

    Only the first part may save a whole file anew.
    """
    texts = {file: session.inputs.document(file).text for file in session.inputs.all_files.own}
    for part in parts:
        plan = Edit(session.inputs.view, *part, texts=texts).plan
        session.report.refusals += [Refusal("", reason, plan.remedy) for reason in plan.refusals]
        session.allow(*plan.aim.permitted)
        for fix in plan.fixes:
            document = session.inputs.document(fix.file)
            draft = session.drafts.setdefault(document.name, Draft(document, recode=fix.recoded))
            draft.change_again(fix.changes)
            texts[fix.file] = draft.text
            session.learn(fix.revealed)
        session.report.notes += plan.notes
        session.report.shortfalls += plan.shortfalls
