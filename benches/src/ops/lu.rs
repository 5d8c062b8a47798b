//! In-place LU in LAPACK's form.

use hybla::ndarray::Array2;

use crate::contest::{Contest, Problem, assign, random_square, timed};
use crate::{Bench, Outcome};

struct Factorization {
    original: Array2<f64>,
    a: Array2<f64>,
    pivots: Vec<usize>,
}

impl Problem for Factorization {
    const BOUND: f64 = hybla_check::FACTOR_BOUND;

    fn flops(&self) -> f64 {
        2.0 / 3.0 * (self.a.nrows() as f64).powi(3)
    }

    fn reset(&mut self) {
        assign(&mut self.a, &self.original);
        self.pivots.clear();
    }

    fn residual(&self) -> f64 {
        hybla_check::lu_residual(&self.original, &self.a, &self.pivots)
    }

    fn flip_order(&mut self) {
        self.original.swap_axes(0, 1);
        self.a.swap_axes(0, 1);
    }
}

pub fn run(bench: &Bench, n: usize) -> Outcome {
    let problem = Factorization {
        original: random_square(n, 1)?,
        a: random_square(n, 1)?,
        pivots: Vec::new(),
    };
    let hybla = |p: &mut Factorization| {
        let lu = bench.runtime.lu_factor_in_place(&mut p.a)?;
        p.pivots = lu.pivots().to_vec();
        Ok(lu.report().clone())
    };
    let mut contest = Contest::open(bench, &format!("LU, n = {n}"), problem, hybla)?;

    for (name, is_resident) in
        [("cuSOLVER, resident", true), ("register + copy + cuSOLVER + back", false)]
    {
        if let Some(cusolver) = contest.enter(name, || bench.peers.cusolver()) {
            let a = cusolver.gpu.matrix(n)?;
            let getrf = cusolver.getrf(&a)?;
            contest.time(name, |p| {
                a.round_trip(&mut p.a, is_resident, || getrf().map(|pivots| p.pivots = pivots))
            })?;
        }
    }
    for peer in &bench.peers.cpu {
        if let Some(lapack) = contest.enter(&peer.name, || peer.load()) {
            contest.time(&lapack.name, |p| {
                timed(|| lapack.getrf(&mut p.a).map(|pivots| p.pivots = pivots))
            })?;
        }
    }
    Ok(())
}
