import json
import textwrap

import pytest

from sshart.claims.finding import keys_outside_comments
from sshart.keys.types import KEY_TYPES
from tests.support import FIXTURES, fixture_key, fresh_key

ONE, TWO = fresh_key(1), fresh_key(2)


def found(text):
    return [(key.line, str(key.key)) for key in keys_outside_comments(text)]


@pytest.mark.parametrize("key_type", KEY_TYPES, ids=lambda key_type: key_type.name)
def test_every_type_is_known_by_its_base64(key_type):
    key = fresh_key(1, key_type)
    assert found(f'x\n{{"value": "{key.split()[1]}"}}') == [(2, key)]


@pytest.mark.parametrize("joint", ["\n", "\r\n    ", "\n> ", "\\\n  ", " ", '" +\n  "', "\\n"])
def test_a_key_wrapped_at_any_width(joint):
    key = fixture_key("keys/rsa-2048.pub")
    for width in range(13, 90):
        rows = textwrap.wrap(f"{'h' * (width % 13)}web {key}", width, break_on_hyphens=False)
        assert [text for _, text in found(joint.join(rows) + f"\ndb {ONE}")] == [key, ONE], width


def test_lines_are_those_of_the_file():
    text = f"# {ONE}\n" + json.dumps({"hosts": f"a {ONE}\nb {TWO}\n"}, indent=1) + f"\n{ONE} {TWO}"
    assert found(text) == [(3, ONE), (3, TWO), (5, ONE), (5, TWO)]


def test_markers_and_hosts():
    text = f'- "@revoked * {ONE}"\n@cert-authority *.a,b {TWO}\nweb {ONE}\n{ONE}'
    assert [(key.marker, key.hosts) for key in keys_outside_comments(text)] == [
        ("@revoked", "*"),
        ("@cert-authority", "*.a,b"),
        ("", "web"),
        ("", ""),
    ]


def test_a_truncated_key_is_not_mended_with_the_next_host():
    first, second = keys_outside_comments(f"a {ONE[:-3]}\nweb {TWO}\n")
    assert (first.key, str(second.key)) == (None, TWO)
    assert "truncated" in first.problem
    assert ONE[-20:-10] not in first.problem


def test_a_short_key_keeps_its_cause_when_wrapped():
    short = "AAAAB3NzaC1yc2EAAAABAwAAAEB/" + "/" * 84
    assert (
        keys_outside_comments(short)[0].problem
        == keys_outside_comments(f"{short[:60]}\n{short[60:]}")[0].problem
    )
    assert "511 bits" in keys_outside_comments(short)[0].problem


@pytest.mark.parametrize(("name", "first"), [("hosts.nix", 3), ("config-map.yaml", 7)])
def test_configuration_files(name, first):
    keys = keys_outside_comments((FIXTURES / "claims" / name).read_text())
    assert [(key.line - first, key.key.title) for key in keys] == [
        (0, "ED25519 256"),
        (1, "ECDSA 256"),
        (2, "RSA 1024"),
    ]


def test_a_private_key_and_other_base64_give_nothing(keyring):
    private = keyring().path.read_text()
    text = f"{private}{json.dumps(private)}\nimage: AAAAAAAAAAAAAAAAAAAA\nweb IN AAAA ::1\n{ONE}"
    assert [key for _, key in found(text)] == [ONE]
