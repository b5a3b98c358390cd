"""authorized_keys, with a real sshd as the judge of which lines work."""

import getpass
import os
import re
from random import Random

import pytest

from sshart import Kind, audit_files
from sshart.keys import types
from tests.support import FIXTURES, LEAKED, fresh_key, program, run, sshart, write
from tests.support.openssh import keygen

KEY, OTHER = fresh_key(1), fresh_key(2)
SOUND_OPTIONS = r"""
    restrict | no-pty | PTY | No-X11-Forwarding | no-user-rc | touch-required | no-verify-required |
    agent-forwarding | no-port-forwarding | | command="echo \"a b\" # c" | command="" |
    COMMAND="a\b,ssh-rsa x" | environment="A_1=b c" | environment="A=" | tunnel="0" | tunnel="Any" |
    expiry-time="20990101" | expiry-time="209902311230Z" | expiry-time="20991231235959utc" |
    from="127.0.0.1" | from="127.0.0.0/8,!10.0.0.0/8" | from="*,::1/128,a.example/x" |
    permitopen="a:22" | permitopen="[::1]:*" | permitopen="a/80" | permitopen=":+1" |
    permitlisten="8080" | permitlisten="localhost:*" | permitopen="a:ssh"
"""
FAULTY_OPTIONS = r"""
    no-ptty | no-restrict | no-cert-authority | restricted | no-pty="yes" | pty= | ="a" | command |
    command=ls | command='ls' | command="ls | command="a"b" | command="a\" | command=“ls” |
    command = "ls" | no-pty;restrict | web.example.org | @revoked | principals="me" |
    environment="A" | environment="A-B=c" | environment="=a" | tunnel="x" | tunnel="-1" |
    tunnel="1:2" | expiry-time="2099-01-01" | expiry-time="20991301" | expiry-time="2099010112" |
    expiry-time="20200101" | from="" | from="127.0.0.1," | from="127.0.0.1/8" | from="!10.0.0.1" |
    from="127.0.0.1,10.0.0.0/33" | from="127.0.0.1,fe80::1/10" | permitopen="a" | permitopen="a:0" |
    permitopen="a:65536" | permitopen="::1:22" | permitopen="[::1:22" | permitopen="a:1,b:2" |
    permitopen="a:no-such-service" | permitlisten="" | permitlisten="none" | no-pty restrict
"""
LAYOUTS = [
    *["{options}{type} {base64} me@box"] * 12,
    " \t{options}{type}\t {base64}",
    "{options}{type} {base64}\r",
    "{options}{type} {base64}\rme",
    "{options}{type} {base64}\0me",
    "{options}{type} {base64} caf\udce9",
    "{options}{type} {start}\n{end} me",
    "{options}{type} {start} {end}",
    "{options}{type}\n{base64}",
    "{options}{type} {start}",
    "{options}{type}{base64}",
    "{options}{type}\xa0{base64}",
    "{options}{type} {base64}me@box",
    "{options}ssh-rsa {base64}",
    "{options}{base64}",
    "{options}{end}",
    '"{options}{type} {base64}"',
    "> {options}{type} {base64}",
    "\u200b{options}{type} {base64}",
    "---- BEGIN SSH2 PUBLIC KEY ----\n{start}\n{end}\n---- END SSH2 PUBLIC KEY ----",
]


def choices(text):
    return [option.strip() for option in text.split("|")]


def random_entry(random, key):
    options = random.sample(choices(SOUND_OPTIONS), random.choice([0, 1, 1, 2, 3]))
    if random.random() < 0.4:
        options.insert(random.randint(0, len(options)), random.choice(choices(FAULTY_OPTIONS)))
    return entry(random.choice(LAYOUTS), ",".join(options), key)


def entry(layout, options, key):
    name, base64 = key.split()
    parts = {"type": name, "base64": base64, "start": base64[:42], "end": base64[42:]}
    return layout.format(options=options and f"{options} ", **parts)


