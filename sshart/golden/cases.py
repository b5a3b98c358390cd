"""The golden set on disk: beside each input, a NAME.golden.json with what programs printed."""

import json
import re
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import Any, NamedTuple

from sshart.art.picture import Picture
from sshart.art.read import find_pictures
from sshart.art.styles import STYLES, StyleName
from sshart.errors import InputError
from sshart.fingerprint import HASHES, Fingerprint, HashName
from sshart.system.files import Source, read_text

FORMAT_VERSION = 1
SUFFIX = ".golden.json"
# RELEASE.release.json says that a release was run on every input, and where it printed otherwise.
RELEASE_SUFFIX = ".release.json"
# `ssh-keygen -lv` prints a heading and a picture of eleven lines.
LINES_PER_KEY = 12


class Case(NamedTuple):
    """One recorded run."""

    name: str
    group: str
    style: StyleName
    hash: HashName
    # The release of OpenSSH that printed it, or what else did.
    release: str
    # The file that it was given; None where it was given only a fingerprint.
    input: Path | None
    stdout: str
    exit: int
    # The fingerprint behind the picture, where the output has exactly one.
    fingerprint: Fingerprint | None

    def __repr__(self) -> str:
        return f"<Case {self.id}>"

    @property
    def id(self) -> str:
        """A name that is unique within a set, and fit for a test."""
        if self.style == "openssh":
            return f"{self.name}[{self.hash}]@{self.release}"
        return f"{self.name}[{self.hash}-{self.style}]"

    @property
    def picture(self) -> Picture | None:
        """The recorded picture, where the output has exactly one."""
        pictures = find_pictures(self.stdout)
        return pictures[0] if len(pictures) == 1 else None


def bundled_folder(name: str) -> Path:
    """Data in the installed package or, in a checkout, the fixtures that it is built from."""
    packaged = Path(__file__).with_name("bundled") / name
    return packaged if packaged.is_dir() else Path(__file__).parents[2] / "fixtures" / name


def existing_folder(folder: Source) -> Path:
    """The folder as a path. Raises InputError if there is no such folder."""
    root = Path(folder)
    if not root.is_dir():
        raise InputError(f"{root}: {'not a folder' if root.exists() else 'no such folder'}")
    return root


def release_order(release: str) -> tuple[int, ...]:
    """A key for sorting releases: the two numbers, or nothing for a name without them."""
    found = re.match(r"(\d{1,4})\.(\d{1,4})", release)
    return tuple(map(int, found.groups())) if found else ()


def no_such_release(release: str, recorded: Collection[str]) -> InputError:
    """The error for a release without recordings. Its hint names those that have some."""
    choices = sorted(filter(release_order, recorded), key=release_order) or sorted(recorded)
    return InputError(f"nothing is recorded from release {release}", f"try {', '.join(choices)}")


def golden_cases(folder: Source | None = None, release: str | None = None) -> list[Case]:
    """Every case in a folder or the bundled set, or just one release's. None at all is an error."""
    root = existing_folder(bundled_folder("golden") if folder is None else folder)
    cases = [case for path in sorted(root.rglob("*" + SUFFIX)) for case in _cases_in(path, root)]
    if not cases:
        raise InputError(
            f"{root}: the golden set is empty: no *{SUFFIX} file there has a recording",
            "make one with `sshart record FILE... --into DIR`",
        )
    return cases if release is None else _of_release(cases, root, release)


def _of_release(cases: list[Case], root: Path, release: str) -> list[Case]:
    files = {p.name.removesuffix(RELEASE_SUFFIX): p for p in root.glob("*" + RELEASE_SUFFIX)}
    if release not in files:
        if chosen := [case for case in cases if case.release == release]:
            return chosen
        raise no_such_release(release, {*files, *(case.release for case in cases)})
    path = files[release]
    departures = {
        (_field(found, "name", str, path), found["hash"]): found
        for found in read_golden_file(path)["recordings"]
    }
    by_name = {(c.name, c.hash): c for c in cases if c.input and c.style == "openssh"}
    chosen = []
    for name, case in by_name.items():
        if name in departures:
            chosen.append(case._replace(**_answer(departures[name])))
        else:
            chosen.append(case._replace(release=release))
    return chosen


def read_golden_file(path: Path) -> dict[str, Any]:
    """The JSON of a golden or release file, with its version and recordings checked."""
    try:
        content = json.loads(read_text(path))
    except json.JSONDecodeError as error:
        raise InputError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except (ValueError, RecursionError):
        raise InputError(f"{path}: not valid JSON") from None
    version = _field(content, "version", int, path)
    if version != FORMAT_VERSION:
        raise InputError(
            f"{path}: format version {version}, and this sshart reads {FORMAT_VERSION}",
            "upgrade sshart",
        )
    for recording in _field(content, "recordings", list, path):
        _field(recording, "release", str, path)
        _field(recording, "exit", int, path)
        if not all(isinstance(line, str) for line in _field(recording, "stdout", list, path)):
            raise InputError(f'{path}: "stdout" must be a list of lines')
        for name, choices in (("style", STYLES), ("hash", HASHES)):
            if _field(recording, name, str, path) not in choices:
                raise InputError(f'{path}: "{name}" must be one of {", ".join(choices)}')
    return dict(content)


def format_golden_file(group: str, given: dict[str, str], recordings: list[dict[str, Any]]) -> str:
    """The text of a golden file. `given` names its input or its fingerprint."""
    content = {"version": FORMAT_VERSION, "group": group, **given, "recordings": recordings}
    return json.dumps(content, indent=1) + "\n"


def recording(release: str, style: str, hash: str, exit: int, stdout: str) -> dict[str, Any]:
    """One run of a program, as a golden file stores it."""
    lines = stdout.removesuffix("\n").split("\n") if stdout else []
    return {"release": release, "style": style, "hash": hash, "exit": exit, "stdout": lines}


def _field(holder: object, name: str, kind: type, path: Path) -> Any:
    if not isinstance(holder, dict) or not isinstance(holder.get(name), kind):
        raise InputError(f'{path}: "{name}" is missing, or of the wrong type')
    return holder[name]


def _cases_in(path: Path, root: Path) -> Iterator[Case]:
    content = read_golden_file(path)
    given = None
    source = None
    if "fingerprint" in content:
        try:
            given = Fingerprint.parse(_field(content, "fingerprint", str, path))
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
    else:
        name = _field(content, "input", str, path)
        source = path.parent / name
        if Path(name).name != name or not source.is_file():
            raise InputError(f"{path}: its input is not a file beside it")
    for found in content["recordings"]:
        style = found["style"]
        case = Case(
            name=path.relative_to(root).as_posix().removesuffix(SUFFIX),
            group=_field(content, "group", str, path) if style == "openssh" else style,
            style=style,
            hash=found["hash"],
            input=source,
            **_answer(found),
        )
        yield case._replace(fingerprint=given) if given else case


def _answer(found: dict[str, Any]) -> dict[str, Any]:
    """The fields of a Case that depend on who was asked."""
    return {
        "release": found["release"],
        "stdout": "".join(line + "\n" for line in found["stdout"]),
        "exit": found["exit"],
        "fingerprint": _listed_fingerprint(found["stdout"]),
    }


def _listed_fingerprint(lines: list[str]) -> Fingerprint | None:
    if len(lines) != LINES_PER_KEY:
        return None
    try:
        return Fingerprint.parse(lines[0].split()[1])
    except (InputError, IndexError):
        return None
