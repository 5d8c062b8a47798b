//! What is printed after a sparse solve.

use hybla::Scalar;
use hybla::ndarray::Array2;
use hybla::sparse::{Factors, Solution, Statistics};
use serde_json::json;

use super::Options;
use super::summary::{Summary, backward_errors};
use crate::failure::Result;

/// `entries` are A's, in both triangles. `seconds` run from the analysis to the end of the solve.
pub fn of<T: Scalar>(
    options: &Options,
    entries: usize,
    factors: &Factors<T>,
    solution: Solution<Array2<T>>,
    [seconds, analyse_seconds, solve_seconds]: [f64; 3],
) -> Result<Summary<T>> {
    let Solution { x, backward_error, componentwise_error, refinements, .. } = solution;
    let real = |value| T::from_real(value).to_coefficient().re;
    let (sign, log) = factors.slogdet().map(|(sign, log)| (sign.to_coefficient(), real(log)))?;
    let null_space = options.null_space.is_some().then(|| factors.null_space()).transpose()?;
    let (rcond, method) =
        (real(factors.rcond()?), format!("{:?}", factors.method()).to_lowercase());
    let ((n, sides), precision) = (x.dim(), T::ELEMENT.name());
    let Statistics { ordering, fronts, largest_front, factor_entries, delayed_pivots, .. } =
        factors.statistics();

    let mut json = json!({
        "n": n,
        "method": method,
        "seconds": seconds,
        "gpu_share": factors.report().gpu_share(),
        "backward_error": backward_error,
    });
    let mut lines = vec![
        format!("n = {n}, {sides} right-hand side(s), {precision}, method {method}, sparse"),
        format!(
            "analyse: {analyse_seconds:.4} s, {ordering} ordering, {fronts} front(s) of order up to {largest_front}"
        ),
        format!("factor: {}", factors.report()),
        format!("solve: {solve_seconds:.4} s, {refinements} refinement(s)"),
        format!(
            "entries: {entries} in A, {factor_entries} in the factors; {delayed_pivots} delayed pivot(s)"
        ),
    ];
    if let Some(inertia) = factors.inertia() {
        json["inertia"] = json!(inertia);
        lines.push(super::summary::inertia(inertia));
    }
    json["componentwise_error"] = json!(componentwise_error);
    if options.allow_singular {
        json["rank"] = json!(factors.rank());
        lines.push(format!("rank: {}", factors.rank()));
    }
    if factors.statistics().is_strictly_pivoted {
        lines.push("threshold pivoting was unstable, so A was factored again".into());
    }
    let (sign_in_json, sign) = match T::ELEMENT.is_complex() {
        true => (json!([sign.re, sign.im]), format!("{sign:.6}")),
        false => (json!(sign.re), sign.re.to_string()),
    };
    (json["rcond"], json["slogdet"]) = (json!(rcond), json!([sign_in_json, log]));
    lines.push(format!("determinant: sign {sign}, log {log:.6}; rcond: {rcond:.1e}"));
    lines.push(backward_errors(backward_error, Some(componentwise_error)));
    Ok(Summary { x, null_space, rcond: (factors.rank() == n).then_some(rcond), json, lines })
}
