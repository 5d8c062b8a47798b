//! What is written and printed after a solve.

use hybla::ndarray::Array2;
use hybla::{Report, Scalar};
use serde_json::{Value, json};

use super::method::Solution;
use super::verify::Accuracy;

pub struct Summary<T> {
    pub x: Array2<T>,
    pub null_space: Option<Array2<T>>,
    /// `None` if A is known to be singular.
    pub rcond: Option<f64>,
    pub json: Value,
    pub lines: Vec<String>,
}

/// `m` is the number of equations, if it differs from that of the unknowns.
pub fn of_dense<T: Scalar>(
    m: Option<usize>,
    solution: Solution<T>,
    accuracy: Accuracy,
) -> Summary<T> {
    let total = |part: fn(&Report) -> f64| -> f64 {
        solution.steps.iter().map(|(_, report)| part(report)).sum()
    };
    let (flops, on_devices) = (total(Report::flops), total(|step| step.flops() * step.gpu_share()));
    let mut json = json!({
        "n": solution.x.nrows(),
        "method": solution.method,
        "seconds": total(Report::seconds) + solution.abandoned_seconds.unwrap_or(0.0),
        "gpu_share": if flops > 0.0 { on_devices / flops } else { 0.0 },
        "backward_error": accuracy.backward_error,
    });
    for (key, value) in [
        ("inertia", json!(solution.inertia)),
        ("m", json!(m)),
        ("relative_residual", json!(accuracy.relative_residual)),
        ("componentwise_error", json!(solution.componentwise_error)),
        ("rank", json!(solution.rank)),
    ] {
        if !value.is_null() {
            json[key] = value;
        }
    }

    let ((n, sides), precision) = (solution.x.dim(), T::ELEMENT.name());
    let m = m.map_or_else(String::new, |m| format!("m = {m}, "));
    let mut lines = vec![format!(
        "{m}n = {n}, {sides} right-hand side(s), {precision}, method {}",
        solution.method
    )];
    lines.extend(
        solution.abandoned_seconds.map(|seconds| {
            format!("Cholesky was tried first: {seconds:.4} s, not positive definite")
        }),
    );
    lines.extend(solution.steps.iter().map(|(step, report)| format!("{step}: {report}")));
    // After Cholesky it goes without saying.
    lines.extend(solution.inertia.filter(|_| solution.method == "ldlt").map(inertia));
    lines.extend(solution.rank.map(|rank| format!("rank: {rank}")));
    lines.push(backward_errors(accuracy.backward_error, solution.componentwise_error));
    lines.extend(accuracy.relative_residual.map(|part| format!("relative residual: {part:.2e}")));
    let rcond = solution.rank.is_none().then_some(solution.rcond);
    Summary { x: solution.x, null_space: None, rcond, json, lines }
}

pub fn inertia([positive, negative, zero]: [usize; 3]) -> String {
    format!("inertia: {positive} positive, {negative} negative, {zero} zero")
}

pub fn backward_errors(normwise: f64, componentwise: Option<f64>) -> String {
    let rest =
        componentwise.map_or_else(String::new, |error| format!(", componentwise {error:.2e}"));
    format!("backward error: {normwise:.2e}{rest}")
}
