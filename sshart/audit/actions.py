"""The edits that a remedy can suggest, as data, and the commands that the user is told to run.

Nothing is run here. A command is a tuple of words, which a report quotes for the shell.
"""

from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import NamedTuple

from sshart.keys.key import PublicKey
from sshart.known_hosts.names import DEFAULT_PORT
from sshart.remedy import Placeholder, Remedy, as_argument
from sshart.ssh_config.targets import Target

# The fingerprint is left for the user to fill in: the server's own word is no evidence.
FINGERPRINT = Placeholder("FINGERPRINT")
PIN_OPTIONS = ("--expect", FINGERPRINT, "--pin")
LIST_COMMAND = ("sshart", "hosts", "list")
# The advice that goes with a command which has FINGERPRINT in it.
VERIFY = "get the fingerprint from the server's console or its owner"


class ActionKind(StrEnum):
    """The edits to known_hosts that a remedy can make."""

    # The command edits no known_hosts file, or leaves the edit to a person.
    NONE = "none"
    # `audit --fix` makes the repair.
    FIX = "fix"
    REMOVE_NAMES = "remove-names"
    REMOVE_KEY = "remove-key"
    PIN = "pin"
    # Replacing the keys of a forge with those that it publishes.
    PIN_PUBLISHED = "pin-published"
    REVOKE = "revoke"


class Route(NamedTuple):
    """The arguments with which `sshart check` reaches the servers behind some known_hosts names."""

    # The hosts, as they are typed on the command line.
    targets: tuple[str, ...]
    # The value of -F, or None for no -F. It is "none" where ssh_config would lead to a host that
    # is filed under another name.
    config: str | None = "none"
    # ssh's options, as words that are safe to show.
    options: tuple[str, ...] = ()


class Action(NamedTuple):
    """One edit to a known_hosts file."""

    kind: ActionKind = ActionKind.NONE
    file: str = ""
    # The hosts to change: names, wildcard patterns, or hashed fields whose name is unknown.
    names: tuple[str, ...] = ()
    # The key to remove or revoke. None in REMOVE_KEY means that the user must choose it.
    key: PublicKey | None = None
    # For PIN, the servers to pin again.
    route: Route | None = None


NO_ACTION = Action()


def remedy_for(advice: str, action: Action) -> Remedy | None:
    """Return the advice together with the `hosts` or `check` command that carries out the action.

    Return None for NONE, and for FIX, whose command depends on the options of the audit.
    """
    match action:
        case Action(ActionKind.REMOVE_NAMES, file, names):
            purpose = "remove that name" if len(names) == 1 else "remove those names"
            return Remedy(advice, remove_command([file], names), purpose)
        case Action(ActionKind.REMOVE_KEY, file, names, key):
            # With no key, the command has the word FINGERPRINT for the user to fill in.
            command = remove_command([file], names, str(key.fingerprint()) if key else FINGERPRINT)
            return Remedy(advice, command, "remove this key" if key else "remove the stale key")
        case Action(ActionKind.REVOKE, file, key=key) if key:
            command = ("sshart", "hosts", "revoke", *file_options([file]), str(key.fingerprint()))
            return Remedy(advice, command, "revoke it")
        case Action(ActionKind.PIN, file, route=route) if route:
            # PIN_OPTIONS is `--expect FINGERPRINT --pin`, for the user to fill in.
            command = (*check_command([file], route), *PIN_OPTIONS)
            return Remedy(advice, command, "pin the server's key")
        case Action(ActionKind.PIN_PUBLISHED, file, names):
            # The host is a service such as GitHub, whose published keys sshart ships.
            command = ("sshart", "hosts", "add", "--published", names[0], "--replace")
            return Remedy(
                advice, (*command, *file_options([file])), "pin the published keys instead"
            )
    return None


def file_options(files: Iterable[str]) -> list[str]:
    """Return the words `--known-hosts FILE` for each file.

    An empty name stands for the files that ssh reads anyway, and needs no option.
    """
    return [word for file in files if file for word in ("--known-hosts", as_argument(file))]


def fix_command(file: str) -> tuple[str, ...]:
    """Return the `sshart audit --fix` command for one file."""
    return "sshart", "audit", "--fix", as_argument(file)


def remove_command(files: Sequence[str], names: Sequence[str], key: str = "") -> tuple[str, ...]:
    """Return the `hosts remove` command that removes these names, or only their `key` if given.

    `key` is a fingerprint, or several with spaces between them. The names are already spelt as in
    known_hosts, so `-F none` keeps ssh_config from translating them into others.
    """
    words = ["sshart", "hosts", "remove", "-F", "none", *file_options(files)]
    if key:
        words += ["--key", key]
    if any(name.startswith("-") for name in names):
        words.append("--")
    return (*words, *names)


def target_word(target: Target, *, config_sets_ports: bool) -> str:
    """Return a target as one word for a command line, such as `ann@web`.

    If ssh_config has any Port line, a target with port 22 is written `[web]:22`, since a bare `web`
    might be given another port.
    """
    host = target.address
    if target.port == DEFAULT_PORT and config_sets_ports:
        host = f"[{target.host}]:{DEFAULT_PORT}"
    return f"{target.user}@{host}" if target.user else host


def check_command(files: Sequence[str], route: Route, command: str = "check") -> tuple[str, ...]:
    """Return the `sshart check` command for the route's hosts, or `sshart trust` if `command` says.

    The command uses these known_hosts files or, if none is named, the ones that ssh reads.
    """
    words = ["sshart", command, *(("-F", route.config) if route.config else ())]
    return (*words, *route.options, *route.targets, *file_options(files))


def signing_command(names: Sequence[str], old: PublicKey | None = None) -> tuple[str, ...]:
    """Return the ssh-keygen command with which a CA signs a year's host certificate for the names.

    If `old` is the host certificate that is being replaced, the new one keeps its names too. CA_KEY
    and HOST_KEY.pub are left for the user to fill in.
    """
    if old and old.certificate and old.certificate.kind == "host":
        names = list(dict.fromkeys([*names, *old.certificate.principals]))
    words = ["ssh-keygen", "-s", Placeholder("CA_KEY"), "-h", "-I", names[0], "-n", ",".join(names)]
    return (*words, "-V", "+52w", Placeholder("HOST_KEY.pub"))
