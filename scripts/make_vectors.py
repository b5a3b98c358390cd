"""Make fixtures/vectors/*.json from OpenSSH's recorded answers, and ask the OpenSSH on PATH too.

A release that has recordings must repeat them. Any other gets a mark where it answers otherwise.
sshart only reads the recordings and plays the server: it supplies no expected value.
"""

import json
import re
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

from vectors.comments import comment_on
from vectors.seeded import NOW, SeededKeyring, seeded_signer

from sshart import client_scenarios, golden_cases
from sshart.base64 import b64decode
from sshart.golden.cases import release_order
from sshart.golden.clients.offers import OfferedKey, ServerOffers
from sshart.golden.clients.server import serve_connection
from sshart.golden.clients.trace import ClientTrace
from sshart.golden.keygen import Keygen

VECTORS = Path(__file__).parents[1] / "fixtures" / "vectors"
NEWEST, OLDER = "10.5", "9.2"
# With ProxyCommand=-, ssh speaks on stdin and stdout. So it resolves no name and dials no port.
SSH = (
    "ssh -F none -o ProxyCommand=- -o GlobalKnownHostsFile=/dev/null -o UserKnownHostsFile=file "
    "-o StrictHostKeyChecking=yes -o BatchMode=yes -o KexAlgorithms=curve25519-sha256 -l test -v"
)
REASONS = {
    "known": r"(?s)(is known and matches|found matching key w/out port).*Permission denied",
    "revoked": "was revoked and you have requested strict checking",
    "changed": "has changed and you have requested strict checking",
    "unknown": "is known for .* and you have requested strict checking",
    "signature": "incorrect signature|error in libcrypto",
    "algorithm": "Invalid key length|invalid certificate signing key",
}


def heading(listing):
    """The bits, fingerprint and type in the first line of `ssh-keygen -l`."""
    return re.match(r"(\d+) (\S+) .*\((\S+)\)\n", listing).groups()


def name_of(case):
    return re.sub(r"\.(pub|txt)$", "", case.name)


def pictures():
    seen = set()
    for case in golden_cases():
        name = name_of(case)
        if not case.picture or not shows_something(name, case.hash, case.style):
            continue
        title = (
            "CODINGAME" if case.style == "codingame" else "{2} {0}".format(*heading(case.stdout))
        )
        given = {"digest": case.fingerprint.digest.hex(), "hash": case.hash, "title": title}
        if case.style == "codingame" or (*given.values(), case.style) not in seen:
            seen.add((*given.values(), case.style))
            yield {
                "id": f"{name}/{case.hash}/{case.style}",
                "comment": comment_on(name, title, case.style),
                **given,
                "style": case.style,
                "picture": case.stdout.splitlines()[-11:],
            }


def shows_something(name, hash, style):
    """A walk is of its kind in one hash only. One key is enough for the rare hashes."""
    if name.startswith("walks/"):
        return name.startswith(f"walks/{hash}-") and style == "openssh"
    return not name.startswith("lines/") and (hash in ("md5", "sha256") or name == "keys/ed25519")


def key_answer(md5, sha256):
    """From the two listings of a line."""
    if not md5:
        return {"valid": False}
    bits, md5, type = heading(md5)
    return {
        "valid": True,
        "type": type,
        "bits": int(bits),
        "md5": md5,
        "sha256": heading(sha256)[1],
    }


def keys():
    """Each golden file that is one line of UTF-8, with its recorded answers."""
    listings = {
        release: {(case.name, case.hash): case.stdout for case in golden_cases(release=release)}
        for release in (OLDER, NEWEST)
    }
    for case in golden_cases(release=NEWEST):
        line = case.input.read_bytes().decode(errors="replace").removesuffix("\n")
        if case.hash != "md5" or case.name.startswith("walks/") or re.search("[\n\ufffd]", line):
            continue
        answers = {
            release: key_answer(found[case.name, "md5"], found[case.name, "sha256"])
            for release, found in listings.items()
        }
        yield {"id": name_of(case), "comment": comment_on(name_of(case)), "line": line}, answers


