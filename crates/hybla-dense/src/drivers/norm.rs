//! A matrix's norms, from those of its columns.

use hybla_tile::{
    Block, Diagonal, Element, Norm as ColumnNorm, Order, Scalar, Structure, Triangle, unblocked,
};

use crate::tuning::{LARGEST_FROBENIUS_IN_LOOPS, LARGEST_NORM_BY_ROWS, LONGEST_IN_LOOPS};
use crate::{Computation, MatrixRef, Result};

/// A measure of a matrix's size. A complex entry counts by its modulus.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Norm {
    /// The largest modulus of an entry.
    Largest,
    /// The largest sum of moduli in a column.
    One,
    /// The largest sum of moduli in a row.
    Infinity,
    /// The root of the sum of all squared moduli.
    Frobenius,
}

impl Computation<'_> {
    /// Of A as its structure says. It is NaN if an entry is, and 0 if there is none.
    #[inline(always)]
    pub fn norm(&mut self, kind: Norm, a: MatrixRef) -> Result<f64> {
        let (is_frobenius, longest) = (kind == Norm::Frobenius, a.rows().max(a.cols()));
        let suits_loops = self.allows_direct_forms()
            && a.resident.is_none()
            && a.row_stride() == 1
            && longest <= if is_frobenius { LARGEST_FROBENIUS_IN_LOOPS } else { LONGEST_IN_LOOPS }
            && !matches!(a.structure(), Structure::Triangular(..));
        match a.element() {
            _ if a.is_empty() => Ok(0.0),
            _ if suits_loops && is_frobenius => {
                unblocked::frobenius_norm(&a).map_or_else(|| self.norm_from_columns(kind, a), Ok)
            }
            Element::F64 if suits_loops => Ok(in_loops::<f64>(kind, &a)),
            Element::F32 if suits_loops => Ok(in_loops::<f32>(kind, &a)),
            _ => self.norm_from_columns(kind, a),
        }
    }

    fn norm_from_columns(&mut self, kind: Norm, a: MatrixRef) -> Result<f64> {
        let mut lines = if a.order() == Order::ColumnMajor { a } else { a.t() };
        // One triangle has the largest entry too, unless its diagonal has parts that do not count.
        let half = match lines.structure() {
            Structure::Symmetric(half) => Some(half),
            Structure::Hermitian(half) if !a.element().is_complex() => Some(half),
            _ => None,
        };
        if let (Norm::Largest, Some(half)) = (kind, half) {
            lines = lines.with(Structure::Triangular(half, Diagonal::NonUnit));
        }
        let norms = match kind {
            Norm::Largest => self.column_norms(ColumnNorm::Largest, lines),
            Norm::One => self.column_norms(ColumnNorm::Sum, a),
            Norm::Infinity => self.column_norms(ColumnNorm::Sum, a.t()),
            Norm::Frobenius => self.column_norms(ColumnNorm::Euclidean, lines),
        }?;
        let largest = largest_of(&norms);
        if kind != Norm::Frobenius || largest == 0.0 || !largest.is_finite() {
            return Ok(largest);
        }
        Ok(largest * norms.iter().map(|norm| (norm / largest).powi(2)).sum::<f64>().sqrt())
    }
}

/// For a general or symmetric matrix with contiguous columns of real numbers.
fn in_loops<T: Scalar>(kind: Norm, a: &Block) -> f64 {
    let (size, triangle) = (|entry: &T| entry.to_coefficient().re.abs(), a.structure().triangle());
    // The first stored row of each column, and its stored entries.
    let columns = (0..a.cols()).map(|col| {
        let rows = match triangle {
            None => 0..a.rows(),
            Some(Triangle::Lower) => col..a.rows(),
            Some(Triangle::Upper) => 0..col + 1,
        };
        let offset = col as isize * a.col_stride() + rows.start as isize;
        // SAFETY: they lie next to each other in the block, and nothing writes them meanwhile.
        (rows.start, unsafe {
            std::slice::from_raw_parts(a.start().cast::<T>().offset(offset), rows.len())
        })
    });
    match (kind, triangle) {
        (Norm::Largest, _) => largest_among(columns.flat_map(|(_, column)| column).map(size)),
        (Norm::One, None) => {
            largest_among(columns.map(|(_, column)| column.iter().map(size).sum()))
        }
        // Reading each entry twice is quicker than keeping the sums of so few rows.
        (_, Some(triangle)) if a.rows() <= LARGEST_NORM_BY_ROWS => {
            let lower = if triangle == Triangle::Lower { *a } else { a.t() };
            let at = |row: usize, col: usize| {
                let offset = row as isize * lower.row_stride() + col as isize * lower.col_stride();
                // SAFETY: the entry is in the stored triangle.
                size(unsafe { &*lower.start().cast::<T>().offset(offset) })
            };
            let sum = |row: usize| (0..a.cols()).map(|col| at(row.max(col), row.min(col))).sum();
            largest_among((0..a.rows()).map(sum))
        }
        _ => {
            let sums = &mut [0.0; LONGEST_IN_LOOPS];
            for (col, (top, column)) in columns.enumerate() {
                let (before, mut total) = (sums[col], 0.0);
                for (sum, entry) in sums[top..].iter_mut().zip(column) {
                    (*sum, total) = (*sum + size(entry), total + size(entry));
                }
                // The column is also a part of its row, in which the diagonal counts once.
                if triangle.is_some() {
                    sums[col] = before + total;
                }
            }
            largest_of(&sums[..a.rows()])
        }
    }
}

/// Unlike `f64::max` it keeps a NaN, whose bits come after those of every norm.
fn largest_among(norms: impl Iterator<Item = f64>) -> f64 {
    f64::from_bits(norms.fold(0, |most, norm| norm.to_bits().max(most)))
}

pub(crate) fn largest_of(norms: &[f64]) -> f64 {
    largest_among(norms.iter().copied())
}
