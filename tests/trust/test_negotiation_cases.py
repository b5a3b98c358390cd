"""A table of the host key algorithms that ssh asks for, and of what stops it before a key.

The orders were confirmed by ssh 8.0, 8.2, 8.4, 9.2 and 10.5. Whichever release is installed
confirms its own column again.
"""

import re

import pytest

from sshart import Evidence, KnownHosts, Offer, Policy, host_key_order
from sshart.keys import types
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import Target
from sshart.trust.negotiation import obstacle
from tests.support import fixture_key, fresh_key, program, run, write
from tests.support.openssh import release

ALGORITHMS = {
    "ed": "ssh-ed25519",
    "p256": "ecdsa-sha2-nistp256",
    "p384": "ecdsa-sha2-nistp384",
    "rsa": "rsa-sha2-512",
}
# A certificate's algorithm is written in capitals.
ALGORITHMS |= {short.upper(): types.certificate_name(name) for short, name in ALGORITHMS.items()}
KEYS = {
    "ed": fresh_key(1),
    "ed2": fresh_key(2),
    "p256": fixture_key("keys/ecdsa-256.pub"),
    "p384": fixture_key("keys/ecdsa-384.pub"),
    "rsa": fixture_key("keys/rsa-2048.pub"),
}
OLD = "P256 P384 ED RSA p256 p384 ed rsa"
NEW = "ED P256 P384 RSA ed p256 p384 rsa"
# ssh's default order in each release that changed a rule, and so the columns of the table.
DEFAULTS = {(8, 0): OLD, (8, 4): OLD, (8, 5): NEW}
ORDERS = {
    "db {ed}": (OLD, OLD, NEW),
    "web {ed}": ("ED ed P256 P384 RSA p256 p384 rsa", "ED ed P256 P384 RSA p256 p384 rsa", NEW),
    "web {rsa}": (
        "RSA rsa P256 P384 ED p256 p384 ed",
        "RSA rsa P256 P384 ED p256 p384 ed",
        "RSA rsa ED P256 P384 ed p256 p384",
    ),
    "web {p384}": ("P256 P384 p256 p384 ED RSA ed rsa", OLD, "P384 p384 ED P256 RSA ed p256 rsa"),
    "web {rsa}; web {p256}": (
        "P256 P384 RSA p256 p384 rsa ED ed",
        OLD,
        "P256 RSA p256 rsa ED P384 ed p384",
    ),
    "@cert-authority web {ed}": (OLD, OLD, NEW),
    "@cert-authority web {ed}; web {rsa}": (
        "RSA rsa P256 P384 ED p256 p384 ed",
        "P256 P384 ED RSA rsa p256 p384 ed",
        "ED P256 P384 RSA rsa ed p256 p384",
    ),
    "web {ed}; web {ed2}; web {rsa}; @revoked * {ed}": (
        "RSA rsa P256 P384 ED p256 p384 ed",
        "RSA rsa P256 P384 ED p256 p384 ed",
        "RSA rsa ED P256 P384 ed p256 p384",
    ),
    "web {p256}; web {p384}; @revoked * {p256}": (OLD, OLD, "P384 p384 ED P256 RSA ed p256 rsa"),
}
# Each HostKeyAlgorithms, and the release from which ssh still sorts it by what is pinned.
SORTED_FROM = {
    None: (0, 0),
    "+ssh-rsa": (8, 2),
    "-ecdsa-sha2-nistp521": (8, 2),
    "ssh-ed25519,rsa-sha2-512": (99, 0),
}


def spelt_out(order):
    return [ALGORITHMS[short] for short in order.split()]


def known_hosts(lines):
    return lines.format(**KEYS).replace("; ", "\n")


@pytest.fixture
def asked_for(keyring, servers):
    """The algorithms of the table that the real ssh offers under a config, in its order."""
    proxy = f"ProxyCommand={' '.join(servers.sshd_command(keyring()))}"

    def ask(config):
        options = ["-F", config, "-vv", "-T", "-o", proxy, "-o", "BatchMode=yes"]
        log = run(program("ssh"), *options, "web").err
        listed = re.search(r"host key algorithms: (\S+)", log)[1].split(",")
        return [name for name in listed if name in ALGORITHMS.values()]

    return ask


def config_with(tmp_path, lines, *options):
    known = write(tmp_path / "known", known_hosts(lines))
    files = [f"UserKnownHostsFile {known}", "GlobalKnownHostsFile /dev/null"]
    return write(tmp_path / "config", *files, *options)


@pytest.mark.parametrize("lines", ORDERS)
def test_the_order_in_each_release(lines):
    for (each, default), order in zip(DEFAULTS.items(), ORDERS[lines], strict=True):
        policy = Policy(release=each, host_key_algorithms=tuple(spelt_out(default)))
        evidence = Evidence(KnownHosts({"known": known_hosts(lines)}), 0, policy)
        assert host_key_order("web", evidence) == spelt_out(order), each


@pytest.mark.parametrize("lines", ORDERS)
def test_ssh_confirms_the_order(tmp_path, asked_for, lines):
    column = sum(release() >= each for each in DEFAULTS) - 1
    assert asked_for(config_with(tmp_path, lines)) == spelt_out(ORDERS[lines][column])


@pytest.mark.parametrize("value", SORTED_FROM)
def test_which_lists_ssh_sorts(tmp_path, asked_for, value):
    """Another host's plain list must not change the answer."""
    options = ["Host db", "HostKeyAlgorithms ssh-ed25519", "Host web"]
    if value:
        options.append(f"HostKeyAlgorithms {value}")
    config, sorts = config_with(tmp_path, "web {rsa}", *options), release() >= SORTED_FROM[value]
    assert asked_for(config)[0].startswith("rsa") == sorts
    ssh = Ssh(config, timeout=60)
    assert ssh.policy(ssh.settings(Target("web"))).asks_for_pinned_first == sorts


SERVER = Offer(
    "SSH-2.0-x", ("ssh-ed25519",), ("curve25519-sha256",), ("aes128-ctr",), ("hmac-sha1",)
)
CLIENT = Policy(
    key_exchanges=("curve25519-sha256", "diffie-hellman-group-exchange-sha256"),
    ciphers=("aes128-gcm@openssh.com", "aes128-ctr"),
    macs=("hmac-sha1",),
)
BY_GROUP = ("diffie-hellman-group-exchange-sha256",)


# tests/verify holds each of these kinds of server against the real ssh.
@pytest.mark.parametrize(
    ("difference", "cause"),
    [
        ({}, None),
        ({"host_keys": ("ssh-rsa",)}, "HostKeyAlgorithms has none of ssh-rsa"),
        ({"key_exchanges": ("x", "ext-info-s")}, "KexAlgorithms has none of x"),
        ({"ciphers": ("3des-cbc",)}, "Ciphers has none of 3des-cbc"),
        ({"macs": ("hmac-md5",)}, "MACs has none of hmac-md5"),
        ({"macs": ("hmac-md5",), "ciphers": ("aes128-gcm@openssh.com",)}, None),
        ({"key_exchanges": BY_GROUP, "group_bits": 1024}, "and ssh needs 2,048"),
        ({"key_exchanges": BY_GROUP, "group_bits": 2048}, None),
        ({"banner_fault": "a stray CR"}, "a stray CR"),
    ],
)
def test_what_stops_ssh_before_a_key(difference, cause):
    found = obstacle(SERVER._replace(**difference), CLIENT, "web", lambda _: ())
    assert found.cause.endswith(cause) if cause else found is None
