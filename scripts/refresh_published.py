"""Refreshes the list of the keys that forges publish, from their pages and their servers.

A forge's entry is rewritten only if its page gives every key that its servers prove to hold.
Otherwise it stays as it is, and the exit code is 1. Read the diff before you commit it.

    .venv/bin/python scripts/refresh_published.py [--list FILE] [-F SSH_CONFIG]
"""

import argparse
import json
import re
import sys
from datetime import UTC, datetime
from pathlib import Path

import sshart
from sshart.audit.bad_keys import bad_keys
from sshart.claims.html import page_text
from sshart.known_hosts.published import LIST_FILE
from sshart.remote.https import fetch_page
from sshart.remote.results import ScanStatus

TIMEOUT = 30


def _shown_text(page):
    """A key that the page strikes out is not one that it publishes."""
    return re.sub(r"~~.*?~~", "", page_text(page.text, page.address))


def proved_keys(hosts, config):
    """The keys that the forge's servers prove, and the names under which they answered."""
    answered = {}
    for host in hosts:
        (scan,) = sshart.scan([host], config=config, timeout=TIMEOUT)
        if scan.status is ScanStatus.UNREACHABLE:
            # A forge may have retired a name that is still in many files.
            print(f"{host}: not confirmed: {scan.failures[0]}", file=sys.stderr)
        elif scan.status is ScanStatus.OK:
            answered[host] = scan.proved_keys
        else:
            raise sshart.InputError(f"the scan of {host} is {scan.status}")
    if not answered:
        raise sshart.InputError("none of its servers answered")
    keys, *others = answered.values()
    if any(set(other) != set(keys) for other in others):
        raise sshart.InputError("its names serve different keys")
    return keys, list(answered)


def is_on_page(key, text):
    """Whether the text has the whole key or its SHA-256 fingerprint."""
    encoded = str(key).split()[1]
    return encoded in text or str(key.fingerprint()).removeprefix("SHA256:") in text


def refreshed(forge, config):
    """The forge's entry as of today."""
    text = _shown_text(fetch_page(forge["source"], TIMEOUT))
    keys, names = proved_keys(forge["hosts"], config)
    for key in keys:
        # A page may name a key only to say that it is withdrawn.
        if key.fingerprint().digest in bad_keys():
            raise sshart.InputError(f"its server shows {key.fingerprint()}, a withdrawn key")
        if not is_on_page(key, text):
            raise sshart.InputError(f"its server shows {key.fingerprint()}; its page does not")
    return forge | {
        "date": datetime.now(UTC).date().isoformat(),
        "read_from": "The page itself, over verified TLS.",
        "confirmed_by": f"The servers at {', '.join(names)} proved that they hold these keys.",
        "keys": [str(key) for key in keys],
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--list", type=Path, default=LIST_FILE, help="the file to refresh")
    parser.add_argument("-F", dest="config", default="none", help="the ssh_config to scan with")
    arguments = parser.parse_args()
    forges, failures = [], 0
    for forge in json.loads(arguments.list.read_bytes()):
        try:
            entry = refreshed(forge, arguments.config)
        except sshart.SshartError as error:
            print(f"{forge['name']}: left as it was: {error}", file=sys.stderr)
            entry = forge
            failures += 1
        else:
            is_same = set(entry["keys"]) == set(forge["keys"])
            print(f"{forge['name']}: {'the same keys' if is_same else 'ITS KEYS HAVE CHANGED'}")
        forges.append(entry)
    arguments.list.write_text(json.dumps(forges, indent=2) + "\n", newline="\n")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
