//! Cholesky of a lower triangle.

mod square;

use std::marker::PhantomData;
use std::ops::Range;

use super::gemm::subtract_product;
use super::look_ahead::{self, Factorization, with_enough_threads};
use super::simd::Vector;
use super::trsm::{Pivots, trsm};
use super::{Alone, Team};
use crate::{Block, Diagonal, Structure, Triangle};

/// A triangle of this order fits the first cache.
const LEAF_ORDER: usize = 64;
/// Updating and factoring a panel takes about this many times as long as updating it.
const PANEL_COST: f64 = 3.0;
const FEWEST_ROWS_PER_THREAD: usize = 96;

pub(super) fn factor<V: Vector>(team: &dyn Team, a: Block) {
    let (a, order) = (a.with(Structure::Hermitian(Triangle::Lower)), a.rows());
    with_enough_threads(team, (order as f64).powi(3) / 6.0, &|team| match team.size() {
        1 => by_halves::<V>(&Alone, a),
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
    fn factor_panel(&self, team: &dyn Team, panel: Range<usize>) {
        by_halves::<V>(team, self.a.part(panel.start.., panel));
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

/// Factors a lower trapezoid.
fn by_halves<V: Vector>(team: &dyn Team, a: Block) {
    let width = a.cols();
    if a.rows() > width {
        let (square, below) = a.split_rows(width);
        by_halves::<V>(team, square);
        // below ← below·L⁻ᴴ, transposed.
        let l = square.with(Structure::Triangular(Triangle::Lower, Diagonal::NonUnit));
        trsm::<V>(team, l.conj(), below.t(), Pivots::Roots);
    } else if width > if V::MULTIPLIES { LEAF_ORDER } else { LEAF_ORDER / 2 } {
        let half = (width / 2).next_multiple_of(8);
        by_halves::<V>(team, a.part(.., ..half));
        update::<V>(team, a.part(half.., ..half), a.part(half.., half..));
        by_halves::<V>(team, a.part(half.., half..));
    } else {
        square::factor::<V>(a);
    }
}

/// Subtracts the share of `l`, the same rows of earlier columns, from a trapezoid.
fn update<V: Vector>(team: &dyn Team, l: Block, trapezoid: Block) {
    subtract_product::<V>(team, l, l.part(..trapezoid.cols(), ..).h(), trapezoid);
}

#[cfg(test)]
mod tests {
    use ndarray::Array2;

    use super::*;
    use crate::Coefficient;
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
    fn the_factor_does_not_depend_on_who_turns_up() {
        fn case<V: Vector>() {
            for by_columns in [true, false] {
                assert!(check::<V>(FULL, 403, by_columns) == check::<V>(DESERTED, 403, by_columns));
            }
        }
        for_every_vector!(case);
    }
}
