"""The ways to a server: its addresses, or a jump host or proxy, as ssh_config says."""

import errno
import os
import re
import shlex
import socket
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from queue import Empty, SimpleQueue
from typing import Any, NamedTuple, TypeAlias

from sshart.errors import InputError, ProgramError, os_cause
from sshart.keys.lines import next_field
from sshart.known_hosts.names import as_address
from sshart.remote.connection import Closed, Deadline, NotConnected, Stream, Unreachable
from sshart.remote.results import Outage
from sshart.ssh_config.arguments import as_words
from sshart.ssh_config.settings import Settings
from sshart.ssh_config.ssh import Ssh, port_and_user
from sshart.ssh_config.targets import Target
from sshart.ssh_config.words import fill_in
from sshart.system.programs import started
from sshart.text import from_bytes, printable, to_bytes

_FAMILIES = {"inet": socket.AF_INET, "inet6": socket.AF_INET6}
_NETWORK_HINT = "see to this machine's network first; the host itself may be fine"
# A connection that fails with one of these got as far as the host's own network.
_HOST_ERRORS = (errno.ECONNREFUSED, errno.ECONNRESET, errno.EHOSTUNREACH, errno.EHOSTDOWN)
# The last words of `ssh -W` when it has logged in, and the jump host finds nobody at the address.
# If an earlier hop of several says so, the later hop's own complaint follows.
_JUMP_HOST_FINDS_NOBODY = re.compile(
    r"open failed: connect failed: (Connection refused|Connection timed out|No route to host"
    r"|Name or service not known)\s+stdio forwarding failed\s*\Z"
)
# sshd holds each failed login against the address, and soon shuts out the user's own ssh too.
_JUMP_HOST_REFUSES_LOGIN = re.compile(
    r"Permission denied \(|Too many authentication failures|Not allowed at this time"
)
# A hop must be known already, and its ssh must write nothing. These outweigh ssh_config.
_FOR_EACH_HOP = (
    "-oStrictHostKeyChecking=yes",
    "-oUpdateHostKeys=no",
    "-oCheckHostIP=no",
    "-oControlMaster=no",
    # Only ssh's words tell a refused login, which is not tried again, from a host that is down.
    "-oLogLevel=INFO",
)
_MAX_HOPS = 8


class Address(NamedTuple):
    """One IP address of a server, reached directly."""

    family: socket.AddressFamily
    socket_address: tuple[Any, ...]
    # The local address to connect from (BindAddress).
    bind: str | None = None

    @property
    def ip(self) -> str:
        """The address as ssh spells it, with any scope."""
        flags = socket.NI_NUMERICHOST | socket.NI_NUMERICSERV
        return socket.getnameinfo(self.socket_address, flags)[0]

    def silence(self, cause: str) -> Unreachable:
        """The error for a server from which nothing came this way."""
        return Unreachable(cause, outage=Outage.HOST)

    @contextmanager
    def open(self, deadline: Deadline, share: float) -> Iterator[Stream]:
        """Connect within a share of the time left, so that other addresses get their turn."""
        with ExitStack() as stack:
            try:
                sock = stack.enter_context(socket.socket(self.family, socket.SOCK_STREAM))
                sock.settimeout(deadline.left() * share)
                if self.bind:
                    sock.bind((self.bind, 0))
                sock.connect(self.socket_address)
                # Nagle's algorithm would stall each handshake for 40 ms.
                sock.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            except TimeoutError:
                raise NotConnected(str(deadline.missed()), outage=Outage.HOST) from None
            except OSError as error:
                if error.errno in _HOST_ERRORS:
                    raise NotConnected(os_cause(error), outage=Outage.HOST) from None
                raise NotConnected(os_cause(error), _NETWORK_HINT, Outage.NETWORK) from None
            stream = Stream(sock, deadline)
            try:
                yield stream
            except Unreachable as error:
                if stream.bytes_received:
                    raise
                raise self.silence(str(error)) from None


