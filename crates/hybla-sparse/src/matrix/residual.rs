//! b − Ax, with sums that are accurate however long a row is.

use hybla_tile::{Coefficient, Scalar};

use super::rows::Bands;
use super::{Matrix, Op};
use crate::support::magnitude;

impl Bands {
    /// Sets each item to what `finish` makes of its row's index, its entry of b − Ax, and its entry
    /// of |A||x| + |b|, for op(A). All are in double precision.
    pub(crate) fn fold_residuals<T: Scalar, I: Send>(
        &self,
        a: (&Matrix<T>, Op),
        x_at: impl Fn(usize) -> Coefficient + Sync,
        b_at: impl Fn(usize) -> Coefficient + Sync,
        items: &mut [I],
        finish: impl Fn(usize, Coefficient, f64) -> I + Sync,
    ) {
        self.fold_rows(
            a,
            items,
            |row| (row, Sum::new(b_at(row))),
            |(_, sum), col, value| sum.subtract_product(value, x_at(col)),
            |(row, sum)| finish(row, sum.rounded + sum.lost, sum.terms),
        );
    }
}

/// A compensated sum, without which a long row's rounding would hide how good x is.
struct Sum {
    rounded: Coefficient,
    lost: Coefficient,
    /// The sum of the terms' sizes.
    terms: f64,
}

impl Sum {
    fn new(first: Coefficient) -> Self {
        Self { rounded: first, lost: Coefficient::ZERO, terms: magnitude(first) }
    }

    fn subtract_product<T: Scalar>(&mut self, a: T, x: Coefficient) {
        let add = |sum: &mut f64, lost: &mut f64, term: f64| {
            let (total, kept) = (*sum + term, *sum + term - *sum);
            *lost += (*sum - (total - kept)) + (term - kept);
            *sum = total;
        };
        let a = -a.to_coefficient();
        if T::ELEMENT.is_complex() {
            add(&mut self.rounded.re, &mut self.lost.re, (a * x).re);
            add(&mut self.rounded.im, &mut self.lost.im, (a * x).im);
            self.terms += magnitude(a * x);
        } else {
            add(&mut self.rounded.re, &mut self.lost.re, a.re * x.re);
            self.terms += (a.re * x.re).abs();
        }
    }
}
