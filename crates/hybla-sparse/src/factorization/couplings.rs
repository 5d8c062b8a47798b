//! The entries that couple the diagonal blocks of a reducible matrix.

use std::ops::Range;

use hybla_tile::{Coefficient, Scalar};

use crate::Result;
use crate::analysis::{Analysis, Blocks, Scales};
use crate::matrix::Matrix;
use crate::support::reserve;

/// The scaled entries outside the diagonal blocks, by columns and in the tree's numbering.
///
/// The scales suit each block by itself, so these may be beyond the range of single precision.
pub(crate) struct Couplings {
    starts: Vec<usize>,
    entries: Vec<(u32, Coefficient)>,
}

impl Couplings {
    pub(crate) fn new<T: Scalar>(
        (analysis, blocks): (&Analysis, &Blocks),
        a: &Matrix<T>,
        scales: &Scales,
    ) -> Result<Self> {
        let (mut starts, mut entries) = (vec![0], Vec::new());
        reserve(&mut starts, a.order())?;
        reserve(&mut entries, blocks.couplings)?;
        for col in analysis.tree.order.iter().map(|&col| col as usize) {
            let outside = a.column(col).filter(|&(row, _)| !blocks.is_inside(row, col));
            entries.extend(outside.map(|(row, value)| {
                let value = value.to_coefficient() * scales.rows[row] * scales.cols[col];
                (analysis.row_positions()[row], value)
            }));
            starts.push(entries.len());
        }
        Ok(Self { starts, entries })
    }

    /// Subtracts from y what these solved columns contribute to later blocks.
    pub(crate) fn pass_on<T: Scalar>(&self, cols: Range<usize>, x: &[T], y: &mut [T]) {
        for col in cols {
            for &(row, value) in self.column(col) {
                y[row as usize] -= T::from_coefficient(value * x[col].to_coefficient());
            }
        }
    }

    /// For the transpose: subtracts from these entries of y what the solved blocks contribute.
    pub(crate) fn collect<T: Scalar>(&self, cols: Range<usize>, x: &[T], y: &mut [T]) {
        for col in cols {
            let term =
                |&(row, value): &(u32, Coefficient)| value * x[row as usize].to_coefficient();
            y[col] -= T::from_coefficient(self.column(col).iter().map(term).sum());
        }
    }

    fn column(&self, col: usize) -> &[(u32, Coefficient)] {
        &self.entries[self.starts[col]..self.starts[col + 1]]
    }
}
