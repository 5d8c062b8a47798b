//! What is printed after a sparse solve.

use hybla::ndarray::Array2;
use hybla::num_complex::Complex64;
use hybla::sparse::{Method, Solution, Statistics};
use hybla::{Report, Scalar};
use serde_json::{Value, json};

use super::summary::backward_errors;

pub struct SparseSummary<T> {
    pub solution: Solution<Array2<T>>,
    /// Those of A, in both triangles.
    pub entries: usize,
    pub method: Method,
    pub inertia: Option<[usize; 3]>,
    /// Only if A may be singular.
    pub rank: Option<usize>,
    pub null_space: Option<Array2<T>>,
    pub rcond: f64,
    pub slogdet: (Complex64, f64),
    pub statistics: Statistics,
    /// The factorization's.
    pub report: Report,
    /// From the start of the analysis to the end of the solve.
    pub seconds: f64,
    pub analyse_seconds: f64,
    pub solve_seconds: f64,
}

impl<T: Scalar> SparseSummary<T> {
    pub fn as_json(&self) -> Value {
        let mut object = json!({
            "n": self.solution.x.nrows(),
            "method": self.method_name(),
            "seconds": self.seconds,
            "gpu_share": self.report.gpu_share(),
            "backward_error": self.solution.backward_error,
        });
        if let Some(inertia) = self.inertia {
            object["inertia"] = json!(inertia);
        }
        object["componentwise_error"] = json!(self.solution.componentwise_error);
        if let Some(rank) = self.rank {
            object["rank"] = json!(rank);
        }
        let (sign, log) = self.slogdet;
        let sign = if T::ELEMENT.is_complex() { json!([sign.re, sign.im]) } else { json!(sign.re) };
        (object["rcond"], object["slogdet"]) = (json!(self.rcond), json!([sign, log]));
        object
    }

    pub fn as_lines(&self) -> Vec<String> {
        let ((n, sides), precision) = (self.solution.x.dim(), T::ELEMENT.name());
        let Statistics { ordering, fronts, largest_front, factor_entries, delayed_pivots, .. } =
            self.statistics;
        let mut lines = vec![
            format!(
                "n = {n}, {sides} right-hand side(s), {precision}, method {}, sparse",
                self.method_name()
            ),
            format!(
                "analyse: {:.4} s, {ordering} ordering, {fronts} front(s) of order up to {largest_front}",
                self.analyse_seconds
            ),
            format!("factor: {}", self.report),
            format!(
                "solve: {:.4} s, {} refinement(s)",
                self.solve_seconds, self.solution.refinements
            ),
            format!(
                "entries: {} in A, {factor_entries} in the factors; {delayed_pivots} delayed pivot(s)",
                self.entries
            ),
        ];
        lines.extend(self.inertia.map(super::summary::inertia));
        lines.extend(self.rank.map(|rank| format!("rank: {rank}")));
        if self.statistics.is_strictly_pivoted {
            lines.push("threshold pivoting was unstable, so A was factored again".into());
        }
        let (sign, log) = self.slogdet;
        let sign = if T::ELEMENT.is_complex() { format!("{sign:.6}") } else { sign.re.to_string() };
        lines.push(format!("determinant: sign {sign}, log {log:.6}; rcond: {:.1e}", self.rcond));
        let Solution { backward_error, componentwise_error, .. } = self.solution;
        lines.push(backward_errors(backward_error, Some(componentwise_error)));
        lines
    }

    fn method_name(&self) -> String {
        format!("{:?}", self.method).to_lowercase()
    }
}
