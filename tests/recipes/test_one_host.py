"""The recipes for one host: a changed key, first contact, and checking by eye or by phone."""

import re
import shlex

import pytest

from tests.support import write
from tests.support.openssh import keygen
from tests.support.platforms import posix_only
from tests.support.reader import blocks, follows, sections

pytestmark = posix_only

WEB = "web.example.org"


@pytest.fixture
def rebuilt(reader, keys):
    """A host whose key has changed, and its console's /etc/ssh."""
    reader.serve(WEB, keys["old"])
    reader.meet(WEB)
    assert reader.known.read_text().count("|1|") == 3
    reader.serve(WEB, keys["new"])
    write(reader.home / "ssh_host_ed25519_key.pub", f"{keys['new'].public} root@web")
    assert reader.ssh(WEB) == ["changed"]
    return {"/etc/ssh": reader.home}


def answering(*replies):
    """These replies in turn, and then Enter alone."""
    left = iter(replies)
    return lambda _: next(left, "")


@follows("docs/changed-key.md", "Replace the key")
def test_a_changed_key_is_replaced_only_by_the_consoles(recipe, reader, rebuilt, keys):
    before = reader.known.read_bytes()
    fingerprint = recipe.step(rebuilt).out.split()[1]
    dialogue = recipe.left.pop()
    reader.serve(WEB, keys["impostor"])
    result = reader.converse(dialogue.command, answering(fingerprint))
    assert (result.code, "mismatch" in result.out, reader.known.read_bytes()) == (1, True, before)
    reader.serve(WEB, keys["new"])
    result = reader.converse(dialogue.command, answering(fingerprint, "y"))
    assert (result.code, dialogue.fits(result.out)) == (0, True), result.out
    assert reader.log_in(WEB)
    reader.serve(WEB, keys["old"])
    assert reader.ssh(WEB) == ["changed"]
    assert reader.converse("sshart hosts undo", answering("y", "y")).code == 0
    assert (reader.ssh(WEB), reader.known.read_bytes()) == (["trusted"], before)


@follows("docs/changed-key.md", "A machine of your own")
def test_ones_own_machine_takes_one_command(recipe, reader, rebuilt):
    dialogue = recipe.left.pop()
    result = reader.converse(dialogue.command, lambda screen: pytest.fail(screen))
    assert (result.code, dialogue.fits(result.out)) == (0, True), result.out
    assert reader.log_in(WEB)


def test_trust_also_takes_a_file_or_the_owners_word(reader, rebuilt):
    for reply in (reader.home / "ssh_host_ed25519_key.pub", "mine"):
        assert reader.converse(f"sshart trust {WEB}", answering(reply, "y")).code == 0
        assert reader.ssh(WEB) == ["trusted"]
        assert reader.type("sshart hosts undo --yes").code == 0


@follows("docs/changed-key.md", "From a script")
def test_a_console_log_pins_the_new_key(recipe, reader, rebuilt, keys):
    write(
        reader.home / "console.log",
        "[    9.1] cloud-init[812]: Cloud-init v. 24.1 running 'modules:final'",
        "ec2: -----BEGIN SSH HOST KEY FINGERPRINTS-----",
        "ec2: " + keygen("-lf", f"{keys['new'].path}.pub").out.strip(),
        "ec2: -----END SSH HOST KEY FINGERPRINTS-----",
    )
    reader.serve(WEB, keys["impostor"])
    assert (recipe.attempt().code, reader.ssh(WEB)) == (1, ["changed"])
    reader.serve(WEB, keys["new"])
    recipe.step()
    assert reader.ssh(WEB) == ["trusted"]


@follows("docs/changed-key.md", "Several servers behind one name")
def test_each_node_behind_a_name_is_trusted(recipe, reader, rebuilt, keys):
    (block,) = blocks(sections("docs/changed-key.md")["Several servers behind one name"], "text")
    reader.paste_into_config(block)
    nodes = {"NODE1": keys["old"].fingerprint(), "NODE2": keys["new"].fingerprint()}
    assert "UpdateHostKeys" not in recipe.step(nodes).out
    write(reader.home / "node3.pub", keys["other"].public)
    recipe.step()
    verdicts = {}
    for node in ("old", "new", "other", "impostor"):
        reader.serve(WEB, keys[node])
        verdicts[node] = reader.ssh(WEB)[0]
        assert reader.log_in(WEB) == (node != "impostor")
    assert verdicts == dict.fromkeys(("old", "new", "other"), "trusted") | {"impostor": "changed"}


