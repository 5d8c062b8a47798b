//! From a square matrix to its values, and to its vectors as products of factors.

use hybla_tile::condensed::{self, Vectors};
use hybla_tile::{Block, Coefficient, Order, Scalar, Structure, Team, Triangle, reduction};
use smallvec::SmallVec;

use crate::allocate::short_zeros;
use crate::drivers::epsilon;
use crate::{Computation, MatrixRef, OwnedMatrix, Result};

/// What is sought of a square matrix.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Problem {
    Eigen,
    Svd,
}

impl Problem {
    fn of(a: &Block) -> Self {
        if a.structure().is_mirrored() { Self::Eigen } else { Self::Svd }
    }

    pub(super) fn sides(self) -> usize {
        if self == Self::Eigen { 1 } else { 2 }
    }

    /// Of a reduction from this order on.
    pub(super) fn multiply_adds(self, order: usize) -> f64 {
        2.0 / 3.0 * self.sides() as f64 * (order as f64).powi(3)
    }

    /// A side's reflectors in a matrix that was reduced to this band, and the first row they act on.
    pub(super) fn reflectors(self, reduced: Block, band: usize, side: usize) -> (Block, usize) {
        let top = if (self, side) == (Self::Svd, 0) { 0 } else { band };
        let by_columns = if side == 0 { reduced } else { reduced.t() };
        (by_columns.part(top.., ..reduced.cols() - top), top)
    }

    /// Roughly what the condensed problem costs, as if it were a product.
    fn solver_multiply_adds(order: usize) -> f64 {
        100.0 * (order as f64).powi(2)
    }

    fn solve(self, team: &dyn Team, condensed: Block, epsilon: f64, wants_vectors: bool) -> Solved {
        let columns = condensed.t().view::<f64>();
        let (d, e) = columns.to_slice().expect("it is contiguous").split_at(condensed.rows());
        let e = &e[..d.len() - 1];
        match (self, wants_vectors) {
            (Self::Eigen, false) => (condensed::eigenvalues(team, d, e, epsilon), SmallVec::new()),
            (Self::Svd, false) => {
                (condensed::singular_values(team, d, e, epsilon), SmallVec::new())
            }
            (Self::Eigen, true) => {
                let (values, vectors) = condensed::eigensystem(team, d, e, epsilon);
                (values, std::iter::once(vectors).collect())
            }
            (Self::Svd, true) => {
                let (values, vectors) = condensed::svd(team, d, e, epsilon);
                (values, vectors.into())
            }
        }
    }
}

type Solved = (Vec<f64>, SmallVec<[Vectors; 2]>);

/// A matrix that holds the reflectors of its reduction.
pub(super) struct Reduced {
    pub(super) problem: Problem,
    /// It is 1 after a reduction in one stage.
    pub(super) band: usize,
    pub(super) work: Work,
    /// For each side, as [`Factors::Q`](crate::Factors::Q) wants it, and perhaps with more columns.
    pub(super) t: SmallVec<[OwnedMatrix; 2]>,
    /// For each side, if there were two stages and vectors are wanted.
    pub(super) sweeps: SmallVec<[OwnedMatrix; 2]>,
}

/// A square whose columns start on cache lines and spread over all sets of a cache.
pub(super) struct Work {
    storage: OwnedMatrix,
    top: usize,
}

impl Work {
    pub(super) fn new<T: Scalar>(
        order: usize,
        allocate: impl FnOnce([usize; 2], Order) -> Result<OwnedMatrix>,
    ) -> Result<Self> {
        const LINE: usize = 64;
        let per_line = LINE / size_of::<T>();
        let rows = ((order.div_ceil(per_line) + 1) | 1) * per_line;
        let storage = allocate([rows, order], Order::ColumnMajor)?;
        // A device's copy is aligned as it is.
        let is_on_host = storage.get().resident.is_none();
        let gap = storage.get().start().addr().wrapping_neg() % LINE / size_of::<T>();
        Ok(Self { storage, top: if is_on_host { gap } else { 0 } })
    }

