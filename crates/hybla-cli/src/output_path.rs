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

/// Checks `--out`, and `others`, which are options with their values. Only `--out` may be printed.
pub fn check_matrices(
    out: Option<&Path>,
    others: &[(&str, &Option<PathBuf>)],
    inputs: &[&PathBuf],
) -> Result {
    let mut outputs = Vec::from_iter(out);
    for (option, path) in others {
        let Some(path) = path else { continue };
        if is_standard_output(path) || outputs.iter().any(|earlier| are_same(earlier, path)) {
            return Err(Failure::BadInput(format!("{option} needs a file of its own")));
        }
        outputs.push(path);
    }
    outputs.into_iter().try_for_each(|out| check_matrix(out, inputs.iter().copied()))
}

/// Whether two names lead to one file, which need not exist yet.
pub fn are_same(one: &Path, other: &Path) -> bool {
    let [one, other] = [one, other].map(|path| {
        let path = hybla_io::follow_links(&Path::new(".").join(path));
        let folder = path.parent().and_then(|folder| fs::canonicalize(folder).ok());
        folder.zip(path.file_name()).map_or(path.clone(), |(folder, name)| folder.join(name))
    });
    one == other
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
