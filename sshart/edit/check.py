"""The check of every edit: the judge confirms its aim, and that no other trust moves.

1. No key that the edit pins is leaked or revoked.
2. Each goal is met: ssh accepts the key afterwards, or no longer does.
3. Each difference in what ssh accepts, before and after, is one that the aim permits.
"""

from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple, TypeAlias

from sshart.audit.actions import LIST_COMMAND
from sshart.audit.bad_keys import is_leaked
from sshart.edit.aim import Aim, AllowedChange, Refusal
from sshart.edit.session import EditSession
from sshart.known_hosts.lines import REVOKED
from sshart.known_hosts.names import (
    can_match,
    is_hashed,
    is_host_name,
    is_literal,
    matches_pattern,
    shown,
)
from sshart.remedy import Remedy
from sshart.trust.effect import Effect, TrustChange, is_accepted
from sshart.trust.evidence import Identity
from sshart.trust.judge import revocation

_NEW_KEY_NEEDED = Remedy("give the server a new host key")

# For each set of files that some host reads, those files before and after the edit.
_Effects: TypeAlias = Callable[[tuple[str, ...]], Effect]


class CheckedEdit(NamedTuple):
    """Who gains and who loses trust by the drafts, and any reason not to write them."""

    trust_changes: Sequence[TrustChange] = ()
    refusals: Sequence[Refusal] = ()
    # What the shifts may leave out.
    notes: Sequence[str] = ()


def check_edit(session: EditSession) -> CheckedEdit:
    """Hold the session's drafts against its aim."""
    aim, effects = session.aim, cache(session.effect)
    if refusals := [*_unsound_keys(session, aim, effects), *session.report.refusals]:
        return CheckedEdit(refusals=refusals)
    trust_changes = _trust_changes(session, effects)
    refusals = [*_missed_goals(session, aim, effects), *_unintended(aim, trust_changes)]
    notes = [
        note for files in session.inputs.file_sets for note in _hidden_by_hashes(effects(files))
    ]
    return CheckedEdit(trust_changes, refusals, notes)


def _unsound_keys(session: EditSession, aim: Aim, effects: _Effects) -> Iterator[Refusal]:
    """A refusal for each new key that is leaked, is revoked for its host, or may be."""
    pins = [goal for goal in aim.goals if goal.is_accepted]
    hosts = session.inputs.hosts(goal.name for goal in pins)
    for name, (key, _), _, place in pins:
        subject = f"the {key.label} key for {shown(name)}"
        if place:
            subject = f"{place}: {subject}"
        if is_leaked(key):
            yield Refusal(name, f"{subject} is leaked: its private half is public", _NEW_KEY_NEEDED)
            continue
        for host in hosts[name]:
            evidence = session.inputs.evidence(host, name, key, effects(host.files.read).after)
            if (revoked := revocation(key, Identity.named(name), evidence)) is not None:
                reason = f"{subject} is refused: {revoked.reason}"
                yield Refusal(name, reason, _NEW_KEY_NEEDED, key, revoked.entry)
            elif doubt := evidence.gap or evidence.obstacle:
                remedy = Remedy("mend that in ssh_config, and run this again")
                yield Refusal(name, f"{subject} may be revoked: {doubt}", remedy)


def _missed_goals(session: EditSession, aim: Aim, effects: _Effects) -> Iterator[Refusal]:
    hosts = session.inputs.hosts(goal.name for goal in aim.goals)
    # A nightly `ssh-keyscan >>` leaves thousands of copies of one line, and one verdict will do.
    for name, trusted_key, should_accept, _ in dict.fromkeys(
        g._replace(place="") for g in aim.goals
    ):
        for host in hosts[name]:
            if is_accepted(trusted_key, name, effects(host.files.read).after) != should_accept:
                verb = "not accept" if should_accept else "still accept"
                reason = f"ssh would {verb} the {trusted_key.key.described} for {shown(name)}"
                yield Refusal(name, reason, Remedy("to see each host's lines, run:", LIST_COMMAND))


def _trust_changes(session: EditSession, effects: _Effects) -> list[TrustChange]:
    """Each name that the drafts touch is judged by the files that ssh reads for that name."""
    touched = [
        name for files in session.inputs.file_sets for name in effects(files).changed_names()
    ]
    aliases = session.inputs.view.directory.outline.aliases
    hosts = session.inputs.hosts(name for name in touched if can_match(name) or name in aliases)
    trust_changes: list[TrustChange] = []
    for name, setups in hosts.items():
        # Which host a pattern or an unnamed hash is for is not known, so any files may be its.
        file_sets = (
            [host.files.read for host in setups] if is_host_name(name) else session.inputs.file_sets
        )
        for files in file_sets:
            trust_changes += effects(files).changes_for(name)
    return list(dict.fromkeys(trust_changes))


def _unintended(aim: Aim, trust_changes: Sequence[TrustChange]) -> Iterator[Refusal]:
    permitted = set(aim.permitted)
    wildcards = {allowed.name for allowed in permitted if not is_literal(allowed.name)}
    for change in trust_changes:
        # A change for a bare name reaches its ports, and one for a wildcard reaches its hosts.
        names = Identity.named(change.name).names
        names += [each for each in wildcards if any(matches_pattern(name, each) for name in names)]
        fitting = (
            AllowedChange(name, change.gains, key) for name in names for key in (change.key, None)
        )
        if permitted.isdisjoint(fitting):
            what = f"{'gain' if change.gains else 'lose'} trust in the {change.key.described}"
            reason = f"{shown(change.name)} would {what}, which was not asked for"
            yield Refusal(change.name, reason, Remedy("edit that host's lines by themselves first"))


def _hidden_by_hashes(effect: Effect) -> Iterator[str]:
    """An edit does not work out whom a hash without a name may hide. It says what may follow."""
    if any(is_hashed(line.pattern) and not line.marker for line in effect.removed):
        yield (
            "a hashed line whose name is unknown goes; if it was for [host]:port, ssh may now "
            "fall back on that host's keys for port 22"
        )
    for marker, key, pattern, _ in (*effect.removed, *effect.added):
        if marker != REVOKED or pattern == "*" or is_host_name(pattern):
            continue
        if is_hashed(pattern) or any(map(effect.before.is_unnamed, effect.before.holders(key))):
            yield f"a hashed name hides which hosts the revocation of the {key.described} covers"
