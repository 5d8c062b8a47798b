//! Each way of computing a product gives the exact result, and touches only what C stores.

use ndarray::{Axis, Slice, s};

use super::*;
use crate::cpu::testing::{DESERTED, FULL, for_every_vector, integers, number, widened};
use crate::{Scalar, Triangle};

const STRUCTURES: [Structure; 3] = [
    Structure::General,
    Structure::Symmetric(Triangle::Lower),
    Structure::Symmetric(Triangle::Upper),
];

/// C has a border. With β = 0 it starts as NaN, which must not be read.
fn check<T: Scalar>([m, n, k]: [usize; 3], multiply: impl Fn(&Product)) {
    let (alpha, inner) = (Coefficient::from(-2.0), s![1..=m, 1..=n]);
    let exact = widened(&integers::<T>((m, k), true)).dot(&widened(&integers::<T>((k, n), true)));
    for turn in 0..6 {
        let (a, b) = (integers::<T>((m, k), turn % 2 == 0), integers::<T>((k, n), turn < 3));
        let (structure, beta) =
            (STRUCTURES[turn % 3], Coefficient::from([0.0, 3.0, 1.0][turn / 2]));
        let mut c = integers::<T>((m + 2, n + 2), true);
        let mut expected = widened(&c);
        let mut view = c.slice_mut(inner);
        for col in 0..n {
            for row in Block::of(&view).with(structure).stored_rows(col) {
                let entry = &mut expected[[row + 1, col + 1]];
                *entry = alpha * exact[[row, col]] + beta * *entry;
                if beta == Coefficient::ZERO {
                    view[[row, col]] = number(f64::NAN);
                }
            }
        }
        let c_block = Block::of_mut(&mut view).with(structure);
        multiply(&Product { alpha, a: Block::of(&a), b: Block::of(&b), beta, c: c_block });
        assert!(widened(&c) == expected, "{m}×{n}×{k}, turn {turn}, {:?}", T::ELEMENT);
    }
}

#[test]
fn every_ragged_tile() {
    fn case<V: Vector>() {
        for m in 1..=3 * V::HEIGHT {
            for n in 1..=V::WIDTH + 1 {
                check::<V::Entry>([m, n, 5], |product| gemm::<V>(&Alone, product));
            }
        }
    }
    for_every_vector!(case);
}

#[test]
fn operands_packed_and_in_place() {
    fn case<V: Vector>() {
        for shape in [
            [67, 133, 41],
            [701, 21, 139],
            [128, 9, 801],
            [1501, 13, 7],
            [7, 2101, 19],
            [131, 131, 37],
        ] {
            check::<V::Entry>(shape, |product| gemm::<V>(&Alone, product));
        }
    }
    for_every_vector!(case);
}

/// The shapes go round the ring of buffers, have several panels, and cut panels across.
#[test]
fn a_team_that_shares_b() {
    fn case<V: Vector>() {
        for shape in [[101, 70, 1603], [50, 4201, 5], [601, 601, 3]] {
            for team in [FULL, DESERTED].iter().filter(|_| V::MULTIPLIES) {
                check::<V::Entry>(shape, |product| product.multiply_sharing_b::<V>(team));
            }
        }
    }
    for_every_vector!(case);
}

#[test]
fn independent_pieces_and_slices_of_k() {
    fn case<V: Vector>() {
        check::<V::Entry>([101, 90, 13], |product| product.multiply_in_pieces::<V>(&FULL, 20));
        check::<V::Entry>([13, 11, 3001], |product| product.multiply_in_slices::<V>(&FULL, 5));
    }
    for_every_vector!(case);
}

