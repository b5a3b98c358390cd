"""`sshart hosts`, with the real ssh and ssh-keygen as the judges."""

import shlex

import pytest

from sshart import (
    InputError,
    audit_files,
    backups_with_names,
    diff_hosts,
    list_hosts,
    plan_add,
    plan_hash,
    plan_remove,
    plan_revoke,
)
from sshart.keys import types
from sshart.known_hosts.names import HashedName
from tests.support import FIXTURES, LEAKED, fresh_key, sshart, write
from tests.support.canned import verdict_on
from tests.support.openssh import hashed, keygen

A, B, C = map(fresh_key, (1, 2, 3))
ECDSA = fresh_key(4, types.ECDSA[256])


@pytest.fixture
def known(tmp_path):
    return tmp_path / "known"


def at(known):
    return {"known_hosts": [known], "config": "none"}


def hosts(known, *words, **options):
    return sshart("hosts", *words, "-F", "none", "--known-hosts", known, **options)


def fingerprint(key):
    return keygen("-lf", "-", stdin=key).out.split()[1]


def moved(plan):
    return {(shift.name, str(shift.key), shift.gains) for shift in plan.shifts}


def test_list(known, tmp_path):
    lines = [f"web,10.0.0.1 {A}", f"@cert-authority *.x {B}", f"WEB {ECDSA}", "secret words"]
    write(known, *lines, hashed("db", C, tmp_path), hashed("[far]:2222", B, tmp_path))
    result = hosts(known, "list", "--names", write(tmp_path / "names", "db"))
    rows = {line.split()[0]: line for line in result.out.splitlines()[1:-1]}
    assert list(rows) == ["10.0.0.1", "*.x", "db", "web", "(hashed"]
    assert all(text in rows["web"] for text in (fingerprint(A), "ECDSA", f"{known}:1,3"))
    assert (result.code, "secret" in result.out + result.err, f"{known}:4" in result.err) == (
        0,
        False,
        True,
    )
    for pattern, names in [
        ("w*", ["web"]),
        ("a.x", ["*.x"]),
        ("far:2222", ["[far]:2222"]),
        ("no", []),
    ]:
        assert [host.name for host in list_hosts([pattern], **at(known)).hosts] == names
    (host,) = hosts(known, "list", "db", "--format", "json").json["hosts"]
    assert (host["name"], host["keys"][0]["line"], host["keys"][0]["key"]) == ("db", 5, C)


def test_diff(tmp_path):
    old = write(tmp_path / "old", f"same,too {A}", f"gone {B}", f"rekeyed {B}", f"grown {C}")
    new = write(
        tmp_path / "new",
        f"grown {ECDSA}",
        f"grown {C}",
        f"rekeyed {C}",
        f"new {B}",
        f"too,same {A}",
    )
    changes = diff_hosts(old, new, config="none").changes
    assert [(c.name, c.change) for c in changes] == [
        ("gone", "removed"),
        ("grown", "changed"),
        ("new", "added"),
        ("rekeyed", "changed"),
    ]
    result = sshart("hosts", "diff", "-F", "none", old, new)
    picture = keygen("-lvf", "-", stdin=B).out.splitlines()[2:-1]
    assert (result.code, all(row in result.out for row in picture)) == (1, True)
    assert (
        len(sshart("hosts", "diff", "-F", "none", old, new, "--format", "json").json["hosts"]) == 4
    )


def test_order_case_and_hashing_make_no_difference(tmp_path):
    lines = [f"Host{n} {fresh_key(n % 400)}" for n in range(800)]
    old, new = write(tmp_path / "old", *lines), write(tmp_path / "new", *reversed(lines))
    assert keygen("-H", "-f", new).code == 0
    assert sshart("hosts", "diff", "-F", "none", old, new) == (0, "no difference\n", "")


def add(known, *lines, **options):
    plan = plan_add(write(known.with_name("more"), *lines), **options, **at(known))
    if not plan.refusals:
        plan.apply()
    return plan


