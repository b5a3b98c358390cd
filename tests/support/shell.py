"""A terminal of 80 by 24 with bash behind it, as a person has it."""

import os
import time

from tests.support import program, run


class Shell:
    """bash in tmux. Whatever a command leaves unread on the terminal, bash runs."""

    def __init__(self, folder, environment):
        self._tmux = [
            program("tmux"),
            "-f",
            os.devnull,
            "-S",
            folder.parent / f"{folder.name}.tmux",
        ]
        words = [f"{name}={value}" for name, value in environment.items()]
        bash = ["env", *words, "PS1=[$?]$ ", "HISTFILE=", "bash", "--norc", "--noprofile"]
        self._do("new-session", "-d", "-x", 80, "-y", 24, "-c", folder, *bash)
        self.wait_for("[0]$")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._do("kill-server")

    def _do(self, *words, **options):
        result = run(*self._tmux, *words, **options)
        assert result.code == 0, result.err
        return result.out

    def press(self, *keys):
        """Send text, or keys by the names that tmux has for them, such as `Enter` and `Left`."""
        self._do("send-keys", *keys)

    def paste(self, text, *, is_bracketed):
        self._do("load-buffer", "-", stdin=text)
        self._do("paste-buffer", *(["-p"] if is_bracketed else []))

    def screen(self, *, with_history=False):
        return self._do("capture-pane", "-p", "-J", *(["-S", "-"] if with_history else [])).rstrip()

    def wait_for(self, ending, *, after=""):
        """Wait until the screen ends so, and has the text `after`. Return the screen."""
        deadline = time.monotonic() + 30
        while not ((shown := self.screen()).endswith(ending) and after in shown):
            assert time.monotonic() < deadline, shown
            time.sleep(0.05)
        return shown
