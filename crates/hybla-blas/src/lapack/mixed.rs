//! `dsgesv`, `zcgesv`, `dsposv` and `zcposv`. They use none of the caller's workspaces.

use hybla::{MixedPrecision, Scalar};
use hybla_dense::drivers::Method;
use hybla_dense::{Computation, MatrixRef};

use super::lu::with_pivots;
use super::{Integer, info, input, output};
use crate::call::{Outcome, size, valid};
use crate::flag::Flag;

precisions!(lapack [d] sgesv {
    |c, n, nrhs, a, lda, ipiv, b, ldb, x, ldx, _: *mut T, _: *mut T, iter| {
        gesv::<T, Integer>(c, n, nrhs, a, lda, ipiv, b, ldb, x, ldx, iter)
    }, [n nrhs],
    (n: Size, nrhs: Size, a: Output, lda: Size, ipiv: ByValue<*mut Integer>, b: Input, ldb: Size,
     x: Output, ldx: Size, work: Output, swork: Output, iter: ByValue<*mut Integer>)
});

precisions!(lapack [z] cgesv {
    |c, n, nrhs, a, lda, ipiv, b, ldb, x, ldx, _: *mut T, _: *mut T, _: *mut T, iter| {
        gesv::<T, Integer>(c, n, nrhs, a, lda, ipiv, b, ldb, x, ldx, iter)
    }, [n nrhs],
    (n: Size, nrhs: Size, a: Output, lda: Size, ipiv: ByValue<*mut Integer>, b: Input, ldb: Size,
     x: Output, ldx: Size, work: Output, swork: Output, rwork: Output, iter: ByValue<*mut Integer>)
});

unsafe fn gesv<T: Scalar, I: Integer>(
    computation: &mut Computation,
    n: i64,
    nrhs: i64,
    a: *mut T,
    lda: i64,
    ipiv: *mut I,
    b: *const T,
    ldb: i64,
    x: *mut T,
    ldx: i64,
    iter: *mut I,
) -> Outcome<usize> {
    // SAFETY: the caller's promise.
    unsafe {
        iter.write(0.into());
        let shape @ [n, _] = [size(n, 1)?, size(nrhs, 2)?];
        let operands =
            [output(a, [n, n], lda, 4)?, input(b, shape, ldb, 7)?, output(x, shape, ldx, 9)?];
        with_pivots(ipiv, n, |distances| {
            solve::<T, I>(computation, operands, Method::Lu(distances), &mut *iter)
        })
    }
}

precisions!(lapack [d] sposv {
    |c, uplo, n, nrhs, a, lda, b, ldb, x, ldx, _: *mut T, _: *mut T, iter| {
        posv::<T, Integer>(c, uplo, n, nrhs, a, lda, b, ldb, x, ldx, iter)
    }, [n nrhs],
    (uplo: Letter, n: Size, nrhs: Size, a: Output, lda: Size, b: Input, ldb: Size,
     x: Output, ldx: Size, work: Output, swork: Output, iter: ByValue<*mut Integer>)
});

precisions!(lapack [z] cposv {
    |c, uplo, n, nrhs, a, lda, b, ldb, x, ldx, _: *mut T, _: *mut T, _: *mut T, iter| {
        posv::<T, Integer>(c, uplo, n, nrhs, a, lda, b, ldb, x, ldx, iter)
    }, [n nrhs],
    (uplo: Letter, n: Size, nrhs: Size, a: Output, lda: Size, b: Input, ldb: Size,
     x: Output, ldx: Size, work: Output, swork: Output, rwork: Output, iter: ByValue<*mut Integer>)
});

unsafe fn posv<T: Scalar, I: Integer>(
    computation: &mut Computation,
    uplo: Flag,
    n: i64,
    nrhs: i64,
    a: *mut T,
    lda: i64,
    b: *const T,
    ldb: i64,
    x: *mut T,
    ldx: i64,
    iter: *mut I,
) -> Outcome<usize> {
    // SAFETY: the caller's promise.
    unsafe {
        iter.write(0.into());
        let (triangle, shape @ [n, _]) =
            (valid(uplo.triangle(), 1)?, [size(n, 2)?, size(nrhs, 3)?]);
        let operands =
            [output(a, [n, n], lda, 5)?, input(b, shape, ldb, 7)?, output(x, shape, ldx, 9)?];
        Ok(info(solve::<T, I>(computation, operands, Method::Cholesky(triangle), &mut *iter)?))
    }
}

/// A stays as it is if single precision succeeds, and otherwise gets its factors.
fn solve<T: Scalar, I: Integer>(
    computation: &mut Computation,
    [a, b, x]: [MatrixRef; 3],
    mut method: Method,
    iter: &mut I,
) -> hybla_dense::Result<Option<usize>> {
    if a.is_empty() {
        return Ok(None);
    }
    let is_solved = computation.solve_in_mixed_precision([a, b, x], method.reborrow())?;
    *iter = match computation.mixed_precision {
        Some(MixedPrecision::Refined { steps, .. }) => I::from_index(steps),
        None => (-1).into(),
        Some(MixedPrecision::OutOfRange) => (-2).into(),
        Some(MixedPrecision::BadPivot) => (-3).into(),
        Some(_) => (-31).into(),
    };
    if is_solved {
        return Ok(None);
    }
    computation.copy(b, x)?;
    computation.factor_and_solve::<T>(a.into(), method, x)
}
