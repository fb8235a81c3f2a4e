"""Every writer keeps the old file when it fails, and names it."""

import os
import signal
import sys
from contextlib import contextmanager
from threading import Thread

import pytest

import hohkit as hk
from hohkit._base.files import write_text

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX limits, modes and pipes")


@contextmanager
def disk_with_room(n_bytes):
    import resource

    handler, limits = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


@pytest.fixture(scope="module")
def hierarchy():
    return hk.expert_hoh(hk.datasets.make_evidence(), levels="Method")


@pytest.mark.parametrize("suffix", ["html", "csv", "json", "png", "svg", "pdf"])
def test_a_disk_that_fills_keeps_the_old_file(suffix, hierarchy, tmp_path):
    path, write = tmp_path / f"result.{suffix}", getattr(hierarchy, f"to_{suffix}", hierarchy.plot)
    write(path)
    before = path.read_bytes()
    for room in (0, len(before) // 2, len(before) - 20):
        with pytest.raises(OSError, match="too large") as caught, disk_with_room(room):
            write(path)
        assert caught.value.filename == str(path)
        assert (path.read_bytes(), os.listdir(tmp_path)) == (before, [path.name])


def test_a_private_file_stays_private_and_a_link_stays_a_link(tmp_path):
    (tmp_path / "private.txt").touch(mode=0o600)
    (tmp_path / "link.txt").symlink_to("private.txt")
    write_text("new", tmp_path / "link.txt")
    assert (tmp_path / "private.txt").read_text() == "new"
    assert (tmp_path / "private.txt").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "page.html")
    Thread(target=write_text, args=("page", pipe), daemon=True).start()
    assert pipe.read_text() == "page"
    assert pipe.is_fifo()