class Proxy(NamedTuple):
    """A program that leads to the server: a ProxyCommand, or ssh to a jump host."""

    command: tuple[str, ...]
    # As `Settings.gateway` describes it.
    gateway: str
    # ProxyUseFdpass.
    passes_socket: bool = False

    def silence(self, cause: str) -> Unreachable:
        """The error for a server from which nothing came. The proxy may be at fault."""
        hint = f"see that {self.gateway} works; the host itself may be fine"
        return Unreachable(cause, hint, Outage.PROXY)

    @contextmanager
    def open(self, deadline: Deadline, share: float) -> Iterator[Stream]:
        """Start the program. A proxy is the only way to its server, so `share` does not apply."""
        if sys.platform == "win32":
            cause = "sshart cannot go through a proxy or a jump host on Windows"
            raise Unreachable(cause, outage=Outage.PROXY)
        with ExitStack() as stack:
            try:
                ours, theirs = map(stack.enter_context, socket.socketpair())
                log = stack.enter_context(tempfile.TemporaryFile())
                end = theirs.fileno()
                child = stack.enter_context(
                    started(self.command, may_prompt=True, stdin=end, stdout=end, stderr=log)
                )
            except (OSError, ProgramError) as error:
                raise self.silence(f"the proxy could not be started: {error}") from None
            theirs.close()
            stream = None
            try:
                with _passed_socket(ours, deadline) if self.passes_socket else ours as sock:
                    stream = Stream(sock, deadline)
                    yield stream
            except Unreachable as error:
                said = ""
                if isinstance(error, Closed):
                    with suppress(subprocess.TimeoutExpired):
                        child.process.wait(0.2)
                    log.seek(0)
                    said = from_bytes(log.read(4096)).strip()
                has_answered = stream is not None and stream.bytes_received > 0
                raise self._explained(error, said, has_answered) from None

    def _explained(self, error: Unreachable, said: str, has_answered: bool) -> Unreachable:
        """`said` is what the program wrote to stderr before it closed the connection."""
        # A shell repeats a word that it cannot run, such as `PASSWORD=hunter2`.
        said = re.sub(r"(?<=\w=)\S+", "...", said)
        last_lines = printable("; ".join(said.splitlines()[-2:]))
        cause = f"the proxy failed: {last_lines}" if said else str(error)
        if has_answered:
            return Unreachable(cause) if said else error
        if nobody := _JUMP_HOST_FINDS_NOBODY.search(said):
            cause = f"{self.gateway} cannot connect to it: {nobody[1].lower()}"
            return Unreachable(cause, outage=Outage.HOST)
        if "Host key verification failed" in said:
            hint = (
                f"ssh does not trust the key of {self.gateway}; run `sshart trust` on that host "
                "first. As with ssh, only the files of ssh_config count for a hop"
            )
            return Unreachable(cause, hint, Outage.PROXY, is_final=True)
        if _JUMP_HOST_REFUSES_LOGIN.search(said):
            hint = f"see that ssh can log in to {self.gateway}; it was not tried again"
            return Unreachable(cause, hint, Outage.PROXY, is_final=True)
        return self.silence(cause)


Route: TypeAlias = Address | Proxy


def routes(settings: Settings, ssh: Ssh, deadline: Deadline) -> Sequence[Route]:
    """The ways to the server, in the order in which ssh would try them."""
    port = settings.identity.port
    if jumps := settings.option("proxyjump"):
        to_hops = ssh.for_jump_hosts(settings.target)
        command = _jump_command(to_hops, _filled_in(jumps, settings), settings)
        return [Proxy(tuple(command), settings.gateway)]
    if settings.option("proxycommand"):
        command = [os.environ.get("SHELL") or "/bin/sh", "-c", "exec " + _proxy_command(settings)]
        return [Proxy(tuple(command), settings.gateway, settings.is_on("proxyusefdpass"))]
    family = _FAMILIES.get(settings.options.get("addressfamily", ""), socket.AF_UNSPEC)
    bind = settings.option("bindaddress")
    addresses = _resolve(settings.hostname, port, family, deadline)
    return [address._replace(bind=bind) for address in dict.fromkeys(addresses)]


