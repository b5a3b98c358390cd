"""The vectors: OpenSSH's answers as flat JSON, for a project in any language."""

from pathlib import Path

from sshart.errors import InputError, os_cause
from sshart.golden.cases import bundled_folder


def export_vectors(folder: str) -> list[Path]:
    """Copy them into a folder, and give the copies. No file with other content is replaced."""
    source = bundled_folder("vectors")
    copies = {
        Path(folder, path.relative_to(source)): path.read_bytes()
        for path in sorted(source.rglob("*"))
        if path.is_file() and "__pycache__" not in path.parts
    }
    try:
        for copy, content in copies.items():
            if copy.exists() and copy.read_bytes() != content:
                raise InputError(f"{copy}: another file is there", "give a new or empty folder")
        for copy, content in copies.items():
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(content)
    except OSError as error:
        raise InputError(f"{folder}: {os_cause(error)}") from None
    return list(copies)