def ask_keygen(test):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "file")
        path.write_bytes(test["line"].encode() + b"\n")
        return key_answer(*(Keygen().list(path, hash).stdout for hash in ("md5", "sha256")))


def scenarios():
    """Those that one key decides, and not the choice of a key, a handshake or a rekey."""
    return {
        found.name: found
        for found in client_scenarios(extended=True)
        if len(found.serves) == 1
        and not (found.forges or found.signs_with or found.rekey)
        and "ssh-rsa" not in found.rsa_algorithms
    }


def verdict(reason):
    return {"accepts": reason == "known", "reason": reason}


def known_hosts():
    """Each scenario with concrete keys, and its recorded verdicts."""
    ring = SeededKeyring()
    for scenario in scenarios().values():
        host, port = ("127.0.0.1", 22) if scenario.port else (scenario.host, 2222)
        test = {"id": scenario.name, "comment": scenario.rule, "host": host, "port": port}
        test["now"] = NOW
        test["known_hosts"] = ring.known_hosts(scenario, host, port)
        test["key"] = ring.served_line(scenario, host)
        reasons = {"accepts": "known", "refuses": scenario.reason}
        yield test, {release: verdict(reasons[did]) for release, did in scenario.ssh.items()}


class LocalSocket(socket.socket):
    def setsockopt(self, *_):
        """The server sets an option of TCP's, which a socket pair lacks."""


def ask_ssh(test, scenario):
    """What ssh says to a server that has the test's key or certificate, and nothing else."""
    type, blob = test["key"].split()
    signer = seeded_signer(scenario.serves[0])
    offer = {
        type.replace("ssh-rsa", "rsa-sha2-512"): OfferedKey(b64decode(blob), signer, "", False)
    }
    ours, theirs = socket.socketpair()
    with LocalSocket(fileno=ours.detach()) as ours, tempfile.TemporaryDirectory() as folder:
        Path(folder, "file").write_bytes(test["known_hosts"].encode())
        arguments = ours, ServerOffers(offer, {}), ClientTrace(scenario)
        server = threading.Thread(target=serve_connection, args=arguments, daemon=True)
        server.start()
        command = [*SSH.split(), "-p", str(test["port"]), test["host"]]
        with theirs:
            streams = {"stdin": theirs, "stdout": theirs, "stderr": subprocess.PIPE}
            run = subprocess.run(command, cwd=folder, timeout=60, **streams)
        server.join()
    said = run.stderr.decode(errors="replace")
    for reason, words in REASONS.items():
        if re.search(words, said):
            return verdict(reason)
    raise SystemExit(f"{test['id']}: ssh gave no clear verdict: {said}")


def read(name):
    path = VECTORS / name
    return json.loads(path.read_bytes())["tests"] if path.exists() else []


def answered(name, recorded, ask, release):
    """The tests with the newest release's answers. Marks of unrecorded releases are kept."""
    marks = {test["id"]: test.get("differs", {}) for test in read(name)}
    for test, answers in recorded:
        if release and answers.setdefault(release, said := ask(test)) != said:
            raise SystemExit(f"{test['id']}: {release} says {said}, unlike its recording")
        answers = marks.get(test["id"], {}) | answers
        expected = answers[NEWEST]
        ordered = sorted(answers, key=release_order)
        differs = {other: answers[other] for other in ordered if answers[other] != expected}
        yield test | expected | ({"differs": differs} if differs else {})


def make(release=None):
    """The text of each file. With `release`, the OpenSSH on PATH is asked, under that name."""
    by_name = scenarios()
    files = {
        "pictures.json": pictures(),
        "keys.json": answered("keys.json", keys(), ask_keygen, release),
        "known_hosts.json": answered(
            "known_hosts.json", known_hosts(), lambda t: ask_ssh(t, by_name[t["id"]]), release
        ),
    }
    return {
        name: '{"version": 1, "tests": [\n' + ",\n".join(map(json.dumps, tests)) + "\n]}\n"
        for name, tests in files.items()
    }


if __name__ == "__main__":
    for name, text in make(Keygen().release).items():
        (VECTORS / name).write_bytes(text.encode())
        print(f"{name}: {len(read(name))} tests")
