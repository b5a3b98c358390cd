import os
from random import Random

import pytest

from sshart import Listing, parse_keys
from sshart.fingerprint import HASHES
from sshart.golden.releases import answer_beside
from sshart.keys import types
from tests.support import GOLDEN, write
from tests.support.damage import mixed_line
from tests.support.openssh import keygen, release

LINES = int(os.environ.get("SSHART_RANDOM_LINES", 4000))


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    random = Random(20270101)
    lines = [mixed_line(random, types.KEY_TYPES) for _ in range(LINES)]
    file = write(tmp_path_factory.mktemp("mixed") / "keys", *lines)
    return file, parse_keys("\n".join(lines), exact=True).entries


@pytest.mark.parametrize("hash", HASHES)
def test_random_lines_print_as_ssh_keygen_prints_them(mixed, hash):
    file, entries = mixed
    theirs = keygen("-lv", "-E", hash, "-f", file).out
    ours = answer_beside(theirs, "{}.{}".format(*release()), entries, Listing(hash))
    assert LINES / 3 < len(entries) < LINES * 0.9
    assert ours.split("\n") == theirs.split("\n")


@pytest.mark.parametrize("name", ["keys/rsa-2048.pub", "certificates/ed25519-host.pub"])
@pytest.mark.parametrize("hash", ["md5", "sha512"])
def test_bubblebabble(name, hash):
    entries = parse_keys((GOLDEN / name).read_text()).entries
    expected = keygen("-Bv", "-E", hash, "-f", GOLDEN / name).out
    assert Listing(hash, bubblebabble=True).format(entries) == expected
