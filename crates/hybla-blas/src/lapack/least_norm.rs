//! `gelsd`.

use hybla::Scalar;
use hybla_dense::Computation;

use super::spectrum::{not_finite, store};
use super::workspace::{Arrays, Needs, Workspace};
use super::{Integer, output};
use crate::call::{Outcome, size};

/// Stands for the lengths that the routine is not told.
const AMPLE: i64 = i64::MAX;

precisions!(lapack [s d] gelsd {
    |c, m, n, nrhs, a, lda, b, ldb, s, rcond, rank, work, lwork, iwork| {
        let arrays = Arrays((work, lwork), None, (iwork, AMPLE));
        gelsd::<T, Integer>(c, m, n, nrhs, a, lda, b, ldb, s, rcond, rank, arrays)
    }, [m n nrhs],
    (m: Size, n: Size, nrhs: Size, a: Output, lda: Size, b: Output, ldb: Size,
     s: ByValue<*mut Real>, rcond: ByValue<*const Real>, rank: ByValue<*mut Integer>,
     work: Output, lwork: Size, iwork: ByValue<*mut Integer>)
});

precisions!(lapack [c z] gelsd {
    |c, m, n, nrhs, a, lda, b, ldb, s, rcond, rank, work, lwork, rwork, iwork| {
        let arrays = Arrays((work, lwork), Some((rwork, AMPLE)), (iwork, AMPLE));
        gelsd::<T, Integer>(c, m, n, nrhs, a, lda, b, ldb, s, rcond, rank, arrays)
    }, [m n nrhs],
    (m: Size, n: Size, nrhs: Size, a: Output, lda: Size, b: Output, ldb: Size,
     s: ByValue<*mut Real>, rcond: ByValue<*const Real>, rank: ByValue<*mut Integer>,
     work: Output, lwork: Size, rwork: ByValue<*mut Real>, iwork: ByValue<*mut Integer>)
});

unsafe fn gelsd<T: Scalar, I: Integer>(
    computation: &mut Computation,
    m: i64,
    n: i64,
    nrhs: i64,
    a: *mut T,
    lda: i64,
    b: *mut T,
    ldb: i64,
    s: *mut T::Real,
    rcond: *const T::Real,
    rank: *mut I,
    arrays: Arrays<T, I>,
) -> Outcome<usize> {
    let (m, n, nrhs) = (size(m, 1)?, size(n, 2)?, size(nrhs, 3)?);
    // SAFETY: the caller's promise.
    unsafe {
        let (a, b) = (output(a, [m, n], lda, 5)?, output(b, [m.max(n), nrhs], ldb, 7)?);
        if arrays.negotiate(needs::<T>([m, n, nrhs]), 12)? {
            return Ok(0);
        }
        let rcond = T::from_real(rcond.read()).to_coefficient().re;
        let Some((found, values)) = computation.least_norm_in_place::<T>(a, b, rcond)? else {
            rank.write(0.into());
            return not_finite::<T>(computation, (s, m.min(n)), &[Some(b)]);
        };
        rank.write(I::from_index(found));
        store::<T>(values, s);
    }
    Ok(0)
}

/// It asks for what the reference's manual does, and accepts the least that any of its paths does.
#[inline]
fn needs<T: Scalar>(sizes: [usize; 3]) -> Needs {
    /// The order of the leaves in the reference's divide and conquer.
    const LEAF: usize = 25;
    let [m, n, sides] = sizes.map(Workspace::order);
    let short = m.min(n);
    if short == 0 {
        return Needs { work: Workspace::NONE, reals: 1, integers: 1 };
    }
    let levels = (short / (LEAF + 1)).checked_ilog2().map_or(1, |log| log as usize + 1);
    let (least, tree) = ((2 + sides) * short, (2 * LEAF + 8 * levels + 10) * short);
    let own = if T::ELEMENT.is_complex() { 0 } else { tree + (LEAF + 1).pow(2) };
    Needs {
        work: Workspace { least, best: least + m.max(n) + own },
        reals: tree + 3 * LEAF * sides + (LEAF + 1).pow(2).max(n * (1 + sides) + 2 * sides),
        integers: (3 * levels + 11) * short,
    }
}
