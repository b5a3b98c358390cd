"""Asking the ssh and ssh-keygen on PATH about one test. sshart only plays the server."""

import os
import re
import socket
import subprocess
import tempfile
import threading
from base64 import b64decode
from datetime import UTC, datetime
from functools import cache
from pathlib import Path

from vectors.blobs import CERTIFICATE, FOREVER
from vectors.seeded import seeded_signer

from sshart import client_scenarios
from sshart.golden.clients.offers import OfferedKey, ServerOffers
from sshart.golden.clients.server import serve_connection
from sshart.golden.clients.trace import ClientTrace

# With ProxyCommand=-, ssh speaks on stdin and stdout. So it resolves no name and dials no port.
SSH = (
    "ssh -F none -o ProxyCommand=- -o GlobalKnownHostsFile=/dev/null -o UserKnownHostsFile=file "
    "-o BatchMode=yes -o KexAlgorithms=curve25519-sha256 -o IdentityAgent=none -l test -vvv"
)
# The first that ssh says counts: it may call a CA revoked, and then accept the pinned key.
REASONS = {
    "known": r"(?s)(is known and matches|found matching key w/out port).*Permission denied",
    "revoked": "was revoked and you have requested strict checking",
    "changed": "has changed and you have requested strict checking",
    "unknown": "is known for .* and you have requested strict checking",
    "signature": "incorrect signature|error in libcrypto",
    "algorithm": "Invalid key length|invalid certificate signing key|65535: invalid format",
}
UNKNOWN_DATA = re.compile(r"UNKNOWN OPTION: (\w+) \(len \d+\)")


def keygen(line, *arguments):
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "file").write_bytes(line.encode() + b"\n")
        environment = os.environ | {"LC_ALL": "C.UTF-8", "TZ": "UTC"}
        command = ["ssh-keygen", *arguments, "-f", "file"]
        run = subprocess.run(command, cwd=folder, env=environment, capture_output=True, timeout=60)
    return run.stdout.decode(errors="replace") if run.returncode == 0 else ""


def heading(listing):
    """Return the bits, fingerprint and type in the first line of `ssh-keygen -l`."""
    return re.match(r"(\d+) (\S+) .*\((\S+)\)\n", listing).groups()


def ask_about_key(case):
    line = case.given["line"]
    listing = keygen(line, "-l", "-E", "md5")
    if not listing:
        return {"valid": False, "reason": "policy" if case.claim != "malformed" else "malformed"}
    bits, md5, type = heading(listing)
    answer = {"valid": True, "type": type, "bits": int(bits), "md5": md5}
    answer["sha256"] = heading(keygen(line, "-l"))[1]
    # Where there is no comment, ssh-keygen lists the options or a note in its place.
    comment = listing.split(" ", 2)[2].removesuffix(f" ({type})\n")
    if line.removesuffix("\r").endswith((f" {comment}", f"\t{comment}")):
        answer["key_comment"] = comment
    # -L takes no options before the key, and fails on an option's data that it cannot read.
    if type.endswith("-CERT") and (text := keygen(line.removeprefix("no-pty "), "-L")):
        answer["certificate"] = certificate_fields(text)
    return answer


def certificate_fields(text):
    """Return the fields that `ssh-keygen -L` has printed."""

    def field(pattern):
        return re.search(rf"(?m)^ {{8}}{pattern}$", text).groups()

    def listed(title):
        rows = re.search(rf"(?m)^ {{8}}{title}: .*\n((?: {{16}}.*\n)*)", text)[1]
        return [row[16:] for row in rows.split("\n")[:-1]]

    authority, algorithm = field(r"Signing CA: \S+ (\S+) \(using (\S+)\)")
    (key_id,), (validity,) = field('Key ID: "(.*)"'), field("Valid: (.*)")
    return {
        "kind": field(r"Type: \S+ (\S+) certificate")[0],
        "serial": field("Serial: (.*)")[0],
        # Bytes that are not text are not printed as they are.
        "key_id": None if re.search("[\\\\\ufffd]", key_id) else key_id,
        "principals": listed("Principals"),
        "valid_after": seconds(re.search(r"(?:from|after) (\S+)", validity), 0),
        "valid_before": seconds(re.search(r"(?:to|before) (\S+)", validity), FOREVER),
        "critical_options": list(map(option, listed("Critical Options"))),
        "extensions": list(map(option, listed("Extensions"))),
        "authority": authority,
        "signature_algorithm": algorithm,
    }


