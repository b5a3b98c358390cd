"""show on slow pipes, and under limits."""

import json
import os
import signal
import subprocess
import threading
import time

import pytest

from sshart import KeyEntry, LimitError, read_keys
from sshart.system.files import MAX_LINE, read_text
from tests.support import SSHART, fresh_key, sshart, write
from tests.support.openssh import keygen


@pytest.mark.parametrize("keys", [1, 30_000])
@pytest.mark.parametrize("format", ["text", "json"])
def test_a_silent_pipes_keys_are_printed_at_once_and_survive_ctrl_c(keys, format):
    lines = f"{fresh_key(1)} early\n" * (keys - 1) + f"{fresh_key(2)} last\n"
    command = [*SSHART, "show", "--no-art", "--format", format, "-"]
    pipes = dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen(command, **pipes, start_new_session=True) as process:
        watchdog = threading.Timer(60, process.kill)
        watchdog.start()
        threading.Thread(target=os.write, args=(process.stdin.fileno(), lines.encode())).start()
        out = b""
        while b"last" not in out[-2000:] and (more := process.stdout.read1()):
            out += more
        os.killpg(process.pid, signal.SIGINT)
        out += process.stdout.read()
        watchdog.cancel()
        assert (process.wait(), process.stderr.read()) == (130, b"")
    if format == "json":
        assert len(json.loads(out)["keys"]) == keys
    else:
        assert out.decode() == keygen("-lf", "-", stdin=lines).out


CTRL_C_IN_A_FINALIZER = """
import signal, sys
from sshart.__main__ import main
from sshart.system import files

class Pipe:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

def is_ready(*arguments, real=files._is_ready, pipes=[Pipe()]):
    pipes.clear()
    return real(*arguments)

files._is_ready = is_ready
main()
"""


def test_a_ctrl_c_that_lands_in_a_finalizer_still_ends_the_wait():
    command = [SSHART[0], "-c", CTRL_C_IN_A_FINALIZER, "show", "-"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        try:
            assert (process.wait(30), process.stderr.read()) == (130, b"")
        finally:
            process.kill()


def dripped(data, pipe, size, exact=False):
    def drip():
        with open(pipe, "wb", buffering=0) as stream:
            for start in range(0, len(data), size):
                stream.write(data[start : start + size])
                time.sleep(0.003)

    pipe.unlink()
    os.mkfifo(pipe, 0o600)
    threading.Thread(target=drip).start()
    return list(read_keys(pipe, exact=exact))


@pytest.mark.parametrize("case", ["utf-8", "utf-16", "binary", "exact"])
def test_a_slow_pipe_gives_what_a_file_gives(keyring, tmp_path, monkeypatch, case):
    monkeypatch.setattr("sshart.system.files._PATIENCE", 0.0001)
    private = keyring().path.read_text()
    text = f"Our keys\n\n{private}{fresh_key(1)} Zo\xeb\nnot a key\n".replace("\n", "\r\n")
    der = bytes.fromhex("302a300506032b6570032100") + b"\r\n" * 16
    data = {"binary": der, "exact": private.encode()}.get(case) or text.encode(case)
    (path := tmp_path / "keys").write_bytes(data)
    path.chmod(0o600)
    expected = list(read_keys(path, exact=case == "exact"))
    assert any(isinstance(item, KeyEntry) for item in expected)
    assert dripped(data, path, 3 if case == "binary" else 11, case == "exact") == expected


@pytest.mark.parametrize("letter", ["a", "\xe9", "\u6771", "\udce9"])
@pytest.mark.parametrize("end", ["\n", ""])
def test_the_line_limit_counts_bytes(tmp_path, letter, end):
    size = len(letter.encode("utf-8", "surrogateescape"))
    text = "first\n" + "x" * (MAX_LINE % size) + letter * (MAX_LINE // size)
    (tmp_path / "file").write_text(text + end, errors="surrogateescape")
    assert read_text(tmp_path / "file") == text + end
    (tmp_path / "file").write_text(text + "x" + end, errors="surrogateescape")
    with pytest.raises(LimitError, match="file:2: the line is longer"):
        read_text(tmp_path / "file")


@pytest.mark.parametrize("open_files", [6, 10])
def test_it_does_without_workers_that_cannot_start(tmp_path, open_files):
    resource = pytest.importorskip("resource")

    def limit():
        resource.setrlimit(resource.RLIMIT_NOFILE, (open_files, open_files))

    path = write(tmp_path / "keys", *[f"{fresh_key(1)} me"] * 20_000)
    assert sshart("show", path, preexec_fn=limit) == (0, keygen("-lvf", path).out, "")
