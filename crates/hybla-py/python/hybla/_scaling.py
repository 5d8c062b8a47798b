"""Products and quotients of a resident matrix and a scalar."""

import cmath
import math
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._arrays import DType, as_scalar
from ._runtime import native_runtime

Scalar: TypeAlias = complex | np.number[Any]


def as_factor(value: object, dtype: DType) -> complex | None:
    """A scalar after rounding it to the dtype, or None for anything else."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if not isinstance(value, int | float | complex | np.number | np.bool_):
        return None
    number = complex(value)
    if dtype.kind == "c":
        return complex(as_scalar(number, dtype))
    if number.imag != 0:
        raise TypeError(f"{value} is complex, and a Matrix of {dtype} is not converted implicitly")
    return float(as_scalar(number, dtype))


def scaled(a: _native.Matrix, factor: complex) -> _native.Matrix:
    # A factor of zero would not read the matrix, and so would hide its NaN and infinity.
    alpha, beta = (1, -1) if factor == 0 else (factor, 0)
    return native_runtime(None).linear_combination(alpha, a, beta, a)


def divided(a: _native.Matrix, divisor: complex) -> _native.Matrix:
    """Multiplies by the reciprocal, in two steps if that is out of the dtype's range."""
    if divisor == 0:
        return scaled(a, math.copysign(math.inf, divisor.real))
    exponent = math.frexp(max(abs(divisor.real), abs(divisor.imag)))[1]
    if cmath.isfinite(divisor) and abs(exponent) > np.finfo(a.dtype).maxexp - 4:
        step = math.ldexp(1, -exponent // 2)
        a, divisor = scaled(a, step), divisor * step
    return scaled(a, 1 / divisor)
