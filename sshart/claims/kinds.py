"""Reading a text as a claim, and deciding its kind. docs/claims.md gives the rules.

A bare claim has only keys, a named claim gives each key a host, and an API's answer is JSON or YAML
that names no host. Anything else is prose, which gives no match until a person has read it.

The text is handled as Lines, in which the placeholder KEY stands for each key or fingerprint.
`name` is always what messages call the text, such as its file's name.
"""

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

# The start of an HTML page. Other markup is read as it stands, since XML may have its keys in
# attributes, as in `<host key="SHA256:..."/>`, and page_text drops attributes.
_HTML = re.compile(
    r"(?i)\W{0,100}?<(?:!doctype html|!--|\?xml[^>]*>\s*<[!h]|(?:html|head|meta|title|body|main"
    r"|article|section|div|p|pre|h[1-6]|table|[oud]l|li|span|code|[ab]|script|style|template)[\s>])"
)
# A mail's headers would pass for YAML, and so for an API's answer.
_MAIL_HEADERS = re.compile(r"(?m)^From: "), re.compile(r"(?m)^(?:Subject|To): ")
# The lines that cloud-init prints above and below the host keys in a console log.
_BLOCK_EDGE = re.compile(r"(BEGIN|END) SSH HOST KEY (?:FINGERPRINTS|KEYS)")
# The comment of a key in the form of RFC 4716.
_COMMENT = re.compile(r"\nComment:(.*)")
# Words which suggest that a key is no longer good. One of them turns a match into "cannot tell".
_WARNING_WORD = re.compile(
    r"(?i)revoked|retired|expired|stolen|compromised|leaked|withdrawn|do not (?:use|trust)"
    # These are often part of a host's name, as in `old.example.org`, so they must stand alone.
    r"|(?<![\w.@-])(?:old|former|previous)(?![\w@-]|\.\w)"
)
# The comment in `SHA256:... root@web`, which ssh-keygen prints when it makes a key.
_USER_AT_HOST = re.compile(r"[\w.-]+@[\w.-]+")
# HTML inside other text, such as Markdown, that hides or strikes out what it encloses.
_STRUCK_OUT = re.compile(
    r"(?is)<!--.*?(?:-->|\Z)|<(?=(?:del|s|strike)[\s>]|\w[^<>]{0,200}"
    r"(?:\bhidden\b|display: ?none|line-through))(\w++).*?(?:</\1>|\Z)"
)
# A line that is commented out, or has Markdown's strike-through.
_STRUCK_LINE = re.compile(r"\A\s*+#|~~")
# If a text has no key, only this many characters are examined to word the error.
_DIAGNOSED = 64 * 1024


def read_text_claim(text: str, name: str, *, users: bool) -> Claim:
    """Find the keys in a text, decide what kind of claim it is, and return the claim.

    Lines about users' keys and lines that repeat what a server said are dropped first. With
    `users`, which is for searches, nothing is dropped and no key gets a host. Raises InputError if
    the text has no usable key, fingerprint or picture.
    """
    # A report is sshart's own output in JSON, SARIF or HTML, whose keys may come from servers.
    is_html, is_report = bool(_HTML.match(text)), is_whole_report(text)
    if is_html:
        from sshart.claims.html import page_text

        text = page_text(text, name)
    if not (users or is_html) and (records := read_known_hosts(text)):
        return _claim(ClaimKind.NAMED, records, text, name)
    plain = plain_text(text)
    everything = _lines(plain)
    if not any(line.found for line in everything):
        return _claim_of_pictures(text, plain, name)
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
        # Every key is one that a server showed. `compare` may use such a claim, and `check` not.
        claim = _prose(without_users, without_users[0].number, text, name)
        return claim._replace(source=Origin.CONNECTION)
    # A web page or a mail is always prose.
    if is_html or all(header.search(text) for header in _MAIL_HEADERS):
        claim = _prose(lines, lines[0].number, text, name)
    elif blocks := _in_agreeing_blocks(lines):
        # A console log whose cloud-init blocks give one machine's keys. Its other lines are
        # ignored.
        return _claim(ClaimKind.BARE, _without_hosts(blocks), text, name)
    elif len(set(_COMMENT.findall(text))) > 1:
        # RFC 4716 keys with different comments, such as `old` and `new`, are no bare list. `lines`
        # does not show those comments, since each is inside its key's block.
        claim = _prose(lines, lines[-1].number, text, name)
    else:
        claim = _by_form(lines, text, name, has_extras=len(lines) < len(everything))
    # A word such as "revoked", or a key that is struck out, keeps the claim from matching.
    line, warning = _warning(lines)
    return claim._replace(warning=warning, warning_line=line)


