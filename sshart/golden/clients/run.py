"""Running a client's command in each scenario, and telling what it decided."""

import os
import re
import shlex
from collections.abc import Sequence
from contextlib import closing
from functools import partial
from pathlib import Path
from typing import NamedTuple

from sshart.errors import InputError
from sshart.golden.clients.offers import Progress
from sshart.golden.clients.results import ClientRun, Trial
from sshart.golden.clients.scenarios import ClientVerdict, Scenario, client_scenarios, controls
from sshart.golden.clients.stage import ScenarioServer, serve_scenario
from sshart.golden.commands import DEFAULT_TIMEOUT, Watch, fill, run_each, split, unwatched
from sshart.golden.endings import breakdown, ends_in_traceback, head_of, reports_a_bug
from sshart.system.programs import Child, Run, run_program

# A client mostly waits for the server, and all the servers share one interpreter.
DEFAULT_JOBS = min((os.cpu_count() or 1) + 2, 8)
# Wrong usage, no verdict, and the shell's two for a program that it cannot run.
_NEVER_A_REFUSAL = (0, 2, 3, 126, 127)
# Through these, a client could reach the user's agent or open a window to ask.
_WITHHELD = ("SSH_AUTH_SOCK", "SSH_ASKPASS", "SSH_ASKPASS_REQUIRE", "DISPLAY", "WAYLAND_DISPLAY")
# What languages keep under the real home, and would miss under the temporary one.
_TOOL_FOLDERS = {
    "PYTHONUSERBASE": ".local",
    "XDG_CACHE_HOME": ".cache",
    "XDG_DATA_HOME": ".local/share",
    "GOPATH": "go",
    "CARGO_HOME": ".cargo",
    "RUSTUP_HOME": ".rustup",
}


class Observation(NamedTuple):
    server: ScenarioServer
    run: Run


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

    Raises InputError for a client that does not accept a plainly pinned host.
    """
    words = split(command)
    scenarios = client_scenarios() if scenarios is None else scenarios
    if not all(any(name in word for word in words) for name in ("{host}", "{port}")):
        raise InputError(
            "the command needs {host} and {port}",
            "for example: --client './connect {host} {port} {known_hosts}'",
        )
    if typo := re.search(r"(?i)\{(?!known_hosts\})known.?hosts?(?:.?file)?\}", " ".join(words)):
        raise InputError(
            f"the command has {typo[0]}, which is not filled in", "write {known_hosts}"
        )
    if not scenarios:
        raise InputError("there is no scenario to run")
    pinned, changed = controls()
    queue = {_setting(s): s for s in [pinned, *[changed] * by_exit, *scenarios]}
    seen: dict[object, Observation] = {}
    with closing(run_each(partial(observe, words, timeout), list(queue.values()), jobs)) as runs:
        for setting, observation in zip(queue, watch(runs, len(queue)), strict=True):
            if not seen:
                _require_control(observation, by_exit)
            seen[setting] = observation
    refusal = _refusal_status(seen[_setting(changed)].run) if by_exit else None
    trials = [_trial(scenario, seen[_setting(scenario)], refusal) for scenario in scenarios]
    return ClientRun(shlex.join(words), scenarios[0].release, trials)


def _setting(scenario: Scenario) -> object:
    """Equal for scenarios that need only one run, as a control does when it is also asked for."""
    return scenario._replace(ssh=(), release="")  # type: ignore[arg-type]


def observe(
    words: Sequence[str], timeout: float, scenario: Scenario, children: set[Child]
) -> Observation:
    with serve_scenario(scenario) as server:
        values = {"host": server.host, "port": server.port, "known_hosts": server.known_hosts}
        environment = _environment(server.home)
        # A client that asks whether to trust the host is told no.
        run = run_program(
            fill(words, values), timeout, given=b"n\n", environment=environment, among=children
        )
    return Observation(server, run._replace(stdout=""))


def _environment(home: Path) -> dict[str, str]:
    real = Path(os.path.expanduser("~"))
    tools = {name: str(real / at) for name, at in _TOOL_FOLDERS.items() if (real / at).is_dir()}
    kept = {name: value for name, value in os.environ.items() if name not in _WITHHELD}
    return {**tools, **kept, "HOME": str(home), "USERPROFILE": str(home)}


def _refusal_status(changed: Run) -> int:
    """A program shows how it refuses on a changed key. Any other status may be an accident."""
    return 1 if changed.status in _NEVER_A_REFUSAL or breakdown(changed) else changed.status


def read_verdict(observation: Observation, refusal: int | None) -> tuple[bool, str]:
    """Whether the client accepted, and what went wrong. With `refusal`, by its exit status."""
    server, run = observation
    by_status = refusal is not None and run.status == 0 and not run.stopped
    accepted = server.progress is Progress.LOGGED_IN or by_status
    if fault := breakdown(run):
        return accepted, fault
    if server.progress < Progress.SAW_KEY:
        where = "hung up before the host key" if server.progress else "never connected"
        return accepted, f"{where} (exit status {run.status})"
    if accepted:
        return True, ""
    # An uncaught exception is a usual way to refuse, but its status 1 says nothing.
    if reports_a_bug(run.stderr) or (refusal is not None and ends_in_traceback(run.stderr)):
        return False, "crashed with an uncaught error"
    if refusal not in (None, run.status):
        return False, f"ended with status {run.status}, where 0 accepts and {refusal} refuses"
    return False, ""


def _trial(scenario: Scenario, observation: Observation, refusal: int | None) -> Trial:
    accepted, fault = read_verdict(observation, refusal)
    actual = ClientVerdict.ACCEPTS if accepted else ClientVerdict.REFUSES
    # A fault is never agreement, and never hides that the client accepted what it must not.
    if fault and not (accepted and scenario.expected is ClientVerdict.REFUSES):
        actual = ClientVerdict.NO_ANSWER
    server, run = observation
    return Trial(scenario, actual, server.text, server.readable_text, fault, head_of(run.stderr))


def _require_control(observation: Observation, by_exit: bool) -> None:
    accepted, fault = read_verdict(observation, 1 if by_exit else None)
    if accepted and not fault:
        return
    server, run = observation
    if server.progress < Progress.SAW_KEY:
        hint = "the command must speak SSH to {host} on {port}; it runs without a shell"
    elif run.stopped:
        hint = "the client must end when its login is denied; a slow one needs a longer --timeout"
    elif run.status == 0 and not by_exit:
        hint = "it must try to log in, with any password; for a program that never does, --by-exit"
    else:
        hint = (
            "it must read {known_hosts}, take an ECDSA P-256 key for [localhost]:{port}, and "
            + ("exit with 0" if by_exit else "try to log in, with any password")
            + "; ssh and some others do not look for that file in $HOME"
        )
    said = " / ".join(head_of(run.stderr))
    raise InputError(
        f"the client fails the control, a host whose key is pinned: it {fault or 'did not accept'}"
        + (f": {said}" if said else ""),
        hint,
    )
