"""Key files that are kept inside YAML, JSON or .env get the rules of the file that they become."""

import base64
import gzip
import json
import textwrap

import pytest

from sshart import Kind, audit_files, format_audit
from sshart.known_hosts.published import forge_for
from tests.support import LEAKED, fixture_key, fresh_key, sshart, write

KEY, OTHER, RSA = fresh_key(1), fresh_key(2), fixture_key("keys/rsa-2048.pub")
SECRET = "hunter2-do-not-print"


def audit(tmp_path, text, name="settings"):
    return audit_files([write(tmp_path / name, text)], config="none")


def rules(tmp_path, text, name="settings"):
    return [(finding.rule, finding.line) for finding in audit(tmp_path, text, name).findings]


def encoded(data):
    return base64.b64encode(data.encode() if isinstance(data, str) else data).decode()


def block(text):
    return "|\n" + textwrap.indent(text, " " * 6)


def kubernetes(kind, section, value):
    """As kubectl prints it, with the kind last. The sound key hides that nothing else was read."""
    return f"{section}:\n  known_hosts: {value}\n  note: café {SECRET}\nkind: {kind}\nid: {RSA}"


HOLDERS = {
    "config map": lambda name, text: f"kind: ConfigMap\ndata:\n  {name}: {block(text)}",
    "secret": lambda name, text: f"kind: Secret\ndata:\n  {name}: {encoded(text)}",
    "helm": lambda name, text: f"é: &a 1\nb: *a\n{name}: {block(text)}",
    "documents": lambda name, text: f"a: b\n---\nssh_{name}: {block(text)}".replace("\n", "\r\n"),
    "json": lambda name, text: json.dumps({"a": SECRET, name: text}, indent="\t"),
    "cloud-init": lambda name, text: f"files:\n- content: {block(text)}\n  path: /etc/ssh/{name}",
    "ansible": lambda name, text: f"- copy:\n    dest: .ssh/{name}\n    content: {block(text)}",
    "env": lambda name, text: f"export SSH_{name.upper()}='{text}'\nTOKEN={SECRET}",
    "env on one line": lambda name, text: f"A={SECRET}\n{name.upper()}={json.dumps(text)}",
}


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("known_hosts", f"a {KEY}\n# b\n[c]:2222 {OTHER}", []),
        ("known_hosts", f"a {KEY}\nb:2222 {OTHER}", ["never-matches"]),
        ("known_hosts", f"a {KEY}\n{OTHER}", ["missing-host"]),
        ("known_hosts", f"a {KEY} b {OTHER}", ["joined-lines"]),
        ("known_hosts", f"a {KEY}\n{SECRET}\nb {LEAKED}", ["leaked-key", "unreadable-line"]),
        ("known_hosts", f"a {KEY}\ngithub.com {OTHER}", ["not-published"]),
        ("known_hosts", "# a:22 SSH-2.0-OpenSSH_9.2", ["no-entries"]),
        ("authorized_keys", f'command="run $SSH_ORIGINAL_COMMAND" {KEY}\n{OTHER}', []),
        ("authorized_keys", f'command="run $A" {KEY}\nno-ptty {OTHER}', ["bad-option"]),
    ],
    ids=range(9),
)
def test_a_value_gets_the_findings_of_its_file(tmp_path, holder, name, text, expected):
    assert sorted(rule for rule, _ in rules(tmp_path, text, name)) == expected
    result = audit(tmp_path, HOLDERS[holder](name, text))
    assert sorted(finding.rule for finding in result.findings) == expected
    assert list(result.kinds.values()) == [Kind.OTHER]
    assert {finding.action.kind for finding in result.findings} <= {"none"}
    for format in ("text", "json", "sarif", "html"):
        report = format_audit(result, format)
        assert SECRET not in report
        assert "(value " not in report


