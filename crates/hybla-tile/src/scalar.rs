//! The types a block can hold.

use std::fmt::Debug;

use num_complex::{Complex, Complex32, Complex64, ComplexFloat};
use num_traits::NumAssign;

/// An α or β on its way to a kernel. Every scalar converts to it and back exactly.
pub type Coefficient = Complex64;

/// The type of a block's entries, as a value, so that the scheduler is compiled only once.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Element {
    /// `f32`.
    F32,
    /// `f64`.
    F64,
    /// `Complex<f32>`.
    C32,
    /// `Complex<f64>`.
    C64,
    /// `u64`, for pivots.
    Index,
}

impl Element {
    /// The size of one entry.
    pub const fn bytes(self) -> usize {
        match self {
            Self::F32 => 4,
            Self::F64 | Self::C32 | Self::Index => 8,
            Self::C64 => 16,
        }
    }

    /// Real floating-point operations in one multiply-add.
    pub const fn flops_per_multiply_add(self) -> f64 {
        match self {
            Self::C32 | Self::C64 => 8.0,
            Self::F32 | Self::F64 | Self::Index => 2.0,
        }
    }

    /// Whether conjugating changes it.
    pub const fn is_complex(self) -> bool {
        matches!(self, Self::C32 | Self::C64)
    }

    /// Whether arithmetic on it runs at the single-precision rate.
    pub const fn is_single_precision(self) -> bool {
        matches!(self, Self::F32 | Self::C32)
    }

    /// The name that logs use. "complex64" would mean another type to users of NumPy.
    pub const fn name(self) -> &'static str {
        match self {
            Self::F32 => "f32",
            Self::F64 => "f64",
            Self::C32 => "c32",
            Self::C64 => "c64",
            Self::Index => "index",
        }
    }
}

mod sealed {
    pub trait Sealed {}
}

/// Plain data that a block can hold. Any bit pattern is a value, and all zeros is zero.
pub trait Stored: sealed::Sealed + Copy + Debug + Send + Sync + 'static {
    #[doc(hidden)]
    const ELEMENT: Element;
}

/// `f32`, `f64`, `Complex<f32>` or `Complex<f64>`. No other type can implement it.
pub trait Scalar: Stored + ComplexFloat + NumAssign {
    #[doc(hidden)]
    fn to_coefficient(self) -> Coefficient;

    #[doc(hidden)]
    fn from_coefficient(value: Coefficient) -> Self;

    #[doc(hidden)]
    fn from_real(value: Self::Real) -> Self;

    #[doc(hidden)]
    fn times_real(self, factor: Self::Real) -> Self;

    /// Division that does not overflow or underflow before the quotient does.
    #[doc(hidden)]
    fn divided_by(self, divisor: Self) -> Self;
}

impl sealed::Sealed for u64 {}

impl Stored for u64 {
    const ELEMENT: Element = Element::Index;
}

macro_rules! real_and_complex {
    ($real:ty, $real_element:ident, $complex:ty, $complex_element:ident) => {
        impl sealed::Sealed for $real {}
        impl sealed::Sealed for $complex {}

        impl Stored for $real {
            const ELEMENT: Element = Element::$real_element;
        }

        impl Stored for $complex {
            const ELEMENT: Element = Element::$complex_element;
        }

        impl Scalar for $real {
            fn to_coefficient(self) -> Coefficient {
                Coefficient::new(self.into(), 0.0)
            }

            fn from_coefficient(value: Coefficient) -> Self {
                value.re as $real
            }

            #[inline]
            fn from_real(value: $real) -> Self {
                value
            }

            #[inline]
            fn times_real(self, factor: $real) -> Self {
                self * factor
            }

            #[inline]
            fn divided_by(self, divisor: Self) -> Self {
                self / divisor
            }
        }

        impl Scalar for $complex {
            fn to_coefficient(self) -> Coefficient {
                Coefficient::new(self.re.into(), self.im.into())
            }

            fn from_coefficient(value: Coefficient) -> Self {
                Self::new(value.re as $real, value.im as $real)
            }

            #[inline]
            fn from_real(value: $real) -> Self {
                value.into()
            }

            #[inline]
            fn times_real(self, factor: $real) -> Self {
                self.scale(factor)
            }

            #[inline]
            fn divided_by(self, divisor: Self) -> Self {
                smith_quotient(self, divisor)
            }
        }
    };
}

real_and_complex!(f32, F32, Complex32, C32);
real_and_complex!(f64, F64, Complex64, C64);

/// Smith's method. The textbook formula squares the divisor, which halves the usable exponent range.
#[inline]
fn smith_quotient<R: num_traits::Float>(mut x: Complex<R>, mut y: Complex<R>) -> Complex<R> {
    let two = R::one() + R::one();
    let largest = x.re.abs().max(x.im.abs()).max(y.re.abs()).max(y.im.abs());
    if largest > R::max_value() / two {
        (x, y) = (x.unscale(two), y.unscale(two));
    }
    if y.re.abs() < y.im.abs() {
        (x, y) = (Complex::new(x.im, -x.re), Complex::new(y.im, -y.re));
    }
    let ratio = y.im / y.re;
    Complex::new(x.re + x.im * ratio, x.im - x.re * ratio).unscale(y.re + y.im * ratio)
}

/// `None` if multiplying by it would lose digits that dividing keeps.
#[inline]
pub(crate) fn normal_reciprocal<T: Scalar>(pivot: T) -> Option<T> {
    if !pivot.l1_norm().is_normal() {
        return None;
    }
    // The compiler may otherwise divide before the test, which raises an exception for zero.
    let reciprocal = T::one().divided_by(std::hint::black_box(pivot));
    reciprocal.l1_norm().is_normal().then_some(reciprocal)
}

/// Calls a function that is generic over [`Scalar`] with the type that an [`Element`] names.
macro_rules! with_scalar {
    ($element:expr, $($function:ident)::+($($argument:expr),* $(,)?)) => {
        match $element {
            $crate::Element::F32 => $($function)::+::<f32>($($argument),*),
            $crate::Element::F64 => $($function)::+::<f64>($($argument),*),
            $crate::Element::C32 => $($function)::+::<num_complex::Complex32>($($argument),*),
            $crate::Element::C64 => $($function)::+::<num_complex::Complex64>($($argument),*),
            $crate::Element::Index => unreachable!("arithmetic on a block of indices"),
        }
    };
}
pub(crate) use with_scalar;

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn complex_division_keeps_the_whole_exponent_range() {
        for scale in [1.0, 2f64.powi(1021), f64::MIN_POSITIVE / 256.0] {
            let x = Complex64::new(-2.0, 6.0).scale(scale);
            for (y, quotient) in [((2.0, 4.0), (1.0, 1.0)), ((4.0, -2.0), (-1.0, 1.0))] {
                let y = Complex64::new(y.0, y.1).scale(scale);
                assert_eq!(x.divided_by(y), Complex64::new(quotient.0, quotient.1));
            }
        }
    }
}
