"""What ssh_config says about one target, from the output of `ssh -G`."""

from collections.abc import Mapping
from sys import intern
from typing import NamedTuple

from sshart.known_hosts.names import DEFAULT_PORT, as_address
from sshart.ssh_config.targets import Target
from sshart.text import ascii_lower
from sshart.trust.evidence import Identity


class Settings(NamedTuple):
    """The options that ssh would use for one target."""

    target: Target
    # The values by lower-case keyword. Empty if there is no ssh to ask, or if it failed.
    options: Mapping[str, str]
    # Why ssh gives up on this one target before it connects, if it does.
    failure: str = ""
    # The ssh_config files that ssh read.
    config_files: tuple[str, ...] = ()

    @classmethod
    def parse(cls, target: Target, output: str, config_files: tuple[str, ...]) -> "Settings":
        """Return the settings in the output of `ssh -G`, which has one `keyword value` a line."""
        fields = (line.partition(" ") for line in output.replace("\r\n", "\n").split("\n"))
        # A large fleet's settings are nearly all alike, so their strings are shared.
        options = {intern(name): intern(value) for name, _, value in fields}
        return cls(target, options, config_files=config_files)

    def option(self, keyword: str) -> str | None:
        """Return the value for a lower-case keyword, or None if it is unset or is `none`."""
        value = self.options.get(keyword, "none")
        return None if value.lower() == "none" else value

    def is_on(self, keyword: str) -> bool:
        """Whether the option with this lower-case keyword is on. ssh prints `yes` or `true`."""
        return self.options.get(keyword) in ("yes", "true")

    def names(self, keyword: str) -> tuple[str, ...]:
        """Return the items of a comma-separated option, such as `ciphers`, or () if it is unset."""
        return tuple(self.options[keyword].split(",")) if keyword in self.options else ()

    @property
    def hostname(self) -> str:
        """The name or address that ssh connects to. An IPv6 address may keep its typed case.

        If ssh gave no answer, it is the target's own host, with an IP address in its shortest form.
        """
        return self.options.get("hostname") or str(as_address(self.target.host) or self.target.host)

    @property
    def identity(self) -> Identity:
        """The host name, port and HostKeyAlias by which ssh looks the host up in known_hosts."""
        port = int(self.options.get("port") or self.target.port or DEFAULT_PORT)
        return Identity(ascii_lower(self.hostname), port, self.options.get("hostkeyalias"))

    @property
    def all_names(self) -> list[str]:
        """Every name that the host goes by, in the form that known_hosts has.

        The names that ssh looks up come first. Then come those by which a person may know the host:
        its HostName where a HostKeyAlias replaces that, the name as typed, and its name in an
        inventory.
        """
        identity = self.identity
        without_alias = identity._replace(alias=None)
        as_typed = Identity(ascii_lower(self.target.host), identity.port)
        names = [*identity.names, *without_alias.names, *as_typed.names]
        if self.target.name:
            names += Identity(ascii_lower(self.target.name), identity.port).names
        return list(dict.fromkeys(names))

    @property
    def gateway(self) -> str:
        """The host's jump host or proxy, in words for a message. Empty for a direct connection."""
        if jumps := self.option("proxyjump"):
            return f"the jump host {jumps}"
        # The command itself is not shown, because it may hold a password.
        return "the ProxyCommand" if self.option("proxycommand") else ""

    @property
    def proxy_tokens(self) -> dict[str, str]:
        """The value of each % token of ProxyCommand and ProxyJump, by the token's letter."""
        return {
            "h": self.hostname,
            "k": self.identity.alias or self.target.host,
            "n": self.target.host,
            "p": str(self.identity.port),
            "r": self.options.get("user", ""),
        }
