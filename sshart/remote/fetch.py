"""Fetching a server's host keys, one connection at a time, and checking its proof of each."""

from collections.abc import Sequence
from contextlib import suppress

from sshart.errors import KeyFormatError
from sshart.keys.decode import decode_key
from sshart.keys.key import PublicKey
from sshart.keys.signatures import verify
from sshart.keys.types import BY_NAME, KEY_TYPES, type_named
from sshart.remote.connection import Address, Deadline, NotConnected, Proxy, Unreachable
from sshart.remote.handshake import Answer, Refused, shake_hands
from sshart.remote.results import Failure, HostKey, HostScan, Offer, key_name
from sshart.ssh_config.settings import Settings
from sshart.text import printable

# Twice the types that OpenSSH has, with their certificates.
MAX_KEYS = 36
_ORDER = {key_type.name: index for index, key_type in enumerate(KEY_TYPES)}


def fetch_keys(
    settings: Settings,
    route: Address | Proxy,
    deadline: Deadline,
    share: float,
    only: Sequence[str] | None,
) -> HostScan:
    """Every key that the server lists or, with `only`, the first of those algorithms that it has.

    Raises NotConnected if nothing answers.
    """
    offer: Offer | None = None
    outcomes: list[HostKey | Failure] = []
    asked: set[str] = set()
    wanted = list(only or BY_NAME)
    while wanted:
        algorithm = None
        try:
            with route.open(deadline, 1 if offer else share) as stream:
                answer = shake_hands(stream, wanted)
            offer, algorithm = offer or answer.offer, answer.algorithm
            outcomes.append(_check(answer))
        except Refused as error:
            is_first, offer, algorithm = offer is None, offer or error.offer, error.algorithm
            lists_only_others = (
                is_first and offer.host_keys and set(wanted).isdisjoint(offer.host_keys)
            )
            if not lists_only_others:
                outcomes.append(Failure(str(error), key_name=algorithm and key_name(algorithm)))
                if algorithm is None or deadline.has_passed:
                    break
        except Unreachable as error:
            if offer is None and isinstance(error, NotConnected):
                raise
            outcomes.append(Failure(str(error), error.hint))
            break
        asked.update([key_name(algorithm)] if algorithm else [])
        wanted = [] if only else _still_wanted(offer, asked)
        if wanted and len(outcomes) >= MAX_KEYS:
            outcomes.append(Failure(f"the server lists more than {MAX_KEYS} types of key"))
            break
    if not outcomes and not only:
        outcomes.append(Failure("the server has no host key"))  # GSSAPI servers list just `null`
    keys = {found.key: found for found in reversed(outcomes) if isinstance(found, HostKey)}
    return HostScan(
        settings,
        tuple(sorted(keys.values(), key=_listing_order)),
        tuple(found for found in outcomes if isinstance(found, Failure)),
        offer or Offer(),
        route.socket_address[0] if isinstance(route, Address) else None,
    )


def _still_wanted(offer: Offer, asked: set[str]) -> list[str]:
    listed = [algorithm for algorithm in BY_NAME if algorithm in offer.host_keys]
    listed += [algorithm for algorithm in offer.host_keys if algorithm not in BY_NAME]
    return [name for name in listed if key_name(name) not in asked and name != "null"]


def _listing_order(found: HostKey) -> tuple[bool, int, str]:
    key = found.key
    return key.certificate is not None, _ORDER.get(key.type.name, len(_ORDER)), key.name


def _check(answer: Answer) -> HostKey | Failure:
    name = key_name(answer.algorithm)
    if name not in BY_NAME:
        return HostKey(_foreign_key(answer), "sshart cannot check this type's signatures")
    try:
        key = decode_key(answer.blob)
        if key.name != name:
            return Failure(f"the server sent {key.name} instead", key_name=name)
        if answer.proof is None:
            return HostKey(key, "the server's only key exchange, sntrup761, cannot be finished")
        signed, signature = answer.proof
        used = verify(key, signature, signed)
    except KeyFormatError as error:
        return Failure(f"OpenSSH would reject this key: {error}", key_name=name)
    if used is None:
        return Failure(
            "false signature: the server does not hold the key that it shows",
            "someone may be posing as this host; do not connect",
            name,
            forged=True,
        )
    # ssh_rsa_verify refuses another hash than the agreed one, except from old certificates.
    if key.certificate is None and used != answer.algorithm and key.type.label == "RSA":
        return HostKey(key, f"the server signed with {used}, having agreed on {answer.algorithm}")
    return HostKey(key)


def _foreign_key(answer: Answer) -> PublicKey:
    """A key under a name that OpenSSH lacks: perhaps a known one, else just its bytes."""
    with suppress(KeyFormatError):
        return decode_key(answer.blob)
    name = printable(answer.algorithm[:64]).replace(" ", "_")
    return PublicKey(type_named(name), 0, answer.blob)
