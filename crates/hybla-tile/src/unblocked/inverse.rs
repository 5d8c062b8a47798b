//! Unblocked inverses from factors, in place.

use super::columns::{at, column, column_mut, dot, subtract_multiple};
use super::vectorized;
use crate::{Block, Scalar};

/// L ← L⁻¹ for a lower triangle with contiguous rows or columns.
pub fn invert_lower<T: Scalar>(l: &Block) {
    let (order, rows) = (checked_order::<T>(l), l.t());
    let is_unit = l.structure().has_unit_diagonal();
    vectorized(
        #[inline(always)]
        // SAFETY: every entry named is stored, and each update takes two different lines.
        || unsafe {
            let entry = |row, col| at::<T>(l, row, col);
            for step in 0..order {
                let (before, after) = (0..step, step + 1..order);
                let mut weight = T::one();
                if !is_unit {
                    weight = weight.divided_by(*entry(step, step));
                    *entry(step, step) = weight;
                    before.clone().for_each(|col| *entry(step, col) *= weight);
                }
                if l.row_stride() == 1 {
                    let multipliers = column(l, after.clone(), step);
                    for col in before {
                        let x = column_mut(l, after.clone(), col);
                        subtract_multiple(x, *entry(step, col), multipliers, false);
                    }
                } else {
                    let finished = column(&rows, before.clone(), step);
                    for row in after.clone() {
                        let x = column_mut(&rows, before.clone(), row);
                        subtract_multiple(x, *entry(row, step), finished, false);
                    }
                }
                after.for_each(|row| *entry(row, step) *= -weight);
            }
        },
    );
}

/// Overwrites such a triangle L with the lower triangle of LᴴL.
pub fn gram_of_lower<T: Scalar>(l: &Block) {
    let (order, rows) = (checked_order::<T>(l), l.t());
    vectorized(
        #[inline(always)]
        // SAFETY: every entry named is stored, and none is written while a slice holds it.
        || unsafe {
            let entry = |row, col| at::<T>(l, row, col);
            for step in 0..order {
                if l.row_stride() == 1 {
                    let own = step..order;
                    for col in 0..=step {
                        *entry(step, col) = dot::<T, false>(
                            column(l, own.clone(), step),
                            true,
                            column(l, own.clone(), col),
                        );
                    }
                } else {
                    for row in 0..step {
                        let sum = column_mut(&rows, 0..row + 1, row);
                        let term = column(&rows, 0..row + 1, step);
                        subtract_multiple(sum, -(*entry(step, row)).conj(), term, false);
                    }
                    let weight = (*entry(step, step)).conj();
                    (0..=step).for_each(|col| *entry(step, col) *= weight);
                }
            }
            (0..order)
                .for_each(|step| *entry(step, step) = T::from_real((*entry(step, step)).re()));
        },
    );
}

/// Overwrites LU's L and U⁻¹, in contiguous columns, with the X for which XL = U⁻¹. Then it
/// exchanges each column with the one that lies its distance to the right.
pub fn finish_inverse_of_lu<T: Scalar>(a: &Block, distances: &Block, spare: &mut [T]) {
    let order = checked_order::<T>(a);
    assert!(a.row_stride() == 1 && spare.len() >= order && distances.rows() == order);
    let distances = distances.entries::<u64>();
    vectorized(
        #[inline(always)]
        // SAFETY: the columns are contiguous and in the block, and no two slices share one.
        || unsafe {
            for col in (0..order).rev() {
                let x = column_mut::<T>(a, 0..order, col);
                for row in col + 1..order {
                    spare[row] = std::mem::replace(&mut x[row], T::zero());
                }
                for (later, &multiplier) in spare[..order].iter().enumerate().skip(col + 1) {
                    subtract_multiple(x, multiplier, column(a, 0..order, later), false);
                }
            }
            for col in 0..order {
                let distance = distances.get(col, 0) as usize;
                assert!(distance < order - col, "a pivot lies outside its block");
                if distance > 0 {
                    let other = column_mut(a, 0..order, col + distance);
                    column_mut::<T>(a, 0..order, col).swap_with_slice(other);
                }
            }
        },
    );
}

#[inline(always)]
fn checked_order<T: Scalar>(a: &Block) -> usize {
    assert!(a.element() == T::ELEMENT && a.is_writable() && a.rows() == a.cols());
    assert!(a.row_stride() == 1 || a.col_stride() == 1);
    a.rows()
}
