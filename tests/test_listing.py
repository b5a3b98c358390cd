import os
from random import Random

import pytest

from sshart import Listing, parse_keys
from sshart.fingerprint import HASHES
from sshart.golden.releases import listings_to_compare
from sshart.keys import types
from tests.support import GOLDEN, fresh_key, write
from tests.support.damage import mixed_line
from tests.support.openssh import keygen, release

LINES = int(os.environ.get("SSHART_RANDOM_LINES", 4000))


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    random = Random(20270101)
    lines = [mixed_line(random, types.KEY_TYPES) for _ in range(LINES)]
    file = write(tmp_path_factory.mktemp("mixed") / "keys", *lines)
    return file, parse_keys("\n".join(lines), exact=True).entries


@pytest.mark.slow
@pytest.mark.parametrize("hash", HASHES)
def test_random_lines_print_as_ssh_keygen_prints_them(mixed, hash):
    file, entries = mixed
    printed = keygen("-lv", "-E", hash, "-f", file).out
    theirs, ours = listings_to_compare(file, printed, "{}.{}".format(*release()), Listing(hash))
    assert LINES / 3 < len(entries) < LINES * 0.9
    assert ours.split("\n") == theirs.split("\n")


LINE_SHAPES = [
    "{}",
    "{} one",
    "host {}",
    "{} # no",
    "{}\r",
    "{} two\r",
    "host {}\r",
    "{} a\rb",
    "{}",
]


@pytest.fixture
def shapes(tmp_path):
    lines = [shape.format(fresh_key(seed)) for seed, shape in enumerate(LINE_SHAPES)]
    file = write(tmp_path / "keys", *lines)
    return file, keygen("-lvf", file).out, "{}.{}".format(*release()), Listing()


def test_the_comment_bugs_of_old_releases_are_set_aside(shapes):
    theirs, ours = listings_to_compare(*shapes)
    assert (theirs, ours.count("\n")) == (ours, 12 * len(LINE_SHAPES))


@pytest.mark.parametrize("line", range(1, len(LINE_SHAPES) + 1))
def test_setting_them_aside_hides_no_wrong_comment(shapes, monkeypatch, line):
    right = Listing.format

    def wrong(entry):
        comment = "one" if entry.label == "no comment" else None
        return entry._replace(comment=comment, prefix="") if entry.line == line else entry

    monkeypatch.setattr(Listing, "format", lambda self, entries: right(self, map(wrong, entries)))
    theirs, ours = listings_to_compare(*shapes)
    assert theirs != ours


@pytest.mark.parametrize("name", ["keys/rsa-2048.pub", "certificates/ed25519-host.pub"])
@pytest.mark.parametrize("hash", ["md5", "sha512"])
def test_bubblebabble(name, hash):
    entries = parse_keys((GOLDEN / name).read_text()).entries
    expected = keygen("-Bv", "-E", hash, "-f", GOLDEN / name).out
    assert Listing(hash, bubblebabble=True).format(entries) == expected
