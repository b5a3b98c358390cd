"""Naming the likely mistake in a port, by making each usual one on purpose."""

from collections.abc import Collection, Mapping
from enum import Enum
from itertools import combinations

from sshart.art.picture import mark
from sshart.art.styles import CAPPED, SYMBOLS, WRAPPED, Style
from sshart.art.walk import MOVES, NEXT, SQUARES, START, Step


class Mistake(Enum):
    PAIR_ORDER = "bit order: it reads each byte's high bit pair first, where the low pair is first"
    AXES = "bit order: bit 0 of a pair must pick left or right, and bit 1 up or down"
    STOPS = "stopping at walls: a blocked step must still slide along the wall"
    STOPS_UNCOUNTED = "stopping at walls: a blocked step must slide along the wall, and count"
    CORNERS = "corner visits not counted: a step into a corner stays put, and still counts"
    WRAPS = "wrapping counts: 15 or more visits must stay ^"
    OVERFLOWS = "wrapping counts: 15 or more visits must stay ^, and not run on into S and E"
    CAPS = "capped counts: in this style they wrap, modulo 15"
    S_OVER_E = "S over E: a walk that ends on the start must show E"
    E_OVER_S = "E over S: in this style a walk that ends on the start shows S"


_COUNTING = {
    Mistake.WRAPS: WRAPPED,
    Mistake.OVERFLOWS: (SYMBOLS + b"S").ljust(256, b"E"),
    Mistake.CAPS: CAPPED,
}


def likely_mistakes(boards: Mapping[bytes, str], style: Style) -> tuple[str, ...]:
    """The fewest mistakes that best explain the boards that a port drew for these digests."""
    guesses = [guess for size in range(4) for guess in combinations(Mistake, size)]
    explained = dict.fromkeys(guesses, 0)
    for digest, board in list(boards.items())[:200]:
        walks: dict[frozenset[Mistake], tuple[list[int], int]] = {}
        for guess in guesses:
            astray = frozenset(guess) - {*_COUNTING, Mistake.S_OVER_E, Mistake.E_OVER_S}
            if astray not in walks:
                walks[astray] = _wrong_walk(digest, astray)
            explained[guess] += mark(*walks[astray], _wrong_style(style, guess)) == board
    best = max(guesses, key=explained.__getitem__)
    return tuple(mistake.value for mistake in best)


def _wrong_walk(digest: bytes, mistakes: Collection[Mistake]) -> tuple[list[int], int]:
    visits, square = [0] * SQUARES, START
    for byte in digest:
        for move in MOVES[byte][:: -1 if Mistake.PAIR_ORDER in mistakes else 1]:
            if Mistake.AXES in mistakes:
                move = move >> 1 | (move & 1) << 1
            step = Step(byte, move, square, NEXT[square][move])
            walls = len(step.walls)
            if walls and Mistake.STOPS_UNCOUNTED in mistakes:
                continue
            if not (walls and Mistake.STOPS in mistakes):
                square = step.target
            if not (walls == 2 and Mistake.CORNERS in mistakes):
                visits[square] += 1
    return [min(count, 255) for count in visits], square


def _wrong_style(style: Style, mistakes: Collection[Mistake]) -> Style:
    symbols = next((_COUNTING[m] for m in mistakes if m in _COUNTING), style.symbols)
    start_over_end = Mistake.S_OVER_E in mistakes or (
        style.start_over_end and Mistake.E_OVER_S not in mistakes
    )
    return style._replace(symbols=symbols, start_over_end=start_over_end)
