"""Running an audit: reading the files, asking the servers, and applying the rules."""

import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, cached_property

from sshart.audit.actions import Action, ActionKind, Route, file_options, target_word
from sshart.audit.audited_files import AuditedFiles, Context, Neighbours, Wanted, at_real_line
from sshart.audit.contents import Contents
from sshart.audit.findings import Audit, Finding
from sshart.audit.joined import joined_entries
from sshart.audit.rules import RULES
from sshart.errors import InputError
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.document import Document
from sshart.known_hosts.hashed_names import HashedNames
from sshart.known_hosts.kind import Kind, kind_of
from sshart.known_hosts.published import forges
from sshart.remedy import Remedy
from sshart.ssh_config.arguments import words_to_show
from sshart.ssh_config.directory import HostDirectory
from sshart.ssh_config.file_cache import file_identity, is_backup
from sshart.ssh_config.host_list import HostList, as_host_list
from sshart.ssh_config.ssh import DEFAULT_TIMEOUT, Ssh
from sshart.ssh_config.targets import Target, is_range
from sshart.ssh_config.view import SshView
from sshart.system.files import Source, name_of, several
from sshart.system.threads import DEFAULT_JOBS, Watch
from sshart.text import STDIN

_HOSTS_KINDS = (Kind.KNOWN_HOSTS, Kind.SIGNED, Kind.BASE64)


def audit_files(
    files: Sequence[Source] = (),
    *,
    names: Iterable[str | Target] | HostList = (),
    guess: Source | Iterable[Source] = (),
    live: bool = False,
    ignore: Collection[str] = (),
    config: Source | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int = DEFAULT_JOBS,
    watch: Watch | None = None,
    expires_within: float | None = None,
) -> Audit:
    """Audit known_hosts files, by default those that ssh reads. Only `live` connects.

    `names` lists the user's hosts. `guess` gives text files and address ranges, only to name
    hashed lines. `expires_within` is the notice that is wanted of a certificate's end, in seconds.
    """
    watch, inventory = watch or Watch(), as_host_list(names, guess)
    view = SshView(Ssh(config, timeout), inventory=inventory, workers=watch.workers)
    audit, _ = run_audit(
        several(files),
        inventory,
        view,
        watch,
        live=live,
        ignore=ignore,
        timeout=timeout,
        jobs=jobs,
        expires_within=expires_within,
    )
    return audit


def run_audit(
    files: Sequence[Source],
    inventory: HostList,
    view: SshView,
    watch: Watch,
    *,
    live: bool = False,
    ignore: Collection[str] = (),
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int = DEFAULT_JOBS,
    expires_within: float | None = None,
) -> tuple[Audit, AuditedFiles]:
    """An audit within the caller's view, and the survey on which its findings rest."""
    audited = read_audited_files(files, inventory, ignore, view, expires_within)
    if live and files and not audited.hosts_files:
        raise InputError(
            "--live has no server to ask: none of the files is in the form of known_hosts",
            "put the entries in a file of their own, or pipe them to `sshart audit --live -`",
        )
    if live:
        from sshart.verify.live_audit import ask_servers

        audited.live_results = ask_servers(audited, view, timeout, jobs, watch)
    rules = [rule for slug, rule in RULES.items() if slug not in ignore]
    findings = [finding for rule in rules for finding in rule.findings(audited)]
    kinds = {document.name: audited.kinds[document.name] for document in audited.documents}
    ranks = {file: rank for rank, file in enumerate(kinds)}
    entries = [at_real_line(audited, e) for e in (*audited.entries, *audited.contents.loose_keys)]
    # The sort is stable, so a line's findings stay in the order of the rules.
    findings.sort(key=lambda finding: (ranks.get(finding.file, len(ranks)), finding.line))
    audit = Audit(
        files=list(kinds),
        entries=sorted(entries, key=lambda entry: (ranks[entry.file], entry.line)),
        findings=findings,
        revealed=audited.known.revealed,
        unnamed=sum(map(audited.known.is_unnamed, audited.entries)),
        servers=None if audited.live_results is None else len(audited.live_results),
        ignored=tuple(slug for slug in RULES if slug in ignore),
        made=audited.context.now,
        kinds=kinds,
        interrupted=watch.interrupted,
        aliases=HostAliases(view.directory, audited.known),
        tidy=_tidy_remedy(audited, findings),
        left_out=tuple(audited.context.left_out),
    )
    return audit, audited


