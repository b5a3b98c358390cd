"""The one list of words that a claim's forms may use: types, hashes, and names of fields."""

import re
from functools import lru_cache

from sshart.keys.types import KEY_TYPES
from sshart.known_hosts.names import as_address, lookup_name, split_name

TYPE = (
    r"(?P<sk>sk-)?(?:ssh-)?(?P<name>mldsa44-ed25519|ed25519|ecdsa|rsa|dsa|dss)(?:-sha2)?"
    r"(?:[ _-]?(?:nist)?p?-?(?P<curve>256|384|512|521))?(?P<sk_after>-sk)?"
    r"(?:-cert)?(?:-v01)?(?:@openssh\.com)?"
)
# The `(ED25519)` that ends a line of `ssh-keygen -l`. If lines were joined, the size of the next
# key follows it.
LISTED_TYPE = re.compile(rf"(?i)\((?P<label>{TYPE})\)[\s\"',;\]]*+(?:[0-9]{{3,5}} )?\Z")
HASH = r"md5|sha[ _-]?(?:1|256|384|512)"
_SIZE = r"(?:25[56]|384|521|768|1024|1536|204[78]|3072|409[56]|6144|7680|8192|16384)(?:[ -]?bits?)?"
# A type, a hash or a size that is no part of a dotted name.
_DESCRIPTION = re.compile(
    rf"(?<![^\W_])(?<!\w\.)(?:{TYPE}|{HASH}|{_SIZE})(?![^\W_]|\.\w)", re.IGNORECASE
)
_WORD = re.compile(r"[^\W_]+")
# What lists, tables and quotes are made of. Any other sign may mean something, as `#` or a tick do.
_PUNCTUATION = re.compile(r"""[\s\0,.:=()\[\]{}"'`*|+_\u2010-\u2022\u2500-\u257f-]*""")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
# With types and hashes, these make up the name of a field or column that holds keys.
_KEY_WORDS = {
    *("ssh", "sshfp", "host", "hosts", "server", "key", "keys", "hostkey", "hostkeys"),
    *("public", "pub", "pubkey", "fingerprint", "fingerprints", "fp", "digest", "hash"),
    *("value", "data", "result", "instance", "ansible", "facts"),
}
# A label has one of these, so that `ansible SHA256:...` stays a row for a host called ansible.
_KEY_NOUN = re.compile(r"(?i)key|fingerprint|\b(?:fp|digest|hash)\b")
# The end of a sentence: a word without a dot in it, and a full stop. `example.org.` is a name.
_SENTENCE_END = re.compile(r"""\s[^\s.]++[.!?]["')*_]*+\s*+\Z""")
_HOST_FIELDS = {
    *("host", "hostname", "fqdn", "name", "server", "servername"),
    *("address", "ip", "ipaddress", "ipv4", "ipv6", "ansiblehost"),
}
_PORT_FIELDS = {"port", "sshport", "ansibleport"}
_NAME = re.compile(r"(?P<host>\w[\w.-]{0,254}?)\.?(?::(?P<port>[0-9]{1,5}))?")
# What Markdown and programs put around a name.
WRAPPING = " \t`*\"'"


def only_describes(text: str) -> bool:
    """Whether the text has nothing but types, hashes, sizes and punctuation."""
    return bool(_PUNCTUATION.fullmatch(_DESCRIPTION.sub(" ", text)))


def is_label(text: str) -> bool:
    """Whether the text says no more than that a key follows, as `ED25519 key fingerprint:` does."""
    if only_describes(text):
        return True
    has_plain_signs = _PUNCTUATION.fullmatch(_WORD.sub("", _DESCRIPTION.sub(" ", text)))
    return bool(has_plain_signs and _KEY_NOUN.search(text)) and is_key_field(text.rstrip(". "))


def is_sentence(line: str) -> bool:
    """Whether the text ends as a sentence does, with a word and a full stop."""
    return bool(_SENTENCE_END.search(line)) and not is_label(line)


def types_named(word: re.Match[str], bits: str = "") -> tuple[str, ...]:
    """The plain types that a match of TYPE may mean."""
    label = word["name"].upper().replace("DSS", "DSA")
    label += "-SK" if word["sk"] or word["sk_after"] else ""
    names = tuple(key_type.name for key_type in KEY_TYPES if key_type.label == label)
    curve = f"nistp{word['curve'] or bits}"
    return tuple(name for name in names if name.endswith(curve)) or names


@lru_cache(maxsize=1024)
def is_key_field(name: str) -> bool:
    """Whether a field's name, such as `sshHostKeySHA256`, says no more than that it has a key."""
    words = _WORD.findall(_DESCRIPTION.sub(" ", _CAMEL_HUMP.sub(" ", name)))
    return "." not in name and all(word.lower() in _KEY_WORDS for word in words)


def is_host_field(name: str) -> bool:
    """Whether a field or column of this name holds a host's name or address."""
    return _squeezed(name) in _HOST_FIELDS


def is_port_field(name: str) -> bool:
    """Whether a field or column of this name holds the host's port."""
    return _squeezed(name) in _PORT_FIELDS


@lru_cache(maxsize=1024)
def _squeezed(name: str) -> str:
    return "".join(_WORD.findall(name)).lower()


def host_name(text: str) -> str:
    """`host`, `host:port`, `[host]:port` or an address as ssh looks it up; else empty."""
    host, port = split_name(text.strip(WRAPPING))
    if ":" in host and as_address(host):
        return lookup_name(host.lower(), port)
    name = _NAME.fullmatch(host)
    if name is None or host.isdigit() or is_key_field(host):
        return ""
    return lookup_name(name["host"].lower(), int(name["port"] or port))
