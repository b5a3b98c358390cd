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

# The tokens of ssh_config that differ from host to host, each with the glob that stands for it.
_ANY_HOST_TOKENS = dict.fromkeys("Chjknpr", "*")


class HostFiles(NamedTuple):
    """The known_hosts files that count for one host."""

    # The files that the user named, or else the host's UserKnownHostsFile.
    own: tuple[str, ...]
    # Every file that the verdict rests on, global ones too, in ssh's order. Some may not exist.
    read: tuple[str, ...]
    # Whether ssh itself reads `own` for this host. Only then does KnownHostsCommand count.
    is_read_by_ssh: bool

    @classmethod
    def only(cls, files: Sequence[str]) -> "HostFiles":
        """Return a HostFiles in which only these files count, as under `check --known-hosts`.

        They replace ssh's user and global files. `is_read_by_ssh` is false, so KnownHostsCommand
        does not count either.
        """
        return cls(tuple(files), tuple(files), False)


class ConfiguredFiles(NamedTuple):
    """The known_hosts paths that ssh_config gives to any host, whether or not they exist."""

    # The paths of each UserKnownHostsFile line, after those that a host gets by default.
    user: list[tuple[str, ...]]
    # The paths of all GlobalKnownHostsFile lines, likewise.
    system: list[str]
    # Paths with a token such as %h, which stand for another file for each host.
    with_tokens: list[str]


