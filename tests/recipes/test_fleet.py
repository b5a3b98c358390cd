"""The recipes of docs/fleet.md."""

import json
import shutil

import jinja2
import pytest
import yaml

from tests.support import write
from tests.support.openssh import Pair
from tests.support.platforms import posix_only
from tests.support.reader import blocks, follows, script, sections

pytestmark = posix_only

WEB1, WEB2 = "web1.example.org", "web2.example.org"


@pytest.fixture
def fleet(reader, keys):
    reader.serve(WEB1, keys["old"])
    reader.serve(WEB2, keys["other"])
    write(reader.home / "hosts.txt", "# The web servers", WEB1, WEB2)
    reader.pin(f"{WEB1} {keys['old'].public}", f"{WEB2} {keys['other'].public}")
    reader.log_in_everywhere()
    for name in ("old", "new"):
        write(reader.home / f"{name}_key.pub", keys[name].public)


def certified(keyring, pair, authority, name, validity="+52w"):
    return keyring.certified(pair, authority, "-h", "-n", name, "-V", validity)


def printing(reader, name, document):
    """Stand in for a program that prints this JSON."""
    script(reader.home / "bin" / name, "sh", "-c", 'printf %s "$0"', json.dumps(document))


@follows("docs/fleet.md", "Pin the fleet")
def test_a_fleet_is_pinned_host_by_host(recipe, reader, fleet, keys):
    reader.known.rename(reader.home / "inventory.known_hosts")
    reader.serve(WEB2, keys["old"])
    assert recipe.attempt().code == 1
    assert reader.ssh(WEB1, WEB2) == ["trusted", "refused"]
    reader.serve(WEB2, keys["other"])
    recipe.step()
    assert reader.ssh(WEB1, WEB2) == ["trusted", "trusted"]


def ssh_facts(pair):
    """What ansible-core 2.19 gathers for `ssh_pub_keys`: the key and its type are two facts."""
    key_type, blob = pair.public.split()
    return {"ssh_host_key_ed25519_public": blob, "ssh_host_key_ed25519_public_keytype": key_type}


@follows("docs/fleet.md", "With Ansible")
def test_ansibles_facts_pin_each_host_at_its_address(recipe, reader, fleet, keys):
    """Ansible is no dependency. Its template engine runs the playbook's one task."""
    (playbook,) = blocks(sections("docs/fleet.md")["With Ansible"], "yaml")
    task = yaml.safe_load(playbook)[0]["tasks"][0]["ansible.builtin.copy"]
    address = {"ansible_host": WEB2, "ansible_port": 2222}
    hostvars = {
        WEB1: {"ansible_facts": ssh_facts(keys["old"])},
        "web2": {"ansible_facts": ssh_facts(keys["other"]), **address},
    }
    template = jinja2.Template(task["content"], trim_blocks=True, undefined=jinja2.StrictUndefined)
    rows = template.render(ansible_play_hosts=list(hostvars), hostvars=hostvars)
    (reader.home / task["dest"]).write_text(rows)
    listed = {
        "_meta": {"hostvars": {"web2": address}, "profile": "inventory_legacy"},
        "all": {"children": ["ungrouped", "web"]},
        "web": {"hosts": list(hostvars)},
    }
    script(reader.home / "bin/ansible-playbook", "true")
    printing(reader, "ansible-inventory", listed)
    recipe.step()
    recipe.step()
    reader.serve(WEB2, keys["old"])
    assert recipe.attempt().code == 1
    reader.serve(WEB2, keys["other"])
    recipe.step()
    (reader.home / "team.known_hosts").replace(reader.known)
    assert reader.ssh(WEB1, f"ssh://{WEB2}:2222") == ["trusted", "trusted"]


