//! Householder reflectors, and unblocked QR with them.

use num_traits::{Float, Zero};

use super::columns::{column, column_mut, conjugated_if, dot, subtract_multiple};
use super::vectorized;
use crate::{Block, Scalar};

/// `geqrf` of a block with contiguous columns, which fills min(m, n) entries of `tau`.
pub fn qr<T: Scalar>(a: Block, tau: &mut [T]) {
    assert!(a.row_stride() == 1 && tau.len() == a.rows().min(a.cols()));
    vectorized(
        #[inline(always)]
        || {
            for (step, tau) in tau.iter_mut().enumerate() {
                // SAFETY: the columns are contiguous, and each is taken once in a step.
                let lower_part = |col| unsafe { column_mut::<T>(&a, step..a.rows(), col) };
                let current = lower_part(step);
                *tau = make_reflector::<T, false>(current);
                for col in step + 1..a.cols() {
                    reflect_column(tau.conj(), &current[1..], lower_part(col));
                }
            }
        },
    );
}

/// C ← QC or C ← QᴴC, for blocks with contiguous columns.
pub fn reflect<T: Scalar>(v: Block, tau: &[T], is_adjoint: bool, c: Block) {
    assert!((v.row_stride(), c.row_stride()) == (1, 1));
    assert!(v.rows() == c.rows() && tau.len() <= v.rows().min(v.cols()));
    vectorized(
        #[inline(always)]
        || {
            for turn in 0..tau.len() {
                let step = if is_adjoint { turn } else { tau.len() - 1 - turn };
                let tau = conjugated_if(is_adjoint, tau[step]);
                // SAFETY: the columns are contiguous, and V shares no entry with C.
                unsafe {
                    let tail = column(&v, step + 1..v.rows(), step);
                    for col in 0..c.cols() {
                        reflect_column(tau, tail, column_mut(&c, step..c.rows(), col));
                    }
                }
            }
        },
    );
}

/// C ← QC for any V, and a C whose rows of this length follow each other. `spare` is one more row.
pub fn reflect_rows<T: Scalar>(v: Block, tau: Block, c: &mut [T], spare: &mut [T]) {
    let (len, v_entries, tau) = (spare.len(), v.entries::<T>(), tau.entries::<T>());
    assert!(len > 0 && c.len() == v.rows() * len);
    vectorized(
        #[inline(always)]
        || {
            for step in (0..v.cols()).rev() {
                let (tau, (own, below)) = (tau.get(0, step), c[step * len..].split_at_mut(len));
                spare.copy_from_slice(own);
                for (row, entries) in (step + 1..).zip(below.chunks_exact(len)) {
                    subtract_multiple(spare, -v_entries.get(row, step).conj(), entries, false);
                }
                subtract_multiple(own, tau, spare, false);
                for (row, entries) in (step + 1..).zip(below.chunks_exact_mut(len)) {
                    subtract_multiple(entries, tau * v_entries.get(row, step), spare, false);
                }
            }
        },
    );
}

/// `orgqr` of a block with contiguous columns, which must not be wide.
pub fn form_q<T: Scalar>(a: Block, tau: &[T]) {
    assert!(a.element() == T::ELEMENT && a.is_writable() && a.row_stride() == 1);
    assert!(tau.len() <= a.cols() && a.cols() <= a.rows());
    vectorized(
        #[inline(always)]
        || {
            for step in (0..a.cols()).rev() {
                // SAFETY: the columns are contiguous, and each is taken once in a step.
                let rows_from = |row, col| unsafe { column_mut::<T>(&a, row..a.rows(), col) };
                let (above, own) = rows_from(0, step).split_at_mut(step);
                above.fill(T::zero());
                let Some(&tau) = tau.get(step) else {
                    own.fill(T::zero());
                    own[0] = T::one();
                    continue;
                };
                for col in step + 1..a.cols() {
                    reflect_column(tau, &own[1..], rows_from(step, col));
                }
                own[0] = T::one() - tau;
                own[1..].iter_mut().for_each(|x| *x *= -tau);
            }
        },
    );
}

/// x ← (I − τvvᴴ)x, where v is a 1 followed by `tail`.
#[inline(always)]
fn reflect_column<T: Scalar>(tau: T, tail: &[T], x: &mut [T]) {
    if !tau.is_zero() {
        let correction = tau * (x[0] + dot::<T, false>(tail, true, &x[1..]));
        x[0] -= correction;
        subtract_multiple(&mut x[1..], correction, tail, false);
    }
}

/// LAPACK's `larfg`: turns (α, x) into β and the tail of v, and returns τ.
#[inline(always)]
pub(crate) fn make_reflector<T: Scalar, const IS_LONG: bool>(x: &mut [T]) -> T {
    if x[0].im().is_zero() && x[1..].iter().all(T::is_zero) {
        return T::zero();
    }
    let real = |value: f64| T::from_coefficient(value.into());
    let scale = scale_of(x);
    if scale != 1.0 {
        let shrink = real(scale.recip()).re();
        x.iter_mut().for_each(|x| *x = x.times_real(shrink));
    }
    let beta = -dot::<T, IS_LONG>(x, true, x)
        .to_coefficient()
        .re
        .sqrt()
        .copysign(x[0].to_coefficient().re);
    let gap = x[0] - real(beta);
    let weight = T::one().divided_by(gap);
    x[1..].iter_mut().for_each(|x| *x *= weight);
    x[0] = real(beta * scale);
    gap.divided_by(real(-beta))
}

/// What to divide a column by, so that its squares are in range. A power of two divides exactly,
/// and one near the largest entry makes only those entries underflow that would in v anyway.
#[inline(always)]
fn scale_of<T: Scalar>(x: &[T]) -> f64 {
    const LANES: usize = 8;
    let larger = |x: T::Real, y: T::Real| if y > x { y } else { x };
    let part = |x: T| larger(Float::abs(x.re()), Float::abs(x.im()));
    let ((groups, rest), zero) = (x.as_chunks::<LANES>(), T::Real::zero());
    let mut lanes = [zero; LANES];
    for group in groups {
        lanes = std::array::from_fn(|lane| larger(lanes[lane], part(group[lane])));
    }
    let largest = rest.iter().fold(zero, |most, &x| larger(most, part(x)));
    let largest = if groups.is_empty() { largest } else { lanes.into_iter().fold(largest, larger) };
    let largest = T::from_real(largest).to_coefficient().re;

    // The exponents that need no scaling, and those whose powers have normal reciprocals.
    let (harmless, most) = if T::ELEMENT.is_single_precision() { (30, 126) } else { (300, 1022) };
    let (bias, digits) = (f64::MAX_EXP - 1, f64::MANTISSA_DIGITS - 1);
    let exponent = (largest.to_bits() >> digits) as i32 - bias;
    let exponent = if exponent.abs() <= harmless { 0 } else { exponent.clamp(-most, most) };
    f64::from_bits(((exponent + bias) as u64) << digits)
}
