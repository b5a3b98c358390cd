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
# A busy machine needs this long to run ssh at all, however short the deadline for servers.
_LEAST_SECONDS = 2
# A name that no ssh_config singles out.
_ANY_HOST = Target("sshart.invalid")
# Options by which ssh may accept a key that known_hosts does not.
_OTHER_WAYS = ("VerifyHostKeyDNS", "GSSAPIKeyExchange")
# The log shows one of these if ssh sorts its host key algorithms by what is pinned. Before 8.5,
# order_hostkeyalgs logs nothing where no key is pinned, but it is the first to read known_hosts.
_SIGNS_OF_SORTING = ("order_hostkeyalgs", "hostkeys_foreach: reading file")


class _AlikeTargets(NamedTuple):
    """Targets for which `ssh -G` prints the same, apart from the name and the port."""

    sections: Hashable
    has_port: bool
    user: str | None
    options: tuple[SshOption, ...]


class Ssh:
    """The user's ssh client with one configuration: a file, `none`, or None for the usual.

    Threads may share it. Each question is put to ssh only once.
    """

    def __init__(
        self,
        config: Source | None = None,
        timeout: float = DEFAULT_TIMEOUT,
        options: Sequence[str] | SshArguments = (),
    ) -> None:
        """`options` are ssh's arguments, or lines of ssh_config as its -o takes them."""
        self.config = None if config is None else os.fspath(config)
        self.arguments = SshArguments.of(options)
        self.program = find_program("ssh")
        # The time limit for each run of ssh, and of the commands in ssh_config.
        self.seconds = max(timeout, _LEAST_SECONDS)
        self._release: tuple[int, int] | None = None
        self._outline = cache(Outline)
        self._for_jump_hosts = cache(partial(Ssh, timeout=timeout))
        self._expected: set[Target] = set()
        # Set once a run has enough targets to be worth grouping them.
        self._first_of_many: Settings | None = None
        self._settings: Once[Target, Settings] = Once()
        self._group_settings: Once[Hashable, Settings] = Once()
        self._default_settings: Once[None, Settings] = Once()
        self._policies: Once[Hashable, Policy] = Once()
        self._supported: Once[str, frozenset[str]] = Once()
        self._refuse_unusable_config()

    def for_jump_hosts(self, target: Target) -> "Ssh":
        """Return the ssh that reaches the target's jump hosts. Of the options it gets only -F."""
        if not self.options_for(target):
            return self
        return self._for_jump_hosts([self.config, *values_of("F", target.options)][-1])

    def options_for(self, target: Target) -> tuple[SshOption, ...]:
        """Return the options that ssh is given for the target, apart from its port and user."""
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
        """The installed release, once ssh has been asked anything. Until then, the default's."""
        return self._release or Policy().release

    @property
    def default_settings(self) -> Settings:
        """What applies to a host that ssh_config does not single out."""
        return self._default_settings.get(
            None, lambda: self._resolve(_ANY_HOST, "-o", "CanonicalizeHostname=no")
        )

    def expect(self, targets: Sequence[Target]) -> None:
        """Say which targets will be asked about, so that ssh runs once for each group of them."""
        # Targets that come one at a time count too, as for the remedies of an audit.
        self._expected.update(targets)
        if not targets or len(self._expected) <= 2:
            return
        first = self.settings(targets[0])
        if not first.failure and not values_of("F", first.target.options):
            self._first_of_many = first
            self._group_settings.get(self._group(first.target), lambda: first)

    def settings(self, target: Target) -> Settings:
        """What `ssh -G` says about the target. Raises InputError if ssh_config is unusable."""
        if target.problem:
            return Settings(target, {}, target.problem)
        return self._settings.get(target, lambda: self._settings_by_group(target))

    def outline(self, settings: Settings) -> Outline:
        """The lines of the ssh_config files that ssh read for a target."""
        lines = values_of("o", self.options_for(settings.target))
        return self._outline(settings.config_files, lines)

    def paths(self, settings: Settings) -> Paths:
        """The known_hosts and RevokedHostKeys files that ssh reads for a target."""
        return paths_in(settings, self.outline(settings), self.release)

    def policy(self, settings: Settings) -> Policy:
        """The options that bear on a host key. Raises InputError if ssh does not tell."""
        if not settings.options:
            return Policy()
        return self._policies.get(self._group(settings.target), lambda: self._read_policy(settings))

    def supported(self, kind: str) -> frozenset[str]:
        """The algorithms of one kind that `ssh -Q` lists, turned on or not."""

        def ask() -> frozenset[str]:
            if self.program is None:
                return frozenset()
            return frozenset(run_program([self.program, "-Q", kind], self.seconds).stdout.split())

        return self._supported.get(kind, ask)

    def _read_policy(self, settings: Settings) -> Policy:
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
            other_way=next((way for way in _OTHER_WAYS if settings.is_on(way.lower())), ""),
        )

    def _refuse_unusable_config(self) -> None:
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
        """Return the target's group, or the target itself if its settings may be its own."""
        first = self._first_of_many
        if not first or not _is_as_ssh_spells_it(target.host) or values_of("F", target.options):
            return target
        sections = self.outline(first._replace(target=target)).group_of(target.host)
        is_own_jump = any(target.host in hops for hops in values_of("J", self.options_for(target)))
        if sections is None or is_own_jump:
            return target
        return _AlikeTargets(sections, target.port is not None, target.user, target.options)

    def _settings_by_group(self, target: Target) -> Settings:
        shared = self._group_settings.get(self._group(target), lambda: self._resolve(target))
        if shared.target == target:
            return shared
        if not shared.options:
            return self._resolve(target)
        port = str(target.port or shared.options["port"])
        own = {"host": target.host, "hostname": target.host, "port": port}
        return shared._replace(target=target, options={**shared.options, **own})

    def _resolve(self, target: Target, *options: str) -> Settings:
        if self.program is None:
            failure = "its options need the ssh client to read them" if target.options else ""
            return Settings(target, {}, failure)
        try:
            answer = self._run(target, "-G", "-v", *options)
            if answer.status and not answer.stopped:
                # ForkAfterAuthentication insists on a command, or on -N.
                again = self._run(target, "-G", "-v", "-N", *options)
                if not again.status:
                    answer = again
        except (ProgramError, OSError) as error:
            return Settings(target, {}, f"ssh could not be asked: {error}")
        self._release = self._release or release_in(answer.stderr)
        files = tuple(dict.fromkeys(files_read(answer.stderr)))
        if answer.stopped:
            return Settings(target, {}, f"ssh -G {answer.stopped}: is a Match exec slow?", files)
        if answer.status:
            return Settings(target, {}, self._why_it_failed(target, answer.stderr), files)
        return Settings.parse(target, answer.stdout, files)

    def _why_it_failed(self, target: Target, log: str) -> str:
        """Why ssh gives up on this target. Raises InputError if it would on any."""
        said = [line for line in log.splitlines() if not re.match(r"debug\d|OpenSSH_|$", line)]
        if refusal := re.search(r"line \d+: (RefuseConnection.*)", "\n".join(said)):
            return f"ssh says: {refusal[1]}"
        if re.search("match exec .* error", log):
            return "ssh gives up: the command of a Match exec could not be run, or was killed"
        if any(line.startswith("command-line") for line in said):
            if target.options:
                return "ssh cannot use an option that the inventory gives this host"
            raise InputError("ssh cannot use an -o or -J option", "`man ssh_config` lists them")
        # ssh quotes the line that it cannot parse, which may be a secret; only its place is kept.
        for line in said:
            if found := re.match(r"(.*?):? line (\d+): ([A-Za-z ]*)", line):
                file, number, complaint = found.groups()
                raise InputError(
                    f"{file}:{number}: ssh cannot use this line: "
                    + " ".join(complaint.lower().split()[:4]),
                    "ssh reads only UTF-8 without a byte-order mark; mend it, or pass -F none",
                )
        failure = f"ssh says: {said[0] if said else 'nothing, and fails'}"
        if target != _ANY_HOST and self.default_settings.failure == failure:
            raise InputError(failure)
        return failure

    def _asks_for_pinned_first(self, settings: Settings) -> bool:
        """This depends on how HostKeyAlgorithms was written, which `ssh -G` does not show."""
        outline = self.outline(settings)
        lists = [words[0] for words in outline.values("hostkeyalgorithms")]
        if self.release >= (8, 2):
            # From this release, ssh still sorts a list that only adds to or takes from the default.
            lists = [text for text in lists if not text.startswith(("+", "-"))]
        if outline.is_whole and not lists:
            return True
        return self._probe_sorting(settings)

    def _probe_sorting(self, settings: Settings) -> bool:
        """Let ssh talk to its stdin in place of a server, and see in its log whether it sorted."""
        options = ["ProxyCommand=-", "ProxyUseFdpass=no", "ControlPath=none", "BatchMode=yes"]
        options += [f"UserKnownHostsFile={os.devnull}", f"GlobalKnownHostsFile={os.devnull}"]
        # Older releases lack these two options, and would refuse them.
        if settings.option("knownhostscommand"):
            options.append("KnownHostsCommand=none")
        if settings.is_on("forkafterauthentication"):
            options.append("ForkAfterAuthentication=no")
        # With a proxy, `yes` would no longer apply, and other Host lines would match.
        if not settings.gateway and settings.is_on("canonicalizehostname"):
            options.append("CanonicalizeHostname=always")
        words = as_words(SshArguments.of(options).options)
        log = self._run(settings.target, "-vvv", *words, banner=b"SSH-2.0-sshart\r\n").stderr
        if "SSH2_MSG_KEXINIT sent" not in log:
            raise InputError("ssh did not show in which order it asks for host keys")
        return any(sign in log for sign in _SIGNS_OF_SORTING)

    def _run(self, target: Target, *words: str, banner: bytes = b"") -> Run:
        """Run ssh for the target. With a `banner` on its stdin, that stands in for the server."""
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
    return [*options, SshOption("l", target.user)] if target.user else options


def typed_port(arguments: SshArguments) -> int | None:
    """Return the port that the arguments set, if they set one."""
    if not arguments.options:
        return None
    # `ssh -G` always prints a port. So one more is given last, which it takes if none was set.
    unlikely = SshOption("p", "65535")
    ssh = Ssh("none", options=arguments._replace(options=(*arguments.options, unlikely)))
    settings = ssh.default_settings
    if settings.failure:
        raise InputError(settings.failure)
    # Without an ssh to ask, there can only be -p.
    port = settings.options.get("port") or values_of("p", ssh.arguments.options)[0]
    return None if port == unlikely.value else parse_port(port)


def release_in(said: str) -> tuple[int, int] | None:
    """The release that `ssh -V` or `ssh -v` names."""
    found = re.search(r"OpenSSH\D*(\d+)\.(\d+)", said)
    return (int(found[1]), int(found[2])) if found else None


def _is_as_ssh_spells_it(host: str) -> bool:
    """Whether `ssh -G` would print the name unchanged."""
    if re.fullmatch(r"[a-z][a-z0-9._-]*", host):
        return True
    address = as_address(host)
    if address is None or "%" in host or host.startswith("::"):
        return False
    return str(address) == host
