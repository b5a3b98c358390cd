"""The one view of what ssh would read, held against the real ssh."""

import os

import pytest

from sshart import KnownHosts, check
from sshart.known_hosts import names
from sshart.known_hosts.hashed_names import resolve_hashes
from sshart.known_hosts.names import HashedName
from sshart.ssh_config.ssh import Ssh
from sshart.ssh_config.view import SshView
from tests.support import fresh_key, write
from tests.support.openssh import ssh_verdict
from tests.support.servers import config_for


@pytest.mark.parametrize("name", ["Jos\xe9 Doe", "\u9375 a\\b", "a \udce9"])
def test_an_ssh_config_under_any_folder_gives_a_verdict(keyring, servers, tmp_path, name):
    (folder := tmp_path / name).mkdir()
    known = write(tmp_path / "known hosts", f"web.invalid {keyring().public}")
    config = config_for(folder, servers.sshd_command(keyring()), known)
    (result,) = check(["web.invalid"], config=config)
    assert result.status == ssh_verdict(config, "web.invalid") == "trusted"


def test_named_files_count_with_sshs_others_only_if_it_reads_them_all(tmp_path):
    user, system, other = (str(write(tmp_path / name)) for name in ("user", "system", "other"))
    os.link(user, link := str(tmp_path / "link"))
    lines = f"UserKnownHostsFile {user}", f"GlobalKnownHostsFile {system}"
    view = SshView(Ssh(write(tmp_path / "config", *lines)))
    assert view.usual_files() == ((user,), (user, system), True)
    assert view.usual_files([link]) == ((link,), (link, system), True)
    assert view.usual_files([user, other]) == ((user, other), (user, other), False)


def test_names_are_found_in_linear_time_where_hosts_share_a_key(monkeypatch):
    hosts, tries, find = [f"h{n}" for n in range(3000)], [], HashedName.find
    lines = [*hosts, *(HashedName.of(host) for host in hosts if not host.endswith("7"))]
    known = KnownHosts({"known": "".join(f"{line} {fresh_key(1)}\n" for line in lines)})
    monkeypatch.setattr(names.HashedName, "find", lambda s, n: tries.extend(n) or find(s, n))
    assert not resolve_hashes(known.entries, budget=1000).unnamed
    assert len(tries) < 3 * len(hosts)