def test_the_lines_of_a_block_keep_their_numbers(tmp_path):
    text = f"é: ü\nknownHosts: {block(f'a {KEY}{chr(10)}a {OTHER}')}\nold: {LEAKED}"
    conflict, leaked = audit(tmp_path, text).findings
    assert (conflict.line, conflict.related[0].line, leaked.line) == (4, 3, 5)
    assert [shown.caption[-2:] for shown in conflict.pair] == [":3", ":4"]


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        (kubernetes("Secret", "data", '""'), "no-entries"),
        (kubernetes("Secret", "data", encoded("null")), "unreadable-line"),
        (kubernetes("Secret", "data", f"a {KEY}"), "unreadable-line"),
        (kubernetes("Secret", "data", encoded(gzip.compress(b"a"))), "unreadable-line"),
        (kubernetes("Secret", "data", "ENC[AES256_GCM,data:AAAB,type:str]"), "unreadable-line"),
        (kubernetes("Secret", "stringData", encoded(f"a {KEY}")), "file-encoding"),
        (kubernetes("ConfigMap", "data", f">\n    a {KEY}\n    b {OTHER}"), "joined-lines"),
        (f"id: {RSA}\nspec:\n  encryptedData:\n    known_hosts: AgB3", "unreadable-line"),
        (f"id: {RSA}\nknown_hosts: !vault |\n  $ANSIBLE_VAULT;1.1;AES256\n  62", "unreadable-line"),
        (f"- known_hosts:\n    name: a\n    key: {KEY}", "missing-host"),
        (f"#cloud-config\nssh_authorized_keys:\n- {KEY}\n- no-ptty {OTHER}", "bad-option"),
    ],
    ids=range(11),
)
def test_a_value_that_gives_no_working_file(tmp_path, text, rule):
    assert [found for found, _ in rules(tmp_path, text)] == [rule]


@pytest.mark.parametrize(
    "text",
    [
        "known_hosts: /etc/ssh/ssh_known_hosts\nknownHosts: ''\nauthorized_keys: [gh:ann]",
        "known_hosts: '{{ lookup(\"file\", item) }}'\nSSH_KNOWN_HOSTS: ${{ secrets.HOSTS }}",
        f"known_hosts: {block('{% for h in hosts %}' + chr(10) + '{{ h }} ' + KEY)}",
        f"known_hosts:\n- name: a\n  key: {KEY}",
        f"known_hosts:\n  a: {KEY}",
        "known_hosts: " + "[" * 50_000,
    ],
    ids=range(6),
)
def test_references_and_templates_draw_no_finding(tmp_path, text):
    assert rules(tmp_path, f"id: {RSA}\n{text}") == []


@pytest.mark.parametrize(
    "text",
    [
        'FROM debian\nRUN echo "github.com {}" >> ~/.ssh/known_hosts',
        'steps:\n- run: echo "GitHub.com,192.0.2.1 {}" > hosts',
        '{{\n  programs.ssh.knownHosts."github.com".publicKey = "{}";\n}}',
    ],
)
def test_a_forge_is_held_to_its_keys_in_any_text(tmp_path, text):
    assert rules(tmp_path, text.format(KEY)) == [("not-published", 2)]
    assert rules(tmp_path, text.format(forge_for("github.com").keys[0])) == []


def test_a_variable_of_several_lines_is_never_edited(tmp_path):
    path = write(tmp_path / ".env", f'SSH_KNOWN_HOSTS="a {KEY}', f"b {OTHER}", f'c {RSA}"')
    before = path.read_bytes()
    assert sshart("audit", "-F", "none", "--fix", "--yes", path).code == 2
    assert path.read_bytes() == before


@pytest.mark.parametrize("width", [60, 64, 72, 76, 80])
def test_base64_of_any_usual_width(tmp_path, width):
    rows = textwrap.wrap(encoded(f"a {KEY}\nb {LEAKED}\n"), width)
    assert rules(tmp_path, "\n".join(rows)) == [("leaked-key", 1)]


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("ann", f"no-pty,ptty {KEY}", ["bad-option"]),
        ("hosts", f"no-pc {KEY}\nno-pty.example.org {OTHER}", []),
        ("both.pub", f"{KEY} ann@box{OTHER} bob@box", ["joined-lines"]),
        ("known_hosts.d/web", KEY, ["missing-host"]),
        ("allowed_signers", f'ann@a.test namespaces="git" {KEY}\nbob@a.test {OTHER}', []),
        ("revoked_keys", "# none so far", []),
    ],
    ids=range(6),
)
def test_a_file_is_taken_for_what_it_is(tmp_path, name, text, expected):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    assert [rule for rule, _ in rules(tmp_path, text, name)] == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"{{{{- if .on }}}}\ndata:\n  known_hosts: {block(f'a:1 {KEY}')}\n{{{{- end }}}}", 4),
        (f"```yaml\nknown_hosts: {block(f'a:1 {KEY}')}\n```", 3),
        (f"data:\n\tknown_hosts: |\n\t\ta {KEY}", 2),
        (f"data:\n  known_hosts:\xa0{block(f'a {KEY}')}", 2),
        (f'A=b\nKNOWN_HOSTS="a {KEY}"'.replace(" ", "\xa0"), 2),
    ],
    ids=["helm", "markdown", "tabs", "no-break space", "no-break space in a variable"],
)
def test_a_value_is_not_lost_in_a_file_that_is_no_yaml(tmp_path, text, expected):
    assert [line for _, line in rules(tmp_path, text)] == [expected]
