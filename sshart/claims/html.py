"""Turning an HTML page into text in which keys can be searched for.

Tables become Markdown. Text that the page hides or strikes out is kept between ~~ marks, as in
Markdown, so that a key in it is seen to be withdrawn and gives no match.
"""

import re
from html.parser import HTMLParser

from sshart.errors import InputError

# Elements whose content is not text for a reader.
_LEFT_OUT = frozenset({"script", "style"})
# Elements that a page shows as withdrawn or does not show, and styles that do the same.
_WITHDRAWN = frozenset({"del", "s", "strike", "template"})
_HIDING_STYLE = re.compile(r"(?i)display: ?none|visibility: ?hidden|line-through")
# Elements that have no end tag. If one of these is hidden, the text after it is still shown.
_WITHOUT_END = frozenset({"br", "hr", "img", "input", "link", "meta", "wbr"})
# Elements that may stand inside a word, as syntax colouring does. Any other ends the line.
_INLINE = frozenset(
    {"a", "abbr", "b", "code", "em", "font", "i", "ins", "kbd", "mark", "samp", "small"}
    | {"del", "s", "strike", "span", "strong", "tt", "u", "var", "wbr"}
)


def page_text(html: str, name: str) -> str:
    """Return the page's text, with a line for each paragraph and each row of a table.

    Raises InputError if the HTML is so malformed that keys could be missed. `name` is what that
    error calls the page.
    """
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
    # A <script> or <style> that never ends has swallowed the rest of the page.
    if parser.left_out:
        raise malformed
    lines = (line.strip() for line in "".join(parser.parts).split("\n"))
    return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip() + "\n"


class _HtmlTable:
    """The cells of a table that is being read."""

    def __init__(self) -> None:
        """Start a table with no rows. The parser adds them as it meets their tags."""
        # Rows of cells, each in the pieces in which its text came.
        self.rows: list[list[list[str]]] = []
        # False once a cell spans others, since a cell's place then no longer gives its column.
        self.is_regular = True

    def text(self) -> str:
        """Return the table in Markdown, with its first row as the heading.

        If cells span others or the rows differ in length, the columns are unsure. Each cell then
        gets a line of its own instead.
        """
        rows = [[" ".join("".join(cell).split()) for cell in row] for row in self.rows if row]
        if not self.is_regular or len({len(row) for row in rows}) != 1:
            return "".join(f"{cell}\n" for row in rows for cell in row)
        rows.insert(1, ["---"] * len(rows[0]))
        escaped = ([cell.replace("|", "\\|") for cell in row] for row in rows)
        return "".join(f"| {' | '.join(row)} |\n" for row in escaped)


class _TextParser(HTMLParser):
    """An HTML parser that collects the pieces of a page's text in `parts`."""

    def __init__(self) -> None:
        """Start with no text, and with no table or other element open."""
        super().__init__()
        self.parts: list[str] = []
        self._table: _HtmlTable | None = None
        # How many <script> and <style> elements are open. Their text is left out.
        self.left_out = 0
        # How many <pre> and <textarea> elements are open. Their text keeps its line breaks.
        self._preformatted = 0
        # The tag of the outermost element that hides or strikes out its text. It is repeated for
        # each open element of that name inside, so that the first </div> does not end
        # `<div hidden><div>`.
        self._withdrawing: list[str] = []

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        """Start a table, a row, a cell or a new line, and note if the element hides its text."""
        values = dict(attrs)
        is_hidden = "hidden" in values or _HIDING_STYLE.search(values.get("style") or "")
        # `_withdrawing` has the tag of the open element that hides or strikes out text, once for
        # each nested element of that name. A tag such as <br> has no end, and so encloses no text.
        if self._withdrawing:
            if tag in self._withdrawing:
                self._withdrawing.append(tag)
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
        """End the table or the line, and undo what the element's start tag switched on."""
        # `_withdrawing` has the open tags that hide or strike out their text.
        if tag in self._withdrawing:
            self._withdrawing.pop()
        # `left_out` counts the open <script> and <style> elements, whose text is dropped.
        if tag in _LEFT_OUT:
            self.left_out = max(self.left_out - 1, 0)
        elif tag == "table":
            self._end_table()
        elif tag not in _INLINE and tag != "br":
            self._write("\n")
        if tag in ("pre", "textarea"):
            self._preformatted = max(self._preformatted - 1, 0)

    def handle_data(self, data: str) -> None:
        """Keep text with its white space as a browser shows it, between ~~ if hidden or struck."""
        # Text is left out inside <script> and <style>.
        if not self.left_out:
            text = data if self._preformatted else re.sub(r"\s+", " ", data)
            self._write(_struck_out(text) if self._withdrawing else text)

    def handle_comment(self, data: str) -> None:
        """Keep an HTML comment as struck-out text, so that a key in it gives no match."""
        self._write(_struck_out(data))

    def close(self) -> None:
        """Finish the page, which may end inside a table."""
        super().close()
        self._end_table()

    def _write(self, text: str) -> None:
        """Add text to the current cell of the open table or, if there is none, to the page."""
        if self._table and self._table.rows and self._table.rows[-1]:
            self._table.rows[-1][-1].append(text)
        else:
            self.parts.append(text)

    def _end_table(self) -> None:
        """Add the open table, if there is one, to the page's text as a paragraph of its own."""
        if self._table:
            self.parts.append(f"\n\n{self._table.text()}\n")
        self._table = None


def _struck_out(text: str) -> str:
    """Return the text with each line that is not blank between ~~, Markdown's strike-through."""
    return re.sub(r"\S.*", r" ~~\g<0>~~ ", text)
