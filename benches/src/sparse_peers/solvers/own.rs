//! Hybla, through its public interface and with its default options.

use hybla::ndarray::aview1;
use hybla::sparse::{self, Analysis, Factors, Options, SparseMatrix};
use hybla::{Error, Scalar};
use hybla_check::clocked;

use super::{Factored, Method, SINGULAR, Solver};
use crate::Outcome;

pub struct Hybla<T> {
    matrix: SparseMatrix<T>,
    options: Options,
    analysis: Option<Analysis>,
    factors: Option<Factors<T>>,
}

impl<T> Hybla<T> {
    pub fn new(matrix: SparseMatrix<T>, method: sparse::Method) -> Self {
        Self { matrix, options: Options::default().method(method), analysis: None, factors: None }
    }
}

impl<T: Scalar> Solver<T> for Hybla<T> {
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
        let (factors, seconds) = clocked(|| analysis.factor(&self.matrix)).map_err(explain)?;
        let factors = self.factors.insert(factors);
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
