import hybla
import numpy as np
import pytest
from numpy.linalg import LinAlgError
from scipy import sparse
from support import LAYOUTS, assert_solves, random

FORMATS = ["bsr", "coo", "csc", "csr", "dia", "dok", "lil"]


def banded(n, dtype=np.float64):
    return np.triu(np.tril(random((n, n), dtype), 2), -1) + 6 * np.eye(n, dtype=dtype)


@pytest.mark.parametrize("kind", ["array", "matrix"])
@pytest.mark.parametrize("format", FORMATS)
def test_every_format(format, kind, dtype):
    a, b = banded(20, dtype), random(20, dtype)
    x = hybla.spsolve(getattr(sparse, f"{format}_{kind}")(a), b)
    assert x.dtype == dtype
    assert_solves(a, x, b)


@pytest.mark.parametrize("width", [np.int32, np.int64])
@pytest.mark.parametrize("format", ["coo", "csc", "csr"])
@pytest.mark.parametrize("values", ["?", "i1", "f8"])
def test_duplicates_and_unsorted_indices(width, format, values):
    data, inner = np.array([1, 2, 3, 4], values), np.array([1, 0, 0, 1], width)
    if format == "coo":
        a = sparse.coo_array((data, (np.array([0, 0, 0, 1], width), inner)))
    else:
        a = getattr(sparse, f"{format}_array")((data, inner, np.array([0, 3, 4], width)))
    indices = a.col if format == "coo" else a.indices
    assert indices.dtype == width
    assert_solves(a.toarray(), hybla.spsolve(a, [1, 2]), [1, 2])
    assert indices.tolist() == [1, 0, 0, 1] and a.nnz == 4


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_transposed_solves(layout, dtype):
    a, b = banded(20, dtype), random((20, 3), dtype)
    factors = hybla.sparse_factor(sparse.csr_array(a))
    assert (factors.method, factors.inertia, factors.shape) == ("lu", None, (20, 20))
    for trans, matrix in [("N", a), ("T", a.T), ("H", a.conj().T)]:
        assert_solves(matrix, factors.solve(layout(b), trans), b)


def test_right_hand_sides_follow_scipy():
    dense = banded(6)
    a, b = sparse.csr_array(dense), random((6, 2), complex)
    assert_solves(dense, hybla.spsolve(a, b), b)
    assert_solves(dense, hybla.spsolve(a.astype(complex), b.real), b.real)
    assert hybla.spsolve(a.astype("f4"), b).dtype == complex
    assert hybla.spsolve(a, b[:, :1]).shape == hybla.spsolve(a, a[:, [0]]).shape == (6,)
    assert hybla.spsolve(a, np.ones((6, 0))).shape == (6, 0)
    assert hybla.spsolve(sparse.csr_array((0, 0)), []).shape == (0,)
    x = hybla.spsolve(a, sparse.csr_matrix(b))
    assert isinstance(x, sparse.csc_matrix)
    assert_solves(dense, x.toarray(), b)


@pytest.mark.parametrize("ordering", ["auto", "nested_dissection", "minimum_fill"])
def test_inertia_and_refactoring(ordering):
    dense, b = banded(40), random(40)
    dense = dense + dense.T
    factors = hybla.sparse_factor(sparse.csr_array(dense), ordering=ordering)
    assert (factors.method, factors.inertia) == ("cholesky", (40, 0, 0))
    assert factors.nnz >= np.count_nonzero(np.tril(dense)) and factors.report.flops > 0

    dense[range(7), range(7)] *= -1
    factors.refactor(sparse.coo_array(dense))
    assert (factors.method, factors.inertia) == ("ldlt", (33, 7, 0))
    for bad, error in [(0 * dense, LinAlgError), (np.eye(3), ValueError), (1j * dense, TypeError)]:
        with pytest.raises(error):
            factors.refactor(sparse.csr_array(bad))
    assert_solves(dense, factors.solve(b), b)


