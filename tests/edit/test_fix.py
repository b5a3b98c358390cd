import re
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sshart import (
    EditError,
    Evidence,
    Identity,
    KnownHosts,
    audit_files,
    judge,
    parse_key,
    plan_fixes,
    plan_revoke,
)
from sshart.keys import types
from sshart.known_hosts.names import HashedName, split_name
from sshart.text import from_bytes, to_bytes
from tests.support import FIXTURES, LEAKED, fixture_key, fresh_key, sshart, write
from tests.support.canned import asked_for, verdict_on
from tests.support.openssh import keygen

KEYS = [fresh_key(1), fresh_key(2), fresh_key(3), LEAKED]
NAMES = ["a", "b", "c.x", "[a]:2"]

hosts = st.one_of(
    st.lists(
        st.sampled_from([*NAMES, "A", "*", "*.x", "!a", "a:2", "[b]:22"]), min_size=1, max_size=3
    ).map(",".join),
    st.sampled_from([str(HashedName.of(name)) for name in NAMES * 2]),
)
entries = st.builds(
    "{}{} {}{}".format,
    st.sampled_from([""] * 6 + ["@revoked ", "@cert-authority "]),
    hosts,
    st.sampled_from(KEYS),
    st.sampled_from(["", "", " note", "\r"]),
)
lines = st.one_of(
    entries,
    entries,
    entries,
    st.builds(str.__add__, entries, entries),
    entries.map(lambda line: line[:-20]),
    st.sampled_from(["", "# caf\udce9", "junk", KEYS[0], "  \t", "\r"]),
)


def verdicts(text):
    known = KnownHosts({"known": text})
    return {
        (name, key): judge(parse_key(key), Identity(*split_name(name)), Evidence(known, 0)).trust
        for name in NAMES
        for key in KEYS
    }


def fix(path):
    fixes = plan_fixes([path], config="none")
    for planned in fixes:
        planned.apply()
    return fixes


@settings(max_examples=300)
@given(st.lists(lines, max_size=8), st.sampled_from(["\n", ""]))
@pytest.mark.slow
def test_fix_changes_only_what_its_diff_says(tmp_path_factory, lines, end):
    path, before = tmp_path_factory.getbasetemp() / "fixed", "\n".join(lines) + end
    path.write_bytes(to_bytes(before))
    try:
        fixes = plan_fixes([path], config="none")
    except EditError:
        assert not any(line.startswith(("a ssh", "b ssh")) for line in lines)
        return
    if not fixes:
        return
    after, changes = fixes[0].after, {change.line: change for change in fixes[0].changes}
    path.write_bytes(to_bytes(after))
    assert plan_fixes([path], config="none") == []

    expected = ""
    for number, line in enumerate(re.findall(r"[^\n]*\n|[^\n]+", before), 1):
        if number in changes:
            ending = line.removeprefix(changes[number].old)
            joiner = ending if "\n" in ending else "\n"
            line = joiner.join(changes[number].new) + ending if changes[number].new else ""
        expected += line
    if 0 in changes:
        return
    unended = "" if before.endswith("\n") else "\r\n"
    assert fixes[0].recoded or after.rstrip(unended) == expected.rstrip(unended)

    rules = {rule for change in changes.values() for rule in change.rules}
    old, new = verdicts(before), verdicts(after)
    if fixes[0].recoded or "joined-lines" in rules:
        return
    if "leaked-key" not in rules:
        assert new == old
    for name, key in old:
        is_leaked = key == LEAKED and "leaked-key" in rules
        assert (new[name, key] == "trusted") == (old[name, key] == "trusted" and not is_leaked)


