import errno
import os
import signal
import struct
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest

from sshart import EditError
from sshart.system import editor
from sshart.system.editor import edit_file
from tests.support import run

fcntl = pytest.importorskip("fcntl")
resource = pytest.importorskip("resource")

OLD = "old line\n" * 2000
APPEND = "import sys; from sshart.system.editor import edit_file as e; "
APPEND += "e(sys.argv[1], lambda text: text + sys.argv[2] + '\\n')"


@pytest.fixture
def path(tmp_path):
    (tmp_path / "known").write_text(OLD)
    return tmp_path / "known"


def add_line(text):
    return text + "new\n"


def in_child(work):
    """The child's exit status, negative for a signal."""
    if (pid := os.fork()) == 0:
        try:
            os._exit(work() or 0)
        finally:
            os._exit(99)
    return os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])


def test_mode_owner_and_symlinks_are_kept(path, tmp_path):
    path.chmod(0o640)
    if os.geteuid() == 0:
        os.chown(path, 1234, 4321)
    (link := tmp_path / "link").symlink_to(path)
    before = path.stat()
    backup = edit_file(str(link), add_line)
    assert link.is_symlink()
    assert (path.read_text(), (tmp_path / backup).read_text()) == (OLD + "new\n", OLD)
    for after in (path.stat(), os.stat(backup)):
        assert (after.st_mode, after.st_uid, after.st_gid) == (
            before.st_mode,
            before.st_uid,
            before.st_gid,
        )


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_kill_at_any_line_leaves_the_old_file_or_the_new(path):
    edit_file(str(path), str)

    def edit_until(fatal):
        lines = count()

        def trace(frame, event, _):
            if frame.f_code.co_filename != editor.__file__:
                return None
            if next(lines) == fatal:
                os.kill(os.getpid(), signal.SIGKILL)
            return trace

        sys.settrace(trace)
        edit_file(str(path), add_line)

    left = []
    for fatal in count():
        path.write_text(OLD)
        status = in_child(lambda fatal=fatal: edit_until(fatal))
        left.append(path.read_text())
        if status != -signal.SIGKILL:
            break
    assert status == 0
    assert len(left) > 50
    assert set(left) == {OLD, OLD + "new\n"}


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("room", [0, 100, len(OLD) + 1])
def test_a_full_disk_leaves_the_old_file(path, room):
    def edit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))
        with pytest.raises(EditError, match="nothing was changed"):
            edit_file(str(path), add_line)

    assert in_child(edit) == 0
    assert path.read_text() == OLD
    assert not list(path.parent.glob("*sshart-new"))


def test_editors_and_appends_at_once_lose_nothing(path):
    done, appended = threading.Event(), []

    def append_like_ssh():
        while not done.wait(0.001):
            appended.append(f"ssh {len(appended)}")
            with open(path, "a") as file:
                file.write(appended[-1] + "\n")

    with ThreadPoolExecutor(9) as pool:
        appending = pool.submit(append_like_ssh)
        edits = [f"edit {number}" for number in range(16)]
        try:
            results = list(pool.map(lambda e: run(sys.executable, "-c", APPEND, path, e), edits))
        finally:
            done.set()
        appending.result()
    assert {result.err for result in results} == {""}
    assert sorted(path.read_text().removeprefix(OLD).splitlines()) == sorted(edits + appended)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux tells who has a file open")
def test_a_slow_writer_that_opened_the_old_file_is_waited_for(path):
    with open(path, "a") as slow, ThreadPoolExecutor() as pool:
        editing = pool.submit(edit_file, str(path), add_line)
        while not path.read_text().endswith("new\n"):
            time.sleep(0.01)
        time.sleep(0.2)
        slow.write("late\n")
        slow.close()
        editing.result()
    assert path.read_text() == OLD + "new\nlate\n"


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has leases")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_writer_that_arrives_during_the_lease_does_not_kill_the_editor(path):
    def probe():
        real = fcntl.fcntl

        def with_a_writer(file, command, argument):
            real(file, command, argument)
            if (command, argument) == (fcntl.F_SETLEASE, fcntl.F_RDLCK):
                with pytest.raises(BlockingIOError):
                    os.open(path, os.O_WRONLY | os.O_NONBLOCK)

        fcntl.fcntl = with_a_writer
        with open(path, "rb") as file:
            editor._has_writer(file)

    assert in_child(probe) == 0


