"""Least squares by QR."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, addressable, working_dtype
from ._matrix import Matrix
from ._operands import Operand, as_sides, as_single_matrix, shaped_like, to_native
from ._products import gemm
from ._qr import QR
from ._runtime import Runtime


class LstsqResult(NamedTuple):
    """The four results of `numpy.linalg.lstsq`."""

    x: Any
    """The solution, of B's kind."""
    residuals: Array
    """The squared norm of each column of B - AX if A is tall, and else empty."""
    rank: int
    """Always min(m, n), since a lower rank is an error."""
    s: None
    """No singular values are computed, as with SciPy's driver "gelsy"."""


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None, *, runtime: Runtime | None = None
) -> LstsqResult:
    """Least squares by QR, for an A of full rank.

    For a tall A, X minimises ‖AX - B‖₂. For a wide one it is the shortest X with AX = B.

    Raises:
        numpy.linalg.LinAlgError: A is not finite, or does not have full rank: with its columns
            (a wide A's rows) scaled to length 1, its smallest singular value is at most `rcond`.
            The default is the level of rounding errors, at most 4√k ε for k = max(m, n). A
            negative value means ε.

    >>> x, residuals, rank, _ = hybla.lstsq([[1], [1], [1], [1]], [1, 2, 3, 6])
    >>> x.round(12), residuals.round(12), rank
    (array([3.]), array([14.]), 1)
    """
    matrix = as_single_matrix(a, "lstsq")
    rows, cols = matrix.shape
    sides = as_sides(b, rows)
    dtype = working_dtype(matrix.dtype, sides.dtype)
    if isinstance(matrix, Matrix):
        to_native(matrix, dtype)
    else:
        matrix = addressable(matrix, dtype)

    if rows >= cols:
        x = QR(matrix, runtime).solve(sides, rcond=rcond)
    else:
        factors = QR(matrix.T, runtime)
        x = shaped_like(sides, factors._shortest_transposed_solution(_columns(sides), rcond))

    residuals = np.empty(0, np.finfo(dtype).dtype)
    if rows > cols:
        remainder = np.array(_columns(sides), dtype)
        gemm(-1, matrix, x if x.ndim == 2 else x[:, None], 1, remainder, runtime=runtime)
        with np.errstate(over="ignore"):
            residuals = np.square(np.abs(remainder)).sum(axis=0)
    return LstsqResult(x, residuals, min(rows, cols), None)


def _columns(b: Operand) -> Array:
    array = np.asarray(b)
    return array[:, None] if array.ndim == 1 else array
