"""Each example of docs/paramiko.md, with the real tool, in a process of its own, against sshd."""

import getpass
import re
import sys

import pytest

from tests.support import ROOT, fresh_key, run, write

PAGE = (ROOT / "docs/paramiko.md").read_text()
RECIPES = {
    section.partition("\n")[0]: found[1]
    for section in re.split(r"^#+ ", PAGE, flags=re.M)
    if (found := re.search(r"^```python\n(.*?)^```", section, re.M | re.S))
}
INJECT = "sshart.inject_into_paramiko()"
# The other tools that the page names, as they come: each would accept an unknown host.
TOOLS = {
    "netmiko": """
import netmiko
login = {"host": host, "port": port, "username": user, "use_keys": True, "key_file": key_file}
with netmiko.ConnectHandler(device_type="linux", **login) as device:
    device.send_command("echo hello")
""",
    "fsspec": """
import fsspec
fsspec.filesystem("sftp", host=host, port=port, username=user, key_filename=key_file).ls("/")
""",
}
AS_SSH = ["logged in", "not the one pinned", "revoked", "not found in known_hosts"]
# It runs the recipe once for each text of known_hosts, since importing a tool takes long.
RUNNER = """
import contextlib, io, pathlib
for text in {texts!r}:
    for file in (".ssh/known_hosts", "deploy/known_hosts"):
        pathlib.Path(file).write_text(text + "\\n")
    try:
        with contextlib.redirect_stdout(io.StringIO()):
            exec({recipe!r}, {names!r})
        print("logged in")
    except Exception as error:
        print(*str(error).split())
    # fsspec would reuse the connection.
    if "fsspec" in {recipe!r}:
        __import__("fsspec").get_filesystem_class("sftp").clear_instance_cache()
"""


@pytest.fixture
def outcomes(keyring, server, ssh_folder):
    """What becomes of a recipe when the host is pinned, changed, revoked and unknown."""
    key = keyring().public
    texts = [f"[127.*]:* {key}", f"{server.name} {fresh_key(5)}", f"@revoked * {key}", ""]
    names = {"host": "127.0.0.1", "port": server.port, "user": getpass.getuser()}
    names |= {"key_file": str(keyring(name="user").path)}
    (ssh_folder.parent / "deploy").mkdir()

    def outcomes(recipe):
        script = RUNNER.format(texts=texts, recipe=recipe, names=names)
        result = run(sys.executable, write(ssh_folder / "recipe.py", script), cwd=ssh_folder.parent)
        assert result.code == 0, result.err
        signs = "logged in|not the one pinned|revoked|not found in known_hosts"
        return [(re.findall(signs, line) or [line])[0] for line in result.out.splitlines()]

    return outcomes


@pytest.mark.parametrize("title", RECIPES)
def test_each_recipe(outcomes, title):
    assert outcomes(RECIPES[title]) == AS_SSH


@pytest.mark.parametrize("tool", TOOLS)
def test_the_same_line_protects_a_tool_that_is_imported_last(outcomes, tool):
    assert outcomes(f"import sshart\n{INJECT}{TOOLS[tool]}") == AS_SSH


@pytest.mark.parametrize(
    ("purpose", "expected"),
    [
        ("use other files", AS_SSH),
        ("leave unknown hosts", [*AS_SSH[:3], "logged in"]),
        ("undo the call", ["logged in"] * 4),
    ],
)
def test_each_call_in_the_table(outcomes, purpose, expected):
    (call,) = re.findall(rf"^\| {purpose}.* `(.*)` \|$", PAGE, re.M)
    recipe = RECIPES["Protect a tool"].replace(INJECT, f"{INJECT}\n{call}")
    assert outcomes(recipe) == expected
