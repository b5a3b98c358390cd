"""What a scenario's server offers, and how far a client can get with it."""

from enum import IntEnum
from typing import NamedTuple

from sshart.golden.clients.keyring import Keyring, Signer
from sshart.golden.clients.scenarios import Scenario
from sshart.keys.types import certificate_name


class Progress(IntEnum):
    NONE = 0
    CONNECTED = 1
    # It was sent the host key, or would take none of the server's types.
    SAW_KEY = 2
    LOGGED_IN = 3


class Offered(NamedTuple):
    blob: bytes
    signer: Signer
    algorithm: str
    # Whether it signs something else than this session.
    replays: bool


def offers_for(scenario: Scenario, keys: Keyring) -> dict[str, Offered]:
    """By host key algorithm. As with sshd, a certified key is offered plain too."""
    offers = {}
    for name in scenario.serves:
        signer = keys.impostor_for(name) if scenario.forges == "key" else keys[name]
        plan = scenario.certificate if name == scenario.serves[0] else None
        for algorithm in signer.algorithms:
            plain = Offered(keys[name].blob, signer, algorithm, scenario.forges == "session")
            if plan is not None:
                offers[certificate_name(algorithm)] = plain._replace(blob=keys.certify(name, plan))
            offers[algorithm] = plain
    return offers