def test_add_skips_what_is_there_and_keeps_other_hosts(known):
    before = write(known, "# mine \udce9\r", f"down {A}", f"web {B}").read_bytes()
    plan = add(
        known,
        "# web:22 SSH-2.0-x",
        f"web,www {B}",
        f"web {ECDSA}",
        f"@cert-authority *.x {C}",
        keep=True,
    )
    assert (
        known.read_bytes() == before + f"www {B}\nweb {ECDSA}\n@cert-authority *.x {C}\n".encode()
    )
    assert moved(plan) == {("www", B, True), ("web", ECDSA, True), ("*.x", C, True)}
    assert add(known, f"www,web {B}", f"@cert-authority *.x {C}").fixes == []


def test_add_hashes_where_the_file_does(known, tmp_path):
    write(known, hashed("web", A, tmp_path))
    add(known, f"web,www {A}")
    assert [line[:3] for line in known.read_text().splitlines()] == ["|1|"] * 2
    assert verdict_on(A, "www", known) == "trusted"


@pytest.mark.parametrize(
    ("pinned", "line"),
    [
        (f"web {A}", f"web {B}"),
        (f"web {ECDSA}", f"web {B}"),
        (f"web {A}\nweb {ECDSA}", f"web {B}\nweb {ECDSA}"),
        (f"{HashedName.of('web')} {A}", f"web {B}"),
        (f"web {A}", f"{HashedName.of('web')} {B}"),
        (f"web {A}", f"w* {B}"),
        (f"w* {A}", f"web {B}"),
    ],
    ids=range(7),
)
def test_a_changed_key_refuses_the_whole_edit(known, pinned, line):
    before = write(known, pinned).read_text()
    assert add(known, f"new {C}", line).refusals
    assert (known.read_text(), verdict_on(B, "web", known)) == (before, "changed")
    assert not add(known, line, replace=True).refusals
    assert verdict_on(B, "web", known) == "trusted"
    if pinned.startswith("web"):
        assert verdict_on(" ".join(pinned.split()[1:3]), "web", known) == "changed"


@pytest.mark.parametrize("how", ["line", "same file", "leaked", "RevokedHostKeys"])
def test_a_revoked_or_leaked_key_is_never_added(known, tmp_path, how):
    write(known, f"@revoked web {A}" if how == "line" else "")
    more = write(
        tmp_path / "more",
        f"[web]:2 {LEAKED if how == 'leaked' else A}",
        *[f"@revoked * {A}"] * (how == "same file"),
    )
    listed = write(tmp_path / "listed", A if how == "RevokedHostKeys" else B)
    config, before = write(tmp_path / "config", f"RevokedHostKeys {listed}"), known.read_text()
    result = sshart(
        "hosts", "add", more, "--replace", "--yes", "-F", config, "--known-hosts", known
    )
    assert (result.code, result.out.startswith("refused: "), known.read_text()) == (1, True, before)


@pytest.mark.parametrize(
    "line", ["hunter2 hunter2", A, f"a {A}b {B}", f"web:2222 {A}", f"a {A[:-4]}"]
)
def test_add_refuses_a_bad_line_by_its_number(known, line):
    with pytest.raises(InputError, match="more:2: ") as error:
        add(known, f"x {C}", line)
    assert ("hunter2" in str(error.value), known.exists()) == (False, False)


def test_remove_leaves_other_names_wildcards_and_revocations(known, tmp_path):
    kept = [f"*b {C}", f"@revoked web {B}", "junk", f"[web]:2 {A}"]
    write(known, f" a,WEB,b\t{A} note\r", hashed("web", ECDSA, tmp_path), *kept)
    plan = plan_remove(["me@web"], **at(known))
    plan.apply()
    assert (
        known.read_bytes() == write(tmp_path / "expected", f" a,b\t{A} note\r", *kept).read_bytes()
    )
    assert moved(plan) == {("web", A, False), ("web", ECDSA, False)}
    assert (["still trust web" in note for note in plan.notes], verdict_on(C, "web", known)) == (
        [True],
        "trusted",
    )


