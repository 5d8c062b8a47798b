//! A = QR by Householder reflectors.

mod explicit;
mod regroup;
pub(crate) mod steps;
mod tiled;

use hybla_runtime::{Graph, Steps};
use hybla_tile::{Block, Order, Scalar, unblocked};

use crate::allocate::short_zeros;
use crate::shapes::reflector_width;
use crate::tuning::{LONGEST_IN_LOOPS, WIDEST_QR_IN_LOOPS};
use crate::{Computation, MatrixRef, Result, Routine, Subject, lu};

impl Computation<'_> {
    /// Overwrites the matrix with R and the reflectors in LAPACK's form. `t` must have
    /// [its shape](Self::shape_of_t), and is filled as [`Factors::Q`](crate::Factors::Q) wants it.
    pub fn qr<'m, T: Scalar>(&mut self, a: Subject<'m>, t: MatrixRef<'m>) -> Result {
        self.factor::<T, _>(a, |a| Qr { a, t })
    }

    /// As many rows as the reflectors that should make one block, and min(m, n) columns.
    pub fn shape_of_t(&mut self, a: MatrixRef) -> Result<[usize; 2]> {
        let steps = a.rows().min(a.cols());
        if self.allows_direct_forms() && a.resident.is_none() && suits_loops(&a) {
            return Ok([1, steps]);
        }
        let machine = self.machine_for(&Qr { a: a.into(), t: a })?;
        Ok([reflector_width(machine, a.block).min(a.cols()).max(1), steps])
    }

    /// As [`qr`](Self::qr), with a T that lasts only while `then` uses it.
    pub fn with_qr<T: Scalar, R>(
        &mut self,
        a: Subject,
        then: impl FnOnce(&mut Self, MatrixRef) -> Result<R>,
    ) -> Result<R> {
        let [rows, cols] = self.shape_of_t(a.matrix)?;
        let mut entries = short_zeros::<T>(rows * cols)?;
        // A device multiplies conjugated operands fastest if they are in one order.
        let t = MatrixRef::from(match a.matrix.order() {
            Order::ColumnMajor => Block::of_columns_mut(&mut entries, [rows, cols]),
            Order::RowMajor => Block::of_columns_mut(&mut entries, [cols, rows]).t(),
        });
        self.qr::<T>(a, t)?;
        then(self, t.read_only())
    }
}

impl<'m> MatrixRef<'m> {
    /// LAPACK's τ, which lies on the diagonals of the blocks of this T.
    pub fn tau<T: Scalar>(self) -> impl ExactSizeIterator<Item = T> + 'm {
        let t = self.block.view::<T>();
        (0..t.ncols()).map(move |col| t[[col % t.nrows(), col]])
    }
}

fn multiply_adds(m: usize, n: usize) -> f64 {
    2.0 * lu::multiply_adds(m, n)
}

fn suits_loops(a: &Block) -> bool {
    a.row_stride() == 1 && a.rows() <= LONGEST_IN_LOOPS && a.cols() <= WIDEST_QR_IN_LOOPS
}

/// The entries of a T with one row.
pub(crate) fn taus<T: Scalar>(t: &Block) -> *mut [T] {
    assert!(t.element() == T::ELEMENT && t.rows() == 1 && (t.col_stride() == 1 || t.cols() <= 1));
    std::ptr::slice_from_raw_parts_mut(t.start().cast(), t.cols())
}

pub(crate) struct Qr<'m> {
    pub(crate) a: Subject<'m>,
    pub(crate) t: MatrixRef<'m>,
}

impl<'m> Routine<'m> for Qr<'m> {
    fn name(&self) -> &'static str {
        "qr"
    }

    fn operands(&self) -> impl Iterator<Item = MatrixRef<'m>> + Clone {
        [self.a.matrix, self.t].into_iter()
    }

    fn multiply_adds(&self) -> f64 {
        multiply_adds(self.a.matrix.rows(), self.a.matrix.cols())
    }

    fn steps(&self) -> Steps {
        Steps::Searched(self.a.matrix.rows().min(self.a.matrix.cols()))
    }

    fn in_loops<T: Scalar>(&self, _: &mut Computation) -> Option<Result> {
        let Self { a, t } = self;
        if t.rows() > 1 || t.is_empty() || !suits_loops(&a.matrix) || a.original.is_some() {
            return None;
        }
        assert!(t.is_writable());
        // SAFETY: T shares no entry with A, and nothing else uses it meanwhile.
        unblocked::qr(a.matrix.block, unsafe { &mut *taus::<T>(t) });
        Some(Ok(()))
    }

    fn tiled(&self, graph: &mut Graph<'_, 'm>) {
        tiled::factor(graph, self.a, self.t.block);
    }
}
