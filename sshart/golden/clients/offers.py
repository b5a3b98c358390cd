"""The host keys that a scenario's server offers."""

import os
from typing import NamedTuple

from sshart.golden.clients.keyring import Keyring, Signer
from sshart.golden.clients.scenarios import Scenario
from sshart.keys.types import certificate_name


class OfferedKey(NamedTuple):
    """A key or certificate that the server shows, and how it signs the key exchange."""

    blob: bytes
    signer: Signer
    algorithm: str
    # Whether it signs something other than this session.
    replays: bool

    def sign(self, exchange_hash: bytes) -> bytes:
        """The signature that goes with the key, which the scenario may have made a false one."""
        return self.signer.sign(os.urandom(32) if self.replays else exchange_hash, self.algorithm)


class ServerOffers(NamedTuple):
    """The server's keys in each key exchange, by host key algorithm."""

    first: dict[str, OfferedKey]
    # Empty unless the scenario has a rekey.
    at_rekey: dict[str, OfferedKey]


def offers_for(scenario: Scenario, keys: Keyring, host: str) -> ServerOffers:
    """What the scenario's server offers. As with sshd, a certified key is offered plain too."""

    def offers_of(name: str, is_forged: bool) -> dict[str, OfferedKey]:
        signer = keys.impostor_for(name) if is_forged else keys[name]
        replays = scenario.forges == "session"
        offers = {}
        algorithms = scenario.rsa_algorithms if signer.type == "ssh-rsa" else (signer.type,)
        for algorithm in algorithms:
            plain = OfferedKey(keys[name].blob, signer, scenario.signs_with or algorithm, replays)
            if name in scenario.certified:
                certificate = keys.certify(name, scenario.certified[name], host)
                offers[certificate_name(algorithm)] = plain._replace(blob=certificate)
            offers[algorithm] = plain
        return offers

    first: dict[str, OfferedKey] = {}
    for name in scenario.serves:
        first |= offers_of(name, scenario.forges == "key")
    at_rekey = offers_of(scenario.rekey, scenario.forges == "rekey") if scenario.rekey else {}
    return ServerOffers(first, at_rekey)
