"""One drafting of an edit: the new text of each file, and what is to be said about it."""

import os
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from sshart.audit.actions import fix_command
from sshart.edit.aim import Aim, AllowedChange, Goal, Refusal
from sshart.edit.inputs import EditInputs
from sshart.errors import EditError, InputError, SshartError
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.document import Document, entries_in
from sshart.known_hosts.draft import Draft
from sshart.known_hosts.kind import Kind, kind_of
from sshart.known_hosts.lines import Entry, split_lines
from sshart.known_hosts.names import HashedName, is_hashed
from sshart.known_hosts.places import described
from sshart.remedy import Remedy, editor_command
from sshart.ssh_config.view import HostFiles
from sshart.text import STDIN
from sshart.trust.effect import Effect, TrustChange


@dataclass
class EditReport:
    """What a drafting has to tell the user. It goes into the Plan."""

    # Why the edit must not be made.
    refusals: list[Refusal] = field(default_factory=list)
    # What the edit cannot achieve, though the rest of it is worth making.
    shortfalls: list[str] = field(default_factory=list)
    # Where the new keys came from. This is said even if they are refused, unlike the other notes.
    source_notes: Sequence[str] = ()
    notes: list[str] = field(default_factory=list)
    # The hosts, as ssh_config names them, whose kept pins ssh would delete at the next login.
    hosts_that_lose_pins: list[str] = field(default_factory=list)
    # For an undo: the lines that stay, and that ssh may have learnt through an undone pin.
    later_lines: list[Entry] = field(default_factory=list)
    # For a revocation: the hosts to which ssh connects whatever the files say. They lose no trust.
    unchecked_hosts: set[str] = field(default_factory=set)
    # For a revocation: the changes for hosts that no line names, and only a certificate does.
    changes_by_certificate: list[TrustChange] = field(default_factory=list)


class EditSession:
    """An edit that is being drafted. Nothing here writes a file.

    A drafting function reads `inputs`, and produces three things. It changes the `drafts` of files,
    it states its aim with `require` and `allow`, and it adds to the `report`.
    """

    def __init__(self, inputs: EditInputs, left_out: Mapping[str, Refusal] | None = None) -> None:
        """Start with no drafts, an empty aim and an empty report.

        `left_out` has the hosts that an earlier drafting refused, which this one skips.
        """
        self.inputs = inputs
        self.left_out = left_out or {}
        self.drafts: dict[str, Draft] = {}
        self.report = EditReport()
        self._goals: list[Goal] = []
        self._allowed_changes: list[AllowedChange] = []
        # The name behind each hashed field that this edit has made.
        self._new_hashes: dict[str, str] = {}

    def require(self, *goals: Goal) -> None:
        """State that the edit fails unless ssh accepts, or refuses, these keys afterwards."""
        self._goals += goals

    def allow(self, *changes: AllowedChange) -> None:
        """State that these changes of trust may come with the edit. Any other refuses it."""
        self._allowed_changes += changes

    @property
    def aim(self) -> Aim:
        """The goals and the allowed changes of trust that have been stated so far."""
        return Aim(tuple(dict.fromkeys(self._goals)), tuple(dict.fromkeys(self._allowed_changes)))

    def draft(self, path: str) -> Draft:
        """Return the file's draft. Raises an error if the file may not be edited."""
        if path == "-":
            raise EditError("stdin cannot be edited", "give --known-hosts a file")
        if os.path.exists(path) and not os.path.isfile(path):
            raise EditError(f"{path}: not a regular file, so it cannot be edited")
        document = self.inputs.document(path)
        if document.name not in self.drafts:
            self.inputs.refuse_unreadable([path])
            refuse_other_files(document)
            refuse_other_encodings(document)
            self.drafts[document.name] = Draft(document)
        return self.drafts[document.name]

    def first_draft(self, files: HostFiles) -> Draft:
        """Return the draft of a host's first file, which is where ssh too puts its new keys."""
        if not files.own:
            raise EditError("ssh_config names no UserKnownHostsFile", "name one with --known-hosts")
        return self.draft(files.own[0])

    def own_draft(self, files: HostFiles, file: str) -> Draft | None:
        """Return the draft of `file`, or None if that is a global file or may not be edited."""
        if any(self.inputs.document(path).name == file for path in files.own):
            try:
                return self.draft(file)
            except SshartError:
                return None
        return None

    def refuse_unfit_named_files(self) -> None:
        """Raise an error if a file that the user named is missing, or may not be edited."""
        for path in self.inputs.named_files:
            self.draft(path)
            if not os.path.exists(path):
                raise InputError(f"{path}: no such file")

    def effect(self, files: Sequence[str]) -> Effect:
        """Return the entries of these files before the edit, and as the drafts now have them."""
        before = self.inputs.known(files)
        drafts = {name: draft for name, draft in self.drafts.items() if draft.has_changes}
        if drafts.keys().isdisjoint(before.documents):
            return Effect(before, before)
        entries: list[Entry] = []
        for name, document in before.documents.items():
            entries += drafts[name].entries if name in drafts else document.entries
        # `revealed` adds the names behind the hashed lines that this edit has made.
        names = self.inputs.hashed_names._replace(names=self.revealed)
        return Effect(before, KnownHosts(names=names, entries=entries))

    def hash(self, name: str) -> str:
        """Return a new hashed host field for the name, and remember whose it is."""
        hashed = str(HashedName.of(name))
        self._new_hashes[hashed] = name
        return hashed

    def learn(self, revealed: Mapping[str, str]) -> None:
        """Remember the names behind the hashed fields that another session has made."""
        self._new_hashes |= revealed

    @property
    def revealed(self) -> Mapping[str, str]:
        """The name behind each hashed field that has a known one, the edit's new fields too."""
        return {**self.inputs.hashed_names.names, **self._new_hashes}

    def described(self, names: Sequence[str]) -> str:
        """Return the names for a message. A hashed one is given by its line after the edit."""
        entries = []
        if hashes := set(filter(is_hashed, names)):
            for document in self.inputs.documents_read:
                draft = self.drafts.get(document.name)
                text = draft.text if draft else document.text
                entries += _entries_with(hashes, document.name, text)
        return described(names, entries)


