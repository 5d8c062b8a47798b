"""Which programs get CUDA started while they import, with a fake driver."""

import os

import pytest
from children import RUNNER, compile_library, in_first_run_only, python
from hybla._accelerator.early_start import cannot_tell
from test_nvidia_wheels import fake_source

pytestmark = in_first_run_only


@pytest.mark.parametrize(
    ("before", "after", "is_started"),
    [
        ("", "from scipy import linalg; import sklearn.svm, time", True),
        ("import os; os.environ['CUDA_VISIBLE_DEVICES'] = '1'", "# no environ, and no fork", True),
        ("import os", "os.environ['CUDA_VISIBLE_DEVICES'] = '1'", False),
        ("def choose(): os.environ['HYBLA_DEVICES'] = 'cpu'", "choose()", False),
        ("import torch", "", False),
        ("", "def later():\n import torch", False),
        ("", "from . import neighbour", False),
        ("", "import os; os.fork()", False),
        ("import multiprocessing as mp", "mp.Pool()", False),
        ("from concurrent.futures import ProcessPoolExecutor as Pool", "Pool()", False),
    ],
)
def test_only_a_program_that_cannot_tell(before, after, is_started):
    assert cannot_tell(f"{before}\nimport numpy\n{after}", line=2) == is_started


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cuda")
    compile_library(folder / "libcuda.so", fake_source(13))
    compile_library(folder / "libcublas.so", fake_source(13))
    path = os.pathsep.join([str(folder), os.environ.get("LD_LIBRARY_PATH", "")])

    def run(source, **variables):
        (folder / "script.py").write_text(source)
        variables = {"LD_LIBRARY_PATH": path, "HYBLA_DEVICES": None, **variables}
        return python(*RUNNER, "--report", folder / "script.py", **variables)

    return run


def test_the_start_needs_no_call_and_its_failure_is_reported(run):
    child = run(
        "import time, numpy as np\n"
        "while 'libcublas' not in open('/proc/self/maps').read(): time.sleep(0.01)\n"
        "import hybla; hybla.default_runtime().warm_up()\n"
        "print((np.ones((200, 200)) @ np.ones((200, 200))).min())"
    )
    assert child.stdout == "200.0\n" and "GPU not used: cuda:0 could not be started" in child.stderr


@pytest.mark.parametrize(
    ("source", "choice", "is_loaded"),
    [("pass", "auto", True), ("import pytest", "", False), ("pass", "0", False)],
)
def test_a_program_that_exits_at_once(run, source, choice, is_loaded):
    source = f"import numpy\nprint('libcuda' in open('/proc/self/maps').read())\nexit()\n{source}"
    child = run(source, HYBLA_EARLY_START=choice)
    assert (child.returncode, child.stdout) == (0, f"{is_loaded}\n")


def test_a_child_that_is_forked_during_the_start_goes_on(run):
    child = run(
        "import os, numpy as np\n"
        "if os.fork(): exit(os.wait()[1])\n"
        "print((np.ones((200, 200)) @ np.ones((200, 200))).min())",
        HYBLA_EARLY_START=1,
    )
    assert (child.returncode, child.stdout) == (0, "200.0\n")
    assert child.stderr.count("Hybla took") == 1
