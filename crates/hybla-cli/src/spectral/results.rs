//! Decides whether values and vectors are fit to be used, and then writes and prints them.

use std::path::{Path, PathBuf};

use hybla::ndarray::{Array2, Axis, aview1};
use hybla::{Report, Runtime};
use hybla_check::{FACTOR_BOUND, SpectralErrors};
use hybla_io::Element;
use serde_json::{Value, json};

use crate::failure::{Failure, Result};
use crate::{console, output_path};

#[derive(clap::Args)]
pub struct Output {
    /// Write the values to this .mtx, .npy, .csv or .txt file [default: print them]
    #[arg(long, value_name = "VALUES")]
    out: Option<PathBuf>,
    /// Print one JSON object, which has the values too unless --out is given
    #[arg(long)]
    json: bool,
}

pub struct Results<'p, T> {
    /// The problem in a few words, and the first keys of its JSON.
    pub heading: (String, Value),
    pub values: Vec<f64>,
    /// Each with its name, and its file if it is wanted.
    pub vectors: Vec<(&'static str, Option<&'p Path>, Array2<T>)>,
    pub report: Report,
    pub errors: SpectralErrors,
}

/// The most error that a result may have, for a matrix with this longer side.
pub fn bound(side: usize) -> f64 {
    FACTOR_BOUND * side as f64 * f64::EPSILON
}

pub fn verify(values: &[f64], errors: SpectralErrors, bound: f64) -> Result {
    if values.iter().any(|value| value.is_infinite()) {
        return Err(Failure::Numerical(
            "a value is too large for double precision; scale the matrix".into(),
        ));
    }
    match errors.worst() {
        error if error <= bound => Ok(()),
        error => Err(Failure::Numerical(format!(
            "the result is inaccurate: its error is {error:.2e}, above the bound of {bound:.2e}"
        ))),
    }
}

impl Output {
    /// All that needs no reading, which takes long too. `vectors` are options with their values.
    pub fn check(&self, vectors: &[(&str, &Option<PathBuf>)], inputs: &[&PathBuf]) -> Result {
        Runtime::global()?;
        output_path::check_matrices(self.out.as_deref(), vectors, inputs)
    }

    pub fn deliver<T: Element>(&self, results: Results<T>) -> Result {
        let Results { heading: (heading, mut json), values, vectors, report, errors } = results;
        let mut lines = vec![heading, report.to_string()];
        json["seconds"] = json!(report.seconds());
        json["gpu_share"] = json!(report.gpu_share());
        json["backward_error"] = json!(errors.backward);
        lines.push(format!("backward error: {:.2e}", errors.backward));
        if let Some(error) = errors.orthogonality {
            json["orthogonality_error"] = json!(error);
            lines.push(format!("orthogonality error: {error:.2e}"));
        }

        // New values beside old vectors would be worse than neither.
        let mut drafts = Vec::new();
        let file = self.out.as_deref().filter(|out| !output_path::is_standard_output(out));
        if let Some(path) = file {
            drafts.push(hybla_io::draft_matrix(path, aview1(&values))?);
            lines.push(format!("values written to {}", path.display()));
        }
        for (name, path, matrix) in &vectors {
            if let Some(path) = path {
                drafts.push(hybla_io::draft_matrix(path, matrix.view())?);
                lines.push(format!("{name} written to {}", path.display()));
            }
        }
        drafts.into_iter().try_for_each(hybla_io::Draft::finish)?;

        let holds_values = self.json && self.out.is_none();
        if holds_values {
            json["values"] = json!(values);
        }
        let summary = if self.json { json.to_string() } else { lines.join("\n") };
        if holds_values || file.is_some() {
            return console::print(summary);
        }
        console::print_matrix(aview1(&values).insert_axis(Axis(1)))?;
        console::remark(summary);
        Ok(())
    }
}
