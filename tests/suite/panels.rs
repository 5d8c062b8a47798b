//! Shapes that reach each path of the pivoting kernels.
//!
//! Up to 4096 rows, a pipeline takes 256 columns (128 for `Complex64`) in blocks of 4 (2). Otherwise they
//! factor strips of 32 columns (16) with one thread a row in blocks of 512, exchange rows in batches
//! of 32, and take panels of up to 256 columns without recursion.
//! On the CPU, the same shapes reach the gangs and the look-ahead.

use hybla::Report;
use hybla_check::{FACTOR_BOUND, lu_residual, random_matrix};

use crate::harness::reference::largest;
use crate::harness::{Number, Rig};
use crate::lu::{check_ties, multiplier_bound};

on_backends!(ragged_strips<T>: inline, emulated_wide; gpu_wide, gpu_strips);
on_backends!(rows_in_several_blocks<T>: inline, emulated_wide; gpu_wide, gpu_strips);
on_backends!(panels_factored_by_halves<T>: inline, emulated_wide; gpu_wide, gpu_strips);
on_backends!(ties_between_blocks<T>: inline, emulated_wide; gpu_wide, gpu_strips);

/// Factors a random matrix in each memory order, with checks that cost no more than reading it.
pub fn check_cheaply<T: Number>(rig: &Rig, shape: (usize, usize)) -> [Report; 2] {
    [false, true].map(|column_major| {
        let a = random_matrix::<T>(shape, column_major, 1).unwrap();
        let lu = rig.lu_factor(&a).unwrap();
        let factors = lu.factors();
        let error = lu_residual(&a, &factors, lu.pivots());
        assert!(error <= FACTOR_BOUND, "{error} for {shape:?}, column-major: {column_major}");

        let below_diagonal = (0..shape.0).flat_map(|i| (0..i.min(shape.1)).map(move |j| [i, j]));
        let multiplier = largest(below_diagonal.map(|at| factors[at].widen().norm_sqr())).sqrt();
        assert!(multiplier <= multiplier_bound::<T>(), "{multiplier} for {shape:?}");
        rig.assert_placement(lu.report(), shape.0);
        lu.report().clone()
    })
}

fn ragged_strips<T: Number>(rig: &Rig) {
    for shape in [(31, 31), (32, 32), (33, 33), (90, 47), (47, 90), (70, 65)] {
        check_cheaply::<T>(rig, shape);
    }
}

/// The last shape has more blocks than a warp has lanes to read their offers.
fn rows_in_several_blocks<T: Number>(rig: &Rig) {
    for shape in [(512, 35), (513, 35), (1700, 70), (4096, 35), (4097, 35), (17_000, 5)] {
        check_cheaply::<T>(rig, shape);
    }
}

fn panels_factored_by_halves<T: Number>(rig: &Rig) {
    for shape in [(257, 257), (530, 291), (291, 530), (643, 643)] {
        check_cheaply::<T>(rig, shape);
    }
}

fn ties_between_blocks<T: Number>(rig: &Rig) {
    for shape in [(1700, 70), (4700, 40), (17_000, 5), (560, 270)] {
        check_ties::<T>(rig, shape);
    }
}
