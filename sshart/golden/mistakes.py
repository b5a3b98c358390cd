"""Naming the likely mistakes in a port, by making each usual one on purpose.

Wrong walks are tried one by one. The symbols need no guessing: once the walk is right, the port's
boards show which one it gives to each count of visits.
"""

from collections.abc import Collection, Iterator, Mapping
from enum import Enum
from itertools import combinations

from sshart.art.styles import SYMBOLS, WRAPPED, Style
from sshart.art.walk import MOVES, NEXT, SQUARES, START, Step


class Mistake(Enum):
    """The usual mistakes, with the words that name them."""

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
_MAX_WALKING_MISTAKES = 3
_MAX_VISITS = 255
# How many walls each move meets from each square: two in a corner.
_WALLS = [
    [len(Step(0, move, square, NEXT[square][move]).walls) for move in range(4)]
    for square in range(SQUARES)
]


def likely_mistakes(boards: Mapping[bytes, str], style: Style) -> tuple[str, ...]:
    """The fewest mistakes that reproduce every board that a port drew for these digests."""
    sizes = range(_MAX_WALKING_MISTAKES + 1)
    guesses = (guess for size in sizes for guess in combinations(_WALKING, size))
    explanations = (_explain(boards, guess, style) for guess in guesses)
    return min((named for named in explanations if named is not None), key=len, default=())


def _explain(
    boards: Mapping[bytes, str], guess: tuple[Mistake, ...], style: Style
) -> tuple[str, ...] | None:
    """The guessed mistakes and those in the symbols. None if they cannot give these boards."""
    table: dict[int, str] = {}
    ends_on_start = set()
    for digest, board in boards.items():
        visits, end = _wrong_walk(digest, guess)
        if end == START:
            ends_on_start.add(board[START])
        elif (board[START], board[end]) != ("S", "E"):
            return None
        for square, (count, symbol) in enumerate(zip(visits, board, strict=True)):
            if square not in (START, end) and table.setdefault(count, symbol) != symbol:
                return None
    named = [*(mistake.value for mistake in guess), *_wrong_symbols(table, style)]
    right, wrong = ("S", "E") if style.start_over_end else ("E", "S")
    if ends_on_start == {wrong}:
        named.append((Mistake.E_OVER_S if style.start_over_end else Mistake.S_OVER_E).value)
    elif ends_on_start - {right}:
        return None
    return tuple(named)


def _wrong_walk(digest: bytes, mistakes: Collection[Mistake]) -> tuple[list[int], int]:
    """The visits to each square, and the last square."""
    reads_high_pair_first = Mistake.PAIR_ORDER in mistakes
    swaps_axes = Mistake.AXES in mistakes
    stops_at_walls = Mistake.STOPS in mistakes
    skips_blocked_steps = Mistake.STOPS_UNCOUNTED in mistakes
    skips_corner_visits = Mistake.CORNERS in mistakes
    visits = [0] * SQUARES
    square = START
    for byte in digest:
        moves = MOVES[byte]
        if reads_high_pair_first:
            moves = moves[::-1]
        for move in moves:
            if swaps_axes:
                move = (move >> 1) | ((move & 1) << 1)
            walls = _WALLS[square][move]
            if walls and skips_blocked_steps:
                continue
            if not (walls and stops_at_walls):
                square = NEXT[square][move]
            if not (walls == 2 and skips_corner_visits):
                visits[square] += 1
    return [min(count, _MAX_VISITS) for count in visits], square


def _wrong_symbols(table: Mapping[int, str], style: Style) -> Iterator[str]:
    own = "".join(table.get(count, symbol) for count, symbol in enumerate(_RIGHT))
    if own != _RIGHT:
        wrong = {count: symbol for count, symbol in enumerate(own) if symbol != _RIGHT[count]}
        yield Mistake.TABLE.value.format(right=_RIGHT, drawn=_listed(wrong))
    crowded = {count: table[count] for count in sorted(table) if count >= len(own)}
    # Each way of counting is tried with the port's own table, since a wrong table is named above.
    ways = {
        Mistake.CAPS: own.ljust(256, own[-1]),
        Mistake.WRAPS: own * 18,
        Mistake.OVERFLOWS: (own + "S").ljust(256, "E"),
    }
    fits = [way for way, text in ways.items() if all(text[n] == s for n, s in crowded.items())]
    right_way = Mistake.WRAPS if style.symbols == WRAPPED else Mistake.CAPS
    if right_way not in fits:
        yield fits[0].value if fits else Mistake.PAST_14.value.format(drawn=_listed(crowded))


def _listed(symbols: Mapping[int, str]) -> str:
    first = [f"{symbol!r} for {count}" for count, symbol in list(symbols.items())[:4]]
    return ", ".join(first) + (" and so on" if len(symbols) > len(first) else "")
