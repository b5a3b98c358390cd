"""Asking the installed ssh what it would do. Nothing here connects anywhere."""

import os
import re
from collections.abc import Hashable, Sequence
from functools import cache, partial
from typing import NamedTuple

from sshart.errors import InputError, ProgramError
from sshart.known_hosts.names import as_address
from sshart.ssh_config.arguments import SshArguments, SshOption, as_words, values_of
from sshart.ssh_config.outline import Outline, files_read
from sshart.ssh_config.paths import Paths, paths_in
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.targets import Target, parse_port
from sshart.system.files import Source
from sshart.system.locations import find_program
from sshart.system.programs import Run, run_program
from sshart.system.threads import Once
from sshart.trust.evidence import Policy

DEFAULT_TIMEOUT = 10.0
# The least time that a run of ssh is given. `--timeout 0.2` may do for the servers of a LAN, but a
# busy machine can take longer than that just to run `ssh -G`.
_LEAST_SECONDS = 2
# A name that no Host line is likely to give, so it gets the settings that apply to any host.
_ANY_HOST = Target("sshart.invalid")
# Options by which ssh may accept a key that known_hosts does not.
_OTHER_WAYS = ("VerifyHostKeyDNS", "GSSAPIKeyExchange")
# The log shows one of these if ssh sorts its host key algorithms by what is pinned. Before 8.5,
# order_hostkeyalgs logs nothing where no key is pinned, but it is the first to read known_hosts.
_SIGNS_OF_SORTING = ("order_hostkeyalgs", "hostkeys_foreach: reading file")


class _AlikeTargets(NamedTuple):
    """Targets for which `ssh -G` prints the same, apart from the name and the port."""

    # The Host patterns that match the targets, from Outline.group_of().
    patterns: Hashable
    has_port: bool
    user: str | None
    options: tuple[SshOption, ...]


