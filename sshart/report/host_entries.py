"""One host's known_hosts entries, as `show --host` prints them."""

from collections.abc import Sequence

from sshart.keys.entries import KeyEntry
from sshart.keys.lines import without_private_key
from sshart.known_hosts.lines import AUTHORITY, REVOKED, Entry
from sshart.listing import Listing
from sshart.operations.lookup import HostEntries
from sshart.report.show import report_for
from sshart.text import escape_like_keygen, from_bytes, printable, to_bytes

_MARKER_WORDS = {AUTHORITY: "CA", REVOKED: "REVOKED", "": ""}


def format_host_entries(found: HostEntries, format: str, listing: Listing, exact: bool) -> str:
    """The entries in one of `show`'s formats."""
    if format != "text":
        report = report_for(format, listing, to_bytes)
        entries = [
            KeyEntry(e.file, e.line, e.key, _comment(e) or None, f"{e.marker} {found.name}".strip())
            for e in found.entries
        ]
        return from_bytes(report.add(report.render(entries), ()) + report.finish())
    parts = []
    for file in dict.fromkeys(found.files):
        if in_file := [entry for entry in found.entries if entry.file == file]:
            if len(found.files) > 1 and not exact:
                parts.append(f"# {printable(file)}\n")
            parts.append(_as_keygen_lists(found.name, in_file, listing))
    return "".join(parts)


def _comment(entry: Entry) -> str:
    return without_private_key(entry.comment or "")


def _as_keygen_lists(name: str, entries: Sequence[Entry], listing: Listing) -> str:
    """What `ssh-keygen -lv -F` prints."""
    rendered = zip(entries, *listing.render([entry.key for entry in entries]), strict=True)
    return "".join(
        f"# Host {printable(name)} found: line {entry.line} {_MARKER_WORDS[entry.marker]}\n"
        + escape_like_keygen(f"{name} {entry.key.label} {fingerprint}")
        + escape_like_keygen(f" {_comment(entry)}" if entry.comment else "")
        + f"\n{picture}"
        for entry, fingerprint, picture in rendered
    )
