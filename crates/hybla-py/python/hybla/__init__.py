"""Dense and sparse linear algebra on NumPy arrays, with the GPU and every CPU core in one call.

>>> import hybla
>>> a = [[2, 1], [4, 3]]
>>> b = hybla.matmul(a, [1, 2])
>>> hybla.solve(a, b)
array([1., 2.])

Operands are float32, float64, complex64 or complex128, and are read where they lie. Integers and
bools count as float64, and float16 as float32. NaN and infinity spread into the results, unless
`check_finite` refuses them, or the routine needs eigenvalues, singular values or a rank. With no
GPU, the same program runs on the CPU.

`python -m hybla script.py`, `hybla.install()` and `%load_ext hybla` run unchanged NumPy and SciPy
code on Hybla.
"""

import importlib as _importlib
import typing as _typing

from . import _imports, _native, _nvidia_wheels
from ._native import Executor, Report

# The rest is imported on first use, since a script may set variables that NumPy reads as it loads.
if _typing.TYPE_CHECKING:
    from ._accelerator.installation import install, summary, uninstall
    from ._cholesky import Cholesky, cholesky
    from ._eigh import EighResult, eigh, eigvalsh
    from ._inverse import SlogdetResult, det, inv, slogdet
    from ._ldl import LDL, ldl
    from ._lstsq import LstsqResult, lstsq
    from ._lu import LU, lu_factor
    from ._matrix import Matrix
    from ._norms import norm
    from ._products import gemm, matmul
    from ._qr import QR, PivotedQR, QRResult, qr
    from ._runtime import Runtime, default_runtime
    from ._solve import solve, solve_triangular
    from ._sparse import SparseFactors, sparse_factor, spsolve
    from ._svd import SVDResult, pinv, svd, svdvals

__all__ = [
    "LDL",
    "LU",
    "QR",
    "Cholesky",
    "EighResult",
    "Executor",
    "LstsqResult",
    "Matrix",
    "PivotedQR",
    "QRResult",
    "Report",
    "Runtime",
    "SVDResult",
    "SlogdetResult",
    "SparseFactors",
    "cholesky",
    "default_runtime",
    "det",
    "eigh",
    "eigvalsh",
    "gemm",
    "install",
    "inv",
    "ldl",
    "lstsq",
    "lu_factor",
    "matmul",
    "norm",
    "pinv",
    "qr",
    "slogdet",
    "solve",
    "solve_triangular",
    "sparse_factor",
    "spsolve",
    "summary",
    "svd",
    "svdvals",
    "uninstall",
]
__version__: str = _native.__version__

_INSTALLATION = ("install", "summary", "uninstall")
_ROUTINE_MODULES = (
    "_cholesky",
    "_eigh",
    "_inverse",
    "_ldl",
    "_lstsq",
    "_lu",
    "_matrix",
    "_norms",
    "_products",
    "_qr",
    "_runtime",
    "_solve",
    "_sparse",
    "_svd",
)

if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module 'hybla' has no attribute {name!r}")
        for file in ["_accelerator.installation"] if name in _INSTALLATION else _ROUTINE_MODULES:
            module = _importlib.import_module(f"hybla.{file}")
            for each in __all__:
                if getattr(vars(module).get(each), "__module__", None) == module.__name__:
                    globals()[each] = getattr(module, each)
        return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


def load_ipython_extension(_shell: object) -> None:
    """`%load_ext hybla` calls `install`."""
    from ._accelerator.installation import install

    install()


def unload_ipython_extension(_shell: object) -> None:
    """`%unload_ext hybla` calls `uninstall`."""
    from ._accelerator.installation import uninstall

    uninstall()


def _register_controllers(_threadpoolctl: object) -> None:
    # Before 3.2, threadpoolctl cannot learn of new libraries.
    if hasattr(_threadpoolctl, "register"):
        _importlib.import_module("hybla._threadpoolctl")


_native.set_cublas_folders(_nvidia_wheels.cublas_folders())
_imports.watch(_register_controllers, names=["threadpoolctl"])
