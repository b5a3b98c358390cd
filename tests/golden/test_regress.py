import json
import re
import shlex
import shutil
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

from sshart import assert_draws, find_pictures, golden_cases, run_against
from sshart.art.styles import style_named
from sshart.golden.against import drawn
from sshart.golden.mistakes import likely_mistakes
from sshart.golden.replay import replay
from sshart.report.regression import regression_text
from sshart.report.terminal import Paint
from tests.support import FIXTURES, GOLDEN, SSHART, program, recorded, sshart, write
from tests.support.openssh import key_types, release, skip_newer_keys


def port(mistake="", side="|", title="", arguments=("{fingerprint}",)):
    script = Path(__file__).with_name("port.awk")
    settings = ["-v", f"mistake={mistake}", "-v", f"side={side}", "-v", f"title={title}"]
    return shlex.join([program("awk"), *settings, "-f", str(script), *arguments])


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


@pytest.mark.parametrize("recorded_from", ["9.2", "10.5"])
def test_each_releases_recordings(recorded_from):
    cases = golden_cases(release=recorded_from)
    assert {case.release for case in cases} == {recorded_from}
    assert [outcome.name for outcome in map(replay, cases) if not outcome.passed] == []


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
        ("table", ["wrong symbol table"]),
        ("bang", ["another symbol past 14 visits"]),
        ("table,wraps", ["wrong symbol table", "wrapping counts"]),
        ("order,stops", ["bit order", "stopping at walls"]),
        ("order,table", ["bit order", "wrong symbol table"]),
        ("corners,start", ["corner visits not counted", "S over E"]),
    ],
)
def test_each_wrong_port_fails_and_its_mistake_is_named(mistake, named):
    result = sshart("regress", "--against", port(mistake), "--format", "json")
    assert result.code == 1
    assert [text.split(":")[0] for text in result.json["likely_mistakes"]] == named


def test_the_wrong_symbols_are_quoted():
    table, crowded = run_against(port("table,bang"), golden_cases()).mistakes
    assert table.endswith("it draws '0' for 7")
    assert "it draws '!' for 15" in crowded


def test_one_square_that_a_mistake_does_not_explain_withholds_its_name():
    cases = drawn(case for case in golden_cases() if case.style == "openssh")
    boards = {case.fingerprint.digest: case.picture.board.replace("O", "0") for case in cases}
    assert len(likely_mistakes(boards, style_named("openssh"))) == 1
    last = cases[-1].fingerprint.digest
    boards[last] = boards[last].replace(" ", ".", 1)
    assert likely_mistakes(boards, style_named("openssh")) == ()


def test_a_walk_that_nothing_explains_gets_no_name():
    boards = {
        case.fingerprint.digest: case.picture.board[::-1]
        for case in golden_cases()
        if case.fingerprint and case.picture
    }
    assert likely_mistakes(boards, style_named("openssh")) == ()


@pytest.mark.parametrize("side", ["\u2503", "\u2551", "\u2588", "#", "\x1b[1m|\x1b[0m"])
def test_a_frame_may_be_of_any_characters(side):
    assert not run_against(port(side=side), golden_cases()[-20:]).failures


@pytest.mark.parametrize("box", ["\u250f\u2501\u2503", "\u256d\u2500\u2502", "\u2554\u2550\u2551"])
def test_a_picture_in_box_characters_is_read_whole(box):
    (picture,) = find_pictures(recorded("keys/ed25519.pub"))
    frame = str.maketrans("+-|", box)
    rows = [box[2] + row + box[2] for row in picture.rows]
    text = "\n".join([picture.top.translate(frame), *rows, picture.bottom.translate(frame)])
    assert find_pictures(text) == [picture]


def test_a_port_is_held_to_the_chosen_style():
    assert run_against(port("wraps,start", title="puzzle"), golden_cases(), style="codingame")
    mistakes = run_against(port(), golden_cases(), style="codingame").mistakes
    assert [text.split(":")[0] for text in mistakes] == ["capped counts", "E over S"]


@pytest.mark.parametrize(("title", "total"), [("puzzle", "27 passed, 0"), ("", "0 passed, 27")])
def test_a_puzzles_solution_reads_stdin_and_must_print_its_frame(title, total):
    command = port("wraps,start", title=title, arguments=())
    result = sshart("regress", "--against", command, "--style", "codingame")
    assert (result.code, total in result.out) == (0 if title else 1, True)
    assert "likely mistake" not in result.out


def test_hex_has_no_colons():
    case = next(each for each in drawn(golden_cases()) if each.style == "openssh")
    (outcome,) = run_against("sh -c 'echo {hex} >&2'", [case]).outcomes
    assert (bool(outcome), outcome.stderr) == (False, (case.fingerprint.digest.hex(),))


def test_a_mistake_that_would_not_reproduce_the_output_is_not_named():
    result = run_against(port("short"), golden_cases())
    assert 0 < len(result.failures) < len(result.outcomes)
    assert (bool(result), result.mistakes) == (False, ())


def test_the_assertion_shows_one_difference_and_the_mistake():
    recordings = [case for case in golden_cases() if case.style == "openssh"]
    rows = {case.fingerprint.digest: case.picture.rows for case in drawn(recordings)}
    assert_draws(rows.get)
    with pytest.raises(AssertionError) as failure:
        assert_draws(lambda digest: "\n".join(rows[digest]).replace("O", "0"), hash="md5")
    shown = str(failure.value)
    assert re.search(r"expected +actual", shown) and "wrong symbol table" in shown
    assert len(shown.splitlines()) < 40


