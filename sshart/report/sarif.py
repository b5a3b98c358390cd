"""An audit as SARIF 2.1.0, within what GitHub code scanning accepts."""

import gzip
import json
from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache, partial
from pathlib import Path
from urllib.parse import quote

from sshart import __version__
from sshart.audit.findings import Audit, Finding
from sshart.audit.ranking import worst_first
from sshart.audit.rules import RULES
from sshart.report.json_output import Json, unicode
from sshart.text import plural, printable, to_bytes

# GitHub refuses the whole log past either of these.
MAX_RESULTS = 25_000
MAX_GZIPPED_BYTES = 10_000_000
# It shows 100 locations of a result, and one is the finding's own.
_MAX_RELATED = 99
_RULE_INDEX = {name: index for index, name in enumerate(RULES)}


def audit_sarif(audit: Audit, root: Path) -> str:
    """Files under `root` get relative addresses, by which GitHub finds them in the repository."""
    findings = worst_first(audit)
    uri = cache(partial(_uri, root))
    results = [_result(finding, uri) for finding in findings[:MAX_RESULTS]]
    while True:
        log = _log(audit, results, findings[len(results) :])
        if len(log) <= MAX_GZIPPED_BYTES:
            return log
        size = len(gzip.compress(log.encode(), 1))
        if size <= MAX_GZIPPED_BYTES:
            return log
        # Results are of about one size, so a share of them goes, and a little more.
        del results[int(0.95 * len(results) * MAX_GZIPPED_BYTES / size) :]


def _log(audit: Audit, results: Sequence[Json], left_out: Sequence[Finding]) -> str:
    rules = [
        {
            "id": name,
            "name": name.title().replace("-", ""),
            "shortDescription": _message(rule.summary),
            "fullDescription": _message(f"{rule.summary}, found by an audit of SSH keys."),
            "help": _message(f"{rule.summary}. Each result gives its remedy."),
            "defaultConfiguration": {"level": rule.severity},
            "properties": {"tags": ["security"], "precision": "very-high"},
        }
        for name, rule in RULES.items()
    ]
    counts = Counter(finding.rule for finding in left_out)
    notices = [_notice(len(results), counts)] if left_out else []
    if audit.interrupted:
        text = "The audit was interrupted before every server was asked."
        notices.append({"level": "error", "message": _message(text)})
    notices += [{"level": "error", "message": _message(text)} for text in audit.left_out]
    is_complete = not (audit.interrupted or audit.left_out)
    run = {
        "tool": {"driver": {"name": "sshart", "version": __version__, "rules": rules}},
        "invocations": [
            {"executionSuccessful": is_complete, "toolExecutionNotifications": notices}
        ],
        "properties": {
            "entries": len(audit.entries),
            "cannotTell": audit.unnamed,
            "ignored": audit.ignored,
            "leftOut": counts,
        },
        "results": results,
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}) + "\n"


def _notice(kept: int, left_out: Counter[str]) -> Json:
    which = ", ".join(f"{count:,} {rule}" for rule, count in left_out.items())
    text = (
        f"To stay within GitHub's limits, this log has the worst {plural(kept, 'finding')} and "
        f"leaves out {left_out.total():,}: {which}. The other formats have them all."
    )
    return {"level": "warning", "message": _message(text)}


def _uri(root: Path, file: str) -> str:
    path = Path(root, file)
    if path.is_relative_to(root) and ".." not in path.parts:
        return quote(to_bytes(path.relative_to(root).as_posix()))
    return path.resolve().as_uri()


def _message(text: str) -> Json:
    # In a SARIF message `[text](address)` is a link, and a host field could spell one.
    without_links = printable(text).replace("](", "] (")
    # A brace starts a placeholder such as {0}, unless it is doubled (section 3.11.5).
    return {"text": without_links.replace("{", "{{").replace("}", "}}")}


def _result(finding: Finding, uri: Callable[[str], str]) -> Json:
    def location(file: str, line: int) -> Json:
        # SARIF counts from 1, and GitHub wants a line even for a whole file.
        place = {"artifactLocation": {"uri": uri(file)}, "region": {"startLine": max(line, 1)}}
        return {"physicalLocation": place}

    return {
        "ruleId": finding.rule,
        "ruleIndex": _RULE_INDEX[finding.rule],
        "level": finding.severity,
        "message": _message(f"{finding.message}. Remedy: {finding.remedy}"),
        "locations": [location(finding.file, finding.line)],
        "relatedLocations": [
            {"id": index, **location(related.file, related.line), "message": _message(related.note)}
            for index, related in enumerate(finding.related[:_MAX_RELATED], 1)
        ],
        **({"properties": {"command": unicode(finding.command)}} if finding.command else {}),
    }
