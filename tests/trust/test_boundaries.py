"""Each number and release at which a verdict turns, tried on both sides of the edge.

The expected values are read from OpenSSH's source at the release tags; each test names the
function. The real ssh confirms those that need no other clock and no other release.
"""

from base64 import b64encode

import pytest

import sshart
from sshart import Evidence, Identity, KnownHosts, Offer, Policy, RevocationList, parse_key
from sshart.keys.wire import number, string
from sshart.trust.judge import expiry
from sshart.trust.negotiation import obstacle
from tests.support import fixture_key, fresh_key, write
from tests.support.openssh import keygen, release, ssh_verdict
from tests.support.servers import config_for

DAY = 86400
# 2020-01-01 and 2021-01-01, at midnight UTC.
START, END = 1577836800, 1609459200
ED, ED_CERT, RSA = "ssh-ed25519", "ssh-ed25519-cert-v01@openssh.com", "rsa-sha2-512"
P256, P384 = "ecdsa-sha2-nistp256", "ecdsa-sha2-nistp384"
KEY = fresh_key(1)


def evidence_of(text, now=START, **policy):
    return Evidence(KnownHosts({"known": text}), now, Policy(**policy))


def trust_in(key, text, identity=None, **details):
    verdict = sshart.judge(key, identity or Identity("web"), evidence_of(text, **details))
    assert verdict.ok == (verdict.trust == "trusted")
    return verdict.trust


def rsa_key(bits):
    """The least modulus of that size."""
    blob = string(b"ssh-rsa") + number(65537) + number((1 << bits - 1) + 1)
    return f"ssh-rsa {b64encode(blob).decode()}"


@pytest.fixture(scope="module")
def ca_line(keyring):
    return f"@cert-authority web {keyring(name='ca').public}"


@pytest.fixture(scope="module")
def certificate(keyring):
    def certificate(*options, pair=None):
        signed = keyring.certified(pair or keyring(), keyring(name="ca"), "-h", *options)
        return parse_key(signed.certificate_path.read_text())

    return certificate


@pytest.fixture(scope="module")
def for_2020(certificate):
    # Before 9.1, ssh-keygen takes only local times.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TZ", "UTC")
        return certificate("-n", "web", "-V", "20200101:20210101")


@pytest.mark.parametrize(
    ("now", "trust"),
    [
        (START - 1, "bad-certificate"),
        (START - 0.25, "bad-certificate"),
        (START, "trusted"),
        (END - 1, "trusted"),
        (END - 0.25, "trusted"),
        (END, "bad-certificate"),
        (END + 1, "bad-certificate"),
    ],
)
def test_a_certificate_holds_from_its_start_until_just_before_its_end(
    for_2020, ca_line, now, trust
):
    """sshkey_cert_check_authority, whose clock drops the fraction of a second."""
    assert trust_in(for_2020, ca_line, now=now) == trust


@pytest.mark.parametrize("now", [0, 2**31, 2**32, 2**63 - 1])
def test_a_certificate_without_dates_holds_at_any_time(certificate, ca_line, now):
    assert trust_in(certificate("-n", "web"), ca_line, now=now) == "trusted"


@pytest.mark.parametrize(
    ("seconds_left", "within", "word"),
    [
        (30 * DAY + 1, None, None),
        (30 * DAY, None, "expires"),
        (61, 60, None),
        (60, 60, "expires"),
        (1, 60, "expires"),
        (0, 60, "expired"),
        (1, 0, None),
        (0, 0, "expired"),
    ],
)
def test_the_warning_of_a_certificates_end(for_2020, seconds_left, within, word):
    """ssh gives none, so the 30 days are the manual's. "expired" starts when ssh's refusal does."""
    said = expiry(for_2020, END - seconds_left, within)
    assert (said and said.split()[0]) == word


@pytest.mark.parametrize(
    ("bits", "required", "trust"),
    [
        (1024, None, "trusted"),
        (1024, 1025, "unknown"),
        (2047, 2048, "unknown"),
        (2048, 2048, "trusted"),
        (2048, 2049, "unknown"),
    ],
)
def test_required_rsa_size(bits, required, trust):
    """sshkey_check_rsa_length."""
    policy = {"min_rsa_bits": required} if required else {}
    assert trust_in(parse_key(rsa_key(bits)), f"web {rsa_key(bits)}", **policy) == trust


