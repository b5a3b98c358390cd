"""`hosts tidy`: turning an audit's findings into questions, and the user's answers into one edit.

cli/tidy.py asks the questions, and calls a method of `Tidy` for each answer.
"""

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
    """Findings that are put to the user as one question, with the rule of the first."""

    rule: str
    findings: list[Finding]


class Tidy:
    """One run of `hosts tidy`. It collects the user's answers, and writes nothing itself.

    It has no rules of its own: each choice that it offers comes from a finding of the audit.
    """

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
        """Plan the safe fixes, and audit the files as those fixes would leave them.

        The user is then not asked about anything that `audit --fix` mends. With no `known_hosts`,
        the user's files in ssh_config are tidied. With `live`, the audit also asks the servers.
        """
        self._inventory, self._ssh, self._watch = inventory, ssh, watch
        self._live, self._timeout, self._jobs = live, timeout, jobs
        self._has_named_files = bool(known_hosts)
        self._view = self._new_view()
        self.files = each_once(known_hosts or self._view.default_files.own)
        if not self.files:
            raise InputError("there is no known_hosts file to tidy", "name one with --known-hosts")
        audited = read_audited_files(self.files, inventory, (), self._view)
        names = audited.context.hashed_names
        # Without --known-hosts, each host is judged by the files that ssh reads for it.
        self._request = EditRequest(known_hosts, "hosts tidy", hashed_names=names)
        # The safe fixes are a part of every plan, and are made in all of the files.
        on_files = self._request._replace(files=self.files)
        self._fixing = EditPart(on_files, partial(draft_fix, audited=audited))
        # What the answers so far have added to the edit.
        self._pins: list[EditPart] = []
        self._removals: list[Action] = []
        # Each name with the key that it loses, or with None if it loses all of its keys.
        self._removed_keys: set[tuple[str, PublicKey | None]] = set()
        # The findings that an answer has dealt with.
        self._settled: set[Finding] = set()
        # Hosts that were dropped or pinned afresh, so that nothing more need be asked of them.
        self._settled_names: set[str] = set()
        self.safe_fixes = Edit(self._view, *self._fixing).plan
        self.audit = self._audit(self.safe_fixes, live=live)
        offline = self._audit(self.safe_fixes, live=False) if live else self.audit
        # A finding under any other rule must have come from asking the servers.
        self._offline_rules = {finding.rule for finding in offline.findings}

    def cases(self) -> list[LikeCases]:
        """Return the findings that an answer can settle, grouped into questions, worst first.

        The removals that one rule proposes make one question, such as for all the hosts that do not
        answer. So do the findings that one host's pin would settle. Two conflicting keys, or a
        forge with a wrong key, make a question of their own.
        """
        removals = filter(_removes_host, self.audit.findings)
        removable = {name for finding in removals for name in finding.action.names}
        # The key is what a question's findings share: a rule, the hosts, or just the one finding.
        cases: dict[object, LikeCases] = {}
        for finding in worst_first(self.audit):
            # A host that may be removed whole, as one that does not answer, gets only the question
            # of whether it stays, whatever else is wrong with it.
            if not _removes_host(finding) and finding.hosts and removable.issuperset(finding.hosts):
                continue
            # A finding with a `pair` shows two keys for the user to choose between.
            if finding.action.kind in _REMOVALS and not finding.pair:
                cases.setdefault(finding.rule, LikeCases(finding.rule, [])).findings.append(finding)
            elif self.can_pin(finding):
                case = cases.setdefault(finding.hosts, LikeCases(finding.rule, []))
                case.findings.append(finding)
            elif _has_both_lines(finding) or is_published(finding):
                cases[finding] = LikeCases(finding.rule, [finding])
        return list(cases.values())

    def can_pin(self, finding: Finding) -> bool:
        """Whether the finding's remedy is a pin, and `--live` allows contacting the server."""
        return finding.action.kind is ActionKind.PIN and self._live

    def is_open(self, finding: Finding) -> bool:
        """Whether the finding still stands after the answers so far.

        It does not if it was answered itself, or if another answer has removed or pinned all of its
        hosts, or has removed the key that it is about.
        """
        has_gone = bool(finding.hosts) and self._settled_names.issuperset(finding.hosts)
        if finding.action.kind is ActionKind.REMOVE_KEY:
            key = finding.action.key
            has_gone |= all((name, key) in self._removed_keys for name in finding.action.names)
        elif finding.rule == _NOT_SERVED:
            # The server lacks the key on the finding's line, so that is the key in question.
            entry = self._entries_by_line.get((finding.file, finding.line))
            key = entry.key if entry else None
            has_gone |= all((name, key) in self._removed_keys for name in finding.hosts)
        return finding not in self._settled and not has_gone

    @property
    def unnamed(self) -> list[Entry]:
        """The pins on hashed lines whose names are unknown, except those that an answer removes."""
        return [
            entry
            for entry in self.audit.entries
            # `hosts_of` gives the hash only if no name was found. A marker means a CA or @revoked.
            if is_hashed(self.audit.hosts_of(entry)) and not entry.marker
            if (entry.hosts, entry.key) not in self._removed_keys
        ]

    def remove(self, action: Action, finding: Finding | None = None) -> None:
        """Add a removal to the edit: the action's names lose its key or, if it has none, every key.

        `finding` is the one that this answers, which then counts as settled.
        """
        self._removals.append(action)
        self._removed_keys.update((name, action.key) for name in action.names)
        if finding:
            self._settled.add(finding)
        if action.key is None:
            self._settled_names.update(action.names)

    def drop_key(self, finding: Finding, position: int) -> None:
        """Add to the edit the removal of one of a finding's two conflicting keys.

        `position` is 0 or 1, for the key in `finding.pair`. Only the finding's hosts lose the key.
        """
        assert finding.pair is not None
        dropped, names = finding.pair[position], finding.hosts
        # Given `a.lan,b KEY1` and `*.lan KEY2`, the finding's host is `*.lan`. Dropping KEY1 must
        # take it from the names that the pattern covers: from `a.lan`, and not from `b`.
        if entry := self._entries_by_line.get((dropped.file, dropped.line)):
            on_line = self.audit.hosts_of(entry).lower().split(",")
            covered = (n for n in on_line if any(matches_pattern(n, host) for host in names))
            names = tuple(dict.fromkeys([*names, *covered]))
        self.remove(Action(ActionKind.REMOVE_KEY, finding.file, names, dropped.key), finding)

    @cached_property
    def _entries_by_line(self) -> dict[tuple[str, int], Entry]:
        """The audited entries, by their file and line number."""
        return {(entry.file, entry.line): entry for entry in self.audit.entries}

    def question(self, finding: Finding) -> KeyQuestion:
        """Connect to the finding's server, and return the question of which key it should have.

        The user then answers it just as in `sshart trust`.
        """
        # The route has the targets and the -F by which `sshart check` would reach the server.
        route, file = finding.action.route, finding.action.file
        assert route is not None
        # The route has `-F none` if ssh_config would lead the name to another host.
        ssh = self._ssh if route.config == self._ssh.config else Ssh(route.config, self._timeout)
        # A pin is written to the first file, so the finding's own file comes first.
        files = each_once([file, *self.files]) if file in self.files else self.files
        # Without --known-hosts, each host is judged by its own files, the global ones too.
        is_usual = not self._has_named_files and route.config == self._ssh.config
        return KeyQuestion(
            parse_targets(route.targets), [] if is_usual else files, ssh, self._timeout
        )

    def pin(self, finding: Finding, part: EditPart) -> Plan:
        """Add `part`, which pins the finding's hosts, to the edit, unless it would be refused.

        Return a trial plan of the safe fixes and this pin, in which the caller can see any
        refusals.
        """
        plan = self._plan([self._fixing, part])
        if not plan.refusals:
            self._pins.append(part)
            self._settled_names.update(finding.action.names, finding.hosts)
        return plan

    def drop_replaced_keys(self, finding: Finding) -> None:
        """Add to the edit the removal of the old keys in a `key-changed` finding.

        They are on the finding's line and its related lines. No new key is pinned in their place.
        """
        places = [
            (finding.file, finding.line),
            *((each.file, each.line) for each in finding.related),
        ]
        for file, line in places:
            key = self._entries_by_line[file, line].key
            self.remove(Action(ActionKind.REMOVE_KEY, file, finding.hosts, key), finding)

    def pin_published(self, finding: Finding) -> None:
        """Add a step to the edit that gives a forge, such as GitHub, only its published keys."""
        # The keys are the ones that ship with sshart.
        addition = from_published(finding.action.names)
        adding = partial(draft_add, addition=addition, old_keys=OldKeys.REPLACE)
        self._pins.append(
            EditPart(addition.request(each_once([finding.file, *self.files]), ""), adding)
        )
        self._settled_names.update(entry.hosts for entry in addition.document.entries)

    def plan(self) -> Plan:
        """Return one plan that makes the safe fixes, and then the chosen pins and removals."""
        removing = EditPart(self._request, partial(draft_actions, actions=self._removals))
        return self._plan([self._fixing, *self._pins, removing])

    def left_over(self, plan: Plan) -> list[Finding]:
        """Return the findings that still need the user's attention after `plan`, worst first.

        These are errors, warnings, hosts that need a pin, and hosts that could not be checked. The
        edited files are audited again. The servers are not asked again, so the earlier findings
        about them stand unless an answer has settled them.
        """
        from_files = self._audit(plan, live=False).findings
        # A rule that found nothing without the servers must rest on their answers.
        from_servers = [f for f in self.audit.findings if f.rule not in self._offline_rules]
        findings = [*from_files, *filter(self.is_open, from_servers)]
        ranked = worst_first(self.audit._replace(findings=findings))
        # A finding that asks for a pin is kept even if it is only a note: ssh refuses that host.
        return [
            f
            for f in ranked
            if f.severity is not Severity.NOTE or self.can_pin(f) or _is_unchecked(f)
        ]

    def _plan(self, parts: Sequence[EditPart]) -> Plan:
        """Return the checked plan of one edit that makes these parts in turn."""
        return Edit(self._view, self._request, partial(draft_in_turn, parts=parts)).plan

    def _audit(self, plan: Plan, *, live: bool) -> Audit:
        """Return an audit of the files as the plan would leave them, without writing anything.

        With `live`, the servers are asked too.
        """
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
        """Return a new view of ssh's settings and files, which has read no file yet.

        Each audit needs its own, since it puts the edited texts in place of the real files.
        """
        return SshView(self._ssh, inventory=self._inventory, workers=self._watch.workers)


def is_published(finding: Finding) -> bool:
    """Whether the finding's remedy is to pin the keys that a forge, such as GitHub, publishes."""
    return finding.action.kind is ActionKind.PIN_PUBLISHED


def _removes_host(finding: Finding) -> bool:
    """Whether the finding proposes to remove a host altogether, and not just one of its keys."""
    return finding.action.kind is ActionKind.REMOVE_NAMES


def _has_both_lines(finding: Finding) -> bool:
    """Whether the finding shows two keys that are both in the files, so that either can be removed.

    That is not so for a finding that asks for a pin, whose second key is the one that the server
    shows.
    """
    # `pair` has the two keys, and `related` the other lines that the finding points to.
    return bool(finding.pair and finding.related) and finding.action.kind is not ActionKind.PIN


def _is_unchecked(finding: Finding) -> bool:
    """Whether the finding's host could not be checked, and is not offered for removal.

    One example is a host behind a jump host that is down. No question mentions such a host, so it
    is listed at the end.
    """
    return finding.rule == UNREACHABLE and not _removes_host(finding)
