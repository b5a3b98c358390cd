import pytest

from sshart.audit.rules import RULES
from tests.support import fresh_key, program, sshart, write
from tests.support.openssh import hashed

FORMATS = ["text", "json", "sarif", "html"]


@pytest.fixture
def messy(tmp_path):
    return write(
        tmp_path / "my h\xf6sts",
        f"web {fresh_key(1)}",
        hashed("hidden", fresh_key(2), tmp_path),
        hashed("hidden", fresh_key(3), tmp_path),
        "password hunter2",
        f"\x1b[2J\u202e\udcff,[x](y) {fresh_key(4)}",
    )


@pytest.mark.parametrize("format", FORMATS)
def test_every_format_has_the_names_and_no_unparsed_text(messy, tmp_path, format):
    result = sshart(
        "audit", messy, "--names", write(tmp_path / "names", "hidden"), "--format", format
    )
    assert result.code == 1
    assert "hidden has two ED25519 keys" in result.out
    assert not any(text in result.out for text in ("hunter2", "\x1b", "\u202e", "\\udcff"))


def test_text_reads_like_a_compilers(messy):
    lines = sshart("audit", messy).out.splitlines()
    assert lines[0].startswith(f"{messy}:4: error: ssh skips this line")
    assert lines[0].endswith("[unreadable-line]")
    assert lines[1].startswith("  remedy: ")
    assert any(line.startswith("cannot tell the host of 2 hashed") for line in lines)


@pytest.mark.parametrize(
    ("second", "codes"),
    [("b {0}", [0, 0, 1, 0]), ("a {0}", [0, 1, 1, 0]), ("junk", [1, 1, 1, 0]), ("", [0, 0, 0, 0])],
)
def test_fail_on(tmp_path, second, codes):
    path = write(tmp_path / "known", f"a {fresh_key(1)}", second.format(fresh_key(1)))
    levels = ["error", "warning", "note", "never"]
    assert [sshart("audit", path, "--fail-on", level).code for level in levels] == codes
    assert sshart("audit", path).code == codes[1]


def test_with_no_argument_it_reads_the_files_that_ssh_reads(messy, tmp_path):
    program("ssh")
    other = write(tmp_path / "global", f"db {fresh_key(5)}")
    lines = [f'UserKnownHostsFile "{messy}" /no/such/file', f"GlobalKnownHostsFile {other}"]
    result = sshart("audit", "-F", write(tmp_path / "config", *lines), "--format", "json")
    assert result.json["files"] == [str(messy), str(other)]


def test_sarif_has_what_github_needs(messy, tmp_path):
    log = sshart("audit", messy, "--format", "sarif", cwd=tmp_path).json
    (run,) = log["runs"]
    rules = run["tool"]["driver"]["rules"]
    assert (log["version"], [rule["id"] for rule in rules]) == ("2.1.0", list(RULES))
    assert all(
        rule[f]["text"] for rule in rules for f in ("shortDescription", "fullDescription", "help")
    )
    places = [result["locations"][0]["physicalLocation"] for result in run["results"]]
    assert places == [
        {"artifactLocation": {"uri": "my%20h%C3%B6sts"}, "region": {"startLine": line}}
        for line in (4, 5)
    ]
    assert all(rules[result["ruleIndex"]]["id"] == result["ruleId"] for result in run["results"])
