"""Naming the likely mistakes in a port, by making each usual one on purpose.

Wrong walks are tried one by one. The symbols need no guessing: once the walk is right, the port's
boards show which one it gives to each count of visits.
"""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from enum import Enum
from itertools import combinations
from typing import NamedTuple

from sshart.art.styles import SYMBOLS, WRAPPED, Style
from sshart.art.walk import MOVES, NEXT, SQUARES, START, Step


class Mistake(Enum):
    PAIR_ORDER = "bit order: it reads each byte's high bit pair first, where the low pair is first"
    AXES = "bit order: bit 0 of a pair must pick left or right, and bit 1 up or down"
    STOPS = "stopping at walls: a blocked step must still slide along the wall"
    STOPS_UNCOUNTED = "stopping at walls: a blocked step must slide along the wall, and count"
    CORNERS = "corner visits not counted: a step into a corner stays put, and still counts"
    TABLE = 'wrong symbol table: 0 to 14 visits must be "{right}", and it draws {drawn}'
    WRAPS = "wrapping counts: 15 or more visits must stay ^"
    OVERFLOWS = "wrapping counts: 15 or more visits must stay ^, and not run on into S and E"
    CAPS = "capped counts: in this style they wrap, modulo 15"
    PAST_14 = "another symbol past 14 visits: it draws {drawn}"
    S_OVER_E = "S over E: a walk that ends on the start must show E"
    E_OVER_S = "E over S: in this style a walk that ends on the start shows S"


_WALKING = (
    Mistake.PAIR_ORDER,
    Mistake.AXES,
    Mistake.STOPS,
    Mistake.STOPS_UNCOUNTED,
    Mistake.CORNERS,
)
_RIGHT = SYMBOLS.decode()
_MAX_BOARDS = 200
_WALLS = [
    [len(Step(0, move, square, NEXT[square][move]).walls) for move in range(4)]
    for square in range(SQUARES)
]


class _Drawn(NamedTuple):
    """A port's board, beside a walk that may have led to it."""

    board: str
    visits: list[int]
    end: int

    def counted(self) -> set[tuple[int, str]]:
        """Each count of visits with a symbol that stands for it. S and E hide theirs."""
        squares = enumerate(zip(self.visits, self.board, strict=True))
        return {pair for square, pair in squares if square not in (START, self.end)}


def likely_mistakes(boards: Mapping[bytes, str], style: Style) -> tuple[str, ...]:
    """The fewest mistakes that best explain the boards that a port drew for these digests."""
    # The rare walks come last in the golden set, so a large set is cut from the front.
    sample = dict(list(boards.items())[-_MAX_BOARDS:])
    guesses = [guess for size in range(4) for guess in combinations(_WALKING, size)]
    explained, named = max(
        (_explain(sample, guess, style) for guess in guesses),
        key=lambda found: (found[0], -len(found[1])),
    )
    # Some table fits a few boards of any walk, so a poor fit names nothing.
    return named if explained * 2 > len(sample) else ()


def _explain(
    boards: Mapping[bytes, str], guess: tuple[Mistake, ...], style: Style
) -> tuple[int, tuple[str, ...]]:
    """How many boards such a walk explains, and with which mistakes in all."""
    drawn = [_Drawn(board, *_wrong_walk(digest, guess)) for digest, board in boards.items()]
    pairs = [one.counted() for one in drawn]
    votes = Counter(pair for found in pairs for pair in found)
    table = dict(pair for pair, _ in reversed(votes.most_common()))
    fitting = [one for one, found in zip(drawn, pairs, strict=True) if found <= table.items()]
    named = [*(mistake.value for mistake in guess), *_wrong_symbols(table, style)]
    on_start = {one.board[START] for one in fitting if one.end == START}
    if on_start == {"E" if style.start_over_end else "S"}:
        named.append((Mistake.E_OVER_S if style.start_over_end else Mistake.S_OVER_E).value)
    return len(fitting), tuple(named)


def _wrong_walk(digest: bytes, mistakes: Collection[Mistake]) -> tuple[list[int], int]:
    backwards, swaps, stops, skips, skips_corners = (mistake in mistakes for mistake in _WALKING)
    visits, square = [0] * SQUARES, START
    for byte in digest:
        for move in MOVES[byte][:: -1 if backwards else 1]:
            if swaps:
                move = move >> 1 | (move & 1) << 1
            walls = _WALLS[square][move]
            if walls and skips:
                continue
            if not (walls and stops):
                square = NEXT[square][move]
            if not (walls == 2 and skips_corners):
                visits[square] += 1
    return [min(count, 255) for count in visits], square


def _wrong_symbols(table: Mapping[int, str], style: Style) -> Iterator[str]:
    own = "".join(table.get(count, symbol) for count, symbol in enumerate(_RIGHT))
    if own != _RIGHT:
        wrong = {count: symbol for count, symbol in enumerate(own) if symbol != _RIGHT[count]}
        yield Mistake.TABLE.value.format(right=_RIGHT, drawn=_listed(wrong))
    crowded = {count: table[count] for count in sorted(table) if count >= len(own)}
    # Each way of counting is tried with the port's own table, which is a mistake apart.
    ways = {
        Mistake.CAPS: own.ljust(256, own[-1]),
        Mistake.WRAPS: own * 18,
        Mistake.OVERFLOWS: (own + "S").ljust(256, "E"),
    }
    fits = [way for way, text in ways.items() if all(text[n] == s for n, s in crowded.items())]
    if (Mistake.WRAPS if style.symbols == WRAPPED else Mistake.CAPS) not in fits:
        yield fits[0].value if fits else Mistake.PAST_14.value.format(drawn=_listed(crowded))


def _listed(symbols: Mapping[int, str]) -> str:
    first = [f"{symbol!r} for {count}" for count, symbol in list(symbols.items())[:4]]
    return ", ".join(first) + (" and so on" if len(symbols) > len(first) else "")
