"""An audit as one HTML page that loads nothing from outside.

A card is referred to by its entry's position in the audit.
"""

import re
from base64 import b64encode
from collections import Counter, defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from itertools import chain, groupby, islice
from pathlib import Path
from typing import NamedTuple

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from sshart.art.picture import Picture
from sshart.audit.findings import Audit, Finding, Related, Severity, Shown
from sshart.audit.ranking import worst_first
from sshart.audit.rules import RULES
from sshart.fingerprint import Fingerprint, digest_all, spell_all
from sshart.known_hosts.collection import HostIndex
from sshart.known_hosts.lines import REVOKED, Entry
from sshart.known_hosts.names import Patterns, is_hashed, is_literal
from sshart.listing import Listing
from sshart.remedy import placeholders_in
from sshart.report.audits import summary
from sshart.text import plural, printable

_MAX_LISTED = 3
_MAX_LINKS = 8
# A card holds this many characters of its heading on a line, as in `[192.168.100.200]:2222`.
_CARD_COLUMNS = 22
_ADDRESS = re.compile(r"!?\[?([0-9.*?]+|[0-9a-f.]*:.*:.*)(\]:[0-9]+)?,?", re.IGNORECASE)
# They make one script, in this order.
_SCRIPTS = ("page_hosts.js", "page_search.js", "page_lists.js", "page.js")


class CoveringEntries(NamedTuple):
    """The first few entries whose wildcards cover a host, by position, and how many more do."""

    listed: list[int]
    more: int


class _WildcardField(NamedTuple):
    """The entries that share one host field, by position."""

    # The field without its plain names, so that only a wildcard can match.
    hosts: str
    trusting: list[int]
    # By key, since a revocation bears only on entries with its key.
    revoking: dict[bytes, list[int]]


class WildcardIndex:
    """The entries of an audit that have a wildcard."""

    def __init__(self, audit: Audit) -> None:
        self._audit = audit
        fields: dict[str, _WildcardField] = {}
        for position, entry in enumerate(audit.entries):
            if hosts := wildcards_of(entry):
                field = fields.setdefault(hosts, _WildcardField(hosts, [], defaultdict(list)))
                if entry.marker == REVOKED:
                    field.revoking[entry.key.blob].append(position)
                else:
                    field.trusting.append(position)
        self._index = HostIndex(fields.values())

    def covering(self, position: int) -> CoveringEntries:
        """The other entries that ssh also reads for a host of the entry at `position`."""
        entry = self._audit.entries[position]
        fields = {
            field.hosts: field
            for name in names_of(self._audit, entry)
            for field in self._index.named(name)
        }
        groups = [field.revoking.get(entry.key.blob, []) for field in fields.values()]
        groups += [field.trusting for field in fields.values()]
        others = (other for other in chain(*groups) if other != position)
        listed = list(islice(others, _MAX_LISTED))
        total = sum(map(len, groups))
        if wildcards_of(entry) in fields:
            total -= 1
        return CoveringEntries(listed, total - len(listed))


def names_of(audit: Audit, entry: Entry) -> list[str]:
    """The names that an entry spells out. A hash without a known name stands for itself."""
    hosts = audit.hosts_of(entry)
    if is_hashed(hosts):
        return [hosts]
    return [name for name in Patterns.parse(hosts).wanted if is_literal(name)]


def wildcards_of(entry: Entry) -> str:
    """An entry's wildcards and negations as a host field. Empty if it has no wildcard."""
    if is_hashed(entry.hosts) or is_literal(entry.hosts):
        return ""
    patterns = Patterns.parse(entry.hosts)
    wanted = [pattern for pattern in patterns.wanted if not is_literal(pattern)]
    negated = sorted(patterns.negated_names | patterns.negated_wildcards)
    return ",".join([*wanted, *(f"!{pattern}" for pattern in negated)]) if wanted else ""


class RelatedCard(NamedTuple):
    """A line that a finding mentions. `card` is None if the line holds no entry."""

    place: Related
    card: int | None


class FindingRow(NamedTuple):
    """A finding, as the page shows it."""

    finding: Finding
    host: str
    aliases: list[str]
    # None if its line holds no entry.
    card: int | None
    related: list[RelatedCard]
    # The cards that it counts against: its own, and that of the other key in a conflict.
    marked: list[int]
    # The remedy without its command.
    advice: str
    command: str
    placeholders: list[str]


class FindingLink(NamedTuple):
    """A link from a card to a finding."""

    row: int
    finding: Finding
    # Empty if the finding counts against the card. Otherwise, why it mentions the card.
    note: str = ""


class LineLinks(NamedTuple):
    """What the cards of one line share. Outside known_hosts, a line may hold several keys."""

    first_card: int
    keys: int
    links: list[FindingLink]
    more_links: int
    # That of the worst finding against the line, if it has one.
    severity: str


