//! The catalogue's gemm, LU and Cholesky on block-cyclic operands, with its checks.

use clap::builder::{PossibleValuesParser, TypedValueParser};
use hybla::ndarray::Axis;
use hybla::num_complex::Complex64;
use hybla::{Report, Scalar, Triangle};
use hybla_check::Operator::General;
use hybla_check::dense::{Case, Routine};
use hybla_check::{
    Part, Probed, Run, clocked, fill_random, probe_cholesky, probe_lu, product_residual,
};
use hybla_mpi::mpi::collective::SystemOperation;
use hybla_mpi::mpi::topology::SimpleCommunicator;
use hybla_mpi::mpi::traits::CommunicatorCollectives;
use hybla_mpi::{Grid, Layout, Matrix, Result};
use rayon::prelude::*;

pub const ROUTINES: [&str; 3] = ["gemm", "lu", "cholesky"];

pub fn routine_parser() -> impl TypedValueParser<Value = Routine> {
    PossibleValuesParser::new(ROUTINES).map(|name| Routine::named(&name))
}

pub struct Problem<'a, T> {
    pub world: &'a SimpleCommunicator,
    pub routine: Routine,
    /// A, and B for a product.
    pub inputs: Vec<Matrix<'a, T>>,
    pub output: Matrix<'a, T>,
    /// Those of the last LU.
    pub pivots: Vec<usize>,
}

impl<'a, T: Scalar> Problem<'a, T> {
    pub fn new(
        world: &'a SimpleCommunicator,
        grid: &'a Grid,
        case: &Case,
        block: usize,
    ) -> Result<Self> {
        let random = |seed: u64| {
            let mut matrix = Matrix::zeros(grid, Layout::new((case.n, case.n), (block, block)))?;
            fill_random(&mut matrix.local_mut(), seed << 24 | grid.rank() as u64);
            Ok(matrix)
        };
        let routine = case.routine;
        let mut inputs: Vec<_> =
            (1..=1 + u64::from(routine.has_b)).map(random).collect::<Result<_>>()?;
        let (a, pivot) = (&mut inputs[0], hybla_check::strong_diagonal(case.n));
        let rows = Vec::from_iter(a.global_rows());
        for (col, j) in a.global_cols().enumerate().filter(|_| routine.has_strong_diagonal) {
            rows.binary_search(&j).iter().for_each(|&row| a.local_mut()[[row, col]] = pivot);
        }
        Ok(Self { world, routine, inputs, output: random(0)?, pivots: Vec::new() })
    }

    /// Makes a call on fresh operands, and gives the slowest rank's time.
    pub fn time(&mut self, call: impl FnOnce(&mut Self) -> Result<Option<Report>>) -> Result<Run> {
        match &self.inputs[..] {
            [a] => self.output.local_mut().assign(&a.local()),
            _ => self.output.local_mut().fill(T::from_coefficient(f64::NAN.into())),
        }
        self.world.barrier();
        let (report, seconds) = clocked(|| call(self))?;
        let seconds = largest(self.world, seconds);
        let gpu_share = report.map_or(f64::NAN, |report| {
            let flops = total(self.world, &[report.gpu_share() * report.flops(), report.flops()]);
            flops[0] / flops[1]
        });
        Ok(Run { residual: self.residual(), gpu_share, ..Run::lasting(seconds) })
    }

    pub fn run(&mut self) -> Result<Option<Report>> {
        let (inputs, output) = (&self.inputs, &mut self.output);
        Ok(Some(match self.routine.name {
            "gemm" => hybla_mpi::gemm(T::one(), &inputs[0], &inputs[1], T::zero(), output)?,
            "cholesky" => hybla_mpi::cholesky(output, Triangle::Lower)?.report().clone(),
            _ => {
                let lu = hybla_mpi::lu_factor(output)?;
                self.pivots = lu.pivots().into();
                lu.report().clone()
            }
        }))
    }

    fn residual(&self) -> f64 {
        let spread = |matrix| Spread { world: self.world, matrix, is_transposed: false };
        let (a, c) = (spread(&self.inputs[0]), spread(&self.output));
        match self.routine.name {
            "gemm" => {
                product_residual(General(c), &[[General(a), General(spread(&self.inputs[1]))]])
            }
            "cholesky" => probe_cholesky(a, c),
            _ => probe_lu(a, c, &self.pivots),
        }
    }
}

/// A square matrix on all ranks, whose sums every rank gets.
#[derive(Clone, Copy)]
struct Spread<'m, 'a, T> {
    world: &'m SimpleCommunicator,
    matrix: &'m Matrix<'a, T>,
    is_transposed: bool,
}

impl<T: Scalar> Probed for Spread<'_, '_, T> {
    const EPSILON: f64 = hybla_check::epsilon::<T>();

    fn size(self) -> (usize, usize) {
        self.matrix.dim()
    }

    fn transposed(self) -> Self {
        Self { is_transposed: !self.is_transposed, ..self }
    }

    fn row_sums(
        self,
        part: Part,
        term: impl Fn(Complex64, usize) -> Complex64 + Sync,
    ) -> Vec<Complex64> {
        let Self { world, matrix: a, is_transposed } = self;
        let (rows, cols, local) =
            (Vec::from_iter(a.global_rows()), Vec::from_iter(a.global_cols()), a.local());
        let zeros = vec![[0.0; 2]; a.dim().0];
        let columns = local.axis_iter(Axis(1)).into_par_iter().zip(cols);
        let parts = columns.fold_with(zeros.clone(), |mut sums, (column, j)| {
            for (entry, &i) in column.iter().zip(&rows) {
                let (i, j) = if is_transposed { (j, i) } else { (i, j) };
                if part.contains(i, j) {
                    let Complex64 { re, im } = term(entry.to_coefficient(), j);
                    sums[i] = [sums[i][0] + re, sums[i][1] + im];
                }
            }
            sums
        });
        let add = |x: Vec<[f64; 2]>, y: Vec<[f64; 2]>| {
            x.iter().zip(y).map(|(x, y)| [x[0] + y[0], x[1] + y[1]]).collect()
        };
        let all = total(world, parts.reduce_with(add).unwrap_or(zeros).as_flattened());
        all.chunks(2).map(|parts| Complex64::new(parts[0], parts[1])).collect()
    }
}

/// Each figure's sum over the ranks.
fn total(world: &SimpleCommunicator, own: &[f64]) -> Vec<f64> {
    let mut all = vec![0.0; own.len()];
    world.all_reduce_into(own, &mut all[..], SystemOperation::sum());
    all
}

pub fn largest(world: &SimpleCommunicator, own: f64) -> f64 {
    let mut all = 0.0;
    world.all_reduce_into(&own, &mut all, SystemOperation::max());
    all
}
