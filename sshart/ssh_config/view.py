"""What ssh would read for a host: its settings, its files, and the names behind hashed lines.

Every command asks here, so that each of those questions has one answer.
"""

import glob
import os
from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import NamedTuple

from sshart.errors import InputError
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.document import entries_of
from sshart.known_hosts.hashed_names import DEFAULT_BUDGET, HashedNames, Spread, resolve_hashes
from sshart.known_hosts.kind import kind_of
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import is_hashed
from sshart.ssh_config.directory import HostDirectory
from sshart.ssh_config.file_cache import (
    FileCache,
    each_once,
    file_identity,
    is_backup,
    may_be_a_file,
)
from sshart.ssh_config.host_evidence import HostEvidence, RevocationLists
from sshart.ssh_config.host_list import HostList, as_host_list
from sshart.ssh_config.paths import client_tokens
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.words import fill_in, with_home
from sshart.system.files import Source
from sshart.system.workers import ordered_map

# The tokens of ssh_config that differ from host to host.
_ANY_HOST_TOKENS = dict.fromkeys("Chjknpr", "*")


class HostFiles(NamedTuple):
    """The known_hosts files that count for one host."""

    # The files that the user named, or else the host's UserKnownHostsFile.
    own: tuple[str, ...]
    # All that the verdict rests on, in ssh's order. Some may not exist.
    read: tuple[str, ...]
    # Whether ssh itself reads `own` for this host. Only then does KnownHostsCommand count.
    is_read_by_ssh: bool

    @classmethod
    def only(cls, files: Sequence[str]) -> "HostFiles":
        """These files in the place of every default source, as `check --known-hosts` has it."""
        return cls(tuple(files), tuple(files), False)


class ConfiguredFiles(NamedTuple):
    """The files that ssh_config gives to any host, the usual ones first."""

    # Each list is one host's UserKnownHostsFile, or one line of ssh_config.
    user: list[tuple[str, ...]]
    system: list[str]
    # Paths with a token such as %h, which stand for another file for each host.
    with_tokens: list[str]


