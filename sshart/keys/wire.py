"""SSH's wire encoding (RFC 4251), read as strictly as OpenSSH's sshbuf reads it."""

from struct import Struct

from sshart.errors import KeyFormatError
from sshart.fast_base64 import b64decode, b64encode_as_string

MAX_BITS = 16384
CUT_SHORT = "the key is cut short (truncated, or wrapped over several lines)"

_LENGTH = Struct(">I")
_C_SPACES = dict.fromkeys(map(ord, " \t\n\v\f\r"))


class Reader:
    """Reads fields from the start of some bytes. A bad field raises KeyFormatError."""

    __slots__ = ("data", "offset")

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.offset = 0

    @property
    def at_end(self) -> bool:
        """Whether every byte has been read."""
        return self.offset == len(self.data)

    def take(self, count: int) -> bytes:
        """The next `count` bytes."""
        start = self.offset
        self.offset += count
        if self.offset > len(self.data):
            raise KeyFormatError(CUT_SHORT)
        return self.data[start : self.offset]

    def unsigned(self, size: int) -> int:
        """A big-endian integer of `size` bytes."""
        return int.from_bytes(self.take(size))

    def string(self) -> bytes:
        """Bytes that follow their own length. Every key reads several, so it calls nothing."""
        data, start = self.data, self.offset + 4
        if start <= len(data):
            self.offset = end = start + _LENGTH.unpack_from(data, start - 4)[0]
            if end <= len(data):
                return data[start:end]
        raise KeyFormatError(CUT_SHORT)

    def cstring(self) -> bytes:
        """A string that may hold a NUL only at its end, where it is dropped."""
        value = self.string()
        if 0 in value:
            value = value[:-1]
            if 0 in value:
                raise KeyFormatError("a name inside the key holds a NUL byte")
        return value

    def magnitude(self) -> bytes:
        """An mpint's big-endian bytes, without leading zeros."""
        value = self.string()
        if value and value[0] & 0x80:
            raise KeyFormatError("a number inside the key is negative")
        if len(value) > MAX_BITS // 8 and len(value.removeprefix(b"\0")) > MAX_BITS // 8:
            raise KeyFormatError(f"the key is larger than the limit of {MAX_BITS:,} bits")
        return value.lstrip(b"\0")

    def number(self) -> int:
        """An mpint's value."""
        return int.from_bytes(self.magnitude())

    def finish(self) -> None:
        """Raise unless every byte has been read."""
        if self.offset != len(self.data):
            raise KeyFormatError("there are extra bytes after the key")


def string(value: bytes) -> bytes:
    """The bytes, after their length."""
    return _LENGTH.pack(len(value)) + value


def mpint(magnitude: bytes) -> bytes:
    """An mpint, from a positive number's big-endian bytes without leading zeros."""
    sign = b"\0" if magnitude and magnitude[0] & 0x80 else b""
    return _LENGTH.pack(len(sign) + len(magnitude)) + sign + magnitude


def number(value: int) -> bytes:
    """A number that is not negative, as an mpint."""
    return mpint(value.to_bytes((value.bit_length() + 7) // 8))


def bit_length(magnitude: bytes) -> int:
    """The size in bits of a number, from its big-endian bytes without leading zeros."""
    return (len(magnitude) - 1) * 8 + magnitude[0].bit_length() if magnitude else 0


def decode_base64(text: str) -> bytes:
    """As OpenSSH's b64_pton: white space is skipped, padding and spare bits must be exact."""
    try:
        data = b64decode(text, None, True)
        # Without padding there are no spare bits.
        if len(data) * 4 == len(text) * 3 or b64encode_as_string(data) == text:
            return data
    except ValueError:
        pass
    squeezed = text.translate(_C_SPACES)
    if squeezed != text:
        return decode_base64(squeezed)
    if not text.isascii() or not text.rstrip("=").replace("+", "A").replace("/", "A").isalnum():
        raise KeyFormatError("the key holds a character that is not base64")
    if len(text) % 4:
        raise KeyFormatError(
            "the key's base64 is incomplete (truncated, unpadded, or wrapped over several lines)"
        )
    raise KeyFormatError("the key's base64 does not end as it should")
