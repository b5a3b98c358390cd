"""`hosts remove`: taking names off their lines.

Revocations stay, and so does a wildcard that merely covers a removed host. Where a function takes
`is_meant`, that picks the keys given with --key, and None stands for any key.
"""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from sshart.audit.actions import Action
from sshart.edit.inputs import HostSetup
from sshart.edit.key_changes import remove_names, retire_addresses, spells_out_name
from sshart.edit.session import EditSession
from sshart.errors import InputError
from sshart.keys.key import PublicKey
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.kind import has_ssh_own_name
from sshart.known_hosts.lines import REVOKED, Entry
from sshart.known_hosts.names import is_hashed, is_host_name, is_literal, why_it_never_matches
from sshart.known_hosts.places import described
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.targets import Target, parse_targets
from sshart.ssh_config.view import HostFiles, SshView
from sshart.text import ascii_lower, tidy
from sshart.trust.effect import Effect, TrustedKey, accepted
from sshart.trust.evidence import Identity

_RULE = "remove"


class Removal(NamedTuple):
    """What the words of `hosts remove` stand for."""

    # Each word that is a host's name, a pattern or a hash, with the settings of the hosts that it
    # names as a target. A pattern or a hash is no target, and has none.
    words: Mapping[str, Sequence[Settings]]
    # Each FILE:LINE, as ssh prints it after "Offending key in".
    lines: Sequence[tuple[str, int]]

    @classmethod
    def parse(cls, words: Iterable[str | Target], view: SshView, named: Sequence[str]) -> "Removal":
        """Sort the command's words into lines (FILE:LINE) and names, and look up each target.

        `named` has the files that were given with --known-hosts. Raises InputError for a Target
        that cannot be used.
        """
        targets: dict[str, list[Target]] = {}
        lines = []
        for word in words:
            if isinstance(word, Target):
                if word.problem:
                    raise InputError(f"{word}: {word.problem}")
                targets.setdefault(word.address, []).append(word)
                continue
            word = tidy(word)
            if place := _as_place(word, view, named):
                lines.append(place)
                continue
            # A word that is no target may still be on a line, as `*.lab` or a hash is.
            targets[word] = []
            with suppress(InputError):
                targets[word] = parse_targets([word])
        # This asks ssh about the targets in parallel, and `view.ssh.settings` keeps the answers.
        view.directory.resolve([target for some in targets.values() for target in some])
        return cls({word: list(map(view.ssh.settings, targets[word])) for word in targets}, lines)

    @property
    def names(self) -> list[str]:
        """Every known_hosts name under which one of the targets may be filed.

        The edit tries these names on hashed lines, to find the lines of its hosts.
        """
        return [name for hosts in self.words.values() for host in hosts for name in _names_of(host)]

    def spells_out(self, entry: Entry) -> bool:
        """Whether one of the command's words is this line's number, hash, name or pattern.

        This only picks the lines for which hashed names are worked out before the edit. So it does
        no harm that a line number matches in any file.
        """
        fields = [entry.hosts] if is_hashed(entry.hosts) else ascii_lower(entry.hosts).split(",")
        is_on_the_line = any(field in self.words for field in fields)
        return is_on_the_line or any(entry.line == number for _, number in self.lines)


def draft_remove(
    session: EditSession, removal: Removal, is_meant: Callable[[PublicKey], bool] | None
) -> None:
    """Draft the removal of the given lines and hosts, and note what ssh will still trust them by.

    With `is_meant`, only the lines with those keys are changed.
    """
    session.refuse_unfit_named_files()
    for file, number in removal.lines:
        _remove_line(session, file, number, is_meant)
    hosts = []
    for word, targets in removal.words.items():
        # A word such as `*.lab` or a hash is removed as it is written. Any other is a target, and
        # ssh_config says under which name it is filed. A pattern is no host, so it is looked for
        # in the files that any host reads.
        if literal := _as_written(session, word, is_target=bool(targets)):
            _remove_name(session, session.inputs.default_host, literal, is_meant)
            continue
        for host in map(session.inputs.add_host, targets):
            _remove_name(session, host, _filed_name(session, host), is_meant)
            hosts.append(host)
    effects = cache(session.effect)
    for host in hosts:
        name = host.settings.identity.name
        session.report.notes += _still_trusted(name, effects(host.files.read), is_meant)


