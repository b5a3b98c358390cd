"""SSH key fingerprints, pictures and known_hosts verdicts, exactly as OpenSSH gives them.

The public API is listed in api.py, and loaded on first use so that the command starts quickly.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sshart.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        from importlib import import_module

        api = import_module("sshart.api")
        if name != "__all__" and name not in api.__all__:
            raise AttributeError(f"module 'sshart' has no attribute {name!r}")
        globals()[name] = getattr(api, name)
        return globals()[name]

    def __dir__() -> list[str]:
        return __getattr__("__all__")
