"""Recognising the lines of a text whose keys are no evidence of a host's key.

A key that a client printed came from the server itself, so an impostor would match it too. A key in
a line about a login is a user's. In a line's text, KEY (NUL) stands for each key.
"""

import re
from collections.abc import Sequence

from sshart.claims.records import KEY, Line
from sshart.status import Status

# What a client prints about the key that it was just shown. The key is on that line or the next.
_CLIENTS_WORDS = re.compile(
    "|".join(
        (
            # OpenSSH. Its prompt starts a line with "ED25519 key fingerprint is". The same words
            # within a sentence, as in "the ED25519 key fingerprint is", may be the owner's.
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
# What gives away sshart's reports in JSON, SARIF and HTML. They cannot be sifted line by line.
_WHOLE_REPORT = re.compile(
    r'"(?:proved|served_key)\\*":\s|"rule(?:Id)?[\\":\s]++key-changed|<title>SSH key audit'
)
# What sshd, ssh, dropbear and cloud-init log about the keys with which users log in.
_USERS_LINE = re.compile(
    r"(?:Accepted|Failed|Postponed|Partial) (?:publickey|hostbased|certificate|key )"
    r"|Found matching \S+ key|matching (?:key|CA) found|Authentication key |userauth_pubkey"
    r"|Offering (?:\S+ )?public key|Will attempt key|Server accepts key|Pubkey auth succeeded"
    r"|Refusing certificate|ci-info:"
    # Anyone can get a fingerprint into sshd's log, by trying it as a user name.
    r"|(?:[Ii]nvalid|authenticating) user |ssh2: [A-Z0-9-]+ \0"
)


def is_whole_report(text: str) -> bool:
    """Whether the text is sshart's own report about live servers, in JSON, SARIF or HTML.

    The served keys in it cannot be told from the others line by line, so none of its keys counts.
    """
    return bool(_WHOLE_REPORT.search(text))


def without_servers_words(lines: Sequence[Line]) -> list[Line]:
    """Return the lines, except those that repeat which key a server showed.

    That drops the prompts, warnings and debug output of SSH clients, and sshart's own reports on
    hosts with the lines that are indented under them.
    """
    kept = []
    # Inside one of sshart's reports, the indentation of its first line.
    report_indent: int | None = None
    # Whether the previous line was a client's message without a key, such as "remote host is".
    awaits_key = False
    for line in lines:
        # A mail's `>` marks count as indentation.
        indent = len(line.text) - len(line.text.lstrip("> \t"))
        if _REPORT_LINE.match(line.text):
            report_indent = indent
        elif report_indent is None or indent <= report_indent:
            report_indent = None
            words = _CLIENTS_WORDS.search(line.text)
            if not (words or (awaits_key and line.found)):
                kept.append(line)
            # ssh's question ends its prompt, so a key on the next line is not part of the prompt.
            awaits_key = bool(words) and not line.found and "continue connecting" not in line.text
    return kept


def is_about_a_user(line: str) -> bool:
    """Whether a line gives a user's key, as sshd's `Accepted publickey for ...` does."""
    # KEY is the placeholder that stands for each key or fingerprint in the line.
    return KEY in line and bool(_USERS_LINE.search(line))
