"""Saving the keys that a program changed in memory, as paramiko's `save_host_keys` is used."""

from collections.abc import Callable, Collection, Sequence
from functools import partial
from typing import NamedTuple

from sshart.edit.aim import AllowedChange, Goal
from sshart.edit.inputs import EditRequest
from sshart.edit.key_changes import remove_names
from sshart.edit.plan import Edit
from sshart.edit.session import EditSession, refuse_other_encodings, refuse_other_files
from sshart.known_hosts.document import Document
from sshart.known_hosts.draft import Draft
from sshart.known_hosts.lines import REVOKED, Entry
from sshart.ssh_config.view import SshView
from sshart.system.editor import Backup
from sshart.trust.effect import TrustedKey

_RULE = "save"
_LONGEST_PLACEHOLDER = 200


class KeyChanges(NamedTuple):
    """What a program wants changed in one file."""

    # Entries of the file, each with the names to take off it.
    removed: Sequence[tuple[Entry, Collection[str]]] = ()
    # An entry whose line is 0 was made in code. Any other was read from some file.
    added: Sequence[Entry] = ()


def save_keys(path: str, changes: Callable[[Document], KeyChanges]) -> None:
    """Write the changes, which are asked for again if the file changes meanwhile. No ssh is run."""
    edit = Edit(
        SshView.without_ssh(),
        EditRequest([path], "save_host_keys", names=None),
        partial(_draft_save, path=path, changes=changes),
        is_previewed=False,
        backup=Backup.IF_POSSIBLE,
    )
    edit.plan.apply()


def _draft_save(session: EditSession, path: str, changes: Callable[[Document], KeyChanges]) -> None:
    known, document = session.inputs.known([path]), session.inputs.document(path)
    if not _is_placeholder(document):
        refuse_other_files(document)
    refuse_other_encodings(document)
    draft = session.drafts[document.name] = Draft(document)
    removed, added = changes(document)
    for entry, names in removed:
        remove_names(session, draft, known, entry, names, _RULE)
        if entry.marker == REVOKED or any(name.startswith("!") for name in names):
            session.allow(AllowedChange("*", gains=True, key=entry.key.plain()))
    for entry in added:
        draft.append([f"{entry.marker} {entry.hosts} {entry.key} {entry.comment}".strip()], _RULE)
        for name in known.patterns(entry):
            # A port's first line ends its trust in the keys of port 22.
            session.allow(AllowedChange(name, gains=False))
            if not entry.line and entry.marker != REVOKED:
                session.require(Goal(name, TrustedKey.of(entry)))
        # A line from another file brings no new key, and a revocation only moves its own key.
        if entry.line or entry.marker == REVOKED:
            session.allow(AllowedChange("*", entry.marker != REVOKED, entry.key.plain()))


def _is_placeholder(document: Document) -> bool:
    """One short line without a key, such as `{}`, which deployments put in a file yet to fill."""
    lines = [document.line(skipped.line) for skipped in document.skipped]
    is_short = len(lines) == 1 and len(lines[0]) <= _LONGEST_PLACEHOLDER
    return is_short and not document.entries and not document.is_binary and "AAAA" not in lines[0]
