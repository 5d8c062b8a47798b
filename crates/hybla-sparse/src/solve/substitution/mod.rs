//! One solve with the factors, without refinement.

mod blocked;
mod front;
mod loops;
mod sweep;
mod window;

use std::ops::Range;

use hybla_tile::Scalar;
use ndarray::Array2;

use self::front::Step;
use self::sweep::whole;
use crate::Result;
use crate::analysis::{Method, Symmetry};
use crate::factorization::{Couplings, Dense, Numeric};
use crate::matrix::Form;
use crate::support::{entries, entries_mut, fill_columns, mirror, zeros};

impl<T: Scalar> Numeric<T> {
    /// Solves with one form of the scaled matrix. B has `sides` columns, one after another.
    pub(crate) fn substitute(
        &self,
        form: Form,
        b: &[T],
        sides: usize,
        dense: &mut Dense,
    ) -> Result<Array2<T>> {
        self.permute_and_substitute(form, (b, sides), self.couplings.as_ref(), dense)
    }

    /// The same for one vector, and with only the diagonal blocks of a reducible matrix.
    pub(crate) fn substitute_in_blocks(
        &self,
        form: Form,
        b: &[T],
        dense: &mut Dense,
    ) -> Result<Array2<T>> {
        self.permute_and_substitute(form, (b, 1), None, dense)
    }

    fn permute_and_substitute(
        &self,
        form: Form,
        (b, sides): (&[T], usize),
        couplings: Option<&Couplings>,
        dense: &mut Dense,
    ) -> Result<Array2<T>> {
        // Every other form is the conjugate of a system with A or, for LU, with Aᵀ.
        let is_transposed = self.method == Method::Lu && form != Form::Plain;
        let is_hermitian = self.plan.symmetry == Symmetry::Hermitian;
        let is_conjugated = form == if is_hermitian { Form::Transposed } else { Form::Adjoint };
        let (plan, side) = (&self.plan, usize::from(is_transposed));
        let order = [&plan.row_order, &plan.tree.order][side];
        let positions = [&plan.col_positions, plan.row_positions()][side];

        let len = order.len();
        let (mut y, mut x) = (zeros::<T>([len, sides])?, zeros::<T>([len, sides])?);
        fill_columns(&mut y, |row, col| mirror(b[col * len + order[row] as usize], is_conjugated));
        let step = Step { tree: &plan.tree, shelves: &self.shelves, is_transposed, is_hermitian };
        match (&plan.blocks, couplings) {
            (Some((_, stages)), Some(couplings)) => {
                self.block_by_block(&step, (stages, couplings), [&mut y, &mut x], dense)?;
            }
            _ => {
                let main = plan.main_fronts();
                for fronts in [0..main.start, main.end..plan.tree.fronts(), main] {
                    self.through(&step, fronts, [&mut y, &mut x], dense)?;
                }
            }
        }
        let x = entries(&x);
        fill_columns(&mut y, |row, col| {
            mirror(x[col * len + positions[row] as usize], is_conjugated)
        });
        Ok(y)
    }

    fn block_by_block(
        &self,
        step: &Step<T>,
        (stages, couplings): (&[Range<usize>], &Couplings),
        [y, x]: [&mut Array2<T>; 2],
        dense: &mut Dense,
    ) -> Result {
        let len = y.nrows();
        for turn in 0..stages.len() {
            let fronts = &stages[if step.is_transposed { stages.len() - 1 - turn } else { turn }];
            let apply = |how: fn(&Couplings, _, &[T], &mut [T]), y: &mut _, x: &Array2<T>| {
                for (y, x) in entries_mut(y).chunks_exact_mut(len).zip(entries(x).chunks(len)) {
                    how(couplings, step.tree.columns_of(fronts), x, y);
                }
            };
            if step.is_transposed {
                apply(Couplings::collect, y, x);
            }
            self.through(step, fronts.clone(), [y, x], dense)?;
            if !step.is_transposed {
                apply(Couplings::pass_on, y, x);
            }
        }
        Ok(())
    }

    /// Both sweeps over whole trees of the forest, which are the main fronts or none of them.
    fn through(
        &self,
        step: &Step<T>,
        fronts: Range<usize>,
        [y, x]: [&mut Array2<T>; 2],
        dense: &mut Dense,
    ) -> Result {
        if fronts.is_empty() {
            return Ok(());
        }
        // Most blocks of a reducible matrix are single entries, for which a sweep is mostly set-up.
        let unknowns = step.tree.columns_of(&fronts);
        if unknowns.len() == 1
            && self.plan.blocks.is_some()
            && let Some(front) = self.shelves.get(fronts.start)
        {
            let row = y.row(unknowns.start);
            x.row_mut(unknowns.start).zip_mut_with(&row, |x, y| *x = y.divided_by(front.panel[0]));
            return Ok(());
        }
        if fronts != self.plan.main_fronts() {
            step.forward(fronts.clone(), &mut whole(y), dense)?;
            return step.backward(fronts, y, &mut whole(x), dense);
        }
        self.sweep.forward(step, y, dense)?;
        if let Some(top) = &self.resident {
            dense.count(top.substitute(step.is_transposed, y, x)?);
        }
        self.sweep.backward(step, y, x, dense)
    }
}
