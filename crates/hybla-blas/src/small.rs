//! Chooses between a [`Job`] and the [`unblocked`] loops, which pay for the smallest calls.
//!
//! Settings that force tiles or devices, or record a trace, turn the loops off.
//! `benches/small_calls.sh` measures the limits.

use hybla::internal::unblocked::{self, Copied, LARGEST_RANK_UPDATE};
use hybla::internal::{Block, Coefficient, Element, Factor, Job, Structure};
use hybla::{Scalar, Triangle};

use crate::call::Outcome;

/// No operand of the loops is longer than this.
const LARGEST: usize = 64;
const LARGEST_CHOLESKY: usize = 8;
const LARGEST_LU: usize = 12;
const SMALLEST_HALVED: usize = 32;
const WIDEST_QR: usize = 48;
const WIDEST_REFLECTED: usize = 20;
/// A B of up to this many entries is solved by plain substitution.
const MOST_SUBSTITUTED: usize = 25;

#[inline(always)]
fn is_allowed(job: &Job) -> bool {
    job.is_immediate(Element::F64, 0.0)
}

/// As [`Job::product`].
#[inline(always)]
pub(crate) fn product<T: Scalar>(
    job: &mut Job,
    alpha: T,
    a: Block,
    b: Block,
    beta: T,
    c: Block,
) -> Outcome {
    let (m, n, k) = (c.rows(), c.cols(), a.cols());
    let is_small = m.min(n).min(k) > 0 && m.max(n).max(k) <= LARGEST;
    if is_small && !alpha.is_zero() && is_allowed(job) {
        if a.structure() != Structure::General {
            return structured_product(job, alpha, &a, &b, beta, &c);
        }
        if unblocked::try_in_registers(alpha, &a, &b, beta, &c) {
            return Ok(());
        }
    }
    Ok(job.product(alpha.to_coefficient(), a, b, beta.to_coefficient(), c)?)
}

/// Writes A out in full. It must be square, and no operand empty.
fn structured_product<T: Scalar>(
    job: &mut Job,
    alpha: T,
    a: &Block,
    b: &Block,
    beta: T,
    c: &Block,
) -> Outcome {
    // The kernels want A in the order of C.
    let (mut entries, by_columns) = (Copied::<T>::new(), c.row_stride() == 1);
    unblocked::write_out(&if by_columns { *a } else { a.t() }, &mut entries);
    let full = Block::of_columns(&entries, [a.rows(); 2]);
    let full = if by_columns { full } else { full.t() };
    if unblocked::try_in_registers(alpha, &full, b, beta, c) {
        return Ok(());
    }
    let (order, alpha, beta) = (a.rows(), alpha.to_coefficient(), beta.to_coefficient());
    let (Structure::Triangular(triangle, _), SMALLEST_HALVED..) = (a.structure(), order) else {
        return Ok(job.product(alpha, full, *b, beta, *c)?);
    };
    // One half of the rows leaves out the quarter that is zero.
    let half = (order / 2).next_multiple_of(8);
    let (short, long) =
        if triangle == Triangle::Lower { (0..half, half..order) } else { (half..order, 0..half) };
    for (rows, steps) in [(short.clone(), short), (long, 0..order)] {
        let a = full.part(rows.clone(), steps.clone());
        job.product(alpha, a, b.part(steps, ..), beta, c.part(rows, ..))?;
    }
    Ok(())
}

/// As [`Job::rank_update`].
#[inline(always)]
pub(crate) fn rank_update<T: Scalar>(
    job: &mut Job,
    alpha: T,
    a: Block,
    b: Option<Block>,
    beta: T,
    c: Block,
) -> Outcome {
    let is_tiny = !a.is_empty() && c.rows().max(a.cols()) <= LARGEST_RANK_UPDATE;
    if !is_tiny || alpha.is_zero() || !is_allowed(job) {
        return Ok(job.rank_update(alpha.to_coefficient(), a, b, beta.to_coefficient(), c)?);
    }
    unblocked::rank_update(alpha, a, b, beta, c);
    Ok(())
}

