"""The manual's examples run, and it names everything that the program has."""

import inspect
import os
import re
import shutil
import sys
from xml.etree import ElementTree

import click
import pytest

import sshart
from sshart.audit.rules import RULES
from sshart.cli.main import sshart as commands
from tests.support import FIXTURES, ROOT, SSHART, fresh_key, program, run, write
from tests.support.openssh import keygen
from tests.support.platforms import posix_only
from tests.support.reader import TASK_PAGES, blocks, examples, script, sections
from tests.support.servers import config_for

PAGES = [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))]
REFERENCE = [
    page
    for page in PAGES
    if examples(page.read_text()) and page.relative_to(ROOT).as_posix() not in TASK_PAGES
    # tests/test_readme.py follows that one.
    if page.name != "README.md"
]


@pytest.fixture
def readers_folder(keyring, servers, tmp_path, monkeypatch):
    """What the examples take for granted. Every host name leads to one sshd, through a pipe."""
    shutil.copytree(FIXTURES, tmp_path / "fixtures", copy_function=shutil.copyfile)
    shutil.copytree(ROOT / "scripts/clients", tmp_path / "scripts/clients")
    script(tmp_path / "python", sys.executable)
    config = config_for(tmp_path, servers.sshd_command(keyring()), tmp_path / "pinned")
    fingerprint = keygen("-lf", f"{keyring().path}.pub").out.strip()
    block = [f"-----{edge} SSH HOST KEY FINGERPRINTS-----" for edge in ("BEGIN", "END")]
    block.insert(1, fingerprint)
    write(tmp_path / "console.log", "booting", *(f"ec2: {line}" for line in block))
    login = "Accepted publickey for ann from 192.0.2.1 port 5 ssh2: ED25519"
    write(tmp_path / "auth.log", f"Jan  1 10:00:00 web sshd[1]: {login} {fingerprint.split()[1]}")
    write(tmp_path / "web.known_hosts", f"web.example {keyring().public}")
    script(tmp_path / "ssh", program("ssh"), "-F", config)
    script(tmp_path / "sshart", *SSHART)
    script(tmp_path / "randomart", program("awk"), "-f", ROOT / "tests/golden/port.awk")
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", REFERENCE, ids=lambda page: page.name)
def test_console_examples(page, readers_folder):
    for example in examples(page.read_text()):
        result = run("sh", "-c", example.command)
        assert result.code in (0, 1), result.err
        assert example.fits(result.out), result.out


def test_every_example_of_a_task_page_is_followed():
    tests = "".join(file.read_text() for file in ROOT.glob("tests/recipes/test_*.py"))
    with_examples = {
        (page, heading)
        for page in TASK_PAGES
        for heading, text in sections(page).items()
        if examples(text)
    }
    assert with_examples == set(re.findall(r'@follows\("(.*)", "(.*)"\)', tests))


def test_a_clients_baseline_passes_its_known_differences(readers_folder, tmp_path):
    script(tmp_path / "connect", sys.executable, "scripts/clients/with_paramiko.py")
    (block,) = blocks(sections("docs/clients.md")["Put it in CI"], "sh")
    commands = block.replace("regress", "regress --only 'negation/after*'").splitlines()
    assert [run("sh", "-c", command).code for command in commands] == [1, 0]


def test_the_commands_in_the_ci_examples(readers_folder):
    os.mkdir("deploy")
    shutil.copyfile(FIXTURES / "audit/duplicate/passes-another-port.txt", "deploy/known_hosts")
    gate, hook = re.findall(
        r": (sshart audit .*)", "".join(blocks((ROOT / "docs/audit-rules.md").read_text(), "yaml"))
    )
    assert run("sh", "-c", f"{gate} && {hook} deploy/known_hosts").code == 0


def test_every_rule_has_its_section_and_severity():
    sections = re.findall(r"^### (\S+)\n(\w+)", (ROOT / "docs/audit-rules.md").read_text(), re.M)
    assert dict(sections) == {name: rule.severity.title() for name, rule in RULES.items()}


