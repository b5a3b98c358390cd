"""The flat vectors are current, real OpenSSH repeats them, and so does sshart's library."""

import importlib
import json
import re
import sys
from pathlib import Path

import jsonschema
import paramiko
import pytest

from sshart.golden.cases import release_order
from sshart.golden.keygen import Keygen
from tests.support import FIXTURES, program, run
from tests.support.platforms import posix_only

VECTORS = FIXTURES / "vectors"
README = (VECTORS / "README.md").read_text("utf-8")
NAMES = ("pictures.json", "keys.json", "authorized_keys.json", "known_hosts.json")
FILES = {name: json.loads((VECTORS / name).read_bytes()) for name in NAMES}
TESTS = {name: file["tests"] for name, file in FILES.items()}
VERDICTS = TESTS["known_hosts.json"]
# The releases whose answers the files give.
RELEASES = ("9.2", "10.2", "10.5")
each_file = pytest.mark.parametrize("name", NAMES)


@pytest.fixture(scope="module")
def scripts():
    """Imports a module from the folder of scripts."""
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(Path(__file__).parents[2] / "scripts")
        yield importlib.import_module


@each_file
def test_the_file_is_current(scripts, name):
    script = scripts("make_vectors")
    answers = script.stored_answers(name)
    is_current = (VECTORS / name).read_bytes() == script.text_of(name, answers).encode()
    assert is_current, f"{name} is out of date: run scripts/make_vectors.py"


@each_file
def test_the_file_follows_the_schema(name):
    validator = jsonschema.Draft202012Validator(json.loads((VECTORS / "schema.json").read_bytes()))
    assert validator.is_valid(FILES[name])
    assert len({test["id"] for test in TESTS[name]}) == len(TESTS[name])
    assert {tag for test in TESTS[name] for tag in test["tags"]} == set(FILES[name]["tags"])
    for field in ("id", "tags", "picture", "valid", "reason", "prefers"):
        test = dict(TESTS[name][0])
        if test.pop(field, None) is not None:
            assert not validator.is_valid(FILES[name] | {"tests": [test]}), field


@pytest.mark.parametrize("name", ["pictures.json", "keys.json", "known_hosts.json"])
def test_each_released_test_keeps_its_id_input_and_answer(name):
    current = {test["id"]: test for test in TESTS[name]}
    for old in json.loads((FIXTURES / "released/0.4.0/vectors" / name).read_bytes())["tests"]:
        new, marks = current[old["id"]], old.pop("differs", {})
        assert [field for field in old if old[field] != new[field]] in ([], ["comment"])
        assert all(marks[each].items() <= new["differs"][each].items() for each in marks)


def test_the_verdicts_are_like_life():
    dotted = [t for t in VERDICTS if t["port"] == 22 and re.search(r"\.[a-z]+$", t["host"])]
    ed25519 = [test for test in VERDICTS if test["key"].startswith("ssh-ed25519")]
    assert min(len(dotted), len(ed25519)) >= len(VERDICTS) / 4


def test_each_report_is_named_by_a_test(scripts):
    reports = {each for named in scripts("vectors.reports").REPORTS.values() for each in named}
    comments = " ".join(test["comment"] for tests in TESTS.values() for test in tests)
    assert set(re.findall(r"[\w.-]+/[\w.-]+#\d+", comments)) == reports
    assert f"{len(reports)} public bug reports" in README


@each_file
def test_the_readme_counts_the_tests_and_names_each_field_tag_and_reason(name):
    assert f"| `{name}` | {len(TESTS[name]):,} |" in README
    words = {field for test in TESTS[name] for field in (*test, *test.get("certificate", ()))}
    words |= {test.get("reason", "id") for test in TESTS[name]} | set(FILES[name]["tags"])
    assert [word for word in words if f"`{word}`" not in README] == []


@posix_only
@pytest.mark.parametrize("name", NAMES[1:])
def test_real_openssh_repeats_the_answers(scripts, name):
    program("faketime")
    script, release = scripts("make_vectors"), Keygen().release
    said, wrong = script.ask_all(name), []
    for test in TESTS[name]:
        answer = said[test["id"]]
        # Where releases differ, one that was never asked may side with any of them.
        releases = [release] if release in RELEASES else RELEASES
        allowed = [test.get("differs", {}).get(each, script.main_part(test)) for each in releases]
        has_other_details = release == "10.5" and any(test[f] != answer[f] for f in answer)
        if script.main_part(answer) not in allowed or has_other_details:
            wrong.append((test["id"], answer))
    assert wrong == []


@each_file
def test_sshart_gives_every_answer(scripts, name):
    ours = scripts("vectors.answers")
    wrong = {test["id"]: ours.differences(test, ours.answer(test)) for test in TESTS[name]}
    assert {id: fields for id, fields in wrong.items() if fields} == {}


@pytest.mark.parametrize("release", RELEASES[:-1])
def test_sshart_gives_an_older_releases_verdicts(scripts, release):
    ours, wrong = scripts("vectors.answers"), []
    for test in VERDICTS:
        theirs = test.get("differs", {}).get(release, test)
        # These differ in what ssh can read, which the command learns from `ssh -Q` and `ssh -G`.
        if "differs" in test and "security-key" in test["tags"]:
            continue
        reason = ours.about_host(test, release_order(release))["reason"]
        if reason != re.sub("algorithm|signature", "unusable", theirs["reason"]):
            wrong.append((test["id"], reason))
    assert wrong == []


def scored(file, answer):
    loop = f"import json, sys\nfor _ in sys.stdin: print(json.dumps({answer}))"
    return run(sys.executable, "score.py", file, "--", sys.executable, "-c", loop, cwd=VECTORS)


def test_unknown_is_unsafe_where_ssh_raises_an_alarm():
    result = scored("known_hosts.json", "{'reason': 'unknown'}")
    assert (result.code, result.out.startswith("unsafe: ")) == (1, True)
    for id in ("dotted/changed/ed25519", "revoked/alone/ed25519"):
        assert f"unsafe: {id}: unknown" in result.out
    assert "strict: dotted/pinned/ed25519" in result.out
    assert "dotted/empty-file" not in result.out


def test_a_key_that_is_refused_by_policy_is_no_fault():
    result = scored("keys.json", "{'valid': True, 'bits': 256}")
    assert "unsafe: invalid/truncated" in result.out and "wrong: keys/rsa-2048" in result.out
    assert "invalid/rsa-768" not in result.out and "keys/dsa" not in result.out


@pytest.mark.parametrize("library", ["three lines", "paramiko"])
def test_the_readme_has_the_measured_scores(scripts, library):
    # Another release of paramiko may score otherwise.
    is_measured = library != "paramiko" or f"| paramiko {paramiko.__version__} |" in README
    rows = scripts("score_libraries").rows(library)
    assert rows and (not is_measured or all(row in README for row in rows))
