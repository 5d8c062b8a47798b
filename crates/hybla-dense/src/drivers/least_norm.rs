//! Least squares of any rank. QR reduces A to a square triangle, and only one that lacks full rank
//! needs its singular vectors.

use hybla_tile::{Coefficient, Norm, Order, Scalar};

use super::epsilon;
use super::pseudo_inverse::count_above;
use super::range::exponent_into_range;
use crate::allocate::Short;
use crate::qr::Qr;
use crate::{Computation, Factors, Form, MatrixRef, OwnedMatrix, Result};

/// The rank and the singular values, or `None` if A holds NaN or infinity.
type Found = Result<Option<(usize, Vec<f64>)>>;

impl Computation<'_> {
    /// X ← the shortest X that minimises ‖AX − B‖₂. Singular values of up to `rcond` times the
    /// largest count as zero. As in `gelsd`, an `rcond` that is not between 0 and 1 means ε/2.
    ///
    /// It gives the rank and the singular values, or `None` if A holds NaN or infinity. A column of
    /// B that holds them gives a column of NaN.
    pub fn least_norm<T: Scalar>(
        &mut self,
        a: MatrixRef,
        b: MatrixRef,
        x: MatrixRef,
        rcond: f64,
    ) -> Found {
        let ([m, n], mut copy) = (a.shape(), self.copy_on_host::<T>(a, a.order())?);
        let mut work = OwnedMatrix::on_host::<T>([m.max(n), b.cols()], Order::ColumnMajor)?;
        self.copy(b, work.get_mut().part(..m, ..))?;
        let found = self.least_norm_in_place::<T>(copy.get_mut(), work.get_mut(), rcond)?;
        if found.is_some() {
            self.copy(work.get().part(..n, ..), x)?;
        }
        Ok(found)
    }

    /// The same for operands on the host. It destroys A, and B has max(m, n) rows. If the rank is n,
    /// those below X have the residual's norm.
    pub fn least_norm_in_place<T: Scalar>(
        &mut self,
        a: MatrixRef,
        b: MatrixRef,
        rcond: f64,
    ) -> Found {
        let [m, n] = a.shape();
        let Some(of_a) = self.bring_into_range(a)? else { return Ok(None) };
        self.scale(Coefficient::ZERO, b.part(m.., ..))?;
        // Each column has a scale of its own, so that a large one cannot flush a small one to zero.
        let mut of_b = Short::new();
        for (col, size) in self.column_norms(Norm::Largest, b)?.into_iter().enumerate() {
            let is_safe = size.is_finite() && exponent_into_range(size, T::ELEMENT) == 0;
            let column = b.part(.., col..=col);
            of_b.push(if is_safe { Some(0) } else { self.bring_into_range(column)? });
        }

        let rcond = if 0.0 < rcond && rcond < 1.0 { rcond } else { epsilon(T::ELEMENT) / 2.0 };
        let found = match a.is_empty() {
            true => Some((0, Vec::new())),
            false => self.least_norm_by_qr::<T>(a, b, rcond)?,
        };
        let Some((rank, mut values)) = found else { return Ok(None) };

        for (col, exponent) in of_b.into_iter().enumerate() {
            let column = b.part(.., col..=col);
            match exponent {
                Some(of_column) => {
                    self.scale_by_power(of_a - of_column, column.part(..n, ..))?;
                    self.scale_by_power(-of_column, column.part(n.., ..))?;
                }
                None => self.scale(f64::NAN.into(), column)?,
            }
        }
        let unit = 2f64.powi(-of_a);
        values.iter_mut().for_each(|value| *value *= unit);
        Ok(Some((rank, values)))
    }

    /// A is QR if it is tall, and RᵀQᵀ if it is wide.
    fn least_norm_by_qr<T: Scalar>(&mut self, a: MatrixRef, b: MatrixRef, rcond: f64) -> Found {
        let form = if a.rows() < a.cols() { Form::Transposed } else { Form::Plain };
        let tall = form.of(a);
        let kept = self.keep(tall, &Qr { a: tall.into(), t: tall })?;
        let qr = kept.get().read_only();
        self.with_qr::<T, _>(kept.get().into(), |this, t| {
            let q = Factors::Q { v: qr, t };
            if form == Form::Plain {
                this.solve::<T>(&q, form, b)?;
            }
            let found = this.least_norm_by_r::<T>(qr, form, b.part(..qr.cols(), ..), rcond)?;
            if form == Form::Transposed {
                this.solve::<T>(&q, form, b)?;
            }
            Ok(found)
        })
    }

    /// B ← op(R)⁺B.
    fn least_norm_by_r<T: Scalar>(
        &mut self,
        qr: MatrixRef,
        form: Form,
        b: MatrixRef,
        rcond: f64,
    ) -> Found {
        let n = qr.cols();
        let stored = form.of(qr.part(..n, ..).with(Factors::UPPER));
        let r = self.copy_on_host::<T>(stored, Order::ColumnMajor)?;
        // The diagonal lies between the extreme singular values, so it may show that the rank is not full.
        let entries = r.get().view::<T>();
        let sizes = (0..n).map(|i| entries[[i, i]].to_coefficient().norm());
        if sizes.clone().fold(f64::INFINITY, f64::min) > rcond * sizes.fold(0.0, f64::max) {
            let Some(values) = self.singular_values::<T>(r.get())? else { return Ok(None) };
            if count_above(&values, rcond * values[0]) == n {
                self.solve::<T>(&Factors::R(qr), form, b)?;
                return Ok(Some((n, values)));
            }
        }
        let Some(svd) = self.inverted_svd::<T>(r, |largest| rcond * largest)? else {
            return Ok(None);
        };
        let [v, inverted_u] = svd.factors();
        let mut weights = OwnedMatrix::on_host::<T>([svd.rank, b.cols()], Order::ColumnMajor)?;
        self.product(T::one(), inverted_u, b, T::zero(), weights.get_mut())?;
        self.product(T::one(), v, weights.get(), T::zero(), b)?;
        Ok(Some((svd.rank, svd.values)))
    }
}
