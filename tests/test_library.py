"""What a programmer would try first, without the manual."""

import pickle
import sys

import paramiko
import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

import sshart
from tests.support import ROOT, fixture_key, fresh_key, recorded, run, write
from tests.support.openssh import keygen
from tests.support.servers import config_for

KEY = fixture_key("keys/ed25519.pub")


@pytest.fixture
def forms(keyring):
    """One key's private file, and the key in each form that a program may have."""
    path = keyring().path
    public = path.with_name(f"{path.name}.pub")
    private = serialization.load_ssh_private_key(path.read_bytes(), None)
    theirs = paramiko.PKey.from_path(path)
    der = private.public_key().public_bytes(
        serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo
    )
    texts = [public.read_text(), public.read_bytes(), der, theirs.asbytes()]
    return path, [*texts, public, path, theirs, private, private.public_key()]


@pytest.mark.parametrize("hash", ["md5", "MD5", "sha256"])
def test_a_key_in_any_form_is_drawn_as_ssh_keygen_draws_it(forms, hash):
    path, given = forms
    heading, _, picture = keygen("-lv", "-E", hash, "-f", path).out.rstrip().partition("\n")
    fingerprint = heading.split()[1]
    for each in given:
        key = sshart.parse_key(each)
        assert (str(key.fingerprint(hash)), str(key.randomart(hash))) == (fingerprint, picture)
        assert hash != "sha256" or str(sshart.draw(each)) == picture
    assert str(sshart.draw(fingerprint, "ED25519 256")) == picture


def test_a_key_in_any_form_is_taken_wherever_a_key_is(forms, keyring, servers, tmp_path):
    _, given = forms
    known = write(tmp_path / "known", f"web {keyring().public}")
    config = config_for(tmp_path, servers.sshd_command(keyring()), known)
    evidence = sshart.Evidence(sshart.KnownHosts.read(known), now=0)
    for each in given:
        assert sshart.compare(each, keyring().public)
        assert not sshart.compare(each, KEY)
        assert sshart.judge(each, sshart.Identity("web"), evidence)
        assert not sshart.judge(each, sshart.Identity("db"), evidence)
        assert [found.line for found in sshart.find_keys(each, known)] == [1]
        assert all(sshart.check(["web"], expect=each, config=config))
        removal = sshart.plan_remove(key=each, known_hosts=[known], config="none")
        assert removal.fixes[0].after == ""
    for wrong in (sshart.parse_key(KEY), sshart.parse_key(KEY).fingerprint()):
        assert not all(sshart.check(["web"], expect=wrong, config=config))


def test_a_certificate_keeps_its_signature_in_another_librarys_object(keyring):
    pair = keyring.certified(keyring(), keyring(name="ca"))
    line = pair.certificate_path.read_bytes()
    theirs = paramiko.PKey.from_path(keyring().path)
    theirs.load_certificate(line.decode())
    for each in (theirs, serialization.load_ssh_public_identity(line)):
        assert str(sshart.parse_key(each)).split() == line.decode().split()[:2]


@pytest.mark.parametrize("take", [sshart.parse_key, sshart.draw, lambda x: sshart.compare(x, KEY)])
def test_what_is_no_key_is_refused_with_the_reason(take):
    for wrong in (5, None, [KEY]):
        with pytest.raises(TypeError, match=r"text, bytes, a Path.*paramiko"):
            take(wrong)
    with pytest.raises(sshart.KeyFormatError, match="OpenSSH has no form"):
        take(X25519PrivateKey.generate())


def test_bare_base64_is_read_and_a_files_name_gets_a_hint(keyring):
    assert str(sshart.parse_key(KEY.split()[1])) == KEY
    with pytest.raises(sshart.KeyFormatError, match="as a Path"):
        sshart.parse_key(f"{keyring().path}.pub")


def test_a_picture_shows_itself_in_a_notebook():
    shown = []

    class Printer:
        text = shown.append

    sshart.parse_key(KEY).randomart()._repr_pretty_(Printer, False)
    assert shown == [recorded("keys/ed25519.pub").rstrip().partition("\n")[2]]


def test_reprs_fit_on_two_lines(keyring, servers, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "known", *(f"web,db{n} {fresh_key(n)}" for n in range(9)))
    files = {"known_hosts": ["known"], "config": "none"}
    config = config_for(tmp_path, servers.sshd_command(keyring()), tmp_path / "known")
    key, cases = sshart.parse_key(KEY), sshart.golden_cases()
    audit, plan = sshart.audit_files(["known"], config="none"), sshart.plan_remove(["web"], **files)
    [check], known = sshart.check(["web"], config=config), sshart.KnownHosts.read("known")
    regression, text = sshart.replay_all(cases[:9]), (tmp_path / "known").read_text()
    values = [key, key.fingerprint(), key.randomart(), sshart.compare(key, fresh_key(1))]
    values += [audit, audit.findings[0], plan, plan.fixes[0], check, check.scan, known]
    values += [cases[0], regression, regression.outcomes[0], sshart.client_scenarios()[0]]
    values += [sshart.parse_claim(text), sshart.parse_keys(text), sshart.list_hosts(**files)]
    values += [sshart.judge(key, sshart.Identity("web"), sshart.Evidence(known, now=0))]
    values += [known.lookup("web")[0], sshart.parse_keys(text).entries[0]]
    assert {type(each).__name__: len(repr(each)) for each in values if len(repr(each)) > 200} == {}


def test_the_version_is_the_changelogs_latest():
    assert f"\n## {sshart.__version__}" in (ROOT / "CHANGELOG.md").read_text()


def test_the_man_page_is_current():
    fresh = run(sys.executable, ROOT / "scripts/make_man_page.py", "-").out
    assert fresh == (ROOT / "docs/sshart.1").read_text(), "run scripts/make_man_page.py"


@pytest.mark.parametrize("host", ["Web", sshart.Identity("Web"), sshart.Identity("x", alias="WEB")])
def test_the_judge_lowers_a_name_as_ssh_does(host, tmp_path):
    line = fresh_key(1)
    known = sshart.KnownHosts(write(tmp_path / "known", f"* {line}", f"@revoked web {line}"))
    assert sshart.judge(sshart.parse_key(line), host, sshart.Evidence(known, 0)).trust == "revoked"


def test_a_fingerprint_equals_its_text_and_what_people_print_is_no_tuple():
    key = sshart.parse_key(fixture_key("keys/ed25519.pub"))
    text = recorded("keys/ed25519.pub").split()[1]
    assert key.fingerprint() == text and text == key.fingerprint() and key.fingerprint() in {text}
    assert key.fingerprint() != text.swapcase() and key.fingerprint("md5") != text
    for value in (key, key.fingerprint(), key.randomart(), sshart.Target("web")):
        assert "%s" % value == str(value)  # noqa: UP031
        assert pickle.loads(pickle.dumps(value)) == value
