"""What the files under audit hold, once signatures and base64 are decoded.

The readers of other text than known_hosts take long to load, so each is imported where it is used.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import NamedTuple

from sshart.causes import Cause
from sshart.errors import InputError, KeyFormatError
from sshart.keys.authorized_keys import AuthorizedKey, RejectedLine, read_authorized_keys
from sshart.keys.binary import read_binary
from sshart.keys.entries import parse_keys
from sshart.keys.key import PublicKey
from sshart.keys.lines import REVOCATION_LIST_MAGIC
from sshart.known_hosts.document import Document
from sshart.known_hosts.encoded import decoded_text, encoded_texts
from sshart.known_hosts.kind import Kind, kind_of
from sshart.known_hosts.lines import Entry, Skipped
from sshart.known_hosts.signed import signed_text
from sshart.text import to_bytes
from sshart.trust.evidence import Policy, RevocationList

# How often base64 inside base64 is decoded.
_MAX_DEPTH = 3


class ValueOrigin(NamedTuple):
    """Where a value that holds a whole key file starts in a real file."""

    file: str
    line: int
    # What messages call it.
    noun: str = "base64 value"
    # Whether its lines are the real file's next ones.
    is_block: bool = False

    def real_line(self, line: int) -> int:
        """The line of the real file for one of the value's."""
        return self.line + line if self.is_block else self.line


