import io

import pytest

from sshart.system.tty import own_keyboard, use_utf_8


@pytest.mark.parametrize(
    ("platform", "chosen", "encoding"),
    [("win32", "", "utf-8"), ("win32", "cp1252", "cp1252"), ("linux", "", "cp1252")],
)
def test_piped_output_is_utf_8_on_windows(monkeypatch, platform, chosen, encoding):
    monkeypatch.setenv("PYTHONIOENCODING", chosen)
    stream = io.TextIOWrapper(io.BytesIO(), "cp1252", "backslashreplace")
    use_utf_8(stream, platform)
    assert (stream.encoding, stream.errors) == (encoding, "backslashreplace")


@pytest.mark.parametrize(("platform", "device"), [("win32", "CONIN$"), ("darwin", "/dev/tty")])
def test_the_keyboard_of_each_platform(monkeypatch, platform, device):
    monkeypatch.setattr("sshart.system.tty.open", lambda name: name, raising=False)
    assert own_keyboard.__wrapped__(platform) == device
