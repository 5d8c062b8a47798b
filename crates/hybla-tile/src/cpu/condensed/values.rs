//! Values without vectors, for which plain iterations beat dividing up to some order.

use super::blocks::{Condensed, Shape};
use super::rotation::Basis;
use super::{bidiagonal, divide, tridiagonal};
use crate::cpu::Team;
use crate::cpu::scratch::collected;

const LARGEST_UNDIVIDED: [usize; 2] = [128, 1024];

pub(super) fn values(
    team: &dyn Team,
    shape: Shape,
    d: &[f64],
    e: &[f64],
    epsilon: f64,
) -> Vec<f64> {
    let mut matrix = Condensed::new(shape, d, e, epsilon);
    for (rows, unit) in &matrix.blocks {
        let couplings = rows.start..rows.end - 1;
        let (values, own_e) = (&mut matrix.d[rows.clone()], &mut matrix.e[couplings.clone()]);
        let is_solved = rows.len() <= LARGEST_UNDIVIDED[shape as usize]
            && match shape {
                Shape::Tridiagonal => tridiagonal::root_free(values, own_e, epsilon),
                Shape::Bidiagonal => {
                    let bases = [&mut Basis::none(), &mut Basis::none()];
                    bidiagonal::diagonalize(values, own_e, epsilon, bases)
                }
            };
        if is_solved {
            values.iter_mut().for_each(|value| *value *= unit);
        } else {
            let block = Condensed::new(shape, &d[rows.clone()], &e[couplings], epsilon);
            values.copy_from_slice(&divide::values(team, &block));
        }
    }
    matrix.d.sort_by(|&x, &y| shape.compare(x, y));
    collected(matrix.d.iter().copied())
}
