"""Every command that reads a file gives the clean file's result."""

import textwrap

import pytest

from tests.support import fixture_key, fresh_key, recorded, sshart

KEY = fixture_key("keys/ed25519.pub")
LISTED = recorded("keys/ed25519.pub")


def each_line(template):
    return lambda text: "".join(template.format(line) + "\n" for line in text.splitlines()).encode()


WAYS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "byte-order mark": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.replace("\n", "\r\n").encode("utf-16"),
    "utf-16 big-endian": lambda text: ("\ufeff" + text).encode("utf-16-be"),
    "latin-1 comment": lambda text: ("# Zo\xeb\n" + text).encode("latin-1"),
    "title": lambda text: ("Our servers, January 2027\n=========\n\n" + text).encode(),
    "blank rows": each_line("\n \t\n{}"),
    "indented": each_line(" \t {}"),
    "quotes": each_line('"{}"'),
    "curly quotes": each_line("\u201c{}\u201d"),
    "no-break spaces": lambda text: text.replace(" ", "\xa0").replace("\n", "\xa0\n").encode(),
    "latin-1 no-break spaces": lambda text: text.replace(" ", "\xa0").encode("latin-1"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
}


@pytest.fixture(params=WAYS)
def same_result(request, tmp_path):
    (folder := tmp_path / "caf\xe9 files").mkdir()

    def compare(text, *arguments):
        results = []
        for data in (text.encode(), WAYS[request.param](text)):
            (folder / "my file").write_bytes(data)
            results.append(sshart(*arguments, folder / "my file")[:2])
        assert results[0] == results[1]
        return results[0]

    return compare


def test_keys(same_result, keyring):
    text = f"{KEY} me\nweb {fresh_key(1)}\n{keyring().path.read_text()}"
    code, out = same_result(text, "show")
    assert (code, out.count("SHA256:")) == (0, 3)


def test_fingerprints(same_result):
    assert same_result(LISTED.split()[1] + "\n", "compare", KEY)[0] == 0
    assert same_result(LISTED.splitlines()[0] + "\n", "draw") == (0, LISTED.partition("\n")[2])


def test_pictures(same_result):
    assert same_result(LISTED.partition("\n")[2], "compare", KEY)[0] == 3


def test_host_lists(same_result, servers):
    code, out = same_result(
        f"{servers.closed()}\n{servers.closed()}\n", "scan", "-F", "none", "--hosts"
    )
    assert (code, out.count("connection refused")) == (3, 2)


@pytest.mark.parametrize("width", [30, 64, 72])
def test_a_wrapped_key_is_shown_but_is_no_entry_for_ssh(tmp_path, width):
    line = f"web {fixture_key('keys/rsa-2048.pub')}"
    (tmp_path / "key").write_text(textwrap.fill(line, width, break_on_hyphens=False))
    shown, audited = (sshart(command, tmp_path / "key") for command in ("show", "audit"))
    assert (shown.code, shown.out.split()[1]) == (0, recorded("keys/rsa-2048.pub").split()[1])
    assert (audited.code, "wrapped over several lines" in audited.out) == (1, True)


def test_claims_that_name_hosts(same_result):
    text = f"web {KEY}\ndb {fresh_key(1)}\n"
    assert same_result(text, "compare", text)[0] == 0
    assert same_result(text, "compare", f"db {KEY}\nweb {fresh_key(1)}")[0] == 1


def test_a_last_row_that_could_be_a_word_is_not_taken_for_part_of_the_key(tmp_path):
    wrapped = textwrap.fill(f"web {fixture_key('keys/rsa-2048.pub')}", 76, break_on_hyphens=False)
    assert wrapped.split()[-1].isalpha()
    (tmp_path / "key").write_text(wrapped)
    shown = sshart("show", tmp_path / "key")
    assert (shown.out, "wrapped over several lines" in shown.err) == ("", True)
