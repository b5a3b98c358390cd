"""Mutated inputs for each parser, against ssh-keygen where it has an answer.

A few seeded rounds by default. SSHART_FUZZ_SECONDS=600 runs each for that long, on new seeds.

Refusing an input is always allowed, so each test also shows that its parser reads the sound
inputs, and a fair share of the damaged ones.
"""

import os
import re
import shutil
import time
from base64 import b64decode, b64encode
from collections import Counter
from contextlib import suppress
from itertools import count
from random import Random

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from sshart import (
    Fingerprint,
    InputError,
    KeyEntry,
    KnownHosts,
    Listing,
    compare,
    find_pictures,
    parse_keys,
    plan_fixes,
    read_keys,
)
from sshart.golden.releases import listings_to_compare
from sshart.keys.wire import string
from sshart.known_hosts.names import HashedName
from sshart.text import from_bytes, to_bytes
from tests.support import FIXTURES, GOLDEN, fixture_key, recorded, write
from tests.support.damage import mutate
from tests.support.openssh import keygen, release

SECONDS = float(os.environ.get("SSHART_FUZZ_SECONDS", 0))
TOKENS = [
    *(
        b" ",
        b"\t",
        b"\r",
        b"\n",
        b"\0",
        b"\v",
        b"#",
        b"@",
        b'"',
        b"\\",
        b",",
        b"!",
        b"*",
        b"?",
        b"|",
    ),
    *(
        b":",
        b"=",
        b"[",
        b"]",
        b"-----",
        b"\xef\xbb\xbf",
        b"\xc2\xa0",
        b"\xff\xfe",
        b"> ",
        b"9" * 30,
    ),
    *(b"@revoked ", b"@cert-authority ", b"ssh-ed25519 ", b"AAAA", b"|1|", b"SHA256:", b"MD5:"),
]


@pytest.fixture
def rounds(request):
    """A Random for each round. A failure's output ends with the seed that repeats it."""
    first = int(os.environ.get("SSHART_FUZZ_SEED", time.time_ns() if SECONDS else 0))
    end, seeds = time.monotonic() + SECONDS, []

    def generate(quick):
        for seed in count(first):
            if time.monotonic() > end if SECONDS else len(seeds) == quick:
                return
            seeds.append(seed)
            yield Random(seed)

    yield generate
    print(f"{request.node.name}: {len(seeds)} rounds, SSHART_FUZZ_SEED={seeds[-1:] and seeds[-1]}")


def garble(data, random):
    for _ in range(random.choice([1, 1, 1, 2, 4])):
        at = random.randrange(len(data) + 1)
        edges = [found.end() for found in re.finditer(rb"^|[ \n]|$", data)]
        at = random.choice([at, random.choice(edges), max(0, random.choice(edges) - 1)])
        match random.randrange(4):
            case 0 if data:
                data = mutate(data, random)
            case 1:
                start = random.randrange(len(data) + 1)
                data = data[:at] + data[start : start + random.randrange(90)] + data[at:]
            case _:
                data = data[:at] + random.choice(TOKENS) + data[at + random.randrange(2) :]
    return data


def assert_listed_alike(path):
    printed = keygen("-lvf", path).out
    theirs, ours = listings_to_compare(path, printed, "{}.{}".format(*release()), Listing())
    assert theirs
    assert ours.split("\n") == theirs.split("\n")


def test_blobs(rounds, tmp_path):
    sound = [*sorted(GOLDEN.glob("keys/*.pub")), *sorted(GOLDEN.glob("certificates/*.pub"))]
    seeds = [path.read_text().split()[:2] for path in sound]
    authority, algorithm = Ed25519PrivateKey.from_private_bytes(bytes(32)), string(b"ssh-ed25519")
    signer = string(algorithm + string(authority.public_key().public_bytes_raw()))
    certified = [(name, b64decode(blob)) for name, blob in seeds if "cert" in name]
    # Without their CA and signature, so that a changed certificate can be signed again.
    bodies = [
        (name, blob[: -len(signer) - 87])
        for name, blob in certified
        if blob[-83:].startswith(algorithm)
    ]
    for random in rounds(3):
        lines = []
        for number in range(300):
            name, encoded = random.choice(seeds)
            blob = mutate(b64decode(encoded), random)
            if number % 3 == 0:
                name, body = random.choice(bodies)
                body = mutate(body, random) + signer
                blob = body + string(algorithm + string(authority.sign(body)))
            lines.append(f"{name} {b64encode(blob).decode()} line-{number}")
        assert_listed_alike(write(tmp_path / "keys", *lines))


