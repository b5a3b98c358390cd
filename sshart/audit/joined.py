"""Finding and splitting known_hosts lines that hold several entries, because a newline was lost."""

import re
from collections.abc import Iterator
from itertools import pairwise

from sshart.causes import Cause
from sshart.errors import KeyFormatError
from sshart.keys.damage import KEY_START, KEYSCAN_COMMENT
from sshart.keys.lines import read_key
from sshart.known_hosts.document import Document, entries_in, plain_line
from sshart.known_hosts.lines import Entry, Skipped, parse_line
from sshart.known_hosts.names import lookup_name, names_host

# In `web TYPE AAAA...y8edb.example.org TYPE ...`, the `db` of the next name looks like more base64.
# The key's end is looked for at most this far back, which is longer than any name in the DNS.
_MAX_GLUED = 256
# In `web TYPE KEY note|1|SALT|HASH TYPE KEY`, this finds the hashed name that follows the comment.
_GLUED_HASH = re.compile(r"(?<=\S)\|1\|\S++ $")
# A hashed name has 60 characters. Searching all of a comment such as `|1||1||1|...` for one would
# take quadratic time, so only this many characters at its end are searched.
_GLUED_HASH_REACH = 256
# A CR, or a newline that is spelt with a backslash, as `echo "a\nb"` leaves one in bash.
_SPELT_NEWLINE = re.compile(r"(?:\\r)?\\n|\r")


def is_joined(text: str, record: Entry | Skipped | None) -> bool:
    """Whether a known_hosts line holds entries that were meant to be on lines of their own.

    `record` is the line as ssh parses it. If that is an Entry, a second key may be in its comment.
    If it is None, the line is a comment, which counts only if it is ssh-keyscan's and has a key in
    it. If ssh skips the line, it may have two keys, or a newline that is spelt with a backslash.
    """
    if isinstance(record, Entry):
        return bool(record.comment and KEY_START.search(record.comment))
    if record is None:
        return bool(KEYSCAN_COMMENT.match(text.lstrip()) and KEY_START.search(text))
    return record.cause is Cause.JOINED or _split_at_spelt_newlines(text) is not None


def split_joined(text: str) -> list[str] | None:
    """Return the separate lines that a joined line was made from.

    Return None if sshart would have to guess where one ends. In `web KEY notedb KEY`, nothing
    shows where the comment stops and the next host's name starts.
    """
    pieces = (
        _split_at_spelt_newlines(text) or _split_keyscan_output(text) or _split_glued_entries(text)
    )
    if pieces is None:
        return None
    lines = []
    for piece in pieces:
        # The last of several glued entries may still end in a spelt newline.
        lines += _split_at_spelt_newlines(piece) or [piece]
    # A piece may come from an appended file that had a byte-order mark, or was in UTF-16.
    return [plain_line(line) for line in lines]


def _split_at_spelt_newlines(text: str) -> list[str] | None:
    r"""Split the text at each CR, and at each backslash and `n` that was meant as a newline.

    bash's `echo "web KEY\ndb KEY"` writes such a line. Return None if the text has neither, or if
    the pieces are not well-formed lines.
    """
    pieces = [piece.strip() for piece in _SPELT_NEWLINE.split(text)]
    return _if_well_formed(list(filter(None, pieces))) if len(pieces) > 1 else None


