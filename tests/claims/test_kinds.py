"""The three kinds of claim, and several claims together."""

import json
import shlex

import pytest

from sshart import InputError, check, compare, parse_claim, parse_key
from sshart.keys import types
from tests.claims.holding import expect, held
from tests.support import fresh_key, sshart, write
from tests.support.openssh import keygen

A, B, C = (parse_key(fresh_key(seed)) for seed in (1, 2, 3))
RSA, OTHER_RSA = (parse_key(fresh_key(seed, types.RSA)) for seed in (1, 2))
DSA = parse_key(fresh_key(1, types.DSA))
PRINTED = {k: keygen("-lf", "-", stdin=str(k)).out.split()[1] for k in (A, B, C, RSA, OTHER_RSA)}
a, b, rsa = PRINTED[A], PRINTED[B], PRINTED[RSA]


def each(row, head=""):
    def text(pairs):
        return head + "".join(row.format(host=h, key=k, digest=PRINTED[k]) for h, k in pairs)

    return text


def records(pairs):
    hosts = [{"fingerprints": [{"ed25519": PRINTED[k]}], "host": h} for h, k in pairs]
    return json.dumps({"name": "fleet.example.org", "hosts": hosts})


NAMED = {
    "known_hosts": each("{host} {key} a comment\n"),
    "quoted rows": each("> {host} {key}\n"),
    "config map": each("    {host} {key}\n", "data:\n  known_hosts: |\n"),
    "rows": each("- **{host}**: ED25519 (256 bits) `{digest}`\n"),
    "pdsh": each("{host}: 256 {digest} root@image (ED25519)\n"),
    "csv without headings": each("{host},ED25519,{digest}\n"),
    "csv": each('prod,"Berlin, DE",{host},{digest}\n', "Title,,,\nenv,site,Host name,key\n"),
    "tsv": each("{digest}\t{host}\n", "Fingerprint\tServer\n"),
    "markdown": each("| {host} | Debian | {key} |\n", "| Host | OS | Public key |\n|-|-|-|\n"),
    "yaml": each("{host}:\n  os: Debian\n  keys:\n    - {key}\n"),
    "yaml records": each("- key: {key}\n  host: {host}\n"),
    "json": lambda pairs: json.dumps({host: [str(key)] for host, key in pairs}),
    "json records": records,
}
OTHER = {
    "ssh-keygen -l": each("256 {digest} {host} (ED25519)\n"),
    "headings": each("## {host}\n\n{digest}\n\n"),
    "comments": each("{key} root@{host}\n"),
    "sentences": each("The key of {host} is {digest}. "),
    "unknown field": lambda pairs: json.dumps([{"vm": h, "key": str(k)} for h, k in pairs]),
    "two names": each("- host: {host}\n  server: gate\n  key: {key}\n"),
    "key of something else": each("{host},x,{digest}\n", "host,os,jump key\n"),
    "aliases": each("{host}: &k\n  os: x\n  key: {key}\nold-{host}: *k\n"),
    "quoted mail": each("> {host} {key}\n", "> Hi, web and db are new:\n>\n"),
    "partly quoted": each("> {host} {key}\n", "You wrote:\n"),
    "a line after the rows": lambda pairs: NAMED["rows"](pairs) + "Regards\n",
    "a line between the rows": each("{host} {digest}\nand\n"),
    "definitions": each("{host}\n: {digest}\n"),
    "diff": each("+{host} ED25519 {digest}\n"),
}


@pytest.mark.parametrize("domain", ["", ".example.org"])
@pytest.mark.parametrize("form", NAMED)
def test_in_a_named_claim_only_the_hosts_own_keys_count(form, domain):
    names = [f"web{domain}", f"db{domain}"]
    text = NAMED[form](zip(names, (A, B), strict=True))
    assert parse_claim(text).kind == "named"
    assert [held(expect(text, names[:1]), key).verdict for key in (A, B)] == ["match", "mismatch"]
    for keys, verdict in (((A, B), "match"), ((B, A), "mismatch")):
        listed = NAMED["known_hosts"](zip(names, keys, strict=True))
        assert compare(text, listed).verdict == compare(listed, text).verdict == verdict


