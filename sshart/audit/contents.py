"""Reading the files under audit, each according to its kind, to find every key in them.

A "value" is a key file embedded in another file, such as known_hosts in a YAML block or in base64.
Each value is decoded and then read as a file of its own.

The readers for other kinds than known_hosts are slow to import, so each is imported where it is
used.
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

# How deeply values may lie inside one another. A known_hosts file that was encoded twice by mistake
# for a Kubernetes Secret needs a depth of two. The limit bounds the recursion on any other input.
_MAX_DEPTH = 3


class ValueOrigin(NamedTuple):
    """Where a value that holds a whole key file starts in a real file."""

    file: str
    line: int
    # What messages call the value.
    noun: str = "base64 value"
    # Whether the value's lines are the real file's next lines, as in a YAML `|` block.
    is_block: bool = False

    def real_line(self, line: int) -> int:
        """Return the line of the real file at which to report this line of the value.

        The lines of a YAML block follow the line that starts it. Any other value, such as base64,
        has no real lines of its own, so all of them are reported where it starts.
        """
        return self.line + line if self.is_block else self.line


class Contents:
    """The keys, entries and damaged lines in the audited files, and in the values inside them."""

    def __init__(
        self,
        documents: Sequence[Document],
        kinds: Mapping[str, Kind],
        is_service: Callable[[str], bool],
    ) -> None:
        """Read every document as the kind of file that `kinds` gives for its name.

        `is_service` tells whether a word such as `http` names a TCP port on this system, which is
        needed to check options such as `permitopen="web:http"` in authorized_keys.
        """
        self._is_service = is_service
        # The real files.
        self.files = documents
        self.kinds = dict(kinds)
        # The real files and the values. A value has a made-up name: `secret.yaml (value 1)`.
        self.documents: list[Document] = []
        # Where each value is, by its made-up name.
        self.origins: dict[str, ValueOrigin] = {}
        # The files and values that are read as known_hosts.
        self.hosts_files: list[Document] = []
        # The keys in all other files and values, as entries
        # with an empty host field, and the lines there that ought to give a key and do not.
        self.keys_outside_known_hosts: list[Entry] = []
        self.damage_outside_known_hosts: list[Skipped] = []
        # The host that the text gives for a loose key, as in `RUN echo "github.com KEY" >> FILE`.
        self.seeming_hosts: dict[Entry, str] = {}
        # By file, the lines of authorized_keys and .pub files that sshd can parse.
        self.authorized: dict[str, list[AuthorizedKey]] = {}
        # For each revocation list, by its file, a function that tells whether it revokes a key.
        self.revocation_lists: dict[str, Callable[[PublicKey], bool]] = {}
        for document in documents:
            self._read(document, depth=0)

    def _read(self, document: Document, depth: int) -> None:
        """Record what one file or value holds, using the reader for its kind.

        `depth` is 0 for a real file, 1 for a value inside one, 2 for a value inside that value.
        """
        self.documents.append(document)
        match self.kinds[document.name]:
            case Kind.KNOWN_HOSTS | Kind.UNSURE:
                self.hosts_files.append(document)
            case Kind.SIGNED:
                # This is a PGP-signed list of host keys. Only the text under the signature counts.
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
                # `rest` is the text with the embedded files blanked out.
                rest = self._read_embedded_files(document.as_meant, depth)
                self._read_any_text(rest)
                self._read_encoded_values(rest, depth)

    def _read_key_lines(self, document: Document) -> None:
        """Record the keys and the bad lines of an authorized_keys or .pub file, as sshd reads it.

        Keys that sshd would miss are recorded too, such as one after a misspelt option or inside
        another key's comment, since they may be leaked or weak all the same.
        """
        from sshart.claims.finding import keys_outside_comments

        # If the whole file is misencoded, that is reported once, and a decoded copy is read.
        if document.recoding and document.recoding.is_whole:
            reason = "the file is in UTF-16, or its lines end in CR alone"
            self.damage_outside_known_hosts.append(Skipped(document.name, 1, Cause.UTF16, reason))
            document = document.as_meant
        records = read_authorized_keys(document.lines, self._is_service)
        parsed = [record for record in records if isinstance(record, AuthorizedKey)]
        self.authorized[document.name] = parsed
        for line in parsed:
            self._add_key(document, line.line, line.key)
        rejected = [record for record in records if isinstance(record, RejectedLine)]
        # The base64 of every key starts with AAAA, so such a comment may hold a second key.
        if rejected or any("AAAA" in line.comment for line in parsed):
            already_added = {(line.line, line.key) for line in parsed}
            found = [
                (each.line, each.key)
                for each in keys_outside_comments(document.as_meant.text)
                if each.key
            ]
            for number, key in found:
                if (number, key) not in already_added:
                    self._add_key(document, number, key)
            self._add_rejected(document, rejected, {number for number, _ in found})

    def _add_rejected(
        self, document: Document, rejected: Sequence[RejectedLine], lines_with_keys: Collection[int]
    ) -> None:
        """Record as damage the lines of an authorized_keys or .pub file that sshd cannot parse.

        `lines_with_keys` has the lines at which a more lenient search found a whole key. If sshd
        finds such a key damaged, it must continue on the next lines, and is reported as wrapped.
        """
        for number, cause, reason in rejected:
            # A line of plain words is a mistake in authorized_keys, but may be a .pub file's title.
            if cause is Cause.NO_KEY and self.kinds[document.name] is Kind.PUBLIC_KEY:
                continue
            if cause is Cause.DAMAGED and number in lines_with_keys:
                cause, reason = Cause.WRAPPED, Cause.WRAPPED.value
            self.damage_outside_known_hosts.append(Skipped(document.name, number, cause, reason))

    def _read_key_blocks(self, document: Document) -> None:
        """Record the public keys and the faults in a PEM, RFC 4716 or PuTTY key file."""
        entries, problems = parse_keys(document.text, file=document.name)
        for entry in entries:
            self._add_key(document, entry.line, entry.key)
        # A harmless problem is one such as a title above the first key.
        self.damage_outside_known_hosts += [
            Skipped(problem.file, problem.line, problem.kind, problem.cause)
            for problem in problems
            if not problem.harmless
        ]

    def _read_any_text(self, document: Document) -> None:
        """Record each key, whole or damaged, in any other text, such as a script or a Dockerfile.

        Keys in comments are left out. If the text gives a host for a key, that is recorded too, so
        that a key for github.com can be compared with the ones that GitHub publishes.
        """
        from sshart.claims.finding import keys_outside_comments

        for found in keys_outside_comments(document.text):
            if found.key:
                self._add_key(document, found.line, found.key, found.marker)
                if found.hosts:
                    self.seeming_hosts[self.keys_outside_known_hosts[-1]] = found.hosts
            else:
                damage = Skipped(document.name, found.line, Cause.DAMAGED, found.problem)
                self.damage_outside_known_hosts.append(damage)

    def _read_embedded_files(self, document: Document, depth: int) -> Document:
        """Read each known_hosts or authorized_keys file that is a value in YAML, JSON or .env.

        An encrypted or malformed value is recorded as damage. Return the document with the values
        blanked out, so that a search of the remaining text does not find their keys again.
        """
        from sshart.claims.plain import blanked
        from sshart.known_hosts.embedded import ValueForm, embedded_files

        files = list(embedded_files(document.text))
        line, counted_up_to = 1, 0
        for file in files:
            line += document.text.count("\n", counted_up_to, file.start)
            counted_up_to = file.start
            origin = ValueOrigin(document.name, line)
            # `file.use` is what the outer file calls the value, such as `known_hosts`.
            if file.form is ValueForm.PLAIN:
                origin = origin._replace(noun="value", is_block=file.is_block)
                self._read_value(file.text, file.use, origin, depth)
            elif file.form is ValueForm.BASE64:
                self._read_value(decoded_text("".join(file.text.split())), file.use, origin, depth)
            else:
                is_encrypted = file.form is ValueForm.ENCRYPTED
                cause = Cause.ENCRYPTED_VALUE if is_encrypted else Cause.MALFORMED_VALUE
                self.damage_outside_known_hosts.append(
                    Skipped(document.name, line, cause, cause.value)
                )
        spans = [(file.start, file.end) for file in files]
        return Document(document.name, blanked(document.text, spans))

    def _read_encoded_values(self, document: Document, depth: int) -> None:
        """Read each stretch of base64 that holds SSH keys, or is labelled so, as its own file."""
        for value in encoded_texts(document.text):
            self._read_value(value.text, value.label, ValueOrigin(document.name, value.line), depth)

    def _read_value(self, text: str | None, label: str, origin: ValueOrigin, depth: int) -> None:
        """Read the text of an embedded value as one more file, under a made-up name.

        `label` is what the outer file calls the value, such as `known_hosts`, and helps to tell its
        kind. `text` is None if its base64 could not be decoded. Such a value is recorded as damage
        instead, and so is one that is binary or too deeply nested.
        """
        value = Document(f"{origin.file} (value {len(self.origins) + 1})", text or "")
        if text is None or value.is_binary or depth == _MAX_DEPTH:
            reason = "the value is not base64, or is cut short, compressed or encoded over and over"
            self.damage_outside_known_hosts.append(
                Skipped(origin.file, origin.line, Cause.ENCODED, reason)
            )
            return
        # A value inside another value is reported where the outer one starts.
        outer = self.origins.get(origin.file)
        self.origins[value.name] = outer._replace(is_block=False) if outer else origin
        kind = kind_of(value, label)
        # UNSURE is audited as known_hosts too, but is never edited, and a value cannot be.
        self.kinds[value.name] = Kind.UNSURE if kind is Kind.KNOWN_HOSTS else kind
        self._read(value, depth + 1)

    def _add_key(self, document: Document, line: int, key: PublicKey, marker: str = "") -> None:
        """Record a key that was found outside known_hosts, as an entry with an empty host field."""
        self.keys_outside_known_hosts.append(Entry(document.name, line, marker, "", key, ""))


def _binary_key(document: Document) -> PublicKey:
    """Return the public key in a binary key file, such as Dropbear's, or raise InputError."""
    try:
        key = read_binary(to_bytes(document.text))
    except KeyFormatError as error:
        raise InputError(f"{document.name}: {error}") from None
    if key is None:
        raise InputError(f"{document.name}: {Cause.BINARY.value}")
    return key


def _revocation_list(document: Document) -> Callable[[PublicKey], bool]:
    """Return a function that tells whether this revocation list revokes a key.

    The file is a binary KRL, or a plain list of public keys. Raise InputError if it is damaged,
    since ssh and sshd then refuse every key.
    """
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
        """Whether the plain list has this key or, for a certificate, the CA that signed it."""
        if key.blob in listed.keys:
            return True
        return key.certificate is not None and revokes(key.certificate.authority)

    return revokes
