"""`check --pin`: writing the pins of a whole run, where one host's failure stops no other."""

from collections import defaultdict
from collections.abc import Sequence

from sshart.edit.inputs import EditInputs, EditRequest
from sshart.edit.pin import HostPins, draft_pins, pin_request
from sshart.edit.plan import Edit
from sshart.edit.session import EditSession
from sshart.errors import EditError, SshartError
from sshart.remedy import Remedy
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import Target
from sshart.ssh_config.view import SshView
from sshart.status import Status
from sshart.system.threads import Watch
from sshart.verify.verdict import ClaimCheck, HostCheck


class Pinner:
    """Plans all the hosts first, and writes each file once. A host that fails stops no other."""

    def __init__(self, ssh: Ssh, files: Sequence[str], watch: Watch, *, keep: bool) -> None:
        """Raises an error if the named file is unfit, so that nothing connects in vain."""
        self._view = SshView(ssh, workers=watch.workers)
        self._files = files
        self._watch = watch
        self._keep = keep
        # The hosts for which a file could not be written.
        self._errors: dict[Target, SshartError] = {}
        # What was written for each host.
        self._notes: dict[Target, list[str]] = defaultdict(list)
        # What the latest drafting does for each host.
        self._pins: dict[Target, HostPins] = {}
        for file in files[:1]:
            EditSession(EditInputs(self._view, EditRequest(files))).draft(file)

    def pin(
        self, checks: Sequence[ClaimCheck], jobs: int, *, is_alone: bool
    ) -> dict[Target, HostCheck]:
        """Pin those that matched. For a lone target, a file that cannot be edited is an error."""

        def draft(session: EditSession) -> None:
            # A host whose file could not be written is drafted as one that did not match.
            hosts = [h._replace(keys=()) if h.check.target in self._errors else h for h in checks]
            self._pins = draft_pins(session, hosts, self._watch, jobs, keep=self._keep)

        watch, edit = self._watch, None
        if not watch.interrupted:
            with watch.catching():
                request = pin_request(checks, self._files, "check --pin")
                edit = Edit(self._view, request, draft, is_previewed=False, is_per_host=True)
        if edit is None or watch.interrupted:
            return {each.check.target: _interrupted(each) for each in checks}
        with watch.shielding():
            self._write(edit)
        self._errors |= {target: pins.error for target, pins in self._pins.items() if pins.error}
        if is_alone and self._errors and not self._notes:
            raise next(iter(self._errors.values()))
        return {each.check.target: self._result(each, edit) for each in checks}

    def _write(self, edit: Edit) -> None:
        tried: set[str] = set()
        while fix := next((fix for fix in edit.plan.fixes if fix.file not in tried), None):
            tried.add(fix.file)
            try:
                backup = fix.apply()
            except EditError as error:
                # A host whose new key cannot be added must lose no key in another file.
                self._errors |= dict.fromkeys(self._notes_for(fix.file), error)
                edit.plan_again()
                continue
            for target, notes in self._notes_for(fix.file).items():
                self._notes[target] += notes
                if backup:
                    self._notes[target].append(f"the file as it was is in {backup}")

    def _notes_for(self, file: str) -> dict[Target, list[str]]:
        notes = defaultdict(list)
        for target, pins in self._pins.items():
            for each, note in pins.written:
                if each == file:
                    notes[target].append(note)
        return notes

    def _result(self, claim_check: ClaimCheck, edit: Edit) -> HostCheck:
        target = claim_check.check.target
        result = claim_check.check._replace(scan=claim_check.scanner.scan).noting(
            *self._notes.get(target, ())
        )
        if not claim_check.keys:
            return result
        if error := self._errors.get(target):
            return _not_pinned(result, str(error), error.remedy)
        if refusal := edit.session.left_out.get(result.scan.name):
            result = _not_pinned(result, refusal.reason, refusal.remedy)
            if refusal.revoked_key:
                key, entry = refusal.revoked_key, refusal.entry
                return result._replace(status=Status.REVOKED, key=key, entry=entry)
            return result
        if edit.plan.refusals:
            return _not_pinned(result, edit.plan.refusals[0], edit.plan.remedy)
        pins = self._pins[target]
        result = result.noting(*pins.notes)
        if pins.other_names:
            result = result.noting(pins.other_names)
        return result._replace(remedy=pins.remedy or result.remedy)


def _not_pinned(result: HostCheck, cause: str, remedy: Remedy) -> HostCheck:
    return result._replace(
        status=Status.NOT_PINNED, reason=f"{result.reason}, but {cause}", remedy=remedy
    )


def _interrupted(claim_check: ClaimCheck) -> HostCheck:
    return (
        _not_pinned(claim_check.check, "the run was interrupted", Remedy())
        if claim_check.keys
        else claim_check.check
    )
