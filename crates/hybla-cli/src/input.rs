//! Reads the matrices that the command line names.

use std::path::Path;

use hybla_io::{ErrorKind, MatrixFile, Role, Selection};

use crate::failure::{Failure, Result};

/// `name` picks one of several matrices in the file.
pub fn read(path: &Path, name: Option<&str>, role: Role) -> Result<MatrixFile> {
    read_named_by(path, name, "--name", role)
}

/// The same with a `name` that another option gave.
pub fn read_named_by(
    path: &Path,
    name: Option<&str>,
    option: &str,
    role: Role,
) -> Result<MatrixFile> {
    hybla_io::read_selected(path, Selection { name, role }).map_err(|error| match error.kind() {
        ErrorKind::SeveralMatrices { .. } => {
            Failure::BadInput(format!("{error}; choose one with {option}"))
        }
        _ => error.into(),
    })
}

/// B for an A of this shape.
pub fn read_sides(
    path: &Path,
    name: Option<&str>,
    (rows, cols): (usize, usize),
) -> Result<MatrixFile> {
    let b = read_named_by(path, name, "--rhs-name", Role::RightHandSide)?;
    match b.shape() {
        (b_rows, _) if b_rows == rows => Ok(b),
        // People type a vector on one line, and SciPy's `savemat` stores it as a row.
        (1, length) if length == rows => Ok(b.row_as_vector()),
        (b_rows, sides) => Err(Failure::BadInput(format!(
            "{}: A is {rows}x{cols}, so B must have {rows} rows, but it is {b_rows}x{sides}",
            path.display()
        ))),
    }
}
