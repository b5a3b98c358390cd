"""Search for an Ed25519 public key whose picture has a wanted kind of walk.

.venv/bin/python scripts/find_walk.py stuck-in-top-left -E md5 > key.pub
scripts/run record key.pub --into fixtures/golden/walks
"""

import argparse
from collections import Counter
from random import Random

from sshart import parse_key, steps
from sshart.art.walk import SQUARES, START, WIDTH
from sshart.fingerprint import HASHES
from sshart.golden.random_keys import random_line
from sshart.keys.types import ED25519

CORNERS = {
    ("top", "left"): 0,
    ("top", "right"): WIDTH - 1,
    ("bottom", "left"): SQUARES - WIDTH,
    ("bottom", "right"): SQUARES - 1,
}
WALLS = ("top", "bottom", "left", "right")


def kinds_of(digest):
    """Whether the digest's walk is of each kind."""
    walk = steps(digest)
    blocked = Counter(step.walls for step in walk if step.walls)
    visits = Counter(step.target for step in walk)
    end = walk[-1].target
    busiest = max(count for square, count in visits.items() if square not in (START, end))
    return {
        "no-wall": not blocked,
        "all-four-walls": len({wall for walls in blocked for wall in walls}) == 4,
        "ends-on-start": end == START,
        "start-revisited": visits[START] >= 3 and end != START,
        "end-square-crowded": visits[end] >= 10,
        **{f"{count}-visits": busiest == count for count in (14, 15, 16)},
        **{f"slides-along-{wall}": blocked[wall,] >= 6 for wall in WALLS},
        **{f"stuck-in-{'-'.join(walls)}": blocked[walls] >= 3 for walls in CORNERS},
        **{f"ends-in-{'-'.join(walls)}": end == square for walls, square in CORNERS.items()},
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("kind", choices=kinds_of(bytes(16)))
    parser.add_argument("-E", dest="hash", choices=HASHES, default="sha256")
    parser.add_argument("--seed", type=int)
    parser.add_argument("--tries", type=int, default=1_000_000)
    wanted = parser.parse_args()
    random = Random(wanted.seed)
    for _ in range(wanted.tries):
        line = random_line(ED25519, random)
        if kinds_of(parse_key(line).fingerprint(wanted.hash).digest)[wanted.kind]:
            print(line, f"{wanted.hash}-{wanted.kind}")
            return
    raise SystemExit(f"no such walk in {wanted.tries:,} keys")


if __name__ == "__main__":
    main()
