"""The bishop's walk (fingerprint_randomart in sshkey.c). Squares are numbered row by row."""

from typing import NamedTuple

WIDTH, HEIGHT = 17, 9
SQUARES = WIDTH * HEIGHT
START = SQUARES // 2


def position(square: int) -> tuple[int, int]:
    """(x, y), from the top left."""
    return square % WIDTH, square // WIDTH


def heading(move: int) -> tuple[int, int]:
    return 1 if move & 1 else -1, 1 if move & 2 else -1


def _step(square: int, move: int) -> int:
    """The one statement of the rule. Each axis is clamped alone, so the bishop slides on walls."""
    (x, y), (dx, dy) = position(square), heading(move)
    return min(max(y + dy, 0), HEIGHT - 1) * WIDTH + min(max(x + dx, 0), WIDTH - 1)


# NEXT[square][move] is where a move leads; MOVES[byte] is a byte's moves, low bit pair first.
NEXT = [tuple(_step(square, move) for move in range(4)) for square in range(SQUARES)]
MOVES = [(byte & 3, byte >> 2 & 3, byte >> 4 & 3, byte >> 6) for byte in range(256)]


def walk(digest: bytes) -> tuple[list[int], int]:
    """How often each square was visited, and the last one."""
    visits = [0] * SQUARES
    square = START
    for byte in digest:
        for move in MOVES[byte]:
            square = NEXT[square][move]
            visits[square] += 1
    return visits, square


class Step(NamedTuple):
    byte: int
    move: int
    origin: int
    target: int

    @property
    def direction(self) -> str:
        dx, dy = heading(self.move)
        return f"{'down' if dy > 0 else 'up'}-{'right' if dx > 0 else 'left'}"

    @property
    def walls(self) -> tuple[str, ...]:
        """The walls in the way: one for a slide, two for a corner."""
        (x, y), (to_x, to_y), (dx, dy) = (
            position(self.origin),
            position(self.target),
            heading(self.move),
        )
        walls = ["bottom" if dy > 0 else "top"] if y == to_y else []
        if x == to_x:
            walls.append("right" if dx > 0 else "left")
        return tuple(walls)


def steps(digest: bytes) -> list[Step]:
    """The walk move by move."""
    taken, square = [], START
    for byte in digest:
        for move in MOVES[byte]:
            taken.append(Step(byte, move, square, NEXT[square][move]))
            square = taken[-1].target
    return taken
