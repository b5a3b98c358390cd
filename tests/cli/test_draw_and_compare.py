from xml.etree import ElementTree

import pytest

from sshart import golden_cases
from tests.support import FIXTURES, GOLDEN, recorded, sshart

LISTED = recorded("keys/ed25519.pub")
FINGERPRINT, PICTURE = LISTED.split()[1], LISTED.partition("\n")[2]
KEY = GOLDEN / "keys/ed25519.pub"


@pytest.mark.parametrize("name", ["worked-example", "15-visits", "ends-on-start", "all-00"])
def test_draw_solves_the_codingame_puzzle(name):
    (case,) = [case for case in golden_cases() if case.name == f"codingame/{name}"]
    result = sshart("draw", "--style", "codingame", "-", stdin=case.fingerprint.hex + "\n")
    assert result == (0, case.stdout, "")


def test_draw_takes_its_title_from_the_option_or_a_listed_line():
    assert sshart("draw", FINGERPRINT, "--title", "ED25519 256").out == PICTURE
    assert sshart("draw", LISTED.splitlines()[0]).out == PICTURE
    assert sshart("draw", FINGERPRINT).out.splitlines()[1:] == PICTURE.splitlines()[1:]


def test_draw_shows_a_key_of_two_hosts_once():
    assert sshart("draw", f"web {KEY.read_text()}db {KEY.read_text()}").out == PICTURE


def test_draw_explains_each_move():
    lines = sshart("draw", "--steps", "00" * 16).out.splitlines()
    assert lines[1].split() == ["1", "00", "00", "up-left", "(8,4)", "(7,3)"]
    assert sum("slides along the top wall" in line for line in lines) == 4
    assert sum("stays in the top-left corner" in line for line in lines) == 56


def test_draw_svg():
    svg = sshart("draw", FINGERPRINT, "--title", "<&>", "--format", "svg").out
    assert "[<&>]" in "".join(ElementTree.fromstring(svg).itertext())


@pytest.mark.parametrize("format", ["text", "json"])
@pytest.mark.parametrize(
    ("claim", "code"),
    [(FINGERPRINT, 0), (GOLDEN / "keys/dsa.pub", 1), (FINGERPRINT[:30], 2), (PICTURE, 3)],
)
def test_compare_exits_alike_in_every_format(claim, code, format):
    assert sshart("compare", KEY, claim, "--format", format).code == code


def test_differing_squares_are_marked_without_colour():
    result = sshart("compare", KEY, GOLDEN / "keys/dsa.pub")
    rows = [line for line in result.out.splitlines() if line.startswith("|")]
    lefts, rights = PICTURE.splitlines()[1:-1], recorded("keys/dsa.pub").splitlines()[2:-1]
    for row, left, right in zip(rows, lefts, rights, strict=True):
        marks = "".join(
            " " if a == b else "x" for a, b in zip(left[1:-1], right[1:-1], strict=True)
        )
        assert row == f"{left}  {right}  |{marks}|"
    assert "\x1b" not in result.out
    assert "\x1b[1;31m" in sshart("compare", "--color", "always", KEY, GOLDEN / "keys/dsa.pub").out


def test_what_is_not_a_claim_is_not_echoed():
    result = sshart("compare", KEY, "my secret word")
    assert result.code == 2
    assert "secret" not in result.err


def test_compare_reads_a_wrapped_key():
    cases = FIXTURES / "claims"
    assert sshart("compare", cases / "router-wrapped.txt", cases / "rsa.pub").code == 0
