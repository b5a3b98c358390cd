from random import Random

import pytest

from sshart import Fingerprint, InputError, draw, find_pictures, golden_cases, steps
from sshart.art import bulk
from sshart.art.styles import STYLES
from sshart.fingerprint import DIGEST_SIZES
from tests.support import recorded

PICTURED = [case for case in golden_cases() if case.fingerprint]


@pytest.mark.parametrize("style", STYLES)
def test_bulk_walks_match_the_recordings(style):
    for size in (16, 32):
        cases = [c for c in PICTURED if c.style == style and len(c.fingerprint.digest) == size]
        if cases:
            boards = bulk.framed_boards([case.fingerprint.digest for case in cases], STYLES[style])
            assert boards == ["".join(case.stdout.splitlines(True)[-10:-1]) for case in cases]


@pytest.mark.parametrize("size", DIGEST_SIZES.values())
@pytest.mark.parametrize("style", ["openssh", "codingame"])
def test_bulk_and_single_walks_agree(size, style):
    random = Random(size)
    digests = [bytes([byte]) * size for byte in range(256)]
    digests += [random.randbytes(size) for _ in range(300)]
    expected = ["".join(str(draw(d, style=style)).splitlines(True)[1:-1]) for d in digests]
    assert bulk.framed_boards(digests, STYLES[style]) == expected


@pytest.mark.parametrize("wall", ["top", "bottom", "left", "right"])
def test_steps_name_the_wall(wall):
    digest = Fingerprint.parse(
        recorded(f"walks/md5-slides-along-{wall}.pub", "md5").split()[1]
    ).digest
    assert (wall,) in [step.walls for step in steps(digest)]


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text,
        lambda text: text.replace("\n", "\r\n\r\n"),
        lambda text: text.replace(" ", "\xa0"),
        lambda text: "".join(f"> [ 4.2] cloud-init: {line}\n" for line in text.splitlines()),
    ],
)
def test_a_picture_reads_back(spoil):
    text = recorded("keys/ed25519.pub")
    assert [f"{picture}\n" for picture in find_pictures(spoil(text))] == [text.partition("\n")[2]]


def test_a_digest_of_no_known_size_is_refused():
    with pytest.raises(InputError, match="15 bytes"):
        draw(bytes(15))
