"""The result of `regress --client`, as text, JSON and JUnit XML."""

import textwrap
from collections import Counter
from collections.abc import Sequence
from itertools import chain, repeat
from typing import Any, NamedTuple

from sshart.golden.clients.baseline import Baseline
from sshart.golden.clients.causes import ClientCause, causes_of
from sshart.golden.clients.results import ClientRun, Difference, Trial
from sshart.golden.clients.run import FailedControlError
from sshart.golden.clients.scenarios import Scenario
from sshart.remedy import command_line
from sshart.report.json_output import document, unicode
from sshart.report.junit import JunitCase, junit
from sshart.report.terminal import Message, Paint, Row, lay_out, nested
from sshart.text import plural

_ROLES = {Difference.UNSAFE: "error", Difference.STRICT: "warning", Difference.NO_ANSWER: "note"}
_FILE_LINES = 12
# A line of the file that is longer than this loses its middle.
_LONGEST_LINE = 200
_KEPT_AT_EACH_END = 80
_NAMES_LISTED = 8
_MARGIN = 2
_LABEL_WIDTH = 8
_NARROWEST_COLUMN = 20


class ClientReport(NamedTuple):
    """A run, with what the user asked for."""

    run: ClientRun
    skipped: Sequence[Scenario]
    # The words of the command that made the run, without its choice of scenarios.
    invocation: Sequence[str]
    baseline: Baseline | None = None

    @property
    def subject(self) -> str:
        """What was compared with what."""
        return f"{self.run.command} against ssh {self.run.release}"

    @property
    def failures(self) -> list[Trial]:
        """The differences that fail the run: all of them, or those that the baseline lacks."""
        return self.baseline.new_in(self.run) if self.baseline else self.run.differences

    def is_known(self, trial: Trial) -> bool:
        """Whether the baseline has the trial's difference."""
        return self.baseline is not None and self.baseline.knows(trial)

    def repeat(self, trial: Trial) -> list[str]:
        """The command that runs just this trial's scenario."""
        return [*self.invocation, "--only", trial.scenario.name]


def clients_text(report: ClientReport, paint: Paint) -> str:
    """Each cause with one example, the gravest first; what was not tested; and the counts."""
    causes = _failing_causes(report)
    rows: list[Row] = [Message(paint(report.subject, "strong"))]
    for number, cause in enumerate(causes, 1):
        rows += ["", *_cause_rows(number, cause, report, paint)]
    for section in (
        _not_exercised_rows(report.run, paint),
        _not_run_rows(report.run, paint),
        _group_rows(report.run, paint),
    ):
        if section:
            rows += ["", *section]
    rows.append("")
    if len(causes) > 1:
        rows.append(Message(paint(f"Start with 1: it {causes[0].summary}.")))
    role = "error" if report.failures else "good"
    totals = _totals(report)
    rows.append(Message(paint("; ".join(totals), role), keep_whole=tuple(totals)))
    if report.baseline:
        rows += _baseline_rows(report, report.baseline, paint)
    return lay_out(rows, paint)


def failed_control_text(error: FailedControlError, paint: Paint) -> str:
    """Why a client cannot be tested, with the end of its stderr."""
    rows = [
        Message(paint(f"sshart: {error.problem}")),
        *nested(_labelled("stderr", error.stderr, paint)),
        Message(paint(f"hint: {error.hint}")),
    ]
    return lay_out(rows, paint)


def _failing_causes(report: ClientReport) -> list[ClientCause]:
    # Known differences are left out only afterwards, since they help to tell the cause.
    causes = [
        cause._replace(trials=[trial for trial in cause.trials if not report.is_known(trial)])
        for cause in causes_of(report.run.trials)
    ]
    return [cause for cause in causes if cause.trials]


def _cause_rows(number: int, cause: ClientCause, report: ClientReport, paint: Paint) -> list[Row]:
    role = _ROLES[cause.difference]
    example, *others = cause.trials
    heading = f"{number}. It {cause.summary} ({plural(len(cause.trials), 'scenario')})"
    details = trial_details(report, example, paint)
    if cause.is_one_fault and others:
        details += _labelled("also", [_some_names(others)], paint)
    else:
        details += _labelled("also", [f"{t.scenario}: {t.scenario.rule}" for t in others], paint)
    return [
        Message(paint(heading, role)),
        f"{paint(cause.difference.upper(), role)} {paint(example.scenario.name)}",
        *nested(details),
    ]


def trial_details(report: ClientReport, trial: Trial, paint: Paint) -> list[Row]:
    """The rule, what the client was given, what it said, and how to run it again."""
    host = f"{trial.host} on port {trial.port}" if trial.scenario.port else trial.host
    note = trial.fault or trial.not_exercised
    return [
        *_labelled("rule", [trial.scenario.rule], paint),
        *_labelled("host", [f"{host}, which shows {_served(trial)}"], paint),
        # The spaces in the file may be the point of the scenario, so its lines are not wrapped.
        *_labelled("file", _file_lines(trial), paint._replace(width=None)),
        *_labelled("client", [note] if note else [], paint),
        *_labelled("stderr", trial.stderr, paint),
        Message("repeat:", report.repeat(trial)),
    ]


