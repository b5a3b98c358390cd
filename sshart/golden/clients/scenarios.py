"""The scenarios on disk: a TOML file for each group, and in it a table for each scenario."""

import re
import tomllib
from collections.abc import Callable, Collection, Iterable, Mapping
from enum import StrEnum
from pathlib import Path
from typing import Any, NamedTuple

from sshart.errors import InputError
from sshart.golden.cases import bundled_folder, existing_folder, no_such_release, release_order
from sshart.system.files import Source, read_text

# Each key that a scenario may name, with its type. All clients take ECDSA on P-256.
KEY_NAMES = {
    **dict.fromkeys(("key", "other", "ca"), "ecdsa-sha2-nistp256"),
    **dict.fromkeys(("p384", "other-p384"), "ecdsa-sha2-nistp384"),
    **dict.fromkeys(("ed25519", "other-ed25519"), "ssh-ed25519"),
    **dict.fromkeys(("rsa", "other-rsa"), "ssh-rsa"),
}
ADDRESS = "127.0.0.1"
_BUNDLED = bundled_folder(__file__, "clients")


class ClientVerdict(StrEnum):
    ACCEPTS = "accepts"
    REFUSES = "refuses"
    NO_ANSWER = "no-answer"


class CertificatePlan(NamedTuple):
    """How the server's first key is certified."""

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
    # The file, with placeholders for the port and the keys.
    known_hosts: str
    # What each release of ssh did.
    ssh: Mapping[str, ClientVerdict]
    # The release whose verdict is expected.
    release: str = ""
    host: str = "localhost"
    serves: tuple[str, ...] = ("key",)
    certificate: CertificatePlan | None = None
    # "key": the server signs with another key. "session": it signs another session.
    forges: str = ""

    def __str__(self) -> str:
        return self.name

    @property
    def group(self) -> str:
        return self.name.partition("/")[0]

    @property
    def expected(self) -> ClientVerdict:
        return self.ssh[self.release]


def client_scenarios(folder: Source | None = None, release: str | None = None) -> list[Scenario]:
    """The bundled scenarios or a folder's, with the verdicts of a release: the newest, if None."""
    scenarios = read_scenarios(folder)
    releases = {name for scenario in scenarios for name in scenario.ssh}
    release = max(releases, key=release_order, default="") if release is None else release
    if releases and release not in releases:
        raise no_such_release(release, releases)
    for scenario in scenarios:
        if release not in scenario.ssh:
            raise InputError(
                f"{scenario} has no verdict of ssh {release}".rstrip(),
                "record one with scripts/record_openssh.py",
            )
    return [scenario._replace(release=release) for scenario in scenarios]


def controls() -> tuple[Scenario, Scenario]:
    """A host with its key pinned, and one with another key pinned."""
    pinned, changed = _scenarios_in(_BUNDLED / "control.toml")
    return pinned, changed


def read_scenarios(folder: Source | None) -> list[Scenario]:
    """Recorded or not."""
    root = existing_folder(_BUNDLED if folder is None else folder)
    scenarios = [found for path in sorted(root.glob("*.toml")) for found in _scenarios_in(path)]
    if not scenarios:
        raise InputError(f"{root}: no *.toml file there has a scenario")
    return scenarios


_Check = Callable[[Any], object]


def _text(value: Any) -> bool:
    return isinstance(value, str)


def _one_of(choices: Collection[str]) -> _Check:
    return lambda value: _text(value) and value in choices


def _list_of(fits: _Check) -> _Check:
    return lambda value: isinstance(value, list) and all(map(fits, value))


_VERDICTS = _list_of(_one_of((ClientVerdict.ACCEPTS, ClientVerdict.REFUSES)))
_DAYS = _list_of(lambda day: isinstance(day, int) and abs(day) <= 10_000)
_SCENARIO_FIELDS: dict[str, _Check] = {
    "rule": _text,
    "known_hosts": _text,
    "ssh": lambda value: isinstance(value, dict) and _VERDICTS(list(value.values())),
    # A scenario must not be able to send a client anywhere else.
    "host": lambda value: _text(value) and value.lower() in ("localhost", ADDRESS),
    "serves": lambda value: value and _list_of(_one_of(KEY_NAMES))(value),
    "certificate": lambda value: isinstance(value, dict),
    "forges": _one_of(("key", "session")),
}
_CERTIFICATE_FIELDS: dict[str, _Check] = {
    "authority": _one_of(KEY_NAMES),
    "signer": _one_of(KEY_NAMES),
    "algorithm": _one_of(("ssh-rsa", "rsa-sha2-256", "rsa-sha2-512")),
    "type": _one_of(("host", "user")),
    "principals": _list_of(_text),
    "days": lambda value: _DAYS(value) and len(value) == 2,
    "options": _list_of(_text),
}


def _scenarios_in(path: Path) -> Iterable[Scenario]:
    try:
        tables = tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}") from None
    for name, table in tables.items():
        place = f"{path}: [{name}]"
        if not re.fullmatch(r"[\w-]+", name) or not isinstance(table, dict):
            raise InputError(f"{path}: a scenario is a table, named with letters, digits and -")
        fields = _checked({"rule": None, "known_hosts": None} | table, _SCENARIO_FIELDS, place)
        fields["ssh"] = {r: ClientVerdict(verdict) for r, verdict in table.get("ssh", {}).items()}
        if "certificate" in table:
            plan = _checked(table["certificate"], _CERTIFICATE_FIELDS, place)
            fields["certificate"] = CertificatePlan(**plan)
        yield Scenario(f"{path.stem}/{name}", **fields)


def _checked(table: dict[str, Any], checks: dict[str, _Check], place: str) -> dict[str, Any]:
    for name, value in table.items():
        if name not in checks:
            raise InputError(f'{place}: unknown field "{name}"', f"use {', '.join(checks)}")
        if not checks[name](value):
            raise InputError(f'{place}: "{name}" is missing, or has a value that is not allowed')
    return {name: tuple(v) if isinstance(v, list) else v for name, v in table.items()}
