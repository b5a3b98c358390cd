"""The edits of `hosts` and `audit --fix`, each as a plan. Nothing is written until `apply()`."""

import os
from collections.abc import Collection, Iterable, Sequence
from functools import partial
from typing import TYPE_CHECKING

from sshart.claims.reading import parse_claim
from sshart.edit.inputs import EditRequest
from sshart.edit.plan import Edit, Fix, Plan
from sshart.errors import InputError
from sshart.known_hosts.lines import Entry
from sshart.ssh_config.file_cache import each_once
from sshart.ssh_config.host_list import HostList, as_host_list
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import Target, parse_targets
from sshart.ssh_config.view import SshView
from sshart.system.editor import Backup, rewrite_copies
from sshart.system.files import Source, name_of, read_text, several
from sshart.system.history import History
from sshart.system.threads import Watch
from sshart.text import tidy

# Each edit imports only what it needs, since reading claims takes long to load.
if TYPE_CHECKING:
    from sshart.edit.add import Addition
    from sshart.operations.compare import ClaimLike


def plan_add(
    source: Source | None = None,
    *,
    hosts: Iterable[str] = (),
    published: Iterable[str] = (),
    replace: bool = False,
    keep: bool = False,
    known_hosts: Sequence[Source] = (),
    config: Source | None = None,
    watch: Watch | None = None,
) -> Plan:
    """Add the keys of a file, or of stdin for `-`, or those that the `published` forges give.

    The file holds known_hosts lines or PuTTY's cache; with `hosts`, any claim with whole keys.
    A host that ssh already knows gains a key only with `replace` or `keep`.
    """
    from sshart.edit.add import OldKeys, draft_add
    from sshart.edit.incoming import from_published

    hosts, published, view = _words(hosts), _words(published), _view(config, watch)
    if replace and keep:
        raise InputError("--replace and --keep exclude each other")
    if (source is None) != bool(published) or (published and hosts):
        raise InputError("give either a file, or --published HOST")
    addition = from_published(published) if source is None else _read(source, hosts, view)
    old_keys = OldKeys.REPLACE if replace else OldKeys.KEEP if keep else OldKeys.REFUSE
    request = addition.request(_paths(known_hosts), "hosts add")
    return Edit(view, request, partial(draft_add, addition=addition, old_keys=old_keys)).plan


def plan_remove(
    names: Iterable[str | Target] | None = None,
    *,
    key: "ClaimLike | None" = None,
    known_hosts: Sequence[Source] = (),
    config: Source | None = None,
    watch: Watch | None = None,
) -> Plan:
    """Remove hosts, or one key of theirs. An empty list is no host; `key` alone is every host."""
    from sshart.edit.remove import Removal, draft_remove, draft_remove_key

    view, is_meant = _view(config, watch), None
    request = EditRequest(_paths(known_hosts), "hosts remove")
    if key is not None:
        from sshart.claims.key_index import naming
        from sshart.operations.compare import as_claim

        is_meant = naming(as_claim(key, users=True))
    if names is not None:
        removal = Removal.parse([names] if isinstance(names, str) else names, view, request.files)
        request = request._replace(names=removal.names, is_touched=removal.spells_out)
        return Edit(view, request, partial(draft_remove, removal=removal, is_meant=is_meant)).plan
    if is_meant is None:
        raise InputError("nothing to remove", "name a host, or give a key with --key")
    request = request._replace(is_touched=lambda entry: is_meant(entry.key))
    return Edit(view, request, partial(draft_remove_key, is_meant=is_meant)).plan


def plan_revoke(
    claim: "ClaimLike",
    *,
    known_hosts: Sequence[Source] = (),
    config: Source | None = None,
    watch: Watch | None = None,
) -> Plan:
    """Add `@revoked *` for each key of the claim, and each pinned key with its fingerprint."""
    from sshart.claims.key_index import naming
    from sshart.edit.revoke import draft_revoke
    from sshart.operations.compare import as_claim

    claim = as_claim(claim, users=True)
    is_meant = naming(claim)
    request = EditRequest(
        _paths(known_hosts), "hosts revoke", is_touched=lambda entry: is_meant(entry.key)
    )
    return Edit(_view(config, watch), request, partial(draft_revoke, claim=claim)).plan


