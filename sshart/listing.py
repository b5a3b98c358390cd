"""The exact text of `ssh-keygen -l` and `-lv`."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby, islice
from operator import attrgetter
from typing import NamedTuple

from sshart.art.picture import Picture, framed_boards
from sshart.art.styles import StyleName, style_named
from sshart.fingerprint import HashName, bubblebabble, digest_all, spell_all
from sshart.keys.entries import KeyEntry
from sshart.keys.key import PublicKey
from sshart.text import escape_like_keygen

# Keys listed at a time: enough to be worth importing numpy, and few enough to stay in the cache.
_BATCH = 5000


class _Frame(NamedTuple):
    """The text that all keys of one type and size share."""

    # What stands before the fingerprint: `256 `.
    opening: str
    # What stands after the comment: ` (ED25519)`, a newline and the top edge.
    closing: str
    # The picture's edges, each with its newline. They are empty in a listing without pictures.
    top: str
    bottom: str


class Listing(NamedTuple):
    """How keys are listed. The hash defaults to the style's own."""

    hash: HashName | None = None
    style: StyleName = "openssh"
    art: bool = True
    bubblebabble: bool = False

    @property
    def chosen_hash(self) -> HashName:
        """The hash that fingerprints and pictures are made with."""
        return self.hash or style_named(self.style).default_hash

    def picture(self, key: PublicKey) -> Picture:
        """The key's picture in this listing's hash and style."""
        return key.randomart(self.hash, self.style)

    def format(self, entries: Iterable[KeyEntry]) -> str:
        """What `ssh-keygen -lv` prints for the entries."""
        remaining = iter(entries)
        texts = []
        while batch := list(islice(remaining, _BATCH)):
            texts.append(self._format(batch))
        return "".join(texts)

    def render(self, keys: Sequence[PublicKey]) -> tuple[list[str], list[str]]:
        """Each key's fingerprint as text, and each key's picture with its final newline."""
        fingerprints, boards = self._spell_and_walk(keys)
        frames = [frame for frame, count in self._runs(keys) for _ in range(count)]
        framed = zip(frames, boards, strict=True)
        return fingerprints, [frame.top + board + frame.bottom for frame, board in framed]

    def spell(self, keys: Sequence[PublicKey]) -> list[str]:
        """Each key's fingerprint as text."""
        fingerprints, _ = self._replace(art=False)._spell_and_walk(keys)
        return fingerprints

    def _format(self, entries: list[KeyEntry]) -> str:
        keys = [entry.key for entry in entries]
        # Most keys are listed by their comment alone, and the property would take twice as long.
        labels = [e.comment if e.comment and not e.prefix else e.label for e in entries]
        if not "".join(labels).isprintable():
            labels = list(map(escape_like_keygen, labels))
        fingerprints, boards = self._spell_and_walk(keys)
        # Each key's text has seven parts. Filling in the three that differ from key to key with
        # one slice each is faster than formatting each key's text.
        parts: list[str] = []
        for frame, count in self._runs(keys):
            parts += [frame.opening, "", " ", "", frame.closing, "", frame.bottom] * count
        parts[1::7] = fingerprints
        parts[3::7] = labels
        parts[5::7] = boards
        return "".join(parts)

    def _spell_and_walk(self, keys: Sequence[PublicKey]) -> tuple[list[str], list[str]]:
        """Each key's fingerprint and board. They are made together, as they share the digest."""
        blobs = [key.blob for key in keys]
        digests = digest_all(blobs, self.chosen_hash)
        if self.bubblebabble:
            fingerprints = [bubblebabble(digest) for digest in digest_all(blobs, "sha1")]
        else:
            fingerprints = spell_all(digests, self.chosen_hash)
        if not self.art:
            return fingerprints, [""] * len(keys)
        return fingerprints, framed_boards(digests, style_named(self.style))

    def _runs(self, keys: Sequence[PublicKey]) -> Iterator[tuple[_Frame, int]]:
        """For each run of keys of one kind, their frame and how many they are."""
        frames: dict[tuple[str, int, bool], _Frame] = {}
        for _, run in groupby(keys, attrgetter("type", "bits", "certificate")):
            alike = list(run)
            key = alike[0]
            kind = (key.type.name, key.bits, key.certificate is None)
            if kind not in frames:
                frames[kind] = self._frame(key)
            yield frames[kind], len(alike)

    def _frame(self, key: PublicKey) -> _Frame:
        style = style_named(self.style)
        top = style.top(key.title) + "\n" if self.art else ""
        bottom = style.bottom(self.chosen_hash) + "\n" if self.art else ""
        return _Frame(f"{key.bits} ", f" ({key.label})\n{top}", top, bottom)
