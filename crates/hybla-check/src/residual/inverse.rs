//! Checks of an inverse and of an explicit Q, which have no factors to compare with.

use hybla_tile::Scalar;
use ndarray::ArrayView2;
use num_complex::Complex64;

use super::Operator::{self, Adjoint, General};
use super::product::{distance, largest, length};
use super::{Probed, epsilon, probe, scaled};

/// ‖X(Av) − v‖ / (n ε ‖X‖‖A‖‖v‖).
pub fn inverse_residual<M: Probed>(a: Operator<M>, x: Operator<M>) -> f64 {
    let v = probe(a.cols());
    let size = v.len() as f64 * M::EPSILON * x.gain() * a.gain() * length(&v);
    scaled(distance(&x.times(&a.times(&v)), &v), size)
}

/// For the Q of a square A: the larger of its residual as the inverse of Qᴴ, and that of the zeros
/// below the diagonal of QᴴA, which is probed in the corners under a few numbers of first columns.
pub fn q_residual<'a, T: Scalar>(a: ArrayView2<'a, T>, q: ArrayView2<'a, T>) -> f64 {
    let n = a.ncols();
    let corner = |cols: usize| {
        let mut v = probe(n);
        v[cols..].fill(Complex64::ZERO);
        let image = Adjoint(q).times(&General(a).times(&v));
        scaled(length(&image[cols..]), n as f64 * epsilon::<T>() * General(a).gain() * length(&v))
    };
    let corners = [n / 8, n / 2, n.saturating_sub(1)].map(corner);
    largest(corners.into_iter().chain([inverse_residual(General(q), Adjoint(q))]))
}
