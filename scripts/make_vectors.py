"""Make fixtures/vectors/*.json, with the answers of the OpenSSH on PATH.

Run it with 10.5 first, which gives the expected answers. Then run it with each older release that
the files name, which adds a mark where that answers otherwise. sshart supplies no expected value.
The tests about a certificate's first and last second need `faketime`.
"""

import json
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from vectors import authorized_keys, certificates, key_lines, recorded, verdicts
from vectors.openssh import ask_about_host, ask_about_key
from vectors.reports import reports_on
from vectors.tags import MEANINGS, tags_for

import sshart
from sshart.golden.keygen import Keygen

VECTORS = Path(__file__).parents[1] / "fixtures" / "vectors"
NEWEST, OLDER = "10.5", ("9.2", "10.2")
ASK = {
    "keys.json": ask_about_key,
    "authorized_keys.json": ask_about_key,
    "known_hosts.json": ask_about_host,
}
# An older release gets a mark only if one of these differs.
MAIN_FIELDS = ("valid", "type", "bits", "md5", "sha256", "accepts", "reason")


@cache
def cases():
    """Return each file's tests, without their answers."""
    return {
        "pictures.json": list(recorded.pictures()),
        "keys.json": [*recorded.keys(), *key_lines.all_cases(), *certificates.all_cases()],
        "authorized_keys.json": list(authorized_keys.all_cases()),
        "known_hosts.json": [*recorded.verdicts(), *verdicts.all_cases()],
    }


def ask_all(name):
    """Return the answer of the OpenSSH on PATH to each test of a file, by id."""
    with ThreadPoolExecutor(4) as pool:
        answers = pool.map(ASK[name], cases()[name])
        return {case.id: answer for case, answer in zip(cases()[name], answers, strict=True)}


def main_part(answer):
    return {field: answer[field] for field in MAIN_FIELDS if field in answer}


def stored_answers(name):
    """Return the answers in the file, with their marks, for each test whose input is as it was."""
    path = VECTORS / name
    stored = (
        {test["id"]: test for test in json.loads(path.read_bytes())["tests"]}
        if path.exists()
        else {}
    )
    answers = {}
    for case in cases()[name]:
        test = stored.get(case.id, {})
        if case.given.items() <= test.items():
            not_answers = ("id", "comment", "tags", *case.given)
            answers[case.id] = {field: test[field] for field in test if field not in not_answers}
    return answers


def with_answers_of(release, name, answers):
    """Return the answers after the OpenSSH on PATH, which is of this release, has been asked."""
    updated, wrong = {}, []
    for case, said in zip(cases()[name], ask_all(name).values(), strict=True):
        if release != NEWEST and case.id not in answers:
            raise SystemExit(f"{case.id} is new: run this with OpenSSH {NEWEST} first")
        answer = dict(answers.get(case.id, {}))
        marks = answer.pop("differs", {})
        if release == NEWEST:
            answer = said
            if said.get("reason", "valid") != case.claim:
                wrong.append(
                    f"{case.id}: its comment says {case.claim}, but OpenSSH says {main_part(said)}"
                )
        else:
            marks = marks | {release: main_part(said)}
        marks = {
            each: marks[each]
            for each in OLDER
            if marks.get(each, main_part(answer)) != main_part(answer)
        }
        updated[case.id] = answer | ({"differs": marks} if marks else {})
    if wrong:
        raise SystemExit("\n".join(wrong))
    return updated


def text_of(name, answers):
    tests = []
    for case in cases()[name]:
        reports = reports_on(name, case.id)
        comment = case.comment + (f" Reported as {', '.join(reports)}." if reports else "")
        test = {"id": case.id, "comment": comment, "tags": tags_for(case, bool(reports))}
        tests.append(test | case.given | answers.get(case.id, {}))
    used = {tag for test in tests for tag in test["tags"]}
    head = {"version": 1, "openssh": NEWEST, "sshart": sshart.__version__}
    tags = json.dumps({tag: text for tag, text in MEANINGS.items() if tag in used}, indent=1)
    rows = ",\n".join(map(json.dumps, tests))
    return f'{json.dumps(head)[:-1]},\n"tags": {tags},\n"tests": [\n{rows}\n]}}\n'


if __name__ == "__main__":
    release = Keygen().release
    if release not in (NEWEST, *OLDER):
        raise SystemExit(f"the vectors do not name OpenSSH {release}")
    for name in cases():
        answers = stored_answers(name)
        if name in ASK:
            answers = with_answers_of(release, name, answers)
        (VECTORS / name).write_bytes(text_of(name, answers).encode())
        print(f"{name}: {len(cases()[name])} tests")
