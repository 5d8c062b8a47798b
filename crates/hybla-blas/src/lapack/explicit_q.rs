//! `orgqr` and `ungqr`.

use hybla::Scalar;
use hybla_dense::Computation;
use hybla_tile::Block;

use super::output;
use super::workspace::{BLOCK, QUERY, Workspace};
use crate::call::{Outcome, require, size};

precisions!(lapack [s d] orgqr {
    form_q::<T>, [m n k],
    (m: Size, n: Size, k: Size, a: Output, lda: Size, tau: Input, work: Output, lwork: Size)
});

precisions!(lapack [c z] ungqr {
    form_q::<T>, [m n k],
    (m: Size, n: Size, k: Size, a: Output, lda: Size, tau: Input, work: Output, lwork: Size)
});

unsafe fn form_q<T: Scalar>(
    computation: &mut Computation,
    m: i64,
    n: i64,
    k: i64,
    a: *mut T,
    lda: i64,
    tau: *const T,
    work: *mut T,
    lwork: i64,
) -> Outcome<usize> {
    let (m, n) = (size(m, 1)?, size(n, 2)?);
    require(n <= m, 2)?;
    let k = size(k, 3)?;
    require(k <= n, 3)?;
    // SAFETY: the caller's promise.
    let a = unsafe { output(a, [m, n], lda, 5) }?;
    let mut workspace = Workspace { least: n, best: n.max(1).saturating_mul(BLOCK) };
    require(workspace.accepts(lwork), 8)?;
    if lwork != QUERY && n == 0 {
        workspace = Workspace::NONE;
    } else if lwork != QUERY {
        // SAFETY: the caller's promise, which does not cover the address of an empty array.
        let tau = if k == 0 { &[] } else { unsafe { std::slice::from_raw_parts(tau, k) } };
        computation.form_q::<T>(a.into(), Block::of_columns(tau, [1, k]).into())?;
    }
    // SAFETY: the caller's promise.
    unsafe { workspace.report(work) };
    Ok(0)
}
