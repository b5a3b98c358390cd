"""Routers' hex, PuTTY's cache, SSHFP type numbers, dictation, and keys for `hosts add`."""

import string
import textwrap
from base64 import b64decode

import pytest
from cryptography.hazmat.primitives.serialization import load_ssh_public_key

from sshart import InputError, check, compare, parse_claim, parse_key, read_claim
from sshart.claims.expectation import HostNames
from sshart.claims.importing import keys_to_add
from sshart.report.comparison import comparison_text
from sshart.report.terminal import Paint
from tests.claims.holding import expect, held
from tests.support import FIXTURES, fresh_key, sshart
from tests.support.openssh import keygen

CASES = FIXTURES / "claims/cases"
ED25519, RSA = (parse_key((CASES / name).read_text()) for name in ("ed25519.pub", "rsa.pub"))
SHA256, MD5 = (
    keygen("-E", hash, "-lf", CASES / "ed25519.pub").out.split()[1] for hash in ("sha256", "md5")
)
CACHE = (CASES / "putty-sshhostkeys").read_text()
WEB = {"web": HostNames(["web"])}


@pytest.mark.parametrize(
    "name", ["columns.md", "comments.txt", "parallel-lists.txt", "sentence.txt"]
)
def test_swapped_keys_never_match(name):
    swapped, truth = CASES / "swapped" / name, CASES / "swapped/truth.known_hosts"
    assert sshart("compare", swapped, truth).code == 3
    for host in ("web1.example.org", "db1.example.org"):
        keys = [item.value for item in read_claim(truth).items if item.hosts == host]
        assert held(expect(swapped.read_text(), [host]), *keys).verdict == "cannot-tell"
        with pytest.raises(InputError, match="is prose"):
            keys_to_add(read_claim(swapped), {host: HostNames([host])})


def test_a_routers_hex():
    text = (CASES / "router-hex.txt").read_text()
    assert [compare(text, key).verdict for key in (RSA, ED25519)] == ["match", "mismatch"]
    assert held(expect(text), ED25519, RSA).verdict == "cannot-tell"
    assert held(expect(text.partition("Key Data:")[2]), ED25519, RSA).verdict == "match"
    with pytest.raises(InputError, match=r"the claim:6: .* cut short"):
        parse_claim(text.replace("7B020301 0001", ""))


@pytest.mark.parametrize(("kind", "form"), [("ecdsa", "PKCS8"), ("rsa", "PKCS8"), ("rsa", "PEM")])
def test_any_der_key_in_groups_of_hex(keyring, kind, form):
    pem = keygen("-e", "-m", form, "-f", f"{keyring(kind).path}.pub").out
    groups = b64decode("".join(pem.splitlines()[1:-1])).hex(" ", -4).upper()
    text = f"Key Data:\n{textwrap.fill(groups, 72)}\nrouter#"
    assert [str(item.value) for item in parse_claim(text).items] == [keyring(kind).public]


def test_puttys_cache_and_its_registry_export(keyring, tmp_path):
    rsa = load_ssh_public_key(str(RSA).encode()).public_numbers()
    point = load_ssh_public_key(keyring("ecdsa").public.encode()).public_numbers()
    entries = [
        CACHE.strip(),
        f"rsa2@22:Web.example.org {rsa.e:#x},{rsa.n:#x}",
        f"ecdsa-sha2-nistp256@2222:2001:db8::1 nistp256,{point.x:#x},{point.y:#x}",
        "ssh-ed448@22:db.example.org 0x1f,0x2e",
    ]
    export = "Windows Registry Editor Version 5.00\n\n"
    export += "[HKEY_CURRENT_USER\\Software\\SimonTatham\\PuTTY\\SshHostKeys]\n"
    export += "".join('"{}"="{}"\n'.format(*entry.split()) for entry in entries)
    for data in ("\n".join(entries).encode(), export.replace("\n", "\r\n").encode("utf-16")):
        (tmp_path / "cache").write_bytes(data)
        keys, notes = keys_to_add(read_claim(tmp_path / "cache"), {})
        assert keys == {
            "[127.24.0.1]:24001": [ED25519],
            "web.example.org": [RSA],
            "[2001:db8::1]:2222": [parse_key(keyring("ecdsa").public)],
        }
        assert ["left out" in note for note in notes] == [True]
    assert sshart("compare", CASES / "putty-sshhostkeys", CASES / "ed25519.pub").code == 0


