"""QR's modes and pivoting, and stacks of factorizations."""

from typing import Any

import hybla
import numpy as np
import pytest
import scipy.linalg
from numpy.linalg import LinAlgError
from support import DType, assert_agrees, assert_factors, dominant, random

Shape = tuple[int, ...]


def unpacked(result: Any) -> Any:
    return tuple(result) if isinstance(result, hybla.QR | hybla.PivotedQR) else result


@pytest.mark.parametrize("mode", ["reduced", "complete", "r", "raw"])
@pytest.mark.parametrize("shape", [(19, 7), (7, 19), (3, 0), (2, 3, 5, 3), (0, 5, 3)])
def test_modes_follow_numpy(mode: Any, shape: Shape, dtype: DType) -> None:
    a = dominant(shape, dtype)
    ours, theirs = hybla.qr(a, mode), np.linalg.qr(a, mode)
    if a.ndim == 2 and mode in ("reduced", "complete"):
        ours = hybla.QRResult(ours.Q, ours.R)
    assert_agrees(ours, theirs)


@pytest.mark.parametrize("mode", [None, "full", "economic", "r", "raw"])
@pytest.mark.parametrize("shape", [(19, 7), (7, 7), (1, 1)])
def test_pivoting_follows_scipy(mode: Any, shape: Shape, dtype: DType) -> None:
    # Columns of very different lengths leave no doubt about their order.
    a = dominant(shape, dtype) * (3 ** (3 * np.arange(shape[1]) % 7)).astype(dtype)
    expected = scipy.linalg.qr(a, mode=mode or "full", pivoting=True)
    assert_agrees(unpacked(hybla.qr(a, mode, pivoting=True)), expected)


@pytest.mark.parametrize("shape", [(40, 23), (23, 40)])
def test_pivoting_reveals_the_rank(shape: Shape, dtype: DType) -> None:
    a = random((shape[0], 9), dtype) @ random((9, shape[1]), dtype)
    factors = hybla.qr(hybla.Matrix(a), "economic", pivoting=True)
    q, r, order = factors
    assert_factors(a[:, order], q @ r)
    assert (factors.rank(), factors.rank(1)) == (9, 0) and sorted(order) == list(range(shape[1]))


def test_a_stack_with_pivoting() -> None:
    a = random((2, 5, 3))
    assert_agrees(hybla.qr(a, pivoting=True), tuple(scipy.linalg.qr(a, pivoting=True)))


@pytest.mark.parametrize("upper", [False, True])
@pytest.mark.parametrize("shape", [(2, 3, 5, 5), (0, 4, 4), (2, 0, 0)])
def test_a_stack_of_cholesky_factors(upper: bool, shape: Shape, dtype: DType) -> None:
    a = dominant(shape, dtype)
    a = a + a.conj().swapaxes(-1, -2)
    assert_agrees(hybla.cholesky(a, upper=upper), np.linalg.cholesky(a, upper=upper))


def test_refusals() -> None:
    with pytest.raises(LinAlgError, match="positive definite"):
        hybla.cholesky([np.eye(2), -np.eye(2)])
    with pytest.raises(LinAlgError, match="two axes"):
        hybla.qr([1, 2])
    with pytest.raises(ValueError, match="mode"):
        hybla.qr(np.eye(2), "thin")
    with pytest.raises(ValueError, match="rtol"):
        hybla.qr(np.eye(2), pivoting=True).rank(np.nan)


def test_factors_have_a_length_and_slices_as_tuples_do():
    a = [[2.0, 1.0], [1.0, 3.0]]
    for factors, length in (
        (hybla.qr(a, pivoting=True), 3),
        (hybla.ldl(a), 3),
        (hybla.lu_factor(a), 2),
    ):
        assert len(factors) == length
        np.testing.assert_equal(factors[:2], tuple(factors)[:2])


def test_a_norm_that_overflows_gives_no_rank():
    with pytest.raises(ValueError, match="non-finite"):
        hybla.qr(np.float32([[3e38, 1], [3e38, -1]]), pivoting=True).rank()
