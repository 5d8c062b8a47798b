//! `syev`, `syevd`, `sygvd` and their Hermitian forms, which find all eigenvalues.

use hybla::{Scalar, Triangle};
use hybla_dense::drivers::Pencil;
use hybla_dense::{Computation, MatrixRef};
use hybla_tile::Structure;

use super::spectrum::{not_finite, store};
use super::workspace::{Arrays, BLOCK, Needs, QUERY, Workspace};
use super::{Integer, output};
use crate::call::{Outcome, require, size, valid};
use crate::flag::Flag;
use crate::rebound::pass_on_unless_finite;

precisions!(lapack [s d] syev {
    syev::<T>, [n],
    (jobz: Letter, uplo: Letter, n: Size, a: Output, lda: Size, w: ByValue<*mut Real>,
     work: Output, lwork: Size)
});

precisions!(lapack [c z] heev {
    |c, jobz, uplo, n, a, lda, w, work, lwork, _: *mut Real| {
        syev::<T>(c, jobz, uplo, n, a, lda, w, work, lwork)
    }, [n],
    (jobz: Letter, uplo: Letter, n: Size, a: Output, lda: Size, w: ByValue<*mut Real>,
     work: Output, lwork: Size, rwork: ByValue<*mut Real>)
});

unsafe fn syev<T: Scalar>(
    computation: &mut Computation,
    jobz: Flag,
    uplo: Flag,
    n: i64,
    a: *mut T,
    lda: i64,
    w: *mut T::Real,
    work: *mut T,
    lwork: i64,
) -> Outcome<usize> {
    let (has_vectors, triangle) = (valid(wants_vectors(jobz), 1)?, valid(uplo.triangle(), 2)?);
    let n = size(n, 3)?;
    // SAFETY: the caller's promise.
    let a = unsafe { output(a, [n, n], lda, 5) }?;
    let with_block = |width| n.saturating_mul(width + if T::ELEMENT.is_complex() { 1 } else { 2 });
    let workspace = Workspace { least: with_block(1).saturating_sub(1), best: with_block(BLOCK) };
    // SAFETY: the caller's promise.
    unsafe { workspace.report(work) };
    require(workspace.accepts(lwork), 8)?;
    if lwork == QUERY {
        return Ok(0);
    }
    pass_on_unless_finite(computation, a.with(Structure::Hermitian(triangle)))?;
    // SAFETY: the caller's promise.
    unsafe { decompose::<T>(computation, a, triangle, w, has_vectors.then_some(a)) }
}

precisions!(lapack [s d] syevd {
    |c, jobz, uplo, n, a, lda, w, work, lwork, iwork, liwork| {
        let arrays = Arrays((work, lwork), None, (iwork, liwork));
        syevd::<T, Integer>(c, jobz, uplo, n, a, lda, w, arrays)
    }, [n],
    (jobz: Letter, uplo: Letter, n: Size, a: Output, lda: Size, w: ByValue<*mut Real>,
     work: Output, lwork: Size, iwork: ByValue<*mut Integer>, liwork: Size)
});

precisions!(lapack [c z] heevd {
    |c, jobz, uplo, n, a, lda, w, work, lwork, rwork, lrwork, iwork, liwork| {
        let arrays = Arrays((work, lwork), Some((rwork, lrwork)), (iwork, liwork));
        syevd::<T, Integer>(c, jobz, uplo, n, a, lda, w, arrays)
    }, [n],
    (jobz: Letter, uplo: Letter, n: Size, a: Output, lda: Size, w: ByValue<*mut Real>,
     work: Output, lwork: Size, rwork: ByValue<*mut Real>, lrwork: Size,
     iwork: ByValue<*mut Integer>, liwork: Size)
});

unsafe fn syevd<T: Scalar, I: Integer>(
    computation: &mut Computation,
    jobz: Flag,
    uplo: Flag,
    n: i64,
    a: *mut T,
    lda: i64,
    w: *mut T::Real,
    arrays: Arrays<T, I>,
) -> Outcome<usize> {
    let (has_vectors, triangle) = (valid(wants_vectors(jobz), 1)?, valid(uplo.triangle(), 2)?);
    let n = size(n, 3)?;
    // SAFETY: the caller's promise.
    unsafe {
        let a = output(a, [n, n], lda, 5)?;
        if arrays.negotiate(needs_to_divide::<T>(n, has_vectors), 8)? {
            return Ok(0);
        }
        pass_on_unless_finite(computation, a.with(Structure::Hermitian(triangle)))?;
        decompose::<T>(computation, a, triangle, w, has_vectors.then_some(a))
    }
}

