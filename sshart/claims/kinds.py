"""Which kind of claim a text is: bare, named, an API's answer, or prose. See docs/claims.md."""

import re
from collections.abc import Iterable, Sequence
from itertools import islice

from sshart.art.read import PICTURE_ROW, find_pictures, has_broken_picture
from sshart.causes import Cause
from sshart.claims.claim import Claim, Claimed, ClaimKind, Origin, UnreadablePart
from sshart.claims.finding import search
from sshart.claims.key_index import KeyIndex, distinct
from sshart.claims.plain import plain_text
from sshart.claims.records import (
    KEY,
    Line,
    ProseFound,
    Records,
    marked,
    may_be_comment,
    read_document,
    read_known_hosts,
    read_rows,
    read_table,
)
from sshart.claims.server_output import is_about_a_user, is_whole_report, without_servers_words
from sshart.claims.vocabulary import LISTED_TYPE, is_label, only_describes
from sshart.errors import InputError, MistypedError, ShortenedError
from sshart.fingerprint import Fingerprint
from sshart.keys.entries import parse_keys
from sshart.keys.key import PublicKey

# Other markup is read as it stands, since XML may have its keys in attributes.
_HTML = re.compile(
    r"(?i)\W{0,100}?<(?:!doctype html|!--|\?xml[^>]*>\s*<[!h]|(?:html|head|meta|title|body|main"
    r"|article|section|div|p|pre|h[1-6]|table|[oud]l|li|span|code|[ab]|script|style|template)[\s>])"
)
# A mail's headers would pass for YAML, and so for an API's answer.
_MAIL_HEADERS = re.compile(r"(?m)^From: "), re.compile(r"(?m)^(?:Subject|To): ")
_BLOCK_EDGE = re.compile(r"(BEGIN|END) SSH HOST KEY (?:FINGERPRINTS|KEYS)")
# The comment of a key in the form of RFC 4716.
_COMMENT = re.compile(r"\nComment:(.*)")
# These can withhold a match, and can never grant one.
_WARNING_WORD = re.compile(
    r"(?i)revoked|retired|expired|stolen|compromised|leaked|withdrawn|do not (?:use|trust)"
    # These are often part of a host's name, as in `old.example.org`, so they must stand alone.
    r"|(?<![\w.@-])(?:old|former|previous)(?![\w@-]|\.\w)"
)
_USER_AT_HOST = re.compile(r"[\w.-]+@[\w.-]+")
_STRUCK_OUT = re.compile(
    r"(?is)<!--.*?(?:-->|\Z)|<(?=(?:del|s|strike)[\s>]|\w[^<>]{0,200}"
    r"(?:\bhidden\b|display: ?none|line-through))(\w++).*?(?:</\1>|\Z)"
)
_STRUCK_LINE = re.compile(r"\A\s*+#|~~")
# How much of a text that gave nothing is searched for the reason.
_DIAGNOSED = 64 * 1024


def read_text_claim(text: str, name: str, *, users: bool) -> Claim:
    """The claim of a text. Raises InputError if it has no key, fingerprint or picture."""
    is_html, is_report = bool(_HTML.match(text)), is_whole_report(text)
    if is_html:
        from sshart.claims.html import page_text

        text = page_text(text, name)
    if not (users or is_html) and (records := read_known_hosts(text)):
        return _claim(ClaimKind.NAMED, records, text, name)
    plain = plain_text(text)
    everything = _lines(plain)
    if not any(line.found for line in everything):
        return _pictures(text, plain, name)
    if users:
        return _bare_or_prose(everything, text, name)
    without_users = [line for line in everything if not is_about_a_user(line.text)]
    if not any(line.found for line in without_users):
        raise InputError(
            f"{name}: found no host key, only the keys of users",
            "a console log lists the host's under BEGIN SSH HOST KEY FINGERPRINTS",
        )
    lines = [] if is_report else without_servers_words(without_users)
    if not any(line.found for line in lines):
        claim = _prose(without_users, without_users[0].number, text, name)
        return claim._replace(source=Origin.CONNECTION)
    if is_html or all(header.search(text) for header in _MAIL_HEADERS):
        claim = _prose(lines, lines[0].number, text, name)
    elif blocks := _in_agreeing_blocks(lines):
        return _claim(ClaimKind.BARE, _unnamed(blocks), text, name)
    elif len(set(_COMMENT.findall(text))) > 1:
        # The search hides these comments with their keys. They differ, and so set the keys apart.
        claim = _prose(lines, lines[-1].number, text, name)
    else:
        claim = _by_form(lines, text, name, has_extras=len(lines) < len(everything))
    line, warning = _warning(lines)
    return claim._replace(warning=warning, warning_line=line)


