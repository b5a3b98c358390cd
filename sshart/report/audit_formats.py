"""Choosing the format of an audit's report. The heavier ones are imported only when asked for."""

from pathlib import Path

from sshart.audit.findings import Audit
from sshart.errors import InputError
from sshart.report.audits import audit_json, audit_text
from sshart.report.terminal import Paint


def format_audit(
    audit: Audit,
    format: str = "text",
    *,
    colour: bool = False,
    art: bool = True,
    width: int | None = None,
) -> str:
    """The report as `text`, `json`, `sarif` or `html`. Text wraps at `width`, if one is given."""
    match format:
        case "text":
            return audit_text(audit, Paint(colour, width), art=art)
        case "json":
            return audit_json(audit)
        case "sarif":
            from sshart.report.sarif import audit_sarif

            return audit_sarif(audit, Path.cwd())
        case "html":
            from sshart.report.page import audit_page

            return audit_page(audit)
    raise InputError(f"unknown format {format!r}", "choose from text, json, sarif, html")
