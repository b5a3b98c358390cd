"""`hosts tidy`: an audit's findings as questions, and the answers as one edit."""

from collections.abc import Sequence
from functools import cached_property, partial
from typing import NamedTuple

from sshart.audit.actions import Action, ActionKind
from sshart.audit.findings import UNREACHABLE, Audit, Finding, Severity
from sshart.audit.ranking import worst_first
from sshart.edit.add import OldKeys, draft_add
from sshart.edit.fix import draft_fix
from sshart.edit.incoming import from_published
from sshart.edit.inputs import EditRequest
from sshart.edit.plan import Edit, EditPart, Plan, draft_in_turn
from sshart.edit.remove import draft_actions
from sshart.errors import InputError
from sshart.keys.key import PublicKey
from sshart.known_hosts.document import Document
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import is_hashed, matches_pattern
from sshart.operations.audit import read_audited_files, run_audit
from sshart.operations.trust import KeyQuestion
from sshart.ssh_config.file_cache import each_once
from sshart.ssh_config.host_list import HostList
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import parse_targets
from sshart.ssh_config.view import SshView
from sshart.system.threads import Watch

_REMOVALS = (ActionKind.REMOVE_NAMES, ActionKind.REMOVE_KEY)
_NOT_SERVED = "key-not-served"


class LikeCases(NamedTuple):
    """Findings that one answer can settle."""

    rule: str
    findings: list[Finding]


