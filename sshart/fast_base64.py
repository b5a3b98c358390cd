"""Base64: pybase64's where the extra `fast` is installed, and else the standard library's.

Always decode with `validate=True`. Without it, the two read damaged text differently.
"""

import binascii
from typing import Literal

try:
    from pybase64 import b64decode, b64encode_as_string
except ImportError:

    def b64decode(text: str, altchars: None = None, validate: Literal[True] = True) -> bytes:  # type: ignore[misc]
        """The bytes of padded base64. Raises ValueError just where pybase64 does."""
        # Before Python 3.12.4, strict mode lets padding follow a whole group of four.
        if len(text) % 4 or text.endswith("==="):
            raise binascii.Error("Incorrect padding")
        return binascii.a2b_base64(text, strict_mode=True)

    def b64encode_as_string(data: bytes) -> str:  # type: ignore[misc]
        """Padded base64, on one line."""
        return binascii.b2a_base64(data, newline=False).decode("ascii")


__all__ = ["b64decode", "b64encode_as_string"]
