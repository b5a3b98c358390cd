import gzip
import json
from random import Random

from sshart import audit_files, format_audit
from sshart.audit.findings import Related
from sshart.remedy import editor_command
from sshart.report import sarif
from tests.report.pages import a_finding
from tests.support import fresh_key, write


def log_of(tmp_path, findings, **changes):
    empty = audit_files([write(tmp_path / "empty")], config="none")
    return sarif.audit_sarif(empty._replace(findings=findings, **changes), tmp_path)


def run_of(tmp_path, findings, **changes):
    return json.loads(log_of(tmp_path, findings, **changes))["runs"][0]


def place(located):
    physical = located["physicalLocation"]
    return physical["artifactLocation"]["uri"], physical["region"]["startLine"]


def notices(run):
    return [n["message"]["text"] for n in run["invocations"][0]["toolExecutionNotifications"]]


def test_results_are_ranked_by_severity_rule_file_and_line(tmp_path):
    ranked = [
        ("leaked-key", "a", 9),
        ("key-changed", "z", 8),
        ("unreadable-line", "z", 7),
        ("weak-key", "a", 6),
        ("duplicate", "z", 2),
        ("duplicate", "z", 10),
        ("duplicate", "a", 1),
        ("duplicate", "inventory", 1),
        ("shared-key", "z", 1),
    ]
    findings = [a_finding(*each, "m", "r") for each in reversed(ranked)]
    run = run_of(tmp_path, findings, files=["z", "a"], ignored=("ssh1-key",))
    assert [(r["ruleId"], *place(r["locations"][0])) for r in run["results"]] == ranked
    assert (notices(run), run["properties"]["leftOut"]) == ([], {})
    assert run["properties"]["ignored"] == ["ssh1-key"]


def test_past_25000_results_the_mildest_are_left_out_and_counted(tmp_path):
    rules = ["shared-key"] * 2 + ["duplicate"] * 25_002 + ["leaked-key"]
    run = run_of(tmp_path, [a_finding(rule, "k", n, "m", "r") for n, rule in enumerate(rules, 1)])
    assert (len(run["results"]), run["results"][0]["ruleId"]) == (25_000, "leaked-key")
    assert run["properties"]["leftOut"] == {"duplicate": 3, "shared-key": 2}
    (notice,) = notices(run)
    assert "leaves out 5: 3 duplicate, 2 shared-key" in notice


def test_the_log_stays_within_the_size_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(sarif, "MAX_GZIPPED_BYTES", 20_000)
    noise = Random(1).randbytes
    log = log_of(
        tmp_path, [a_finding("duplicate", "k", n, noise(200).hex(), "r") for n in range(500)]
    )
    (run,) = json.loads(log)["runs"]
    assert 10_000 < len(gzip.compress(log.encode())) <= 20_000
    assert len(run["results"]) + run["properties"]["leftOut"]["duplicate"] == 500


def test_related_lines_are_bounded_and_no_message_spells_a_link(tmp_path):
    related = (Related("other file", 3, "[a](b)\x1b"),) * 2000
    finding = a_finding("duplicate", "k", 0, "[a](b)", "run:", related, command=["x", "y"])
    (result,) = run_of(tmp_path, [finding])["results"]
    assert place(result["locations"][0]) == ("k", 1)
    assert len(result["relatedLocations"]) == 99
    assert place(result["relatedLocations"][0]) == ("other%20file", 3)
    assert result["relatedLocations"][0]["message"]["text"] == "[a] (b)\\033"
    assert result["message"]["text"] == "[a] (b). Remedy: run: x y"
    assert result["properties"] == {"command": "x y"}


def test_a_clean_audit_has_an_empty_list_of_results(tmp_path):
    audit = audit_files([write(tmp_path / "known", f"a {fresh_key(1)}")], config="none")
    assert json.loads(format_audit(audit, "sarif"))["runs"][0]["results"] == []


def test_braces_are_doubled_in_messages_and_not_in_the_command(tmp_path):
    command = "${EDITOR:-vi} +1 k"
    related = (Related("k", 2, "{1}"),)
    finding = a_finding("duplicate", "k", 1, "{0}", "run:", related, command=editor_command("k", 1))
    (result,) = run_of(tmp_path, [finding])["results"]
    assert result["message"]["text"] == "{{0}}. Remedy: run: ${{EDITOR:-vi}} +1 k"
    assert result["relatedLocations"][0]["message"]["text"] == "{{1}}"
    assert result["properties"] == {"command": command}


def test_an_interrupted_audit_is_not_called_successful(tmp_path):
    assert run_of(tmp_path, [])["invocations"][0]["executionSuccessful"] is True
    run = run_of(tmp_path, [], interrupted=True)
    assert run["invocations"][0]["executionSuccessful"] is False
    assert notices(run) == ["The audit was interrupted before every server was asked."]
