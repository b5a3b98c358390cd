"""A reader of the manual: a home folder with an ssh_config, and the commands of a page."""

import os
import re
import shlex
from hashlib import sha256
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


# The words of a jump host that finds nobody at an address.
_NOBODY_THERE = (
    "channel 0: open failed: connect failed: Connection refused\nstdio forwarding failed"
)


class Reader:
    """Someone on an ordinary machine, with the defaults of Debian and Ubuntu.

    Names are hashed, UpdateHostKeys is on, each server has three host keys, and ssh_config names no
    host. One ProxyCommand leads every name to a real sshd through a pipe, so none is resolved.
    """

    def __init__(self, servers, home, keyring):
        self._servers, self._keyring, self.home = servers, keyring, home
        self._blocks, self._served = {}, {}
        for folder in (".ssh", "bin", "hosts"):
            (home / folder).mkdir()
        self.config, self.known = home / ".ssh/config", write(home / ".ssh/known_hosts")
        self._user = keyring(name="reader")
        self._authorized = write(home / "authorized", self._user.public)
        # ssh finds its configuration through the password file, whatever HOME is.
        script(home / "bin/ssh", program("ssh"), "-F", self.config)
        script(home / "bin/sshart", *SSHART)
        self.environment = {"HOME": str(home), "PATH": f"{home / 'bin'}:{os.environ['PATH']}"}
        self._write_config()

    def keys_of(self, pair):
        """The three host keys of the machine that has this Ed25519 key."""
        name = sha256(pair.public.encode()).hexdigest()[:12]
        return [pair, self._keyring("ecdsa", name), self._keyring("rsa", name)]

    def serve(self, name, pair, *more):
        """Have a name lead to the machine with that key. It also lists any `more` keys."""
        pairs = [*self.keys_of(pair), *more]
        command = self._servers.sshd_command(*pairs, AuthorizedKeysFile=self._authorized)
        script(self.home / "hosts" / name, *command)
        self._served[name] = pair
        self.configure(name)

    def switch_off(self, name):
        script(self.home / "hosts" / name, "sh", "-c", 'echo "$0" >&2; exit 255', _NOBODY_THERE)
        self._served.pop(name, None)

    def lead_to_port(self, name, port):
        address = ["HostName 127.0.0.1", f"Port {port}"]
        self.configure(name, *address, f"HostKeyAlias {name}", "ProxyCommand none")

    def configure(self, pattern, *lines):
        """Give a pattern these lines in ssh_config, or take its block away."""
        self._blocks[pattern] = lines
        self._write_config()

    def paste_into_config(self, text):
        self._blocks[text] = None
        self._write_config()

    def pin(self, *lines):
        """Write known_hosts, and have ssh-keygen hash it."""
        assert keygen("-H", "-f", write(self.known, *lines)).code == 0
        self.known.with_suffix(".old").unlink(missing_ok=True)

    def log_in(self, name, *options):
        """Whether a real login works. ssh then rewrites the host's lines, as it does for a user."""
        command = shlex.join(["ssh", "-oBatchMode=yes", *options, name, "true"])
        with open(self.home / ".bash_history", "a") as history:
            history.write(f"ssh {name}\n")
        return self.type(command).code == 0

    def meet(self, name):
        """Accept a new host's key. At the next login, ssh adds its other two."""
        assert self.log_in(name, "-oStrictHostKeyChecking=accept-new") and self.log_in(name)

    def log_in_everywhere(self):
        for name in self._served:
            self.log_in(name)

    def type(self, command):
        return run("sh", "-c", command, env=self.environment, cwd=self.home)

    def converse(self, command, answer):
        """Run an sshart command on a terminal. `answer(screen)` replies to each prompt."""
        words = [word.replace("~", str(self.home)) for word in shlex.split(command)[1:]]
        with mock.patch.dict(os.environ, self.environment):
            return on_a_terminal(*words, answer=answer)

    def ssh(self, *names):
        """The real ssh's verdict on each host."""
        return [ssh_verdict(self.config, name) for name in names]

    def has_a_line_for(self, name):
        return keygen("-F", name, "-f", self.known).code == 0

    def _write_config(self):
        lines = []
        for pattern, block in self._blocks.items():
            if block is None:
                lines.append(pattern)
            elif block:
                lines += [f"Host {pattern}", *block]
        write(
            self.config,
            *lines,
            "Host *",
            f"ProxyCommand {self.home}/hosts/%h",
            f"IdentityFile {self._user.path}",
            f"UserKnownHostsFile {self.known}",
            "GlobalKnownHostsFile /dev/null",
            "HashKnownHosts yes",
            # This is the default, but naming a UserKnownHostsFile turns it off.
            "UpdateHostKeys yes",
        )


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
        """Run the next command, which must print what the page shows. Then log in to each host."""
        result = self.attempt(fill)
        assert result.code == code, result.out + result.err
        assert self.left.pop(0).fits(result.out), result.out
        self._reader.log_in_everywhere()
        return result


def follows(page, heading):
    """Give a test that section of that page as its `recipe`."""
    return pytest.mark.parametrize("recipe", [(page, heading)], ids=[page], indirect=True)
