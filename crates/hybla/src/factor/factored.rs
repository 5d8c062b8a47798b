//! What all factor objects share: their storage, and solving with them.

use std::sync::Arc;

use hybla_dense::{Computation, Factors, Form, MatrixRef, OwnedMatrix, Subject};
use hybla_tile::Order;
use ndarray::{Array2, ArrayView2};

use super::inverse::square;
use crate::allocate::{zeros, zeros_like};
use crate::call::afresh_if_lost;
use crate::error::require_shapes;
use crate::{Operand, OperandMut, Report, Result, Runtime, Scalar};

#[derive(Clone)]
pub(super) struct Factored<'a, T> {
    pub(super) runtime: Runtime,
    /// The factors are always valid on the host, and perhaps on a device too.
    storage: Storage<'a>,
    pub(super) report: Report,
    element: std::marker::PhantomData<T>,
}

/// Factors never change, so clones share them.
#[derive(Clone)]
enum Storage<'a> {
    Borrowed(MatrixRef<'a>),
    Owned(Arc<OwnedMatrix>),
}

/// The matrix that is to be factored.
#[derive(Clone, Copy)]
pub(super) enum Input<'a, 'o> {
    InPlace(MatrixRef<'a>),
    CopyOf(MatrixRef<'o>),
    /// A copy with contiguous columns, whatever its own order.
    ColumnsOf(MatrixRef<'o>),
}

impl<'a, T: Scalar> Factored<'a, T> {
    /// Also returns what `factor` does.
    pub(super) fn new<R>(
        runtime: &Runtime,
        routine: &str,
        input: Input<'a, '_>,
        mut factor: impl FnMut(&mut Computation, Subject) -> hybla_dense::Result<R>,
    ) -> Result<(Self, R)> {
        let [m, n] = input.shape();
        let work = |computation: &mut Computation| match input {
            Input::InPlace(a) => {
                Ok((Storage::Borrowed(a.read_only()), factor(computation, a.into())?))
            }
            Input::CopyOf(a) | Input::ColumnsOf(a) => afresh_if_lost(|| {
                let order =
                    if let Input::CopyOf(_) = input { a.order() } else { Order::ColumnMajor };
                let mut copy = computation.zeros::<T>([m, n], order)?;
                let result =
                    factor(computation, Subject { matrix: copy.get_mut(), original: Some(a) })?;
                Ok((Storage::Owned(Arc::new(copy)), result))
            }),
        };
        let ((storage, result), report) =
            runtime.call::<T, _>(routine, &[("m", m), ("n", n)], work)?;
        Ok((
            Self { runtime: runtime.clone(), storage, report, element: Default::default() },
            result,
        ))
    }

    pub(super) fn matrix(&self) -> MatrixRef<'_> {
        match &self.storage {
            Storage::Borrowed(matrix) => *matrix,
            Storage::Owned(matrix) => matrix.get(),
        }
    }

    pub(super) fn view(&self) -> ArrayView2<'_, T> {
        self.matrix().block.view()
    }

    /// The order of the matrix, which must be square.
    pub(super) fn order(&self, routine: &'static str) -> Result<usize> {
        square(routine, self.matrix()).map(|a| a.rows())
    }

    /// A row-major copy of a part of the factors. The whole team makes it, since one core takes
    /// longer over a large array's fresh pages than a device over the factorization.
    pub(super) fn extract(&self, part: MatrixRef) -> Result<Array2<T>> {
        let mut array = zeros(part.shape(), Order::RowMajor)?;
        self.runtime.computation().copy(part.block.into(), array.target()?)?;
        Ok(array)
    }

    pub(super) fn inverse(&self, a: &Factors, n: usize) -> Result<Array2<T>> {
        self.computed("inverse", [n, n], |computation, x| computation.inverse::<T>(a, x))
    }

    /// The first columns of the Q whose reflectors these factors hold.
    pub(super) fn q(&self, t: MatrixRef, cols: usize) -> Result<Array2<T>> {
        let v = self.matrix();
        self.computed("q", [v.rows(), cols], |computation, q| {
            computation.form_q::<T>(Subject { matrix: q, original: Some(v) }, t)
        })
    }

    /// A new array in the factors' order, which `fill` gets as zeros.
    fn computed(
        &self,
        routine: &str,
        shape @ [m, n]: [usize; 2],
        fill: impl Fn(&mut Computation, MatrixRef) -> hybla_dense::Result,
    ) -> Result<Array2<T>> {
        self.runtime.unreported::<T, _>(routine, &[("m", m), ("n", n)], |computation| {
            afresh_if_lost(|| {
                let mut array = zeros(shape, self.matrix().order())?;
                fill(computation, array.target()?)?;
                Ok(array)
            })
        })
    }

    pub(super) fn solve<B: Operand<Elem = T> + ?Sized>(
        &self,
        a: &Factors,
        form: Form,
        b: &B,
    ) -> Result<B::Owned> {
        self.require_sides(&b.lengths()?)?;
        let ([n, sides], given) = (b.source()?.shape(), b.source()?);
        self.runtime.unreported::<T, _>("solve", &[("n", n), ("nrhs", sides)], |computation| {
            afresh_if_lost(|| {
                let mut x = zeros_like(b, [n, sides])?;
                computation.copy(given, x.target()?)?;
                computation.solve::<T>(a, form, x.target()?)?;
                Ok(x)
            })
        })
    }

    /// B must fit A.
    pub(super) fn solve_in_place(
        &self,
        routine: &str,
        a: &Factors,
        form: Form,
        b: MatrixRef,
    ) -> Result<Report> {
        let sizes = [("n", b.rows()), ("nrhs", b.cols())];
        self.runtime
            .reported::<T>(routine, &sizes, |computation| computation.solve::<T>(a, form, b))
    }

    pub(super) fn rcond(&self, a: Factors) -> Result<T::Real> {
        let (a, n) = match a {
            // A tall matrix has the singular values of its R.
            Factors::Qr { qr, .. } if self.view().nrows() > qr.cols() => {
                (Factors::R(qr), qr.cols())
            }
            _ => (a, self.order("rcond")?),
        };
        self.runtime.unreported::<T, _>("rcond", &[("n", n)], |computation| {
            Ok(computation.reciprocal_condition::<T>(&a, n)?)
        })
    }

    pub(super) fn require_sides(&self, b: &[usize]) -> Result<()> {
        let a = self.matrix().shape();
        require_shapes(
            matches!(*b, [rows] | [rows, _] if a == [rows; 2]),
            "solve",
            "A must be n×n, and B a vector or a matrix with n rows",
            &[("A", &a), ("B", b)],
        )
    }
}

impl Input<'_, '_> {
    pub(super) fn shape(&self) -> [usize; 2] {
        match self {
            Self::InPlace(a) => a.shape(),
            Self::CopyOf(a) | Self::ColumnsOf(a) => a.shape(),
        }
    }
}
