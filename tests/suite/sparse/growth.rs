//! Well-conditioned matrices whose elements grow exponentially under threshold pivoting.

use hybla::sparse::{Options, Ordering, SchurAnalysis};

use super::factor;
use super::models::{Model, known};
use crate::harness::{Number, Rig};

on_backends!(stricter_pivoting_follows_growth<T>: inline, emulated; gpu);
on_backends!(a_complement_is_right_despite_growth<T>: inline, emulated; gpu);

const FIBONACCI: [(isize, f64); 3] = [(0, 1.0), (1, -1.0), (2, -1.0)];

/// A quadrature of a Volterra equation, on which partial pivoting fails too (Foster).
fn volterra(n: usize) -> Model {
    let below = (0..n).flat_map(|i| (0..i).map(move |j| (i, j, -0.5)));
    Model::new(n, below).with((0..n).flat_map(|i| [(i, i, 1.0), (i, n - 1, 0.75)]))
}

fn stricter_pivoting_follows_growth<T: Number>(rig: &Rig) {
    let upwind = [(2, -0.5), (1, 5.0), (0, 13.0 / 3.0), (-1, -10.0), (-2, 2.5), (-3, -1.0 / 3.0)];
    // The second grows until it overflows.
    let rings = [(200, &FIBONACCI[..]), (2500, &[(0, 1.0), (1, -1.5)]), (500, &upwind)];
    let mut strict = 0;
    for a in
        rings.map(|(order, stencil)| Model::ring(order, stencil)).into_iter().chain([volterra(250)])
    {
        for (a, ordering) in
            [(&a, Ordering::Auto), (&a.adjoint(), Ordering::Given(Vec::from_iter(0..a.order)))]
        {
            let factors =
                factor(rig, &a.sparse::<T>(), &Options::default().ordering(ordering)).unwrap();
            a.assert_solves(&factors, 2000.0);
            let statistics = factors.statistics();
            assert!(statistics.factor_entries <= 20 * a.entries.len(), "{factors:?}");
            strict += usize::from(statistics.is_strictly_pivoted);
        }
    }
    assert!(strict > 0);
}

/// With A₁₂ = A₁₁x and A₂₁ = xᴴ/n, the complement is 1 − |x|²/n.
fn a_complement_is_right_despite_growth<T: Number>(rig: &Rig) {
    for n in [20, 30, 40, 60, 100, 200] {
        let (ring, x) = (Model::ring(n, &FIBONACCI), known::<T>(n));
        let column = ring.times(&x);
        let border =
            (0..n).flat_map(|i| [(i, n, column[[i, 0]]), (n, i, x[[i, 0]].conj() / n as f64)]);
        let a = ring.with(border).with([(n, n, 1.0)]).sparse::<T>();
        let analysis = SchurAnalysis::new(&a, &[n], &Options::default()).unwrap();
        let found = analysis.factor_on(rig, &a).unwrap().complement()[[0, 0]].widen();
        let expected = 1.0 - x.iter().map(|x| x.norm_sqr()).sum::<f64>() / n as f64;
        assert!((found - expected).norm() <= 500.0 * T::EPSILON, "{found}, not {expected}, at {n}");
    }
}
