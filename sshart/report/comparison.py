"""The result of `compare`, and any two keys side by side."""

from collections.abc import Sequence

from sshart.art.picture import draw_fingerprint
from sshart.art.walk import position
from sshart.claims.comparison import Comparison, ListedKey, Side
from sshart.fingerprint import HashName
from sshart.keys.key import PublicKey
from sshart.report.json_output import Json, document, key_json, picture_json, unicode
from sshart.report.terminal import Message, Paint, Row, lay_out, side_by_side
from sshart.status import Status

_ROLES = {Status.MATCH: "good", Status.MISMATCH: "error"}
_HEADLINES = {
    Status.MATCH: "the same key; the whole digests are equal",
    Status.MISMATCH: "different keys",
    Status.PICTURES_AGREE: (
        "no verdict; different keys can draw one picture, so ask for the whole fingerprint"
    ),
    Status.CANNOT_TELL: (
        "some keys agree, but a text does not say whose they are in a form that sshart reads"
    ),
}


def keys_side_by_side(
    left: tuple[str, PublicKey], right: tuple[str, PublicKey], hash: HashName, paint: Paint
) -> list[str]:
    """Two keys, each with its caption: a line for each fingerprint, then the pictures."""

    def side(key: PublicKey) -> Side:
        fingerprint = key.fingerprint(hash)
        return Side(draw_fingerprint(fingerprint, key.title), fingerprint, key)

    return _sides_lines(side(left[1]), side(right[1]), (left[0], right[0]), paint)


def _sides_lines(left: Side, right: Side, captions: tuple[str, str], paint: Paint) -> list[str]:
    width = max(map(len, captions)) + 1
    lines = [
        paint(f"{caption + ':':{width}} {_describe(side)}")
        for caption, side in zip(captions, (left, right), strict=True)
    ]
    return lines + side_by_side(left.picture, right.picture, captions, paint)


def _describe(side: Side) -> str:
    return f"{side.fingerprint or 'a picture'}" + (f" ({side.key.title})" if side.key else "")


def comparison_lines(result: Comparison, captions: tuple[str, str], paint: Paint) -> list[Row]:
    """The pair that decided it, and the notes."""
    lines = _sides_lines(result.left, result.right, captions, paint)
    # A long fingerprint and its key's title may not fit on one line.
    rows: list[Row] = [*map(Message, lines[:2]), *lines[2:]]
    if result.verdict is Status.MISMATCH and not result.differences and not _is_one_key(result):
        rows.append(Message("note: the pictures are equal, and the digests are not"))
    return rows + _note(result, paint)


def _note(result: Comparison, paint: Paint) -> list[Row]:
    return [Message(paint(f"note: {result.note}"))] if result.note else []


def _is_one_key(result: Comparison) -> bool:
    return bool(result.left.fingerprint) and result.left.fingerprint == result.right.fingerprint


def comparison_text(result: Comparison, paint: Paint, command: Sequence[str] = ()) -> str:
    """`command` is what to run once the user has read the line that `result` points at."""
    headline = _HEADLINES[result.verdict]
    if result.verdict is Status.MISMATCH and _is_one_key(result):
        headline = "the same keys, but not for the same hosts"
    if result.has_wrong_type_number:
        headline = "the same digest, but for another type of key"
    verdict = "cannot tell" if result.keys else result.verdict
    last = Message(f"{paint(verdict, _ROLES.get(result.verdict, 'warning'))}: {headline}")
    if not result.keys:
        return lay_out([*comparison_lines(result, ("A", "B"), paint), last], paint)
    rows: list[Row] = [
        Message(paint(key.described("the other side has", "the other side lacks")))
        for key in result.keys
    ]
    rows += [*_note(result, paint), last]
    key = result.line_to_read
    advice = f"read those lines of {key.file}, and see that each key is given for the right host"
    if command:
        advice = f"read line {key.line} of {key.file}; if it gives that key for this host, run:"
    rows.append(Message(f"{paint('next', 'strong')}: {paint(advice)}", command, (key.file,)))
    return lay_out(rows, paint)


def comparison_fields(result: Comparison) -> Json:
    """A comparison as part of a JSON document."""
    return {
        "verdict": result.verdict,
        "a": _side_json(result.left),
        "b": _side_json(result.right),
        "differing_squares": [position(square) for square in result.differences],
        "note": unicode(result.note) or None,
        "keys": list(map(_listed_json, result.keys)),
    }


def comparison_json(result: Comparison) -> str:
    """The JSON report of `compare`."""
    return document(**comparison_fields(result))


def _side_json(side: Side) -> Json:
    return {
        "fingerprint": side.fingerprint and str(side.fingerprint),
        "key": key_json(side.key),
        "picture": picture_json(side.picture),
    }


def _listed_json(key: ListedKey) -> Json:
    return {
        "file": unicode(key.file),
        "line": key.line,
        "fingerprint": key.fingerprint and str(key.fingerprint),
        "held": key.is_held,
        "held_for": unicode(key.held_for) or None,
    }