@pytest.mark.parametrize("follows_advice", [True, False])
@pytest.mark.parametrize(
    "command",
    [
        f"sshart check {WEB} --expect ssh_host_ed25519_key.pub --pin --keep",
        f"sshart hosts add ssh_host_ed25519_key.pub --host {WEB} --keep --yes",
        f"sshart trust {WEB} --mine --keep",
    ],
)
def test_keep_says_how_to_stop_ssh_deleting_the_pins(
    reader, rebuilt, keys, command, follows_advice
):
    result = reader.converse(command, None) if "trust" in command else reader.type(command)
    advice = re.search(r" *Host .*\n *UpdateHostKeys no\n", result.out)
    assert (result.code, bool(advice)) == (0, True), result.out
    if follows_advice:
        reader.paste_into_config(advice[0])
    assert reader.log_in(WEB)
    reader.serve(WEB, keys["old"])
    assert reader.log_in(WEB) == follows_advice


def test_pinning_what_other_programs_need_clears_the_notes(reader, keys):
    target = f"{WEB}:2222"
    reader.serve(WEB, keys["new"])
    write(reader.known, f"{WEB} {keys['new'].public}")
    assert "also offers ECDSA" in reader.type(f"sshart check {WEB}").out
    assert "entry without a port" in reader.type(f"sshart check {target}").out
    expect = " ".join(f"--expect {pair.fingerprint()}" for pair in reader.keys_of(keys["new"]))
    assert reader.type(f"sshart check {target} {expect} --pin").code == 0
    assert "note:" not in reader.type(f"sshart check {target}").out
    assert reader.has_a_line_for(f"[{WEB}]:2222")
    assert reader.ssh(f"ssh://{target}") == ["trusted"]


@follows("docs/pictures.md", "By eye")
def test_scan_draws_the_consoles_picture(recipe, rebuilt):
    console = recipe.step(rebuilt).out.splitlines()[1:]
    rows = recipe.step().out.splitlines()
    top = next(number for number, row in enumerate(rows) if console[0] in row)
    column = rows[top].index(console[0])
    assert [row[column : column + 19] for row in rows[top : top + 11]] == console


@follows("docs/pictures.md", "By phone")
def test_a_dictated_fingerprint_pins_unless_it_has_a_slip(recipe, reader, rebuilt, keys):
    pages = shlex.split(recipe.left[0].command)[4]
    digest = keys["new"].fingerprint().removeprefix("SHA256:")
    heard = " ".join(digest[start : start + 4] for start in range(0, len(digest), 4))
    slipped = recipe.attempt({pages: ("B" if heard[0] == "A" else "A") + heard[1:]})
    assert (slipped.code, "character 1 " in slipped.out) == (1, True)
    bubbles = keygen("-Bf", f"{keys['new'].path}.pub").out.split()[1]
    assert reader.type(f"sshart check {WEB} --expect {bubbles}").code == 0
    assert reader.ssh(WEB) == ["changed"]
    recipe.step({pages: heard})
    assert reader.ssh(WEB) == ["trusted"]


@follows("docs/pictures.md", "Equal pictures prove nothing")
def test_a_picture_or_a_shortened_fingerprint_never_pins(recipe, reader, rebuilt, keys):
    recipe.step(code=1)
    write(reader.home / "picture", *keygen("-lvf", f"{keys['new'].path}.pub").out.split("\n")[1:])
    assert reader.type(f"sshart check {WEB} --expect picture --pin").code == 3
    shortened = keys["new"].fingerprint()[:-8]
    assert reader.type(f"sshart check {WEB} --expect {shortened} --pin").code == 2
    assert reader.ssh(WEB) == ["changed"]
