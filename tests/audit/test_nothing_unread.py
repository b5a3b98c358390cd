"""An audit reads what it is given, or says that it could not."""

import base64
import json
import shlex
import shutil
from random import Random

import pytest

from sshart import EditError, InputError, Kind, audit_files, parse_key, plan_fixes
from sshart.keys.krl import KeyRevocationList
from sshart.known_hosts.published import forge_for, forges
from sshart.known_hosts.signed import signed_text
from tests.support import FIXTURES, LEAKED, fixture_key, fresh_key, sshart, write
from tests.support.openssh import hashed, keygen

KEY, WEAK = fresh_key(1), fixture_key("keys/rsa-1024.pub")
SIGNED = (FIXTURES / "audit/as-found/signed.known_hosts.asc").read_text()


def findings(*paths, **options):
    return audit_files(paths, config="none", **options).findings


def rules(*paths, **options):
    return [(finding.rule, finding.line) for finding in findings(*paths, **options)]


def encoded(text, encoding="utf-8"):
    return base64.b64encode(text.encode(encoding)).decode()


@pytest.fixture
def found(tmp_path):
    return lambda name: shutil.copyfile(FIXTURES / "audit/as-found" / name, tmp_path / name)


@pytest.mark.parametrize(
    ("name", "expected", "says"),
    [
        ("name-last.known_hosts", [("missing-host", n) for n in (1, 2, 3)], "move the name"),
        ("fingerprint-for-key.known_hosts", [("unreadable-line", 1)], "this is a fingerprint"),
        ("failed-scan.known_hosts", [("no-entries", 1)], "ssh-keyscan that got no key"),
        ("secret.yaml", [("weak-key", 6)], "forge.lab.test is RSA of 1,024 bits"),
    ],
)
def test_files_that_do_not_work(found, name, expected, says):
    path = found(name)
    assert rules(path) == expected
    results = [sshart("audit", path)]
    # From a pipe, the name gives no help, and a name after a key is a sound authorized_keys line.
    if name != "name-last.known_hosts":
        results.append(sshart("audit", "-", stdin=path.read_bytes()))
    assert all(result.code == 1 and says in result.out for result in results)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("hosts", ""),
        ("authorized_keys", "# none yet"),
        ("settings.yaml", "a:\n  b: c"),
        ("known_hosts", "<html>\n<body>404</body>\n</html>"),
        ("known_hosts", json.dumps({"ssh_keys": [KEY]}, indent=1)),
        ("deploy.known_hosts", f"{KEY} me@box"),
        ("known_hosts", f"256 {parse_key(KEY).fingerprint()} web (ED25519)"),
        ("known_hosts", f"web ssh-ed25519 {parse_key(KEY).fingerprint('md5')}"),
        ("known_hosts", encoded(f"web {KEY}\n")),
        ("secret.yaml", f"data:\n  known_hosts: {encoded(f'web {KEY}')[:-3]}"),
        ("secret.yaml", f"data:\n  known_hosts: {encoded(encoded(f'web {KEY}'))}"),
        ("secret.yaml", f"data:\n  known_hosts: {encoded('# web:22 SSH-2.0-OpenSSH_9.2')}"),
        ("secret.yaml", f"data:\n  known_hosts: {encoded('getaddrinfo web: Name not known')}"),
        ("secret.yaml", f"data:\n  authorized_keys: {encoded(f'no-ptty {KEY}')}"),
        ("signed.asc", SIGNED + f"web {KEY}"),
        ("signed.asc", SIGNED.partition("=hePQ")[0]),
    ],
)
def test_what_gives_ssh_no_key_fails(tmp_path, name, text):
    assert {f.severity for f in findings(write(tmp_path / name, text))} & {"error", "warning"}


def test_the_files_that_ssh_reads_may_be_empty(tmp_path):
    lines = [f"UserKnownHostsFile {write(tmp_path / 'known')}", "GlobalKnownHostsFile /dev/null"]
    assert sshart("audit", "-F", write(tmp_path / "config", *lines)).code == 0


def test_live_needs_something_to_ask(tmp_path):
    with pytest.raises(InputError, match="no server to ask"):
        findings(write(tmp_path / "authorized_keys", KEY), live=True)


def wrapped(text, joint):
    return joint.join(text[start : start + 76] for start in range(0, len(text), 76))