@pytest.mark.parametrize("damaged", [CACHE[:-2], CACHE.replace("0xfa", "0xfb"), CACHE[:100]])
def test_a_damaged_entry_of_puttys_cache_is_refused(damaged):
    with pytest.raises(InputError, match="damaged"):
        parse_claim(damaged)


def test_an_sshfp_record_under_the_wrong_type_number(keyring, servers):
    result = sshart("compare", CASES / "sshfp-wrong-type.txt", CASES / "ed25519.pub")
    assert (result.code, "wrong type number: 3 (ECDSA) instead of 4" in result.out) == (1, True)
    right = keygen("-r", "web", "-f", f"{keyring().path}.pub").out.splitlines()[1]
    wrong = right.replace(" 4 2 ", " 3 2 ")
    for pairs in ([keyring()], [keyring("ecdsa"), keyring()]):
        server = str(servers.sshd(*pairs))
        for text in (wrong, f"{right}\n{wrong}", f";; ANSWER\n{wrong}"):
            (result,) = check([server], expect=text, config="none")
            assert (result.status, "wrong type number" in result.reason) == ("mismatch", True)
            assert compare(keyring().public, text).verdict == "mismatch"


def grouped(text, size):
    return " ".join(textwrap.wrap(text, size))


@pytest.mark.parametrize(
    "dictated",
    [
        *(grouped(SHA256[7:], size) for size in (2, 3, 4, 5, 8)),
        f"SHA256:{grouped(SHA256[7:], 4)}",
        f"SHA 256 {grouped(SHA256[7:], 4)}=",
        grouped(MD5[4:].replace(":", ""), 4).upper(),
        f"MD5: {grouped(MD5[4:].replace(':', ''), 8)}",
    ],
)
def test_a_dictated_fingerprint(dictated):
    for text in (dictated, f"Ann called.\nThe fingerprint is {dictated}\nBye"):
        assert [compare(text, key).verdict for key in (ED25519, RSA)] == ["match", "mismatch"]


def test_a_sentence_is_no_dictated_fingerprint():
    with pytest.raises(InputError, match="found no host key"):
        parse_claim("the host key of web is the one that I sent you as well")


def changed(text, *places):
    return "".join("01"[char == "0"] if n in places else char for n, char in enumerate(text, 1))


@pytest.mark.parametrize(
    ("typed", "where"),
    [
        (changed(SHA256[7:], 5), "only in character 5 (0 or x);"),
        (grouped(changed(SHA256[7:], 1, 30), 4), "character 1 (0 or T) and character 30 ("),
        (changed(MD5[4:].replace(":", ""), 32), "only in hex digit 32 ("),
        (SHA256[:7] + SHA256[7:-1].lower() + SHA256[-1], "only in case"),
    ],
)
def test_a_slip_is_a_mismatch_that_says_where(typed, where):
    for result in (compare(typed, ED25519), held(expect(typed), RSA, ED25519).comparison):
        assert (result.verdict, where in result.note) == ("mismatch", True)


def test_three_wrong_characters_are_no_slip():
    assert compare(changed(SHA256[7:], 1, 2, 3), ED25519).note == ""


