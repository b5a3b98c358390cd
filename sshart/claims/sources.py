"""Where a text's keys came from: a connection in doubt, a user's login, or an earlier boot."""

import re
from bisect import bisect_right
from collections.abc import Sequence

from sshart.claims.items import Claimed, Origin, Placed
from sshart.claims.plain import near

# What clients say of a key that a server has just shown them. An owner's mail may well mention
# a warning, so each is the client's own wording around the key. A space may be a line break.
_CLIENTS_WORDS = [
    re.compile(words.replace(" ", r"[\s>]{1,20}"))
    for words in (
        # OpenSSH
        r"authenticity of host \S[^\r\n]{0,300} can.t be established",
        r"HAS CHANGED! @",
        r"sent by the remote host is",
        r"Are you sure you want to continue connecting",
        r"Server host (?:key|certificate): (?:ssh-|ecdsa-|sk-|[A-Z0-9]{3,7} [0-9a-f]{2}:)",
        r"be established\. \S+ key fingerprint is",
        r"Host(?<!\w\sHost)(?<![.,;!]\x20Host) key fingerprint is:? "
        r"(?:SHA|MD5|[0-9a-f]{2}:|ssh-|ecdsa-)",
        r"Learned new hostkey:",
        # PuTTY, WinSCP and FileZilla
        r"host key is (?:not cached|unknown\. You)",
        r"host key (?:was not found in the cache|does not match the one)",
        r"POTENTIAL SECURITY BREACH",
        r"The (?:server.s|new) (?:ssh-\S+|ecdsa-\S+|rsa2) key fingerprint is",
        # sshart's own check and audit, in text and as JSON
        r"served(?<![a-z]served): (?:SHA[0-9]+|MD5):",
        r'"served_key": \{',
        r'"rule": "key-changed"',
        # Net::SSH and VS Code
        r"fingerprint \S+ (?:does not match|is unknown) for",
        r'" has fingerprint "',
        # dropbear, paramiko and sshj
        r"is not in the trusted hosts file",
        r"key accepted unconditionally",
        r"host key mismatch for \S+ !",
        r"does not match: got",
        r"Could not verify \S+ host key with fingerprint",
    )
]
# The line of ssh's prompt that holds the fingerprint, pasted alone.
_PROMPT = re.compile(r"key\sfingerprint\sis")
_BEFORE_PROMPT = re.compile(r"(?:^|[^\w\s.,;!])\s*(?:RSA|DSA|ECDSA|ED25519|MLDSA44)[A-Z0-9-]*\s\Z")

_USERS_LINE = re.compile(
    r"(?:Accepted|Failed|Postponed|Partial) (?:publickey|hostbased|certificate|key )"
    r"|Found matching \S+ key|matching (?:key|CA) found|Authentication key |userauth_pubkey"
    r"|Offering (?:\S+ )?public key|Will attempt key|Server accepts key|Pubkey auth succeeded"
    r"|Refusing certificate|ci-info:"
    # Anyone can have sshd log a user name of their choice.
    r"|(?:[Ii]nvalid|authenticating) user "
)
_END_OF_LOGIN = re.compile(r"ssh2:[\s>]+[A-Z0-9-]+[\s>]+\Z")

_BOOTS = [
    re.compile(start)
    for start in (
        r"Linux version [0-9]",
        r"-- (?:Boot [0-9a-f]{32}|Reboot) --",
        r"running 'init-local'",
        r"---<<BOOT>>---",
    )
]
_BLOCK_EDGE = re.compile(r" SSH HOST KEY (FINGERPRINTS|KEYS)")
_CALLED_HOST_KEY = re.compile(r"(?i)host.?key")


def source_of(plain: str) -> Origin:
    leads = (near(plain, words.start())[0] for words in _PROMPT.finditer(plain))
    if any(words.search(plain) for words in _CLIENTS_WORDS) or any(
        _BEFORE_PROMPT.search(lead[-40:]) for lead in leads
    ):
        return Origin.CONNECTION
    return Origin.HANDED_OVER


def is_login(plain: str, at: int) -> bool:
    """Whether the key at this offset is one that a log gives for a user."""
    is_wrapped_login = _END_OF_LOGIN.search(plain, max(0, at - 40), at)
    return bool(is_wrapped_login or _USERS_LINE.search(near(plain, at)[0]))


def of_latest_boot(plain: str, found: Sequence[Placed]) -> Sequence[Placed]:
    """In a console log, the host keys of the last boot that printed any. Else all."""
    boots = [boot.start() for start in _BOOTS for boot in start.finditer(plain)]
    edges, reprints = _blocks(plain, sorted(boots))
    if not boots and not edges:
        return found
    boots = sorted(boots + reprints)
    # Logs are full of other digests and keys, so those that are said to be the host's come first.
    found = [
        placed
        for placed in found
        if bisect_right(edges, placed.at) % 2 or _is_called_host_key(plain, placed.at)
    ] or [placed for placed in found if not _is_stray_digest(plain, placed)]
    if not found:
        return found
    latest = bisect_right(boots, max(placed.at for placed in found))
    found = [placed for placed in found if bisect_right(boots, placed.at) == latest]
    return [placed for placed in found if bisect_right(edges, placed.at) % 2] or found


def _blocks(plain: str, boots: list[int]) -> tuple[list[int], list[int]]:
    """Where cloud-init's blocks of host keys open and close, and where it prints them anew."""
    edges: list[int] = []
    reprints, last_kind = [], ""
    marks = [(edge.start(), edge[1]) for edge in _BLOCK_EDGE.finditer(plain)]
    for at, kind in sorted([*marks, *((boot, "") for boot in boots)]):
        opens = bool(kind) and plain.endswith("BEGIN", 0, at)
        if len(edges) % 2:
            edges.append(at)
        elif kind and not opens and not edges:
            edges += (0, at)  # the log starts inside a block
        if opens:
            edges.append(at)
            if last_kind and (last_kind, kind) != ("FINGERPRINTS", "KEYS"):
                reprints.append(at)
        last_kind = kind
    return edges, reprints


def _is_called_host_key(plain: str, at: int) -> bool:
    # ssh-keygen names the file two lines above the fingerprint of a key that it has made.
    above = plain[max(0, at - 300) : at]
    is_made = "/ssh_host_" in above and "key fingerprint is" in above
    return is_made or bool(_CALLED_HOST_KEY.search(near(plain, at)[0]))


def _is_stray_digest(plain: str, placed: Placed) -> bool:
    if isinstance(placed.found, Claimed) and placed.found.types:
        return False
    before, rest = near(plain, placed.at)
    is_openssh_spelling = rest.startswith(("SHA256:", "MD5:", "ssh-", "ecdsa-"))
    return not is_openssh_spelling and "fingerprint" not in before
