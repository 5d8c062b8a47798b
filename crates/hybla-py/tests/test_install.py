"""`install` and `uninstall` in a running program, its workers, and a notebook's kernel."""

import os
import pickle
import re
import textwrap

import hybla
import pytest
from children import RUNNER, environment, in_first_run_only, logged, python, succeed
from jupyter_client import KernelManager

pytestmark = in_first_run_only

IMPORTS = "import numpy as np, scipy.linalg, scipy.linalg.cython_blas"
CALLS = """
    import ctypes, sys

    def through_cython(a, b):
        capsule = scipy.linalg.cython_blas.__pyx_capi__["dgemm"]
        name, pointer = ctypes.pythonapi.PyCapsule_GetName, ctypes.pythonapi.PyCapsule_GetPointer
        name.restype, pointer.restype = ctypes.c_char_p, ctypes.c_void_p
        gemm = ctypes.CFUNCTYPE(None)(pointer(ctypes.py_object(capsule), name(ctypes.py_object(capsule))))
        c, n = np.empty_like(a), ctypes.byref(ctypes.c_int(len(a)))
        one, zero = (ctypes.byref(ctypes.c_double(value)) for value in (1, 0))
        gemm(b"N", b"N", n, n, n, one, b.ctypes, n, a.ctypes, n, zero, c.ctypes, n)
        return c

    def calls(n):
        integers = np.arange(n * n).reshape(n, n) % 7
        a, b, exact = integers * 1.0, integers + 1.0, integers @ (integers + 1)
        for product in (
            np.matmul, np.dot, through_cython,
            lambda a, b: np.tensordot(a, b, 1),
            lambda a, b: np.einsum("ij,jk", a, b, optimize=True),
            lambda a, b: scipy.linalg.blas.zgemm(1, a, b),
        ):
            assert (product(a, b) == exact).all()
        a += 7 * n * np.eye(n)
        assert np.allclose(np.linalg.solve(a, a[:, 1]), np.eye(n)[1])
        assert np.allclose(scipy.linalg.lapack.dgesv(a, a[:, 1])[2], np.eye(n)[1])
        assert scipy.linalg.lapack.dlange("1", a) == a.sum(0).max()
        print("--", file=sys.stderr, flush=True)
"""
REACHED = [*["dgemm"] * 5, "zgemm", "dgesv", "dgesv", "dlange"]


@pytest.mark.parametrize("order", [[IMPORTS, "hybla.install()"], ["hybla.install()", IMPORTS]])
def test_large_calls_arrive_while_it_is_installed(order):
    steps = """
        calls(70), calls(64)
        hybla.install(), calls(70)
        hybla.uninstall(), hybla.uninstall(), calls(70)
        hybla.install(), calls(70)
    """
    source = "\n".join(["import hybla", *order, textwrap.dedent(CALLS), textwrap.dedent(steps)])
    stages = succeed(source, "-W", "error", HYBLA_LOG=1).stderr.split("--")
    assert [logged(stage) for stage in stages] == [REACHED, [], REACHED, [], REACHED, []]


def test_threads_may_install_import_and_compute_at_once():
    source = """
        import hybla, numpy as np, sys
        from concurrent.futures import ThreadPoolExecutor

        def switch():
            for _ in range(10):
                hybla.install(), hybla.uninstall()

        def compute():
            import scipy.linalg
            for _ in range(50):
                assert (scipy.linalg.blas.dgemm(1, a, a) == a @ (a + 0)).all()

        a = np.ones((70, 70))
        with ThreadPoolExecutor(4) as pool:
            for work in [pool.submit(each) for each in (switch, compute, switch, compute)]:
                work.result()
        print("--", file=sys.stderr, flush=True), compute()
        print("--", file=sys.stderr, flush=True), hybla.install(), compute()
    """
    _, without, installed = succeed(source, "-W", "error", HYBLA_LOG=1).stderr.split("--")
    assert (logged(without), logged(installed)) == ([], ["dgemm"] * 100)


def test_mistakes_are_errors():
    source = """
        import hybla, os, sys
        assert "numpy" not in sys.modules and set(hybla.__all__) < set(dir(hybla))
        for call in hybla.install, hybla.summary:
            try:
                call()
            except (ValueError, RuntimeError) as error:
                print(error)
        del os.environ["HYBLA_THREADS"]
        hybla.install()
    """
    setting, summary = succeed(source, HYBLA_THREADS="many").stdout.splitlines()
    assert "HYBLA_THREADS" in setting and "install(report=True)" in summary


def test_a_pickled_matrix_may_be_what_imports_numpy():
    source = f"import pickle; print(pickle.loads({pickle.dumps(hybla.Matrix([[3.0]]))!r}).trace())"
    assert succeed(source, *RUNNER).stdout == "3.0\n"


@pytest.mark.skipif("DROP_IN" not in os.environ, reason="DROP_IN must name libhybla_blas.so")
def test_a_second_runtime_is_named_once():
    child = succeed("import scipy.linalg", *RUNNER, LD_PRELOAD=os.environ["DROP_IN"])
    assert len(re.findall("cannot reach .*libhybla_blas.so: it is a second", child.stderr)) == 1


WORKERS = """
import multiprocessing, joblib, numpy as np

def work(n):
    import hybla
    assert (np.ones((n, n)) @ np.full((n, n), 2.0) == 2 * n).all()
    return hybla.default_runtime().threads

if __name__ == "__main__":
    for n, method in enumerate(["fork", "spawn", "forkserver"], 70):
        with multiprocessing.get_context(method).Pool(1) as pool:
            pool.apply(work, [n])
    with joblib.parallel_config("loky", inner_max_num_threads=1):
        print(joblib.Parallel(2)(joblib.delayed(work)(n) for n in (73, 74)))
"""


def test_workers_are_accelerated_within_their_limits(tmp_path):
    (tmp_path / "script.py").write_text(WORKERS)
    child = python(*RUNNER, "--report", tmp_path / "script.py", HYBLA_LOG=1)
    assert child.stdout == "[1, 1]\n", child.stderr
    orders = re.findall(r"hybla: dgemm f64 m=(\d+)", child.stderr)
    assert sorted(map(int, orders)) == [70, 71, 72, 73, 74]
    assert child.stderr.count("worker processes are not counted") == 1


def test_a_notebook_loads_and_unloads_it(tmp_path):
    manager = KernelManager(transport="ipc", ip=str(tmp_path / "kernel"))
    manager.start_kernel(env=environment(IPYTHONDIR=tmp_path))
    client = manager.client()
    client.start_channels()

    def cell(source):
        messages = []
        reply = client.execute_interactive(source, timeout=120, output_hook=messages.append)
        assert reply["content"]["status"] == "ok", reply["content"]
        return "".join(message["content"].get("text", "") for message in messages)

    try:
        client.wait_for_ready(120)
        cell("import numpy as np; from numpy.linalg import det; a = np.eye(512)")
        work = "assert det(a @ (a + 0)) == 1"
        assert cell(f"%load_ext hybla\nimport hybla; hybla.install(report=True)\n{work}") == ""
        summary = cell(f"%unload_ext hybla\n{work}\nprint(hybla.summary())")
        assert re.search(r"dgemm +1 ", summary) and re.search(r"numpy.linalg.det +1 ", summary)
        summary = cell(f"%load_ext hybla\n{work}\nprint(hybla.summary())")
        assert re.search(r"dgemm +2 ", summary) and re.search(r"numpy.linalg.det +2 ", summary)
    finally:
        client.stop_channels()
        manager.shutdown_kernel(now=True)
