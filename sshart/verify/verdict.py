"""Whether ssh would trust a live host. `check`, `--pin` and `audit --live` all ask here."""

from collections.abc import Callable, Sequence
from enum import Enum, auto
from typing import NamedTuple

from sshart.audit.actions import Route, target_word
from sshart.claims.comparison import Comparison
from sshart.keys.key import PublicKey
from sshart.keys.types import BY_NAME, key_name
from sshart.known_hosts.lines import Entry
from sshart.remedy import Remedy
from sshart.remote.results import Failure, HostKey, HostScan
from sshart.remote.scanner import HostScanner
from sshart.ssh_config.arguments import words_to_show
from sshart.ssh_config.host_evidence import HostEvidence
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import Target
from sshart.status import Status
from sshart.trust.evidence import OLDEST_RELEASE
from sshart.trust.judge import judge, too_old
from sshart.trust.negotiation import host_key_order, obstacle


class WayOut(Enum):
    """What a person can give `sshart trust` for a host that ssh refuses."""

    # Nothing: the fault is in the set-up, or the server needs a new key.
    OTHER = auto()
    # The expected key. A forge, or a host under a CA, is never taken on the user's word.
    EXPECTED_KEY = auto()
    # That, or their word that they have just set the machine up.
    OWN_WORD = auto()


class HostCheck(NamedTuple):
    """The verdict on one host, with its reason and what to do next."""

    scan: HostScan
    status: Status
    reason: str
    # The key that ssh would be shown, or that matched the claim.
    key: PublicKey | None = None
    # The known_hosts line that decided it.
    entry: Entry | None = None
    # What to do next.
    remedy: Remedy = Remedy()
    notes: tuple[str, ...] = ()
    comparison: Comparison | None = None
    # The host's certificate has ended, or ends within the time that was asked about.
    is_expiring: bool = False
    way_out: WayOut = WayOut.OTHER

    def __repr__(self) -> str:
        return f"<HostCheck {self.target} {self.status}: {self.reason}>"

    @property
    def target(self) -> Target:
        """The host as the user named it."""
        return self.scan.target

    @property
    def ok(self) -> bool:
        """Whether ssh trusts the host or, against a claim, whether it matches."""
        return self.status.ok

    def __bool__(self) -> bool:
        return self.ok

    @property
    def is_undecided(self) -> bool:
        """Whether there is no verdict, either for or against the host."""
        return self.status.is_undecided

    @property
    def needs_attention(self) -> bool:
        """Whether there is something to do about the host."""
        return not self.ok or self.is_expiring or bool(self.remedy)

    def noting(self, *notes: str) -> "HostCheck":
        """A copy with more notes. Empty ones and repeats are left out."""
        return self._replace(notes=tuple(dict.fromkeys([*self.notes, *filter(None, notes)])))

    @property
    def advice(self) -> str:
        """The remedy as one text, which ends with its command."""
        return str(self.remedy)

    @property
    def command(self) -> str:
        """The remedy's command, for a shell. Words in capitals are for the user to fill in."""
        return self.remedy.command_line

    def advising(self, text: str, command: tuple[str, ...] = ()) -> "HostCheck":
        """A copy with this remedy. `text` leads up to the command, as in "then run:"."""
        return self._replace(remedy=Remedy(text, command))


class ClaimCheck(NamedTuple):
    """One host held against a claim, with all that pinning it needs."""

    check: HostCheck
    # The proved plain keys that match. Empty unless the check is ok.
    keys: Sequence[PublicKey]
    # Whether the claim gives a key for this host, served or not.
    is_claimed: Callable[[PublicKey], bool]
    scanner: HostScanner


def failed(scan: HostScan, failure: Failure) -> HostCheck:
    """The result for a host that showed no key that could be judged."""
    status = Status.FORGED if failure.forged else Status.UNREACHABLE
    if scan.target.problem:
        hint = "give the host a plain address, port and connection in the inventory"
        return HostCheck(scan, Status.CANNOT_TELL, scan.target.problem, remedy=Remedy(hint))
    if failure.is_invalid:
        _, is_certificate = BY_NAME[failure.key_name or ""]
        status = Status.BAD_CERTIFICATE if is_certificate else Status.UNKNOWN
    return HostCheck(scan, status, failure.cause, remedy=Remedy(failure.hint))


def route_to(settings: Settings, ssh: Ssh) -> Route:
    """Return how a suggested `sshart check` or `sshart trust` reaches this host."""
    target, options = settings.target, ssh.options_for(settings.target)
    # The target's own port and user outweigh those for all targets, and must go on doing so.
    is_set = {"p": target.port, "l": target.user}
    options = tuple(option for option in options if not is_set.get(option.letter))
    sets_ports = bool(ssh.outline(settings).values("port"))
    word = target_word(target, config_sets_ports=sets_ports)
    return Route((word,), ssh.config, tuple(words_to_show(options)))


def ask_as_ssh(scanner: HostScanner, host_evidence: HostEvidence) -> HostCheck:
    """ssh's verdict, from one connection like its own."""
    evidence = host_evidence.for_order
    order = host_key_order(scanner.scan.name, evidence)
    result = _decide(scanner, host_evidence, scanner.ask(order))
    if evidence.policy.release < OLDEST_RELEASE and not result.is_undecided:
        return _whatever_the_order(result, scanner, host_evidence)
    return result


def _whatever_the_order(
    result: HostCheck, scanner: HostScanner, host_evidence: HostEvidence
) -> HostCheck:
    """For an ssh whose order is not known: keep the verdict only if every key leads to it."""
    policy = host_evidence.for_order.policy
    possible = [name for name in policy.host_key_algorithms if name in result.scan.offer.host_keys]
    for type_name in dict.fromkeys(map(key_name, possible)):
        shown = scanner.ask([name for name in possible if key_name(name) == type_name])
        other = _decide(scanner, host_evidence, shown)
        if other.is_undecided or other.ok != result.ok:
            reason = f"it depends on which type of key ssh asks for, and {too_old(policy)}"
            return HostCheck(scanner.scan, Status.CANNOT_TELL, reason, result.key)
    return result._replace(scan=scanner.scan)


def _decide(
    scanner: HostScanner, host_evidence: HostEvidence, shown: HostKey | Failure | None
) -> HostCheck:
    scan, for_order = scanner.scan, host_evidence.for_order
    is_forged = isinstance(shown, Failure) and shown.forged
    if scan.offer.host_keys and not is_forged:
        stop = obstacle(scan.offer, for_order.policy, scan.target.host, host_evidence.ssh.supported)
        if stop:
            return HostCheck(scan, Status.UNREACHABLE, stop.cause, remedy=stop.remedy)
    if not isinstance(shown, HostKey):
        return failed(scan, shown or Failure("the server has no host key"))
    if for_order.obstacle:
        return HostCheck(scan, Status.UNKNOWN, f"ssh gives up: {for_order.obstacle}", shown.key)
    evidence = host_evidence.for_key(shown.key, scan.identity)
    verdict = judge(shown.key, scan.identity, evidence)
    result = HostCheck(scan, verdict.trust, verdict.reason, shown.key, verdict.entry)
    if result.ok and not shown.proved:
        reason = f"{result.reason}, but the key is unproved: {shown.doubt}"
        return result._replace(status=Status.UNPROVED, reason=reason, remedy=Remedy(shown.hint))
    return result
