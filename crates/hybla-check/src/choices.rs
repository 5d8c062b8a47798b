//! What the benchmarks' command lines have in common.

use clap::ValueEnum;

/// The type of a benchmark's entries.
#[derive(Clone, Copy, ValueEnum)]
pub enum Precision {
    /// Single precision
    F32,
    /// Double precision
    F64,
    /// Pairs of f32, which NumPy calls complex64
    C32,
    /// Pairs of f64, which NumPy calls complex128
    C64,
}

/// The word for a choice on the command line.
pub fn spelling(choice: &impl ValueEnum) -> String {
    choice.to_possible_value().map(|value| value.get_name().to_owned()).unwrap_or_default()
}
