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
# A placeholder is as short as `{}`. A long line, such as a whole JSON document, is real content.
_LONGEST_PLACEHOLDER = 200


class KeyChanges(NamedTuple):
    """What a program wants changed in one file."""

    # Entries of the file, each with the names to take off it.
    removed: Sequence[tuple[Entry, Collection[str]]] = ()
    # The entries to append. One whose `line` is 0 was made in code, and any other was read from
    # some file.
    added: Sequence[Entry] = ()


def save_keys(path: str, changes: Callable[[Document], KeyChanges]) -> None:
    """Write a program's changes to the known_hosts file at `path`, without running ssh.

    `changes` is given the file's content, and returns what to remove and add. It is called again if
    the file changes before the write. Raises EditError if the edit is refused.
    """
    edit = Edit(
        SshView.without_ssh(),
        EditRequest([path], "save_host_keys", names=None),
        partial(_draft_save, path=path, changes=changes),
        is_previewed=False,
        backup=Backup.IF_POSSIBLE,
    )
    edit.plan.apply()


def _draft_save(session: EditSession, path: str, changes: Callable[[Document], KeyChanges]) -> None:
    """Draft the program's removals and additions, and state the changes of trust that they mean.

    ssh must accept each key that was made in code, so a leaked or revoked one refuses the edit. The
    file must be known_hosts, or hold only a placeholder such as `{}`.
    """
    known, document = session.inputs.known([path]), session.inputs.document(path)
    if not _is_placeholder(document):
        refuse_other_files(document)
    refuse_other_encodings(document)
    draft = session.drafts[document.name] = Draft(document)
    removed, added = changes(document)
    for entry, names in removed:
        remove_names(session, draft, known, entry, names, _RULE)
        # Without a revocation, or without the `!web` of `*,!web`, hosts may gain the key.
        if entry.marker == REVOKED or any(name.startswith("!") for name in names):
            session.allow(AllowedChange("*", gains=True, key=entry.key.plain()))
    for entry in added:
        draft.append([f"{entry.marker} {entry.hosts} {entry.key} {entry.comment}".strip()], _RULE)
        for name in known.patterns(entry):
            # Once `[web]:2222` has a line of its own, ssh stops accepting the keys of `web` for it.
            session.allow(AllowedChange(name, gains=False))
            # An entry without a line number was made in code.
            if not entry.line and entry.marker != REVOKED:
                session.require(Goal(name, TrustedKey.of(entry)))
        if entry.marker == REVOKED:
            session.allow(AllowedChange("*", gains=False, key=entry.key.plain()))
        elif entry.line:
            # A line that was loaded from another file is only copied, so it sets no goal.
            session.allow(AllowedChange("*", gains=True, key=entry.key.plain()))


def _is_placeholder(document: Document) -> bool:
    """Whether the file holds just one short line without a key, such as `{}` or `placeholder`.

    Deployments put such a line in a file that is yet to be filled. paramiko saves keys there, so
    sshart must too, although the file does not look like known_hosts. A line with `AAAA`, the start
    of every key's base64, is no placeholder.
    """
    lines = [document.line(skipped.line) for skipped in document.skipped]
    is_short = len(lines) == 1 and len(lines[0]) <= _LONGEST_PLACEHOLDER
    return is_short and not document.entries and not document.is_binary and "AAAA" not in lines[0]
