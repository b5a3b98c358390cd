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
    # Warnings that `trust_changes` may be incomplete, because of hashes whose names are unknown.
    notes: Sequence[str] = ()


def check_edit(session: EditSession) -> CheckedEdit:
    """Compare the drafted files with the edit's aim, and return the changes of trust and refusals.

    If a new key is leaked or revoked, or the drafting has itself refused something, only those
    refusals are returned. Otherwise a refusal is for a goal that is not met, or for a change of
    trust that the aim does not permit.
    """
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
    """Yield a refusal for each key to be trusted that is leaked, is revoked, or may be revoked.

    A key may be revoked if a source of revocations gives no answer, as when KnownHostsCommand
    fails.
    """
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
            # A gap is what sshart could not find out, and an obstacle stops ssh itself.
            elif cause := evidence.gap or evidence.obstacle:
                remedy = Remedy("mend that in ssh_config, and run this again")
                yield Refusal(name, f"{subject} may be revoked: {cause}", remedy)


def _missed_goals(session: EditSession, aim: Aim, effects: _Effects) -> Iterator[Refusal]:
    """Yield a refusal for each goal that the drafted files do not meet.

    That is a key which ssh should accept for a name and would not, or should refuse and would still
    accept.
    """
    hosts = session.inputs.hosts(goal.name for goal in aim.goals)
    # A nightly `ssh-keyscan >>` leaves thousands of copies of one line, and one verdict will do.
    distinct_goals = dict.fromkeys(goal._replace(place="") for goal in aim.goals)
    for name, trusted_key, should_accept, _ in distinct_goals:
        for host in hosts[name]:
            if is_accepted(trusted_key, name, effects(host.files.read).after) != should_accept:
                verb = "not accept" if should_accept else "still accept"
                reason = f"ssh would {verb} the {trusted_key.key.described} for {shown(name)}"
                yield Refusal(name, reason, Remedy("to see each host's lines, run:", LIST_COMMAND))


def _trust_changes(session: EditSession, effects: _Effects) -> list[TrustChange]:
    """Return each key or CA that some name would gain or lose by the drafts.

    ssh_config may give hosts different files, so each name is judged by the files that ssh reads
    for that name.
    """
    touched = [
        name for files in session.inputs.file_sets for name in effects(files).changed_names()
    ]
    # ssh never looks up a name such as `web:2222`, unless that is some host's HostKeyAlias.
    aliases = session.inputs.view.directory.outline.aliases
    hosts = session.inputs.hosts(name for name in touched if can_match(name) or name in aliases)
    trust_changes: list[TrustChange] = []
    for name, setups in hosts.items():
        if is_host_name(name):
            file_sets = [host.files.read for host in setups]
        else:
            # A pattern or an unnamed hash may be for any host, and so for any set of files.
            file_sets = session.inputs.file_sets
        for files in file_sets:
            trust_changes += effects(files).changes_for(name)
    return list(dict.fromkeys(trust_changes))


def _unintended(aim: Aim, trust_changes: Sequence[TrustChange]) -> Iterator[Refusal]:
    """Yield a refusal for each change of trust that the aim does not permit.

    A change for `[web]:2222` is also permitted by a permission for `web`, whose keys ssh falls back
    on, or for a wildcard that matches either name.
    """
    permitted = set(aim.permitted)
    wildcards = {allowed.name for allowed in permitted if not is_literal(allowed.name)}
    for change in trust_changes:
        names = Identity.named(change.name).names
        names += [each for each in wildcards if any(matches_pattern(name, each) for name in names)]
        # A permission whose key is None is for any key.
        covering = (
            AllowedChange(name, change.gains, key) for name in names for key in (change.key, None)
        )
        if permitted.isdisjoint(covering):
            what = f"{'gain' if change.gains else 'lose'} trust in the {change.key.described}"
            reason = f"{shown(change.name)} would {what}, which was not asked for"
            yield Refusal(change.name, reason, Remedy("edit that host's lines by themselves first"))


def _hidden_by_hashes(effect: Effect) -> Iterator[str]:
    """Yield a note wherever a hash with an unknown name may hide a change of trust.

    The check can list changes only for the names that it knows. That falls short if such a hashed
    pin is removed, or if a revocation comes or goes and a hash hides whom it covers.
    """
    if any(is_hashed(line.pattern) and not line.marker for line in effect.removed):
        yield (
            "a hashed line whose name is unknown goes; if it was for [host]:port, ssh may now "
            "fall back on that host's keys for port 22"
        )
    for marker, key, pattern, _ in (*effect.removed, *effect.added):
        # A revocation for every host, or for one plain name, leaves no question whom it covers.
        if marker != REVOKED or pattern == "*" or is_host_name(pattern):
            continue
        if is_hashed(pattern) or any(map(effect.before.is_unnamed, effect.before.holders(key))):
            yield f"a hashed name hides which hosts the revocation of the {key.described} covers"
