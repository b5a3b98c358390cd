"""The result of checking one live host, and the function that gets ssh's verdict on a server.

`check`, `--pin` and `audit --live` all get that verdict from `ask_as_ssh`.
"""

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
    """What a person can give `sshart trust` so that it pins a host that ssh refuses."""

    # Nothing: the fault is in the set-up, or the server needs a new key.
    OTHER = auto()
    # Only the expected key, such as a fingerprint. This is for a forge, or a host under a CA, whose
    # key is never pinned unverified.
    EXPECTED_KEY = auto()
    # The expected key, or else `--mine`: their word that they have just set the machine up.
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
    # In a check against a claim, the expected key beside the served one.
    comparison: Comparison | None = None
    # Whether the host's certificate has expired, or expires within `expires_within`.
    is_expiring: bool = False
    # What `sshart trust` would take in order to pin this host.
    way_out: WayOut = WayOut.OTHER

    def __repr__(self) -> str:
        return f"<HostCheck {self.target} {self.status}: {self.reason}>"

    @property
    def target(self) -> Target:
        """The host as the user named it."""
        return self.scan.target

    @property
    def ok(self) -> bool:
        """Whether ssh trusts the host or, in a check against a claim, whether the host matches."""
        return self.status.ok

    def __bool__(self) -> bool:
        return self.ok

    @property
    def is_undecided(self) -> bool:
        """Whether there is no verdict for or against the host, as when it is unreachable."""
        return self.status.is_undecided

    @property
    def needs_attention(self) -> bool:
        """Whether the host failed the check, has an expiring certificate, or has any advice."""
        return not self.ok or self.is_expiring or bool(self.remedy)

    def noting(self, *notes: str) -> "HostCheck":
        """Return a copy with these notes added. Empty notes and repeats are left out."""
        return self._replace(notes=tuple(dict.fromkeys([*self.notes, *filter(None, notes)])))

    @property
    def advice(self) -> str:
        """What to do next, as one text that ends with the command to run, if there is one."""
        return str(self.remedy)

    @property
    def command(self) -> str:
        """The suggested command, quoted for a shell. The user must fill in any word in capitals."""
        return self.remedy.command_line

    def advising(self, text: str, command: tuple[str, ...] = ()) -> "HostCheck":
        """Return a copy with this remedy. `text` leads up to `command`, as in "then run:"."""
        return self._replace(remedy=Remedy(text, command))


class ClaimCheck(NamedTuple):
    """The result of comparing one host with the expected keys, and what is needed to pin it."""

    check: HostCheck
    # The plain keys that the server has proved and that match the claim. Empty unless `check.ok`.
    keys: Sequence[PublicKey]
    # Tells whether a claim gives a key for this host, whether or not the server shows that key.
    is_claimed: Callable[[PublicKey], bool]
    # It remembers the server's answers, and can ask the server for more keys.
    scanner: HostScanner


def failed(scan: HostScan, failure: Failure) -> HostCheck:
    """Return the result for a host that showed no key that could be judged.

    The status is usually "unreachable". It is "forged" for a false signature, and "cannot tell" if
    the inventory does not say how to reach the host. A key or certificate that OpenSSH finds
    invalid counts as refused.
    """
    status = Status.FORGED if failure.forged else Status.UNREACHABLE
    if scan.target.problem:
        hint = "give the host a plain address, port and connection in the inventory"
        return HostCheck(scan, Status.CANNOT_TELL, scan.target.problem, remedy=Remedy(hint))
    if failure.is_invalid:
        # `key_name` is the invalid key's type. The two statuses are both refusals.
        _, is_certificate = BY_NAME[failure.key_name or ""]
        status = Status.BAD_CERTIFICATE if is_certificate else Status.UNKNOWN
    return HostCheck(scan, status, failure.cause, remedy=Remedy(failure.hint))


