"""Running a client's command through the controls, and then through each scenario."""

import os
import re
from collections.abc import Sequence
from contextlib import closing
from functools import partial

from sshart.errors import InputError
from sshart.golden.clients.listening import CannotServeError
from sshart.golden.clients.observation import Observation, observe
from sshart.golden.clients.results import ClientRun, NotRun, Trial
from sshart.golden.clients.scenarios import ClientVerdict, Scenario, client_scenarios, control
from sshart.golden.clients.trace import Progress
from sshart.golden.commands import DEFAULT_TIMEOUT, Watch, run_each, split, unwatched
from sshart.golden.endings import abnormal_end, tail_of
from sshart.remedy import command_line
from sshart.system.programs import Child

# A client mostly waits for the server, and all the servers share one interpreter.
DEFAULT_JOBS = min((os.cpu_count() or 1) + 2, 8)
# Success, wrong usage, no verdict, and the shell's two for a program that it cannot run.
_NEVER_A_REFUSAL = (0, 2, 3, 126, 127)
_USUAL_REFUSAL = 1
_MISSPELT_PLACEHOLDER = re.compile(r"(?i)\{(?!known_hosts\})known.?hosts?(?:.?file)?\}")


class FailedControlError(InputError):
    """A client does not accept a plainly pinned host, so no other scenario would tell anything."""

    def __init__(self, problem: str, stderr: Sequence[str], hint: str) -> None:
        super().__init__("\n".join([problem, *stderr]), hint)
        self.problem = problem
        # The last lines of the client's stderr.
        self.stderr = stderr


def run_client(
    command: str | Sequence[str],
    scenarios: Sequence[Scenario] | None = None,
    *,
    by_exit: bool = False,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int = DEFAULT_JOBS,
    watch: Watch = unwatched,
) -> ClientRun:
    """Run a command in each scenario, with `{host}`, `{port}` and `{known_hosts}` filled in.

    The default is every bundled scenario, the extended ones too. Raises InputError for a client
    that does not accept a plainly pinned host.
    """
    words = split(command)
    _require_placeholders(words)
    if scenarios is None:
        scenarios = client_scenarios(extended=True)
    if not scenarios:
        raise InputError("there is no scenario to run")

    def attempt(scenario: Scenario, children: set[Child]) -> Observation | NotRun:
        try:
            return observe(words, timeout, scenario, children)
        except CannotServeError as error:
            return NotRun(scenario, str(error), error.hint)

    try:
        refusal = _run_controls(words, timeout, by_exit, on_port_22=all(s.port for s in scenarios))
    except CannotServeError as error:
        unserved = [NotRun(scenario, str(error), error.hint) for scenario in scenarios]
        return ClientRun(command_line(words), scenarios[0].release, [], unserved)
    trials: list[Trial] = []
    not_run: list[NotRun] = []
    with closing(run_each(attempt, scenarios, jobs)) as results:
        for result in watch(results, len(scenarios)):
            if isinstance(result, NotRun):
                not_run.append(result)
            else:
                trials.append(result.trial(refusal))
    return ClientRun(command_line(words), scenarios[0].release, trials, not_run)


def _require_placeholders(words: Sequence[str]) -> None:
    template = " ".join(words)
    if "{host}" not in template or "{port}" not in template:
        raise InputError(
            "the command needs {host} and {port}",
            "for example: --client './connect {host} {port} {known_hosts}'",
        )
    if typo := _MISSPELT_PLACEHOLDER.search(template):
        raise InputError(
            f"the command has {typo[0]}, which is not filled in", "write {known_hosts}"
        )


def _run_controls(
    words: Sequence[str], timeout: float, by_exit: bool, *, on_port_22: bool
) -> int | None:
    """Require that the client accepts a pinned host. With `by_exit`, give its status for refusing.

    A client that ignores `[host]:port` can still be tested on port 22 alone.
    """

    def run_control(name: str) -> Observation:
        # In this thread, a Ctrl-C while the program is being started would leave it running.
        scenarios = [control(name, on_port_22=on_port_22)]
        (observation,) = run_each(partial(observe, words, timeout), scenarios, 1)
        return observation

    pinned = run_control("pinned")
    _require_control(pinned, by_exit)
    if not by_exit:
        return None
    # A program shows how it refuses on a changed key. Any other status may be an accident.
    changed = run_control("changed").run
    if changed.status in _NEVER_A_REFUSAL or abnormal_end(changed):
        return _USUAL_REFUSAL
    return changed.status


def _require_control(pinned: Observation, by_exit: bool) -> None:
    refusal = _USUAL_REFUSAL if by_exit else None
    fault = pinned.fault(refusal)
    if pinned.verdict(refusal) is ClientVerdict.ACCEPTS and not fault:
        return
    problem = "the client fails the control, a host whose key is pinned: it "
    problem += fault or "did not accept"
    raise FailedControlError(problem, tail_of(pinned.run.stderr), _control_hint(pinned, by_exit))


def _control_hint(pinned: Observation, by_exit: bool) -> str:
    if pinned.server.progress < Progress.SAW_KEY:
        return "the command must speak SSH to {host} on {port}; it runs without a shell"
    if pinned.run.stopped:
        return "the client must end when its login is denied; a slow one needs a longer --timeout"
    if pinned.run.status == 0 and not by_exit:
        return "it must try to log in, with any password; for a program that never does, --by-exit"
    sign_of_trust = "exit with 0" if by_exit else "try to log in, with any password"
    hint = (
        f"it must read {{known_hosts}}, take an ECDSA P-256 key, and {sign_of_trust}; "
        "ssh and some others do not look for that file in $HOME"
    )
    if not pinned.scenario.port:
        hint += ". For a client that ignores [host]:port, add --only 'port-22/*'"
    return hint
