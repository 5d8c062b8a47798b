"""Sums, multiples, diagonals and norms of a Matrix, and products with one's own transpose."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import hybla
import numpy as np
import pytest
from hybla import Matrix
from support import LAYOUTS, Array, DType, assert_agrees, random, run_python

Function = Callable[..., Any]


def whole(shape: tuple[int, ...], dtype: DType) -> Array:
    return np.round(8 * random(shape, dtype))


EXPRESSIONS: dict[str, Function] = {
    "sum": lambda a, b: a + b,
    "difference": lambda a, b: a - b,
    "views": lambda a, b: a.conj() - b.T.conj().T + a.conj().conj(),
    "itself": lambda a, b: a + a,
    "negation": lambda a, b: -a,
    "multiples": lambda a, b: 3 * a - b * a.dtype.type(0.5) + a.dtype.type(2) * b,
    "quotient": lambda a, b: a / 4,
    "zero": lambda a, b: 0 * a,
    "scalar terms": lambda a, b: 1 - (a + 2),
    "arrays": lambda a, b: np.asarray(a) + (np.asarray(b) - a) - np.asarray(b).sum(axis=0),
    "copy": lambda a, b: a.conj().copy(),
}


@pytest.mark.parametrize("expression", EXPRESSIONS.values(), ids=EXPRESSIONS)
@pytest.mark.parametrize("shape", [(35, 18), (1, 1), (0, 3)])
def test_expressions(expression: Function, shape: tuple[int, int], dtype: DType) -> None:
    a, b = whole(shape, dtype), whole(shape, dtype)
    # A product leaves its result on the device.
    left, right = np.eye(shape[0], dtype=dtype) @ Matrix(a), Matrix(b.T.copy()).T
    result = expression(left, right)
    assert (type(result), result.dtype, result.shape) == (Matrix, dtype, shape)
    assert np.array_equal(result, expression(a, b))
    assert np.array_equal(left, a) and np.array_equal(right, b)


@pytest.mark.parametrize("shape", [(35, 18), (18, 35), (1, 1)])
def test_diagonals_and_norms(shape: tuple[int, int], dtype: DType) -> None:
    a = random(shape, dtype)
    for matrix, array in (Matrix(a), a), (Matrix(a).H, a.conj().T):
        assert np.array_equal(matrix.diagonal(), array.diagonal())
        assert_agrees(matrix.trace(), array.trace())
        for order in None, "fro", "nuc", 1, 2, -2, np.inf:
            assert_agrees(matrix.norm(order), np.linalg.norm(array, order))
    for order in None, 1, 2, np.inf:
        assert_agrees(hybla.norm(a[0], order), np.linalg.norm(a[0], order))


def test_a_copy_shares_nothing_and_a_view_everything() -> None:
    matrix = alias = Matrix([[1j]])
    copy, view = matrix.copy(), matrix.H
    alias += 1
    hybla.gemm(1, [[2]], [[1j]], 0, matrix)
    assert [each[0, 0] for each in (matrix, copy, view, alias)] == [2j, 1j, -2j, 1 + 1j]
    assert pickle.loads(pickle.dumps(view))[0, 0] == -2j


def test_extreme_scalars(dtype: DType) -> None:
    tiny, huge = np.finfo(dtype).smallest_subnormal, np.finfo(dtype).max
    assert (Matrix([[3 * tiny]], dtype) / tiny)[0, 0] == 3
    assert abs((Matrix([[huge]], dtype) / huge)[0, 0] - 1) <= np.finfo(dtype).eps
    matrix = Matrix([[np.nan, np.inf, -1]], dtype)
    for zeroed in 0 * matrix, matrix / np.inf:
        assert np.isnan(zeroed[0, :2]).all() and zeroed[0, 2] == 0
    assert (matrix / 0)[0, 2].real == -np.inf


@pytest.mark.parametrize("dtype", ["f4", "c8"])
def test_scalars_beyond_single_precision(dtype: str) -> None:
    large, small = Matrix([[2.0**100, 0]], dtype), Matrix([[2.0**-100, 0]], dtype)
    for scalar in 2.0**200, np.float64(2.0**200):
        for result in large / scalar, large * (1 / scalar):
            assert np.asarray(result).tolist() == [[2.0**-100, 0]]
        for result in small * scalar, small / (1 / scalar):
            assert np.asarray(result).tolist() == [[2.0**100, 0]]


def test_signs_of_zeros_and_infinite_parts(dtype: DType) -> None:
    parts = np.array([[0.0, -0.0, np.inf, 1, -0.0, -np.inf]], np.finfo(dtype).dtype)
    a = parts.view(dtype)
    assert np.asarray(-Matrix(a)).tobytes() == (-a).tobytes()
    assert np.asarray(Matrix(np.ones_like(a)) - Matrix(a)).tobytes() == (1 - a).tobytes()
    assert np.asarray(Matrix(parts) * -2).tobytes() == (parts * -2).tobytes()


@pytest.mark.parametrize(
    ("call", "error"),
    [
        (lambda a: a * a, TypeError),
        (lambda a: a * np.eye(2), TypeError),
        (lambda a: 1 / a, TypeError),
        (lambda a: a * 1j, TypeError),
        (lambda a: a + "1", TypeError),
        (lambda a: a + np.eye(2, dtype=complex), TypeError),
        (lambda a: a + Matrix(np.eye(2), "f4"), TypeError),
        (lambda a: a + Matrix(np.eye(3)), ValueError),
        (lambda a: a + np.ones((2, 2, 2)), ValueError),
        (lambda a: a.norm(3), ValueError),
        (lambda a: hybla.norm(np.ones((2, 2, 2))), ValueError),
        (lambda a: hybla.matmul([[1j]], [[1j]], Matrix([[1j]]).H), ValueError),
    ],
)
def test_refusals(call: Function, error: type[Exception]) -> None:
    with pytest.raises(error):
        call(Matrix(np.eye(2)))


def test_numpy_and_old_pickles_still_take_it() -> None:
    a = np.array([[2.0, 1.0], [0.0, 4.0]])
    for function in np.trace, np.diagonal, np.diag, np.copy, np.linalg.norm, np.linalg.inv:
        assert_agrees(function(Matrix(a)), function(a))
    old = b"chybla._matrix\nMatrix\n(" + pickle.dumps(a, 0)[:-1] + b"tR."
    assert np.array_equal(pickle.loads(old) + a, 2 * a)


GRAMS: dict[str, Function] = {
    "z.T @ z": lambda z: (z.T, z),
    "z @ z.T": lambda z: (z, z.T),
    "z.H @ z": lambda z: (z.conj().T, z),
    "z @ z.H": lambda z: (z, z.conj().T),
}


@pytest.mark.parametrize("pair", GRAMS.values(), ids=GRAMS)
def test_a_product_with_ones_own_transpose(pair: Function, dtype: DType) -> None:
    z = whole((37, 21), dtype)
    expected = np.matmul(*pair(z))
    assert np.array_equal(hybla.matmul(*pair(Matrix(z))), expected)
    for layout in LAYOUTS.values():
        assert np.array_equal(hybla.matmul(*pair(layout(z))), expected)
    for out in np.full_like(expected, np.nan)[::-1], Matrix.zeros(expected.shape, dtype).T:
        assert np.array_equal(hybla.matmul(*pair(z), out), expected)


@pytest.mark.parametrize("pair", GRAMS.values(), ids=GRAMS)
def test_it_takes_half_the_flops(pair: Function, dtype: DType) -> None:
    z, c = whole((130, 130), dtype), np.empty((130, 130), dtype)
    general = hybla.gemm(1, z, z, 0, c).flops
    for operand in z, Matrix(z):
        # Only the extension's own method has a report.
        a, b = (getattr(each, "_native", each) for each in pair(operand))
        assert hybla.default_runtime()._native.matmul(a, b, c).flops <= 0.55 * general
        assert np.array_equal(c, np.matmul(*pair(z)))


def test_newton_schulz_moves_nothing(tmp_path: Path) -> None:
    script = """
        import json, os, hybla, numpy as np

        def transfers():
            with open(os.environ["HYBLA_TRACE"]) as trace:
                names = [event["name"] for event in json.load(trace)]
            return names.count("upload"), names.count("download")

        a = np.eye(40) + np.random.default_rng(1).uniform(-1, 1, (40, 40)) / 40
        x, identity = hybla.Matrix(a), hybla.Matrix(np.eye(40))
        for step in range(9):
            x = (x @ (3 * identity - x.T @ x) / 2).copy()
            if step == 1:
                first = transfers()
        assert first[0] > 0 and transfers() == (first[0], 0), (first, transfers())
        u, _, vt = np.linalg.svd(a)
        print(abs(np.asarray(x) - u @ vt).max())
    """
    error = run_python(
        script,
        HYBLA_TRACE=tmp_path / "trace.json",
        HYBLA_DEVICES="emulated",
        HYBLA_TILE=16,
        HYBLA_GPU_SHARE=1,
        HYBLA_DEVICE_MEMORY=None,
    )
    assert float(error) <= 1e-14
