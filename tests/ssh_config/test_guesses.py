"""`--guess`: a text or a range names hashed lines, and does nothing else."""

import pytest

import sshart
from sshart.known_hosts.names import HashedName
from tests.support import fresh_key, write
from tests.support import sshart as command
from tests.support.platforms import posix_only

TYPED = [
    ("ssh web", "web"),
    ("ssh -A me@Web.Example.org uptime", "web.example.org"),
    ("ssh -p 2222 web", "[web]:2222"),
    ("ssh web -p2222", "[web]:2222"),
    ("ssh -vp 2222 -i ~/.ssh/id me@corp@web", "[web]:2222"),
    ("ssh -o Port=2222 web", "[web]:2222"),
    ("ssh -o 'Port 2222' web", "[web]:2222"),
    ("ssh -J me@jump:2200,other web", "[jump]:2200"),
    ("ssh -Jjump web", "jump"),
    ("ssh -o HostKeyAlias=node1 web", "node1"),
    ("ssh 2001:DB8:0::1", "2001:db8::1"),
    ("ssh -p 2222 root@2001:db8::1", "[2001:db8::1]:2222"),
    ("scp -P 2222 notes.txt me@web:/tmp/", "[web]:2222"),
    ("scp me@[2001:db8::1]:notes.txt .", "2001:db8::1"),
    ("scp web:2024.log .", "web"),
    ("scp web:2024 .", "web"),
    ("scp notes.txt web:/home/me@corp/", "web"),
    ("rsync -av -e 'ssh -p 2222' src/ web:backup/", "[web]:2222"),
    ("git clone git@forge.example.org:me/repo.git", "forge.example.org"),
    ("git remote add origin ssh://git@forge.example.org:7999/me/repo", "[forge.example.org]:7999"),
    ("sftp sftp://me@[2001:db8::1]:2222/", "[2001:db8::1]:2222"),
    (": 1700000000:0;cd /tmp&&ssh web;ls", "web"),
    ("- cmd: ssh 10.0.0.5", "10.0.0.5"),
    ("10.0.0.5\tweb web.lan", "web.lan"),
    ("web7 ansible_host=10.0.0.7 ansible_port=2222", "[10.0.0.7]:2222"),
    ("The new server is web.example.org.", "web.example.org"),
    ("ssh gpu1.lab", "[gpu1.lab.example.org]:2200"),
    ("ssh -p 2222 gpu1.lab", "[gpu1.lab.example.org]:2222"),
]


def named(tmp_path, name, guess):
    known = write(tmp_path / "known_hosts", f"{HashedName.of(name)} {fresh_key(1)}")
    config = write(tmp_path / "config", "Host *.lab", "HostName %h.example.org", "Port 2200")
    table = sshart.list_hosts(known_hosts=[known], guess=guess, config=config)
    return [host.name for host in table.hosts]


@pytest.mark.parametrize(("line", "name"), TYPED)
def test_a_host_is_found_as_people_type_it(tmp_path, line, name):
    assert named(tmp_path, name, write(tmp_path / "history", "caf\udce9", line)) == [name]


@pytest.mark.parametrize(
    ("guess", "name"), [("10.1.0.0/23", "10.1.1.7"), ("10.1.0.0/24:2222", "[10.1.0.7]:2222")]
)
def test_a_range_names_its_addresses(tmp_path, guess, name):
    assert named(tmp_path, name, [guess]) == [name]


def test_a_missing_source_and_too_many_guesses_are_refused(tmp_path):
    with pytest.raises(sshart.InputError, match="no such file"):
        named(tmp_path, "web", "histroy")
    known = write(tmp_path / "many", *(f"{HashedName.of('a')} {fresh_key(1)}" for _ in range(7000)))
    with pytest.raises(sshart.LimitError, match="400,000,000 hashes"):
        sshart.list_hosts(known_hosts=[known], guess="10.0.0.0/16", config="none")


@posix_only
@pytest.mark.parametrize(
    "words",
    [
        "check --all",
        "audit --live",
        "audit --live --format html",
        "hosts list",
        "hosts tidy --live",
    ],
)
def test_a_guess_that_fits_no_line_is_never_printed_asked_about_or_contacted(
    reader, keyring, words
):
    reader.serve("web.example.org", keyring())
    reader.pin(f"web.example.org {keyring().public}")
    seen = reader.home / "seen"
    reader.paste_into_config(f'Match exec "echo %h >> {seen}"')
    write(reader.home / ".bash_history", "ssh web.example.org", "mysql -p hunter2", "ssh stranger")
    if "list" not in words:
        assert reader.converse(f"sshart {words}", lambda _: "").code == 3
    guesses = "--guess ~/.bash_history --guess 127.9.9.0/28"
    result = reader.converse(f"sshart {words} {guesses}", lambda screen: pytest.fail(screen))
    assert result.code == 0, result.out
    for word in ("hunter2", "stranger", "127.9.9.1"):
        assert word not in result.out + seen.read_text()


@posix_only
def test_check_all_finds_the_change_behind_a_hashed_name(reader, keyring):
    reader.serve("web.example.org", keyring())
    reader.pin(f"web.example.org {keyring(name='old').public}")
    reader.log_in("web.example.org")
    assert reader.type("sshart check --all --quiet").code == 3
    result = reader.type("sshart check --all --guess - < .bash_history")
    assert (result.code, "web.example.org: changed" in result.out) == (1, True)
    assert command("check", "web", "--guess", "-").code == 2
