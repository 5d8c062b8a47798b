//! Least squares and shortest solutions, by the QR of whichever of A and Aᵀ is tall.

use hybla_tile::{Coefficient, Norm, Scalar};

use super::{epsilon, smallest_safe};
use crate::qr::Qr;
use crate::{Computation, Factors, Form, MatrixRef, Result, Subject};

impl Computation<'_> {
    /// Overwrites the first rows of B with the X that minimises ‖op(A)X − B‖₂, or with the shortest
    /// such X. B has max(m, n) rows, of which it reads as many as op(A) has.
    ///
    /// It gives no solution, but the index, if a column of a tall A or a row of a wide one
    /// [depends on those before it](Self::first_dependent_column).
    pub fn least_squares<T: Scalar>(
        &mut self,
        a: Subject,
        form: Form,
        b: MatrixRef,
        tolerance: Option<f64>,
    ) -> Result<Option<usize>> {
        // Factoring Aᵀ in place leaves in A what `gelqf` would.
        let is_wide = a.matrix.rows() < a.matrix.cols();
        let (a, form) = if is_wide { (a.map(MatrixRef::t), form.transposed()) } else { (a, form) };
        let kept = self.keep(a.matrix, &Qr { a, t: a.matrix })?;
        let qr = kept.get().read_only();
        self.with_qr::<T, _>(Subject { matrix: kept.get(), ..a }, |this, t| {
            let dependent = this.first_dependent_column::<T>(qr, tolerance)?;
            match dependent {
                None => this.solve::<T>(&Factors::Qr { qr, t }, form, b)?,
                // LAPACK gets this far before it looks at R.
                Some(_) if !form.transposes() => {
                    this.solve::<T>(&Factors::Q { v: qr, t }, form, b)?
                }
                Some(_) => {}
            }
            Ok(dependent)
        })
    }

    /// The same in place as `gels` does it: extreme data is scaled, and only an exact zero in R fails.
    pub fn scaled_least_squares<T: Scalar>(
        &mut self,
        a: MatrixRef,
        form: Form,
        b: MatrixRef,
    ) -> Result<Option<usize>> {
        let Some(of_a) = self.safe_scale(a)? else {
            return self.scale(Coefficient::ZERO, b).map(|()| None);
        };
        let [equations, unknowns] = if form.transposes() { a.t() } else { a }.shape();
        let (sides, solutions) = (b.part(..equations, ..), b.part(..unknowns, ..));
        let of_b = self.safe_scale(sides)?.unwrap_or(1.0);
        self.scale(of_a.into(), a)?;
        self.scale(of_b.into(), sides)?;
        let dependent = self.least_squares::<T>(a.into(), form, b, Some(0.0))?;
        if dependent.is_none() {
            self.scale(of_a.into(), solutions)?;
            self.scale(of_b.recip().into(), solutions)?;
        }
        Ok(dependent)
    }

    /// The factor that brings A's largest entry into a safe range. `None` if all are zero.
    fn safe_scale(&mut self, a: MatrixRef) -> Result<Option<f64>> {
        let (norms, smallest) = (self.column_norms(Norm::Largest, a)?, smallest_safe(a.element()));
        if norms.iter().any(|norm| norm.is_nan()) {
            return Ok(Some(1.0));
        }
        // An infinite entry would make the factor zero, which erases A.
        let finite = (smallest * epsilon(a.element())).recip();
        let largest = norms.iter().fold(0.0, |most, &norm| norm.max(most)).min(finite);
        Ok((largest > 0.0).then(|| largest.clamp(smallest, smallest.recip()) / largest))
    }
}
