"""Householder QR, and least squares with it."""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.linalg import LinAlgError
from numpy.typing import ArrayLike

from ._arrays import Array, addressable, working_dtype
from ._factors import DenseFactors
from ._matrix import Matrix
from ._operands import Operand, as_sides, as_single_matrix, shaped_like, solve_in, to_native
from ._products import gemm
from ._runtime import Runtime


class QR(DenseFactors):
    """The result of `qr`. It unpacks as NumPy's pair `Q, R`, in the reduced form."""

    @property
    def Q(self) -> Array:
        """The first min(m, n) columns of Q, which are computed each time."""
        return self._native.qr_factor(wants_q=True)

    @property
    def R(self) -> Array:
        """A copy of R, which is min(m, n)×n."""
        return self._native.qr_factor(wants_q=False)

    def solve(self, b: ArrayLike, *, rcond: float | None = None) -> Any:
        """The X that minimises ‖AX - B‖₂, for a square or tall A. X is of B's kind.

        `rcond` and the errors are those of `lstsq`.
        """
        if self.shape[0] < self.shape[1]:
            raise ValueError(f"a is wide, with shape {self.shape}: use lstsq")
        sides = as_sides(b, self.shape[0])
        self._require_full_rank(rcond)
        return solve_in(self._dtype, sides, lambda sides: self._native.solve(sides, "N"))

    def _shortest_transposed_solution(self, b: Array, rcond: float | None) -> Array:
        """The shortest X with AᵀX = B, which is the conjugate of the one with AᴴX = B̄."""
        self._require_full_rank(rcond)
        x = np.zeros((self.shape[0], b.shape[1]), self._dtype)
        x[: len(b)] = b.conj()
        self._native.solve_adjoint_shortest(x)
        return x.conj()

    def _require_full_rank(self, rcond: float | None) -> None:
        if rcond is not None and math.isnan(rcond):
            raise ValueError("rcond is NaN")
        if rcond is not None and rcond < 0:
            rcond = float(np.finfo(self._dtype).eps)
        # Any NaN or infinity in A reaches R.
        if not np.isfinite(self._native.packed()[: self.shape[1]]).all():
            raise LinAlgError("the matrix holds NaN or infinity, or its norm overflows")
        self._native.require_full_rank(rcond)

    def __iter__(self) -> Iterator[Array]:
        return iter((self.Q, self.R))

    def __getitem__(self, index: int) -> Array:
        factor: Array = getattr(self, ("Q", "R")[index])
        return factor


def qr(a: ArrayLike, *, runtime: Runtime | None = None) -> QR:
    """Factors a copy of an m×n matrix of any rank as QR, with the reflectors that LAPACK chooses.

    >>> q, r = hybla.qr([[3], [4]])
    >>> q.round(12).tolist(), r.tolist()
    ([[-0.6], [-0.8]], [[-5.0]])
    """
    return QR(as_single_matrix(a, "qr"), "qr", runtime)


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
        x = QR(matrix, "qr", runtime).solve(sides, rcond=rcond)
    else:
        factors = QR(matrix.T, "qr", runtime)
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
