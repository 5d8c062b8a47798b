//! Matrix-vector products and norms, on all cores and in the matrix's own order.

use std::ops::{Add, Range};
use std::sync::LazyLock;

use hybla_tile::{Block, Buffer, Order, Scalar, spans};
use ndarray::{ArrayRef2, ArrayView1, s};
use num_complex::Complex64;
use rayon::prelude::*;

use crate::ENTRIES_PER_JOB;

/// Shorter pieces of a column would spend their time on cache misses.
const FEWEST_ROWS_OF_A_COLUMN: usize = 128;
/// A check of a solution takes this many rows at a time, so that it allocates nothing large.
const BAND_ROWS: usize = 1 << 14;

/// Whether rayon's threads have room for their stacks and heaps. It panics if they cannot start.
static MAY_START_THREADS: LazyLock<bool> = LazyLock::new(|| {
    const BYTES_PER_THREAD: usize = 72 << 20;
    let threads = std::thread::available_parallelism().map_or(1, usize::from);
    // A system may refuse in one piece what it grants in several.
    let pieces = (0..threads).map(|_| Buffer::<u64>::mapped(BYTES_PER_THREAD / size_of::<u64>()));
    pieces.collect::<Option<Vec<_>>>().is_some()
});

/// The entries of a matrix that count.
#[derive(Clone, Copy)]
pub enum Part {
    All,
    Upper,
    StrictlyUpper,
    Lower,
    StrictlyLower,
}

impl Part {
    pub fn contains(self, row: usize, col: usize) -> bool {
        !self.rows_in_col(col, row..row + 1).is_empty()
    }

    fn transposed(self) -> Self {
        match self {
            Self::All => Self::All,
            Self::Upper => Self::Lower,
            Self::StrictlyUpper => Self::StrictlyLower,
            Self::Lower => Self::Upper,
            Self::StrictlyLower => Self::StrictlyUpper,
        }
    }

    fn rows_in_col(self, col: usize, rows: Range<usize>) -> Range<usize> {
        let clamped = |row: usize| row.clamp(rows.start, rows.end);
        match self {
            Self::All => rows,
            Self::Upper => rows.start..clamped(col + 1),
            Self::StrictlyUpper => rows.start..clamped(col),
            Self::Lower => clamped(col)..rows.end,
            Self::StrictlyLower => clamped(col + 1)..rows.end,
        }
    }
}

/// For each row, the sum of `term(entry, column)`.
pub(super) fn row_sums<T: Scalar, S: Copy + Default + Send + Add<Output = S>>(
    a: &ArrayRef2<T>,
    part: Part,
    term: impl Fn(Complex64, usize) -> S + Sync,
) -> Vec<S> {
    let (order, mut sums) = (Block::of(a).order(), vec![S::default(); a.nrows()]);
    let fewest_rows = if order == Order::RowMajor { 1 } else { FEWEST_ROWS_OF_A_COLUMN };
    let add_up = |first: usize, sums: &mut [S]| {
        if order == Order::RowMajor {
            for (row, sum) in (first..).zip(sums) {
                let cols = part.transposed().rows_in_col(row, 0..a.ncols());
                let entries = a.slice(s![row, cols.clone()]);
                *sum = entries
                    .iter()
                    .zip(cols)
                    .fold(*sum, |sum, (x, col)| sum + term(x.to_coefficient(), col));
            }
        } else {
            for col in 0..a.ncols() {
                let rows = part.rows_in_col(col, first..first + sums.len());
                let mut sums = ndarray::aview_mut1(&mut sums[rows.start - first..rows.end - first]);
                sums.zip_mut_with(&a.slice(s![rows, col]), |sum, x| {
                    *sum = *sum + term(x.to_coefficient(), col)
                });
            }
        }
    };
    if !*MAY_START_THREADS {
        add_up(0, &mut sums);
        return sums;
    }
    let rows_per_job = (a.nrows().div_ceil(2 * rayon::current_num_threads()))
        .max(ENTRIES_PER_JOB / a.ncols().max(1))
        .max(fewest_rows);
    let jobs = sums.par_chunks_mut(rows_per_job).enumerate();
    jobs.for_each(|(job, sums)| add_up(job * rows_per_job, sums));
    sums
}

/// Ax − b, a band of rows at a time.
pub(crate) fn residual_bands<T: Scalar>(
    a: &ArrayRef2<T>,
    x: ArrayView1<T>,
    b: ArrayView1<T>,
) -> impl Iterator<Item = (Range<usize>, Vec<Complex64>)> {
    spans(a.nrows(), BAND_ROWS).map(move |rows| {
        let band = a.slice(s![rows.clone(), ..]);
        let mut residual = row_sums(&band, Part::All, |entry, col| entry * x[col].to_coefficient());
        residual.iter_mut().zip(rows.clone()).for_each(|(ax, row)| *ax -= b[row].to_coefficient());
        (rows, residual)
    })
}

pub(crate) fn infinity_norm<T: Scalar>(a: &ArrayRef2<T>) -> f64 {
    let bands = spans(a.nrows(), BAND_ROWS).map(|rows| a.slice(s![rows, ..]));
    largest(bands.flat_map(|band| row_sums(&band, Part::All, |entry, _| entry.norm())))
}

/// ‖x‖∞.
pub(crate) fn peak<T: Scalar>(x: ArrayView1<T>) -> f64 {
    largest(x.iter().map(|entry| entry.to_coefficient().norm()))
}

/// NaN wins, unlike in `f64::max`.
pub(crate) fn largest(values: impl IntoIterator<Item = f64>) -> f64 {
    values
        .into_iter()
        .fold(0.0, |largest, value| if value > largest || value.is_nan() { value } else { largest })
}

pub(crate) fn length(x: &[Complex64]) -> f64 {
    x.iter().map(Complex64::norm_sqr).sum::<f64>().sqrt()
}

pub(crate) fn distance(x: &[Complex64], y: &[Complex64]) -> f64 {
    assert_eq!(x.len(), y.len());
    x.iter().zip(y).map(|(x, y)| (x - y).norm_sqr()).sum::<f64>().sqrt()
}
