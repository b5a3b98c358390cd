"""The scenarios and their server, used in this process as another project's tests would."""

import re
import socket
import sys
import threading
import tomllib

import pytest

from sshart import InputError
from sshart.golden.clients.listening import CannotServeError
from sshart.golden.clients.scenarios import client_scenarios
from sshart.golden.clients.stage import serve_scenario
from tests.golden.clients.model import Model
from tests.support import FIXTURES, ROOT, program, run, write

SCENARIOS = {scenario.name: scenario for scenario in client_scenarios(extended=True)}
# A rule of the model, the scenario that must name it, and what the model then does there.
BREAKS = [
    ("changed keys", "control/changed", "accepts"),
    ("lists", "names/last-of-several", "refuses"),
    ("whole names", "names/prefix", "accepts"),
    ("addresses", "names/only-the-address-pinned", "accepts"),
    ("typed case", "case/capitals-typed", "refuses"),
    ("file case", "case/capitals-in-file", "refuses"),
    ("ports", "ports/another-port", "accepts"),
    ("fallback", "ports/fallback", "refuses"),
    ("no fallback past a key", "ports/no-fallback-past-a-changed-key", "accepts"),
    ("wildcards", "patterns/star-in-name", "refuses"),
    ("?", "patterns/question-mark-needs-one", "accepts"),
    ("dots", "patterns/dot-is-plain", "accepts"),
    ("negation", "negation/after-its-name", "accepts"),
    ("hashes", "hashes/hashed", "refuses"),
    ("every line", "keys/second-line", "refuses"),
    ("pinned types", "keys/pinned-type-first-rsa", "refuses"),
    ("revocation", "revocation/after-the-pin", "accepts"),
    ("revocation's hosts", "revocation/for-another-host", "refuses"),
    ("revoked CA", "revocation/authority", "accepts"),
    ("certificates", "certificates/valid", "refuses"),
    ("authority's hosts", "certificates/authority-for-another-host", "accepts"),
    ("CA is no host key", "certificates/authority-as-host-key", "accepts"),
    ("certificate type", "certificates/user-certificate", "accepts"),
    ("expiry", "certificates/expired", "accepts"),
    ("first day", "certificates/not-yet-valid", "accepts"),
    ("principals", "certificates/another-principal", "accepts"),
    ("critical options", "certificates/critical-option", "accepts"),
    ("SHA-1", "certificates/signed-with-sha1", "accepts"),
    ("comments", "layout/commented-out", "accepts"),
    ("tabs", "layout/tabs", "refuses"),
    ("line ends", "layout/cr-alone", "accepts"),
    ("damaged lines", "damage/junk-before", "refuses"),
    ("unknown markers", "damage/unknown-marker", "accepts"),
    ("byte-order mark", "damage/byte-order-mark", "accepts"),
    ("proof", "forgery/ecdsa", "accepts"),
    ("CA's signature", "forgery/certificate", "accepts"),
    ("bare on port 22", "port-22/spelt-out", "accepts"),
    ("brackets for IPv6", "ipv6/pinned", "refuses"),
    ("CA first", "order/authority-before-a-pin", "accepts"),
    ("revoked types", "order/revoked-pin-before-its-successor", "accepts"),
    ("revoked CA", "revocation/authority-beside-a-pin", "accepts"),
    ("RSA size", "algorithms/rsa-768", "accepts"),
    ("agreed algorithm", "algorithms/another-sha2", "accepts"),
    ("rekey", "rekey/changed", "accepts"),
    ("proof", "rekey/forged", "accepts"),
]


def verdict(scenario, broken=None):
    try:
        with serve_scenario(scenario) as server:
            Model(server, broken).connect()
    except CannotServeError as error:
        pytest.skip(str(error))
    return server.verdict


def test_a_client_with_no_rule_broken_shows_no_difference():
    assert [name for name, s in SCENARIOS.items() if verdict(s) != s.expected] == []


@pytest.mark.parametrize(("rule", "name", "actual"), BREAKS, ids=[rule for rule, *_ in BREAKS])
def test_each_broken_rule_is_named(rule, name, actual):
    assert verdict(SCENARIOS[name], rule) == actual != SCENARIOS[name].expected


def test_they_are_distinct_mostly_refusals_and_recorded_from_both_releases():
    scenarios = SCENARIOS.values()
    settings = {repr(tuple(s._replace(name="", rule="", ssh=(), reason=""))) for s in scenarios}
    assert len(settings) == len({s.rule for s in scenarios}) == len(scenarios) >= 80
    assert sum(s.expected == "refuses" for s in scenarios) > len(scenarios) / 2
    assert all(s.ssh.keys() >= {"9.2", "10.5"} for s in scenarios)
    assert all(bool(s.reason) == ("refuses" in s.ssh.values()) for s in scenarios)
    assert {s.group for s in scenarios} == {name.partition("/")[0] for _, name, _ in BREAKS}


def test_by_default_a_login_on_a_free_port_is_all_that_is_needed():
    left_out = SCENARIOS.keys() - {scenario.name for scenario in client_scenarios()}
    assert {name.partition("/")[0] for name in left_out} == {"port-22", "ipv6", "rekey"}


