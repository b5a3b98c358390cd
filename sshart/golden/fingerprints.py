"""Holding a key library to the fingerprints in a recording, however it spells them."""

import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import groupby

from sshart.errors import InputError
from sshart.fingerprint import Fingerprint
from sshart.golden.cases import Case
from sshart.golden.outcomes import Outcome
from sshart.system.files import read_text

# A prefix such as SHA256: is not needed, since a digest's size tells its hash.
_SPELLINGS = re.compile(
    r"(?P<plain>(?<![A-Za-z0-9])[0-9A-Fa-f]{2}([: -])(?:[0-9A-Fa-f]{2}\2){14,62}[0-9A-Fa-f]{2}\b"
    r"|\bx[a-z]{4}(?:-[a-z]{5}){8,32}\b)"
    r"|[A-Za-z0-9+/_-]{22,}+"
)
_URL_SAFE = str.maketrans("-_", "+/")


def is_about_keys(case: Case) -> bool:
    """Not about the lines that ssh-keygen passes over: a library is right to read those."""
    assert case.input is not None
    if case.group == "invalid":
        return True
    lines = [line.strip() for line in read_text(case.input, raw=True).split("\n")]
    return len(_listed(case)) == sum(1 for line in lines if line and line[0] != "#")


def judge_fingerprints(alike: Sequence[Case], output: str, status: int) -> Outcome:
    """`alike` is one file in one or more hashes. Each of those that the output uses must agree."""
    first = alike[0]
    assert first.input is not None
    # What the output only repeats, from the file's name or a comment, is not its answer.
    echoed = set(_spelt_in(read_text(first.input, raw=True)))
    echoed -= {fingerprint for case in alike for fingerprint in _listed(case)}
    printed = _spelt_in(output.replace(str(first.input.absolute()), ""))
    found = [fingerprint for fingerprint in printed if fingerprint not in echoed]
    used = [case for case in alike if any(f.hash == case.hash for f in found)]
    expected = "".join(_lines(_listed(case)) for case in used or [first])
    actual = "".join(_lines(f for f in found if f.hash == case.hash) for case in used)
    if first.exit:
        fault = "an invalid key was not refused" if found else ""
    elif status:
        fault = f"exit status {status}"
    else:
        fault = "" if used else f"no fingerprint in {' or '.join(case.hash for case in alike)}"
    return Outcome(first.id, first.group, expected, actual if used else _lines(found), fault)


def _listed(case: Case) -> list[Fingerprint]:
    return [f for word in re.findall(r"(?m)^[0-9]+ (\S+)", case.stdout) for f in _spelt_in(word)]


def _spelt_in(text: str) -> list[Fingerprint]:
    found = []
    for match in _SPELLINGS.finditer(text):
        word = match["plain"] or re.sub("^0x(?=[0-9A-Fa-f]+$)", "", match[0]).translate(_URL_SAFE)
        with suppress(InputError):
            found.append(Fingerprint.parse(word))
    return found


def _lines(fingerprints: Iterable[Fingerprint]) -> str:
    """One that is printed again at once, perhaps in another spelling, counts once."""
    return "".join(f"{fingerprint}\n" for fingerprint, _ in groupby(fingerprints))
