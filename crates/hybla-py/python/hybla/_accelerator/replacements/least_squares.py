"""Least squares with the results of LAPACK's `gelsd`, singular values included."""

import numpy as np

from ..._arrays import Array
from . import Declined, passes, steps
from .calls import Call


def lstsq(
    call: Call, a: Array, b: Array, rcond: float, needs_full_rank: bool = False
) -> tuple[Array, Array, int, Array]:
    """X, the squared residuals, the rank and the singular values, which are those of QR's R."""
    if not 0 < rcond < 1:
        if needs_full_rank:
            raise Declined("the driver has its own rule for this cutoff")
        rcond = float(np.finfo(a.dtype).eps) / 2
    call.require_finite(b)
    sides, is_wide = b.reshape(len(b), -1), a.shape[0] < a.shape[1]
    factors = steps.qr(call, a.T if is_wide else a)
    call.leave_in_a(factors.packed().T if is_wide else factors.packed())
    r = factors.qr_factor("r")

    # R's diagonal lies between its singular values, and so often shows a low rank for nothing.
    values = abs(r.diagonal())
    if values.min() > rcond * values.max():
        values = steps.svdvals(call, r)
    rank = len(r)
    if values.min() > rcond * values.max():
        if is_wide:
            x = np.asarray(call.native.solve_triangular(r.T, sides, (True, False, False)))
        else:
            x = np.asarray(factors.solve(sides, "N"))
    elif needs_full_rank:
        raise Declined("the driver has its own rule for a low rank")
    else:
        u, values, vh = steps.svd(call, r.T if is_wide else r, False)
        rank = int(np.count_nonzero(values > rcond * values[0]))
        # Products of the conjugate need no adjoint of a large matrix.
        x = sides.conj()
        if not is_wide:
            x = steps.product(call, factors.qr_factor("q").T, x)
        x = steps.product(call, u.T, x)[:rank] / values[:rank, None].astype(r.real.dtype)
        x = steps.product(call, vh[:rank].T, x).conj()
    if is_wide:
        x = steps.product(call, factors.qr_factor("q"), x.conj()).conj()
    call.require_finite(x)

    residuals = np.full(sides.shape[1], np.nan)
    if rank < len(r):
        call.learn(is_singular=True)
    elif a.shape[0] > a.shape[1]:
        remainder = passes.copied(sides)
        call.native.gemm(-1, a, x, 1, remainder)
        residuals = np.einsum("ij,ij->j", remainder.conj(), remainder).real
    return x if b.ndim == 2 else x[:, 0], residuals, rank, values
