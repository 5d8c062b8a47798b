"""Products and quotients of a resident matrix and a scalar."""

import cmath
import math
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._arrays import DType
from ._runtime import native_runtime

Scalar: TypeAlias = complex | np.number[Any]


def as_factor(value: object, dtype: DType) -> complex | None:
    """A scalar, which may lie outside the range of the dtype, or None for anything else."""
    if isinstance(value, np.ndarray) and value.ndim == 0:
        value = value[()]
    if not isinstance(value, int | float | complex | np.number | np.bool_):
        return None
    number = complex(value)
    if dtype.kind == "c":
        return number
    if number.imag != 0:
        raise TypeError(f"{value} is complex, and a Matrix of {dtype} is not converted implicitly")
    return number.real


def scaled(a: _native.Matrix, factor: complex) -> _native.Matrix:
    a, factor = _within_range(a, factor, 1)
    # A factor of zero would not read the matrix, and so would hide its NaN and infinity.
    alpha, beta = (1, -1) if factor == 0 else (factor, 0)
    return native_runtime(None).linear_combination(alpha, a, beta, a)


def divided(a: _native.Matrix, divisor: complex) -> _native.Matrix:
    """Multiplies by the reciprocal."""
    if divisor == 0:
        return scaled(a, math.copysign(math.inf, divisor.real))
    a, divisor = _within_range(a, divisor, -1)
    return scaled(a, 1 / divisor)


def _within_range(a: _native.Matrix, x: complex, power: int) -> tuple[_native.Matrix, complex]:
    """Keeps a * x**power, and moves powers of two into a until the dtype holds x and 1/x."""
    limit = np.finfo(a.dtype).maxexp - 4
    while (
        cmath.isfinite(x) and abs(exponent := math.frexp(max(abs(x.real), abs(x.imag)))[1]) > limit
    ):
        step = math.ldexp(1, limit // 2 if exponent > 0 else -limit // 2)
        a, x = scaled(a, step**power), x / step
    return a, x