@pytest.mark.parametrize(
    ("line", "wrap"),
    [
        (1, lambda value: value),
        (1, lambda value: wrapped(value, "\n")),
        (1, lambda value: wrapped(value, "\r\n")),
        (1, lambda value: wrapped(value, " ")),
        (2, lambda value: f"base64 -d > hosts <<EOF\n{value}\nEOF"),
        (2, lambda value: f"PORT=22\nSSH_KNOWN_HOSTS={value}\nUSER=me"),
        (3, lambda value: "data:\n  hosts: |\n    " + wrapped(value, "\n    ") + "\n  next: x"),
        (2, lambda value: f"data:\n  known_hosts: {value}\n  token: {encoded('x' * 40)}"),
        (1, lambda value: json.dumps({"data": {"known_hosts": wrapped(value, "\n")}})),
        (1, lambda value: json.dumps({"source": f"data:;base64,{value}"})),
    ],
)
@pytest.mark.parametrize("comment", ["", " a", " ab"], ids=lambda comment: f"padding{len(comment)}")
def test_base64_is_audited_and_never_edited(tmp_path, line, wrap, comment):
    text = wrap(encoded(f"a {KEY}\na {KEY}\nb {WEAK}{comment}\n"))
    path = write(tmp_path / "value", text)
    audit = audit_files([path], config="none")
    assert [(f.rule, f.file, f.line) for f in audit.findings] == [
        (rule, str(path), line) for rule in ("weak-key", "duplicate")
    ]
    assert [(entry.file, entry.hosts) for entry in audit.entries] == [(str(path), h) for h in "aab"]
    assert {finding.action.kind for finding in audit.findings} == {"none"}
    assert sshart("audit", "--fix", "--yes", path).code == 2
    assert path.read_bytes() == f"{text}\n".encode()


def test_other_base64_is_left_alone(keyring, tmp_path):
    noise = base64.b64encode(Random(1).randbytes(900)).decode()
    lines = [f"key: {KEY}", f"tls.key: {noise}", f"# old: {encoded(f'a {WEAK}')}"]
    lines += [
        "knownHostsFile: /home/deploy/secrets/ssh/known",
        f"id: {encoded(keyring().path.read_text())}",
    ]
    audit = audit_files([write(tmp_path / "values.yaml", *lines)], config="none")
    assert (audit.findings, [str(e.key) for e in audit.entries]) == ([], [KEY, keyring().public])


def test_a_signed_list_is_audited_and_never_edited(found, tmp_path):
    path = found("signed.known_hosts.asc")
    result = sshart("audit", path)
    assert (result.code, "its signature was not checked" in result.out) == (0, True)
    text = SIGNED.replace("\n-----BEGIN PGP SIGNATURE", f"\n- a {LEAKED}\n-----BEGIN PGP SIGNATURE")
    for changed in (text, text.replace("\n", "\r\n"), f"{text}b {KEY}\n"):
        path.write_bytes(changed.encode())
        assert not any(finding.is_fixable for finding in findings(path))
        with pytest.raises(EditError, match="not a known_hosts file"):
            plan_fixes([path], config="none")
    write(path, text)
    assert rules(path) == [("leaked-key", 5)]
    assert audit_files([path], config="none").kinds == {str(path): Kind.SIGNED}


def test_only_the_lines_under_the_signature_count_as_signed():
    entry = SIGNED.splitlines()[3]
    text = f"a {KEY}\n" + SIGNED.replace("=hePQ", f"b {KEY}\n=hePQ") + f"c {KEY}\n"
    signed = signed_text(text)
    assert [(n, line) for n, line in enumerate(signed.text.split("\n"), 1) if line] == [(5, entry)]
    assert signed.unsigned_lines == (1, 11, 14)
    assert signed_text(f"a {KEY}\n") is None


def test_a_revocation_list_counts_for_the_files_beside_it(found, tmp_path):
    krl, hosts = found("revoked.krl"), found("revoked-by-krl.known_hosts")
    key = hosts.read_text().strip().partition(" ")[2]
    users = write(tmp_path / "authorized_keys", KEY, key)
    assert rules(hosts) == rules(krl) == []
    for listed in (krl, write(tmp_path / "revoked_keys", "# lost", key)):
        assert rules(listed, hosts, users) == [("revoked-key", 1), ("revoked-key", 2)]


def test_a_list_that_ssh_cannot_read_is_an_error(found, tmp_path):
    krl = found("revoked.krl")
    krl.write_bytes(krl.read_bytes()[:-5])
    assert keygen("-Q", "-f", krl).code != 0
    for listed in (krl, write(tmp_path / "revoked_keys", KEY, KEY[:-9])):
        assert sshart("audit", listed).code == 2


