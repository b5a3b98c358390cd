"""The exact text of `ssh-keygen -l` and `-lv`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby, islice, repeat
from operator import itemgetter
from typing import NamedTuple, TypeAlias

from sshart.art.picture import Picture, draw, framed_boards
from sshart.art.styles import style_named
from sshart.fingerprint import bubblebabble, digest_all, spell_all
from sshart.keys.entries import KeyEntry
from sshart.keys.key import PublicKey
from sshart.text import escape_like_keygen

# Keys listed at a time: enough to repay numpy's import, and no more, to stay in the cache.
_BATCH = 5000
_ALL_BUT_THE_BLOB = itemgetter(0, 1, 3)
# A key's bits and label, and its picture's top and bottom edges.
_Frame: TypeAlias = tuple[str, str, str, str]


class Listing(NamedTuple):
    """How keys are listed. The hash defaults to the style's own."""

    hash: str | None = None
    style: str = "openssh"
    art: bool = True
    bubblebabble: bool = False

    @property
    def chosen_hash(self) -> str:
        return self.hash or style_named(self.style).default_hash

    def picture(self, key: PublicKey) -> Picture:
        return draw(key.fingerprint(self.chosen_hash), key.title, self.style)

    def format(self, entries: Iterable[KeyEntry]) -> str:
        """What `ssh-keygen -lv` prints for the entries."""
        remaining = iter(entries)
        return "".join(map(self._format, iter(lambda: list(islice(remaining, _BATCH)), [])))

    def render(self, keys: Sequence[PublicKey]) -> tuple[list[str], list[str]]:
        """Each key's fingerprint as text, and each key's picture with its final newline."""
        spelt, boards = self._spell_and_walk(keys)
        frames = chain.from_iterable(repeat(*run) for run in self._frames(keys))
        framed = zip(frames, boards, strict=True)
        return spelt, [top + board + bottom for (_, _, top, bottom), board in framed]

    def spell(self, keys: Sequence[PublicKey]) -> list[str]:
        """Each key's fingerprint as text."""
        return self._replace(art=False)._spell_and_walk(keys)[0]

    def _format(self, entries: list[KeyEntry]) -> str:
        keys = [entry.key for entry in entries]
        # Most keys are listed by their comment alone, and the property would take twice as long.
        labels = [e.comment if e.comment and not e.prefix else e.label for e in entries]
        if not "".join(labels).isprintable():
            labels = list(map(escape_like_keygen, labels))
        spelt, boards = self._spell_and_walk(keys)
        # Filling a column at a time takes a third as long as formatting each key's text.
        parts: list[str] = []
        for (bits, kind, top, bottom), count in self._frames(keys):
            parts += [f"{bits} ", "", " ", "", f" ({kind})\n{top}", "", bottom] * count
        parts[1::7], parts[3::7], parts[5::7] = spelt, labels, boards
        return "".join(parts)

    def _spell_and_walk(self, keys: Sequence[PublicKey]) -> tuple[list[str], list[str]]:
        blobs = [key.blob for key in keys]
        digests = digest_all(blobs, self.chosen_hash)
        if self.bubblebabble:
            spelt = [bubblebabble(digest) for digest in digest_all(blobs, "sha1")]
        else:
            spelt = spell_all(digests, self.chosen_hash)
        if not self.art:
            return spelt, [""] * len(keys)
        return spelt, framed_boards(digests, style_named(self.style))

    def _frames(self, keys: Sequence[PublicKey]) -> Iterator[tuple[_Frame, int]]:
        """For each run of keys of one kind, their frame and their number."""
        style, frames = style_named(self.style), {}
        for (key_type, bits, certificate), run in groupby(keys, _ALL_BUT_THE_BLOB):
            alike = list(run)
            kind = key_type.name, bits, certificate is None
            if kind not in frames:
                edges = style.top(alike[0].title), style.bottom(self.chosen_hash)
                top, bottom = (edge + "\n" if self.art else "" for edge in edges)
                frames[kind] = str(bits), alike[0].label, top, bottom
            yield frames[kind], len(alike)
