"""The words that may stand around keys without making a text prose.

They are key types, hashes, sizes, labels, and the names of fields and columns. docs/claims.md lists
the names.
"""

import re
from functools import lru_cache

from sshart.keys.types import KEY_TYPES
from sshart.known_hosts.names import as_address, lookup_name, split_name

# A key type as people and programs write it: `ssh-ed25519`, `ECDSA P-256`, `ED25519-SK`.
TYPE = (
    r"(?P<sk>sk-)?(?:ssh-)?(?P<name>mldsa44-ed25519|ed25519|ecdsa|rsa|dsa|dss)(?:-sha2)?"
    r"(?:[ _-]?(?:nist)?p?-?(?P<curve>256|384|512|521))?(?P<sk_after>-sk)?"
    r"(?:-cert)?(?:-v01)?(?:@openssh\.com)?"
)
# The `(ED25519)` that ends a line of `ssh-keygen -l`. If lines were joined, the size of the next
# key follows it.
LISTED_TYPE = re.compile(rf"(?i)\((?P<label>{TYPE})\)[\s\"',;\]]*+(?:[0-9]{{3,5}} )?\Z")
HASH = r"md5|sha[ _-]?(?:1|256|384|512)"
# The usual sizes of keys in bits. Some are one short, as in WinSCP's `ssh-ed25519 255`.
_SIZE = r"(?:25[56]|384|521|768|1024|1536|204[78]|3072|409[56]|6144|7680|8192|16384)(?:[ -]?bits?)?"
# A type, a hash or a size, unless it is part of a name such as `rsa.example.org`.
_DESCRIPTION = re.compile(
    rf"(?<![^\W_])(?<!\w\.)(?:{TYPE}|{HASH}|{_SIZE})(?![^\W_]|\.\w)", re.IGNORECASE
)
_WORD = re.compile(r"[^\W_]+")
# What lists, tables and quotes are made of. Any other sign may mean something, as `#` or a tick do.
_PUNCTUATION = re.compile(r"""[\s\0,.:=()\[\]{}"'`*|+_\u2010-\u2022\u2500-\u257f-]*""")
# The places between the words of a name such as `sshHostKey`.
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# With types and hashes, these make up the name of a field or column that holds keys.
_KEY_WORDS = {
    *("ssh", "sshfp", "host", "hosts", "server", "key", "keys", "hostkey", "hostkeys"),
    *("public", "pub", "pubkey", "fingerprint", "fingerprints", "fp", "digest", "hash"),
    *("value", "data", "result", "instance", "ansible", "facts"),
}
# A label needs one of these. In `ansible SHA256:...` the first word may be a host's name, so the
# line must not pass for a labelled key that counts for any host.
_KEY_NOUN = re.compile(r"(?i)key|fingerprint|\b(?:fp|digest|hash)\b")
# The end of a sentence: a word without a dot in it, and a full stop. `example.org.` is a name.
_SENTENCE_END = re.compile(r"""\s[^\s.]++[.!?]["')*_]*+\s*+\Z""")
_HOST_FIELDS = {
    *("host", "hostname", "fqdn", "name", "server", "servername"),
    *("address", "ip", "ipaddress", "ipv4", "ipv6", "ansiblehost"),
}
_PORT_FIELDS = {"port", "sshport", "ansibleport"}
# A host's name, perhaps with a final dot or a port, as in `web.example.org.` or `web:2222`.
_NAME = re.compile(r"(?P<host>\w[\w.-]{0,254}?)\.?(?::(?P<port>[0-9]{1,5}))?")
# What Markdown and programs put around a name.
WRAPPING = " \t`*\"'"


def only_describes(text: str) -> bool:
    """Whether the text has only key types, hashes, sizes and punctuation: `ED25519 (256 bits):`.

    Such words cannot say whose a key is, or whether it is current. An empty text passes too.
    """
    return bool(_PUNCTUATION.fullmatch(_DESCRIPTION.sub(" ", text)))


def is_label(text: str) -> bool:
    """Whether the text says no more than that a key follows, as `ED25519 key fingerprint:` does.

    `Old key:` and `Key of web2:` say more, and are not labels.
    """
    if only_describes(text):
        return True
    # Other signs, such as `#` or a tick, may mean something. A noun such as "key" is needed as
    # well, since in `ansible SHA256:...` the first word may be a host's name.
    has_plain_signs = _PUNCTUATION.fullmatch(_WORD.sub("", _DESCRIPTION.sub(" ", text)))
    return bool(has_plain_signs and _KEY_NOUN.search(text)) and is_key_field(text.rstrip(". "))


def is_sentence(line: str) -> bool:
    """Whether the text ends as a sentence does, with a word and then `.`, `!` or `?`.

    A label with a full stop, such as `Host key fingerprint.`, does not count.
    """
    return bool(_SENTENCE_END.search(line)) and not is_label(line)


def types_named(word: re.Match[str], bits: str = "") -> tuple[str, ...]:
    """Return OpenSSH's names of the key types that a match of TYPE may mean.

    `ECDSA` means all three curves, unless the match names one or `bits`, the key's size, picks one.
    """
    label = word["name"].upper().replace("DSS", "DSA")
    # A security key's type is written `sk-ssh-ed25519` or `ED25519-SK`.
    label += "-SK" if word["sk"] or word["sk_after"] else ""
    names = tuple(key_type.name for key_type in KEY_TYPES if key_type.label == label)
    curve = f"nistp{word['curve'] or bits}"
    return tuple(name for name in names if name.endswith(curve)) or names


@lru_cache(maxsize=1024)
def is_key_field(name: str) -> bool:
    """Whether a field's name, such as `sshHostKeySHA256`, says no more than that it holds a key.

    Each word must be a key type, a hash, a size or one of _KEY_WORDS, so `jump_key` fails. A name
    with a dot fails too, as it may be a host's. A name without any word passes.
    """
    words = _WORD.findall(_DESCRIPTION.sub(" ", _CAMEL_HUMP.sub(" ", name)))
    return "." not in name and all(word.lower() in _KEY_WORDS for word in words)


def is_host_field(name: str) -> bool:
    """Whether a field or column of this name holds a host's name or address."""
    return _normalised(name) in _HOST_FIELDS


def is_port_field(name: str) -> bool:
    """Whether a field or column of this name holds the host's port."""
    return _normalised(name) in _PORT_FIELDS


@lru_cache(maxsize=1024)
def _normalised(name: str) -> str:
    """Return a field's name in lower case without separators: `Host name` becomes `hostname`."""
    return "".join(_WORD.findall(name)).lower()


def host_name(text: str) -> str:
    """Return the name under which ssh looks a host up, or "" if the text is not a host.

    `Web.example.org.` gives `web.example.org`, and `web:2222` gives `[web]:2222`. Addresses count
    too. A number does not, and nor does a word for a key, such as `fingerprint`.
    """
    host, port = split_name(text.strip(WRAPPING))
    if ":" in host and as_address(host):
        return lookup_name(host.lower(), port)
    name = _NAME.fullmatch(host)
    if name is None or host.isdigit() or is_key_field(host):
        return ""
    return lookup_name(name["host"].lower(), int(name["port"] or port))
