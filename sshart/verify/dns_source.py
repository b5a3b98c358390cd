"""`--expect dns`: comparing each host's keys with its DNSSEC-validated SSHFP records."""

from collections.abc import Iterator, Sequence

from sshart.claims.claim import Claim, Claimed
from sshart.claims.expectation import Expectation
from sshart.claims.key_index import KeyIndex
from sshart.claims.matching import ExpectedAndServed
from sshart.errors import InputError
from sshart.keys.dns_record import SshfpRecord
from sshart.keys.key import PublicKey
from sshart.remote.resolver import MAKE_RECORDS, believable_servers, validated_records
from sshart.remote.results import Failure, HostScan
from sshart.ssh_config.settings import Settings
from sshart.status import Status
from sshart.text import printable
from sshart.verify.verdict import ClaimCheck, HostCheck, failed


class DnsSource:
    """A source that gives each host's SSHFP records as the claim of which keys it should have."""

    def __init__(self, resolver: str | None, timeout: float) -> None:
        """Choose the resolvers whose word on DNSSEC can be believed. None is contacted yet.

        `resolver` is `ADDRESS[:PORT]`, or None for the system's. `timeout` is in seconds, for each
        name.
        """
        self._servers = believable_servers(resolver)
        self._timeout = timeout
        # The usable records of each name that was looked up.
        self._records: dict[str, list[SshfpRecord]] = {}

    def claim_for(self, settings: Settings) -> Claim:
        """Return the host's validated SSHFP records as a claim. Raise InputError if it has none."""
        # ssh looks up the HostName, whatever the port and the HostKeyAlias.
        host = settings.identity.host
        if host not in self._records:
            self._records[host] = self._look_up(host)
        return Claim(tuple(map(Claimed.of_record, self._records[host])), name="the SSHFP records")

    def explain(self, result: ClaimCheck) -> HostCheck:
        """Return a match or mismatch with notes on keys that have no record, and on stale records.

        This fetches the rest of the server's keys. If one has a false signature, the result is
        "forged".
        """
        check = result.check
        if check.status not in (Status.MATCH, Status.MISMATCH):
            return check
        scan = result.scanner.ask_all()
        if forged := [failure for failure in scan.failures if failure.forged]:
            return failed(scan, forged[0])
        host = scan.settings.identity.host
        if check.status is Status.MISMATCH:
            check = check.advising(
                "do not connect; if the server's keys were changed on purpose, its owner "
                "must publish new records, made on the server with `ssh-keygen -r NAME`"
            )
        return check._replace(scan=scan).noting(
            f"compared with the SSHFP records of {printable(host)}, which DNSSEC validated",
            *_differences(self._records[host], scan),
        )

    def _look_up(self, host: str) -> list[SshfpRecord]:
        """Return the host's validated SSHFP records whose key type and digest OpenSSH knows.

        Raise InputError if there are none, or if no resolver can be believed.
        """
        found: list[SshfpRecord] | Failure
        # `_servers` has the resolvers to ask, or else the reason why none can be believed.
        if isinstance(self._servers, Failure):
            found = self._servers
        else:
            found = validated_records(host, self._servers, self._timeout)
        if isinstance(found, Failure):
            raise InputError(found.cause, found.hint)
        if usable := [record for record in found if record.fingerprint and record.key_types]:
            return usable
        raise InputError(
            f"no SSHFP record of {printable(host)} has a key type and a digest that OpenSSH knows",
            MAKE_RECORDS,
        )


def _is_for(record: SshfpRecord, key: PublicKey) -> bool:
    """Whether the SSHFP record has the key's digest, and the right number for the key's type."""
    # The record is treated as a claim of one key, so that the matcher for claims compares them.
    expectation = Expectation(KeyIndex([Claimed.of_record(record)]))
    compared = ExpectedAndServed(expectation, [Claimed.of(key)])
    return bool(compared.pairs) and not compared.wrong_type_number


def _differences(records: Sequence[SshfpRecord], scan: HostScan) -> Iterator[str]:
    """Yield a note for each served key that has no SSHFP record, and for each stale record.

    A record is stale if it is for none of the keys that the server shows.
    """
    served = list(dict.fromkeys(found.key.plain() for found in scan.keys))
    unrecorded = [key for key in served if not any(_is_for(record, key) for record in records)]
    if unrecorded == served:
        # The server may be an impostor, so its keys are no reason to call the records stale.
        yield "none of the SSHFP records is for a key that the server shows"
        return
    for key in unrecorded:
        yield f"the server's {key.label} key has no SSHFP record"
    if scan.failures:
        yield f"stale records were not looked for, as a key was not fetched: {scan.failures[0]}"
        return
    for record in records:
        if not any(_is_for(record, key) for key in served):
            label = record.key_types[0].label
            yield f"stale record, for no {label} key that the server shows: SSHFP {record}"
