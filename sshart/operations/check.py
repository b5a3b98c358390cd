"""`sshart check`: checking live hosts against known_hosts, or against expected keys."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, NamedTuple

from sshart.audit.actions import file_options
from sshart.claims.claim import Claim
from sshart.errors import InputError
from sshart.known_hosts.collection import KnownHosts
from sshart.known_hosts.document import entries_of
from sshart.known_hosts.lines import Entry
from sshart.known_hosts.names import DEFAULT_PORT, can_match, split_name
from sshart.operations.scan import in_order, interrupted
from sshart.operations.sources import names_dns, opened
from sshart.remote.scanner import Scanner
from sshart.ssh_config.arguments import SshArguments
from sshart.ssh_config.host_list import HostList
from sshart.ssh_config.ssh import DEFAULT_TIMEOUT, Ssh
from sshart.ssh_config.targets import Target, is_host, limited, parse_targets
from sshart.ssh_config.view import SshView
from sshart.system.files import Source, several
from sshart.system.threads import DEFAULT_JOBS, Watch
from sshart.verify.against_files import against_files
from sshart.verify.verdict import HostCheck, failed

if TYPE_CHECKING:
    from sshart.operations.compare import ClaimLike


def check(
    targets: Iterable[str | Target],
    *,
    known_hosts: Sequence[Source] = (),
    expect: "ClaimLike | Iterable[ClaimLike] | None" = None,
    pin: bool = False,
    keep: bool = False,
    resolver: str | None = None,
    expires_within: float | None = None,
    config: Source | None = None,
    options: Sequence[str] | SshArguments = (),
    wait: float = 0,
    timeout: float = DEFAULT_TIMEOUT,
    jobs: int = DEFAULT_JOBS,
    watch: Watch | None = None,
) -> list[HostCheck]:
    """Connect to each target, and return whether ssh would trust it, or whether it holds `expect`.

    The results are sorted by host. A host that is down gives a result too, and not an exception.

    - `targets`: the hosts, each a Target or a text such as "web", "me@web:2222" or "192.0.2.0/24".
      An ssh_config alias will do.
    - `known_hosts`: the files to use in place of ssh's own files and KnownHostsCommand.
    - `expect`: a claim or a list of claims, to compare the servers with in place of known_hosts. A
      claim is a key, a fingerprint, a text that has some, or the Path of a file. A string is never
      a file's name. The strings "published" and "dns", and an https address, name a source of keys.
    - `pin`: write the keys that match `expect` to known_hosts, and remove the host's stale keys.
    - `keep`: with `pin`, leave the host's old keys in place.
    - `resolver`: the validating resolver for "dns", as "ADDRESS[:PORT]". The default is the
      system's.
    - `expires_within`: set `is_expiring` for a certificate that expires within this many seconds.
      The default is 30 days. It cannot be combined with `expect`.
    - `config`: the ssh_config file, as for ssh's -F. "none" means no file, and None the usual ones.
    - `options`: more options for ssh, each as its -o takes it, such as "ProxyJump=bastion".
    - `wait`: for how many seconds to keep trying a host that does not answer, as while it boots.
    - `timeout`: the deadline for each host, in seconds.
    - `jobs`: how many hosts are asked at once.
    - `watch`: a Watch, to show progress, keep the results so far after Ctrl-C, or allow worker
      processes.
    """
    parsed, files = parse_targets(targets), [os.fspath(file) for file in several(known_hosts)]
    expected = _as_claims(expect)
    _refuse_misuse(expected, pin=pin, keep=keep, resolver=resolver, expires_within=expires_within)
    scanner, watch = Scanner(Ssh(config, timeout, options), timeout, wait), watch or Watch()
    if not expected:
        done = against_files(parsed, files, scanner, jobs, watch, expires_within)
    else:
        from sshart.edit.pinner import Pinner
        from sshart.verify.against_claim import against_claim

        # A file that cannot take a pin is refused here, before anything connects.
        pinner = Pinner(scanner.ssh, files, watch, keep=keep) if pin else None
        claims = [opened(each, resolver, timeout) for each in expected]
        # A result may suggest another `sshart check`, which must have these options too.
        again = _options_to_repeat(files, pin=pin, keep=keep)
        checks = against_claim(parsed, claims, scanner, jobs, watch, for_pinning=pin, options=again)
        if pinner:
            sorted_checks = [checks[target] for target in in_order(checks)]
            # For a lone host, a file that cannot be written is an error and not a result.
            done = pinner.pin(sorted_checks, jobs, is_alone=len(parsed) == 1)
        else:
            done = {target: result.check for target, result in checks.items()}
    # A target that Ctrl-C left without a result is reported as failed.
    unfinished = (interrupted(target) for target in parsed if target not in done)
    done |= {scan.target: failed(scan, scan.failures[0]) for scan in unfinished}
    return [done[target] for target in in_order(parsed)]


def _as_claims(expect: "ClaimLike | Iterable[ClaimLike] | None") -> list[Claim | str]:
    """Return the `expect` argument of `check` as a list, which is empty only for None.

    Strings stay as they are, since one may name a source such as "dns". All else becomes a Claim.
    """
    if expect is None:
        return []
    from sshart.operations.compare import as_claim

    # A claim is a tuple, and so could pass for a list of claims.
    if isinstance(expect, str | bytes | Claim) or not isinstance(expect, Iterable):
        expect = [expect]
    claims = [each if isinstance(each, str) else as_claim(each) for each in expect]
    # Falling back on known_hosts could pass a host that the caller meant to compare with a claim.
    if not claims:
        raise InputError("the list of claims is empty", "give a claim, or None for ssh's verdict")
    return claims


def _refuse_misuse(
    expected: Sequence[Claim | str],
    *,
    pin: bool,
    keep: bool,
    resolver: str | None,
    expires_within: float | None,
) -> None:
    """Raise InputError for options of `check` that do not go together, such as a lone `--pin`."""
    if pin and not expected:
        raise InputError(
            "--pin needs --expect: a key is pinned only when it matches a claim",
            "get the fingerprint from the server's console or its owner",
        )
    if keep and not pin:
        raise InputError("--keep needs --pin: it pins a key beside the host's old ones")
    if resolver is not None and not any(map(names_dns, expected)):
        raise InputError("--resolver is for --expect dns", "add --expect dns")
    # A check against a claim does not look at a certificate's dates, so one that is about to
    # expire would pass unnoticed.
    if expected and expires_within is not None:
        raise InputError(
            "--expires-within goes with the verdict of ssh, not with --expect",
            "run check again without --expect",
        )


def _options_to_repeat(files: Sequence[str], *, pin: bool, keep: bool) -> list[str]:
    """Return this run's `--known-hosts`, `--pin` and `--keep`, for a suggested `sshart check`."""
    options = file_options(files)
    if pin:
        options.append("--pin")
    if keep:
        options.append("--keep")
    return options


