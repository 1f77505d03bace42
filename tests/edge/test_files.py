import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from click.testing import CliRunner

import sspkeras_edge.cli
from sspkeras_edge.errors import InputError
from sspkeras_edge.files import atomic_path, write_atomically

KILLED_WRITER = """
import os, pathlib, sys
from sspkeras_edge.files import atomic_path, scratch_folder
with atomic_path(sys.argv[1]) as file, scratch_folder(file.parent, "report") as folder:
    file.write_text("half"), (folder / "page").write_text("half")
    os._exit(1)
"""


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "kept.txt"
    path.write_text("old")
    with pytest.raises(RuntimeError), atomic_path(path) as scratch:
        scratch.write_text("half")
        raise RuntimeError
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("kept.txt", "old")]


def test_a_link_stays_and_its_target_keeps_its_permissions(tmp_path):
    (tmp_path / "sonar").mkdir()
    link, target = tmp_path / "now.svp", tmp_path / "sonar" / "profile"
    link.symlink_to("sonar/profile")
    write_atomically(link, b"first")
    target.chmod(0o640)
    write_atomically(link, b"second")
    assert link.is_symlink() and target.read_bytes() == b"second"
    assert target.stat().st_mode & 0o777 == 0o640


def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe.csv")
    with pytest.raises(InputError, match="a device or a pipe"):
        write_atomically(tmp_path / "pipe.csv", b"")


def test_the_next_write_removes_what_a_killed_one_left_and_only_that(tmp_path):
    subprocess.run([sys.executable, "-c", KILLED_WRITER, tmp_path / "big.nc"])
    assert len(list(tmp_path.iterdir())) == 2
    running, elsewhere = f".a.{os.getpid()}.partial.nc", ".b.999999999@00000000.partial.nc"
    kept = {running, elsewhere, ".notes.partial.txt"}
    for name in (*kept, abandoned := ".c.1@00000000.partial.nc"):
        (tmp_path / name).touch()
    os.utime(tmp_path / abandoned, (0, 0))
    write_atomically(tmp_path / "other.csv", b"")
    assert {path.name for path in tmp_path.iterdir()} == kept | {"other.csv"}


def test_a_terminated_command_leaves_nothing(tmp_path, monkeypatch):
    def terminated(path, content):
        path.touch()
        assert signal.getsignal(signal.SIGTERM) != signal.SIG_DFL
        signal.raise_signal(signal.SIGTERM)

    monkeypatch.setattr(Path, "write_bytes", terminated)
    arguments = ["estimate", "--at", "-20,80", "--out", str(tmp_path / "a.svp")]
    assert CliRunner().invoke(sspkeras_edge.cli.main, arguments).exit_code == 143
    assert not list(tmp_path.iterdir())
