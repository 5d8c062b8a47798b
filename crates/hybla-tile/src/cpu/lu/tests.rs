//! LU on every kind of vector, alone and in teams.

use ndarray::{Array2, s};

use super::*;
use crate::Coefficient;
use crate::cpu::testing::*;

/// The factors, and the row that each was exchanged with.
fn factored<V: Vector>(
    team: Threads,
    mut a: Array2<V::Entry>,
) -> (Array2<Coefficient>, Vec<usize>) {
    let mut distances = Array2::<u64>::zeros((a.ncols(), 1));
    factor::<V>(&team, Block::of_mut(&mut a), Block::of_mut(&mut distances));
    (widened(&a), distances.iter().enumerate().map(|(row, &down)| row + down as usize).collect())
}

fn check<V: Vector>(
    team: Threads,
    (m, n): (usize, usize),
    by_columns: bool,
) -> Array2<Coefficient> {
    let a = fractions::<V::Entry>((m, n), by_columns);
    let (mut permuted, (factors, pivots)) = (widened(&a), factored::<V>(team, a));
    for (row, other) in pivots.into_iter().enumerate() {
        (0..n).for_each(|col| permuted.swap([row, col], [other, col]));
    }
    let unless = |is_kept: bool, at| if is_kept { factors[at] } else { Coefficient::ZERO };
    let mut l = Array2::from_shape_fn((m, n), |(i, j)| unless(i > j, [i, j]));
    let u = Array2::from_shape_fn((n, n), |(i, j)| unless(i <= j, [i, j]));
    l.diag_mut().fill(Coefficient::ONE);

    let error = residual::<V::Entry>([&permuted, &l, &u]);
    assert!(error <= 4.0, "{error} for {m}×{n}, {}", std::any::type_name::<V>());
    // Pivots go by |re| + |im|, so a complex multiplier may reach √2.
    let bound = if <V::Entry as crate::Stored>::ELEMENT.is_complex() { 2.0 } else { 1.0 };
    assert!(l.iter().all(|multiplier| multiplier.norm_sqr() <= bound));
    factors
}

#[test]
fn every_small_shape() {
    fn case<V: Vector>() {
        for n in (1..=37).chain([70, 139]) {
            check::<V>(ALONE, (n, n), n % 2 == 0);
            check::<V>(ALONE, (n + 67, n), n % 2 == 1);
        }
    }
    for_every_vector!(case);
}

#[test]
fn the_factors_do_not_depend_on_who_turns_up() {
    fn case<V: Vector>() {
        for (shape, by_columns) in
            [((2003, 45), true), ((1601, 70), false), ((301, 290), true), ((700, 190), false)]
        {
            assert!(check::<V>(FULL, shape, by_columns) == check::<V>(DESERTED, shape, by_columns));
        }
    }
    for_every_vector!(case);
}

#[test]
fn the_first_of_equal_entries_wins_and_nan_only_on_the_diagonal() {
    fn case<V: Vector>() {
        for team in [ALONE, FULL] {
            for (ties, nan, pivot) in
                [([5, 6], 1, 5), ([1203, 1900], 1202, 1203), ([0, 2002], 9, 0), ([7, 900], 0, 0)]
            {
                let mut a = fractions::<V::Entry>((2003, 45), true);
                (a[[ties[0], 0]], a[[ties[1], 0]]) = (number(-3.0), number(3.0));
                a[[nan, 0]] = number(f64::NAN);
                assert_eq!(factored::<V>(team, a).1[0], pivot);
            }
        }
    }
    for_every_vector!(case);
}

/// The repeated row leads with a power of two, so that its multiplier is exactly one.
#[test]
fn a_repeated_row_cancels_exactly() {
    fn case<V: Vector>() {
        let mut a = fractions::<V::Entry>((13, 13), true);
        a[[4, 0]] = number(4.0);
        let repeated = a.row(4).to_owned();
        a.row_mut(9).assign(&repeated);
        let (factors, _) = factored::<V>(ALONE, a);
        assert!(factors.slice(s![12, 1..]).iter().all(|&entry| entry == Coefficient::ZERO));
    }
    for_every_vector!(case);
}
