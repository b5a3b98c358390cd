"""Releases of ssh that are not installed here, with only their number standing in for them."""

import pytest

from sshart import check
from sshart.ssh_config.ssh import Ssh
from tests.support import write
from tests.support.servers import config_for


@pytest.mark.parametrize(
    ("served", "pinned", "status"),
    [
        ("ed", "ed", "trusted"),
        ("ed ecdsa", "ed ecdsa", "trusted"),
        ("ed ecdsa", "ed", "cannot-tell"),
        ("ed ecdsa", "old ecdsa", "cannot-tell"),
        ("ed ecdsa", "old", "changed"),
        ("ed ecdsa", "", "unknown"),
        ("certified", "ed", "cannot-tell"),
    ],
)
def test_the_order_of_types_never_decides(
    keyring, servers, tmp_path, monkeypatch, served, pinned, status
):
    monkeypatch.setattr(Ssh, "release", (7, 4))
    pairs = {"ed": keyring(), "ecdsa": keyring("ecdsa"), "old": keyring(name="old")}
    pairs["certified"] = keyring.certified(keyring(), keyring(name="ca"), "-h")
    known = write(tmp_path / "known", *(f"web {pairs[name].public}" for name in pinned.split()))
    command = servers.sshd_command(*(pairs[name] for name in served.split()))
    (result,) = check(["web"], config=config_for(tmp_path, command, known), timeout=60)
    assert result.status == status
    assert ("sshart follows 8.0 and later" in result.reason) == (status == "cannot-tell")


@pytest.mark.parametrize(
    ("release", "token", "status"),
    [
        ((8, 0), "%n", "cannot-tell"),
        ((8, 2), "%n", "trusted"),
        ((8, 2), "%k", "cannot-tell"),
        ((8, 2), "%%k", "trusted"),
        ((8, 4), "%k", "trusted"),
    ],
)
def test_a_token_that_ssh_lacks(keyring, servers, tmp_path, monkeypatch, release, token, status):
    monkeypatch.setattr(Ssh, "release", release)
    command = ["env", f"TOKEN={token}", *servers.sshd_command(keyring())]
    config = config_for(tmp_path, command, write(tmp_path / "known", f"web {keyring().public}"))
    assert check(["web"], config=config, timeout=60)[0].status == status