def _by_form(lines: Sequence[Line], text: str, name: str, *, has_extras: bool) -> Claim:
    """Return the claim of the first form that all the lines fit, or else prose.

    `has_extras` is for a text from which other lines have been dropped.
    """
    if _first_not_bare(lines) is None:
        return _claim(ClaimKind.BARE, _unnamed(lines)._replace(has_extras=has_extras), text, name)
    try:
        records = read_document(text, lines) or read_table(lines) or read_rows(lines)
    except ProseFound as prose:
        return _prose(lines, prose.line, text, name)
    if records is None:
        return _bare_or_prose(lines, text, name)
    kind = ClaimKind.NAMED if records.found[0].hosts else ClaimKind.API_ANSWER
    return _claim(kind, records._replace(has_extras=records.has_extras or has_extras), text, name)


def _bare_or_prose(lines: Sequence[Line], text: str, name: str) -> Claim:
    if line := _first_not_bare(lines):
        return _prose(lines, line.number, text, name)
    return _claim(ClaimKind.BARE, _unnamed(lines), text, name)


def _prose(lines: Sequence[Line], number: int, text: str, name: str) -> Claim:
    """Return the claim of a text that its line `number` makes prose."""
    return _claim(ClaimKind.OTHER, _unnamed(lines), text, name)._replace(prose_line=number)


def _lines(plain: str) -> list[Line]:
    """The lines that are not blank. A key that was wrapped over several joins them."""
    found = search(plain)
    waiting, lines, number = iter(found), [], 0
    for row in re.finditer(r"([\r\n])([^\r\n]*)", marked(plain, found)):
        number += row[1] == "\n"
        if row[2].strip():
            on_line = list(islice(waiting, row[2].count(KEY)))
            lines.append(
                Line(
                    number, row[2], _doubting_comment(row[2], [placed.found for placed in on_line])
                )
            )
            number += sum(plain.count("\n", placed.start, placed.end) for placed in on_line)
    # A whole mail may be quoted. Where only a part is, that part is no record: it may be disputed.
    if all(line.text.startswith(">") for line in lines):
        return [line._replace(text=line.text[1:]) for line in lines]
    return lines


def _doubting_comment(
    text: str, found: list[Claimed | UnreadablePart]
) -> list[Claimed | UnreadablePart]:
    """Whoever makes a .pub file chooses its comment, and may put the expected fingerprint there."""
    if len(found) < 2 or not only_describes(text.partition(KEY)[0]):
        return found
    items = [each for each in found if isinstance(each, Claimed)]
    keys = KeyIndex(item for item in items if isinstance(item.value, PublicKey))
    if keys.items[:1] != found[:1]:
        return found
    doubt = UnreadablePart(
        InputError("another key's fingerprint follows a key: give each a line of its own")
    )
    return [
        each
        if isinstance(each, UnreadablePart) or keys.naming(each)
        else doubt._replace(line=each.line)
        for each in found
    ]


def _unnamed(lines: Iterable[Line]) -> Records:
    return Records([each._replace(hosts="") for line in lines for each in line.found], False)


def _first_not_bare(lines: Sequence[Line]) -> Line | None:
    """Return the first line with more than keys, their labels, and the one comment of them all.

    A comment on only some of the keys would set those apart, as `old` does.
    """
    comments = set()
    for line in lines:
        # `ssh-keygen -lv` prints a picture under each fingerprint.
        before, *after = PICTURE_ROW.sub("", line.text).split(KEY)
        if not is_label(before) or any(each.hosts for each in line.found):
            return line
        for found, text in zip(line.found, after, strict=True):
            comment = "" if is_label(text) else LISTED_TYPE.sub("", text).strip(" \"',")
            if comment and not (may_be_comment(comment, found) or _USER_AT_HOST.fullmatch(comment)):
                return line
            comments.add(comment)
        if len(comments) > 1:
            return line
    return None


