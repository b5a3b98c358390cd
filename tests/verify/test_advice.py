"""Each kind of advice that `check` prints names the cause, and leads to a working ssh."""

import os
import re
import shlex

import pytest

from sshart import check
from sshart.known_hosts import published
from sshart.known_hosts.names import HashedName
from tests.support import FIXTURES, run, sshart, write
from tests.support.openssh import Pair, ssh_verdict
from tests.support.terminal import on_a_terminal

HOST = "web.test.invalid"


class Site:
    """One server and one user's files. Either can be changed, as the advice says."""

    def __init__(self, keyring, servers, folder):
        self.keyring, self._servers, self.folder = keyring, servers, folder
        self.known, self.global_known = write(folder / "known hosts"), write(folder / "global")
        self.config = folder / "config"
        self.authority = keyring(name="ca")
        self.options = []
        self.serve(keyring())

    def serve(self, *pairs, **options):
        self.pairs = pairs
        self.sshd = self._servers.sshd_command(*pairs, **options)

    def serve_certified(self, *options, name=HOST, authority=None):
        signer = authority or self.authority
        self.serve(self.keyring.certified(self.keyring(), signer, "-h", "-n", name, *options))

    def save_config(self):
        write(
            self.config,
            *self.options,
            f"ProxyCommand {' '.join(self.sshd)}",
            f'UserKnownHostsFile "{self.known}"',
            f"GlobalKnownHostsFile {self.global_known}",
        )

    def refusal(self, status, *words):
        """`check`'s result for a host that ssh refuses too. The advice has each of the words."""
        self.save_config()
        (result,) = check([HOST], config=self.config, timeout=60)
        assert (result.status, ssh_verdict(self.config, HOST) == "trusted") == (status, False)
        assert all(word in result.advice for word in words), result.advice
        assert result.advice.endswith(result.command)
        return result

    def assert_works(self):
        self.save_config()
        assert ssh_verdict(self.config, HOST) == "trusted"
        assert check([HOST], config=self.config, timeout=60)[0].status == "trusted"

    def run_sshart(self, command, *more):
        done = sshart(*shlex.split(command)[1:], *more)
        assert done.code == 0, done

    def pin(self, result):
        """With the fingerprint of the type of key that the advice asks for."""
        label = re.search(r"of its (\w+) key", result.advice)[1].lower()
        (pair,) = (pair for pair in self.pairs if label in pair.public.split()[0])
        answers = ["y", pair.fingerprint()]
        done = on_a_terminal(*result.remedy.command[1:], answer=lambda _: answers.pop())
        assert done.code == 0, done.out

    def sign(self, result):
        pair = Pair(self.folder / "host")
        for suffix in ("", ".pub"):
            assert run("cp", f"{self.keyring().path}{suffix}", f"{pair.path}{suffix}").code == 0
        command = result.command.replace("CA_KEY", str(self.authority.path))
        assert run(*shlex.split(command.replace("HOST_KEY", str(pair.path)))).code == 0
        self.serve(pair)

    def edit(self, result, old, new):
        """Run the command with an editor that changes only the line at which it is opened."""
        editor = write(self.folder / "editor", "#!/bin/sh", f'sed -i "${{1#+}}s|{old}|{new}|" "$2"')
        editor.chmod(0o755)
        assert run("sh", "-c", result.command, env={"EDITOR": str(editor)}).code == 0


@pytest.fixture
def site(keyring, servers, tmp_path):
    return Site(keyring, servers, tmp_path)


@pytest.mark.parametrize(
    ("status", "line", "global_line", "option"),
    [
        ("unknown", "", "", ""),
        ("unknown", "{host} {old}", "", "Port 2222"),
        ("unknown", "", "", "HostKeyAlgorithms ecdsa-sha2-nistp256"),
        ("unknown", "{host}:2222 {key}", "", "Port 2222"),
        ("unknown", "\ufeff{host} {key}", "", ""),
        ("changed", "{host} {old}", "", ""),
        ("changed", "*.invalid {old}", "", ""),
        ("changed", "", "{host} {old}", ""),
        ("changed", "{host} {rsa}", "", ""),
        ("changed", "{host} {key}", "", "HostKeyAlgorithms ecdsa-sha2-nistp256,ssh-ed25519"),
    ],
)
def test_a_pin(site, keyring, status, line, global_line, option):
    site.serve(keyring(), keyring("ecdsa"))
    keys = {"key": keyring(), "old": keyring(name="old"), "rsa": keyring("rsa")}
    for file, text in ((site.known, line), (site.global_known, global_line)):
        write(file, text.format(host=HOST, **{name: key.public for name, key in keys.items()}))
    site.options = [option]
    site.pin(site.refusal(status, "sshart trust"))
    site.assert_works()


