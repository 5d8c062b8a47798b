//! The chases and their reflectors on every kind of vector, alone and in teams.

use ndarray::{Array2, ShapeBuilder};

use super::{chase, sweeps};
use crate::cpu::simd::Vector;
use crate::cpu::testing::*;
use crate::{Block, Coefficient, Scalar, Stored, Sweeps};

/// The condensed form of a random band, after checking that the sweeps lead back from it.
fn chased<V: Vector>(team: Threads, order: usize, band: usize, is_hermitian: bool) -> Array2<f64> {
    let (mut stored, above) =
        (fractions::<V::Entry>((band + 1, order), true), if is_hermitian { 0 } else { band });
    for entry in stored.row_mut(above) {
        *entry = number(entry.to_coefficient().re);
    }
    let given = |row: usize, col: usize| {
        let place = (row + above).checked_sub(col).filter(|&place| place <= band);
        place.map_or(Coefficient::ZERO, |place| stored[[place, col]].to_coefficient())
    };
    let a = Array2::from_shape_fn((order, order), |(row, col)| match is_hermitian && row < col {
        true => given(col, row).conj(),
        false => given(row, col),
    });

    let layout = Sweeps::new(V::Entry::ELEMENT, order, band);
    let mut storages = [(); 2].map(|()| Array2::<V::Entry>::zeros(layout.shape().f()));
    let mut condensed = Array2::<f64>::zeros((order, 2));
    let (blocks, out) =
        (storages.each_mut().map(|it| Block::of_mut(it)), Block::of_mut(&mut condensed));
    match is_hermitian {
        true => chase::to_tridiagonal::<V>(&team, Block::of(&stored), blocks[0], out),
        false => chase::to_bidiagonal::<V>(&team, Block::of(&stored), blocks, out),
    }
    let [q, p] = blocks.map(|storage| {
        let mut x = Array2::<V::Entry>::eye(order);
        sweeps::apply::<V>(&team, &layout, storage, Block::of_mut(&mut x));
        widened(&x)
    });
    let middle = Array2::from_shape_fn((order, order), |(row, col)| match () {
        () if row == col => condensed[[row, 0]].into(),
        () if row + 1 == col || is_hermitian && col + 1 == row => {
            condensed[[row.min(col), 1]].into()
        }
        () => Coefficient::ZERO,
    });
    let right = if is_hermitian { q.t().map(Coefficient::conj) } else { p.t().to_owned() };
    let error = residual::<V::Entry>([&a, &q, &middle.dot(&right)]);
    assert!(error <= 2.0, "{error} for {order} and {band}, {}", std::any::type_name::<V>());
    condensed
}

#[test]
fn the_sweeps_lead_back_to_the_band_and_no_team_changes_the_result() {
    fn case<V: Vector>() {
        for (order, band) in [(3, 2), (20, 4), (33, 32), (131, 8), (150, 32)] {
            for is_hermitian in [true, false] {
                let [alone, full, deserted] = [ALONE, FULL, DESERTED]
                    .map(|team| chased::<V>(team, order, band, is_hermitian));
                assert!(alone == full && alone == deserted);
            }
        }
    }
    for_every_vector!(case);
}
