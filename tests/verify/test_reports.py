"""The reports of `check` and `scan` on a terminal of 80 columns."""

import re

import pytest

from sshart import Listing, check, scan
from sshart.report.checks import checks_text
from sshart.report.scans import scans_text
from sshart.report.terminal import Paint
from tests.support import fresh_key, write

TERMINAL = Paint(width=80)


@pytest.fixture
def fleet(keyring, servers, tmp_path, monkeypatch):
    """Servers by their status, with their keys in the file `known`."""
    monkeypatch.chdir(tmp_path)
    names = ",".join(f"node-{number}.test.invalid" for number in range(3))
    certified = keyring.certified(keyring(), keyring(name="ca"), "-h", "-n", f"127.0.0.1,{names}")
    fleet = {
        "unreachable": servers.closed(),
        "trusted": servers.sshd(certified, keyring("ecdsa"), keyring("rsa")),
        "unknown": servers.sshd(keyring(name="new")),
        "changed": servers.sshd(keyring(name="new")),
    }
    lines = [
        f"{fleet['trusted'].name} {keyring().public}",
        f"{fleet['changed'].name} {fresh_key(1)}",
    ]
    write(tmp_path / "known", *lines)
    return fleet


def checked(*servers):
    return check(map(str, servers), config="none", known_hosts=["known"], timeout=60)


def assert_fits(text, fingerprints):
    lines = [line for line in text.splitlines() if not line.lstrip().startswith("sshart ")]
    assert max(map(len, lines)) <= 80
    assert set(re.findall(r"SHA256:[\w+/]*", text)) <= fingerprints


@pytest.mark.parametrize("art", [True, False])
def test_all_but_commands_fit_and_no_fingerprint_is_broken(fleet, art):
    scans = scan(map(str, fleet.values()), config="none", timeout=60)
    checks = checked(*fleet.values())
    keys = [found.key for result in scans for found in result.keys]
    keys += [key.certificate.authority for key in keys if key.certificate]
    keys += [result.entry.key for result in checks if result.entry]
    fingerprints = {str(key.fingerprint()) for key in keys}
    assert_fits(scans_text(scans, Listing(art=art), TERMINAL), fingerprints)
    for some in (checks, *([result] for result in checks)):
        assert_fits(checks_text(some, "sha256", TERMINAL, art=art), fingerprints)


def test_a_fleet_starts_with_the_worst_and_ends_with_its_command(fleet):
    checks = checked(*fleet.values())
    lines = checks_text(checks, "sha256", TERMINAL).splitlines()
    statuses = [line.split(": ")[1] for line in lines if line.startswith("[127")]
    assert statuses == ["changed", "unknown", "unreachable", "trusted"]
    (changed,) = (result for result in checks if result.status == "changed")
    assert lines[-1].strip() == changed.command


def test_a_fleet_spells_each_cause_out_once(fleet, keyring, servers):
    checks = checked(fleet["unknown"], servers.sshd(keyring(name="new")))
    text = checks_text(checks, "sha256", Paint())
    assert (text.count("from the server's console"), text.count("looked in known")) == (1, 1)
    assert f"next: as for {checks[0].target}: {checks[1].command}\n" in text
