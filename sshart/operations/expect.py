"""Holding a claim against every key of a server."""

from sshart.claims.claim import Claim
from sshart.claims.compare import Agreement, Comparison, compare
from sshart.errors import InputError
from sshart.keys.key import PublicKey
from sshart.operations.verdict import HostCheck, Status, failed
from sshart.remote.results import HostKey, HostScan


def hold_claim(scan: HostScan, claim: Claim) -> tuple[HostCheck, list[PublicKey]]:
    """The verdict, and the plain keys that match in full and are proved."""
    if forged := [failure for failure in scan.failures if failure.forged]:
        return failed(scan, forged[0]), []
    if not scan.keys:
        return failed(scan, scan.failures[0]), []
    compared, refusal = _compare_each(scan, claim)
    matches = [(found, result) for found, result in compared if result.verdict is Agreement.MATCH]
    if proved := [(found.key, result) for found, result in matches if found.proved]:
        keys = list(dict.fromkeys(key.plain() for key, _ in proved))
        *earlier, last = (key.label for key in keys)
        labels = f"{', '.join(earlier)} and {last} keys" if earlier else f"{last} key"
        key, result = max(proved, key=lambda pair: _likeness(pair[1])[1])
        check = HostCheck(
            scan, Status.MATCH, f"the server holds the expected {labels}", key.plain()
        )
        notes = tuple(
            f"but its {other.label} key is not the {other.label} key that the claim names"
            for other in scan.proved_keys
            if other not in keys and any(item.title == other.title for item in claim.items)
        )
        return check._replace(comparison=result._replace(note=""), notes=notes), keys
    if matches:
        found, result = matches[0]
        reason = f"the server shows the expected key, but it is unproved: {found.doubt}"
        return HostCheck(scan, Status.UNPROVED, reason, found.key, comparison=result), []
    for found, result in compared:
        if result.verdict is Agreement.PICTURES_AGREE:
            reason = "only the pictures agree, and different keys can draw one picture"
            advice = "ask for the whole fingerprint"
            check = HostCheck(scan, Status.PICTURES_AGREE, reason, found.key, advice=advice)
            return check._replace(comparison=result), []
    if refusal:
        raise refusal
    if scan.failures:
        reason = f"no key matched, but not all could be fetched: {scan.failures[0]}"
        return HostCheck(scan, Status.UNREACHABLE, reason, advice=scan.failures[0].hint), []
    found, result = max(compared, key=lambda pair: _likeness(pair[1]))
    advice = "do not connect; make sure that the claim is for this host, and is current"
    check = HostCheck(
        scan, Status.MISMATCH, "none of the server's keys is the expected one", found.key
    )
    return check._replace(advice=advice, comparison=result), []


def _compare_each(
    scan: HostScan, claim: Claim
) -> tuple[list[tuple[HostKey, Comparison]], InputError | None]:
    """A claim's damaged part matters only if none of the keys matches the rest."""
    compared, refusal = [], None
    for found in scan.keys:
        try:
            compared.append((found, compare(claim, found.key)))
        except InputError as error:
            refusal = error
    return compared, refusal


def _likeness(result: Comparison) -> tuple[bool, bool]:
    """Prefer the key of the type that the claim names, else the one that ssh would ask for."""
    key = result.right.key
    return result.left.picture.top == result.right.picture.top, bool(key and key.label == "ED25519")
