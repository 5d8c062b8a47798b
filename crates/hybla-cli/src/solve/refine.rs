//! Iterative refinement of a dense solution, until each equation holds relative to its own terms.

use hybla::ndarray::{Array2, ArrayRef2, Axis, Zip};
use hybla::{Matrix, Scalar};

const MOST_STEPS: usize = 5;
/// Residuals in working precision cannot show a backward error below about this.
const GOOD: f64 = 8.0 * f64::EPSILON;
/// |A| is formed for so many rows at a time.
const BAND: usize = 256;

/// Corrects X while that halves the largest |B − AX| / (|A||X| + |B|), and returns that.
pub fn refine<T: Scalar>(
    [a, b]: [&Array2<T>; 2],
    x: &mut Array2<T>,
    solve_in_place: impl Fn(&mut Array2<T>) -> hybla::Result<()>,
) -> hybla::Result<f64> {
    let (mut residual, mut error) = measure(a, x, b)?;
    for _ in 0..MOST_STEPS {
        if error <= GOOD || error.is_infinite() {
            break;
        }
        solve_in_place(&mut residual)?;
        let candidate = residual + &*x;
        let before = error;
        (residual, error) = measure(a, &candidate, b)?;
        if error >= before {
            return Ok(before);
        }
        *x = candidate;
        if error > before / 2.0 {
            break;
        }
    }
    Ok(error)
}

/// B − AX, and the componentwise backward error, which is infinite if anything overflowed.
fn measure<T: Scalar>(
    a: &Array2<T>,
    x: &Array2<T>,
    b: &Array2<T>,
) -> hybla::Result<(Array2<T>, f64)> {
    let size = |entry: T| entry.to_coefficient().norm();
    let mut residual = mapped(b, |entry| entry)?;
    hybla::gemm(-T::one(), a, x, T::one(), &mut residual)?;
    // A subnormal number has fewer digits, and so counts as the smallest normal one.
    let (x_sizes, mut error) = (mapped(x, |entry| size(entry) + f64::MIN_POSITIVE)?, 0.0f64);
    let bands = [a, b, &residual].map(|matrix| matrix.axis_chunks_iter(Axis(0), BAND));
    let [a_bands, b_bands, residual_bands] = bands;
    for ((a, b), residual) in a_bands.zip(b_bands).zip(residual_bands) {
        let terms = hybla::matmul(&mapped(&a, size)?, &x_sizes)?;
        Zip::from(&terms).and(&b).and(&residual).for_each(|&terms, &b, &residual| {
            let part = size(residual) / (terms + size(b) + f64::MIN_POSITIVE).min(f64::MAX);
            error = error.max(if part.is_nan() { f64::INFINITY } else { part });
        });
    }
    Ok((residual, error))
}

/// Unlike `mapv`, this fails without an abort if its memory is refused.
pub fn mapped<T: Scalar, U: Scalar>(
    matrix: &ArrayRef2<T>,
    change: impl Fn(T) -> U,
) -> hybla::Result<Array2<U>> {
    let mut result = Matrix::zeros(matrix.nrows(), matrix.ncols())?.into_array()?;
    result.zip_mut_with(matrix, |result, &entry| *result = change(entry));
    Ok(result)
}