class Contents:
    """Each file read by its kind. A value that holds a key file counts as one more file."""

    def __init__(
        self,
        documents: Sequence[Document],
        kinds: Mapping[str, Kind],
        is_service: Callable[[str], bool],
    ) -> None:
        self._is_service = is_service
        self.files = documents
        self.kinds = dict(kinds)
        # The real files and the values, which have made-up names.
        self.documents: list[Document] = []
        # By the name of each value.
        self.origins: dict[str, ValueOrigin] = {}
        # Those that are read as known_hosts.
        self.hosts_files: list[Document] = []
        # The keys of all the others, and the lines there that ought to give a key and do not.
        self.loose_keys: list[Entry] = []
        self.loose_damage: list[Skipped] = []
        # Of those keys, the ones that have something like a host field before them.
        self.seeming_hosts: dict[Entry, str] = {}
        # By file, the lines of authorized_keys that sshd can parse.
        self.authorized: dict[str, list[AuthorizedKey]] = {}
        # By file, whether a revocation list revokes a key.
        self.revocation_lists: dict[str, Callable[[PublicKey], bool]] = {}
        for document in documents:
            self._read(document, depth=0)

    def _read(self, document: Document, depth: int) -> None:
        self.documents.append(document)
        match self.kinds[document.name]:
            case Kind.KNOWN_HOSTS | Kind.UNSURE:
                self.hosts_files.append(document)
            case Kind.SIGNED:
                signed = signed_text(document.as_meant.text)
                text = signed.text if signed else document.text
                self.hosts_files.append(Document(document.name, text, document.mode))
            case Kind.AUTHORIZED_KEYS | Kind.PUBLIC_KEY:
                self._read_key_lines(document)
            case Kind.KEY_FILE:
                self._read_key_blocks(document.as_meant)
            case Kind.BINARY:
                self._add_key(document, 1, _binary_key(document))
            case Kind.REVOCATION_LIST:
                self.revocation_lists[document.name] = _revocation_list(document)
            case Kind.BASE64:
                self._read_encoded_values(document.as_meant, depth)
            case Kind.OTHER:
                rest = self._read_embedded_files(document.as_meant, depth)
                self._read_any_text(rest)
                self._read_encoded_values(rest, depth)

    def _read_key_lines(self, document: Document) -> None:
        """As sshd reads them. The key on a line that it passes over is audited all the same."""
        from sshart.claims.finding import keys_outside_comments

        if document.recoding and document.recoding.is_whole:
            reason = "the file is in UTF-16, or its lines end in CR alone"
            self.loose_damage.append(Skipped(document.name, 1, Cause.UTF16, reason))
            document = document.as_meant
        records = read_authorized_keys(document.lines, self._is_service)
        parsed = [record for record in records if isinstance(record, AuthorizedKey)]
        self.authorized[document.name] = parsed
        for line in parsed:
            self._add_key(document, line.line, line.key)
        rejected = [record for record in records if isinstance(record, RejectedLine)]
        if rejected or any("AAAA" in line.comment for line in parsed):
            known = {(line.line, line.key) for line in parsed}
            found = [
                (each.line, each.key)
                for each in keys_outside_comments(document.as_meant.text)
                if each.key
            ]
            for number, key in found:
                if (number, key) not in known:
                    self._add_key(document, number, key)
            self._add_rejected(document, rejected, {number for number, _ in found})

    def _add_rejected(
        self, document: Document, rejected: Sequence[RejectedLine], whole_keys: Collection[int]
    ) -> None:
        for number, cause, reason in rejected:
            # Only sshd minds a line of words. A .pub file may have a title.
            if cause is Cause.NO_KEY and self.kinds[document.name] is Kind.PUBLIC_KEY:
                continue
            if cause is Cause.DAMAGED and number in whole_keys:
                cause, reason = Cause.WRAPPED, Cause.WRAPPED.value
            self.loose_damage.append(Skipped(document.name, number, cause, reason))

    def _read_key_blocks(self, document: Document) -> None:
        entries, problems = parse_keys(document.text, file=document.name)
        for entry in entries:
            self._add_key(document, entry.line, entry.key)
        self.loose_damage += [
            Skipped(problem.file, problem.line, problem.kind, problem.cause)
            for problem in problems
            if not problem.harmless
        ]

    def _read_any_text(self, document: Document) -> None:
        from sshart.claims.finding import keys_outside_comments

        for found in keys_outside_comments(document.text):
            if found.key:
                self._add_key(document, found.line, found.key, found.marker)
                if found.hosts:
                    self.seeming_hosts[self.loose_keys[-1]] = found.hosts
            else:
                damage = Skipped(document.name, found.line, Cause.DAMAGED, found.problem)
                self.loose_damage.append(damage)

    def _read_embedded_files(self, document: Document, depth: int) -> Document:
        """Returns the document with spaces in their place."""
        from sshart.claims.plain import blanked
        from sshart.known_hosts.embedded import ValueForm, embedded_files

        files = list(embedded_files(document.text))
        line, counted = 1, 0
        for file in files:
            line += document.text.count("\n", counted, file.start)
            counted = file.start
            origin = ValueOrigin(document.name, line)
            if file.form is ValueForm.PLAIN:
                origin = origin._replace(noun="value", is_block=file.is_block)
                self._read_value(file.text, file.use, origin, depth)
            elif file.form is ValueForm.BASE64:
                self._read_value(decoded_text("".join(file.text.split())), file.use, origin, depth)
            else:
                is_encrypted = file.form is ValueForm.ENCRYPTED
                cause = Cause.ENCRYPTED_VALUE if is_encrypted else Cause.MALFORMED_VALUE
                self.loose_damage.append(Skipped(document.name, line, cause, cause.value))
        spans = [(file.start, file.end) for file in files]
        return Document(document.name, blanked(document.text, spans))

    def _read_encoded_values(self, document: Document, depth: int) -> None:
        for value in encoded_texts(document.text):
            self._read_value(value.text, value.label, ValueOrigin(document.name, value.line), depth)

    def _read_value(self, text: str | None, label: str, origin: ValueOrigin, depth: int) -> None:
        """`text` is None where base64 could not be decoded."""
        value = Document(f"{origin.file} (value {len(self.origins) + 1})", text or "")
        if text is None or value.is_binary or depth == _MAX_DEPTH:
            reason = "the value is not base64, or is cut short, compressed or encoded over and over"
            self.loose_damage.append(Skipped(origin.file, origin.line, Cause.ENCODED, reason))
            return
        outer = self.origins.get(origin.file)
        self.origins[value.name] = outer._replace(is_block=False) if outer else origin
        kind = kind_of(value, label)
        # No edit can reach a value.
        self.kinds[value.name] = Kind.UNSURE if kind is Kind.KNOWN_HOSTS else kind
        self._read(value, depth + 1)

    def _add_key(self, document: Document, line: int, key: PublicKey, marker: str = "") -> None:
        self.loose_keys.append(Entry(document.name, line, marker, "", key, ""))


def _binary_key(document: Document) -> PublicKey:
    try:
        key = read_binary(to_bytes(document.text))
    except KeyFormatError as error:
        raise InputError(f"{document.name}: {error}") from None
    if key is None:
        raise InputError(f"{document.name}: {Cause.BINARY.value}")
    return key


def _revocation_list(document: Document) -> Callable[[PublicKey], bool]:
    hint = "ssh and sshd refuse every key while they are given this list; make it again"
    if document.text.startswith(REVOCATION_LIST_MAGIC + "\n"):
        from sshart.keys.krl import KeyRevocationList

        try:
            return KeyRevocationList(to_bytes(document.text)).revokes
        except KeyFormatError:
            raise InputError(f"{document.name}: this revocation list is damaged", hint) from None
    listed = RevocationList.parse(document.name, document.text, Policy())
    if listed.fault:
        raise InputError(listed.fault, hint)

    def revokes(key: PublicKey) -> bool:
        return key.blob in listed.keys or bool(
            key.certificate and revokes(key.certificate.authority)
        )

    return revokes
