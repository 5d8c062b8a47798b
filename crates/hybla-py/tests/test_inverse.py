"""Inverses and determinants, of matrices, stacks and factors."""

from collections.abc import Callable
from typing import Any

import hybla
import numpy as np
import pytest
from hybla import Matrix
from numpy.linalg import LinAlgError
from support import LAYOUTS, Array, DType, assert_agrees, dominant, positive_definite, random

NAMES = ["inv", "det", "slogdet"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("shape", [(1, 1), (21, 21), (0, 0), (2, 3, 5, 5), (0, 4, 4), (2, 0, 0)])
def test_it_agrees_with_numpy(name: str, shape: tuple[int, ...], dtype: DType) -> None:
    a = dominant(shape, dtype)[..., ::-1, :]
    assert_agrees(getattr(hybla, name)(a), getattr(np.linalg, name)(a))


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_known_inverse_in_any_layout(layout: Callable[[Array], Array], dtype: DType) -> None:
    a = (np.eye(37) - np.eye(37, k=1)).astype(dtype)[::-1]
    given = layout(a.copy())
    assert np.array_equal(hybla.inv(given), np.tri(37).T[:, ::-1])
    assert hybla.det(given) == 1 and hybla.slogdet(given) == (1, 0)
    assert np.array_equal(given, a)


@pytest.mark.parametrize("factor", [hybla.lu_factor, hybla.cholesky, hybla.ldl, hybla.qr])
@pytest.mark.parametrize("name", NAMES)
def test_factor_objects(factor: Callable[[Array], Any], name: str, dtype: DType) -> None:
    a = positive_definite(19, dtype) / 32
    assert_agrees(getattr(factor(a), name)(), getattr(np.linalg, name)(a))


def test_a_matrix_and_its_views(dtype: DType) -> None:
    a = dominant((20, 20), dtype)
    for matrix, array in (Matrix(a), a), (Matrix(a).T, a.T), (Matrix(a).H, a.conj().T):
        inverse = hybla.inv(matrix)
        assert type(inverse) is Matrix
        assert_agrees(np.asarray(inverse), np.linalg.inv(array))
        assert_agrees(hybla.det(matrix), np.linalg.det(array))


def test_a_singular_matrix(dtype: DType) -> None:
    stack = np.array([[[2, 0], [0, 1]], [[1, 2], [2, 4]]], dtype)
    sign, log = hybla.slogdet(stack)
    assert hybla.det(stack).tolist() == [2, 0] and sign.tolist() == [1, 0] and log[1] == -np.inf
    for a in stack, stack[1]:
        with pytest.raises(LinAlgError, match="singular"):
            hybla.inv(a)


def test_range_and_nan() -> None:
    assert hybla.det(np.diag([1e300, 1e300, 1e-300, 1e-300])) == pytest.approx(1, rel=1e-14)
    assert hybla.slogdet(1e300 * np.eye(3)).logabsdet == pytest.approx(900 * np.log(10), rel=1e-14)
    a = [[1, np.nan], [2, 1]]
    assert np.isnan([hybla.det(a), hybla.slogdet(a).logabsdet, *hybla.inv(a).flat]).all()


@pytest.mark.parametrize("name", NAMES)
def test_what_is_not_square(name: str) -> None:
    for shape in (3,), (2, 3), (4, 2, 3):
        with pytest.raises(LinAlgError, match="square"):
            getattr(hybla, name)(np.ones(shape))
    with pytest.raises(LinAlgError, match="square"):
        getattr(hybla.qr(np.eye(3, 2)), name)()


@pytest.mark.parametrize("order", [2, 3, 7, 12])
def test_both_layouts_agree_on_a_repeated_row(order: int, dtype: DType) -> None:
    for a in random((20, order, order), dtype):
        a[-1] = a[0]
        assert hybla.det(np.ascontiguousarray(a)) == hybla.det(np.asfortranarray(a))