precisions!(lapack [s d] sygvd {
    |c, itype, jobz, uplo, n, a, lda, b, ldb, w, work, lwork, iwork, liwork| {
        let arrays = Arrays((work, lwork), None, (iwork, liwork));
        sygvd::<T, Integer>(c, itype, jobz, uplo, n, a, lda, b, ldb, w, arrays)
    }, [n],
    (itype: Size, jobz: Letter, uplo: Letter, n: Size, a: Output, lda: Size, b: Output, ldb: Size,
     w: ByValue<*mut Real>, work: Output, lwork: Size, iwork: ByValue<*mut Integer>, liwork: Size)
});

precisions!(lapack [c z] hegvd {
    |c, itype, jobz, uplo, n, a, lda, b, ldb, w, work, lwork, rwork, lrwork, iwork, liwork| {
        let arrays = Arrays((work, lwork), Some((rwork, lrwork)), (iwork, liwork));
        sygvd::<T, Integer>(c, itype, jobz, uplo, n, a, lda, b, ldb, w, arrays)
    }, [n],
    (itype: Size, jobz: Letter, uplo: Letter, n: Size, a: Output, lda: Size, b: Output, ldb: Size,
     w: ByValue<*mut Real>, work: Output, lwork: Size, rwork: ByValue<*mut Real>, lrwork: Size,
     iwork: ByValue<*mut Integer>, liwork: Size)
});

unsafe fn sygvd<T: Scalar, I: Integer>(
    computation: &mut Computation,
    itype: i64,
    jobz: Flag,
    uplo: Flag,
    n: i64,
    a: *mut T,
    lda: i64,
    b: *mut T,
    ldb: i64,
    w: *mut T::Real,
    arrays: Arrays<T, I>,
) -> Outcome<usize> {
    require((1..=3).contains(&itype), 1)?;
    let kind = [Pencil::AxBx, Pencil::ABx, Pencil::BAx][itype as usize - 1];
    let (has_vectors, triangle) = (valid(wants_vectors(jobz), 2)?, valid(uplo.triangle(), 3)?);
    let n = size(n, 4)?;
    // SAFETY: the caller's promise.
    let (a, b) = unsafe { (output(a, [n, n], lda, 6)?, output(b, [n, n], ldb, 8)?) };
    // SAFETY: the caller's promise.
    if unsafe { arrays.negotiate(needs_to_divide::<T>(n, has_vectors), 11) }? || n == 0 {
        return Ok(0);
    }
    for matrix in [a, b] {
        pass_on_unless_finite(computation, matrix.with(Structure::Hermitian(triangle)))?;
    }
    let bad_pivot = computation.cholesky::<T>(b.into(), triangle)?;
    // An infinite pivot would only put zeros in the reduced matrix.
    if let Some(index) = bad_pivot.or_else(|| b.first_on_diagonal(|pivot: T| !pivot.is_finite())) {
        return Ok(n + index + 1);
    }
    let reduced = computation.reduce_generalized::<T>(kind, a, b, triangle)?;
    let vectors = has_vectors.then_some(a);
    // SAFETY: the caller's promise.
    let info = unsafe { decompose::<T>(computation, reduced.get(), Triangle::Lower, w, vectors) }?;
    if has_vectors && info == 0 {
        computation.restore_generalized::<T>(kind, b, triangle, a)?;
    }
    Ok(info)
}

pub(super) fn wants_vectors(jobz: Flag) -> Option<bool> {
    match jobz {
        Flag::Letter(b'V') => Some(true),
        Flag::Letter(b'N') => Some(false),
        _ => None,
    }
}

/// What the reference's divide and conquer takes.
#[inline]
fn needs_to_divide<T: Scalar>(n: usize, has_vectors: bool) -> Needs {
    let n = Workspace::order(n);
    let [real, complex, reals, integers] = match has_vectors {
        _ if n <= 1 => [1; 4],
        true => [1 + 6 * n + 2 * n * n, 2 * n + n * n, 1 + 5 * n + 2 * n * n, 3 + 5 * n],
        false => [2 * n + 1, n + 1, n, 1],
    };
    let work = Workspace::exactly(if T::ELEMENT.is_complex() { complex } else { real });
    Needs { work, reals, integers }
}

/// `w` must have room for all eigenvalues.
unsafe fn decompose<T: Scalar>(
    computation: &mut Computation,
    a: MatrixRef,
    triangle: Triangle,
    w: *mut T::Real,
    vectors: Option<MatrixRef>,
) -> Outcome<usize> {
    let a = a.read_only().with(Structure::Hermitian(triangle));
    if let Some(vectors) = vectors {
        if let Some(system) = computation.eigensystem::<T>(a)? {
            // SAFETY: the caller's promise.
            unsafe { store::<T>(system.values().iter().copied(), w) };
            computation.eigenvectors::<T>(system, 0, vectors)?;
            return Ok(0);
        }
    } else if let Some(values) = computation.eigenvalues::<T>(a)? {
        // SAFETY: the caller's promise.
        unsafe { store::<T>(values, w) };
        return Ok(0);
    }
    // SAFETY: the caller's promise.
    unsafe { not_finite::<T>(computation, (w, a.rows()), &[vectors]) }
}
