"""Reading one answer at a terminal. A paste is one answer, and none of it is left for the shell.

A terminal without bracketed paste sends a pasted mail as if it were typed, Enter and all. If only
the first line were read, the second would answer the next question, and the shell would run the
rest: a quoted line such as `> support` truncates a file.
"""

import atexit
import os
import time
from functools import cache
from typing import TextIO

from prompt_toolkit import PromptSession
from prompt_toolkit.application import create_app_session
from prompt_toolkit.input import Input, create_input
from prompt_toolkit.input.typeahead import get_typeahead
from prompt_toolkit.key_binding import KeyBindings, KeyPressEvent
from prompt_toolkit.keys import Keys
from prompt_toolkit.output import create_output
from prompt_toolkit.output.plain_text import PlainTextOutput
from prompt_toolkit.utils import is_dumb_terminal

from sshart.text import plural

# A paste has ended once the terminal has sent nothing for this many seconds. A serial console or a
# slow link leaves up to a quarter of a second between lines.
_PASTE_GAP_SECONDS = 0.3
# Before a question, only what has already been typed is to be discarded.
_TYPED_AHEAD_SECONDS = 0.02

_KEYS = KeyBindings()


@_KEYS.add(Keys.Tab)
@_KEYS.add(Keys.Vt100MouseEvent)
def _insert_as_text(event: KeyPressEvent) -> None:
    """Keep what would pass for a command: a table's tab, and a colour code in a boot log.

    prompt_toolkit takes `ESC [0;32m` for a mouse event, and then fails to read its position.
    """
    event.current_buffer.insert_text(event.data)


def read_answer(question: str, keyboard: TextIO, screen: TextIO) -> str | None:
    """Return what the user types or pastes in reply to the question, or None for Ctrl-D."""
    # A one-line prompt does not need the cursor's position, and some terminals never report it.
    os.environ["PROMPT_TOOLKIT_NO_CPR"] = "1"
    keys = _input_from(keyboard)
    output = PlainTextOutput(screen) if is_dumb_terminal() else create_output(screen)
    with keys.raw_mode(), create_app_session(keys, output):
        # Whatever was typed before the question appeared is no answer to it.
        _take_pending(keys, _TYPED_AHEAD_SECONDS)
        try:
            first_line = PromptSession[str](question, key_bindings=_KEYS).prompt()
        except EOFError:
            return None
        rest = _take_pending(keys).splitlines()
    if any(rest):
        screen.write(f"(and {plural(len(rest), 'more pasted line')})\n")
        screen.flush()
    return "\n".join([first_line, *rest])


@cache
def _input_from(keyboard: TextIO) -> Input:
    """Return the reader of the keyboard, and arrange that it is emptied when sshart exits."""
    keys = create_input(keyboard)
    atexit.register(_discard_pending, keys)
    return keys


def _discard_pending(keys: Input) -> None:
    with keys.raw_mode():
        _take_pending(keys)


def _take_pending(keys: Input, pause: float = _PASTE_GAP_SECONDS) -> str:
    """Return all that the terminal sends until it has been quiet for `pause` seconds."""
    presses = get_typeahead(keys)
    quiet_since = time.monotonic()
    while time.monotonic() - quiet_since < pause:
        if more := keys.read_keys():
            presses += more
            quiet_since = time.monotonic()
        else:
            time.sleep(0.005)
    return "".join(press.data for press in (*presses, *keys.flush_keys()))