@pytest.mark.parametrize("form", OTHER)
def test_any_other_text_is_left_to_a_person(form):
    text = OTHER[form]([("web", A), ("db", B)])
    verdicts = [held(expect(text), key).verdict for key in (A, B, C)]
    assert verdicts == ["cannot-tell", "cannot-tell", "mismatch"]
    assert compare(text, f"web {A}\ndb {B}").verdict != "match"
    assert compare(text, A).verdict == compare(f"{a}\n{b}", text).verdict == "match"


@pytest.mark.parametrize(
    "text",
    [
        f"{A} root@web\n{B} root@web\n",
        f"256 {a} no comment (ED25519)\n256 {b} no comment (ED25519)",
        f"- ED25519, SHA-256: {a[7:]}\n- ssh-ed25519 255 {b}",
        json.dumps([a, b]),
        keygen("-lvf", "-", stdin=f"{A} x\n{B} x\n").out,
    ],
)
def test_any_key_of_a_bare_claim_may_match(text):
    assert parse_claim(text).kind == "bare"
    assert [held(expect(text), key).verdict for key in (A, B, C)] == ["match", "match", "mismatch"]


@pytest.mark.parametrize(
    "webs_key",
    [
        f"# web has {A}",
        f"web has {a[7:]}",
        f"web, where DSA is off, has {a}",
        f"web has {a[:30]}",
        f'<host name="web"> {A}',
    ],
)
def test_a_key_that_is_easily_passed_over_still_has_to_be_proved(webs_key):
    assert held(expect(f"{webs_key}\nand db has {rsa}"), RSA).verdict == "cannot-tell"


def test_a_records_port_tells_hosts_apart():
    text = json.dumps([{"host": "web", "port": p, "key": str(k)} for p, k in ((22, A), (2222, B))])
    assert held(expect(text, ["[web]:2222", "web"]), A).verdict == "mismatch"
    assert held(expect(text, ["[web]:2222", "web"]), B).verdict == "match"


def test_names_that_follow_their_keys_make_no_rows():
    for text in (f"Note: {a}\nweb, {b}\n**db** Thanks", f"our {A}\nweb {B}\ndb"):
        assert held(expect(text), B).verdict == "cannot-tell"


def test_a_short_name_does_not_stand_for_a_dotted_one():
    assert held(expect(f"web: {a}\ndb: {b}", ["web.example.org"]), A).verdict == "cannot-tell"


@pytest.mark.parametrize("text", ["[" * 100_000, "a:\n" + "- " * 100_000, "a: " + "{a: " * 50_000])
def test_deep_nesting_is_any_other_text(text):
    assert parse_claim(f"{text}\nthe key is {a}").kind == "other"


@pytest.mark.parametrize(
    ("texts", "verdict"),
    [
        ([b, a], "match"),
        ([f"{B}\n{OTHER_RSA}", f"{A}\n{RSA}"], "match"),
        ([f"web {B}", a], "match"),
        ([f"one has {a}, one has {b}", a], "match"),
        ([f"the node has {b}", f"the node has {a}"], "cannot-tell"),
        ([f"one has {a}, one has {b}", PRINTED[C]], "cannot-tell"),
        ([f"db {A}\nweb {B}", PRINTED[C]], "mismatch"),
        ([str(A), str(OTHER_RSA)], "mismatch"),
    ],
)
def test_several_claims_are_one_list_of_keys_that_the_host_may_have(texts, verdict):
    for order in (texts, texts[::-1]):
        assert held([expect(text) for text in order], A, RSA).verdict == verdict


def test_an_empty_list_of_claims_is_refused():
    with pytest.raises(InputError, match="empty"):
        check(["127.0.0.1:1"], expect=[], config="none")


def test_old_and_new_keys_need_no_prose(keyring, servers, tmp_path):
    server, known = servers.sshd(keyring(), keyring("ecdsa")), tmp_path / "known"
    expected = ["--expect", b, "--expect", keyring().fingerprint()]
    assert (
        sshart("check", "-F", "none", server, "--known-hosts", known, *expected, "--pin").code == 0
    )
    assert known.read_text() == f"{server.name} {keyring().public}\n"


def test_compare_lists_the_lines_too(tmp_path):
    mail = write(tmp_path / "mail", f"db has {b}", f"web has {a}")
    own = write(tmp_path / "own", f"web {A}")
    result = sshart("compare", mail, own)
    assert result.code == 3
    assert f"line 2: the other side has {a} for web\n" in result.out
    assert sshart(*shlex.split(result.out.rpartition("run: ")[2])[1:]).code == 0
    keys = sshart("compare", own, mail, "--format", "json").json["keys"]
    assert [(k["line"], k["fingerprint"], k["held"]) for k in keys] == [(1, b, False), (2, a, True)]
    # Against several hosts, a lone fingerprint would match for any of them.
    assert "run:" not in sshart("compare", mail, write(own, f"web {B}", f"db {A}")).out


