"""Asking the installed ssh what it would do. Nothing here connects anywhere."""

import os
import re
import shutil
import threading
from collections import defaultdict
from collections.abc import Hashable, Sequence
from functools import cache, cached_property

from sshart.errors import InputError, ProgramError
from sshart.known_hosts.names import as_address
from sshart.ssh_config.outline import Outline, files_read
from sshart.ssh_config.paths import Paths, paths_in
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.targets import Target
from sshart.system.files import Source
from sshart.system.programs import Run, run_program
from sshart.trust.evidence import Policy

DEFAULT_TIMEOUT = 10.0
# A busy machine needs this long to run ssh at all, however short the deadline for servers.
_LEAST_SECONDS = 2
_NOBODY = Target("sshart.invalid")


class Ssh:
    """The user's ssh client with one configuration: a file, `none`, or None for the usual."""

    def __init__(self, config: Source | None = None, timeout: float = DEFAULT_TIMEOUT) -> None:
        self.config = None if config is None else os.fspath(config)
        self.program = shutil.which("ssh")
        self.seconds = max(timeout, _LEAST_SECONDS)
        self._release: tuple[int, int] | None = None
        self._outline = cache(Outline)
        self._expected: set[Target] = set()
        self._shared_outline: Outline | None = None
        self._guard = threading.Lock()
        self._turns: dict[Hashable, threading.Lock] = defaultdict(threading.Lock)
        self._answers: dict[Hashable, Settings] = {}
        self._orders: dict[Hashable, bool | None] = {}
        self._needs_no_command: set[Target] = set()
        if self.config not in (None, "none"):
            if self.program is None:
                raise InputError("-F needs the ssh client to read the file", "install OpenSSH")
            # ssh reads it anew for each host, so a pipe would serve only the first.
            if not os.path.isfile(self.config) and self.config != os.devnull:
                cause = "not a regular file" if os.path.exists(self.config) else "no such file"
                raise InputError(f"{self.config}: {cause}", "-F takes an ssh_config file, or none")

    @property
    def command(self) -> list[str]:
        return [self.program or "ssh", *self.config_words]

    @property
    def config_words(self) -> list[str]:
        return ["-F", self.config] if self.config else []

    def expect(self, targets: Sequence[Target]) -> None:
        """Learn from the first target which of the others need not be asked about."""
        # Targets that come one at a time count too, as for the remedies of an audit.
        self._expected.update(targets)
        if targets and len(self._expected) > 2 and not (first := self.settings(targets[0])).failure:
            self._shared_outline = self.outline(first)
            self._answers.setdefault(self._likeness(first.target), first)

    def settings(self, target: Target) -> Settings:
        if target not in self._answers:
            likeness = self._likeness(target)
            with self._turn(likeness):
                if likeness not in self._answers:
                    self._answers[likeness] = self._resolve(target)
            self._answers[target] = self._like(self._answers[likeness], target)
        return self._answers[target]

    @cached_property
    def default_settings(self) -> Settings:
        """What applies to a host that ssh_config does not single out."""
        return self._resolve(_NOBODY, "-o", "CanonicalizeHostname=no")

    def outline(self, settings: Settings) -> Outline:
        return self._outline(settings.config_files)

    def paths(self, settings: Settings) -> Paths:
        return paths_in(settings, self.outline(settings), self.release)

    @property
    def release(self) -> tuple[int, int]:
        """Known from the first answer."""
        return self._release or Policy().release

    def policy(self, settings: Settings) -> Policy:
        """Raises InputError if ssh does not tell."""
        default = Policy()
        if not settings.options:
            return default
        ways = ("VerifyHostKeyDNS", "GSSAPIKeyExchange")
        return Policy(
            release=self.release,
            key_types=self._key_types(),
            host_key_algorithms=settings.names("hostkeyalgorithms") or default.host_key_algorithms,
            asks_for_pinned_first=self._asks_for_pinned_first(settings),
            ca_signatures=settings.names("casignaturealgorithms") or default.ca_signatures,
            min_rsa_bits=int(settings.options.get("requiredrsasize", default.min_rsa_bits)),
            key_exchanges=settings.names("kexalgorithms"),
            ciphers=settings.names("ciphers"),
            macs=settings.names("macs"),
            checks_address=settings.is_on("checkhostip"),
            trusts_localhost=settings.is_on("nohostauthenticationforlocalhost"),
            other_way=next((way for way in ways if settings.is_on(way.lower())), ""),
        )

    def _turn(self, subject: Hashable) -> threading.Lock:
        with self._guard:
            return self._turns[subject]

    def _likeness(self, target: Target) -> Hashable:
        """The same for targets whose answers cannot differ, but for name and port."""
        if self._shared_outline and _is_as_ssh_spells_it(target.host):
            patterns = self._shared_outline.likeness(target.host)
            if patterns is not None:
                return "like", patterns, target.port is None, target.user
        return target

    def _like(self, other: Settings, target: Target) -> Settings:
        if other.target == target or not other.options:
            return self._resolve(target) if other.target != target else other
        port = str(target.port or other.options["port"])
        own = {"host": target.host, "hostname": target.host, "port": port}
        self._needs_no_command.update([target] if other.target in self._needs_no_command else [])
        return other._replace(target=target, options={**other.options, **own})

    def _resolve(self, target: Target, *options: str) -> Settings:
        if self.program is None:
            return Settings(target, {})
        try:
            answer = self._ask(target, "-G", "-v", *options)
            if answer.status and not answer.stopped:
                # ForkAfterAuthentication insists on a command, or on -N.
                again = self._ask(target, "-G", "-v", "-N", *options)
                self._needs_no_command.update([] if again.status else [target])
                answer = answer if again.status else again
        except (ProgramError, OSError) as error:
            return Settings(target, {}, f"ssh could not be asked: {error}")
        self._release = self._release or release_in(answer.stderr)
        files = tuple(dict.fromkeys(files_read(answer.stderr)))
        if answer.stopped:
            return Settings(target, {}, f"ssh -G {answer.stopped}: is a Match exec slow?", files)
        if not answer.status:
            return Settings.parse(target, answer.stdout, files)
        return Settings(target, {}, self._own_failure(target, answer.stderr), files)

    def _own_failure(self, target: Target, log: str) -> str:
        """Why ssh gives up on this target. Raises InputError if it would on any."""
        said = [line for line in log.splitlines() if not re.match(r"debug\d|OpenSSH_|$", line)]
        if refusal := re.search(r"line \d+: (RefuseConnection.*)", "\n".join(said)):
            return f"ssh says: {refusal[1]}"
        if re.search("match exec .* error", log):
            return "ssh gives up: the command of a Match exec could not be run, or was killed"
        # ssh quotes the line that it cannot parse, which may be a secret; only its place is kept.
        for line in said:
            if place := re.match(r"(.*?):? line (\d+): ([A-Za-z ]*)", line):
                raise InputError(
                    f"{place[1]}:{place[2]}: ssh cannot use this line: "
                    + " ".join(place[3].lower().split()[:4]),
                    "ssh reads only UTF-8 without a byte-order mark; mend it, or pass -F none",
                )
        failure = f"ssh says: {said[0] if said else 'nothing, and fails'}"
        if target != _NOBODY and self.default_settings.failure == failure:
            raise InputError(failure)
        return failure

    def _asks_for_pinned_first(self, settings: Settings) -> bool:
        """False where HostKeyAlgorithms is a plain list, which `ssh -G` does not show."""
        outline = self.outline(settings)
        lists = outline.values("hostkeyalgorithms")
        if outline.is_whole and all(words[0].startswith(("+", "-")) for words in lists):
            return True
        likeness = self._likeness(settings.target)
        with self._turn(likeness):
            if likeness not in self._orders:
                self._orders[likeness] = self._sorts_algorithms(settings)
        if (sorts := self._orders[likeness]) is None:
            raise InputError("ssh did not show in which order it asks for host keys")
        return sorts

    def _sorts_algorithms(self, settings: Settings) -> bool | None:
        """ssh is made to talk to its stdin, and its log tells whether it sorted the list."""
        quiet = ["ProxyCommand=-", "ProxyUseFdpass=no", "ControlPath=none", "BatchMode=yes"]
        quiet += [f"{owner}KnownHostsFile={os.devnull}" for owner in ("User", "Global")]
        quiet += ["KnownHostsCommand=none"] if settings.option("knownhostscommand") else []
        is_direct = not (settings.option("proxycommand") or settings.option("proxyjump"))
        # With a proxy, `yes` would no longer apply, and other Host lines would match.
        if is_direct and settings.is_on("canonicalizehostname"):
            quiet.append("CanonicalizeHostname=always")
        options = [word for option in quiet for word in ("-o", option)]
        options += ["-N"] if settings.target in self._needs_no_command else []
        log = self._ask(settings.target, "-vvv", *options, given=b"SSH-2.0-sshart\r\n").stderr
        return "order_hostkeyalgs" in log if "SSH2_MSG_KEXINIT sent" in log else None

    def _key_types(self) -> frozenset[str]:
        with self._turn("key types"):
            return self._listed_key_types

    @cached_property
    def _listed_key_types(self) -> frozenset[str]:
        listed = run_program([self.program or "ssh", "-Q", "key"], self.seconds).stdout.split()
        return frozenset(listed) or Policy().key_types

    def _ask(self, target: Target, *options: str, given: bytes = b"") -> Run:
        command = [*self.command, "-T", *options]
        command += ["-p", str(target.port)] if target.port else []
        command += ["-l", target.user] if target.user else []
        return run_program(
            [*command, "--", target.host], self.seconds, given=given, may_prompt=True
        )


def _is_as_ssh_spells_it(host: str) -> bool:
    if address := as_address(host):
        return str(address) == host and "%" not in host and not host.startswith("::")
    return bool(re.fullmatch(r"[a-z][a-z0-9._-]*", host))


def release_in(said: str) -> tuple[int, int] | None:
    """The release that `ssh -V` or `ssh -v` names."""
    found = re.search(r"OpenSSH\D*(\d+)\.(\d+)", said)
    return (int(found[1]), int(found[2])) if found else None
