import pytest

from sshart import InputError, LimitError
from sshart.ssh_config.host_list import read_targets
from sshart.ssh_config.targets import Target, parse_targets
from tests.support import write


@pytest.mark.parametrize(
    ("text", "target"),
    [
        ("Host.example", Target("Host.example")),
        ("host:2222", Target("host", 2222)),
        ("[host]:22", Target("host", 22)),
        ("2001:db8::1", Target("2001:db8::1")),
        ("[fe80::1%eth0]:2222", Target("fe80::1%eth0", 2222)),
        ("me@::1", Target("::1", None, "me")),
        ("me@corp@host:2222", Target("host", 2222, "me@corp")),
        ("ssh://git@host:2222/team/repo.git", Target("host", 2222, "git")),
        ("git+ssh://[::1]/repo", Target("::1")),
        ("git@host:team/repo.git", Target("host", None, "git")),
        ("git@host:2024/repo", Target("host", None, "git")),
        ("host:repo.git", Target("host")),
        (' "host"\xa0', Target("host")),
    ],
)
def test_targets_as_people_type_them(text, target):
    assert parse_targets([text]) == [target]


@pytest.mark.parametrize(
    "text",
    [
        *(
            "",
            "-oProxyCommand=x",
            "a;b",
            "$(x)",
            "a`x`",
            "a b",
            "a|b",
            "a\nb",
            "%h",
            "*",
            "a\x1b[1m",
        ),
        *("-l@host", "$(x)@host", "fe80::1%$(x)", "ssh://-oX/", "https://host/repo", "a:0"),
        *("a:65536", "a:22x", "a:", "10.0.0.0/33", "user:hunter2@host", "ssh://u:hunter2@host"),
    ],
)
def test_anything_else_is_refused(text):
    with pytest.raises(InputError) as error:
        parse_targets([text])
    assert "hunter2" not in str(error.value)
    assert str(error.value).isprintable()


def test_ranges():
    assert parse_targets(["192.0.2.0/30:2222"]) == [Target(f"192.0.2.{n}", 2222) for n in (1, 2)]
    assert len(parse_targets(["198.18.0.0/16"])) == 65534
    for too_many in (["10.0.0.0/8"], ["2001:db8::/64"], ["198.18.0.0/16", "198.19.0.0/16"]):
        with pytest.raises(LimitError):
            parse_targets(too_many)


def test_a_list_may_have_a_title_and_comments(tmp_path):
    path = write(tmp_path / "hosts", "Our servers", "=====", "", " a # first", "# b", "'c:2',", "a")
    assert read_targets(path)[:2] == ([Target("a"), Target("c", 2)], [f"{path}:1", f"{path}:2"])


@pytest.mark.parametrize("lines", [["a", "secret words"], ["", "a.example b.example"]])
def test_a_bad_line_is_named_and_not_echoed(tmp_path, lines):
    with pytest.raises(InputError, match=r"hosts:2: more than one word$"):
        read_targets(write(tmp_path / "hosts", *lines))


def test_addresses_sort_by_number_and_names_by_alphabet():
    order = ["127.0.0.2", "127.0.0.10", "::1", "a", "[a]:9", "[a]:10", "B", "c"]
    assert [str(t) for t in sorted(parse_targets(order[::-1]), key=lambda t: t.sort_key)] == order


@pytest.mark.parametrize(
    "lines",
    [
        ["[web]", "a"],
        ["a", "[db:children]"],
        ["a ansible_host=10.0.0.1"],
        ["web[01:09]"],
        ["all:", "  hosts:"],
    ],
)
def test_an_ansible_inventory_is_refused_with_the_command_that_lists_it(tmp_path, lines):
    with pytest.raises(InputError, match="Ansible inventory") as error:
        read_targets(write(tmp_path / "hosts", *lines))
    assert "ansible-inventory -i" in error.value.hint


def test_a_bracketed_address_is_no_group(tmp_path):
    listed = read_targets(write(tmp_path / "hosts", "[::1]", "[web]:2222", "[127.0.0.1]"))
    assert listed.targets == [Target("::1"), Target("web", 2222), Target("127.0.0.1")]