def _tidy_remedy(audited: AuditedFiles, findings: Sequence[Finding]) -> Remedy:
    """It is offered where the remedies would take more than one command."""
    edits = [finding for finding in findings if finding.action.kind is not ActionKind.NONE]
    if len({finding.next_step.command for finding in edits}) < 2 or STDIN in audited.kinds:
        return Remedy()
    words = ["sshart", "hosts", "tidy", *audited.context.options]
    if audited.live_results is not None:
        words.append("--live")
    if audited.context.named_files:
        words += file_options(filter(audited.is_editable, audited.kinds))
    return Remedy("to go through the hosts one by one, and write once, run:", tuple(words))


def read_audited_files(
    files: Sequence[Source],
    inventory: HostList,
    ignore: Collection[str],
    view: SshView,
    expires_within: float | None = None,
) -> AuditedFiles:
    """Read the files, by default those that ssh reads, and name their hashed entries."""
    if unknown := set(ignore) - set(RULES):
        raise InputError(f"unknown rule {min(unknown)!r}", f"choose from {', '.join(RULES)}")
    chosen = view.files_or_default(files)
    found, left_out = _files_in(chosen)
    documents = view.file_cache.documents(found, strict=True)
    has_folder = any(map(os.path.isdir, chosen))
    kinds = {document.name: kind_of(document) for document in documents}
    if not files:
        # Whatever they look like, ssh reads these as known_hosts.
        kinds = {
            name: kind if kind in _HOSTS_KINDS else Kind.UNSURE for name, kind in kinds.items()
        }
    named = [name for name in kinds if kinds[name].is_audited_as_known_hosts and name != STDIN]
    config = _ConfigFacts(view, list(kinds), inventory, named[0] if files and named else "")
    options = [*view.ssh.config_words]
    if os.path.isfile(inventory.file):
        options += ["--names", inventory.file]
    for source in inventory.guesses:
        if os.path.isfile(source) or is_range(source):
            options += ["--guess", source]
    contents = Contents(documents, kinds, _is_service)
    context = Context(
        _hashed_names(contents, view),
        ignore,
        options,
        is_alias=config.is_host_key_alias,
        neighbours=cache(config.neighbours),
        inventory=config.wanted_hosts,
        route_to=config.route_to,
        named_files=list(map(name_of, chosen)) if files else (),
        file_sets=_file_sets(documents, view, has_folder) if len(named) > 1 else (),
        now=time.time(),
        expires_within=expires_within,
        is_service=_is_service,
        left_out=left_out,
    )
    return AuditedFiles(contents, context)


def _hashed_names(contents: Contents, view: SshView) -> HashedNames:
    """The lines that --fix may bring back count too, and so do the hosts that some rules know."""
    documents = [document.as_meant for document in contents.hosts_files]
    entries = [entry for each in documents for entry in (*each.entries, *joined_entries(each))]
    return view.resolve(entries, (name for forge in forges() for name in forge.hosts))


def _file_sets(documents: Sequence[Document], view: SshView, has_folder: bool) -> list[set[str]]:
    """If these are ssh's own files, which of them it reads together, by the audit's names."""
    names = {file_identity(document.name): document.name for document in documents}
    if not names.keys() <= set(map(file_identity, view.default_files.read)):
        # The files of a folder may be those of different users or machines.
        return [{name} for name in names.values()] if has_folder else []
    return [{names.get(file_identity(file), file) for file in files} for files in view.file_sets]


def _is_service(name: str) -> bool:
    import socket

    try:
        socket.getservbyname(name, "tcp")
    except (OSError, ValueError):
        return False
    return True


