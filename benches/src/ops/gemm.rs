//! C = AB.

use hybla::ndarray::Array2;

use crate::contest::{Contest, Problem, random_square, timed};
use crate::peers::xt_block_sizes;
use crate::{Bench, Outcome};

struct Product {
    a: Array2<f64>,
    b: Array2<f64>,
    c: Array2<f64>,
}

impl Problem for Product {
    const BOUND: f64 = hybla_check::PRODUCT_BOUND;

    fn flops(&self) -> f64 {
        2.0 * (self.c.nrows() as f64).powi(3)
    }

    fn reset(&mut self) {
        self.c.par_map_inplace(|entry| *entry = f64::NAN);
    }

    fn residual(&self) -> f64 {
        hybla_check::gemm_residual(&self.a, &self.b, &self.c)
    }

    fn flip_order(&mut self) {
        [&mut self.a, &mut self.b, &mut self.c]
            .into_iter()
            .for_each(|matrix| matrix.swap_axes(0, 1));
    }
}

pub fn run(bench: &Bench, n: usize) -> Outcome {
    let problem =
        Product { a: random_square(n, 1)?, b: random_square(n, 2)?, c: random_square(n, 3)? };
    let hybla = |p: &mut Product| bench.runtime.gemm(1.0, &p.a, &p.b, 0.0, &mut p.c);
    let mut contest = Contest::open(bench, &format!("gemm, n = {n}"), problem, hybla)?;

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
    if let Some(cublas) = contest.enter("cuBLAS-XT", || bench.peers.cublas()) {
        let xt = cublas.xt()?;
        let run = |p: &mut Product, block| timed(|| xt.gemm(block, &p.a, &p.b, &mut p.c));
        let block = contest.tune(&xt_block_sizes(n), run)?;
        contest.time(&format!("cuBLAS-XT, pinning, block {block}"), |p| run(p, block))?;
    }
    for peer in &bench.peers.cpu {
        if let Some(blas) = contest.enter(&peer.name, || peer.load()) {
            contest.time(&blas.name, |p| timed(|| blas.gemm(&p.a, &p.b, &mut p.c)))?;
        }
    }
    Ok(())
}
