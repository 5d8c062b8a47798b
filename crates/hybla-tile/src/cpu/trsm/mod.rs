//! Triangular solves. faer's multiplies by reciprocals, which overflow for subnormal pivots.

mod strip;
mod thin;

pub(super) use strip::Pivots;

use super::gemm::subtract_product;
use super::simd::Vector;
use super::team::{Cut, worthwhile_pieces};
use super::{Alone, Team};
use crate::{Block, Triangle};

/// Up to this order a triangle stays in L2, so workers can share the columns of B.
const LARGEST_SHARED_ORDER: usize = 512;
/// The largest leaves, and the largest for strips that are slower than products.
const LEAF_ORDER: usize = 128;
const SLOW_LEAF_ORDER: usize = 32;
/// So few columns leave most of a strip empty.
const FEW_COLUMNS: usize = 3;
/// Halves start on a whole vector.
const HALF_ALIGNMENT: usize = 16;
const MOST_PIECES_PER_WORKER: usize = 8;
/// With this many columns for each worker, reading the triangle again costs little.
const AMPLE_COLUMNS: usize = 192;

/// B ← A⁻¹B.
pub(super) fn trsm<V: Vector>(team: &dyn Team, a: Block, b: Block, pivots: Pivots) {
    if b.is_empty() {
        return;
    }
    let (order, cols) = (a.rows(), cut_sides::<V>(team, &b, 0));
    // With too few columns for all workers, they would sooner share the products of the halves.
    let largest = LARGEST_SHARED_ORDER / if cols.count() < team.size() { 2 } else { 1 };
    if cols.count() > 1 && order <= largest {
        return team.for_each_share(cols.count(), &|index| {
            trsm::<V>(&Alone, a, b.part(.., cols.range(index)), pivots);
        });
    }
    let is_thin = b.cols() <= FEW_COLUMNS && (a.row_stride() == 1 || a.col_stride() == 1);
    if order <= if is_thin || V::MULTIPLIES { LEAF_ORDER } else { SLOW_LEAF_ORDER } {
        return if is_thin { thin::solve::<V>(&a, &b) } else { strip::solve::<V>(&a, &b, pivots) };
    }
    let half = (order / 2).next_multiple_of(HALF_ALIGNMENT);
    let (first, second) = match a.structure().triangle() {
        Some(Triangle::Lower) => (0..half, half..order),
        _ => (half..order, 0..half),
    };
    let (solved, unsolved) = (b.part(first.clone(), ..), b.part(second.clone(), ..));
    trsm::<V>(team, a.part(first.clone(), first.clone()), solved, pivots);
    subtract_product::<V>(team, a.part(second.clone(), first), solved, unsolved);
    trsm::<V>(team, a.part(second.clone(), second), unsolved, pivots);
}

/// Cuts B's columns for a solve, and for other work worth `extra` multiply-adds an entry.
pub(super) fn cut_sides<V: Vector>(team: &dyn Team, b: &Block, extra: usize) -> Cut {
    let multiply_adds = (b.rows() + extra) as f64 * b.rows() as f64 * b.cols() as f64;
    let each = (b.cols() / AMPLE_COLUMNS / team.size()).clamp(1, MOST_PIECES_PER_WORKER);
    let pieces = worthwhile_pieces(team, multiply_adds).min(each * team.size());
    // Whole strips are the most efficient, unless they would leave threads idle.
    Cut::aligned(
        b.cols(),
        pieces,
        if b.cols() >= pieces * V::HEIGHT { V::HEIGHT } else { V::LANES },
    )
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::cpu::testing::{ALONE, FULL, for_every_vector, integers, number, widened};
    use crate::{Coefficient, Diagonal, Scalar, Structure};

    /// The pivots are 49, whose reciprocal is too inexact to give the integers back.
    fn check<V: Vector>(team: &dyn Team, order: usize, sides: usize, turn: usize) {
        let triangle = [Triangle::Lower, Triangle::Upper][turn % 2];
        let diagonal = [Diagonal::NonUnit, Diagonal::Unit][turn / 2 % 2];
        let structure = Structure::Triangular(triangle, diagonal);
        let mut a = integers::<V::Entry>((order, order), !turn.is_multiple_of(3));
        a.diag_mut().fill(number(if diagonal == Diagonal::Unit { 1.0 } else { 49.0 }));
        let mut full = widened(&a).mapv(|entry| entry.conj());
        for (row, col) in ndarray::indices((order, order)) {
            if !Block::of(&a).with(structure).stored_rows(col).contains(&row) {
                a[[row, col]] = number(f64::NAN);
                full[[row, col]] *= f64::from(row == col);
            }
        }
        let mut b = integers::<V::Entry>((order, sides), turn < 4);
        let x = widened(&b);
        b.assign(&full.dot(&x).mapv(|entry: Coefficient| Scalar::from_coefficient(entry)));
        trsm::<V>(team, Block::of(&a).with(structure).conj(), Block::of_mut(&mut b), Pivots::Any);
        assert!(widened(&b) == x, "{order}×{sides}, turn {turn}, {}", std::any::type_name::<V>());
    }

    #[test]
    fn solves_are_exact_and_read_one_triangle() {
        fn case<V: Vector>() {
            for turn in 0..8 {
                for (order, sides) in
                    [(1, 1), (7, 5), (16, 17), (37, 1), (45, 59), (139, 26), (301, 2)]
                {
                    check::<V>(&ALONE, order, sides, turn);
                }
                check::<V>(&FULL, 70, 250, turn);
            }
        }
        for_every_vector!(case);
    }
}