class _ConfigFacts:
    """Answers to the rules' questions about ssh_config. Each may cost a run of ssh."""

    def __init__(
        self, view: SshView, audited: Sequence[str], inventory: HostList, file_for_pins: str
    ) -> None:
        self._view = view
        self._audited = audited
        self._inventory = inventory
        self._file_for_pins = file_for_pins

    def is_host_key_alias(self, name: str) -> bool:
        """Whether some HostKeyAlias line has this name."""
        return name in self._host_key_aliases

    @cached_property
    def _host_key_aliases(self) -> set[str]:
        return self._view.directory.outline.aliases

    def neighbours(self) -> Neighbours:
        """If ssh reads one of the audited files, the other sources that it may read with it."""
        view, audited = self._view, set(map(file_identity, self._audited))
        configured = view.configured_files
        others = [file for file in view.default_files.read if file_identity(file) not in audited]
        if len(others) == len(view.default_files.read):
            return Neighbours()
        commands = set(view.directory.outline.values("knownhostscommand")) - {("none",)}
        has_command = commands or view.ssh.default_settings.option("knownhostscommand")
        # A file whose name depends on the host is as unknown as a command's output.
        has_unknown_source = bool(has_command or configured.with_tokens)
        return Neighbours(view.file_cache.documents(others, strict=False), has_unknown_source)

    def wanted_hosts(self) -> list[Wanted]:
        """The hosts of the inventory."""
        wanted = []
        for settings in self._view.directory.inventory:
            names, route = settings.identity.names, self._route(settings.target)
            pin = Action(ActionKind.PIN, self._file_for_pins, (names[0],), route=route)
            line = self._inventory.lines[settings.target]
            wanted.append(Wanted(self._inventory.file, line, names, pin))
        return wanted

    def route_to(self, name: str, target: Target | None) -> Route:
        """Through ssh_config, unless that leads to a host which is filed under another name."""
        view = self._view
        for settings in [view.ssh.settings(target)] if target else view.directory.filed_as([name]):
            # On another port, ssh falls back on the lines of the bare name.
            if name in settings.identity.names and not settings.failure:
                return self._route(settings.target)
        return Route((name,))

    def _route(self, target: Target) -> Route:
        sets_ports = bool(self._view.directory.outline.values("port"))
        word = target_word(target, config_sets_ports=sets_ports)
        return Route((word,), self._view.ssh.config, tuple(words_to_show(target.options)))


def _files_in(paths: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the files to audit, and a sentence on each folder that is left out.

    A folder stands for the files with keys in it and below it, less backups.
    """
    files: list[str] = []
    left_out: list[str] = []
    for path in paths:
        if path == "-" or not os.path.isdir(path):
            files.append(path)
            continue
        from sshart.operations.folders import key_files_in

        entries = [entry for entry in key_files_in(path, paths) if not is_backup(entry.path)]
        if not entries:
            raise InputError(f"{path}: no file in this folder has an SSH key")
        for file, error, why_left_out in entries:
            if error:
                raise error
            if why_left_out:
                left_out.append(f"{file}: {why_left_out}")
            else:
                files.append(file)
    return files, left_out


class HostAliases(Mapping[str, tuple[str, ...]]):
    """For a name that the files have, the other names on Host lines that ssh files under it.

    Each host can cost a run of ssh, so a name is looked up only when it is asked for.
    """

    def __init__(self, directory: HostDirectory, known: KnownHosts) -> None:
        self._directory = directory
        self._known = known

    def __getitem__(self, name: str) -> tuple[str, ...]:
        aliases = tuple(
            settings.target.host
            for settings in self._directory.resolve(self._candidates.get(name, []))
            if not settings.failure and self._name_in_files(settings.identity.names) == name
        )
        if not aliases:
            raise KeyError(name)
        return aliases

    def __iter__(self) -> Iterator[str]:
        # Asking about all the hosts at once lets the runs of ssh overlap.
        self._directory.resolve([t for targets in self._candidates.values() for t in targets])
        return (name for name in self._candidates if name in self)

    def __len__(self) -> int:
        return sum(1 for _ in self)

    def _name_in_files(self, names: list[str]) -> str:
        """ssh falls back on the bare name only if the name with the port has no line."""
        return next(filter(self._known.named, names), names[0])

    @cached_property
    def _candidates(self) -> Mapping[str, list[Target]]:
        """The hosts that may lead to each name, going by the text of ssh_config."""
        candidates = defaultdict(list)
        for target, names in self._directory.configured.items():
            for name in dict.fromkeys(names):
                if name != target.host and self._known.named(name):
                    candidates[name].append(target)
        return dict(candidates)
