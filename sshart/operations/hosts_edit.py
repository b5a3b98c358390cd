"""The edits to known_hosts that `sshart hosts` and `audit --fix` make.

Each `plan_` function drafts and checks an edit, and writes nothing until `apply()` is called.
"""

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
    """Return a Plan that adds keys to known_hosts. Nothing is written until its `apply()`.

    Give either `source` or `published`. A host that ssh already knows gains a key only with
    `replace` or `keep`. A leaked or revoked key refuses the whole edit.

    - `source`: a file, or "-" for stdin, with known_hosts lines or PuTTY's cache of host keys.
    - `hosts`: the hosts whose keys `source` has. It may then be any claim with whole keys, such as
      a .pub file.
    - `published`: the names of forges, such as "github.com", whose published keys are to be added.
    - `replace`: a known host gets these keys and no others.
    - `keep`: a known host gets these keys beside its old ones.
    - `known_hosts`: the files to edit, in place of the user's files that ssh_config names.
    - `config`: the ssh_config file, as for ssh's -F. "none" means no file, and None the usual ones.
    - `watch`: a Watch whose `workers` says how many processes may share the work on hashed lines.
    """
    from sshart.edit.add import OldKeys, draft_add
    from sshart.edit.incoming import from_published

    hosts, published, view = _words(hosts), _words(published), _view(config, watch)
    if replace and keep:
        raise InputError("--replace and --keep exclude each other")
    # Exactly one of `source` and `published` is needed, and `hosts` goes only with `source`.
    if (source is None) != bool(published) or (published and hosts):
        raise InputError("give either a file, or --published HOST")
    addition = from_published(published) if source is None else _read_addition(source, hosts, view)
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
    """Return a Plan that removes hosts or a key. Nothing is written until its `apply()`.

    - `names`: the hosts to remove, also from hashed lines. Each may be a target, a pattern or a
      hash as its line has it, or "FILE:LINE". An empty list removes nothing.
    - `key`: a key, a fingerprint or another claim. With `names`, those hosts lose only this key. If
      `names` is None, every host loses it.
    - `known_hosts`: the files to edit, in place of the user's files that ssh_config names.
    - `config`: the ssh_config file, as for ssh's -F. "none" means no file, and None the usual ones.
    - `watch`: a Watch whose `workers` says how many processes may share the work on hashed lines.
    """
    from sshart.edit.remove import Removal, draft_remove, draft_remove_key

    view, is_meant = _view(config, watch), None
    request = EditRequest(_paths(known_hosts), "hosts remove")
    if key is not None:
        from sshart.claims.key_index import naming
        from sshart.operations.compare import as_claim

        # A test of whether a key is the one to remove, even if the text calls it a user's key.
        is_meant = naming(as_claim(key, users=True))
    if names is not None:
        removal = Removal.parse([names] if isinstance(names, str) else names, view, request.files)
        # These two tell the edit which lines it is about, so that it can name the hashed ones.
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
    """Return a Plan that adds a `@revoked *` line for each key. Nothing is written until `apply()`.

    - `claim`: the keys to revoke, as a key, a fingerprint, a text that has some, or the Path of a
      file. ssh revokes only whole keys, so a fingerprint must be that of a key in known_hosts.
    - `known_hosts`: the files to edit, in place of the user's files that ssh_config names.
    - `config`: the ssh_config file, as for ssh's -F. "none" means no file, and None the usual ones.
    - `watch`: a Watch whose `workers` says how many processes may share the work on hashed lines.
    """
    from sshart.claims.key_index import naming
    from sshart.edit.revoke import draft_revoke
    from sshart.operations.compare import as_claim

    # `users`: a key counts even if the text gives it as a user's key, as sshd's log does.
    claim = as_claim(claim, users=True)
    # The lines with one of these keys are "touched": the edit finds the names of the hashed ones.
    is_meant = naming(claim)
    request = EditRequest(
        _paths(known_hosts), "hosts revoke", is_touched=lambda entry: is_meant(entry.key)
    )
    return Edit(_view(config, watch), request, partial(draft_revoke, claim=claim)).plan


def plan_hash(
    *, known_hosts: Sequence[Source] = (), config: Source | None = None, watch: Watch | None = None
) -> Plan:
    """Return a Plan that gives each plain name a hashed line of its own, as `ssh-keygen -H` does.

    Nothing is written until its `apply()`. The backups still show the names afterwards: pass
    `backups_with_names()` to `hash_backups` or `delete_backups`.

    - `known_hosts`: the files to edit, in place of the user's files that ssh_config names.
    - `config`: the ssh_config file, as for ssh's -F. "none" means no file, and None the usual ones.
    - `watch`: a Watch whose `workers` says how many processes may share the work on hashed lines.
    """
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
    """Return a Plan that takes back sshart's latest edit. Nothing is written until its `apply()`.

    After a login with a pin that is now undone, ssh may have added that server's other keys. Those
    are removed too. Other appended lines stay, and any other change to the file refuses the undo.

    A new hashed line may be for that server or for another. It stays, is listed in the plan's
    `later_lines`, and makes the plan's `ok` false.

    - `drop`: the `later_lines` of an earlier plan, to remove those lines too.
    - `known_hosts`: the files to edit, in place of the user's files that ssh_config names.
    - `config`: the ssh_config file, as for ssh's -F. "none" means no file, and None the usual ones.
    - `watch`: a Watch whose `workers` says how many processes may share the work on hashed lines.
    """
    from sshart.edit.undo import draft_undo, latest_edit, undo_request

    view, files = _view(config, watch), _paths(known_hosts)
    # One edit may have changed several files. This has a record for each.
    edits = latest_edit(view, files)
    drafting = partial(draft_undo, edits=edits, drop=drop)
    time = max(edit.time for edit in edits.values())
    request = undo_request(view, files, edits)
    # Backup.UNDO uses up the undone edit's backup, where any other edit would add one.
    return Edit(view, request, drafting, backup=Backup.UNDO, undone_time=time).plan