def _by_form(lines: Sequence[Line], text: str, name: str, *, has_extras: bool) -> Claim:
    """Return the claim for the first form that all the lines fit, or else a prose claim.

    The forms are a bare list of keys, JSON or YAML, a table, and `HOST KEY` rows. `has_extras` says
    that other lines have been dropped from the text, such as lines about users' keys. A host must
    then have all of its keys in the claim to match, and not just one.
    """
    if _first_not_bare(lines) is None:
        return _claim(
            ClaimKind.BARE, _without_hosts(lines)._replace(has_extras=has_extras), text, name
        )
    try:
        records = read_document(text, lines) or read_table(lines) or read_rows(lines)
    except ProseFound as prose:
        return _prose(lines, prose.line, text, name)
    if records is None:
        return _bare_or_prose(lines, text, name)
    # Either every key has a host or none has. JSON or YAML without hosts is an API's answer.
    kind = ClaimKind.NAMED if records.found[0].hosts else ClaimKind.API_ANSWER
    return _claim(kind, records._replace(has_extras=records.has_extras or has_extras), text, name)


def _bare_or_prose(lines: Sequence[Line], text: str, name: str) -> Claim:
    """Return a bare claim if the lines have only keys and their labels, or else a prose claim."""
    if line := _first_not_bare(lines):
        return _prose(lines, line.number, text, name)
    return _claim(ClaimKind.BARE, _without_hosts(lines), text, name)


def _prose(lines: Sequence[Line], number: int, text: str, name: str) -> Claim:
    """Return a prose claim, whose keys have no hosts. `number` is the line that makes it prose."""
    return _claim(ClaimKind.OTHER, _without_hosts(lines), text, name)._replace(prose_line=number)


def _lines(plain: str) -> list[Line]:
    """Return the text's lines that are not blank, each with its number and the keys found on it.

    A key that is wrapped over several lines becomes one KEY, so those lines become one Line.
    """
    # `marked` puts the placeholder KEY in the place of each of these finds.
    found = search(plain)
    remaining, lines, number = iter(found), [], 0
    for row in re.finditer(r"([\r\n])([^\r\n]*)", marked(plain, found)):
        line_break, text = row.groups()
        # CR is a break within one line of the original, such as the `\n` in a JSON string.
        if line_break == "\n":
            number += 1
        if text.strip():
            on_line = list(islice(remaining, text.count(KEY)))
            items = _distrusting_comment(text, [placed.found for placed in on_line])
            lines.append(Line(number, text, items))
            number += sum(plain.count("\n", placed.start, placed.end) for placed in on_line)
    # If every line is quoted with `>`, the marks are dropped. If only some are, the marks stay and
    # make the text prose, since a reply may dispute what it quotes.
    if all(line.text.startswith(">") for line in lines):
        return [line._replace(text=line.text[1:]) for line in lines]
    return lines


def _distrusting_comment(
    text: str, found: list[Claimed | UnreadablePart]
) -> list[Claimed | UnreadablePart]:
    """Return a line's finds, with another key's fingerprint in a key's comment made unreadable.

    Whoever makes a .pub file chooses its comment. Given `ssh-ed25519 OTHER SHA256:EXPECTED`, the
    comment must not make that file match the expected key. Only a line that starts with a whole
    key is changed. `text` is the line, with KEY in the place of each of `found`.
    """
    # `only_describes` allows nothing but key types, sizes and punctuation before the first find.
    if len(found) < 2 or not only_describes(text.partition(KEY)[0]):
        return found
    items = [each for each in found if isinstance(each, Claimed)]
    keys = KeyIndex(item for item in items if isinstance(item.value, PublicKey))
    starts_with_key = bool(keys.items) and keys.items[0] == found[0]
    if not starts_with_key:
        return found
    error = InputError("another key's fingerprint follows a key: give each a line of its own")
    # `keys.naming(each)` is empty unless `each` is one of the line's keys, or its fingerprint.
    return [
        each
        if isinstance(each, UnreadablePart) or keys.naming(each)
        else UnreadablePart(error, line=each.line)
        for each in found
    ]


