"""`hosts revoke`: making ssh refuse a key from every host."""

import os
import time
from collections.abc import Sequence

from sshart.claims.claim import Claim
from sshart.claims.key_index import naming
from sshart.edit.aim import AllowedChange
from sshart.edit.inputs import HostSetup
from sshart.edit.key_changes import keep_from_hiding
from sshart.edit.session import EditSession
from sshart.errors import InputError
from sshart.keys.key import PublicKey
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.hashed_names import LARGE_BUDGET, names_behind
from sshart.known_hosts.lines import REVOKED
from sshart.known_hosts.names import is_hashed, is_host_name, is_literal, shown
from sshart.ssh_config.targets import Target
from sshart.ssh_config.view import HostFiles
from sshart.trust.effect import READS_ALL, TrustChange, TrustedKey, is_accepted, may_overlap
from sshart.trust.evidence import Evidence, Identity
from sshart.trust.judge import judge

_RULE = "revoke"
_PORTS = range(1, 65536)
# The spellings of `StrictHostKeyChecking no`.
_NEVER_STRICT = ("false", "no", "off")
_GOES_ON = "under `StrictHostKeyChecking no` it goes on even with a revoked key"


def draft_revoke(session: EditSession, claim: Claim) -> None:
    """Draft a `@revoked *` line for each key of the claim, in enough files to reach every host.

    ssh revokes only whole keys, so a fingerprint is looked up in known_hosts, and InputError is
    raised if no key is found. The report gets the side effects of revoking, and the hosts to which
    ssh would still connect.
    """
    everything = KnownHosts(
        map(session.inputs.document, session.inputs.all_files.read), session.inputs.hashed_names
    )
    # The claim is what the user gave: whole keys, or fingerprints that pick keys in the files.
    is_meant = naming(claim)
    given = [item.value for item in claim.items if isinstance(item.value, PublicKey)]
    pinned = [entry.key for entry in everything.entries if is_meant(entry.key)]
    keys = list(dict.fromkeys(key.plain() for key in (*given, *pinned)))
    if not keys:
        raise InputError(
            "no key in known_hosts has that fingerprint, and ssh revokes only whole keys",
            "give the key itself",
        )
    session.allow(*(AllowedChange("*", gains=False, key=key) for key in keys))
    hosts = _one_host_for_each_file(session)
    for key in keys:
        were_added = [_revoke_for(session, host, key) for host in hosts]
        if not any(were_added):
            session.report.notes.append(f"the {key.described} is revoked already")
    if changed := [name for name, draft in session.drafts.items() if draft.has_changes]:
        authorities = {entry.key for entry in everything.pins_and_authorities if entry.marker}
        # Some CA is trusted, and may have certified a revoked key that is not itself a CA's.
        if authorities and set(keys) - authorities:
            session.report.notes.append(
                "any host that shows a certificate for a revoked key loses trust too"
            )
        if any(not entry.marker for key in keys for entry in everything.holders(key)):
            session.report.notes.append(
                "a server has several keys, and ssh still accepts any that you do not revoke; "
                "if its disk or image has leaked, revoke them all"
            )
        session.report.notes.append(
            f"`@revoked *` turns off ssh's UpdateHostKeys for every host that reads "
            f"{' or '.join(changed)}: ssh will no longer learn a server's next key by itself"
        )
    _report_certified_hosts(session, given)
    _report_hosts_still_reached(session, everything, keys)


