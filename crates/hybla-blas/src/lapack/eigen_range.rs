//! `syevr` and `heevr`, which find a range of eigenvalues. No `abstol` makes them less accurate.

use std::ops::Range;

use hybla::Scalar;
use hybla_dense::{Computation, MatrixRef};
use hybla_tile::Structure;

use super::eigen::wants_vectors;
use super::spectrum::{not_finite, store};
use super::workspace::{Arrays, Needs, Workspace};
use super::{Integer, input, output};
use crate::call::{Outcome, require, size, valid};
use crate::flag::Flag;

precisions!(lapack [s d] syevr {
    |c, jobz, range, uplo, n, a, lda, vl, vu, il, iu, _: *const Real, m, w, z, ldz, isuppz,
     work, lwork, iwork, liwork| {
        let bounds = Bounds { values: [vl, vu], indices: [il, iu] };
        let arrays = Arrays((work, lwork), None, (iwork, liwork));
        syevr::<T, Integer>(c, [jobz, range, uplo], n, a, lda, bounds, m, w, z, ldz, isuppz, arrays)
    }, [n],
    (jobz: Letter, range: Letter, uplo: Letter, n: Size, a: Input, lda: Size,
     vl: ByValue<*const Real>, vu: ByValue<*const Real>, il: ByValue<*const Integer>,
     iu: ByValue<*const Integer>, abstol: ByValue<*const Real>, m: ByValue<*mut Integer>,
     w: ByValue<*mut Real>, z: Output, ldz: Size, isuppz: ByValue<*mut Integer>,
     work: Output, lwork: Size, iwork: ByValue<*mut Integer>, liwork: Size)
});

precisions!(lapack [c z] heevr {
    |c, jobz, range, uplo, n, a, lda, vl, vu, il, iu, _: *const Real, m, w, z, ldz, isuppz,
     work, lwork, rwork, lrwork, iwork, liwork| {
        let bounds = Bounds { values: [vl, vu], indices: [il, iu] };
        let arrays = Arrays((work, lwork), Some((rwork, lrwork)), (iwork, liwork));
        syevr::<T, Integer>(c, [jobz, range, uplo], n, a, lda, bounds, m, w, z, ldz, isuppz, arrays)
    }, [n],
    (jobz: Letter, range: Letter, uplo: Letter, n: Size, a: Input, lda: Size,
     vl: ByValue<*const Real>, vu: ByValue<*const Real>, il: ByValue<*const Integer>,
     iu: ByValue<*const Integer>, abstol: ByValue<*const Real>, m: ByValue<*mut Integer>,
     w: ByValue<*mut Real>, z: Output, ldz: Size, isuppz: ByValue<*mut Integer>,
     work: Output, lwork: Size, rwork: ByValue<*mut Real>, lrwork: Size,
     iwork: ByValue<*mut Integer>, liwork: Size)
});

/// Only the pair that `range` names may be read.
struct Bounds<T: Scalar, I> {
    values: [*const T::Real; 2],
    indices: [*const I; 2],
}

enum Selection {
    Indices(Range<usize>),
    /// Those above the first, up to and with the second.
    Values([f64; 2]),
}

impl<T: Scalar, I: Integer> Bounds<T, I> {
    unsafe fn selection(&self, range: Flag, n: usize) -> Outcome<Selection> {
        match range {
            Flag::Letter(b'V') => {
                // SAFETY: the caller's promise.
                let bounds = self.values.map(|bound| T::from_real(unsafe { bound.read() }));
                let [low, high] = bounds.map(|bound| bound.to_coefficient().re);
                require(n == 0 || low < high, 8).map(|()| Selection::Values([low, high]))
            }
            Flag::Letter(b'I') => {
                // SAFETY: the caller's promise.
                let [first, last]: [i64; 2] = self.indices.map(|at| unsafe { at.read() }.into());
                require((1..=n.max(1) as i64).contains(&first), 9)?;
                require((first.min(n as i64)..=n as i64).contains(&last), 10)?;
                Ok(Selection::Indices(first as usize - 1..last as usize))
            }
            _ => Ok(Selection::Indices(0..n)),
        }
    }
}

