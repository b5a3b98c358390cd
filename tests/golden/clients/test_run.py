"""regress --client, with real programs as clients."""

import os
import shlex
import signal
import subprocess
import sys
import time
from xml.etree import ElementTree

import psutil
import pytest

from scripts.clients.catalog import CLIENTS, SSH
from sshart.golden.clients.results import Difference
from sshart.golden.clients.run import run_client
from sshart.golden.clients.scenarios import client_scenarios
from tests.golden.clients.commands import CHANGED, PINNED, REVOKED, run_some, shell, trial
from tests.support import SSHART, run, sshart
from tests.support.openssh import release

pytestmark = pytest.mark.usefixtures("needs_ssh_and_sh")
# The two sets of verdicts part over principals, whose rules changed in 10.3.
RELEASE = "10.5" if release() >= (10, 3) else "9.2"
# A client that never logs in: its status is 0 where ssh would have.
QUIET_SSH = f"{SSH.replace('ssh ', 'ssh -v ', 1)} 2>&1 | grep -q 'is known and matches'"
# ssh gives up here without judging a key. `sshart check` says unreachable or unproved, with exit 3.
CHECK_HAS_NO_VERDICT = [
    "algorithms/only-sha1",
    "algorithms/sha1-instead-of-sha2",
    "algorithms/another-sha2",
    "algorithms/certified-rsa-signs-with-sha1",
]
NO_LOGIN = "ssh-keyscan -t ecdsa -p {port} {host} >/dev/null 2>&1"


def unless_revoked(script, otherwise=SSH):
    """A client that passes the controls, and runs the script on a file with a revocation."""
    return shell(f"if grep -q @revoked {{known_hosts}}; then {script}; else {otherwise}; fi")


# It drops revocations, and fails on tabs and on damaged lines.
FAULTY = shell(
    "grep -q junk {known_hosts} && exit 9; grep -q '<<<' {known_hosts} && exit 9; "
    "sed -i '/@revoked/d; /\t/d' {known_hosts}; printf 'said \\033[2J<&>\\n' >&2; " + SSH
)
FEW = [f"--only={name}" for name in (PINNED, "damage/junk-after", "layout/tabs", REVOKED)]


@pytest.mark.parametrize(
    ("name", "follows"), [("ssh", RELEASE), ("check", RELEASE), ("sshart", "10.5")]
)
def test_no_difference(name, follows):
    client, scenarios = CLIENTS[name], client_scenarios(release=follows, extended=True)
    result = run_client(client.command, scenarios, by_exit=client.by_exit, timeout=60)
    no_verdict = "ended with status 3, where 0 accepts and 1 refuses"
    expected = dict.fromkeys(CHECK_HAS_NO_VERDICT, no_verdict) if name == "check" else {}
    assert {trial.scenario.name: trial.fault for trial in result.differences} == expected
    assert result.of(Difference.NO_ANSWER) == result.differences
    # `sshart check` never logs in, so it alone meets no rekey.
    unmet = [s.name for s in scenarios if s.rekey and name == "check"]
    assert [trial.scenario.name for trial in result.not_exercised] == unmet
    if result.not_run:
        pytest.skip(result.not_run[0].reason)
    assert len(result.trials) == len(scenarios)


def test_stock_paramiko_differs():
    expected = {
        CHANGED: None,
        "negation/after-its-name": "unsafe",
        "rekey/changed": "unsafe",
        "rekey/forged": None,
        "patterns/star-alone": "strict",
        REVOKED: "no-answer",
    }
    result = run_some(CLIENTS["paramiko"].command, *expected)
    assert {trial.scenario.name: trial.difference for trial in result.trials} == expected


