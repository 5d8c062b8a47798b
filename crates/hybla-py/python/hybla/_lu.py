"""LU with partial pivoting, and square systems."""

from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ._arrays import Array, working_dtype
from ._factors import DenseFactors
from ._operands import (
    as_operand,
    as_sides,
    as_single_matrix,
    each_of_stack,
    require_square,
    shaped_like,
    solve_in,
    to_native,
    transposition,
)
from ._runtime import Runtime, native_runtime


def solve(
    a: ArrayLike, b: ArrayLike, *, return_report: bool = False, runtime: Runtime | None = None
) -> Any:
    """Solves AX = B for a square A, with the rules of NumPy 2's `numpy.linalg.solve`.

    `b` is a vector only if it has one axis, and stacks are broadcast. The result is a `Matrix` if
    `b` is one and `a` has two axes.

    A large system in double precision is factored in single precision and refined, where that is
    faster. With `return_report`, which takes no stacks, the result is the pair of X and a `Report`.

    Raises:
        numpy.linalg.LinAlgError: A is not square, or a pivot is exactly zero.

    >>> hybla.solve([[0, 2], [4, 0]], [2, 8])
    array([2., 1.])
    """
    matrix, sides = as_operand(a, "a"), as_operand(b, "b")
    dtype = working_dtype(matrix.dtype, sides.dtype)
    require_square(matrix.shape)
    if sides.shape[-min(2, sides.ndim)] != matrix.shape[-1]:
        raise ValueError(f"b of shape {sides.shape} does not fit a of shape {matrix.shape}")
    native = native_runtime(runtime)
    if matrix.ndim == 2 and sides.ndim <= 2:
        solution, report = native.solve(to_native(matrix, dtype), to_native(sides, dtype))
        solution = shaped_like(sides, solution)
        return (solution, report) if return_report else solution
    if return_report:
        raise ValueError("a stack of systems has no report")

    stack = np.broadcast_shapes(matrix.shape[:-2], sides.shape[:-2])
    left, right = to_native(matrix, dtype), to_native(np.asarray(sides), dtype)
    x = np.empty(stack + right.shape[-2:], dtype)
    lefts, rights = each_of_stack(left, stack), each_of_stack(right, stack)
    for index, left, right in zip(np.ndindex(stack), lefts, rights, strict=True):
        x[index], _ = native.solve(left, right)
    return x[..., 0] if sides.ndim == 1 else x


class LU(DenseFactors):
    """The result of `lu_factor`. It unpacks as SciPy's pair `lu, piv`."""

    @property
    def lu(self) -> Array:
        """U on and above the diagonal, and L without its unit diagonal below. It is read-only."""
        return self._native.packed()

    @property
    def piv(self) -> Array:
        """Row `i` was exchanged with row `piv[i]`, for each `i` in turn."""
        return self._native.pivots().astype(np.int32)

    def solve(self, b: ArrayLike, trans: Literal["N", "T", "H"] = "N") -> Any:
        """Solves AX = B, or with "T" AᵀX = B, or with "H" AᴴX = B. X is of B's kind."""
        require_square(self.shape)
        form, sides = transposition(trans), as_sides(b, self.shape[0])
        return solve_in(self._dtype, sides, lambda sides: self._native.solve(sides, form))

    def __iter__(self) -> Iterator[Array]:
        return iter((self.lu, self.piv))

    def __getitem__(self, index: int) -> Array:
        return (self.lu, self.piv)[index]


def lu_factor(a: ArrayLike, *, runtime: Runtime | None = None) -> LU:
    """Factors a copy of an m×n matrix as PA = LU, with the pivots that LAPACK chooses.

    Raises:
        numpy.linalg.LinAlgError: A pivot is exactly zero. SciPy only warns of that.

    >>> factors = hybla.lu_factor([[1, 1], [2, 4]])
    >>> factors.solve([3, 10])
    array([1., 2.])
    >>> lu, piv = factors
    >>> lu.tolist(), piv.tolist()
    ([[2.0, 4.0], [0.5, -1.0]], [1, 1])
    """
    return LU(as_single_matrix(a, "lu_factor"), "lu", runtime)
