//! Scaled residuals. Those of products and factors probe with one random vector. NaN stays NaN.

mod fit;
mod indefinite;
mod inverse;
mod operator;
mod product;
mod spectral;

use hybla_tile::Scalar;
use ndarray::{Array2, ArrayRef2, ShapeBuilder, Zip, s};
use num_complex::Complex64;
use rayon::prelude::*;

pub use self::fit::Fit;
pub use self::indefinite::ldl_residual;
pub use self::inverse::{inverse_residual, q_residual};
use self::operator::sum;
pub use self::operator::{Operator, Probed};
pub use self::product::Part;
pub(crate) use self::product::largest;
use self::product::{distance, infinity_norm, length, peak, residual_bands};
pub use self::spectral::{RightVectors, SpectralErrors};
use crate::{ENTRIES_PER_JOB, fill_random};

/// What [`gemm_residual`] must stay below.
pub const PRODUCT_BOUND: f64 = 16.0;
/// What the residual of a factorization must stay below.
pub const FACTOR_BOUND: f64 = 30.0;

/// ‖Cx − A(Bx)‖ / (√k ε ‖A‖‖B‖‖x‖), for random A and B.
pub fn gemm_residual<T: Scalar>(a: &ArrayRef2<T>, b: &ArrayRef2<T>, c: &ArrayRef2<T>) -> f64 {
    product_residual(
        Operator::General(c.view()),
        &[[a, b].map(|factor| Operator::General(factor.view()))],
    )
}

/// As [`gemm_residual`], for a C that should be the sum of some products.
pub fn product_residual<M: Probed>(c: Operator<M>, terms: &[[Operator<M>; 2]]) -> f64 {
    let x = probe(c.cols());
    let expected = terms.iter().map(|[a, b]| a.times(&b.times(&x))).reduce(sum).unwrap_or_default();
    let size: f64 = terms.iter().map(|[a, b]| (a.cols() as f64).sqrt() * a.gain() * b.gain()).sum();
    scaled(distance(&c.times(&x), &expected), size * M::EPSILON * length(&x))
}

/// ‖(A − LLᴴ)x‖ / (n ε ‖A‖‖x‖), from the lower triangles of both.
pub fn cholesky_residual<T: Scalar>(a: &ArrayRef2<T>, l: &ArrayRef2<T>) -> f64 {
    probe_cholesky(a.view(), l.view())
}

/// [`cholesky_residual`] for matrices that need not be arrays.
pub fn probe_cholesky<M: Probed>(a: M, l: M) -> f64 {
    let x = probe(a.size().1);
    let product = Operator::Lower(l).times(&Operator::LowerAdjoint(l).times(&x));
    factor_residual(a, Part::Lower, &Operator::Hermitian(a).times(&x), &product, &x)
}

/// ‖(A − QR)x‖ / (n ε ‖A‖‖x‖), from LAPACK's form.
pub fn qr_residual<T: Scalar>(a: &ArrayRef2<T>, factors: &ArrayRef2<T>, tau: &[T]) -> f64 {
    /// Gathering this many reflectors at a time makes both orders equally fast.
    const BATCH: usize = 64;
    if tau.len() != a.nrows().min(a.ncols()) {
        return f64::INFINITY;
    }
    let x = probe(a.ncols());
    let mut product = factors.view().times(Part::Upper, &x);
    let mut gathered = Array2::from_elem((a.nrows(), BATCH.min(tau.len())).f(), T::zero());
    for batch in hybla_tile::spans(tau.len(), BATCH).rev() {
        let source = factors.slice(s![batch.start.., batch.clone()]);
        Zip::from(gathered.slice_mut(s![batch.start.., ..batch.len()]))
            .and(source)
            .into_par_iter()
            .with_min_len(ENTRIES_PER_JOB)
            .for_each(|(copy, &entry)| *copy = entry);
        for step in batch.clone().rev() {
            gathered[[step, step - batch.start]] = T::one();
            let v = gathered.slice(s![step.., step - batch.start]);
            let v = v
                .as_slice()
                .expect("its columns are contiguous")
                .iter()
                .map(|entry| entry.to_coefficient());
            let weight = tau[step].to_coefficient()
                * v.clone().zip(&product[step..]).map(|(v, y)| v.conj() * y).sum::<Complex64>();
            product[step..].iter_mut().zip(v).for_each(|(y, v)| *y -= v * weight);
        }
    }
    factor_residual(a.view(), Part::All, &a.view().times(Part::All, &x), &product, &x)
}

