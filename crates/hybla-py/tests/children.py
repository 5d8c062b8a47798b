"""Child interpreters for the tests of unchanged programs, with no setting from outside."""

import os
import re
import subprocess
import sys
import textwrap

import pytest

RUNNER = ("-m", "hybla")
ON_DEVICE = {"HYBLA_DEVICES": "emulated", "HYBLA_TILE": "64", "HYBLA_GPU_SHARE": "1"}

in_first_run_only = pytest.mark.skipif(
    "HYBLA_TILE" in os.environ, reason="the children have settings of their own"
)


def environment(**variables):
    """None unsets a variable."""
    kept = {name: value for name, value in os.environ.items() if not name.startswith("HYBLA_")}
    wanted = {**kept, "HYBLA_DEVICES": "cpu", **variables}
    return {name: str(value) for name, value in wanted.items() if value is not None}


def python(*arguments, cwd=None, stdin="", **variables):
    return subprocess.run(
        [sys.executable, *map(str, arguments)],
        env=environment(**variables),
        cwd=cwd,
        input=stdin,
        capture_output=True,
        text=True,
        timeout=300,
        check=False,
    )


def succeed(source, *options, **variables):
    child = python(*options, "-c", textwrap.dedent(source), **variables)
    assert child.returncode == 0, child.stderr
    return child


def logged(text):
    """The routines that HYBLA_LOG has named."""
    return re.findall(r"^hybla: (\w+) ", text, re.MULTILINE)


def compile_library(path, source, *flags):
    command = ["cc", "-shared", "-fPIC", "-o", path, "-xc", "-", "-xnone", *flags]
    subprocess.run(command, input=source, text=True, check=True)
