"""The injected client and the real ssh, on the same generated files and the same real servers."""

import os
import socket
from collections import Counter
from random import Random

import paramiko

from tests.support import write
from tests.support.openssh import ssh_verdict
from tests.support.servers import config_for
from tests.verify.test_check_against_ssh import CERTIFICATES, HOST, random_line

FILES = int(os.environ.get("SSHART_RANDOM_FILES", 60))
KEX = {"KexAlgorithms": "curve25519-sha256@libssh.org"}


class ReachedLogin(Exception):
    pass


class Client(paramiko.SSHClient):
    def _auth(self, *_):
        raise ReachedLogin


def outcome(server, port):
    """What a client makes of the server."""
    with Client() as client, socket.create_connection(("127.0.0.1", server.port)) as connection:
        try:
            client.connect(HOST, port, sock=connection)
        except ReachedLogin:
            return "trusted"
        except paramiko.SSHException as error:
            return "unknown" if "not found in known_hosts" in str(error) else "refused"


def test_generated_files(keyring, servers, inject, tmp_path):
    own, authority = [keyring(), keyring("ecdsa"), keyring("rsa")], keyring(name="ca")
    served = [own, own[:1], own[1:]]
    # Releases of ssh agree on these certificates.
    for kind in ("good", "expired", "for another name"):
        served.append([keyring.certified(own[0], authority, *CERTIFICATES[kind]), own[2]])
    commands = [servers.sshd_command(*pairs, **KEX) for pairs in served]
    listening = [servers.inetd(*command) for command in commands]
    keys = [pair.public for pair in (*own, own[0], keyring(name="old"), keyring("rsa", "old"))]
    seen = Counter()
    for seed in range(FILES):
        random = Random(seed)
        server, port = random.randrange(len(served)), random.choice([22, 22, 2222])
        names = [HOST if port == 22 else f"[{HOST}]:{port}"] * 4 + [HOST]
        count = random.randint(1, 5)
        lines = [random_line(random, names, keys, authority.public) for _ in range(count)]
        inject(known := write(tmp_path / "known", *lines))
        ours = outcome(listening[server], port)
        theirs = ssh_verdict(config_for(tmp_path, commands[server], known, f"Port {port}"), HOST)
        assert (ours == "trusted") == (theirs == "trusted"), (seed, ours, theirs, lines)
        if theirs in ("changed", "revoked"):
            assert ours == "refused", (seed, theirs, lines)
        seen[ours] += 1
    assert min(seen[each] for each in ("trusted", "unknown", "refused")) >= FILES // 15
