"""An audit as one HTML page that loads nothing from outside."""

from base64 import b64encode
from collections import Counter
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import groupby
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from sshart.art.walk import WIDTH
from sshart.audit.findings import Audit, Severity, Shown
from sshart.audit.rules import RULES
from sshart.fingerprint import Fingerprint
from sshart.known_hosts.names import is_literal
from sshart.listing import Listing
from sshart.report.audits import summary
from sshart.report.page_items import Items
from sshart.text import plural, printable

_FOLDER = Path(__file__).parent
_LISTING = Listing()


class _Drawn(NamedTuple):
    caption: str
    sha256: str
    md5: str
    # The picture in runs of text, each with whether it differs from the other picture.
    runs: list[tuple[bool, str]]


def audit_page(audit: Audit) -> str:
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(printable=printable, plural=plural, drawn=_drawn)
    template, style, search, view = (
        (_FOLDER / name).read_text("utf-8")
        for name in ("page.html", "page.css", "page_search.js", "page.js")
    )
    items, script = Items(audit), search + view
    page = environment.from_string(template).render(
        audit=audit,
        summary=summary(audit),
        verdict=_verdict(audit),
        made=datetime.fromtimestamp(audit.made, UTC) if audit.made else None,
        rules=RULES,
        rule_counts=Counter((row.finding.severity, row.finding.rule) for row in items.rows),
        wildcards=sum(not is_literal(entry.hosts) for entry in audit.entries),
        has_hosts=any(entry.hosts for entry in audit.entries),
        rows=items.rows,
        cards=items.cards(),
        style=Markup(style),
        script=Markup(script),
        script_hash=b64encode(Fingerprint.of(script.encode()).digest).decode(),
    )
    return page.encode("ascii", "xmlcharrefreplace").decode() + "\n"


def _verdict(audit: Audit) -> tuple[str, str]:
    """A tone and a sentence. An audit that looked at nothing does not say that all is well."""
    counts, but = audit.counts, ", apart from any under the ignored rules" if audit.ignored else ""
    for severity in (Severity.ERROR, Severity.WARNING):
        if counts[severity]:
            return severity, f"{plural(counts[severity], severity)} to look at"
    if audit.findings:
        return Severity.NOTE, f"No errors or warnings{but}"
    if audit.interrupted:
        return Severity.NOTE, "Interrupted before every server was asked"
    if not audit.entries:
        return Severity.NOTE, "There are no entries to audit"
    return "good", f"All is well: no findings{but}"


def _drawn(pair: tuple[Shown, Shown]) -> list[_Drawn]:
    pictures = [_LISTING.picture(shown.key) for shown in pair]
    line = WIDTH + len("||\n")
    offsets = {
        (square // WIDTH + 1) * line + square % WIDTH + 1
        for square in pictures[0].differences(pictures[1])
    }
    return [
        _Drawn(
            shown.caption,
            str(shown.key.fingerprint()),
            str(shown.key.fingerprint("md5")),
            list(_runs(str(picture), offsets)),
        )
        for shown, picture in zip(pair, pictures, strict=True)
    ]


def _runs(text: str, marked: set[int]) -> Iterator[tuple[bool, str]]:
    start = 0
    for is_marked, run in groupby(range(len(text)), marked.__contains__):
        end = start + len(list(run))
        yield is_marked, text[start:end]
        start = end
