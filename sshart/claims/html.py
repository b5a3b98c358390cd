"""The text that an HTML page shows, with its tables in Markdown and what it withdraws in ~~."""

import re
from html.parser import HTMLParser

from sshart.errors import InputError

_LEFT_OUT = frozenset({"script", "style"})
# Elements that a page shows as withdrawn or does not show, and styles that do the same.
_WITHDRAWN = frozenset({"del", "s", "strike", "template"})
_HIDING_STYLE = re.compile(r"(?i)display: ?none|visibility: ?hidden|line-through")
_WITHOUT_END = frozenset({"br", "hr", "img", "input", "link", "meta", "wbr"})
# Elements that may stand inside a word, as syntax colouring does. Any other ends the line.
_INLINE = frozenset(
    {"a", "abbr", "b", "code", "em", "font", "i", "ins", "kbd", "mark", "samp", "small"}
    | {"del", "s", "strike", "span", "strong", "tt", "u", "var", "wbr"}
)


def page_text(html: str, name: str) -> str:
    """The page's visible text, with a line for each paragraph and each row of a table."""
    parser = _TextParser()
    malformed = InputError(
        f"{name}: the HTML is malformed, so some of its keys could be missed",
        "open it in a browser, and pass the fingerprint itself",
    )
    try:
        parser.feed(html)
        # A tag that never ends. html.parser takes quadratic time to give up on many of them.
        if "<" in parser.rawdata:
            raise malformed
        parser.close()
    except AssertionError:  # html.parser's error for a bad `<![` section
        raise malformed from None
    if parser.left_out:
        raise malformed
    lines = (line.strip() for line in "".join(parser.parts).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip() + "\n"


class _HtmlTable:
    """The cells of a table that is being read."""

    def __init__(self) -> None:
        # Rows of cells, each in the pieces in which its text came.
        self.rows: list[list[list[str]]] = []
        # False once a cell spans others, since a cell's place then no longer gives its column.
        self.is_regular = True

    def text(self) -> str:
        """The table in Markdown or, if it is not regular, a line for each cell."""
        rows = [[" ".join("".join(cell).split()) for cell in row] for row in self.rows if row]
        if not self.is_regular or len({len(row) for row in rows}) != 1:
            return "".join(f"{cell}\n" for row in rows for cell in row)
        rows.insert(1, ["---"] * len(rows[0]))
        escaped = ([cell.replace("|", "\\|") for cell in row] for row in rows)
        return "".join(f"| {' | '.join(row)} |\n" for row in escaped)


class _TextParser(HTMLParser):
    """Collects a page's text in `parts`."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: list[str] = []
        self._table: _HtmlTable | None = None
        # How many elements are open that leave text out, and that keep its line breaks.
        self.left_out = 0
        self._preformatted = 0
        # The outermost element that withdraws its text, and each of its name that is open in it.
        self._withdrawing: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        """Open a table, a row, a cell or a line."""
        values = dict(attrs)
        is_hidden = "hidden" in values or _HIDING_STYLE.search(values.get("style") or "")
        if self._withdrawing:
            self._withdrawing += [tag] if tag in self._withdrawing else []
        elif (tag in _WITHDRAWN or is_hidden) and tag not in _WITHOUT_END:
            self._withdrawing = [tag]
        if tag in _LEFT_OUT:
            self.left_out += 1
        elif tag == "table":
            self._end_table()
            self._table = _HtmlTable()
        elif self._table and tag == "tr":
            self._table.rows.append([])
        elif self._table and self._table.rows and tag in ("td", "th"):
            self._table.rows[-1].append([])
            if any(name in ("rowspan", "colspan") and value != "1" for name, value in attrs):
                self._table.is_regular = False
        elif tag not in _INLINE:
            self._write("\n")
        if tag in ("pre", "textarea"):
            self._preformatted += 1

    def handle_endtag(self, tag: str) -> None:
        """Close a table or a line."""
        if tag in self._withdrawing:
            self._withdrawing.pop()
        if tag in _LEFT_OUT:
            self.left_out = max(self.left_out - 1, 0)
        elif tag == "table":
            self._end_table()
        elif tag not in _INLINE and tag != "br":
            self._write("\n")
        if tag in ("pre", "textarea"):
            self._preformatted = max(self._preformatted - 1, 0)

    def handle_data(self, data: str) -> None:
        """Keep text, with its white space as a browser shows it."""
        if not self.left_out:
            text = data if self._preformatted else re.sub(r"\s+", " ", data)
            self._write(_struck_out(text) if self._withdrawing else text)

    def handle_comment(self, data: str) -> None:
        """A comment is hidden text."""
        self._write(_struck_out(data))

    def close(self) -> None:
        """Finish the page, which may end inside a table."""
        super().close()
        self._end_table()

    def _write(self, text: str) -> None:
        if self._table and self._table.rows and self._table.rows[-1]:
            self._table.rows[-1][-1].append(text)
        else:
            self.parts.append(text)

    def _end_table(self) -> None:
        if self._table:
            self.parts.append(f"\n\n{self._table.text()}\n")
        self._table = None


def _struck_out(text: str) -> str:
    return re.sub(r"\S.*", r" ~~\g<0>~~ ", text)
