"""Rules about one entry's key: leaked, retired, weak or revoked."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from sshart.audit.findings import Finding, Related
from sshart.audit.survey import Survey, finding
from sshart.fingerprint import Fingerprint, digest_all
from sshart.keys.key import PublicKey
from sshart.keys.types import DSA, RSA
from sshart.known_hosts.lines import REVOKED, Entry
from sshart.known_hosts.names import Patterns, is_hash_of, is_literal, split_name

_MIN_RSA_BITS = 2048
_REPIN = "pin the server's new key with `sshart check HOST --expect FINGERPRINT --pin`"


class BadKey(NamedTuple):
    status: str
    what: str
    source: str


@cache
def bad_keys() -> dict[bytes, BadKey]:
    """By SHA-256 digest."""
    lines = Path(__file__).with_name("bad-keys.tsv").read_text("utf-8").splitlines()
    rows = (line.split("\t") for line in lines if line.startswith("SHA256:"))
    return {Fingerprint.parse(row[0]).digest: BadKey(*row[1:]) for row in rows}


def unsound_keys(survey: Survey) -> Iterator[Finding]:
    entries = [entry for entry in survey.entries if entry.marker != REVOKED]
    digests = digest_all([entry.key.blob for entry in entries], "sha256")
    for entry, digest in zip(entries, digests, strict=True):
        revoking, is_whole = _revocation_of(survey, entry)
        if revoking:
            yield _revoked(survey, entry, revoking, is_whole)
        if is_whole:
            continue
        if bad := bad_keys().get(digest):
            yield _known_bad(survey, entry, bad)
        if weakness := _weakness(entry.key):
            message = f"the key for {survey.describe(entry.hosts)} {weakness}"
            yield finding("weak-key", entry, message, f"give the server an Ed25519 key; {_REPIN}")


def _revocation_of(survey: Survey, entry: Entry) -> tuple[Entry | None, bool]:
    """A line that revokes the entry's key, and whether it is revoked for all of its hosts."""
    lines = survey.revocations.get(entry.key.blob)
    if not lines:
        return None, False
    if whole := lines.get("*") or lines.get(entry.hosts):
        return whole, True
    found = [survey.revocation(name, entry.key) for name in survey.names(entry.hosts)]
    only_names = all(map(is_literal, Patterns.parse(entry.hosts).wanted))
    return next(filter(None, found), None), bool(found) and all(found) and only_names


def _revoked(survey: Survey, entry: Entry, revoking: Entry, is_whole: bool) -> Finding:
    hosts = ("" if is_whole else "some of ") + survey.describe(entry.hosts)
    what = "certificates from this CA" if entry.marker else f"this {entry.key.label} key"
    return finding(
        "revoked-key",
        entry,
        f"ssh refuses {what} for {hosts}: it is revoked",
        f"delete the line, and {_REPIN}",
        Related.to(revoking, "revoked here"),
    )


def _known_bad(survey: Survey, entry: Entry, bad: BadKey) -> Finding:
    trusted = f"ssh trusts a {bad.status} key for {survey.describe(entry.hosts)}"
    message = f"{trusted}: {bad.what} ({bad.source})"
    if bad.status != "leaked":
        return finding("retired-key", entry, message, f"delete the line, and {_REPIN}")
    old = (
        (survey.text(entry),)
        if _shields_a_port(survey, entry, bad)
        else survey.commented_out(entry)
    )
    repair = (*old, f"{REVOKED} * {entry.key.plain()}")
    return finding(
        "leaked-key", entry, message, f"revoke it (--fix does), and {_REPIN}", repair=repair
    )


def _shields_a_port(survey: Survey, entry: Entry, bad: BadKey) -> bool:
    """Without its line, `[host]:port` would fall back on the keys of `host`, and trust those."""
    if survey.is_unnamed(entry):
        # It could be for any port, unless it is for the forge that the key is known from.
        return not is_hash_of(entry.hosts, bad.what.split()[0])
    hosts = {split_name(name)[0] for name in survey.names(entry.hosts) if name.startswith("[")}
    return not is_literal(entry.hosts) or any(
        other.key.blob != entry.key.blob for host in hosts for other in survey.trusting(host)
    )


def _weakness(key: PublicKey) -> str | None:
    if key.type is DSA:
        return "is DSA, which ssh has refused by default since 7.0, and cannot read since 10.0"
    if key.type is not RSA:
        return None
    exponent = key.fields().number()
    if exponent < 3 or exponent % 2 == 0:
        return f"has an RSA exponent that is {'even' if exponent > 2 else exponent}: not a real key"
    if key.bits < _MIN_RSA_BITS:
        return f"is RSA of {key.bits:,} bits, under {_MIN_RSA_BITS:,}, and ssh still accepts it"
    return None