@pytest.mark.parametrize(
    "path",
    [
        path
        for rule in (
            "duplicate",
            "file-encoding",
            "joined-lines",
            "leaked-key",
            "missing-host",
            "ssh1-key",
            "unreadable-line",
        )
        for path in sorted(FIXTURES.glob(f"audit/{rule}/fires-*"))
        if path.stem not in ("fires-after-a-comment", "fires-tab-after-marker")
    ],
    ids=lambda path: f"{path.parent.name}/{path.stem}",
)
def test_one_fix_clears_the_finding(tmp_path, path):
    before = path.read_bytes()
    if path.parent.name in ("missing-host", "unreadable-line"):
        before += f"other {KEYS[2]}\n".encode()
    (copy := tmp_path / "known").write_bytes(before)
    assert fix(copy)
    assert audit_files([copy], config="none").findings == []
    assert (tmp_path / "known.sshart-old").read_bytes() == before
    if path.parent.name in ("duplicate", "file-encoding", "joined-lines"):
        assert keygen("-F", "web.example.org", "-f", copy).code == (
            1 if "same-pattern" in path.name else 0
        )
    if b"d\0b" in path.read_bytes() or (
        b"db." in path.read_bytes() and "unreadable" not in str(path)
    ):
        assert keygen("-F", "db.example.org", "-f", copy).code == 0


def test_a_split_line_brings_its_hosts_back_and_no_rival_key(tmp_path):
    path = write(tmp_path / "known", f"a {KEYS[0]}b {KEYS[1]}", f"b {KEYS[2]}")
    fix(path)
    assert path.read_text() == f"a {KEYS[0]}\n# b {KEYS[1]}\nb {KEYS[2]}\n"


def test_a_repaired_encoding_brings_back_no_rival_key(tmp_path):
    path = write(tmp_path / "known", f"x {KEYS[2]}", f"\ufeffa {KEYS[0]}", f"x,a {KEYS[1]}")
    fix(path)
    assert path.read_text().splitlines()[1] == f"# a {KEYS[0]}"


@pytest.mark.parametrize(
    "line",
    [
        f"@revoked {KEYS[0]}",
        f"@revoke * {KEYS[0]}",
        f"@revoked a:2222 {KEYS[0]}",
        f"b {KEYS[1]} # retired: @cert-authority * {KEYS[2]}",
    ],
)
def test_what_needs_a_person_stays_and_is_still_reported(tmp_path, line):
    path = write(tmp_path / "known", f"a {KEYS[0]}", line)
    assert fix(path) == []
    assert [finding.line for finding in audit_files([path], config="none").findings] == [2]


@pytest.mark.parametrize("name", ["id", "id.pub", "authorized_keys", "config"])
def test_other_files_of_ssh_are_refused(keyring, tmp_path, name):
    texts = {
        "id": keyring().path.read_text(),
        "config": "Host a\n  Port 2",
        "id.pub": f"{KEYS[0]} me",
    }
    path = write(tmp_path / name, texts.get(name, f'from="x" {KEYS[0]}'))
    with pytest.raises(EditError, match="not a known_hosts file"):
        fix(path)


def test_utf_16_keeps_its_accents(tmp_path):
    (path := tmp_path / "known").write_text(f"a {KEYS[0]} Zo\xeb \u9375\r\n", "utf-16")
    fix(path)
    assert from_bytes(path.read_bytes()) == f"a {KEYS[0]} Zo\xeb \u9375\r\n"


@pytest.mark.parametrize("mark", ["", "\ufeff"])
@pytest.mark.parametrize(
    "comment", ["Zo\xeb", "\u0418\u0432\u0430\u043d", "\u4e00\u9375 \U0001f511"]
)
@pytest.mark.parametrize("plain_first", [True, False])
def test_utf_16_beside_plain_lines_keeps_its_accents(tmp_path, mark, comment, plain_first):
    plain = f"c {KEYS[2]} {comment}\r\n"
    wide = f"# {comment}\r\na {KEYS[0]} {comment}\r\nb {KEYS[1]} {comment}\r\n"
    parts = [(plain, plain.encode()), (wide, (mark + wide).encode("utf-16-le"))]
    texts, saved = zip(*parts[:: 1 if plain_first else -1], strict=True)
    # ssh cannot read the first line after UTF-16, which starts with half of a line end.
    last = f"d {fresh_key(4)}\r\n"
    (path := tmp_path / "known").write_bytes(b"".join(saved) + last.encode())
    fix(path)
    assert path.read_bytes().decode().splitlines() == "".join([*texts, last]).splitlines()


