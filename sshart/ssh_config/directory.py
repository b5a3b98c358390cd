"""The hosts of ssh_config and of an inventory, and the names that they have in known_hosts.

ssh "files" a host under the name that it looks up in known_hosts. Given `Host web` with
`HostName 10.0.0.5` and `Port 2222`, it files web under `[10.0.0.5]:2222`.
"""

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
        """`inventory` has the hosts that the user listed, and any words from `--guess`."""
        self._ssh = ssh
        self._inventory = inventory

    @cached_property
    def outline(self) -> Outline:
        """The lines of the ssh_config files that ssh reads. There are none under `-F none`."""
        if self._ssh.config == "none":
            return Outline(())
        # The run of `ssh -G` for a made-up host has logged which files ssh reads.
        return self._ssh.outline(self._ssh.default_settings)

    @cached_property
    def inventory(self) -> list[Settings]:
        """The settings of each host of the inventory."""
        return self.resolve(self._inventory.targets)

    @cached_property
    def configured(self) -> dict[Target, Sequence[str]]:
        """Each host on a Host line of ssh_config, with the known_hosts names that it may have.

        The true names are among them, but so may others be. They are worked out from the text of
        ssh_config where that is possible, which saves a run of ssh for each host.
        """
        guesses = {target: self.outline.guess_names(target.host) for target in self.outline.hosts}
        names_by_host: dict[Target, Sequence[str]] = {
            target: names or () for target, names in guesses.items()
        }
        only_ssh_can_tell = [target for target, names in guesses.items() if names is None]
        for settings in self.resolve(only_ssh_can_tell):
            names_by_host[settings.target] = settings.all_names
        return names_by_host

    def filed_as(self, names: Iterable[str]) -> list[Settings]:
        """Return the settings of the hosts that are behind these known_hosts names.

        Given `Host web` with `HostName 10.0.0.5`, the name `10.0.0.5` gives the settings of web. A
        name that belongs to no host of ssh_config is itself taken as the target. Patterns and
        hashed names give nothing.
        """
        wanted = dict.fromkeys(names)
        # The text of ssh_config narrows the hosts down, and ssh then confirms each one.
        likely = [
            target
            for target, possible_names in self.configured.items()
            if not wanted.keys().isdisjoint(possible_names)
        ]
        found = [settings for settings in self.resolve(likely) if settings.identity.name in wanted]
        other_names = wanted.keys() - {settings.identity.name for settings in found}
        hosts_and_ports = sorted(map(split_name, other_names))
        as_targets = [Target(host, port) for host, port in hosts_and_ports if is_host(host)]
        return found + self.resolve(as_targets)

    def pairs_filed_as(self, names: Collection[str]) -> Iterator[tuple[str, Settings]]:
        """Yield each known_hosts name with the settings of each host that is behind it.

        Unlike in filed_as(), the settings always lead to the name. Given `Host web` with
        `HostName 10.0.0.5`, a known_hosts line for `web` is not about 10.0.0.5, so that name comes
        with settings whose HostName is `web`.
        """
        for settings in self.filed_as(names):
            target = settings.target
            if settings.identity.name in names and target in self.configured:
                yield settings.identity.name, settings
            else:
                # The target was made from the name, so HostName and HostKeyAlias must not apply.
                name = lookup_name(target.host, target.port or DEFAULT_PORT)
                yield name, as_filed(self._ssh, target)

    def resolve(self, targets: Sequence[Target]) -> list[Settings]:
        """Return each target's settings, in order. ssh is asked about several targets at once."""
        self._ssh.expect(targets)
        if len(targets) > 1:
            # This fills Ssh's cache. `ssh -G` waits for no server, so the CPUs set the limit.
            list(concurrently(self._ssh.settings, targets, 2 * (os.cpu_count() or 1)))
        return list(map(self._ssh.settings, targets))

    @cached_property
    def names(self) -> list[str]:
        """Every known_hosts name that a host of ssh_config or of the inventory may have.

        These are the names to try on hashed lines. The list may have repeats.
        """
        # The values of the HostKeyAlias lines.
        names = list(self.outline.aliases)
        for possible_names in self.configured.values():
            names += possible_names
        for settings in self.inventory:
            names += settings.all_names
            # The names that the target would have with no ssh_config.
            names += Settings(settings.target, {}).identity.names
        return names

    def with_other_ports(self, names: Sequence[str]) -> list[str]:
        """Return the names, their bare forms, and any other port that is known for those hosts.

        ssh falls back on the lines of `web` for `[web]:2222`, so the two belong together.
        """
        hosts = dict.fromkeys(split_name(name)[0] for name in names)
        if not hosts:
            return []
        known_names = (*self.names, *self.guessed_names)
        on_any_port = [name for name in known_names if split_name(name)[0] in hosts]
        return list(dict.fromkeys([*names, *hosts, *on_any_port]))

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
                # Where only ssh could tell the names, the word itself is tried. A port that came
                # with the word replaces any from ssh_config.
                for name in self.outline.guess_names(host) or [host]:
                    names.append(lookup_name(split_name(name)[0], port) if port else name)
        return names


def as_filed(ssh: Ssh, target: Target) -> Settings:
    """Return the settings for a target that was made from a name in known_hosts.

    Such a name is already the result of HostName and HostKeyAlias, so those two options are not
    applied to it again. The rest of ssh_config, such as ProxyJump, still applies.
    """
    settings = ssh.settings(target)
    options = {key: value for key, value in settings.options.items() if key != "hostkeyalias"}
    # Empty options mean that ssh gave no answer, so they must stay empty.
    if options:
        options["hostname"] = target.host
    return settings._replace(options=options)
