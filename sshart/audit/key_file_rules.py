"""Rules about authorized_keys, certificates, and the other files that are not known_hosts."""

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
_OWN_RULES = (Cause.BAD_OPTION, Cause.JOINED, *_OF_ENCODING)


def damaged_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Lines that give no key, or none that sshd would use."""
    for line in audited.contents.loose_damage:
        if line.cause not in _OWN_RULES:
            yield _damaged(audited, line)
    for file, authorized in _authorized(audited):
        if authorized.key.certificate:
            yield Finding(
                file,
                authorized.line,
                "sshd passes over this line: it never matches a certificate here",
                Remedy("put the plain key here, or the CA's key with the option cert-authority"),
            )


def bad_options(audited: AuditedFiles) -> Iterator[Finding]:
    """Lines of authorized_keys whose options let nobody in."""
    for line in audited.contents.loose_damage:
        if line.cause is Cause.BAD_OPTION:
            yield _damaged(audited, line)


def misencoded_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Lines of authorized_keys that their encoding hides from sshd."""
    for line in audited.contents.loose_damage:
        if line.cause in _OF_ENCODING:
            yield _damaged(audited, line)


def joined_keys(audited: AuditedFiles) -> Iterator[Finding]:
    """Lines of authorized_keys that hold several keys."""
    for line in audited.contents.loose_damage:
        if line.cause is Cause.JOINED:
            yield _damaged(audited, line)
    message = "sshd reads the first key on this line, and takes the next for a comment"
    for file, lines in audited.contents.authorized.items():
        for authorized in lines:
            if KEY_START.search(authorized.comment):
                yield Finding(file, authorized.line, message, Remedy(_ADVICE[Cause.JOINED]))


def dead_client_patterns(audited: AuditedFiles) -> Iterator[Finding]:
    """Lines of authorized_keys whose from= does not mean what it seems to."""
    for file, authorized in _authorized(audited):
        if has_dead_client_pattern(authorized.options):
            yield Finding(
                file,
                authorized.line,
                "sshd never matches one of the patterns in from",
                Remedy("join them with commas and no spaces, and write a range as 10.0.0.0/8"),
            )


def expired_entries(audited: AuditedFiles) -> Iterator[Finding]:
    """Lines of authorized_keys whose expiry-time has passed."""
    for file, authorized in _authorized(audited):
        end = expiry_time(authorized.options)
        if end and end < audited.context.now:
            message = f"sshd passes over this line: it expired on {format_time(int(end))}"
            yield Finding(
                file, authorized.line, message, Remedy("remove it, or extend its expiry-time")
            )


def authorized_twice(audited: AuditedFiles) -> Iterator[Finding]:
    """Keys that an earlier line lets in with the same options, or with none.

    sshd takes the first line that fits, so a later one with other options may still matter.
    """
    firsts: dict[Hashable, int] = {}
    for file, (number, options, key, _) in _authorized(audited):
        first = firsts.setdefault((file, key, options), number)
        if KeyOption("cert-authority") not in options:
            first = min(first, firsts.get((file, key, ()), first))
        if first < number:
            yield Finding(
                file,
                number,
                "this line adds nothing: sshd already accepts this key",
                Remedy("delete the line"),
                related=(Related(file, first, "first given here"),),
            )


def certificates_out_of_date(audited: AuditedFiles) -> Iterator[Finding]:
    """Certificates in files that have ended, have not begun, or end soon."""
    now, within = audited.context.now, audited.context.expires_within
    for entry in audited.contents.loose_keys:
        certificate = entry.key.certificate
        if certificate is None or audited.kinds[entry.file] is Kind.AUTHORIZED_KEYS:
            continue
        judge = "ssh" if certificate.kind == "host" else "sshd"
        subject = f"this {certificate.kind} certificate"
        when = expiry(entry.key, now, within)
        if certificate.valid_after > now:
            start = format_time(certificate.valid_after)
            yield _to_renew(entry, f"{subject} is not valid until {start}; {judge} refuses it")
        elif certificate.valid_before <= now:
            refused = _to_renew(entry, f"{subject} {when}; {judge} refuses it")
            yield refused._replace(severity=Severity.ERROR)
        # Users' certificates often last only hours, so the usual notice is not for them.
        elif when and (certificate.kind == "host" or within is not None):
            yield _to_renew(entry, f"{subject} {when}; from then on {judge} refuses it")


def _to_renew(entry: Entry, message: str) -> Finding:
    show = ("sshart", "show", "-L", as_argument(entry.file))
    remedy = Remedy("have the CA issue a new one", show, "see its names and its CA")
    return Finding(entry.file, entry.line, message, remedy)


def _damaged(audited: AuditedFiles, line: Skipped) -> Finding:
    is_for_sshd = audited.kinds[line.file] is Kind.AUTHORIZED_KEYS
    effect = "sshd passes over this line" if is_for_sshd else "this key cannot be read"
    advice = _ADVICE.get(line.cause, "copy the key again")
    return Finding(line.file, line.line, f"{effect}: {line.reason}", Remedy(advice))


def _authorized(audited: AuditedFiles) -> Iterator[tuple[str, AuthorizedKey]]:
    for file, lines in audited.contents.authorized.items():
        if audited.kinds[file] is Kind.AUTHORIZED_KEYS:
            yield from ((file, line) for line in lines)
