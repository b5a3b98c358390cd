import shutil
from base64 import b64decode

import pytest

from sshart import Fingerprint, InputError, golden_cases, record, replay_all, steps
from tests.support import GOLDEN, ROOT, SSHART, fresh_key, program, run, sshart, write
from tests.support.openssh import keygen, release


@pytest.fixture(autouse=True)
def _needs_keygen():
    program("ssh-keygen")


def stored_text(folder):
    return "".join(path.read_text("latin-1") for path in folder.rglob("*") if path.is_file())


def test_what_is_recorded_is_ssh_keygens_and_passes(tmp_path):
    patterns = ("lines/*.txt", "invalid/*.pub", "keys/*dsa*.pub")
    files = [path for pattern in patterns for path in GOLDEN.glob(pattern)]
    assert sshart("record", *files, "--into", tmp_path).code == 0
    cases = golden_cases(tmp_path)
    assert len(cases) == 5 * len(files)
    assert {case.release for case in cases} == {"{}.{}".format(*release())}
    for case in cases[::7]:
        assert (case.exit, case.stdout) == keygen("-lv", "-E", case.hash, "-f", case.input)[:2]
    assert not replay_all(cases).failures
    assert all((tmp_path / file.name).read_bytes() == file.read_bytes() for file in files)


@pytest.mark.parametrize("form", ["plain", "utf-16", "indented", "after a public key"])
def test_only_the_public_half_of_a_private_key_is_stored(keyring, tmp_path, form):
    text, source = keyring("rsa").path.read_text(), tmp_path / "id"
    saved = {
        "indented": text.replace("\n", "\n  "),
        "after a public key": f"{fresh_key(1)}\n{text}",
    }
    source.write_text(saved.get(form, text), "utf-16" if form == "utf-16" else "utf-8")
    assert sshart("record", source, "--into", tmp_path / "set").code == 0
    stored = stored_text(tmp_path / "set").replace("\0", "")
    assert keyring("rsa").fingerprint() in stored
    assert not any(line in stored for line in text.splitlines()[-12:])


@pytest.mark.parametrize("form", ["headless", "commented", "one line", "der"])
def test_what_may_be_a_private_key_is_not_stored(keyring, tmp_path, form):
    body = keyring("rsa").path.read_text().splitlines()[2:-1]
    data = {
        "headless": "\n".join(body).encode(),
        "commented": "\n".join([fresh_key(1), *(f"# {line}" for line in body)]).encode(),
        "one line": f"{fresh_key(1)} {''.join(body)}".encode(),
        "der": b64decode("".join(body)[2:]),
    }[form]
    (tmp_path / "id").write_bytes(data)
    try:
        record([tmp_path / "id"], tmp_path / "set")
    except InputError as error:
        assert "private key material" in str(error)
        assert not (tmp_path / "set").exists()
    else:
        assert (tmp_path / "set/id.pub").read_text() == fresh_key(1) + "\n"


def test_nothing_in_the_folder_is_overwritten(tmp_path):
    for seed in (1, 2, 1):
        record([write(tmp_path / "key.pub", fresh_key(seed))], tmp_path / "set")
    assert sorted(path.read_text() for path in (tmp_path / "set").glob("*.pub")) == sorted(
        fresh_key(seed) + "\n" for seed in (1, 2)
    )
    assert len(golden_cases(tmp_path / "set")) == 10


def test_another_releases_recordings_are_kept(tmp_path):
    for path in GOLDEN.glob("keys/ed25519.pub*"):
        shutil.copy(path, tmp_path)
    record([tmp_path / "ed25519.pub"], tmp_path)
    assert {"10.5", "6.6", "{}.{}".format(*release())} <= {
        c.release for c in golden_cases(tmp_path)
    }


def test_the_search_script_finds_the_wanted_walk(tmp_path):
    found = run(SSHART[0], ROOT / "scripts/find_walk.py", "stuck-in-top-left", "-E", "md5")
    listed = keygen("-l", "-E", "md5", "-f", "-", stdin=found.out).out
    walls = [step.walls for step in steps(Fingerprint.parse(listed.split()[1]).digest)]
    assert ("top", "left") in walls


def test_a_set_recorded_by_the_first_release_opens_whole():
    cases = golden_cases(ROOT / "fixtures/released/0.1.0")
    assert (len(cases), replay_all(cases).failures) == (20, [])