def seconds(found, default):
    """Return a printed date as seconds in decimal, or None if it is too far off to be printed."""
    if found is None:
        return str(default)
    if not re.match(r"[12]\d{3}-", found[1]):
        return None
    return str(int(datetime.fromisoformat(found[1]).replace(tzinfo=UTC).timestamp()))


def option(row):
    name, _, value = row.partition(" ")
    if data := UNKNOWN_DATA.fullmatch(value):
        return {"name": name, "data": data[1]}
    return {"name": name, "value": value.removeprefix("UNKNOWN FLAG OPTION")}


class LocalSocket(socket.socket):
    def setsockopt(self, *_):
        """The server sets an option of TCP's, which a socket pair lacks."""


@cache
def any_scenario():
    return client_scenarios()[0]


def connect(given, signer, strictness, clock=()):
    """Return what ssh says to a server that has only the given key, and its file afterwards."""
    type, blob = given["key"].split()
    offer = {
        type.replace("ssh-rsa", "rsa-sha2-512"): OfferedKey(b64decode(blob), signer, "", False)
    }
    ours, theirs = socket.socketpair()
    with LocalSocket(fileno=ours.detach()) as ours, tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "file")
        file.write_bytes(given["known_hosts"].encode())
        arguments = ours, ServerOffers(offer, {}), ClientTrace(any_scenario())
        server = threading.Thread(target=serve_connection, args=arguments, daemon=True)
        server.start()
        command = [*clock, *SSH.split(), "-o", f"StrictHostKeyChecking={strictness}"]
        command += ["-p", str(given["port"]), given["host"]]
        with theirs:
            streams = {"stdin": theirs, "stdout": theirs, "stderr": subprocess.PIPE}
            run = subprocess.run(
                command, cwd=folder, env=os.environ | {"TZ": "UTC"}, timeout=60, **streams
            )
        server.join()
        return run.stderr.decode(errors="replace"), file.read_bytes()


@cache
def name_written(host, port):
    key = seeded_signer("ed25519")
    given = {"host": host, "port": port, "known_hosts": "", "key": str(key)}
    return connect(given, key, "accept-new")[1].split()[0].decode()


def ask_about_host(case):
    given, clock = case.given, []
    if "clock" in case.tags:
        clock = [
            "faketime",
            "--exclude-monotonic",
            "-f",
            f"{datetime.fromtimestamp(given['now'], UTC):%F %T}",
        ]
    said, _ = connect(given, case.signer, "yes", clock)
    reason = next((reason for reason, words in REASONS.items() if re.search(words, said)), None)
    if reason is None:
        raise SystemExit(f"{case.id}: ssh gave no clear verdict: {said[-2000:]}")
    # Before its first packet, ssh reads the file once to choose the order of its offer.
    opening = said.partition("SSH2_MSG_KEXINIT sent")[0]
    offer = re.search(r"host key algorithms: (\S+)", said)[1].split(",")
    is_plain = [CERTIFICATE not in algorithm for algorithm in offer]
    return {
        "accepts": reason == "known",
        "reason": reason,
        "lines": [
            int(number) for number in re.findall(r"record_hostkey: found .* file:(\d+)", opening)
        ],
        "name": name_written(given["host"], given["port"]),
        "prefers": preferred_types(opening),
        "certificates_first": is_plain == sorted(is_plain),
    }


def preferred_types(log):
    """Return the types of plain key that order_hostkeyalgs says that it has put first."""
    if best := re.search(r"have matching best-preference key type (\S+),", log):
        return [best[1].removesuffix(CERTIFICATE)]
    moved = re.search(r"prefer hostkeyalgs: (\S+)", log)
    plain = (name for name in (moved[1].split(",") if moved else ()) if CERTIFICATE not in name)
    types = (re.sub(r"rsa-sha2-\d+", "ssh-rsa", name).removeprefix("webauthn-") for name in plain)
    return list(dict.fromkeys(types))
