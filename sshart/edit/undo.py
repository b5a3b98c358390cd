"""`hosts undo`: restoring the backup, with the lines that were appended since.

Some of those lines belong to the edit. After one login with a new pin, ssh appends the server's
other keys (UpdateHostKeys), and would go on trusting the server by those.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime

from sshart.audit.bad_keys import is_leaked
from sshart.edit.aim import AllowedChange, Refusal
from sshart.edit.inputs import EditRequest
from sshart.edit.session import EditSession, refuse_private_key
from sshart.errors import EditError
from sshart.known_hosts.document import Document, entries_in
from sshart.known_hosts.draft import Rewrite
from sshart.known_hosts.lines import REVOKED, Entry, split_lines
from sshart.known_hosts.names import is_hashed
from sshart.known_hosts.places import places
from sshart.remedy import Remedy, as_argument
from sshart.ssh_config.file_cache import each_once, may_be_a_file
from sshart.ssh_config.view import SshView
from sshart.system.history import BACKUP_SUFFIX, History, PastEdit
from sshart.trust.effect import Effect

_RULE = "undo"


def latest_edit(view: SshView, named: Sequence[str]) -> dict[str, PastEdit]:
    """Return sshart's most recent edit, as a record for each file that it changed.

    The `named` files are searched, or else all of ssh's. The files of one edit share its time.
    Raises EditError if there is no edit, or if `hosts hash` has since rewritten or deleted the
    backups.
    """
    files = view.files_or_default(named)
    if not named:
        # A file that has been deleted since still has its backups.
        files += [path for paths in view.configured_files.user for path in paths]
    # This raises an error if a file cannot be read. Its backups may then be out of reach too, and
    # "there is no edit to undo" would be wrong.
    view.file_cache.documents(filter(may_be_a_file, named or view.default_files.own), strict=True)
    edits = {file: edit for file in each_once(files) if (edit := History(file).latest_edit())}
    if not edits:
        hint = "" if named else "for another file, name it with --known-hosts"
        raise EditError("there is no edit to undo", hint)
    latest = max(edit.time for edit in edits.values())
    edits = {file: edit for file, edit in edits.items() if edit.time == latest}
    for file, edit in edits.items():
        # A record is marked final when the backups before it are hashed or deleted.
        if edit.record and edit.record.is_final:
            raise EditError(
                f"{file}: undo cannot go back past {_described(edit)}",
                f"any lines that were removed before it are in {file}{BACKUP_SUFFIX}*, hashed",
            )
    return edits


def undo_request(view: SshView, named: Sequence[str], edits: Mapping[str, PastEdit]) -> EditRequest:
    """Return the request for an undo, which is about the lines in which file and backup differ.

    The lines that only the backup has are incoming, and those that only the file has are touched.
    Hashed names are then worked out for those lines, and not for the whole file.
    """
    incoming, newer_lines = [], set()
    for file, edit in edits.items():
        documents = view.file_cache.documents([file], strict=False)
        lines = documents[0].lines if documents else []
        old_lines = split_lines(edit.before)
        present, old = set(lines), set(old_lines)
        incoming += entries_in([line for line in old_lines if line not in present], file, 0)
        newer_lines |= {(file, number) for number, line in enumerate(lines, 1) if line not in old}
    return EditRequest(
        named, incoming=incoming, is_touched=lambda entry: (entry.file, entry.line) in newer_lines
    )


def draft_undo(
    session: EditSession, edits: Mapping[str, PastEdit], drop: Collection[Entry]
) -> None:
    """Draft each file of the edit as its backup, followed by the lines that were appended since.

    An appended line is removed too if ssh learnt it through a pin that is undone. If that cannot be
    told, the line stays and is reported, unless it is in `drop`. A file that has changed in any
    other way refuses the undo.
    """
    for file, edit in edits.items():
        session.report.source_notes = [f"this reverses {_described(edit)}"]
        document = session.inputs.document(file)
        refuse_private_key(document)
        # The backup and the lines appended since, or None if the file has changed in another way.
        text = edit.taken_back(document.text)
        if text is None:
            session.report.source_notes = ()
            session.report.refusals.append(_refusal(file, edit))
            continue
        session.drafts[document.name] = Rewrite(document, text, _RULE)
        effect = session.effect([file])
        learnt, perhaps_learnt = _keys_learnt_since(effect, edit)
        dropped = {(entry.hosts, entry.key) for entry in drop}
        staying = [entry for entry in perhaps_learnt if (entry.hosts, entry.key) not in dropped]
        if going := {*learnt, *perhaps_learnt}.difference(staying):
            numbers = {entry.line for entry in going}
            lines = [line for n, line in enumerate(split_lines(text), 1) if n not in numbers]
            session.drafts[document.name] = Rewrite(document, "".join(lines), _RULE)
            effect = session.effect([file])
        # Tell the edit's check that the changes of trust on the undone lines are meant.
        _allow_the_reverse(session, effect)
        if staying:
            _report_later_lines(session, document, staying)


def _keys_learnt_since(effect: Effect, edit: PastEdit) -> tuple[list[Entry], list[Entry]]:
    """Return the appended lines that ssh learnt through an undone pin, and those that it may have.

    After a login with a new pin, UpdateHostKeys appends the server's other keys. Such a line is
    recognised by having the pin's name. If both are hashes whose names are unknown, nothing tells
    whether they are for one host, and the line goes in the second list.
    """
    # The names, patterns and hashes of the pins that the undo takes away.
    names = {line.pattern for line in effect.removed if not line.marker}
    if not names:
        return [], []
    known, backup_length = effect.after, len(split_lines(edit.before))
    later = [entry for entry in known.entries if entry.line > backup_length and not entry.marker]
    # UpdateHostKeys adds no key that the file already has under any name, so a later line with such
    # a key came in another way. The lines that the undo brings back do not count here, since they
    # were not in the file when ssh looked.
    present = {(entry.hosts, entry.key) for entry in effect.before.entries}
    older = (entry for entry in known.entries if entry.line <= backup_length)
    old_keys = {entry.key for entry in older if (entry.hosts, entry.key) in present}
    later = [entry for entry in later if entry.key not in old_keys]
    if not later:
        return [], []
    of_those_hosts = {entry for name in names for entry in known.trusting(name)}
    # A line for several hosts, or with a wildcard, was written by hand and is not removed unasked.
    learnt = [e for e in later if e in of_those_hosts and names.issuperset(known.patterns(e))]
    has_unnamed_pin = any(map(is_hashed, names))
    possible = [
        e for e in later if e in of_those_hosts or (has_unnamed_pin and known.is_unnamed(e))
    ]
    return learnt, [entry for entry in possible if entry not in learnt]


def _report_later_lines(session: EditSession, document: Document, lines: Sequence[Entry]) -> None:
    """Warn that ssh may still trust the host by these appended lines, which the undo leaves.

    The report gets the lines as they are numbered now, so that the user can be offered to drop
    them. The message gives their numbers after the undo.
    """
    wanted = {(entry.hosts, entry.key) for entry in lines}
    now = [entry for entry in document.entries if (entry.hosts, entry.key) in wanted]
    session.report.later_lines += now
    after = [e for e in session.drafts[document.name].entries if (e.hosts, e.key) in wanted]
    session.report.shortfalls.append(
        "ssh may still trust the host by keys that were added later. After the undo they are at "
        f"{places(after)}. If they are that host's, remove them with `sshart hosts remove HOST` or "
        "`sshart hosts remove FILE:LINE`"
    )


def _allow_the_reverse(session: EditSession, effect: Effect) -> None:
    """Allow any change of trust for the names on the lines that the undo removes or brings back.

    For a revocation, any host may gain or lose its key. A leaked key on such a line gets a note,
    since the undo may make it trusted again.
    """
    # `negated` has the hosts that a wildcard's line leaves out, such as `db` in `*,!db`.
    for marker, key, name, negated in (*effect.removed, *effect.added):
        for gains in (True, False):
            if marker == REVOKED:
                session.allow(AllowedChange("*", gains, key.plain()))
            else:
                session.allow(*(AllowedChange(each, gains) for each in (name, *negated)))
        if is_leaked(key):
            session.report.notes.append(
                "this edit dealt with a leaked key; `sshart audit` reports it"
            )


def _described(edit: PastEdit) -> str:
    """Return words for a past edit, such as "`hosts add` of 2025-01-31 12:00:00 UTC"."""
    made = datetime.fromtimestamp(edit.time // 10**9).astimezone()
    command = f"`{edit.record.command}`" if edit.record and edit.record.command else "the edit"
    return f"{command} of {made:%Y-%m-%d %H:%M:%S %Z}"


def _refusal(file: str, edit: PastEdit) -> Refusal:
    """Return the refusal for a file whose later changes cannot be told apart from the edit's own.

    Either the edit has no record, or lines were changed or deleted since. If there is a backup, the
    remedy is the `cp` command that restores it whole.
    """
    if edit.record is None:
        reason = f"{file}: nothing records what {_described(edit)} changed"
    else:
        reason = (
            f"{file}: lines were changed or deleted after {_described(edit)}, perhaps by ssh, "
            "which deletes a pin that the server does not list"
        )
    if not edit.backup:
        return Refusal(
            "", reason, Remedy("that edit made the file, so there is no copy to restore")
        )
    advice = f"{edit.backup} is the file from before that edit. To lose all changes since, run:"
    return Refusal("", reason, Remedy(advice, ("cp", edit.backup, as_argument(file))))
