"""Whether ssh would trust a scanned host. `check` and `audit --live` both decide here."""

import shlex
import time
from collections.abc import Sequence
from enum import StrEnum
from typing import NamedTuple

from sshart.claims.compare import Comparison
from sshart.errors import InputError
from sshart.keys.key import PublicKey
from sshart.known_hosts.lines import Entry
from sshart.operations.evidence import from_command, revoked_by_config
from sshart.remote.results import Failure, HostScan, key_name
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import Target, as_address
from sshart.trust.judge import Lookup, judge, pinned_first, readable_by


class Status(StrEnum):
    TRUSTED = "trusted"
    CHANGED = "changed"
    UNKNOWN = "unknown"
    REVOKED = "revoked"
    BAD_CERTIFICATE = "bad-certificate"
    FORGED = "forged"
    UNPROVED = "unproved"
    UNREACHABLE = "unreachable"
    # Against a claim:
    MATCH = "match"
    MISMATCH = "mismatch"
    PICTURES_AGREE = "pictures-agree"


class HostCheck(NamedTuple):
    scan: HostScan
    status: Status
    reason: str
    # The key that ssh would be shown, or that matched the claim.
    key: PublicKey | None = None
    # The known_hosts line that decided it.
    entry: Entry | None = None
    advice: str = ""
    notes: tuple[str, ...] = ()
    comparison: Comparison | None = None

    @property
    def target(self) -> Target:
        return self.scan.target

    @property
    def ok(self) -> bool:
        return self.status in (Status.TRUSTED, Status.MATCH)

    @property
    def is_undecided(self) -> bool:
        return self.status in (Status.UNPROVED, Status.UNREACHABLE, Status.PICTURES_AGREE)

    @property
    def pinned_type_unseen(self) -> bool:
        """ssh was shown another type of key, though the server lists the pinned type too."""
        if self.status is not Status.CHANGED or self.entry is None:
            return False
        listed = set(map(key_name, self.scan.offer.host_keys))
        return self.entry.key.name in listed - {found.key.type.name for found in self.scan.keys}


def how_to_pin(ssh: Ssh, target: Target, files: Sequence[str]) -> str:
    """The fingerprint is left for the user to fill in: the server's own word is no evidence."""
    words = ["sshart", "check", *ssh.command[1:], str(target)]
    words += [word for file in files for word in ("--known-hosts", file)]
    return (
        "get the fingerprint from the server's console or its owner, then run: "
        f"{shlex.join(words)} --expect FINGERPRINT --pin"
    )


def failed(scan: HostScan, failure: Failure) -> HostCheck:
    status = Status.FORGED if failure.forged else Status.UNREACHABLE
    return HostCheck(scan, status, failure.cause, advice=failure.hint)


class Referee(NamedTuple):
    """ssh's side of the conversation with one host."""

    ssh: Ssh
    settings: Settings
    in_files: Lookup
    # False where the user's own files stand in for every default source.
    runs_command: bool = True

    def _lookup(self, key: PublicKey | None) -> Lookup:
        own_name = self.settings.identity.name

        def lookup(name: str) -> Sequence[Entry]:
            asks = self.runs_command and name == own_name
            return [*self.in_files(name), *(from_command(self.settings, name, key) if asks else ())]

        return lookup

    def algorithms(self) -> tuple[str, ...]:
        """The host key algorithms that ssh would ask for, in its order."""
        configured = self.settings.host_key_algorithms
        lookup = readable_by(self.ssh.policy(self.settings), self._lookup(None))
        ordered = tuple(pinned_first(configured, lookup(self.settings.identity.name)))
        if ordered == configured or self.ssh.asks_for_pinned_types_first(self.settings.target):
            return ordered
        return configured

    def decide(self, scan: HostScan, algorithms: Sequence[str]) -> HostCheck:
        if not scan.offer.host_keys:
            return failed(scan, scan.failures[0])
        if obstacle := _nothing_in_common(scan, algorithms):
            return failed(scan, obstacle)
        name = key_name(next(name for name in algorithms if name in scan.offer.host_keys))
        shown = next((found for found in scan.keys if found.key.name == name), None)
        if shown is None:
            own = [failure for failure in scan.failures if failure.key_name == name]
            return failed(
                scan, (own or scan.failures or [Failure("the server changed its offer")])[-1]
            )
        try:
            result = self._judge(scan, shown.key)
        except InputError as error:
            return HostCheck(scan, Status.UNKNOWN, f"ssh gives up: {error}", shown.key)
        if result.ok and not shown.proved:
            reason = f"{result.reason}, but the key is unproved: {shown.doubt}"
            return result._replace(status=Status.UNPROVED, reason=reason)
        return result

    def _judge(self, scan: HostScan, key: PublicKey) -> HostCheck:
        settings, identity = self.settings, self.settings.identity
        if reason := revoked_by_config(key, settings):
            return HostCheck(scan, Status.REVOKED, reason, key)
        address = as_address(scan.address or "")
        is_local = bool(address and address.is_loopback)
        if is_local and settings.is_on("nohostauthenticationforlocalhost") and not identity.alias:
            reason = "NoHostAuthenticationForLocalhost makes ssh accept any key here"
            return HostCheck(scan, Status.TRUSTED, reason, key)
        if settings.is_on("checkhostip") and not is_local:
            identity = identity._replace(address=scan.address)
        policy = self.ssh.policy(settings)
        if not any(key_name(name) == key.type.name for name in settings.host_key_algorithms):
            policy = policy._replace(allows_plain_key=policy.release < (9, 8))
        verdict = judge(key, identity, self._lookup(key), time.time(), policy)
        return _explained(
            HostCheck(scan, Status(verdict.trust), verdict.reason, key, verdict.entry)
        )


def _explained(check: HostCheck) -> HostCheck:
    """Where ssh compares keys of two types, tell what became of the pinned one."""
    if check.status is not Status.CHANGED or not check.entry or not check.key:
        return check
    pinned = check.entry.key
    current = next((key for key in check.scan.proved_keys if key.name == pinned.name), None)
    if current is None or current.type is check.key.type:
        return check
    if current == pinned:
        reason = f"the server still has the pinned key, but ssh asks first for {check.key.label}"
        return check._replace(reason=reason)
    reason = f"the {pinned.label} key is not the one pinned for {check.scan.name}"
    return check._replace(reason=reason, key=current)


def _nothing_in_common(scan: HostScan, algorithms: Sequence[str]) -> Failure | None:
    """sshart reaches old servers with which the user's ssh would not get as far as the key."""
    settings, offer = scan.settings, scan.offer
    lists = [
        ("HostKeyAlgorithms", algorithms, offer.host_keys),
        ("KexAlgorithms", settings.names("kexalgorithms"), offer.key_exchanges),
        ("Ciphers", settings.names("ciphers"), offer.ciphers),
    ]
    cipher = next((name for name in settings.names("ciphers") if name in offer.ciphers), "")
    if "gcm" not in cipher and "poly1305" not in cipher:
        lists.append(("MACs", settings.names("macs"), offer.macs))
    for option, ours, theirs in lists:
        if ours and set(ours).isdisjoint(theirs):
            offered = [name for name in theirs if not name.startswith(("kex-strict", "ext-info"))]
            return Failure(
                f"ssh would not connect: its {option} has none of {', '.join(offered[:6])}",
                f"update the server, or add one of these to {option} for this host in ssh_config",
            )
    return None
