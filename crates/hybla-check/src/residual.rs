//! Scaled residuals. Those of products and factors probe with one random vector. NaN stays NaN.

use hybla_tile::Scalar;
use ndarray::{Array2, ArrayRef2};
use num_complex::Complex64;

use crate::fill_random;
use crate::product::{Part, distance, infinity_norm, largest, length, times, typical_gain};

/// What [`gemm_residual`] must stay below.
pub const PRODUCT_BOUND: f64 = 16.0;
/// What the residual of a factorization must stay below.
pub const FACTOR_BOUND: f64 = 30.0;

/// ‖Cx − A(Bx)‖ / (√k ε ‖A‖‖B‖‖x‖), for random A and B.
pub fn gemm_residual<T: Scalar>(a: &ArrayRef2<T>, b: &ArrayRef2<T>, c: &ArrayRef2<T>) -> f64 {
    let x = probe(c.ncols());
    let error = distance(&times(c, Part::All, &x), &times(a, Part::All, &times(b, Part::All, &x)));
    scaled(
        error,
        (a.ncols() as f64).sqrt() * epsilon::<T>() * typical_gain(a) * typical_gain(b) * length(&x),
    )
}

/// ‖(PA − LU)x‖ / (n ε ‖A‖‖x‖), from LAPACK's form with pivots counted from 0.
pub fn lu_residual<T: Scalar>(a: &ArrayRef2<T>, factors: &ArrayRef2<T>, pivots: &[usize]) -> f64 {
    if pivots.iter().enumerate().any(|(row, other)| !(row..a.nrows()).contains(other)) {
        return f64::INFINITY;
    }
    let x = probe(a.ncols());
    let mut permuted = times(a, Part::All, &x);
    pivots.iter().enumerate().for_each(|(row, &other)| permuted.swap(row, other));

    let upper = times(factors, Part::Upper, &x);
    let mut product = times(factors, Part::StrictlyLower, &upper);
    product.iter_mut().zip(&upper).for_each(|(sum, diagonal)| *sum += diagonal);
    let n = a.nrows().max(a.ncols()) as f64;
    scaled(distance(&permuted, &product), n * epsilon::<T>() * typical_gain(a) * length(&x))
}

/// The largest ‖Ax − b‖∞ / (‖A‖∞‖x‖∞ + ‖b‖∞) among the columns of X and B.
pub fn backward_error<T: Scalar>(a: &ArrayRef2<T>, x: &ArrayRef2<T>, b: &ArrayRef2<T>) -> f64 {
    let norm_of_a = infinity_norm(a);
    largest(x.columns().into_iter().zip(b.columns()).map(|(x, b)| {
        let [x, b] = [x, b]
            .map(|column| column.iter().map(|entry| entry.to_coefficient()).collect::<Vec<_>>());
        let error = largest(times(a, Part::All, &x).iter().zip(&b).map(|(ax, b)| (ax - b).norm()));
        let [norm_of_x, norm_of_b] =
            [x, b].map(|column| largest(column.iter().map(|entry| entry.norm())));
        scaled(error, norm_of_a * norm_of_x + norm_of_b)
    }))
}

/// A scale that overflowed would make any error look like none.
fn scaled(error: f64, scale: f64) -> f64 {
    match error {
        0.0 => 0.0,
        _ if scale.is_finite() => error / scale,
        _ => f64::NAN,
    }
}

fn probe(len: usize) -> Vec<Complex64> {
    let mut x = Array2::<f64>::zeros((len, 1));
    fill_random(&mut x, u64::MAX);
    x.iter().map(Complex64::from).collect()
}

fn epsilon<T: Scalar>() -> f64 {
    if T::ELEMENT.is_single_precision() { f32::EPSILON.into() } else { f64::EPSILON }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use crate::random_matrix;

    #[test]
    fn one_wrong_entry_of_a_product_is_caught() {
        for column_major in [false, true] {
            let [a, b] = [(600, 40), (40, 70)]
                .map(|shape| random_matrix::<f64>(shape, column_major, 1).unwrap());
            let mut c = a.dot(&b);
            assert!(gemm_residual(&a, &b, &c) <= PRODUCT_BOUND);
            c[[555, 3]] += 1e-9;
            assert!(gemm_residual(&a, &b, &c) > PRODUCT_BOUND);
            c[[555, 3]] = f64::NAN;
            assert!(gemm_residual(&a, &b, &c).is_nan());
        }
    }

    #[test]
    fn wrong_factors_and_wrong_pivots_are_caught() {
        let (a, factors) = (array![[1.0, 1.0], [2.0, 4.0]], array![[2.0, 4.0], [0.5, -1.0]]);
        let by_columns = array![[2.0, 0.5], [4.0, -1.0]].reversed_axes();
        for factors in [&factors, &by_columns] {
            assert!(lu_residual(&a, factors, &[1, 1]) <= FACTOR_BOUND);
            assert!(lu_residual(&a, factors, &[0, 1]) > FACTOR_BOUND);
            assert!(lu_residual(&a, factors, &[2, 1]) > FACTOR_BOUND);
        }
        assert!(lu_residual(&a, &(factors * 1.000_001), &[1, 1]) > FACTOR_BOUND);
    }

    #[test]
    fn the_backward_error_is_that_of_the_worst_column() {
        let (a, x) = (array![[1.0, 2.0], [0.0, 1.0]], array![[1.0, 1.0], [1.0, 1.0]]);
        assert_eq!(backward_error(&a, &x, &array![[3.0, 5.0], [1.0, 1.0]]), 0.25);
        assert!(backward_error(&a, &x, &array![[f64::NAN, 5.0], [1.0, 1.0]]).is_nan());
    }
}
