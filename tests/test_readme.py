"""The README and the library's page, followed as a new reader would."""

import doctest
import re
import shutil
import sys

import pytest

from tests.support import FIXTURES, ROOT, fresh_key, run, write
from tests.support.fleet import Fleet
from tests.support.openssh import keygen
from tests.support.reader import blocks, examples
from tests.support.terminal import on_a_terminal

README = (ROOT / "README.md").read_text()
# A solution of the puzzle, written from its statement.
BISHOP = """
x, y, visits = 8, 4, {}
for byte in bytes.fromhex(input().replace(":", "")):
    for shift in (0, 2, 4, 6):
        x = min(16, max(0, x + (1 if byte >> shift & 1 else -1)))
        y = min(8, max(0, y + (1 if byte >> shift & 2 else -1)))
        visits[x, y] = visits.get((x, y), 0) + 1
symbols = {square: " .o+=*BOX@%&#/^"[count % 15] for square, count in visits.items()}
symbols |= {(x, y): "E", (8, 4): "S"}
print("+---[CODINGAME]---+")
for row in range(9):
    print("|" + "".join(symbols.get((column, row), " ") for column in range(17)) + "|")
print("+-----------------+")
"""


@pytest.fixture
def reader(reader, tmp_path):
    shutil.copytree(FIXTURES / "golden/keys", tmp_path / "fixtures/golden/keys")
    return reader


def test_the_commands_print_what_is_shown(reader):
    write(reader.known, f"db:2222 {fresh_key(1)}")
    write(reader.home / "bishop.py", BISHOP)
    shown = [example for example in examples(README) if " trust " not in example.command]
    assert len(shown) == 5
    for example in shown:
        result = reader.type(example.command)
        assert result.code == (1 if example.command == "sshart audit" else 0), result.err
        assert example.fits(result.out), result.out


def test_trust_goes_as_shown(servers, keyring, tmp_path):
    (example,) = (example for example in examples(README) if " trust " in example.command)
    fleet, host = Fleet(servers, tmp_path), example.command.split()[-1]
    fleet.run(host, keyring())
    write(fleet.known, f"{host} {fresh_key(1)}")
    answers = ["y", keyring().fingerprint()]
    result = on_a_terminal("trust", "-F", fleet.config, host, answer=lambda _: answers.pop())
    assert example.fits(result.out.rstrip() + "\n"), result.out
    assert fleet.ssh(host) == ["trusted"]


def test_the_python_draws_a_paramiko_key_as_ssh_keygen_does(tmp_path, capsys):
    (code,) = blocks(README, "python")
    exec(code, names := {})
    listed = keygen("-lv", "-Emd5", "-f", write(tmp_path / "key.pub", str(names["key"]))).out
    heading, _, picture = listed.partition("\n")
    assert capsys.readouterr().out == f"{heading.split()[1]}\n{picture}"


def test_the_library_page_runs_and_passes_mypy(reader, keyring, monkeypatch):
    page = ROOT / "docs/library.md"
    shutil.copy(FIXTURES / "forges.known_hosts", reader.home / "fixtures")
    reader.serve("web.example", keyring())
    edge, listed = "-----{} SSH HOST KEY FINGERPRINTS-----", keygen("-lf", f"{keyring().path}.pub")
    block = [edge.format("BEGIN"), listed.out.strip(), edge.format("END")]
    write(reader.home / "console.log", "booting", *block)
    for name, value in reader.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(reader.home)
    assert doctest.testfile(str(page), module_relative=False).failed == 0
    code = re.findall(r"(?m)^(?:>>>|\.\.\.) (.*)", page.read_text())
    example = write(reader.home / "example.py", *code)
    checked = run(sys.executable, "-m", "mypy", "--strict", example, cwd=ROOT)
    assert checked.code == 0, checked.out
