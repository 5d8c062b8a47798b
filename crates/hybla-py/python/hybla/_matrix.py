"""A matrix that stays on the device between calls."""

import operator
from typing import Any, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _native
from ._arrays import Array, DType, addressable, as_array, working_dtype
from ._runtime import Runtime, native_runtime
from ._scaling import Scalar, as_factor, divided, scaled

_Index: TypeAlias = SupportsIndex | slice


class Matrix:
    """A copy of an array that Hybla owns, and so can keep on a device between calls.

    Every dense routine takes one in place of an array, and gives one if its operand `b` is one.
    Indexing it, or `numpy.asarray`, gives a copy and fetches only what is needed. `gemm` and
    `matmul(out=)` write to it. It is never converted to another dtype implicitly.

    `+`, `-`, and `*` and `/` with a scalar give a new `Matrix`, on the device if this one is there.
    They use the default runtime, as `@` does. `a += b` rebinds `a`, and changes no entries.

    >>> a = hybla.Matrix([[1, 1], [1, 0]])
    >>> square = a @ a
    >>> (square @ square)[0]
    array([5., 3.])
    >>> (3 * square - a / 2)[0]
    array([5.5, 2.5])
    """

    # Makes `array @ matrix` come here, and keeps ufuncs from fetching the entries unnoticed.
    __array_ufunc__ = None

    def __init__(self, array: ArrayLike, dtype: DTypeLike | None = None) -> None:
        source = as_array(array, "array")
        if source.ndim != 2:
            raise ValueError(f"a Matrix has two axes, but the array has shape {source.shape}")
        natural = working_dtype(source.dtype)
        wanted = natural if dtype is None else _storable(dtype)
        if not np.can_cast(natural, wanted, "same_kind"):
            raise TypeError(f"a Matrix of {wanted} cannot hold entries of {source.dtype}")
        self._native = _native.Matrix.copy_of(addressable(source, wanted))

    @staticmethod
    def zeros(shape: tuple[int, int], dtype: DTypeLike = np.float64) -> "Matrix":
        """A matrix of zeros.

        >>> hybla.Matrix.zeros((2, 3), np.float32)
        <hybla.Matrix of shape (2, 3) and dtype float32>
        """
        rows, cols = map(operator.index, shape)
        if rows < 0 or cols < 0:
            raise ValueError(f"the shape {shape} has a negative length")
        return wrap(_native.Matrix.zeros(rows, cols, _storable(dtype)))

    @property
    def shape(self) -> tuple[int, int]:
        """Its rows and columns."""
        return self._native.shape

    @property
    def ndim(self) -> int:
        """Always 2."""
        return 2

    @property
    def dtype(self) -> DType:
        """The type of its entries."""
        return self._native.dtype

    @property
    def T(self) -> "Matrix":
        """Its transpose, which shares its entries."""
        return wrap(self._native.T)

    @property
    def H(self) -> "Matrix":
        """Its conjugate transpose, which shares its entries as `conj` does."""
        return wrap(self._native.T.conj())

    @property
    def bytes_on_device(self) -> int:
        """How many bytes of its entries a device has now."""
        return self._native.bytes_on_device()

    def conj(self) -> "Matrix":
        """Its conjugate, which shares its entries. That of a complex matrix is read-only."""
        return wrap(self._native.conj())

    def copy(self, *, runtime: Runtime | None = None) -> "Matrix":
        """A copy that shares nothing, on the device if this one is there."""
        return wrap(native_runtime(runtime).linear_combination(1, self._native, 0, self._native))

    def diagonal(self, *, runtime: Runtime | None = None) -> Array:
        """A copy of its main diagonal. No other entry is fetched."""
        return native_runtime(runtime).diagonal(self._native)

    def trace(self, *, runtime: Runtime | None = None) -> Any:
        """The sum of its `diagonal`."""
        return self.diagonal(runtime=runtime).sum()

    def norm(self, ord: float | str | None = None, *, runtime: Runtime | None = None) -> Any:
        """As `hybla.norm`."""
        from ._norms import norm  # That module needs this class.

        return norm(self, ord, runtime=runtime)

    def __getitem__(self, key: _Index | tuple[_Index, _Index]) -> Any:
        keys = key if isinstance(key, tuple) else (key, slice(None))
        if len(keys) != 2:
            raise IndexError(f"a Matrix has two axes, but {len(keys)} were indexed")
        (rows, row_key), (cols, col_key) = map(_bounds, keys, self.shape)
        return self._native.read(rows, cols)[row_key, col_key]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> Array:
        if copy is False:
            raise ValueError("a Matrix gives only copies of its entries")
        return np.asarray(self[:, :], dtype)

    @overload
    def __matmul__(self, other: "Matrix") -> "Matrix": ...
    @overload
    def __matmul__(self, other: ArrayLike) -> Array: ...
    def __matmul__(self, other: ArrayLike) -> Any:
        from ._products import matmul  # That module needs this class.

        return matmul(self, other)

    def __rmatmul__(self, other: ArrayLike) -> Any:
        from ._products import matmul

        return matmul(other, self)

    def __add__(self, other: ArrayLike) -> "Matrix":
        return self._combined(1, 1, other)

    def __sub__(self, other: ArrayLike) -> "Matrix":
        return self._combined(1, -1, other)

    def __rsub__(self, other: ArrayLike) -> "Matrix":
        return self._combined(-1, 1, other)

    def __neg__(self) -> "Matrix":
        return self * -1

    def __mul__(self, other: Scalar) -> "Matrix":
        factor = as_factor(other, self.dtype)
        return NotImplemented if factor is None else wrap(scaled(self._native, factor))

    def __truediv__(self, other: Scalar) -> "Matrix":
        divisor = as_factor(other, self.dtype)
        return NotImplemented if divisor is None else wrap(divided(self._native, divisor))

    __radd__ = __add__
    __rmul__ = __mul__

    def _combined(self, alpha: int, beta: int, other: ArrayLike) -> "Matrix":
        """An array or a scalar is broadcast to this matrix's shape."""
        from ._operands import as_operand, to_native

        scalar = as_factor(other, self.dtype)
        term = as_operand(other if scalar is None else np.array([scalar], self.dtype), "the term")
        dtype = working_dtype(self.dtype, term.dtype)
        to_native(self, dtype)
        native = to_native(term, dtype) if isinstance(term, Matrix) else addressable(term, dtype)
        if isinstance(native, np.ndarray):
            native = np.broadcast_to(native, self.shape)
        return wrap(native_runtime(None).linear_combination(alpha, self._native, beta, native))

    def __reduce__(self) -> tuple[type["Matrix"], tuple[Array]]:
        return Matrix, (np.asarray(self),)

    def __repr__(self) -> str:
        return f"<hybla.Matrix of shape {self.shape} and dtype {self.dtype}>"


def wrap(native: _native.Matrix) -> Matrix:
    matrix = Matrix.__new__(Matrix)
    matrix._native = native
    return matrix


def _storable(dtype: DTypeLike) -> DType:
    given = np.dtype(dtype)
    if given != working_dtype(given):
        raise TypeError(f"a Matrix holds float32, float64, complex64 or complex128, not {given}")
    return given


def _bounds(key: _Index, length: int) -> tuple[tuple[int, int], int | slice]:
    """The stretch of an axis that a key touches, and the key within that stretch."""
    if isinstance(key, slice):
        chosen = range(length)[key]
        low, high = sorted((chosen[0], chosen[-1])) if chosen else (0, -1)
        return (low, high + 1), slice(None, None, chosen.step)
    if isinstance(key, bool) or not isinstance(key, int | np.integer):
        raise TypeError("a Matrix takes integers and slices: use numpy.asarray for other indices")
    if not -length <= key < length:
        raise IndexError(f"index {key} is out of bounds for an axis of length {length}")
    index = int(key) % length
    return (index, index + 1), 0
