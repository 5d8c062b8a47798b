//! The random calls, each with its check.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::thread;
use std::time::Duration;

use hybla::ndarray::{Array1, Array2};
use hybla::sparse::{Analysis, Options, SparseMatrix};
use hybla::tasks::{Task, TaskGraph};
use hybla::{Cancellation, Diagonal, Error, Matrix, Report, Runtime, Side, Triangle};
use hybla_check::Operator::{General, Lower};
use hybla_check::{FACTOR_BOUND, PRODUCT_BOUND, gemm_residual, product_residual};

use crate::Outcome;

const CALLS_PER_CANCELLATION: usize = 8;

/// How a call that was not wrong ended.
#[derive(Clone, Copy)]
pub enum Ending {
    OnCpu,
    OnDevice,
    Cancelled,
}

/// One call's source of random choices.
pub struct Draw<'r> {
    runtime: &'r Runtime,
    state: DefaultHasher,
    largest: usize,
}

impl<'r> Draw<'r> {
    pub fn new(runtime: &'r Runtime, number: u64, largest: usize) -> Self {
        let mut state = DefaultHasher::new();
        number.hash(&mut state);
        Self { runtime, state, largest }
    }

    pub fn call(mut self) -> Outcome<Ending> {
        let routines = [
            Self::gemm,
            Self::trsm,
            Self::lu,
            Self::cholesky,
            Self::qr,
            Self::solve,
            Self::resident_chain,
            Self::pinned,
            Self::tasks,
            Self::sparse,
        ];
        let (routine, stop) = (routines[self.below(routines.len())], Cancellation::new());
        let outcome = thread::scope(|scope| {
            if self.below(CALLS_PER_CANCELLATION) == 0 {
                let (delay, stop) = (Duration::from_micros(1 << self.below(17)), &stop);
                scope.spawn(move || {
                    thread::sleep(delay);
                    stop.cancel();
                });
            }
            stop.watch(|| routine(&mut self))
        });
        match outcome {
            Ok(report) if report.gpu_share() > 0.0 => Ok(Ending::OnDevice),
            Ok(_) => Ok(Ending::OnCpu),
            Err(error)
                if error.downcast_ref() == Some(&Error::Cancelled) && stop.is_cancelled() =>
            {
                Ok(Ending::Cancelled)
            }
            Err(error) => Err(error),
        }
    }

    fn below(&mut self, end: usize) -> usize {
        end.hash(&mut self.state);
        (self.state.finish() % end as u64) as usize
    }

    /// Small and large orders are about equally frequent.
    fn order(&mut self) -> usize {
        let bound = self.largest >> self.below(6);
        2 + self.below(bound.max(2) - 1)
    }

    fn matrix(&mut self, shape: (usize, usize)) -> Outcome<Array2<f64>> {
        let (is_column_major, seed) = (self.below(2) == 0, self.below(usize::MAX) as u64);
        Ok(hybla_check::random_matrix(shape, is_column_major, seed).ok_or("no memory is left")?)
    }

    /// Well conditioned, by either triangle or as a whole.
    fn square(&mut self) -> Outcome<Array2<f64>> {
        let n = self.order();
        let mut a = self.matrix((n, n))?;
        hybla_check::strengthen_diagonal(&mut a);
        Ok(a)
    }

    fn gemm(&mut self) -> Outcome<Report> {
        let [m, n, k] = [(); 3].map(|()| self.order());
        let (a, b, old) = (self.matrix((m, k))?, self.matrix((k, n))?, self.matrix((m, n))?);
        let mut c = old.clone();
        let report = self.runtime.gemm(1.0, &a, &b, -0.5, &mut c)?;
        let beta = Array2::from_diag_elem(n, -0.5);
        let terms = [[&a, &b], [&old, &beta]].map(|term| term.map(|factor| General(factor.view())));
        require("gemm", product_residual(General(c.view()), &terms), PRODUCT_BOUND).map(|()| report)
    }

    fn trsm(&mut self) -> Outcome<Report> {
        let (a, sides) = (self.square()?, self.order());
        let b = self.matrix((a.nrows(), sides))?;
        let (mut x, lower) = (b.clone(), Triangle::Lower);
        let report = self.runtime.trsm(Side::Left, lower, Diagonal::NonUnit, 1.0, &a, &mut x)?;
        let error = product_residual(General(b.view()), &[[Lower(a.view()), General(x.view())]]);
        require("trsm", error, PRODUCT_BOUND).map(|()| report)
    }

    fn lu(&mut self) -> Outcome<Report> {
        let n = self.order();
        let a = self.matrix((n, n))?;
        let mut factors = a.clone();
        let lu = self.runtime.lu_factor_in_place(&mut factors)?;
        let error = hybla_check::lu_residual(&a, &lu.factors(), lu.pivots());
        require("LU", error, FACTOR_BOUND).map(|()| lu.report().clone())
    }

