import shutil
import textwrap

import pytest

from sshart import KeyEntry, Problem, parse_key, parse_keys, read_keys
from tests.support import GOLDEN, fresh_key, sshart, write
from tests.support.openssh import if_dsa, keygen


def private_key(keyring, folder, kind, form="RFC4716", passphrase=""):
    path = folder / "id"
    shutil.copy(keyring(kind).path, path)
    assert keygen("-p", "-m", form, "-P", "", "-N", passphrase, "-a", "1", "-f", path).code == 0
    return path


@pytest.mark.parametrize(
    ("kind", "form"),
    [("ed25519", "RFC4716")]
    + [
        (kind, form)
        for kind in ("rsa", "ecdsa", *if_dsa("dsa"))
        for form in ("RFC4716", "PEM", "PKCS8")
    ],
)
def test_private_keys_print_as_ssh_keygen_prints_them(keyring, tmp_path, kind, form):
    path = private_key(keyring, tmp_path, kind, form)
    expected = keygen("-lvf", path).out
    assert keyring(kind).fingerprint() in expected
    assert sshart("show", path) == sshart("show", "--exact", path) == (0, expected, "")


@pytest.mark.parametrize("form", ["RFC4716", "PEM", "PKCS8"])
@pytest.mark.parametrize(
    "case", ["encrypted", "too open", "pub beside", "bare pub", "other pub", "crlf", "stdin"]
)
def test_exact_follows_ssh_keygen_on_private_keys(keyring, tmp_path, form, case):
    path = private_key(keyring, tmp_path, "ecdsa", form, "secret" * (case == "encrypted"))
    beside = {"pub beside": keyring("ecdsa").public + " beside", "other pub": fresh_key(1) + " x"}
    beside["bare pub"] = keyring("ecdsa").public
    if case in beside:
        write(tmp_path / "id.pub", beside[case])
    if case == "crlf":
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    path.chmod(0o644 if case == "too open" else 0o600)
    source, given = ("-" if case == "stdin" else path), path.read_bytes()
    expected = keygen("-lvf", source, stdin=given)
    assert sshart("show", "--exact", source, stdin=given)[:2] == expected[:2]


def test_an_encrypted_openssh_key_needs_no_passphrase(keyring, tmp_path):
    path = private_key(keyring, tmp_path, "ed25519", passphrase="secret")
    assert sshart("show", "-", stdin=path.read_bytes()) == (0, keygen("-lvf", path).out, "")


def test_an_encrypted_pem_key_points_to_its_pub_file(keyring, tmp_path):
    path = private_key(keyring, tmp_path, "rsa", "PEM", "secret")
    result = sshart("show", path)
    assert result.code == 2
    assert "id:1: the private key is encrypted" in result.err
    write(tmp_path / "id.pub", keyring("rsa").public)
    assert sshart("show", path)[:2] == keygen("-lvf", path)[:2]


def test_a_stale_pub_file_does_not_stand_in_for_the_key(keyring, tmp_path):
    path = private_key(keyring, tmp_path, "ed25519")
    write(tmp_path / "id.pub", fresh_key(1))
    result = sshart("show", path)
    assert result.code == 1
    assert keyring().fingerprint() in result.out
    assert "id.pub:1: not the key in" in result.err


@pytest.mark.parametrize(
    ("name", "form"),
    [("rsa-2048", "PEM"), ("rsa-4096", "PKCS8"), ("ecdsa-521", "PKCS8"), ("sk-ed25519", "RFC4716")],
)
def test_exported_public_keys(name, form):
    path = GOLDEN / f"keys/{name}.pub"
    exported = keygen("-e", "-m", form, "-f", path).out
    assert parse_key(exported) == parse_key(path.read_text())


def test_rfc_4716_headers_may_continue():
    body = "\n".join(textwrap.wrap(fresh_key(1).split()[1], 40))
    text = (
        '---- BEGIN SSH2 PUBLIC KEY ----\nSubject: me\nComment: "one \\\ntwo"\n'
        f"{body}\n---- END SSH2 PUBLIC KEY ----\n"
    )
    (entry,) = parse_keys(text).entries
    assert (str(entry.key), entry.comment) == (fresh_key(1), "one two")


@pytest.mark.parametrize("version", [2, 3])
def test_putty(version):
    rows = textwrap.wrap(fresh_key(1).split()[1], 64)
    lines = [f"PuTTY-User-Key-File-{version}: ssh-ed25519", "Encryption: aes256-cbc", "Comment: me"]
    lines += [f"Public-Lines: {len(rows)}", *rows, "Private-Lines: 1", "AAAA", "Private-MAC: 00"]
    entries, problems = parse_keys("\r\n".join(lines))
    assert [(str(entry.key), entry.comment) for entry in entries] == [(fresh_key(1), "me")]
    assert problems == []


def test_no_damage_to_a_private_key_echoes_it(keyring):
    lines = keyring("rsa").path.read_text().splitlines()
    for index in range(len(lines)):
        entries, problems = parse_keys("\n".join(lines[:index] + lines[index + 1 :]))
        assert {entry.comment for entry in entries} <= {None, "host"}
        assert entries or problems
        assert not any(line[:12] in str(problem) for line in lines for problem in problems)


def test_containers_are_whole_wherever_a_large_file_is_cut(keyring, tmp_path):
    one = keyring("rsa").path.read_text() + fresh_key(1) + "\n"
    found = list(read_keys(write(tmp_path / "many", "# many", one * 700)))
    assert not any(isinstance(item, Problem) for item in found)
    assert sum(isinstance(item, KeyEntry) for item in found) == 1400
    assert found[-1].line == one.count("\n") * 700 + 1
