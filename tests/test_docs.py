"""The manual's examples run, and it names everything that the program has."""

import doctest
import os
import re
import shlex
import shutil
import sys

import click
import pytest

import sshart
from sshart.audit.rules import RULES
from sshart.cli.main import sshart as commands
from tests.support import FIXTURES, ROOT, SSHART, program, run, write
from tests.support.openssh import keygen
from tests.support.servers import config_for

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(), re.M | re.S)


def script(path, *words):
    write(path, "#!/bin/sh", f'exec {shlex.join(map(str, words))} "$@"').chmod(0o755)


@pytest.fixture
def readers_folder(keyring, servers, tmp_path, monkeypatch):
    """What the examples take for granted. Every host name leads to one sshd, through a pipe."""
    shutil.copytree(FIXTURES, tmp_path / "fixtures", copy_function=shutil.copyfile)
    shutil.copytree(ROOT / "scripts/clients", tmp_path / "scripts/clients")
    script(tmp_path / "python", sys.executable)
    config = config_for(tmp_path, servers.sshd_command(keyring()), tmp_path / "pinned")
    write(tmp_path / "console.log", "booting", "ec2: " + keygen("-lf", f"{keyring().path}.pub").out)
    script(tmp_path / "ssh", program("ssh"), "-F", config)
    script(tmp_path / "sshart", *SSHART)
    script(tmp_path / "randomart", program("awk"), "-f", ROOT / "tests/golden/port.awk")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "console")], ids=lambda p: p.name)
def test_console_examples(page, readers_folder):
    for block in blocks(page, "console"):
        for command, expected in re.findall(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", block, re.M):
            result = run("sh", "-c", command)
            assert result.code in (0, 1), result.err
            assert re.fullmatch(
                ".*".join(map(re.escape, expected.split("..."))), result.out, re.S
            ), result.out


def test_library_examples(readers_folder):
    page = ROOT / "docs/library.md"
    failed, attempted = doctest.testfile(str(page), module_relative=False)
    assert (failed, attempted > 10) == (0, True)
    (example,) = blocks(page, "python")
    with open("test_example.py", "w") as file:
        file.write(example)
    assert run(sys.executable, "-m", "pytest", "-q", "test_example.py").code == 0


def test_the_commands_in_the_ci_examples(readers_folder):
    os.mkdir("deploy")
    shutil.copyfile(FIXTURES / "audit/duplicate/passes-another-port.txt", "deploy/known_hosts")
    gate, hook = re.findall(
        r": (sshart audit .*)", "".join(blocks(ROOT / "docs/audit-rules.md", "yaml"))
    )
    assert run("sh", "-c", f"{gate} && {hook} deploy/known_hosts").code == 0


def test_every_rule_has_its_section_and_severity():
    sections = re.findall(r"^### (\S+)\n(\w+)", (ROOT / "docs/audit-rules.md").read_text(), re.M)
    assert dict(sections) == {name: rule.severity.title() for name, rule in RULES.items()}


def test_every_option_and_public_name_is_described():
    manual, library = ((ROOT / f"docs/{name}.md").read_text() for name in ("commands", "library"))
    context = click.Context(commands)
    found = [commands.get_command(context, name) for name in commands.list_commands(context)]
    for command in [
        *found,
        *(sub for each in found for sub in getattr(each, "commands", {}).values()),
    ]:
        options = [p.opts[0] for p in command.params if isinstance(p, click.Option)]
        assert [option for option in options if option not in manual] == []
    assert [name for name in sshart.__all__ if not re.search(rf"`{name}\b", library)] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert page.read_text().startswith("# ")
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        headings = re.findall(r"^#+ (.*)", (page.parent / path if path else page).read_text(), re.M)
        assert not anchor or anchor in [heading.lower().replace(" ", "-") for heading in headings]
