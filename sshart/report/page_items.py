"""What the HTML page lists: findings, a card for each entry, and the links between the two."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from sshart.audit.findings import Audit, Finding, Related, Shown
from sshart.fingerprint import digest_all, spell_all
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import is_hashed
from sshart.listing import Listing
from sshart.report.ranking import worst_first

_MAX_LINKS = 8


class Row(NamedTuple):
    """A finding. Cards are given by their number; None where a line has no entry."""

    finding: Finding
    host: str
    card: int | None
    related: list[tuple[Related, int | None]]
    # The cards that it counts against: its own, and the other half of a conflict.
    marked: list[int]
    # The remedy without its command.
    advice: str
    command: str


class Link(NamedTuple):
    """From a card to a finding."""

    row: int
    finding: Finding
    # Empty if the finding counts against the card; otherwise why it mentions it.
    note: str = ""


class Line(NamedTuple):
    """What the cards of one line share. Outside known_hosts, a line may hold several keys."""

    first_card: int
    keys: int
    links: Sequence[Link] = ()
    more_links: int = 0
    # The severity of its worst finding.
    tone: str = ""


class Card(NamedTuple):
    entry: Entry
    heading: str
    line: Line
    sha256: str
    md5: str
    picture: str
    # The entry's key beside one that has no card, such as the server's new key.
    pair: tuple[Shown, Shown] | None


class Items:
    def __init__(self, audit: Audit) -> None:
        self._audit = audit
        self._cards_at: dict[tuple[str, int], list[int]] = defaultdict(list)
        for number, entry in enumerate(audit.entries):
            self._cards_at[entry.file, entry.line].append(number)
        self.rows = list(map(self._row, worst_first(audit)))

    def cards(self) -> Iterator[Card]:
        entries, lines, pairs = self._audit.entries, self._lines(), self._pairs()
        keys = [entry.key for entry in entries]
        md5s = spell_all(digest_all([key.blob for key in keys], "md5"), "md5")
        for entry, md5, sha256, picture in zip(entries, md5s, *Listing().render(keys), strict=True):
            heading = self._hosts(entry) or entry.comment or f"{entry.key.label} key"
            line = lines[entry.file, entry.line]
            pair = pairs.get((line.first_card, entry.key.blob))
            yield Card(entry, heading, line, sha256, md5, picture, pair)

    def _hosts(self, entry: Entry) -> str:
        hosts = self._audit.hosts_of(entry)
        return "(hashed name)" if is_hashed(hosts) else hosts

    def _card_at(self, place: Finding | Related) -> int | None:
        cards = self._cards_at.get((place.file, place.line))
        return cards[0] if cards else None

    def _row(self, finding: Finding) -> Row:
        entries = self._audit.entries
        card = None if finding.is_about_file else self._card_at(finding)
        related = [(place, self._card_at(place)) for place in finding.related]
        paired = [shown.key.blob for shown in finding.pair or ()]
        halves = [at for _, at in related if at is not None and entries[at].key.blob in paired]
        # Once escaped for showing, a command is another command, so it is not offered for copying.
        command = finding.command if finding.command.isprintable() else ""
        return Row(
            finding,
            host=finding.host or ("" if card is None else self._hosts(entries[card])),
            card=card,
            related=related,
            marked=list(dict.fromkeys(halves if card is None else [card, *halves])),
            advice=finding.remedy.removesuffix(command),
            command=command,
        )

    def _lines(self) -> dict[tuple[str, int], Line]:
        marks: dict[int, list[Link]] = defaultdict(list)
        mentions: dict[int, list[Link]] = defaultdict(list)
        for number, row in enumerate(self.rows):
            for marked in row.marked:
                marks[marked].append(Link(number, row.finding))
            for related, card in row.related:
                if card is not None and card not in row.marked:
                    mentions[card].append(Link(number, row.finding, related.note or "mentioned"))
        lines = {}
        for place, cards in self._cards_at.items():
            own = marks.get(cards[0], [])
            links = own + mentions.get(cards[0], [])
            more, tone = max(0, len(links) - _MAX_LINKS), own[0].finding.severity if own else ""
            lines[place] = Line(cards[0], len(cards), links[:_MAX_LINKS], more, tone)
        return lines

    def _pairs(self) -> dict[tuple[int, bytes], tuple[Shown, Shown]]:
        """By line and key: the worst finding's pair, unless each half has its own card."""
        return {
            (row.card, shown.key.blob): row.finding.pair
            for row in reversed(self.rows)
            if row.finding.pair and row.card is not None and len(row.marked) == 1
            for shown in row.finding.pair
        }
