"""An audit as one HTML page that loads nothing from outside."""

from base64 import b64encode
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from sshart.art.walk import WIDTH
from sshart.audit.findings import Audit, Finding, Severity, Shown
from sshart.fingerprint import Fingerprint, digest_all, spell_all
from sshart.known_hosts.names import is_hashed
from sshart.listing import Listing
from sshart.report.audits import summary
from sshart.text import printable

_FOLDER = Path(__file__).parent
_LISTING = Listing()


class _Card(NamedTuple):
    hosts: str
    place: str
    marker: str
    comment: str
    sha256: str
    md5: str
    picture: str
    findings: list[Finding]


class _Drawn(NamedTuple):
    caption: str
    fingerprint: str
    # The picture in runs of text, each with whether it differs from the other picture.
    runs: list[tuple[bool, str]]


def audit_page(audit: Audit) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(printable=printable, drawn=_drawn)
    template, style, script = (
        (_FOLDER / f"page.{suffix}").read_text("utf-8") for suffix in ("html", "css", "js")
    )
    page = environment.from_string(template).render(
        audit=audit,
        summary=summary(audit),
        severities=list(Severity),
        cards=list(_cards(audit)),
        style=Markup(style),
        script=Markup(script),
        script_hash=b64encode(Fingerprint.of(script.encode()).digest).decode(),
    )
    return page.encode("ascii", "xmlcharrefreplace").decode() + "\n"


def _cards(audit: Audit) -> Iterator[_Card]:
    findings = defaultdict(list)
    for finding in audit.findings:
        if not finding.rule.startswith("file-"):
            findings[finding.file, finding.line].append(finding)
    keys = [entry.key for entry in audit.entries]
    md5s = spell_all(digest_all([key.blob for key in keys], "md5"), "md5")
    for entry, md5, sha256, picture in zip(
        audit.entries, md5s, *_LISTING.render(keys), strict=True
    ):
        hosts = audit.hosts_of(entry)
        yield _Card(
            hosts="(hashed name)" if is_hashed(hosts) else hosts,
            place=entry.place,
            marker=entry.marker,
            comment=entry.comment,
            sha256=sha256,
            md5=md5,
            picture=picture,
            findings=findings.get((entry.file, entry.line), []),
        )


def _drawn(pair: tuple[Shown, Shown]) -> Iterator[_Drawn]:
    pictures = [_LISTING.picture(shown.key) for shown in pair]
    line = WIDTH + len("||\n")
    offsets = {
        (square // WIDTH + 1) * line + square % WIDTH + 1
        for square in pictures[0].differences(pictures[1])
    }
    for shown, picture in zip(pair, pictures, strict=True):
        runs = groupby(enumerate(str(picture)), lambda item: item[0] in offsets)
        yield _Drawn(
            shown.caption,
            str(shown.key.fingerprint()),
            [(differs, "".join(char for _, char in run)) for differs, run in runs],
        )
