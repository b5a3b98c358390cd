"""The scenarios on disk: a TOML file for each group, and in it a table for each scenario."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple

from sshart.errors import InputError
from sshart.golden.cases import bundled_folder, existing_folder, no_such_release, release_order
from sshart.golden.clients.fields import IPV6_LOOPBACK, certificate_fields, scenario_fields
from sshart.system.files import Source, read_text

_BUNDLED = bundled_folder("clients")


class ClientVerdict(StrEnum):
    """What a client decided about a host."""

    ACCEPTS = "accepts"
    REFUSES = "refuses"
    NO_ANSWER = "no-answer"


class CertificatePlan(NamedTuple):
    """How one of the server's keys is certified."""

    authority: str = "ca"
    # Who signs it, if not the authority that it names.
    signer: str = ""
    # The signature's algorithm, if not the signer's best.
    algorithm: str = ""
    type: str = "host"
    principals: tuple[str, ...] = ("localhost",)
    # Its first and last day, counted from now.
    days: tuple[int, int] = (-1, 1)
    options: tuple[str, ...] = ()


class Scenario(NamedTuple):
    """One rule of ssh's host-key check. str() gives its name."""

    name: str
    rule: str
    # The file, with placeholders for the host, the port and the keys.
    known_hosts: str
    # What each release of ssh did.
    ssh: Mapping[str, ClientVerdict]
    # The release whose verdict is expected.
    release: str = ""
    host: str = "localhost"
    serves: tuple[str, ...] = ("key",)
    # The certificate of the first key that it serves.
    certificate: CertificatePlan | None = None
    # "key": the server signs with another key. "session": it signs another session.
    # "rekey": it signs with another key, but only in the second key exchange.
    forges: str = ""
    # Why ssh refuses: "unknown", "changed", "revoked", "signature" or "algorithm".
    reason: str = ""
    # 22, or 0 for any free port. On port 22 the host is an address that is picked for each run.
    port: int = 0
    # Certificates by the name of their key, for a server that has several.
    certificates: Mapping[str, CertificatePlan] = MappingProxyType({})
    # True where a client follows the rule without being shown one of the certificates.
    any_key: bool = False
    # What the server offers for an RSA key. The default is a current sshd's.
    rsa_algorithms: tuple[str, ...] = ("rsa-sha2-512", "rsa-sha2-256")
    # The RSA algorithm that the server signs with, if not the one that was agreed.
    signs_with: str = ""
    # The key that the server shows in a second key exchange, after the login.
    rekey: str = ""

    def __repr__(self) -> str:
        return f"<Scenario {self.name}>"

    def __str__(self) -> str:
        return self.name

    @property
    def group(self) -> str:
        """The name of its file, without the suffix."""
        return self.name.partition("/")[0]

    @property
    def expected(self) -> ClientVerdict:
        """The verdict of the chosen release of ssh."""
        return self.ssh[self.release]

    @property
    def certified(self) -> Mapping[str, CertificatePlan]:
        """Every certificate that the server has, by the name of its key."""
        if self.certificate is None:
            return self.certificates
        return {self.serves[0]: self.certificate}

    @property
    def is_extended(self) -> bool:
        """Whether it needs more than a login on a free port: port 22, IPv6 or a session."""
        return bool(self.port or self.rekey) or self.host == IPV6_LOOPBACK


def client_scenarios(
    folder: Source | None = None, release: str | None = None, *, extended: bool = False
) -> list[Scenario]:
    """The bundled scenarios or a folder's, with the verdicts of a release: the newest, if None.

    With `extended`, also those on port 22, on IPv6 and with a rekey. Not every machine can serve
    those, and not every client gets as far as a rekey.
    """
    scenarios = read_scenarios(folder)
    releases = {name for scenario in scenarios for name in scenario.ssh}
    if release is None:
        release = max(releases, key=release_order, default="")
    if releases and release not in releases:
        raise no_such_release(release, releases)
    for scenario in scenarios:
        if release not in scenario.ssh:
            raise InputError(
                f"{scenario} has no verdict of ssh {release}".rstrip(),
                "record one with scripts/record_openssh.py",
            )
    return [
        scenario._replace(release=release)
        for scenario in scenarios
        if extended or not scenario.is_extended
    ]


def control(name: str, *, on_port_22: bool) -> Scenario:
    """A bundled control: "pinned", a host with its key pinned, or "changed", with another."""
    group = "port-22" if on_port_22 else "control"
    found = {scenario.name: scenario for scenario in _scenarios_in(_BUNDLED / f"{group}.toml")}
    return found[f"{group}/{name}"]


def read_scenarios(folder: Source | None) -> list[Scenario]:
    """Every scenario in a folder or the bundled set, whether or not it has a recorded verdict."""
    root = existing_folder(_BUNDLED if folder is None else folder)
    scenarios = [found for path in sorted(root.glob("*.toml")) for found in _scenarios_in(path)]
    if not scenarios:
        raise InputError(f"{root}: no *.toml file there has a scenario")
    return scenarios


def _scenarios_in(path: Path) -> Iterable[Scenario]:
    try:
        tables = tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    for name, table in tables.items():
        if not re.fullmatch(r"[\w-]+", name) or not isinstance(table, dict):
            raise InputError(f"{path}: a scenario is a table, named with letters, digits and -")
        yield _scenario(f"{path.stem}/{name}", table, place=f"{path}: [{name}]")


def _scenario(name: str, table: dict[str, Any], place: str) -> Scenario:
    def plan(certificate: dict[str, Any]) -> CertificatePlan:
        return CertificatePlan(**certificate_fields(certificate, place))

    fields = scenario_fields(table, place)
    verdicts = fields.get("ssh", {})
    fields["ssh"] = {release: ClientVerdict(verdict) for release, verdict in verdicts.items()}
    if "certificate" in fields:
        fields["certificate"] = plan(fields["certificate"])
    fields["certificates"] = {key: plan(t) for key, t in fields.get("certificates", {}).items()}
    return Scenario(name, **fields)
