//! Hybla, through its public interface and with its default options.

use std::time::Instant;

use hybla::Error;
use hybla::ndarray::aview1;
use hybla::sparse::{self, Analysis, Factors, Options, SparseMatrix};

use super::{Factored, SINGULAR, Solver};
use crate::Outcome;
use crate::problem::{Problem, Value};
use crate::settings::{Method, Settings};

pub struct Hybla<T> {
    matrix: SparseMatrix<T>,
    options: Options,
    analysis: Option<Analysis>,
    factors: Option<Factors<T>>,
}

impl<T: Value> Hybla<T> {
    pub fn new(problem: &Problem<T>, settings: Settings) -> Outcome<Self> {
        let (rows, columns, values): (Vec<_>, Vec<_>, Vec<_>) =
            problem.entries.iter().map(|entry| (entry.row, entry.column, entry.value)).collect();
        let matrix = SparseMatrix::from_triplets(problem.order, &rows, &columns, &values);
        let options = Options::default().method(match settings.method {
            Method::Auto => sparse::Method::Auto,
            Method::Cholesky => sparse::Method::Cholesky,
            Method::Ldlt => sparse::Method::Ldlt,
            Method::Lu => sparse::Method::Lu,
        });
        Ok(Self { matrix: matrix.map_err(explain)?, options, analysis: None, factors: None })
    }
}

impl<T: Value> Solver<T> for Hybla<T> {
    fn reset(&mut self) -> Outcome {
        (self.analysis, self.factors) = (None, None);
        Ok(())
    }

    fn analyze(&mut self) -> Outcome<f64> {
        let analysis = Analysis::new(&self.matrix, &self.options).map_err(explain)?;
        Ok(self.analysis.insert(analysis).forecast().flops)
    }

    fn factor(&mut self) -> Outcome<Factored> {
        let analysis = self.analysis.as_ref().ok_or("there is no analysis")?;
        let start = Instant::now();
        let factors = self.factors.insert(analysis.factor(&self.matrix).map_err(explain)?);
        let seconds = start.elapsed().as_secs_f64();
        let method = match factors.method() {
            sparse::Method::Cholesky => Method::Cholesky,
            sparse::Method::Ldlt => Method::Ldlt,
            sparse::Method::Lu => Method::Lu,
            other => return Err(format!("the method {other:?} is not known here").into()),
        };
        Ok(Factored { method, seconds, entries: factors.statistics().factor_entries as f64 })
    }

    fn solve(&mut self, rhs: &[T]) -> Outcome<Vec<T>> {
        let factors = self.factors.as_ref().ok_or("there are no factors")?;
        Ok(factors.solve(&aview1(rhs)).map_err(explain)?.x.to_vec())
    }
}

fn explain(error: Error) -> String {
    match error {
        Error::StructurallySingular { .. } | Error::NumericallySingular { .. } => {
            format!("{SINGULAR}{error}")
        }
        _ => error.to_string(),
    }
}