# These need a server, a list of names or a file's mode, so no line can show them.
RULES_WITHOUT_A_LINE = {
    "file-permissions",
    "host-refused",
    "key-changed",
    "key-not-pinned",
    "key-not-served",
    "missing-entry",
    "unreachable",
}


def with_real_keys(text, rule):
    """An example in full. Shortened keys are the same key if they end alike."""
    particular = {
        "leaked-key": "audit/leaked-key/fires-github.txt",
        "retired-key": "audit/retired-key/fires-bitbucket.txt",
        "weak-key": "audit/weak-key/fires-dsa.txt",
        "certificate-expiring": "golden/certificates/expired.pub",
    }

    def real_key(shortened):
        source = fresh_key(shortened[0])
        if rule in particular:
            source = (FIXTURES / particular[rule]).read_text()
        return re.search(r"AAAA\S+", source)[0]

    text = re.sub(r"AAAA\.\.\.\w*", real_key, text)
    return text.replace("1362...", "1362" * 77).replace("<BOM>", "\ufeff")


@pytest.mark.parametrize("rule", sorted(RULES.keys() - RULES_WITHOUT_A_LINE))
def test_a_rules_bad_line_fires_it(rule, tmp_path):
    page = (ROOT / "docs/audit-rules.md").read_text()
    section = page.split(f"\n### {rule}\n")[1].split("\n##")[0]
    # A block's language is the kind of file.
    shown = re.findall(r"^```(\w+)\n(.*?)\n```", section, re.M | re.S)
    assert shown
    for kind, text in shown:
        file = write(tmp_path / f"example.{kind}", with_real_keys(text, rule))
        audit = sshart.audit_files([file], config="none", ignore=["file-permissions"])
        assert rule in [finding.rule for finding in audit.findings]


def test_the_assert_draws_example_passes(tmp_path):
    (example,) = blocks((ROOT / "docs/testing.md").read_text(), "python")
    file = write(tmp_path / "test_example.py", example)
    assert run(sys.executable, "-m", "pytest", "-q", file, cwd=tmp_path).code == 0


def test_python_examples_pass_mypy(tmp_path):
    # The recipes of paramiko.md leave these to the reader.
    given = {"paramiko": "host: str; port: int; user: str; key_file: str\n"}
    files = [
        write(
            tmp_path / f"{page.stem.replace('-', '_')}_example_{number}.py",
            given.get(page.stem, "") + block,
        )
        for page in PAGES
        for number, block in enumerate(blocks(page.read_text(), "python"), 1)
    ]
    config = write(
        tmp_path / "mypy.ini",
        "[mypy]",
        f"mypy_path = {ROOT}",
        f"cache_dir = {tmp_path / 'cache'}",
        # The tools of paramiko.md, and the reader's own client in clients.md.
        "[mypy-fabric.*,netmiko.*,fsspec.*,my_client]",
        "ignore_missing_imports = True",
    )
    result = run(sys.executable, "-m", "mypy", "--strict", "--config-file", config, *files)
    assert result.code == 0, result.out


def test_every_option_and_public_name_is_described():
    manual, library = ((ROOT / f"docs/{name}.md").read_text() for name in ("commands", "library"))
    context = click.Context(commands)
    found = [commands.get_command(context, name) for name in commands.list_commands(context)]
    for command in [
        *found,
        *(sub for each in found for sub in getattr(each, "commands", {}).values()),
    ]:
        options = [p.opts[0] for p in command.params if isinstance(p, click.Option)]
        assert [option for option in options if not re.search(rf"[`\[ ]{option}\b", manual)] == []
        assert re.search(rf"`(sshart )?{command.name}\b", manual), command.name
    assert [name for name in sshart.__all__ if not re.search(rf"`{name}\b", library)] == []