class Ssh:
    """The installed ssh client, with one ssh_config and one list of options.

    Threads may share it. Each question is put to ssh only once.
    """

    def __init__(
        self,
        config: Source | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        options: Sequence[str] | SshArguments = (),
    ) -> None:
        """Find the ssh program, without running it yet.

        `config` is as for -F: a file or `none`, or None for ssh's usual files. `options` are ssh's
        arguments, or lines of ssh_config as its -o takes them. Raises InputError if `config` is no
        regular file, or if the file or the options need an ssh and none is installed.
        """
        self.config = None if config is None else os.fspath(config)
        self.arguments = SshArguments.of(options)
        self.program = find_program("ssh")
        # The time limit for each run of ssh, and of the commands in ssh_config.
        self.seconds = max(timeout, _LEAST_SECONDS)
        self._release: tuple[int, int] | None = None
        self._outline = cache(Outline)
        self._for_jump_hosts = cache(partial(Ssh, timeout=timeout))
        self._expected: set[Target] = set()
        # One target's settings, which say what ssh_config files to read for grouping the others.
        # Targets are not grouped until expect() has set this.
        self._first_of_many: Settings | None = None
        self._settings: Once[Target, Settings] = Once()
        self._group_settings: Once[Hashable, Settings] = Once()
        self._default_settings: Once[None, Settings] = Once()
        self._policies: Once[Hashable, Policy] = Once()
        self._supported: Once[str, frozenset[str]] = Once()
        self._refuse_unusable_config()

    def for_jump_hosts(self, target: Target) -> "Ssh":
        """Return the Ssh to ask about the target's jump hosts.

        ssh passes -F on to the ssh that it starts for a jump host, but not options such as -p or
        -o. So the result has the target's ssh_config and no options.
        """
        # Without options, this Ssh is already the right one.
        if not self.options_for(target):
            return self
        own_configs = values_of("F", target.options)
        return self._for_jump_hosts(own_configs[-1] if own_configs else self.config)

    def options_for(self, target: Target) -> tuple[SshOption, ...]:
        """Return the options that ssh is given for the target, apart from its port and user.

        Those that an inventory gives this target come first, and then those for all targets.
        """
        return *target.options, *self.arguments.options

    @property
    def command(self) -> list[str]:
        """The words that run ssh with this configuration."""
        return [self.program or "ssh", *self.config_words]

    @property
    def config_words(self) -> list[str]:
        """The arguments that select this configuration, for ssh and for sshart alike."""
        return ["-F", self.config] if self.config else []

    @property
    def release(self) -> tuple[int, int]:
        """The (major, minor) release of the installed ssh.

        It is learnt from the first run of `ssh -G`. Until then, or without an ssh, it is the recent
        release whose behaviour sshart assumes by default.
        """
        return self._release or Policy().release

    @property
    def default_settings(self) -> Settings:
        """The settings of a host that no Host line of ssh_config names."""
        # With CanonicalizeHostname on, ssh would send the made-up name to the resolver.
        return self._default_settings.get(
            None, lambda: self._ask_for_settings(_ANY_HOST, "-o", "CanonicalizeHostname=no")
        )

    def expect(self, targets: Sequence[Target]) -> None:
        """Announce targets that settings() will be asked about, so that they can share runs of ssh.

        From the third target on, those that ssh_config treats alike form a group, and `ssh -G` is
        run once for each group. That saves a fleet from one run for each host.
        """
        # The targets of all calls are counted, since an audit's remedies ask about one at a time.
        self._expected.update(targets)
        # For `check a b`, grouping would make b wait for a's answer, and save one run at most.
        if not targets or len(self._expected) <= 2:
            return
        # The first target's answer tells which ssh_config files to group by, unless it failed or
        # has its own -F. Setting `_first_of_many` turns grouping on, and the answer serves its
        # group.
        first = self.settings(targets[0])
        if not first.failure and not values_of("F", first.target.options):
            self._first_of_many = first
            self._group_settings.get(self._group(first.target), lambda: first)

    def settings(self, target: Target) -> Settings:
        """Return what `ssh -G` says about the target.

        If ssh gives up on this target alone, the result has a `failure`. Raises InputError if ssh
        cannot use ssh_config or the options at all.
        """
        # An inventory's host whose variables sshart cannot follow. ssh is not asked about it.
        if target.problem:
            return Settings(target, {}, target.problem)
        return self._settings.get(target, lambda: self._settings_by_group(target))

    def outline(self, settings: Settings) -> Outline:
        """Return the lines of the ssh_config files and -o options that gave these settings."""
        lines = values_of("o", self.options_for(settings.target))
        return self._outline(settings.config_files, lines)

    def paths(self, settings: Settings) -> Paths:
        """Return the known_hosts and RevokedHostKeys files that ssh reads under these settings."""
        return paths_in(settings, self.outline(settings), self.release)

    def policy(self, settings: Settings) -> Policy:
        """Return the options and abilities of ssh that bear on accepting this host's key.

        If ssh gave no settings, the defaults are returned. Raises InputError if ssh does not show
        in which order it asks for host keys.
        """
        if not settings.options:
            return Policy()
        # Targets that ssh_config treats alike share one Policy, since finding it may run ssh.
        return self._policies.get(self._group(settings.target), lambda: self._read_policy(settings))

    def supported(self, kind: str) -> frozenset[str]:
        """Return the algorithms that `ssh -Q` lists for a kind, such as `key`, enabled or not.

        The set is empty if ssh is not installed.
        """

        def ask() -> frozenset[str]:
            """Run `ssh -Q`, and return the algorithms that it lists, or none without an ssh."""
            if self.program is None:
                return frozenset()
            return frozenset(run_program([self.program, "-Q", kind], self.seconds).stdout.split())

        return self._supported.get(kind, ask)

    def _read_policy(self, settings: Settings) -> Policy:
        """Build a host's Policy from its settings, with defaults for what ssh does not print."""
        default = Policy()
        return Policy(
            release=self.release,
            key_types=self.supported("key") or default.key_types,
            host_key_algorithms=settings.names("hostkeyalgorithms") or default.host_key_algorithms,
            asks_for_pinned_first=self._asks_for_pinned_first(settings),
            ca_signatures=settings.names("casignaturealgorithms") or default.ca_signatures,
            min_rsa_bits=int(settings.options.get("requiredrsasize", default.min_rsa_bits)),
            key_exchanges=settings.names("kexalgorithms"),
            ciphers=settings.names("ciphers"),
            macs=settings.names("macs"),
            checks_address=settings.is_on("checkhostip"),
            trusts_localhost=settings.is_on("nohostauthenticationforlocalhost"),
            # An option by which ssh may accept a key that known_hosts lacks, such as
            # VerifyHostKeyDNS.
            other_way=next((way for way in _OTHER_WAYS if settings.is_on(way.lower())), ""),
        )

    def _refuse_unusable_config(self) -> None:
        """Raise InputError if the -F file or the options cannot be applied.

        Without an installed ssh, only -p and -l can. The file must be a regular one, or /dev/null.
        """
        needs_ssh = any(option.letter not in "pl" for option in self.arguments.options)
        if needs_ssh and self.program is None:
            raise InputError("ssh's options need the ssh client to read them", "install OpenSSH")
        if self.config is None or self.config == "none":
            return
        if self.program is None:
            raise InputError("-F needs the ssh client to read the file", "install OpenSSH")
        # ssh reads the file anew for each host, so a pipe would serve only the first.
        if not os.path.isfile(self.config) and self.config != os.devnull:
            cause = "not a regular file" if os.path.exists(self.config) else "no such file"
            raise InputError(f"{self.config}: {cause}", "-F takes an ssh_config file, or none")

    def _group(self, target: Target) -> Hashable:
        """Return the cache key under which the target shares one answer of `ssh -G` with others.

        Targets share a key if the same Host patterns match them and they have the same user and
        options. A target whose settings may be unlike any other's is its own key, as is every
        target until expect() has turned grouping on.
        """
        first = self._first_of_many
        # A name that ssh respells, such as `WEB`, or a target with its own -F, needs its own run.
        if not first or not _is_as_ssh_spells_it(target.host) or values_of("F", target.options):
            return target
        patterns = self.outline(first._replace(target=target)).group_of(target.host)
        # With `-J gate`, ssh fails for the target gate alone, with "jumphost loop".
        is_own_jump = any(target.host in hops for hops in values_of("J", self.options_for(target)))
        if patterns is None or is_own_jump:
            return target
        return _AlikeTargets(patterns, target.port is not None, target.user, target.options)

    def _settings_by_group(self, target: Target) -> Settings:
        """Return the target's settings, from one run of `ssh -G` for its whole group.

        If that run was for another target, this target's own name and port are put into a copy.
        """
        shared = self._group_settings.get(
            self._group(target), lambda: self._ask_for_settings(target)
        )
        if shared.target == target:
            return shared
        # ssh gave no answer for the other target, which does not mean that it fails for this one.
        if not shared.options:
            return self._ask_for_settings(target)
        port = str(target.port or shared.options["port"])
        own = {"host": target.host, "hostname": target.host, "port": port}
        return shared._replace(target=target, options={**shared.options, **own})

    def _ask_for_settings(self, target: Target, *options: str) -> Settings:
        """Run `ssh -G` for the target, with any further `options`, and return its settings.

        `-v` makes ssh log its release and the ssh_config files that it reads, which are noted too.
        If ssh fails for this target, the result has a `failure` and no options. Raises InputError
        if ssh would fail for any target.
        """
        if self.program is None:
            failure = "its options need the ssh client to read them" if target.options else ""
            return Settings(target, {}, failure)
        try:
            answer = self._run(target, "-G", "-v", *options)
            if answer.status and not answer.stopped:
                # Under `ForkAfterAuthentication yes`, even `ssh -G` fails without a command or -N.
                again = self._run(target, "-G", "-v", "-N", *options)
                if not again.status:
                    answer = again
        except (ProgramError, OSError) as error:
            return Settings(target, {}, f"ssh could not be asked: {error}")
        self._release = self._release or release_in(answer.stderr)
        files = tuple(dict.fromkeys(files_read(answer.stderr)))
        # The run timed out.
        if answer.stopped:
            return Settings(target, {}, f"ssh -G {answer.stopped}: is a Match exec slow?", files)
        if answer.status:
            return Settings(target, {}, self._why_it_failed(target, answer.stderr), files)
        return Settings.parse(target, answer.stdout, files)

    def _why_it_failed(self, target: Target, log: str) -> str:
        """Return why `ssh -G` failed for this target, in words for the user, given ssh's stderr.

        Raises InputError instead if ssh would fail for every target, as for a bad line in
        ssh_config or a bad -o option.
        """
        said = [line for line in log.splitlines() if not re.match(r"debug\d|OpenSSH_|$", line)]
        if refusal := re.search(r"line \d+: (RefuseConnection.*)", "\n".join(said)):
            return f"ssh says: {refusal[1]}"
        if re.search("match exec .* error", log):
            return "ssh gives up: the command of a Match exec could not be run, or was killed"
        # That is how ssh starts a complaint about an option. A target's own come from an inventory.
        if any(line.startswith("command-line") for line in said):
            if target.options:
                return "ssh cannot use an option that the inventory gives this host"
            raise InputError("ssh cannot use an -o or -J option", "`man ssh_config` lists them")
        # ssh quotes the value that it cannot parse, which may be a secret. So of a complaint such
        # as `line 3: Bad SSH2 cipher spec 'hunter2'`, only the place and the first words are kept.
        for line in said:
            if found := re.match(r"(.*?):? line (\d+): ([A-Za-z ]*)", line):
                file, number, complaint = found.groups()
                raise InputError(
                    f"{file}:{number}: ssh cannot use this line: "
                    + " ".join(complaint.lower().split()[:4]),
                    "ssh reads only UTF-8 without a byte-order mark; mend it, or pass -F none",
                )
        failure = f"ssh says: {said[0] if said else 'nothing, and fails'}"
        # If ssh says the same about a made-up host, the fault is not this target's.
        if target != _ANY_HOST and self.default_settings.failure == failure:
            raise InputError(failure)
        return failure

    def _asks_for_pinned_first(self, settings: Settings) -> bool:
        """Whether ssh asks this host first for the types of key that known_hosts has for it.

        It does unless HostKeyAlgorithms fixes the order: `HostKeyAlgorithms ssh-ed25519` does, and
        `HostKeyAlgorithms +ssh-rsa` does not. `ssh -G` prints only the resulting list, so if
        ssh_config may have a line of the first kind, ssh is run to see what it does.
        """
        outline = self.outline(settings)
        lists = [words[0] for words in outline.values("hostkeyalgorithms")]
        if self.release >= (8, 2):
            # From this release, ssh still sorts a list that only adds to or takes from the default.
            lists = [text for text in lists if not text.startswith(("+", "-"))]
        # If a part of ssh_config could not be read (not `is_whole`), it may have such a line.
        if outline.is_whole and not lists:
            return True
        return self._probe_sorting(settings)

    def _probe_sorting(self, settings: Settings) -> bool:
        """Whether ssh sorts its host key algorithms by the known keys, as a trial run's log shows.

        No server is contacted. `ProxyCommand=-` makes ssh talk to its own stdin, where a banner is
        enough for it to choose and send its algorithms. Raises InputError if it does not get so
        far.
        """
        options = ["ProxyCommand=-", "ProxyUseFdpass=no", "ControlPath=none", "BatchMode=yes"]
        options += [f"UserKnownHostsFile={os.devnull}", f"GlobalKnownHostsFile={os.devnull}"]
        # Older releases lack these two options, and would refuse them.
        if settings.option("knownhostscommand"):
            options.append("KnownHostsCommand=none")
        if settings.is_on("forkafterauthentication"):
            options.append("ForkAfterAuthentication=no")
        # `CanonicalizeHostname yes` is only for direct connections. The ProxyCommand above would
        # turn it off, and other Host lines would then match.
        if not settings.gateway and settings.is_on("canonicalizehostname"):
            options.append("CanonicalizeHostname=always")
        words = as_words(SshArguments.of(options).options)
        log = self._run(settings.target, "-vvv", *words, banner=b"SSH-2.0-sshart\r\n").stderr
        if "SSH2_MSG_KEXINIT sent" not in log:
            raise InputError("ssh did not show in which order it asks for host keys")
        return any(sign in log for sign in _SIGNS_OF_SORTING)

    def _run(self, target: Target, *words: str, banner: bytes = b"") -> Run:
        """Run ssh for the target, with `words` before the user's options, and return the result.

        A `banner` is given to ssh's stdin, to stand in for a server under `ProxyCommand=-`.
        """
        # ssh keeps the first port and user, so the target's own come before those for all targets.
        options = [*port_and_user(target), *self.options_for(target)]
        if banner:
            # ssh refuses -J beside the ProxyCommand that leads it to its stdin.
            options = [
                SshOption("o", f"ProxyJump={each.value}") if each.letter == "J" else each
                for each in options
            ]
        command = [*self.command, "-T", *words, *as_words(options), "--", target.host]
        command += self.arguments.command
        return run_program(command, self.seconds, given=banner, may_prompt=True)


