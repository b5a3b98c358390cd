"""What one edit works on: the files as they are, drafts of those that change, and its aim."""

import os
from collections.abc import Callable, Collection, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from sshart.audit.actions import fix_command
from sshart.edit.aim import Aim, Allowance, Goal, Refusal
from sshart.edit.naming import name_lines
from sshart.errors import EditError, InputError, SshartError
from sshart.keys.key import PublicKey
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.document import Document, entries_in, entries_of
from sshart.known_hosts.draft import Draft
from sshart.known_hosts.hashed_names import DEFAULT_BUDGET, LARGE_BUDGET, HashedNames
from sshart.known_hosts.kind import Kind, kind_of
from sshart.known_hosts.lines import Entry, split_lines
from sshart.known_hosts.names import HashedName, is_hashed
from sshart.known_hosts.places import described
from sshart.remedy import Remedy, editor_command
from sshart.ssh_config.file_cache import file_identity
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.view import HostFiles, SshView
from sshart.text import STDIN
from sshart.trust.effect import READS_ALL, Effect, Shift
from sshart.trust.evidence import Evidence, Identity

# The options of ssh_config that bear on an edit.
_KEYWORDS = (
    "checkhostip",
    "globalknownhostsfile",
    "hashknownhosts",
    "knownhostscommand",
    "revokedhostkeys",
    "stricthostkeychecking",
    "updatehostkeys",
    "userknownhostsfile",
)


class HostSetup(NamedTuple):
    """What ssh_config gives one host."""

    settings: Settings
    files: HostFiles


class EditRequest(NamedTuple):
    """What an edit is given. Hashed lines get their names from it, before anything is drafted."""

    # The files that the user named.
    files: Sequence[str] = ()
    # Such as `hosts remove`. `hosts undo` tells the edit by it.
    command: str = ""
    # The hosts that the edit is about, as ssh looks them up. None if that is not known beforehand.
    names: Sequence[str] | None = ()
    # Lines from elsewhere that it may write.
    incoming: Sequence[Entry] = ()
    # Picks the lines that it is about besides those of `names`, such as those with some key.
    is_touched: Callable[[Entry], bool] = lambda _: False
    # For an edit that rests on an audit, the names as that has resolved them.
    hashed_names: HashedNames | None = None


