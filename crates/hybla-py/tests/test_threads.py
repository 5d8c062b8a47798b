"""Limits on the threads, from other libraries' variables and from threadpoolctl."""

import os

import hybla
import pytest
import threadpoolctl
from support import run_python


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"])
def test_other_libraries_variables(monkeypatch: pytest.MonkeyPatch, variable: str) -> None:
    for name in [name for name in os.environ if name.endswith("_THREADS")]:
        monkeypatch.delenv(name)
    cores = hybla.Runtime().threads
    monkeypatch.setenv(variable, "1")
    assert (hybla.Runtime().threads, hybla.Runtime(threads="auto").threads) == (1, cores)
    monkeypatch.setenv("HYBLA_THREADS", "3")
    assert hybla.Runtime().threads == 3


def test_the_number_can_change() -> None:
    runtime = hybla.Runtime(devices="cpu", threads=3)
    runtime.threads = 2
    for bad in 0, -1:
        with pytest.raises(ValueError, match="threads"):
            runtime.threads = bad
    assert runtime.threads == 2


def test_threadpoolctl_limits_the_default_runtime() -> None:
    before = hybla.default_runtime().threads
    with threadpoolctl.threadpool_limits(1, user_api="blas"):
        assert hybla.default_runtime().threads == 1
    ours = [each for each in threadpoolctl.threadpool_info() if each["internal_api"] == "hybla"]
    assert [(each["num_threads"], each["version"]) for each in ours] == [
        (before, hybla.__version__)
    ]


@pytest.mark.skipif("DROP_IN" not in os.environ, reason="DROP_IN must name libhybla_blas.so")
def test_threadpoolctl_limits_the_preloaded_library() -> None:
    printed = run_python(
        """
        import glob, hybla, numpy as np, threadpoolctl

        def workers():
            a = np.ones((500, 500))
            assert (a @ (a + 1) == 1000).all()
            names = [open(path).read() for path in glob.glob("/proc/self/task/*/comm")]
            return sum(name.startswith("hybla-cpu") for name in names)

        with threadpoolctl.threadpool_limits(1):
            print(workers())
        print(workers())
        """,
        LD_PRELOAD=os.environ["DROP_IN"],
        HYBLA_THREADS=3,
        HYBLA_DEVICES="cpu",
        HYBLA_TILE=None,
    )
    assert printed.split() == ["1", "3"]