def test_containers(rounds, keyring, tmp_path):
    path, seeds = tmp_path / "key", []
    for kind in ("ed25519", "ecdsa", "rsa"):
        shutil.copy(keyring(kind).path, path)
        seeds += [path.read_bytes(), keygen("-e", "-f", path).out.encode()]
        for form in ("PEM", "PKCS8") if kind != "ed25519" else ():
            seeds.append(keygen("-e", "-m", form, "-f", path).out.encode())
            keygen("-p", "-m", form, "-N", "", "-f", path)
            seeds.append(path.read_bytes())
    putty = "PuTTY-User-Key-File-3: x\nComment: c\nPublic-Lines: 1\n{}\nPrivate-MAC: 0\n"
    seeds.append(putty.format(keyring().public.split()[1]).encode())

    def first_key(exact):
        with suppress(InputError):
            found = [item for item in read_keys(path, exact=exact) if isinstance(item, KeyEntry)]
            return [str(entry.key.fingerprint()) for entry in found[:1]]
        return []

    held = [[keyring(kind).fingerprint()] for kind in ("ed25519", "ecdsa", "rsa")]
    for seed in seeds:
        path.write_bytes(seed)
        assert first_key(exact=False) in held
    seen = Counter()
    for random in rounds(300):
        path.write_bytes(garble(random.choice(seeds), random))
        theirs = keygen("-lf", path, start_new_session=True).out.split()[1:2]
        for exact in (False, True):
            ours = first_key(exact)
            # Readers differ on how much damage they forgive, but never on the key.
            assert ours == theirs or not ours or not theirs
            seen.update(listed=bool(theirs), both=bool(theirs and ours))
    assert seen["both"] > seen["listed"] / 2


def test_known_hosts(rounds, tmp_path):
    files = [*sorted(FIXTURES.glob("audit/*/*.txt")), *sorted(GOLDEN.glob("lines/*.txt"))]
    seeds = [
        line for file in files for line in file.read_bytes().splitlines() if b"ssh-dss" not in line
    ]
    path, name = tmp_path / "known_hosts", "web.example.org"
    seeds.append(f"{HashedName.of(name)} {fixture_key('keys/ed25519.pub')}".encode())
    matched = 0
    for random in rounds(6):
        data = b"\n".join(garble(random.choice(seeds), random) for _ in range(200))
        if release() < (10, 0):
            # These read past the end of a line that has one field, and keep a CR in a comment.
            lines = data.replace(b"\r", b"").split(b"\n")
            data = b"\n".join(line for line in lines if len(line.partition(b"\0")[0].split()) > 2)
        path.write_bytes(f"first {fixture_key('keys/ed25519.pub')}\n".encode() + data + b"\n")
        theirs = re.findall(
            r"found: line (\d+) (\w*)\n\S+ \S+ (\S+)", keygen("-lF", name, "-f", path).out
        )
        markers = {"": "", "@revoked": "REVOKED", "@cert-authority": "CA"}
        found = KnownHosts.read([path]).lookup(name)
        assert [(str(e.line), markers[e.marker], str(e.key.fingerprint())) for e in found] == theirs
        matched += len(theirs)
        if release() >= (10, 0):
            assert_listed_alike(path)
        exact, generous = (parse_keys(from_bytes(data), exact=e).entries for e in (True, False))
        assert set(exact) <= set(generous)
        for planned in plan_fixes([path], config="none"):
            path.write_bytes(to_bytes(planned.after))
        assert plan_fixes([path], config="none") == []
    assert matched


def test_fingerprints(rounds):
    key, other = fixture_key("keys/rsa-2048.pub"), fixture_key("keys/rsa-1024.pub")
    listed = [recorded("keys/rsa-2048.pub", hash).splitlines()[0] for hash in ("md5", "sha256")]
    seeds = [
        *listed,
        *(line.split()[1] for line in listed),
        *(s.split()[1].partition(":")[2] for s in listed),
    ]
    digits = [re.sub(r"\W", "", line.split()[1].partition(":")[2]).lower() for line in listed]
    assert {compare(seed, key).verdict for seed in seeds} == {"match"}
    seen = Counter()
    for random in rounds(3000):
        text = from_bytes(garble(random.choice(seeds).encode(), random))
        seen["rounds"] += 1
        try:
            fingerprint = Fingerprint.parse(text)
        except InputError:
            pass
        else:
            assert Fingerprint.parse(str(fingerprint)) == fingerprint
            seen["parsed"] += 1
        with suppress(InputError):
            assert compare(text, other).verdict == "mismatch"
            if compare(text, key).verdict == "match":
                assert any(whole in re.sub(r"[^0-9a-z]", "", text.lower()) for whole in digits)
                seen["matched"] += 1
    assert min(seen["parsed"], seen["matched"]) > seen["rounds"] / 50


def test_pictures(rounds):
    names = [f"walks/{path.name}" for path in sorted(GOLDEN.glob("walks/*.pub"))]
    seeds = [
        (fixture_key(n), recorded(n, h).partition("\n")[2])
        for n in names
        for h in ("md5", "sha256")
    ]
    assert {compare(picture, key).verdict for key, picture in seeds} == {"pictures-agree"}
    seen = Counter()
    for random in rounds(3000):
        key, picture = random.choice(seeds)
        text = from_bytes(garble(picture.encode(), random))
        boards = [found.board for found in find_pictures(text)]
        seen.update(rounds=1, found=len(boards))
        assert all(len(board) == 153 for board in boards)
        with suppress(InputError):
            result = compare(text, key)
            assert result.verdict != "match"
            if result.verdict == "pictures-agree":
                assert result.left.picture.board == find_pictures(picture)[0].board
                seen["agreed"] += 1
    assert min(seen["found"], seen["agreed"]) > seen["rounds"] / 20
