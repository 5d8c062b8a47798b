"""Triangular, definite and indefinite systems, against SciPy."""

import itertools
from collections.abc import Callable
from typing import Any

import hybla
import numpy as np
import pytest
import scipy.linalg
from hybla import Matrix
from numpy.linalg import LinAlgError
from support import (
    Array,
    DType,
    assert_agrees,
    assert_factors,
    assert_solves,
    dominant,
    positive_definite,
    random,
)


def triangle(a: Array, lower: bool) -> Array:
    """With NaN in the other one."""
    is_read = np.tri(len(a), dtype=bool)
    return np.where(is_read if lower else is_read.T, a, np.nan)


def indefinite(n: int, dtype: DType, hermitian: bool) -> Array:
    a = random((n, n), dtype)
    return a + (a.conj().T if hermitian else a.T)


@pytest.mark.parametrize("trans", [0, 1, 2, "N", "T", "C"])
@pytest.mark.parametrize("kind", [np.asarray, Matrix])
def test_solve_triangular(trans: Any, kind: Callable[[Array], Any], dtype: DType) -> None:
    a, b = dominant((21, 21), dtype), random((21, 3), dtype)
    for lower, unit in itertools.product([False, True], repeat=2):
        given = kind(triangle(a, lower))
        x = hybla.solve_triangular(given, kind(b), trans, lower, unit, check_finite=False)
        assert type(x) is type(given)
        assert_agrees(np.asarray(x), scipy.linalg.solve_triangular(a, b, trans, lower, unit))


@pytest.mark.parametrize(
    ("left", "right"),
    [((4, 4), (4,)), ((2, 4, 4), (4,)), ((2, 1, 4, 4), (3, 4, 2)), ((0, 0), (0,))],
)
def test_shapes_follow_scipy(left: tuple[int, ...], right: tuple[int, ...]) -> None:
    a, b = dominant(left), random(right, np.complex64)
    assert_agrees(hybla.solve_triangular(a, b, "T"), scipy.linalg.solve_triangular(a, b, "T"))
    assert_agrees(hybla.solve(a, b, assume_a="sym"), scipy.linalg.solve(a + 0j, b, assume_a="sym"))


@pytest.mark.parametrize("structure", ["pos", "sym", "her"])
@pytest.mark.parametrize("lower", [False, True])
def test_assume_a_reads_one_triangle(structure: str, lower: bool, dtype: DType) -> None:
    is_definite = structure == "pos"
    a = positive_definite(35, dtype) if is_definite else indefinite(35, dtype, structure == "her")
    given, b = triangle(a, lower), random((35, 2), dtype)
    assert_solves(a, hybla.solve(given, b, lower, assume_a=structure), b)
    assert_solves(a.T, hybla.solve(given, b, lower, assume_a=structure, transposed=True), b)
    x = hybla.solve(Matrix(given), Matrix(b), lower, assume_a=structure)
    assert type(x) is Matrix
    assert_solves(a, x, b)


@pytest.mark.parametrize(
    "structure",
    [
        *("gen", "general", "positive definite", "symmetric", "hermitian"),
        *("lower triangular", "upper triangular", "diagonal", "tridiagonal", "banded"),
    ],
)
def test_every_structure_that_scipy_knows(structure: str) -> None:
    a, b = dominant((9, 9)), random(9)
    expected = scipy.linalg.solve(a, b, assume_a=structure)
    assert_agrees(hybla.solve(a, b, assume_a=structure), expected)


def test_transposed_triangles() -> None:
    a, b = dominant((9, 9), complex), random(9)
    assert_solves(np.tril(a).T, hybla.solve(a, b, assume_a="lower triangular", transposed=True), b)
    assert_solves(a.T, hybla.solve(a, b, transposed=True, return_report=True)[0], b)


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("hermitian", [False, True])
def test_ldl(lower: bool, hermitian: bool, dtype: DType) -> None:
    a, b = indefinite(37, dtype, hermitian), random(37, dtype)
    factors = hybla.ldl(triangle(a, lower), lower, hermitian, check_finite=False)
    outer, d, rows = factors
    assert_factors(a, outer @ d @ (outer.conj() if hermitian else outer).T)
    assert np.array_equal(outer[rows], (np.tril if lower else np.triu)(outer[rows]))
    assert np.diag(d, 1).any() and outer.dtype == d.dtype == dtype
    assert_solves(a, factors.solve(b), b)
    if hermitian or dtype.kind == "f":
        positive = int((np.linalg.eigvalsh(a) > 0).sum())
        assert factors.inertia == (positive, 37 - positive, 0)
    else:
        assert factors.inertia is None


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("shape", [(12, 12), (1, 1), (0, 0), (2, 5, 5)])
def test_ldl_has_scipys_pivots(lower: bool, shape: tuple[int, ...]) -> None:
    a = random(shape)
    assert_agrees(tuple(hybla.ldl(a, lower)), tuple(scipy.linalg.ldl(a, lower)))


def test_ldl_of_a_singular_matrix() -> None:
    factors = hybla.ldl([[1, 1], [1, 1]])
    assert factors.inertia == (1, 0, 1) and factors.det() == 0 and factors.rcond() == 0
    assert factors[1].tolist() == [[1, 0], [0, 0]]
    with pytest.raises(LinAlgError, match="singular"):
        factors.solve([1, 1])


def test_ldl_warns_of_a_complex_diagonal() -> None:
    with pytest.warns(np.exceptions.ComplexWarning):
        assert hybla.ldl([[2 + 1j]])[1].tolist() == [[2]]


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: hybla.solve_triangular([[1, 1], [1, 0]], [1, 1]), LinAlgError, "singular"),
        (lambda: hybla.solve_triangular(np.ones((2, 3)), [1, 1]), ValueError, "square"),
        (lambda: hybla.solve_triangular(np.eye(2), [1]), ValueError, "does not fit"),
        (lambda: hybla.solve_triangular(np.eye(2), [1, 1], "X"), ValueError, "trans"),
        (lambda: hybla.solve_triangular([[np.nan]], [1]), ValueError, "NaN"),
        (lambda: hybla.solve_triangular([[1]], Matrix([[np.inf]])), ValueError, "NaN"),
        (lambda: hybla.solve([[[np.inf]]], [1], check_finite=True), ValueError, "NaN"),
        (lambda: hybla.solve([[-1]], [1], assume_a="pos"), LinAlgError, "positive definite"),
        (lambda: hybla.solve([[0]], [1], assume_a="sym"), LinAlgError, "singular"),
        (lambda: hybla.solve([[1]], [1], assume_a="odd"), ValueError, "structure"),
        (lambda: hybla.solve([[1]], [1], assume_a="pos", return_report=True), ValueError, "report"),
        (lambda: hybla.ldl(np.ones((2, 3))), ValueError, "square"),
        (lambda: hybla.ldl([[np.nan]]), ValueError, "NaN"),
        (lambda: hybla.qr([[np.nan]], pivoting=True), ValueError, "NaN"),
    ],
)
def test_refusals(call: Callable[[], object], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        call()
