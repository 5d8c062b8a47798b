//! Options, which Fortran passes as letters and CBLAS as numbers.

use std::ffi::c_int;

use hybla::{Diagonal, Side, Triangle};
use hybla_dense::Form;
use hybla_tile::Order;

#[derive(Clone, Copy)]
pub(crate) enum Flag {
    /// In upper case.
    Letter(u8),
    Code(c_int),
}

impl From<u8> for Flag {
    #[inline]
    fn from(letter: u8) -> Self {
        Self::Letter(letter.to_ascii_uppercase())
    }
}

impl From<c_int> for Flag {
    #[inline]
    fn from(code: c_int) -> Self {
        Self::Code(code)
    }
}

impl Flag {
    pub(crate) const COLUMN_MAJOR: Self = Self::Code(102);

    #[inline]
    pub(crate) fn order(self) -> Option<Order> {
        match self {
            Self::Code(101) => Some(Order::RowMajor),
            Self::Code(102) => Some(Order::ColumnMajor),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn form(self) -> Option<Form> {
        match self {
            Self::Letter(b'N') | Self::Code(111) => Some(Form::Plain),
            Self::Letter(b'T') | Self::Code(112) => Some(Form::Transposed),
            Self::Letter(b'C') | Self::Code(113) => Some(Form::Adjoint),
            Self::Letter(b'R') | Self::Code(114) => Some(Form::Conjugated),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn triangle(self) -> Option<Triangle> {
        match self {
            Self::Letter(b'U') | Self::Code(121) => Some(Triangle::Upper),
            Self::Letter(b'L') | Self::Code(122) => Some(Triangle::Lower),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn diagonal(self) -> Option<Diagonal> {
        match self {
            Self::Letter(b'N') | Self::Code(131) => Some(Diagonal::NonUnit),
            Self::Letter(b'U') | Self::Code(132) => Some(Diagonal::Unit),
            _ => None,
        }
    }

    #[inline]
    pub(crate) fn side(self) -> Option<Side> {
        match self {
            Self::Letter(b'L') | Self::Code(141) => Some(Side::Left),
            Self::Letter(b'R') | Self::Code(142) => Some(Side::Right),
            _ => None,
        }
    }
}
