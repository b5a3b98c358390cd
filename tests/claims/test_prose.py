"""No sentence around a key gives a match, and data still does."""

import json
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sshart import InputError, compare, parse_key
from tests.claims.holding import expect, held
from tests.support import FIXTURES, fresh_key

CASES = FIXTURES / "cases"
HOST = "alpha.example.org"
KEY = parse_key((CASES / "alpha-ed25519.pub").read_text())
OTHER = parse_key(fresh_key(1))
SHA256, MD5 = KEY.fingerprint(), KEY.fingerprint("md5")
SPELLINGS = [str(SHA256), str(MD5), MD5.hex, str(KEY), f"256 {SHA256} root@alpha (ED25519)"]
# The words that a form may use are here too, since a sentence made mostly of them is the hardest.
FORM_WORDS = ["key", "host", "server", "fingerprint", "ED25519", "ssh", "public", "name", HOST]
PLAIN_WORDS = ["the", "of", "is", "was", "not", "web2", "until", "war", "ancienne", "鍵", "jamais"]


def verdict(text):
    try:
        return held(expect(text, [HOST]), KEY).verdict
    except InputError:
        return "error"


@st.composite
def sentences(draw):
    """A key among at least three words, of which one is no label's."""
    words = draw(st.lists(st.sampled_from(FORM_WORDS + PLAIN_WORDS), min_size=2, max_size=9))
    words.insert(draw(st.integers(0, len(words))), draw(st.sampled_from(PLAIN_WORDS)))
    spelling = draw(st.sampled_from(SPELLINGS))
    position = draw(st.integers(0, len(words)))
    words.insert(position, draw(st.sampled_from(["{}", "({})", "`{}`", '"{}"'])).format(spelling))
    ending = draw(st.sampled_from(["", "", ":", " again."]))
    # Without a full stop, words on a line of their own could be the title of a row.
    gaps = st.sampled_from([" "] * 6 + [", ", ": ", " - "] + ["\n"] * ("." in ending))
    text = "".join(word + draw(gaps) for word in words[:-1]) + words[-1]
    return draw(st.sampled_from(["{}", "> {}", "<p>{}</p>", "- {}"])).format(text + ending)


@pytest.mark.slow
@settings(max_examples=2000)
@given(sentences())
def test_no_sentence_around_a_key_gives_a_match(text):
    # To ssh, `HOST KEY any words` is a line of known_hosts with a comment.
    is_known_hosts = text.replace("\n", " ").startswith(f"{HOST} {KEY} ") and "\n" not in text
    # Any words may be the comment of a whole key, if only a label or the host stands before it.
    before = re.match(r"(.*?)(?:ssh-ed25519 AAAA|256 SHA256)", text)
    is_comment = (
        before
        and not text.endswith(".")
        and not set(re.findall(r"\w+", before[1])) & set(PLAIN_WORDS)
    )
    assert verdict(text) != "match" or is_known_hosts or is_comment


@pytest.mark.parametrize("spelling", SPELLINGS[:4])
@pytest.mark.parametrize(
    "text",
    [
        f"The old key of {HOST} was {{}}",
        "The key of web2 is {}",
        "The key of web2: {}",
        "web2_key: {}",
        "Hi\n{}\nBob",
        f"Hi Bob,\n\nplease delete this line from your known_hosts:\n\n{HOST} {{}}",
        f"Keys in use until 2023:\n{HOST} {{}}",
        "From: ann@example.org\nSubject: key of web2\n\nFingerprint: {}",
        f"<html><h1>Keys</h1><pre>{HOST} {{}}</pre></html>",
        f"These were the keys until March.\n{HOST} {{}}",
        f"{HOST} {{}}\nThat was before the rebuild",
        '{{"note": "the key of web2 is {}"}}',
        '{{"web2": {{"id": 7, "key": "{}"}}}}',
        '{{"network": {{"hostname": "web2"}}, "ssh": {{"key": "{}"}}}}',
        '{{"status": "retired", "key": "{}"}}',
    ],
)
def test_wording_without_a_full_stop_is_left_to_a_person(text, spelling):
    assert verdict(text.format(spelling)) == "cannot-tell"


@pytest.mark.parametrize(
    "text",
    [
        f"ED25519 key fingerprint: {SHA256}",
        f"SSH host key fingerprints:\n  SHA256 (Ed25519): {SHA256}\n  MD5: {MD5.hex}",
        f"Fingerprint: {SHA256}.",
        f"Host key: {KEY}",
        f"{KEY} web server, built in May",
        f"256 {SHA256} no comment (ED25519)",
        f"Our servers\n{HOST} {SHA256}",
        json.dumps({"id": 7, "about": "A small server.", "ssh_keys": [str(KEY)]}),
        f"id: 7\nhost_key: {KEY}",
        json.dumps({"host_key": str(KEY), "message": "The request was successful."}, indent=1),
        f"host,fingerprint,owner\n{HOST},{SHA256},Acme Inc.",
    ],
)
def test_data_matches_in_one_step(text):
    assert verdict(text) == "match"


@pytest.mark.parametrize(("name", "line"), [("former-key.txt", 1), ("table-with-footer.md", 6)])
@pytest.mark.parametrize("others", [[], ["beta.example.org"]])
def test_the_line_that_made_a_text_prose_is_named(name, line, others):
    result = held(expect((CASES / name).read_text(), [HOST], others), KEY)
    assert (result.verdict, result.comparison.held_keys) == ("cannot-tell", [KEY])
    assert result.reason.startswith(f"line {line} of the claim is prose")


def test_compare_names_the_side_that_has_another_key():
    mail = f"We had {OTHER.fingerprint()}, and now have {SHA256}."
    assert compare(KEY, mail).note == "the second also names 1 other key"
    assert compare(mail, KEY).note == "the first also names 1 other key"


def test_compare_finds_a_key_in_prose_but_takes_no_prose_for_a_hosts():
    former = (CASES / "former-key.txt").read_text()
    assert compare(KEY, former).verdict == "match"
    assert compare(f"{HOST} {KEY}", former).verdict == "cannot-tell"
    assert compare(former, former).verdict == "cannot-tell"


def test_each_of_two_short_sshfp_records_on_a_line_is_read():
    text = json.dumps([f"4 2 {key.fingerprint().digest.hex()}" for key in (OTHER, KEY)])
    assert compare(KEY, text).verdict == "match"