def test_scenario_files_of_the_second_release_open_whole():
    folder = FIXTURES / "released/0.2.0/scenarios"
    tables = sum(len(tomllib.loads(path.read_text("utf-8"))) for path in folder.iterdir())
    scenarios = client_scenarios(folder)
    assert len(scenarios) == tables == 64
    assert [s.name for s in scenarios if verdict(s) != s.expected] == []


def test_the_release_picks_the_verdict():
    def expected(release):
        found = {scenario.name: scenario for scenario in client_scenarios(release=release)}
        return found["certificates/no-principals"].expected

    assert list(map(expected, ["9.2", "10.5", None])) == ["accepts", "refuses", "refuses"]


def test_no_private_key_is_stored_or_written():
    assert not any("PRIVATE" in path.read_text() for path in FIXTURES.glob("clients/*"))
    with serve_scenario(SCENARIOS["certificates/valid"]) as server:
        assert [path for path in server.home.rglob("*") if path.is_file()] == [server.known_hosts]


def test_nothing_outlives_the_block():
    before = set(threading.enumerate())
    with serve_scenario(SCENARIOS["control/changed"]) as server:
        idle = socket.create_connection(("127.0.0.1", server.port))
    idle.close()
    assert (server.verdict, server.home.exists()) == ("no-answer", False)
    assert set(threading.enumerate()) <= before


@pytest.mark.parametrize("name", ["ports/fallback", "ports/fallback-with-another-key"])
def test_a_wrongly_guessed_first_packet_is_dropped(name):
    with serve_scenario(SCENARIOS[name]) as server:
        command = program("dbclient"), "-p", server.port, server.host
        run(*command, stdin="n\n", env={"HOME": str(server.home)}, start_new_session=True)
    assert server.verdict == SCENARIOS[name].expected


SOUND = 'rule = "r"\nknown_hosts = ""\nssh = { "9.2" = "refuses" }\n'


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no *.toml file there has a scenario"),
        ("[a]\nrule =", "mine.toml: not valid TOML: Invalid value (at line 2"),
        ("a = 1", "a scenario is a table"),
        ('[a]\nrule = "r"', '[a]: "known_hosts" is missing'),
        ('[a]\nrule = "r"\nknown_hosts = ""', "mine/a has no verdict"),
        (f'[a]\n{SOUND}host = "elsewhere.invalid"', '"host" is missing, or has a value'),
        (f'[a]\n{SOUND}host = "::2"', '"host" is missing, or has a value'),
        (f"[a]\n{SOUND}port = 80", '"port" is missing, or has a value'),
        (f'[a]\n{SOUND}port = 22\nhost = "localhost"', "picks its own address"),
        (f"[a]\n{SOUND}certificates = {{ rsa = {{}} }}", 'a key that is not in "serves"'),
        (f"[a]\n{SOUND}certificates = {{}}\ncertificate = {{}}", "it has both"),
        (f'[a]\n{SOUND}forges = "rekey"', 'needs a "rekey" key'),
        (f"[a]\n{SOUND}serves = []", '"serves" is missing, or has a value'),
        (f"[a]\n{SOUND}certificate = {{ day = 1 }}", 'unknown field "day"'),
        ("[a]\n" + SOUND.replace('""', '"{kye}"'), "mine/a: {kye} is unknown"),
        ("[a]\n" + SOUND.replace('""', '"{times:9999999:x}"'), "larger than 1 MiB"),
    ],
)
def test_unusable_scenarios(tmp_path, text, cause):
    write(tmp_path / "mine.toml", text)
    with pytest.raises(InputError, match=re.escape(cause)):
        verdict(client_scenarios(tmp_path)[0])


def test_the_recording_script_writes_what_ssh_does(tmp_path):
    program("ssh")
    text = (FIXTURES / "clients/control.toml").read_text()
    write(tmp_path / "mine.toml", re.sub(r"(?m)^(ssh|reason) = .*\n", "", text))
    assert run(sys.executable, ROOT / "scripts/record_openssh.py", tmp_path).code == 0
    recorded = [(scenario.expected, scenario.reason) for scenario in client_scenarios(tmp_path)]
    assert recorded == [("accepts", ""), ("refuses", "changed")]


def test_the_manuals_example_runs_in_pytest(tmp_path):
    (example,) = re.findall(r"```python\n(.*?)```", (ROOT / "docs/clients.md").read_text(), re.S)
    client = (
        "from tests.golden.clients.model import Model\n"
        "from types import SimpleNamespace as Given\n"
        "class Error(Exception): pass\n"
        "def connect(host, port, known_hosts):\n"
        "    Model(Given(host=host, port=port, known_hosts=known_hosts), 'expiry').connect()\n"
    )
    write(tmp_path / "my_client.py", client)
    write(tmp_path / "test_example.py", example)
    pytest_run = sys.executable, "-m", "pytest", "-q", "-k", "control or certificates/expired"
    result = run(*pytest_run, cwd=tmp_path, env={"PYTHONPATH": str(ROOT)})
    assert "An expired certificate is refused." in result.out
    assert "1 failed, 3 passed" in result.out
