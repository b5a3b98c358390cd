"""A reader of the manual: a home folder with an ssh_config, and the commands of a page."""

import os
import re
import shlex
from typing import NamedTuple
from unittest import mock

import pytest

from tests.support import ROOT, SSHART, program, run, write
from tests.support.openssh import keygen, ssh_verdict
from tests.support.terminal import on_a_terminal

# tests/recipes/ follows the examples of these pages. tests/test_docs.py runs those of the others.
TASK_PAGES = [
    "docs/changed-key.md",
    "docs/pictures.md",
    "docs/known-hosts.md",
    "docs/fleet.md",
]
# A command goes on after a line that ends in `&&`.
_EXAMPLE = re.compile(r"^\$ ((?:.*&&\n)*.*)\n((?:(?!\$ ).*\n)*)", re.M)


class Example(NamedTuple):
    command: str
    output: str

    def fits(self, actual):
        """Whether it is the page's output, in which `...` stands for any text."""
        pattern = ".*".join(map(re.escape, self.output.split("...")))
        # A line of `...` may also stand for no line at all.
        pattern = re.sub(r"(?m)^\.\*\\\n", "(?:.*\n)?", pattern)
        return re.fullmatch(pattern, actual, re.S) is not None


def blocks(text, language):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def examples(text):
    found = [pair for block in blocks(text, "console") for pair in _EXAMPLE.findall(block)]
    return [Example(*pair) for pair in found]


def sections(page):
    """The text under each second-level heading."""
    _, *parts = re.split(r"^## (.*)\n", (ROOT / page).read_text(), flags=re.M)
    return dict(zip(parts[::2], parts[1::2], strict=True))


def script(path, *words):
    write(path, "#!/bin/sh", f'exec {shlex.join(map(str, words))} "$@"').chmod(0o755)


class Reader:
    """ssh_config leads each host to a real sshd or a port on loopback, so no name is resolved."""

    def __init__(self, servers, home):
        self._servers, self._routes, self.home = servers, {}, home
        for folder in (".ssh", "bin"):
            (home / folder).mkdir()
        self.config, self.known = home / ".ssh/config", write(home / ".ssh/known_hosts")
        # ssh finds its configuration through the password file, whatever HOME is.
        script(home / "bin/ssh", program("ssh"), "-F", self.config)
        script(home / "bin/sshart", *SSHART)
        self.environment = {"HOME": str(home), "PATH": f"{home / 'bin'}:{os.environ['PATH']}"}
        self._write_config()

    def serve(self, name, *pairs):
        self._routes[name] = [f"ProxyCommand {' '.join(self._servers.sshd_command(*pairs))}"]
        self._write_config()

    def switch_off(self, name):
        self.lead_to_port(name, self._servers.closed().port)

    def lead_to_port(self, name, port):
        address = ["HostName 127.0.0.1", f"Port {port}"]
        self._routes[name] = [*address, f"HostKeyAlias {name}", "ProxyCommand none"]
        self._write_config()

    def type(self, command):
        return run("sh", "-c", command, env=self.environment, cwd=self.home)

    def converse(self, command, answer):
        """Run an sshart command on a terminal. `answer(screen)` replies to each prompt."""
        with mock.patch.dict(os.environ, self.environment):
            return on_a_terminal(*shlex.split(command)[1:], answer=answer)

    def ssh(self, *names):
        """The real ssh's verdict on each host."""
        return [ssh_verdict(self.config, name) for name in names]

    def has_a_line_for(self, name):
        return keygen("-F", name, "-f", self.known).code == 0

    def _write_config(self):
        lines = [line for name, route in self._routes.items() for line in (f"Host {name}", *route)]
        files = [f"UserKnownHostsFile {self.known}", "GlobalKnownHostsFile /dev/null"]
        write(self.config, *lines, "Host *", "ProxyCommand false", *files)


class Recipe:
    """The commands of one section, in their order."""

    def __init__(self, reader, page, heading):
        self._reader = reader
        self.left = examples(sections(page)[heading])

    def attempt(self, fill=()):
        """Run the next command, but stay on it. `fill` maps the page's words to the reader's."""
        command = self.left[0].command
        for word, value in dict(fill).items():
            assert word in command
            command = command.replace(word, str(value))
        return self._reader.type(command)

    def step(self, fill=(), code=0):
        """Run the next command, which must print what the page shows."""
        result = self.attempt(fill)
        assert result.code == code, result.out + result.err
        assert self.left.pop(0).fits(result.out), result.out
        return result


def follows(page, heading):
    """Give a test that section of that page as its `recipe`."""
    return pytest.mark.parametrize("recipe", [(page, heading)], ids=[page], indirect=True)
