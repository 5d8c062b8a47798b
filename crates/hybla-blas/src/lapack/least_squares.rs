//! `gels`.

use hybla::Scalar;
use hybla_dense::Computation;

use super::qr::plain_or_adjoint;
use super::workspace::{BLOCK, QUERY, Workspace};
use super::{info, output};
use crate::call::{Outcome, require, size, valid};
use crate::flag::Flag;

precisions!(lapack [s d c z] gels {
    gels::<T>, [m n nrhs],
    (trans: Letter, m: Size, n: Size, nrhs: Size, a: Output, lda: Size, b: Output, ldb: Size,
     work: Output, lwork: Size)
});

unsafe fn gels<T: Scalar>(
    computation: &mut Computation,
    trans: Flag,
    m: i64,
    n: i64,
    nrhs: i64,
    a: *mut T,
    lda: i64,
    b: *mut T,
    ldb: i64,
    work: *mut T,
    lwork: i64,
) -> Outcome<usize> {
    let form = valid(plain_or_adjoint::<T>(trans), 1)?;
    let (m, n, nrhs) = (size(m, 2)?, size(n, 3)?, size(nrhs, 4)?);
    // SAFETY: the caller's promise.
    let (a, b) = unsafe { (output(a, [m, n], lda, 6)?, output(b, [m.max(n), nrhs], ldb, 8)?) };
    let (steps, breadth) = (m.min(n), m.min(n).max(nrhs));
    let best = breadth.saturating_mul(BLOCK).saturating_add(steps);
    let workspace = Workspace { least: steps + breadth, best };
    // SAFETY: the caller's promise. The reference, too, answers when `lwork` is too small.
    unsafe { workspace.report(work) };
    require(workspace.accepts(lwork), 10)?;
    if lwork == QUERY || b.is_empty() {
        return Ok(0);
    }
    Ok(info(computation.scaled_least_squares::<T>(a, form, b)?))
}
