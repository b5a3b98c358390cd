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
# Each tool's own way to refuse an unknown host.
STRICTNESS = {
    "Fabric": "connection.client.set_missing_host_key_policy(paramiko.RejectPolicy())",
    "netmiko": " ssh_strict=True,",
    "fsspec": ' host_key_policy="reject",',
}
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
    names |= {"key_file": str(keyring(name="user").path), "public_key": key}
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
    changed, unknown = "not the one pinned", "not found in known_hosts"
    if title == "Pin a key in code":
        changed = unknown = "logged in"
    elif title == "Save new hosts":
        unknown = "logged in"
    assert outcomes(RECIPES[title]) == ["logged in", changed, "revoked", unknown]


@pytest.mark.parametrize("tool", STRICTNESS)
def test_a_tool_that_is_imported_last_and_accepts_unknown_hosts(outcomes, tool):
    assert STRICTNESS[tool] in RECIPES[tool]
    call = "sshart.inject_into_paramiko()\n"
    recipe = f"import sshart\n{call}" + RECIPES[tool].replace(call, "").replace(
        STRICTNESS[tool], ""
    )
    assert outcomes(recipe) == [
        "logged in",
        "not the one pinned",
        "revoked",
        "not found in known_hosts",
    ]
