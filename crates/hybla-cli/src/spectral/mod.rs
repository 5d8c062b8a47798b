//! `hybla eig` and `hybla svd`: eigenvalues, singular values and their vectors from files.

pub mod eig;
mod hermitian;
mod results;
mod subset;
pub mod svd;

use std::path::Path;

use hybla_io::{MatrixFile, Role};

use crate::failure::{Failure, Result};
use crate::input;

/// `option` is the one that gave `name`.
fn read(path: &Path, name: Option<&str>, option: &str) -> Result<MatrixFile> {
    let file = input::read_named_by(path, name, option, Role::Coefficients)?;
    match file.shape() {
        (rows @ 0, cols) | (rows, cols @ 0) => Err(Failure::BadInput(format!(
            "{}: the matrix is {rows}x{cols}, and so has no entries",
            path.display()
        ))),
        _ => Ok(file),
    }
}
