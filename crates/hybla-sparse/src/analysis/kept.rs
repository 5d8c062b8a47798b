//! The unknowns that are *kept* for a Schur complement. The others make up A₁₁, the *interior*.

use std::mem::replace;
use std::sync::Arc;

use hybla_tile::Scalar;

use super::Analysis;
use super::scaling::Scales;
use super::symbolic::marked;
use crate::matrix::Matrix;
use crate::support::{magnitude, memory, symmetric_scale, vector};
use crate::{Error, Result};

/// A₁₁ in A's numbering, with the identity in the kept rows and columns.
pub(crate) fn interior_of<T: Scalar>(a: &Arc<Matrix<T>>, kept: &[u32]) -> Result<Arc<Matrix<T>>> {
    if kept.is_empty() {
        return Ok(Arc::clone(a));
    }
    let is_kept = marks(kept, a.order());
    let is_kept = &is_kept;
    let column = |col: usize| {
        let inside = a.column(col).filter(move |&(row, _)| !is_kept[row] && !is_kept[col]);
        inside.chain(is_kept[col].then_some((col, T::one())))
    };
    let interior = Matrix::of_columns(a.order(), a.stored() + kept.len(), column)?;
    Ok(Arc::new(Matrix { is_symmetric: a.is_symmetric, is_hermitian: a.is_hermitian, ..interior }))
}

/// The kept unknowns, unless one is out of range or comes twice.
pub(super) fn checked(kept: &[usize], order: usize) -> Result<Vec<u32>> {
    let Some(index) = first_invalid(kept, order) else {
        return Ok(kept.iter().map(|&index| index as u32).collect());
    };
    Err(Error::Invalid(match index < order {
        true => format!("the kept index {index} is listed twice"),
        false => format!("the kept index {index} is outside a matrix of order {order}"),
    }))
}

/// The first index that is not below `len`, or that has come before.
pub(super) fn first_invalid(indices: &[usize], len: usize) -> Option<usize> {
    let mut is_taken = vec![false; if indices.is_empty() { 0 } else { len }];
    let is_bad = |&index: &usize| is_taken.get_mut(index).is_none_or(|is| replace(is, true));
    indices.iter().copied().find(is_bad)
}

fn marks(kept: &[u32], order: usize) -> Vec<bool> {
    memory::require(order);
    marked(order, kept)
}

impl Analysis {
    /// Brings the kept rows and columns near 1 too, given the scales of the others. Larger entries
    /// there would delay good pivots, and much smaller ones would underflow in S.
    pub(crate) fn scale_kept<T: Scalar>(&self, a: &Matrix<T>, scales: &mut Scales) -> Result {
        if self.kept().is_empty() {
            return Ok(());
        }
        let is_kept = marks(self.kept(), a.order());
        let mut sizes = [vector::<f64>(a.order())?, vector(a.order())?];
        a.entries().for_each(|(row, col, value)| {
            let size = magnitude(value);
            let [in_row, in_col] = match [is_kept[row], is_kept[col]] {
                [false, false] => return,
                [true, true] => [size.sqrt(); 2],
                _ => [size * scales.cols[col], size * scales.rows[row]],
            };
            sizes[0][row] = sizes[0][row].max(in_row);
            sizes[1][col] = sizes[1][col].max(in_col);
        });
        for (scales, sizes) in [&mut scales.rows, &mut scales.cols].into_iter().zip(sizes) {
            for index in self.kept().iter().map(|&index| index as usize) {
                let size = sizes[index].min(f64::MAX);
                let scale = symmetric_scale(size).powi(2);
                scales[index] = scale.clamp(f64::MIN_POSITIVE, f64::MIN_POSITIVE.recip());
            }
        }
        Ok(())
    }
}
