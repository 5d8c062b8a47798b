//! Triangular solves. faer's multiplies by reciprocals, which overflow for subnormal pivots.

use super::gemm::gemm;
use super::team::for_each_range;
use super::{Alone, Team};
use crate::{Block, Coefficient, Scalar, Triangle};

/// Triangles up to this order are solved by substitution.
const SUBSTITUTION_ORDER: usize = 16;
/// Right-hand sides substituted together, so that the inner loop is a vector operation.
const LANES: usize = 8;
const SMALLEST_PIECE_COLUMNS: usize = 32;
const SMALLEST_PIECE_MULTIPLY_ADDS: usize = 1 << 19;

pub(super) fn trsm<T: Scalar>(team: &dyn Team, a: Block, b: Block) {
    if b.is_empty() {
        return;
    }
    let shortest = SMALLEST_PIECE_COLUMNS.max(SMALLEST_PIECE_MULTIPLY_ADDS / a.rows() / a.rows());
    for_each_range(team, b.cols(), shortest, |cols| {
        solve_by_halves::<T>(a, b.part(.., cols));
    });
}

fn solve_by_halves<T: Scalar>(a: Block, b: Block) {
    let order = a.rows();
    if order <= SUBSTITUTION_ORDER {
        return substitute::<T>(a, b);
    }
    let half = (order / 2).next_multiple_of(SUBSTITUTION_ORDER);
    let (first, second) = match a.structure().triangle() {
        Some(Triangle::Lower) => (0..half, half..order),
        _ => (half..order, 0..half),
    };
    let (solved, unsolved) = (b.part(first.clone(), ..), b.part(second.clone(), ..));
    solve_by_halves::<T>(a.part(first.clone(), first.clone()), solved);
    gemm::<T>(
        &Alone,
        -Coefficient::ONE,
        a.part(second.clone(), first),
        solved,
        Coefficient::ONE,
        unsolved,
    );
    solve_by_halves::<T>(a.part(second.clone(), second), unsolved);
}

fn substitute<T: Scalar>(a: Block, b: Block) {
    let order = a.rows();
    let row_at_step = |step: usize| match a.structure().triangle() {
        Some(Triangle::Lower) => step,
        _ => order - 1 - step,
    };
    let (coefficients, sides) = (a.entries::<T>(), b.entries_mut::<T>());
    let mut solved = [[T::zero(); LANES]; SUBSTITUTION_ORDER];
    for first in (0..b.cols()).step_by(LANES) {
        let lanes = LANES.min(b.cols() - first);
        for step in 0..order {
            let row = row_at_step(step);
            let mut x = [T::zero(); LANES];
            for (lane, x) in x[..lanes].iter_mut().enumerate() {
                *x = sides.get(row, first + lane);
            }
            for (earlier, known) in solved[..step].iter().enumerate() {
                let coefficient = coefficients.value(row, row_at_step(earlier));
                x.iter_mut().zip(known).for_each(|(x, &known)| *x -= coefficient * known);
            }
            if !a.structure().has_unit_diagonal() {
                let pivot = coefficients.value(row, row);
                x[..lanes].iter_mut().for_each(|x| *x = x.divided_by(pivot));
            }
            for (lane, &x) in x[..lanes].iter().enumerate() {
                sides.set(row, first + lane, x);
            }
            solved[step] = x;
        }
    }
}
