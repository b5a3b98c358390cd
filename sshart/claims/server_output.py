"""Lines whose keys are no evidence of a host's: what a server said, and the keys of users."""

import re
from collections.abc import Sequence

from sshart.claims.records import KEY, Line
from sshart.status import Status

# What a client prints about the key that it was just shown. The key is on that line or the next.
_CLIENTS_WORDS = re.compile(
    "|".join(
        (
            # OpenSSH. An owner may write "the ED25519 key fingerprint is", but starts no line so.
            r"(?:^|[^\w\s.,;!]|established\.)\s*(?:RSA|DSA|ECDSA|ED25519|MLDSA44)\S{0,20} "
            r"key fingerprint is",
            r"sent by the(?: remote(?: host(?: is)?)?)?\s*$|remote host is",
            r"Server host (?:key|certificate):|(?:^|[^\w\s.,;!]\s*)Host key fingerprint is",
            r"Learned new hostkey:|\bdebug[123]:|continue connecting",
            # sshart
            r"(?:(?:^|[^\w\s])\s*+|\s\s)served:? +\0|\bthe server (?:holds|does not hold) \0",
            # PuTTY, WinSCP and FileZilla
            r"The (?:server.s|new) (?:ssh-\S+|ecdsa-\S+|rsa2) key fingerprint is",
            # Net::SSH, VS Code, paramiko and sshj
            r"fingerprint \0 (?:does not match|is unknown) for|\" has fingerprint \"",
            r"does not match: got|Could not verify \S+ host key with fingerprint",
            # dropbear
            r"is not in the trusted hosts file|key accepted unconditionally|host key mismatch for",
        )
    )
)
# The first line of what sshart says about a host. The indented lines below belong to it.
_STATUSES = "|".join(status.replace("-", "[- ]") for status in (*Status, "ok", "incomplete"))
_REPORT_LINE = re.compile(
    rf"[> ]*+(?:\S+(?: \(\S++\))?: (?:{_STATUSES}): |first, for \S+: |\S+:[0-9]+: error: )"
)
# Its JSON, SARIF and HTML, in which the lines mean nothing.
_WHOLE_REPORT = re.compile(
    r'"(?:proved|served_key)\\*":\s|"rule(?:Id)?[\\":\s]++key-changed|<title>SSH key audit'
)
_USERS_LINE = re.compile(
    r"(?:Accepted|Failed|Postponed|Partial) (?:publickey|hostbased|certificate|key )"
    r"|Found matching \S+ key|matching (?:key|CA) found|Authentication key |userauth_pubkey"
    r"|Offering (?:\S+ )?public key|Will attempt key|Server accepts key|Pubkey auth succeeded"
    r"|Refusing certificate|ci-info:"
    # Anyone can have sshd log a user name of their choice.
    r"|(?:[Ii]nvalid|authenticating) user |ssh2: [A-Z0-9-]+ \0"
)


def is_whole_report(text: str) -> bool:
    """Whether sshart wrote the text about servers that it had asked, in a format for programs."""
    return bool(_WHOLE_REPORT.search(text))


def without_servers_words(lines: Sequence[Line]) -> list[Line]:
    """The lines, less those that repeat what a server said."""
    kept = []
    report_indent: int | None = None
    awaits_key = False
    for line in lines:
        indent = len(line.text) - len(line.text.lstrip("> \t"))
        if _REPORT_LINE.match(line.text):
            report_indent = indent
        elif report_indent is None or indent <= report_indent:
            report_indent = None
            words = _CLIENTS_WORDS.search(line.text)
            if not (words or (awaits_key and line.found)):
                kept.append(line)
            awaits_key = bool(words) and not line.found and "continue connecting" not in line.text
    return kept


def is_about_a_user(line: str) -> bool:
    """Whether it is a line of a log that gives a user's key."""
    return KEY in line and bool(_USERS_LINE.search(line))
