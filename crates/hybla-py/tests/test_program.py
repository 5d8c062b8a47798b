"""The wheel's `hybla` command, where Python's start could make it differ from the native program."""

import os
import resource
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

import hybla
import pytest

# What an installer writes for the entry point.
COMMAND = [sys.executable, "-c", "from hybla._program import main; main()"]
# It prints its heading at once, and then runs for far longer than any test.
ENDLESS = ["bench", "gemm", "--n", "8,500", "--repeats", "100000"]


@pytest.fixture(autouse=True)
def folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)
    Path("a.csv").write_text("2,1\n4,3\n")
    Path("b.csv").write_text("4\n10\n")


def run(*arguments: str | bytes, **options: Any) -> subprocess.CompletedProcess[bytes]:
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run([*COMMAND, *arguments], timeout=120, check=False, **streams | options)


def test_it_solves_without_importing_numpy() -> None:
    environment = {**os.environ, "PYTHONPROFILEIMPORTTIME": "1"}
    ended = run("solve", "a.csv", "--rhs", "b.csv", "--out", "-", env=environment)
    assert (ended.returncode, [float(x) for x in ended.stdout.split()]) == (0, [1, 2])
    assert b"hybla._native" in ended.stderr
    assert b"numpy" not in ended.stderr


def test_exit_statuses() -> None:
    Path("singular.csv").write_text("1,2\n2,4\n")
    assert run("--version").stdout.decode() == f"hybla {hybla.__version__}\n"
    for arguments, status in ("solve singular.csv", 1), ("solve missing.csv", 2), ("dance", 2):
        ended = run(*arguments.split())
        assert (ended.returncode, ended.stderr[:6]) == (status, b"error:")


def test_names_that_are_not_utf8() -> None:
    os.rename("a.csv", b"\xff.csv")
    assert run("convert", b"\xff.csv", b"\xfe.mtx").returncode == 0
    assert b"\xfe.mtx" in os.listdir(b".")


def test_a_closed_pipe_is_not_an_error() -> None:
    reader, writer = os.pipe()
    os.close(reader)
    ended = run("convert", "a.csv", "-", stdout=writer)
    os.close(writer)
    assert (ended.returncode, ended.stderr) == (0, b"")


def test_a_limit_on_the_size_of_files_ends_it_by_the_signal() -> None:
    def limit() -> None:
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        resource.setrlimit(resource.RLIMIT_FSIZE, (8, 8))

    environment = {**os.environ, "PYTHONDONTWRITEBYTECODE": "1"}
    ended = run("convert", "a.csv", "a.mtx", preexec_fn=limit, env=environment)
    assert ended.returncode == -signal.SIGXFSZ


@pytest.mark.parametrize(
    ("at_start", "ends_by", "message"),
    [
        (signal.SIG_DFL, signal.SIGINT, b"hybla: interrupted\n"),
        (signal.SIG_IGN, signal.SIGTERM, b"hybla: terminated\n"),
    ],
)
def test_ctrl_c_ends_it_unless_ignored(at_start: Any, ends_by: int, message: bytes) -> None:
    def prepare() -> None:
        signal.signal(signal.SIGINT, at_start)
        os.close(0)

    streams: dict[str, Any] = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, *ENDLESS], preexec_fn=prepare, **streams) as child:  # noqa: PLW1509
        try:
            assert child.stdout.readline()
            assert os.readlink(f"/proc/{child.pid}/fd/0") == os.devnull
            child.send_signal(signal.SIGINT)
            if at_start is signal.SIG_IGN:
                child.terminate()
            assert (child.communicate(timeout=120)[1], child.returncode) == (message, -ends_by)
        finally:
            child.kill()