    pub(super) fn get(&self) -> MatrixRef<'_> {
        Self::square(self.storage.get(), self.top)
    }

    pub(super) fn get_mut(&mut self) -> MatrixRef<'_> {
        Self::square(self.storage.get_mut(), self.top)
    }

    fn square(storage: MatrixRef, top: usize) -> MatrixRef {
        storage.part(top..top + storage.cols(), ..)
    }
}

pub(super) struct Decomposition {
    pub(super) values: Vec<f64>,
    /// Those of the condensed matrix, for each side.
    pub(super) vectors: SmallVec<[Vectors; 2]>,
    /// `None` for an empty matrix.
    pub(super) reduced: Option<Reduced>,
}

impl Decomposition {
    /// Whether a device may have the only copy of some of it.
    pub(super) fn may_be_lost(&self) -> bool {
        self.reduced.as_ref().is_some_and(|reduced| reduced.work.get().resident.is_some())
    }
}

impl Computation<'_> {
    /// A Hermitian matrix's eigenproblem, or else the SVD. `None` if A holds NaN or infinity.
    pub(super) fn decompose<T: Scalar>(
        &mut self,
        a: MatrixRef,
        wants_vectors: bool,
    ) -> Result<Option<Decomposition>> {
        let (order, problem, a) = (a.rows(), Problem::of(&a), a.read_only());
        if order == 0 {
            let (values, vectors) = Default::default();
            return Ok(Some(Decomposition { values, vectors, reduced: None }));
        }
        let Some(scale) = self.factor_into_range::<T>(a)? else { return Ok(None) };
        let mut entries = short_zeros::<f64>(2 * order)?;
        let condensed = Block::of_columns_mut(&mut entries, [order, 2]);
        let reduced = match self.plan_two_stages(problem, a, wants_vectors)? {
            Some(plan) => self.reduce_in_two_stages::<T>(plan, a, scale, condensed)?,
            None => self.reduce_in_one_stage::<T>(problem, a, scale, condensed)?,
        };
        let (work, epsilon) = (Problem::solver_multiply_adds(order), epsilon(T::ELEMENT));
        let (mut values, vectors) =
            self.on_cores("condensed", work, [condensed.read_only()], move |team, [condensed]| {
                problem.solve(team, condensed, epsilon, wants_vectors)
            })?;
        values.iter_mut().for_each(|value| *value /= scale);
        Ok(Some(Decomposition { values, vectors, reduced: Some(reduced) }))
    }

    fn reduce_in_one_stage<T: Scalar>(
        &mut self,
        problem: Problem,
        a: MatrixRef,
        scale: f64,
        condensed: Block,
    ) -> Result<Reduced> {
        let order = a.rows();
        let mut work = Work::new::<T>(order, OwnedMatrix::on_host::<T>)?;
        let target = match problem {
            Problem::Eigen => work.get_mut().with(Structure::Hermitian(Triangle::Lower)),
            Problem::Svd => work.get_mut(),
        };
        self.without_devices(|this| this.copy(a, target))?;
        self.scale(Coefficient::from(scale), target)?;

        let mut t = SmallVec::<[OwnedMatrix; 2]>::new();
        for _ in 0..problem.sides() {
            t.push(OwnedMatrix::on_host::<T>([1, order], Order::ColumnMajor)?);
        }
        let (matrix, cost) = (target.block.with(Structure::General), problem.multiply_adds(order));
        match &mut t[..] {
            [tau] => {
                let blocks = [matrix, tau.get_mut().block, condensed];
                self.on_cores("tridiagonal", cost, blocks, |_, [a, tau, condensed]| {
                    reduction::tridiagonalize(a, tau, condensed)
                })?
            }
            [left, right] => {
                let blocks = [matrix, left.get_mut().block, right.get_mut().block, condensed];
                self.on_cores("bidiagonal", cost, blocks, |_, [a, left, right, condensed]| {
                    reduction::bidiagonalize(a, [left, right], condensed)
                })?
            }
            _ => unreachable!("a matrix has one side or two"),
        }
        Ok(Reduced { problem, band: 1, work, t, sweeps: SmallVec::new() })
    }
}
