"""All that a text claims: its keys, fingerprints or pictures, and what cannot be read."""

import re
from collections.abc import Iterator, Sequence

from sshart.art.read import find_pictures, has_broken_picture
from sshart.causes import Cause
from sshart.claims import ec2, sshfp
from sshart.claims.finding import AUTHORITY, REVOKED, Sighting, sight_keys
from sshart.claims.fingerprints import find_fingerprints
from sshart.claims.items import Claimed, Doubt, Origin, Placed, Role
from sshart.claims.owners import left_behind, with_owners
from sshart.claims.plain import blanked, containers, plain_text
from sshart.claims.sources import is_login, of_latest_boot, source_of
from sshart.errors import InputError, ShortenedError
from sshart.fingerprint import Fingerprint
from sshart.keys.entries import parse_keys
from sshart.keys.key import PublicKey
from sshart.keys.types import RSA
from sshart.text import tidy

_BEHIND_BANNER = re.compile(r"# \S{1,300} SSH-[12]\.[^\r\n\\]{1,400}? AAAA")
_PUTTY_CACHE = re.compile(r'@[0-9]{1,5}:[^\s"]{1,300}(?:"="| )0x[0-9a-f]+,')
_FINGERPRINT = re.compile(
    r" (?P<bits>[0-9]{3,5} )?(?P<digest>SHA256:[A-Za-z0-9+/]{43}|MD5:[0-9a-f:]{47})"
)
_LONGEST_ENTRY = 4000
# How much of a text that gave nothing is searched for the reason.
_DIAGNOSED = 64 * 1024


def read_items(
    text: str, name: str, *, users: bool
) -> tuple[tuple[Claimed, ...], tuple[Doubt, ...], Origin, tuple[str, ...], frozenset[str]]:
    """Raises InputError if there are none."""
    plain = plain_text(text)
    found, revoked, rest = _read(plain)
    logins: list[Placed] = []
    others: list[Placed] = []
    for placed in found:
        (logins if is_login(plain, placed.at) else others).append(placed)
    kept, unclear = with_owners(rest, text, of_latest_boot(plain, others))
    unclear |= left_behind(rest, text, others, kept)
    kept += map(_as_users, logins) if users else ()
    claimed = [item for _, item in kept if isinstance(item, Claimed)]
    items = _each_key_once(claimed, revoked)
    doubts = _doubts(text, plain, kept, name)
    if not items and not revoked and not doubts:
        pictures = find_pictures(plain.replace("\r", "\n")) if "|" in plain else []
        items = [Claimed(picture) for picture in dict.fromkeys(pictures)]
    if items:
        emptied = {i.hosts for i in claimed} - {i.hosts for i in items} - {""} if revoked else ()
        return tuple(items), doubts, source_of(plain), tuple(sorted(emptied)), frozenset(unclear)
    if doubts:
        raise doubts[0].error
    if revoked:
        raise InputError(f"{name}: it marks each of its keys @revoked")
    if logins:
        raise InputError(
            f"{name}: found no host key, only the keys of users",
            "a console log lists the host's under BEGIN SSH HOST KEY FINGERPRINTS",
        )
    raise _why_nothing(text[:_DIAGNOSED], name)


def _read(plain: str) -> tuple[list[Placed], list[PublicKey], str]:
    """All that the text holds, the keys that it revokes, and the text around its keys."""
    spans = containers(plain)
    found = [Placed(start, item) for start, end in spans for item in _contained(plain[start:end])]
    rest = blanked(plain, spans)
    sightings = list(sight_keys(rest))
    revoked = []
    for seen in sightings:
        if seen.marker == REVOKED and isinstance(seen.key, PublicKey):
            revoked.append(seen.key)
        else:
            found += (Placed(seen.start, item) for item in _sighted(seen, rest))
    rest = blanked(rest, ((seen.field_start, seen.end) for seen in sightings))
    records = list(sshfp.records(rest))
    found += (placed for _, _, placed in records if placed)
    rest = blanked(rest, ((start, end) for start, end, _ in records))
    found += find_fingerprints(rest)
    if not found and not revoked and "\n" not in rest.strip() and "\r" not in rest.strip():
        found += find_fingerprints(rest, anywhere=True)
    for cached in _PUTTY_CACHE.finditer(rest):
        hint = "copy the fingerprint from PuTTY's event log instead"
        error = InputError("this is a key in the form of PuTTY's cache, which is not read", hint)
        found.append(Placed(cached.start(), Doubt(error)))
    return sorted(found, key=lambda placed: placed.at), revoked, rest


