"""Rules about files, and about lines that ssh cannot read."""

import re
import shlex
import stat
from collections.abc import Iterator
from itertools import pairwise

from sshart.audit.findings import Finding
from sshart.audit.survey import Survey, finding
from sshart.causes import Cause
from sshart.errors import KeyFormatError
from sshart.keys.damage import KEY_START, is_foreign_key
from sshart.keys.lines import next_field, read_key
from sshart.known_hosts.lines import Skipped
from sshart.text import tidy

# How far into what looks like base64 a glued host name may reach.
_MAX_GLUED = 256


def file_problems(survey: Survey) -> Iterator[Finding]:
    for document in survey.documents:
        if document.misencoded:
            remedy = "save it as UTF-8 without a byte-order mark; --fix does that"
            yield Finding(
                "file-encoding", document.name, 1, document.misencoded, remedy, is_about_file=True
            )
        if document.mode and document.mode & (stat.S_IWGRP | stat.S_IWOTH):
            who = "anyone" if document.mode & stat.S_IWOTH else "its group"
            message = f"{who} can write this file (mode {document.mode:o}), and ssh still trusts it"
            remedy = f"chmod go-w {shlex.quote(document.name)}"
            yield Finding("file-permissions", document.name, 1, message, remedy, is_about_file=True)


_SKIPPED_RULES = {
    Cause.SSH1: ("ssh1-key", "delete the line"),
    Cause.MISSING_HOST: ("missing-host", "put the host's name before the key, or delete the line"),
}


def skipped_lines(survey: Survey) -> Iterator[Finding]:
    in_private_key = False
    for line in survey.skipped:
        text = tidy(survey.text(line))
        if re.match("-+ ?BEGIN .*PRIVATE KEY", text[:80]):
            in_private_key = True
            message = "ssh skips this line, and those after it: a private key was pasted here"
            remedy = "delete it, and replace that key if others could read this file"
            yield finding("unreadable-line", line, message, remedy)
        elif in_private_key and re.fullmatch(r"[A-Za-z0-9+/=]+|[\w-]+: .*|-+ ?END .*", text):
            in_private_key = not text.startswith("-")
        else:
            in_private_key = False
            yield _skipped(survey, line, text)
    for entry in survey.entries:
        if entry.comment and KEY_START.search(entry.comment):
            message = "ssh reads the first entry on this line, and takes the next for a comment"
            yield _joined(survey, Skipped(entry.file, entry.line, Cause.JOINED, ""), message)


def _skipped(survey: Survey, line: Skipped, text: str) -> Finding:
    message = f"ssh skips this line: {line.reason}"
    if line.cause is Cause.JOINED:
        return _joined(survey, line, message)
    rule, remedy = _SKIPPED_RULES.get(line.cause, ("unreadable-line", "correct or delete the line"))
    if survey.is_meant_to_revoke(line):
        return finding(
            rule, line, f"{message}; so nothing is revoked", "write: @revoked * TYPE KEY"
        )
    if is_foreign_key(next_field(re.sub(r"^@\S+\s+", "", text))[1]):
        return finding(rule, line, message, "delete the line, unless a newer client uses it")
    remedy += "; --fix comments it out"
    return finding(rule, line, message, remedy, repair=survey.commented_out(line))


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
            # A comment runs into the next name, and only a hash glued to it shows where.
            start = re.search(r"(?<=\S)\|1\|\S++ $", between[-256:])
            if start is None or "#" in between:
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