class EntryCard(NamedTuple):
    """An entry, as the page shows it."""

    entry: Entry
    heading: str
    aliases: list[str]
    line: LineLinks
    sha256: str
    md5: str
    picture: str
    # The entry's key beside one that has no card, such as the server's new key.
    pair: tuple[Shown, Shown] | None
    covered_by: CoveringEntries
    # The host field by which a search for a host finds it. It is empty for an unnamed hash.
    hosts: str

    @property
    def is_wide(self) -> bool:
        """Whether it needs two columns: for two pictures, or for a long IPv6 address."""
        pieces = _unbreakable_pieces(self.heading) if self.hosts else []
        return bool(self.pair) or any(len(piece) > _CARD_COLUMNS for piece in pieces)


class PageItems:
    """The findings and the cards of one audit."""

    def __init__(self, audit: Audit) -> None:
        self._audit = audit
        self._aliases_by_name = dict(audit.aliases)
        self.names_by_alias = {
            alias.lower(): name
            for name, aliases in self._aliases_by_name.items()
            for alias in aliases
        }
        self._cards_at: dict[str, list[int]] = defaultdict(list)
        for position, entry in enumerate(audit.entries):
            self._cards_at[entry.place].append(position)
        self.rows = [self._row(finding) for finding in worst_first(audit)]

    def cards(self) -> Iterator[EntryCard]:
        """A card for each entry, in the order of the files."""
        entries = self._audit.entries
        keys = [entry.key for entry in entries]
        md5s = spell_all(digest_all([key.blob for key in keys], "md5"), "md5")
        sha256s, pictures = Listing().render(keys)
        lines = self._links_by_place()
        wildcards = WildcardIndex(self._audit)
        for position, entry in enumerate(entries):
            line = lines[entry.place]
            hosts = self._audit.hosts_of(entry)
            yield EntryCard(
                entry,
                heading=self._hosts(entry) or entry.comment or f"{entry.key.label} key",
                aliases=self._aliases(names_of(self._audit, entry)),
                line=line,
                sha256=sha256s[position],
                md5=md5s[position],
                picture=pictures[position],
                pair=self._pair(entry, line),
                covered_by=wildcards.covering(position),
                hosts="" if is_hashed(hosts) else hosts,
            )

    def _hosts(self, entry: Entry) -> str:
        hosts = self._audit.hosts_of(entry)
        return "(hashed name)" if is_hashed(hosts) else hosts

    def _aliases(self, names: list[str]) -> list[str]:
        """The names under which ssh_config reaches these hosts, other than their own."""
        aliases = (alias for name in names for alias in self._aliases_by_name.get(name, ()))
        return [alias for alias in dict.fromkeys(aliases) if alias not in names]

    def _card_at(self, place: Finding | Related) -> int | None:
        cards = self._cards_at.get(f"{place.file}:{place.line}")
        return cards[0] if cards else None

    def _row(self, finding: Finding) -> FindingRow:
        entries = self._audit.entries
        card = None if finding.is_about_file else self._card_at(finding)
        related = [RelatedCard(place, self._card_at(place)) for place in finding.related]
        host, aliases, marked = finding.host, [], []
        if card is not None:
            host = host or self._hosts(entries[card])
            names = names_of(self._audit, entries[card])
            if (
                wildcards_of(entries[card])
                and finding.hosts
                and all(map(is_literal, finding.hosts))
            ):
                # The finding is about these hosts, and not about all that its line covers.
                names = list(finding.hosts)
                host = ",".join(names)
            aliases = self._aliases(names)
            marked.append(card)
        compared = [shown.key.blob for shown in finding.pair or ()]
        for other in related:
            if other.card is not None and entries[other.card].key.blob in compared:
                marked.append(other.card)
        # Escaping a control character would change the command, so it is not offered for copying.
        command = finding.command if finding.command.isprintable() else ""
        return FindingRow(
            finding,
            host=host,
            aliases=aliases,
            card=card,
            related=related,
            marked=list(dict.fromkeys(marked)),
            advice=finding.next_step.sentence if command else finding.remedy,
            command=command,
            placeholders=placeholders_in(finding.next_step.command) if command else [],
        )

    def _links_by_place(self) -> dict[str, LineLinks]:
        against: dict[int, list[FindingLink]] = defaultdict(list)
        mentions: dict[int, list[FindingLink]] = defaultdict(list)
        for number, row in enumerate(self.rows):
            for card in row.marked:
                against[card].append(FindingLink(number, row.finding))
            for other in row.related:
                if other.card is not None and other.card not in row.marked:
                    note = other.place.note or "mentioned"
                    mentions[other.card].append(FindingLink(number, row.finding, note))
        lines = {}
        for place, cards in self._cards_at.items():
            own = against.get(cards[0], [])
            links = own + mentions.get(cards[0], [])
            lines[place] = LineLinks(
                first_card=cards[0],
                keys=len(cards),
                links=links[:_MAX_LINKS],
                more_links=len(links[_MAX_LINKS:]),
                severity=own[0].finding.severity if own else "",
            )
        return lines

    def _pair(self, entry: Entry, line: LineLinks) -> tuple[Shown, Shown] | None:
        """The keys that the entry's worst finding compares, unless each has a card of its own."""
        for link in line.links:
            row, pair = self.rows[link.row], link.finding.pair
            is_only_card = row.card == line.first_card and len(row.marked) == 1
            if pair and is_only_card and any(shown.key.blob == entry.key.blob for shown in pair):
                return pair
        return None


