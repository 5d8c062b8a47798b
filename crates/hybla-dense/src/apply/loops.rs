//! A chain of factors on a tiny B.

use hybla_tile::{Block, Coefficient, Scalar, unblocked};

use super::Factor;
use crate::product::loops::{has_contiguous_lines, triangular_product};
use crate::qr::taus;
use crate::tuning::{LONGEST_IN_LOOPS, MOST_SUBSTITUTED, WIDEST_REFLECTED_IN_LOOPS};
use crate::{Computation, Result};

#[inline(always)]
pub(super) fn apply<T: Scalar>(
    computation: &mut Computation,
    chain: &[Factor],
    b: &Block,
) -> Option<Result> {
    if b.is_empty() || b.rows().max(b.cols()) > LONGEST_IN_LOOPS {
        return None;
    }
    let most_rows = if b.cols() == 1 { LONGEST_IN_LOOPS } else { MOST_SUBSTITUTED / b.cols() };
    let is_small = match chain {
        [Factor::Scalar(Coefficient::ZERO), ..] => return None,
        [Factor::Scalar(alpha), Factor::Triangular { a, inverted: false }] => {
            let alpha = T::from_coefficient(*alpha);
            return has_contiguous_lines(b).then(|| triangular_product(computation, alpha, a, b));
        }
        [Factor::Reflectors { .. }, ..] | [_, Factor::Reflectors { .. }, ..] => true,
        _ => b.rows() <= most_rows || unblocked::solves_by_rows::<T>(b),
    };
    let mut suits = is_small && b.row_stride() == 1;
    for factor in chain {
        suits &= match factor {
            Factor::Scalar(_) | Factor::Exchanges(_) => true,
            Factor::Triangular { a, inverted } => *inverted && has_contiguous_lines(a),
            Factor::Reflectors { v, t, .. } => suits_reflection(v, t, b),
        };
    }
    suits.then(|| {
        substitute::<T>(chain, b);
        Ok(())
    })
}

/// Whether the loops take these reflectors, one at a time.
#[inline(always)]
pub(super) fn suits_reflection(v: &Block, t: &Block, b: &Block) -> bool {
    let is_small = b.rows() <= LONGEST_IN_LOOPS && b.cols() <= WIDEST_REFLECTED_IN_LOOPS;
    is_small && t.rows() == 1 && v.row_stride() == 1 && !v.is_conjugated() && b.row_stride() == 1
}

fn substitute<T: Scalar>(chain: &[Factor], b: &Block) {
    unblocked::vectorized(
        #[inline(always)]
        || {
            for factor in chain {
                match factor {
                    Factor::Scalar(Coefficient::ONE) => {}
                    Factor::Scalar(value) => unblocked::scale(T::from_coefficient(*value), b),
                    Factor::Exchanges(distances) => unblocked::swap_rows::<T>(b, distances),
                    Factor::Triangular { a, .. } => unblocked::solve_triangle::<T>(a, b),
                    Factor::Reflectors { v, t, adjoint } => reflect::<T>(v, t, *adjoint, b),
                }
            }
        },
    );
}

/// Inlined, it would slow the solves with a triangle.
#[inline(never)]
fn reflect<T: Scalar>(v: &Block, t: &Block, adjoint: bool, b: &Block) {
    // SAFETY: nothing writes a factor while it is applied.
    unblocked::reflect(*v, unsafe { &*taus::<T>(t) }, adjoint, *b);
}