def draft_remove_key(session: EditSession, is_meant: Callable[[PublicKey], bool]) -> None:
    """Draft the removal of each pin and CA line whose key `is_meant`, whichever host it is for.

    This covers the named files, or else every file that ssh reads for some host.
    """
    session.refuse_unfit_named_files()
    files = session.inputs.all_files
    known = session.inputs.known(files.read)
    entries = [entry for entry in known.pins_and_authorities if is_meant(entry.key)]
    if not entries:
        session.report.notes.append("no line has that key")
    for entry in entries:
        _remove_from_line(session, files, entry, known.patterns(entry))


def draft_actions(session: EditSession, actions: Sequence[Action]) -> None:
    """Draft the removals that an audit has proposed and the user has accepted in `hosts tidy`.

    An action's names are as the files have them, so they are not read as targets. An action with a
    key removes only the lines with that key.
    """
    hosts = session.inputs.hosts(name for action in actions for name in action.names)
    for action in actions:
        for name in action.names:
            is_meant = action.key.__eq__ if action.key else None
            # A hash is replaced by its name, if that is known.
            plain_name = session.inputs.hashed_names.names.get(name, name)
            _remove_name(session, hosts[name][0], plain_name, is_meant, quietly=True)


def _remove_from_line(
    session: EditSession, files: HostFiles, entry: Entry, names: Collection[str]
) -> None:
    """Take names off one line, or record a shortfall if its file is not the user's to edit.

    If the user named files with --known-hosts, a line in any other file is skipped in silence.
    """
    if draft := session.own_draft(files, entry.file):
        remove_names(session, draft, session.inputs.known(files.read), entry, names, _RULE)
    elif not session.inputs.named_files:
        session.report.shortfalls.append(
            f"{entry.place} is not in a file of yours that can be edited, so it stays; to edit "
            "that file, name it with --known-hosts"
        )


def _remove_name(
    session: EditSession,
    host: HostSetup,
    name: str,
    is_meant: Callable[[PublicKey], bool] | None,
    *,
    quietly: bool = False,
) -> None:
    """Take a name off each line that has it, and its keys off its addresses under CheckHostIP.

    With `is_meant`, only the lines with those keys are changed. If there is no such line, notes say
    so and point to near misses, such as `[web]:2222` for `web`. `quietly` omits those notes.
    """
    known = session.inputs.known(host.files.read)
    # `files.own` are the user's files for this host, as opposed to the global ones.
    if host.files.own and session.inputs.document(host.files.own[0]).text:
        # This raises an error for a file that may not be edited. One in UTF-16 would otherwise
        # just seem to have no line for the name.
        session.draft(host.files.own[0])
    lines = [e for e in _own_lines(name, known) if is_meant is None or is_meant(e.key)]
    for entry in lines:
        _remove_from_line(session, host.files, entry, [name])
    pins = [entry for entry in lines if not entry.marker]
    session.report.notes += retire_addresses(session, host, name, pins, _RULE)
    if not lines and not quietly:
        subject = "that hashed name" if is_hashed(name) else name
        which = " with that key" if is_meant else ""
        session.report.notes.append(f"{subject} has no line of its own{which}")
        # Notes on lines that were meant for the name, but are damaged or misspell its port.
        session.report.notes += known.misread(name)
        session.report.notes += [
            f"{entry.place} is for {entry.hosts}; to remove that, name it with its port"
            for entry in known.for_ports_of(name)
            if is_literal(entry.hosts)
        ]


def _own_lines(name: str, known: KnownHosts) -> list[Entry]:
    """Return the pins and CAs that have this very name or its hash, and not just a wildcard."""
    return [entry for entry in known.trusting(name) if spells_out_name(known, entry, name)]


def _as_written(session: EditSession, word: str, *, is_target: bool) -> str | None:
    """Return the text to remove if the word is to be taken literally, or None if it is a target.

    A word that is no target, such as `*.lab` or a hash, is literal. So is a target such as
    `web:2222` if some line has that very text, which ssh never looks up. Otherwise `web:2222` is a
    target, and stands for `[web]:2222`.
    """
    literal = word if is_hashed(word) else ascii_lower(word)
    # A hash is replaced by its name, if that is known.
    literal = session.inputs.hashed_names.names.get(literal, literal)
    if is_target and not why_it_never_matches(literal):
        return None
    known = session.inputs.known(session.inputs.default_host.files.read)
    if _own_lines(literal, known):
        return literal
    if is_target:
        return None
    if is_host_name(literal):
        parse_targets([word])  # This raises an error that says what is wrong with the word.
    return literal