class _Headline(NamedTuple):
    """The sentence at the top of the page. Its tone is a severity, or `good`."""

    tone: str
    sentence: str


class _PicturePart(NamedTuple):
    """A stretch of a picture's text that is all like the other picture's, or all unlike it."""

    text: str
    differs: bool


class _ComparedKey(NamedTuple):
    """One of two keys that are shown side by side."""

    caption: str
    sha256: str
    md5: str
    picture: list[_PicturePart]


def audit_page(audit: Audit) -> str:
    """The whole page, in ASCII, so that it survives any encoding of the output."""
    environment = Environment(
        autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        printable=printable, plural=plural, compared=_compared, pieces=_unbreakable_pieces
    )
    items = PageItems(audit)
    script = "\n".join(map(_read, _SCRIPTS))
    page = environment.from_string(_read("page.html")).render(
        audit=audit,
        summary=summary(audit),
        headline=_headline(audit),
        made=datetime.fromtimestamp(audit.made, UTC) if audit.made else None,
        rules=RULES,
        rule_counts=Counter(row.finding.rule for row in items.rows),
        # A rule's findings may differ in severity, and the worst comes first.
        rule_severities={row.finding.rule: row.finding.severity for row in reversed(items.rows)},
        has_hosts=any(entry.hosts for entry in audit.entries),
        aliases=items.names_by_alias,
        rows=items.rows,
        cards=items.cards(),
        style=Markup(_read("page.css")),
        script=Markup(script),
        script_hash=b64encode(Fingerprint.of(script.encode()).digest).decode(),
    )
    return page.encode("ascii", "xmlcharrefreplace").decode() + "\n"


def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


def _headline(audit: Audit) -> _Headline:
    """An audit that looked at nothing, or did not finish, does not say that all is well."""
    counts = audit.counts
    unfinished = ", and not every server was asked" if audit.interrupted else ""
    for severity in (Severity.ERROR, Severity.WARNING):
        if counts[severity]:
            return _Headline(
                severity, f"{plural(counts[severity], severity)} to look at{unfinished}"
            )
    if audit.interrupted:
        return _Headline(Severity.NOTE, "Interrupted before every server was asked")
    if audit.is_incomplete:
        return _Headline(Severity.NOTE, "No errors or warnings, but not everything was checked")
    exception = ", apart from any under the ignored rules" if audit.ignored else ""
    if audit.findings:
        return _Headline(Severity.NOTE, f"No errors or warnings{exception}")
    if not audit.entries:
        return _Headline(Severity.NOTE, "There are no entries to audit")
    return _Headline("good", f"All is well: no findings{exception}")


def _unbreakable_pieces(hosts: str) -> list[str]:
    """Cut a host field where a line may break, which is never inside an address or a port.

    `a.lan,[10.0.0.1]:2222` gives `a.`, `lan,` and `[10.0.0.1]:2222`.
    """
    pieces = []
    for name in re.split("(?<=,)", hosts):
        pieces += [name] if _ADDRESS.fullmatch(name) else re.split(r"(?<=\.)", name)
    return pieces


def _compared(pair: tuple[Shown, Shown]) -> list[_ComparedKey]:
    left, right = (Listing().picture(shown.key) for shown in pair)
    return [
        _ComparedKey(
            shown.caption,
            str(shown.key.fingerprint()),
            str(shown.key.fingerprint("md5")),
            parts,
        )
        for shown, parts in zip(pair, (_parts(left, right), _parts(right, left)), strict=True)
    ]


def _parts(picture: Picture, other: Picture) -> list[_PicturePart]:
    # The frames are made equal, so that only squares can differ.
    in_same_frame = Picture(picture.top, other.board, picture.bottom)
    characters = zip(str(picture), str(in_same_frame), strict=True)
    return [
        _PicturePart("".join(own for own, _ in stretch), differs)
        for differs, stretch in groupby(characters, lambda both: both[0] != both[1])
    ]
