//! Reducible matrices, dense rows and hubs, whose factors must grow in proportion to them.

use hybla::ndarray::Array1;
use hybla::num_complex::Complex64;
use hybla::sparse::{Analysis, Options};

use super::draws::Draws;
use super::factor;
use super::models::Model;
use crate::harness::{Backend, Number, Rig};

on_backends!(only_diagonal_blocks_are_factored<T>: inline, emulated, emulated_split; gpu, gpu_split);
on_backends!(a_triangular_matrix_may_have_a_huge_inverse<T>: inline, emulated; gpu);
on_backends!(dense_rows_cost_in_proportion: inline, emulated_default_tiles; gpu_default_tiles);

/// Full diagonal blocks of these widths, each coupled to random earlier unknowns, and shuffled.
pub fn block_triangular<T: Number>(widths: impl Iterator<Item = usize>) -> Model {
    let (mut a, mut draws) = (Model::new::<f64>(0, []), Draws::new(1));
    for width in widths {
        let (first, block) = (a.order, a.order..a.order + width);
        for row in block.clone() {
            let inside = block.clone().map(|col| (row, col, draws.entry::<T>() / width as f64));
            a = a.with(inside).with([(row, row, 2.0)]);
            for _ in 0..first.min(2) {
                a = a.with([(row, draws.between(0.0, first as f64) as usize, draws.entry::<T>())]);
            }
        }
    }
    let [rows, cols] = [(); 2].map(|()| draws.permutation(a.order));
    a.map(|i, j, value| (rows[i], cols[j], value))
}

fn only_diagonal_blocks_are_factored<T: Number>(rig: &Rig) {
    // The last has a block that is nearly all the work, and so can stay on a device.
    for widths in [vec![1; 300], [3, 1, 2, 12].repeat(20), vec![40, 40, 1, 40], vec![1, 2, 260, 1]]
    {
        let a = block_triangular::<T>(widths.into_iter());
        let factors = factor(rig, &a.sparse::<T>(), &Options::default()).unwrap();
        assert_eq!(factors.statistics().factor_entries, a.sparse::<T>().entries());
        a.assert_solves(&factors, 20.0);
    }
}

/// xₖ₊₁ = 1.5xₖ + 1, as it is and with a faint coupling back that makes it irreducible.
fn a_triangular_matrix_may_have_a_huge_inverse<T: Number>(rig: &Rig) {
    const N: usize = 100;
    let bidiagonal =
        Model::new(N, (1..N).map(|i| (i, i - 1, -1.5))).with((0..N).map(|i| (i, i, 1.0)));
    for a in [bidiagonal.clone(), bidiagonal.with((1..N).map(|i| (i - 1, i, 1e-30)))] {
        let factors = factor(rig, &a.sparse::<T>(), &Options::default()).unwrap();
        let x = factors.solve(&Array1::<T>::ones(N)).unwrap().x;
        for (x, power) in x.iter().zip(1..) {
            let error = (x.widen() / (2.0 * (1.5f64.powi(power) - 1.0)) - Complex64::ONE).norm();
            assert!(error <= N as f64 * T::EPSILON, "{error:e} at {power}");
        }
    }
}

fn dense_rows_cost_in_proportion(backend: Backend) {
    // The stationary distribution of a queue, with its sum in place of the last equation.
    let queue = |n: usize| {
        let moves = (1..n).flat_map(|i| [(i, i - 1, 0.9), (i - 1, i, 1.0)]);
        let rates = moves.flat_map(|(to, from, rate)| [(to, from, rate), (from, from, -rate)]);
        Model::new(n, rates.filter(|entry| entry.0 < n - 1)).with((0..n).map(|j| (n - 1, j, 1.0)))
    };
    let zero_mean =
        |n: usize| Model::neumann([n, 1]).with((0..n).flat_map(|i| [(n, i, 1.0), (i, n, 1.0)]));
    let rig = Rig::new::<f64>(&backend);
    for n in [400, 4000] {
        for a in [queue(n), queue(n).adjoint(), zero_mean(n)] {
            let factors = factor(&rig, &a.sparse::<f64>(), &Options::default()).unwrap();
            assert!(factors.statistics().factor_entries <= 20 * n, "{factors:?}");
            a.assert_solves(&factors, (n * n) as f64);
        }
    }
}

/// Minimum fill would read each hub's neighbours once for each of them.
#[test]
fn hubs_are_ordered_by_dissection() {
    let (n, mut draws) = (20_000usize, Draws::new(2));
    let (degree, mut a) = (8 * n.isqrt(), Model::neumann([n, 1]));
    for hub in 0..2 * n / degree {
        let spokes = draws.permutation(n).into_iter().take(degree);
        a = a.with(spokes.flat_map(|i| [(hub, i, 1e-4), (i, hub, 1e-4)]));
    }
    let analysis = Analysis::new(&a.sparse::<f64>(), &Options::default()).unwrap();
    assert_eq!(analysis.forecast().ordering, "nested dissection");
    assert!(analysis.forecast().factor_entries <= 30 * n, "{analysis:?}");
}
