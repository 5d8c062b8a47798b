//! Values without vectors, for which plain iterations beat dividing up to some order.

use super::blocks::{Condensed, Shape};
use super::rotation::Basis;
use super::tridiagonal::put_large_end_first;
use super::{bidiagonal, divide, dqds, tridiagonal};
use crate::cpu::Team;
use crate::cpu::scratch::vector_for;

const LARGEST_ROOT_FREE: usize = 64;
const LARGEST_DQDS: usize = 80;
/// One thread refines the small singular values, so their number times the order is limited.
const MOST_REFINED: usize = 1 << 21;

pub(super) fn values(
    team: &dyn Team,
    shape: Shape,
    d: &[f64],
    e: &[f64],
    epsilon: f64,
) -> Vec<f64> {
    let mut matrix = Condensed::new(shape, d, e, epsilon);
    let mut values = vector_for(d.len());
    for (rows, unit) in &matrix.blocks {
        let couplings = rows.start..rows.end - 1;
        let (given_d, given_e) = (&d[rows.clone()], &e[couplings.clone()]);
        let (d, e) = (&mut matrix.d[rows.clone()], &mut matrix.e[couplings]);
        let is_undivided = suits_iterations(shape, d);
        let is_solved = is_undivided
            && match shape {
                Shape::Tridiagonal => {
                    let is_solved = tridiagonal::root_free(d, e, epsilon);
                    values.extend_from_slice(if is_solved { d } else { &[] });
                    is_solved
                }
                Shape::Bidiagonal => add_least(d, e, epsilon, f64::INFINITY, &mut values),
            };
        if is_solved {
            values[rows.clone()].iter_mut().for_each(|value| *value *= unit);
        } else {
            values.extend(divide::values(team, &Condensed::new(shape, given_d, given_e, epsilon)));
            if shape == Shape::Bidiagonal && !is_undivided {
                refine(d, e, epsilon, *unit, &mut values[rows.clone()]);
            }
        }
    }
    values.sort_by(|&x, &y| shape.compare(x, y));
    values
}

fn suits_iterations(shape: Shape, d: &[f64]) -> bool {
    let order = d.len();
    // Most values of a graded matrix would have to be refined anyway.
    let is_graded = || 2 * d.iter().filter(|d| d.abs() < least_unrefined(order)).count() > order;
    match shape {
        Shape::Tridiagonal => order <= LARGEST_ROOT_FREE,
        Shape::Bidiagonal => order <= LARGEST_DQDS || order * order <= MOST_REFINED && is_graded(),
    }
}

/// With a norm of about one, the error of dividing is from here on within the iterations' own bound.
fn least_unrefined(order: usize) -> f64 {
    2.0 / order as f64
}

/// Dividing errs by `epsilon` times the norm, which is too much for the last of the descending values.
fn refine(d: &mut [f64], e: &mut [f64], epsilon: f64, unit: f64, values: &mut [f64]) {
    let limit = least_unrefined(d.len());
    let count = values.iter().rev().take_while(|&&value| value < limit * unit).count();
    let mut least = vector_for(d.len());
    if (1..=MOST_REFINED / d.len()).contains(&count) && add_least(d, e, epsilon, limit, &mut least)
    {
        least.sort_by(f64::total_cmp);
        for (value, least) in values.iter_mut().rev().zip(least).filter(|(_, x)| *x < limit) {
            *value = least * unit;
        }
    }
}

/// Adds at least the singular values below `limit`, each with a small relative error, or else
/// nothing. It overwrites the matrix, whose largest entry is near one.
fn add_least(
    d: &mut [f64],
    e: &mut [f64],
    epsilon: f64,
    limit: f64,
    values: &mut Vec<f64>,
) -> bool {
    put_large_end_first(d, e);
    let before = values.len();
    if d.len() > 1 && dqds::solve(d, e, epsilon, limit, |value| values.push(value)) {
        return true;
    }
    // QR is slower, but squares nothing.
    values.truncate(before);
    let is_solved = d.len() * d.len() <= MOST_REFINED
        && bidiagonal::diagonalize(d, e, epsilon, [&mut Basis::none(), &mut Basis::none()]);
    values.extend_from_slice(if is_solved { d } else { &[] });
    is_solved
}
