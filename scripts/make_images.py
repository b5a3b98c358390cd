"""Make the README's images, from sshart's output on a terminal against real sshd processes."""

import argparse
import os
import re
import sys
import tempfile
from html import escape
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))

from tests.support import ROOT, write
from tests.support.openssh import Keyring
from tests.support.reader import Reader
from tests.support.servers import Servers
from tests.support.terminal import on_a_terminal

COLUMNS = 80
# In pixels.
FONT_SIZE, CELL_WIDTH, CELL_HEIGHT, MARGIN = 14, 8.4, 18, 16
FONTS = "ui-monospace,Menlo,Consolas,'DejaVu Sans Mono',monospace"
BACKGROUND, FOREGROUND = "#161b22", "#d7dde4"
# The look of each SGR parameter that sshart uses.
ATTRIBUTES = {
    "1": 'font-weight="bold"',
    "31": 'fill="#ff7b72"',
    "32": 'fill="#56d364"',
    "33": 'fill="#e3b341"',
    "36": 'fill="#56d4dd"',
}
SGR = re.compile(r"\x1b\[([\d;]*)m")
WEB = "web.example.org"


def changed_key(reader, keyring):
    reader.serve(WEB, keyring(name="new"))
    write(reader.known, f"{WEB} {keyring(name='old').public}")
    return screen(f"check {WEB}", code=1)


def tidy(reader, keyring):
    reader.serve(WEB, keyring())
    gone = ["old.example.org", "test.example.org"]
    for name in gone:
        reader.switch_off(name)
    good = f"{WEB} {keyring().public}"
    write(reader.known, good, *(f"{name} {keyring(name=name).public}" for name in gone), good)
    return screen("hosts tidy --live", code=0)


def screen(arguments, code):
    """The command and all that it shows. Hosts are dropped, and the edit is accepted."""
    result = on_a_terminal(
        *arguments.split(),
        "--color=always",
        answer=lambda shown: "y" if "Apply" in shown else "d",
    )
    if result.code != code:
        sys.exit(f"sshart {arguments} gave exit {result.code}:\n{result.out}")
    return f"\x1b[1m$ sshart {arguments}\x1b[0m\n{result.out}"


def svg(text):
    rows = text.rstrip().split("\n")
    columns = max(COLUMNS, *(len(SGR.sub("", row)) for row in rows))
    width, height = columns * CELL_WIDTH + 2 * MARGIN, len(rows) * CELL_HEIGHT + 2 * MARGIN
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width:g}" height="{height}"',
        f' viewBox="0 0 {width:g} {height}" font-family="{FONTS}" font-size="{FONT_SIZE}"',
        f' fill="{FOREGROUND}">',
        f'<rect width="100%" height="100%" rx="8" fill="{BACKGROUND}"/>',
    ]
    for number, row in enumerate(rows):
        baseline = MARGIN + FONT_SIZE + number * CELL_HEIGHT
        lines.append(f'<text x="{MARGIN}" y="{baseline}" xml:space="preserve">{spans(row)}</text>')
    return "\n".join([*lines, "</svg>\n"])


def spans(row):
    """A row's text, with a tspan for each coloured part."""
    plain, *rest = SGR.split(row)
    parts = [escape(plain)]
    for parameters, text in zip(rest[::2], rest[1::2], strict=True):
        if parameters == "0":
            parts.append(escape(text))
        else:
            attributes = " ".join(ATTRIBUTES[each] for each in parameters.split(";"))
            parts.append(f"<tspan {attributes}>{escape(text)}</tspan>")
    return "".join(parts)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--into", type=Path, default=ROOT / "docs/images")
    folder = parser.parse_args().into.resolve()
    folder.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as temporary, Servers(Path(temporary)) as servers:
        home = Path(temporary)
        keyring = Keyring(home)
        reader = Reader(servers, home, keyring)
        os.environ.update(reader.environment)
        for name, scene in {"changed": changed_key, "tidy": tidy}.items():
            # The temporary home is shown as a reader would know it.
            shown = scene(reader, keyring).replace(str(home), "~")
            (folder / f"{name}.svg").write_text(svg(shown))


if __name__ == "__main__":
    main()
