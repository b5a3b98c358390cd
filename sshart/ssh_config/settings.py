"""What ssh_config says about one target, from the output of `ssh -G`."""

import os
import re
from collections.abc import Mapping
from sys import intern
from typing import NamedTuple

from sshart.keys.types import ECDSA, ECDSA_SK, ED25519, ED25519_SK, certificate_name
from sshart.known_hosts.load import DEFAULT_GLOBAL_FILES, DEFAULT_USER_FILES
from sshart.known_hosts.names import DEFAULT_PORT
from sshart.ssh_config.targets import Target, as_address
from sshart.text import ascii_lower
from sshart.trust.judge import Identity

_PLAIN_ALGORITHMS = (
    *(key_type.name for key_type in (ED25519, *ECDSA.values(), ED25519_SK, ECDSA_SK)),
    "rsa-sha2-512",
    "rsa-sha2-256",
)
DEFAULT_HOST_KEY_ALGORITHMS = (*map(certificate_name, _PLAIN_ALGORITHMS), *_PLAIN_ALGORITHMS)


class Settings(NamedTuple):
    target: Target
    # By lower-case keyword. Empty where there is no ssh to ask.
    options: Mapping[str, str]
    # Why ssh gives up on this one target before it connects, if it does.
    failure: str = ""

    @classmethod
    def parse(cls, target: Target, output: str) -> "Settings":
        fields = (line.partition(" ") for line in output.replace("\r\n", "\n").split("\n"))
        # A large fleet's settings are nearly all alike, so their strings are shared.
        return cls(target, {intern(name): intern(value) for name, _, value in fields})

    def option(self, keyword: str) -> str | None:
        value = self.options.get(keyword, "none")
        return None if value.lower() == "none" else value

    def is_on(self, keyword: str) -> bool:
        return self.options.get(keyword) in ("yes", "true")

    def names(self, keyword: str) -> tuple[str, ...]:
        return tuple(self.options[keyword].split(",")) if keyword in self.options else ()

    @property
    def identity(self) -> Identity:
        host = self.options.get("hostname") or ascii_lower(
            str(as_address(self.target.host) or self.target.host)
        )
        port = int(self.options.get("port") or self.target.port or DEFAULT_PORT)
        return Identity(host, port, self.options.get("hostkeyalias"))

    @property
    def host_key_algorithms(self) -> tuple[str, ...]:
        return self.names("hostkeyalgorithms") or DEFAULT_HOST_KEY_ALGORITHMS

    @property
    def user_files(self) -> tuple[str, ...]:
        return self.paths("userknownhostsfile", DEFAULT_USER_FILES)

    @property
    def known_hosts_files(self) -> tuple[str, ...]:
        return self.user_files + self.paths("globalknownhostsfile", DEFAULT_GLOBAL_FILES)

    def paths(self, keyword: str, default: tuple[str, ...] = ()) -> tuple[str, ...]:
        paths = _split_paths(self.option(keyword) or "") if self.options else default
        return tuple(map(os.path.expanduser, paths))

    def expand(self, text: str, **extra: str) -> str:
        """Fill in the %h, %p and other tokens of a command in ssh_config."""
        identity = self.identity
        tokens = {
            "%": "%",
            "h": identity.host,
            "k": identity.alias or self.target.host,
            "n": self.target.host,
            "p": str(identity.port),
            "r": self.options.get("user", ""),
            **extra,
        }
        return re.sub("%(.)", lambda token: tokens.get(token[1], token[0]), text)


def _split_paths(value: str) -> tuple[str, ...]:
    """`ssh -G` joins paths with spaces and no quotes, and a path may hold spaces itself."""
    paths: list[str] = []
    for word in value.split(" ") if value else ():
        is_new = not paths or re.match(r"[/~]|[A-Za-z]:[/\\]", word)
        if is_new or (os.path.isfile(paths[-1]) and not os.path.exists(f"{paths[-1]} {word}")):
            paths.append(word)
        else:
            paths[-1] += " " + word
    return tuple(paths)