def _without_hosts(lines: Iterable[Line]) -> Records:
    """Return all the keys and unreadable parts of the lines, with their hosts cleared.

    An SSHFP record comes with a host, but only the keys of a named claim may have one.
    """
    return Records([each._replace(hosts="") for line in lines for each in line.found], False)


def _first_not_bare(lines: Sequence[Line]) -> Line | None:
    """Return the first line that keeps the text from being a bare list of keys, or None.

    A bare list has only keys, labels such as `ED25519 key fingerprint:`, and a comment that is the
    same for every key. Different comments, such as `root@web` and `root@db`, or a comment on only
    some keys, may mean that the keys are not all current keys of one host.
    """
    comments = set()
    for line in lines:
        # `ssh-keygen -lv` prints a picture under each fingerprint, which is ignored. KEY is the
        # placeholder for each key or fingerprint in a line's text.
        before, *after = PICTURE_ROW.sub("", line.text).split(KEY)
        if not is_label(before) or any(each.hosts for each in line.found):
            return line
        for found, text in zip(line.found, after, strict=True):
            # The `(ED25519)` that ends a line of `ssh-keygen -l` is no part of the comment.
            comment = "" if is_label(text) else LISTED_TYPE.sub("", text).strip(" \"',")
            if comment and not (may_be_comment(comment, found) or _USER_AT_HOST.fullmatch(comment)):
                return line
            comments.add(comment)
        if len(comments) > 1:
            return line
    return None


def _in_agreeing_blocks(lines: Sequence[Line]) -> list[Line]:
    """Return the lines in a console log's cloud-init blocks, if those give one machine's keys.

    cloud-init prints the host keys between lines such as `BEGIN SSH HOST KEY KEYS` and `END ...`.
    The result is empty if there is no such block, if the log ends inside one, if the blocks
    disagree, as after a rebuild, or if another host key is mentioned outside them.
    """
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
    if is_inside or not keys:
        return []
    has_two_of_a_type = len({key.types for key in keys}) < len(keys)
    if has_two_of_a_type:
        return []
    one_block_has_all = any(len(distinct(_items(block))) == len(keys) for block in blocks)
    if not one_block_has_all:
        return []
    index = KeyIndex(keys)
    if any(isinstance(each, Claimed) and _is_another_host_key(each, index) for each in outside):
        return []
    return inside


def _is_another_host_key(item: Claimed, block_keys: KeyIndex) -> bool:
    """Whether an item outside a log's cloud-init blocks may be a host key that they do not list.

    A log repeats the blocks' own keys where ssh-keygen makes them. It also has checksums, as in
    `pulled image sha256:HEX`. So hex without a key type does not count, except for MD5, which
    OpenSSH itself prints in hex. Nor does a word that nothing calls a fingerprint.
    """
    is_md5 = isinstance(item.value, Fingerprint) and item.value.hash == "md5"
    is_checksum = item.is_hex and not item.types and not is_md5
    # `naming` finds the blocks' keys that are the same key as the item.
    return item.is_labelled and not is_checksum and not block_keys.naming(item)


def _items(lines: Iterable[Line]) -> list[Claimed]:
    """Return the keys and fingerprints on the lines, without the unreadable parts."""
    return [each for line in lines for each in line.found if isinstance(each, Claimed)]


