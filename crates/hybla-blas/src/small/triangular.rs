//! Products with a small triangle, and solves with tiny ones or for a single column.

use hybla::internal::{Block, Coefficient, Factor, Job};
use hybla::{Scalar, Triangle};

use super::columns::{at, column, column_mut, dot, subtract_multiple, value};
use super::product::{Copied, structured_product};
use super::{LARGEST, is_allowed, vectorized};
use crate::call::Outcome;

/// A B of up to this many entries is solved by plain substitution.
const MOST_SUBSTITUTED: usize = 25;

/// B ← αAB for a triangular A, by whichever means suits its size.
#[inline(always)]
pub(crate) fn multiply<T: Scalar>(job: &mut Job, alpha: T, a: Block, b: Block) -> Outcome {
    if b.is_empty() || b.rows().max(b.cols()) > LARGEST || alpha.is_zero() || !is_allowed(job) {
        let factors =
            [Factor::Scalar(alpha.to_coefficient()), Factor::Triangular { a, inverted: false }];
        return Ok(job.apply(&factors, b)?);
    }
    let by_columns = b.row_stride() == 1;
    let lines = if by_columns { b } else { b.t() };
    assert!(lines.row_stride() == 1);
    let mut entries = Copied::<T>::new();
    entries.reserve_exact(b.rows() * b.cols());
    let is_dense = lines.col_stride() == lines.rows() as isize;
    let (runs, len) =
        if is_dense { (1, b.rows() * b.cols()) } else { (lines.cols(), lines.rows()) };
    for run in 0..runs {
        // SAFETY: the run is contiguous, and holds only entries of the block.
        entries.extend_from_slice(unsafe { std::slice::from_raw_parts(at(&lines, 0, run), len) });
    }
    let old = Block::of_columns(&entries, [lines.rows(), lines.cols()]);
    structured_product(job, alpha, &a, &if by_columns { old } else { old.t() }, T::zero(), &b)
}

/// As [`Job::apply`], for scalars, permutations and inverted triangles.
#[inline(always)]
pub(crate) fn solve<'m, T: Scalar>(job: &mut Job, factors: &[Factor<'m>], b: Block<'m>) -> Outcome {
    let most_rows = if b.cols() == 1 { LARGEST } else { MOST_SUBSTITUTED / b.cols().max(1) };
    let clears = matches!(factors, [Factor::Scalar(Coefficient::ZERO), ..]);
    if b.is_empty() || b.rows() > most_rows || b.row_stride() != 1 || clears || !is_allowed(job) {
        return Ok(job.apply(factors, b)?);
    }
    apply_all::<T>(factors, &b);
    Ok(())
}

fn apply_all<T: Scalar>(factors: &[Factor], b: &Block) {
    vectorized(
        #[inline(always)]
        || {
            for factor in factors {
                apply::<T>(factor, b);
            }
        },
    );
}

#[inline(always)]
fn apply<T: Scalar>(factor: &Factor, b: &Block) {
    // SAFETY: B's columns are contiguous, no factor lies in them, and one is in use at a time.
    let columns = || (0..b.cols()).map(|col| unsafe { column_mut::<T>(b, 0..b.rows(), col) });
    match factor {
        Factor::Scalar(Coefficient::ONE) => {}
        Factor::Scalar(value) => {
            columns().flatten().for_each(|x| *x *= T::from_coefficient(*value))
        }
        Factor::Permutation { forward, .. } => {
            // SAFETY: pivots are one contiguous column of distances.
            let distances = unsafe { column::<u64>(forward, 0..forward.rows(), 0) };
            for x in columns() {
                for (row, &distance) in distances.iter().enumerate() {
                    x.swap(row, row + distance as usize);
                }
            }
        }
        Factor::Triangular { a, inverted: true } => {
            assert!(a.row_stride() == 1 || a.col_stride() == 1);
            let (order, is_lower) = (a.rows(), a.structure().triangle() == Some(Triangle::Lower));
            // Each step visits every column, so that their divisions overlap.
            for step in 0..order {
                let index = if is_lower { step } else { order - 1 - step };
                for x in columns() {
                    substitute(a, is_lower, index, &mut x[..order]);
                }
            }
        }
        _ => unreachable!("no solve has such a factor"),
    }
}

/// The step of x ← A⁻¹x that finds one unknown, along whichever lines of A are contiguous.
#[inline(always)]
fn substitute<T: Scalar>(a: &Block, is_lower: bool, index: usize, x: &mut [T]) {
    let (before, after) = (0..index, index + 1..x.len());
    let (solved, unsolved) = if is_lower { (before, after) } else { (after, before) };
    let mut unknown = x[index];
    // SAFETY: each line is contiguous, and lies in the stored triangle.
    unsafe {
        if a.row_stride() != 1 {
            unknown -= dot(column(&a.t(), solved.clone(), index), a.is_conjugated(), &x[solved]);
        }
        if !a.structure().has_unit_diagonal() {
            unknown = unknown.divided_by(value(a, index, index));
        }
        x[index] = unknown;
        if a.row_stride() == 1 {
            let multipliers = column(a, unsolved.clone(), index);
            subtract_multiple(&mut x[unsolved], unknown, multipliers, a.is_conjugated());
        }
    }
}
