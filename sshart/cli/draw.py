"""sshart draw"""

from collections.abc import Sequence

import click

from sshart.art.picture import Picture, draw_fingerprint
from sshart.art.styles import style_named
from sshart.claims.claim import Claimed
from sshart.cli import options
from sshart.cli.console import Exit, paint_for, write
from sshart.errors import InputError
from sshart.fingerprint import Fingerprint, last_character_error
from sshart.operations.compare import read_claim


@click.command()
@click.argument("words", nargs=-1, required=True, metavar="FINGERPRINT|-")
@options.style()
@click.option("--title", metavar="TEXT", help="Put this on the top edge, such as 'ED25519 256'.")
@click.option("--steps", is_flag=True, help="Explain each move, and mark the wall slides.")
@options.output_format("svg")
@options.color
def draw(words: Sequence[str], style: str, title: str | None, steps: bool, format: str) -> Exit:
    """Draw the picture of a fingerprint, given in hex or base64, with or without its prefix.

    \b
    Examples:
      sshart draw fc:94:b0:c1:e5:b0:98:7c:58:43:99:76:97:ee:9f:b7
      echo FINGERPRINT | sshart draw --style codingame -
    """
    if steps and format == "svg":
        raise click.UsageError("--steps is for --format text")
    claim = read_claim(" ".join(words), "the argument")
    if claim.doubt:
        raise claim.doubt
    if claim.is_mistyped:
        raise last_character_error()
    items = list({item.value: item for item in claim.items if item.is_labelled}.values())
    if not items:
        raise InputError("nothing in the argument is called a fingerprint")
    fingerprints = [_fingerprint(item, style) for item in items]
    pictures = [
        draw_fingerprint(fingerprint, item.title if title is None else title.strip("[]"), style)
        for item, fingerprint in zip(items, fingerprints, strict=True)
    ]
    if format == "svg":
        from sshart.report.svg import Card, svg

        write(svg([Card(p, [str(f)]) for p, f in zip(pictures, fingerprints, strict=True)]))
        return Exit.OK
    for fingerprint, picture in zip(fingerprints, pictures, strict=True):
        if steps:
            from sshart.report.steps import steps_text

            write(steps_text(fingerprint.digest, paint_for()))
        write(f"{picture}\n")
    return Exit.OK


def _fingerprint(item: Claimed, style: str) -> Fingerprint:
    if isinstance(item.value, Picture):
        raise InputError("that is already a picture, and a fingerprint cannot be had from one")
    if isinstance(item.value, Fingerprint):
        return item.value
    return item.value.fingerprint(style_named(style).default_hash)