@follows("docs/fleet.md", "With Terraform")
def test_terraforms_output_pins_each_host(recipe, reader, fleet, keys):
    # `public_key_openssh` ends in a newline.
    output = {WEB1: f"{keys['old'].public}\n", WEB2: f"{keys['other'].public}\n"}
    printing(reader, "terraform", output)
    reader.known.unlink()
    recipe.step()
    reader.serve(WEB2, keys["old"])
    assert (recipe.attempt().code, reader.ssh(WEB2)) == (1, ["refused"])
    reader.serve(WEB2, keys["other"])
    recipe.step()
    assert reader.ssh(WEB1, WEB2) == ["trusted", "trusted"]


@follows("docs/fleet.md", "Watch for drift")
def test_the_nightly_job_never_writes(recipe, reader, fleet, keys, keyring):
    authority = f"@cert-authority {WEB2} {keys['ca'].public}"
    reader.pin(f"{WEB1} {keys['old'].public}", authority)
    reader.log_in(WEB1)
    before = reader.known.read_bytes()
    for pair, verdict in [
        (keys["impostor"], "refused"),
        (certified(keyring, keys["other"], keys["ca"], WEB2, "+13d"), "trusted"),
    ]:
        reader.serve(WEB2, pair)
        result = recipe.attempt()
        assert (result.code, WEB1 in result.out, WEB2 in result.out) == (1, False, True)
        assert reader.ssh(WEB2) == [verdict]
    reader.switch_off(WEB2)
    assert recipe.attempt().code == 3
    assert recipe.attempt({"hosts.txt": "missing.txt"}).code == 2
    reader.serve(WEB2, certified(keyring, keys["other"], keys["ca"], WEB2, "+15d"))
    assert recipe.step().err == ""
    assert recipe.attempt({" --guess ~/.bash_history": ""}).code == 3
    recipe.step()
    assert (reader.ssh(WEB1, WEB2), reader.known.read_bytes()) == (["trusted"] * 2, before)


@pytest.mark.parametrize("logs_in", [True, False], ids=["daily", "seldom"])
@follows("docs/fleet.md", "Rotate a key")
def test_ssh_connects_at_every_step_of_a_rotation(
    recipe, reader, fleet, keys, logs_in, monkeypatch
):
    if not logs_in:
        monkeypatch.setattr(reader, "log_in_everywhere", lambda: None)
    others = reader.keys_of(keys["old"])[1:]
    reader.serve(WEB1, keys["old"], keys["new"])
    recipe.step()
    assert (recipe.attempt().code, reader.ssh(WEB1)) == (1, ["trusted"])
    reader.serve(WEB1, keys["new"], *others)
    assert reader.ssh(WEB1) == ["trusted"]
    reader.log_in_everywhere()
    recipe.step()
    assert reader.ssh(WEB1, WEB2) == ["trusted", "trusted"]
    reader.serve(WEB1, keys["old"])
    assert reader.ssh(WEB1) == ["changed"]


@follows("docs/fleet.md", "Move to a CA")
def test_no_pin_goes_before_every_certificate_is_proved(recipe, reader, fleet, keys, keyring):
    for name, pair in (("ca", keys["ca"]), ("web1", keys["old"])):
        for suffix in ("", ".pub"):
            shutil.copy(f"{pair.path}{suffix}", reader.home / f"{name}{suffix}")
    for _ in range(3):
        recipe.step()
        assert reader.ssh(WEB1, WEB2) == ["trusted", "trusted"]
    reader.serve(WEB1, Pair(reader.home / "web1"))
    before, key = reader.known.read_bytes(), keys["other"]
    for unready in (
        key,
        certified(keyring, key, keys["ca"], WEB1),
        certified(keyring, key, keys["ca"], WEB2, "-2d:-1d"),
        certified(keyring, key, keys["impostor"], WEB2),
    ):
        reader.serve(WEB2, unready)
        # The pin hides the fault from ssh, which is why the proof must do without it.
        assert reader.ssh(WEB1, WEB2) == ["trusted", "trusted"]
        assert (recipe.attempt().code, reader.known.read_bytes()) == (1, before)
    reader.switch_off(WEB2)
    assert (recipe.attempt().code, reader.known.read_bytes()) == (3, before)
    reader.serve(WEB2, certified(keyring, key, keys["ca"], WEB2))
    recipe.step()
    recipe.step()
    assert reader.known.read_text() == (reader.home / "ca.known_hosts").read_text()
    assert reader.ssh(WEB1, WEB2) == ["trusted", "trusted"]


