"""Times the drop-in library and the Python package beside NumPy, NVBLAS and CuPy.

Each contender gets a process of its own, since a preloaded library cannot be unloaded. Operands
and results are ordinary NumPy arrays, and every timed result is checked.
"""

import argparse
import ctypes
import importlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]
Routine = Callable[[Array, Array], Array]

EPSILON = float(np.finfo(np.float64).eps)
LARGEST_RESIDUAL = 16.0
WARM_UP_ORDER = 4096
# A run that takes this long is not repeated.
LONG_SECONDS = 5.0
# NumPy's threads spin for a while after they have checked a result, and would slow the next run.
SETTLE_SECONDS = 0.3
NVBLAS_TILES = (4096, 8192, 16384)


def dgemm(library: str) -> Routine:
    """A product through a library's `dgemm_`, into an output that is allocated once."""
    function = ctypes.CDLL(library).dgemm_
    outputs: dict[int, Array] = {}

    def multiply(a: Array, b: Array) -> Array:
        if len(a) not in outputs:
            outputs[len(a)] = np.ones_like(a)
        c, n = outputs[len(a)], ctypes.byref(ctypes.c_int(len(a)))
        one, zero = (ctypes.byref(ctypes.c_double(value)) for value in (1.0, 0.0))
        # Fortran sees the transposes, and so computes (AB)ᵀ from Bᵀ and Aᵀ.
        function(b"N", b"N", n, n, n, one, b.ctypes, n, a.ctypes, n, zero, c.ctypes, n)
        return c

    return multiply


def routine_named(name: str) -> Routine:
    match name.split(":", 1):
        case ["matmul"]:
            return lambda a, b: a @ b
        case ["dgemm", library]:
            return dgemm(library)
        case ["solve", "cupy"]:
            cupy: Any = importlib.import_module("cupy")
            return lambda a, b: cupy.linalg.solve(cupy.asarray(a), cupy.asarray(b)).get()
        case ["solve", module]:
            solve: Routine = importlib.import_module(module).solve
            return solve
    raise ValueError(f"there is no routine {name}")


def scaled_residual(a: Array, b: Array, result: Array) -> float:
    norm, n = np.linalg.norm, len(a)
    if b.ndim == 1:
        scale = norm(a, np.inf) * norm(result, np.inf) + norm(b, np.inf)
        return float(norm(a @ result - b, np.inf) / (n * EPSILON * scale))
    x = np.random.default_rng(2).uniform(-1, 1, n)
    scale = norm(a) * norm(b) * norm(x)
    return float(norm(result @ x - a @ (b @ x)) / (n**0.5 * EPSILON * scale))


def measure(name: str, order: int, repeats: int) -> float:
    """The median seconds, after smaller runs that start whatever the routine needs."""
    routine, draws = routine_named(name), np.random.default_rng(1)

    def operands(n: int) -> tuple[Array, Array]:
        return draws.uniform(-1, 1, (n, n)), draws.uniform(-1, 1, n if "solve" in name else (n, n))

    routine(*operands(min(order, WARM_UP_ORDER)))
    (a, b), times = operands(order), list[float]()
    while len(times) <= repeats and (not times or times[-1] < LONG_SECONDS):
        time.sleep(SETTLE_SECONDS)
        started = time.perf_counter()
        result = routine(a, b)
        times.append(time.perf_counter() - started)
        if not scaled_residual(a, b, result) <= LARGEST_RESIDUAL:
            sys.exit("the result is wrong")
        del result
    return statistics.median(times[1:] or times)


class Contest:
    def __init__(self, order: int, repeats: int) -> None:
        self.options = ["--n", str(order), "--repeats", str(repeats)]
        self.is_ours_whole = True

    def time(self, label: str, name: str, **variables: str) -> None:
        command = [sys.executable, __file__, *self.options, "--only", name, ""]
        child = subprocess.run(
            command, check=False, env=os.environ | variables, capture_output=True, text=True
        )
        if child.returncode == 0:
            outcome = f"{json.loads(child.stdout.splitlines()[-1]):8.3f} s"
        else:
            cause = child.stderr.strip().splitlines() or [f"status {child.returncode}"]
            outcome = f"failed: {cause[-1]}"
            self.is_ours_whole &= "ybla" not in label
        print(f"{label:<36}{outcome}", flush=True)

    def time_nvblas(self, cpu_blas: str) -> None:
        for tile in NVBLAS_TILES:
            with tempfile.NamedTemporaryFile("w") as settings:
                settings.write(f"NVBLAS_CPU_BLAS_LIB {cpu_blas}\nNVBLAS_TILE_DIM {tile}\n")
                settings.write("NVBLAS_AUTOPIN_MEM_ENABLED\n")
                settings.flush()
                label = f"dgemm_, NVBLAS, tiles of {tile}"
                self.time(label, "dgemm:libnvblas.so", NVBLAS_CONFIG_FILE=settings.name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("library", type=Path, help="libhybla_blas.so")
    parser.add_argument("--n", type=int, default=16384)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--cpu-blas", default="libopenblas.so.0", help="what NVBLAS falls back on")
    parser.add_argument("--only", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    if arguments.only:
        print(measure(arguments.only, arguments.n, arguments.repeats))
        return

    library, contest = str(arguments.library.resolve()), Contest(arguments.n, arguments.repeats)
    contest.time("a @ b, NumPy", "matmul")
    contest.time("a @ b, Hybla preloaded", "matmul", LD_PRELOAD=library)
    contest.time_nvblas(arguments.cpu_blas)
    contest.time("dgemm_, Hybla", f"dgemm:{library}")
    contest.time("np.linalg.solve, NumPy", "solve:numpy.linalg")
    contest.time("np.linalg.solve, Hybla preloaded", "solve:numpy.linalg", LD_PRELOAD=library)
    contest.time("cupy.linalg.solve, with its copies", "solve:cupy")
    contest.time("hybla.solve", "solve:hybla")
    sys.exit(0 if contest.is_ours_whole else 1)


if __name__ == "__main__":
    main()
