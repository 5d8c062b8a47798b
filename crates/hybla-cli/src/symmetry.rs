//! Whether a dense matrix is symmetric but for rounding.

use hybla::Scalar;
use hybla::ndarray::{Array1, Array2};

/// A band of this many rows, and its mirror image, are both read by whole cache lines.
const BAND: usize = 32;
const ROUNDING: f64 = 100.0 * f64::EPSILON;

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
pub enum Triangle {
    Lower,
    Upper,
}

pub fn size<T: Scalar>(entry: T) -> f64 {
    entry.to_coefficient().l1_norm()
}

/// Whether `entry` and `other` differ by more than the rounding of it or of a number like `scale`.
pub fn differ<T: Scalar>(entry: T, other: T, scale: f64) -> bool {
    size(entry - other) > ROUNDING * size(entry).max(scale).min(f64::MAX)
}

/// An entry of the lower triangle that differs from the `image` of the one opposite. Rounding is
/// relative to the geometric mean of its row's and its column's `scales`.
pub fn find_asymmetry<T: Scalar>(
    a: &Array2<T>,
    image: impl Fn(T) -> T,
    scales: &Array1<f64>,
) -> Option<(usize, usize)> {
    let (n, roots) = (a.nrows(), scales.sqrt());
    let differs = |&(row, col): &(usize, usize)| {
        differ(a[[row, col]], image(a[[col, row]]), roots[row] * roots[col])
    };
    (0..n).step_by(BAND).find_map(|top| {
        let bottom = n.min(top + BAND);
        (0..bottom).flat_map(|col| (top.max(col)..bottom).map(move |row| (row, col))).find(differs)
    })
}
