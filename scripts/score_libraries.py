"""Score SSH libraries on the vectors, and print the table of fixtures/vectors/README.md.

Each library is found as its language finds it, so PYTHONPATH, GOPATH, RUBYLIB, NODE_PATH and the
like can choose another release. Go's x/crypto and phpseclib do not know their own version, so dpkg
is asked for it.
"""

import os
import runpy
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import NamedTuple

VECTORS = Path(__file__).resolve().parent.parent / "fixtures" / "vectors"
score = runpy.run_path(str(VECTORS / "score.py"))["score"]

COLUMNS = ("Library", "File", "Unsafe", "Wrong", "Strict", "Agree", "Tags left out")


class Library(NamedTuple):
    install: str
    version: list[str]  # This command fails if the library is missing.
    # For each row: the file, the command, and the tags that the library does not claim.
    runs: list[tuple[str, list[str], str]]


def loop(*words):
    *program, file = words
    return [*program, str(VECTORS / "examples" / file)]


def python(code):
    return [sys.executable, "-c", code]


def debian(package):
    return ["dpkg-query", "--show", "--showformat=${source:Upstream-Version}", package]


THREE_LINES = loop(sys.executable, "three_lines.py")
PARAMIKO = loop(sys.executable, "with_paramiko.py")
ASYNCSSH = loop(sys.executable, "with_asyncssh.py")
LIBSSH2 = loop(sys.executable, "with_libssh2.py")
GO = loop("go", "run", "with_go.go")
NET_SSH = loop("ruby", "with_net_ssh.rb")
SSHPK = loop("node", "with_sshpk.js")
PHPSECLIB = loop("php", "with_phpseclib.php")

# paramiko and libssh2 compare whole names, plain or hashed, and know no marker.
NAMES_ONLY = "security-key certificate cert-authority revoked wildcard negation"

LIBRARIES = {
    "three lines": Library(
        "Python",
        python(""),
        [("known_hosts", THREE_LINES, ""), ("known_hosts", THREE_LINES, f"{NAMES_ONLY} fallback")],
    ),
    "paramiko": Library(
        "paramiko from PyPI",
        python("import paramiko; print(paramiko.__version__)"),
        [
            ("known_hosts", PARAMIKO, f"{NAMES_ONLY} fallback"),
            # It sends a user's certificate as it is, and reads none of its fields.
            ("keys", PARAMIKO, "dsa security-key mldsa certificate"),
        ],
    ),
    "asyncssh": Library(
        "asyncssh from PyPI",
        python("import asyncssh; print(asyncssh.__version__)"),
        [
            ("known_hosts", ASYNCSSH, ""),
            ("keys", ASYNCSSH, ""),
            # The only certificates that it expects in authorized_keys are X.509.
            ("authorized_keys", [*ASYNCSSH, "options"], "certificate"),
        ],
    ),
    "Go x/crypto": Library(
        "golang-go and golang-golang-x-crypto-dev from Debian",
        debian("golang-golang-x-crypto-dev"),
        [
            ("known_hosts", GO, "fallback"),
            # It checks a certificate's signature in CheckCert, and not when it parses.
            ("keys", GO, "mldsa signature"),
            ("authorized_keys", GO, ""),
        ],
    ),
    "net-ssh": Library(
        "ruby-net-ssh, ruby-ed25519 and ruby-bcrypt-pbkdf from Debian",
        ["ruby", "-rnet/ssh", "-red25519", "-rnet/ssh/version", "-eputs Net::SSH::Version::STRING"],
        [
            # Of the markers it knows only @cert-authority, and its patterns have no negation.
            ("known_hosts", NET_SSH, "security-key revoked negation fallback"),
            ("keys", NET_SSH, "security-key mldsa"),
            ("authorized_keys", NET_SSH, "security-key"),
        ],
    ),
    "libssh2": Library(
        "libssh2-1 from Debian",
        python(
            "from ctypes import CDLL, c_char_p; from ctypes.util import find_library;"
            "version = CDLL(find_library('ssh2')).libssh2_version; version.restype = c_char_p;"
            "print(version(0).decode())"
        ),
        [("known_hosts", LIBSSH2, NAMES_ONLY)],
    ),
    "sshpk": Library(
        "sshpk from npm",
        ["node", "--print", "require('sshpk/package.json').version"],
        [("keys", SSHPK, "security-key mldsa")],
    ),
    "phpseclib": Library(
        "php-cli and php-phpseclib3 from Debian",
        debian("php-phpseclib3"),
        [("keys", PHPSECLIB, "security-key mldsa certificate")],
    ),
}


class NotInstalled(Exception):
    pass


def row(cells):
    return f"| {' | '.join(map(str, cells))} |"


def title(name):
    """Return the library's name with its version."""
    library = LIBRARIES[name]
    programs = [library.version[0], *(command[0] for _, command, _ in library.runs)]
    if all(map(shutil.which, programs)):
        done = subprocess.run(library.version, capture_output=True, text=True)
        if done.returncode == 0:
            return f"{name} {done.stdout}".strip()
    raise NotInstalled(f"{name} is not installed. Install {library.install}.")


def rows(name):
    """Return the library's rows of the table, in Markdown."""
    library, lines = title(name), []
    for file, command, without in LIBRARIES[name].runs:
        tags = without.split()
        counts = Counter(result for result, *_ in score(VECTORS / f"{file}.json", command, tags))
        numbers = [counts[result] for result in ("unsafe", "wrong", "strict", "agrees")]
        lines.append(row([library, file, *numbers, ", ".join(tags) or "none"]))
    return lines


def main():
    # Debian's Go libraries are not modules.
    os.environ.setdefault("GO111MODULE", "off")
    os.environ.setdefault("GOPATH", "/usr/share/gocode")
    print(row(COLUMNS))
    print("|---" * len(COLUMNS) + "|")
    missing = []
    for name in LIBRARIES:
        try:
            print(*rows(name), sep="\n", flush=True)
        except NotInstalled as error:
            missing.append(error)
    for error in missing:
        print(error, file=sys.stderr)


if __name__ == "__main__":
    main()
