"""The formats of `sshart show`. Keys are rendered in batches, perhaps in other processes."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol

from sshart.errors import SshartError
from sshart.keys.entries import KeyEntry, Problem
from sshart.listing import Listing
from sshart.text import printable

if TYPE_CHECKING:
    from sshart.keys.sshd_log import Login
    from sshart.operations.find import MissingKey
    from sshart.report.svg import Card


_EVENTS = {"accepted": "login", "partial": "partial attempt", "refused": "refused attempt"}


class Report(Protocol):
    """One format of `show`, written piece by piece."""

    def render(self, entries: Sequence[KeyEntry]) -> Any:
        """A piece for `add`. It changes nothing, as it may run in a worker."""

    def add(self, piece: Any, problems: Sequence[Problem]) -> bytes:
        """What can be written now."""

    def add_logins(self, logins: "Sequence[Login]") -> bytes:
        """What can be written now of these logins, which a search has found."""

    def finish(self, missing: "Sequence[MissingKey] | None" = None) -> bytes:
        """The rest. After a search, `missing` has the keys that are in no file."""


def report_for(
    format: str,
    listing: Listing,
    encode: Callable[[str], bytes],
    *,
    certificates: bool = False,
    places: bool = False,
) -> Report:
    """As text, `certificates` spells out each one's fields, and `places` says where a key is."""
    if format != "text":
        return _Json(listing) if format == "json" else _Svg(listing)
    if certificates:
        from sshart.report.certificates import format_certificates

        return _Text(partial(format_certificates, hash=listing.chosen_hash), encode)
    return _Text(partial(_places, listing) if places else listing.format, encode)


def _places(listing: Listing, entries: Sequence[KeyEntry]) -> str:
    """Each key's place and line, with the fingerprint instead of the base64."""
    rows = (
        (f"{entry.file}:{entry.line}:", entry.prefix, entry.key.name, spelt, entry.comment)
        for entry, spelt in zip(entries, listing.spell([e.key for e in entries]), strict=True)
    )
    return "".join(printable(" ".join(filter(None, row))) + "\n" for row in rows)


def _missing_line(key: "MissingKey") -> str:
    first, *others = key.lines
    more = f" and {len(others):,} more" if others else ""
    return f"in no file: {key.fingerprint} (line {first}{more})\n"


def _login_line(login: "Login") -> str:
    words = [f"{login.file}:{login.line}:", login.time, login.server and f"on {login.server},"]
    words += [_EVENTS[login.outcome], "as", login.account, "from", login.address]
    words += ["with", str(login.fingerprint)]
    if login.authority:
        words += ["certified by", str(login.authority)]
    return printable(" ".join(filter(None, words))) + "\n"


class _Text:
    def __init__(
        self, format: Callable[[Sequence[KeyEntry]], str], encode: Callable[[str], bytes]
    ) -> None:
        self._format = format
        self._encode = encode

    def render(self, entries: Sequence[KeyEntry]) -> bytes:
        return self._encode(self._format(entries))

    def add(self, piece: bytes, problems: Sequence[Problem]) -> bytes:
        return piece

    def add_logins(self, logins: "Sequence[Login]") -> bytes:
        return self._encode("".join(map(_login_line, logins)))

    def finish(self, missing: "Sequence[MissingKey] | None" = None) -> bytes:
        return self._encode("".join(map(_missing_line, missing or ())))


class _Json:
    def __init__(self, listing: Listing) -> None:
        from sshart.report import json_output

        self._json = json_output
        self._listing = listing
        self._writer = json_output.JsonWriter()
        self._problems: list[Problem] = []
        self._logins: list[Login] = []

    def render(self, entries: Sequence[KeyEntry]) -> bytes:
        return self._json.rows(self._json.entries_json(entries, self._listing)).encode()

    def add(self, piece: bytes, problems: Sequence[Problem]) -> bytes:
        self._problems += problems
        return piece and self._writer.more_rows("keys").encode() + piece

    def add_logins(self, logins: "Sequence[Login]") -> bytes:
        self._logins += logins
        return b""

    def _login_json(self, login: "Login") -> dict[str, object]:
        names = ("file", "time", "server", "outcome", "account", "address")
        texts = {name: getattr(login, name) for name in names}
        return {
            **{name: self._json.unicode(text) or None for name, text in texts.items()},
            "line": login.line,
            "fingerprint": str(login.fingerprint),
            "authority": login.authority and str(login.authority),
        }

    def finish(self, missing: "Sequence[MissingKey] | None" = None) -> bytes:
        keys = "" if self._writer.open_list else self._writer.field("keys", [])
        problems = self._writer.field("problems", [*map(self._json.problem_json, self._problems)])
        absent = ""
        if missing is not None:
            rows = [{"fingerprint": str(key.fingerprint), "lines": key.lines} for key in missing]
            absent = self._writer.field("missing", rows)
            logins = [each for each in self._logins if each.outcome == "accepted"]
            attempts = [each for each in self._logins if each.outcome != "accepted"]
            absent += self._writer.field("logins", list(map(self._login_json, logins)))
            absent += self._writer.field("attempts", list(map(self._login_json, attempts)))
        return (keys + problems + absent + self._writer.close()).encode()


class _Svg:
    def __init__(self, listing: Listing) -> None:
        from sshart.report import svg

        self._svg = svg
        self._listing = listing
        self._cards: list[Card] = []

    def render(self, entries: Sequence[KeyEntry]) -> "list[Card]":
        fingerprints = self._listing.spell([entry.key for entry in entries])
        return [
            self._svg.Card(self._listing.picture(entry.key), [entry.label, fingerprint])
            for entry, fingerprint in zip(entries, fingerprints, strict=True)
        ]

    def add(self, piece: "list[Card]", problems: Sequence[Problem]) -> bytes:
        self._cards += piece
        if len(self._cards) > self._svg.MAX_PICTURES:
            raise SshartError(f"more than the limit of {self._svg.MAX_PICTURES:,} keys in one SVG")
        return b""

    def add_logins(self, logins: "Sequence[Login]") -> bytes:
        return b""

    def finish(self, missing: "Sequence[MissingKey] | None" = None) -> bytes:
        return self._svg.svg(self._cards).encode() if self._cards else b""
