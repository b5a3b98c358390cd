"""An audit as SARIF 2.1.0, within what GitHub code scanning accepts."""

import json
from importlib.metadata import version
from pathlib import Path
from urllib.parse import quote

from sshart.audit.findings import RULES, Audit, Finding
from sshart.report.keys import Json
from sshart.text import printable, to_bytes

_RULE_INDEX = {name: index for index, name in enumerate(RULES)}


def audit_sarif(audit: Audit, root: Path) -> str:
    """Files under `root` get relative addresses, by which GitHub finds them in the repository."""
    uris = {file: _uri(file, root) for file in audit.files}
    rules = [
        {
            "id": name,
            "name": name.title().replace("-", ""),
            "shortDescription": {"text": rule.summary},
            "fullDescription": {"text": f"{rule.summary}, in a known_hosts file."},
            "help": {"text": f"{rule.summary}. Each result gives its remedy."},
            "defaultConfiguration": {"level": rule.severity},
            "properties": {"tags": ["security"], "precision": "very-high"},
        }
        for name, rule in RULES.items()
    ]
    run = {
        "tool": {"driver": {"name": "sshart", "version": version("sshart"), "rules": rules}},
        "results": [_result(finding, uris) for finding in audit.findings],
        "properties": {"entries": len(audit.entries), "cannotTell": audit.unnamed},
    }
    schema = "https://json.schemastore.org/sarif-2.1.0.json"
    return json.dumps({"$schema": schema, "version": "2.1.0", "runs": [run]}) + "\n"


def _uri(file: str, root: Path) -> str:
    path = Path(root, file)
    if path.is_relative_to(root) and ".." not in path.parts:
        return quote(to_bytes(path.relative_to(root).as_posix()))
    return path.resolve().as_uri()


def _result(finding: Finding, uris: dict[str, str]) -> Json:
    def location(file: str, line: int) -> Json:
        place = {"artifactLocation": {"uri": uris[file]}, "region": {"startLine": line}}
        return {"physicalLocation": place}

    # In a SARIF message `[text](address)` is a link, and a host field could spell one.
    text = printable(f"{finding.message}. Remedy: {finding.remedy}").replace("](", "] (")
    return {
        "ruleId": finding.rule,
        "ruleIndex": _RULE_INDEX[finding.rule],
        "level": finding.severity,
        "message": {"text": text},
        "locations": [location(finding.file, finding.line)],
        "relatedLocations": [
            {"id": index, **location(related.file, related.line), "message": {"text": related.note}}
            for index, related in enumerate(finding.related, 1)
        ],
    }
