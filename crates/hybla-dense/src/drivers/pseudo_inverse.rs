//! A⁺ = VΣ⁺Uᴴ.

use hybla_tile::{Order, Scalar};

use crate::{Computation, Form, MatrixRef, OwnedMatrix, Result};

/// An SVD in which the columns of U that count are divided by their singular values.
pub(super) struct InvertedSvd {
    u: OwnedMatrix,
    vt: OwnedMatrix,
    pub(super) rank: usize,
    pub(super) values: Vec<f64>,
}

impl InvertedSvd {
    /// V and Σ⁺Uᴴ, cut to the rank.
    pub(super) fn factors(&self) -> [MatrixRef<'_>; 2] {
        [self.vt.get().part(..self.rank, ..), self.u.get().part(.., ..self.rank)]
            .map(|factor| Form::Adjoint.of(factor))
    }
}

impl Computation<'_> {
    /// Writes A⁺, and gives the rank: the number of singular values above the `cutoff` of the
    /// largest. `None` if A holds NaN or infinity.
    pub fn pseudo_inverse<T: Scalar>(
        &mut self,
        a: MatrixRef,
        cutoff: impl Fn(f64) -> f64,
        out: MatrixRef,
    ) -> Result<Option<usize>> {
        if a.is_empty() {
            return Ok(Some(0));
        }
        let mut copy = self.copy_on_host::<T>(a, Order::ColumnMajor)?;
        let Some(exponent) = self.bring_into_range(copy.get_mut())? else { return Ok(None) };
        let unit = 2f64.powi(-exponent);
        let scaled_cutoff = |largest: f64| {
            // A largest value that overflows in A's own units gets a cutoff in proportion.
            let finite = largest.min(f64::MAX / unit.max(1.0));
            cutoff(finite * unit) / unit * if finite < largest { largest / finite } else { 1.0 }
        };
        let Some(svd) = self.inverted_svd::<T>(copy, scaled_cutoff)? else { return Ok(None) };
        let [v, inverted_u] = svd.factors();
        self.product(T::one(), v, inverted_u, T::zero(), out)?;
        self.scale_by_power(exponent, out).map(|()| Some(svd.rank))
    }

    /// Of a matrix on the host that is not empty. Its memory becomes the larger of U and Vᴴ.
    pub(super) fn inverted_svd<T: Scalar>(
        &mut self,
        a: OwnedMatrix,
        cutoff: impl Fn(f64) -> f64,
    ) -> Result<Option<InvertedSvd>> {
        let [m, n] = a.get().shape();
        let square = OwnedMatrix::on_host::<T>([m.min(n); 2], Order::ColumnMajor)?;
        let (mut u, mut vt) = if m >= n { (a, square) } else { (square, a) };
        let (left, right) = (u.get_mut(), vt.get_mut());
        let a = if m >= n { left } else { right }.read_only();
        let Some(values) = self.svd::<T>(a, Some(left), Some(right))? else { return Ok(None) };
        let rank = count_above(&values, cutoff(values[0]));
        let mut columns = left.view_mut::<T>();
        for (mut column, &value) in columns.columns_mut().into_iter().zip(&values[..rank]) {
            column.mapv_inplace(|entry| T::from_coefficient(entry.to_coefficient() / value));
        }
        Ok(Some(InvertedSvd { u, vt, rank, values }))
    }

    /// Scratch that a device's failure cannot lose.
    pub(super) fn copy_on_host<T: Scalar>(
        &mut self,
        a: MatrixRef,
        order: Order,
    ) -> Result<OwnedMatrix> {
        let mut copy = OwnedMatrix::on_host::<T>(a.shape(), order)?;
        self.copy(a, copy.get_mut())?;
        Ok(copy)
    }
}

/// Of singular values. Zero never counts.
pub(super) fn count_above(values: &[f64], cutoff: f64) -> usize {
    values.partition_point(|&value| value > cutoff.max(0.0))
}