@pytest.fixture
def accepted_by_sshd(keyring, servers, tmp_path):
    """Which keys sshd would let in. It says so before it asks for proof, so none logs in."""

    def ask(path, keys):
        server = servers.sshd(keyring(), AuthorizedKeysFile=path, MaxAuthTries=500)
        files = [write(tmp_path / f"offered-{n}.pub", key) for n, key in enumerate(keys)]
        options = ["BatchMode=yes", "IdentitiesOnly=yes", "StrictHostKeyChecking=no"]
        options += ["UserKnownHostsFile=/dev/null", f"User={getpass.getuser()}"]
        options += [f"Port={server.port}", *(f"IdentityFile={file}" for file in files)]
        log = run(program("ssh"), "-vF", "none", *(f"-o{o}" for o in options), "127.0.0.1").err
        assert log.count("Offering public key") == len(keys), log
        return {keys[int(n)] for n in re.findall(r"Server accepts key: \S+offered-(\d+)", log)}

    return ask


def assert_agreement(entries, tmp_path, accepted_by_sshd):
    """`entries` gives each key's text. sshd takes a key just if no finding is about its text."""
    path = write(tmp_path / "authorized_keys", *(f"{text}\n# next" for text in entries.values()))
    owners = [key for key, text in entries.items() for _ in range(text.count("\n") + 2)]
    findings = audit_files([path], config="none").findings
    # A pattern of from= that never matches leaves the line working for the other patterns.
    reported = {owners[f.line - 1] for f in findings if f.rule != "never-matches"}
    accepted = accepted_by_sshd(path, list(entries))
    assert [entries[key] for key in entries if (key in reported) == (key in accepted)] == []
    return accepted


def test_each_option_alone(tmp_path, accepted_by_sshd):
    sound, faulty = choices(SOUND_OPTIONS), choices(FAULTY_OPTIONS)
    keys = [fresh_key(n) for n in range(len(sound + faulty))]
    entries = {k: entry(LAYOUTS[0], o, k) for k, o in zip(keys, sound + faulty, strict=True)}
    accepted = assert_agreement(entries, tmp_path, accepted_by_sshd)
    assert accepted.isdisjoint(keys[len(sound) :])
    assert len(accepted) >= len(sound) - 1


def test_a_pattern_of_from_that_shuts_its_client_out(tmp_path, accepted_by_sshd):
    lists = ["10.0.0.1, 127.0.0.1", "10.0.0.1 127.0.0.1", "10.0.0.1;127.0.0.1", "127.0.0.*/8"]
    lists += ["127.0.0.0/255.0.0.0", "10.0.0.1,127.0.0.1", "127.0.0.0/8", "127.*"]
    keys = [fresh_key(number) for number in range(len(lists))]
    lines = [f'from="{each}" {key}' for each, key in zip(lists, keys, strict=True)]
    path = write(tmp_path / "authorized_keys", *lines)
    found = [(f.rule, f.line) for f in audit_files([path], config="none").findings]
    assert found == [("never-matches", number) for number in range(1, 6)]
    assert accepted_by_sshd(path, keys) == set(keys[5:])


@pytest.mark.parametrize("seed", range(int(os.environ.get("SSHART_RANDOM_AUTHORIZED", 4))))
def test_generated_files(seed, tmp_path, accepted_by_sshd):
    random = Random(seed)
    keys = [fresh_key(n, random.choice([types.ED25519, *types.ECDSA.values()])) for n in range(95)]
    entries = {key: random_entry(random, key) for key in keys}
    assert 10 < len(assert_agreement(entries, tmp_path, accepted_by_sshd)) < 85


@pytest.mark.parametrize(
    ("text", "encoding", "rule"),
    [
        (f"{KEY}\n", "utf-16", "file-encoding"),
        (f"{KEY}\n", "utf-8-sig", "file-encoding"),
        (f"{OTHER} a\r{KEY} b\r", "utf-8", "file-encoding"),
        (f"{OTHER} ann@box{KEY} bob@box\n", "utf-8", "joined-lines"),
        (f"{OTHER}{KEY}\n", "utf-8", "joined-lines"),
        (f"{OTHER} ann\\n{KEY}\n", "utf-8", "joined-lines"),
        ('{"keys": ["' + KEY + '"]}\n', "utf-8", "bad-option"),
        ("Not Found\n", "utf-8", "unreadable-line"),
    ],
)
def test_a_spoilt_file(tmp_path, accepted_by_sshd, text, encoding, rule):
    (path := tmp_path / "authorized_keys").write_bytes(text.encode(encoding))
    assert accepted_by_sshd(path, [KEY]) == set()
    (finding,) = audit_files([path], config="none").findings
    assert (finding.rule, finding.severity, finding.line) == (rule, "error", 1)


