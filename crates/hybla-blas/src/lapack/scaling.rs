//! How `gels` brings very large or very small data into a safe range.

use hybla::Scalar;
use hybla::internal::Block;

use crate::matrix::address;

#[derive(Clone, Copy)]
pub(super) enum Magnitude {
    Zero,
    /// In range, or NaN.
    Ordinary,
    Extreme {
        largest: f64,
        limit: f64,
    },
}

impl Magnitude {
    pub(super) fn of<T: Scalar>(a: &Block) -> Self {
        let smallest_safe = match T::ELEMENT.is_single_precision() {
            true => f64::from(f32::MIN_POSITIVE / f32::EPSILON),
            false => f64::MIN_POSITIVE / f64::EPSILON,
        };
        // Moduli are slow to compute, and no more than √2 times the larger part.
        let part = largest(a, |x: T| {
            let x = x.to_coefficient();
            larger(x.re.abs(), x.im.abs())
        });
        if part.is_nan() || (smallest_safe..0.5 / smallest_safe).contains(&part) {
            return Self::Ordinary;
        }
        let largest = largest(a, |x: T| x.to_coefficient().norm());
        match largest.clamp(smallest_safe, smallest_safe.recip()) {
            _ if largest == 0.0 => Self::Zero,
            limit if limit == largest => Self::Ordinary,
            limit => Self::Extreme { largest, limit },
        }
    }

    /// Multiplies by the factor that brings data of this magnitude into range.
    pub(super) fn scale<T: Scalar>(self, a: &Block) {
        if let Self::Extreme { largest, limit } = self {
            multiply::<T>(a, limit / largest);
        }
    }

    /// Divides by that factor.
    pub(super) fn unscale<T: Scalar>(self, a: &Block) {
        if let Self::Extreme { largest, limit } = self {
            multiply::<T>(a, largest / limit);
        }
    }
}

/// For values without a sign, whose bits are in the same order, with NaN above all others.
fn larger(x: f64, y: f64) -> f64 {
    f64::from_bits(x.to_bits().max(y.to_bits()))
}

fn largest<T: Scalar>(a: &Block, size: impl Fn(T) -> f64) -> f64 {
    // SAFETY: the column is in the block, and nothing writes it meanwhile.
    let entries = columns::<T>(a).flat_map(|column| unsafe { &*column });
    entries.fold(0.0, |most, &entry| larger(most, size(entry)))
}

fn multiply<T: Scalar>(a: &Block, factor: f64) {
    assert!(a.is_writable());
    // SAFETY: the column is in the block, and nothing else uses it meanwhile.
    let entries = columns::<T>(a).flat_map(|column| unsafe { &mut *column });
    entries.for_each(|entry| *entry = T::from_coefficient(entry.to_coefficient().scale(factor)));
}

fn columns<T: Scalar>(a: &Block) -> impl Iterator<Item = *mut [T]> {
    assert!(a.row_stride() == 1);
    let cols = if a.is_empty() { 0 } else { a.cols() };
    (0..cols).map(move |col| std::ptr::slice_from_raw_parts_mut(address(a, 0, col), a.rows()))
}
