"""Least squares of any rank."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, addressable, working_dtype
from ._operands import Operand, as_sides, as_single_matrix, shaped_like, to_native
from ._products import gemm
from ._runtime import Runtime, native_runtime


class LstsqResult(NamedTuple):
    """The four results of `numpy.linalg.lstsq`."""

    x: Any
    """The solution, of B's kind."""
    residuals: Array
    """The squared norm of each column of B - AX if A is tall and has full rank, and else empty."""
    rank: int
    """The rank of A."""
    s: None
    """None, as with SciPy's driver "gelsy". `svdvals` gives the singular values."""


def lstsq(
    a: ArrayLike, b: ArrayLike, rcond: float | None = None, *, runtime: Runtime | None = None
) -> LstsqResult:
    """The shortest X among those that minimise ‖AX - B‖₂, for an A of any shape and rank.

    A matrix of full rank needs only its QR, and any other also an SVD.

    Args:
        rcond: As in NumPy, singular values of up to this times the largest count as zero, and a
            negative value means ε. By default the rank is judged with every column scaled to
            length 1, so an independent column counts however short it is.

    Raises:
        numpy.linalg.LinAlgError: A holds NaN or infinity.

    >>> x, residuals, rank, _ = hybla.lstsq([[1], [1], [1], [1]], [1, 2, 3, 6])
    >>> x.round(12), residuals.round(12), rank
    (array([3.]), array([14.]), 1)
    >>> x, _, rank, _ = hybla.lstsq([[1, 2], [1, 2]], [4, 6])
    >>> x.round(12), rank
    (array([1., 2.]), 1)
    """
    matrix = as_single_matrix(a, "lstsq")
    rows, cols = matrix.shape
    sides = as_sides(b, rows)
    dtype = working_dtype(matrix.dtype, sides.dtype)
    if isinstance(matrix, np.ndarray):
        matrix = addressable(matrix, dtype)
    if rcond is not None and rcond < 0:
        rcond = float(np.finfo(dtype).eps)
    native = native_runtime(runtime)
    solution, rank = native.lstsq(to_native(matrix, dtype), to_native(sides, dtype), rcond)
    x = shaped_like(sides, solution)

    residuals = np.empty(0, np.finfo(dtype).dtype)
    if rows > cols == rank:
        remainder = np.array(_columns(sides), dtype)
        gemm(-1, matrix, _columns(x), 1, remainder, runtime=runtime)
        with np.errstate(over="ignore"):
            residuals = np.square(np.abs(remainder)).sum(axis=0)
    return LstsqResult(x, residuals, rank, None)


def _columns(b: Operand) -> Operand:
    return b[:, None] if isinstance(b, np.ndarray) and b.ndim == 1 else b
