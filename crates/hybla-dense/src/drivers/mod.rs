//! Drivers: sequences of routines, each written once for all fronts.

mod any_rank;
mod condition;
mod generalized;
mod inverse;
mod least_norm;
mod least_squares;
mod linear;
mod mixed;
mod norm;
mod pseudo_inverse;
mod range;
mod rank;
mod refinement;
mod residence;
mod units;

use hybla_tile::Element;

pub use self::condition::reciprocal_condition;
pub use self::generalized::Pencil;
pub use self::linear::Method;
pub use self::mixed::MixedPrecision;
pub use self::norm::Norm;
pub(crate) use self::norm::largest_of;

/// The distance from 1 to the next number.
#[inline]
pub fn epsilon(element: Element) -> f64 {
    if element.is_single_precision() { f32::EPSILON.into() } else { f64::EPSILON }
}

/// The smallest number whose rounding errors do not underflow.
pub(crate) fn smallest_safe(element: Element) -> f64 {
    let is_single = element.is_single_precision();
    (if is_single { f32::MIN_POSITIVE.into() } else { f64::MIN_POSITIVE }) / epsilon(element)
}