def _one_host_for_each_file(session: EditSession) -> list[HostSetup]:
    """Return one setup for each file that must get the revocation, with that file as its first.

    Those are the files that the user named. Without any, they are the usual file, and one from each
    UserKnownHostsFile line that lists none of the files chosen so far. A line with no usable file,
    such as `~/.ssh/hosts/%h`, is reported as a shortfall.
    """
    usual = session.inputs.default_host
    if session.inputs.named_files:
        # A revocation is written to the first of a setup's `own` files.
        return [
            usual._replace(files=usual.files._replace(own=(path, *session.inputs.named_files)))
            for path in session.inputs.named_files
        ]
    hosts, configured = [usual], session.inputs.view.configured_files
    # The files that get the revocation so far.
    chosen = set()
    if usual.files.own:
        chosen.add(session.inputs.document(usual.files.own[0]).name)
    for files in configured.user:
        # A path with a token such as %h stands for another file for each host.
        usable = [f for f in files if f not in configured.with_tokens and _can_take_a_line(f)]
        # A file that is there already is better than a new one.
        usable.sort(key=lambda file: not os.path.exists(file))
        if usable and chosen.isdisjoint(session.inputs.document(file).name for file in usable):
            chosen.add(session.inputs.document(usable[0]).name)
            # The usable files may be edited. True says that ssh itself reads them.
            hosts.append(usual._replace(files=HostFiles(tuple(usable), tuple(files), True)))
        elif not usable and files and not _reads_no_file(files):
            session.report.shortfalls.append(
                f"not revoked for the hosts whose UserKnownHostsFile is {files[0]}: "
                "run this again with --known-hosts for each file that it stands for"
            )
    return hosts


def _revoke_for(session: EditSession, host: HostSetup, key: PublicKey) -> bool:
    """Draft `@revoked * KEY` in the host's first file. Return False if it is there already."""
    draft = session.first_draft(host.files)
    lines = session.inputs.known(host.files.read).revoking("*", key)
    revoked_in = {entry.file for entry in lines if entry.hosts == "*"}
    # The line may be in any file that the host reads. But a file that the user named may well be
    # used on its own, so each of those needs the line itself.
    if draft.original.name in revoked_in or (revoked_in and not session.inputs.named_files):
        return False
    draft.append([f"{REVOKED} * {key}"], _RULE)
    # If the key's pin comes before a good key of its type, ssh would stop asking for that type.
    keep_from_hiding(session, host, key, _RULE)
    return True


def _report_certified_hosts(session: EditSession, given: Sequence[PublicKey]) -> None:
    """Record the hosts that lose trust because the key in a given certificate is revoked.

    A host that is trusted through `@cert-authority *` has no line of its own, so the edit's check
    cannot name it. The principals of its certificate do.
    """
    for key in given:
        if not key.certificate:
            continue
        for name, hosts in session.inputs.hosts(key.certificate.principals).items():
            # Several aliases may lead to one name. This is only for the preview, so one will do.
            effect = session.effect(hosts[0].files.read)
            # Whether ssh accepts the certificate from this host today, before and after the edit.
            # READS_ALL stands for an ssh that knows every type of key.
            was_ok, is_ok = (
                judge(key, Identity(name), Evidence(known, time.time(), READS_ALL)).ok
                for known in (effect.before, effect.after)
            )
            if was_ok and not is_ok:
                session.report.changes_by_certificate.append(
                    TrustChange(name, key.plain(), is_authority=False, gains=False)
                )


def _report_hosts_still_reached(
    session: EditSession, everything: KnownHosts, keys: Sequence[PublicKey]
) -> None:
    """Record a shortfall for each host to which ssh would still connect with a revoked key.

    That happens under `StrictHostKeyChecking no`, and for a host that reads no file with the
    revocation. Only the hosts for which one of the `keys` is pinned in `everything` are examined.
    """
    holders = [entry for key in keys for entry in everything.holders(key)]
    hosts = session.inputs.hosts(name for entry in holders for name in everything.patterns(entry))
    effects = {files: session.effect(files) for files in session.inputs.file_sets}
    has_fileless_hosts = any(map(_reads_no_file, session.inputs.view.configured_files.user))
    for entry in holders:
        for name in everything.patterns(entry):
            for host in hosts[name]:
                if _never_refuses(host):
                    # The plan then does not say that this host loses trust. A wildcard or a hash
                    # gets its shortfall from `_report_lenient_blocks`, below.
                    session.report.unchecked_hosts.add(name)
                    if is_host_name(name):
                        session.report.shortfalls.append(
                            f"ssh still connects to {name}: {_GOES_ON}"
                        )
                elif is_accepted(TrustedKey.of(entry), name, effects[host.files.read].after):
                    session.report.shortfalls.append(
                        _still_trusted(name, entry.place, "still trusts")
                    )
            # A host with `UserKnownHostsFile /dev/null` reads only the global files. A wildcard
            # or an unnamed hash there may be for such a host.
            is_global = entry.file in session.inputs.view.configured_files.system
            if (
                has_fileless_hosts
                and is_global
                and not is_host_name(name)
                and not session.inputs.named_files
            ):
                session.report.shortfalls.append(
                    _still_trusted(name, entry.place, "may still trust")
                )
    # ssh_config's options matter only if ssh itself reads the files that are being edited.
    if session.inputs.default_host.files.is_read_by_ssh:
        _report_lenient_blocks(session, [name for name in hosts if not is_host_name(name)])


