"""Holding one claim against another, host by host where both name hosts."""

from sshart.art.picture import Picture
from sshart.claims.agreement import Agreement, Comparison, Side, compare_keys
from sshart.claims.claim import Claim, parse_claim
from sshart.claims.items import ANY_HOST
from sshart.claims.pairing import Pairing, pair_hosts
from sshart.errors import InputError
from sshart.fingerprint import Fingerprint
from sshart.keys.key import PublicKey
from sshart.text import printable

__all__ = ["Agreement", "Comparison", "Side", "compare"]


def compare(
    left: Claim | PublicKey | Fingerprint | Picture | str,
    right: Claim | PublicKey | Fingerprint | Picture | str,
) -> Comparison:
    """Whether two claims name the same key. Raises InputError if that cannot be told.

    Where a claim holds several keys, all the keys of one claim must be among the other's.
    Where both name hosts, that must be so for each host too.
    """
    left, right = _as_claim(left), _as_claim(right)
    claims = _named_by(left, right), _named_by(right, left)
    pairing = pair_hosts(*claims)
    for host, ours, theirs in pairing.pairs if pairing else ():
        if [item.value for item in ours.items] != [item.value for item in theirs.items]:
            result = compare_keys(ours, theirs)
            if result.verdict is Agreement.MISMATCH:
                return _noting(result, f"they differ for {printable(host)}")
    result = compare_keys(*claims)
    if result.verdict is not Agreement.MATCH:
        return result
    _refuse_unclear_owners(*claims)
    _refuse_unclear_owners(*claims[::-1])
    return _with_hosts(result, pairing, claims) if pairing else result


def _named_by(claim: Claim, other: Claim) -> Claim:
    if not any(item.label for item in claim.items):
        return claim
    names = [name for item in other.items for name in (item.hosts or item.label).split(",") if name]
    return claim.named_among(names)


def _refuse_unclear_owners(claim: Claim, other: Claim) -> None:
    """The same keys may be given to other hosts. A side that names no host cannot do that."""
    names = {name for item in other.items if item.hosts for name in item.hosts.split(",")}
    if ANY_HOST in other.unclear:
        names.add(ANY_HOST)
    if doubt := claim.doubt_of_owner(names):
        raise doubt


def _noting(result: Comparison, note: str) -> Comparison:
    return result._replace(note="; ".join(filter(None, (note, result.note))))


def _with_hosts(match: Comparison, pairing: Pairing, claims: tuple[Claim, Claim]) -> Comparison:
    """The keys agree. That is a match only if they are given for the same hosts."""
    if all(pairing.strangers):
        note = "only the first names {}, and only the second {}".format(
            *map(printable, pairing.strangers)
        )
        if pairing.is_one_host_each:
            return _noting(match, note)
        if doubt := claims[0].doubt or claims[1].doubt:
            raise doubt
        return match._replace(verdict=Agreement.MISMATCH, note=note)
    if pairing.may_hide_a_swap:
        raise InputError(
            "both sides hash their names, so it cannot be told whether each key has the same host",
            "give either side with plain names, or use `sshart hosts diff --names FILE`",
        )
    if pairing.has_unpaired_hashes:
        return _noting(match, "both hash their names, so only the keys were compared")
    return match


def _as_claim(value: Claim | PublicKey | Fingerprint | Picture | str) -> Claim:
    if isinstance(value, str):
        return parse_claim(value)
    return value if isinstance(value, Claim) else Claim.of(value)
