//! The element types of binary files, widened to double precision.

use crate::Element;

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Bool,
    Signed,
    Unsigned,
    Float,
    Complex,
}

#[derive(Clone, Copy)]
pub(crate) struct Dtype {
    class: Class,
    bytes: usize,
    big_endian: bool,
}

impl Dtype {
    /// `code` is NumPy's name for the type, such as `f8`.
    pub(crate) fn new(code: &str, big_endian: bool) -> Option<Self> {
        let (letter, size) = code.split_at_checked(1)?;
        let bytes = size.parse().ok()?;
        let class = match (letter, bytes) {
            ("b", 1) => Class::Bool,
            ("i", 1 | 2 | 4 | 8) => Class::Signed,
            ("u", 1 | 2 | 4 | 8) => Class::Unsigned,
            ("f", 4 | 8) => Class::Float,
            ("c", 8 | 16) => Class::Complex,
            _ => return None,
        };
        Some(Self { class, bytes, big_endian })
    }

    pub(crate) fn bytes(self) -> usize {
        self.bytes
    }

    pub(crate) fn is_bool(self) -> bool {
        self.class == Class::Bool
    }

    pub(crate) fn is_complex(self) -> bool {
        self.class == Class::Complex
    }

    /// The value of one entry's bytes, or `None` for an integer that `f64` would round.
    #[inline]
    pub(super) fn decode<T: Element>(self, bytes: &[u8]) -> Option<T> {
        let real = match self.class {
            Class::Bool => f64::from(bytes[0] != 0),
            Class::Unsigned => exactly(self.bits(bytes).into())?,
            Class::Signed => {
                let unused_bits = 64 - 8 * bytes.len();
                let sign_extended = (self.bits(bytes) << unused_bits).cast_signed() >> unused_bits;
                exactly(sign_extended.into())?
            }
            Class::Float => self.float(bytes),
            Class::Complex => {
                let (real, imaginary) = bytes.split_at(bytes.len() / 2);
                return Some(T::from_parts(self.float(real), self.float(imaginary)));
            }
        };
        Some(T::from_parts(real, 0.0))
    }

    #[inline]
    fn float(self, bytes: &[u8]) -> f64 {
        match bytes.len() {
            4 => f32::from_bits(self.bits(bytes) as u32).into(),
            _ => f64::from_bits(self.bits(bytes)),
        }
    }

    #[inline]
    fn bits(self, bytes: &[u8]) -> u64 {
        let append = |bits: u64, byte: &u8| bits << 8 | u64::from(*byte);
        // Nearly every file has 8-byte values, which can be loaded whole.
        match (bytes.try_into(), self.big_endian) {
            (Ok(word), true) => u64::from_be_bytes(word),
            (Ok(word), false) => u64::from_le_bytes(word),
            (Err(_), true) => bytes.iter().fold(0, append),
            (Err(_), false) => bytes.iter().rfold(0, append),
        }
    }
}

fn exactly(integer: i128) -> Option<f64> {
    let value = integer as f64;
    (value as i128 == integer).then_some(value)
}
