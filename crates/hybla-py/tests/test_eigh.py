"""Eigenproblems, against NumPy, SciPy and known spectra."""

from collections.abc import Callable
from typing import Any

import hybla
import numpy as np
import pytest
import scipy.linalg
from hybla import Matrix
from numpy.linalg import LinAlgError
from support import LAYOUTS, Array, DType, assert_agrees, assert_factors, positive_definite, random


def hermitian(shape: tuple[int, ...], dtype: DType) -> Array:
    half = random(shape, dtype)
    return half + half.conj().mT


def assert_eigenpairs(a: Array, values: Array, vectors: Array) -> None:
    assert_factors(a, (vectors * values) @ vectors.conj().T)
    assert_factors(np.eye(len(a), dtype=a.dtype), vectors.conj().T @ vectors)


@pytest.mark.parametrize("triangle", "LUu")
@pytest.mark.parametrize("shape", [(1, 1), (37, 37), (0, 0), (2, 3, 5, 5), (0, 4, 4), (2, 0, 0)])
def test_it_agrees_with_numpy(triangle: str, shape: tuple[int, ...], dtype: DType) -> None:
    a = hermitian(shape, dtype)
    is_read = np.tri(shape[-1], dtype=bool)
    half = np.where(is_read if triangle == "L" else is_read.T, a, np.nan)
    ours, theirs = hybla.eigh(half, triangle), np.linalg.eigh(a)
    assert type(ours) is hybla.EighResult and ours._fields == theirs._fields
    assert (ours[1].shape, ours[1].dtype) == (shape, dtype)
    assert_agrees(ours.eigenvalues, theirs.eigenvalues)
    assert_agrees(hybla.eigvalsh(half, UPLO=triangle), theirs.eigenvalues)
    for index in np.ndindex(shape[:-2]):
        assert_eigenpairs(a[index], ours.eigenvalues[index], ours.eigenvectors[index])


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_a_known_spectrum_in_any_layout(layout: Callable[[Array], Array]) -> None:
    a = 2 * np.eye(21) + 1j * (np.eye(21, k=1) - np.eye(21, k=-1))
    given = layout(a.copy())
    values, vectors = hybla.eigh(given)
    assert_agrees(values, 2 - 2 * np.cos(np.arange(1, 22) * np.pi / 22))
    assert_eigenpairs(a, values, vectors)
    assert np.array_equal(given, a)


@pytest.mark.parametrize("kind", [None, 1, 2, 3])
@pytest.mark.parametrize(
    "subset", [{}, {"subset_by_index": (3, 19)}, {"subset_by_value": (-np.inf, 2.5)}]
)
def test_it_agrees_with_scipy(kind: int | None, subset: dict[str, Any], dtype: DType) -> None:
    # Gaps near 1 keep each vector, and the bound on the values, well defined.
    a = hermitian((23, 23), dtype) / 64 + np.diag(np.arange(-9, 14)).astype(dtype)
    b = np.eye(23, dtype=dtype) + hermitian((23, 23), dtype) / 256
    options = subset if kind is None else {"b": b, "type": kind, **subset}
    (values, vectors), theirs = hybla.eigh(a, **options), scipy.linalg.eigh(a, **options)
    assert_agrees(values, theirs[0])
    assert_agrees(hybla.eigvalsh(a, **options), theirs[0])
    phases = np.sum(vectors.conj() * theirs[1], axis=0)
    assert_factors(theirs[1], vectors * phases / abs(phases))
    assert vectors.dtype == dtype


def test_a_range_of_values_has_only_its_upper_bound() -> None:
    values, vectors = hybla.eigh(np.diag([3, 1, 2]), subset_by_value=[1, 2])
    assert values.tolist() == [2] and abs(vectors).tolist() == [[0], [0], [1]]
    assert hybla.eigh(np.eye(3), subset_by_value=[1, 2]).eigenvectors.shape == (3, 0)


def test_stacks_of_pencils_are_broadcast_and_promoted() -> None:
    a, sizes = np.diag(np.float32([1, 2, 3])), np.array([1, 4, 16])[:, None, None]
    assert_agrees(hybla.eigvalsh(a, b=sizes * np.eye(3)), [1, 2, 3] / sizes[:, 0])
    values, vectors = hybla.eigh(sizes * a, b=Matrix(4 * np.eye(3)), subset_by_index=(1, 2))
    assert_agrees(values, [0.5, 0.75] * sizes[:, 0])
    assert vectors.shape == (3, 3, 2)


def test_a_matrix_and_the_report(dtype: DType) -> None:
    a, b = hermitian((20, 20), dtype), positive_definite(20, dtype)
    (values, vectors), report = hybla.eigh(Matrix(a).T, return_report=True)
    assert type(vectors) is Matrix and report.flops > 0
    assert_eigenpairs(a.T, values, np.asarray(vectors))
    values, report = hybla.eigvalsh(Matrix(a), b=Matrix(b).H, return_report=True)
    assert_agrees(values, scipy.linalg.eigvalsh(a, b))
    assert report.flops > 0


@pytest.mark.parametrize("routine", [hybla.eigh, hybla.eigvalsh])
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"a": np.ones((2, 3))}, LinAlgError, "square"),
        ({"a": np.ones(2)}, LinAlgError, "square"),
        ({"a": [[1, 0], [np.nan, 1]]}, LinAlgError, r"A has .* \(2,1\)"),
        ({"b": [[1, 0], [0, np.inf]]}, LinAlgError, r"B has .* \(2,2\)"),
        ({"b": [[1, 2], [2, 1]]}, LinAlgError, "positive definite"),
        ({"b": np.eye(3)}, ValueError, "does not fit"),
        ({"b": Matrix(np.eye(2), np.float32)}, TypeError, "not converted"),
        ({"UPLO": "X"}, ValueError, "UPLO"),
        ({"UPLO": np.eye(2)}, ValueError, "b="),
        ({"type": 4}, ValueError, "type"),
        ({"subset_by_index": (0, 2)}, ValueError, "within"),
        ({"subset_by_index": (1, 0)}, ValueError, "within"),
        ({"subset_by_value": (0, np.nan)}, ValueError, "must rise"),
        ({"subset_by_index": (0, 1), "subset_by_value": (0, 1)}, ValueError, "both"),
        ({"a": [np.eye(2)], "subset_by_value": (0, 1)}, ValueError, "stack"),
        ({"a": [np.eye(2)], "return_report": True}, ValueError, "stack"),
    ],
)
def test_refusals(
    routine: Callable[..., Any], options: dict[str, Any], error: type[Exception], message: str
) -> None:
    with pytest.raises(error, match=message):
        routine(**{"a": np.eye(2), **options})


def test_pairs_of_small_integers_have_exact_eigenvalues():
    for a, values in ([[1, 2], [2, 1]], [-1, 3]), ([[1, 1], [1, 1]], [0, 2]):
        assert hybla.eigh(a).eigenvalues.tolist() == hybla.eigvalsh(a).tolist() == values
