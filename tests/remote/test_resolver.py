"""SSHFP records from a real unbound, and which resolvers are believed."""

import socket

import dns.flags
import dns.message
import pytest

from sshart.errors import InputError
from sshart.remote import resolver
from sshart.remote.resolver import NameServer, believable_servers, validated_records
from tests.support.dnssec import Zones, sshfp_lines, unbound

MANY = [f"many SSHFP 4 2 {number:064x}" for number in range(60)]


@pytest.fixture(scope="module")
def records(keyring):
    return sshfp_lines("web", keyring(), keyring("ecdsa"))


@pytest.fixture(scope="module")
def address(tmp_path_factory, records):
    zones = Zones(tmp_path_factory.mktemp("zones"))
    others = ["www CNAME web", "away CNAME web.unsigned.test.", "bare A 127.0.0.1"]
    others += [f"short SSHFP 4 2 {'ab' * 20}"]
    zones.signed("signed.test", [*records, *others, *MANY])
    zones.unsigned("unsigned.test", [*records, "back CNAME web.signed.test."])
    zones.signed("expired.test", records, "-i", "20200101", "-e", "20200201")
    forged = zones.signed("forged.test", records)
    forged.write_text(forged.read_text().replace(records[1].split()[-1], "0" * 64))
    stripped = zones.signed("stripped.test", records)
    lines = stripped.read_text().splitlines(True)
    stripped.write_text("".join(line for line in lines if "RRSIG\tSSHFP" not in line))
    with unbound(zones) as started:
        yield started


@pytest.fixture
def look_up(address):
    return lambda host: validated_records(host, [NameServer.parse(address)], 60)


@pytest.mark.parametrize("host", ["web.signed.test", "web.signed.test.", "www.signed.test"])
def test_validated_records_are_those_that_ssh_keygen_made(look_up, records, host):
    assert {f"web IN SSHFP {record}" for record in look_up(host)} == set(records)


def test_an_answer_too_large_for_udp_comes_whole(look_up):
    assert [f"many SSHFP {record}" for record in look_up("many.signed.test")] == MANY


@pytest.mark.parametrize(
    ("host", "cause"),
    [
        ("web.unsigned.test", "no AD bit"),
        ("away.signed.test", "no AD bit"),
        ("back.unsigned.test", "no AD bit"),
        ("web.forged.test", "DNSSEC validation failed"),
        ("web.expired.test", "DNSSEC validation failed"),
        # unbound takes a zone without its signatures for a faulty server, even unchecked.
        ("web.stripped.test", "failed or refused"),
        ("short.signed.test", "wrong length"),
        ("bare.signed.test", "has no SSHFP record"),
        ("missing.signed.test", "has no SSHFP record"),
        ("web.elsewhere.test", "failed or refused"),
        ("web", "failed or refused"),
        ("127.0.0.1", "only a name has SSHFP records"),
        ("a..signed.test", "not a name"),
        ("a" * 64 + ".signed.test", "not a name"),
    ],
)
def test_any_other_answer_gives_its_cause_and_no_record(look_up, host, cause):
    assert cause in look_up(host).cause


def test_the_next_resolver_is_asked_when_one_is_silent(address):
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        both = [NameServer(*silent.getsockname()), NameServer.parse(address)]
        assert isinstance(validated_records("web.signed.test", both, 4), list)


def test_a_failed_validation_is_not_overruled_by_the_next_resolver(address, records, tmp_path):
    zones = Zones(tmp_path)
    zones.signed("forged.test", records)
    with unbound(zones) as deceived:
        both = [NameServer.parse(address), NameServer.parse(deceived)]
        assert isinstance(validated_records("web.forged.test", both[1:], 60), list)
        assert "validation failed" in validated_records("web.forged.test", both, 60).cause
        assert isinstance(validated_records("web.signed.test", both[::-1], 60), list)


def test_a_silent_resolver_is_given_up():
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        failure = validated_records("web.test", [NameServer(*silent.getsockname())], 0.2)
    assert "did not answer within 0.2 s" in failure.cause


def test_the_query_has_the_ad_bit_and_not_do():
    with socket.socket(type=socket.SOCK_DGRAM) as silent:
        silent.bind(("127.0.0.1", 0))
        silent.settimeout(60)
        validated_records("web.test", [NameServer(*silent.getsockname())], 0.2)
        query = dns.message.from_wire(silent.recv(4096))
    assert query.flags & (dns.flags.AD | dns.flags.CD) == dns.flags.AD
    assert not query.ednsflags & dns.flags.DO


# Choosing resolvers contacts none of them. The addresses are from the ranges kept for examples.
FAR = "nameserver 192.0.2.1\n"
MARKED = FAR + "options edns0 trust-ad\n"


@pytest.mark.parametrize(
    ("resolv_conf", "named", "believed"),
    [
        ("nameserver 127.0.0.53\n", None, "127.0.0.53 trust-ad"),
        ("nameserver ::1\n", None, "::1 trust-ad"),
        ("nameserver 127.0.0.53\noptions trust-ad\n", None, ["127.0.0.53"]),
        ("nameserver 127.0.0.53\n", "127.0.0.53", ["127.0.0.53"]),
        (MARKED, None, ["192.0.2.1"]),
        (MARKED.replace("\n", "\r\n"), None, ["192.0.2.1"]),
        (MARKED, "192.0.2.1:53", ["192.0.2.1"]),
        (FAR, "[::1]:5353", ["[::1]:5353"]),
        (None, "127.0.0.1:5353", ["127.0.0.1:5353"]),
        (FAR, None, "192.0.2.1 trust-ad"),
        (FAR + "# options trust-ad\n", None, "trust-ad"),
        (FAR + "options edns0 # trust-ad\n", None, "trust-ad"),
        (FAR + "search trust-ad\noptions no-trust-ad\n", None, "trust-ad"),
        (FAR + "options-off trust-ad\n", None, "trust-ad"),
        (FAR, "192.0.2.1", "trust-ad"),
        (MARKED, "192.0.2.2", "192.0.2.2 trust-ad"),
        (MARKED, "192.0.2.1:5353", "trust-ad"),
        ("options trust-ad\n", None, "names no resolver"),
        ("nameserver nonsense\n", None, "names no resolver"),
        (None, None, "names no resolver"),
    ],
)
def test_only_trust_ad_or_a_named_resolver_on_loopback_is_believed(
    tmp_path, monkeypatch, resolv_conf, named, believed
):
    monkeypatch.setattr(resolver, "RESOLV_CONF", tmp_path / "resolv.conf")
    if resolv_conf is not None:
        resolver.RESOLV_CONF.write_bytes(resolv_conf.encode())
    found = believable_servers(named)
    if isinstance(believed, str):
        assert believed in found.cause
    else:
        assert list(map(str, found)) == believed


@pytest.mark.parametrize("text", ["", "localhost", "127.0.0.1:0", "127.0.0.1:65536", "127.1:x"])
def test_a_resolver_is_named_by_its_address(text):
    with pytest.raises(InputError, match="takes an IP address"):
        believable_servers(text)
