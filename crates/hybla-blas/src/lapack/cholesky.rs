//! `potrf`, `potrs` and `posv`.

use hybla::internal::{Block, Factor, Job, Structure, unblocked};
use hybla::{Diagonal, Scalar, Triangle};

use super::{input, output};
use crate::call::{Outcome, size, valid};
use crate::flag::Flag;
use crate::matrix::first_on_diagonal;
use crate::small;

pub(crate) unsafe fn potrf<T: Scalar>(
    job: &mut Job,
    uplo: Flag,
    n: i64,
    a: *mut T,
    lda: i64,
) -> Outcome<usize> {
    let (triangle, n) = (valid(uplo.triangle(), 1)?, size(n, 2)?);
    // SAFETY: the caller's promise.
    factor::<T>(job, unsafe { output(a, [n, n], lda, 4) }?, triangle)
}

pub(crate) unsafe fn potrs<T: Scalar>(
    job: &mut Job,
    uplo: Flag,
    n: i64,
    nrhs: i64,
    a: *const T,
    lda: i64,
    b: *mut T,
    ldb: i64,
) -> Outcome<usize> {
    let (triangle, n, nrhs) = (valid(uplo.triangle(), 1)?, size(n, 2)?, size(nrhs, 3)?);
    // SAFETY: the caller's promise.
    let (a, b) = unsafe { (input(a, [n, n], lda, 5)?, output(b, [n, nrhs], ldb, 7)?) };
    solve::<T>(job, a, triangle, b).map(|()| 0)
}

pub(crate) unsafe fn posv<T: Scalar>(
    job: &mut Job,
    uplo: Flag,
    n: i64,
    nrhs: i64,
    a: *mut T,
    lda: i64,
    b: *mut T,
    ldb: i64,
) -> Outcome<usize> {
    let (triangle, n, nrhs) = (valid(uplo.triangle(), 1)?, size(n, 2)?, size(nrhs, 3)?);
    // SAFETY: the caller's promise.
    let (a, b) = unsafe { (output(a, [n, n], lda, 5)?, output(b, [n, nrhs], ldb, 7)?) };
    let info = factor::<T>(job, a, triangle)?;
    if info == 0 {
        solve::<T>(job, a.read_only(), triangle, b)?;
    }
    Ok(info)
}

fn factor<T: Scalar>(job: &mut Job, a: Block, triangle: Triangle) -> Outcome<usize> {
    small::cholesky::<T>(job, a, triangle)?;
    Ok(first_on_diagonal(&a, |pivot: T| !unblocked::is_positive(pivot)))
}

fn solve<T: Scalar>(job: &mut Job, a: Block, triangle: Triangle, b: Block) -> Outcome {
    let stored = a.with(Structure::Triangular(triangle, Diagonal::NonUnit));
    let l = if triangle == Triangle::Lower { stored } else { stored.h() };
    let inverse = |a| Factor::Triangular { a, inverted: true };
    small::solve::<T>(job, &[inverse(l), inverse(l.h())], b)
}
