import hybla
import numpy as np
import pytest
from scipy.sparse import csr_array
from support import run_python

ROUTINES = {
    "matmul": lambda a: hybla.matmul(a, [1, 1]),
    "solve": lambda a: hybla.solve(a, [1, 1]),
    "lstsq": lambda a: hybla.lstsq(a, [1, 1]),
    "lu_factor": hybla.lu_factor,
    "cholesky": hybla.cholesky,
    "qr": hybla.qr,
    "ldl": hybla.ldl,
    "inv": hybla.inv,
    "det": hybla.det,
    "slogdet": hybla.slogdet,
    "eigh": hybla.eigh,
    "svd": hybla.svd,
    "pinv": hybla.pinv,
    "norm": hybla.norm,
    "solve_triangular": lambda a: hybla.solve_triangular(a, [1, 1]),
    "Matrix": hybla.Matrix,
}


@pytest.mark.parametrize(
    ("left", "right", "result"),
    [
        ("?", "?", "f8"),
        ("i1", "u8", "f8"),
        ("i1", "f4", "f8"),
        ("f2", "f2", "f4"),
        ("f4", "f8", "f8"),
        ("f4", "c8", "c8"),
        ("f8", "c8", "c16"),
        ("c8", "i4", "c16"),
        (">f4", ">f4", "f4"),
    ],
)
def test_promotion(left, right, result):
    a, b = np.eye(2, dtype=left), np.array([1, 0], right)
    factors = (factor(a) for factor in (hybla.lu_factor, hybla.cholesky, hybla.qr))
    results = [hybla.matmul(a, b), hybla.solve(a, b), hybla.lstsq(a, b).x]
    for x in [*results, *(each.solve(b) for each in factors)]:
        assert x.dtype == result and x.tolist() == [1, 0]


@pytest.mark.parametrize("routine", ROUTINES.values(), ids=ROUTINES)
@pytest.mark.parametrize(
    ("a", "error", "message"),
    [
        (np.eye(2, dtype=np.longdouble), TypeError, "not supported"),
        (np.eye(2, dtype=np.clongdouble), TypeError, "not supported"),
        (np.eye(2, dtype=object), TypeError, "not supported"),
        ([["1", "0"], ["0", "1"]], TypeError, "not supported"),
        (None, TypeError, "not supported"),
        (np.ma.masked_equal(np.eye(2), 0), TypeError, "mask"),
        (csr_array(np.eye(2)), TypeError, "sparse"),
        (2.0, ValueError, "scalar"),
        ([[1, 2], [3]], ValueError, "inhomogeneous"),
    ],
)
def test_refusals(routine, a, error, message):
    with pytest.raises(error, match=message):
        routine(a)


@pytest.mark.filterwarnings("ignore::PendingDeprecationWarning")
def test_numpy_matrix_counts_as_a_plain_array():
    a = np.matrix([[2.0, 0.0], [0.0, 4.0]])
    x = hybla.solve(a, [2, 4])
    assert type(x) is np.ndarray and x.tolist() == [1, 1]
    hybla.gemm(1, a, a, 0, a)
    assert a.tolist() == [[4, 0], [0, 16]]


def test_a_result_too_large_for_memory():
    huge = np.broadcast_to(1.0, (2**28, 2**28))
    for routine in ROUTINES["lu_factor"], ROUTINES["Matrix"], lambda a: hybla.matmul(a, a):
        with pytest.raises(MemoryError):
            routine(huge)


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize(
    ("call", "copies"),
    [
        ("matmul(a, b)", 0),
        ("matmul(b.T, a)", 0),
        ("gemm(1, b, b.T, 1, a)", 0),
        ("solve(a, b, runtime=hybla.Runtime(mixed_precision=False))", 1),
        ("solve(a, b, runtime=hybla.Runtime(mixed_precision=True))", 0.5),
    ],
)
def test_inputs_are_not_copied(order, call, copies):
    """Peak resident memory sees the extension's allocations as well as NumPy's."""
    growth = run_python(
        f"""
        import hybla, numpy as np

        def peak():
            with open("/proc/self/status") as status:
                return 1024 * int(status.read().split("VmHWM:")[1].split()[0])

        a, b = np.full((3000, 3000), 0.5, order="{order}"), np.ones((3000, 2))
        np.fill_diagonal(a, 3000)
        before = peak()
        hybla.{call}
        print((peak() - before) / a.nbytes)
        """,
        HYBLA_DEVICES="cpu",
        HYBLA_THREADS=2,
        HYBLA_TILE=None,
    )
    assert copies - 0.1 <= float(growth) <= copies + 0.5
