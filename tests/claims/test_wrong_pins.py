"""Texts that have the server's key, and do not give it as this host's key today."""

import json
import textwrap

import pytest

from sshart import InputError, check, parse_claim, parse_key, read_claim
from sshart.claims.expectation import HostNames, refuse_servers_word
from sshart.claims.importing import keys_to_add
from sshart.keys import types
from tests.claims.holding import expect, held
from tests.support import fresh_key, sshart, write
from tests.support.servers import config_for

HOST = "web.example.org"
OLD, NEW = (parse_key(fresh_key(seed)) for seed in (1, 2))
RSA = parse_key(fresh_key(1, types.RSA))
SPELLINGS = {
    "key": str,
    "sha256": lambda key: str(key.fingerprint()),
    "md5": lambda key: str(key.fingerprint("md5")),
    "typed": lambda key: f"{key.label} {key.fingerprint()}",
}
SIGNED = """\
-----BEGIN PGP SIGNED MESSAGE-----
Hash: SHA256

{}
-----BEGIN PGP SIGNATURE-----

iHUEARYIAB0WIQT3kq9Zx0bYc8mN1pLr5sUvWd2hJgUCZ3aBcQAKCRBLr5sUvWd2
hJg7AQDk3mP0zXq8Ls1VnB4tYe6RcH2uJw9Fa5GiOo7KdTx1EwD/Nb8Ml3Cv6Sy0
Qr4Zp2Wh9Uj5Xf1Ag7Ie3Ok8Dt6Bn4c=
=Ab3x
-----END PGP SIGNATURE-----
"""


def verdicts(template):
    """On a server with the OLD key, for each spelling. `hosts add` must not take that key."""
    found = set()
    for spell in SPELLINGS.values():
        text = template.replace("HOST", HOST).replace("OLD", spell(OLD)).replace("NEW", spell(NEW))
        found.add(held(expect(text, [HOST]), OLD).verdict)
        with pytest.raises(InputError):
            keys_to_add(parse_claim(text), {HOST: HostNames([HOST])})
    return found


@pytest.mark.parametrize(
    "template",
    [
        "host,key,status\nHOST,OLD,{}\nHOST,NEW,{}\n",
        "| Host | Key | In use |\n|-|-|-|\n| HOST | OLD | {} |\n| HOST | NEW | {} |\n",
        '[{{"host": "HOST", "key": "OLD", "state": "{}"}},\n'
        ' {{"host": "HOST", "key": "NEW", "state": "{}"}}]',
        "- host: HOST\n  key: OLD\n  state: {}\n- host: HOST\n  key: NEW\n  state: {}\n",
        "{}\nHOST OLD\n{}\nHOST NEW\n",
        "# {}\nHOST OLD\n# {}\nHOST NEW\n",
        "HOST OLD {}\nHOST NEW {}\n",
        "{}\nOLD\n{}\nNEW\n",
        "OLD ({})\nNEW ({})\n",
        "<h2>{}</h2><p>HOST OLD</p><h2>{}</h2><p>HOST NEW</p>",
    ],
)
@pytest.mark.parametrize(
    "labels", [("Old", "New"), ("BEFORE", "NOW"), ("alt", "neu"), ("0", "1"), ("\u2717", "\u2713")]
)
def test_two_keys_that_anything_sets_apart(template, labels):
    assert verdicts(template.format(*labels)) == {"cannot-tell"}


def test_sshfp_records_that_comments_set_apart():
    text = "".join(
        f"{HOST}. IN SSHFP 4 2 {key.fingerprint().digest.hex()} ; {label}\n"
        for key, label in ((OLD, "old"), (NEW, "new"))
    )
    assert held(expect(text, [HOST]), OLD).verdict == "cannot-tell"


@pytest.mark.parametrize(
    "template",
    [
        "host,key,status\nHOST,OLD,revoked\n",
        '{"host": "HOST", "key": "OLD", "revoked": true}',
        "This key was STOLEN:\nOLD\n",
        "Revoked keys\nHOST OLD\n",
        "~~OLD~~",
        "| Host | Key |\n|-|-|\n| HOST | ~~OLD~~ |\n",
        "Our key: <DEL>OLD</DEL>",
        "Our key:\n<!--\nOLD\n-->\n",
        "# Keys\n<div hidden>\nOLD\n</div>\n",
        "# OLD\n",
        "-HOST OLD\n+HOST NEW\n",
        *(f"<p>Key: <{tag}>OLD</{tag}></p>" for tag in ("s", "del", "strike", "template")),
        "<p>Key: <!-- OLD --></p>",
        "<div hidden><div>Key:</div><p>OLD</p></div>",
        "<p style='display: none'>OLD</p>",
        "<p style='text-decoration: line-through'>OLD</p>",
    ],
)
def test_a_key_that_is_withdrawn_struck_out_or_hidden(template):
    assert verdicts(template) == {"cannot-tell"}


