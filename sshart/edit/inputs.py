"""What an edit reads: its request, the files as they are, and what ssh_config gives each host."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple

from sshart.edit.naming import name_lines
from sshart.errors import InputError
from sshart.keys.key import PublicKey
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.document import Document, entries_of
from sshart.known_hosts.hashed_names import DEFAULT_BUDGET, LARGE_BUDGET, HashedNames
from sshart.known_hosts.lines import Entry
from sshart.ssh_config.file_cache import file_identity
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.view import HostFiles, SshView
from sshart.trust.effect import READS_ALL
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
    """The settings and the known_hosts files that ssh_config gives one host."""

    settings: Settings
    files: HostFiles


class EditRequest(NamedTuple):
    """What an edit is about. This decides which hashed lines are named before it is drafted."""

    # The files that the user named.
    files: Sequence[str] = ()
    # The command's name, such as `hosts remove`. `hosts undo` uses it to say what it reverses.
    command: str = ""
    # The hosts that the edit is about, as ssh looks them up. None if that is not known beforehand.
    names: Sequence[str] | None = ()
    # Lines from elsewhere that the edit may write, such as those given to `hosts add`.
    incoming: Sequence[Entry] = ()
    # Picks any other lines that the edit is about, such as the lines with a key to be revoked.
    is_touched: Callable[[Entry], bool] = lambda _: False
    # For an edit that follows an audit, the names that the audit found behind hashed lines.
    hashed_names: HashedNames | None = None


class EditInputs:
    """The files and settings from before an edit. Each is read once, when it is first needed."""

    def __init__(
        self, view: SshView, request: EditRequest, texts: Mapping[str, str] | None = None
    ) -> None:
        """Prepare to read the files and settings for one request. Nothing is read yet.

        `texts` gives, by path, the text to use for a file in place of what is on disk.
        """
        self.view = view
        # The files that the user named with --known-hosts. They take the place of ssh's own.
        self.named_files = tuple(request.files)
        self._request = request
        self._texts = {file_identity(path): text for path, text in (texts or {}).items()}
        # The rest are caches.
        self._by_identity: dict[Hashable, Document] = {}
        self._by_path: dict[str, Document] = {}
        self._known: dict[tuple[str, ...], KnownHosts] = {}
        self._hosts: dict[str, list[HostSetup]] = {}
        self._setups: dict[Hashable, HostSetup] = {}

    def document(self, path: str) -> Document:
        """Return the file as it is, or an empty one if ssh cannot read it.

        Two paths to one file, as through a link, give the same Document.
        """
        if path not in self._by_path:
            identity = file_identity(path)
            if identity not in self._by_identity:
                self._by_identity[identity] = self._read(path, identity)
            self._by_path[path] = self._by_identity[identity]
        return self._by_path[path]

    @property
    def documents_read(self) -> list[Document]:
        """Each file that has been read so far."""
        return list(self._by_identity.values())

    def known(self, files: Sequence[str]) -> KnownHosts:
        """Return the entries of these files, ready for a host to be looked up in them."""
        if tuple(files) not in self._known:
            self._known[tuple(files)] = KnownHosts(map(self.document, files), self.hashed_names)
        return self._known[tuple(files)]

    @property
    def all_files(self) -> HostFiles:
        """The files that the user named, or else each file that ssh may read for any host.

        Raises InputError if one of the user's own files cannot be read.
        """
        # With named files, any host's setup has them as its `own`, the files that may be edited.
        # Without, `default_files` gathers the files of all the hosts in ssh_config.
        files = self.default_host.files if self.named_files else self.view.default_files
        self.refuse_unreadable(files.own)
        return files

    @property
    def file_sets(self) -> list[tuple[str, ...]]:
        """Each list of files that ssh reads together for some host.

        There is usually one. A `Host lab` block with its own UserKnownHostsFile adds another.
        """
        if self.named_files:
            # The named files apply to all hosts alike, so one host's list will do.
            of_any_host = [self.default_host.files.read]
        else:
            of_any_host = [tuple(files) for files in self.view.file_sets]
        # `_known` is keyed by the lists of files that this edit has already looked hosts up in.
        return list(dict.fromkeys([*self._known, *of_any_host]))

    @cached_property
    def hashed_names(self) -> HashedNames:
        """The names behind the hashed lines that the edit bears on, incoming lines included.

        An audit's names are reused. Otherwise, since trying names on hashes is slow, the search is
        narrowed to the request's hosts and lines, if it gives them.
        """
        request = self._request
        if request.hashed_names:
            return request.hashed_names
        documents = map(self.document, self.named_files or self.view.default_files.read)
        # `as_meant` includes the lines that a wrong encoding, such as UTF-16, hides from ssh.
        entries = [*entries_of(each.as_meant for each in documents), *request.incoming]
        if request.names is None:
            return self.view.resolve(entries, budget=DEFAULT_BUDGET)
        incoming = set(request.incoming)

        def is_touched(entry: Entry) -> bool:
            """Whether the request picks this line, or the line is an incoming one."""
            return request.is_touched(entry) or (bool(incoming) and entry in incoming)

        # The budget limits the hashes tried. Whether an incoming line is for a known host depends
        # on the names, so more are spent then.
        budget = LARGE_BUDGET if incoming else DEFAULT_BUDGET
        return name_lines(self.view, entries, request.names, is_touched, budget)

    @property
    def default_host(self) -> HostSetup:
        """The setup of a host that no block of ssh_config singles out."""
        return self._setup(self.view.ssh.default_settings)

    def add_host(self, settings: Settings) -> HostSetup:
        """Register a host that the user named under its known_hosts name, and return its setup.

        For that name, `hosts` then returns only the registered hosts. It would otherwise return
        every host of ssh_config that ssh files under the name.
        """
        setup = self._setup(settings)
        setups = self._hosts.setdefault(settings.identity.name, [])
        if setup not in setups:
            setups.append(setup)
        return setup

    def hosts(self, names: Iterable[str]) -> dict[str, list[HostSetup]]:
        """Return, for each known_hosts name, the setups of the hosts that ssh files under it.

        There may be several, as when two Host blocks have the same HostName. A pattern or a hash
        gets the default setup.
        """
        wanted = dict.fromkeys(names)
        if new := [name for name in wanted if name not in self._hosts]:
            # `_KEYWORDS` are the options that an edit needs. Only those are sure to be right.
            for name, hosts in self.view.hosts_filed_as(new, *_KEYWORDS).items():
                # A host for which `ssh -G` failed is left out.
                setups = [self._setup(settings) for settings in hosts if not settings.failure]
                self._hosts[name] = setups or [self.default_host]
        return {name: self._hosts[name] for name in wanted}

    def evidence(self, host: HostSetup, name: str, key: PublicKey, known: KnownHosts) -> Evidence:
        """Return all that ssh would go by, if the host showed `key` and its entries were `known`.

        That is just the files, unless the host has RevokedHostKeys or a KnownHostsCommand. The
        command is then run.
        """
        settings = host.settings
        if settings.option("revokedhostkeys") or settings.option("knownhostscommand"):
            host_evidence = self.view.evidence(settings, host.files, known)
            return host_evidence.for_key(key, Identity.named(name))
        # The time matters only for a certificate. READS_ALL makes lines of every key type count.
        return Evidence(known, 0, READS_ALL)

    def refuse_unreadable(self, files: Sequence[str]) -> None:
        """Raise InputError if one of these files exists but cannot be read.

        `document` gives such a file as empty, so an edit would wrongly find no line in it.
        """
        for path in files:
            # Reading the document is what records its fault, if it has one.
            if fault := self.view.file_cache.faults.get(self.document(path).name):
                raise InputError(fault.removeprefix("ssh cannot read "))

    def _setup(self, settings: Settings) -> HostSetup:
        """Return a host's setup. Raises InputError if sshart cannot tell which files it reads."""
        cache_key = settings.target, settings.identity
        if cache_key not in self._setups:
            # If the user named the files, it does not matter which ones ssh_config gives.
            if not self.named_files:
                cause = settings.failure or self.view.ssh.paths(settings).why_unsure
                if cause:
                    raise InputError(cause, "name the file with --known-hosts")
            files = self.view.files_for(settings, self.named_files)
            self.refuse_unreadable(files.own)
            # This also enters them in `file_sets`, so that the check of the edit covers them.
            self.known(files.read)
            self._setups[cache_key] = HostSetup(settings, files)
        return self._setups[cache_key]

    def _read(self, path: str, identity: Hashable) -> Document:
        """Return the file's text from `texts` or from disk. A missing or unreadable file is empty.

        `identity` is the same for all paths to one file.
        """
        if identity in self._texts:
            return Document(path, self._texts[identity])
        # "-" stands for stdin, which cannot be edited, and so is not read.
        found = self.view.file_cache.documents([path], strict=False) if path != "-" else []
        return found[0] if found else Document(path, "")
