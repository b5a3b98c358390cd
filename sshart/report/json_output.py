"""Keys and fingerprints as JSON, and the frame that every JSON document shares."""

import json
from collections.abc import Sequence
from typing import Any, TypeAlias

from sshart.art.picture import Picture
from sshart.fingerprint import digest_all, spell_all
from sshart.keys.entries import KeyEntry, Problem
from sshart.keys.key import FOREVER, Certificate, PublicKey, format_time
from sshart.listing import Listing
from sshart.text import OCTAL_ESCAPES

Json: TypeAlias = dict[str, Any]

VERSION = 1


class JsonWriter:
    """A document piece by piece, with each item of a list on its own line, for grep and diff."""

    def __init__(self) -> None:
        # What must still be written before the next field: the document's head, or a list's end.
        self._pending = f'{{"version": {VERSION}'
        self.open_list: str | None = None

    def field(self, name: str, value: Any) -> str:
        """The text of one whole field."""
        if isinstance(value, list) and value and isinstance(value[0], dict):
            return self.more_rows(name) + rows(value)
        pending, self._pending, self.open_list = self._pending, "", None
        return f'{pending},\n"{name}": {json.dumps(value)}'

    def more_rows(self, name: str) -> str:
        """What stands before the next `rows` of that list."""
        if name == self.open_list:
            return ",\n"
        pending, self._pending, self.open_list = self._pending, "\n]", name
        return f'{pending},\n"{name}": [\n'

    def close(self) -> str:
        """The end of the document."""
        return self._pending + "}\n"


def document(**fields: Any) -> str:
    """A whole document with these fields, after its version."""
    writer = JsonWriter()
    return "".join([writer.field(name, value) for name, value in fields.items()]) + writer.close()


def rows(items: Sequence[Json]) -> str:
    """The items of a list, one to a line."""
    return ",\n".join(map(json.dumps, items))


def unicode(text: str) -> str:
    """Text for JSON, which cannot hold bytes that are not UTF-8: those become octal escapes."""
    return text if text.isascii() else text.encode("utf-8", OCTAL_ESCAPES).decode()


def picture_json(picture: Picture) -> list[str]:
    """A picture as its rows, with the frame."""
    return str(picture).split("\n")


def keys_json(keys: Sequence[PublicKey], listing: Listing | None = None) -> list[Json]:
    """Each key with its fingerprints and, given a listing that has art, its picture."""
    blobs = [key.blob for key in keys]
    hashes = dict.fromkeys(["md5", "sha256", *([listing.chosen_hash] if listing else [])])
    spelt = {hash: spell_all(digest_all(blobs, hash), hash) for hash in hashes}
    found: list[Json] = [
        {
            "type": key.name,
            "label": key.label,
            "bits": key.bits,
            "fingerprints": {hash: spelt[hash][index] for hash in hashes},
            "key": str(key),
            "certificate": key.certificate and _certificate_json(key.certificate),
        }
        for index, key in enumerate(keys)
    ]
    if listing:
        for item, spelling, picture in zip(found, *listing.render(keys), strict=True):
            if listing.bubblebabble:
                item["fingerprints"]["bubblebabble"] = spelling
            if listing.art:
                item["picture"] = picture.split("\n")[:-1]
    return found


def key_json(key: PublicKey | None) -> Json | None:
    """One key with its fingerprints."""
    return keys_json([key])[0] if key else None


def _certificate_json(certificate: Certificate) -> Json:
    return {
        "kind": certificate.kind,
        "serial": certificate.serial,
        "key_id": unicode(certificate.key_id),
        "principals": list(map(unicode, certificate.principals)),
        "valid_after": format_time(certificate.valid_after) if certificate.valid_after else None,
        "valid_before": (
            None if certificate.valid_before == FOREVER else format_time(certificate.valid_before)
        ),
        "critical_options": {unicode(k): unicode(v) for k, v in certificate.critical_options},
        "extensions": {unicode(k): unicode(v) for k, v in certificate.extensions},
        "signature_algorithm": certificate.signature_algorithm,
        "authority": key_json(certificate.authority),
    }


def entries_json(entries: Sequence[KeyEntry], listing: Listing) -> list[Json]:
    """Each key of a file, with its place and its comment."""
    return [
        {
            "file": unicode(entry.file),
            "line": entry.line,
            "prefix": unicode(entry.prefix) or None,
            "comment": entry.comment and unicode(entry.comment),
            **key,
        }
        for entry, key in zip(entries, keys_json([e.key for e in entries], listing), strict=True)
    ]


def problem_json(problem: Problem) -> Json:
    """A line or a file that gave no key."""
    return {
        "file": unicode(problem.file),
        "line": problem.line or None,
        "cause": unicode(problem.cause),
        "severity": "note" if problem.harmless else "error",
    }