/// With AVX-512, these are computed as real products.
#[test]
fn small_products_with_conjugates_and_complex_coefficients() {
    fn case<V: Vector>() {
        let values =
            [(0.0, 0.0), (-2.0, 0.0), (3.0, -1.0)].map(|(re, im)| Coefficient::new(re, im));
        let values = values.map(|value| V::Entry::from_coefficient(value).to_coefficient());
        for (turn, [m, n, k]) in [[1, 8, 1], [16, 16, 16], [13, 9, 7], [3, 21, 50], [90, 8, 2]]
            .into_iter()
            .flat_map(|shape| (0..48).map(move |turn| (turn, shape)))
        {
            let (a, b) =
                (integers::<V::Entry>((m, k), turn & 4 == 0), integers::<V::Entry>((k, n), true));
            let mut c = integers::<V::Entry>((m + 1, n), true);
            let [(a_block, a), (b_block, b)] =
                [(&a, 1), (&b, 2)].map(|(x, bit)| match turn & bit {
                    0 => (Block::of(x), widened(x)),
                    _ => (Block::of(x).conj(), widened(x).mapv(|entry| entry.conj())),
                });
            let (alpha, beta) = (values[1 + turn / 8 % 2], values[turn / 16]);
            let mut expected = widened(&c);
            let updated = a.dot(&b) * alpha + &expected.slice(s![..m, ..]) * beta;
            expected.slice_mut(s![..m, ..]).assign(&updated);
            let c_block = Block::of_mut(&mut c).part(..m, ..);
            gemm::<V>(&Alone, &Product { alpha, a: a_block, b: b_block, beta, c: c_block });
            assert!(widened(&c) == expected, "{m}×{n}×{k}, turn {turn}");
        }
    }
    for_every_vector!(case);
}

/// Every operand in both orders, and with every `step`th row and column.
fn check_all_strides<T: Scalar>([m, n, k]: [usize; 3], steps: [isize; 3], multiply: fn(&Product)) {
    let alpha = Coefficient::from(-2.0);
    for turn in 0..16 {
        let shapes = [(m, k), (k, n), (m, n)];
        let [a, b, mut c] = [0, 1, 2].map(|index| {
            let ((rows, cols), step) = (shapes[index], steps[index]);
            let spread = step.unsigned_abs();
            let mut operand = integers::<T>((spread * rows, spread * cols), turn >> index & 1 == 0);
            (0..2)
                .for_each(|axis| operand.slice_axis_inplace(Axis(axis), Slice::new(0, None, step)));
            operand
        });
        let beta = Coefficient::from([0.0, 3.0][turn / 8]);
        let expected =
            widened(&a).dot(&widened(&b)).mapv(|entry| alpha * entry.conj()) + widened(&c) * beta;
        if beta == Coefficient::ZERO {
            c.fill(number(f64::NAN));
        }
        let (a, b) = (Block::of(&a).conj(), Block::of(&b).conj());
        multiply(&Product { alpha, a, b, beta, c: Block::of_mut(&mut c) });
        assert!(widened(&c) == expected, "{m}×{n}×{k}, {steps:?}, turn {turn}, {:?}", T::ELEMENT);
    }
}

/// That buffer is twice as large as the last cache, which can hold hundreds of MiB.
#[test]
fn a_matrix_times_a_strided_vector_takes_no_packing_buffer() {
    fn case<V: Vector>() {
        for [x, y] in [[1, 1], [2, 1], [1, 2], [-1, 3], [2, -1]] {
            for multiply in [
                |product: &Product| gemm::<V>(&Alone, product),
                |product: &Product| product.multiply_by_faer(),
            ] {
                check_all_strides::<V::Entry>([70, 1, 90], [1, x, y], multiply);
                check_all_strides::<V::Entry>([1, 70, 90], [x, 1, y], multiply);
                check_all_strides::<V::Entry>([1, 1, 5000], [x, 1, y], multiply);
            }
        }
    }
    let on_a_fresh_thread = || {
        for_every_vector!(case);
        packing_buffer::is_allocated()
    };
    assert!(!std::thread::spawn(on_a_fresh_thread).join().unwrap());
}

#[test]
fn thin_products_of_scattered_entries() {
    fn case<V: Vector>() {
        for shape in [[70, 1, 90], [1, 70, 90], [70, 90, 1], [1, 1, 5000], [5000, 1, 1]] {
            for steps in [[1, 1, 1], [2, 2, 1], [-1, 2, 2], [1, -2, -1]] {
                check_all_strides::<V::Entry>(shape, steps, |product| gemm::<V>(&Alone, product));
            }
        }
    }
    for_every_vector!(case);
}

/// The shapes have ragged vectors and groups, and more than one block in each direction.
#[test]
fn a_matrix_times_a_few_columns_or_rows() {
    fn case<V: Vector>() {
        for [m, n, k] in [[131, 1, 167], [67, 2, 2051], [2051, 3, 9], [97, 4, 101]] {
            check_all_strides::<V::Entry>([m, n, k], [1, 2, -1], |product| {
                product.multiply_thin::<V>()
            });
            check_all_strides::<V::Entry>([n, m, k], [1; 3], |product| gemm::<V>(&FULL, product));
        }
    }
    for_every_vector!(case);
}