def test_a_joined_line_that_cannot_be_split_is_left_alone(tmp_path):
    odd = KEYS[0].replace(" ", " \v")
    assert fix(write(tmp_path / "known", f"a {odd} b {KEYS[1]}")) == []


def test_a_key_of_a_future_type_is_left_alone(tmp_path):
    assert (
        fix(write(tmp_path / "known", "a ssh-new AAAAB3NzaC1uZXcAAAABeA==", f"b {KEYS[0]}")) == []
    )


def test_a_fix_is_planned_again_on_what_others_wrote_and_does_no_more_than_it_showed(tmp_path):
    path = write(tmp_path / "known", f"a {KEYS[0]}", f"a {KEYS[0]}")
    (planned,) = plan_fixes([path], config="none")
    path.write_text(grown := planned.before + f"b {LEAKED}\n")
    with pytest.raises(EditError, match="changed after it was read"):
        planned.apply()
    assert path.read_text() == grown
    path.write_text(planned.before + f"b {KEYS[1]}\n")
    planned.apply()
    assert path.read_text() == f"a {KEYS[0]}\nb {KEYS[1]}\n"


@pytest.mark.parametrize(("answer", "code"), [("y\n", 0), ("n\n", 1), ("\n", 1), ("", 2)])
def test_the_command_shows_a_diff_and_asks(tmp_path, answer, code):
    path = write(tmp_path / "known", f"a {KEYS[0]}", "password hunter2", f"A {KEYS[0]}")
    before = path.read_text()
    result = sshart("audit", "--fix", path, stdin=answer)
    assert f"@@ line 3: duplicate @@\n-A {KEYS[0]}\n" in result.out
    assert "hunter2" not in result.out + result.err
    assert result.code == code
    assert path.read_text() == (before if code else f"a {KEYS[0]}\n# password hunter2\n")


def test_ignored_rules_are_not_fixed_and_json_stays_json(tmp_path):
    path = write(tmp_path / "known", f"a {KEYS[0]}", "junk", f"a {KEYS[0]}")
    result = sshart("audit", "--fix", "--yes", "--ignore", "duplicate", "--format", "json", path)
    assert (result.code, result.json["findings"]) == (0, [])
    assert path.read_text() == f"a {KEYS[0]}\n# junk\na {KEYS[0]}\n"


def filler():
    """Too many to try each plain name on each hash."""
    plain = [f"n{n}.invalid {fresh_key(n + 10)}" for n in range(350)]
    return plain + [f"{HashedName.of(f'h{n}')} {fresh_key(n + 400)}" for n in range(350)]


STALE, CURRENT, OTHER = KEYS[:3]
ECDSA, DSA = fresh_key(4, types.ECDSA[256]), fixture_key("keys/dsa.pub")


