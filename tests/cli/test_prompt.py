"""Questions on a real terminal, with a shell behind it that runs whatever is left unread."""

import time

import pytest

from tests.support import FIXTURES, fresh_key, write
from tests.support.openssh import keygen
from tests.support.platforms import posix_only
from tests.support.shell import Shell

pytestmark = posix_only

WEB = "web.example.org"
FIRST_QUESTION, LAST_QUESTION = "Expected key (Enter: leave):", "Apply these changes? [y/N]"
either_paste = pytest.mark.parametrize("is_bracketed", [False, True], ids=["plain", "bracketed"])


@pytest.fixture
def shell(reader, keyring):
    """A shell in a folder that has one file, on a machine where the key of WEB has changed."""
    reader.serve(WEB, keyring(name="old"))
    reader.meet(WEB)
    reader.serve(WEB, keyring())
    folder = reader.home / "work"
    folder.mkdir()
    write(folder / "support", "precious")
    with Shell(folder, reader.environment) as started:
        yield started
        started.press("C-u", "echo over", "Enter")
        started.wait_for("over\n[0]$")
        assert "not found" not in started.screen(with_history=True)
    assert {file.name: file.read_text() for file in folder.iterdir()} == {"support": "precious\n"}


def ask(shell):
    shell.press(f"sshart trust {WEB}", "Enter")
    return shell.wait_for(FIRST_QUESTION)


def paste_an_answer(shell, text, is_bracketed):
    shell.paste(text, is_bracketed=is_bracketed)
    if is_bracketed:
        shell.press("Enter")


@either_paste
@pytest.mark.parametrize("noise", [3, 2000])
def test_a_pasted_boot_log_pins_its_host(shell, reader, keyring, is_bracketed, noise):
    assert "changed: the ED25519 key" in ask(shell), "the verdict has scrolled off the screen"
    pairs = reader.keys_of(keyring())
    log = [f"[\x1b[0;32m  OK  \x1b[0m] Started unit {n}\t> support" for n in range(noise)]
    log += ["-----BEGIN SSH HOST KEY FINGERPRINTS-----"]
    log += [keygen("-lf", f"{pair.path}.pub").out.strip() for pair in pairs]
    log += ["-----END SSH HOST KEY FINGERPRINTS-----", "y", "> support", "web login: "]
    paste_an_answer(shell, "\n".join(log), is_bracketed)
    shell.wait_for(LAST_QUESTION)
    assert reader.ssh(WEB) == ["changed"]
    shell.press("y", "Enter")
    shell.wait_for("it holds the expected key\n[0]$")
    assert reader.log_in(WEB)


def test_a_paste_that_comes_slowly_is_one_answer(shell):
    ask(shell)
    for line in ["Hi,", "", "the key is on the wiki.", "> Regards,", "> support"]:
        shell.paste(line + "\n", is_bracketed=False)
        time.sleep(0.15)
    shell.wait_for(FIRST_QUESTION, after="4 more pasted lines")
    shell.press("Enter")
    shell.wait_for("[1]$")


@either_paste
def test_a_quoted_mail_is_one_answer(shell, reader, is_bracketed):
    ask(shell)
    paste_an_answer(shell, (FIXTURES / "cases/quoted-mail.txt").read_text(), is_bracketed)
    shell.wait_for(FIRST_QUESTION, after="mismatch")
    assert shell.screen(with_history=True).count("mismatch") == 1
    shell.press("Enter")
    shell.wait_for("[1]$")


@either_paste
def test_a_paste_at_the_last_question_is_never_a_yes(shell, reader, is_bracketed):
    ask(shell)
    shell.press("mine", "Enter")
    shell.wait_for(LAST_QUESTION)
    paste_an_answer(shell, "y\n> support\n", is_bracketed)
    shell.wait_for("nothing was changed\n[1]$")


def test_what_comes_before_a_question_or_after_ctrl_c_is_discarded(shell, reader):
    shell.press(f"sshart trust {WEB}", "Enter")
    shell.paste("mine\ny\n> support\n", is_bracketed=False)
    shell.wait_for(FIRST_QUESTION)
    shell.press("C-c", "> support", "Enter")
    shell.wait_for("[130]$")
    assert reader.ssh(WEB) == ["changed"]


def test_the_arrow_keys_edit_the_line(shell, keyring):
    ask(shell)
    fingerprint = keyring().fingerprint()
    shell.press(fingerprint[:-3] + fingerprint[-2:], "Left", "Left", fingerprint[-3], "Enter")
    assert "match: the server holds" in shell.wait_for(LAST_QUESTION)
    shell.press("C-d")
    shell.wait_for("[2]$")


def test_the_question_after_piped_keys_is_asked_on_the_terminal(shell, reader):
    write(reader.home / "new", f"db {fresh_key(1)}")
    shell.press("sshart hosts add - < ~/new", "Enter")
    shell.wait_for(LAST_QUESTION)
    shell.press("y", "Enter")
    shell.wait_for("[0]$")
    assert reader.has_a_line_for("db")


def test_a_long_tidy_is_previewed_on_one_screen(shell, reader):
    gone = [f"gone{number}.example.org" for number in range(15)]
    lines = [f"{name} {fresh_key(name)}" for name in gone for _ in range(3)]
    reader.pin(*lines, *(f"db{number}:2222 {fresh_key(number)}" for number in range(8)))
    for name in gone:
        reader.switch_off(name)
    write(reader.home / "names", *gone)
    shell.press("sshart hosts tidy --live --guess ~/names", "Enter")
    shell.wait_for("(Enter: k)?")
    shell.press("d", "Enter")
    while not (shown := shell.wait_for(("(Enter: k)?", LAST_QUESTION))).endswith(LAST_QUESTION):
        shell.press("d", "Enter")
    assert all(word in shown.partition("\n--- ")[2] for word in gone), shown
    shell.press("n", "Enter")
    shell.wait_for("[1]$")