class EveryHost(NamedTuple):
    """The hosts that ssh_config and known_hosts name."""

    targets: list[Target]
    # The hashed lines whose names could not be told.
    unnamed: list[Entry]


def every_host(
    known_hosts: Sequence[Source], ssh: Ssh, inventory: HostList, watch: Watch
) -> EveryHost:
    """Return the targets of `check --all`, and the hashed lines whose hosts cannot be checked.

    The targets are the hosts of `inventory` and of ssh_config, and then each other name in the
    files. Under `Host office` with `HostName nas`, the name `nas` is checked through `office`, and
    not again. With no `known_hosts`, the files are those that ssh reads.
    """
    view = SshView(ssh, inventory=inventory, workers=watch.workers)
    documents = view.file_cache.documents(view.files_or_default(known_hosts), strict=True)
    known = KnownHosts(documents, view.resolve(entries_of(documents)))
    targets = [*inventory.targets, *view.directory.outline.hosts]
    # The known_hosts names that these targets already cover.
    filed = {settings.identity.name for settings in view.directory.resolve(targets)}
    # A name without a port in known_hosts means port 22. That port is spelt out if ssh_config has
    # a Port line, since `Port 2222` under `Host *` would otherwise apply to the name.
    default_port = DEFAULT_PORT if view.directory.outline.values("port") else None
    names = (name for entry in known.pins_and_authorities for name in known.names(entry))
    for name in dict.fromkeys(names):
        host, port = split_name(name)
        # A wildcard is no host to connect to, and a name that ssh never looks up needs no check.
        if name not in filed and is_host(host) and can_match(name):
            targets.append(Target(host, default_port if port == DEFAULT_PORT else port))
    return EveryHost(limited(targets), list(filter(known.is_unnamed, known.pins_and_authorities)))
