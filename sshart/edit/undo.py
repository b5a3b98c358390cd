"""`hosts undo`: restoring the backup, with the lines that were appended since."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime

from sshart.audit.bad_keys import is_leaked
from sshart.edit.aim import Allowance, Refusal
from sshart.edit.session import EditSession, refuse_private_key
from sshart.errors import EditError
from sshart.known_hosts.document import Document
from sshart.known_hosts.draft import Rewrite
from sshart.known_hosts.lines import REVOKED
from sshart.known_hosts.names import shown
from sshart.remedy import Remedy, as_argument
from sshart.ssh_config.file_cache import each_once
from sshart.ssh_config.view import SshView
from sshart.system.history import History, PastEdit
from sshart.trust.effect import Effect

_RULE = "undo"


def latest_edit(view: SshView, named: Sequence[str]) -> dict[str, PastEdit]:
    """Each file that the latest edit changed. Raises EditError if there is no edit."""
    files = view.files_or_default(named)
    if not named:
        # A file that has been deleted since still has its backups.
        files += [path for paths in view.configured_files.user for path in paths]
    edits = {file: edit for file in each_once(files) if (edit := History(file).latest_edit())}
    if not edits:
        hint = "" if named else "for another file, name it with --known-hosts"
        raise EditError("there is no edit to undo", hint)
    latest = max(edit.time for edit in edits.values())
    return {file: edit for file, edit in edits.items() if edit.time == latest}


def draft_undo(session: EditSession, edits: Mapping[str, PastEdit]) -> None:
    """Take an edit back, in every file that it changed."""
    for file, edit in edits.items():
        session.source_notes = [f"this reverses {_described(edit)}"]
        document = session.document(file)
        text = edit.taken_back(document.text)
        if text is None:
            session.source_notes = ()
            session.refusals.append(_refusal(file, edit))
            continue
        refuse_private_key(document)
        session.drafts[document.name] = Rewrite(document, text, _RULE)
        effect = session.effect([file])
        _allow_the_reverse(session, effect)
        session.shortfalls += _keys_learnt_since(effect, Document(file, edit.before))


def _keys_learnt_since(effect: Effect, backup: Document) -> Iterator[str]:
    """Under UpdateHostKeys, one login with a pinned key has ssh append the host's other keys."""
    old_keys = {entry.key for entry in backup.entries}
    for name in dict.fromkeys(line.pattern for line in effect.removed if not line.marker):
        for entry in effect.after.trusting(name):
            if entry.line > len(backup.lines) and entry.key not in old_keys:
                yield (
                    f"{shown(name)} keeps the {entry.key.label} key that was added later, at "
                    f"{entry.place}; remove it with `sshart hosts remove FILE:LINE`"
                )


def _allow_the_reverse(session: EditSession, effect: Effect) -> None:
    """What the edit did to each name may be reversed, with what follows for the hosts under it."""
    for marker, key, name, negated in (*effect.removed, *effect.added):
        for gains in (True, False):
            if marker == REVOKED:
                session.allowances.append(Allowance("*", gains, key.plain()))
            else:
                session.allowances += [Allowance(each, gains) for each in (name, *negated)]
        if is_leaked(key):
            session.notes.append("this edit dealt with a leaked key; `sshart audit` reports it")


def _described(edit: PastEdit) -> str:
    made = datetime.fromtimestamp(edit.time // 10**9).astimezone()
    command = f"`{edit.record.command}`" if edit.record and edit.record.command else "the edit"
    return f"{command} of {made:%Y-%m-%d %H:%M:%S %Z}"


def _refusal(file: str, edit: PastEdit) -> Refusal:
    if edit.record is None:
        reason = f"{file}: nothing records what {_described(edit)} changed"
    else:
        reason = f"{file}: lines were changed or deleted after {_described(edit)}"
    if not edit.backup:
        return Refusal(
            "", reason, Remedy("that edit made the file, so there is no copy to restore")
        )
    advice = f"{edit.backup} is the file from before that edit. To lose all changes since, run:"
    return Refusal("", reason, Remedy(advice, ("cp", edit.backup, as_argument(file))))