def _split_keyscan_output(text: str) -> list[str] | None:
    """Split ssh-keyscan's output that has lost its newlines, as `echo $(ssh-keyscan web)` does.

    `# web:22 SSH-2.0-OpenSSH_9.2 web KEY` becomes the comment and `web KEY`. The server's banner
    may be any text, but the comment names the host, and that shows where the entry starts.
    Return None if there is no such comment, or if an entry is not for its comment's host.
    """
    comments = list(KEYSCAN_COMMENT.finditer(text))
    if not comments:
        return None
    starts = [comment.start() for comment in comments]
    pieces = [text[: starts[0]].strip()]
    for comment, end in zip(comments, [*starts[1:], len(text)], strict=True):
        part = text[comment.start() : end].strip()
        key = KEY_START.search(part)
        if key is None:
            pieces.append(part)
            continue
        # The comment's groups are the host and the port, which give `web` or `[web]:2222`.
        name = lookup_name(comment[1], int(comment[2]))
        before_key = part[: key.start()].rstrip()
        # The host field is the name, perhaps glued to the banner, or a word such as its hash.
        hosts = name if before_key.endswith(name) else before_key.split()[-1]
        if not names_host(hosts, name):
            return None
        entry_start = len(before_key) - len(hosts)
        pieces += [part[:entry_start].strip(), part[entry_start:]]
    return _if_well_formed([piece for piece in pieces if piece])


def _if_well_formed(pieces: list[str]) -> list[str] | None:
    """Return the pieces of a split line if the split has worked, and otherwise None.

    It has worked if each piece is an entry with one key or a comment with no key, and at least one
    is an entry.
    """
    records = [parse_line(piece, "", 0) for piece in pieces]
    for piece, record in zip(pieces, records, strict=True):
        # The record is None for a comment, and Skipped for a line that ssh cannot read.
        most_keys = 1 if record else 0
        if isinstance(record, Skipped) or len(KEY_START.findall(piece)) > most_keys:
            return None
    return pieces if any(records) else None


def _split_glued_entries(text: str) -> list[str] | None:
    """Split a line in which one entry runs straight into the next, with nothing between them.

    Appending to a file that has no final newline gives `web TYPE AAAA...y8edb TYPE AAAA...`. The
    cut is made where the first key's base64 ends, here before `db`. Return None if any cut would be
    a guess, or if the line is a comment.
    """
    # KEY_START matches a key's type and the space after it. Its group 1 is the type.
    cuts = [0]
    for this, following in pairwise(KEY_START.finditer(text)):
        # This holds the base64 of one key, any comment, and the next entry's host field.
        between = text[this.end() : following.start()]
        length = _key_length(this[1], between)
        if length is None or _SPELT_NEWLINE.search(between):
            return None
        if between[length : length + 1] in (" ", "\t"):
            # The key has a comment. Where that ends is clear only if the next name is hashed.
            # After a `#`, the next entry may have been commented out on purpose.
            hashed_name = _GLUED_HASH.search(between[-_GLUED_HASH_REACH:])
            if hashed_name is None or "#" in between:
                return None
            length = len(between) - len(hashed_name[0])
        cuts.append(this.end() + length)
    if len(cuts) < 2 or text.lstrip().startswith("#"):
        return None
    return [text[start:end].strip() for start, end in pairwise([*cuts, len(text)])]


def _key_length(type_name: str, text: str) -> int | None:
    """Return how many characters at the start of the text are the base64 of a key of this type.

    A host name that is glued to the key may look like more base64, so ever shorter lengths are
    tried, four characters at a time, until one parses. Return None if none does.
    """
    encoded = re.match(r"[A-Za-z0-9+/]*={0,2}", text)
    longest = encoded.end() // 4 * 4 if encoded else 0
    # _MAX_GLUED is longer than any host name, so the key cannot end further back.
    for length in range(longest, max(0, longest - _MAX_GLUED), -4):
        try:
            read_key(type_name, text[:length])
        except KeyFormatError:
            continue
        return length
    return None


def joined_entries(document: Document) -> Iterator[Entry]:
    """Yield the entries that splitting the file's joined lines would give.

    An audit looks for the names behind their hashes too, since --fix may restore these entries.
    """
    for number, record in enumerate(document.records, 1):
        # This only saves time: most lines are entries without a comment, and hold nothing more.
        if isinstance(record, Entry) and not record.comment:
            continue
        if is_joined(document.line(number), record):
            yield from entries_in(split_joined(document.line(number)) or [], document.name, number)
