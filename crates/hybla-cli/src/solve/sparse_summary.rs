//! What is printed after a sparse solve.

use hybla::ndarray::Array2;
use hybla::sparse::{Method, Statistics};
use hybla::{Report, Scalar};
use serde_json::{Value, json};

pub struct SparseSummary<T> {
    pub x: Array2<T>,
    /// Those of A, in both triangles.
    pub entries: usize,
    pub method: Method,
    pub inertia: Option<[usize; 3]>,
    pub statistics: Statistics,
    /// The factorization's.
    pub report: Report,
    /// From the start of the analysis to the end of the solve.
    pub seconds: f64,
    pub analyse_seconds: f64,
    pub solve_seconds: f64,
    pub backward_error: f64,
    pub refinements: usize,
}

impl<T: Scalar> SparseSummary<T> {
    pub fn as_json(&self) -> Value {
        let mut object = json!({
            "n": self.x.nrows(),
            "method": self.method_name(),
            "seconds": self.seconds,
            "gpu_share": self.report.gpu_share(),
            "backward_error": self.backward_error,
        });
        if let Some(inertia) = self.inertia {
            object["inertia"] = json!(inertia);
        }
        object
    }

    pub fn as_lines(&self) -> Vec<String> {
        let ((n, sides), precision) = (self.x.dim(), T::ELEMENT.name());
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
            format!("solve: {:.4} s, {} refinement(s)", self.solve_seconds, self.refinements),
            format!(
                "entries: {} in A, {factor_entries} in the factors; {delayed_pivots} delayed pivot(s)",
                self.entries
            ),
        ];
        lines.extend(self.inertia.map(|[positive, negative, zero]| {
            format!("inertia: {positive} positive, {negative} negative, {zero} zero")
        }));
        lines.push(format!("backward error: {:.2e}", self.backward_error));
        lines
    }

    fn method_name(&self) -> String {
        format!("{:?}", self.method).to_lowercase()
    }
}
