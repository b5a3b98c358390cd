"""The shipped list of the keys that forges publish."""

import json
from datetime import date

import pytest

from sshart.audit.bad_keys import bad_keys
from sshart.errors import InputError
from sshart.known_hosts.published import LIST_FILE, forge_for, forge_meant_by, forges
from tests.support import FIXTURES
from tests.support.canned import verdict_on
from tests.support.openssh import keygen

# These owners' pages give fingerprints and no whole keys. The others' keys are compared whole.
PAGE_FINGERPRINTS = {
    "bitbucket.org": {
        "SHA256:FC73VB6C4OQLSCrjEayhMp9UMxS97caD/Yyi2bhW/J0",
        "SHA256:ybgmFkzwOSotHTHLJgHO0QN8L0xErw6vd0VhFA9m3SM",
        "SHA256:46OSHA1Rmj8E8ERTC6xkNcmGOw9oFxYr0WF6zWW8l1E",
    },
    "codeberg.org": {
        "SHA256:6QQmYi4ppFS4/+zSZ5S4IU+4sa6rwvQ4PbhCtPEBekQ",
        "SHA256:T9FYDEHELhVkulEKKwge5aVhVTbqCW0MIRwAfpARs/E",
        "SHA256:mIlxA9k46MmM6qdJOdMnAQpzGxF4WIVVL+fj+wZbw0g",
    },
    "ssh.dev.azure.com": {"SHA256:ohD8VZEXGWo6Ez8GSEJQ9WpafgLFsOfLOtGGQCQo6Og"},
}


@pytest.mark.parametrize("host", PAGE_FINGERPRINTS)
def test_the_keys_have_the_fingerprints_on_their_owners_pages(host):
    listed = keygen("-l", "-f", "-", stdin=forge_for(host).known_hosts).out
    assert {line.split()[1] for line in listed.splitlines()} == PAGE_FINGERPRINTS[host]


def test_the_current_keys_of_the_fixture_are_shipped_and_the_withdrawn_ones_are_not():
    current, withdrawn = (FIXTURES / "forges.known_hosts").read_text().split("# Withdrawn")
    shipped = {line for forge in forges() for line in forge.known_hosts.splitlines()}
    assert set(current.splitlines()[1:]) <= shipped
    assert not set(withdrawn.splitlines()) & shipped
    digests = {key.fingerprint().digest for forge in forges() for key in forge.keys}
    assert not digests & set(bad_keys())


def test_each_forge_has_a_source_a_date_and_a_second_place():
    for row in json.loads(LIST_FILE.read_bytes()):
        assert row["source"].startswith("https://") and date.fromisoformat(row["date"])
        assert row["read_from"] and row["confirmed_by"]


def test_ssh_trusts_each_name_with_its_own_key_and_no_other_forges(tmp_path):
    file = tmp_path / "known_hosts"
    file.write_text("".join(forge.known_hosts for forge in forges()))
    for forge, other in zip(forges(), forges()[1:] + forges()[:1], strict=True):
        for name in forge.hosts:
            assert verdict_on(forge.key_lines[0], name, file) == "trusted"
        assert verdict_on(other.key_lines[0], forge.hosts[0], file) == "changed"


@pytest.mark.parametrize(
    ("name", "forge"),
    [
        ("GitHub.com", "GitHub"),
        ("[ssh.github.com]:443", "GitHub"),
        ("[altssh.gitlab.com]:443", "GitLab"),
        ("[github.com]:2222", None),
        ("github.com.example.org", None),
        ("*.github.com", None),
    ],
)
def test_a_name_is_looked_up_as_ssh_spells_it(name, forge):
    assert getattr(forge_for(name), "name", None) == forge


@pytest.mark.parametrize(
    "text", ["github.com", "git@GitHub.com", "ssh.github.com", "ssh.github.com:443"]
)
def test_a_forge_is_found_as_people_type_it(text):
    assert forge_meant_by(text).name == "GitHub"


def test_another_host_is_refused_with_the_names_that_are_known():
    with pytest.raises(InputError, match=r"no published keys for example\.org") as caught:
        forge_meant_by("secret@example.org")
    assert "codeberg.org" in caught.value.hint and "secret" not in str(caught.value)


def test_bitbucket_leads_with_the_name_that_its_ssh_moved_to():
    assert forge_for("bitbucket.org").hosts[0] == "ssh.bitbucket.org"
