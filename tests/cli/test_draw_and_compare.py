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


@pytest.mark.parametrize("is_near", [True, False])
def test_the_squares_that_differ_are_marked_only_if_they_are_few(is_near):
    ours = "fc:94:b0:c1:e5:b0:98:7c:58:43:99:76:97:ee:9f:b7"
    theirs = ours[:-1] + "0" if is_near else "16:27:ac:a5:76:28:2d:36:63:1b:56:4d:eb:df:a6:48"
    result = sshart("compare", ours, theirs)
    rows = [line for line in result.out.splitlines() if line.startswith("|")]
    lefts, rights = (sshart("draw", each).out.splitlines()[1:-1] for each in (ours, theirs))
    for row, left, right in zip(rows, lefts, rights, strict=True):
        pairs = zip(left[1:-1], right[1:-1], strict=True)
        marks = "".join(" " if a == b else "x" for a, b in pairs)
        assert row == f"{left}  {right}" + (f"  |{marks}|" if is_near else "")
    assert "\x1b" not in result.out
    assert "\x1b[1;31m" in sshart("compare", "--color", "always", ours, theirs).out


def test_what_is_not_a_claim_is_not_echoed():
    result = sshart("compare", KEY, "my secret word")
    assert result.code == 2
    assert "secret" not in result.err


def test_compare_reads_a_wrapped_key():
    cases = FIXTURES / "claims"
    assert sshart("compare", cases / "router-wrapped.txt", cases / "rsa.pub").code == 0
