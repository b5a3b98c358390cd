"""Rules about the names on one line."""

import re
from collections.abc import Iterator

from sshart.audit.findings import Finding
from sshart.audit.survey import Survey, finding
from sshart.known_hosts.lines import AUTHORITY, REVOKED, Entry
from sshart.known_hosts.names import (
    DEFAULT_PORT,
    MAX_PATTERN,
    HashedName,
    Patterns,
    has_overlong_pattern,
    is_hashed,
    is_literal,
    lookup_name,
)

# Names that need no closer look.
_ORDINARY = re.compile(r"[A-Za-z0-9_.-]{1,255}(,[A-Za-z0-9_.-]{1,255})*")


def unusual_names(survey: Survey) -> Iterator[Finding]:
    for entry in survey.entries:
        if entry.key.certificate and not entry.marker:
            message = (
                "ssh never matches a certificate here; the line only makes every key look changed"
            )
            remedy = f"pin the plain key, or its CA on a {AUTHORITY} line"
            yield finding("never-matches", entry, message, remedy)
        elif not _ORDINARY.fullmatch(entry.hosts):
            yield from _never_matches(survey, entry)
            yield from _broad(survey, entry)


def _never_matches(survey: Survey, entry: Entry) -> Iterator[Finding]:
    patterns = Patterns.parse(entry.hosts)
    is_dead = True
    if is_hashed(entry.hosts):
        faults = [] if HashedName.parse(entry.hosts) else [_MALFORMED_HASH]
    elif has_overlong_pattern(entry.hosts):
        faults = [(f"a name here is longer than {MAX_PATTERN - 1:,} bytes", "shorten it")]
    elif all(is_literal(name) and patterns.excludes(name) for name in patterns.wanted):
        faults = [("negations only take names away, and none is left", "add the names to match")]
    else:
        faults = [
            fault
            for name in patterns.wanted
            if (fault := why_never(name)) and not survey.is_alias(name)
        ]
        is_dead = len(faults) == len(patterns.wanted)
    if faults:
        cause, remedy = faults[0]
        subject = "this line" if is_dead else "one of this line's names"
        repair = survey.commented_out(entry) if is_dead and entry.marker != REVOKED else None
        yield finding(
            "never-matches", entry, f"ssh never matches {subject}: {cause}", remedy, repair=repair
        )


_MALFORMED_HASH = ("the hashed name is malformed", "delete the line, and pin the host again")


def why_never(name: str) -> tuple[str, str] | None:
    """Why ssh never looks up a name that the pattern matches, and the remedy."""
    if name.startswith("|"):
        return "a hashed name counts only alone on its line", "give it a line of its own"
    if not name.isprintable() or re.search("[\"'<>;\u2018\u2019\u201c\u201d]", name):
        return "the name holds quotes or invisible characters", "type the name again"
    if re.search(r"://|[0-9:]\.[0-9]{1,3}/[0-9]{1,3}$|::/[0-9]{1,3}$", name):
        return f"{name} is a URL or a range", "write the bare host name, or a pattern with *"
    if "@" in name:
        return f"{name} has a user name", f"write {name.rpartition('@')[2]}"
    if bracketed := re.fullmatch(r"\[([^\]]*)\](?::([0-9]*))?", name):
        host, digits = bracketed[1], bracketed[2] or ""
        port = int(digits[:9] or DEFAULT_PORT)
        if not 0 < port < 65536:
            return f"{name} has no valid port", "correct the port"
        if port == DEFAULT_PORT:
            return f"on port 22 it looks up {host}, not {name}", f"write {host}"
        if digits != str(port):
            return f"the port in {name} has a leading zero", f"write {lookup_name(host, port)}"
    elif with_port := re.fullmatch(r"([^:*?\[]+):([0-9]{1,5})", name):
        right = lookup_name(with_port[1], int(with_port[2]))
        return f"it looks up {right}, not {name}", f"write {right}"
    return None


def _broad(survey: Survey, entry: Entry) -> Iterator[Finding]:
    if entry.marker == REVOKED or is_hashed(entry.hosts):
        return
    wanted = Patterns.parse(entry.hosts).wanted
    if any(re.fullmatch(r"[*?.]*\*[*?.]*|\[\*+\]:\*+", pattern[:64]) for pattern in wanted):
        holder = "whoever holds this CA's key" if entry.marker else "whoever holds this key"
        message = (
            f"ssh lets {holder} pose as any host: the pattern is {survey.describe(entry.hosts)}"
        )
        yield finding("broad-pattern", entry, message, "narrow the pattern, as in *.example.org")