def _entries_with(hashes: Collection[str], file: str, text: str) -> list[Entry]:
    """Return the entries of a file's text that have one of these hashed host fields."""
    entries = []
    for number, line in enumerate(split_lines(text), 1):
        # The host field is the first word, or the second after a marker such as `@revoked`.
        if any(word in hashes for word in line.split(None, 2)[:2]):
            entries += entries_in([line], file, number)
    return entries


def refuse_other_files(document: Document) -> None:
    """Raise EditError unless the document is a known_hosts file without a private key in it.

    Editing another kind of file, such as authorized_keys, would ruin it. A file's name is part of
    the evidence, so a link is judged under both its own name and its target's.
    """
    if document.name in ("-", STDIN):
        raise EditError("stdin cannot be edited", "name the file")
    for path in dict.fromkeys([os.path.realpath(document.name), document.name]):
        kind = kind_of(document, path)
        if kind is not Kind.KNOWN_HOSTS:
            hint = "if it is one, take out by hand the lines that `sshart audit` cannot read"
            raise EditError(
                f"{document.name}: not a known_hosts file, but {kind.value}; it is left as it is",
                hint if kind is Kind.UNSURE else "",
            )
    refuse_private_key(document)


def refuse_private_key(document: Document) -> None:
    """Raise EditError if the file holds a private key, since each backup would copy that key."""
    if line := document.private_key_line:
        advice = "delete it by hand, and replace that key if others could read the file:"
        raise EditError(
            f"{document.name}:{line}: a private key was pasted here, so the file is not edited",
            Remedy(advice, editor_command(document.name, line)),
        )


def refuse_other_encodings(document: Document) -> None:
    """Raise EditError if the whole file is in an encoding that ssh cannot read, such as UTF-16.

    A line that was added to such a file would be of no use. `audit --fix` converts the file.
    """
    if document.recoding and document.recoding.is_whole:
        remedy = Remedy("to convert it, run:", fix_command(document.name))
        raise EditError(f"{document.name}: {document.recoding.cause}", remedy)