def plan_hash(
    *, known_hosts: Sequence[Source] = (), config: Source | None = None, watch: Watch | None = None
) -> Plan:
    """Give each plain name a hashed line of its own, as `ssh-keygen -H` does."""
    from sshart.edit.hash import draft_hash

    request = EditRequest(_paths(known_hosts), "hosts hash")
    return Edit(_view(config, watch), request, draft_hash).plan


def plan_undo(
    *,
    drop: Collection[Entry] = (),
    known_hosts: Sequence[Source] = (),
    config: Source | None = None,
    watch: Watch | None = None,
) -> Plan:
    """Take back the latest edit, and the keys that ssh has since learnt through its pins.

    Other appended lines stay, and any other change to the file refuses the undo. A hashed line
    that may or may not have been learnt so is in the plan's `later_lines`, and its aim is then not
    met. To remove those lines too, plan again with them as `drop`.
    """
    from sshart.edit.undo import draft_undo, latest_edit, undo_request

    view, files = _view(config, watch), _paths(known_hosts)
    edits = latest_edit(view, files)
    drafting = partial(draft_undo, edits=edits, drop=drop)
    time = max(edit.time for edit in edits.values())
    request = undo_request(view, files, edits)
    return Edit(view, request, drafting, backup=Backup.UNDO, undone_time=time).plan


def backups_with_names(
    *, known_hosts: Sequence[Source] = (), config: Source | None = None
) -> list[str]:
    """The backups of the user's files that show names which hashing would hide."""
    from sshart.edit.hash import shows_names

    files = _paths(known_hosts) or _view(config, None).default_files.own
    return [copy for file in each_once(files) for copy in History(file).copies if shows_names(copy)]


def hash_backups(backups: Iterable[str]) -> None:
    """Hash the names in backups that `backups_with_names` gave. Undo goes no further back."""
    from sshart.edit.hash import backup_hasher

    rewrite_copies(list(backups), backup_hasher())


def delete_backups(backups: Iterable[str]) -> None:
    """Delete backups that `backups_with_names` gave. Undo goes no further back."""
    rewrite_copies(list(backups), None)


def _read(source: Source, hosts: Sequence[str], view: SshView) -> "Addition":
    from sshart.claims.expectation import HostNames
    from sshart.claims.importing import keys_to_add
    from sshart.claims.putty import is_putty_cache
    from sshart.edit.incoming import from_keys, from_lines, refuse_signed
    from sshart.operations.compare import read_claim

    if hosts:
        claim = read_claim(source, "FILE")
        refuse_signed(claim.text, claim.name)
    else:
        text = read_text(source)
        refuse_signed(text, name_of(source))
        if not is_putty_cache(text):
            return from_lines(text, name_of(source))
        claim = parse_claim(text, name_of(source))
    named = view.directory.resolve(parse_targets(hosts))
    targets = {s.identity.name: HostNames(s.all_names, s.identity.alias) for s in named}
    keys, notes = keys_to_add(claim, targets)
    return from_keys(keys, named, notes)


def _view(config: Source | None, watch: Watch | None) -> SshView:
    return SshView(Ssh(config), workers=(watch or Watch()).workers)


def _paths(files: Sequence[Source]) -> list[str]:
    return [os.fspath(file) for file in several(files)]


def _words(words: Iterable[str]) -> list[str]:
    return list(map(tidy, [words] if isinstance(words, str) else words))


def plan_fixes(
    files: Sequence[Source] = (),
    *,
    names: Iterable[str | Target] | HostList = (),
    guess: Source | Iterable[Source] = (),
    ignore: Collection[str] = (),
    config: Source | None = None,
    watch: Watch | None = None,
) -> list[Fix]:
    """A Fix for each file that needs one. Nothing is written until its `apply()`.

    Files that are not surely known_hosts are left out; if all are, that is an EditError.
    """
    from sshart.edit.fix import plan_fix
    from sshart.operations.audit import read_audited_files

    inventory = as_host_list(names, guess)
    view = SshView(Ssh(config), inventory=inventory, workers=(watch or Watch()).workers)
    return list(plan_fix(read_audited_files(several(files), inventory, ignore, view), view).fixes)