def _labelled(label: str, texts: Sequence[str], paint: Paint) -> list[Row]:
    """The texts in a column beside the label, wrapped if the output is a terminal."""
    lines = [paint(text) for text in texts]
    if paint.width is not None:
        room = max(paint.width - _MARGIN - _LABEL_WIDTH, _NARROWEST_COLUMN)
        wrapper = textwrap.TextWrapper(room, break_long_words=False, break_on_hyphens=False)
        lines = [part for line in lines for part in wrapper.wrap(line)]
    margins = chain([f"{label}:"], repeat(""))
    return [f"{margin:{_LABEL_WIDTH}}{line}" for margin, line in zip(margins, lines, strict=False)]


def _file_lines(trial: Trial) -> list[str]:
    if not trial.readable_known_hosts:
        return ["(empty)"]
    lines = trial.readable_known_hosts.removesuffix("\n").split("\n")
    shown = [_shortened(line) for line in lines[:_FILE_LINES]]
    if len(lines) > _FILE_LINES:
        shown.append(f"and {len(lines) - _FILE_LINES} more lines")
    return shown


def _shortened(line: str) -> str:
    if len(line) <= _LONGEST_LINE:
        return line
    left_out = len(line) - 2 * _KEPT_AT_EACH_END
    return f"{line[:_KEPT_AT_EACH_END]}[{left_out:,} more characters]{line[-_KEPT_AT_EACH_END:]}"


def _served(trial: Trial) -> str:
    scenario = trial.scenario
    keys = []
    for name in scenario.serves:
        words = f"<{name}>"
        if plan := scenario.certified.get(name):
            principals = ",".join(plan.principals).replace("{host}", trial.host) or "no name"
            words += f" with a {plan.type} certificate from <{plan.authority}> for {principals}"
        keys.append(words)
    words = " or ".join(keys)
    if scenario.rekey:
        words += f", and <{scenario.rekey}> at a rekey"
    if scenario.forges:
        words += ", and forges its signature"
    if scenario.signs_with:
        words += f", and signs with {scenario.signs_with}"
    return words


def _some_names(trials: Sequence[Trial]) -> str:
    names = ", ".join(trial.scenario.name for trial in trials[:_NAMES_LISTED])
    if len(trials) > _NAMES_LISTED:
        names += f", and {len(trials) - _NAMES_LISTED} more in --format json"
    return names


def _not_exercised_rows(run: ClientRun, paint: Paint) -> list[Row]:
    by_reason: dict[str, list[Trial]] = {}
    for trial in run.not_exercised:
        by_reason.setdefault(trial.not_exercised, []).append(trial)
    rows: list[Row] = []
    for reason, trials in by_reason.items():
        rows.append(Message(paint(f"not exercised ({len(trials)}): {reason}", "note")))
        rows.append(Message(paint(_some_names(trials)), depth=1))
    return rows


def _not_run_rows(run: ClientRun, paint: Paint) -> list[Row]:
    hints = {missed.reason: missed.hint for missed in run.not_run}
    rows: list[Row] = []
    for reason, count in Counter(missed.reason for missed in run.not_run).items():
        rows.append(Message(paint(f"not run ({count}): {reason}", "note")))
        rows.append(Message(paint(f"hint: {hints[reason]}"), depth=1))
    return rows


def _group_rows(run: ClientRun, paint: Paint) -> list[Row]:
    scenarios = [trial.scenario for trial in run.trials] + [m.scenario for m in run.not_run]
    groups = sorted({scenario.group for scenario in scenarios})
    width = max(map(len, groups))
    rows: list[Row] = []
    for group in groups:
        part = run._replace(
            trials=[trial for trial in run.trials if trial.scenario.group == group],
            not_run=[missed for missed in run.not_run if missed.scenario.group == group],
        )
        counts = [paint(f"{len(part.of(d))} {d}", _ROLES[d]) for d in Difference if part.of(d)]
        counts += _untested_counts(part)
        score = f"{len(part.agreements):>3}/{len(part.trials) + len(part.not_run):<3}"
        rows.append(
            f"  {paint(group):{width}}  {score}  {', '.join(counts) or paint('ok', 'good')}"
        )
    return rows


def _untested_counts(run: ClientRun) -> list[str]:
    counts = {"not exercised": len(run.not_exercised), "not run": len(run.not_run)}
    return [f"{count} {words}" for words, count in counts.items() if count]


