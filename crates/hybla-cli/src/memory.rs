//! Refuses work that cannot fit. Linux would grant the memory, and kill the process on its use.

use hybla::Scalar;
use hybla_io::MatrixFile;

use crate::failure::{Failure, Result};

/// Kept free for the runtime's staging buffers and workspace, as a part of the operands' size.
const WORKSPACE_FRACTION: f64 = 0.05;

/// `bytes` is a float so that no size can overflow it.
pub fn require(what: &str, bytes: f64) -> Result {
    let needed = bytes * (1.0 + WORKSPACE_FRACTION);
    match hybla_io::available_memory() {
        Some(available) if needed > available as f64 => Err(Failure::BadInput(format!(
            "{what} needs {} of memory, but {} is available",
            gibibytes(needed),
            gibibytes(available as f64)
        ))),
        _ => Ok(()),
    }
}

/// The new bytes that it takes to hold a file's matrix as a dense one of this type.
pub fn to_make_dense<T: Scalar>(file: &MatrixFile) -> f64 {
    let is_held = !file.is_coordinate() && file.is_complex() == T::ELEMENT.is_complex();
    if is_held { 0.0 } else { of_dense::<T>(file.shape()) }
}

pub fn of_dense<T>((rows, cols): (usize, usize)) -> f64 {
    rows as f64 * cols as f64 * size_of::<T>() as f64
}

pub fn gibibytes(bytes: f64) -> String {
    format!("{:.2} GiB", bytes / f64::from(1 << 30))
}
