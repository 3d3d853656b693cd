import subprocess
import sys

import pytest
from support import file_size_limit, run, started

WRITER = """
import sys, pathlib
from nirvis.storage.files import atomic_write
with atomic_write(pathlib.Path(sys.argv[1])) as file:
    file.write(sys.argv[2].encode() * 100_000)
    file.flush()
    print("half", flush=True)
    input()
    file.write(sys.argv[2].encode() * 100_000)
"""
PIPES = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}


def test_a_kill_leaves_the_old_file(tmp_path):
    (path := tmp_path / "file").write_text("old")
    with started(sys.executable, "-c", WRITER, path, "a", **PIPES) as writer:
        assert writer.stdout.readline() == "half\n"
    assert path.read_text() == "old"


def test_two_writers_never_mix(tmp_path):
    command = sys.executable, "-c", WRITER, tmp_path / "file"
    with started(*command, "a", **PIPES) as first, started(*command, "b", **PIPES) as second:
        assert first.stdout.readline() == second.stdout.readline() == "half\n"
        second.communicate("\n")
        first.communicate("\n")
    assert (tmp_path / "file").read_text() == "a" * 200_000
    assert len(list(tmp_path.iterdir())) == 1


@pytest.mark.parametrize("command", ["calibrate", "evaluate", "embed"])
def test_a_full_disk_leaves_earlier_results_whole(command, drawn, toy, tmp_path):
    out = tmp_path / ("out.npz" if command == "embed" else "out.nirvis")
    arguments = command, drawn, "--model", toy, "--out", out
    run(*arguments)
    before = {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}
    failed = run(*arguments, status=2, preexec_fn=file_size_limit(20_000))
    assert out.name in failed.stderr and "can't be written" in failed.stderr
    assert {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()} == before