def test_remove_takes_one_key_and_says_what_the_port_falls_back_on(known):
    write(known, f"[web]:2 {A}", f"[web]:2 {ECDSA}", f"web {B}")
    plan_remove(["web:2"], key=fingerprint(A), **at(known)).apply()
    assert known.read_text() == f"[web]:2 {ECDSA}\nweb {B}\n"
    plan = plan_remove(["web:2"], **at(known))
    plan.apply()
    assert moved(plan) == {("[web]:2", ECDSA, False), ("[web]:2", B, True)}
    assert verdict_on(B, "[web]:2", known) == "trusted"


def test_remove_follows_ssh_config_and_takes_odd_names_as_written(known, tmp_path):
    field = str(HashedName.of("forgotten"))
    write(known, f"nick {A}", f"[real]:2 {B}", f"x,x:2,[x]:2 {C}", f"{field} {A}")
    config = write(
        tmp_path / "config", f"UserKnownHostsFile {known}", "Host nick", "HostName real", "Port 2"
    )
    plan_remove(["nick", "x:2", field], config=config).apply()
    assert known.read_text() == f"nick {A}\nx,[x]:2 {C}\n"


def test_revoke(known):
    write(known, f"a,b {A}", f"c {B}")
    plan = plan_revoke(fingerprint(A), **at(known))
    plan.apply()
    assert moved(plan) == {("a", A, False), ("b", A, False)}
    plan_revoke(C, **at(known)).apply()
    assert [verdict_on(key, "a", known) for key in (A, C)] == ["revoked"] * 2
    assert plan_revoke(A, **at(known)).fixes == []
    with pytest.raises(InputError, match="no key in known_hosts"):
        plan_revoke(fingerprint(ECDSA), **at(known))


def test_hash_does_what_ssh_keygen_does_and_survives_bad_lines(known, tmp_path):
    lines = [
        "# top",
        f"A,[b]:2 {A} note",
        f"*.x,c {B}",
        f"@cert-authority d {C}",
        hashed("e", B, tmp_path),
    ]
    theirs = write(tmp_path / "theirs", *lines)
    assert keygen("-H", "-f", theirs).code == 0
    plan = plan_hash(**at(write(known, *lines, "junk")))
    plan.apply()

    def shape(text):
        return [line.partition(" ")[2] if line[0] == "|" else line for line in text.splitlines()]

    assert shape(known.read_text()) == [*shape(theirs.read_text()), "junk"]
    assert [verdict_on(A, name, known) for name in ("a", "[b]:2")] == ["trusted"] * 2
    assert backups_with_names(**at(known)) == [f"{known}.sshart-old"]
    assert plan_hash(**at(known)).fixes == []


@pytest.mark.parametrize(("answer", "code"), [("y\n", 0), ("n\n", 1), ("", 2)])
def test_an_edit_shows_its_diff_and_its_effect_and_asks(known, answer, code):
    before = write(known, f"a,b {A}").read_text()
    result = hosts(known, "remove", "a", stdin=answer)
    assert f"-a,b {A}\n+b {A}\na loses trust in the ED25519 key {fingerprint(A)}\n" in result.out
    assert (result.code, known.read_text()) == (code, before if code else f"b {A}\n")


def test_lines_on_stdin_are_never_taken_for_the_answer(known):
    result = hosts(known, "add", "-", stdin=f"y {A}\n", start_new_session=True)
    assert (result.code, known.exists()) == (2, False)
    assert hosts(known, "add", "-", "--yes", stdin=f"y {A}\n").code == 0


def test_each_remedy_ends_with_its_command():
    for path in FIXTURES.glob("audit/*/fires-*"):
        for finding in audit_files([path], config="none").findings:
            assert finding.remedy.endswith(f"run: {finding.command}")
            assert shlex.split(finding.command)[0] in ("sshart", "chmod", "${EDITOR:-vi}")
