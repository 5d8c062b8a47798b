//! Products with a small triangle, and solves with tiny ones or for a single column.

use hybla::internal::{Block, Factor, Session, Structure};
use hybla::{Scalar, Triangle};

use super::columns::{column, column_mut, dot, subtract_multiple, value};
use super::product::{Copied, structured_product};
use super::{LARGEST, is_allowed, vectorized};
use crate::call::Outcome;

/// A B of up to this many entries is solved a column at a time.
const MOST_SUBSTITUTED: usize = 25;

/// B ← αAB for a triangular A, by whichever means suits its size.
#[inline(always)]
pub(crate) fn multiply<T: Scalar>(session: &mut Session, alpha: T, a: Block, b: Block) -> Outcome {
    if b.is_empty() || b.rows().max(b.cols()) > LARGEST || alpha.is_zero() || !is_allowed(session) {
        let factors =
            [Factor::Scalar(alpha.to_coefficient()), Factor::Triangular { a, inverted: false }];
        return Ok(session.apply(&factors, b)?);
    }
    let by_columns = b.row_stride() == 1;
    let lines = if by_columns { b } else { b.t() };
    assert!(lines.row_stride() == 1);
    let mut entries = Copied::<T>::new();
    entries.reserve_exact(b.rows() * b.cols());
    for line in 0..lines.cols() {
        // SAFETY: the column is contiguous and in the block.
        entries.extend_from_slice(unsafe { column(&lines, 0..lines.rows(), line) });
    }
    let old = Block::of_columns(&entries, [lines.rows(), lines.cols()]);
    structured_product(session, alpha, &a, &if by_columns { old } else { old.t() }, T::zero(), &b)
}

/// As [`Session::apply`], for scalars, permutations and inverted triangles.
#[inline(always)]
pub(crate) fn solve<'m, T: Scalar>(
    session: &mut Session,
    factors: &[Factor<'m>],
    b: Block<'m>,
) -> Outcome {
    let most_rows = if b.cols() == 1 { LARGEST } else { MOST_SUBSTITUTED / b.cols().max(1) };
    let clears = matches!(factors, [Factor::Scalar(value), ..] if value.l1_norm() == 0.0);
    if b.is_empty() || b.rows() > most_rows || b.row_stride() != 1 || clears || !is_allowed(session)
    {
        return Ok(session.apply(factors, b)?);
    }
    by_columns::<T>(factors, &b);
    Ok(())
}

fn by_columns<T: Scalar>(factors: &[Factor], b: &Block) {
    vectorized(
        #[inline(always)]
        || {
            for col in 0..b.cols() {
                // SAFETY: B's columns are contiguous, and no factor lies in them.
                let x = unsafe { column_mut::<T>(b, 0..b.rows(), col) };
                for factor in factors {
                    apply(factor, x);
                }
            }
        },
    );
}

#[inline(always)]
fn apply<T: Scalar>(factor: &Factor, x: &mut [T]) {
    match factor {
        Factor::Scalar(value) => {
            let value = T::from_coefficient(*value);
            if !value.is_one() {
                x.iter_mut().for_each(|x| *x *= value);
            }
        }
        Factor::Permutation { forward, .. } => {
            // SAFETY: pivots are one contiguous column of distances.
            let distances = unsafe { column::<u64>(forward, 0..forward.rows(), 0) };
            for (row, &distance) in distances.iter().enumerate() {
                x.swap(row, row + distance as usize);
            }
        }
        Factor::Triangular { a, inverted: true } => substitute(a, &mut x[..a.rows()]),
        _ => unreachable!("no solve has such a factor"),
    }
}

/// x ← A⁻¹x, along whichever lines of A are contiguous.
#[inline(always)]
fn substitute<T: Scalar>(a: &Block, x: &mut [T]) {
    let Structure::Triangular(triangle, _) = a.structure() else { unreachable!("A is triangular") };
    let (order, is_lower, a, rows) = (x.len(), triangle == Triangle::Lower, *a, a.t());
    assert!(a.row_stride() == 1 || a.col_stride() == 1);
    for step in 0..order {
        let index = if is_lower { step } else { order - 1 - step };
        let (before, after) = (0..index, index + 1..order);
        let (solved, unsolved) = if is_lower { (before, after) } else { (after, before) };
        let mut unknown = x[index];
        // SAFETY: each line is contiguous, and lies in the stored triangle.
        unsafe {
            if a.row_stride() != 1 {
                unknown -= dot(column(&rows, solved.clone(), index), a.is_conjugated(), &x[solved]);
            }
            if !a.structure().has_unit_diagonal() {
                unknown = unknown.divided_by(value(&a, index, index));
            }
            x[index] = unknown;
            if a.row_stride() == 1 {
                let multipliers = column(&a, unsolved.clone(), index);
                subtract_multiple(&mut x[unsolved], unknown, multipliers, a.is_conjugated());
            }
        }
    }
}
