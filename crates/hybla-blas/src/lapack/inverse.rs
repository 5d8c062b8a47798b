//! `trtrs`, and the inverses `trtri`, `getri` and `potri` with `lauum`.

use hybla::{Diagonal, Scalar};
use hybla_dense::lu::downward_exchanges;
use hybla_dense::{Computation, MatrixRef};
use hybla_tile::{Block, Structure};

use super::lu::exchanges_of;
use super::workspace::{QUERY, Workspace};
use super::{Integer, info, input, output};
use crate::call::{Outcome, require, size, valid};
use crate::flag::Flag;

/// The reference's block size for `getri`.
const BLOCK: usize = 64;

precisions!(lapack [s d c z] trtrs {
    trtrs::<T>, [n nrhs],
    (uplo: Letter, trans: Letter, diag: Letter, n: Size, nrhs: Size, a: Input, lda: Size,
     b: Output, ldb: Size)
});

unsafe fn trtrs<T: Scalar>(
    computation: &mut Computation,
    uplo: Flag,
    trans: Flag,
    diag: Flag,
    n: i64,
    nrhs: i64,
    a: *const T,
    lda: i64,
    b: *mut T,
    ldb: i64,
) -> Outcome<usize> {
    let (triangle, form) = (valid(uplo.triangle(), 1)?, valid(trans.form(), 2)?);
    let (diagonal, n, nrhs) = (valid(diag.diagonal(), 3)?, size(n, 4)?, size(nrhs, 5)?);
    // SAFETY: the caller's promise.
    let (a, b) = unsafe { (input(a, [n, n], lda, 7)?, output(b, [n, nrhs], ldb, 9)?) };
    let a = form.of(a.with(Structure::Triangular(triangle, diagonal)));
    Ok(info(computation.solve_triangular::<T>(a, b)?))
}

precisions!(lapack [s d c z] trtri {
    trtri::<T>, [n],
    (uplo: Letter, diag: Letter, n: Size, a: Output, lda: Size)
});

unsafe fn trtri<T: Scalar>(
    computation: &mut Computation,
    uplo: Flag,
    diag: Flag,
    n: i64,
    a: *mut T,
    lda: i64,
) -> Outcome<usize> {
    let structure = Structure::Triangular(valid(uplo.triangle(), 1)?, valid(diag.diagonal(), 2)?);
    // SAFETY: the caller's promise.
    let a = unsafe { output(a, [size(n, 3)?; 2], lda, 5) }?;
    Ok(info(computation.invert_triangular::<T>(a.with(structure))?))
}

precisions!(lapack [s d c z] getri {
    getri::<T, Integer>, [n],
    (n: Size, a: Output, lda: Size, ipiv: ByValue<*const Integer>, work: Output, lwork: Size)
});

unsafe fn getri<T: Scalar, I: Integer>(
    computation: &mut Computation,
    n: i64,
    a: *mut T,
    lda: i64,
    ipiv: *const I,
    work: *mut T,
    lwork: i64,
) -> Outcome<usize> {
    let n = size(n, 1)?;
    // SAFETY: the caller's promise.
    let a = unsafe { output(a, [n, n], lda, 3) }?;
    let workspace = Workspace { least: n, best: n.saturating_mul(BLOCK) };
    require(workspace.accepts(lwork), 6)?;
    // SAFETY: the caller's promise.
    unsafe { workspace.report(work) };
    if lwork == QUERY || n == 0 {
        return Ok(0);
    }
    // SAFETY: the caller's promise. The reference does not look at the last one either.
    let ipiv = unsafe { std::slice::from_raw_parts(ipiv, n - 1) };
    let backward = downward_exchanges(n, exchanges_of(ipiv, n, 4)?.rev())?;
    Ok(info(computation.invert_from_lu::<T>(a, Block::of_columns(&backward, [n, 1]))?))
}

precisions!(lapack [s d c z] potri {
    potri::<T>, [n],
    (uplo: Letter, n: Size, a: Output, lda: Size)
});

unsafe fn potri<T: Scalar>(
    computation: &mut Computation,
    uplo: Flag,
    n: i64,
    a: *mut T,
    lda: i64,
) -> Outcome<usize> {
    // SAFETY: the caller's promise.
    Ok(info(computation.invert_from_cholesky::<T>(unsafe { factor(uplo, n, a, lda) }?)?))
}

precisions!(lapack [s d c z] lauum {
    lauum::<T>, [n],
    (uplo: Letter, n: Size, a: Output, lda: Size)
});

unsafe fn lauum<T: Scalar>(
    computation: &mut Computation,
    uplo: Flag,
    n: i64,
    a: *mut T,
    lda: i64,
) -> Outcome<usize> {
    // SAFETY: the caller's promise.
    computation.gram_of_triangle::<T>(unsafe { factor(uplo, n, a, lda) }?)?;
    Ok(0)
}

/// The triangle that `potri` and `lauum` overwrite.
#[inline]
unsafe fn factor<'a, T: Scalar>(uplo: Flag, n: i64, a: *mut T, lda: i64) -> Outcome<MatrixRef<'a>> {
    let structure = Structure::Triangular(valid(uplo.triangle(), 1)?, Diagonal::NonUnit);
    // SAFETY: the caller's promise.
    Ok(unsafe { output(a, [size(n, 2)?; 2], lda, 4) }?.with(structure))
}