def backups_with_names(
    *, known_hosts: Sequence[Source] = (), config: Source | None = None
) -> list[str]:
    """Return the paths of sshart's backups of known_hosts that show names which hashing would hide.

    - `known_hosts`: the files whose backups are meant. The default is the user's files that
      ssh_config names.
    - `config`: the ssh_config file, as for ssh's -F. "none" means no file, and None the usual ones.
    """
    from sshart.edit.hash import shows_names

    # `own` leaves out the global files, such as /etc/ssh/ssh_known_hosts.
    files = _paths(known_hosts) or _view(config, None).default_files.own
    return [copy for file in each_once(files) for copy in History(file).copies if shows_names(copy)]


def hash_backups(backups: Iterable[str]) -> None:
    """Hash the host names in these backups, at once. Undo cannot go back past them afterwards.

    `backups` are paths that `backups_with_names` has returned.
    """
    from sshart.edit.hash import backup_hasher

    rewrite_copies(list(backups), backup_hasher())


def delete_backups(backups: Iterable[str]) -> None:
    """Delete these backups, at once. Undo cannot go back past them afterwards.

    `backups` are paths that `backups_with_names` has returned.
    """
    # None in place of a function that changes the text means: delete.
    rewrite_copies(list(backups), None)


def _read_addition(source: Source, hosts: Sequence[str], view: SshView) -> "Addition":
    """Read the file of `hosts add`, and return the keys to add with the hosts that they are for.

    With `hosts`, the file may be any claim with whole keys, such as a .pub file. Without them, it
    must name the hosts itself, as known_hosts lines and PuTTY's cache do. A PGP-signed file is
    refused, since sshart cannot check the signature.
    """
    from sshart.claims.expectation import HostNames
    from sshart.claims.importing import keys_to_add
    from sshart.claims.putty import is_putty_cache
    from sshart.edit.incoming import from_keys, from_lines, refuse_signed
    from sshart.operations.compare import read_claim

    if hosts:
        # "FILE" is what messages call the argument if it is the key's own text.
        claim = read_claim(source, "FILE")
        refuse_signed(claim.text, claim.name)
    else:
        text = read_text(source)
        refuse_signed(text, name_of(source))
        if not is_putty_cache(text):
            return from_lines(text, name_of(source))
        claim = parse_claim(text, name_of(source))
    named = view.directory.resolve(parse_targets(hosts))
    # For each name that ssh looks up, all the names by which the claim may refer to that host.
    targets = {host.identity.name: HostNames(host.all_names, host.identity.alias) for host in named}
    keys, notes = keys_to_add(claim, targets)
    return from_keys(keys, named, notes)


def _view(config: Source | None, watch: Watch | None) -> SshView:
    """Return a new view of the settings and files that ssh would use with this ssh_config."""
    return SshView(Ssh(config), workers=(watch or Watch()).workers)


def _paths(files: Sequence[Source]) -> list[str]:
    """Return the files as a list of strings. A caller may also have given a single path."""
    return [os.fspath(file) for file in several(files)]


def _words(words: Iterable[str]) -> list[str]:
    """Return the host names without spaces or quotes around them. A lone string is one name."""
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
    """Return the safe fixes of `audit --fix`, as one Fix for each file that needs any.

    Nothing is written until a Fix's `apply()`. A file that is not surely known_hosts is left out.
    If every file is left out, EditError is raised.

    - `files`: the files or folders to fix. The default is the known_hosts files that ssh reads.
    - `names`: your hosts, as names, Targets or the result of `read_targets`. They are tried on the
      hashed lines.
    - `guess`: text files such as ~/.bash_history, or address ranges, with more names to try on the
      hashed lines.
    - `ignore`: the rules whose fixes are to be skipped, such as "duplicate".
    - `config`: the ssh_config file, as for ssh's -F. "none" means no file, and None the usual ones.
    - `watch`: a Watch whose `workers` says how many processes may share the work on hashed lines.
    """
    from sshart.edit.fix import plan_fix
    from sshart.operations.audit import read_audited_files

    inventory = as_host_list(names, guess)
    view = SshView(Ssh(config), inventory=inventory, workers=(watch or Watch()).workers)
    return list(plan_fix(read_audited_files(several(files), inventory, ignore, view), view).fixes)
