import json
import shlex
import shutil
from pathlib import Path
from xml.etree import ElementTree

import pytest

from sshart import golden_cases, run_against
from sshart.golden.replay import replay
from tests.support import GOLDEN, SSHART, program, sshart, write


def port(mistake=""):
    script = Path(__file__).with_name("port.awk")
    return shlex.join(
        [program("awk"), "-v", f"mistake={mistake}", "-f", str(script), "{fingerprint}"]
    )


@pytest.fixture
def small_set(tmp_path):
    folder = tmp_path / "my s\xe9t"
    folder.mkdir()
    for stem in ("keys/ed25519.pub", "invalid/truncated.pub", "lines/comment-utf8.txt"):
        for path in GOLDEN.glob(stem + "*"):
            shutil.copy(path, folder)
    return folder


@pytest.mark.parametrize("case", golden_cases(), ids=lambda case: case.id)
def test_recording(case):
    outcome = replay(case)
    assert (outcome.actual, outcome.fault) == (outcome.expected, "")
    assert bool(outcome.actual) == (case.exit == 0)


def test_the_bundled_set_has_every_group():
    result = sshart("regress", "--format", "json")
    groups = ["key types", "walls", "corners", "crowded squares", "lines", "invalid"]
    assert [row["group"] for row in result.json["groups"]] == [
        *groups,
        *("codingame", "openssh-6.6", "openssh-6.7"),
    ]
    assert (result.code, result.json["failed"]) == (0, 0)


def test_a_wrong_recording_fails_in_every_format(small_set):
    path = small_set / "ed25519.pub.golden.json"
    scenario = json.loads(path.read_text())
    rows = scenario["recordings"][0]["stdout"]
    rows[3] = "|&<" + rows[3][3:]
    path.write_text(json.dumps(scenario))
    text, as_json, junit = (
        sshart("regress", small_set, "--format", f) for f in ("text", "json", "junit")
    )
    assert (text.code, as_json.code, junit.code) == (1, 1, 1)
    assert "first difference at line 4, column 2" in text.out
    assert (
        as_json.json["failed"] == len(ElementTree.fromstring(junit.out).findall(".//failure")) == 1
    )


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "the golden set is empty"),
        ("{\n,", "x.golden.json:2: not valid JSON"),
        ('{"version": 2}', "format version 2"),
        ('{"version": 1, "recordings": [3]}', '"release" is missing'),
        ('{"version": 1, "recordings": [], "input": "../x"}', "not a file beside it"),
    ],
)
def test_an_unusable_set_is_an_error(tmp_path, content, cause):
    if content:
        write(tmp_path / "x.golden.json", content)
    result = sshart("regress", tmp_path)
    assert result.code == 2
    assert cause in result.err


def test_cases_can_be_skipped(small_set):
    result = sshart("regress", small_set, "--skip", "ed*", "--skip", "*.txt", "--format", "json")
    assert [row["group"] for row in result.json["groups"]] == ["invalid"]


def test_a_right_port_passes():
    result = sshart("regress", "--against", port())
    assert result.code == 0
    assert "walls" in result.out


@pytest.mark.parametrize(
    ("mistake", "named"),
    [
        ("order", ["bit order"]),
        ("stops", ["stopping at walls"]),
        ("corners", ["corner visits not counted"]),
        ("wraps", ["wrapping counts"]),
        ("start", ["S over E"]),
        ("wraps,start", ["wrapping counts", "S over E"]),
    ],
)
def test_each_wrong_port_fails_and_its_mistake_is_named(mistake, named):
    result = sshart("regress", "--against", port(mistake), "--format", "json")
    assert result.code == 1
    assert [text.split(":")[0] for text in result.json["likely_mistakes"]] == named


def test_a_port_is_held_to_the_chosen_style():
    assert not run_against(port("wraps,start"), golden_cases(), style="codingame").failures
    mistakes = run_against(port(), golden_cases(), style="codingame").mistakes
    assert [text.split(":")[0] for text in mistakes] == ["capped counts", "E over S"]


def test_whole_outputs(small_set):
    keygen = shlex.quote(program("ssh-keygen"))
    assert (
        sshart("regress", small_set, "--against", f"{keygen} -lv -E {{hash}} -f {{file}}").code == 0
    )
    assert (
        sshart("regress", small_set, "--against", f"{keygen} -l -E {{hash}} -f {{file}}").code == 1
    )
    own = shlex.join([*SSHART, "show", "--exact", "{file}"])
    assert sshart("regress", small_set, "--against", own).code == 0


@pytest.mark.parametrize(
    ("command", "code", "said"),
    [
        ("sh -c 'sleep 60 & sleep 60' {fingerprint}", 1, "timed out after 0.3 s"),
        ("sh -c 'echo oops >&2; exit 9' {fingerprint}", 1, "exit status 9: oops"),
        ("echo {fingerprint}; touch marker", 1, "no nine rows"),
        ("no-such-program {fingerprint}", 2, "cannot run no-such-program"),
        ("true", 2, "needs either {file} or {fingerprint}"),
        ("echo '{file}", 2, "unbalanced quotes"),
    ],
)
def test_a_broken_command(tmp_path, command, code, said):
    result = sshart("regress", "--against", command, "--timeout", "0.3", cwd=tmp_path)
    assert result.code == code
    assert said in result.out + result.err
    assert not (tmp_path / "marker").exists()


def test_endless_output_is_cut_off(small_set):
    assert "printed more than 16 MiB" in sshart("regress", small_set, "--against", "yes {file}").out


def test_random_keys_against_the_installed_keygen():
    result = sshart(
        "regress", "--keygen", program("ssh-keygen"), "--random", "64", "--format", "json"
    )
    assert (result.code, result.json["passed"], len(result.json["groups"])) == (0, 64, 16)
    assert isinstance(result.json["seed"], int)


def test_a_seed_repeats_a_failure(tmp_path):
    wrong = write(tmp_path / "keygen", "#!/bin/sh", f'{program("ssh-keygen")} "$@" | tr B 8')
    wrong.chmod(0o755)
    first, second = (
        sshart("regress", "--keygen", wrong, "--random", "9", "--seed", "5") for _ in "12"
    )
    assert first == second
    assert first.code == 1
    assert "seed: 5" in first.out