/// B ← αAB for a triangular A.
#[inline(always)]
pub(crate) fn multiply<T: Scalar>(job: &mut Job, alpha: T, a: Block, b: Block) -> Outcome {
    if b.is_empty() || b.rows().max(b.cols()) > LARGEST || alpha.is_zero() || !is_allowed(job) {
        let factors =
            [Factor::Scalar(alpha.to_coefficient()), Factor::Triangular { a, inverted: false }];
        return Ok(job.apply(&factors, b)?);
    }
    let (mut entries, by_columns) = (Copied::<T>::new(), b.row_stride() == 1);
    let lines = if by_columns { b } else { b.t() };
    unblocked::copy_columns(&lines, &mut entries);
    let old = Block::of_columns(&entries, [lines.rows(), lines.cols()]);
    let old = if by_columns { old } else { old.t() };
    structured_product(job, alpha, &a, &old, T::zero(), &b)?;
    unblocked::mend_padded_product(alpha, &a, &old, &b);
    Ok(())
}

/// As [`Job::apply`], for scalars, permutations and inverted triangles.
#[inline(always)]
pub(crate) fn solve<'m, T: Scalar>(job: &mut Job, factors: &[Factor<'m>], b: Block<'m>) -> Outcome {
    let most_rows = if b.cols() == 1 { LARGEST } else { MOST_SUBSTITUTED / b.cols().max(1) };
    let clears = matches!(factors, [Factor::Scalar(Coefficient::ZERO), ..]);
    let is_small = b.rows() <= most_rows || unblocked::solves_by_rows::<T>(&b);
    if b.is_empty() || !is_small || b.row_stride() != 1 || clears || !is_allowed(job) {
        return Ok(job.apply(factors, b)?);
    }
    substitute::<T>(factors, &b);
    Ok(())
}

fn substitute<T: Scalar>(factors: &[Factor], b: &Block) {
    unblocked::vectorized(
        #[inline(always)]
        || {
            for factor in factors {
                match factor {
                    Factor::Scalar(Coefficient::ONE) => {}
                    Factor::Scalar(value) => unblocked::scale(T::from_coefficient(*value), b),
                    Factor::Permutation { forward, .. } => unblocked::swap_rows::<T>(b, forward),
                    Factor::Triangular { a, inverted: true } => {
                        unblocked::solve_triangle::<T>(a, b)
                    }
                    _ => unreachable!("no solve has such a factor"),
                }
            }
        },
    );
}

/// As [`Job::lu_factor`].
#[inline(always)]
pub(crate) fn lu_factor<T: Scalar>(job: &mut Job, a: Block, distances: &mut [u64]) -> Outcome {
    if a.rows().max(a.cols()) > LARGEST_LU || a.row_stride() != 1 || !is_allowed(job) {
        return Ok(job.lu_factor(a, distances)?);
    }
    unblocked::lu_factor::<T>(a, distances);
    Ok(())
}

/// As [`Job::cholesky`].
#[inline(always)]
pub(crate) fn cholesky<T: Scalar>(job: &mut Job, a: Block, triangle: Triangle) -> Outcome {
    if a.rows() > LARGEST_CHOLESKY || !(a.is_empty() || is_allowed(job)) {
        return Ok(job.cholesky(a, triangle)?);
    }
    unblocked::cholesky::<T>(a, triangle);
    Ok(())
}

/// Whether [`unblocked::qr`] should factor A.
pub(crate) fn suits_qr(job: &Job, a: &Block) -> bool {
    a.row_stride() == 1 && a.rows() <= LARGEST && a.cols() <= WIDEST_QR && is_allowed(job)
}

/// Whether [`unblocked::reflect`] should work on C.
pub(crate) fn suits_reflection(job: &Job, c: &Block) -> bool {
    c.row_stride() == 1 && c.rows() <= LARGEST && c.cols() <= WIDEST_REFLECTED && is_allowed(job)
}
