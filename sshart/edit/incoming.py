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
from sshart.known_hosts.names import Patterns, is_hashed, why_never
from sshart.known_hosts.published import forge_typed
from sshart.remedy import Remedy, as_argument
from sshart.ssh_config.settings import Settings
from sshart.text import tidy


def from_lines(text: str, file: str) -> Addition:
    """known_hosts lines, as people are handed them. One that cannot be read stops the whole."""
    document, has_begun = Document(file, "\n".join(map(tidy, text.split("\n")))), False
    for number, record in enumerate(document.records, 1):
        line = document.line(number)
        if is_joined(line, record):
            raise InputError(f"{file}:{number}: {Cause.JOINED.value}")
        # Words above the first entry are a title.
        if isinstance(record, Skipped) and (has_begun or record.cause is not Cause.NO_KEY):
            hint = "for a key alone, say whose it is with --host NAME"
            is_lone_key = record.cause is Cause.MISSING_HOST
            raise InputError(f"{record.place}: {record.reason}", hint if is_lone_key else "")
        if isinstance(record, Entry):
            has_begun = True
            if without_private_key(line) != line:
                hint = "remove it from the line, and replace that key if others could read the file"
                raise InputError(f"{record.place}: this line's comment holds a private key", hint)
            _refuse_if_never_matched(record)
    if not has_begun:
        hint = "for keys in another form, say whose they are with --host NAME"
        raise InputError(f"{file}: no line gives a host and its key", hint)
    return Addition(document)


def from_keys(
    keys: Mapping[str, Sequence[PublicKey]], hosts: Sequence[Settings], notes: Sequence[str]
) -> Addition:
    """Keys by the name under which each is to be pinned."""
    text = "".join(f"{name} {key}\n" for name in keys for key in keys[name])
    return Addition(Document("the keys", text), hosts, notes, has_places=False)


def from_published(hosts: Iterable[str]) -> Addition:
    """The keys that these forges publish, under each of their names."""
    forges = {forge.name: forge for forge in map(forge_typed, hosts)}.values()
    document = Document("the published keys", "".join(forge.known_hosts for forge in forges))
    return Addition(document, notes=[f"these are {f.origin}" for f in forges], has_places=False)


def _refuse_if_never_matched(entry: Entry) -> None:
    if entry.key.certificate and not entry.marker:
        hint = "add its CA, or the plain key"
        raise InputError(f"{entry.place}: ssh never matches a certificate", hint)
    names = () if is_hashed(entry.hosts) else Patterns.parse(entry.hosts).wanted
    if fault := next(filter(None, map(why_never, names)), None):
        raise InputError(f"{entry.place}: ssh never matches this line: {fault[0]}", fault[1])


def refuse_signed(text: str, file: str) -> None:
    """Raise InputError for a PGP-signed text: taking its keys would look like checking it."""
    if "-----BEGIN PGP SIGNED MESSAGE-----" in text:
        command = ("gpg", "--output", "verified.txt", "--decrypt", as_argument(file))
        advice = "if this reports a good signature by the keys' owner, add verified.txt instead:"
        raise InputError(f"{file}: sshart cannot check its PGP signature", Remedy(advice, command))