@follows("docs/fleet.md", "Move to a CA")
def test_the_last_step_catches_a_host_whose_own_file_lacks_the_ca(
    recipe, reader, fleet, keys, keyring
):
    reader.serve(WEB1, certified(keyring, keys["old"], keys["ca"], WEB1))
    reader.serve(WEB2, certified(keyring, keys["other"], keys["ca"], WEB2))
    own = write(reader.home / "own", f"{WEB2} {keys['other'].public}")
    reader.configure(WEB2, f"UserKnownHostsFile {own}")
    write(reader.home / "ca.pub", keys["ca"].public)
    recipe.step()
    assert recipe.attempt().code == 0
    # The CA is now listed, and the keys are already signed.
    del recipe.left[:2]
    recipe.step()
    assert (recipe.attempt().code, reader.ssh(WEB2)) == (1, ["refused"])
    assert reader.type("sshart hosts undo --yes").code == 0
    recipe.step()
    assert reader.ssh(WEB1, WEB2) == ["trusted", "trusted"]


def test_a_leaked_ca_is_revoked_in_the_same_way(reader, keys, keyring):
    reader.serve(WEB1, certified(keyring, keys["old"], keys["ca"], WEB1))
    write(reader.known, f"@cert-authority *.example.org {keys['ca'].public}")
    assert reader.ssh(WEB1) == ["trusted"]
    assert reader.type(f"sshart hosts revoke {keys['ca'].fingerprint()} --yes").code == 0
    assert reader.ssh(WEB1) == ["revoked"]


@follows("docs/fleet.md", "A key has leaked")
def test_a_leaked_key_is_refused_found_and_replaced(recipe, reader, fleet, keys):
    write(reader.home / "leaked_key.pub", keys["old"].public)
    assert "ssh still accepts any that you do not revoke" in recipe.attempt().out
    assert reader.log_in(WEB1) and reader.type("sshart hosts undo --yes").code == 0
    write(reader.home / "leaked_key.pub", *(pair.public for pair in reader.keys_of(keys["old"])))
    recipe.step()
    assert reader.ssh(WEB1, WEB2) == ["revoked", "trusted"]
    recipe.step()
    assert WEB2 not in recipe.step().out
    reader.serve(WEB1, keys["new"])
    recipe.step()
    assert reader.ssh(WEB1, WEB2) == ["trusted", "trusted"]
    reader.serve(WEB2, keys["old"])
    assert reader.ssh(WEB2) == ["revoked"]


@follows("docs/fleet.md", "Someone has left")
def test_a_leavers_key_and_logins_are_found(recipe, reader, keys, keyring, servers):
    leaver, colleague = keyring(name="leaver"), keyring(name="colleague")
    write(reader.home / "leaver.pub", leaver.public)
    for folder in ("home/deploy/.ssh", "root"):
        (reader.home / folder).mkdir(parents=True)
    authorized = reader.home / "home/deploy/.ssh/authorized_keys"
    write(authorized, colleague.public, leaver.public)
    log = reader.home / "auth.log"
    sshd = servers.sshd_command(keys["new"], AuthorizedKeysFile=authorized)
    reader.lead_to_port(WEB1, servers.inetd(*sshd, "-E", log).port)
    write(reader.known, f"{WEB1} {keys['new'].public}")
    for user in (colleague, leaver):
        assert reader.type(f"ssh -o IdentitiesOnly=yes -i {user.path} {WEB1} true").code == 0
    places = {"/home /root": "home root"}, {"/var/log/": ""}
    for fill, folder in zip(places, ("/", "/var/log/"), strict=True):
        (line,) = recipe.attempt(fill).out.splitlines(keepends=True)
        assert leaver.fingerprint() in line
        assert recipe.left.pop(0).fits(folder + line), line