def test_each_call_in_the_library_page_has_such_parameters():
    calls = re.findall(r"`(\w+)\((.*?)\)`", (ROOT / "docs/library.md").read_text())
    documented = {
        (name, keyword)
        for name, parameters in calls
        for keyword in re.findall(r"(\w+)=", parameters)
        if name in sshart.__all__
    }
    for name, keyword in documented:
        assert keyword in inspect.signature(getattr(sshart, name)).parameters, name


def fields_of(value):
    """The names of a JSON value's fields, at any depth."""
    if isinstance(value, list):
        return set().union(*map(fields_of, value))
    if not isinstance(value, dict):
        return set()
    # The fields of these are named after files and certificates' options.
    nested = [each for name, each in value.items() if name not in ("kinds", "extensions")]
    return set(value) | fields_of(nested)


@pytest.mark.parametrize(
    "command",
    [
        "show fixtures/golden/certificates fixtures/golden/invalid",
        "show --find console.log fixtures/forges.known_hosts",
        "show --find=console.log auth.log",
        "compare console.log fixtures/golden/keys/ed25519.pub",
        "scan web.example",
        "check web.example --expect console.log",
        "check --all --known-hosts web.known_hosts",
        "audit fixtures/forges.known_hosts fixtures/audit/duplicate/fires-another-case.txt",
        "hosts list --known-hosts fixtures/forges.known_hosts",
        "hosts diff fixtures/forges.known_hosts fixtures/audit/duplicate/fires-another-case.txt",
        "regress --against 'echo {fingerprint}' --only 'keys/ed25519*'",
        "regress --only 'negation/after*' --client"
        " 'python scripts/clients/with_paramiko.py {host} {port} {known_hosts}'",
    ],
    ids=lambda command: " ".join(command.split()[:2]),
)
def test_every_json_field_is_described(command, readers_folder):
    described = set(re.findall(r"`(\w+)`", (ROOT / "docs/formats.md").read_text()))
    document = run("sh", "-c", f"sshart {command} --format json").json
    assert fields_of(document) - described == set()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    assert page.read_text().startswith("# ")
    for path, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in map(anchor_of, headings), path


def anchor_of(heading):
    return re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")


def test_the_readme_links_to_every_page():
    links = re.findall(r"\]\(([^)#]*)\)", (ROOT / "README.md").read_text())
    names = [page.relative_to(ROOT).as_posix() for page in PAGES]
    assert [name for name in names if name not in links] == ["README.md"]


def words_of(image):
    """An image's words, without the pictures and fingerprints of its throwaway keys."""
    rows = ["".join(row.itertext()) for row in ElementTree.parse(image).getroot()]
    text = " ".join(row for row in rows if not row.lstrip().startswith("|"))
    return re.sub(r"SHA256:\S+|\d+ squares", "", text).split()


@posix_only
def test_the_images_show_what_sshart_prints_today(tmp_path):
    program("sshd")
    result = run(sys.executable, ROOT / "scripts/make_images.py", "--into", tmp_path)
    assert result.code == 0, result.err
    fresh, kept = (
        {image.name: words_of(image) for image in folder.iterdir()}
        for folder in (tmp_path, ROOT / "docs/images")
    )
    assert fresh == kept, "run scripts/make_images.py"


def test_the_library_page_gives_only_fields_that_the_results_have():
    page = (ROOT / "docs/library.md").read_text("utf-8")
    table = page.partition("## The fields of the results")[2].partition("\n## ")[0]
    rows = re.findall(r"(?m)^\| (`.*?) \| (.*) \|$", table)
    examples = {"ssh-ed25519", "ED25519", "expect", "Status"}
    for names, text in rows:
        types = [getattr(sshart, name) for name in re.findall(r"`(\w+)`", names)]
        for field in set(re.findall(r"`([^`]+)`", text)) - examples:
            assert any(hasattr(each, field) for each in types), (names, field)
    assert len(rows) > 10
