//! How good a least-squares solution is.

use hybla_tile::Scalar;
use ndarray::ArrayRef2;
use num_complex::Complex64;

use crate::Operator;
use crate::product::{Part, infinity_norm, largest, times};
use crate::residual::scaled;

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
        let peak = |vector: &[Complex64]| largest(vector.iter().map(|entry| entry.norm()));
        let length = |vector: &[Complex64]| vector.iter().fold(0.0, |sum, x| x.norm().hypot(sum));
        let mut worst = Self { error: 0.0, relative_residual: 0.0 };
        for (x, b) in x.columns().into_iter().zip(b.columns()) {
            let [x, b] =
                [x, b].map(|column| column.into_iter().map(|entry| entry.to_coefficient()));
            let [x, b] = [x, b].map(Vec::from_iter);
            let mut residual = times(a, Part::All, &x);
            residual.iter_mut().zip(&b).for_each(|(ax, b)| *ax -= b);
            let relative_residual = scaled(length(&residual), length(&b));

            // Scaling between the two products keeps the square of A's size out of them.
            let size = by_rows * peak(&x) + peak(&b);
            for entry in &mut residual {
                *entry = Complex64::new(scaled(entry.re, size), scaled(entry.im, size));
            }
            let error = scaled(peak(&Operator::Adjoint(a.view()).times(&residual)), by_columns);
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