class SshView:
    """ssh's settings and files as one run of sshart sees them.

    It reads each file once, and asks ssh only what it must.
    """

    def __init__(self, ssh: Ssh, *, inventory: HostList | None = None, workers: int = 1) -> None:
        """`inventory` has further hosts whose names are tried on hashed lines.

        `workers` is how many processes may share that hashing.
        """
        self.ssh = ssh
        self.file_cache = FileCache()
        # A map() that shares the hashing of names among the worker processes.
        self.spread: Spread = partial(ordered_map, workers=workers)
        self.directory = HostDirectory(ssh, inventory or as_host_list(()))
        self._revocation_lists = RevocationLists(ssh)
        self._host_files: dict[object, HostFiles] = {}

    @classmethod
    def without_ssh(cls) -> "SshView":
        """Return a view that reads no ssh_config and never runs ssh, as if none were installed.

        It is for saving host keys on behalf of a program that has its own SSH library.
        """
        ssh = Ssh("none")
        ssh.program = None
        return cls(ssh)

    def files_for(self, settings: Settings, named: Sequence[str] = ()) -> HostFiles:
        """Return the known_hosts files that count for a host, given any that the user `named`.

        With none named, they are the files that ssh reads for the host. If ssh reads all the named
        ones, its other files still count with them. Otherwise only the named ones count.
        """
        # `ssh -G` failed for the host, so which files ssh reads is not known.
        if settings.failure and named:
            return HostFiles.only(named)
        paths = self.ssh.paths(settings)
        if not named:
            return HostFiles(paths.user, paths.known_hosts, True)
        cache_key = paths.known_hosts, tuple(named)
        if cache_key not in self._host_files:
            self._host_files[cache_key] = _with_named(paths.known_hosts, tuple(named))
        return self._host_files[cache_key]

    def usual_files(self, named: Sequence[str] = ()) -> HostFiles:
        """Return the known_hosts files that count for a host that no Host line names.

        `named` is as for files_for(). Raises InputError if none are named and `ssh -G` fails.
        """
        settings = self.ssh.default_settings
        if settings.failure and not named:
            raise InputError(settings.failure, "name the files, or pass -F none")
        return self.files_for(settings, named)

    @cached_property
    def configured_files(self) -> ConfiguredFiles:
        """Every known_hosts path that ssh may read for some host.

        ssh's answer for a host that no Host line names comes first, and then the paths on all
        UserKnownHostsFile and GlobalKnownHostsFile lines, whichever hosts they are for.
        """
        settings, outline = self.ssh.default_settings, self.directory.outline
        user, system = (
            [tuple(map(_as_path, words)) for words in outline.values(keyword)]
            for keyword in ("userknownhostsfile", "globalknownhostsfile")
        )
        # A path with a token such as %h stands for another file for each host.
        with_tokens = [file for files in (*user, *system) for file in files if _has_token(file)]
        if not settings.failure:
            user.insert(0, self.ssh.paths(settings).user)
            system.insert(0, self.ssh.paths(settings).system)
        # The user's paths stay in their groups, since an edit writes to the first of each group.
        return ConfiguredFiles(
            list(dict.fromkeys(user)),
            [file for files in system for file in files],
            list(dict.fromkeys(with_tokens)),
        )

    @cached_property
    def file_sets(self) -> list[list[str]]:
        """Each set of existing known_hosts files that ssh may read together for some host.

        Each UserKnownHostsFile line gives a set, with the global files added. A path such as
        `~/.ssh/hosts/%h` gives a further set for each file that it matches, since a host reads only
        one of those.
        """
        configured = self.configured_files
        system = [file for path in configured.system for file in self._files_at(path)]
        sets = []
        for paths in configured.user:
            shared = [p for p in paths if p not in configured.with_tokens and os.path.isfile(p)]
            per_host = [f for p in paths if p in configured.with_tokens for f in self._files_at(p)]
            sets += [[file, *shared, *system] for file in per_host]
            # A host may have no file of its own yet.
            sets.append(shared + system)
        return sets

    @cached_property
    def default_files(self) -> HostFiles:
        """The files that a command works on if the user names none.

        The result's `read` has all the existing files that ssh reads for any host. Its `own` leaves
        out the global ones.
        """
        paths = [path for paths in self.configured_files.user for path in paths]
        own = each_once(file for path in paths for file in self._files_at(path))
        read = each_once([*own, *(file for files in self.file_sets for file in files)])
        return HostFiles(tuple(own), tuple(read), True)

    def files_or_default(self, named: Sequence[Source]) -> list[str]:
        """Return the named files or, if there are none, every file that ssh reads for some host.

        Raises InputError if none are named and `ssh -G` fails, since its files are then unknown.
        """
        if named:
            return [os.fspath(file) for file in named]
        self.usual_files()  # This is called for its error.
        return list(self.default_files.read)

    def _files_at(self, path: str) -> list[str]:
        """Return the existing known_hosts files that a path from ssh_config stands for.

        A plain path gives itself, if it may be a file. `~/.ssh/%h` is searched as `~/.ssh/*`. That
        also matches backups, private keys and ssh_config, so only known_hosts files are kept.
        """
        if not _has_token(path):
            return [path] if may_be_a_file(path) else []
        tokens = client_tokens(self.ssh.default_settings, self.ssh.release)
        try:
            # A token that depends on the host, such as %h, becomes `*`. Others get their values.
            pattern = fill_in(glob.escape(path), tokens | _ANY_HOST_TOKENS, variables=True)
        except InputError:
            return []  # ssh gives up on such a path too.
        found = [f for f in sorted(glob.glob(pattern)) if os.path.isfile(f) and not is_backup(f)]
        documents = self.file_cache.documents(found, strict=False)
        return [each.name for each in documents if kind_of(each).is_audited_as_known_hosts]

    def evidence(self, settings: Settings, files: HostFiles, known: KnownHosts) -> HostEvidence:
        """Return the evidence for judging a host's key. `known` has the entries of its `files`."""
        # KnownHostsCommand counts only beside the files that ssh itself reads for the host.
        return HostEvidence(
            self.ssh, self._revocation_lists, settings, known, has_command=files.is_read_by_ssh
        )

    def known(self, files: Sequence[str], names: Iterable[str] | HashedNames) -> KnownHosts:
        """Return the entries of these files together, leaving out any file that cannot be read.

        `names` are the host names to try on hashed lines, or the result of having tried them.
        """
        documents = self.file_cache.documents(files, strict=False)
        if not isinstance(names, HashedNames):
            names = resolve_hashes(entries_of(documents), names, spread=self.spread)
        return KnownHosts(documents, names)

    def hosts_filed_as(self, names: Iterable[str], *keywords: str) -> dict[str, list[Settings]]:
        """Return, for each known_hosts name, the settings of the hosts that ssh looks up by it.

        `keywords` are the options that the caller needs, and only those are sure to be right. If
        ssh_config sets them alike for all hosts, every name gets the default settings, so that ssh
        runs only once. A pattern or a hashed name always gets the default settings.
        """
        hosts: dict[str, list[Settings]] = {name: [] for name in names}
        if self.directory.outline.may_vary(keywords):
            for name, settings in self.directory.pairs_filed_as(hosts):
                if name in hosts:
                    hosts[name].append(settings)
        usual = [self.ssh.default_settings]
        return {name: found or usual for name, found in hosts.items()}

    def resolve(
        self, entries: Sequence[Entry], names: Iterable[str] = (), budget: int = DEFAULT_BUDGET
    ) -> HashedNames:
        """Return the host names behind the hashed entries, as far as they can be found.

        It tries `names`, the hosts of the inventory and of ssh_config, and any guesses. It also
        tries the plain names on other entries, if that takes no more than `budget` hashes.
        """
        if not any(is_hashed(entry.hosts) for entry in entries):
            return HashedNames()
        candidates = [*names, *self.directory.names, *self.directory.guessed_names]
        return resolve_hashes(entries, candidates, budget, self.spread)


def _with_named(read_by_ssh: tuple[str, ...], named: tuple[str, ...]) -> HostFiles:
    """Return the files that count for a host, given those that ssh reads and the user named.

    If ssh reads every named file, its other files count too. If not, only the named ones do.
    """
    # Results name a file as the user did. Of two paths to one file, the first is used.
    spellings = {file_identity(file): file for file in reversed(named)}
    if not spellings.keys() <= set(map(file_identity, read_by_ssh)):
        return HostFiles.only(named)
    read = tuple(spellings.get(file_identity(file), file) for file in read_by_ssh)
    return HostFiles(named, read, is_read_by_ssh=True)


def _as_path(word: str) -> str:
    """Return a path from ssh_config with the home folder filled in for `~` or `%d`."""
    return with_home(word.replace("%d", "~", 1))


def _has_token(path: str) -> bool:
    """Whether a path from ssh_config has a token such as `%h`, or a variable such as `${DIR}`."""
    return "%" in path or "${" in path
