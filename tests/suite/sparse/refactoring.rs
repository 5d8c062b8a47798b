//! `refactor` against a new analysis, when the pattern, the symmetry or the values change.

use hybla::sparse::{Method, Options};

use super::draws::Draws;
use super::factor;
use super::models::Model;
use crate::harness::{Backend, Number, Rig};

on_backends!(the_report_tells_of_a_new_analysis<T>: inline, emulated; gpu);
on_backends!(the_fill_stays_that_of_a_new_analysis: inline, emulated_default_tiles; gpu_default_tiles);

fn the_report_tells_of_a_new_analysis<T: Number>(rig: &Rig) {
    let ring = |stencil: &[(isize, f64)]| Model::ring(30, stencil);
    let mut factors =
        factor(rig, &ring(&[(-1, 1.0), (0, 3.0), (1, 1.0)]).sparse::<T>(), &Options::default())
            .unwrap();
    for (stencil, method, cause) in [
        (&[(-1, 1.0), (0, -3.0), (1, 1.0)][..], Method::Ldlt, None),
        (&[(-1, 0.5), (0, 3.0), (1, 1.0)], Method::Lu, Some("symmetry")),
        (&[(-1, 1e-17), (0, 3e-16), (1, 1e-16)], Method::Lu, None),
        (&[(-1, 1.0), (0, 3.0), (1, 1.0)], Method::Cholesky, Some("symmetry")),
        (&[(0, 3.0)], Method::Cholesky, Some("pattern")),
        (&[(0, 1.0), (4, 3.0)], Method::Lu, Some("pattern")),
        (&[(0, 1e-16), (4, 3e-16)], Method::Lu, None),
        (&[(0, 3.0), (4, 1.0)], Method::Lu, Some("values")),
    ] {
        factors.refactor(&ring(stencil).sparse()).unwrap();
        let (report, told) = (factors.report(), factors.report().reanalysis());
        assert_eq!((factors.method(), told.is_some()), (method, cause.is_some()), "{stencil:?}");
        assert!(cause.is_none_or(|cause| report.to_string().contains(cause)), "{report}");
        ring(stencil).assert_solves(&factors, 20.0);
    }
}

/// A diagonal with dense constraints, whose entries drift apart as in an interior-point method.
fn the_fill_stays_that_of_a_new_analysis(backend: Backend) {
    const N: usize = 2000;
    let saddle = |spread: f64| {
        let mut draws = Draws::new(4);
        let mut a =
            Model::new(N, (0..N).map(|i| (i, i, 10f64.powf(spread * draws.between(-1.0, 1.0)))));
        for (row, col) in (N..N + 5).flat_map(|row| (0..N).map(move |col| (row, col))) {
            let value = draws.between(-1.0, 1.0);
            a = a.with([(row, col, value), (col, row, value)]);
        }
        a.sparse::<f64>()
    };
    let rig = Rig::new::<f64>(&backend);
    for options in [Method::Auto, Method::Lu].map(|method| Options::default().method(method)) {
        let mut factors = factor(&rig, &saddle(0.0), &options).unwrap();
        for a in [2.0, 8.0, 0.0].map(saddle) {
            factors.refactor(&a).unwrap();
            let fresh = factor(&rig, &a, &options).unwrap();
            let [ours, theirs] = [&factors, &fresh].map(|both| both.statistics().factor_entries);
            assert!(ours <= 2 * theirs && factors.inertia() == fresh.inertia(), "{factors:?}");
        }
    }
}
