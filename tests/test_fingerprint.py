import base64

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sshart import Fingerprint, InputError
from sshart.fingerprint import DIGEST_SIZES, bubblebabble
from tests.support import GOLDEN, recorded
from tests.support.openssh import keygen

digests = st.sampled_from(list(DIGEST_SIZES.values())).flatmap(
    lambda size: st.binary(min_size=size, max_size=size)
)


@given(digests)
def test_every_spelling_gives_the_digest(digest):
    fingerprint = Fingerprint.from_digest(digest)
    padded, name = base64.b64encode(digest).decode(), fingerprint.hash
    for spelling in (
        str(fingerprint),
        digest.hex(),
        digest.hex(":").upper(),
        f"{name}:{digest.hex()}",
        f"{name.upper()}:{padded}",
        f" \u201c{fingerprint}\u201d\r\n",
        bubblebabble(digest),
    ):
        assert Fingerprint.parse(spelling) == fingerprint


@pytest.mark.parametrize("strip", ["", "="])
def test_base64_needs_no_prefix(strip):
    text = recorded("keys/ed25519.pub").split()[1]
    assert str(Fingerprint.parse((text.removeprefix("SHA256:") + "=").rstrip(strip))) == text


@pytest.mark.parametrize("hash", ["md5", "sha256"])
def test_every_shortening_is_refused(hash):
    text = recorded("keys/ed25519.pub", hash).split()[1]
    for length in range(len(text)):
        with pytest.raises(InputError):
            Fingerprint.parse(text[:length])


def test_shortened_hex_is_not_taken_for_base64():
    with pytest.raises(InputError, match="shortened"):
        Fingerprint.parse("fc94b0c1e5b0987c58439976970")


def test_bubblebabble_reads_back_as_sha1():
    spelt, sha1 = (
        keygen(*options, "-f", GOLDEN / "keys/ed25519.pub").out.split()[1]
        for options in (["-B"], ["-l", "-E", "sha1"])
    )
    assert str(Fingerprint.parse(spelt)) == sha1
