"""Writing a matched, proved key into the user's known_hosts."""

import os
import shlex
from collections.abc import Sequence
from functools import partial

from sshart.errors import EditError
from sshart.keys.key import PublicKey
from sshart.known_hosts.guard import refuse_other_files
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.load import KnownHosts
from sshart.known_hosts.pin import Pinned, pin_keys
from sshart.operations.evidence import revoked_by_config
from sshart.operations.verdict import HostCheck, Status
from sshart.remote.results import HostScan
from sshart.system.editor import edit_file
from sshart.text import encoding_of, to_bytes
from sshart.trust.judge import revocation


class _Revoked(Exception):
    def __init__(self, key: PublicKey, reason: str, entry: Entry | None = None) -> None:
        self.key, self.reason, self.entry = key, reason, entry


def pin(
    check: HostCheck,
    keys: Sequence[PublicKey],
    writable: Sequence[str],
    all_files: Sequence[str],
    backed_up: set[str],
) -> HostCheck:
    """Add the keys to the first writable file, and drop the host's lost keys from all of them.

    `backed_up` gathers the files that this run has edited, whose backups must not be replaced.
    """
    if not writable:
        raise EditError("ssh_config names no UserKnownHostsFile", "name one with --known-hosts")
    scan, notes = check.scan, []

    def change(path: str, outcome: list[Pinned], text: str) -> str:
        if encoding_of(to_bytes(text[:4])) not in ("utf-8", "utf-8-sig"):
            raise EditError(
                f"{path}: it is UTF-16, which ssh cannot read",
                f"run `sshart audit --fix {shlex.quote(path)}`",
            )
        refuse_other_files(path, text)
        # Under the editor's lock, so that a revocation written a moment ago counts.
        _refuse_revoked(scan, keys, KnownHosts.read(all_files, strict=False))
        adding = keys if path == writable[0] else []
        hash_name = scan.settings.is_on("hashknownhosts")
        outcome[:] = [pin_keys(text, path, scan.name, adding, scan.lacks, hash_name)]
        return outcome[0].text

    try:
        for path in [writable[0], *filter(os.path.isfile, writable[1:])]:
            outcome: list[Pinned] = []
            backup = edit_file(path, partial(change, path, outcome), keep_backup=path in backed_up)
            backed_up.update([path] if backup else [])
            if path == writable[0] and not outcome[0].added:
                notes.append("already pinned")
            notes += [f"pinned the {key.label} key in {path}" for key in outcome[0].added]
            notes += [
                f"took {scan.name} off the {entry.key.label} key at {entry.place}"
                for entry in outcome[0].removed
            ]
            notes += [
                f"a wildcard line in {path} ({entry.hosts}) still trusts a key "
                f"({entry.key.label}) that the server no longer has"
                for entry in outcome[0].lingering
            ]
            notes += [f"the file as it was is in {backup}"] if backup else []
    except _Revoked as revoked:
        return check._replace(
            status=Status.REVOKED,
            reason=f"not pinned: {revoked.reason}",
            key=revoked.key,
            entry=revoked.entry,
            advice="give the server a new host key",
        )
    return check._replace(notes=(*check.notes, *notes))


def _refuse_revoked(scan: HostScan, keys: Sequence[PublicKey], known: KnownHosts) -> None:
    entries = [entry for name in scan.settings.identity.names for entry in known.lookup(name)]
    for key in keys:
        if entry := revocation(key, entries):
            raise _Revoked(key, f"the {key.label} key is revoked", entry)
        if reason := revoked_by_config(key, scan.settings):
            raise _Revoked(key, reason)
