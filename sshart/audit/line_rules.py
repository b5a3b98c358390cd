"""Rules about the lines of known_hosts that ssh cannot read or never matches, or that it lacks."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from sshart.audit.actions import NO_ACTION, VERIFY, Action, ActionKind
from sshart.audit.audited_files import AuditedFiles
from sshart.audit.findings import Finding, Repair
from sshart.audit.joined import is_joined
from sshart.audit.restoring import JOINED, restorations
from sshart.causes import Cause
from sshart.keys.damage import is_foreign_key
from sshart.keys.lines import next_field
from sshart.known_hosts.lines import AUTHORITY, REVOKED, Entry, Skipped, name_after_key
from sshart.known_hosts.names import (
    MAX_PATTERN,
    HashedName,
    has_overlong_pattern,
    is_hashed,
    why_never,
)
from sshart.remedy import Remedy
from sshart.text import tidy

_PRIVATE_KEY = re.compile("- ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY")
WITHHELD = "--fix leaves it, since that might change whom ssh trusts (--names helps with hashes)"
_ADVICE = {
    Cause.FINGERPRINT: "pin the host with `sshart check HOST --expect FINGERPRINT --pin`",
    Cause.ENCODED: "decode it, as `base64 -d` does",
}
# Names that need no closer look.
_ORDINARY = re.compile(r"[A-Za-z0-9_.-]{1,255}(,[A-Za-z0-9_.-]{1,255})*")


def joined_lines(audited: AuditedFiles) -> Iterator[Finding]:
    """Lines that hold several entries."""
    for name, document in audited.known.documents.items():
        for number, record in enumerate(document.records, 1):
            if isinstance(record, Entry) and not record.comment:
                continue
            if not is_joined(document.line(number), record):
                continue
            if isinstance(record, Skipped):
                message = f"ssh skips this line: {Cause.JOINED.value}"
            elif record:
                message = "ssh reads the first entry on this line, and takes the next for a comment"
            else:
                message = "ssh takes these entries for part of ssh-keyscan's comment"
            restoration, advice = (
                restorations(audited)[name],
                "start each entry on a line of its own",
            )
            if number in restoration.withheld:
                advice += f"; {WITHHELD}"
            is_split = number in restoration.lines and JOINED in restoration.lines[number][1]
            action = Action(ActionKind.FIX, name) if is_split else NO_ACTION
            yield Finding(name, number, message, Remedy(advice), action)


def ssh1_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Entries in the format of SSH-1."""
    for line in audited.skipped:
        if line.cause is Cause.SSH1:
            yield _skipped(audited, line, "delete the line")


def missing_hosts(audited: AuditedFiles) -> Iterator[Finding]:
    """Keys with no host name before them."""
    for line in audited.skipped:
        if line.cause is not Cause.MISSING_HOST or is_joined(audited.text(line), line):
            continue
        if name_after_key(audited.text(line)):
            misplaced = line._replace(reason="the host's name stands after the key")
            yield _skipped(audited, misplaced, "move the name to the start of the line")
        else:
            yield _skipped(audited, line, "put the host's name before the key, or remove the line")


def unreadable_lines(audited: AuditedFiles) -> Iterator[Finding]:
    """The skipped lines that no other rule explains."""
    inside = _inside_private_keys(audited)
    for line in audited.skipped:
        text = audited.text(line)
        has_own_rule = line.cause in (Cause.SSH1, Cause.MISSING_HOST) or is_joined(text, line)
        if has_own_rule or line in inside:
            continue
        if _starts_private_key(audited, line):
            yield Finding(
                line.file,
                line.line,
                "ssh skips this line, and those after it: a private key was pasted here",
                Remedy("delete it, and replace that key if others could read this file"),
            )
        elif _is_for_a_newer_ssh(text):
            yield _skipped(audited, line, "delete the line, unless a newer client uses it")
        else:
            yield _skipped(audited, line, _ADVICE.get(line.cause, "correct the line, or remove it"))


def comment_out(audited: AuditedFiles, record: Entry | Skipped) -> Repair | None:
    """Comment out a dead line, unless that would hide something that a person must see to."""
    text = audited.text(record)
    if (
        _is_meant_to_revoke(text)
        or _is_for_a_newer_ssh(text)
        or _starts_private_key(audited, record)
    ):
        return None
    return None if is_joined(text, record) else Repair((f"# {text}",))