/// [`qr_residual`] for AP = QR. It is infinite unless P is a permutation and R's diagonal falls.
pub fn pivoted_qr_residual<T: Scalar>(
    a: &ArrayRef2<T>,
    factors: &ArrayRef2<T>,
    tau: &[T],
    permutation: &[usize],
) -> f64 {
    let mut columns = permutation.to_vec();
    columns.sort_unstable();
    let slack = 1.0 + crate::epsilon::<T>().sqrt();
    let sizes = factors.diag().into_iter().map(|pivot| pivot.to_coefficient().norm());
    if !columns.into_iter().eq(0..a.ncols()) || !sizes.is_sorted_by(|x, y| *y <= x * slack) {
        return f64::INFINITY;
    }
    qr_residual(&a.select(ndarray::Axis(1), permutation), factors, tau)
}

fn factor_residual<M: Probed>(
    a: M,
    part: Part,
    expected: &[Complex64],
    found: &[Complex64],
    x: &[Complex64],
) -> f64 {
    let n = a.size().0.max(a.size().1) as f64;
    scaled(distance(expected, found), n * M::EPSILON * a.typical_gain(part) * length(x))
}

/// ‖(PA − LU)x‖ / (n ε ‖A‖‖x‖), from LAPACK's form with pivots counted from 0.
pub fn lu_residual<T: Scalar>(a: &ArrayRef2<T>, factors: &ArrayRef2<T>, pivots: &[usize]) -> f64 {
    probe_lu(a.view(), factors.view(), pivots)
}

/// [`lu_residual`] for matrices that need not be arrays.
pub fn probe_lu<M: Probed>(a: M, factors: M, pivots: &[usize]) -> f64 {
    let (rows, cols) = a.size();
    if pivots.iter().enumerate().any(|(row, other)| !(row..rows).contains(other)) {
        return f64::INFINITY;
    }
    let x = probe(cols);
    let mut permuted = a.times(Part::All, &x);
    pivots.iter().enumerate().for_each(|(row, &other)| permuted.swap(row, other));

    let upper = factors.times(Part::Upper, &x);
    let product = sum(factors.times(Part::StrictlyLower, &upper), upper);
    factor_residual(a, Part::All, &permuted, &product, &x)
}

/// The largest ‖Ax − b‖∞ / (‖A‖∞‖x‖∞ + ‖b‖∞) among the columns of X and B.
pub fn backward_error<T: Scalar>(a: &ArrayRef2<T>, x: &ArrayRef2<T>, b: &ArrayRef2<T>) -> f64 {
    let norm_of_a = infinity_norm(a);
    largest(x.columns().into_iter().zip(b.columns()).map(|(x, b)| {
        let residual = residual_bands(a, x, b).flat_map(|(_, band)| band);
        scaled(largest(residual.map(|entry| entry.norm())), norm_of_a * peak(x) + peak(b))
    }))
}

/// A scale that overflowed would make any error look like none.
pub(crate) fn scaled(error: f64, scale: f64) -> f64 {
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

/// The distance from 1 to the next number.
pub const fn epsilon<T: Scalar>() -> f64 {
    if T::ELEMENT.is_single_precision() { f32::EPSILON as f64 } else { f64::EPSILON }
}

#[cfg(test)]
mod tests {
    use ndarray::array;

    use super::*;
    use crate::random_matrix;

    #[test]
    fn one_wrong_entry_of_a_product_is_caught() {
        for column_major in [false, true] {
            let [a, b] = [(600, 400), (400, 70)]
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
    fn wrong_cholesky_and_qr_factors_are_caught() {
        let (a, l) = (array![[4.0, f64::NAN], [2.0, 5.0]], array![[2.0, f64::NAN], [1.0, 2.0]]);
        assert!(cholesky_residual(&a, &l) <= FACTOR_BOUND);
        assert!(cholesky_residual(&a, &(l * 1.000_001)) > FACTOR_BOUND);

        let (a, factors) = (array![[3.0], [4.0]], array![[-5.0], [0.5]]);
        assert!(qr_residual(&a, &factors, &[1.6]) <= FACTOR_BOUND);
        assert!(qr_residual(&a, &factors, &[1.600_001]) > FACTOR_BOUND);
    }

    #[test]
    fn the_backward_error_is_that_of_the_worst_column() {
        let (a, x) = (array![[1.0, 2.0], [0.0, 1.0]], array![[1.0, 1.0], [1.0, 1.0]]);
        assert_eq!(backward_error(&a, &x, &array![[3.0, 5.0], [1.0, 1.0]]), 0.25);
        assert!(backward_error(&a, &x, &array![[f64::NAN, 5.0], [1.0, 1.0]]).is_nan());
    }
}
