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
    # Whether the whole file is converted, as from UTF-16, and not changed line by line.
    recoded: bool
    # Who gains and who loses trust by the whole edit.
    shifts: Sequence[TrustChange]
    # The name behind each hashed host field whose name is known.
    revealed: Mapping[str, str]
    # What `apply` calls.
    write: Callable[[], str | None]

    def __repr__(self) -> str:
        return f"<Fix {self.file}: {len(self.changes)} changes>"

    def apply(self) -> str | None:
        """Write the file, and return its backup's path, if one was made.

        If the file has changed since it was read, the edit is drafted again on the new text, so
        that lines which others have added are kept.
        """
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
        """The remedy as text: what to do about the refusals or, without any, after the edit."""
        return str(self.remedy)

    @property
    def ok(self) -> bool:
        """Whether applying the plan does all that was asked: nothing is refused or left undone."""
        return not (self.refusals or self.shortfalls)

    def __bool__(self) -> bool:
        return self.ok

    def apply(self) -> list[str | None]:
        """Write each file, and return their backups' paths. Raises EditError for a refused plan."""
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
        """Draft the edit by calling `draft_changes`, check it, and leave the result in `plan`.

        `texts` gives, by path, the text to use for a file in place of what is on disk.

        An edit that `is_previewed` fails if, after a file has changed, it would do more than its
        first plan showed. One that `is_per_host` goes on without the hosts that are refused, where
        any other is refused as a whole. `backup` says what becomes of each file's old text. For an
        undo, `undone_time` is the time of the edit that it takes back.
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
        # `plan` is replaced if a file changes. The first one is kept, to compare later ones with.
        self._preview = self.plan

    def plan_again(self) -> None:
        """Draft and check the edit from the start, and replace `session` and `plan`.

        A per-host edit is drafted over and over, each time without the hosts that have been
        refused, until no further host is refused.
        """
        left_out: dict[str, Refusal] = {}
        while True:
            self.session: EditSession = EditSession(self._read_inputs(self._texts), left_out)
            self._draft_changes(self.session)
            trust_changes, refusals, notes = check_edit(self.session)
            # In reverse, so that each host keeps its first refusal.
            newly_refused = {r.name: r for r in reversed(refusals) if r.name not in left_out}
            if not (self._is_per_host and newly_refused):
                break
            left_out = left_out | newly_refused
        self.plan: Plan = (
            self._refused(refusals) if refusals else self._passed(trust_changes, notes)
        )

    def _refused(self, refusals: Sequence[Refusal]) -> Plan:
        """Return a plan that writes nothing, with each distinct reason and the first remedy."""
        reasons = tuple(dict.fromkeys(refusal.reason for refusal in refusals))
        return Plan(
            notes=self.session.report.source_notes, refusals=reasons, remedy=refusals[0].remedy
        )

    def _passed(self, trust_changes: Sequence[TrustChange], notes: Sequence[str]) -> Plan:
        """Return the plan for an edit that has passed its check, with a Fix for each changed file.

        `trust_changes` and `notes` are what the check found.
        """
        session, revealed, fixes = self.session, self.session.revealed, []
        # A host under `StrictHostKeyChecking no` is not said to lose trust: ssh still connects.
        trust_changes = [
            change
            for change in dict.fromkeys([*trust_changes, *session.report.changes_by_certificate])
            if change.gains or change.name not in session.report.unchecked_hosts
        ]
        for file, draft in session.drafts.items():
            before = draft.original.text
            after = draft.text if draft.has_changes else before
            # An undo that changes nothing must still step back in the history.
            if after != before or self._backup is Backup.UNDO:
                fix = Fix(
                    file=file,
                    before=before,
                    after=after,
                    changes=draft.changes,
                    recoded=draft.is_recoded,
                    shifts=trust_changes,
                    revealed=revealed,
                    write=partial(self._write, file),
                )
                fixes.append(fix)
        # Files with appended lines (line 0) come first. If a new key cannot be written, the old
        # key has then not yet left another file.
        fixes.sort(key=lambda fix: all(change.line for change in fix.changes))
        notes = tuple(dict.fromkeys([*session.report.source_notes, *session.report.notes, *notes]))
        shortfalls = tuple(dict.fromkeys(session.report.shortfalls))
        return Plan(
            fixes,
            trust_changes,
            notes,
            remedy=how_to_keep_pins(session.report.hosts_that_lose_pins),
            shortfalls=shortfalls,
            aim=session.aim,
            later_lines=tuple(session.report.later_lines),
        )

    def _write(self, file: str) -> str | None:
        """Write one file of the edit, and return its backup's path, if one was made.

        If the edit spans several files, all are first tested for being writable, so that it is not
        left half made. A per-host edit skips that test, since its hosts may fail one by one.
        """
        if len(self.plan.fixes) > 1 and not self._is_per_host:
            for fix in self.plan.fixes:
                refuse_if_unwritable(fix.file)
        change = partial(self._edited, file)
        return edit_file(file, change, backup=self._backup, record=self._record)

    def _edited(self, file: str, text: str) -> str:
        """Return the text to write to a file, given the `text` that it has now, under the lock.

        If the file has changed since it was read, the edit is planned again on the new text. Raises
        EditError if it is then refused, or would do more than the user was shown.
        """
        # An undo was planned from the backups without the lock, so they may have moved on too.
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
        # The plan may have the file under another of its paths, or no longer change it at all.
        name = self.session.inputs.document(file).name
        return next((fix.after for fix in self.plan.fixes if fix.file == name), text)


def _does_more(plan: Plan, preview: Plan) -> bool:
    """Whether a new plan goes beyond the preview that the user agreed to.

    It does if it has another change of trust, writes another file, or leaves more undone.
    """
    files, shown_files = ({fix.file for fix in each.fixes} for each in (plan, preview))
    # A plan's `shifts` are its changes of trust, and its `shortfalls` are what it leaves undone.
    is_within = set(plan.shifts) <= set(preview.shifts) and files <= shown_files
    return not is_within or len(plan.shortfalls) > len(preview.shortfalls)


class EditPart(NamedTuple):
    """One of several edits that are made as one."""

    request: EditRequest
    draft_changes: Callable[[EditSession], object]


def draft_in_turn(session: EditSession, parts: Sequence[EditPart]) -> None:
    """Draft several edits as one, so that `hosts tidy` has one preview and one undo.

    Each part is drafted and checked on the files as the part before leaves them. Its changes, notes
    and refusals are then merged into `session`. Only the first part may convert a file's encoding.
    """
    texts = {file: session.inputs.document(file).text for file in session.inputs.all_files.own}
    for part in parts:
        plan = Edit(session.inputs.view, *part, texts=texts).plan
        session.report.refusals += [Refusal("", reason, plan.remedy) for reason in plan.refusals]
        # The whole is checked again, and may make any change of trust that one of its parts may.
        session.allow(*plan.aim.permitted)
        for fix in plan.fixes:
            document = session.inputs.document(fix.file)
            draft = session.drafts.setdefault(document.name, Draft(document, recode=fix.recoded))
            draft.change_again(fix.changes)
            texts[fix.file] = draft.text
            # Keep the names behind any hashed lines that this part has made.
            session.learn(fix.revealed)
        session.report.notes += plan.notes
        session.report.shortfalls += plan.shortfalls