def test_a_pin_for_a_certificate_from_a_ca_that_nobody_listed(site):
    site.serve_certified()
    site.pin(site.refusal("unknown", "sshart trust"))
    site.assert_works()


def test_a_revoked_key(site, keyring):
    write(site.known, f"@revoked * {keyring().public}")
    site.refusal("revoked", "new host key")
    site.serve(keyring(name="new"))
    site.pin(site.refusal("unknown"))
    site.assert_works()


def test_a_revoked_ca(site, keyring):
    other = keyring(name="other-ca")
    write(site.known, f"@revoked * {site.authority.public}", f"@cert-authority * {other.public}")
    site.serve_certified()
    result = site.refusal("revoked", "another CA")
    site.authority = other
    site.sign(result)
    site.assert_works()


@pytest.mark.parametrize("fault", ["missing", "damaged", "damaged KRL"])
def test_an_unreadable_revocation_list(site, keyring, fault):
    revoked = site.folder / "revoked"
    if fault != "missing":
        write(revoked, "junk" if fault == "damaged" else "SSHKRL\n\0junk")
    write(site.known, f"{HOST} {keyring().public}")
    site.options = [f"RevokedHostKeys {revoked}"]
    assert "new host key" not in site.refusal("revoked", f"mend {revoked}").advice
    write(revoked, keyring(name="old").public)
    site.assert_works()


@pytest.mark.parametrize("fails_for", ["ORDER", "HOSTNAME"])
def test_a_failing_known_hosts_command(site, keyring, fails_for):
    program = write(site.folder / "lookup", "#!/bin/sh", f'test "$1" != {fails_for}')
    program.chmod(0o755)
    write(site.known, f"{HOST} {keyring().public}")
    site.options = [f"KnownHostsCommand {program} %I --token=secret"]
    result = site.refusal("unknown", f"KnownHostsCommand ({program})", "exit with 0")
    assert ("secret" in result.advice, result.command) == (False, "")
    write(program, "#!/bin/sh", "exit 0")
    site.assert_works()


@pytest.mark.parametrize(
    ("program", "said"), [("echo", "not an absolute path"), ("/no/echo", "does not exist")]
)
def test_a_known_hosts_command_that_ssh_does_not_run(site, keyring, program, said):
    site.options = [f"KnownHostsCommand {program} %H {keyring().public}"]
    site.refusal("unknown", said)
    site.options = [f"KnownHostsCommand /bin/echo %H {keyring().public}"]
    site.assert_works()


@pytest.mark.parametrize(("status", "has_stale_pin"), [("unknown", False), ("changed", True)])
@pytest.mark.parametrize("port", [22, 2222])
def test_a_ca_covers_the_host_and_it_shows_no_certificate(
    site, keyring, status, has_stale_pin, port
):
    lines = [f"@cert-authority *.invalid {site.authority.public}"]
    if has_stale_pin:
        lines.append(f"{HOST},[{HOST}]:2222 {keyring(name='old').public}")
    write(site.known, *lines)
    site.options = [f"Port {port}"]
    result = site.refusal(status, f"{site.known}:1 expects a certificate", "shows none")
    assert "sshart trust" not in result.advice
    site.sign(result)
    site.assert_works()


def test_a_certificate_from_another_ca(site, keyring):
    write(site.known, f"@cert-authority * {site.authority.public}")
    site.serve_certified(authority=keyring(name="other ca"))
    site.sign(site.refusal("unknown", "from another CA"))
    site.assert_works()


def test_a_certificate_that_ssh_does_not_ask_for(site):
    write(site.known, f"@cert-authority * {site.authority.public}")
    site.serve_certified()
    site.options = ["HostKeyAlgorithms ssh-ed25519"]
    algorithm = re.search(r"Put (\S+) first", site.refusal("unknown").advice)[1]
    site.options = [f"HostKeyAlgorithms {algorithm},ssh-ed25519"]
    site.assert_works()