@pytest.mark.parametrize("form", ["SHA256:{}", "web SHA256:{}", "Hi,\nits fingerprint is {}\nBye"])
def test_any_wrong_last_character_is_a_mismatch_that_says_so(form):
    for last in set(string.ascii_letters + string.digits + "+/") - {SHA256[-1]}:
        text = form.format(grouped(SHA256[7:-1] + last, 4))
        for result in (compare(text, ED25519), held(expect(text), RSA, ED25519).comparison):
            assert (result.verdict, "only in character 43 (" in result.note) == ("mismatch", True)
            assert str(result.left.fingerprint) == SHA256[:-1] + last


def test_an_impossible_fingerprint_is_neither_drawn_nor_sought_nor_equal_to_itself():
    typed = SHA256[:-1] + "N"
    assert sshart("compare", typed, CASES / "ed25519.pub").code == 1
    for words in (["draw", typed], ["show", "--find", typed, CASES], ["compare", typed, typed]):
        result = sshart(*words)
        assert (result.code, "at character 43" in result.err) == (2, True)


def test_the_report_fits_80_columns():
    long = keygen("-E", "sha384", "-lf", CASES / "ed25519.pub").out.split()[1]
    mail = (CASES / "swapped/sentence.txt").read_text()
    for left, right in (
        (long, ED25519),
        (changed(SHA256[7:], 1, 30), ED25519),
        ((CASES / "sshfp-wrong-type.txt").read_text(), ED25519),
        (mail, f"web1.example.org {ED25519}"),
    ):
        result = compare(left, right)
        text = comparison_text(result, Paint(width=80))
        assert max(map(len, text.splitlines())) <= 80
        assert str(result.left.fingerprint) in text


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (SHA256, "no whole key"),
        (f"db {ED25519}\nmail {RSA}", "none under this host's name"),
        (f"Hi,\nour key is {RSA}", "line 1 of the claim is prose"),
        (f'{{"id": 7, "keys": ["{ED25519}", "{RSA}"]}}', "does not say"),
        (f"db has {fresh_key(1)}\n# web has {RSA}", "struck out"),
        (f"{ED25519}\n{str(RSA)[:-9]}", "truncated"),
        (f"Server host key: {ED25519}", "connection in doubt"),
    ],
)
def test_keys_that_are_not_surely_the_hosts_are_not_added(text, cause):
    with pytest.raises(InputError, match=cause):
        keys_to_add(parse_claim(text), WEB)


def test_the_keys_to_add_by_kind():
    assert keys_to_add(parse_claim(f"db {RSA}\nweb {ED25519}"), WEB).keys == {"web": [ED25519]}
    assert keys_to_add(parse_claim(f"{RSA}\n{ED25519}"), WEB).keys == {"web": [RSA, ED25519]}
    assert keys_to_add(parse_claim(f"{RSA} key of the web server"), WEB).keys == {"web": [RSA]}
    assert "only the fingerprint" in keys_to_add(parse_claim(f"{RSA}\n{SHA256}"), WEB).notes[0]


@pytest.mark.parametrize("prefix", ["", "SHA256:"])
def test_a_dictated_fingerprint_with_a_character_more_or_less_is_called_mistyped(prefix):
    dictated = grouped(SHA256[7:], 4)
    for at in (0, 7, 26, len(dictated) - 1):
        for typed in (dictated[:at] + dictated[at + 1 :], f"{dictated[:at]}Q{dictated[at:]}"):
            with pytest.raises(InputError, match="shortened or mistyped"):
                compare(prefix + typed, ED25519)
    result = compare(f"{prefix}{dictated[:-1]}B", ED25519)
    assert (result.verdict, "character 43" in result.note) == ("mismatch", True)


def test_bubblebabble_may_be_dictated():
    words = keygen("-Bf", CASES / "ed25519.pub").out.split()[1]
    assert compare(words.replace("-", " "), ED25519).verdict == "match"
    misheard = words[:7] + "ae"[words[7] == "a"] + words[8:-3] + "q" + words[-2:]
    for typed in (misheard, misheard.replace("-", " ")):
        with pytest.raises(InputError, match="may be a slip"):
            compare(typed, ED25519)
