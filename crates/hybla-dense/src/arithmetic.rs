//! Sums and diagonals of a user's matrices. They stay on the device if an operand is there.

use hybla_tile::{Block, Coefficient};

use crate::elementwise::Pass;
use crate::{Computation, MatrixRef, Result};

impl Computation<'_> {
    /// B ← αA + βB. A side whose factor is zero is not read.
    pub fn axpby<'m>(
        &mut self,
        alpha: Coefficient,
        a: MatrixRef<'m>,
        beta: Coefficient,
        b: MatrixRef<'m>,
    ) -> Result {
        let (a, reads_b) = (a.read_only(), beta != Coefficient::ZERO);
        if alpha == Coefficient::ZERO {
            let pass = Pass::new("scale", [b], reads_b, move |kernels, [b]| kernels.scale(beta, b));
            return self.run_blocked(&pass.preferring_device());
        }
        // The first operand decides the place.
        let b_leads = b.is_on_a_device();
        let operands = if b_leads { [b, a] } else { [a, b] };
        let pass = Pass::new("axpby", operands, reads_b, move |kernels, [first, second]| {
            let (a, b) = if b_leads { (second, first) } else { (first, second) };
            kernels.combine(alpha, a, beta, b)
        });
        self.run_blocked(&pass.preferring_device())
    }

    /// C ← αA + βB, for a new C.
    pub fn linear_combination<'m>(
        &mut self,
        mut terms: [(Coefficient, MatrixRef<'m>); 2],
        c: MatrixRef<'m>,
    ) -> Result {
        // The first term decides where C is made.
        terms.sort_by_key(|(factor, x)| (*factor == Coefficient::ZERO, !x.is_on_a_device()));
        let [(alpha, a), (beta, b)] = terms;
        self.axpby(alpha, a, Coefficient::ZERO, c)?;
        if beta == Coefficient::ZERO { Ok(()) } else { self.axpby(beta, b, Coefficient::ONE, c) }
    }

    /// Copies A's diagonal into a column. Nothing else of A leaves its device.
    pub fn copy_diagonal<'m>(&mut self, a: MatrixRef<'m>, column: MatrixRef<'m>) -> Result {
        // A tile of a resident matrix must be a rectangle, so the task picks the diagonal itself.
        let pass = Pass::new("diagonal", [a.read_only(), column], false, |kernels, [a, column]| {
            kernels.copy(diagonal_of(a), column)
        });
        self.run_blocked(&pass.preferring_device())
    }
}

/// As a column.
fn diagonal_of(a: Block) -> Block {
    let column = a.part(..a.rows().min(a.cols()), ..1);
    // SAFETY: entry i of the new column is entry (i, i) of A.
    unsafe { column.relocated(a.start(), [a.row_stride() + a.col_stride(), 1]) }
}