@pytest.mark.parametrize("exists", [True, False])
def test_a_file_replaced_meanwhile_is_read_again(path, exists):
    if not exists:
        path.unlink()

    def change(text):
        if text != "theirs\n":
            path.with_name("other").write_text("theirs\n")
            path.with_name("other").replace(path)
        return add_line(text)

    edit_file(str(path), change)
    assert path.read_text() == "theirs\nnew\n"


def grow_in_the_middle(text):
    return text.replace("old", "older", 5)


@pytest.mark.parametrize("change", [add_line, grow_in_the_middle, lambda text: text[90:]])
def test_a_hard_link_stays_one_file(path, tmp_path, change):
    os.link(path, tmp_path / "twin")
    backup = edit_file(str(path), change)
    assert path.samefile(tmp_path / "twin")
    assert (path.read_text(), Path(backup).read_text()) == (change(OLD), OLD)


@pytest.mark.parametrize("change", [add_line, grow_in_the_middle])
def test_a_file_that_is_mounted_by_itself_is_edited_in_place(path, monkeypatch, change):
    replace, inode = os.replace, path.stat().st_ino

    def as_onto_a_mount(source, target):
        if target == str(path):
            raise OSError(errno.EBUSY, "Device or resource busy")
        replace(source, target)

    monkeypatch.setattr(os, "replace", as_onto_a_mount)
    backup = edit_file(str(path), change)
    assert (path.read_text(), path.stat().st_ino) == (change(OLD), inode)
    assert Path(backup).read_text() == OLD


def test_a_failed_edit_leaves_the_last_backup(path, monkeypatch):
    backup, replace = Path(edit_file(str(path), add_line)), os.replace

    def refusing(source, target):
        if target == str(path):
            raise OSError(errno.EIO, "Input/output error")
        replace(source, target)

    monkeypatch.setattr(os, "replace", refusing)
    with pytest.raises(EditError, match="nothing was changed"):
        edit_file(str(path), add_line)
    assert (path.read_text(), backup.read_text()) == (OLD + "new\n", OLD)


@pytest.mark.skipif(sys.platform != "linux", reason="this is Linux's form of ACL")
def test_the_folders_default_acl_stays_off_the_file(path):
    # Owner, user 1234, group, mask and others, as setfacl stores them.
    entries = [(1, 6, -1), (2, 6, 1234), (4, 4, -1), (16, 6, -1), (32, 4, -1)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    os.setxattr(path.parent, "system.posix_acl_default", acl)
    backup = edit_file(str(path), add_line)
    assert "system.posix_acl_access" not in os.listxattr(path) + os.listxattr(backup)


@pytest.mark.filterwarnings("ignore:.*fork")
def test_an_edit_by_root_does_not_shut_the_owner_out():
    owner = 1234 if os.geteuid() == 0 else os.geteuid()
    with tempfile.TemporaryDirectory() as folder:
        os.chown(folder, owner, -1)
        path = Path(folder, "known")
        Path(folder, ".known.sshart-lock").touch(0o400)  # as release 0.1.0 left it
        for _ in range(2):
            edit_file(str(path), add_line)
        assert in_child(lambda: os.setuid(owner) or not edit_file(str(path), add_line)) == 0
        assert path.read_text() == "new\n" * 3


def test_a_backup_that_cannot_be_made_changes_nothing(tmp_path):
    (path := tmp_path / "file").write_text("old\n")
    (tmp_path / "file.sshart-old").mkdir()
    with pytest.raises(EditError, match="in the way of the backup; nothing was changed"):
        edit_file(str(path), lambda _: "new\n")
    assert path.read_text() == "old\n"


@pytest.mark.parametrize(("name", "others"), [("known_hosts", 0), ("ssh_known_hosts", 0o004)])
def test_a_new_file_is_private_unless_it_is_the_global_one(tmp_path, name, others):
    path = tmp_path / "ssh" / name
    edit_file(str(path), add_line)
    assert [each.stat().st_mode & 0o006 for each in (path, path.parent)] == [others] * 2