def test_the_vectors_are_exported_whole_and_replace_no_other_file(tmp_path):
    for _ in range(2):
        assert sshart("regress", "--export", tmp_path / "new").code == 0
    for name in ("README.md", "LICENSE", "keys.json", "examples/with_go.go"):
        assert (tmp_path / "new" / name).read_bytes() == (FIXTURES / "vectors" / name).read_bytes()
    own = write(tmp_path / "README.md", "mine")
    assert sshart("regress", "--export", tmp_path).code == 2
    assert (own.read_text(), (tmp_path / "LICENSE").exists()) == ("mine\n", False)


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


def test_the_installed_keygen_passes_as_its_own_release_and_fails_as_the_other():
    own, other = ("10.5", "9.2") if release() >= (10, 0) else ("9.2", "10.5")
    command = f"{shlex.quote(program('ssh-keygen'))} -lv -E {{hash}} -f {{file}}"
    assert sshart("regress", "--against", command, "--release", own, *skip_newer_keys()).code == 0
    assert sshart("regress", "--against", command, "--release", other, "-E", "md5").code == 1


@pytest.mark.parametrize("fingerprints", [False, True])
@pytest.mark.parametrize(
    ("script", "fault"),
    [
        ("exit 1", ""),
        ("kill -SEGV $$", "crashed with SIGSEGV"),
        ("exit 134", "crashed with SIGABRT"),
    ],
)
def test_a_crash_is_no_refusal(script, fault, fingerprints):
    cases = [case for case in golden_cases() if case.name == "invalid/truncated.pub"]
    result = run_against(["sh", "-c", script, "{file}"], cases, fingerprints=fingerprints)
    assert [outcome.fault for outcome in result.outcomes] == [fault]


def test_failures_are_grouped_by_cause_and_the_gravest_leads():
    script = f"""case $0 in
        *dsa-host*) exit 1;;
        *crlf*) kill -SEGV $$;;
        *truncated*) set -- "$(dirname "$0")/../keys/ed25519.pub";;
        *md5-no-wall*) set -- "$(dirname "$0")/md5-14-visits.pub";;
        *rsa-2048.pub) edit='5s/|./|?/';;
        *rsa-3072.pub) edit='1s/3072/3071/';;
        *rsa-4096.pub) edit='1d';;
    esac; {shlex.quote(program("ssh-keygen"))} -lv -f "${{1-$0}}" | sed "$edit" """
    names = "/dsa-host", "crlf", "truncated", "md5-no-wall", "keys/rsa-2048", "keys/rsa-3072"
    arguments = ["--against", shlex.join(["sh", "-c", script, "{file}"]), "--only=keys/rsa-4096*"]
    arguments += [f"--only=*{name}*" for name in names]
    failures = sshart("regress", *arguments, "--format=json").json["failures"]
    assert [(failure["name"].partition(".")[0], failure["cause"]) for failure in failures] == [
        ("walks/md5-no-wall", "gives a wrong fingerprint"),
        ("invalid/truncated", "reads a key that ssh-keygen refuses or passes over"),
        ("keys/rsa-2048", "draws another picture"),
        ("lines/crlf", "crashes, or has to be stopped"),
        ("certificates/dsa-host", "gives no result where ssh-keygen has one"),
        ("keys/rsa-4096", "leaves out a fingerprint that ssh-keygen lists"),
        ("keys/rsa-3072", "prints other text around the fingerprints and pictures"),
    ]
    text = sshart("regress", *arguments).out
    assert "\n1. It gives a wrong fingerprint (1 case)\nFAIL walks/md5-no-wall" in text
    assert "Start with 1: it gives a wrong fingerprint.\n" in text


def test_many_failures_with_one_cause_show_one_example_in_80_columns():
    result = run_against(port("order"), golden_cases()[-20:])._replace(subject="a port")
    text = regression_text(result, Paint(width=80))
    assert (text.count("FAIL"), "It draws another picture (" in text) == (1, True)
    assert max(map(len, text.split("\n"))) <= 80


def test_the_head_of_stderr_is_shown(small_set):
    command = "sh -c 'echo cause >&2; seq 20 >&2; exit 1' {file}"
    text = sshart("regress", small_set, "--against", command).out
    assert "stderr: cause\n  stderr: 1\n" in text
    assert "stderr: 20" not in text
    script = [sys.executable, "-c", "raise ValueError('the cause')", "{file}"]
    failure = run_against(script, golden_cases(small_set)).failures[0]
    assert failure.stderr == ("ValueError: the cause",)


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        ("--release 7.7", "nothing is recorded from release 7.7"),
        ("--only nothing", "--only nothing matches no case"),
        ("--fingerprints", "--fingerprints needs --against"),
        ("--baseline x", "--baseline needs --client"),
        ("--by-exit", "--by-exit needs --client"),
        ("--client x --against y", "--against does not go with --client"),
        ("--client x -E md5", "-E does not go with --client"),
        ("--random 1 --skip x", "--skip does not go with --random"),
        ("--against {fingerprint} --fingerprints", "needs {file}"),
    ],
)
def test_options_that_cannot_be_served(arguments, said):
    result = sshart("regress", *arguments.split())
    assert (result.code, result.out) == (2, "")
    assert said in result.err


@pytest.mark.parametrize(
    ("command", "code", "said"),
    [
        ("sh -c 'sleep 60 & sleep 60' {fingerprint}", 1, "timed out after 0.3 s"),
        ("sh -c 'echo oops >&2; exit 9' {fingerprint}", 1, "exit status 9: oops"),
        ("echo {fingerprint}; touch marker", 1, "no nine rows"),
        ("no-such-program {fingerprint}", 2, "cannot run no-such-program"),
        ("echo {file} {hex}", 2, "takes either {file}"),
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
    assert (result.code, result.json["passed"]) == (0, 64)
    assert len(result.json["groups"]) == len(key_types())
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