def _skipped(audited: AuditedFiles, line: Skipped, advice: str) -> Finding:
    message = f"ssh skips this line: {line.reason}"
    if _is_meant_to_revoke(audited.text(line)):
        message, advice = f"{message}; so nothing is revoked", "write: @revoked * TYPE KEY"
    return Finding(line.file, line.line, message, Remedy(advice))


def _inside_private_keys(audited: AuditedFiles) -> set[Skipped]:
    inside, is_open = set(), False
    for line in audited.skipped:
        text = tidy(audited.text(line))
        if is_open and re.fullmatch(r"[A-Za-z0-9+/=]+|[\w-]+: .*|-+ ?END .*", text):
            inside.add(line)
            is_open = not text.startswith("-")
        else:
            is_open = _starts_private_key(audited, line)
    return inside


def _starts_private_key(audited: AuditedFiles, line: Entry | Skipped) -> bool:
    """Pasted where there was no final newline, its first line may hide in a comment."""
    document, above = audited.known.documents[line.file], line.line - 1
    is_read = above and not isinstance(document.records[above - 1], Skipped)
    hidden = document.line(above) if is_read else ""
    return any(_PRIVATE_KEY.search(tidy(text)) for text in (audited.text(line), hidden))


def _is_meant_to_revoke(text: str) -> bool:
    return "@rev" in tidy(text)[:20].lower() or "@revoked" in text


def _is_for_a_newer_ssh(text: str) -> bool:
    return is_foreign_key(next_field(re.sub(r"^@\S+\s+", "", tidy(text)))[1])


class _UnmatchableField(NamedTuple):
    """Why ssh never matches a host field, or some of its names."""

    cause: str
    advice: str
    # The names at fault, where the line has sound ones too.
    names: tuple[str, ...] = ()


def never_matches(audited: AuditedFiles) -> Iterator[Finding]:
    """Lines, and names on them, that no lookup by ssh can match."""
    for entry in audited.entries:
        if entry.key.certificate and not entry.marker:
            yield Finding(
                entry.file,
                entry.line,
                "ssh never matches a certificate here; the line only makes every key look changed",
                Remedy(f"pin the plain key, or its CA on a {AUTHORITY} line"),
            )
        elif not _ORDINARY.fullmatch(entry.hosts) and (fault := _unmatchable(audited, entry)):
            subject = "one of this line's names" if fault.names else "this line"
            action = NO_ACTION
            if fault.names and entry.marker != REVOKED:
                action = Action(ActionKind.REMOVE_NAMES, entry.file, fault.names)
            yield Finding(
                entry.file,
                entry.line,
                f"ssh never matches {subject}: {fault.cause}",
                Remedy(f"{fault.advice}, or remove {'that name' if fault.names else 'the line'}"),
                action,
            )


def drop_if_dead(audited: AuditedFiles, entry: Entry) -> Repair | None:
    """Comment out a line that can match no host at all."""
    fault = _unmatchable(audited, entry)
    return comment_out(audited, entry) if fault and not fault.names else None


def _unmatchable(audited: AuditedFiles, entry: Entry) -> _UnmatchableField | None:
    if is_hashed(entry.hosts):
        if audited.known.is_unnamed(entry) and not HashedName.parse(entry.hosts):
            return _UnmatchableField("the hashed name is malformed", "pin the host again")
        return None
    if has_overlong_pattern(entry.hosts):
        cause = f"a name here is longer than {MAX_PATTERN - 1:,} bytes"
        return _UnmatchableField(cause, "shorten it")
    patterns = audited.known.patterns(entry)
    if not patterns:
        cause = "negations only take names away, and none is left"
        return _UnmatchableField(cause, "add the names to match")
    faults = {
        name: fault
        for name in patterns
        if (fault := why_never(name)) and not audited.context.is_alias(name)
    }
    if not faults:
        return None
    cause, advice = next(iter(faults.values()))
    return _UnmatchableField(cause, advice, tuple(faults) if len(faults) < len(patterns) else ())


def missing_entries(audited: AuditedFiles) -> Iterator[Finding]:
    """Hosts of the inventory for which the files have no key."""
    if not audited.hosts_files:
        return
    for wanted in audited.context.inventory():
        if not any(map(audited.known.trusting, wanted.names)):
            yield Finding(
                wanted.file,
                wanted.line,
                f"{wanted.names[0]} has no entry",
                Remedy(f"if it is gone, remove it from the list; else {VERIFY}"),
                wanted.pin,
                hosts=tuple(wanted.names[:1]),
            )