@pytest.mark.parametrize("seed", range(6))
def test_a_krl_revokes_what_ssh_keygen_says(keyring, tmp_path, seed):
    random, authorities = Random(seed), [keyring(name="ca"), keyring(name="other ca")]
    files = [write(tmp_path / f"{n}.pub", fresh_key(n)) for n in range(30)]
    for number, file in enumerate(files[10:]):
        options = ["-z", random.randrange(60), "-I", f"id{number}"]
        assert keygen("-q", "-s", random.choice(authorities).path, *options, file).code == 0
    files += sorted(tmp_path.glob("*-cert.pub"))
    lines = [f"{way}: {fresh_key(random.randrange(30))}" for way in ("key", "sha1", "sha256") * 2]
    lines += [f"serial: {n}" for n in random.sample(range(1, 60), 15)]
    lines += ["serial: 55-90000", "serial: 999999", "id: id3", "id: id4"]
    lines += [f"key: {authorities[1].public}"] if seed == 0 else []
    signer = "none" if seed == 1 else f"{authorities[0].path}.pub"
    krl = tmp_path / "krl"
    assert keygen("-k", "-f", krl, "-s", signer, write(tmp_path / "spec", *lines)).code == 0
    expected = [
        line.endswith("REVOKED") for line in keygen("-Q", "-f", krl, *files).out.splitlines()
    ]
    listed = KeyRevocationList(krl.read_bytes())
    assert [listed.revokes(parse_key(file.read_text())) for file in files] == expected
    assert 5 < sum(expected) < 45


@pytest.mark.parametrize(
    ("options", "within", "severity"),
    [
        (["-h", "-V", "-9d:-1d"], None, "error"),
        (["-V", "-9d:-1d"], None, "error"),
        (["-V", "+1d:+9w"], None, "warning"),
        (["-h", "-V", "-1d:+5d"], None, "warning"),
        (["-h", "-V", "-1d:+5d"], "36h", None),
        (["-h", "-V", "-1d:+9w"], None, None),
        (["-h", "-V", "-1d:+9w"], "10w", "warning"),
        (["-V", "-1d:+8h"], None, None),
        (["-V", "-1d:+8h"], "36h", "warning"),
    ],
)
def test_a_certificate_file(keyring, options, within, severity):
    path = keyring.certified(keyring(), keyring(name="ca"), *options).certificate_path
    horizon = ["--expires-within", within, "--fail-on", "error"] if within else []
    result = sshart("audit", path, "--format", "json", *horizon)
    found = [(finding["rule"], finding["severity"]) for finding in result.json["findings"]]
    assert found == ([("certificate-expiring", severity)] if severity else [])
    assert result.code == bool(severity)


def test_a_forge_with_a_key_that_it_does_not_publish(tmp_path):
    published = forge_for("github.com").keys[0]
    lines = [f"github.com {published}", f"GitLab.com,192.0.2.1 {KEY}"]
    lines += [hashed("[ssh.github.com]:443", fresh_key(2), tmp_path), f"codeberg.org {published}"]
    lines += [f"bitbucket.org {fresh_key(3)}", f"@revoked * {fresh_key(3)}"]
    lines += [f"github.com.example.org {fresh_key(4)}", f"[github.com]:2222 {fresh_key(5)}"]
    found = [f for f in findings(write(tmp_path / "known", *lines)) if f.rule == "not-published"]
    assert [(finding.line, finding.hosts) for finding in found] == [
        (2, ("gitlab.com",)),
        (3, ("[ssh.github.com]:443",)),
        (4, ("codeberg.org",)),
    ]
    assert forge_for("gitlab.com").source in found[0].message
    assert forge_for("gitlab.com").date in found[0].message


def test_a_fix_leaves_the_files_beside_known_hosts_alone(found, tmp_path):
    others = [found(name) for name in ("secret.yaml", "signed.known_hosts.asc", "revoked.krl")]
    before, path = (
        [file.read_bytes() for file in others],
        write(tmp_path / "known", *[f"a {KEY}"] * 2),
    )
    assert sshart("audit", "-F", "none", "--fix", "--yes", path, *others).code == 1
    assert (path.read_text(), [file.read_bytes() for file in others]) == (f"a {KEY}\n", before)


def test_what_the_forges_publish_draws_no_finding(tmp_path):
    assert findings(write(tmp_path / "known", *(forge.known_hosts for forge in forges()))) == []


def test_the_remedy_for_an_unpublished_key_leaves_only_published_ones(tmp_path):
    path = write(tmp_path / "known", f"github.com {KEY}", f"other {fresh_key(2)}")
    (finding,) = findings(path)
    assert sshart(*shlex.split(finding.command)[1:], "-F", "none", "--yes").code == 0
    assert (findings(path), KEY in path.read_text()) == ([], False)
