"""Gaussian-process regression: the likelihood, its gradient, and predictions with deviations.

The kernel is the squared exponential. Its parameters are the logarithms of a length, of the
signal's deviation and of the noise's. Run it as `python gaussian_process.py [POINTS]`.
"""

import sys

import hybla
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


def squared_distances(x: Array, y: Array) -> Array:
    """Between each row of x and each row of y."""
    products: Array = hybla.matmul(x, y.T)
    lengths_x, lengths_y = np.square(x).sum(axis=1), np.square(y).sum(axis=1)
    return np.asarray(np.maximum(lengths_x[:, None] + lengths_y - 2 * products, 0))


class GaussianProcess:
    """A process with mean zero, conditioned on the values y at the rows of x."""

    def __init__(self, x: Array, y: Array, parameters: Array) -> None:
        self.x, self.y = x, y
        self.length, self.signal, self.noise = map(float, np.exp(parameters))
        self.distances = squared_distances(x, x)
        self.covariance = self.kernel(self.distances)
        self.factors = hybla.cholesky(self.covariance + self.noise**2 * np.eye(len(x)))
        self.weights: Array = self.factors.solve(y)

    def kernel(self, distances: Array) -> Array:
        return self.signal**2 * np.exp(distances / (-2 * self.length**2))

    def log_likelihood(self) -> float:
        log_determinant = self.factors.slogdet().logabsdet
        return -float(self.y @ self.weights + log_determinant + len(self.y) * np.log(2 * np.pi)) / 2

    def gradient(self) -> Array:
        """Of the log likelihood. Each entry is tr((wwᵀ - K⁻¹) ∂K) / 2, for the weights w."""
        misfit = np.outer(self.weights, self.weights) - self.factors.inv()
        weighted = misfit * self.covariance
        by_length = np.vdot(weighted, self.distances) / (2 * self.length**2)
        return np.array([by_length, weighted.sum(), self.noise**2 * misfit.trace()])

    def predict(self, points: Array) -> tuple[Array, Array]:
        """The mean and the standard deviation of the function at each row, without the noise."""
        cross = self.kernel(squared_distances(self.x, points))
        whitened = hybla.solve_triangular(self.factors.factor, cross, lower=True)
        variance = self.signal**2 - np.square(whitened).sum(axis=0)
        return hybla.matmul(cross.T, self.weights), np.sqrt(np.maximum(variance, 0))


def fit(x: Array, y: Array, steps: int = 30) -> GaussianProcess:
    """Climbs the likelihood. A parameter's step grows until its derivative changes sign."""
    parameters, sizes, last = np.zeros(3), np.full(3, 0.3), np.zeros(3)
    for _ in range(steps):
        direction = np.sign(GaussianProcess(x, y, parameters).gradient())
        sizes *= np.where(direction * last < 0, 0.5, 1.2)
        parameters, last = parameters + sizes * direction, direction
    return GaussianProcess(x, y, parameters)


def main(count: int = 500) -> None:
    draws = np.random.default_rng(0)
    x, points = draws.uniform(-3, 3, (2, count, 2))
    exact, expected = (np.sin(each[:, 0]) * np.cos(each[:, 1]) for each in (x, points))
    process = fit(x, exact + draws.normal(0, 0.1, count))
    mean, deviation = process.predict(points)
    print(f"log likelihood: {process.log_likelihood():.1f}")
    print(f"length: {process.length:.2f}")
    print(f"noise, which is truly 0.1: {process.noise:.3f}")
    print(f"predictions within two deviations: {np.mean(abs(mean - expected) < 2 * deviation):.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