@pytest.mark.parametrize(
    ("a", "options", "error", "message"),
    [
        ([[1, 0], [1, 0]], {}, LinAlgError, "structurally singular"),
        ([[1, 2], [2, 4]], {}, LinAlgError, "allow_singular"),
        ([[1, 2], [2, 1]], {"method": "cholesky"}, LinAlgError, "positive definite"),
        ([[1, 2, 3]], {}, LinAlgError, "square"),
        ([[1, 2], [3, 1]], {"method": "ldlt"}, ValueError, "symmetric"),
        ([[np.nan]], {}, ValueError, "non-finite"),
        ([[1]], {"method": "qr"}, ValueError, "method"),
        ([[1]], {"triangle": "both"}, ValueError, "triangle"),
        ([[1, 2], [0, 1]], {"triangle": "lower"}, ValueError, "lower triangle is empty"),
        ([[1j]], {"triangle": "lower"}, ValueError, "Hermitian"),
        ([[1]], {"ordering": "colamd"}, ValueError, "ordering"),
        (np.eye(2, dtype=np.longdouble), {}, TypeError, "not supported"),
    ],
)
def test_bad_matrices(a, options, error, message):
    with pytest.raises(error, match=message):
        hybla.sparse_factor(sparse.csr_array(a), **options)


@pytest.mark.parametrize(("array", "index"), [("indices", -1), ("indices", 9), ("indptr", 9)])
def test_corrupt_indices(array, index):
    a = sparse.csr_array(np.eye(3))
    getattr(a, array)[1] = index
    with pytest.raises(ValueError, match="invalid sparse matrix"):
        hybla.sparse_factor(a)


def test_bad_right_hand_sides_and_dense_matrices():
    for b in [1, np.inf], [1, 2, 3]:
        with pytest.raises(ValueError):
            hybla.spsolve(sparse.csr_array(np.eye(2)), b)
    with pytest.raises(TypeError, match="scipy.sparse"):
        hybla.spsolve(np.eye(2), [1, 2])


def test_refactoring_analyses_again_once():
    factors, dense, b = hybla.sparse_factor(sparse.eye_array(20)), banded(20), random(20)
    for cause in "the pattern has changed", None:
        factors.refactor(sparse.csr_array(dense))
        assert factors.report.reanalysis == cause
        assert_solves(dense, factors.solve(b), b)
    assert_solves(dense, factors.solve(sparse.csc_array(np.eye(20, 2))), np.eye(20, 2))


@pytest.mark.parametrize("hermitian", [True, False])
@pytest.mark.parametrize(("triangle", "part"), [("lower", sparse.tril), ("upper", sparse.triu)])
def test_one_triangle(triangle, part, hermitian, dtype):
    half, b = banded(20, dtype), random(20, dtype)
    a = half + (half.conj().T if hermitian else half.T)
    options = {"triangle": triangle, "hermitian": hermitian}
    assert_solves(a, hybla.spsolve(part(a), b, **options), b)
    factors = hybla.sparse_factor(part(a), **options)
    factors.refactor(part(-a))
    assert factors.method == "ldlt"
    assert_solves(-a, factors.solve(b), b)


def test_determinant_and_condition(dtype):
    a = banded(20, dtype)[::-1]
    factors = hybla.sparse_factor(sparse.csr_array(a))
    sign, log = factors.slogdet()
    assert isinstance(sign, complex if np.iscomplexobj(a) else float)
    assert (sign, log) == pytest.approx(np.linalg.slogdet(a), abs=float(1e3 * np.finfo(dtype).eps))
    assert 0.99 < factors.rcond() * np.linalg.cond(a, 1) < 3
    assert (factors.rank, factors.null_space().shape) == (20, (20, 0))


def test_singular_on_request(dtype):
    a = sparse.csr_array(np.array([[1, -1, 0], [-1, 3, -2], [0, -2, 2]], dtype))
    factors = hybla.sparse_factor(a, allow_singular=True)
    assert (factors.rank, factors.inertia) == (2, (2, 0, 1))
    assert (factors.slogdet(), factors.rcond()) == ((0, -np.inf), 0)
    null = factors.null_space()
    assert null.dtype == dtype and null @ null.conj().T == pytest.approx(np.full((3, 3), 1 / 3))
    x = hybla.spsolve(a, a @ np.array([1, 2, 4], dtype), allow_singular=True)
    assert x - x[0] == pytest.approx([0, 1, 3])
    with pytest.raises(LinAlgError, match="no solution"):
        factors.solve([1, 0, 0])