def _report_lenient_blocks(session: EditSession, names: Sequence[str]) -> None:
    """Record a shortfall for each `StrictHostKeyChecking no` that may apply to one of the names.

    `names` are wildcards, and hashes whose names are unknown. `ssh -G` cannot be asked about those,
    so they are compared with the patterns of the ssh_config block that has the option.
    """
    for line in session.inputs.view.directory.outline.lines("stricthostkeychecking"):
        if line.words[0].lower() not in _NEVER_STRICT:
            continue
        covered = _may_be_covered(session, line.patterns, names)
        if covered:
            session.report.shortfalls.append(
                f"ssh may still connect to {session.described(covered)}, by `{line.block}` "
                f"({line.place}): {_GOES_ON}"
            )


def _may_be_covered(
    session: EditSession, host_patterns: Sequence[str], names: Sequence[str]
) -> list[str]:
    """Return the hashes and wildcards in `names` that a Host line with these patterns may be for.

    `Host *.lab` may be for any hash. `Host localhost` is for the hash of `[localhost]:2222`,
    although ssh_config does not give that port, so every port is tried. If that would take too many
    hashes, every hash counts as covered.
    """
    hashes = list(filter(is_hashed, names))
    tries = len(hashes) * len(host_patterns) * len(_PORTS)
    if all(map(is_literal, host_patterns)) and 0 < tries <= LARGE_BUDGET:
        hosts = [
            session.inputs.view.ssh.settings(Target(each)).identity.host for each in host_patterns
        ]
        candidates = [Identity(host, port).name for host in hosts for port in _PORTS]
        hashes = list(names_behind(hashes, candidates))
    wildcards = [name for name in names if not is_hashed(name)]
    return hashes + [
        name for name in wildcards if any(may_overlap(each, name) for each in host_patterns)
    ]


def _still_trusted(name: str, place: str, verb: str) -> str:
    """Return the message for a host that does not read the revocation, and has the key at `place`.

    `verb` is "still trusts" or "may still trust".
    """
    return (
        f"ssh {verb} the key for {shown(name)} by {place}, since the host reads no file with the "
        "revocation: run this again with --known-hosts for that file"
    )


def _never_refuses(host: HostSetup) -> bool:
    """Whether the host has `StrictHostKeyChecking no`, so that ssh connects despite a revocation.

    The option counts only if ssh itself reads the files that are being edited.
    """
    strictness = host.settings.options.get("stricthostkeychecking")
    return host.files.is_read_by_ssh and strictness in _NEVER_STRICT


def _reads_no_file(files: Sequence[str]) -> bool:
    """Whether a UserKnownHostsFile value names no real file, as `none` and `/dev/null` do."""
    return set(files) <= {"none", os.devnull, "/dev/null"}


def _can_take_a_line(path: str) -> bool:
    """Whether a revocation can go to this path: a regular file, or an absolute path yet to be made.

    A relative path depends on the folder where ssh is run, so no file is made for one.
    """
    return os.path.isfile(path) or (os.path.isabs(path) and not os.path.exists(path))
