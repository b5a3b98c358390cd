"""Gathering the Evidence on which a host's key is judged.

Beside the known_hosts files, ssh goes by its options and release, RevokedHostKeys, the output of
KnownHostsCommand, and the clock.
"""

import os
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import cast

from sshart.errors import InputError, ProgramError
from sshart.fingerprint import HashName
from sshart.keys.key import PublicKey
from sshart.keys.lines import REVOCATION_LIST_MAGIC
from sshart.known_hosts.collection import KnownHosts
from sshart.ssh_config.paths import client_tokens
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.words import fill_in, split_words
from sshart.system.files import read_text
from sshart.system.programs import run_program
from sshart.trust.evidence import Evidence, Identity, Policy, RevocationList
from sshart.trust.judge import address_name, skips_the_files

_COMMAND = "KnownHostsCommand"
# The releases that added tokens to ProxyCommand. An older ssh gives up at such a token.
_NEWER_PROXY_TOKENS = {"%n": (8, 1), "%k": (8, 4)}


class _NoAnswer(Exception):
    """A program gave no answer in time, so sshart does not know what ssh would learn from it."""


class RevocationLists:
    """A run's RevokedHostKeys files, each read once."""

    def __init__(self, ssh: Ssh) -> None:
        self._seconds = ssh.seconds
        self._parse_once = cache(self._parse)

    def about(self, key: PublicKey, path: str, policy: Policy) -> RevocationList:
        """Return what the RevokedHostKeys file at `path` revokes, for judging `key`.

        A text file gives all its keys. A binary list (a KRL) is asked only about `key`, so the
        result has that key or none.
        """
        # Parsing gives None for a KRL.
        return self._parse_once(path, policy.key_types) or self._ask_keygen(key, path)

    def _parse(self, path: str, key_types: frozenset[str]) -> RevocationList | None:
        """Return the keys of a RevokedHostKeys text file, or None if it is a binary list (a KRL).

        `key_types` are the types that the installed ssh can read. An unreadable file gives a list
        with a `fault`, since ssh then refuses every key.
        """
        try:
            text = read_text(Path(path), raw=True)
        except InputError as error:
            return RevocationList(path, fault=str(error))
        if text.startswith(REVOCATION_LIST_MAGIC + "\n"):
            return None
        return RevocationList.parse(path, text, Policy(key_types=key_types))

    def _ask_keygen(self, key: PublicKey, path: str) -> RevocationList:
        """Ask `ssh-keygen -Q` whether a binary revocation list (a KRL) revokes the key.

        The result has that key if it does, no key if it does not, and a `fault` if ssh-keygen
        cannot read the file. Raises _NoAnswer if ssh-keygen had to be stopped.
        """
        with tempfile.TemporaryDirectory() as folder:
            key_file = Path(folder, "key.pub")
            key_file.write_text(f"{key}\n")
            answer = run_program(["ssh-keygen", "-Q", "-f", path, str(key_file)], self._seconds)
        if answer.stopped:
            raise _NoAnswer(f"ssh-keygen -Q {answer.stopped}")
        if answer.status == 0:
            return RevocationList(path)
        if answer.status == 1:
            return RevocationList(path, frozenset([key.blob]))
        return RevocationList(path, fault=f"{path}: ssh-keygen cannot read this revocation list")


