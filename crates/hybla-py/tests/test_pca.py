"""The example, against NumPy and against the model that made its data."""

import runpy
from pathlib import Path

import numpy as np
import pytest
from support import random

EXAMPLE = runpy.run_path(str(Path(__file__).parents[3] / "examples/pca.py"))


@pytest.mark.parametrize("method", ["by_svd", "by_covariance"])
def test_the_components(method: str) -> None:
    x = 3 + random((90, 21)) * 0.7 ** np.arange(21)
    variances, vectors = np.linalg.eigh(np.cov(x.T))
    components = EXAMPLE[method](x, 4)
    assert components.variances == pytest.approx(variances[:-5:-1], rel=1e-11)
    assert abs(components.directions @ vectors[:, :-5:-1]) == pytest.approx(np.eye(4), abs=1e-10)


def test_the_program_finds_the_signal(capsys: pytest.CaptureFixture[str]) -> None:
    EXAMPLE["main"](600, 40)
    lines = capsys.readouterr().out.splitlines()
    assert len(lines) == 6
    for deviations, noise in lines[1:3], lines[4:]:
        assert [*map(float, deviations.split()[-3:])] == pytest.approx([9, 6, 3], rel=0.1)
        # Three of the forty directions keep their noise.
        assert float(noise.split()[-1]) == pytest.approx(np.sqrt(3 / 40), rel=0.15)
