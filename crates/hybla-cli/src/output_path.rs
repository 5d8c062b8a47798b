//! Checks an output file's path before any long work.

use std::fs;
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Result};

pub fn check<'a>(out: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result {
    let is_out = |input: &&PathBuf| matches!((fs::canonicalize(input), fs::canonicalize(out)), (Ok(a), Ok(b)) if a == b);
    if let Some(input) = inputs.into_iter().find(is_out) {
        return Err(Failure::BadInput(format!(
            "the output {} would overwrite the input {}",
            out.display(),
            input.display()
        )));
    }
    Ok(hybla_io::check_output_path(out)?)
}