    fn cholesky(&mut self) -> Outcome<Report> {
        let a = self.square()?;
        let factors = self.runtime.cholesky(&a, Triangle::Lower)?;
        let error = hybla_check::cholesky_residual(&a, &factors.factor());
        require("Cholesky", error, FACTOR_BOUND).map(|()| factors.report().clone())
    }

    fn qr(&mut self) -> Outcome<Report> {
        let [m, n] = [(); 2].map(|()| self.order());
        let a = self.matrix((m.max(n), m.min(n)))?;
        let qr = self.runtime.qr(&a)?;
        let error = hybla_check::qr_residual(&a, &qr.factors(), &qr.tau()?);
        require("QR", error, FACTOR_BOUND).map(|()| qr.report().clone())
    }

    fn solve(&mut self) -> Outcome<Report> {
        let (a, sides) = (self.square()?, 1 + self.below(4));
        let b = self.matrix((a.nrows(), sides))?;
        let lu = self.runtime.lu_factor(&a)?;
        for x in [self.runtime.solve(&a, &b)?, lu.solve(&b)?] {
            let error = hybla_check::backward_error(&a, &x, &b);
            require("solve", error / (a.nrows() as f64 * f64::EPSILON), PRODUCT_BOUND)?;
        }
        Ok(lu.report().clone())
    }

    fn resident_chain(&mut self) -> Outcome<Report> {
        let n = self.order();
        let (a, b) = (Matrix::from(self.matrix((n, n))?), Matrix::from(self.matrix((n, n))?));
        let (first, mut second) = (self.runtime.matmul(&a, &b)?, Matrix::zeros(n, n)?);
        let report = self.runtime.gemm(1.0, &first, &a, 0.0, &mut second)?;
        for [a, b, c] in [[&first, &a, &second], [&a, &b, &first]] {
            let error = gemm_residual(&a.view()?, &b.view()?, &c.view()?);
            require("a chain of products", error, PRODUCT_BOUND)?;
        }
        Ok(report)
    }

    fn pinned(&mut self) -> Outcome<Report> {
        let [m, n] = [(); 2].map(|()| self.order());
        let (mut a, mut c) =
            (self.runtime.pinned_zeros((m, n))?, self.runtime.pinned_zeros((m, n))?);
        a.assign(&self.matrix((m, n))?);
        let b = self.runtime.pin(self.matrix((n, n))?)?;
        let report = self.runtime.gemm(1.0, &a, &b, 0.0, &mut c)?;
        require("a pinned product", gemm_residual(&a, &b, &c), PRODUCT_BOUND).map(|()| report)
    }

    fn tasks(&mut self) -> Outcome<Report> {
        let n = self.order();
        let (a, mut b) = (self.matrix((n, n))?, self.matrix((n, n))?);
        let (expected, side) = (&b + &a + &a, n.div_ceil(1 + self.below(8)));
        let mut graph = TaskGraph::new();
        let (from, to) = (graph.tiles(&a, (side, side))?, graph.tiles_mut(&mut b, (side, side))?);
        for tile in 0..2 * to.down() * to.across() {
            let (i, j) = (tile % to.down(), tile / to.down() % to.across());
            graph.submit(Task::new([from.at(i, j)], [to.at(i, j)], |[a], [mut b]| b += &a))?;
        }
        let report = graph.run_on(self.runtime)?;
        if b == expected { Ok(report) } else { Err("the tasks' sums are wrong".into()) }
    }

    /// A grid whose largest separator has about half the drawn order.
    fn sparse(&mut self) -> Outcome<Report> {
        let side = (self.order() / 2).isqrt().max(2);
        let (order, upper) = (side.pow(3), [-1.0, -0.5][self.below(2)]);
        let mut entries: Vec<_> = (0..order).map(|point| (point, point, 7.0)).collect();
        for stride in [1, side, side * side] {
            for point in (0..order).filter(|point| point / stride % side > 0) {
                entries.extend([(point, point - stride, -1.0), (point - stride, point, upper)]);
            }
        }
        let (rows, cols, values): (Vec<_>, Vec<_>, Vec<_>) = entries.into_iter().collect();
        let a = SparseMatrix::from_triplets(order, &rows, &cols, &values)?;
        let factors = Analysis::new(&a, &Options::default())?.factor_on(self.runtime, &a)?;
        let x = factors.solve(&a.multiply(&Array1::ones(order))?)?.x;
        x.iter().try_for_each(|x: &f64| require("a sparse solve", (x - 1.0).abs(), 1e-11))?;
        Ok(factors.report().clone())
    }
}

fn require(routine: &str, error: f64, bound: f64) -> Outcome {
    if error <= bound {
        return Ok(());
    }
    Err(format!("{routine} is wrong: its error is {error:.3e}, and the bound {bound}").into())
}