class EditSession:
    """One drafting of an edit. Nothing here writes a file."""

    def __init__(
        self,
        view: SshView,
        request: EditRequest,
        texts: Mapping[str, str] | None = None,
        left_out: Mapping[str, Refusal] | None = None,
    ) -> None:
        """`texts` stand in for files, by their paths."""
        self.view = view
        self.named = tuple(request.files)
        # The hosts that an earlier drafting had to refuse, where the edit may go on without them.
        self.left_out = left_out or {}
        self.drafts: dict[str, Draft] = {}
        # These two become the aim.
        self.goals: list[Goal] = []
        self.allowances: list[Allowance] = []
        self.refusals: list[Refusal] = []
        # What to say of where new keys came from, even if they are refused; and all other notes.
        self.source_notes: Sequence[str] = ()
        self.notes: list[str] = []
        # What the edit cannot achieve, though the rest of it is worth making.
        self.shortfalls: list[str] = []
        # The hosts, as ssh_config names them, whose kept pins ssh would delete at the next login.
        self.hosts_that_lose_pins: list[str] = []
        # For an undo: the lines that stay, and that ssh may have learnt through an undone pin.
        self.later_lines: list[Entry] = []
        # Hosts to which ssh connects whatever the files say, so that they lose no trust.
        self.unchecked_hosts: set[str] = set()
        # Changes of trust for hosts that no line names, and that only a certificate shows.
        self.certified_shifts: list[Shift] = []
        self._request = request
        self._texts = {file_identity(path): text for path, text in (texts or {}).items()}
        self._by_identity: dict[Hashable, Document] = {}
        self._by_path: dict[str, Document] = {}
        self._known: dict[tuple[str, ...], KnownHosts] = {}
        self._hosts: dict[str, list[HostSetup]] = {}
        self._setups: dict[Hashable, HostSetup] = {}
        self._new_hashes: dict[str, str] = {}

    @property
    def aim(self) -> Aim:
        """The changes of trust that have been stated so far."""
        return Aim(tuple(dict.fromkeys(self.goals)), tuple(dict.fromkeys(self.allowances)))

    @property
    def all_files(self) -> HostFiles:
        """The files that the user named, or else each one that any host may read."""
        files = self.usual.files if self.named else self.view.default_files
        self._refuse_unreadable(files.own)
        return files

    @cached_property
    def hashed_names(self) -> HashedNames:
        """The names behind the hashed lines that the edit bears on, incoming lines included."""
        request = self._request
        if request.hashed_names:
            return request.hashed_names
        documents = map(self.document, self.named or self.view.default_files.read)
        entries = [*entries_of(each.as_meant for each in documents), *request.incoming]
        if request.names is None:
            return self.view.resolve(entries, budget=DEFAULT_BUDGET)
        incoming = set(request.incoming)

        def is_touched(entry: Entry) -> bool:
            return request.is_touched(entry) or (bool(incoming) and entry in incoming)

        budget = LARGE_BUDGET if incoming else DEFAULT_BUDGET
        return name_lines(self.view, entries, request.names, is_touched, budget)

    def described(self, names: Sequence[str]) -> str:
        """Return the names for a message. A hashed one is given by its line after the edit."""
        entries = []
        if hashes := set(filter(is_hashed, names)):
            for name, document in {each.name: each for each in self._by_path.values()}.items():
                text = self.drafts[name].text if name in self.drafts else document.text
                entries += _entries_with(hashes, name, text)
        return described(names, entries)

    @property
    def revealed(self) -> Mapping[str, str]:
        """The name behind each hashed field that has one, the edit's own new fields too."""
        return {**self.hashed_names.names, **self._new_hashes}

    def hash(self, name: str) -> str:
        """A fresh hashed field for the name."""
        field = str(HashedName.of(name))
        self._new_hashes[field] = name
        return field

    def learn(self, revealed: Mapping[str, str]) -> None:
        """Take over the hashed fields that another session has made."""
        self._new_hashes |= revealed

    @property
    def file_sets(self) -> list[tuple[str, ...]]:
        """Each set of files that some host reads together, or that the edit has looked at."""
        if self.named:
            of_any_host = [self.usual.files.read]
        else:
            of_any_host = [tuple(files) for files in self.view.file_sets]
        return list(dict.fromkeys([*self._known, *of_any_host]))

    @property
    def usual(self) -> HostSetup:
        """That of a host which ssh_config does not single out."""
        return self._setup(self.view.ssh.default_settings)

    def add_host(self, settings: Settings) -> HostSetup:
        """Take in a host that the user named. Its name then stands for it, and for no other."""
        setup = self._setup(settings)
        setups = self._hosts.setdefault(settings.identity.name, [])
        if setup not in setups:
            setups.append(setup)
        return setup

    def hosts(self, names: Iterable[str]) -> dict[str, list[HostSetup]]:
        """For each known_hosts name, the hosts that ssh files under it."""
        wanted = dict.fromkeys(names)
        new = [name for name in wanted if name not in self._hosts]
        for name, hosts in self.view.hosts_filed_as(new, *_KEYWORDS).items() if new else ():
            setups = [self._setup(settings) for settings in hosts if not settings.failure]
            self._hosts[name] = setups or [self.usual]
        return {name: self._hosts[name] for name in wanted}

    def document(self, path: str) -> Document:
        """The file as it is, or an empty one if ssh cannot read it. All its paths give the same."""
        if path not in self._by_path:
            identity = file_identity(path)
            if identity not in self._by_identity:
                self._by_identity[identity] = self._read(path, identity)
            self._by_path[path] = self._by_identity[identity]
        return self._by_path[path]

    def known(self, files: Sequence[str]) -> KnownHosts:
        """The entries of these files before the edit."""
        if tuple(files) not in self._known:
            self._known[tuple(files)] = KnownHosts(map(self.document, files), self.hashed_names)
        return self._known[tuple(files)]

    def draft(self, path: str) -> Draft:
        """The file's draft. Raises an error if the file may not be edited."""
        if path == "-":
            raise EditError("stdin cannot be edited", "give --known-hosts a file")
        if os.path.exists(path) and not os.path.isfile(path):
            raise EditError(f"{path}: not a regular file, so it cannot be edited")
        document = self.document(path)
        if document.name not in self.drafts:
            self._refuse_unreadable([path])
            refuse_other_files(document)
            refuse_other_encodings(document)
            self.drafts[document.name] = Draft(document)
        return self.drafts[document.name]

    def evidence(self, host: HostSetup, name: str, key: PublicKey, known: KnownHosts) -> Evidence:
        """All that ssh would go by, if the host showed this key and `known` were its files."""
        settings = host.settings
        if settings.option("revokedhostkeys") or settings.option("knownhostscommand"):
            host_evidence = self.view.evidence(settings, host.files, known)
            return host_evidence.for_key(key, Identity.named(name))
        return Evidence(known, 0, READS_ALL)

    def first_draft(self, files: HostFiles) -> Draft:
        """The draft of the file that gets a host's new keys."""
        if not files.own:
            raise EditError("ssh_config names no UserKnownHostsFile", "name one with --known-hosts")
        return self.draft(files.own[0])

    def own_draft(self, files: HostFiles, file: str) -> Draft | None:
        """The draft of an entry's file, if that is one of the user's own and may be edited."""
        if any(self.document(path).name == file for path in files.own):
            try:
                return self.draft(file)
            except SshartError:
                return None
        return None

    def require_named_files(self) -> None:
        """Raise an error if a file that the user named is missing, or may not be edited."""
        for path in self.named:
            self.draft(path)
            if not os.path.exists(path):
                raise InputError(f"{path}: no such file")

    def effect(self, files: Sequence[str]) -> Effect:
        """What the drafts, as they now stand, do to the hosts that read these files."""
        before = self.known(files)
        drafts = {name: draft for name, draft in self.drafts.items() if draft.has_changes}
        if drafts.keys().isdisjoint(before.documents):
            return Effect(before, before)
        entries = [
            entry
            for name, document in before.documents.items()
            for entry in (drafts[name].entries if name in drafts else document.entries)
        ]
        names = self.hashed_names._replace(names=self.revealed)
        return Effect(before, KnownHosts(names=names, entries=entries))

    def _setup(self, settings: Settings) -> HostSetup:
        question = settings.target, settings.identity
        if question not in self._setups:
            if not self.named and (
                doubt := settings.failure or self.view.ssh.paths(settings).doubt
            ):
                raise InputError(doubt, "name the file with --known-hosts")
            files = self.view.files_for(settings, self.named)
            self._refuse_unreadable(files.own)
            self.known(files.read)
            self._setups[question] = HostSetup(settings, files)
        return self._setups[question]

    def _refuse_unreadable(self, files: Sequence[str]) -> None:
        """Raise InputError if a file of the user's cannot be read. It would pass for empty."""
        for path in files:
            if fault := self.view.file_cache.faults.get(self.document(path).name):
                raise InputError(fault.removeprefix("ssh cannot read "))

    def _read(self, path: str, identity: Hashable) -> Document:
        if identity in self._texts:
            return Document(path, self._texts[identity])
        found = self.view.file_cache.documents([path], strict=False) if path != "-" else []
        return found[0] if found else Document(path, "")


def _entries_with(hashes: Collection[str], file: str, text: str) -> list[Entry]:
    """Return the entries of a file's text that have one of these hashed host fields."""
    entries = []
    for number, line in enumerate(split_lines(text), 1):
        if any(word in hashes for word in line.split(None, 2)[:2]):
            entries += entries_in([line], file, number)
    return entries


def refuse_other_files(document: Document) -> None:
    """Raise EditError unless it is known_hosts. Editing any other file as one would ruin it."""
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
    """Raise EditError if the file holds one, since each backup would be another copy of it."""
    if line := document.private_key_line:
        advice = "delete it by hand, and replace that key if others could read the file:"
        raise EditError(
            f"{document.name}:{line}: a private key was pasted here, so the file is not edited",
            Remedy(advice, editor_command(document.name, line)),
        )


def refuse_other_encodings(document: Document) -> None:
    """Raise EditError if ssh could not read a plain line that was added to the file."""
    if document.recoding and document.recoding.is_whole:
        remedy = Remedy("to convert it, run:", fix_command(document.name))
        raise EditError(f"{document.name}: {document.recoding.cause}", remedy)
