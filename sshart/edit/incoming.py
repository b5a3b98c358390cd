"""Reading what `hosts add` is given into known_hosts lines."""

from collections.abc import Iterable, Mapping, Sequence

from sshart.audit.joined import is_joined
from sshart.causes import Cause
from sshart.edit.add import Addition
from sshart.errors import InputError
from sshart.keys.key import PublicKey
from sshart.keys.lines import without_private_key
from sshart.known_hosts.document import Document
from sshart.known_hosts.lines import Entry, Skipped
from sshart.known_hosts.names import Patterns, is_hashed, why_it_never_matches
from sshart.known_hosts.published import forge_meant_by
from sshart.remedy import Remedy, as_argument
from sshart.ssh_config.settings import Settings
from sshart.text import tidy


def from_lines(text: str, file: str) -> Addition:
    """Return the addition for a text of known_hosts lines, such as a file or a pasted mail.

    Indentation, quotes and a mail's `>` marks are removed. Raises InputError at the first line that
    cannot be read, holds a private key, or would never match, so that no half of a list is added.
    """
    document = Document(file, "\n".join(map(tidy, text.split("\n"))))
    has_entry = False
    for number, record in enumerate(document.records, 1):
        line = document.line(number)
        # A lost newline has run two entries together.
        if is_joined(line, record):
            raise InputError(f"{file}:{number}: {Cause.JOINED.value}")
        # A line without a key above the first entry, such as `Our host keys:`, is just a title.
        if isinstance(record, Skipped) and (has_entry or record.cause is not Cause.NO_KEY):
            hint = "for a key alone, say whose it is with --host NAME"
            is_lone_key = record.cause is Cause.MISSING_HOST
            raise InputError(f"{record.place}: {record.reason}", hint if is_lone_key else "")
        if isinstance(record, Entry):
            has_entry = True
            if without_private_key(line) != line:
                hint = "remove it from the line, and replace that key if others could read the file"
                raise InputError(f"{record.place}: this line's comment holds a private key", hint)
            _refuse_if_never_matched(record)
    if not has_entry:
        hint = "for keys in another form, say whose they are with --host NAME"
        raise InputError(f"{file}: no line gives a host and its key", hint)
    return Addition(document)


def from_keys(
    keys: Mapping[str, Sequence[PublicKey]], hosts: Sequence[Settings], notes: Sequence[str]
) -> Addition:
    """Return the addition that pins these keys, which are given by their known_hosts names.

    `hosts` are the hosts that the user named with --host, and `notes` are shown with the plan.
    """
    text = "".join(f"{name} {key}\n" for name in keys for key in keys[name])
    return Addition(Document("the keys", text), hosts, notes, has_places=False)


def from_published(hosts: Iterable[str]) -> Addition:
    """Return the addition of the keys that these forges, such as github.com, publish.

    The keys come with sshart, and are added under each of the forge's names.
    """
    forges = {forge.name: forge for forge in map(forge_meant_by, hosts)}.values()
    document = Document("the published keys", "".join(forge.known_hosts for forge in forges))
    return Addition(document, notes=[f"these are {f.origin}" for f in forges], has_places=False)


def _refuse_if_never_matched(entry: Entry) -> None:
    """Raise InputError for a line that ssh can read but would never use.

    It may pin a certificate, or have a name that ssh never looks up, such as `web:2222` in place of
    `[web]:2222`.
    """
    if entry.key.certificate and not entry.marker:
        hint = "add its CA, or the plain key"
        raise InputError(f"{entry.place}: ssh never matches a certificate", hint)
    if is_hashed(entry.hosts):
        return
    for name in Patterns.parse(entry.hosts).wanted:
        if fault := why_it_never_matches(name):
            cause, advice = fault
            raise InputError(f"{entry.place}: ssh never matches this line: {cause}", advice)


def refuse_signed(text: str, file: str) -> None:
    """Raise InputError for a PGP-signed text, and give the gpg command that verifies it.

    sshart cannot check the signature. If it took the keys, the user might think that it had.
    """
    if "-----BEGIN PGP SIGNED MESSAGE-----" in text:
        command = ("gpg", "--output", "verified.txt", "--decrypt", as_argument(file))
        advice = "if this reports a good signature by the keys' owner, add verified.txt instead:"
        raise InputError(f"{file}: sshart cannot check its PGP signature", Remedy(advice, command))
