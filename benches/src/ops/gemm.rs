//! C = AB.

use hybla::ndarray::{Array2, ShapeBuilder};
use hybla::{Matrix, Runtime};

use crate::contest::{Contest, Problem, clocked, timed};
use crate::operands::{assign, fingerprint, flip_order, random, spoil};
use crate::shape::Shape;
use crate::{Bench, Outcome};

struct Product {
    a: Array2<f64>,
    b: Array2<f64>,
    c: Array2<f64>,
}

impl Problem for Product {
    const BOUND: f64 = hybla_check::PRODUCT_BOUND;

    fn flops(&self) -> f64 {
        2.0 * self.c.len() as f64 * self.a.ncols() as f64
    }

    fn reset(&mut self) {
        spoil(&mut self.c);
    }

    fn residual(&self) -> f64 {
        hybla_check::gemm_residual(&self.a, &self.b, &self.c)
    }

    fn fingerprint(&self) -> u64 {
        fingerprint(&self.c)
    }

    fn flip_order(&mut self) {
        [&mut self.a, &mut self.b, &mut self.c].into_iter().for_each(flip_order);
    }

    fn run_hybla(&mut self, runtime: &Runtime) -> hybla::Result<(hybla::Report, f64)> {
        clocked(|| runtime.gemm(1.0, &self.a, &self.b, 0.0, &mut self.c))
    }
}

pub fn run(bench: &Bench, shape: Shape) -> Outcome {
    let Shape { m, n, k } = shape;
    let problem = Product { a: random((m, k), 1)?, b: random((k, n), 2)?, c: random((m, n), 3)? };
    let title =
        shape.order().map_or(format!("gemm, {m} × {n} × {k}"), |_| format!("gemm, {shape}"));
    let mut contest = Contest::open(bench, &title, problem)?;
    if let Some(n) = shape.order() {
        time_on_devices(bench, &mut contest, n)?;
    }
    for peer in &bench.peers.cpu {
        if let Some(blas) = contest.enter(&peer.name, || peer.load()) {
            contest.time(&blas.name, |p| blas.gemm(&p.a, &p.b, &mut p.c))?;
        }
    }
    Ok(())
}

fn time_on_devices(bench: &Bench, contest: &mut Contest<Product>, n: usize) -> Outcome {
    let name = "Hybla, on Matrix operands";
    if contest.admits(name) {
        let [a, b] =
            [&contest.problem.a, &contest.problem.b].map(|operand| Matrix::from(operand.clone()));
        let mut c = Matrix::from(Array2::zeros((n, n).f()));
        contest.time(name, |p| {
            bench.runtime.gemm(0.0, &a, &b, f64::NAN, &mut c)?;
            let seconds = timed(|| Ok(bench.runtime.gemm(1.0, &a, &b, 0.0, &mut c).map(drop)?))?;
            assign(&mut p.c, &c.view()?);
            Ok(seconds)
        })?;
    }
    let name = "Hybla, already pinned";
    if contest.admits(name) {
        contest.time(name, |p| {
            let (a, b) = (bench.runtime.pin(p.a.view())?, bench.runtime.pin(p.b.view())?);
            let mut c = bench.runtime.pin(p.c.view_mut())?;
            timed(|| Ok(bench.runtime.gemm(1.0, &a, &b, 0.0, &mut c).map(drop)?))
        })?;
    }

    let name = "cuBLAS, resident";
    if let Some(cublas) = contest.enter(name, || bench.peers.cublas()) {
        let (a, b, c) = (cublas.gpu.matrix(n)?, cublas.gpu.matrix(n)?, cublas.gpu.matrix(n)?);
        a.upload(&contest.problem.a)?;
        b.upload(&contest.problem.b)?;
        contest.time(name, |p| {
            let seconds = timed(|| cublas.gemm(&a, &b, &c))?;
            c.download(&mut p.c).map(|()| seconds)
        })?;
    }
    let name = "copy + cuBLAS + copy";
    if let Some(cublas) = contest.enter(name, || bench.peers.cublas()) {
        let (a, b, c) = (cublas.gpu.matrix(n)?, cublas.gpu.matrix(n)?, cublas.gpu.matrix(n)?);
        contest.time(name, |p| {
            timed(|| {
                a.upload(&p.a)?;
                b.upload(&p.b)?;
                cublas.gemm(&a, &b, &c)?;
                c.download(&mut p.c)
            })
        })?;
    }
    contest.time_xt(n, |xt, p| timed(|| xt.gemm(&p.a, &p.b, &mut p.c)))
}
