"""Audit rules about known_hosts lines that ssh cannot read or never matches, and missing ones."""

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
    why_it_never_matches,
)
from sshart.remedy import Remedy
from sshart.text import tidy

_PRIVATE_KEY = re.compile("- ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY")
# A later line of a private key: base64, a header such as `Proc-Type: 4,ENCRYPTED`, or the END line.
_PRIVATE_KEY_ROW = re.compile(r"[A-Za-z0-9+/=]+|[\w-]+: .*|-+ ?END .*")
# This is added to the advice for a joined or misencoded line that is not safe to repair.
WITHHELD = "--fix leaves it, since that might change whom ssh trusts (--names helps with hashes)"
_ADVICE = {
    Cause.FINGERPRINT: "pin the host with `sshart check HOST --expect FINGERPRINT --pin`",
    Cause.ENCODED: "decode it, as `base64 -d` does",
}
# Host fields such as `web.example.org,192.0.2.1`, which ssh can always match. This only saves time.
_ORDINARY = re.compile(r"[A-Za-z0-9_.-]{1,255}(,[A-Za-z0-9_.-]{1,255})*")


def joined_lines(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each known_hosts line that holds several entries, after a lost newline.

    The message says what ssh makes of the line. --fix is offered only if the line can be split, and
    restoring its entries is safe.
    """
    for name, document in audited.known.documents.items():
        for number, record in enumerate(document.records, 1):
            # This only saves time: a second entry could only be in the first one's comment.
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
            # This is the plan of --fix: `lines` are repaired, and `withheld` are unsafe to repair.
            restoration = restorations(audited)[name]
            advice = "start each entry on a line of its own"
            if number in restoration.withheld:
                advice += f"; {WITHHELD}"
            # A repair may only mend the line's encoding, without splitting it.
            is_split = number in restoration.lines and JOINED in restoration.lines[number].rules
            action = Action(ActionKind.FIX, name) if is_split else NO_ACTION
            yield Finding(name, number, message, Remedy(advice), action)


def ssh1_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each entry in the format of SSH-1, which OpenSSH no longer reads."""
    for line in audited.skipped:
        if line.cause is Cause.SSH1:
            yield _skipped_finding(audited, line, "delete the line")


def missing_hosts(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each key with no host name before it, as when a .pub line is pasted.

    If the name seems to stand after the key, the advice is to move it. A line that holds several
    entries is left to the rule for joined lines.
    """
    for line in audited.skipped:
        if line.cause is not Cause.MISSING_HOST or is_joined(audited.text(line), line):
            continue
        if name_after_key(audited.text(line)):
            misplaced = line._replace(reason="the host's name stands after the key")
            yield _skipped_finding(audited, misplaced, "move the name to the start of the line")
        else:
            yield _skipped_finding(
                audited, line, "put the host's name before the key, or remove the line"
            )


def unreadable_lines(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each line that ssh skips, unless a more specific rule reports it.

    A pasted private key gets one finding for all its lines.
    """
    private_key_rows = _inside_private_keys(audited)
    for line in audited.skipped:
        text = audited.text(line)
        has_own_rule = line.cause in (Cause.SSH1, Cause.MISSING_HOST) or is_joined(text, line)
        if has_own_rule or line in private_key_rows:
            continue
        if _starts_private_key(audited, line):
            yield Finding(
                line.file,
                line.line,
                "ssh skips this line, and those after it: a private key was pasted here",
                Remedy("delete it, and replace that key if others could read this file"),
            )
        elif _is_for_a_newer_ssh(text):
            yield _skipped_finding(audited, line, "delete the line, unless a newer client uses it")
        else:
            yield _skipped_finding(
                audited, line, _ADVICE.get(line.cause, "correct the line, or remove it")
            )


def comment_out(audited: AuditedFiles, record: Entry | Skipped) -> Repair | None:
    """Return the repair that comments out a line which ssh cannot use.

    Return None if that would hide something that a person must see to: a revocation that does not
    work, a key that a newer ssh may read, a pasted private key, or several joined entries.
    """
    text = audited.text(record)
    if (
        _is_meant_to_revoke(text)
        or _is_for_a_newer_ssh(text)
        or _starts_private_key(audited, record)
    ):
        return None
    return None if is_joined(text, record) else Repair((f"# {text}",))


def _skipped_finding(audited: AuditedFiles, line: Skipped, advice: str) -> Finding:
    """Return the finding for a line that ssh skips, with the reason and this advice.

    If the line was meant to revoke a key, the finding warns that nothing is revoked, and its advice
    is the right syntax instead.
    """
    message = f"ssh skips this line: {line.reason}"
    if _is_meant_to_revoke(audited.text(line)):
        message, advice = f"{message}; so nothing is revoked", "write: @revoked * TYPE KEY"
    return Finding(line.file, line.line, message, Remedy(advice))


def _inside_private_keys(audited: AuditedFiles) -> set[Skipped]:
    """Return the skipped lines that continue a pasted private key, up to its END line.

    A private key then gets one finding, rather than one for each of its rows.
    """
    inside, is_in_key = set(), False
    for line in audited.skipped:
        text = tidy(audited.text(line))
        if is_in_key and _PRIVATE_KEY_ROW.fullmatch(text):
            inside.add(line)
            is_end_line = text.startswith("-")
            is_in_key = not is_end_line
        else:
            is_in_key = _starts_private_key(audited, line)
    return inside


def _starts_private_key(audited: AuditedFiles, line: Entry | Skipped) -> bool:
    """Whether a private key that was pasted into known_hosts starts at this line.

    If the file had no final newline, BEGIN lands on the line before, which ssh may still read:
    `web KEY note-----BEGIN OPENSSH PRIVATE KEY-----`. The key's first row then counts as its start.
    """
    if _PRIVATE_KEY.search(tidy(audited.text(line))):
        return True
    document, above = audited.known.documents[line.file], line.line - 1
    # If ssh skips the line above, that line is itself reported as the start.
    if above == 0 or isinstance(document.records[above - 1], Skipped):
        return False
    return bool(_PRIVATE_KEY.search(tidy(document.line(above))))


def _is_meant_to_revoke(text: str) -> bool:
    """Whether a line that does not work seems to be an attempt at a @revoked line.

    A misspelt marker, as in `@Revoke * KEY`, counts only in the first 20 characters, since further
    on it may be part of a comment such as `ann@review`. The exact marker counts anywhere, as in
    `web.example.org,192.0.2.1 @revoked KEY`.
    """
    return "@rev" in tidy(text)[:20].lower() or "@revoked" in text


def _is_for_a_newer_ssh(text: str) -> bool:
    """Whether the line has a well-formed key of an unknown type, which a newer ssh may read."""
    without_marker = re.sub(r"^@\S+\s+", "", tidy(text))
    _, after_hosts = next_field(without_marker)
    return is_foreign_key(after_hosts)


class _UnmatchableField(NamedTuple):
    """Why ssh never matches a host field, or some of its names."""

    cause: str
    advice: str
    # The names at fault, if the line has sound ones too. Empty if the whole line matches nothing.
    names: tuple[str, ...] = ()


def never_matches(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each entry that ssh can read, but that no host ever matches.

    Examples are `web:2222 KEY`, and a certificate that is pinned like a plain key. If only some of
    a line's names are at fault, the remedy removes just those, unless the line is a revocation.
    """
    for entry in audited.entries:
        if entry.key.certificate and not entry.marker:
            yield Finding(
                entry.file,
                entry.line,
                "ssh never matches a certificate here; the line only makes every key look changed",
                Remedy(f"pin the plain key, or its CA on a {AUTHORITY} line"),
            )
        # _ORDINARY only saves time: it matches the host fields that are surely sound.
        elif not _ORDINARY.fullmatch(entry.hosts) and (fault := _why_unmatchable(audited, entry)):
            # `fault.names` is empty if the whole line is at fault.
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
    """Return the repair that comments out a line whose host field can match no host at all.

    Return None if some name on the line works, or if a person must see to the line.
    """
    fault = _why_unmatchable(audited, entry)
    # `fault.names` is empty if the whole line is at fault, and not just some of its names.
    return comment_out(audited, entry) if fault and not fault.names else None


def _why_unmatchable(audited: AuditedFiles, entry: Entry) -> _UnmatchableField | None:
    """Return why ssh never matches the entry's host field or some of its names, or None if it may.

    The causes are a malformed hash, an overlong name, a field with only negations, and a name that
    ssh never looks up, such as `web:2222`. That last is no fault if it is a HostKeyAlias.
    """
    if is_hashed(entry.hosts):
        # A hash whose name has been found is sound, and need not be parsed.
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
        if (fault := why_it_never_matches(name)) and not audited.context.is_alias(name)
    }
    if not faults:
        return None
    cause, advice = next(iter(faults.values()))
    return _UnmatchableField(cause, advice, tuple(faults) if len(faults) < len(patterns) else ())


def missing_entries(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each host of the inventory (--names) that has no key or CA in the files.

    Nothing is reported if none of the audited files is known_hosts.
    """
    if not audited.hosts_files:
        return
    for wanted in audited.context.inventory():
        # `names` are all that ssh tries for the host, such as `[web]:2222` and then `web`.
        if not any(map(audited.known.trusting, wanted.names)):
            yield Finding(
                wanted.file,
                wanted.line,
                f"{wanted.names[0]} has no entry",
                Remedy(f"if it is gone, remove it from the list; else {VERIFY}"),
                wanted.pin,
                hosts=tuple(wanted.names[:1]),
            )