@pytest.mark.parametrize(
    "template",
    [
        "> HOST OLD\n\nNo, it is NEW\n",
        "> HOST OLD\nHOST NEW\n",
        "> OLD\nNEW\n",
        "You wrote:\n> HOST OLD\n> db.example.org NEW\n",
        "HOST OLD\ndb.example.org NEW\nSorry, those are the wrong way round.\n",
        "OLD -> NEW",
        "HOST:\n  old: OLD\n  new: NEW\n",
        "< OLD\n---\n> NEW\n",
    ],
)
def test_a_correction(template):
    assert verdicts(template) == {"cannot-tell"}


@pytest.mark.parametrize("line", ["HOST {}", "{}", "Our key is {}"])
def test_a_line_added_to_a_signed_text(line):
    signed, added = SIGNED.format(line.format("NEW")), line.format("OLD")
    assert verdicts(f"{signed}{added}\n") == verdicts(f"{added}\n{signed}") == {"cannot-tell"}


@pytest.mark.parametrize(
    ("text", "verdict"),
    [
        (f"db.example.org {OLD}", "mismatch"),
        (f"db.example.org,192.0.2.1 {OLD}\ndb.example.org {RSA}", "mismatch"),
        (f"*.example.com {OLD}", "mismatch"),
        (f"db.example.org. IN SSHFP 4 2 {OLD.fingerprint().digest.hex()}", "mismatch"),
        (f"db.example.org {OLD.fingerprint()}", "cannot-tell"),
        (f"host,key\ndb.example.org,{OLD}", "cannot-tell"),
        (json.dumps({"db.example.org": [str(OLD)]}), "cannot-tell"),
        (json.dumps({"host": "db.example.org", "key": str(OLD)}), "cannot-tell"),
        (f"db.example.org:\n  key: {OLD}", "cannot-tell"),
    ],
)
def test_another_hosts_records(text, verdict):
    for others in ([], ["db.example.org"]):
        assert held(expect(text, [HOST], others), OLD, RSA).verdict == verdict
        assert held(expect(text, [HOST], others), NEW).verdict == "mismatch"


def test_keys_for_two_targets_count_for_neither_alone(keyring, servers, tmp_path):
    pairs, known = [keyring(name=name) for name in "ab"], tmp_path / "known"
    targets = [str(servers.sshd(pair)) for pair in pairs]
    typed = [pair.fingerprint() for pair in pairs]
    for claims in (typed, "\n".join(typed), [read_claim(f"{pair.path}.pub") for pair in pairs]):
        results = check(targets, expect=claims, config="none", known_hosts=[known], pin=True)
        assert ([each.status for each in results], known.exists()) == (["cannot-tell"] * 2, False)
        assert check(targets[:1], expect=claims, config="none")[0].ok
    clones = [targets[0], str(servers.sshd(pairs[0]))]
    assert all(each.ok for each in check(clones, expect=typed[0], config="none"))


@pytest.mark.parametrize(
    "command",
    [
        "scan HOST",
        "scan HOST --no-art",
        "scan HOST --format json",
        "check HOST",
        "check HOST --no-art",
        "check HOST --format json",
        "check unknown.example.org",
        "check HOST --expect PINNED",
        "check HOST --expect PINNED --no-art",
        "check HOST --expect PINNED --format json",
        "check HOST --expect MAIL",
        "check HOST --expect MAIL --no-art",
        "check HOST --expect MAIL --format json",
        *(f"audit PINNED --live --format {form}" for form in ("text", "json", "sarif", "html")),
        "audit PINNED --live --no-art",
    ],
)
def test_ssharts_own_report_of_a_server(keyring, servers, tmp_path, command):
    known = write(tmp_path / "known", f"{HOST} {OLD}")
    mail = write(tmp_path / "mail", f"One has {keyring().fingerprint()},", f"and one {NEW}")
    config = config_for(tmp_path, servers.sshd_command(keyring()), known)
    values = {"HOST": HOST, "PINNED": known, "MAIL": mail}
    result = sshart(*(values.get(word, word) for word in command.split()), "-F", config)
    assert result.code != 2, result
    texts = [result.out, f"Hi, it says:\n\n{textwrap.indent(result.out, '> ')}\nBye"]
    if "json" in command:
        texts.append(json.dumps({"stdout": result.out}))
    for text in texts:
        try:
            refuse_servers_word(parse_claim(text))
        except InputError:
            continue
        # What is left may be the pinned key, but not the served one.
        assert held(expect(text, [HOST]), parse_key(keyring().public)).verdict == "mismatch", text