@pytest.mark.parametrize(("required", "trust"), [(2048, "trusted"), (2049, "unknown")])
def test_required_rsa_size_of_a_certified_key(keyring, certificate, ca_line, required, trust):
    key = certificate("-n", "web", pair=keyring("rsa", bits=2048))
    assert trust_in(key, ca_line, min_rsa_bits=required) == trust


@pytest.mark.parametrize(("required", "verdict"), [(2048, "trusted"), (2049, "refused")])
def test_ssh_confirms_required_rsa_size(keyring, servers, tmp_path, required, verdict):
    pair = keyring("rsa", bits=2048)
    known = write(tmp_path / "known", f"web {pair.public}")
    options = "IgnoreUnknown RequiredRSASize", f"RequiredRSASize {required}"
    config = config_for(tmp_path, servers.sshd_command(pair), known, *options)
    assert ssh_verdict(config, "web") == (verdict if release() >= (9, 1) else "trusted")


@pytest.mark.parametrize(("bits", "trust"), [(1023, "unknown"), (1024, "changed")])
def test_the_least_rsa_pin_that_counts(tmp_path, bits, trust):
    """SSH_RSA_MINIMUM_MODULUS_SIZE: a line with a smaller key is passed over."""
    assert (keygen("-lf", write(tmp_path / "key", rsa_key(bits))).code == 0) == (bits == 1024)
    assert trust_in(parse_key(KEY), f"web {rsa_key(bits)}") == trust


@pytest.mark.parametrize(
    ("bits", "trust"), [(1023, "trusted"), (16384, "trusted"), (16385, "revoked")]
)
def test_the_rsa_keys_that_spoil_a_revocation_list(bits, trust):
    """sshkey_in_file passes over a key that is too short, but not one past SSHBUF_MAX_BIGNUM."""
    listed = RevocationList.parse("list", rsa_key(bits), Policy())
    evidence = evidence_of(f"web {KEY}")._replace(revoked=(listed,))
    assert sshart.judge(parse_key(KEY), Identity("web"), evidence).trust == trust


def connects(exchange, **details):
    offer = Offer(host_keys=(ED,), key_exchanges=(exchange,), **details)
    return obstacle(offer, Policy(key_exchanges=(exchange,)), "web", lambda _: ()) is None


@pytest.mark.parametrize(("bits", "expected"), [(2047, False), (2048, True), (8192, True)])
def test_the_size_of_an_exchanged_group(bits, expected):
    """DH_GRP_MIN and DH_GRP_MAX, in input_kex_dh_gex_group."""
    assert connects("diffie-hellman-group-exchange-sha256", group_bits=bits) == expected


@pytest.mark.parametrize(
    ("server", "expected"),
    [("6.4p1", True), ("6.5p1", False), ("6.6p1", False), ("6.6.1p1", True), ("6.7p1", True)],
)
def test_the_servers_with_which_ssh_avoids_curve25519(server, expected):
    """SSH_BUG_CURVE25519PAD, in compat_banner."""
    assert connects("curve25519-sha256@libssh.org", banner=f"SSH-2.0-OpenSSH_{server}") == expected


@pytest.mark.parametrize(("version", "trust"), [((7, 9), "cannot-tell"), ((8, 0), "trusted")])
def test_certificates_are_judged_from_8_0(for_2020, ca_line, version, trust):
    """This limit is the manual's, and not a change in ssh."""
    assert trust_in(for_2020, ca_line, release=version) == trust


def order(text, version, *algorithms):
    evidence = evidence_of(text, release=version, host_key_algorithms=algorithms)
    return sshart.host_key_order("web", evidence)


