"""Principal component analysis, by the SVD of the data and by the eigenvectors of their covariance.

The SVD is the more accurate for small components. The covariance is quicker if there are many more
samples than features, and only the leading vectors are formed. Run it as
`python pca.py [SAMPLES [FEATURES]]`.
"""

import sys
from typing import NamedTuple

import hybla
import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


class Components(NamedTuple):
    mean: Array
    directions: Array
    """Orthonormal rows, from the largest variance down."""
    variances: Array

    def project(self, x: Array) -> Array:
        """The nearest point to each row of x that the components can describe."""
        scores = hybla.matmul(x - self.mean, self.directions.T)
        return np.asarray(self.mean + hybla.matmul(scores, self.directions))


def by_svd(x: Array, count: int) -> Components:
    """The leading components of the rows of x."""
    mean = x.mean(axis=0)
    _, values, directions = hybla.svd(x - mean, full_matrices=False)
    return Components(mean, directions[:count], values[:count] ** 2 / (len(x) - 1))


def by_covariance(x: Array, count: int) -> Components:
    """The same but for the signs of the directions."""
    mean, features = x.mean(axis=0), x.shape[1]
    centred = x - mean
    covariance = hybla.matmul(centred.T, centred) / (len(x) - 1)
    variances, vectors = hybla.eigh(covariance, subset_by_index=(features - count, features - 1))
    return Components(mean, vectors.T[::-1], variances[::-1])


def main(samples: int = 5000, features: int = 400) -> None:
    draws, deviations = np.random.default_rng(0), np.array([9.0, 6.0, 3.0])
    directions = hybla.qr(draws.normal(size=(features, 3))).Q.T
    signal = 5 + hybla.matmul(draws.normal(size=(samples, 3)) * deviations, directions)
    x = signal + draws.normal(0, 0.1, signal.shape)
    for method in by_svd, by_covariance:
        components = method(x, 3)
        left = hybla.norm(components.project(x) - signal) / hybla.norm(x - signal)
        print(f"{method.__name__}:")
        print("  deviations, which are truly 9 6 3:", *np.sqrt(components.variances).round(2))
        print(f"  noise that is left after projecting: {left:.2f}")


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