class Tidy:
    """One run. It has no rules of its own: each choice is the action of a finding."""

    def __init__(
        self,
        known_hosts: Sequence[str],
        inventory: HostList,
        ssh: Ssh,
        watch: Watch,
        *,
        live: bool,
        timeout: float,
        jobs: int,
    ) -> None:
        """Take the safe fixes in memory, and audit the files as those leave them."""
        self._inventory, self._ssh, self._watch = inventory, ssh, watch
        self._live, self._timeout, self._jobs = live, timeout, jobs
        self._is_named = bool(known_hosts)
        self._view = self._new_view()
        self.files = each_once(known_hosts or self._view.default_files.own)
        if not self.files:
            raise InputError("there is no known_hosts file to tidy", "name one with --known-hosts")
        audited = read_audited_files(self.files, inventory, (), self._view)
        names = audited.context.hashed_names
        # Without --known-hosts, each host is judged by the files that ssh reads for it.
        self._request = EditRequest(known_hosts, "hosts tidy", hashed_names=names)
        on_files = self._request._replace(files=self.files)
        self._fixing = EditPart(on_files, partial(draft_fix, audited=audited))
        self._pins: list[EditPart] = []
        self._removals: list[Action] = []
        self._removed_keys: set[tuple[str, PublicKey | None]] = set()
        self._settled: set[Finding] = set()
        # Hosts that were dropped or pinned afresh, so that nothing more need be asked of them.
        self._settled_names: set[str] = set()
        self.safe_fixes = Edit(self._view, *self._fixing).plan
        self.audit = self._audit(self.safe_fixes, live=live)
        offline = self._audit(self.safe_fixes, live=False) if live else self.audit
        self._offline_rules = {finding.rule for finding in offline.findings}

    def cases(self) -> list[LikeCases]:
        """Worst first. Removals under one rule come together, and so do one host's pins."""
        silent = {n for f in self.audit.findings if _removes_host(f) for n in f.action.names}
        cases: dict[object, LikeCases] = {}
        for finding in worst_first(self.audit):
            # Whether a host that does not answer stays is one question, whatever else is wrong.
            if not _removes_host(finding) and finding.hosts and silent.issuperset(finding.hosts):
                continue
            if finding.action.kind in _REMOVALS and not finding.pair:
                cases.setdefault(finding.rule, LikeCases(finding.rule, [])).findings.append(finding)
            elif self.can_pin(finding):
                case = cases.setdefault(finding.hosts, LikeCases(finding.rule, []))
                case.findings.append(finding)
            elif _has_both_lines(finding) or is_published(finding):
                cases[finding] = LikeCases(finding.rule, [finding])
        return list(cases.values())

    def can_pin(self, finding: Finding) -> bool:
        """Whether its remedy is a pin, and the servers may be asked."""
        return finding.action.kind is ActionKind.PIN and self._live

    def is_open(self, finding: Finding) -> bool:
        """Whether no answer so far has dealt with it."""
        has_gone = bool(finding.hosts) and self._settled_names.issuperset(finding.hosts)
        if finding.action.kind is ActionKind.REMOVE_KEY:
            key = finding.action.key
            has_gone |= all((name, key) in self._removed_keys for name in finding.action.names)
        elif finding.rule == _NOT_SERVED:
            entry = self._entries_by_line.get((finding.file, finding.line))
            key = entry.key if entry else None
            has_gone |= all((name, key) in self._removed_keys for name in finding.hosts)
        return finding not in self._settled and not has_gone

    @property
    def unnamed(self) -> list[Entry]:
        """The pins whose hashed names could not be told, and that no answer has removed."""
        return [
            entry
            for entry in self.audit.entries
            if is_hashed(self.audit.hosts_of(entry)) and not entry.marker
            if (entry.hosts, entry.key) not in self._removed_keys
        ]

    def remove(self, action: Action, finding: Finding | None = None) -> None:
        """Have the edit remove these names, or one key of theirs."""
        self._removals.append(action)
        self._removed_keys.update((name, action.key) for name in action.names)
        if finding:
            self._settled.add(finding)
        if action.key is None:
            self._settled_names.update(action.names)

    def drop_key(self, finding: Finding, position: int) -> None:
        """Have the edit remove one key of the finding's pair from its line, for its hosts."""
        assert finding.pair is not None
        dropped, names = finding.pair[position], finding.hosts
        # A wildcard's finding has the pattern for its hosts, where the other key's line has names.
        if entry := self._entries_by_line.get((dropped.file, dropped.line)):
            on_line = self.audit.hosts_of(entry).lower().split(",")
            covered = (n for n in on_line if any(matches_pattern(n, host) for host in names))
            names = tuple(dict.fromkeys([*names, *covered]))
        self.remove(Action(ActionKind.REMOVE_KEY, finding.file, names, dropped.key), finding)

    @cached_property
    def _entries_by_line(self) -> dict[tuple[str, int], Entry]:
        return {(entry.file, entry.line): entry for entry in self.audit.entries}

    def question(self, finding: Finding) -> KeyQuestion:
        """The question of which key the finding's hosts should have."""
        route, file = finding.action.route, finding.action.file
        assert route is not None
        ssh = self._ssh if route.config == self._ssh.config else Ssh(route.config, self._timeout)
        files = each_once([file, *self.files]) if file in self.files else self.files
        # Without --known-hosts, each host is judged by its own files, the global ones too.
        is_usual = not self._is_named and route.config == self._ssh.config
        return KeyQuestion(
            parse_targets(route.targets), [] if is_usual else files, ssh, self._timeout
        )

    def pin(self, finding: Finding, part: EditPart) -> Plan:
        """Have the edit pin the finding's hosts, unless the plan for that has refusals."""
        plan = self._plan([self._fixing, part])
        if not plan.refusals:
            self._pins.append(part)
            self._settled_names.update(finding.action.names, finding.hosts)
        return plan

    def drop_replaced_keys(self, finding: Finding) -> None:
        """Have the edit remove the keys of a `key-changed` finding, and pin none in their place."""
        places = [
            (finding.file, finding.line),
            *((each.file, each.line) for each in finding.related),
        ]
        for file, line in places:
            key = self._entries_by_line[file, line].key
            self.remove(Action(ActionKind.REMOVE_KEY, file, finding.hosts, key), finding)

    def pin_published(self, finding: Finding) -> None:
        """Have the edit give the finding's forge its published keys, and no others."""
        addition = from_published(finding.action.names)
        adding = partial(draft_add, addition=addition, old_keys=OldKeys.REPLACE)
        self._pins.append(
            EditPart(addition.request(each_once([finding.file, *self.files]), ""), adding)
        )
        self._settled_names.update(entry.hosts for entry in addition.document.entries)

    def plan(self) -> Plan:
        """The safe fixes and all the answers, as one edit."""
        removing = EditPart(self._request, partial(draft_actions, actions=self._removals))
        return self._plan([self._fixing, *self._pins, removing])

    def left_over(self, plan: Plan) -> list[Finding]:
        """The errors, warnings, missing pins and unchecked hosts that are left, worst first."""
        from_files = self._audit(plan, live=False).findings
        from_servers = [f for f in self.audit.findings if f.rule not in self._offline_rules]
        findings = [*from_files, *filter(self.is_open, from_servers)]
        ranked = worst_first(self.audit._replace(findings=findings))
        # A note that asks for a pin means that ssh refuses the host.
        return [
            f
            for f in ranked
            if f.severity is not Severity.NOTE or self.can_pin(f) or _is_unchecked(f)
        ]

    def _plan(self, parts: Sequence[EditPart]) -> Plan:
        return Edit(self._view, self._request, partial(draft_in_turn, parts=parts)).plan

    def _audit(self, plan: Plan, *, live: bool) -> Audit:
        """Of the files as the plan would leave them."""
        view = self._new_view()
        for fix in plan.fixes:
            (document,) = self._view.file_cache.documents([fix.file], strict=True)
            view.file_cache.stand_in(Document(fix.file, fix.after, document.mode))
        audit, _ = run_audit(
            self.files,
            self._inventory,
            view,
            self._watch,
            live=live,
            timeout=self._timeout,
            jobs=self._jobs,
        )
        return audit

    def _new_view(self) -> SshView:
        return SshView(self._ssh, inventory=self._inventory, workers=self._watch.workers)


def is_published(finding: Finding) -> bool:
    """Whether its remedy is to pin the keys that a forge publishes."""
    return finding.action.kind is ActionKind.PIN_PUBLISHED


def _removes_host(finding: Finding) -> bool:
    return finding.action.kind is ActionKind.REMOVE_NAMES


def _has_both_lines(finding: Finding) -> bool:
    """Whether both keys of its pair are in the files, so that either can be removed."""
    return bool(finding.pair and finding.related) and finding.action.kind is not ActionKind.PIN


def _is_unchecked(finding: Finding) -> bool:
    """Whether its host could not be asked, and no question has named it."""
    return finding.rule == UNREACHABLE and not _removes_host(finding)
