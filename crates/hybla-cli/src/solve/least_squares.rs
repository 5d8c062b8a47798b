//! Rectangular systems. The factors of QR also tell how well conditioned A is.

use hybla::ndarray::{Array2, Axis};
use hybla::{Error, Matrix, Scalar, adjoint};

use super::method::Solution;
use crate::failure::{Failure, Result};

pub fn solve<T: Scalar>(a: &Array2<T>, b: &Array2<T>) -> Result<Solution<T>> {
    let (m, n) = a.dim();
    let qr = if m > n { hybla::qr(a)? } else { hybla::qr(&adjoint(a))? };
    qr.require_full_rank(None).map_err(|error| match error {
        Error::RankDeficient { index, .. } => Failure::Numerical(format!(
            "the matrix does not have full rank: {} {} is zero or depends on those before it",
            if m > n { "column" } else { "row" },
            index + 1
        )),
        error => error.into(),
    })?;

    // Unlike an array's, a Matrix's memory may be refused without an abort.
    let mut x = Matrix::zeros(m.max(n), b.ncols())?.into_array()?;
    x.slice_axis_mut(Axis(0), (..m).into()).assign(b);
    let solved = if m > n {
        qr.lstsq_in_place(&mut x, None)?
    } else {
        qr.lstsq_adjoint_in_place(&mut x, None)?
    };
    let steps = vec![("factor", qr.report().clone()), ("solve", solved)];
    Ok(Solution::new("qr", x.slice_axis_move(Axis(0), (..n).into()), steps, qr.rcond()?))
}
