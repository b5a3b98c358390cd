"""Names that take turns with a text's keys, in whatever layout: `for web1 is`, `for web2 is`."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from sshart.claims.layout import PROSE, as_names
from sshart.claims.plain import blanked
from sshart.claims.words import host_form

# A link's words are passed over; those of a path or an sftp:// address are not.
_WORD = re.compile(
    r"https?://[^\s\"]*+|(?<![\w.+-])(?P<name>\[[^\]\s]{1,255}\]:[0-9]{1,5}|\w[\w.-]{0,254}+(?![@+]))"
)
_KEY_OF = re.compile(r"(?:[_.-](?:ssh|host|public|pub|key|fingerprint)){1,4}\Z")
_DIGEST = re.compile(r"[\w+/:=]{0,300}+(?: \S{1,255} \([A-Z0-9-]+\))?")
# Read backwards from a name: the marks before it on its line, and the word before those.
_BEFORE = re.compile(r"([^\w\r\n]*)(\w*)")
_AFTER = re.compile(rf"{PROSE}|[ \t]{{0,40}}(?P<mark>[^\w\s]?)")
_BREAK = re.compile(r"[\r\n]")
_SHORT_COMMENT = re.compile(r"[ \t>]*#(?!.*AAAA).{1,80}")
_REACH = 1500


class Series(NamedTuple):
    names: frozenset[str]
    # For each place, its name. Empty where the order does not tell.
    owners: tuple[str, ...] = ()
    leads: bool = False


class _Mention(NamedTuple):
    at: int
    name: str
    # The marks before it, the field that it is the value of, and what follows it.
    setting: tuple[str, str, str]
    form: str


def series_in(plain: str, text: str, places: Sequence[int], columns: int = 0) -> Iterator[Series]:
    """`text` is the original, whose comments may be headings.

    So many `columns` of names above the keys may each stand for one of a type's keys.
    """
    plain = blanked(plain, (next(_DIGEST.finditer(plain, at)).span() for at in places))
    # A series has one setting. A loose one has only one form, and no setting.
    groups: dict[tuple[tuple[str, ...], str], list[_Mention]] = defaultdict(list)
    for mention in sorted([*_near_places(plain, places), *_in_comments(plain, text)]):
        # A list may give one host by its name and the next by its address.
        groups[mention.setting, mention.form and "host"].append(mention)
        if mention.form and not {"@", "/"} & set(mention.setting[0]):
            groups[(), mention.form].append(mention)
    for (setting, _), mentions in groups.items():
        gaps, is_loose = _by_gap(plain, mentions, places), not setting
        gaps = gaps if is_loose else _without_constants(gaps)
        names = frozenset(name for each in gaps.values() for name in each)
        if len(names) < 2:
            continue
        if len(gaps) > 1 and any(0 < gap < len(places) for gap in gaps):
            leading = {name for gap in gaps if gap < len(places) for name in gaps[gap]}
            if not is_loose:
                yield Series(names, _owners(gaps, len(places)), 0 in gaps)
            elif 0 not in gaps or len(leading) > 1:
                yield Series(names)  # hosts in different settings may be owners, or only mentioned
        # In JSON, names under different fields are rather one host's.
        elif len(gaps.get(0, ())) == columns > 1 and not (is_loose and "{" in plain):
            yield Series(names)


def _near_places(plain: str, places: Sequence[int]) -> Iterator[_Mention]:
    done = 0
    for place in places:
        yield from _mentions(plain, max(done, place - _REACH), end := place + _REACH)
        done = end


def _in_comments(plain: str, text: str) -> Iterator[_Mention]:
    at = 0
    for left, line in (
        zip(plain.split("\n")[1:], text.split("\n"), strict=False) if "#" in text else ()
    ):
        at += 1
        if _SHORT_COMMENT.fullmatch(line):
            yield from (each._replace(at=at) for each in _mentions(line, 0, len(line)))
        at += len(left)


def _mentions(text: str, start: int, end: int) -> Iterator[_Mention]:
    # A word that starts before the end is read whole.
    for word in _WORD.finditer(text, start, end + 300):
        if word.start() >= end:
            return
        for name in as_names([_KEY_OF.sub("", word["name"].strip("_"))] if word["name"] else []):
            lead = text[max(0, word.start() - 40) : word.start()]
            marks, field = next(_BEFORE.finditer(lead[::-1])).groups()
            is_named = marks.strip(" \t\"'") in ("", ":", "=") and not field.isdigit()
            before = "".join(marks.split())[:2] if field or marks.strip() else marks
            after = next(_AFTER.finditer(text, word.start() + len(word[0].rstrip("."))))
            setting = before, field if is_named else "", after["next"] or after["mark"]
            yield _Mention(word.start(), name, setting, host_form(name))


def _by_gap(plain: str, mentions: list[_Mention], places: Sequence[int]) -> dict[int, set[str]]:
    """The names before each place, and after the last."""
    found: dict[int, list[_Mention]] = defaultdict(list)
    for mention in mentions:
        found[bisect_right(places, mention.at)].append(mention)
    # Beyond the line that is nearest to the keys come greetings, titles and signatures.
    for gap, outwards in ((0, -1), (len(places), 1)):
        if gap in found:
            found[gap] = list(_on_one_line(plain, found[gap][::outwards]))
    return {gap: {mention.name for mention in each} for gap, each in found.items()}


def _without_constants(gaps: dict[int, set[str]]) -> dict[int, set[str]]:
    everywhere = set.intersection(*gaps.values()) if len(gaps) > 1 else set()
    return {gap: names - everywhere for gap, names in gaps.items() if names - everywhere}


def _on_one_line(plain: str, mentions: list[_Mention]) -> Iterator[_Mention]:
    yield mentions[0]
    for one, other in pairwise(mentions):
        if _BREAK.search(plain, *sorted((one.at, other.at))):
            return
        yield other


def _owners(gaps: dict[int, set[str]], count: int) -> tuple[str, ...]:
    """Names lead their keys if one comes before the first, and follow if one is after the last."""
    if (0 in gaps) == (count in gaps) or any(len(names) > 1 for names in gaps.values()):
        return ()
    owners: list[str] = []
    for gap in range(count) if 0 in gaps else range(count, 0, -1):
        owners += gaps.get(gap) or owners[-1:]
    return tuple(owners if 0 in gaps else reversed(owners))