class HostEvidence:
    """The evidence on one host. Its KnownHostsCommand is run as ssh would run it."""

    def __init__(
        self,
        ssh: Ssh,
        lists: RevocationLists,
        settings: Settings,
        known: KnownHosts,
        *,
        has_command: bool,
    ) -> None:
        """Gather the evidence that is known before the server has shown a key.

        `known` has the entries of the host's known_hosts files. Without `has_command`,
        KnownHostsCommand is ignored, as when `--known-hosts` names files that ssh does not read.
        """
        self.settings = settings
        self.ssh = ssh
        self._lists = lists
        template = settings.option(_COMMAND.lower()) if has_command else None
        self._command = split_words(template or "") or []
        self._paths = ssh.paths(settings)
        # The gap says what sshart cannot find out. Any gap makes the verdict "cannot tell".
        gap, policy = self._paths.why_unsure, Policy()
        if settings.option("bindinterface"):
            gap = "sshart cannot connect from the address of BindInterface, as ssh would"
        # An ssh that is older than one of the proxy's tokens gives up at that token.
        proxy = settings.option("proxycommand") or settings.option("proxyjump") or ""
        for token, since in _NEWER_PROXY_TOKENS.items():
            if ssh.release < since and token in proxy.replace("%%", ""):
                gap = f"this ssh is too old for the {token} in the host's proxy"
        try:
            policy = ssh.policy(settings)
        except (InputError, OSError) as error:
            gap = str(error)
        # The evidence that depends neither on the server's key nor on KnownHostsCommand.
        self._base = Evidence(known, time.time(), policy, gap=gap)
        self._for_order: Evidence | None = None
        self._for_keys: dict[tuple[PublicKey, Identity], Evidence] = {}

    @property
    def program(self) -> str:
        """The program that KnownHostsCommand names, or an empty string if there is none.

        The arguments are left out, so that this can be printed: they may hold secrets.
        """
        return self._command[0] if self._command else ""

    @property
    def runs_program(self) -> bool:
        """Whether ssh would run the program of KnownHostsCommand.

        ssh goes on without it if the program is missing, or is not given by an absolute path.
        """
        return os.path.isabs(self.program) and os.path.exists(self.program)

    @property
    def for_order(self) -> Evidence:
        """The evidence that ssh has when it chooses which types of host key to ask for first."""
        # Before Python 3.12, a cached_property has one lock for all instances. Every host would
        # then wait for the slowest KnownHostsCommand.
        if self._for_order is None:
            self._for_order = self._gather_for_order()
        return self._for_order

    def for_key(self, key: PublicKey, identity: Identity) -> Evidence:
        """Return the evidence that ssh has when it judges this key, which the server has shown.

        It is cached, since gathering it may run KnownHostsCommand and ssh-keygen.
        """
        if (key, identity) not in self._for_keys:
            self._for_keys[key, identity] = self._gather_for_key(key, identity)
        return self._for_keys[key, identity]

    def _gather_for_order(self) -> Evidence:
        """Return the evidence by which ssh orders the host key algorithms that it asks for.

        ssh puts the types of the host's known keys first, and runs KnownHostsCommand with the
        reason ORDER to learn of more keys. It does neither if HostKeyAlgorithms fixes the order.
        """
        identity, policy = self.settings.identity, self._base.policy
        if not policy.asks_for_pinned_first:
            return self._base
        # Before 9.6, the command is asked about the host without its port or alias.
        asked = identity.name if policy.release >= (9, 6) else identity.host
        evidence = self._with_command(self._base, asked, "ORDER", None)
        # None if there is no command, or if it failed or gave no answer.
        printed = evidence.commanded.get(asked)
        if printed is None:
            return evidence
        # What was printed for `web` must count for `[web]:2222`, so those lines get the host `*`.
        lines = KnownHosts(entries=[entry._replace(hosts="*") for entry in printed.lookup(asked)])
        return evidence._replace(commanded={identity.name: lines})

    def _gather_for_key(self, key: PublicKey, identity: Identity) -> Evidence:
        """Return the evidence for judging a key, with RevokedHostKeys and KnownHostsCommand added.

        As in ssh, the command is run for the host's name and, under CheckHostIP, again for its
        address. What could not be found out is given in the `gap`, for a verdict of "cannot tell".
        """
        policy = self._base.policy
        try:
            lists = tuple(self._lists.about(key, path, policy) for path in self._paths.revoked)
        except (_NoAnswer, ProgramError, OSError) as error:
            return self._base._replace(gap=f"RevokedHostKeys could not be checked: {error}")
        evidence = self._base._replace(revoked=lists)
        # ssh runs no command for a host that NoHostAuthenticationForLocalhost covers.
        if not skips_the_files(identity, policy):
            evidence = self._with_command(evidence, identity.name, "HOSTNAME", key)
            address = address_name(key, identity, policy)
            # An obstacle is a failure of the first run, at which ssh has given up.
            if address and not evidence.obstacle:
                evidence = self._with_command(evidence, address, "ADDRESS", key)
        # ssh runs the command before it connects too, to order the key types. If that run left a
        # gap, it may not have asked for this key at all.
        return evidence._replace(gap=self.for_order.gap or evidence.gap)

    def _with_command(
        self, evidence: Evidence, name: str, reason: str, key: PublicKey | None
    ) -> Evidence:
        """Return the evidence with the lines that KnownHostsCommand, if any, prints for the name.

        `reason` is the command's %I: ORDER, HOSTNAME or ADDRESS. A command that fails becomes an
        `obstacle`, since ssh then gives up. A command that gives no answer becomes a `gap`, since
        sshart then cannot tell what ssh would do.
        """
        if not self._command:
            return evidence
        try:
            printed = {name: self._run(name, reason, key)}
        except (_NoAnswer, OSError) as error:
            return evidence._replace(gap=f"{_COMMAND} {error}")
        except InputError as error:
            return evidence._replace(obstacle=f"{_COMMAND} failed: {error}")
        # The lines for the address are kept apart, since it may be spelt just like the name.
        if reason == "ADDRESS":
            return evidence._replace(commanded_for_address=printed)
        return evidence._replace(commanded=printed)

    def _run(self, name: str, reason: str, key: PublicKey | None) -> KnownHosts:
        """Run KnownHostsCommand, and return the entries that it prints (load_hostkeys_command).

        `name`, `reason` and `key` fill in the command's tokens. Raises InputError where ssh would
        give up, which is for an unknown token or variable, or a status other than 0. Raises
        _NoAnswer if the program had to be stopped.
        """
        hash = cast(HashName, self.settings.options["fingerprinthash"])
        tokens = client_tokens(self.settings, self.ssh.release) | {
            "H": name,
            "I": reason,
            "t": key.name if key else "NONE",
            "f": str(key.fingerprint(hash)) if key else "NONE",
            "K": str(key).split()[1] if key else "NONE",
        }
        arguments = [fill_in(word, tokens, variables=True) for word in self._command[1:]]
        # ssh goes on without a program that is missing, or has no absolute path.
        if not self.runs_program:
            return KnownHosts()
        answer = run_program([self.program, *arguments], self.ssh.seconds, may_prompt=True)
        if answer.stopped:
            raise _NoAnswer(answer.stopped)
        if answer.status:
            raise InputError(f"its status was {answer.status}")
        return KnownHosts({_COMMAND: answer.stdout})
