"""Running an audit: reading the files, finding names, and applying the rules."""

import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from functools import cached_property, partial
from typing import TypeAlias

from sshart.audit import file_rules, key_rules, name_rules, relation_rules
from sshart.audit.document import Document
from sshart.audit.findings import RULES, Audit, Finding
from sshart.audit.naming import Namer
from sshart.audit.survey import Survey
from sshart.causes import Cause
from sshart.errors import InputError, LimitError
from sshart.keys.types import BY_NAME
from sshart.known_hosts.lines import Skipped
from sshart.remote.fleet import DEFAULT_JOBS, DEFAULT_TIMEOUT, Scanner, concurrently
from sshart.ssh_config.outline import Configured, read_config
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import MAX_TARGETS, Target, parse_targets
from sshart.system.files import Source, several

# Given the servers' results as they come, and their number; for showing progress.
Watcher: TypeAlias = Callable[[Iterator[list[Finding]], int], Iterable[list[Finding]]]

_OFFLINE_RULES = (
    file_rules.file_problems,
    file_rules.skipped_lines,
    name_rules.unusual_names,
    key_rules.unsound_keys,
    relation_rules.duplicates,
    relation_rules.conflicts,
    relation_rules.shared_keys,
)


def audit_files(
    files: Sequence[Source] = (),
    *,
    names: Iterable[str | Target] = (),
    live: bool = False,
    ignore: Collection[str] = (),
    config: Source | None = None,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int = DEFAULT_JOBS,
) -> Audit:
    """Audit known_hosts files, by default those that ssh reads. Only `live` connects."""
    auditor = Auditor(Ssh(config), parse_targets(names), ignore)
    survey = auditor.survey(auditor.read(files))
    return auditor.report(survey, auditor.ask_servers(survey, timeout, jobs) if live else None)


def _host(survey: Survey, finding: Finding) -> str:
    """The field before a key's type. Any other text may be a secret."""
    if finding.is_about_file:
        return ""
    fields = survey.text(Skipped(finding.file, finding.line, Cause.JOINED, "")).split(None, 3)
    fields = fields[1:] if fields and fields[0].startswith("@") else fields
    return survey.describe(fields[0]) if len(fields) > 1 and fields[1] in BY_NAME else ""


class Auditor:
    def __init__(
        self, ssh: Ssh, names: Sequence[Target], ignore: Collection[str], workers: int = 1
    ) -> None:
        if unknown := set(ignore) - set(RULES):
            raise InputError(f"unknown rule {min(unknown)!r}", f"choose from {', '.join(RULES)}")
        self._ssh = ssh
        self._names = names
        self._ignore = ignore
        self._namer = Namer(self._candidate_names, workers)

    def read(self, files: Sequence[Source]) -> list[Document]:
        files = several(files)
        if not files:
            files = list(filter(os.path.isfile, self._ssh.default_settings().known_hosts_files))
        once: dict[str, Source] = {}
        for file in files:
            once.setdefault(os.path.realpath(file), file)
        return list(map(Document.read, once.values()))

    def survey(self, documents: Sequence[Document]) -> Survey:
        return Survey(documents, self._namer, self._is_alias)

    def offline_findings(self, survey: Survey) -> list[Finding]:
        return [finding for rule in _OFFLINE_RULES for finding in rule(survey)]

    def ignores(self, rule: str) -> bool:
        return rule in self._ignore

    def ask_servers(
        self, survey: Survey, timeout: float, jobs: int, watch: Watcher | None = None
    ) -> list[list[Finding]]:
        """The findings of each server."""
        from sshart.operations.live import plan_visits, visit_server

        visits = plan_visits(survey, self._known_hosts)
        if len(visits) > MAX_TARGETS:
            raise LimitError(f"more than the limit of {MAX_TARGETS:,} servers to ask")
        work = partial(visit_server, survey, Scanner(self._ssh, timeout))
        results = concurrently(work, visits, jobs)
        return list(watch(results, len(visits)) if watch else results)

    def report(self, survey: Survey, live: list[list[Finding]] | None = None) -> Audit:
        findings = self.offline_findings(survey) + [each for found in live or () for each in found]
        files = [document.name for document in survey.documents]
        file_rank, rule_rank = (
            {name: at for at, name in enumerate(names)} for names in (files, RULES)
        )
        findings.sort(key=lambda f: (file_rank[f.file], f.line, rule_rank[f.rule], f.message))
        return Audit(
            files=files,
            entries=survey.entries,
            findings=[
                f._replace(host=_host(survey, f)) for f in findings if not self.ignores(f.rule)
            ],
            revealed=survey.revealed,
            unnamed=sum(map(survey.is_unnamed, survey.entries)),
            servers=None if live is None else len(live),
            ignored=tuple(filter(self.ignores, RULES)),
            made=time.time(),
        )

    @cached_property
    def _configured(self) -> Configured:
        return read_config(self._ssh.config)

    @cached_property
    def _known_hosts(self) -> list[Settings]:
        """The inventory and ssh_config's hosts, resolved. Most audits never need them."""
        targets = list(dict.fromkeys([*self._names, *self._configured.hosts]))
        found = {
            s.target: s for s in concurrently(self._ssh.settings, targets, os.cpu_count() or 1)
        }
        return [found[target] for target in targets]

    def _candidate_names(self) -> Iterator[str]:
        yield from self._configured.aliases
        for settings in self._known_hosts:
            yield from settings.identity.names
            yield from Settings(settings.target, {}).identity.names

    def _is_alias(self, name: str) -> bool:
        return name in self._configured.aliases
