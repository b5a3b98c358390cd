from xml.etree import ElementTree

import pytest

from sshart.keys import types
from tests.support import FIXTURES, GOLDEN, fixture_key, fresh_key, recorded, sshart, write
from tests.support.openssh import hashed, keygen

ED25519 = GOLDEN / "keys/ed25519.pub"


def test_files_and_stdin_in_order():
    result = sshart("show", "-E", "MD5", ED25519, "-", stdin=(GOLDEN / "keys/dsa.pub").read_bytes())
    assert result == (0, recorded("keys/ed25519.pub", "md5") + recorded("keys/dsa.pub", "md5"), "")


def test_no_art():
    assert sshart("show", "--no-art", ED25519).out == keygen("-lf", ED25519).out


def test_with_no_argument_it_shows_the_users_own_keys(tmp_path):
    home = {"HOME": str(tmp_path)}
    assert "no public keys in" in sshart("show", env=home).err
    (tmp_path / ".ssh").mkdir()
    (tmp_path / ".ssh/id_ed25519.pub").write_bytes(ED25519.read_bytes())
    assert sshart("show", env=home) == (0, recorded("keys/ed25519.pub"), "")


@pytest.mark.parametrize(
    ("name", "labels"),
    [
        ("markers", ["@cert-authority *.example.org", "@revoked *", "ok.example.org"]),
        ("two-spaces", ["a.example.org", "ok.example.org"]),
        ("numeric-name", ["1234", "ok.example.org"]),
    ],
)
def test_it_lists_the_keys_that_ssh_keygen_passes_over(name, labels):
    name = f"lines/known-hosts-{name}.txt"
    result = sshart("show", "--no-art", GOLDEN / name)
    assert (result.code, result.err) == (0, "")
    assert [" ".join(line.split()[2:-1]) for line in result.out.splitlines()] == labels
    assert sshart("show", "--exact", GOLDEN / name) == (0, recorded(name), "")


def test_unreadable_lines_are_named_and_never_echoed(tmp_path):
    damaged = (GOLDEN / "lines/known-hosts-damaged.txt").read_text()
    result = sshart("show", write(tmp_path / "hosts", damaged + "password hunter2"))
    assert (result.code, result.out) == (1, recorded("lines/known-hosts-damaged.txt"))
    assert [line.split(":")[1] for line in result.err.splitlines()] == ["1", "2", "3", "5"]
    assert "joined" in result.err
    assert "SSH-1" in result.err
    assert "hunter2" not in result.err


def test_a_file_without_keys_does_not_stop_the_next():
    invalid = GOLDEN / "invalid/rsa-768.pub"
    assert sshart("show", invalid, ED25519)[:2] == (2, recorded("keys/ed25519.pub"))
    assert sshart("show", "--exact", invalid)[:2] == (255, "")
    assert sshart("show", "--exact", "no-such-file")[:2] == (255, "")


def test_an_empty_file_is_called_so():
    assert sshart("show", "-") == (2, "", "sshart: (stdin): it is empty\n")


@pytest.mark.parametrize("hash", ["md5", "sha256"])
def test_a_file_large_enough_for_workers(tmp_path, hash):
    lines = [
        f"{fresh_key(n, types.RSA if n % 50 == 0 else types.ED25519)} k{n}" for n in range(12_000)
    ]
    lines[9000] = lines[9000][:40]
    path = write(tmp_path / "keys", *lines)
    result = sshart("show", "-E", hash, path)
    assert result.out.split("\n") == keygen("-lv", "-E", hash, "-f", path).out.split("\n")
    assert (result.code, result.err.split(":")[1]) == (1, "9001")
    as_json = sshart("show", "--format", "json", path).json
    assert (len(as_json["keys"]), as_json["problems"][0]["line"]) == (11_999, 9001)


def test_json_has_both_fingerprints_and_a_certificates_fields():
    name = "certificates/expired.pub"
    document = sshart("show", "--format", "json", GOLDEN / name).json
    (key,) = document["keys"]
    assert (document["version"], key["line"]) == (1, 1)
    assert key["fingerprints"] == {h: recorded(name, h).split()[1] for h in ("md5", "sha256")}
    assert key["picture"] == recorded(name).splitlines()[1:]
    described = keygen("-Lf", GOLDEN / name, env={"TZ": "UTC"}).out
    certificate = key["certificate"]
    assert f"to {certificate['valid_before'][:-1]}" in described
    assert f'Key ID: "{certificate["key_id"]}"' in described
    assert certificate["authority"]["fingerprints"]["sha256"] in described


def test_json_is_whole_even_without_keys():
    result = sshart("show", "--format", "json", "no-such-file")
    assert (result.code, result.json["keys"], len(result.json["problems"])) == (2, [], 1)


def test_svg_holds_the_picture_and_keeps_markup_as_text():
    line = fixture_key("keys/ed25519.pub") + " <script>&\x1b\xe9"
    root = ElementTree.fromstring(sshart("show", "--format", "svg", "-", stdin=line).out)
    texts = [element.text for element in root.iterfind(".//{*}text")]
    assert texts[:11] == [r.replace(" ", "") for r in recorded("keys/ed25519.pub").splitlines()[1:]]
    assert texts[11] == "<script>&\\033\xe9"


@pytest.mark.parametrize("host", ["a.example.org", "[b.example.org]:2222", "hidden", "nobody"])
@pytest.mark.parametrize("mode", [[], ["--exact"]])
def test_host_prints_as_ssh_keygen_finds(tmp_path, host, mode):
    path = write(
        tmp_path / "known_hosts",
        f"A.example.org,x {fresh_key(1)} a comment",
        f"@cert-authority *.example.org {fresh_key(2)}",
        f"@revoked a.* {fresh_key(3)}",
        f"[b.example.org]:2222 {fresh_key(4)}",
        hashed("hidden", fresh_key(5), tmp_path),
    )
    assert (
        sshart("show", *mode, "--host", host, path)[:2] == keygen("-lv", "-F", host, "-f", path)[:2]
    )


def test_host_takes_a_target_as_people_type_it(tmp_path):
    path = write(tmp_path / "known_hosts", hashed("[b.example.org]:2222", fresh_key(4), tmp_path))
    result = sshart("show", "--host", "me@B.example.org:2222", "--format", "json", path)
    assert [key["key"] for key in result.json["keys"]] == [fresh_key(4)]


def test_a_routers_wrapped_key():
    file = FIXTURES / "claims/alpha/router-wrapped.txt"
    rows = file.read_text().splitlines()[5:8]
    expected = keygen("-lf", "-", stdin="".join(rows)).out.split()[1]
    assert sshart("show", "--no-art", file).out.split()[1] == expected