def test_a_ca_that_is_listed_for_another_pattern(site):
    write(site.known, "# CAs", f"@cert-authority db.invalid {site.authority.public}")
    site.serve_certified()
    result = site.refusal("unknown", f"{site.known}:2", "only for db.invalid", f"add {HOST} to")
    site.edit(result, "db.invalid", f"db.invalid,{HOST}")
    site.assert_works()


@pytest.mark.parametrize("hosts", ["*,!*.invalid", str(HashedName.of("db"))], ids=["!", "hashed"])
def test_a_ca_on_a_line_that_cannot_take_another_name(site, hosts):
    write(site.known, f"@cert-authority {hosts} {site.authority.public}")
    site.serve_certified()
    result = site.refusal("unknown", f"copy that line, with {HOST} in place of its names")
    site.edit(result, r"\(@[^ ]*\) [^ ]* \(.*\)", rf"&\n\1 {HOST} \2")
    site.assert_works()


def test_a_file_from_stdin_is_not_offered_for_pinning(site):
    site.save_config()
    done = sshart("check", "-F", site.config, HOST, "--known-hosts", "-", "--format", "json")
    assert "--known-hosts FILE" in done.json["hosts"][0]["command"]


def test_a_ca_and_a_certificate_for_another_name_of_the_host(site):
    write(site.known, f"@cert-authority *.corp.invalid {site.authority.public}")
    site.serve_certified(name="web,web.corp.invalid")
    option = re.search(r"add (HostKeyAlias \S+)", site.refusal("unknown").advice)[1]
    site.options = [option]
    site.assert_works()


def test_a_ca_without_its_marker(site):
    write(site.known, f"*.invalid {site.authority.public}")
    site.serve_certified()
    site.edit(site.refusal("changed", "start that line with"), "^", "@cert-authority ")
    site.assert_works()


@pytest.mark.parametrize(
    ("options", "name", "said"),
    [
        (["-V", "20200101:20200102"], HOST, "new host certificate"),
        (["-V", "+52w:+53w"], HOST, "clock"),
        ([], "db", f"-n {HOST}"),
    ],
)
def test_a_bad_certificate(site, options, name, said):
    write(site.known, f"@cert-authority * {site.authority.public}")
    site.serve_certified(*options, name=name)
    site.sign(site.refusal("bad-certificate", said))
    site.assert_works()


def test_a_signature_that_ssh_does_not_allow(site):
    write(site.known, f"@cert-authority * {site.authority.public}")
    site.serve_certified()
    site.options = ["CASignatureAlgorithms rsa-sha2-512"]
    site.refusal("bad-certificate", "add ssh-ed25519 to CASignatureAlgorithms")
    site.options[0] += ",ssh-ed25519"
    site.assert_works()


def test_an_rsa_key_that_is_too_short(site, keyring):
    site.serve(keyring("rsa"))
    site.options = ["RequiredRSASize 3072"]
    assert not site.refusal("unknown", "3072 bits").command
    site.serve(keyring())
    site.pin(site.refusal("unknown"))
    site.assert_works()


@pytest.mark.parametrize("others", ["", "Host *\nCiphers aes256-ctr"])
def test_an_old_device_gets_one_block_with_all_that_it_needs(site, keyring, others):
    lines = (FIXTURES / "edits/old-device.sshd_config").read_text().splitlines()
    write(site.known, f"{HOST} {keyring('rsa').public}")
    site.serve(keyring("rsa"), **dict(line.split() for line in lines))
    site.options = [others] if others else []
    site.refusal("unreachable", "ssh_config")
    report = sshart("check", "-F", site.config, HOST).out
    block = report[report.index(f"Host {HOST}") :]
    assert "group1-" not in block
    site.config.write_text(block + "Host *\n" + site.config.read_text())
    assert ssh_verdict(site.config, HOST) == "trusted"
    assert sshart("check", "-F", site.config, HOST).code == 0


@pytest.mark.parametrize("hosts", ["[::ffff:127.0.0.1]:{port}", "*::ffff:*"])
def test_another_key_for_the_address(site, keyring, servers, hosts):
    """To ssh this address is not a local one, and yet it leads to 127.0.0.1."""
    port = servers.sshd(keyring()).port
    site.options = ["HostName ::ffff:127.0.0.1", f"Port {port}", "ProxyCommand none"]
    site.options += ["HostKeyAlias web", "CheckHostIP yes"]
    old = f"{hosts.format(port=port)} {keyring(name='old').public}"
    write(site.known, f"web {keyring().public}", old)
    result = site.refusal("changed", "CheckHostIP")
    if "*" in hosts:
        site.edit(result, "^", "!*127.0.0.1*,")
    else:
        site.run_sshart(result.command, "--yes")
    site.assert_works()


