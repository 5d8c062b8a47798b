"""The SVD, the pseudo-inverse and least squares of any rank, against NumPy and known results."""

from collections.abc import Callable
from typing import Any

import hybla
import numpy as np
import pytest
from hybla import Matrix
from numpy.linalg import LinAlgError
from support import LAYOUTS, Array, DType, assert_agrees, assert_factors, dominant, random

SHAPES = [(37, 20), (20, 37), (1, 1), (0, 3), (3, 0), (2, 3, 5, 4), (0, 4, 5)]


def assert_decomposes(a: Array, u: Array, s: Array, vh: Array) -> None:
    assert_factors(a, (u[:, : len(s)] * s) @ vh[: len(s)])
    for q in u, vh.T:
        assert_factors(np.eye(q.shape[1], dtype=a.dtype), q.conj().T @ q)


def with_values(shape: tuple[int, int], values: list[float], dtype: DType) -> Array:
    u, v = (np.linalg.qr(random((rows, len(values)), dtype)).Q for rows in shape)
    return ((u * values) @ v.conj().T).astype(dtype)


@pytest.mark.parametrize("is_full", [True, False])
@pytest.mark.parametrize("shape", SHAPES)
def test_svd_agrees_with_numpy(is_full: bool, shape: tuple[int, ...], dtype: DType) -> None:
    a = random(shape, dtype)
    ours, theirs = hybla.svd(a, is_full), np.linalg.svd(a, is_full)
    assert type(ours) is hybla.SVDResult and ours._fields == theirs._fields
    assert [(x.shape, x.dtype) for x in ours] == [(x.shape, x.dtype) for x in theirs]
    for values in ours.S, hybla.svd(a, is_full, False), hybla.svdvals(a):
        assert_agrees(values, theirs.S)
    for index in np.ndindex(shape[:-2]):
        assert_decomposes(a[index], *(part[index] for part in ours))


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_known_values_in_any_layout(layout: Callable[[Array], Array]) -> None:
    a = with_values((22, 19), [3, 2, 2, 1], np.dtype(complex))
    given = layout(a.copy())
    u, s, vh = hybla.svd(given)
    assert_agrees(s, np.pad([3.0, 2, 2, 1], (0, 15)))
    assert_decomposes(a, u, s, vh)
    assert np.array_equal(given, a)


def test_a_hermitian_matrix_is_read_from_its_lower_triangle(dtype: DType) -> None:
    q = np.linalg.qr(random((19, 19), dtype)).Q[:, :4]
    a = ((q * [1, -3, 2, -1.5]) @ q.conj().T).astype(dtype)
    half = np.where(np.tri(19), a, np.nan)
    for given in half, Matrix(half):
        u, s, vh = hybla.svd(given, hermitian=True)
        inverse = hybla.pinv(given, 1e-3, True)
        assert type(u) is type(vh) is type(inverse) is type(given) and u.dtype == vh.dtype == dtype
        assert_decomposes(a, np.asarray(u), s, np.asarray(vh))
        assert_agrees(np.asarray(inverse), np.linalg.pinv(a, 1e-3))
    for values in s, hybla.svd([half], compute_uv=False, hermitian=True)[0]:
        assert_agrees(values, np.linalg.svdvals(a))


@pytest.mark.parametrize("shape", SHAPES)
def test_pinv_agrees_with_numpy(shape: tuple[int, ...], dtype: DType) -> None:
    a = dominant(shape, dtype)
    assert_agrees(hybla.pinv(a), np.linalg.pinv(a))


def test_the_cutoffs_of_pinv(dtype: DType) -> None:
    a = with_values((9, 7), [1, 0.5, 0.25], dtype)
    for options in {"rcond": 0.3}, {"rtol": 0.6}, {"rtol": None}:
        assert_agrees(hybla.pinv(a, **options), np.linalg.pinv(a, **options))
    assert_agrees(hybla.pinv([a, a], [0.3, 0.6]), np.linalg.pinv([a, a], [0.3, 0.6]))
    assert_agrees(hybla.pinv(np.ones((3, 2), dtype)), np.full((2, 3), 1 / 6, dtype))


def test_a_matrix_and_the_report(dtype: DType) -> None:
    a = dominant((20, 33), dtype)
    (u, s, vh), report = hybla.svd(Matrix(a).H, False, return_report=True)
    inverse = hybla.pinv(Matrix(a).T)
    assert type(u) is type(vh) is type(inverse) is Matrix and report.flops > 0
    assert_decomposes(a.conj().T, np.asarray(u), s, np.asarray(vh))
    assert_agrees(np.asarray(inverse), np.linalg.pinv(a.T))


@pytest.mark.parametrize("rcond", [None, 0.3])
@pytest.mark.parametrize("shape", [(30, 8), (8, 30), (8, 8)])
@pytest.mark.parametrize("sides", [(), (2,)])
def test_lstsq_without_full_rank_agrees_with_numpy(
    rcond: float | None, shape: tuple[int, int], sides: tuple[int, ...], dtype: DType
) -> None:
    a, b = with_values(shape, [1, 0.5, 0.25], dtype), random((shape[0], *sides), dtype)
    ours, theirs = hybla.lstsq(a, b, rcond), np.linalg.lstsq(a, b, rcond or 1e-4)
    assert_agrees(tuple(ours[:2]), theirs[:2])
    assert ours.rank == theirs[2] == (3 if rcond is None else 2)


def test_lstsq_keeps_a_short_column_beside_dependent_ones(dtype: DType) -> None:
    first, second = dominant((40, 2), dtype).T
    a, b = np.column_stack([first, 2 * first, second * 2.0**-80]), 5 * first + second
    x, _, rank, _ = hybla.lstsq(Matrix(a), b)
    assert rank == 2 and hybla.lstsq(a, b, rcond=1e-5).rank == 1
    assert_agrees(x * np.array([1, 1, 2.0**-80], dtype), np.array([1, 2, 1], dtype))


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: hybla.svd([1, 2]), LinAlgError, "two axes"),
        (lambda: hybla.svd(np.ones((2, 3)), hermitian=True), LinAlgError, "square"),
        (lambda: hybla.svd([[1, np.nan]]), LinAlgError, "NaN"),
        (lambda: hybla.svdvals([[[1, np.inf]]]), LinAlgError, "NaN"),
        (lambda: hybla.pinv([[1, np.inf]]), LinAlgError, "NaN"),
        (lambda: hybla.svd([np.eye(2)], return_report=True), ValueError, "stack"),
        (lambda: hybla.pinv(np.eye(2), 0.1, rtol=0.1), ValueError, "both"),
        (lambda: hybla.pinv(np.eye(2), np.nan), ValueError, "rcond"),
        (lambda: hybla.lstsq(np.eye(2), [1, 1], np.nan), ValueError, "rcond"),
    ],
)
def test_refusals(call: Callable[[], Any], error: type[Exception], message: str) -> None:
    with pytest.raises(error, match=message):
        call()


def test_a_hermitian_pseudo_inverse_survives_an_eigenvalue_that_overflows():
    x = hybla.pinv(np.full((2, 2), 1e308), hermitian=True)
    np.testing.assert_allclose(x * 1e308, 0.25, rtol=1e-12)


def test_orthogonal_columns_of_one_length_are_not_turned():
    u = hybla.svd([[1, 1], [1, -1], [0, 0]], full_matrices=False).U
    np.testing.assert_allclose(abs(u[:2]), 0.5**0.5, rtol=1e-15)
