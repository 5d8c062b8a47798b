//! Rectangular systems. These are the steps of [`hybla::lstsq`], which gives neither their
//! reports nor the factors that tell how well conditioned A is.

use hybla::Diagonal::NonUnit;
use hybla::Side::Left;
use hybla::Triangle::{Lower, Upper};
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

    let top = (..m.min(n)).into();
    let r = qr.factors().slice_axis_move(Axis(0), top);
    // Unlike an array's, a Matrix's memory may be refused without an abort.
    let mut x = Matrix::zeros(m.max(n), b.ncols())?.into_array()?;
    x.slice_axis_mut(Axis(0), (..m).into()).assign(b);
    let mut steps = vec![("factor", qr.report().clone())];
    if m > n {
        steps.push(("apply Q", qr.apply_q_adjoint(Left, &mut x)?));
        let solved =
            hybla::trsm(Left, Upper, NonUnit, T::one(), &r, &mut x.slice_axis_mut(Axis(0), top))?;
        steps.push(("solve", solved));
    } else {
        let l = adjoint(&r);
        let solved =
            hybla::trsm(Left, Lower, NonUnit, T::one(), &l, &mut x.slice_axis_mut(Axis(0), top))?;
        steps.extend([("solve", solved), ("apply Q", qr.apply_q(Left, &mut x)?)]);
    }
    Ok(Solution::new("qr", x.slice_axis_move(Axis(0), (..n).into()), steps, qr.rcond()?))
}
