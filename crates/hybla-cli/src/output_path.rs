//! Checks an output file's path before any long work.

use std::fs;
use std::path::{Path, PathBuf};

use crate::failure::{Failure, Result};

pub fn is_standard_output(out: &Path) -> bool {
    out.as_os_str() == "-"
}

pub fn check_matrix<'a>(out: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result {
    if is_standard_output(out) {
        return Ok(());
    }
    require_apart(out, inputs)?;
    Ok(hybla_io::check_output_path(out)?)
}

pub fn check_picture<'a>(out: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result {
    require_apart(out, inputs)?;
    // `Path::extension` looks past a final slash, which names a folder.
    if !out.to_string_lossy().to_ascii_lowercase().ends_with(".svg") {
        let out = out.display();
        return Err(Failure::BadInput(format!("{out}: a picture's name must end in .svg")));
    }
    Ok(hybla_io::check_writable(out)?)
}

fn require_apart<'a>(out: &Path, inputs: impl IntoIterator<Item = &'a PathBuf>) -> Result {
    let Ok(existing) = fs::canonicalize(out) else { return Ok(()) };
    let is_out = |input: &&PathBuf| fs::canonicalize(input).is_ok_and(|input| input == existing);
    match inputs.into_iter().find(is_out) {
        None => Ok(()),
        Some(input) => Err(Failure::BadInput(format!(
            "the output {} would overwrite the input {}",
            out.display(),
            input.display()
        ))),
    }
}
