"""Rules about a file as a whole: its encoding, its permissions, and whether it has any key."""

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
    """Files whose encoding hides lines from ssh."""
    for document in audited.hosts_files:
        if document.recoding:
            restoration = restorations(audited)[document.name]
            advice, action = SAVE_AS_UTF8, Action(ActionKind.FIX, document.name)
            if restoration.withheld and not restoration.lines:
                advice, action = f"{advice}; {WITHHELD}", NO_ACTION
            yield _about(document, document.recoding.cause, advice)._replace(action=action)
    for document in audited.contents.documents:
        if audited.kinds[document.name] is Kind.BASE64 and _is_used_as_it_is(
            audited, document.name
        ):
            message = "this is still in base64, so OpenSSH finds no key in it"
            yield _about(document, message, "decode it, as `base64 -d` does")


def file_permissions(audited: AuditedFiles) -> Iterator[Finding]:
    """known_hosts and authorized_keys files that others can write."""
    for document in audited.documents:
        kind, mode = audited.kinds[document.name], document.mode or 0
        if not mode & (stat.S_IWGRP | stat.S_IWOTH):
            continue
        if kind.is_audited_as_known_hosts or kind is Kind.AUTHORIZED_KEYS:
            who = "anyone" if mode & stat.S_IWOTH else "its group"
            effect = "sshd may refuse it" if kind is Kind.AUTHORIZED_KEYS else "ssh still trusts it"
            message = f"{who} can write this file (mode {mode:o}), and {effect}"
            chmod = ["chmod", "go-w", as_argument(document.name)]
            finding = _about(document, message, "let only its owner write it")
            yield finding.running("change its mode", chmod)


def files_without_entries(audited: AuditedFiles) -> Iterator[Finding]:
    """Named files in which nothing was found to audit. ssh's own files may well be empty."""
    if not audited.context.named_files:
        return
    contents = audited.contents
    with_content = {entry.file for entry in (*audited.entries, *contents.loose_keys)}
    with_content |= {line.file for line in (*audited.skipped, *contents.loose_damage)}
    with_content |= contents.revocation_lists.keys()
    with_content |= {origin.file for origin in contents.origins.values()}
    for document in contents.documents:
        kind = audited.kinds[document.name]
        if document.name in with_content or kind is Kind.BASE64:
            continue
        if not kind.is_audited_as_known_hosts:
            message = "no SSH key was found here, so nothing was checked"
            yield _about(
                document, message, "check that this is the right file, and that it is whole"
            )
            continue
        if any(is_joined(line, None) for line in document.as_meant.lines):
            continue
        message = "this file has no entry, so ssh knows no host from it"
        if KEYSCAN_COMMENT.match(document.as_meant.text):
            message += "; it has only the comments of an ssh-keyscan that got no key"
        yield _about(document, message, f"pin its hosts: {VERIFY}")


def _is_used_as_it_is(audited: AuditedFiles, name: str) -> bool:
    """Whether the file stands where OpenSSH would read it without anything decoding it."""
    if name in audited.contents.origins:
        return True
    is_sshd_own_name = name.endswith(("authorized_keys", "authorized_keys2"))
    return has_ssh_own_name(name) or is_sshd_own_name or not audited.context.named_files


def _about(document: Document, message: str, advice: str) -> Finding:
    return Finding(document.name, 1, message, Remedy(advice), is_about_file=True)
