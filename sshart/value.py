"""The base of the immutable values that people print, such as a fingerprint or a key.

Other values are named tuples. These cannot be, since `"%s" % value` would unpack a tuple. They are
no dataclasses either: importing that module takes a third as long as drawing one picture does.
"""

from typing import Any, ClassVar, Self

# Sets a field while a value is being made. Plain assignment is refused.
set_field = object.__setattr__


class Value:
    """A subclass lists its fields in `_fields` and `__slots__`, in its constructor's order."""

    __slots__ = ()
    _fields: ClassVar[tuple[str, ...]]

    def _fill(self, *values: object) -> None:
        for name, value in zip(self._fields, values, strict=True):
            set_field(self, name, value)

    def _values(self) -> tuple[object, ...]:
        return tuple([getattr(self, name) for name in self._fields])

    def _replace(self, **changes: Any) -> Self:
        """Return a copy with some fields changed, as a named tuple's `_replace` does."""
        return type(self)(**{**dict(zip(self._fields, self._values(), strict=True)), **changes})

    def __setattr__(self, name: str, value: object) -> None:
        raise AttributeError(f"a {type(self).__name__} cannot be changed")

    def __eq__(self, other: object) -> bool:
        if isinstance(other, type(self)):
            return self._values() == other._values()
        return NotImplemented

    def __hash__(self) -> int:
        return hash(self._values())

    def __reduce__(self) -> tuple[type[Self], tuple[object, ...]]:
        return type(self), self._values()

    def __format__(self, spec: str) -> str:
        return format(str(self), spec)

    def __repr__(self) -> str:
        fields = (f"{name}={getattr(self, name)!r}" for name in self._fields)
        return f"{type(self).__name__}({', '.join(fields)})"
