"""Audit rules about authorized_keys, certificates, and the other files that are not known_hosts."""

from collections.abc import Hashable, Iterator

from sshart.audit.audited_files import AuditedFiles
from sshart.audit.findings import Finding, Related, Severity
from sshart.causes import Cause
from sshart.keys.authorized_keys import AuthorizedKey
from sshart.keys.damage import KEY_START
from sshart.keys.key import format_time
from sshart.keys.key_options import KeyOption, expiry_time, has_dead_client_pattern
from sshart.known_hosts.kind import Kind
from sshart.known_hosts.lines import Entry, Skipped
from sshart.remedy import Remedy, as_argument
from sshart.trust.judge import expiry

SAVE_AS_UTF8 = "save the file as UTF-8 without a byte-order mark"
_ADVICE = {
    Cause.UTF16: SAVE_AS_UTF8,
    Cause.BYTE_ORDER_MARK: SAVE_AS_UTF8,
    Cause.WRAPPED: "put the whole key on one line",
    Cause.KEY_BLOCK: "write the key on one line, as `ssh-keygen -i -f FILE` prints it",
    Cause.PASTED_PRIVATE_KEY: "put its public key here, and replace it if others could read it",
    Cause.FINGERPRINT: "put the whole public key here",
    Cause.JOINED: "start each key on a line of its own",
    Cause.BAD_OPTION: "correct the options",
    Cause.NO_KEY: "start the line with #, or remove it",
    Cause.MALFORMED_VALUE: "indent it evenly, with plain spaces",
    Cause.ENCODED: "encode the file again",
    Cause.ENCRYPTED_VALUE: "decrypt it, and pipe the result to `sshart audit -`",
}
_OF_ENCODING = (Cause.UTF16, Cause.BYTE_ORDER_MARK)
# These causes have rules of their own, so `damaged_keys` does not report them again.
_OWN_RULES = (Cause.BAD_OPTION, Cause.JOINED, *_OF_ENCODING)


def damaged_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each line outside known_hosts that ought to give a key, and does not.

    Bad options, joined lines and wrong encodings are left to their own rules. A certificate in
    authorized_keys is reported here too, since sshd never matches one there.
    """
    for line in audited.contents.damage_outside_known_hosts:
        if line.cause not in _OWN_RULES:
            yield _damage_finding(audited, line)
    for file, authorized in _authorized_lines(audited):
        if authorized.key.certificate:
            yield Finding(
                file,
                authorized.line,
                "sshd passes over this line: it never matches a certificate here",
                Remedy("put the plain key here, or the CA's key with the option cert-authority"),
            )


def bad_options(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each authorized_keys line that sshd skips because of a bad option."""
    for line in audited.contents.damage_outside_known_hosts:
        if line.cause is Cause.BAD_OPTION:
            yield _damage_finding(audited, line)


def misencoded_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding wherever UTF-16 or a byte-order mark hides a key outside known_hosts."""
    for line in audited.contents.damage_outside_known_hosts:
        if line.cause in _OF_ENCODING:
            yield _damage_finding(audited, line)


def joined_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each line of an authorized_keys or .pub file that holds several keys.

    Depending on where the newline was lost, sshd either skips the line, or reads the first key and
    takes the rest for its comment.
    """
    for line in audited.contents.damage_outside_known_hosts:
        if line.cause is Cause.JOINED:
            yield _damage_finding(audited, line)
    message = "sshd reads the first key on this line, and takes the next for a comment"
    for file, lines in audited.contents.authorized.items():
        for authorized in lines:
            if KEY_START.search(authorized.comment):
                yield Finding(file, authorized.line, message, Remedy(_ADVICE[Cause.JOINED]))


