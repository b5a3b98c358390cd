"""The result of `scan`: text, JSON, known_hosts lines and SSHFP records."""

from collections import Counter
from collections.abc import Sequence

from sshart.keys.key import PublicKey, format_time
from sshart.listing import Listing
from sshart.remote.results import HostScan, ScanStatus
from sshart.report.keys import Json, document, keys_json, unicode
from sshart.report.terminal import Paint, as_text, columns, indented
from sshart.text import plural

_PICTURES_PER_ROW = 3
_ROLES = {ScanStatus.OK: "good", ScanStatus.FORGED: "error"}


def scans_text(scans: Sequence[HostScan], listing: Listing, paint: Paint) -> str:
    lines = []
    for scan in scans:
        lines += _host_lines(scan, listing, paint)
    if len(scans) > 1:
        lines.append(tally([scan.status for scan in scans]))
    return as_text(lines)


def tally(statuses: Sequence[str]) -> str:
    counted = sorted(Counter(statuses).items(), key=lambda pair: (-pair[1], pair[0]))
    return f"{plural(len(statuses), 'host')}: " + ", ".join(
        f"{n:,} {status}" for status, n in counted
    )


def heading(scan: HostScan, paint: Paint) -> str:
    """The target as typed and, where it is another, the name that ssh looks up."""
    typed = str(scan.target)
    same = scan.name in (typed.lower(), scan.target.host.lower())
    return paint(typed, "strong") + ("" if same else paint(f" ({scan.name})"))


def _host_lines(scan: HostScan, listing: Listing, paint: Paint) -> list[str]:
    status = paint(scan.status, _ROLES.get(scan.status, "warning"))
    hints = [
        paint(f"next: {hint}") for hint in dict.fromkeys(f.hint for f in scan.failures) if hint
    ]
    if not scan.keys:
        cause = "; ".join(map(str, scan.failures))
        return [f"{heading(scan, paint)}: {status}: {paint(cause)}", *indented(hints * listing.art)]
    keys = [found.key for found in scan.keys]
    fingerprints, pictures = listing.render(keys)
    if not listing.art:
        shown = [
            f"{found.key.label} {fingerprint}" + " (unproved)" * bool(found.doubt)
            for found, fingerprint in zip(scan.keys, fingerprints, strict=True)
        ]
        rest = "; ".join([", ".join(shown), *map(str, scan.failures)])
        return [f"{heading(scan, paint)}: {status}: {paint(rest)}"]
    body = []
    for found, fingerprint in zip(scan.keys, fingerprints, strict=True):
        body.append(paint(f"{found.key.bits:>4} {fingerprint} ({found.key.label})"))
        body += ["     " + paint(line) for line in _certificate_lines(found.key)]
        body += (
            [f"     {paint('unproved', 'warning')}: {paint(found.doubt)}"] if found.doubt else []
        )
    body += [
        f"{paint('error', 'error')}: {paint(str(failure))}" for failure in scan.failures
    ] + hints
    for start in range(0, len(keys), _PICTURES_PER_ROW):
        body += columns([text.splitlines() for text in pictures[start : start + _PICTURES_PER_ROW]])
    return [f"{heading(scan, paint)}: {status}: {paint(scan.offer.banner)}", *indented(body), ""]


def _certificate_lines(key: PublicKey) -> list[str]:
    if (certificate := key.certificate) is None:
        return []
    return [
        f"{certificate.kind} certificate for {', '.join(certificate.principals) or 'no name'}, "
        f"valid until {format_time(certificate.valid_before)}".replace("until forever", "forever"),
        f"signed by {certificate.authority.fingerprint()} ({certificate.authority.label})",
    ]


def scan_problems(scans: Sequence[HostScan]) -> list[str]:
    """What the formats that hold only keys leave out."""
    problems = []
    for scan in scans:
        problems += [
            f"{scan.target}: {f}" + (f" ({f.hint})" if f.hint else "") for f in scan.failures
        ]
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
    lines = (f"{scan.name} {key}" for scan in scans for key in _writable_keys(scan))
    return as_text(dict.fromkeys(lines))


def sshfp_records(scans: Sequence[HostScan]) -> str:
    """As `ssh-keygen -r` prints them."""
    lines = (
        f"{scan.settings.identity.host} IN SSHFP {key.type.sshfp} {number} "
        + key.fingerprint(hash).digest.hex()
        for scan in scans
        for key in _writable_keys(scan)
        if key.type.sshfp
        for number, hash in ((1, "sha1"), (2, "sha256"))
    )
    return as_text(dict.fromkeys(lines))


def host_fields(scan: HostScan, listing: Listing | None = None) -> Json:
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
            {"cause": unicode(f.cause), "hint": f.hint or None, "type": f.key_name}
            for f in scan.failures
        ],
    }


def scans_json(scans: Sequence[HostScan], listing: Listing) -> str:
    return document(hosts=[host_fields(scan, listing) for scan in scans])
