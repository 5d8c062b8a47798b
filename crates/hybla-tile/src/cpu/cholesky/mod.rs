//! Cholesky of a lower triangle.

mod square;

use std::marker::PhantomData;
use std::ops::Range;

use super::combine::combine;
use super::gemm::subtract_product;
use super::look_ahead::{self, Factorization, with_enough_threads};
use super::simd::Vector;
use super::trsm::{Pivots, trsm};
use super::{Alone, Team};
use crate::unblocked::positive_pivots;
use crate::{Block, Coefficient, Diagonal, Structure, Triangle};

/// A triangle of this order fits the first cache.
const LEAF_ORDER: usize = 64;
/// Updating and factoring a panel takes about this many times as long as updating it.
const PANEL_COST: f64 = 3.0;
const FEWEST_ROWS_PER_THREAD: usize = 96;

pub(super) fn factor<V: Vector>(team: &dyn Team, a: Block) {
    let (a, order) = (a.with(Structure::Hermitian(Triangle::Lower)), a.rows());
    with_enough_threads(team, (order as f64).powi(3) / 6.0, &|team| match team.size() {
        1 => _ = by_halves::<V>(&Alone, a),
        _ => {
            let cholesky = Cholesky::<V> { a, vectors: PhantomData };
            look_ahead::factor(team, &cholesky, &look_ahead::panels(order));
        }
    });
}

struct Cholesky<'a, V> {
    a: Block<'a>,
    vectors: PhantomData<fn(V)>,
}

impl<V: Vector> Factorization for Cholesky<'_, V> {
    fn factor_panel(&self, team: &dyn Team, panel: Range<usize>) -> bool {
        by_halves::<V>(team, self.a.part(panel.start.., panel.clone())) == panel.len()
    }

    fn update(&self, team: &dyn Team, panel: Range<usize>, cols: Range<usize>) {
        update::<V>(team, self.a.part(cols.start.., panel), self.a.part(cols.start.., cols));
    }

    fn urgent_fraction(&self, next: Range<usize>) -> f64 {
        let urgent = PANEL_COST * next.len() as f64;
        urgent / (urgent + (self.a.cols() - next.end) as f64 / 2.0)
    }

    fn most_threads(&self, panel: Range<usize>) -> usize {
        (self.a.rows() - panel.start) / FEWEST_ROWS_PER_THREAD
    }
}

/// Factors a lower trapezoid as far as its first bad pivot, and returns how many columns that is.
fn by_halves<V: Vector>(team: &dyn Team, a: Block) -> usize {
    let width = a.cols();
    if a.rows() > width {
        let (square, below) = a.split_rows(width);
        let finished = by_halves::<V>(team, square);
        solve::<V>(team, square.part(..finished, ..finished), below.part(.., ..finished));
        finished
    } else if width > if V::MULTIPLIES { LEAF_ORDER } else { LEAF_ORDER / 2 } {
        let half = (width / 2).next_multiple_of(8);
        let finished = by_halves::<V>(team, a.part(.., ..half));
        if finished < half {
            return finished;
        }
        update::<V>(team, a.part(half.., ..half), a.part(half.., half..));
        half + by_halves::<V>(team, a.part(half.., half..))
    } else {
        square::factor::<V>(a)
    }
}

/// [`crate::FactorizationKernels::cholesky_below`].
pub(super) fn finish_below<V: Vector>(team: &dyn Team, square: Block, below: Block) {
    let finished = positive_pivots(&square);
    let (solved, cleared) = below.split_cols(finished);
    solve::<V>(team, square.part(..finished, ..finished), solved);
    combine::<V::Entry>(team, Coefficient::ZERO, cleared, Coefficient::ZERO, cleared);
}

/// below ← below·L⁻ᴴ, transposed.
fn solve<V: Vector>(team: &dyn Team, square: Block, below: Block) {
    let l = square.with(Structure::Triangular(Triangle::Lower, Diagonal::NonUnit));
    trsm::<V>(team, l.conj(), below.t(), Pivots::Roots);
}

/// Subtracts the share of `l`, the same rows of earlier columns, from a trapezoid.
fn update<V: Vector>(team: &dyn Team, l: Block, trapezoid: Block) {
    subtract_product::<V>(team, l, l.part(..trapezoid.cols(), ..).h(), trapezoid);
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::cpu::testing::*;

    /// The upper triangle holds NaN, which must be neither read nor written.
    fn check<V: Vector>(team: Threads, order: usize, by_columns: bool) -> Array2<Coefficient> {
        let mut a = fractions::<V::Entry>((order, order), by_columns);
        a.diag_mut().fill(number(3.0 * (order as f64).sqrt() + 2.0));
        let mut full = widened(&a);
        let above = || ndarray::indices((order, order)).into_iter().filter(|(row, col)| row < col);
        for (row, col) in above() {
            (a[[row, col]], full[[row, col]]) = (number(f64::NAN), full[[col, row]].conj());
        }
        factor::<V>(&team, Block::of_mut(&mut a));
        let mut l = widened(&a);
        assert!(above().all(|at| std::mem::take(&mut l[at]).is_nan()));
        let error = residual::<V::Entry>([&full, &l, &l.t().mapv(|entry| entry.conj())]);
        assert!(error <= 4.0, "{error} for order {order}, {}", std::any::type_name::<V>());
        l
    }

    #[test]
    fn every_small_order() {
        fn case<V: Vector>() {
            for order in (1..=70).chain([139]) {
                check::<V>(ALONE, order, true);
                check::<V>(ALONE, order, false);
            }
        }
        for_every_vector!(case);
    }

    #[test]
    fn a_bad_pivot_ends_the_work_and_leaves_the_columns_before_it_finished() {
        fn case<V: Vector>() {
            const ORDER: usize = 403;
            for (team, at, pivot) in [(ALONE, 0, 0.0), (ALONE, 70, -1.0), (FULL, 45, 0.0)] {
                let mut a = fractions::<V::Entry>((ORDER, ORDER), true);
                a.diag_mut().fill(number(3.0 * (ORDER as f64).sqrt() + 2.0));
                let mut whole = a.clone();
                factor::<V>(&team, Block::of_mut(&mut whole));
                a[[at, at]] = number(pivot);
                factor::<V>(&team, Block::of_mut(&mut a));
                assert_eq!(positive_pivots(&Block::of(&a)), at);

                let (a, whole) = (widened(&a), widened(&whole));
                assert!(a.iter().all(|entry| entry.is_finite()));
                let before = ndarray::s![.., ..at];
                assert!((&a.slice(before) - &whole.slice(before)).iter().all(|e| e.norm() < 1e-5));
                // Its root would be below 8.
                assert!(a[[ORDER - 1, ORDER - 1]].re > 50.0);
            }
        }
        for_every_vector!(case);
    }

    #[test]
    fn the_factor_does_not_depend_on_who_turns_up() {
        fn case<V: Vector>() {
            for by_columns in [true, false] {
                assert!(check::<V>(FULL, 403, by_columns) == check::<V>(DESERTED, 403, by_columns));
            }
        }
        for_every_vector!(case);
    }
}