def route_to(settings: Settings, ssh: Ssh) -> Route:
    """Return the target, -F and ssh options by which a suggested command reaches this host."""
    target, options = settings.target, ssh.options_for(settings.target)
    # In `sshart check -p 22 web:2222`, the target's own port outweighs -p. The same goes for its
    # user and -l. So the suggested command leaves out an option that the target overrides.
    set_by_target = {"p": target.port, "l": target.user}
    options = tuple(option for option in options if not set_by_target.get(option.letter))
    # If ssh_config has a Port line, port 22 must be spelt out, or that line might replace it.
    sets_ports = bool(ssh.outline(settings).values("port"))
    word = target_word(target, config_sets_ports=sets_ports)
    return Route((word,), ssh.config, tuple(words_to_show(options)))


def ask_as_ssh(scanner: HostScanner, host_evidence: HostEvidence) -> HostCheck:
    """Ask the server for the key that ssh would be shown, and return ssh's verdict on that key.

    One connection is enough, unless the installed ssh is so old that sshart does not know which
    type of key it would ask for.
    """
    # `for_order` is what ssh knows before it is shown a key. It decides which type is asked for.
    evidence = host_evidence.for_order
    order = host_key_order(scanner.scan.name, evidence)
    result = _judge_answer(scanner, host_evidence, scanner.ask(order))
    if evidence.policy.release < OLDEST_RELEASE and not result.is_undecided:
        return _confirm_with_every_key_type(result, scanner, host_evidence)
    return result


def _confirm_with_every_key_type(
    result: HostCheck, scanner: HostScanner, host_evidence: HostEvidence
) -> HostCheck:
    """Return `result` if every key that ssh might ask for agrees with it, and else "cannot tell".

    sshart does not know the order in which an ssh before 8.0 asks for key types. If a server has an
    Ed25519 and an ECDSA key and only one is pinned, that order decides whether ssh connects.
    """
    policy = host_evidence.for_order.policy
    possible = [name for name in policy.host_key_algorithms if name in result.scan.offer.host_keys]
    for type_name in dict.fromkeys(map(key_name, possible)):
        shown = scanner.ask([name for name in possible if key_name(name) == type_name])
        other = _judge_answer(scanner, host_evidence, shown)
        if other.is_undecided or other.ok != result.ok:
            reason = f"it depends on which type of key ssh asks for, and {too_old(policy)}"
            return HostCheck(scanner.scan, Status.CANNOT_TELL, reason, result.key)
    return result._replace(scan=scanner.scan)


def _judge_answer(
    scanner: HostScanner, host_evidence: HostEvidence, shown: HostKey | Failure | None
) -> HostCheck:
    """Return ssh's verdict, given the server's answer to one request for a key.

    `shown` is the key, the failure to get one, or None if the server has none of the requested
    types. A key that ssh would trust is only "unproved" if the server's signature could not be
    checked.
    """
    scan, for_order = scanner.scan, host_evidence.for_order
    is_forged = isinstance(shown, Failure) and shown.forged
    # ssh gives up before it sees a key if, say, it has no cipher in common with the server.
    if scan.offer.host_keys and not is_forged:
        stop = obstacle(scan.offer, for_order.policy, scan.target.host, host_evidence.ssh.supported)
        if stop:
            return HostCheck(scan, Status.UNREACHABLE, stop.cause, remedy=stop.remedy)
    if not isinstance(shown, HostKey):
        return failed(scan, shown or Failure("the server has no host key"))
    # This other obstacle is a KnownHostsCommand that failed before ssh asked for a key.
    if for_order.obstacle:
        return HostCheck(scan, Status.UNKNOWN, f"ssh gives up: {for_order.obstacle}", shown.key)
    evidence = host_evidence.for_key(shown.key, scan.identity)
    verdict = judge(shown.key, scan.identity, evidence)
    result = HostCheck(scan, verdict.trust, verdict.reason, shown.key, verdict.entry)
    if result.ok and not shown.proved:
        reason = f"{result.reason}, but the key is unproved: {shown.doubt}"
        return result._replace(status=Status.UNPROVED, reason=reason, remedy=Remedy(shown.hint))
    return result