impl Selection {
    /// Values are compared as the caller gets them, so that none lies outside the bounds.
    fn among<T: Scalar>(&self, values: &[f64]) -> Range<usize> {
        let rounded = |value: f64| T::from_coefficient(value.into()).to_coefficient().re;
        let up_to = |bound| values.partition_point(|&value| rounded(value) <= bound);
        match *self {
            Self::Indices(ref indices) => indices.clone(),
            Self::Values([low, high]) => up_to(low)..up_to(high),
        }
    }
}

unsafe fn syevr<T: Scalar, I: Integer>(
    computation: &mut Computation,
    [jobz, range, uplo]: [Flag; 3],
    n: i64,
    a: *const T,
    lda: i64,
    bounds: Bounds<T, I>,
    m: *mut I,
    w: *mut T::Real,
    z: *mut T,
    ldz: i64,
    isuppz: *mut I,
    arrays: Arrays<T, I>,
) -> Outcome<usize> {
    let has_vectors = valid(wants_vectors(jobz), 1)?;
    require(matches!(range, Flag::Letter(b'A' | b'V' | b'I')), 2)?;
    let (triangle, n) = (valid(uplo.triangle(), 3)?, size(n, 4)?);
    // SAFETY: the caller's promise, which covers as many columns of Z as there are values in the range.
    unsafe {
        let a = input(a, [n, n], lda, 6)?.with(Structure::Hermitian(triangle));
        let selection = bounds.selection(range, n)?;
        let columns = |count| output(z, [if has_vectors { n } else { 0 }, count], ldz, 15);
        columns(0)?;
        if arrays.negotiate(needs::<T>(n), 18)? {
            return Ok(0);
        }

        let report = |values: &[f64]| {
            let chosen = selection.among::<T>(values);
            m.write(I::from_index(chosen.len()));
            store::<T>(values[chosen.clone()].iter().copied(), w);
            chosen
        };
        if has_vectors {
            if let Some(system) = computation.eigensystem::<T>(a)? {
                let chosen = report(system.values());
                let vectors = columns(chosen.len())?;
                computation.eigenvectors::<T>(system, chosen.start, vectors)?;
                // Callers such as SciPy give it no room in other cases.
                if matches!(selection, Selection::Indices(_)) && chosen.len() == n {
                    store_supports::<T, I>(vectors, isuppz);
                }
                return Ok(0);
            }
        } else if let Some(values) = computation.eigenvalues::<T>(a)? {
            report(&values);
            return Ok(0);
        }
        // Such a call is not passed on to a running program's own LAPACK, where it may never end.
        // No value is in any range of values.
        let count = selection.among::<T>(&[]).len();
        m.write(I::from_index(count));
        not_finite::<T>(computation, (w, count), &[Some(columns(count)?)])
    }
}

/// What the reference takes.
fn needs<T: Scalar>(n: usize) -> Needs {
    let n = Workspace::order(n);
    let work = Workspace::exactly(if T::ELEMENT.is_complex() { 2 * n } else { 26 * n });
    Needs { work, reals: 24 * n, integers: 10 * n }
}

/// Each vector's first and last row that is not zero, counted from 1.
unsafe fn store_supports<T: Scalar, I: Integer>(vectors: MatrixRef, isuppz: *mut I) {
    for (col, vector) in vectors.view::<T>().columns().into_iter().enumerate() {
        let mut rows = (0..vector.len()).filter(|&row| !vector[row].is_zero());
        let first = rows.next().unwrap_or(0);
        let support = [first, rows.next_back().unwrap_or(first)].map(|row| I::from_index(row + 1));
        // SAFETY: the caller's promise.
        unsafe { isuppz.cast::<[I; 2]>().add(col).write(support) };
    }
}
