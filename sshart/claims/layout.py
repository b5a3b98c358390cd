"""The names that a text's layout puts over each place: rows, headings, indents and brackets."""

import re
from collections.abc import Iterator, Sequence

from sshart.claims.words import AGES, HASH_WORD, TYPE_WORD, is_surely_host

_NAME = r"(?:\[[^\]\s]{1,255}\]:[0-9]{1,5}|\w[\w.-]{0,254}+(?![@/+]))"
_FIELD = (
    r"(?i:(?<![a-z])(?:host|hostname|name|target|server|fqdn|address|ip))"
    rf"""["']?[ \t]{{0,40}}[:=][ \t]{{0,40}}["']?(?P<value>{_NAME})"""
)
_FIELDS = re.compile(_FIELD)
_WORDS = re.compile(rf"(?<![\w@/.+-]){_NAME}")
# What follows a word in a sentence, rather than in a row.
PROSE = r" (?P<next>[a-z]++) [a-z]++[ :]"
_FIRST_WORD = re.compile(rf"""[\s|*>"'-]*+({_NAME})(?!{PROSE})""")
# What `ssh-keygen -l` prints for a line of known_hosts.
_LISTED = re.compile(r"[0-9]{3} [A-Z0-9]{3,6}:\S+ ([\w.,-]+) \([A-Z0-9-]+\)")
_BRACKETS = re.compile(rf"{_FIELD}|[\[\]{{}}]")
_NAME_OF_VALUE = re.compile(rf"""({_NAME})["']?\s*[:=]\s*["']?\Z""")
_LINES = re.compile(r"[^\r\n]+|[\r\n](?=[\r\n])")
_PICTURE_ROW = re.compile(r"\s*(?:\+-.*-\+|\|.{17}\|(?:\s+\|.{17}\|)*)\s*")
_ANY_KEY = re.compile(r"(?i)[0-9]+|(?:ssh|host|public|pub|[_-])*+(?:keys?|fingerprints?)")
_LONGEST_LINE = 1000
_DEEPEST = 8
_MOST_NAMES = 12


class _Scope:
    def __init__(self, parent: "_Scope | None" = None, indent: int = -1) -> None:
        self.parent, self.indent = parent, indent
        self._names: list[str] = []

    def add(self, names: Sequence[str]) -> None:
        self._names += names[: _MOST_NAMES - len(self._names)]

    def names(self, depth: int = _DEEPEST) -> set[str]:
        above = self.parent.names(depth - 1) if self.parent and depth else set()
        return above.union(self._names)


def names_over(plain: str, places: Sequence[int]) -> Iterator[tuple[list[set[str]], bool]]:
    """For each way of reading it: the names over each place, and whether they surely enclose it."""
    for read in (_by_indent, _by_brackets, _by_heading):
        if len(scopes := read(plain, places)) == len(places):
            yield [scope.names() for scope in scopes], read is not _by_heading


def _by_indent(plain: str, places: Sequence[int]) -> list[_Scope]:
    """A line covers itself and those that are set further in. A field names its neighbours."""
    scope = _Scope()
    scopes: list[_Scope] = []
    for line, count in _lines(plain, places):
        text = line.lstrip()
        if not text and not count:
            continue
        indent = len(line) - len(text)
        while scope.parent and scope.indent >= indent:
            scope = scope.parent
        parent, scope = scope, _Scope(scope, indent)
        if _FIELDS.match(text.lstrip("\"'")) and not count and parent.parent:
            parent.add(_names_in(text))
        scope.add(_names_in(text))
        scopes += [scope] * count
    return scopes


def _by_brackets(plain: str, places: Sequence[int]) -> list[_Scope]:
    scope = _Scope()
    scopes: list[_Scope] = []
    for mark in _BRACKETS.finditer(plain) if "{" in plain else ():
        while len(scopes) < len(places) and places[len(scopes)] < mark.start():
            scopes.append(_value_at(plain, places[len(scopes)], scope))
        if mark["value"]:
            scope.add(as_names([mark["value"]]))
        elif mark[0] in "{[":
            scope = _value_at(plain, mark.start(), scope)
        else:
            scope = scope.parent or scope
    return scopes


def _value_at(plain: str, at: int, parent: _Scope) -> _Scope:
    scope = _Scope(parent)
    before = plain[max(0, at - 100) : at]
    if before.rstrip(" \"'").endswith((":", "=")) and (name := _NAME_OF_VALUE.search(before)):
        scope.add(as_names([name[1]]))
    return scope


def _by_heading(plain: str, places: Sequence[int]) -> list[_Scope]:
    """The lines of a paragraph that come before the keys, unless the names may as well follow."""
    scope, is_heading, follows_key, trails = _Scope(), False, False, False
    scopes: list[_Scope] = []
    for line, count in _lines(plain, places):
        if count:
            scopes += [scope] * count
            trails = False
        elif names := _names_in(line):
            scope = scope if is_heading else _Scope()
            scope.add(names)
            trails = trails or follows_key
        elif line.strip():
            continue
        is_heading, follows_key = bool(line.strip()) and not count, bool(count)
    return [] if trails else scopes


def _lines(plain: str, places: Sequence[int]) -> Iterator[tuple[str, int]]:
    """Each line, with the number of places on it. One that is too long to be a row is blank."""
    done = 0
    for line in _LINES.finditer(plain):
        first = done
        while done < len(places) and places[done] < line.end():
            done += 1
        yield line[0] if len(line[0]) < _LONGEST_LINE else "", done - first


def _names_in(line: str) -> list[str]:
    if _PICTURE_ROW.fullmatch(line):
        return []
    words = [field["value"] for field in _FIELDS.finditer(line)]
    if not words and (first := _FIRST_WORD.match(line)):
        words.append(first[1])
    if listed := _LISTED.search(line):
        words += listed[1].split(",")
    words += (word for word in _WORDS.findall(line) if word.lower() in AGES or is_surely_host(word))
    return as_names(words)


def as_names(words: Sequence[str]) -> list[str]:
    return [
        word.lower().rstrip(".")
        for word in words
        if not any(common.fullmatch(word) for common in (_ANY_KEY, TYPE_WORD, HASH_WORD))
    ]
