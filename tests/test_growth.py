"""Work grows in step with the file. Calls are counted, as a clock would be unreliable."""

import cProfile
import pstats
from itertools import cycle, islice

import pytest

from sshart import (
    audit_files,
    compare,
    plan_add,
    plan_fixes,
    plan_hash,
    plan_remove,
    plan_revoke,
    read_claim,
)
from sshart.keys import types
from sshart.known_hosts.names import HashedName
from tests.support import LEAKED, fresh_key, write

pytestmark = pytest.mark.slow

SMALL, LARGE = 100, 800
KEYS = [fresh_key(number) for number in range(LARGE + 1)]
NEW_KEY = KEYS[-1]
NAMES = [f"h{number}.invalid" for number in range(LARGE)]
HASH = HashedName.of

# Each gives a file's lines for a size.
LAYOUTS = {
    "a key each": lambda n: [f"{NAMES[i]} {KEYS[i]}" for i in range(n)],
    "one key": lambda n: [f"{name} {KEYS[0]}" for name in NAMES[:n]],
    "one line": lambda n: [f"{','.join(NAMES[:n])} {KEYS[0]}"],
    "one line with a negation": lambda n: [f"*.lan,!a.lan,{','.join(NAMES[:n])} {KEYS[0]}"],
    "a nightly scan": lambda n: [f"{NAMES[0]} {KEYS[i % 3]}" for i in range(n)],
    "a nightly hashed scan": lambda n: [f"{HASH(NAMES[0])} {KEYS[i % 3]}" for i in range(n)],
}


def remove(known, size):
    return plan_remove(NAMES[:size], known_hosts=[known], config="none")


def replace(known, size):
    new = write(known.with_name("new"), *(f"{name} {NEW_KEY}" for name in NAMES[:size]))
    return plan_add(new, replace=True, known_hosts=[known], config="none")


def revoke(known, size):
    keys = "\n".join(map(str, KEYS[:size]))
    return plan_revoke(keys, known_hosts=[known], config="none")


def hash_names(known, size):
    write(known, known.read_text() + f"one-more.invalid {NEW_KEY}")
    return plan_hash(known_hosts=[known], config="none")


def growth(job, layout, known):
    """How many times the calls of the small size the large one takes."""
    calls = []
    # The first run pays for the imports.
    for size in (SMALL, SMALL, LARGE):
        write(known, *layout(size))
        with cProfile.Profile() as profile:
            assert job(known, size)
        calls.append(pstats.Stats(profile).total_calls)
    return calls[2] / calls[1]


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("plan", [remove, replace, revoke, hash_names])
def test_an_edit_takes_linear_work(tmp_path, plan, layout):
    ratio = growth(lambda *given: plan(*given).fixes, LAYOUTS[layout], tmp_path / "known_hosts")
    assert ratio < 1.1 * LARGE / SMALL


def test_revoking_many_keys_of_a_hashed_file_takes_linear_work(tmp_path):
    def layout(size):
        return [f"{HASH(NAMES[i])} {KEYS[i]}" for i in range(size)]

    ratio = growth(lambda *given: revoke(*given).fixes, layout, tmp_path / "known_hosts")
    assert ratio < 1.1 * LARGE / SMALL


def test_comparing_one_long_line_takes_linear_work(tmp_path):
    def job(known, size):
        other = write(known.with_name("other"), *LAYOUTS["one key"](size))
        return compare(read_claim(known), read_claim(other)).verdict == "match"

    ratio = growth(job, LAYOUTS["one line with a negation"], tmp_path / "known_hosts")
    assert ratio < 1.1 * LARGE / SMALL


@pytest.mark.parametrize("field", [str, HASH], ids=["plain", "hashed"])
@pytest.mark.parametrize("name", ["web.invalid", "[web.invalid]:2222"])
@pytest.mark.parametrize("fault", ["leaked", "weak", "revoked", "changed"])
def test_auditing_copies_of_a_faulty_line_takes_linear_work(tmp_path, fault, name, field):
    keys = {"leaked": [LEAKED], "weak": [fresh_key(1, types.DSA)], "revoked": [KEYS[1]]}

    def layout(size):
        copies = islice(cycle(keys.get(fault, KEYS[2:4])), size)
        others = [f"web.invalid,[web.invalid]:2200 {KEYS[0]}", f"@revoked {name} {KEYS[1]}"]
        return [*(f"{field(name)} {key}" for key in copies), *others]

    def job(known, size):
        plan_fixes([known], config="none")
        return audit_files([known], config="none").findings

    assert growth(job, layout, tmp_path / "known_hosts") < 1.1 * LARGE / SMALL
