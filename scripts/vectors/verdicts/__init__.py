"""The tests of known_hosts.json that are like life: hostfile.c, match.c and check_host_key.

Unless a rule says otherwise, the host is git.example.org on port 22. Each rule is shown with
Ed25519 keys, and with keys of one other type.
"""

from zlib import crc32

from vectors.verdicts.hosts import hashes, names, patterns, ports
from vectors.verdicts.key_types import order, particular_keys
from vectors.verdicts.lines import layout
from vectors.verdicts.markers import authorities, revocations
from vectors.verdicts.rules import Rules

OTHER_TYPES = ("rsa", "p256", "rsa", "p384", "p521")


def all_cases():
    by_type = {name: Rules(name) for name in ("ed25519", *OTHER_TYPES)}
    for group in (names, patterns, hashes, ports, layout, revocations, authorities):
        cases = {name: list(group(rules)) for name, rules in by_type.items()}
        for position, case in enumerate(cases["ed25519"]):
            # The second type follows from the id, so that a new rule changes no other.
            second = OTHER_TYPES[crc32(case.id.encode()) % len(OTHER_TYPES)]
            yield from (case, cases[second][position])
    yield from particular_keys()
    yield from order()
