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
"""

import contextlib as _contextlib

from . import _native, _nvidia_wheels
from ._cholesky import Cholesky, cholesky
from ._eigh import EighResult, eigh, eigvalsh
from ._inverse import SlogdetResult, det, inv, slogdet
from ._ldl import LDL, ldl
from ._lstsq import LstsqResult, lstsq
from ._lu import LU, lu_factor
from ._matrix import Matrix
from ._native import Executor, Report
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
    "svd",
    "svdvals",
]
__version__: str = _native.__version__

_native.set_cublas_folders(_nvidia_wheels.cublas_folders())

# threadpoolctl may be missing, or older than 3.2, which cannot learn of new libraries.
with _contextlib.suppress(ImportError):
    from . import _threadpoolctl  # noqa: F401
