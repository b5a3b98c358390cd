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

# The kinds of file that have known_hosts lines: plain, under a PGP signature, or in base64.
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
    """Audit known_hosts files against sshart's rules, and return the findings. No file is changed.

    - `files`: the files or folders to audit, or "-" for stdin. The default is the known_hosts files
      that ssh reads.
    - `names`: your hosts, as names, Targets or the result of `read_targets`. They are tried on the
      hashed lines, and a host that has no key is reported.
    - `guess`: text files such as ~/.bash_history, or address ranges, with more names to try on the
      hashed lines.
    - `live`: also connect to the servers, and compare their keys with the pinned ones.
    - `ignore`: the rules to skip, such as "shared-key".
    - `config`: the ssh_config file, as for ssh's -F. "none" means no file, and None the usual ones.
    - `timeout`: the deadline for each host, in seconds.
    - `jobs`: how many hosts are asked at once.
    - `watch`: a Watch, to show progress, keep the results so far after Ctrl-C, or allow worker
      processes.
    - `expires_within`: report a certificate that expires within this many seconds. The default is
      30 days.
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
    """Run an audit, and return it together with the parsed files on which its findings rest.

    This is `audit_files` for a caller that has its own SshView. `hosts tidy` passes one in which
    the files have the text that an edit would give them. `inventory` lists the user's hosts.
    """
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
    entries = [
        # An entry inside an embedded value, as in a YAML file, gets its line in the outer file.
        at_real_line(audited, e)
        for e in (*audited.entries, *audited.contents.keys_outside_known_hosts)
    ]
    # The sort is stable, so a line's findings stay in the order of the rules.
    findings.sort(key=lambda finding: (ranks.get(finding.file, len(ranks)), finding.line))
    audit = Audit(
        files=list(kinds),
        entries=sorted(entries, key=lambda entry: (ranks[entry.file], entry.line)),
        findings=findings,
        # The names that were found for hashed lines, and the number of lines that still have none.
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
    """Return the advice to run `sshart hosts tidy`, or an empty Remedy if it is not worth giving.

    It is given if the edits that the findings propose would take two or more commands. It is not
    given for an audit of stdin, which cannot be edited.
    """
    edits = [finding for finding in findings if finding.action.kind is not ActionKind.NONE]
    if len({finding.next_step.command for finding in edits}) < 2 or STDIN in audited.kinds:
        return Remedy()
    # The command repeats the audit's -F, --names and --guess, its --live, and its files.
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
    """Read the files for an audit, and return them with all else that the rules need to know.

    With no `files`, those that ssh reads are taken. A folder stands for the key files in it. The
    hashed lines get their names, as far as those can be found. `ignore` has the rules to skip, and
    an unknown rule raises InputError.
    """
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
    hosts_files = [
        name for name in kinds if kinds[name].is_audited_as_known_hosts and name != STDIN
    ]
    # If the user named files, a suggested pin goes to the first that is known_hosts.
    file_for_pins = hosts_files[0] if files and hosts_files else ""
    config = _ConfigFacts(view, list(kinds), inventory, file_for_pins)
    # The options of this run that a suggested command must repeat.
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
        file_sets=_file_sets(documents, view, has_folder) if len(hosts_files) > 1 else (),
        now=time.time(),
        expires_within=expires_within,
        is_service=_is_service,
        left_out=left_out,
    )
    return AuditedFiles(contents, context)


def _hashed_names(contents: Contents, view: SshView) -> HashedNames:
    """Return the names that can be found for the hashed lines of the audited files.

    That includes the lines which ssh cannot read until `--fix` has recoded or split them. The
    forges' names, such as github.com, are tried besides the user's hosts, since some rules are
    about them.
    """
    # `as_meant` is the file in plain UTF-8. `joined_entries` share a line for lack of a newline.
    documents = [document.as_meant for document in contents.hosts_files]
    entries = [entry for each in documents for entry in (*each.entries, *joined_entries(each))]
    return view.resolve(entries, (name for forge in forges() for name in forge.hosts))


def _file_sets(documents: Sequence[Document], view: SshView, has_folder: bool) -> list[set[str]]:
    """Return the sets of audited files that ssh reads together. An empty list means all together.

    Two lines can conflict only if ssh reads both for one host. For ssh's own files, ssh_config
    gives the sets. Other files count as one set, unless the user named a folder (`has_folder`):
    then each file stands alone.
    """
    names = {file_identity(document.name): document.name for document in documents}
    if not names.keys() <= set(map(file_identity, view.default_files.read)):
        # The files of a folder may be those of different users or machines.
        return [{name} for name in names.values()] if has_folder else []
    return [{names.get(file_identity(file), file) for file in files} for files in view.file_sets]


def _is_service(name: str) -> bool:
    """Whether this system knows a TCP service of that name, such as `http`.

    In authorized_keys, sshd takes such a name in place of a port, as in `permitopen="web:http"`.
    """
    import socket

    try:
        socket.getservbyname(name, "tcp")
    except (OSError, ValueError):
        return False
    return True


class _ConfigFacts:
    """Answers to the audit rules' questions about ssh_config.

    Each may cost a run of ssh, so it is worked out only when a rule asks.
    """

    def __init__(
        self, view: SshView, audited: Sequence[str], inventory: HostList, file_for_pins: str
    ) -> None:
        """Store what the answers are worked out from. ssh is not run yet.

        `audited` has the names of the files under audit. `file_for_pins` is the file that a
        suggested pin should go to, or empty for the host's usual file.
        """
        self._view = view
        self._audited = audited
        self._inventory = inventory
        self._file_for_pins = file_for_pins

    def is_host_key_alias(self, name: str) -> bool:
        """Whether some HostKeyAlias line of ssh_config has this name."""
        return name in self._host_key_aliases

    @cached_property
    def _host_key_aliases(self) -> set[str]:
        """The names on all the HostKeyAlias lines of ssh_config."""
        return self._view.directory.outline.aliases

    def neighbours(self) -> Neighbours:
        """Return the other known_hosts files that ssh may read along with the audited ones.

        Whether a fix is safe depends on them: a host that the audited files lack may have a key in
        /etc/ssh/ssh_known_hosts. The result also says whether ssh has a source that the audit
        cannot read. It is empty if ssh reads none of the audited files.
        """
        view, audited = self._view, set(map(file_identity, self._audited))
        configured = view.configured_files
        others = [file for file in view.default_files.read if file_identity(file) not in audited]
        if len(others) == len(view.default_files.read):
            return Neighbours()  # ssh reads none of the audited files.
        commands = set(view.directory.outline.values("knownhostscommand")) - {("none",)}
        has_command = commands or view.ssh.default_settings.option("knownhostscommand")
        # A path such as `~/.ssh/known_hosts.d/%h` is another file for each host. Like the output
        # of KnownHostsCommand, it may have lines that the audit cannot see.
        has_unknown_source = bool(has_command or configured.with_tokens)
        return Neighbours(view.file_cache.documents(others, strict=False), has_unknown_source)

    def wanted_hosts(self) -> list[Wanted]:
        """Return each host of the inventory, with its names and the action that would pin it.

        The audit uses these to report the hosts that have no key in known_hosts.
        """
        wanted = []
        for settings in self._view.directory.inventory:
            names, route = settings.identity.names, self._route(settings.target)
            pin = Action(ActionKind.PIN, self._file_for_pins, (names[0],), route=route)
            line = self._inventory.lines[settings.target]
            wanted.append(Wanted(self._inventory.file, line, names, pin))
        return wanted

    def route_to(self, name: str, target: Target | None) -> Route:
        """Return how a suggested `sshart check` reaches the server that known_hosts calls `name`.

        The way leads through ssh_config, by `target` if one is given, provided that ssh then looks
        up `name`. But under `Host web` with `HostName db`, the target `web` is another server. The
        result is then `name` itself with `-F none`.
        """
        view = self._view
        candidates = [view.ssh.settings(target)] if target else view.directory.filed_as([name])
        for settings in candidates:
            # On another port, ssh falls back on the lines of the bare name.
            if name in settings.identity.names and not settings.failure:
                return self._route(settings.target)
        # A Route has `-F none` by default.
        return Route((name,))

    def _route(self, target: Target) -> Route:
        """Return the arguments by which a suggested `sshart check` reaches this target.

        They are the target as one word, the audit's -F, and any ssh options that an inventory gives
        this target.
        """
        # A Port line might give a bare `web` another port, so port 22 is then written `[web]:22`.
        sets_ports = bool(self._view.directory.outline.values("port"))
        word = target_word(target, config_sets_ports=sets_ports)
        # `words_to_show` hides any option's value that may be a secret.
        return Route((word,), self._view.ssh.config, tuple(words_to_show(target.options)))


def _files_in(paths: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the files to audit, and a sentence on each link that was not entered.

    A folder among `paths` stands for the files with keys in it and below it, except backups. Raise
    InputError if it has none, or if a part of it cannot be read.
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
    """A mapping from a name in known_hosts to the ssh_config aliases that lead to it.

    Under `Host office` with `HostName nas`, "nas" maps to ("office",). Each host can cost a run of
    ssh, so a name is looked up only when it is asked for.
    """

    def __init__(self, directory: HostDirectory, known: KnownHosts) -> None:
        """Store the hosts of ssh_config and the audited entries. ssh is not run yet."""
        self._directory = directory
        self._known = known

    def __getitem__(self, name: str) -> tuple[str, ...]:
        """Return the aliases whose keys ssh looks up by this name. Raise KeyError if none."""
        aliases = tuple(
            settings.target.host
            for settings in self._directory.resolve(self._candidates.get(name, []))
            if not settings.failure and self._name_in_files(settings.identity.names) == name
        )
        if not aliases:
            raise KeyError(name)
        return aliases

    def __iter__(self) -> Iterator[str]:
        """Iterate over the names in known_hosts that have at least one alias in ssh_config."""
        # Asking about all the hosts at once lets ssh run for several of them in parallel.
        self._directory.resolve([t for targets in self._candidates.values() for t in targets])
        return (name for name in self._candidates if name in self)

    def __len__(self) -> int:
        """Return how many names have an alias. This looks every candidate up."""
        return sum(1 for _ in self)

    def _name_in_files(self, names: list[str]) -> str:
        """Return the first of a host's names that has a line in the files, or else its first name.

        `names` is such as `["[web]:2222", "web"]`. ssh uses the second only if the first has no
        line.
        """
        return next(filter(self._known.named, names), names[0])

    @cached_property
    def _candidates(self) -> Mapping[str, list[Target]]:
        """For each name in the files, the other hosts of ssh_config that may lead to that name.

        These are guesses from the text of ssh_config. `__getitem__` has ssh confirm them.
        """
        candidates = defaultdict(list)
        for target, names in self._directory.configured.items():
            for name in dict.fromkeys(names):
                if name != target.host and self._known.named(name):
                    candidates[name].append(target)
        return dict(candidates)
