"""The exact text of `ssh-keygen -l` and `-lv`."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from sshart.art.picture import Picture, draw, framed_boards
from sshart.art.styles import style_named
from sshart.fingerprint import bubblebabble, digest_all, spell_all
from sshart.keys.entries import KeyEntry
from sshart.keys.key import PublicKey
from sshart.text import escape_like_keygen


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
        entries = list(entries)
        keys = [entry.key for entry in entries]
        labels = [entry.label for entry in entries]
        if not "".join(labels).isprintable():
            labels = list(map(escape_like_keygen, labels))
        spelt, boards = self._spell_and_walk(keys)
        return "".join(
            [
                f"{bits} {fingerprint} {label} ({kind})\n{top}{board}{bottom}"
                for (bits, kind, top, bottom), fingerprint, label, board in zip(
                    self._frames(keys), spelt, labels, boards, strict=True
                )
            ]
        )

    def render(self, keys: Sequence[PublicKey]) -> tuple[list[str], list[str]]:
        """Each key's fingerprint as text, and each key's picture with its final newline."""
        spelt, boards = self._spell_and_walk(keys)
        framed = zip(self._frames(keys), boards, strict=True)
        return spelt, [top + board + bottom for (_, _, top, bottom), board in framed]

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

    def _frames(self, keys: Sequence[PublicKey]) -> Iterator[tuple[str, str, str, str]]:
        """Each key's bits, label, top edge and bottom edge, worked out once for each kind."""
        style, frames = style_named(self.style), {}
        for key in keys:
            kind = key.type.name, key.bits, key.certificate is None
            if kind not in frames:
                edges = style.top(key.title), style.bottom(self.chosen_hash)
                top, bottom = (edge + "\n" if self.art else "" for edge in edges)
                frames[kind] = str(key.bits), key.label, top, bottom
            yield frames[kind]
