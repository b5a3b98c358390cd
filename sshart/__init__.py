"""SSH key fingerprints, pictures and known_hosts verdicts, exactly as OpenSSH gives them.

__init__.pyi lists the public names, for type checkers and for this module alike. Each is imported
on first use, so that drawing one picture does not wait for paramiko.
"""

import os
import sys
from importlib import import_module

__version__ = "0.5.0"


def _modules_by_name() -> dict[str, str]:
    with open(os.path.join(os.path.dirname(__file__), "__init__.pyi"), encoding="utf-8") as stub:
        imports = [line.split() for line in stub if line.startswith("from ")]
    return {name: module for _, module, _, name, *_ in imports}


def __getattr__(name: str) -> object:
    modules = _modules_by_name()
    if name == "__all__":
        return sorted(modules)
    if name not in modules:
        raise AttributeError(f"module 'sshart' has no attribute {name!r}")
    value = getattr(import_module(modules[name]), name)
    setattr(sys.modules[__name__], name, value)
    return value


def __dir__() -> list[str]:
    return sorted(_modules_by_name())
