"""`sshart trust`: ssh's verdict on a server, a person's answer to it, and the pin that follows."""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sshart.claims.claim import Claim, Claimed
from sshart.claims.comparison import ListedKey
from sshart.edit.inputs import EditInputs, EditRequest
from sshart.edit.pin import draft_pins, pin_request
from sshart.edit.plan import Edit, EditPart, Plan
from sshart.edit.session import EditSession
from sshart.keys.key import PublicKey
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.published import forge_for
from sshart.operations.sources import opened
from sshart.remote.scanner import Scanner
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import Target
from sshart.ssh_config.view import SshView
from sshart.system.threads import DEFAULT_JOBS, Watch
from sshart.verify.advice import MAX_OTHER_NAMES
from sshart.verify.against_claim import ClaimSource, against_claim
from sshart.verify.against_files import against_files
from sshart.verify.verdict import ClaimCheck, HostCheck, WayOut

_UNVERIFIED = "the key was not verified: it is pinned on your word that the machine is your own"


class KeyAnswer(NamedTuple):
    """The server's names, each held against the key that the person expects."""

    checks: Sequence[ClaimCheck]
    # The text that they gave, unless they named a source.
    claim: Claim | None = None
    is_verified: bool = True

    @property
    def failure(self) -> HostCheck | None:
        """The first result that is no match."""
        return next((each.check for each in self.checks if not each.check.ok), None)


class KeyQuestion:
    """One server, under one name or several. Each of its keys is fetched once.

    So the key that is pinned in the end is the very one whose picture was shown.
    """

    def __init__(
        self, targets: Sequence[Target], files: Sequence[str], ssh: Ssh, timeout: float
    ) -> None:
        self._targets = targets
        self._files = files
        self._scanner = Scanner(ssh, timeout)
        self._view = SshView(ssh)
        for file in files[:1]:
            EditSession(EditInputs(self._view, EditRequest(files))).draft(
                file
            )  # It raises for an unfit file.
        # A named file need not exist before its first pin.
        read = [file if os.path.exists(file) else os.devnull for file in files]
        done = against_files(list(targets), read, self._scanner, DEFAULT_JOBS, Watch())
        self._checks = [done[target] for target in targets]
        self.verdict = self._checks[0]

    @property
    def takes_own_word(self) -> bool:
        """Whether `mine` may be offered."""
        refused = [check for check in self._checks if not check.ok]
        return bool(refused) and all(check.way_out is WayOut.OWN_WORD for check in refused)

    def answer(self, expected: Sequence[Claim | str]) -> KeyAnswer:
        """Hold the server against claims, or against the sources that strings name."""
        claims = [opened(each, None, self._scanner.timeout) for each in expected]
        checks = self._hold(self._targets, claims)
        listed = (key.file for each in checks for key in _listed_keys(each.check))
        texts = {claim.name: claim for claim in claims if isinstance(claim, Claim)}
        return KeyAnswer(checks, texts.get(next(listed, "")))

    def answer_keys(self, keys: Sequence[PublicKey]) -> KeyAnswer:
        """For keys that the person has picked out of a text."""
        return KeyAnswer(self._hold(self._targets, [_claim_of(keys)]))

    def answer_own_word(self) -> KeyAnswer:
        """For the key that was shown."""
        assert self.takes_own_word
        key = next(check.key for check in self._checks if not check.ok)
        assert key is not None
        return self.answer_keys([key.plain()])._replace(is_verified=False)

    def edit(self, answer: KeyAnswer, *, keep: bool = False, is_alone: bool = True) -> EditPart:
        """The edit that pins the keys of a matching answer.

        Unless it `is_alone`, a later part of the edit may deal with the old key's other names.
        """

        def draft(session: EditSession) -> None:
            hosts = draft_pins(session, answer.checks, Watch(), DEFAULT_JOBS, keep=keep).values()
            for pins in hosts:
                if pins.error:
                    raise pins.error
                session.report.notes += pins.notes
            if is_alone:
                session.report.notes += (pins.other_names for pins in hosts if pins.other_names)
            if not answer.is_verified:
                session.report.notes.append(_UNVERIFIED)

        return EditPart(pin_request(answer.checks, self._files, "trust"), draft)

    def plan(self, answer: KeyAnswer, *, keep: bool = False) -> Plan:
        """That edit, for the server's other names too."""
        edit = Edit(self._view, *self.edit(answer, keep=keep))
        if edit.plan.refusals or not (others := self._other_names(answer, edit)):
            return edit.plan
        wider = Edit(self._view, *self.edit(answer._replace(checks=[*answer.checks, *others])))
        return edit.plan if wider.plan.refusals else wider.plan

    def _other_names(self, answer: KeyAnswer, edit: Edit) -> list[ClaimCheck]:
        """The names that keep a key which the edit drops, and whose servers prove the new keys."""
        session, own = edit.session, {each.check.scan.name for each in answer.checks}
        known = KnownHosts(
            map(session.inputs.document, session.inputs.all_files.read), session.inputs.hashed_names
        )
        dropped = (goal.trusted_key.key for goal in edit.plan.aim.goals if not goal.is_accepted)
        lines = (entry for key in dropped for entry in known.holders(key) if not entry.marker)
        names = dict.fromkeys(name for entry in lines for name in known.names(entry))
        wanted = [name for name in names if name not in own and not forge_for(name)]
        if not answer.is_verified:
            # A host under a CA is never taken on anyone's word.
            wanted = [name for name in wanted if not any(e.marker for e in known.trusting(name))]
        hosts = self._view.directory.filed_as(wanted[:MAX_OTHER_NAMES])
        targets = [host.target for host in hosts if host.identity.name in wanted]
        checks = self._hold(targets, [_claim_of(answer.checks[0].keys)])
        return [each for each in checks if each.check.ok]

    def _hold(
        self, targets: Sequence[Target], claims: Sequence[Claim | ClaimSource]
    ) -> list[ClaimCheck]:
        checks = against_claim(
            targets, claims, self._scanner, DEFAULT_JOBS, Watch(), for_pinning=True
        )
        return [checks[target] for target in targets]


def _claim_of(keys: Iterable[PublicKey]) -> Claim:
    return Claim(tuple(map(Claimed.of, keys)))


def _listed_keys(check: HostCheck) -> Sequence[ListedKey]:
    return () if check.comparison is None else check.comparison.keys
