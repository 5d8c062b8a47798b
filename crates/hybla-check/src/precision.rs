//! The type of a problem's entries, as a value.

use std::fmt;

use hybla_tile::Element;

/// The type of a benchmark's entries.
#[derive(Clone, Copy, Debug, clap::ValueEnum)]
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

/// The instance of a generic function for the type that a [`Precision`] names.
#[macro_export]
macro_rules! typed {
    ($precision:expr, $function:ident) => {
        match $precision {
            $crate::Precision::F32 => $function::<f32>,
            $crate::Precision::F64 => $function::<f64>,
            $crate::Precision::C32 => $function::<hybla::num_complex::Complex32>,
            $crate::Precision::C64 => $function::<hybla::num_complex::Complex64>,
        }
    };
}

impl Precision {
    pub fn element(self) -> Element {
        [Element::F32, Element::F64, Element::C32, Element::C64][self as usize]
    }
}

impl fmt::Display for Precision {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(self.element().name())
    }
}
