//! How good a least-squares solution is.

use hybla_tile::Scalar;
use ndarray::{ArrayRef2, aview1, s};
use num_complex::Complex64;

use super::operator::{Operator, sum};
use super::product::{infinity_norm, largest, peak, residual_bands};
use super::scaled;

/// The worst figures among the columns of X and B. NaN stays NaN.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Fit {
    /// ‖Aᴴ(Ax − b)‖∞ / (‖A‖₁(‖A‖∞‖x‖∞ + ‖b‖∞)), which is zero at the minimum.
    pub error: f64,
    /// ‖Ax − b‖₂ / ‖b‖₂.
    pub relative_residual: f64,
}

impl Fit {
    /// The fit of an X that should minimise ‖AX − B‖₂.
    pub fn of<T: Scalar>(a: &ArrayRef2<T>, x: &ArrayRef2<T>, b: &ArrayRef2<T>) -> Self {
        let (by_rows, by_columns) = (infinity_norm(a), infinity_norm(&a.t()));
        let mut worst = Self { error: 0.0, relative_residual: 0.0 };
        for (x, b) in x.columns().into_iter().zip(b.columns()) {
            let size = by_rows * peak(x) + peak(b);
            let (mut gradient, mut length) = (vec![Complex64::ZERO; a.ncols()], 0.0);
            for (rows, mut residual) in residual_bands(a, x, b) {
                // Scaling between the two products keeps the square of A's size out of them.
                for entry in &mut residual {
                    length = entry.norm().hypot(length);
                    *entry = Complex64::new(scaled(entry.re, size), scaled(entry.im, size));
                }
                gradient = sum(gradient, Operator::Adjoint(a.slice(s![rows, ..])).times(&residual));
            }
            let length_of_b = b.fold(0.0, |sum, entry| entry.to_coefficient().norm().hypot(sum));
            let relative_residual = scaled(length, length_of_b);
            let error = scaled(peak(aview1(&gradient)), by_columns);
            worst.error = largest([worst.error, error]);
            worst.relative_residual = largest([worst.relative_residual, relative_residual]);
        }
        worst
    }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;

    #[test]
    fn only_the_minimum_has_no_error_at_any_scale() {
        for scale in [1.0, 2f64.powi(700), 2f64.powi(-700)] {
            let (a, b) = (array![[scale], [scale]], array![[0.0], [2.0 * scale]]);
            let best = Fit::of(&a, &array![[1.0]], &b);
            assert_eq!(best.error, 0.0);
            assert!((best.relative_residual - 0.5f64.sqrt()).abs() <= 1e-15);
            assert_eq!(Fit::of(&a, &array![[2.0]], &b).error, 0.25);
            assert!(Fit::of(&a, &array![[f64::NAN]], &b).error.is_nan());
        }
    }
}
