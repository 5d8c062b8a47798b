"""The calls that `unchanged_scripts.py` times. Each gives its work and a cheap check of the result.

A check gives a relative error, from products with one vector.
"""

import functools
import importlib
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from numpy.linalg import norm
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
Trial: TypeAlias = tuple[Callable[[], Any], Callable[[Any], float]]

scipy_linalg: Any = importlib.import_module("scipy.linalg")


@functools.cache
def random(*shape: int) -> Array:
    """Shared between calls, none of which changes it."""
    array = np.random.default_rng(shape).random(shape)
    array -= 0.5
    return array


@functools.cache
def definite(n: int) -> Array:
    """Dense and symmetric. Its eigenvalues lie between about 0.2 √n and 1.8 √n."""
    source, a, step = random(n, n), np.empty((n, n)), 256
    for i in range(0, n, step):
        for j in range(0, n, step):
            tile = slice(i, i + step), slice(j, j + step)
            np.add(source[tile], source.T[tile], out=a[tile])
    a.flat[:: n + 1] += n**0.5 + 2
    return a


def gap(ours: Any, expected: Any) -> float:
    return float(norm(ours - expected) / norm(expected))


def backward_error(a: Array, x: Array, b: Array) -> float:
    return float(norm(a @ x - b) / (norm(a) * norm(x)))


def orthogonality(q: Array) -> float:
    v = random(q.shape[1])
    return gap(q @ v @ q, v)


def stationarity(a: Array, x: Array, b: Array, penalty: float = 0.0) -> float:
    """Of ‖Ax - b‖² + penalty ‖x‖²."""
    return gap(a @ x @ a + penalty * x, b @ a)


def product(n: int) -> Trial:
    a, b, v = random(n, n), definite(n), random(n)
    return lambda: a @ b, lambda c: gap(c @ v, a @ (b @ v))


def solve(module: Any, n: int) -> Trial:
    a, b = random(n, n), random(n)
    return lambda: module.solve(a, b), lambda x: backward_error(a, x, b)


def inv(module: Any, n: int) -> Trial:
    a, v = random(n, n), random(n)
    return lambda: module.inv(a), lambda x: backward_error(a, x @ v, v)


def cholesky(n: int) -> Trial:
    a, v = definite(n), random(n)
    return lambda: np.linalg.cholesky(a), lambda factor: gap(factor @ (v @ factor), a @ v)


def qr(m: int, n: int) -> Trial:
    a, v = random(m, n), random(n)

    def check(result: Any) -> float:
        q, r = result
        return gap(q @ (r @ v), a @ v) + orthogonality(q) + float(norm(np.tril(r, -1)))

    return lambda: np.linalg.qr(a), check


def lstsq(m: int, n: int) -> Trial:
    a, b = random(m, n), random(m)

    def check(result: Any) -> float:
        x, residuals, rank, values = result
        errors = gap(residuals, norm(a @ x - b) ** 2) + gap(norm(values), norm(a))
        return stationarity(a, x, b) + errors + abs(int(rank) - n)

    return lambda: np.linalg.lstsq(a, b), check


def eigh(module: Any, n: int) -> Trial:
    a, v = definite(n), random(n)

    def check(result: Any) -> float:
        values, vectors = result
        return gap(vectors @ (values * (v @ vectors)), a @ v) + orthogonality(vectors)

    return lambda: module.eigh(a), check


def svd(n: int) -> Trial:
    a, v = random(n, n), random(n)

    def check(result: Any) -> float:
        u, values, vh = result
        return gap(u @ (values * (vh @ v)), a @ v) + orthogonality(u) + orthogonality(vh)

    return lambda: np.linalg.svd(a), check


def solve_triangular(n: int) -> Trial:
    a, b, v = np.triu(definite(n)), random(n, n), random(n)
    return lambda: scipy_linalg.solve_triangular(a, b), lambda x: gap(a @ (x @ v), b @ v)


def estimator(module: str, name: str, **options: Any) -> Any:
    return getattr(importlib.import_module(f"sklearn.{module}"), name)(**options)


def pca(m: int, n: int) -> Trial:
    model, x, v = estimator("decomposition", "PCA", svd_solver="full"), random(m, n), random(n)

    def check(model: Any) -> float:
        axes, scores = model.components_, x @ v - x.mean(axis=0) @ v
        return gap((model.singular_values_**2 * (axes @ v)) @ axes, scores @ x)

    return lambda: model.fit(x), check


def linear_model(name: str, penalty: float, m: int, n: int) -> Trial:
    model, x, y = estimator("linear_model", name), random(m, n), random(m)

    def check(model: Any) -> float:
        return stationarity(x, model.coef_, y - model.intercept_, penalty)

    return lambda: model.fit(x, y), check


def kernel_ridge(m: int) -> Trial:
    model, x, y = estimator("kernel_ridge", "KernelRidge"), random(m, 16), random(m)
    return lambda: model.fit(x, y).dual_coef_, lambda dual: gap(x @ (dual @ x) + dual, y)


def gaussian_process(m: int) -> Trial:
    model = estimator("gaussian_process", "GaussianProcessRegressor", optimizer=None)
    x, y = random(m, 16), random(m)
    # Half of these are training points, where the process must give y and no deviation.
    known = m // 6
    points = np.vstack([x[:known], random(m // 3 - known, 16)])

    def check(result: Any) -> float:
        means, deviations = result
        column = np.exp(-0.5 * np.sum((x - points[-1]) ** 2, axis=1))
        explained = norm(scipy_linalg.solve_triangular(model.L_.T, column, "T", check_finite=False))
        errors = abs(deviations[-1] ** 2 + explained**2 - 1) + deviations[:known].max() ** 2
        # The default noise of 1e-10 moves the means by that times the weights.
        return gap(means[:known] + 1e-10 * model.alpha_[:known], y[:known]) + float(errors)

    return lambda: model.fit(x, y).predict(points, return_std=True), check


SQUARE, TALL = (8000,), (24000, 3000)
CALLS: dict[str, tuple[Callable[..., Trial], tuple[int, ...]]] = {
    "a @ b": (product, SQUARE),
    "np.linalg.solve": (functools.partial(solve, np.linalg), SQUARE),
    "np.linalg.inv": (functools.partial(inv, np.linalg), SQUARE),
    "np.linalg.cholesky": (cholesky, SQUARE),
    "np.linalg.qr": (qr, TALL),
    "np.linalg.lstsq": (lstsq, TALL),
    "np.linalg.eigh": (functools.partial(eigh, np.linalg), (6000,)),
    "np.linalg.svd": (svd, (4000,)),
    "scipy.linalg.solve": (functools.partial(solve, scipy_linalg), SQUARE),
    "scipy.linalg.inv": (functools.partial(inv, scipy_linalg), SQUARE),
    "scipy.linalg.eigh": (functools.partial(eigh, scipy_linalg), (6000,)),
    "scipy.linalg.solve_triangular": (solve_triangular, SQUARE),
    "PCA": (pca, TALL),
    "LinearRegression": (functools.partial(linear_model, "LinearRegression", 0.0), TALL),
    "Ridge": (functools.partial(linear_model, "Ridge", 1.0), TALL),
    "KernelRidge": (kernel_ridge, (10000,)),
    "GaussianProcessRegressor": (gaussian_process, (10000,)),
}
SMALL_CALLS = ["a @ b", "np.linalg.solve", "np.linalg.inv", "np.linalg.cholesky"]
SMALL_CALLS += ["np.linalg.eigh", "scipy.linalg.solve", "scipy.linalg.solve_triangular"]
