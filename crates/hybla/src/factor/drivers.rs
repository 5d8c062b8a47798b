//! Solving a system in one call.

use hybla_runtime::Steps;
use hybla_tile::{Block, Order};

use crate::allocate::{zeros, zeros_like};
use crate::error::require_shapes;
use crate::invocation::Invocation;
use crate::operand::Source;
use crate::{Error, Matrix, Operand, OperandMut, Result, Runtime, Scalar, adjoint};

/// Below this order the factors' way home takes too little time to be worth avoiding.
const SMALLEST_ORDER_LEFT_ON_DEVICE: usize = 2048;

/// Solves AX = B for a square A, by LU with partial pivoting. B is a vector or a matrix.
///
/// ```
/// use hybla::ndarray::array;
///
/// assert_eq!(hybla::solve(&array![[0.0, 2.0], [4.0, 0.0]], &array![2.0, 8.0])?, array![2.0, 1.0]);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// As [`lu_factor`](crate::lu_factor) and [`Lu::solve`](crate::Lu::solve).
pub fn solve<T: Scalar, B: Operand<Elem = T> + ?Sized>(
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &B,
) -> Result<B::Owned> {
    Runtime::global()?.solve(a, b)
}

/// Least squares by QR, for an A of full rank. For a tall A it gives the X that minimises
/// ‖AX − B‖₂, and for a wide one the shortest X with AX = B.
///
/// ```
/// use hybla::ndarray::array;
///
/// let mean = hybla::lstsq(&array![[1.0f64], [1.0], [1.0], [1.0]], &array![1.0, 2.0, 3.0, 6.0])?;
/// assert!((mean[0] - 3.0).abs() < 1e-15);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::RankDeficient`] if the columns of a tall A, or the rows of a wide one, are dependent to
/// working precision. [`Qr::require_full_rank`](crate::Qr::require_full_rank) has the rule.
pub fn lstsq<T: Scalar, B: Operand<Elem = T> + ?Sized>(
    a: &(impl Operand<Elem = T> + ?Sized),
    b: &B,
) -> Result<B::Owned> {
    Runtime::global()?.lstsq(a, b)
}

impl Runtime {
    /// [`solve`] on this runtime.
    pub fn solve<T: Scalar, B: Operand<Elem = T> + ?Sized>(
        &self,
        a: &(impl Operand<Elem = T> + ?Sized),
        b: &B,
    ) -> Result<B::Owned> {
        let (matrix, sides) = (a.source()?.shape(), b.source()?.shape());
        require_shapes(
            matrix == [sides[0]; 2],
            "solve",
            "A must be n×n, and B have n rows",
            &[("A", &matrix), ("B", &sides)],
        )?;
        match self.solve_without_keeping(a.source()?, b)? {
            Some(x) => Ok(x),
            None => self.lu_factor(a)?.solve(b),
        }
    }

    /// With factors that exist only on a device. `None` if that does not suit the call or the
    /// machine, if the device fails, or if the solution is not finite, since only the factors can then tell why.
    fn solve_without_keeping<T: Scalar, B: Operand<Elem = T> + ?Sized>(
        &self,
        a: Source,
        b: &B,
    ) -> Result<Option<B::Owned>> {
        let sides = b.source()?;
        let [n, nrhs] = sides.shape();
        let is_large = n >= SMALLEST_ORDER_LEFT_ON_DEVICE || self.engine.settings().tile.is_some();
        if !is_large || sides.block.is_empty() || a.resident.or(sides.resident).is_some() {
            return Ok(None);
        }
        let multiply_adds = hybla_dense::lu_multiply_adds(n, n) + (n as f64).powi(2) * nrhs as f64;
        let sizes = [("n", n), ("nrhs", nrhs)];
        let call = |operands| Invocation {
            steps: Steps::Searched(n),
            ..Invocation::new("solve", &sizes, multiply_adds, operands)
        };
        let plain = [a];
        let machine = self.machine_for(&call(&plain))?;
        if machine.devices != 1
            || machine.team_computes
            || a.block.bytes() > machine.device_memory / 2
        {
            return Ok(None);
        }

        // The host's side of the scratch takes no memory unless a task has to run there.
        let mut scratch = Matrix::from(zeros::<T>([n, n], a.block.order())?);
        let (mut pivots, mut x) =
            (zeros::<u64>([n, 1], Order::ColumnMajor)?, zeros_like(b, [n, nrhs])?);
        self.copy(sides, x.target()?)?;
        let operands =
            [a, x.target()?, scratch.target()?, Source::plain(Block::of_mut(&mut pivots))];
        let [a, solution, scratch, pivots] = operands.map(|operand| operand.block);
        let outcome = self.run(call(&operands), |graph| {
            hybla_dense::lu_solve(graph, a, solution, [scratch, pivots])
        });
        if let Err(Error::DeviceFailed { .. } | Error::DataLost { .. }) = outcome {
            return Ok(None);
        }
        outcome?;
        let is_finite = solution.part(.., ..1).view::<T>().iter().all(|entry| entry.is_finite());
        Ok(is_finite.then_some(x))
    }

    /// [`lstsq`] on this runtime.
    pub fn lstsq<T: Scalar, B: Operand<Elem = T> + ?Sized>(
        &self,
        a: &(impl Operand<Elem = T> + ?Sized),
        b: &B,
    ) -> Result<B::Owned> {
        let ([m, n], sides) = (a.source()?.shape(), b.source()?.shape());
        require_shapes(
            m == sides[0],
            "lstsq",
            "A and B must have as many rows",
            &[("A", &[m, n]), ("B", &sides)],
        )?;
        if m >= n {
            self.qr(a)?.lstsq(b)
        } else {
            let qr = self.qr(&adjoint(a))?;
            super::factored::afresh_if_lost(|| qr.shortest_adjoint_solution(b))
        }
    }
}
