"""Make fixtures/certificates-L afresh, with the answers of the ssh-keygen on PATH.

python scripts/record_certificates.py
"""

import json
import os
import subprocess
import tempfile
from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "fixtures"
FOLDER = FIXTURES / "certificates-L"
# Spelt out, so that they need no time zone database.
NEW_YORK, KATHMANDU = "EST5EDT,M3.2.0,M11.1.0", "NPT-5:45"

# The options of `ssh-keygen -s` for each certificate.
CERTIFICATES = {
    "user": [],
    "host": ["-h", "-n", "web.example.org,*.example.org,192.0.2.1", "-z", str(2**64 - 1)],
    "no-extensions": ["-O", "clear", "-I", ""],
    "options": [
        *("-O", 'force-command=echo "a  b"\tc', "-O", "source-address=192.0.2.0/24,::1"),
        *("-O", "verify-required", "-O", "no-touch-required"),
    ],
    "unknown-options": [
        *("-O", "critical:flag@example.org", "-O", "critical:value@example.org=x"),
        *("-O", "extension:login@example.org=me", "-O", "extension:empty@example.org="),
        *("-O", "critical:permit-pty", "-O", "extension:force-command=ls"),
    ],
    "utf-8": ["-I", 'Zo\xeb "\u6771\u4eac"\xa0\\n', "-n", "zo\xeb"],
    "after": ["-V", "20270701120000Z:forever"],
    "before": ["-V", "always:20270101000000Z"],
    "summer-time": ["-V", "20270314065959Z:20271107060000Z"],
    "far-future": ["-V", "0x1:0x10000000000"],
    "end-of-time": ["-V", "0x7fffffffffffff:0xfffffffffffffffe"],
}


def make(name, options, scratch):
    key, authority = scratch / name, scratch / "authority"
    for path in {key, authority}:
        if not path.exists():
            subprocess.run(
                ["ssh-keygen", "-qted25519", "-N", "", "-C", name, "-f", path], check=True
            )
    sign = ["ssh-keygen", "-q", "-s", authority, "-I", name, *options, f"{key}.pub"]
    subprocess.run(sign, check=True)
    return Path(f"{key}-cert.pub").read_text()


def record(file, zone="UTC0", hash="sha256", stdin=False):
    done = subprocess.run(
        ["ssh-keygen", "-L", "-E", hash, "-f", "-" if stdin else file],
        input=(FIXTURES / file).read_bytes(),
        capture_output=True,
        cwd=FIXTURES,
        env={**os.environ, "TZ": zone},
    )
    case = {"input": file, "zone": zone, "hash": hash, "stdin": stdin}
    return {**case, "exit": done.returncode, "stdout": done.stdout.decode().split("\n")[:-1]}


def main():
    FOLDER.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory() as scratch:
        texts = {name: make(name, more, Path(scratch)) for name, more in CERTIFICATES.items()}
    plain = (FIXTURES / "golden/keys/ed25519.pub").read_text()
    texts["several"] = f"{texts['user']}# a comment\n\n{plain} \t{texts['host']}"
    texts["second-line"] = "# a comment\n" + texts["after"].replace("\n", "\r\n")
    texts["plain"] = plain
    for name, text in texts.items():
        (FOLDER / f"{name}.pub").write_bytes(text.encode())
    files = [
        *FOLDER.glob("*.pub"),
        *FIXTURES.glob("golden/certificates/[!d]*.pub"),
    ]  # 10 has no DSA
    recordings = [record(file.relative_to(FIXTURES).as_posix()) for file in sorted(files)]
    for name in ("after", "before", "summer-time", "far-future"):
        recordings += [record(f"{FOLDER.name}/{name}.pub", zone) for zone in (NEW_YORK, KATHMANDU)]
    recordings += [record(f"{FOLDER.name}/several.pub", hash=hash) for hash in ("md5", "sha512")]
    recordings += [record(f"{FOLDER.name}/{name}.pub", stdin=True) for name in ("user", "several")]
    release = subprocess.run(["ssh", "-V"], capture_output=True, text=True).stderr.split(",")[0]
    document = {"release": release, "recordings": recordings}
    (FOLDER / "recorded.json").write_text(json.dumps(document, indent=1) + "\n")


main()
