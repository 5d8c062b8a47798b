import os
import pickle

import hybla
import numpy as np
import pytest
from hybla import Matrix
from support import LAYOUTS, assert_product, assert_solves, positive_definite, random


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_it_holds_a_copy(layout, dtype):
    a = random((5, 3), dtype)
    matrix = Matrix(layout(a))
    expected, a[...], matrix[:][...] = a.copy(), 0, 0
    assert (matrix.shape, matrix.dtype) == ((5, 3), dtype)
    assert np.array_equal(matrix, expected) and np.array_equal(matrix.T, expected.T)
    assert np.array_equal(pickle.loads(pickle.dumps(matrix)), expected)


@pytest.mark.parametrize(
    "key", [2, -1, (1, 2), np.s_[1:4], np.s_[::-2, 1], np.s_[1::3, 4:0:-3], np.s_[3:1, :99]]
)
def test_indexing_follows_numpy(key):
    a = random((6, 5))
    assert np.array_equal(Matrix(a)[key], a[key]) and np.array_equal(Matrix(a).T[key], a.T[key])


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda a: a[2], IndexError),
        (lambda a: a[0, 0, 0], IndexError),
        (lambda a: a[[0, 1]], TypeError),
        (lambda a: a @ np.eye(2, dtype=complex), TypeError),
        (lambda a: hybla.matmul([[1, 2]], [[1], [2]], Matrix.zeros((1, 1), "f4")), TypeError),
        (lambda a: Matrix([1, 2]), ValueError),
        (lambda a: Matrix([[1j]], float), TypeError),
        (lambda a: Matrix.zeros((2, 2), int), TypeError),
        (lambda a: Matrix.zeros((-1, 2)), ValueError),
        (lambda a: Matrix.zeros((2**40, 2**40)), MemoryError),
    ],
)
def test_refusals(call, error):
    with pytest.raises(error):
        call(Matrix(np.eye(2)))


@pytest.mark.parametrize("left", [np.asarray, Matrix, lambda a: Matrix(a.T).T])
@pytest.mark.parametrize("right", [np.asarray, Matrix, lambda b: Matrix(b.T).T])
def test_results_are_of_bs_kind(left, right, dtype):
    a, b = positive_definite(12, dtype), random((12, 5), dtype)
    kind, product = type(right(b)), hybla.matmul(left(a), right(b))
    assert type(product) is type(left(a) @ right(b)) is kind
    assert_product(product, a, b)
    factors = (factor(left(a)) for factor in (hybla.lu_factor, hybla.cholesky, hybla.qr))
    solutions = [hybla.solve(left(a), right(b)), hybla.lstsq(left(a), right(b)).x]
    for x in [*solutions, *(each.solve(right(b)) for each in factors)]:
        assert type(x) is kind
        assert_solves(a, x, b)
    for rows, cols in (12, 5), (5, 12):
        x = hybla.lstsq(left(a[:rows, :cols]), right(b[:rows])).x
        assert type(x) is kind
        assert np.allclose(np.asarray(x), hybla.lstsq(a[:rows, :cols], b[:rows]).x, atol=1e-6)


def test_an_output_that_is_also_an_input():
    a = np.round(8 * random((20, 20)))
    matrix = Matrix(a)
    hybla.gemm(1, matrix, matrix.T[:], 2, matrix.T)
    assert np.array_equal(matrix.T, a @ a.T + 2 * a.T)


GPU = pytest.mark.skipif(
    not os.environ.get("HYBLA_DEVICES", "").startswith("cuda"), reason="needs HYBLA_DEVICES=cuda"
)


@pytest.mark.parametrize("devices", ["emulated", pytest.param("cuda", marks=GPU)])
def test_it_is_uploaded_once(devices):
    runtime = hybla.Runtime(devices=devices, gpu_share=1, tile=128)
    a, b = np.round(8 * random((2, 256, 256)))
    left, right, product = Matrix(a), Matrix(b), Matrix.zeros(a.shape)
    first, second = (hybla.gemm(1, left, right, 0, product, runtime=runtime) for _ in range(2))
    assert first.executors[1].bytes_uploaded == a.nbytes + b.nbytes
    assert left.bytes_on_device == a.nbytes
    assert second.executors[1].bytes_uploaded == 0 and second.gpu_share == 1
    del runtime
    assert np.array_equal(product, a @ b)
