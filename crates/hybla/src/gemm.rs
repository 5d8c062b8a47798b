//! The general matrix product.

use std::time::Instant;

use hybla_tile::Block;
use ndarray::ArrayRef2;

use crate::error::require_shapes;
use crate::runtime::Invocation;
use crate::{Report, Result, Runtime, Scalar};

/// C ← αAB + βC. Pass `&a.t()` for a transposed operand.
///
/// C is not read when β is zero, and A and B are not read when α is zero, so NaN there is harmless.
///
/// ```
/// use hybla::ndarray::array;
///
/// let (a, b) = (array![[1.0, 2.0]], array![[3.0], [4.0]]);
/// let mut c = array![[100.0]];
/// let report = hybla::gemm(2.0, &a, &b, 1.0, &mut c)?;
/// assert_eq!(c, array![[122.0]]);
/// assert_eq!(report.flops(), 4.0);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::ShapeMismatch`](crate::Error::ShapeMismatch), or a failure of the runtime.
pub fn gemm<T: Scalar>(
    alpha: T,
    a: &ArrayRef2<T>,
    b: &ArrayRef2<T>,
    beta: T,
    c: &mut ArrayRef2<T>,
) -> Result<Report> {
    Runtime::global()?.gemm(alpha, a, b, beta, c)
}

impl Runtime {
    /// [`gemm`] on this runtime.
    pub fn gemm<T: Scalar>(
        &self,
        alpha: T,
        a: &ArrayRef2<T>,
        b: &ArrayRef2<T>,
        beta: T,
        c: &mut ArrayRef2<T>,
    ) -> Result<Report> {
        let ((m, k), n) = (a.dim(), b.ncols());
        let shapes = [("A", a.shape()), ("B", b.shape()), ("C", c.shape())];
        require_shapes(
            b.nrows() == k && c.dim() == (m, n),
            "gemm",
            "A must be m×k, B k×n and C m×n",
            &shapes,
        )?;

        let call = Invocation {
            routine: "gemm",
            element: T::ELEMENT,
            sizes: &[("m", m), ("n", n), ("k", k)],
            multiply_adds: m as f64
                * n as f64
                * if alpha.is_zero() { 1.0 } else { k.max(1) as f64 },
            started: Instant::now(),
        };
        let (alpha, beta) = (alpha.to_coefficient(), beta.to_coefficient());
        self.run(call, |graph| {
            hybla_dense::gemm(graph, alpha, Block::of(a), Block::of(b), beta, Block::of_mut(c))
        })
    }
}
