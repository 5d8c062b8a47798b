//! Textbook loops in double precision, and the scaled residuals that results must keep small.
//!
//! A NaN anywhere makes a residual NaN, which fails `residual <= BOUND`.

use hybla::num_complex::Complex64;

use super::Matrix;

pub const ENTRY_BOUND: f64 = 16.0;
pub const FACTOR_BOUND: f64 = 30.0;
pub const SOLVE_BOUND: f64 = 16.0;

pub fn product(a: &Matrix, b: &Matrix) -> Matrix {
    let (a, b) = (a.as_standard_layout(), b.as_standard_layout());
    let (a_entries, b_entries) = (a.as_slice().unwrap(), b.as_slice().unwrap());
    let ((m, k), n) = (a.dim(), b.ncols());
    let mut c = vec![Complex64::ZERO; m * n];
    for i in 0..m {
        for l in 0..k {
            for j in 0..n {
                c[i * n + j] += a_entries[i * k + l] * b_entries[l * n + j];
            }
        }
    }
    Matrix::from_shape_vec((m, n), c).unwrap()
}

/// LAPACK's unblocked LU: the factors in one matrix, and the pivots from 0.
pub fn lu(a: &Matrix) -> (Matrix, Vec<usize>) {
    let (mut a, (m, n), mut pivots) = (a.clone(), a.dim(), Vec::new());
    for k in 0..m.min(n) {
        let size = |row: usize| a[[row, k]].l1_norm();
        let pivot = (k..m).fold(k, |best, row| if size(row) > size(best) { row } else { best });
        pivots.push(pivot);
        (0..n).for_each(|j| a.swap([k, j], [pivot, j]));
        for i in k + 1..m {
            if a[[i, k]] != Complex64::ZERO {
                let multiplier = a[[i, k]] / a[[k, k]];
                a[[i, k]] = multiplier;
                (k + 1..n).for_each(|j| a[[i, j]] = a[[i, j]] - multiplier * a[[k, j]]);
            }
        }
    }
    (a, pivots)
}

/// LAPACK's unblocked QR: R and the reflectors in one matrix, and each reflector's τ.
pub fn qr(a: &Matrix) -> (Matrix, Vec<Complex64>) {
    let (mut a, (m, n)) = (a.clone(), a.dim());
    let mut taus = vec![Complex64::ZERO; m.min(n)];
    for (k, tau) in taus.iter_mut().enumerate() {
        let (head, tail) = (a[[k, k]], length((k + 1..m).map(|i| a[[i, k]])));
        if tail == 0.0 && head.im == 0.0 {
            continue;
        }
        let beta = -head.norm().hypot(tail).copysign(head.re);
        *tau = 1.0 - head / beta;
        (k + 1..m).for_each(|i| a[[i, k]] = -a[[i, k]] / beta / *tau);
        a[[k, k]] = Complex64::ONE;
        for j in k + 1..n {
            let weight =
                tau.conj() * (k..m).map(|i| a[[i, k]].conj() * a[[i, j]]).sum::<Complex64>();
            (k..m).for_each(|i| a[[i, j]] = a[[i, j]] - weight * a[[i, k]]);
        }
        a[[k, k]] = beta.into();
    }
    (a, taus)
}

/// QB, for the Q whose reflectors are in LAPACK's form.
pub fn times_q(factors: &Matrix, taus: &[Complex64], b: &Matrix) -> Matrix {
    let (mut b, (m, n)) = (b.clone(), b.dim());
    for (k, tau) in taus.iter().enumerate().rev() {
        let v = |i| if i == k { Complex64::ONE } else { factors[[i, k]] };
        for j in 0..n {
            let weight = tau * (k..m).map(|i| v(i).conj() * b[[i, j]]).sum::<Complex64>();
            (k..m).for_each(|i| b[[i, j]] -= weight * v(i));
        }
    }
    b
}

/// The 2-norm, even where the squares are out of range.
pub fn length(entries: impl Iterator<Item = Complex64> + Clone) -> f64 {
    let scale = largest(entries.clone().map(|entry| entry.norm()));
    if scale == 0.0 {
        0.0
    } else {
        scale * entries.map(|x| (x / scale).norm_sqr()).sum::<f64>().sqrt()
    }
}

/// ‖X − Y‖ / (n ε ‖Y‖).
pub fn difference(x: &Matrix, y: &Matrix, n: usize, epsilon: f64) -> f64 {
    assert_eq!(x.dim(), y.dim());
    scaled(infinity_norm(&(x - y)), n as f64 * epsilon * infinity_norm(y))
}

/// The largest error / (ε (|α| Σ|a||b| + |β||c|)) among the entries of a computed αAB + βC.
pub fn entry_residual(
    computed: &Matrix,
    (alpha, a, b): (Complex64, &Matrix, &Matrix),
    (beta, c): (Complex64, &Matrix),
    epsilon: f64,
) -> f64 {
    let magnitudes = |matrix: &Matrix| matrix.mapv(|entry| entry.norm().into());
    let (ab, sizes) = (product(a, b), product(&magnitudes(a), &magnitudes(b)));
    largest(computed.indexed_iter().map(|(at, entry)| {
        let error = (entry - (alpha * ab[at] + beta * c[at])).norm();
        scaled(error, epsilon * (alpha.norm() * sizes[at].re + beta.norm() * c[at].norm()))
    }))
}

/// ‖A − XY‖ / (n ε ‖A‖).
pub fn factor_residual(a: &Matrix, x: &Matrix, y: &Matrix, epsilon: f64) -> f64 {
    let error = infinity_norm(&(a - product(x, y)));
    scaled(error, a.ncols() as f64 * epsilon * infinity_norm(a))
}

/// The largest ‖Ax − b‖∞ / (n ε (‖A‖∞‖x‖∞ + ‖b‖∞)) among the columns of X and B.
pub fn solve_residual(a: &Matrix, x: &Matrix, b: &Matrix, epsilon: f64) -> f64 {
    assert_eq!(x.dim(), b.dim());
    let (residual, norm_of_a) = (product(a, x) - b, infinity_norm(a));
    largest((0..b.ncols()).map(|j| {
        let norm = |matrix: &Matrix| largest(matrix.column(j).iter().map(|entry| entry.norm()));
        scaled(norm(&residual), a.nrows() as f64 * epsilon * (norm_of_a * norm(x) + norm(b)))
    }))
}

/// Unlike `f64::max`, it keeps a NaN.
pub fn largest(values: impl Iterator<Item = f64>) -> f64 {
    values.fold(0.0, |most, value| if value > most || value.is_nan() { value } else { most })
}

pub fn infinity_norm(matrix: &Matrix) -> f64 {
    largest(matrix.rows().into_iter().map(|row| row.iter().map(|entry| entry.norm()).sum()))
}

pub fn scaled(error: f64, scale: f64) -> f64 {
    if error == 0.0 { 0.0 } else { error / scale }
}