def test_the_text_leads_with_unsafe_and_its_command_repeats_the_scenario():
    result = sshart("regress", "--client", FAULTY, "--release", "9.2", *FEW)
    unsafe, strict, unanswered = (
        result.out.index(heading)
        for heading in (f"UNSAFE {REVOKED}", "STRICT layout/tabs", "NO-ANSWER damage/junk-after")
    )
    assert (result.code, result.err) == (1, "")
    assert unsafe < strict < unanswered
    shown = result.out[unsafe:strict]
    assert "A revocation wins over an earlier line" in shown
    assert "@revoked [localhost]:" in shown
    assert "stderr: said \\033[2J<&>" in shown
    repeat = sshart("regress", "--client", FAULTY, "--release=9.2", *FEW, "--format=json").json
    again = sshart(*shlex.split(repeat["scenarios"][0]["repeat"])[1:])
    assert again.out.endswith(
        "1 unsafe, 0 strict, 0 without an answer; 0 of 1 agree with ssh 9.2\n"
    )


def test_json_and_junit_say_the_same():
    as_json, junit = (
        sshart("regress", "--client", FAULTY, *FEW, "--skip", PINNED, "--format", format)
        for format in ("json", "junit")
    )
    report = as_json.json
    assert (as_json.code, junit.code) == (1, 1)
    assert (report["version"], report["unsafe"], report["strict"]) == (1, 1, 1)
    assert [(s["name"], s["expected"], s["actual"]) for s in report["scenarios"]] == [
        (REVOKED, "refuses", "accepts"),
        ("layout/tabs", "accepts", "refuses"),
        ("damage/junk-after", "accepts", "no-answer"),
    ]
    cases = ElementTree.fromstring(junit.out).iter("testcase")
    assert [case[0].tag for case in cases] == ["failure", "failure", "error", "skipped"]


def test_skip_sets_known_differences_aside():
    skips = ["--skip=revocation/*", "--skip=*/tabs", "--skip=damage/*", "--skip=mistyped"]
    result = sshart("regress", "--client", FAULTY, *FEW, *skips)
    assert result.code == 0
    assert result.out.endswith("1 of 1 agree with ssh 10.5; 3 skipped\n")
    assert "--skip mistyped matches no case" in result.err


@pytest.mark.parametrize(
    ("arguments", "said"),
    [
        (["true {host} {port}"], "never connected"),
        (["true {host} {port}", "--by-exit"], "never connected"),
        ([shell("echo no such flag >&2; exit 1; {host} {port}")], "stderr: no such flag"),
        ([SSH.replace("{known_hosts}", "/dev/null")], "it did not accept"),
        ([SSH.replace("{known_hosts}", "/dev/null"), "--skip=control/*"], "it did not accept"),
        ([shell(NO_LOGIN)], "--by-exit"),
        ([shell("sleep 60; {host} {port}"), "--timeout=0.2"], "timed out after 0.2 s"),
        (["no-such-program {host} {port}"], "cannot run no-such-program"),
        (["true {host} {port} {knownhosts}"], "write {known_hosts}"),
        (["ssh localhost"], "needs {host} and {port}"),
        ([SSH, "--release=8.0"], "try 9.2, 10.5"),
        ([SSH, "--skip=*"], "no scenario to run"),
    ],
)
def test_a_client_that_cannot_be_tested(arguments, said):
    result = sshart("regress", "--client", *arguments)
    assert (result.code, result.out) == (2, "")
    assert said in result.err


def test_a_failed_control_shows_the_end_of_stderr():
    frames = r"printf '\tat frame\n%.0s' 1 2 3 4 5 6"
    script = f"(seq -f warning%g 20; echo the cause; {frames}) >&2; exit 1; {{host}} {{port}}"
    said = sshart("regress", "--client", shell(script)).err
    shown = [line.removeprefix("  stderr:").strip() for line in said.splitlines()[1:-1]]
    assert shown == ["warning17", "warning18", "warning19", "warning20", "the cause"]


@pytest.mark.parametrize(
    ("script", "fault"),
    [
        (f"{SSH}; kill -SEGV $$", "crashed with SIGSEGV"),
        (f"{SSH}; exit 134", "crashed with SIGABRT"),
        (f"{SSH}; sleep 60", "timed out after 3 s"),
        (f"{SSH}; {shlex.quote(sys.executable)} -c None.x", "crashed with an uncaught error"),
        ("exit 1", "never connected (exit status 1)"),
        (
            SSH.replace("ssh ", "ssh -c 3des-cbc -oKexAlgorithms=diffie-hellman-group1-sha1 ", 1),
            "hung up",
        ),
    ],
)
def test_a_crash_or_early_end_is_never_a_refusal(script, fault):
    found = trial(unless_revoked(script), REVOKED, timeout=3)
    assert found.difference == "no-answer"
    assert found.fault.startswith(fault)


