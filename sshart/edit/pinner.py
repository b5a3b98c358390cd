"""`check --pin`: writing the pins of a whole run, where one host's failure stops no other."""

from collections import defaultdict
from collections.abc import Sequence

from sshart.edit.pin import HostPins, draft_pins, pin_request, refuse_unfit_file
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
        """Prepare to pin into the first of `files`, or into ssh's own files if none is named.

        Raises an error at once if the named file may not be edited, so that no server is contacted
        in vain. With `keep`, no old key is removed.
        """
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
        refuse_unfit_file(self._view, files)

    def pin(
        self, checks: Sequence[ClaimCheck], jobs: int, *, is_alone: bool
    ) -> dict[Target, HostCheck]:
        """Pin the keys of each host that matched its claim, and return every host's final result.

        A host that cannot be pinned gets a result that says so. But if it `is_alone` in the run and
        no file could be written, the error is raised. Ctrl-C during planning pins nothing, and
        during writing it waits until all files are written.
        """

        def draft(session: EditSession) -> None:
            """Draft the pins. A host whose file could not be written counts as not matched."""
            hosts = [h._replace(keys=()) if h.check.target in self._errors else h for h in checks]
            self._pins = draft_pins(session, hosts, self._watch, jobs, keep=self._keep)

        watch, edit = self._watch, None
        if not watch.interrupted:
            # Ctrl-C ends this block early, and `watch` is told of it.
            with watch.catching():
                request = pin_request(checks, self._files, "check --pin")
                edit = Edit(self._view, request, draft, is_previewed=False, is_per_host=True)
        if edit is None or watch.interrupted:
            return {each.check.target: _interrupted(each) for each in checks}
        with watch.shielding():
            self._write(edit)
        self._errors |= {target: pins.error for target, pins in self._pins.items() if pins.error}
        # `_notes` is empty if nothing was written for any host.
        if is_alone and self._errors and not self._notes:
            raise next(iter(self._errors.values()))
        return {each.check.target: self._result(each, edit) for each in checks}

    def _write(self, edit: Edit) -> None:
        """Write each file of the plan once, and record each host's notes or its error.

        The plan may be made anew on the way, so the next file is always taken from the latest one.
        """
        tried: set[str] = set()
        while fix := next((fix for fix in edit.plan.fixes if fix.file not in tried), None):
            tried.add(fix.file)
            try:
                backup = fix.apply()
            except EditError as error:
                # A host whose new key cannot be added must lose no key in another file, so the
                # rest of the edit is planned again without the hosts of this file.
                self._errors |= dict.fromkeys(self._notes_for(fix.file), error)
                edit.plan_again()
                continue
            for target, notes in self._notes_for(fix.file).items():
                self._notes[target] += notes
                if backup:
                    self._notes[target].append(f"the file as it was is in {backup}")

    def _notes_for(self, file: str) -> dict[Target, list[str]]:
        """Return, for each host whose pins change this file, the notes on those changes."""
        notes = defaultdict(list)
        for target, pins in self._pins.items():
            for written_file, note in pins.written:
                if written_file == file:
                    notes[target].append(note)
        return notes

    def _result(self, claim_check: ClaimCheck, edit: Edit) -> HostCheck:
        """Return a host's check, updated with the outcome of pinning it.

        A host that did not match keeps its status. One that matched becomes NOT_PINNED if its file
        could not be written or the edit was refused, or REVOKED if its key is revoked.
        """
        target = claim_check.check.target
        # Drafting may have fetched more keys, so the scanner has the fuller scan.
        result = claim_check.check._replace(scan=claim_check.scanner.scan)
        result = result.noting(*self._notes.get(target, ()))
        # `keys` has the expected keys that the server proved, so it is empty without a match.
        if not claim_check.keys:
            return result
        if error := self._errors.get(target):
            return _not_pinned(result, str(error), error.remedy)
        # This host was refused, and the edit went on without it.
        if refusal := edit.session.left_out.get(result.scan.name):
            result = _not_pinned(result, refusal.reason, refusal.remedy)
            if refusal.revoked_key:
                key, entry = refusal.revoked_key, refusal.entry
                return result._replace(status=Status.REVOKED, key=key, entry=entry)
            return result
        # The edit was refused as a whole.
        if edit.plan.refusals:
            return _not_pinned(result, edit.plan.refusals[0], edit.plan.remedy)
        pins = self._pins[target]
        result = result.noting(*pins.notes)
        if pins.other_names:
            result = result.noting(pins.other_names)
        return result._replace(remedy=pins.remedy or result.remedy)


def _not_pinned(result: HostCheck, cause: str, remedy: Remedy) -> HostCheck:
    """Return the result for a host that matched, but was not pinned because of `cause`."""
    return result._replace(
        status=Status.NOT_PINNED, reason=f"{result.reason}, but {cause}", remedy=remedy
    )


def _interrupted(claim_check: ClaimCheck) -> HostCheck:
    """Return a host's result after Ctrl-C: NOT_PINNED if it had matched, and else unchanged."""
    # `keys` has the expected keys that the server proved, so it is empty without a match.
    if not claim_check.keys:
        return claim_check.check
    return _not_pinned(claim_check.check, "the run was interrupted", Remedy())
