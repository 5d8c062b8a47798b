//! LU, Cholesky and QR, in place and in LAPACK's form.

use hybla::ndarray::Array2;
use hybla::{Runtime, Scalar, Triangle};

use crate::contest::{Contest, Problem, clocked};
use crate::operands::{assign, fingerprint, flip_order, hash, mix, random};
use crate::peers::{Byproducts, Magma, Method};
use crate::shape::Shape;
use crate::{Bench, Outcome};

const ON_A_COPY: &str = "Hybla, on a copy";

struct Factorization<T> {
    method: Method,
    original: Array2<T>,
    a: Array2<T>,
    byproducts: Byproducts<T>,
}

impl<T: Scalar> Problem for Factorization<T> {
    const BOUND: f64 = hybla_check::FACTOR_BOUND;

    fn flops(&self) -> f64 {
        let (m, n) = (self.a.nrows() as f64, self.a.ncols() as f64);
        let of_lu = m.min(n).powi(2) * (m.max(n) - m.min(n) / 3.0) / 2.0
            * T::ELEMENT.flops_per_multiply_add();
        match self.method {
            Method::Cholesky => of_lu / 2.0,
            Method::Lu => of_lu,
            Method::Qr => of_lu * 2.0,
        }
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

    fn fingerprint(&self) -> u64 {
        let pivots = self.byproducts.pivots.iter().map(|&row| row as u64);
        mix(pivots.chain([hash(&self.byproducts.tau), fingerprint(&self.a)]))
    }

    fn flip_order(&mut self) {
        [&mut self.original, &mut self.a].into_iter().for_each(flip_order);
    }

    fn run_hybla(&mut self, runtime: &Runtime) -> hybla::Result<(hybla::Report, f64)> {
        let a = &mut self.a;
        match self.method {
            Method::Lu => {
                let (lu, seconds) = clocked(|| runtime.lu_factor_in_place(a))?;
                self.byproducts.pivots = lu.pivots().to_vec();
                Ok((lu.report().clone(), seconds))
            }
            Method::Cholesky => {
                let (l, seconds) = clocked(|| runtime.cholesky_in_place(a, Triangle::Lower))?;
                Ok((l.report().clone(), seconds))
            }
            Method::Qr => {
                let (qr, seconds) = clocked(|| runtime.qr_in_place(a))?;
                self.byproducts.tau = qr.tau()?;
                Ok((qr.report().clone(), seconds))
            }
        }
    }
}

impl<T: Scalar> Factorization<T> {
    /// Times the form that leaves its input alone, and then moves its factors there.
    fn run_on_a_copy(&mut self, runtime: &Runtime) -> Outcome<f64> {
        let a = &mut self.a;
        match self.method {
            Method::Lu => {
                let (lu, seconds) = clocked(|| runtime.lu_factor(a))?;
                assign(a, &lu.factors());
                self.byproducts.pivots = lu.pivots().to_vec();
                Ok(seconds)
            }
            Method::Cholesky => {
                let (l, seconds) = clocked(|| runtime.cholesky(a, Triangle::Lower))?;
                assign(a, &l.factor());
                Ok(seconds)
            }
            Method::Qr => {
                let (qr, seconds) = clocked(|| runtime.qr(a))?;
                assign(a, &qr.factors());
                self.byproducts.tau = qr.tau()?;
                Ok(seconds)
            }
        }
    }
}

pub fn run<T: Scalar>(bench: &Bench, method: Method, shape: Shape) -> Outcome {
    if shape.k != shape.n {
        return Err("a factorization has two sizes, not three".into());
    }
    let mut original = random::<T>((shape.m, shape.n), 1)?;
    if method == Method::Cholesky {
        hybla_check::strengthen_diagonal(&mut original);
    }
    let problem = Factorization {
        method,
        original,
        a: random((shape.m, shape.n), 1)?,
        byproducts: Byproducts::default(),
    };
    let mut contest = Contest::open(
        bench,
        &format!("{method:?}, {}, {shape}", T::ELEMENT.name())
            .replace("Lu", "LU")
            .replace("Qr", "QR"),
        problem,
    )?;

    if contest.admits(ON_A_COPY) {
        contest.time(ON_A_COPY, |p| p.run_on_a_copy(&bench.runtime))?;
    }
    for (name, is_resident) in
        [("cuSOLVER, resident", true), ("register + copy + cuSOLVER + back", false)]
    {
        if let Some(cusolver) = contest.enter(name, || bench.peers.cusolver()) {
            let a = cusolver.gpu.matrix(&contest.problem.a)?;
            let prepared = cusolver.prepare(method, &a)?;
            contest.time(name, |p| {
                a.round_trip(&mut p.a, is_resident, || {
                    prepared.run().map(|found| p.byproducts = found)
                })
            })?;
        }
    }
    for variant in Magma::LU_VARIANTS.iter().filter(|_| method == Method::Lu) {
        let name = &format!("MAGMA getrf_{variant}, with the copies");
        if let Some(magma) = contest.enter(name, || bench.peers.magma(&bench.options.magma)) {
            let a = magma.gpu.matrix(&contest.problem.a)?;
            contest.time(name, |p| {
                a.round_trip(&mut p.a, false, || {
                    magma.lu(variant, &a).map(|found| p.byproducts = found)
                })
            })?;
        }
    }
    for peer in &bench.peers.cpu {
        if let Some(lapack) = contest.enter(&peer.name, || peer.load()) {
            contest.time(&lapack.name, |p| {
                let (found, seconds) = lapack.factor(method, &mut p.a)?;
                p.byproducts = found;
                Ok(seconds)
            })?;
        }
    }
    Ok(())
}