def test_a_crash_after_logging_in_is_no_agreement_and_hides_nothing_unsafe():
    command = unless_revoked(f"sed -i /@revoked/d {{known_hosts}}; {SSH}; kill -SEGV $$")
    assert trial(command, REVOKED).difference == "unsafe"
    assert trial(command, "revocation/of-another-key").difference == "no-answer"


def test_asking_only_for_the_pinned_type_is_a_refusal():
    narrow = SSH.replace("ssh ", "ssh -oHostKeyAlgorithms=ssh-ed25519 ", 1)
    command = shell(f"if grep -q ssh-ed25519 {{known_hosts}}; then {narrow}; else {SSH}; fi")
    assert trial(command, "keys/only-another-type").actual == "refuses"


@pytest.mark.parametrize(
    ("usual", "ending", "actual"),
    [
        (1, "exit 0", "accepts"),
        (1, "exit 1", "refuses"),
        (1, "exit 2", "no-answer"),
        (1, "exit 3", "no-answer"),
        (1, "exit 255", "no-answer"),
        (1, f"{shlex.quote(sys.executable)} -c 'raise OSError'", "no-answer"),
        (255, "exit 255", "refuses"),
        (255, "exit 1", "no-answer"),
        (2, "exit 2", "no-answer"),
        (3, "exit 3", "no-answer"),
    ],
)
def test_by_exit_counts_only_the_programs_own_way_to_refuse(usual, ending, actual):
    command = unless_revoked(f"{NO_LOGIN}; {ending}", f"{QUIET_SSH} || exit {usual}")
    assert trial(command, REVOKED, by_exit=True).actual == actual


def test_by_exit_needs_a_connection_to_refuse():
    command = unless_revoked("exit 1", QUIET_SSH)
    assert trial(command, REVOKED, by_exit=True).actual == "no-answer"


def test_the_client_has_its_own_home_no_agent_and_a_no_for_an_answer(monkeypatch):
    monkeypatch.setenv("SSH_AUTH_SOCK", "agent")
    script = 'read a; echo "$a ${SSH_AUTH_SOCK-none}" >&2; cmp ~/.ssh/known_hosts {known_hosts}'
    assert trial(shell(f"{script} && {SSH}"), PINNED).stderr[0] == "n none"


def test_progress_is_shown_on_a_terminal():
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    command = [*SSHART, "regress", "--client", SSH, "--only=control/*"]
    subprocess.run(
        command, stdout=subprocess.DEVNULL, stderr=theirs, env={**os.environ, "TERM": "xterm"}
    )
    os.close(theirs)
    assert b"running scenarios" in os.read(ours, 65536)
    os.close(ours)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot send SIGINT")
def test_ctrl_c_leaves_no_client_and_no_file(tmp_path):
    command = [*SSHART, "regress", "--client", shell("exec sleep 600; {host} {port}")]
    environment = {**os.environ, "TMPDIR": str(tmp_path)}
    with psutil.Popen([*command, "--timeout=600"], env=environment) as process:
        while not (clients := process.children()) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
    assert not any(client.is_running() for client in clients)
    assert list(tmp_path.iterdir()) == []


def test_other_jobs_do_not_load_paramiko():
    result = run(sys.executable, "-X", "importtime", "-m", "sshart", "regress", "--only=keys/ed*")
    assert (result.code, "paramiko" in result.err) == (0, False)


def test_a_command_of_two_lines_is_repeated_on_one():
    two_lines = FAULTY.replace(" ", "\n  ", 1)
    result = sshart("regress", "--client", two_lines, "--release=9.2", *FEW, "--format=json")
    assert FAULTY in shlex.split(result.json["scenarios"][0]["repeat"])
