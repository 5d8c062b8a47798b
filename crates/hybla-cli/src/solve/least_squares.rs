//! Rectangular systems. The factors of QR also tell how well conditioned A is.

use hybla::ndarray::{Array2, Axis};
use hybla::{Error, Lstsq, Matrix, Report, Scalar, adjoint};

use super::method::{Method, Solution};
use crate::failure::{Failure, Result};
use crate::memory;

pub fn solve<T: Scalar>(method: Method, a: &Array2<T>, b: &Array2<T>) -> Result<Solution<T>> {
    let (m, n) = a.dim();
    let qr = if m > n { hybla::qr(a)? } else { hybla::qr(&adjoint(a))? };
    match (qr.require_full_rank(None), method) {
        (Err(Error::RankDeficient { index, .. }), Method::Qr) => {
            return Err(Failure::Numerical(format!(
                "the matrix does not have full rank: {} {} is zero or depends on those before it; \
                 --method auto gives the solution of least norm",
                if m > n { "column" } else { "row" },
                index + 1
            )));
        }
        (Err(Error::RankDeficient { .. }), _) => {
            let abandoned = qr.report().clone();
            drop(qr);
            return of_least_norm(a, b, abandoned);
        }
        (outcome, _) => outcome?,
    }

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

/// `qr` is the report of the factorization that showed a lack of rank.
fn of_least_norm<T: Scalar>(a: &Array2<T>, b: &Array2<T>, qr: Report) -> Result<Solution<T>> {
    /// R, its singular vectors, and the SVD's workspace.
    const SQUARES: f64 = 8.0;
    let ((m, n), k) = (a.dim(), a.nrows().min(a.ncols()));
    memory::require(
        &format!("the SVD of this {m}x{n} matrix, which lacks full rank,"),
        memory::of_dense::<T>((m, n)) + SQUARES * memory::of_dense::<T>((k, k)),
    )?;
    let Lstsq { x, rank, report, .. } = hybla::lstsq_with_rank(a, b, None)?;
    let steps = vec![("factor", qr), ("least norm", report)];
    Ok(Solution { rank: Some(rank), ..Solution::new("svd", x, steps, T::zero().re()) })
}
