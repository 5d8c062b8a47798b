//! LU, Cholesky and QR, in place and in LAPACK's form.

use hybla::ndarray::Array2;
use hybla::{Runtime, Triangle};

use crate::contest::{Contest, Problem, assign, random_square, timed};
use crate::peers::{Byproducts, Method};
use crate::{Bench, Outcome};

struct Factorization {
    method: Method,
    original: Array2<f64>,
    a: Array2<f64>,
    byproducts: Byproducts,
}

impl Problem for Factorization {
    const BOUND: f64 = hybla_check::FACTOR_BOUND;

    fn flops(&self) -> f64 {
        let thirds = match self.method {
            Method::Cholesky => 1.0,
            Method::Lu => 2.0,
            Method::Qr => 4.0,
        };
        thirds / 3.0 * (self.a.nrows() as f64).powi(3)
    }

    fn reset(&mut self) {
        assign(&mut self.a, &self.original);
        self.byproducts = Byproducts::default();
    }

    fn residual(&self) -> f64 {
        match self.method {
            Method::Lu => {
                hybla_check::lu_residual(&self.original, &self.a, &self.byproducts.pivots)
            }
            Method::Cholesky => hybla_check::cholesky_residual(&self.original, &self.a),
            Method::Qr => hybla_check::qr_residual(&self.original, &self.a, &self.byproducts.tau),
        }
    }

    fn flip_order(&mut self) {
        self.original.swap_axes(0, 1);
        self.a.swap_axes(0, 1);
    }

    fn run_hybla(&mut self, runtime: &Runtime) -> hybla::Result<hybla::Report> {
        match self.method {
            Method::Lu => {
                let lu = runtime.lu_factor_in_place(&mut self.a)?;
                self.byproducts.pivots = lu.pivots().to_vec();
                Ok(lu.report().clone())
            }
            Method::Cholesky => {
                Ok(runtime.cholesky_in_place(&mut self.a, Triangle::Lower)?.report().clone())
            }
            Method::Qr => {
                let qr = runtime.qr_in_place(&mut self.a)?;
                self.byproducts.tau = qr.tau();
                Ok(qr.report().clone())
            }
        }
    }
}

pub fn run(bench: &Bench, method: Method, n: usize) -> Outcome {
    let mut original = random_square(n, 1)?;
    if method == Method::Cholesky {
        hybla_check::strengthen_diagonal(&mut original);
    }
    let problem = Factorization {
        method,
        original,
        a: random_square(n, 1)?,
        byproducts: Byproducts::default(),
    };
    let mut contest = Contest::open(
        bench,
        &format!("{method:?}, n = {n}").replace("Lu", "LU").replace("Qr", "QR"),
        problem,
    )?;

    for (name, is_resident) in
        [("cuSOLVER, resident", true), ("register + copy + cuSOLVER + back", false)]
    {
        if let Some(cusolver) = contest.enter(name, || bench.peers.cusolver()) {
            let a = cusolver.gpu.matrix(n)?;
            let prepared = cusolver.prepare(method, &a)?;
            contest.time(name, |p| {
                a.round_trip(&mut p.a, is_resident, || {
                    prepared.run().map(|found| p.byproducts = found)
                })
            })?;
        }
    }
    for peer in &bench.peers.cpu {
        if let Some(lapack) = contest.enter(&peer.name, || peer.load()) {
            contest.time(&lapack.name, |p| {
                timed(|| lapack.factor(method, &mut p.a).map(|found| p.byproducts = found))
            })?;
        }
    }
    Ok(())
}