def _filed_name(session: EditSession, host: HostSetup) -> str:
    """Return the known_hosts name to remove for a host.

    With `Host nick` and `HostName real`, that is `real`, which ssh looks up. But if only `nick` has
    lines, it is `nick`.
    """
    known, names = session.inputs.known(host.files.read), _names_of(host.settings)
    return next((name for name in names if _own_lines(name, known)), names[0])


def _still_trusted(
    name: str, effect: Effect, is_meant: Callable[[PublicKey], bool] | None
) -> Iterable[str]:
    """Yield a note for each line by which ssh will still trust the name after its removal.

    Such a line may be a wildcard, a CA, or the pin of port 22 that ssh falls back on. With
    `is_meant`, only the lines with those keys count.
    """
    trusted_keys = {k for k in accepted(name, effect.after) if is_meant is None or is_meant(k.key)}
    if not trusted_keys:
        return
    for each in Identity.named(name).names:
        for entry in effect.after.trusting(each):
            if TrustedKey.of(entry) not in trusted_keys:
                continue
            hosts = described(list(effect.before.patterns(entry)), [entry])
            what = f"{entry.key.label} {'CA' if entry.marker else 'key'} for {hosts}"
            proviso = ", but only if it shows a certificate from that CA" if entry.marker else ""
            yield f"ssh will still trust {name}, by the {what} in {entry.file}{proviso}"


def _names_of(settings: Settings) -> list[str]:
    """Return the name that ssh looks up for the host, and then its name without ssh_config.

    For `Host nick` with `HostName real`, those are `real` and `nick`.
    """
    return [settings.identity.name, Settings(settings.target, {}).identity.name]


def _as_place(word: str, view: SshView, named: Sequence[str]) -> tuple[str, int] | None:
    """Return the file and line number if the word is FILE:LINE, or None if it is not.

    `known_hosts:7` and `web:2222` have the same form. The first part is taken for a file if it is
    absolute, starts with a dot, is named as ssh's own files are, or is a file with entries. So a
    script called `web` in the current folder does not change the meaning of `web:2222`.
    """
    file, _, number = word.rpartition(":")
    if not file or not number.isdecimal() or is_hashed(word) or "://" in word:
        return None
    # A report on a terminal gives a file without its folder, so `known_hosts:7` may be pasted.
    if not os.path.isfile(file):
        same_name = [
            path for path in view.files_or_default(named) if os.path.basename(path) == file
        ]
        file = same_name[0] if len(same_name) == 1 else os.path.expanduser(file)
    is_path = os.path.isabs(file) or file.startswith(".") or has_ssh_own_name(file)
    if is_path:
        return file, int(number)
    if not os.path.isfile(file):
        return None
    documents = view.file_cache.documents([file], strict=False)
    return (file, int(number)) if documents and documents[0].entries else None


def _remove_line(
    session: EditSession, file: str, number: int, is_meant: Callable[[PublicKey], bool] | None
) -> None:
    """Draft the removal of the whole line that the user gave as FILE:LINE.

    Raises InputError unless the line is a pin or a CA and, with `is_meant`, has that key.
    """
    if not os.path.exists(file):
        raise InputError(f"{file}: no such file")
    draft = session.draft(file)
    entry = next((each for each in draft.original.entries if each.line == number), None)
    if entry is None or entry.marker == REVOKED:
        hint = "the file may have changed since; `sshart hosts list` gives each host's lines"
        raise InputError(f"{file}:{number}: no key is pinned on this line", hint)
    if is_meant and not is_meant(entry.key):
        raise InputError(f"{file}:{number}: this line has another key")
    known = session.inputs.known([file])
    # `patterns` leaves out a name that the line also negates, as in `web,!web`. That must go too.
    names = {*known.patterns(entry), *ascii_lower(entry.hosts).split(",")}
    remove_names(session, draft, known, entry, names, _RULE)