def test_an_unproved_key_does_not_count_towards_all(keyring, servers):
    server = servers.sshd(keyring(), KexAlgorithms="sntrup761x25519-sha512@openssh.com")
    (result,) = check(
        [str(server)], expect=f'{{"id": 7, "key": "{keyring().public}"}}', config="none"
    )
    assert result.status == "unproved"


PLAIN_RECORDS = {
    "known_hosts": each("{host} {key}\n"),
    "ssh-keyscan": each("# {host}:22 SSH-2.0-OpenSSH_9.2\n{host} {key}\n"),
    "rows": each("{host} ED25519 {digest}\n"),
    "csv": each("{host},{digest}\n", "host,fingerprint\n"),
    "markdown": each("| {host} | {digest} |\n", "| Host | Key |\n|-|-|\n"),
    "yaml": each("- host: {host}\n  key: {key}\n"),
    "json": lambda pairs: json.dumps([{"host": h, "key": str(k)} for h, k in pairs]),
}
RECORDS_WITH_MORE = {
    "title": each("{host} {digest}\n", "Our servers\n"),
    "comment line": each("{host} {key}\n", "# our servers\n"),
    "comment": each("{host} {key} since May\n"),
    "column": each("{host},{digest},Berlin\n", "host,fingerprint,site\n"),
    "field": each("- host: {host}\n  key: {key}\n  site: Berlin\n"),
}


@pytest.mark.parametrize("form", [*PLAIN_RECORDS, *RECORDS_WITH_MORE])
def test_one_of_a_hosts_keys_will_do_unless_the_records_come_with_more(form):
    text = (PLAIN_RECORDS | RECORDS_WITH_MORE)[form]([("web", A), ("web", B), ("db", C)])
    of_one = "match" if form in PLAIN_RECORDS else "cannot-tell"
    verdicts = [held(expect(text), *keys).verdict for keys in ([A], [B], [A, B], [C])]
    assert verdicts == [of_one, of_one, "match", "mismatch"]


@pytest.mark.parametrize(
    "text", [f"{A}\n{RSA}", f"{a} (ED25519)\n{rsa} (RSA)", f"web {A}\nweb {RSA}"]
)
def test_one_of_fails_if_another_key_contradicts_the_server(text):
    assert held(expect(text), A).verdict == "match"
    assert held(expect(text), A, OTHER_RSA).verdict == "mismatch"


def test_an_apis_answer_needs_every_key_but_dsa():
    text = f'{{"id": 7, "ssh_keys": ["{A}", "{RSA}", "{DSA}"]}}'
    servers = ([A, RSA], [A], [A, OTHER_RSA], [B, OTHER_RSA])
    verdicts = [held(expect(text), *keys).verdict for keys in servers]
    assert verdicts == ["match", "cannot-tell", "cannot-tell", "mismatch"]


def test_a_tables_row_may_lack_its_key():
    text = f"host,key\nweb,{a}\nmail,\ndb,{b}\n"
    assert held(expect(text), A).verdict == "match"
    assert held(expect(text, ["mail"]), A).verdict != "match"


def test_the_command_after_cannot_tell_pins_every_held_key(keyring, servers, tmp_path):
    pairs = keyring(), keyring("ecdsa")
    server, known = servers.sshd(*pairs), tmp_path / "known hosts"
    first, second = (pair.fingerprint() for pair in pairs)
    lines = "Hi,", f"db has {b}", f"web (password hunter2) has {first}", f"and {second}"
    mail = write(tmp_path / "mail", *lines)
    result = sshart(
        "check", "-F", "none", server, "--known-hosts", known, "--expect", mail, "--pin"
    )
    assert (result.code, known.exists()) == (3, False)
    assert f"line 2: the server does not hold {b}\n" in result.out
    assert f"line 3: the server holds {first}\n" in result.out
    assert "hunter2" not in result.out + result.err
    assert sshart(*shlex.split(result.out.rpartition("run: ")[2])[1:]).code == 0
    assert set(known.read_text().splitlines()) == {f"{server.name} {p.public}" for p in pairs}
