"""The result of `scan`: text, JSON, known_hosts lines and SSHFP records."""

from collections import Counter
from collections.abc import Sequence

from sshart.keys.dns_record import SshfpRecord
from sshart.keys.key import PublicKey, format_time
from sshart.listing import Listing
from sshart.remote.results import HostScan, ScanStatus
from sshart.report.json_output import Json, document, keys_json, unicode
from sshart.report.terminal import Message, Paint, Row, as_text, columns, lay_out, nested
from sshart.text import plural

_PICTURES_PER_ROW = 3
_ROLES = {ScanStatus.OK: "good", ScanStatus.FORGED: "error"}


def scans_text(scans: Sequence[HostScan], listing: Listing, paint: Paint) -> str:
    """Each host with its keys. Without pictures, a pipe gets one line a host."""
    rows: list[Row] = []
    for scan in scans:
        if listing.art or paint.is_terminal:
            rows += _host_rows(scan, listing, paint)
        else:
            rows.append(_one_line(scan, listing, paint))
    if len(scans) > 1:
        rows.append(Message(tally([scan.status for scan in scans])))
    return lay_out(rows, paint)


def tally(statuses: Sequence[str]) -> str:
    """Such as "3 hosts: 2 trusted, 1 changed", the commonest status first."""
    counts = Counter(statuses)
    in_order = sorted(counts, key=lambda status: (-counts[status], status))
    parts = [f"{counts[status]:,} {status}" for status in in_order]
    return f"{plural(len(statuses), 'host')}: {', '.join(parts)}"


def heading(scan: HostScan, paint: Paint) -> str:
    """Return the target's name and, where that is another, the name that ssh looks up."""
    typed = str(scan.target)
    if scan.name in (typed.lower(), (scan.target.name or scan.target.host).lower()):
        return paint(typed, "strong")
    return paint(typed, "strong") + paint(f" ({scan.name})")


def _headline(scan: HostScan, rest: str, paint: Paint) -> Message:
    status = paint(scan.status, _ROLES.get(scan.status, "warning"))
    return Message(f"{heading(scan, paint)}: {status}: {paint(rest)}")


def _one_line(scan: HostScan, listing: Listing, paint: Paint) -> Message:
    fingerprints, _ = listing.render([found.key for found in scan.keys])
    keys = [
        f"{found.key.label} {fingerprint}" + ("" if found.proved else " (unproved)")
        for found, fingerprint in zip(scan.keys, fingerprints, strict=True)
    ]
    parts = [", ".join(keys)] if keys else []
    return _headline(scan, "; ".join([*parts, *map(str, scan.failures)]), paint)


def _host_rows(scan: HostScan, listing: Listing, paint: Paint) -> list[Row]:
    hints = dict.fromkeys(failure.hint for failure in scan.failures if failure.hint)
    advice = [Message(f"{paint('next', 'strong')}: {paint(hint)}") for hint in hints]
    if not scan.keys:
        return [_headline(scan, "; ".join(map(str, scan.failures)), paint), *nested(advice)]
    fingerprints, pictures = listing.render([found.key for found in scan.keys])
    body: list[Row] = []
    for found, fingerprint in zip(scan.keys, fingerprints, strict=True):
        body.append(paint(f"{found.key.bits:>4} {fingerprint} ({found.key.label})"))
        details = [Message(paint(line)) for line in _certificate_lines(found.key)]
        if not found.proved:
            details.append(Message(f"{paint('unproved', 'warning')}: {paint(found.doubt)}"))
        body += nested(nested(details))
    for failure in scan.failures:
        body.append(Message(f"{paint('error', 'error')}: {paint(str(failure))}"))
    body += advice
    if not listing.art:
        return [_headline(scan, scan.offer.banner, paint), *nested(body)]
    for start in range(0, len(pictures), _PICTURES_PER_ROW):
        body += columns([text.splitlines() for text in pictures[start : start + _PICTURES_PER_ROW]])
    return [_headline(scan, scan.offer.banner, paint), *nested(body), ""]


def _certificate_lines(key: PublicKey) -> list[str]:
    if (certificate := key.certificate) is None:
        return []
    principals = ", ".join(certificate.principals) or "no name"
    end = format_time(certificate.valid_before)
    validity = "forever" if end == "forever" else f"until {end}"
    return [
        f"{certificate.kind} certificate for {principals}, valid {validity}",
        f"signed by {certificate.authority.fingerprint()} ({certificate.authority.label})",
    ]


def scan_problems(scans: Sequence[HostScan]) -> list[str]:
    """What the formats that hold only keys leave out."""
    problems = []
    for scan in scans:
        for failure in scan.failures:
            hint = f" ({failure.hint})" if failure.hint else ""
            problems.append(f"{scan.target}: {failure}{hint}")
        problems += [
            f"{scan.target}: left out the unproved {found.key.label} key: {found.doubt}"
            for found in scan.keys
            if found.doubt
        ]
    return problems


def _writable_keys(scan: HostScan) -> list[PublicKey]:
    # Whoever forges one signature is not the host, whatever other keys it really holds.
    return [] if scan.status is ScanStatus.FORGED else scan.proved_keys


def known_hosts_lines(scans: Sequence[HostScan]) -> str:
    """Each proved key, under the name that ssh looks up for its host."""
    lines = (f"{scan.name} {key}" for scan in scans for key in _writable_keys(scan))
    return as_text(dict.fromkeys(lines))


def sshfp_records(scans: Sequence[HostScan]) -> str:
    """As `ssh-keygen -r` prints them."""
    lines = (
        f"{scan.settings.identity.host} IN SSHFP {record}"
        for scan in scans
        for key in _writable_keys(scan)
        for record in SshfpRecord.all_for(key)
    )
    return as_text(dict.fromkeys(lines))


def host_fields(scan: HostScan, listing: Listing | None = None) -> Json:
    """The JSON fields of one host that `scan` and `check` share."""
    identity = scan.settings.identity
    keys = keys_json([found.key for found in scan.keys], listing)
    return {
        "target": str(scan.target),
        "host": unicode(identity.host),
        "port": identity.port,
        "name": unicode(scan.name),
        "address": scan.address,
        "banner": unicode(scan.offer.banner) or None,
        "status": scan.status,
        "keys": [
            {**key, "proved": found.proved, "doubt": unicode(found.doubt) or None}
            for key, found in zip(keys, scan.keys, strict=True)
        ],
        "errors": [
            {"cause": unicode(f.cause), "hint": unicode(f.hint) or None, "type": f.key_name}
            for f in scan.failures
        ],
        "outage": scan.outage,
    }


def scans_json(scans: Sequence[HostScan], listing: Listing) -> str:
    """The JSON report."""
    return document(hosts=[host_fields(scan, listing) for scan in scans])
