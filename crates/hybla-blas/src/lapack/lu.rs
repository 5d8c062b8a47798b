//! `getrf`, `getrs` and `gesv`.

use hybla::Scalar;
use hybla_dense::allocate::{Short, short_zeros};
use hybla_dense::drivers::Method;
use hybla_dense::lu::downward_exchanges;
use hybla_dense::{Computation, Factors};
use hybla_tile::Block;

use super::{Integer, info, input, output};
use crate::call::{Outcome, require, size, valid};
use crate::flag::Flag;

precisions!(lapack [s d c z] getrf {
    getrf::<T, Integer>, [m n],
    (m: Size, n: Size, a: Output, lda: Size, ipiv: ByValue<*mut Integer>)
});

unsafe fn getrf<T: Scalar, I: Integer>(
    computation: &mut Computation,
    m: i64,
    n: i64,
    a: *mut T,
    lda: i64,
    ipiv: *mut I,
) -> Outcome<usize> {
    let (m, n) = (size(m, 1)?, size(n, 2)?);
    // SAFETY: the caller's promise.
    let a = unsafe { output(a, [m, n], lda, 4) }?;
    // SAFETY: the caller's promise.
    unsafe { with_pivots(ipiv, m.min(n), |distances| computation.lu::<T>(a.into(), distances)) }
}

precisions!(lapack [s d c z] getrs {
    getrs::<T, Integer>, [n nrhs],
    (trans: Letter, n: Size, nrhs: Size, a: Input, lda: Size, ipiv: ByValue<*const Integer>,
     b: Output, ldb: Size)
});

unsafe fn getrs<T: Scalar, I: Integer>(
    computation: &mut Computation,
    trans: Flag,
    n: i64,
    nrhs: i64,
    a: *const T,
    lda: i64,
    ipiv: *const I,
    b: *mut T,
    ldb: i64,
) -> Outcome<usize> {
    let (form, n, nrhs) = (valid(trans.form(), 1)?, size(n, 2)?, size(nrhs, 3)?);
    // SAFETY: the caller's promise.
    let (a, b) = unsafe { (input(a, [n, n], lda, 5)?, output(b, [n, nrhs], ldb, 8)?) };
    if b.is_empty() {
        return Ok(0);
    }
    // SAFETY: the caller's promise, and n is not zero.
    let ipiv = unsafe { std::slice::from_raw_parts(ipiv, n) };
    let exchanges = exchanges_of(ipiv, n, 6)?;
    // Filled where it lies, since moving it would take a tiny call's time.
    let mut distances = Short::new();
    match form.transposes() {
        false if exchanges.clone().all(|(row, other)| other >= row) => {
            distances.extend(exchanges.map(|(row, other)| (other - row) as u64));
        }
        false => distances = downward_exchanges(n, exchanges)?,
        true => distances = downward_exchanges(n, exchanges.rev())?,
    }
    // This form's solve needs only the one of them.
    let exchanges = Block::of_columns(&distances, [n, 1]);
    computation.solve::<T>(
        &Factors::Lu { lu: a, forward: exchanges, backward: exchanges },
        form,
        b,
    )?;
    Ok(0)
}

precisions!(lapack [s d c z] gesv {
    gesv::<T, Integer>, [n nrhs],
    (n: Size, nrhs: Size, a: Output, lda: Size, ipiv: ByValue<*mut Integer>, b: Output, ldb: Size)
});

unsafe fn gesv<T: Scalar, I: Integer>(
    computation: &mut Computation,
    n: i64,
    nrhs: i64,
    a: *mut T,
    lda: i64,
    ipiv: *mut I,
    b: *mut T,
    ldb: i64,
) -> Outcome<usize> {
    let (n, nrhs) = (size(n, 1)?, size(nrhs, 2)?);
    // SAFETY: the caller's promise.
    let (a, b) = unsafe { (output(a, [n, n], lda, 4)?, output(b, [n, nrhs], ldb, 7)?) };
    let solve =
        |distances: &mut _| computation.factor_and_solve::<T>(a.into(), Method::Lu(distances), b);
    // SAFETY: the caller's promise.
    unsafe { with_pivots(ipiv, n, solve) }
}

/// The pairs of rows in the argument at `position`. The reference would follow a bad one out of the matrix.
#[inline(always)]
pub(super) fn exchanges_of<I: Integer>(
    ipiv: &[I],
    n: usize,
    position: u8,
) -> Outcome<impl DoubleEndedIterator<Item = (usize, usize)> + Clone> {
    require(ipiv.iter().all(|&other| (1..=n as i64).contains(&other.into())), position)?;
    Ok(ipiv.iter().map(|&other| other.into() as usize - 1).enumerate())
}

/// Stores the exchanges that `factor` makes, and gives the `info` for its zero pivot.
///
/// # Safety
///
/// `ipiv` must have room for `steps` integers.
#[inline(always)]
pub(super) unsafe fn with_pivots<I: Integer>(
    ipiv: *mut I,
    steps: usize,
    factor: impl FnOnce(&mut [u64]) -> hybla_dense::Result<Option<usize>>,
) -> Outcome<usize> {
    let mut distances = short_zeros(steps)?;
    let zero_pivot = factor(&mut distances)?;
    for (row, &distance) in distances.iter().enumerate() {
        // SAFETY: the caller's promise.
        unsafe { ipiv.add(row).write(I::from_index(row + distance as usize + 1)) };
    }
    Ok(info(zero_pivot))
}