def _totals(report: ClientReport) -> list[str]:
    run = report.run
    unsafe, strict, unanswered = (len(run.of(difference)) for difference in Difference)
    parts = [
        f"{unsafe} unsafe, {strict} strict, {unanswered} without an answer",
        f"{len(run.agreements)} of {len(run.trials)} agree with ssh {run.release}",
        *_untested_counts(run),
    ]
    if report.skipped:
        parts.append(f"{len(report.skipped)} skipped")
    return parts


def _baseline_rows(report: ClientReport, baseline: Baseline, paint: Paint) -> list[Row]:
    new, fixed = report.failures, baseline.fixed_in(report.run)
    known = len(report.run.differences) - len(new)
    summary = f"{baseline.file}: {plural(len(new), 'new difference')}, {known} known"
    summary += f", {len(fixed)} fixed"
    notes = []
    if unseen := sum(trial.scenario.name not in baseline.names for trial in new):
        notes.append(f"the baseline has no result for {unseen} of the new ones")
    if fixed:
        notes.append(f"fixed: {_some_names(fixed)}")
    if notes:
        notes.append("to bring it up to date, save the output of --format json in its place")
    return [
        Message(paint(summary, "error" if new else "good"), keep_whole=(baseline.file,)),
        *(Message(paint(note), depth=1) for note in notes),
    ]


def clients_json(report: ClientReport) -> str:
    """The whole run, with the differences first. A baseline hides nothing here."""
    run = report.run
    causes = causes_of(run.trials)
    scenarios = [_trial_json(report, trial, cause) for cause in causes for trial in cause.trials]
    scenarios += [_trial_json(report, t, None) for t in [*run.not_exercised, *run.agreements]]
    return document(
        client=unicode(run.command),
        release=run.release,
        unsafe=len(run.of(Difference.UNSAFE)),
        strict=len(run.of(Difference.STRICT)),
        no_answer=len(run.of(Difference.NO_ANSWER)),
        agree=len(run.agreements),
        not_exercised=len(run.not_exercised),
        skipped=[unicode(scenario.name) for scenario in report.skipped],
        not_run=[
            {"name": unicode(missed.scenario.name), "reason": missed.reason}
            for missed in run.not_run
        ],
        baseline=_baseline_json(report),
        causes=[
            {
                "difference": cause.difference,
                "cause": unicode(cause.summary),
                "scenarios": _names(cause.trials),
            }
            for cause in causes
        ],
        scenarios=scenarios,
    )


def _trial_json(report: ClientReport, trial: Trial, cause: ClientCause | None) -> dict[str, Any]:
    return {
        "name": unicode(trial.scenario.name),
        "expected": trial.scenario.expected,
        "actual": trial.actual,
        "difference": trial.difference,
        "cause": unicode(cause.summary) if cause else None,
        "not_exercised": None if trial.difference else trial.not_exercised or None,
        "rule": trial.scenario.rule,
        "host": trial.host,
        "port": trial.port,
        "known_hosts": trial.known_hosts,
        "fault": trial.fault or None,
        "stderr": list(map(unicode, trial.stderr)),
        "repeat": unicode(command_line(report.repeat(trial))),
    }


def _baseline_json(report: ClientReport) -> dict[str, Any] | None:
    if report.baseline is None:
        return None
    return {
        "file": unicode(report.baseline.file),
        "new": _names(report.failures),
        "known": _names([trial for trial in report.run.differences if report.is_known(trial)]),
        "fixed": _names(report.baseline.fixed_in(report.run)),
    }


def _names(trials: list[Trial]) -> list[str]:
    return [unicode(trial.scenario.name) for trial in trials]


def clients_junit(report: ClientReport) -> str:
    """A test for each scenario. What was not tested, or is in the baseline, counts as skipped."""
    run = report.run
    cases = [
        _difference_case(report, trial, cause)
        for cause in causes_of(run.trials)
        for trial in cause.trials
    ]
    cases += [JunitCase(trial.scenario.group, trial.scenario.name) for trial in run.agreements]
    for trial in run.not_exercised:
        message = f"not exercised: {trial.not_exercised}"
        cases.append(JunitCase(trial.scenario.group, trial.scenario.name, "skipped", message))
    for missed in run.not_run:
        message = f"not run: {missed.reason}"
        cases.append(JunitCase(missed.scenario.group, missed.scenario.name, "skipped", message))
    cases += [JunitCase(scenario.group, scenario.name, "skipped") for scenario in report.skipped]
    return junit(report.subject, cases)


def _difference_case(report: ClientReport, trial: Trial, cause: ClientCause) -> JunitCase:
    message = f"{cause.difference}: it {cause.summary}"
    if report.is_known(trial):
        result, message = "skipped", f"in the baseline: {message}"
    else:
        result = "error" if cause.difference is Difference.NO_ANSWER else "failure"
    details = lay_out(trial_details(report, trial, Paint()), Paint()).splitlines()
    return JunitCase(trial.scenario.group, trial.scenario.name, result, message, details)
