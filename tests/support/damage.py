"""Random key lines, some of them damaged, for holding sshart against ssh-keygen."""

from base64 import b64decode, b64encode

from sshart.golden.random_keys import random_line
from sshart.keys.types import BY_NAME

_PREFIXES = (
    *[""] * 12,
    *(" ", "\t", "host ", "a,b\t", "[h]:22 ", "host  ", "@revoked * ", "12 ", "0 ", "-3 ", "1x "),
    *("4294967296 ", 'command="a \\" b",no-pty ', 'from="open ', "ssh-rsa ", "# ", '\\"x ', "\xa0"),
)
_COMMENTS = (
    *[" user@host"] * 8,
    *("\tx", "  two  words ", " Zo\xeb \u9375", " \udceb", " a\x1b[31m\x7f", " a\tb", " \\033"),
    *(" \u202e\u200b\xad", " \u2028\x85", " \ue000\uffff", " %s%n", " a\0b", " \udcf4\udc90\udc80"),
)
# The comments on which older releases differ from 10.5.
_RELEASE_DEPENDENT = ("", "", " ", " #note", "\r", " crlf\r")


def mutate(data, random):
    data = bytearray(data)
    at = random.choice((random.randrange(len(data)), random.randrange(min(len(data), 48))))
    match random.randrange(6):
        case 0:
            del data[at:]
        case 1:
            data[at] ^= 1 << random.randrange(8)
        case 2:
            data.insert(at, random.choice(b"\0\1\xff =A\t\v"))
        case 3:
            del data[at]
        case 4:
            data += random.randbytes(random.randrange(1, 5))
        case _:
            # Lengthen the first string that fits, with a zero byte at either end.
            for start in range(at, len(data) - 4):
                length = int.from_bytes(data[start : start + 4])
                if 0 < length <= len(data) - start - 4:
                    data.insert(start + 4 + random.choice((0, length)), 0)
                    data[start : start + 4] = (length + 1).to_bytes(4)
                    break
    return bytes(data)


def mixed_line(random, key_types):
    key_type = random.choice(key_types)
    name, encoded = random_line(key_type, random, certified=random.random() < 0.15).split()
    match random.randrange(12):
        case 0 | 1:
            encoded = b64encode(mutate(b64decode(encoded), random)).decode()
        case 2:
            encoded = mutate(encoded.encode(), random).decode("utf-8", "surrogateescape")
            encoded = encoded.replace("\n", "").replace("\r", "")
        case 3:
            name = random.choice([other for other in BY_NAME if not other.startswith("webauthn")])
    comment = random.choice(_COMMENTS + _RELEASE_DEPENDENT)
    return random.choice(_PREFIXES) + name + random.choice("   \t") + encoded + comment