def test_a_certificate_is_passed_over(keyring, tmp_path, accepted_by_sshd):
    pair = keyring.certified(keyring(name="user"), keyring(name="ca"), "-n", getpass.getuser())
    certificate = pair.certificate_path.read_text().strip()
    path = write(tmp_path / "authorized_keys", certificate)
    assert accepted_by_sshd(path, [certificate, pair.public]) == set()
    assert [f.rule for f in audit_files([path], config="none").findings] == ["unreadable-line"]
    write(path, f'cert-authority,principals="{getpass.getuser()}" {keyring(name="ca").public}')
    assert accepted_by_sshd(path, [certificate]) == {certificate}
    assert audit_files([path], config="none").findings == []


@pytest.mark.parametrize(
    ("name", "rule", "line", "says"),
    [
        ("rfc4716", "unreadable-line", 2, "RFC 4716"),
        ("wrapped", "unreadable-line", 2, "wrapped over several lines"),
        ("option-typo", "bad-option", 1, "a misspelt no-pty?"),
    ],
)
def test_each_cause_is_one_error(name, rule, line, says):
    path = FIXTURES / f"audit/as-found/{name}.authorized_keys"
    (finding,) = audit_files([path], config="none", ignore=["file-permissions"]).findings
    assert (finding.rule, finding.severity, finding.line) == (rule, "error", line)
    assert says in finding.message


@pytest.mark.parametrize(
    "line", [f'command="echo # x" {LEAKED}', f"no-ptty {LEAKED}", f"{KEY} me{LEAKED}"]
)
def test_no_layout_hides_a_leaked_key(tmp_path, line):
    path = write(tmp_path / "authorized_keys", line)
    assert "leaked-key" in [finding.rule for finding in audit_files([path], config="none").findings]


def test_no_line_is_echoed(keyring, tmp_path):
    secret = keyring().path.read_text()
    path = write(tmp_path / "authorized_keys", f"hunter2 {KEY}", f'from="hunter2,,"  {KEY}', secret)
    result = sshart("audit", path, "--format", "json")
    assert [finding["line"] for finding in result.json["findings"]] == [1, 2, 3]
    assert "private key" in result.json["findings"][2]["message"]
    assert "hunter2" not in result.out
    assert secret.splitlines()[2] not in result.out


@pytest.mark.parametrize(
    "name", ["authorized_keys2", "administrators_authorized_keys", "authorized_keys.d/ann"]
)
def test_the_name_settles_what_a_doubtful_file_is(tmp_path, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    audit = audit_files([write(tmp_path / name, f"no-ptty {KEY}")], config="none")
    assert list(audit.kinds.values()) == [Kind.AUTHORIZED_KEYS]
    assert [finding.rule for finding in audit.findings] == ["bad-option"]


def test_a_pub_file_is_reported_if_ssh_keygen_cannot_read_it(tmp_path):
    for text in (f"my key:\n{KEY}", f"{KEY[:50]}\n{KEY[50:]}", f"{KEY}\r"):
        path = write(tmp_path / "id.pub", text)
        assert sshart("audit", path).code == (keygen("-lf", path).code != 0)


@pytest.mark.parametrize(("zone", "hours"), [("CET-1CEST", 1), ("AEST-10AEDT,M10.1.0,M4.1.0", 10)])
@pytest.mark.parametrize("month", ["01", "07"])
def test_expiry_time_is_standard_time_all_year(tmp_path, zone, hours, month):
    """parse_absolute_time hands mktime a tm_isdst of 0."""
    file = write(tmp_path / "authorized_keys", f'expiry-time="2020{month}151200" {fresh_key(1)}')
    result = sshart("audit", "-F", "none", file, env={"TZ": zone})
    assert f"2020-{month}-15T{12 - hours:02}:00:00Z" in result.out
