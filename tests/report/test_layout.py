import re

import pytest

from sshart.audit.actions import PIN_OPTIONS
from sshart.fingerprint import Fingerprint
from sshart.operations.draw import draw
from sshart.remedy import Placeholder, placeholders_in
from sshart.report.terminal import Message, Paint, lay_out, nested, side_by_side

PIPE, TERMINAL = Paint(), Paint(width=40)
FINGERPRINT = "SHA256:+DiY3wvvV6TuJJhbpZisF/zLDA0zPMSvHdkr4UvCOqU"
SENTENCE = "the server shows another key than the one that is pinned for it in this file"


def lines(paint, *rows):
    return lay_out(rows, paint).splitlines()


def test_a_terminal_gets_words_wrapped_and_a_pipe_one_line():
    assert lines(TERMINAL, *nested([Message(SENTENCE)])) == [
        "  the server shows another key than the",
        "    one that is pinned for it in this",
        "    file",
    ]
    assert lines(PIPE, *nested([Message(SENTENCE)])) == ["  " + SENTENCE]


def test_a_string_is_never_wrapped():
    assert lines(TERMINAL, *nested([SENTENCE])) == ["  " + SENTENCE]


@pytest.mark.parametrize(
    "part",
    [
        FINGERPRINT,
        "MD5:16:27:ac:a5:76:28:2d:36:63:1b:56:4d:eb:df:a6:48",
        "named in keep whole",
    ],
)
def test_fingerprints_and_paths_are_never_broken(part):
    message = Message(f"it is in {part} and more words", keep_whole=("named in keep whole",))
    for width in range(1, 80):
        wrapped = lines(Paint(width=width), message)
        assert any(part in line for line in wrapped)
        assert " ".join(line.strip() for line in wrapped) == message.text
        assert all(
            len(line) <= width or " " not in line.replace(part, "").strip() for line in wrapped
        )


def test_colour_takes_no_room_and_wide_characters_take_two_columns():
    paint = Paint(colour=True, width=40)
    coloured = lay_out([Message(" ".join(paint(w, "error") for w in SENTENCE.split()))], paint)
    assert re.sub(r"\x1b\[[\d;]*m", "", coloured) == lay_out([Message(SENTENCE)], TERMINAL)
    assert lines(Paint(width=10), Message("日本語 日本")) == ["日本語", "  日本"]


def test_a_command_stands_alone_and_says_what_to_fill_in():
    command = "sshart check web1.example.org --expect FINGERPRINT --pin"
    message = Message("remedy: pin it:", ("sshart", "check", "web1.example.org", *PIN_OPTIONS))
    assert lines(TERMINAL, message) == [
        "remedy: pin it:",
        f"    {command}",
        "    (fill in FINGERPRINT)",
    ]
    assert lines(PIPE, message) == [f"remedy: pin it: {command}"]


@pytest.mark.parametrize("paint", [PIPE, TERMINAL])
def test_a_command_cannot_steer_the_terminal(paint):
    assert "\x1b" not in lay_out([Message("run", "rm \x1b[2J")], paint)


@pytest.mark.parametrize(
    ("caption", "shown"),
    [
        ("/home/me/.ssh/known_hosts:26", "known_hosts:26"),
        (r"C:\Users\me\.ssh\known_hosts:26", "known_hosts:26"),
        ("/etc/ssh/ssh_known_hosts:12026", "...nown_hosts:12026"),
        ("a/known_hosts:26", "a/known_hosts:26"),
    ],
)
def test_a_caption_keeps_its_line_number(caption, shown):
    picture = draw(Fingerprint("sha256", bytes(32)))
    assert side_by_side(picture, picture, (caption, "served"), PIPE)[0].split() == [shown, "served"]


def test_a_file_that_is_named_like_a_placeholder_is_none():
    assert placeholders_in(["sshart", "audit", "FILE", Placeholder("HOST")]) == ["HOST"]


def test_the_slash_in_a_fingerprint_does_not_join_it_to_the_next():
    text = f"{FINGERPRINT} or {FINGERPRINT} or MD5:16:27:ac"
    assert lines(Paint(width=56), Message(text)) == [
        f"{FINGERPRINT} or",
        f"  {FINGERPRINT} or",
        "  MD5:16:27:ac",
    ]