def port_and_user(target: Target) -> list[SshOption]:
    """Return the options that give ssh the target's own port and user, where it has them."""
    options = [SshOption("p", str(target.port))] if target.port else []
    if target.user:
        options.append(SshOption("l", target.user))
    return options


def typed_port(arguments: SshArguments) -> int | None:
    """Return the port that ssh's arguments set, as by `-p` or `-o Port=`, or else None."""
    if not arguments.options:
        return None
    # `ssh -G` prints `port 22` both for `-p 22` and for no port at all. To tell them apart, an
    # unlikely port is added last. ssh keeps the first port, so it prints this one if none was set.
    unlikely = SshOption("p", "65535")
    ssh = Ssh("none", options=arguments._replace(options=(*arguments.options, unlikely)))
    settings = ssh.default_settings
    if settings.failure:
        raise InputError(settings.failure)
    # If ssh is not installed, Ssh() has refused -o, so the first -p is the answer.
    port = settings.options.get("port") or values_of("p", ssh.arguments.options)[0]
    return None if port == unlikely.value else parse_port(port)


def release_in(said: str) -> tuple[int, int] | None:
    """Return the (major, minor) release in the output of `ssh -V` or `ssh -v`, or None."""
    found = re.search(r"OpenSSH\D*(\d+)\.(\d+)", said)
    return (int(found[1]), int(found[2])) if found else None


def _is_as_ssh_spells_it(host: str) -> bool:
    """Whether `ssh -G` would surely print this host unchanged as its `hostname`.

    ssh turns `WEB` into `web`, `127.1` into `127.0.0.1`, and `::c000:201` into `::192.0.2.1`. Such
    a host needs its own run of ssh, since its name cannot just be put into another's settings.
    """
    if re.fullmatch(r"[a-z][a-z0-9._-]*", host):
        return True
    address = as_address(host)
    if address is None or "%" in host or host.startswith("::"):
        return False
    return str(address) == host
