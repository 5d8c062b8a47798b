//! `potrf`, `potrs` and `posv`.

use hybla::Scalar;
use hybla_dense::drivers::Method;
use hybla_dense::{Computation, Factors, Form};
use hybla_tile::Structure;

use super::{info, input, output};
use crate::call::{Outcome, size, valid};
use crate::flag::Flag;
use crate::rebound::pass_on_unless_finite;

precisions!(lapack [s d c z] potrf {
    potrf::<T>, [n],
    (uplo: Letter, n: Size, a: Output, lda: Size)
});

unsafe fn potrf<T: Scalar>(
    computation: &mut Computation,
    uplo: Flag,
    n: i64,
    a: *mut T,
    lda: i64,
) -> Outcome<usize> {
    let (triangle, n) = (valid(uplo.triangle(), 1)?, size(n, 2)?);
    // SAFETY: the caller's promise.
    let a = unsafe { output(a, [n, n], lda, 4) }?;
    pass_on_unless_finite(computation, a.with(Structure::Hermitian(triangle)))?;
    Ok(info(computation.cholesky::<T>(a.into(), triangle)?))
}

precisions!(lapack [s d c z] potrs {
    potrs::<T>, [n nrhs],
    (uplo: Letter, n: Size, nrhs: Size, a: Input, lda: Size, b: Output, ldb: Size)
});

unsafe fn potrs<T: Scalar>(
    computation: &mut Computation,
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
    computation.solve::<T>(&Factors::Cholesky { stored: a, triangle }, Form::Plain, b)?;
    Ok(0)
}

precisions!(lapack [s d c z] posv {
    posv::<T>, [n nrhs],
    (uplo: Letter, n: Size, nrhs: Size, a: Output, lda: Size, b: Output, ldb: Size)
});

unsafe fn posv<T: Scalar>(
    computation: &mut Computation,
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
    pass_on_unless_finite(computation, a.with(Structure::Hermitian(triangle)))?;
    Ok(info(computation.factor_and_solve::<T>(a.into(), Method::Cholesky(triangle), b)?))
}
