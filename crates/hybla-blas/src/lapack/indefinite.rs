//! `sytrf`, `sytrs` and `sysv`, and their Hermitian forms.

use hybla::{Scalar, Triangle};
use hybla_dense::allocate::short_zeros;
use hybla_dense::ldl::{LdlFactors, from_ipiv, to_ipiv};
use hybla_dense::{Computation, Factors, Form, MatrixRef};
use hybla_tile::Structure;

use super::workspace::{BLOCK, QUERY, Workspace};
use super::{Integer, info, input, output};
use crate::call::{Outcome, require, size, valid};
use crate::flag::Flag;

/// Gives a routine its names for symmetric matrices, and those for Hermitian ones.
macro_rules! symmetric_and_hermitian {
    ($symmetric:ident, $hermitian:ident, $sizes:tt, $arguments:tt) => {
        precisions!(lapack [s d c z] $symmetric {
            $symmetric::<T, Integer, false>, $sizes, $arguments
        });
        precisions!(lapack [c z] $hermitian { $symmetric::<T, Integer, true>, $sizes, $arguments });
    };
}

symmetric_and_hermitian!(sytrf, hetrf, [n],
    (uplo: Letter, n: Size, a: Output, lda: Size, ipiv: ByValue<*mut Integer>, work: Output,
     lwork: Size)
);

unsafe fn sytrf<T: Scalar, I: Integer, const HERMITIAN: bool>(
    computation: &mut Computation,
    uplo: Flag,
    n: i64,
    a: *mut T,
    lda: i64,
    ipiv: *mut I,
    work: *mut T,
    lwork: i64,
) -> Outcome<usize> {
    let (triangle, n) = (valid(uplo.triangle(), 1)?, size(n, 2)?);
    // SAFETY: the caller's promise.
    unsafe {
        let a = output(a, [n, n], lda, 4)?;
        if answers_query(n, work, lwork, 7)? {
            return Ok(0);
        }
        factor_and_solve::<T, I, HERMITIAN>(computation, a, triangle, ipiv, None)
    }
}

symmetric_and_hermitian!(sytrs, hetrs, [n nrhs],
    (uplo: Letter, n: Size, nrhs: Size, a: Input, lda: Size, ipiv: ByValue<*const Integer>,
     b: Output, ldb: Size)
);

unsafe fn sytrs<T: Scalar, I: Integer, const HERMITIAN: bool>(
    computation: &mut Computation,
    uplo: Flag,
    n: i64,
    nrhs: i64,
    a: *const T,
    lda: i64,
    ipiv: *const I,
    b: *mut T,
    ldb: i64,
) -> Outcome<usize> {
    let (triangle, n, nrhs) = (valid(uplo.triangle(), 1)?, size(n, 2)?, size(nrhs, 3)?);
    // SAFETY: the caller's promise.
    let (a, b) = unsafe { (input(a, [n, n], lda, 5)?, output(b, [n, nrhs], ldb, 8)?) };
    if b.is_empty() {
        return Ok(0);
    }
    // SAFETY: the caller's promise, and n is not zero.
    let (ipiv, mut records) = (unsafe { std::slice::from_raw_parts(ipiv, n) }, short_zeros(n)?);
    // The reference would write outside B.
    valid(from_ipiv(|index| ipiv[index].into(), triangle, &mut records), 6)?;
    let stored = a.block.with(structure::<HERMITIAN>(triangle));
    let factors = Factors::Ldl(LdlFactors { stored, records: &records });
    computation.solve::<T>(&factors, Form::Plain, b)?;
    Ok(0)
}

symmetric_and_hermitian!(sysv, hesv, [n nrhs],
    (uplo: Letter, n: Size, nrhs: Size, a: Output, lda: Size, ipiv: ByValue<*mut Integer>,
     b: Output, ldb: Size, work: Output, lwork: Size)
);

unsafe fn sysv<T: Scalar, I: Integer, const HERMITIAN: bool>(
    computation: &mut Computation,
    uplo: Flag,
    n: i64,
    nrhs: i64,
    a: *mut T,
    lda: i64,
    ipiv: *mut I,
    b: *mut T,
    ldb: i64,
    work: *mut T,
    lwork: i64,
) -> Outcome<usize> {
    let (triangle, n, nrhs) = (valid(uplo.triangle(), 1)?, size(n, 2)?, size(nrhs, 3)?);
    // SAFETY: the caller's promise.
    unsafe {
        let (a, b) = (output(a, [n, n], lda, 5)?, output(b, [n, nrhs], ldb, 8)?);
        if answers_query(n, work, lwork, 10)? {
            return Ok(0);
        }
        factor_and_solve::<T, I, HERMITIAN>(computation, a, triangle, ipiv, Some(b))
    }
}

#[inline(always)]
fn structure<const HERMITIAN: bool>(triangle: Triangle) -> Structure {
    if HERMITIAN { Structure::Hermitian(triangle) } else { Structure::Symmetric(triangle) }
}

/// Checks `lwork`, which is at `position`, stores the best size, and tells whether that was all.
#[inline(always)]
unsafe fn answers_query<T: Scalar>(
    n: usize,
    work: *mut T,
    lwork: i64,
    position: u8,
) -> Outcome<bool> {
    // For these routines, the reference's blocks are twice as wide.
    let workspace = Workspace { least: 1, best: n.saturating_mul(2 * BLOCK) };
    require(workspace.accepts(lwork), position)?;
    // SAFETY: the caller's promise.
    unsafe { workspace.report(work) };
    Ok(lwork == QUERY)
}

/// B is left alone after a pivot that is zero or NaN.
#[inline(always)]
unsafe fn factor_and_solve<T: Scalar, I: Integer, const HERMITIAN: bool>(
    computation: &mut Computation,
    a: MatrixRef,
    triangle: Triangle,
    ipiv: *mut I,
    b: Option<MatrixRef>,
) -> Outcome<usize> {
    let mut records = short_zeros(a.rows())?;
    let factors = computation.ldl::<T>(a.into(), structure::<HERMITIAN>(triangle), &mut records)?;
    to_ipiv(factors.records, triangle, |index, value| {
        // SAFETY: the caller's promise. A cast to the narrower type keeps the sign.
        unsafe { ipiv.add(index).write(I::from_index(value as usize)) }
    });
    let bad_pivot = factors.first_single(|pivot: T| pivot.is_zero() || pivot.is_nan());
    if let (Some(b), None) = (b, bad_pivot) {
        computation.solve::<T>(&Factors::Ldl(factors), Form::Plain, b)?;
    }
    Ok(info(bad_pivot))
}