def _passed_socket(channel: socket.socket, deadline: Deadline) -> socket.socket:
    """Under ProxyUseFdpass, the proxy hands over a connected socket."""
    if sys.platform == "win32":
        raise Unreachable("Windows has no ProxyUseFdpass")
    channel.settimeout(deadline.left())
    try:
        _, descriptors, _, _ = socket.recv_fds(channel, 1, 1)
    except TimeoutError:
        raise deadline.missed() from None
    if not descriptors:
        raise Closed
    return socket.socket(fileno=descriptors[0])


def _filled_in(command: str, settings: Settings) -> str:
    try:
        return fill_in(command, settings.proxy_tokens)
    except InputError as error:
        hint = "mend ProxyCommand or ProxyJump in ssh_config"
        raise Unreachable(f"ssh gives up on its proxy: {error}", hint, Outage.PROXY) from None


def _jump_command(ssh: Ssh, jumps: str, destination: Settings, depth: int = 0) -> list[str]:
    """The ssh that logs in to the last of the jump hosts, and connects on from there.

    ssh hands no -o option on to the ssh that it starts for an earlier hop, so each of those is
    spelt out here as a ProxyCommand.
    """
    if depth == _MAX_HOPS:
        raise Unreachable("the jump hosts lead in a circle", "mend ProxyJump", Outage.PROXY)
    earlier, _, last = jumps.rpartition(",")
    hop = ssh.settings(_jump_target(last))
    own_jumps = earlier or _filled_in(hop.option("proxyjump") or "", hop)
    proxy = ""
    if own_jumps:
        proxy = shlex.join(_jump_command(ssh, own_jumps, hop, depth + 1))
    elif hop.option("proxycommand"):
        proxy = _proxy_command(hop)
    command = [*ssh.command, *_FOR_EACH_HOP]
    if proxy:
        command += ["-o", "ProxyCommand=" + proxy.replace("%", "%%")]
    forward = f"[{destination.hostname}]:{destination.identity.port}"
    return [*command, "-W", forward, *as_words(port_and_user(hop.target)), "--", hop.target.host]


def _jump_target(text: str) -> Target:
    """From `[ssh://][user@]host[:port]`, as `ssh -G` prints it."""
    parts = re.fullmatch(r"(?:ssh://)?(?:(.*)@)?\[?(.*?)\]?(?::([0-9]+))?", text)
    assert parts is not None
    user, host, port = parts.groups()
    return Target(host, int(port) if port else None, user)


def _proxy_command(settings: Settings) -> str:
    """The host's ProxyCommand. One that starts with ssh is a hop too."""
    command = _filled_in(settings.option("proxycommand") or "", settings)
    program, rest = next_field(command)
    if os.path.basename(program) == "ssh":
        # Ansible's manual has `ssh -W %h:%p -q bastion`, and -q would outweigh the log level.
        # Without -W, a -q may be that of a remote `nc`.
        if "-W" in rest:
            rest = re.sub(r"(?<!\S)-q(?!\S)", "", rest)
        return f"{program} {shlex.join(_FOR_EACH_HOP)} {rest}"
    return command


def _resolve(host: str, port: int, family: int, deadline: Deadline) -> list[Address]:
    answers: SimpleQueue[list[Address] | OSError] = SimpleQueue()

    def ask() -> None:
        try:
            # As bytes, since Python would turn a full-width name into another, and ssh does not.
            found = socket.getaddrinfo(to_bytes(host), port, family, socket.SOCK_STREAM)
            answers.put([Address(kind, place) for kind, _, _, _, place in found])
        except OSError as error:
            answers.put(error)

    if as_address(host):
        ask()
    else:
        # getaddrinfo has no time limit, so its thread is abandoned if it outlasts the deadline.
        threading.Thread(target=ask, daemon=True).start()
    try:
        answer = answers.get(timeout=deadline.left())
    except Empty:
        cause = f"cannot resolve the name in {deadline.seconds:g} s"
        raise Unreachable(cause, _NETWORK_HINT, Outage.NETWORK) from None
    if isinstance(answer, list):
        return answer
    cause = f"cannot resolve the name: {os_cause(answer)}"
    if answer.errno == socket.EAI_NONAME:
        raise Unreachable(cause, outage=Outage.HOST)
    raise Unreachable(cause, _NETWORK_HINT, Outage.NETWORK)