def dead_client_patterns(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each authorized_keys line whose from= has a pattern that fits no client.

    In `from="10.0.0.1, 10.0.0.2"`, the space is part of the second pattern, so that never matches.
    """
    for file, authorized in _authorized_lines(audited):
        if has_dead_client_pattern(authorized.options):
            yield Finding(
                file,
                authorized.line,
                "sshd never matches one of the patterns in from",
                Remedy("join them with commas and no spaces, and write a range as 10.0.0.0/8"),
            )


def expired_entries(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each authorized_keys line whose expiry-time has passed."""
    for file, authorized in _authorized_lines(audited):
        end = expiry_time(authorized.options)
        if end and end < audited.context.now:
            message = f"sshd passes over this line: it expired on {format_time(int(end))}"
            yield Finding(
                file, authorized.line, message, Remedy("remove it, or extend its expiry-time")
            )


def authorized_twice(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each authorized_keys line that an earlier line makes needless.

    The earlier line must have the same key, and either the same options or none. sshd takes the
    first line that fits, so `from="b" KEY` still matters after `from="a" KEY`.
    """
    first_lines: dict[Hashable, int] = {}
    for file, (number, options, key, _) in _authorized_lines(audited):
        first = first_lines.setdefault((file, key, options), number)
        # `cert-authority KEY` lets certificates in, which an earlier bare `KEY` does not.
        if KeyOption("cert-authority") not in options:
            first = min(first, first_lines.get((file, key, ()), first))
        if first < number:
            yield Finding(
                file,
                number,
                "this line adds nothing: sshd already accepts this key",
                Remedy("delete the line"),
                related=(Related(file, first, "first given here"),),
            )


def certificates_out_of_date(audited: AuditedFiles) -> Iterator[Finding]:
    """Yield a finding for each certificate in a file that has expired, soon will, or has not begun.

    One that has expired is an error. Certificates that servers show are checked in live_rules.py.
    """
    now, within = audited.context.now, audited.context.expires_within
    for entry in audited.contents.keys_outside_known_hosts:
        certificate = entry.key.certificate
        # sshd never matches a certificate in authorized_keys, which `damaged_keys` reports.
        if certificate is None or audited.kinds[entry.file] is Kind.AUTHORIZED_KEYS:
            continue
        program = "ssh" if certificate.kind == "host" else "sshd"
        subject = f"this {certificate.kind} certificate"
        # This is "expires on DATE" or "expired on DATE", or None if the end is not near.
        # `within` is the user's own limit for "near", in seconds, or None for the default.
        when = expiry(entry.key, now, within)
        if certificate.valid_after > now:
            start = format_time(certificate.valid_after)
            yield _renewal_finding(
                entry, f"{subject} is not valid until {start}; {program} refuses it"
            )
        elif certificate.valid_before <= now:
            refused = _renewal_finding(entry, f"{subject} {when}; {program} refuses it")
            yield refused._replace(severity=Severity.ERROR)
        # Users' certificates often last only hours, so they get a warning only if one is asked for.
        elif when and (certificate.kind == "host" or within is not None):
            yield _renewal_finding(entry, f"{subject} {when}; from then on {program} refuses it")


def _renewal_finding(entry: Entry, message: str) -> Finding:
    """Return a finding that advises a new certificate, with a command that shows the old one."""
    show = ("sshart", "show", "-L", as_argument(entry.file))
    remedy = Remedy("have the CA issue a new one", show, "see its names and its CA")
    return Finding(entry.file, entry.line, message, remedy)


def _damage_finding(audited: AuditedFiles, line: Skipped) -> Finding:
    """Return the finding for an unusable line outside known_hosts, with advice for its cause."""
    is_for_sshd = audited.kinds[line.file] is Kind.AUTHORIZED_KEYS
    effect = "sshd passes over this line" if is_for_sshd else "this key cannot be read"
    advice = _ADVICE.get(line.cause, "copy the key again")
    return Finding(line.file, line.line, f"{effect}: {line.reason}", Remedy(advice))


def _authorized_lines(audited: AuditedFiles) -> Iterator[tuple[str, AuthorizedKey]]:
    """Yield each parsed line of the authorized_keys files, with its file's name.

    .pub files are parsed in the same way, but are left out here, since they are not for sshd.
    """
    for file, lines in audited.contents.authorized.items():
        if audited.kinds[file] is Kind.AUTHORIZED_KEYS:
            yield from ((file, line) for line in lines)
