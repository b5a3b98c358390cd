"""The result of `compare`, and any two keys side by side."""

from sshart.art.picture import draw
from sshart.art.walk import position
from sshart.claims.compare import Agreement, Comparison, Side
from sshart.keys.key import PublicKey
from sshart.report.keys import Json, document, key_json, picture_json
from sshart.report.terminal import Paint, as_text, side_by_side

_HEADLINES = {
    Agreement.MATCH: ("good", "the same key; the whole digests are equal"),
    Agreement.MISMATCH: ("error", "different keys"),
    Agreement.PICTURES_AGREE: (
        "warning",
        "no verdict; different keys can draw one picture, so ask for the whole fingerprint",
    ),
}


def _sides_lines(left: Side, right: Side, captions: tuple[str, str], paint: Paint) -> list[str]:
    """Two captioned sides: their fingerprints, then their pictures."""
    width = max(map(len, captions)) + 1
    lines = [
        paint(f"{caption + ':':{width}} {_describe(side)}")
        for caption, side in zip(captions, (left, right), strict=True)
    ]
    return lines + side_by_side(left.picture, right.picture, captions, paint)


def keys_side_by_side(
    left: tuple[str, PublicKey], right: tuple[str, PublicKey], hash: str, paint: Paint
) -> list[str]:
    def side(key: PublicKey) -> Side:
        fingerprint = key.fingerprint(hash)
        return Side(draw(fingerprint, key.title), fingerprint, key)

    return _sides_lines(side(left[1]), side(right[1]), (left[0], right[0]), paint)


def comparison_lines(result: Comparison, captions: tuple[str, str], paint: Paint) -> list[str]:
    lines = _sides_lines(result.left, result.right, captions, paint)
    if result.verdict is Agreement.MISMATCH and not result.differences and not _is_one_key(result):
        lines.append("note: the pictures are equal, and the digests are not")
    return lines + ([paint(f"note: {result.note}")] if result.note else [])


def _is_one_key(result: Comparison) -> bool:
    return bool(result.left.fingerprint) and result.left.fingerprint == result.right.fingerprint


def _describe(side: Side) -> str:
    return f"{side.fingerprint or 'a picture'}" + (f" ({side.key.title})" if side.key else "")


def comparison_text(result: Comparison, paint: Paint) -> str:
    role, headline = _HEADLINES[result.verdict]
    if result.verdict is Agreement.MISMATCH and _is_one_key(result):
        headline = "the same keys, but not for the same hosts"
    lines = comparison_lines(result, ("A", "B"), paint)
    return as_text([*lines, f"{paint(result.verdict, role)}: {headline}"])


def comparison_fields(result: Comparison) -> Json:
    return {
        "verdict": result.verdict,
        "a": _side_json(result.left),
        "b": _side_json(result.right),
        "differing_squares": [position(square) for square in result.differences],
        "note": result.note or None,
    }


def comparison_json(result: Comparison) -> str:
    return document(**comparison_fields(result))


def _side_json(side: Side) -> Json:
    return {
        "fingerprint": side.fingerprint and str(side.fingerprint),
        "key": key_json(side.key),
        "picture": picture_json(side.picture),
    }
