"""Rules about files, and about lines that ssh cannot read."""

import re
import shlex
import stat
from collections.abc import Iterator
from itertools import pairwise

from sshart.audit.findings import Finding
from sshart.audit.survey import Survey, finding
from sshart.errors import KeyFormatError
from sshart.keys.damage import JOINED, KEY_START, SSH1, is_foreign_key
from sshart.keys.lines import next_field, read_key
from sshart.known_hosts.lines import MISSING_HOST, Skipped

# How far into what looks like base64 a glued host name may reach.
_MAX_GLUED = 256


def file_problems(survey: Survey) -> Iterator[Finding]:
    for document in survey.documents:
        if document.misencoded:
            remedy = "save it as UTF-8 without a byte-order mark; --fix does that"
            yield Finding("file-encoding", document.name, 1, document.misencoded, remedy)
        if document.mode and document.mode & (stat.S_IWGRP | stat.S_IWOTH):
            who = "anyone" if document.mode & stat.S_IWOTH else "its group"
            message = f"{who} can write this file (mode {document.mode:o}), and ssh still trusts it"
            remedy = f"chmod go-w {shlex.quote(document.name)}"
            yield Finding("file-permissions", document.name, 1, message, remedy)


def skipped_lines(survey: Survey) -> Iterator[Finding]:
    for line in survey.skipped:
        message = f"ssh skips this line: {line.cause}"
        if line.cause == JOINED:
            yield _joined(survey, line, message)
        elif line.cause == SSH1:
            remedy = "delete the line; --fix comments it out"
            yield finding("ssh1-key", line, message, remedy, repair=survey.commented_out(line))
        elif line.cause == MISSING_HOST:
            remedy = "put the host's name before the key, or delete the line"
            yield finding("missing-host", line, message, remedy, repair=survey.commented_out(line))
        elif is_foreign_key(next_field(re.sub(r"^\s*(@\S+\s+)?", "", survey.text(line)))[1]):
            remedy = "delete the line, unless another or a newer client uses it"
            yield finding("unreadable-line", line, message, remedy)
        else:
            remedy = "correct or delete the line; --fix comments it out"
            yield finding(
                "unreadable-line", line, message, remedy, repair=survey.commented_out(line)
            )
    for entry in survey.entries:
        if entry.comment and KEY_START.search(entry.comment):
            message = "ssh reads the first entry on this line, and takes the next for a comment"
            yield _joined(survey, Skipped(entry.file, entry.line, JOINED), message)


def _joined(survey: Survey, line: Skipped, message: str) -> Finding:
    pieces = _split_joined(survey.text(line))
    remedy = "start each entry on a line of its own" + ("; --fix does that" if pieces else "")
    return finding("joined-lines", line, message, remedy, repair=pieces)


def _split_joined(text: str) -> tuple[str, ...] | None:
    """The entries of a line, or None if where one ends would be a guess."""
    cuts = [0]
    for this, following in pairwise(KEY_START.finditer(text)):
        between = text[this.end() : following.start()]
        length = _key_length(this[1], between)
        if length is None:
            return None
        if between[length : length + 1] in (" ", "\t"):
            # A comment runs into the next name, and only a marker or a hash shows where.
            start = re.search(
                r"(@revoked |@cert-authority )\s*\S+\s+$|\|1\|\S+\s+$", between[-1024:]
            )
            if start is None:
                return None
            length = len(between) - len(start[0])
        cuts.append(this.end() + length)
    if len(cuts) < 2:
        return None
    return tuple(text[start:end].strip() for start, end in pairwise([*cuts, len(text)]))


def _key_length(type_name: str, text: str) -> int | None:
    encoded = re.match(r"[A-Za-z0-9+/]*={0,2}", text)
    longest = encoded.end() // 4 * 4 if encoded else 0
    for length in range(longest, max(0, longest - _MAX_GLUED), -4):
        try:
            read_key(type_name, text[:length])
        except KeyFormatError:
            continue
        return length
    return None