@pytest.mark.parametrize(
    ("version", "expected"), [((8, 3), [ED_CERT, ED, RSA]), ((8, 4), [ED_CERT, RSA, ED])]
)
def test_a_pin_of_the_first_type_keeps_the_order_from_8_4(version, expected):
    """order_hostkeyalgs."""
    assert order(f"web {KEY}", version, ED_CERT, RSA, ED) == expected


@pytest.mark.parametrize(
    ("version", "expected"), [((8, 3), [RSA, ED_CERT]), ((8, 4), [ED_CERT, RSA])]
)
def test_a_ca_puts_certificates_first_from_8_4(version, expected):
    """order_hostkeyalgs, with lookup_marker_in_hostkeys."""
    line = f"@cert-authority web {fixture_key('keys/ecdsa-256.pub')}"
    assert order(line, version, RSA, ED_CERT) == expected


@pytest.mark.parametrize(
    ("version", "expected"), [((8, 4), [P256, P384, ED]), ((8, 5), [P384, ED, P256])]
)
def test_curves_are_told_apart_from_8_5(version, expected):
    """lookup_key_in_hostkeys_by_type."""
    assert order(f"web {fixture_key('keys/ecdsa-384.pub')}", version, ED, P256, P384) == expected


@pytest.mark.parametrize(
    ("version", "algorithms", "trust"),
    [
        ((9, 7), (ED_CERT,), "trusted"),
        ((9, 8), (ED_CERT,), "unknown"),
        ((9, 8), (ED_CERT, ED), "trusted"),
    ],
)
def test_a_certificates_plain_key_must_be_a_listed_type_from_9_8(
    keyring, for_2020, version, algorithms, trust
):
    """hostkey_accepted_by_hostkeyalgs."""
    policy = {"release": version, "host_key_algorithms": algorithms}
    assert trust_in(for_2020, f"web {keyring().public}", **policy) == trust


@pytest.mark.parametrize(
    ("names", "version", "trust"),
    [
        ([], (10, 2), "trusted"),
        ([], (10, 3), "bad-certificate"),
        (["-n", "w*"], (10, 2), "bad-certificate"),
        (["-n", "w*"], (10, 3), "trusted"),
    ],
)
def test_principals_are_needed_and_may_be_wildcards_from_10_3(
    certificate, ca_line, names, version, trust
):
    """sshkey_cert_check_host."""
    assert trust_in(certificate(*names), ca_line, release=version) == trust


@pytest.mark.parametrize(("size", "trust"), [(1022, "trusted"), (1023, "unknown")])
@pytest.mark.parametrize("hosts", ["{stars}", "web,{ascii}", "web,!{ascii}", "{wide},web"])
def test_the_longest_pattern(tmp_path, hosts, size, trust):
    """match_pattern_list counts bytes, but not the `!`, and then drops the whole line."""
    wide = "\U0001f511" * (size // 4) + "x" * (size % 4)
    line = hosts.format(stars="web".ljust(size, "*"), ascii="x" * size, wide=wide) + f" {KEY}"
    found = keygen("-F", "web", "-f", write(tmp_path / "known", line))
    assert (found.code == 0) == (trust == "trusted")
    assert trust_in(parse_key(KEY), line) == trust


@pytest.mark.parametrize(("port", "trust"), [(21, "unknown"), (22, "changed"), (23, "unknown")])
def test_only_port_22_is_filed_under_the_bare_name(port, trust):
    """put_host_port. For another port, check_host_key takes only a match from the bare name."""
    assert trust_in(parse_key(KEY), f"web {fresh_key(2)}", Identity("web", port)) == trust


@pytest.mark.parametrize(
    ("address", "trust"),
    [
        ("126.255.255.255", "unknown"),
        ("127.0.0.0", "trusted"),
        ("127.255.255.255", "trusted"),
        ("128.0.0.0", "unknown"),
        ("::", "unknown"),
        ("::1", "trusted"),
        ("::2", "unknown"),
        ("::ffff:127.0.0.1", "unknown"),
    ],
)
def test_the_addresses_that_are_local(address, trust):
    """sockaddr_is_local."""
    identity = Identity("web", address=address)
    assert trust_in(parse_key(KEY), "", identity, trusts_localhost=True) == trust