def test_a_file_in_utf_16(site, keyring):
    site.known.write_text(f"{HOST} {keyring().public}\r\n", "utf-16")
    site.run_sshart(site.refusal("unknown", "UTF-16").command, "--yes", "-F", site.config)
    site.assert_works()


def test_a_file_whose_lines_end_in_cr(site, keyring):
    """ssh reads the first entry, and takes the rest for its comment."""
    site.known.write_text(f"db {keyring(name='old').public} db\r{HOST} {keyring().public}\r")
    site.run_sshart(site.refusal("unknown", "CR alone").command, "--yes", "-F", site.config)
    site.assert_works()


def test_a_file_that_cannot_be_read(site, keyring):
    site.known.unlink()
    site.known.mkdir()
    site.refusal("unknown", f"ssh cannot read {site.known}")
    site.known.rmdir()
    write(site.known, f"{HOST} {keyring().public}")
    site.assert_works()


@pytest.mark.parametrize("file", [os.devnull, "none"])
def test_no_file_to_pin_in(site, file):
    site.options = [f"UserKnownHostsFile {file}"]
    assert not site.refusal("unknown", "UserKnownHostsFile").command
    site.options = []
    site.pin(site.refusal("unknown"))
    site.assert_works()


def test_where_sshart_cannot_tell_it_gives_the_command_that_asks_ssh(site, keyring):
    write(site.known, f"{HOST} {keyring().public}")
    site.options = ["BindInterface lo", "BatchMode yes", "PreferredAuthentications none"]
    site.save_config()
    (result,) = check([f"me@{HOST}"], config=site.config, timeout=60)
    assert result.status == "cannot-tell"
    assert f"me@{HOST}: Permission denied" in run(*shlex.split(result.command)).err


@pytest.fixture
def forge(monkeypatch, keyring):
    """A forge of the test's own, under the test's host name."""
    made = published.Forge(
        "TestForge", (HOST,), "https://forge.invalid/keys", "2026-01-02", (keyring().public,)
    )
    monkeypatch.setattr(published, "forges", lambda: (made,))
    return made


@pytest.mark.parametrize(
    ("status", "line"), [("unknown", ""), ("unknown", "@cert-authority *"), ("changed", HOST)]
)
def test_a_forge(site, keyring, forge, status, line):
    write(site.known, line and f"{line} {keyring(name='old').public}")
    result = site.refusal(status, "TestForge publishes")
    assert result.command == f"sshart trust -F {site.config} {HOST} --expect published"
    check([HOST], config=site.config, expect="published", pin=True, timeout=60)
    site.assert_works()


def test_a_forges_name_with_another_key_gets_no_command(site, keyring, forge):
    site.serve(keyring(name="impostor"))
    assert not site.refusal("unknown", "do not connect", forge.source, forge.date).command


def test_an_unknown_host_says_where_it_was_looked_for(site):
    site.known.unlink()
    site.options = ["KnownHostsCommand /bin/true"]
    assert site.refusal("unknown").notes == (
        f"looked in {site.global_known}, the output of KnownHostsCommand; "
        f"{site.known} does not exist",
    )


def test_json_has_the_command_alone_and_in_the_advice(site):
    site.save_config()
    (host,) = sshart("check", "-F", site.config, HOST, "--format", "json").json["hosts"]
    assert host["command"] == f"sshart trust -F {site.config} {HOST}"
    assert host["advice"].endswith(f"then run: {host['command']}")


@pytest.mark.parametrize("validity", ["-9d:-1d", "-1d:+5d"])
def test_a_renewed_certificate_keeps_every_name(site, validity):
    write(site.known, f"@cert-authority *.invalid {site.authority.public}")
    site.serve_certified("-V", validity, name=f"other.invalid,{HOST}")
    site.save_config()
    site.sign(check([HOST], config=site.config, timeout=60)[0])
    site.assert_works()
    assert ssh_verdict(site.config, "other.invalid") == "trusted"


def test_the_names_in_a_certificate_from_an_unknown_ca_are_not_copied(site, keyring):
    write(site.known, f"@cert-authority *.invalid {site.authority.public}")
    site.serve_certified(name=f"bank.invalid,{HOST}", authority=keyring(name="impostor"))
    assert "bank.invalid" not in site.refusal("unknown", "another CA").command
