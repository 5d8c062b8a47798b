//! `getrf`, `getrs` and `gesv`.

use hybla::internal::{Block, Factor, Job, Structure, downward_exchanges};
use hybla::{Diagonal, Scalar, Triangle};
use smallvec::{SmallVec, smallvec};

use super::{Integer, input, output};
use crate::call::{Outcome, require, size, valid};
use crate::flag::{Flag, Form};
use crate::matrix::first_on_diagonal;
use crate::small;

/// Row `i` is exchanged with row `i + distances[i]`, for each `i` in turn.
type Distances = SmallVec<[u64; 32]>;

pub(crate) unsafe fn getrf<T: Scalar, I: Integer>(
    job: &mut Job,
    m: i64,
    n: i64,
    a: *mut T,
    lda: i64,
    ipiv: *mut I,
) -> Outcome<usize> {
    let (m, n) = (size(m, 1)?, size(n, 2)?);
    let mut distances = Distances::new();
    // SAFETY: the caller's promise.
    unsafe { factor::<T, I>(job, output(a, [m, n], lda, 4)?, &mut distances, ipiv) }
}

pub(crate) unsafe fn getrs<T: Scalar, I: Integer>(
    job: &mut Job,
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
    // The reference would write outside B.
    require(ipiv.iter().all(|&other| (1..=n as i64).contains(&other.into())), 6)?;
    let exchanges = ipiv.iter().map(|&other| other.into() as usize - 1).enumerate();
    // Filled where it lies, since moving it would take a tiny call's time.
    let mut distances = Distances::new();
    match form.transposes() {
        false if exchanges.clone().all(|(row, other)| other >= row) => {
            distances.extend(exchanges.map(|(row, other)| (other - row) as u64));
        }
        false => distances.extend(downward_exchanges(n, exchanges)?),
        true => distances.extend(downward_exchanges(n, exchanges.rev())?),
    }
    solve::<T>(job, form, a, &distances, b).map(|()| 0)
}

pub(crate) unsafe fn gesv<T: Scalar, I: Integer>(
    job: &mut Job,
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
    let mut distances = Distances::new();
    // SAFETY: the caller's promise.
    let info = unsafe { factor::<T, I>(job, a, &mut distances, ipiv) }?;
    if info == 0 && !b.is_empty() {
        solve::<T>(job, Form::Plain, a.read_only(), &distances, b)?;
    }
    Ok(info)
}

/// # Safety
///
/// `ipiv` must have room for min(m, n) integers.
unsafe fn factor<T: Scalar, I: Integer>(
    job: &mut Job,
    a: Block,
    distances: &mut Distances,
    ipiv: *mut I,
) -> Outcome<usize> {
    *distances = smallvec![0; a.rows().min(a.cols())];
    small::lu_factor::<T>(job, a, distances)?;
    for (row, &distance) in distances.iter().enumerate() {
        // SAFETY: the caller's promise.
        unsafe { ipiv.add(row).write(I::from_index(row + distance as usize + 1)) };
    }
    Ok(first_on_diagonal(&a, |pivot: T| pivot.is_zero()))
}

/// `distances` apply P for a plain system, and Pᵀ for the others.
fn solve<T: Scalar>(job: &mut Job, form: Form, a: Block, distances: &[u64], b: Block) -> Outcome {
    let inverse = |triangle, diagonal| Factor::Triangular {
        a: form.of(a.with(Structure::Triangular(triangle, diagonal))),
        inverted: true,
    };
    // Each is built in its place in the list, since moving them would take a tiny call's time.
    let l = || inverse(Triangle::Lower, Diagonal::Unit);
    let u = || inverse(Triangle::Upper, Diagonal::NonUnit);
    let forward = Block::of_columns(distances, [distances.len(), 1]);
    // It is never inverted, so it needs no exchanges that undo it.
    let p = || Factor::Permutation { forward, backward: forward.part(..0, ..) };
    match form.transposes() {
        false => small::solve::<T>(job, &[p(), l(), u()], b),
        true => small::solve::<T>(job, &[u(), l(), p()], b),
    }
}
