"""The formats of `sshart show`. Blocks are rendered apart, perhaps in other processes."""

import sys
from collections.abc import Sequence
from typing import Any, NamedTuple

from sshart.cli.console import encode, write
from sshart.errors import SshartError
from sshart.keys.entries import KeyEntry, Problem
from sshart.listing import Listing
from sshart.text import printable


class Rendered(NamedTuple):
    # Whatever the format's own `render` made.
    piece: Any
    keys: int
    problems: Sequence[Problem]


class Output:
    """Text, written as it comes."""

    def __init__(self, listing: Listing) -> None:
        self.listing = listing

    def render(self, entries: Sequence[KeyEntry]) -> Any:
        return encode(self.listing.format(entries))

    def add(self, rendered: Rendered) -> None:
        self.emit(rendered.piece)
        write("".join(printable(str(problem)) + "\n" for problem in rendered.problems), sys.stderr)
        for problem in rendered.problems:
            self.note(problem)

    def emit(self, piece: Any) -> None:
        write(piece)

    def note(self, problem: Problem) -> None:
        """For formats that list problems besides naming them on stderr."""

    def finish(self) -> None:
        pass


class _JsonOutput(Output):
    def __init__(self, listing: Listing) -> None:
        from sshart.report import keys

        super().__init__(listing)
        self._report = keys
        self._problems: list[Problem] = []
        self._opening = f'{{"version": {keys.VERSION},\n"keys": [\n'

    def render(self, entries: Sequence[KeyEntry]) -> bytes:
        return self._report.rows(self._report.entries_json(entries, self.listing)).encode()

    def emit(self, piece: bytes) -> None:
        if piece:
            write(self._opening or ",\n")
            write(piece)
            self._opening = ""

    def note(self, problem: Problem) -> None:
        self._problems.append(problem)

    def finish(self) -> None:
        problems = self._report.rows(list(map(self._report.problem_json, self._problems)))
        write(f'{self._opening}\n],\n"problems": [{problems}]}}\n')


class _SvgOutput(Output):
    def __init__(self, listing: Listing) -> None:
        from sshart.report import svg

        super().__init__(listing)
        self._report = svg
        self._cards: list[svg.Card] = []

    def render(self, entries: Sequence[KeyEntry]) -> list[Any]:
        fingerprints, _ = self.listing._replace(art=False).render([entry.key for entry in entries])
        return [
            self._report.Card(self.listing.picture(entry.key), [entry.label, fingerprint])
            for entry, fingerprint in zip(entries, fingerprints, strict=True)
        ]

    def emit(self, piece: list[Any]) -> None:
        self._cards += piece
        if len(self._cards) > self._report.MAX_PICTURES:
            raise SshartError(
                f"more than the limit of {self._report.MAX_PICTURES:,} keys in one SVG"
            )

    def finish(self) -> None:
        if self._cards:
            write(self._report.svg(self._cards))


def output_for(format: str, listing: Listing) -> Output:
    return {"text": Output, "json": _JsonOutput, "svg": _SvgOutput}[format](listing)