def _in_agreeing_blocks(lines: Sequence[Line]) -> list[Line]:
    """The lines in cloud-init's blocks, if they have every host key of a log, and one machine's."""
    blocks: list[list[Line]] = []
    outside: list[Claimed | UnreadablePart] = []
    is_inside = False
    for line in lines:
        if edge := _BLOCK_EDGE.search(line.text):
            # A boot that was cut off leaves its block open, with the next boot's lines in it.
            if is_inside and edge[1] == "BEGIN":
                outside += (each for cut_off in blocks.pop() for each in cut_off.found)
            is_inside = edge[1] == "BEGIN"
            if is_inside:
                blocks.append([])
        if is_inside:
            blocks[-1].append(line)
        else:
            outside += line.found
    inside = [line for block in blocks for line in block]
    keys = distinct(_items(inside))
    if is_inside or not keys or len({key.types for key in keys}) < len(keys):
        return []
    if not any(len(distinct(_items(block))) == len(keys) for block in blocks):
        return []
    # A log repeats its keys where ssh-keygen makes them. Its other digests in hex are checksums.
    index = KeyIndex(keys)
    for each in outside:
        if isinstance(each, UnreadablePart):
            continue
        is_md5 = isinstance(each.value, Fingerprint) and each.value.hash == "md5"
        is_checksum = each.is_hex and not each.types and not is_md5
        if not (is_checksum or not each.is_labelled or index.naming(each)):
            return []
    return inside


def _items(lines: Iterable[Line]) -> list[Claimed]:
    return [each for line in lines for each in line.found if isinstance(each, Claimed)]


def _warning(lines: Sequence[Line]) -> tuple[int, str]:
    """The first line that speaks against the text's keys, and what it does."""
    with_keys = [line for line in lines if line.found]
    is_diff = any(line.text.startswith("+") for line in with_keys)
    for line in lines:
        if word := _WARNING_WORD.search(line.text):
            return line.number, f'says "{word[0].lower()}"'
        if line.found and (_STRUCK_LINE.search(line.text) or (is_diff and line.text[0] == "-")):
            return line.number, "has a key that is struck out or hidden"
    text = "\n".join(line.text for line in lines)
    for span in _STRUCK_OUT.finditer(text):
        if KEY in span[0]:
            line = lines[text.count("\n", 0, text.index(KEY, span.start()))]
            return line.number, "has a key that is struck out or hidden"
    return 0, ""


def _claim(kind: ClaimKind, records: Records, text: str, name: str) -> Claim:
    items = distinct([each for each in records.found if isinstance(each, Claimed)])
    if kind in (ClaimKind.BARE, ClaimKind.NAMED):
        # Its form says that each of them is a fingerprint, unless the row may be `NAME=secret`.
        items = [
            item._replace(is_labelled=True) if not item.hosts or "." in item.hosts else item
            for item in items
        ]
    doubts: dict[str, UnreadablePart] = {}
    unread = (each for each in records.found if isinstance(each, UnreadablePart))
    for doubt in sorted(unread, key=lambda doubt: doubt.is_harmless):
        place = f"{name}:{doubt.line}" if "\n" in text else name
        error = InputError(f"{place}: {doubt.error}", doubt.error.hint)
        doubts.setdefault(doubt.hosts, doubt._replace(error=error))
    if not any(item.is_labelled for item in items):
        if doubts:
            raise next(iter(doubts.values())).error
        if records.is_host_file:
            raise InputError(f"{name}: each of its keys is revoked, or is a CA's")
    return Claim(
        tuple(items),
        kind,
        name,
        tuple(doubts.values()),
        has_extras=records.has_extras,
        is_host_file=records.is_host_file,
        text=text,
    )


def _pictures(text: str, plain: str, name: str) -> Claim:
    pictures = find_pictures(plain.replace("\r", "\n")) if "|" in plain else []
    if not pictures:
        raise _why_nothing(text[:_DIAGNOSED], name)
    return Claim(tuple(map(Claimed, dict.fromkeys(pictures))), name=name)


def _why_nothing(text: str, name: str) -> InputError:
    if has_broken_picture(text):
        return InputError(
            f"{name}: the picture is damaged: it needs nine rows of 17 squares between bars",
            "mail and chat drop repeated spaces; ask for the fingerprint instead",
        )
    try:
        Fingerprint.parse(text)
    except ShortenedError as error:
        return ShortenedError(f"{name}: {error}")
    except MistypedError as error:
        return MistypedError(f"{name}: {error}", error.hint)
    except InputError:
        pass
    lines = text.split("\n")
    for problem in parse_keys(text, file=name).problems:
        # A fingerprint that the search passed over is another protocol's.
        is_no_key = problem.kind in (Cause.NO_KEY, Cause.FINGERPRINT)
        if not is_no_key and "ci-info:" not in lines[problem.line - 1]:
            return InputError(str(problem))
    return InputError(
        f"{name}: found no host key, fingerprint or picture",
        "give a fingerprint such as SHA256:BASE64, a key, a picture, or a file that has one",
    )
