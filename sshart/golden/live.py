"""Holding sshart against a live ssh-keygen on fresh keys."""

import secrets
import tempfile
from itertools import cycle, islice, product
from pathlib import Path
from random import Random

from sshart.errors import InputError
from sshart.fingerprint import HASHES
from sshart.golden.keygen import Keygen
from sshart.golden.outcomes import Outcome, Regression
from sshart.golden.random_keys import random_line
from sshart.keys.entries import parse_keys
from sshart.keys.types import KEY_TYPES, KeyType
from sshart.listing import Listing
from sshart.system.files import Source

_BATCH = 5000
_LINES_PER_KEY = 12


def run_random(count: int, keygen: Source | None = None, seed: int | None = None) -> Regression:
    """Compare `count` keys, of every type that this ssh-keygen reads, in all five hashes."""
    oracle = Keygen(keygen)
    seed = secrets.randbits(32) if seed is None else seed
    random, outcomes = Random(seed), []
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "keys")
        kinds = cycle(_supported(oracle, file))
        for first in range(0, count, _BATCH):
            lines = [
                f"{random_line(key_type, random, certified=certified)} key-{first + index + 1}\n"
                for index, (key_type, certified) in enumerate(
                    islice(kinds, min(_BATCH, count - first))
                )
            ]
            outcomes += _compare(oracle, file, lines)
    return Regression(
        f"sshart against {oracle.path} (release {oracle.release})", outcomes, seed=seed
    )


def _supported(oracle: Keygen, file: Path) -> list[tuple[KeyType, bool]]:
    kinds = []
    for certified, key_type in product((False, True), KEY_TYPES):
        file.write_text(random_line(key_type, Random(0), certified=certified) + "\n")
        if oracle.list(file, "sha256")[0]:
            kinds.append((key_type, certified))
    if not kinds:
        raise InputError(f"{oracle.path} lists no key of any type", "is it OpenSSH's ssh-keygen?")
    return kinds


def _compare(oracle: Keygen, file: Path, lines: list[str]) -> list[Outcome]:
    file.write_text("".join(lines))
    entries = parse_keys("".join(lines), exact=True).entries
    outcomes = [Outcome(line.split()[2], line.split()[0], "", "") for line in lines]
    for hash in HASHES:
        theirs, ours = (
            _by_comment(oracle.list(file, hash)[0]),
            _by_comment(Listing(hash).format(entries)),
        )
        for index, outcome in enumerate(outcomes):
            expected, actual = theirs.get(outcome.name, ""), ours.get(outcome.name, "")
            if outcome.passed and (expected != actual or not actual):
                fault = f"with {hash}, for {lines[index].rpartition(' ')[0]}"
                outcomes[index] = outcome._replace(expected=expected, actual=actual, fault=fault)
    return outcomes


def _by_comment(listing: str) -> dict[str, str]:
    """Each key's twelve lines, so that one missing key does not shift all that follow."""
    lines = listing.splitlines(keepends=True)
    return {
        "".join(lines[start].split()[2:3]): "".join(lines[start : start + _LINES_PER_KEY])
        for start in range(0, len(lines), _LINES_PER_KEY)
    }
