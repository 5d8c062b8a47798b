"""Times a short program from start to exit, plain and under `python -m hybla`, on a GPU.

It also checks Hybla beside PyTorch, and in workers. Each case is a process that checks its results.
"""

import argparse
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

RUNNER = ["-m", "hybla"]
SOLVE = """
import time
import numpy as np
a = np.random.default_rng(0).random(({n}, {n}))
b = a.sum(axis=1)
started = time.perf_counter()
x = np.linalg.solve(a, b)
print(f"solve {{time.perf_counter() - started:.3f}} s")
assert abs(a @ x - b).max() <= 16 * {n} * np.finfo(float).eps * b.max() * (abs(x).max() + 1)
"""
PRODUCT = """
def product():
    import hybla, numpy as np
    hybla.install(report=True)
    hybla.default_runtime().warm_up()
    a = np.ones(({n} // 2, {n} // 2))
    assert (a @ (a + 1) == 2 * len(a)).all()
    row = next(line for line in hybla.summary().splitlines() if "dgemm" in line)
    assert "GPU" in row, hybla.summary()
    return " ".join(row.split())
"""
TORCH = """
def on_torch():
    import torch
    for device in "cuda", "cpu":
        a = torch.ones(512, 512, dtype=torch.float64, device=device)
        assert ((a @ (a + 1)) == 1024).all().item()
"""
# The workers ask for no installation of their own.
WORKERS = """
import multiprocessing, sys
import numpy as np

def work(_):
    a = np.ones(({n} // 2, {n} // 2))
    sys.modules["hybla"].default_runtime().warm_up()
    assert (a @ (a + 1) == 2 * len(a)).all()

if __name__ == "__main__":
    {start}
"""
STARTS = {
    "spawn": "with multiprocessing.get_context('spawn').Pool(2) as pool: pool.map(work, [0, 1])",
    "fork": "with multiprocessing.get_context('fork').Pool(2) as pool: pool.map(work, [0, 1])",
    "joblib": "import joblib; joblib.Parallel(2)(joblib.delayed(work)(i) for i in (0, 1))",
}


def run(name: str, source: str, options: list[str], **variables: str) -> bool:
    """Prints the time and the output. With HYBLA_LOG, two products must have used a GPU."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder, "script.py")
        script.write_text(source)
        started = time.perf_counter()
        child = subprocess.run(
            ["timeout", "90", sys.executable, *options, script],
            env=os.environ | variables,
            capture_output=True,
            text=True,
            check=False,
        )
        seconds = time.perf_counter() - started
    products = [line for line in child.stderr.splitlines() if line.startswith("hybla: dgemm")]
    on_gpu = [line for line in products if "gpu_share=0.00" not in line]
    is_good = child.returncode == 0 and ("HYBLA_LOG" not in variables or len(on_gpu) == 2)
    print(f"{name:46}{seconds:6.2f} s  {child.stdout.strip()}", flush=True)
    if not is_good:
        print(f"FAILED with status {child.returncode}\n{child.stderr}", flush=True)
    return is_good


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--order", type=int, default=12000)
    n = parser.parse_args().order
    solve, late = SOLVE.format(n=n), {"HYBLA_EARLY_START": "0"}
    outcomes = [
        run("plain", solve, []),
        run("runner, filling the driver's cache", solve, RUNNER),
        run("runner", solve, RUNNER),
        run("runner, no early start", solve, RUNNER, **late),
        run("runner, no cache", solve, RUNNER, CUDA_CACHE_DISABLE="1"),
        run("runner, no cache, no early start", solve, RUNNER, CUDA_CACHE_DISABLE="1", **late),
        run("only import numpy, plain", "import numpy", []),
        run("only import numpy, runner", "import numpy", RUNNER),
    ]
    if importlib.util.find_spec("torch"):
        for name, steps in [
            ("PyTorch before install()", "on_torch(); print(product()); on_torch()"),
            ("PyTorch after install()", "product(); on_torch(); print(product())"),
        ]:
            outcomes.append(run(name, PRODUCT.format(n=n) + TORCH + steps, []))
    else:
        print("skipping PyTorch, which is not installed")
    for name, start in STARTS.items():
        if name == "joblib" and not importlib.util.find_spec(name):
            print("skipping joblib, which is not installed")
            continue
        source = WORKERS.format(n=n, start=start)
        outcomes.append(run(f"two workers by {name}", source, RUNNER, HYBLA_LOG="1"))
    sys.exit(not all(outcomes))


if __name__ == "__main__":
    main()