class SshView:
    """One run's view. It reads each file once, and asks ssh only what it must."""

    def __init__(self, ssh: Ssh, *, inventory: HostList | None = None, workers: int = 1) -> None:
        self.ssh = ssh
        self.file_cache = FileCache()
        self.spread: Spread = partial(ordered_map, workers=workers)
        self.directory = HostDirectory(ssh, inventory or as_host_list(()))
        self._revocation_lists = RevocationLists(ssh)
        self._host_files: dict[object, HostFiles] = {}

    @classmethod
    def without_ssh(cls) -> "SshView":
        """For a caller that reads no ssh_config and must start no program."""
        ssh = Ssh("none")
        ssh.program = None
        return cls(ssh)

    def files_for(self, settings: Settings, named: Sequence[str] = ()) -> HostFiles:
        """The host's files. If ssh reads all the `named` ones, its other files count with them."""
        if settings.failure and named:
            return HostFiles.only(named)
        paths = self.ssh.paths(settings)
        if not named:
            return HostFiles(paths.user, paths.known_hosts, True)
        question = paths.known_hosts, tuple(named)
        if question not in self._host_files:
            self._host_files[question] = _with_named(*question)
        return self._host_files[question]

    def usual_files(self, named: Sequence[str] = ()) -> HostFiles:
        """The files of a host that ssh_config does not single out."""
        settings = self.ssh.default_settings
        if settings.failure and not named:
            raise InputError(settings.failure, "name the files, or pass -F none")
        return self.files_for(settings, named)

    @cached_property
    def configured_files(self) -> ConfiguredFiles:
        """Every file that some host may read."""
        settings, outline = self.ssh.default_settings, self.directory.outline
        user, system = (
            [tuple(map(_as_path, words)) for words in outline.values(keyword)]
            for keyword in ("userknownhostsfile", "globalknownhostsfile")
        )
        with_tokens = [file for files in (*user, *system) for file in files if _has_token(file)]
        if not settings.failure:
            user.insert(0, self.ssh.paths(settings).user)
            system.insert(0, self.ssh.paths(settings).system)
        return ConfiguredFiles(
            list(dict.fromkeys(user)),
            [file for files in system for file in files],
            list(dict.fromkeys(with_tokens)),
        )

    @cached_property
    def file_sets(self) -> list[list[str]]:
        """Each set of existing files that ssh may read together for some host."""
        configured = self.configured_files
        system = [file for path in configured.system for file in self._files_at(path)]
        sets = []
        for paths in configured.user:
            shared = [p for p in paths if p not in configured.with_tokens and os.path.isfile(p)]
            per_host = [f for p in paths if p in configured.with_tokens for f in self._files_at(p)]
            sets += [[file, *shared, *system] for file in per_host] + [shared + system]
        return sets

    @cached_property
    def default_files(self) -> HostFiles:
        """What every command works on unless files are named: each one that some host reads."""
        paths = [path for paths in self.configured_files.user for path in paths]
        own = each_once(file for path in paths for file in self._files_at(path))
        read = each_once([*own, *(file for files in self.file_sets for file in files)])
        return HostFiles(tuple(own), tuple(read), True)

    def files_or_default(self, named: Sequence[Source]) -> list[str]:
        """The named files, or else the default ones. Raises InputError if ssh cannot tell those."""
        if named:
            return [os.fspath(file) for file in named]
        self.usual_files()
        return list(self.default_files.read)

    def _files_at(self, path: str) -> list[str]:
        """The existing files that a path of ssh_config stands for. With `%h` there may be many."""
        if not _has_token(path):
            return [path] if may_be_a_file(path) else []
        tokens = client_tokens(self.ssh.default_settings, self.ssh.release)
        try:
            pattern = fill_in(glob.escape(path), tokens | _ANY_HOST_TOKENS, variables=True)
        except InputError:
            return []  # ssh gives up on such a path too.
        found = [f for f in sorted(glob.glob(pattern)) if os.path.isfile(f) and not is_backup(f)]
        documents = self.file_cache.documents(found, strict=False)
        return [each.name for each in documents if kind_of(each).is_audited_as_known_hosts]

    def evidence(self, settings: Settings, files: HostFiles, known: KnownHosts) -> HostEvidence:
        """All that ssh goes by for the host, given the entries of its files."""
        return HostEvidence(
            self.ssh, self._revocation_lists, settings, known, has_command=files.is_read_by_ssh
        )

    def known(self, files: Sequence[str], names: Iterable[str] | HashedNames) -> KnownHosts:
        """These files as ssh reads them together, with hashed lines named from `names`."""
        documents = self.file_cache.documents(files, strict=False)
        if not isinstance(names, HashedNames):
            names = resolve_hashes(entries_of(documents), names, spread=self.spread)
        return KnownHosts(documents, names)

    def hosts_filed_as(self, names: Iterable[str], *keywords: str) -> dict[str, list[Settings]]:
        """For each known_hosts name, the settings of the hosts that ssh files under it.

        Only the options in `keywords` are sure to be the host's own: where ssh_config sets them
        alike for all hosts, ssh is asked once. Patterns and hashes get the usual settings.
        """
        hosts: dict[str, list[Settings]] = {name: [] for name in names}
        if self.directory.outline.may_vary(keywords):
            for name, settings in self.directory.pairs_filed_as(hosts):
                hosts.get(name, []).append(settings)
        usual = [self.ssh.default_settings]
        return {name: found or usual for name, found in hosts.items()}

    def resolve(
        self, entries: Sequence[Entry], names: Iterable[str] = (), budget: int = DEFAULT_BUDGET
    ) -> HashedNames:
        """Name the hashed entries.

        It tries `names`, the inventory, ssh_config, any guesses, and the entries' plain names.
        """
        if not any(is_hashed(entry.hosts) for entry in entries):
            return HashedNames()
        candidates = [*names, *self.directory.names, *self.directory.guessed_names]
        return resolve_hashes(entries, candidates, budget, self.spread)


def _with_named(of_ssh: tuple[str, ...], named: tuple[str, ...]) -> HostFiles:
    spellings = {file_identity(file): file for file in reversed(named)}
    if not spellings.keys() <= set(map(file_identity, of_ssh)):
        return HostFiles.only(named)
    # Results name a file as the user did.
    return HostFiles(named, tuple(spellings.get(file_identity(f), f) for f in of_ssh), True)


def _as_path(word: str) -> str:
    return with_home(word.replace("%d", "~", 1))


def _has_token(path: str) -> bool:
    return "%" in path or "${" in path
