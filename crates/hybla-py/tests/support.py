"""Operands, scaled residuals and child interpreters. Each check is written so that NaN fails it."""

import os
import subprocess
import sys
import textwrap
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

Array = NDArray[Any]
DType = np.dtype[Any]
DRAWS = np.random.default_rng(7)


def random(shape, dtype=np.float64):
    values = DRAWS.uniform(-1, 1, shape)
    if np.dtype(dtype).kind == "c":
        values = values + 1j * DRAWS.uniform(-1, 1, shape)
    return values.astype(dtype)


def positive_definite(n, dtype=np.float64):
    a = random((n, n), dtype)
    return (a + a.conj().T) / 2 + 2 * n * np.eye(n, dtype=dtype)


def dominant(shape: tuple[int, ...], dtype: DTypeLike = np.float64) -> Array:
    """Well conditioned, as are its triangles and its columns."""
    return random(shape, dtype) / (2 * max(1, *shape[-2:])) + np.eye(*shape[-2:], dtype=dtype)


def assert_agrees(ours: Any, theirs: Any) -> None:
    """In type, dtype and shape, and in value as far as a well-conditioned problem allows."""
    assert type(ours).__name__ == type(theirs).__name__
    if isinstance(theirs, tuple):
        for pair in zip(ours, theirs, strict=True):
            assert_agrees(*pair)
        return
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    bound = 0 if theirs.dtype.kind == "i" else 100 * epsilon(theirs)
    assert np.all(abs(ours - theirs) <= bound * np.max(abs(theirs), initial=1))


def epsilon(array):
    return float(np.finfo(array.dtype).eps)


def wide(array):
    return np.asarray(array).astype(np.complex128)


def assert_product(c, a, b):
    c, expected = np.asarray(c), wide(a) @ wide(b)
    assert c.shape == expected.shape
    assert np.all(abs(c - expected) <= 16 * epsilon(c) * (abs(wide(a)) @ abs(wide(b))))


def assert_solves(a, x, b):
    def norm(array):
        return np.linalg.norm(wide(array), np.inf)

    x = np.asarray(x)
    assert x.shape == np.shape(b)
    bound = 16 * len(x) * epsilon(x) * (norm(a) * norm(x) + norm(b))
    assert norm(wide(a) @ x - wide(b)) <= bound


def assert_factors(a, product):
    assert np.linalg.norm(a - product) <= 30 * max(a.shape) * epsilon(a) * np.linalg.norm(a)


def unaligned(array):
    copy = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def record_field(array):
    """For complex entries it is aligned, and yet its strides are not whole entries."""
    records = np.zeros(array.shape, [("entry", array.dtype), ("gap", array.real.dtype)])
    records["entry"] = array
    return records["entry"]


def read_only(array):
    copy = array.copy()
    copy.flags.writeable = False
    return copy


WRITABLE_LAYOUTS = {
    "c": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "reversed": lambda array: np.flip(np.flip(array).copy()),
    "strided": lambda array: np.repeat(array, 2, axis=-1)[..., ::2],
    "swapped": lambda array: array.astype(array.dtype.newbyteorder()),
    "unaligned": unaligned,
    "field": record_field,
}
LAYOUTS = {**WRITABLE_LAYOUTS, "read_only": read_only}


def run_python(source, **variables):
    """Runs a script in a fresh interpreter, and returns what it printed. None unsets a variable."""
    environment = {**os.environ, **variables}
    child = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(source)],
        env={name: str(value) for name, value in environment.items() if value is not None},
        capture_output=True,
        text=True,
        timeout=120,
        check=False,
    )
    assert child.returncode == 0, child.stderr
    return child.stdout.strip()
