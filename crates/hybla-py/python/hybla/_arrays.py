"""NumPy's conventions for input: what is accepted, in which dtype, and when it is copied."""

import sys
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array: TypeAlias = NDArray[Any]
DType: TypeAlias = np.dtype[Any]

_WORKING_DTYPES: dict[str, DType] = {
    **dict.fromkeys("?" + np.typecodes["AllInteger"] + "d", np.dtype(np.float64)),
    **dict.fromkeys("ef", np.dtype(np.float32)),
    "F": np.dtype(np.complex64),
    "D": np.dtype(np.complex128),
}


def is_sparse(value: object) -> bool:
    """Does not import SciPy: whoever holds one of its matrices already has."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and bool(sparse.issparse(value))


def as_array(value: ArrayLike, name: str) -> Array:
    """A plain array with at least one axis."""
    if type(value) is not np.ndarray:
        if is_sparse(value):
            raise TypeError(f"{name} is sparse: use spsolve or sparse_factor, or {name}.toarray()")
        if isinstance(value, np.ma.MaskedArray):
            raise TypeError(f"{name} has a mask, which would be ignored: use {name}.filled(...)")
    array = np.asarray(value)
    if array.ndim == 0:
        working_dtype(array.dtype)
        raise ValueError(f"{name} is a scalar, but must have at least one axis")
    return array


def working_dtype(first: DType, *others: DType) -> DType:
    """The dtype in which operands of these dtypes are combined, as in `numpy.linalg`."""
    dtype = _WORKING_DTYPES.get(first.char)
    if dtype is None:
        raise TypeError(
            f"the dtype {first} is not supported: convert to float32, float64, complex64 or "
            "complex128"
        )
    for other in others:
        if other != dtype:
            dtype = np.promote_types(dtype, working_dtype(other))
    return dtype


def as_scalar(value: complex, dtype: DType) -> Any:
    """NumPy's scalar of that dtype, for a number from the extension."""
    return dtype.type(value if dtype.kind == "c" else value.real)


def is_addressable(array: Array, dtype: DType) -> bool:
    """Whether the extension can use the array where it lies."""
    flags = array.flags
    if array.dtype != dtype or not flags.aligned or array.size == 0:
        return False
    # A complex field of a record is aligned, and yet its stride need not be whole entries.
    return flags.forc or all(stride % dtype.itemsize == 0 for stride in array.strides)


def addressable(array: Array, dtype: DType) -> Array:
    """The array itself if possible, and else a copy."""
    return array if is_addressable(array, dtype) else np.array(array, dtype=dtype)


def may_overlap_itself(array: Array) -> bool:
    """False if each axis steps over all that the finer axes span, as in any slice of an array."""
    if array.flags.forc:
        return False
    span = array.itemsize
    for stride, length in sorted(zip(map(abs, array.strides), array.shape, strict=True)):
        if length > 1 and stride < span:
            return True
        span += stride * (length - 1)
    return False


def may_overlap(first: Array, second: Array) -> bool:
    """False for disjoint blocks of one array too, unless that is very hard to prove."""
    return bool(np.may_share_memory(first, second, max_work=10_000))  # type: ignore[arg-type]
