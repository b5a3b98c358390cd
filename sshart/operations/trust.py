"""`sshart trust`: asking a person which key a server should have, and pinning it if it matches.

cli/trust.py has the dialogue, which `hosts tidy` shares.
"""

import os
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from sshart.claims.claim import Claim, Claimed
from sshart.claims.comparison import ListedKey
from sshart.edit.pin import draft_pins, pin_request, refuse_unfit_file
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
    """The result of comparing a server, under each of its names, with the key a person expects."""

    checks: Sequence[ClaimCheck]
    # If sshart cannot tell whose a text's keys are, that text, for the person to read.
    claim: Claim | None = None
    # False if the key is taken on the person's word alone, as with `--mine`.
    is_verified: bool = True

    @property
    def failure(self) -> HostCheck | None:
        """The result for the first name that did not match, or None if all of them matched."""
        return next((each.check for each in self.checks if not each.check.ok), None)


class KeyQuestion:
    """The question of which key one server should have. The server may have several names.

    Each of its keys is fetched only once, so the key that is pinned in the end is the very one
    whose picture was shown.
    """

    def __init__(
        self, targets: Sequence[Target], files: Sequence[str], ssh: Ssh, timeout: float
    ) -> None:
        """Connect to the server under each of `targets`, and get ssh's verdict on it.

        `verdict` is that of the first target. `files`, if any, replace the known_hosts files of
        ssh_config, and a pin goes to the first of them.
        """
        self._targets = targets
        self._files = files
        self._scanner = Scanner(ssh, timeout)
        self._view = SshView(ssh)
        refuse_unfit_file(self._view, files)
        # A named file need not exist before its first pin.
        read = [file if os.path.exists(file) else os.devnull for file in files]
        done = against_files(list(targets), read, self._scanner, DEFAULT_JOBS, Watch())
        self._checks = [done[target] for target in targets]
        self.verdict = self._checks[0]

    @property
    def may_offer_mine(self) -> bool:
        """Whether the person may answer `mine`, which pins the served key without verifying it.

        ssh must refuse at least one of the names, and each only because its key is unknown or has
        changed. A forge, or a host under a CA, always needs its expected key.
        """
        refused = [check for check in self._checks if not check.ok]
        return bool(refused) and all(check.way_out is WayOut.OWN_WORD for check in refused)

    def answer(self, expected: Sequence[Claim | str]) -> KeyAnswer:
        """Compare the server with the keys that the person expects, and return the result.

        Each of `expected` is a Claim, or a string that names a source such as "dns".
        """
        claims = [opened(each, None, self._scanner.timeout) for each in expected]
        checks = self._compare(self._targets, claims)
        # If sshart cannot tell whose keys a text gives, the answer has that text for the person to
        # read.
        names_to_read = (key.file for each in checks for key in _listed_keys(each.check))
        claims_by_name = {claim.name: claim for claim in claims if isinstance(claim, Claim)}
        return KeyAnswer(checks, claims_by_name.get(next(names_to_read, "")))

    def answer_keys(self, keys: Sequence[PublicKey]) -> KeyAnswer:
        """Compare the server with exactly these keys, and return the result.

        This is for keys that the person has confirmed, as after reading the mail in which they
        stand.
        """
        return KeyAnswer(self._compare(self._targets, [_claim_of(keys)]))

    def answer_mine(self) -> KeyAnswer:
        """Return the answer for `mine`, which takes the served key as expected, unverified."""
        assert self.may_offer_mine
        key = next(check.key for check in self._checks if not check.ok)
        assert key is not None
        # Of a certificate, only the key inside it is taken.
        return self.answer_keys([key.plain()])._replace(is_verified=False)

    def edit(self, answer: KeyAnswer, *, keep: bool = False, is_alone: bool = True) -> EditPart:
        """Return the edit that pins the keys of an answer that matched. With `keep`, old keys stay.

        The edit notes any other names that still trust an old key. `hosts tidy` leaves that note
        out with `is_alone=False`, since a later part of its edit may deal with those names.
        """

        def draft(session: EditSession) -> None:
            """Draft the pins and add their notes. Raise an error if a file cannot be edited."""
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
        """Return the plan that pins the answer's keys, under the server's other names too.

        Given `web,192.0.2.1 OLD`, a pin for `web` alone would leave OLD trusted for the address. So
        the address is pinned as well, if it proves the new key and the wider edit is not refused.
        With `keep`, old keys stay.
        """
        edit = Edit(self._view, *self.edit(answer, keep=keep))
        if edit.plan.refusals:
            return edit.plan
        others = self._check_other_names(answer, edit)
        if not others:
            return edit.plan
        wider = Edit(self._view, *self.edit(answer._replace(checks=[*answer.checks, *others])))
        return edit.plan if wider.plan.refusals else wider.plan

    def _check_other_names(self, answer: KeyAnswer, edit: Edit) -> list[ClaimCheck]:
        """Return a check for each other name of this server that should get the new keys too.

        The candidates are the names that have an old key which `edit` takes away, except for
        forges. A few of them are contacted, and those whose server proves the new keys are
        returned.
        """
        session, pinned = edit.session, {each.check.scan.name for each in answer.checks}
        known = KnownHosts(
            map(session.inputs.document, session.inputs.all_files.read), session.inputs.hashed_names
        )
        # A goal that is not `is_accepted` is a key that ssh must no longer accept after the edit.
        dropped = (goal.trusted_key.key for goal in edit.plan.aim.goals if not goal.is_accepted)
        lines = (entry for key in dropped for entry in known.holders(key) if not entry.marker)
        names = dict.fromkeys(name for entry in lines for name in known.names(entry))
        wanted = [name for name in names if name not in pinned and not forge_for(name)]
        if not answer.is_verified:
            # A name that a `@cert-authority` line covers never gets an unverified key.
            wanted = [name for name in wanted if not any(e.marker for e in known.trusting(name))]
        # A name that ssh_config would lead to another host is not contacted.
        hosts = self._view.directory.filed_as(wanted[:MAX_OTHER_NAMES])
        targets = [host.target for host in hosts if host.identity.name in wanted]
        checks = self._compare(targets, [_claim_of(answer.checks[0].keys)])
        return [each for each in checks if each.check.ok]

    def _compare(
        self, targets: Sequence[Target], claims: Sequence[Claim | ClaimSource]
    ) -> list[ClaimCheck]:
        """Compare each target's server with the claims, and return the results in the same order.

        Every key that may match is fetched, so that a result can be pinned.
        """
        checks = against_claim(
            targets, claims, self._scanner, DEFAULT_JOBS, Watch(), for_pinning=True
        )
        return [checks[target] for target in targets]


def _claim_of(keys: Iterable[PublicKey]) -> Claim:
    """Return a claim that expects exactly these keys."""
    return Claim(tuple(map(Claimed.of, keys)))


def _listed_keys(check: HostCheck) -> Sequence[ListedKey]:
    """Return the keys of the expected text, with their lines, if the verdict is "cannot tell".

    sshart then could not tell whose keys the text gives, and a person must read those lines.
    """
    return () if check.comparison is None else check.comparison.keys
