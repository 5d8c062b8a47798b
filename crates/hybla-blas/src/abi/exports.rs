//! Every exported routine: its precisions, its implementation, the sizes to log, and its arguments.
//!
//! CBLAS puts the layout before them, and LAPACK puts `info` after them.

use std::ffi::c_int;

use hybla::internal::Stored;
use hybla::num_complex::{Complex32, Complex64};

use super::xerbla::{report_to_cblas, report_to_fortran};
use super::{ByReference, ByValue, PlainReference, PlainValue, width};
use crate::flag::Flag;
use crate::{call, lapack, level3};

precisions!(blas [s d c z] gemm {
    level3::gemm::<T>, [m n k],
    (transa: Letter, transb: Letter, m: Size, n: Size, k: Size, alpha: Factor, a: Input, lda: Size,
     b: Input, ldb: Size, beta: Factor, c: Output, ldc: Size)
});

precisions!(blas [s d c z] symm {
    level3::symmetric_product::<T, false>, [m n],
    (side: Letter, uplo: Letter, m: Size, n: Size, alpha: Factor, a: Input, lda: Size, b: Input,
     ldb: Size, beta: Factor, c: Output, ldc: Size)
});

precisions!(blas [c z] hemm {
    level3::symmetric_product::<T, true>, [m n],
    (side: Letter, uplo: Letter, m: Size, n: Size, alpha: Factor, a: Input, lda: Size, b: Input,
     ldb: Size, beta: Factor, c: Output, ldc: Size)
});

precisions!(blas [s d c z] syrk {
    level3::rank_k_update::<T, T, false>, [n k],
    (uplo: Letter, trans: Letter, n: Size, k: Size, alpha: Factor, a: Input, lda: Size,
     beta: Factor, c: Output, ldc: Size)
});

precisions!(blas [c z] herk {
    level3::rank_k_update::<T, Real, true>, [n k],
    (uplo: Letter, trans: Letter, n: Size, k: Size, alpha: RealFactor, a: Input, lda: Size,
     beta: RealFactor, c: Output, ldc: Size)
});

precisions!(blas [s d c z] syr2k {
    level3::rank_2k_update::<T, T, false>, [n k],
    (uplo: Letter, trans: Letter, n: Size, k: Size, alpha: Factor, a: Input, lda: Size, b: Input,
     ldb: Size, beta: Factor, c: Output, ldc: Size)
});

precisions!(blas [c z] her2k {
    level3::rank_2k_update::<T, Real, true>, [n k],
    (uplo: Letter, trans: Letter, n: Size, k: Size, alpha: Factor, a: Input, lda: Size, b: Input,
     ldb: Size, beta: RealFactor, c: Output, ldc: Size)
});

precisions!(blas [s d c z] trmm {
    level3::triangular::<T, false>, [m n],
    (side: Letter, uplo: Letter, transa: Letter, diag: Letter, m: Size, n: Size, alpha: Factor,
     a: Input, lda: Size, b: Output, ldb: Size)
});

precisions!(blas [s d c z] trsm {
    level3::triangular::<T, true>, [m n],
    (side: Letter, uplo: Letter, transa: Letter, diag: Letter, m: Size, n: Size, alpha: Factor,
     a: Input, lda: Size, b: Output, ldb: Size)
});

precisions!(lapack [s d c z] getrf {
    lapack::getrf::<T, Integer>, [m n],
    (m: Size, n: Size, a: Output, lda: Size, ipiv: ByValue<*mut Integer>)
});

precisions!(lapack [s d c z] getrs {
    lapack::getrs::<T, Integer>, [n nrhs],
    (trans: Letter, n: Size, nrhs: Size, a: Input, lda: Size, ipiv: ByValue<*const Integer>,
     b: Output, ldb: Size)
});

precisions!(lapack [s d c z] gesv {
    lapack::gesv::<T, Integer>, [n nrhs],
    (n: Size, nrhs: Size, a: Output, lda: Size, ipiv: ByValue<*mut Integer>, b: Output, ldb: Size)
});

precisions!(lapack [s d c z] potrf {
    lapack::potrf::<T>, [n],
    (uplo: Letter, n: Size, a: Output, lda: Size)
});

precisions!(lapack [s d c z] potrs {
    lapack::potrs::<T>, [n nrhs],
    (uplo: Letter, n: Size, nrhs: Size, a: Input, lda: Size, b: Output, ldb: Size)
});

precisions!(lapack [s d c z] posv {
    lapack::posv::<T>, [n nrhs],
    (uplo: Letter, n: Size, nrhs: Size, a: Output, lda: Size, b: Output, ldb: Size)
});

precisions!(lapack [s d c z] geqrf {
    lapack::geqrf::<T>, [m n],
    (m: Size, n: Size, a: Output, lda: Size, tau: Output, work: Output, lwork: Size)
});

precisions!(lapack [s d] ormqr {
    lapack::multiply_by_q::<T>, [m n k],
    (side: Letter, trans: Letter, m: Size, n: Size, k: Size, a: Input, lda: Size, tau: Input,
     c: Output, ldc: Size, work: Output, lwork: Size)
});

precisions!(lapack [c z] unmqr {
    lapack::multiply_by_q::<T>, [m n k],
    (side: Letter, trans: Letter, m: Size, n: Size, k: Size, a: Input, lda: Size, tau: Input,
     c: Output, ldc: Size, work: Output, lwork: Size)
});

precisions!(lapack [s d c z] gels {
    lapack::gels::<T>, [m n nrhs],
    (trans: Letter, m: Size, n: Size, nrhs: Size, a: Output, lda: Size, b: Output, ldb: Size,
     work: Output, lwork: Size)
});
