"""The commands in the CI examples of docs/sources.md do what the page says."""

import re
import shlex
import stat

import pytest
import yaml

from sshart.known_hosts.published import forge_for, forges
from tests.support import ROOT, SSHART, program, run, sshart
from tests.support.canned import verdict_on
from tests.support.openssh import ssh_verdict
from tests.support.platforms import posix_only
from tests.support.reader import script
from tests.support.servers import config_for
from tests.support.web import answer, trusted_web

PAGE = (ROOT / "docs/sources.md").read_text()


def blocks(language):
    return re.findall(rf"^```{language}\n(.*?)^```", PAGE, re.M | re.S)


def github_actions():
    return yaml.safe_load(blocks("yaml")[0])[0]["run"].splitlines()


def gitlab_ci():
    return yaml.safe_load(blocks("yaml")[1])["deploy"]["before_script"]


@pytest.mark.parametrize(
    ("job", "host"), [(github_actions, "github.com"), (gitlab_ci, "gitlab.com")]
)
def test_a_ci_job_pins_its_forge_and_its_server(job, host, keyring, servers, tmp_path, monkeypatch):
    known_hosts = tmp_path / ".ssh/known_hosts"
    config = config_for(tmp_path, servers.sshd_command(keyring()), known_hosts)
    site = trusted_web(servers, monkeypatch).site({"/deploy.pub": answer(keyring().public)})
    # A runner's image may come with an old key for the forge.
    known_hosts.parent.mkdir()
    known_hosts.write_text(f"{host} {keyring().public}\n")
    commands = [line for line in job() if line.startswith("sshart ")]
    # A runner that keeps its home folder runs them again.
    for command in commands * 2:
        command = re.sub("https://[^/]*", site, command)
        words = shlex.split(command.replace("$DEPLOY_HOST_KEY", keyring().fingerprint()))
        result = sshart(*words[1:], "-F", config)
        assert result.code == 0, result
    assert ssh_verdict(config, "deploy.example.org") == "trusted"
    assert verdict_on(forge_for(host).key_lines[0], host, known_hosts) == "trusted"
    # The test's own sshd answers for the forge too, with another key.
    assert ssh_verdict(config, host) == "changed"


@posix_only
def test_the_dockerfile_gives_every_user_its_file_without_ssh(tmp_path):
    (dockerfile,) = blocks("dockerfile")
    (command,) = re.findall(r"RUN (sshart .*)", dockerfile)
    file = tmp_path / "known_hosts"
    script(tmp_path / "sshart", *SSHART)
    script(tmp_path / "chmod", program("chmod"))
    command = command.replace("/known_hosts", str(file))
    result = run(program("sh"), "-c", command, env={"PATH": str(tmp_path), "HOME": str(tmp_path)})
    assert result.code == 0, result
    # COPY keeps a file's mode. With --chmod, BuildKit gives the mode to new folders too.
    assert (stat.S_IMODE(file.stat().st_mode), "--chmod" in dockerfile) == (0o644, False)
    forge = forge_for("github.com")
    for name in forge.hosts:
        assert verdict_on(forge.key_lines[0], name, file) == "trusted"


def test_the_table_of_forges_is_the_shipped_list():
    for forge in forges():
        names = ", ".join(f"`{name}`" for name in forge.hosts)
        assert f"| {forge.name} | {names} | <{forge.source}> |" in PAGE