def _warning(lines: Sequence[Line]) -> tuple[int, str]:
    """Return the number of a line that warns against the text's keys, and words that say how.

    Such a line has a word like "revoked", or a key that is commented out, struck out, hidden by
    HTML, or removed by a diff. Returns `(0, "")` if there is none.
    """
    with_keys = [line for line in lines if line.found]
    is_diff = any(line.text.startswith("+") for line in with_keys)
    for line in lines:
        if word := _WARNING_WORD.search(line.text):
            return line.number, f'says "{word[0].lower()}"'
        if line.found and (_STRUCK_LINE.search(line.text) or (is_diff and line.text[0] == "-")):
            return line.number, "has a key that is struck out or hidden"
    text = "\n".join(line.text for line in lines)
    # HTML such as <del> or a comment may span lines. KEY is the placeholder for each key.
    for span in _STRUCK_OUT.finditer(text):
        if KEY in span[0]:
            line = lines[text.count("\n", 0, text.index(KEY, span.start()))]
            return line.number, "has a key that is struck out or hidden"
    return 0, ""


def _claim(kind: ClaimKind, records: Records, text: str, name: str) -> Claim:
    """Build a Claim of this kind from what was read, without repeated keys.

    It keeps one unreadable part for each host, whose error gets the text's name and the line. If
    nothing in the text is surely a key or a fingerprint, the first such error is raised instead.
    InputError is also raised for a known_hosts file that has only CAs and revoked keys.
    """
    items = distinct([each for each in records.found if isinstance(each, Claimed)])
    if kind in (ClaimKind.BARE, ClaimKind.NAMED):
        # In a list or in records, a digest is a fingerprint even without a label, and may be
        # shown. The exception is a name without a dot, since `COOKIE=HEX` reads as a row too.
        items = [
            item._replace(is_labelled=True) if not item.hosts or "." in item.hosts else item
            for item in items
        ]
    unreadable_by_host: dict[str, UnreadablePart] = {}
    unreadable = (each for each in records.found if isinstance(each, UnreadablePart))
    # Harmless parts come last, so that one of them never takes the place of a damaged key.
    for part in sorted(unreadable, key=lambda part: part.is_harmless):
        place = f"{name}:{part.line}" if "\n" in text else name
        error = InputError(f"{place}: {part.error}", part.error.hint)
        unreadable_by_host.setdefault(part.hosts, part._replace(error=error))
    if not any(item.is_labelled for item in items):
        if unreadable_by_host:
            raise next(iter(unreadable_by_host.values())).error
        # The reader of known_hosts has left out the CAs and revoked keys, and nothing remains.
        if records.is_host_file:
            raise InputError(f"{name}: each of its keys is revoked, or is a CA's")
    return Claim(
        tuple(items),
        kind,
        name,
        tuple(unreadable_by_host.values()),
        has_extras=records.has_extras,
        is_host_file=records.is_host_file,
        text=text,
    )


def _claim_of_pictures(text: str, plain: str, name: str) -> Claim:
    """Return a claim of the randomart pictures in a text that has no key or fingerprint.

    Raises InputError, with the likeliest reason, if it has no picture either.
    """
    # Every row of a picture is between bars. In `plain`, CR is a line break such as JSON's `\n`.
    pictures = find_pictures(plain.replace("\r", "\n")) if "|" in plain else []
    if not pictures:
        raise _why_nothing(text[:_DIAGNOSED], name)
    return Claim(tuple(map(Claimed, dict.fromkeys(pictures))), name=name)


def _why_nothing(text: str, name: str) -> InputError:
    """Return the most helpful error for a text in which no key, fingerprint or picture was found.

    It looks for a damaged picture, then a shortened or mistyped fingerprint, and then a damaged
    key. Failing those, the error says only that nothing was found.
    """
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
        # These are not damaged host keys: ordinary words, a digest that the search has already
        # passed over, and cloud-init's `ci-info:` table of the users' keys.
        is_no_key = problem.kind in (Cause.NO_KEY, Cause.FINGERPRINT)
        if not is_no_key and "ci-info:" not in lines[problem.line - 1]:
            return InputError(str(problem))
    return InputError(
        f"{name}: found no host key, fingerprint or picture",
        "give a fingerprint such as SHA256:BASE64, a key, a picture, or a file that has one",
    )
