"""The exact text of `ssh-keygen -l` and `-lv`."""

from collections.abc import Iterable, Sequence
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
        return "".join(
            [
                f"{key.bits} {spelt} {escape_like_keygen(entry.label)} ({key.label})\n{picture}"
                for entry, key, spelt, picture in zip(
                    entries, keys, *self.render(keys), strict=True
                )
            ]
        )

    def render(self, keys: Sequence[PublicKey]) -> tuple[list[str], list[str]]:
        """Each key's fingerprint as text, and each key's picture with its final newline."""
        hash, style = self.chosen_hash, style_named(self.style)
        blobs = [key.blob for key in keys]
        digests = digest_all(blobs, hash)
        if self.bubblebabble:
            spelt = [bubblebabble(digest) for digest in digest_all(blobs, "sha1")]
        else:
            spelt = spell_all(digests, hash)
        if not self.art:
            return spelt, [""] * len(keys)
        top, bottom = style.top, style.bottom(hash)
        boards = framed_boards(digests, style)
        return spelt, [
            f"{top(key.title)}\n{board}{bottom}\n" for key, board in zip(keys, boards, strict=True)
        ]