def _contained(span: str) -> Iterator[Claimed | Doubt]:
    if span.startswith("BEGIN CERTIFICATE"):
        return
    text = "\n".join(filter(None, map(tidy, re.split("[\r\n]", span))))
    if text.startswith("BEGIN"):
        text = f"-----{text}-----\n"
    entries, problems = parse_keys(text)
    for entry in entries:
        made = ec2.of_key_made_by_aws(text) if entry.key.type is RSA else None
        yield Claimed.of(entry.key)._replace(ec2_fingerprint=made)
    if not entries:
        yield Doubt(InputError(problems[0].cause if problems else Cause.DAMAGED.value))


def _sighted(seen: Sighting, plain: str) -> Iterator[Claimed | Doubt]:
    if not isinstance(seen.key, PublicKey):
        yield Doubt(seen.key, seen.hosts)
    elif seen.in_comment:
        yield Doubt(InputError("a key stands in the comment of another, or a newline was lost"))
    else:
        item = Claimed.of(seen.key, seen.hosts)
        if seen.marker == AUTHORITY or seen.has_options:
            item = item._replace(role=Role.AUTHORITY if seen.marker else Role.USER)
        yield item
        if seen.ends_in_word:
            cause = "the key is truncated, or wrapped over several lines with a word for its last"
            yield Doubt(InputError(cause), seen.hosts)
        if _hides_a_fingerprint(seen, seen.key, plain):
            yield Doubt(InputError("a fingerprint follows a key: give each a line of its own"))


def _hides_a_fingerprint(seen: Sighting, key: PublicKey, plain: str) -> bool:
    """In prose, or as ssh-keygen lists it, one that follows a key may be more than a comment."""
    other = _FINGERPRINT.search(plain, seen.start, min(seen.end, seen.start + _LONGEST_ENTRY))
    if other is None or other["digest"] in (
        str(key.fingerprint(hash)) for hash in ("md5", "sha256")
    ):
        return False
    return bool(other["bits"]) or seen.in_prose


def _as_users(placed: Placed) -> Placed:
    if isinstance(placed.found, Claimed) and placed.found.role is Role.HOST:
        return placed._replace(found=placed.found._replace(role=Role.USER, hosts=""))
    return placed


def _doubts(text: str, plain: str, found: Sequence[Placed], name: str) -> tuple[Doubt, ...]:
    doubts: dict[str, Doubt] = {}
    line = counted = 0
    has_lines = "\n" in text
    for at, doubt in sorted(found, key=lambda placed: placed.at):
        if isinstance(doubt, Doubt) and doubt.hosts not in doubts:
            line, counted = line + plain.count("\n", counted, at), at
            place = f"{name}:{line}" if has_lines else name
            error = InputError(f"{place}: {doubt.error}", doubt.error.hint)
            doubts[doubt.hosts] = Doubt(error, doubt.hosts)
    if joined := _BEHIND_BANNER.search(text):
        line = text.count("\n", 0, joined.start()) + 1
        doubts.setdefault("", Doubt(InputError(f"{name}:{line}: {Cause.JOINED.value}")))
    return tuple(doubts.values())


def _each_key_once(items: list[Claimed], revoked: list[PublicKey]) -> list[Claimed]:
    """A log gives a key and its fingerprint too. A key that the text revokes is not claimed."""
    hashes = {item.value.hash for item in items if isinstance(item.value, Fingerprint)}
    needless: set[tuple[object, str | None]] = set()
    for key in revoked:
        needless.update((name, None) for name in (key.blob, *map(key.fingerprint, hashes)))
    for item in items if hashes else ():
        if isinstance(item.value, PublicKey):
            names = (*map(item.value.fingerprint, hashes), item.ec2_fingerprint)
            needless.update((name, hosts) for name in names for hosts in ("", item.hosts))
    kept: dict[tuple[object, str, Role], Claimed] = {}
    for item in items:
        name = item.value.blob if isinstance(item.value, PublicKey) else item.value
        if (name, None) not in needless and (name, item.hosts) not in needless:
            earlier = kept.setdefault((name, item.hosts or item.label, item.role), item)
            if item.types and not earlier.title:
                kept[name, item.hosts or item.label, item.role] = item
    return list(kept.values())


def _why_nothing(text: str, name: str) -> InputError:
    if has_broken_picture(text):
        return InputError(
            f"{name}: the picture is damaged: it needs nine rows of 17 squares between bars",
            "mail and chat drop repeated spaces; ask for the fingerprint instead",
        )
    try:
        Fingerprint.parse(text)
    except ShortenedError as error:
        return ShortenedError(f"{name}: {error}")
    except InputError:
        pass
    lines = text.split("\n")
    for problem in parse_keys(text, file=name).problems:
        if problem.kind is not Cause.NO_KEY and "ci-info:" not in lines[problem.line - 1]:
            return InputError(str(problem))
    return InputError(
        f"{name}: found no host key, fingerprint or picture",
        "give a fingerprint such as SHA256:BASE64, a key, a picture, or a file that has one",
    )
