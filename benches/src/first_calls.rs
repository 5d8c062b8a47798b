//! Times a process's first products, with nothing started beforehand.

use clap::Parser;
use hybla::ndarray::Array2;

type Outcome<T = ()> = Result<T, Box<dyn std::error::Error + Send + Sync>>;

/// Times a process's first products. Compare it with HYBLA_DEVICES=cpu.
#[derive(Parser)]
struct Options {
    /// The order of the square matrices.
    n: usize,
    /// How many products to time.
    #[arg(long, default_value_t = 3)]
    calls: usize,
}

fn main() -> Outcome {
    let Options { n, calls } = Options::parse();
    let random = |seed| -> Outcome<Array2<f64>> {
        Ok(hybla_check::random_matrix((n, n), true, seed).ok_or("there is no memory for it")?)
    };
    let (a, b, mut c) = (random(1)?, random(2)?, random(3)?);
    for call in 1..=calls {
        c.fill(f64::NAN);
        let report = hybla::gemm(1.0, &a, &b, 0.0, &mut c)?;
        let residual = hybla_check::gemm_residual(&a, &b, &c);
        if residual.is_nan() || residual > hybla_check::PRODUCT_BOUND {
            return Err(format!("a wrong result: its scaled residual is {residual:.3e}").into());
        }
        let (seconds, share) = (report.seconds(), report.gpu_share());
        println!("n = {n}, call {call}: {seconds:.4} s, GPU share {share:.2}");
    }
    Ok(())
}
