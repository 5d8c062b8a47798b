//! Tiny rank-k and rank-2k updates.

use hybla::internal::{Block, Job, Structure};
use hybla::{Scalar, Triangle};

use super::columns::{at, conjugated_if};
use super::is_allowed;
use super::product::in_registers;
use crate::call::Outcome;

const LARGEST_AS_SQUARE: usize = 4;

/// As [`Job::rank_update`], by whichever means suits its size.
#[inline(always)]
pub(crate) fn rank_update<T: Scalar>(
    job: &mut Job,
    alpha: T,
    a: Block,
    b: Option<Block>,
    beta: T,
    c: Block,
) -> Outcome {
    let (order, is_hermitian) = (c.rows(), matches!(c.structure(), Structure::Hermitian(_)));
    let is_tiny = !a.is_empty() && order.max(a.cols()) <= LARGEST_AS_SQUARE;
    if !is_tiny || alpha.is_zero() || !is_allowed(job) {
        return Ok(job.rank_update(alpha.to_coefficient(), a, b, beta.to_coefficient(), c)?);
    }
    let mut square = [T::zero(); LARGEST_AS_SQUARE * LARGEST_AS_SQUARE];
    let right = if is_hermitian { b.unwrap_or(a).h() } else { b.unwrap_or(a).t() };
    let target = Block::of_columns_mut(&mut square[..order * order], [order; 2]);
    in_registers(alpha, &a, &right, T::zero(), &target);

    let is_lower = c.structure().triangle() == Some(Triangle::Lower);
    for col in 0..order {
        for row in if is_lower { col..order } else { 0..col + 1 } {
            let real = |x: T| if is_hermitian && row == col { T::from_real(x.re()) } else { x };
            let mut sum = square[col * order + row];
            // The second term is the mirror image of the first.
            if b.is_some() {
                sum += conjugated_if(is_hermitian, square[row * order + col]);
            }
            // SAFETY: the entry is in C's stored triangle.
            unsafe {
                let entry = at::<T>(&c, row, col);
                if !beta.is_zero() {
                    sum += if beta.is_one() { *entry } else { beta * real(*entry) };
                }
                *entry = real(sum);
            }
        }
    }
    Ok(())
}
