//! `geqp3`.

use hybla::Scalar;
use hybla_dense::Computation;
use hybla_dense::allocate::Short;

use super::workspace::{BLOCK, QUERY, Workspace};
use super::{Integer, output};
use crate::call::{Outcome, require, size};

precisions!(lapack [s d] geqp3 {
    geqp3::<T, Integer>, [m n],
    (m: Size, n: Size, a: Output, lda: Size, jpvt: ByValue<*mut Integer>, tau: Output,
     work: Output, lwork: Size)
});

precisions!(lapack [c z] geqp3 {
    |computation, m, n, a, lda, jpvt, tau, work, lwork, _: *mut Real| {
        geqp3::<T, Integer>(computation, m, n, a, lda, jpvt, tau, work, lwork)
    },
    [m n],
    (m: Size, n: Size, a: Output, lda: Size, jpvt: ByValue<*mut Integer>, tau: Output,
     work: Output, lwork: Size, rwork: ByValue<*mut Real>)
});

unsafe fn geqp3<T: Scalar, I: Integer>(
    computation: &mut Computation,
    m: i64,
    n: i64,
    a: *mut T,
    lda: i64,
    jpvt: *mut I,
    tau: *mut T,
    work: *mut T,
    lwork: i64,
) -> Outcome<usize> {
    let (m, n) = (size(m, 1)?, size(n, 2)?);
    // SAFETY: the caller's promise.
    let a = unsafe { output(a, [m, n], lda, 4) }?;
    // The complex routines keep the columns' norms in `rwork`.
    let norms = if T::ELEMENT.is_complex() { 0 } else { n.saturating_mul(2) };
    let with_block = |width| (n + 1).saturating_mul(width).saturating_add(norms);
    let workspace = match a.is_empty() {
        true => Workspace::NONE,
        false => Workspace { least: with_block(1), best: with_block(BLOCK) },
    };
    require(workspace.accepts(lwork), 8)?;
    if lwork != QUERY && n > 0 {
        // SAFETY: the caller's promise.
        let jpvt = unsafe { std::slice::from_raw_parts_mut(jpvt, n) };
        let tau = match m {
            0 => &mut [],
            // SAFETY: the caller's promise.
            _ => unsafe { std::slice::from_raw_parts_mut(tau, m.min(n)) },
        };
        let fixed = (0..n).filter(|&col| jpvt[col].into() != 0);
        let fixed: Short<u64> =
            fixed.enumerate().map(|(place, col)| (col - place) as u64).collect();
        let mut permutation = Short::from_elem(0, n);
        computation.pivoted_qr(a.block, &fixed, &mut permutation, tau)?;
        jpvt.iter_mut().zip(permutation).for_each(|(out, col)| *out = I::from_index(col + 1));
    }
    // SAFETY: the caller's promise.
    unsafe { workspace.report(work) };
    Ok(0)
}
