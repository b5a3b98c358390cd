"""Audit rules about a whole file: its encoding, its permissions, and whether it has any key."""

import stat
from collections.abc import Iterator

from sshart.audit.actions import NO_ACTION, VERIFY, Action, ActionKind
from sshart.audit.audited_files import AuditedFiles
from sshart.audit.findings import Finding
from sshart.audit.joined import is_joined
from sshart.audit.key_file_rules import SAVE_AS_UTF8
from sshart.audit.line_rules import WITHHELD
from sshart.audit.restoring import restorations
from sshart.keys.damage import KEYSCAN_COMMENT
from sshart.known_hosts.document import Document
from sshart.known_hosts.kind import Kind, has_ssh_own_name
from sshart.remedy import Remedy, as_argument


def file_encoding(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each file whose encoding hides lines from OpenSSH.

    That is a known_hosts file in UTF-16, with a byte-order mark or the like, or a key file that is
    still in base64. --fix is offered for the first sort, unless none of its repairs is safe.
    """
    for document in audited.hosts_files:
        # Only a misencoded file has a `recoding`.
        if document.recoding:
            # This is the plan of --fix: `lines` are repaired, and `withheld` are unsafe to repair.
            restoration = restorations(audited)[document.name]
            advice, action = SAVE_AS_UTF8, Action(ActionKind.FIX, document.name)
            if restoration.withheld and not restoration.lines:
                advice, action = f"{advice}; {WITHHELD}", NO_ACTION
            yield _file_finding(document, document.recoding.cause, advice)._replace(action=action)
    for document in audited.contents.documents:
        is_base64 = audited.kinds[document.name] is Kind.BASE64
        if is_base64 and _is_read_undecoded(audited, document.name):
            message = "this is still in base64, so OpenSSH finds no key in it"
            yield _file_finding(document, message, "decode it, as `base64 -d` does")


def file_permissions(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each known_hosts or authorized_keys file that other users can write."""
    for document in audited.documents:
        kind, mode = audited.kinds[document.name], document.mode or 0
        if not mode & (stat.S_IWGRP | stat.S_IWOTH):
            continue
        if kind.is_audited_as_known_hosts or kind is Kind.AUTHORIZED_KEYS:
            who = "anyone" if mode & stat.S_IWOTH else "its group"
            effect = "sshd may refuse it" if kind is Kind.AUTHORIZED_KEYS else "ssh still trusts it"
            message = f"{who} can write this file (mode {mode:o}), and {effect}"
            chmod = ["chmod", "go-w", as_argument(document.name)]
            finding = _file_finding(document, message, "let only its owner write it")
            yield finding.running("change its mode", chmod)


def files_without_entries(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each file that the user named, and in which there is nothing to audit.

    An empty file, as a failed ssh-keyscan leaves, must not pass for a sound one. A file with
    damaged lines is left to the rules for those. If no file was named, ssh's own files are being
    audited, and they may well be empty.
    """
    if not audited.context.named_files:
        return
    contents = audited.contents
    with_content = {entry.file for entry in (*audited.entries, *contents.keys_outside_known_hosts)}
    with_content |= {line.file for line in (*audited.skipped, *contents.damage_outside_known_hosts)}
    with_content |= contents.revocation_lists.keys()
    # A file with a key file embedded in it, such as a Kubernetes Secret, is not empty either.
    with_content |= {origin.file for origin in contents.origins.values()}
    for document in contents.documents:
        kind = audited.kinds[document.name]
        # A base64 file is checked through its decoded text, which is a document of its own.
        if document.name in with_content or kind is Kind.BASE64:
            continue
        if not kind.is_audited_as_known_hosts:
            message = "no SSH key was found here, so nothing was checked"
            yield _file_finding(
                document, message, "check that this is the right file, and that it is whole"
            )
            continue
        # Entries that have run into a comment of ssh-keyscan's are reported as joined lines.
        if any(is_joined(line, None) for line in document.as_meant.lines):
            continue
        message = "this file has no entry, so ssh knows no host from it"
        if KEYSCAN_COMMENT.match(document.as_meant.text):
            message += "; it has only the comments of an ssh-keyscan that got no key"
        yield _file_finding(document, message, f"pin its hosts: {VERIFY}")


def _is_read_undecoded(audited: AuditedFiles, name: str) -> bool:
    """Whether OpenSSH would be given this base64 file as it is, with nothing to decode it first.

    Base64 is no mistake in a file such as `hosts.b64`, which is meant to be decoded. It is a
    mistake in a file that has one of OpenSSH's own names, such as `known_hosts`, or that ssh is set
    to read, and in an embedded value that is still base64 once it has been unpacked.
    """
    if name in audited.contents.origins:
        return True
    is_sshd_own_name = name.endswith(("authorized_keys", "authorized_keys2"))
    # If the user named no files, the audit is of those that ssh is set to read.
    return has_ssh_own_name(name) or is_sshd_own_name or not audited.context.named_files


def _file_finding(document: Document, message: str, advice: str) -> Finding:
    """Return a finding about a whole file, which is reported at its line 1."""
    return Finding(document.name, 1, message, Remedy(advice), is_about_file=True)