@pytest.mark.parametrize(
    ("lines", "trusted", "refused"),
    [
        (
            [f"[h]:2222 {LEAKED}", f"{HashedName.of('h')} {STALE}"],
            [("h", STALE)],
            [("[h]:2222", STALE)],
        ),
        ([f"{HashedName.of('[h]:2222')} {LEAKED}", f"h {STALE}"], [], [("[h]:2222", STALE)]),
        ([f"[h]:2 {LEAKED}", f"[h]:2 {DSA}", f"h {STALE}"], [], [("[h]:2", LEAKED)]),
        ([f"a {OTHER}h {STALE}", f"h {ECDSA}"], [("a", OTHER), ("h", ECDSA)], [("h", STALE)]),
        (
            [*filler(), f"a {OTHER}h {STALE}", f"{HashedName.of('h')} {CURRENT}"],
            [("a", OTHER), ("h", CURRENT)],
            [("h", STALE)],
        ),
        (
            [f"a {OTHER}{HashedName.of('h')} {STALE}", f"{HashedName.of('h')} {CURRENT}"],
            [],
            [("h", STALE)],
        ),
        ([f"a {OTHER}*.x {STALE}", f"h.* {CURRENT}"], [("h.x", CURRENT)], [("h.x", STALE)]),
        (
            [f"a {OTHER}[h]:2222 {STALE}", f"h {CURRENT}"],
            [("[h]:2222", CURRENT)],
            [("[h]:2222", STALE)],
        ),
        ([f"\ufeffh,b {STALE}", f"h {CURRENT}"], [("b", STALE), ("h", CURRENT)], [("h", STALE)]),
        ([f"\ufeff!h,* {CURRENT}"], [("h", CURRENT)], []),
        ([f"a {OTHER}@revoked * {CURRENT}", f"h {CURRENT}"], [("h", CURRENT)], []),
        ([f"one {STALE}\\ntwo {OTHER}\\n"], [("one", STALE), ("two", OTHER)], []),
        (
            [f"# a:22 SSH-2.0-x y a {STALE} # b:2222 SSH-2.0-x [b]:2222 {OTHER}"],
            [("a", STALE), ("[b]:2222", OTHER)],
            [],
        ),
    ],
    ids=count(),
)
def test_what_ssh_makes_of_the_fixed_file(tmp_path, lines, trusted, refused):
    path = write(tmp_path / "known", *lines)
    fix(path)
    assert [verdict_on(key, name, path) for name, key in trusted] == ["trusted"] * len(trusted)
    assert "trusted" not in [verdict_on(key, name, path) for name, key in refused]
    assert fix(path) == []


@pytest.mark.parametrize("how", ["fix", "revoke"])
def test_revoking_a_key_does_not_hide_the_working_one_of_its_type(keyring, tmp_path, how):
    rsa = keyring("rsa").public
    path = write(tmp_path / "known", *(f"{HashedName.of('h')} {key}" for key in (LEAKED, rsa)))
    assert asked_for([CURRENT, rsa], "h", path) == rsa
    assert fix(path) if how == "fix" else plan_revoke(LEAKED, known_hosts=[path]).apply()
    assert asked_for([CURRENT, rsa], "h", path) == rsa
    assert verdict_on(LEAKED, "h", path) == "revoked"


def test_the_other_files_that_ssh_reads_count(tmp_path):
    user = write(tmp_path / "user", f"a {OTHER}h {STALE}")
    system = write(tmp_path / "system", f"h {CURRENT}")
    config = write(
        tmp_path / "config", f"UserKnownHostsFile {user}", f"GlobalKnownHostsFile {system}"
    )
    (planned,) = plan_fixes([user], config=config)
    assert planned.after == f"a {OTHER}\n# h {STALE}\n"
    assert [(shift.name, shift.gains) for shift in planned.shifts] == [("a", True)]


def test_a_line_that_is_left_alone_is_not_called_fixable(tmp_path):
    lines = [f"a {OTHER}{HashedName.of('h')} {STALE}", f"{HashedName.of('b')} {CURRENT}"]
    path = write(tmp_path / "known", *lines)
    (finding,) = audit_files([path], config="none").findings
    assert (finding.rule, finding.is_fixable, fix(path)) == ("joined-lines", False, [])
    assert plan_fixes([path], names=["h"], config="none")


@pytest.mark.parametrize("name", ["db", "db2"], ids=["odd length", "even length"])
def test_one_plain_line_after_utf_16_is_not_garbled(tmp_path, name):
    path = tmp_path / "known_hosts"
    path.write_bytes(f"web {KEYS[0]}\r\n".encode("utf-16") + f"{name} {KEYS[1]}\n".encode())
    sshart("audit", "-F", "none", "--fix", "--yes", path)
    assert [keygen("-F", host, "-f", path).code for host in ("web", name)] == [0, 0]
