"""`hosts remove`: taking names off their lines. Wildcards and revocations stay."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cache
from typing import NamedTuple

from sshart.audit.actions import Action
from sshart.edit.inputs import HostSetup
from sshart.edit.key_changes import is_own_line, remove_names, retire_addresses
from sshart.edit.session import EditSession
from sshart.errors import InputError
from sshart.keys.key import PublicKey
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.kind import has_ssh_own_name
from sshart.known_hosts.lines import REVOKED, Entry
from sshart.known_hosts.names import is_hashed, is_host_name, is_literal, why_never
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

    # Each word that is a host's name, a pattern or a hash, with the hosts that it is as a target.
    words: Mapping[str, Sequence[Settings]]
    # Each FILE:LINE, as ssh prints it after "Offending key in".
    lines: Sequence[tuple[str, int]]

    @classmethod
    def parse(cls, words: Iterable[str | Target], view: SshView, named: Sequence[str]) -> "Removal":
        """Ask ssh_config about each word that is a target."""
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
            # A word that is no target may be a pattern, a hash or a dead name, as its line has it.
            targets[word] = []
            with suppress(InputError):
                targets[word] = parse_targets([word])
        view.directory.resolve([target for some in targets.values() for target in some])
        return cls({word: list(map(view.ssh.settings, targets[word])) for word in targets}, lines)

    @property
    def names(self) -> list[str]:
        """Every name under which one of the hosts may be filed."""
        return [name for hosts in self.words.values() for host in hosts for name in _names_of(host)]

    def spells_out(self, entry: Entry) -> bool:
        """Whether a word is the entry's line number, its hash, or one of its names or patterns."""
        fields = [entry.hosts] if is_hashed(entry.hosts) else ascii_lower(entry.hosts).split(",")
        is_on_the_line = any(field in self.words for field in fields)
        return is_on_the_line or any(entry.line == number for _, number in self.lines)


def draft_remove(
    session: EditSession, removal: Removal, is_meant: Callable[[PublicKey], bool] | None
) -> None:
    """Remove hosts from their lines; with `is_meant`, only from the lines with those keys."""
    session.require_named_files()
    for file, number in removal.lines:
        _remove_line(session, file, number, is_meant)
    hosts = []
    for word, targets in removal.words.items():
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
    """Remove a key from every line that has it, in each file that any host reads."""
    session.require_named_files()
    files = session.inputs.all_files
    known = session.inputs.known(files.read)
    entries = [entry for entry in known.pins_and_authorities if is_meant(entry.key)]
    if not entries:
        session.report.notes.append("no line has that key")
    for entry in entries:
        _remove_from_line(session, files, entry, known.patterns(entry))


def draft_actions(session: EditSession, actions: Sequence[Action]) -> None:
    """Carry out removals that an audit's findings propose. Names are as the files have them."""
    hosts = session.inputs.hosts(name for action in actions for name in action.names)
    for action in actions:
        for name in action.names:
            is_meant = action.key.__eq__ if action.key else None
            _remove_name(
                session,
                hosts[name][0],
                session.inputs.hashed_names.names.get(name, name),
                is_meant,
                quietly=True,
            )


def _remove_from_line(
    session: EditSession, files: HostFiles, entry: Entry, names: Collection[str]
) -> None:
    """Remove names from one line, or record that its file is not the user's to edit."""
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
    known = session.inputs.known(host.files.read)
    for path in host.files.own[:1]:
        if session.inputs.document(path).text:
            session.draft(path)  # It raises if the file is unfit, as one in UTF-16 is.
    lines = [e for e in _own_lines(name, known) if is_meant is None or is_meant(e.key)]
    for entry in lines:
        _remove_from_line(session, host.files, entry, [name])
    pins = [entry for entry in lines if not entry.marker]
    session.report.notes += retire_addresses(session, host, name, pins, _RULE)
    if not lines and not quietly:
        subject = "that hashed name" if is_hashed(name) else name
        which = " with that key" if is_meant else ""
        session.report.notes.append(f"{subject} has no line of its own{which}")
        session.report.notes += known.misread(name)
        session.report.notes += [
            f"{entry.place} is for {entry.hosts}; to remove that, name it with its port"
            for entry in known.for_ports_of(name)
            if is_literal(entry.hosts)
        ]


def _own_lines(name: str, known: KnownHosts) -> list[Entry]:
    return [entry for entry in known.trusting(name) if is_own_line(known, entry, name)]


def _as_written(session: EditSession, word: str, *, is_target: bool) -> str | None:
    """The word as a line has it, if it is no target, or is a name that ssh would never look up."""
    literal = word if is_hashed(word) else ascii_lower(word)
    literal = session.inputs.hashed_names.names.get(literal, literal)
    if is_target and not why_never(literal):
        return None
    is_written = bool(
        _own_lines(literal, session.inputs.known(session.inputs.default_host.files.read))
    )
    if not is_target and not is_written and is_host_name(literal):
        parse_targets([word])  # It raises an error that says what is wrong with the word.
    return literal if is_written or not is_target else None


def _filed_name(session: EditSession, host: HostSetup) -> str:
    """The name that ssh looks up or, if only that has lines, the name without ssh_config."""
    known, names = session.inputs.known(host.files.read), _names_of(host.settings)
    return next((name for name in names if _own_lines(name, known)), names[0])


def _still_trusted(
    name: str, effect: Effect, is_meant: Callable[[PublicKey], bool] | None
) -> Iterable[str]:
    trusted_keys = {g for g in accepted(name, effect.after) if is_meant is None or is_meant(g.key)}
    for each in Identity.named(name).names if trusted_keys else ():
        for entry in effect.after.trusting(each):
            if TrustedKey.of(entry) not in trusted_keys:
                continue
            hosts = described(list(effect.before.patterns(entry)), [entry])
            what = f"{entry.key.label} {'CA' if entry.marker else 'key'} for {hosts}"
            proviso = ", but only if it shows a certificate from that CA" if entry.marker else ""
            yield f"ssh will still trust {name}, by the {what} in {entry.file}{proviso}"


def _names_of(settings: Settings) -> list[str]:
    return [settings.identity.name, Settings(settings.target, {}).identity.name]


def _as_place(word: str, view: SshView, named: Sequence[str]) -> tuple[str, int] | None:
    """The file and the line, unless the word is better read as `host:port`."""
    file, _, number = word.rpartition(":")
    if not file or not number.isdecimal() or is_hashed(word) or "://" in word:
        return None
    # A report on a terminal gives only a file's last name.
    if not os.path.isfile(file):
        same_name = [
            path for path in view.files_or_default(named) if os.path.basename(path) == file
        ]
        file = same_name[0] if len(same_name) == 1 else os.path.expanduser(file)
    is_path = os.path.isabs(file) or file.startswith(".") or has_ssh_own_name(file)
    if is_path:
        return file, int(number)
    documents = view.file_cache.documents([file], strict=False) if os.path.isfile(file) else []
    return (file, int(number)) if documents and documents[0].entries else None


def _remove_line(
    session: EditSession, file: str, number: int, is_meant: Callable[[PublicKey], bool] | None
) -> None:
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
    # By its text, so that a line whose names are all negated or dead goes too.
    names = {*known.patterns(entry), *ascii_lower(entry.hosts).split(",")}
    remove_names(session, draft, known, entry, names, _RULE)
