"""Sparse systems from scipy.sparse's matrices and arrays. SciPy itself is never imported."""

from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _native
from ._arrays import Array, DType, as_array, is_sparse, working_dtype
from ._operands import as_sides, require_square, solve_in, transposition
from ._runtime import Runtime, native_runtime

# SciPy ships no types for them.
Sparse: TypeAlias = Any
Method: TypeAlias = Literal["auto", "cholesky", "ldlt", "lu"]
Ordering: TypeAlias = Literal["auto", "nested_dissection", "minimum_fill"]


class SparseFactors:
    """The result of `sparse_factor`: the analysis of a pattern, and the factors of its values.

    Threads may solve at once. A solve during `refactor` uses the old factors or the new ones.
    """

    def __init__(self, native: _native.SparseFactors, order: int, dtype: DType) -> None:
        self._native, self._order, self._dtype = native, order, dtype

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of A."""
        return self._order, self._order

    @property
    def method(self) -> Literal["cholesky", "ldlt", "lu"]:
        """The method that was used."""
        return self._native.method

    @property
    def inertia(self) -> tuple[int, int, int] | None:
        """The numbers of positive, negative and zero eigenvalues.

        It is None after LU, and for a complex matrix that is not Hermitian.
        """
        return self._native.inertia

    @property
    def nnz(self) -> int:
        """The stored entries of L, and of U if there is one."""
        return self._native.factor_entries

    @property
    def report(self) -> _native.Report:
        """The time of the latest factorization, and what ran where."""
        return self._native.report

    def solve(self, b: ArrayLike, trans: Literal["N", "T", "H"] = "N") -> Array:
        """Solves AX = B, or with "T" AᵀX = B, or with "H" AᴴX = B, for a dense B.

        Raises:
            ValueError: B does not fit A, or is not finite.
            numpy.linalg.LinAlgError: Refinement leaves a backward error above 256ε.
        """
        form, sides = transposition(trans), as_sides(as_array(b, "b"), self._order)
        x = solve_in(self._dtype, sides, lambda sides: self._native.solve(sides, form))
        return np.asarray(x)

    def refactor(self, a: Sparse) -> None:
        """Factors new values with the same stored entries and symmetry, and keeps the analysis.

        After an error the old factors remain.
        """
        _require_sparse_and_square(a)
        if working_dtype(self._dtype, a.dtype) != self._dtype:
            raise TypeError(f"factors of {self._dtype} cannot take values of {a.dtype}")
        self._native = self._native.refactored(_entries(a, self._dtype))

    def __repr__(self) -> str:
        return f"<hybla.SparseFactors of shape {self.shape} and dtype {self._dtype}>"


def sparse_factor(
    a: Sparse,
    *,
    method: Method = "auto",
    ordering: Ordering = "auto",
    runtime: Runtime | None = None,
) -> SparseFactors:
    """Analyses and factors a square scipy.sparse matrix or array of any format.

    Duplicates are summed, and `a` is not changed. Give both triangles of a symmetric matrix. The
    method "auto" is Cholesky where it succeeds, LDLᵀ for other exactly symmetric or Hermitian
    matrices, and else LU.

    Raises:
        numpy.linalg.LinAlgError: A is singular to working precision, or not square, or Cholesky
            is demanded and A is not positive definite.
        ValueError: A is not finite, or lacks the symmetry that the method needs.

    >>> from scipy.sparse import csr_array
    >>> a = csr_array([[2.0, 0.0], [0.0, -4.0]])
    >>> factors = hybla.sparse_factor(a)
    >>> factors.method, factors.inertia
    ('ldlt', (1, 1, 0))
    >>> factors.refactor(2 * a)
    >>> factors.solve([4, 8])
    array([ 1., -1.])
    """
    _require_sparse_and_square(a)
    return _factor(a, working_dtype(a.dtype), method, ordering, runtime)


def spsolve(a: Sparse, b: ArrayLike | Sparse, *, runtime: Runtime | None = None) -> Any:
    """Solves AX = B for a square sparse A, with the errors of `sparse_factor`.

    As in SciPy, a B of one column gives a vector, and a sparse B of several gives a sparse X. That
    X is dense on the way. Unlike SciPy's, it raises an error for a singular A.

    >>> from scipy.sparse import csr_array
    >>> hybla.spsolve(csr_array([[0, 2], [4, 0]]), [2, 8])
    array([2., 1.])
    """
    _require_sparse_and_square(a)
    given: Any = b
    sides = as_sides(as_array(given.toarray() if is_sparse(b) else b, "b"), a.shape[0])
    dtype = working_dtype(a.dtype, sides.dtype)
    if a.dtype.kind != "c":
        # Real factors serve a complex B, for a quarter of the work.
        dtype = np.finfo(dtype).dtype
    x = _factor(a, dtype, "auto", "auto", runtime).solve(sides)
    if x.ndim == 1 or x.shape[1] == 1:
        return x.ravel()
    return type(given.tocsc())(x) if is_sparse(b) else x


def _factor(
    a: Sparse, dtype: DType, method: Method, ordering: Ordering, runtime: Runtime | None
) -> SparseFactors:
    native = _native.SparseFactors(native_runtime(runtime), _entries(a, dtype), method, ordering)
    return SparseFactors(native, a.shape[0], dtype)


def _require_sparse_and_square(a: Sparse) -> None:
    if not is_sparse(a):
        raise TypeError(f"a must be a scipy.sparse matrix or array, not {type(a).__name__}")
    if len(a.shape) > 2:
        raise ValueError(f"a must be one matrix, but has shape {a.shape}")
    require_square(a.shape)


def _entries(a: Sparse, dtype: DType) -> tuple[str, int, Array, Array, Array]:
    if a.format not in ("csr", "csc", "coo"):
        a = a.tocoo()
    if a.dtype.kind in "biu" and not a.has_canonical_format:
        # Such duplicates mean their sum in their own type, where True + True is True.
        a = a.copy()
        a.sum_duplicates()
    if a.format == "coo":
        outer, inner, values = a.row, a.col, a.data
    else:
        # The arrays may have spare room at their ends.
        outer, inner, values = a.indptr, a.indices[: a.nnz], a.data[: a.nnz]
    if min(outer.min(initial=0), inner.min(initial=0)) < 0:
        raise ValueError("invalid sparse matrix: it has a negative index")
    # These copies also keep other threads from changing indices that have been checked.
    outer, inner = outer.astype(np.uintp), inner.astype(np.uintp)
    return a.format, a.shape[0], outer, inner, np.require(values, dtype, ["C", "A"])
