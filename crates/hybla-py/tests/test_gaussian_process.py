"""The example, against NumPy and against differences."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from support import Array, random

EXAMPLE = runpy.run_path(str(Path(__file__).parents[3] / "examples/gaussian_process.py"))
GaussianProcess = EXAMPLE["GaussianProcess"]
LENGTH, SIGNAL, NOISE = 0.7, 1.3, 0.2
PARAMETERS = np.log([LENGTH, SIGNAL, NOISE])


def kernel(x: Array, y: Array) -> Array:
    return SIGNAL**2 * np.exp(-np.square(x[:, None] - y).sum(axis=2) / (2 * LENGTH**2))


def test_the_likelihood_and_the_predictions() -> None:
    x, y, points = random((70, 3)), random(70), random((19, 3))
    covariance, cross = kernel(x, x) + NOISE**2 * np.eye(70), kernel(x, points)
    weights, spread = np.linalg.solve(covariance, y), np.linalg.solve(covariance, cross)
    likelihood = -(y @ weights + np.linalg.slogdet(2 * np.pi * covariance).logabsdet) / 2

    process = GaussianProcess(x, y, PARAMETERS)
    mean, deviation = process.predict(points)
    assert process.log_likelihood() == pytest.approx(likelihood, rel=1e-11)
    assert mean == pytest.approx(cross.T @ weights, abs=1e-11)
    assert deviation**2 == pytest.approx(SIGNAL**2 - np.diag(cross.T @ spread), abs=1e-11)


def test_the_gradient() -> None:
    x, y, step = random((70, 3)), random(70), 1e-5
    above, below = (
        np.array([GaussianProcess(x, y, PARAMETERS + move).log_likelihood() for move in moves])
        for moves in (step * np.eye(3), -step * np.eye(3))
    )
    gradient = GaussianProcess(x, y, PARAMETERS).gradient()
    assert np.linalg.norm(gradient - (above - below) / (2 * step)) <= 1e-7 * np.linalg.norm(
        gradient
    )


def test_the_program_finds_the_noise(capsys: pytest.CaptureFixture[str]) -> None:
    EXAMPLE["main"](150)
    *_, noise, covered = (float(line.split()[-1]) for line in capsys.readouterr().out.splitlines())
    assert 0.08 <= noise <= 0.12 and covered >= 0.85
