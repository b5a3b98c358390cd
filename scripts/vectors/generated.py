"""Many inputs that are no vectors, to learn whether a mutant of sshart changes any answer at all.

They are made at random, from a fixed seed: damaged and crossed vectors, and inputs built from
parts. No one knows OpenSSH's answers to them. They are only compared between sshart and its mutant.
"""

import re
from random import Random

from vectors import blobs
from vectors.blobs import HOST, line, strings
from vectors.certificates import AUTHORITIES
from vectors.key_lines import BY_NAME
from vectors.seeded import NOW, hashed_name
from vectors.verdicts.rules import Rules

SIGNS = ' \t\r\0#@|,!*?[]:."\\=+/aAzZ09é'
DIGEST_SIZES = {"md5": 16, "sha1": 20, "sha256": 32, "sha384": 48, "sha512": 64}


def with_slip(random, text):
    """Return the text with a character put in, taken out or replaced, mostly outside the base64."""
    edges = [found.start() for found in re.finditer(r"[^A-Za-z0-9+/]|\A|\Z", text)]
    position = max(0, random.choice(edges) + random.randint(-2, 2))
    return text[:position] + random.choice(["", *SIGNS]) + text[position + random.randint(0, 1) :]


def with_bad_bytes(random, data):
    position = random.randrange(len(data) + 1)
    new = bytes(random.choices([0, 1, 4, 0x7F, 0x80, 0xFF], k=random.randint(0, 2)))
    return data[:position] + new + data[position + random.randint(0, 2) :]


def with_bad_field(random, blob):
    fields = blobs.split(blob)
    position = random.randrange(len(fields))
    field = fields[position]
    choices = [with_bad_bytes(random, field), b"\0" + field, field + b"\0", field[1:], field[:-1]]
    fields[position] = random.choice(choices)
    return strings(*fields)


def picture(random, tests):
    test = random.choice(tests)
    alphabet = random.sample(range(256), random.choice([1, 2, 4, 256]))
    digest = bytes(random.choices(alphabet, k=DIGEST_SIZES[test["hash"]]))
    return test | {
        "digest": digest.hex(),
        "title": random.choice(tests)["title"] if test["style"] == "openssh" else test["title"],
    }


def certificate(random, key, authority):
    moments = [0, 1, NOW - 1, NOW, NOW + 1, 2**63, blobs.FOREVER]
    choices = {
        "kind": [0, 1, 2, 3, 258],
        "serial": [1, 2**32, 2**63],
        "after": moments,
        "before": moments,
        "key_id": ["", "a\0", "\0a", "é"],
        "principals": [b"", *(strings("a", name) for name in (HOST, "*", "g*", "", HOST.upper()))],
        "options": [strings("a", ""), strings("a"), strings("a", "b", "c", "")],
        "extensions": [strings("a", ""), strings("a"), b"\0"],
    }
    names = random.sample(sorted(choices), random.choice([0, 1, 1, 2]))
    return blobs.certificate(
        key, authority, **{name: random.choice(choices[name]) for name in names}
    )


def key_line(random, tests):
    key, authority = (
        random.choice(list(BY_NAME.values())),
        random.choice(list(AUTHORITIES.values())),
    )
    match random.randrange(5):
        case 0:
            return with_slip(random, random.choice(tests)["line"])
        case 1:
            return line(with_bad_bytes(random, key.blob), key.type)
        case 2:
            return line(with_bad_field(random, key.blob), key.type)
        case 3:
            return line(certificate(random, key, authority))
    return line(
        blobs.certificate(key, authority, lambda body: with_bad_field(random, authority.sign(body)))
    )


def pattern(random, name):
    characters = list(name)
    for _ in range(random.choice([0, 0, 1, 2, 3])):
        start = random.randrange(len(characters) + 1)
        characters[start : start + random.choice([0, 1, 1, 5])] = random.choice("**??x.G")
    return random.choice(["", "", "", "!"]) + "".join(characters)


def verdict(random, tests):
    if random.randrange(3) == 0:
        test, other = random.choice(tests), random.choice(tests)
        text = test["known_hosts"]
        return test | {
            "known_hosts": random.choice([with_slip(random, text), other["known_hosts"] + text])
        }
    rules = Rules(random.choice(["ed25519", "p256", "rsa"]))
    host, port = (
        random.choice([HOST, HOST, "192.0.2.1", "::1", "Git"]),
        random.choice([22, 22, 2222, 21, 23]),
    )
    names = [host.lower(), f"[{host.lower()}]:{port}", "db"]
    keys = [rules.key, rules.key, rules.other, rules.ca, rules.foreign, line(rules.certified())]
    rows = []
    for _ in range(random.randint(1, 4)):
        field = ",".join(pattern(random, random.choice(names)) for _ in range(random.randint(1, 2)))
        field = random.choice([field, field, "*", hashed_name(random.choice(names))])
        marker = random.choice(["", "", "@revoked ", "@cert-authority "])
        rows.append(f"{marker}{field} {random.choice(keys)}\n")
    served = random.choice([rules.key.blob, certificate(random, rules.key, rules.ca)])
    return {
        "known_hosts": "".join(rows),
        "host": host,
        "port": port,
        "key": line(served),
        "now": NOW,
    }


def generated_inputs(files, count, seed):
    """Return `count` inputs. `files` has the tests of each file of vectors."""
    random, inputs = Random(seed), []
    keys = files["keys.json"] + files["authorized_keys.json"]
    for _ in range(count // 10):
        inputs.append(picture(random, files["pictures.json"]))
        inputs += [{"line": key_line(random, keys)} for _ in range(4)]
        inputs += [verdict(random, files["known_hosts.json"]) for _ in range(5)]
    return inputs
