"""The hosts that the user knows, and the known_hosts names under which ssh files them."""

import os
from collections.abc import Collection, Iterable, Iterator, Sequence
from functools import cached_property

from sshart.known_hosts.names import DEFAULT_PORT, lookup_name, split_name
from sshart.ssh_config.host_list import HostList
from sshart.ssh_config.outline import Outline
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.targets import Target, is_host
from sshart.system.threads import concurrently


class HostDirectory:
    """The hosts that the user knows: an inventory's, and ssh_config's. Each is read on demand."""

    def __init__(self, ssh: Ssh, inventory: HostList) -> None:
        self._ssh = ssh
        self._inventory = inventory

    @cached_property
    def outline(self) -> Outline:
        """The lines of the user's ssh_config."""
        if self._ssh.config == "none":
            return Outline(())
        return self._ssh.outline(self._ssh.default_settings)

    @cached_property
    def inventory(self) -> list[Settings]:
        """The settings of each host of the inventory."""
        return self.resolve(self._inventory.targets)

    @cached_property
    def configured(self) -> dict[Target, Sequence[str]]:
        """Each host of ssh_config, with names that include those under which ssh files it."""
        guesses = {target: self.outline.guess_names(target.host) for target in self.outline.hosts}
        asked = self.resolve([target for target, names in guesses.items() if names is None])
        return {t: names or () for t, names in guesses.items()} | {
            s.target: s.all_names for s in asked
        }

    def filed_as(self, names: Iterable[str]) -> list[Settings]:
        """The hosts of ssh_config that ssh files under these names, and else the names' own."""
        wanted = dict.fromkeys(names)
        likely = [
            t for t, guesses in self.configured.items() if not wanted.keys().isdisjoint(guesses)
        ]
        found = [settings for settings in self.resolve(likely) if settings.identity.name in wanted]
        others = map(split_name, wanted.keys() - {settings.identity.name for settings in found})
        return found + self.resolve([Target(*name) for name in sorted(others) if is_host(name[0])])

    def pairs_filed_as(self, names: Collection[str]) -> Iterator[tuple[str, Settings]]:
        """Each of those hosts with its name, even where ssh_config leads that name elsewhere."""
        for settings in self.filed_as(names):
            target = settings.target
            if settings.identity.name in names and target in self.configured:
                yield settings.identity.name, settings
            else:
                yield (
                    lookup_name(target.host, target.port or DEFAULT_PORT),
                    as_filed(self._ssh, target),
                )

    def resolve(self, targets: Sequence[Target]) -> list[Settings]:
        """Each target's settings. ssh is asked about several at once."""
        self._ssh.expect(targets)
        if len(targets) > 1:
            list(concurrently(self._ssh.settings, targets, 2 * (os.cpu_count() or 1)))
        return list(map(self._ssh.settings, targets))

    @cached_property
    def names(self) -> list[str]:
        """Every name under which ssh may file one of these hosts."""
        names = list(self.outline.aliases)
        for guesses in self.configured.values():
            names += guesses
        for settings in self.inventory:
            names += settings.all_names
            names += Settings(settings.target, {}).identity.names
        return names

    def with_other_ports(self, names: Sequence[str]) -> list[str]:
        """Return the names, their bare forms, and any other port that is known for those hosts.

        ssh falls back on the lines of `web` for `[web]:2222`, so the two belong together.
        """
        hosts = dict.fromkeys(split_name(name)[0] for name in names)
        if not hosts:
            return []
        ports = [n for n in (*self.names, *self.guessed_names) if split_name(n)[0] in hosts]
        return list(dict.fromkeys([*names, *hosts, *ports]))

    @cached_property
    def guessed_names(self) -> list[str]:
        """The names under which ssh may have filed the hosts of `--guess`.

        They come from the text of ssh_config, and ssh is not asked: `Match exec` and
        `CanonicalizeHostname` would hand each word of a shell's history to a program or a resolver.
        """
        names = []
        for targets in self._inventory.guesses.values():
            for target in targets:
                host, port = target.host, target.port
                for name in self.outline.guess_names(host) or [host]:
                    names.append(lookup_name(split_name(name)[0], port) if port else name)
        return names


def as_filed(ssh: Ssh, target: Target) -> Settings:
    """A name in known_hosts is already resolved, so ssh_config adds only the way there."""
    settings = ssh.settings(target)
    options = {key: value for key, value in settings.options.items() if key != "hostkeyalias"}
    return settings._replace(options={**options, "hostname": target.host} if options else {})
