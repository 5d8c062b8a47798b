//! Householder QR, and least squares with it.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use hybla_dense::Factor;
use hybla_runtime::Steps;
use hybla_tile::Structure;
use ndarray::{Array2, ArrayView2};

use super::determinant::Determinant;
use super::factored::{
    Chain, Factored, Input, Plan, Storage, afresh_if_lost, factorization, sizes_of,
};
use crate::allocate::{collected, zeros, zeros_like};
use crate::error::require_shapes;
use crate::operand::Source;
use crate::{
    Diagonal, Error, Matrix, Operand, OperandMut, Report, Result, Runtime, Scalar, Side, Triangle,
};

pub(super) const R: Structure = Structure::Triangular(Triangle::Upper, Diagonal::NonUnit);

/// Factors a copy of an m×n matrix as A = QR, with the reflectors that LAPACK's `geqrf` chooses.
///
/// ```
/// use hybla::ndarray::array;
///
/// let qr = hybla::qr(&array![[3.0], [4.0]])?;
/// assert_eq!(qr.r()?, array![[-5.0]]);
/// assert_eq!(qr.tau()?, [1.6]);
/// assert!((qr.q()? - array![[-0.6f64], [-0.8]]).iter().all(|error| error.abs() < 1e-15));
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::OutOfMemory`], or a failure of the runtime. Any rank is allowed.
pub fn qr<T: Scalar>(a: &(impl Operand<Elem = T> + ?Sized)) -> Result<Qr<'static, T>> {
    Runtime::global()?.qr(a)
}

/// As [`qr`], but with no copy: `a` is overwritten with [`Qr::factors`].
///
/// ```
/// use hybla::ndarray::array;
///
/// let mut a = array![[3.0], [4.0]];
/// assert_eq!(hybla::qr_in_place(&mut a)?.tau()?, [1.6]);
/// assert_eq!(a, array![[-5.0], [0.5]]);
/// # Ok::<(), hybla::Error>(())
/// ```
pub fn qr_in_place<T: Scalar>(a: &mut (impl OperandMut<Elem = T> + ?Sized)) -> Result<Qr<'_, T>> {
    Runtime::global()?.qr_in_place(a)
}

impl Runtime {
    /// [`qr`] on this runtime.
    pub fn qr<T: Scalar>(&self, a: &(impl Operand<Elem = T> + ?Sized)) -> Result<Qr<'static, T>> {
        afresh_if_lost(|| Qr::new(self, Input::copy_of(self, a.source()?, Structure::General)?))
    }

    /// [`qr_in_place`] on this runtime.
    pub fn qr_in_place<'a, T: Scalar>(
        &self,
        a: &'a mut (impl OperandMut<Elem = T> + ?Sized),
    ) -> Result<Qr<'a, T>> {
        Qr::new(self, Input::in_place(a.target()?))
    }
}

/// The factors A = QR of an m×n matrix. They stay on the device as an [`Lu`](crate::Lu)'s do.
///
/// Whatever solves with R fails with [`Error::RankDeficient`] if its diagonal holds a zero.
/// Least squares also does if the columns are [dependent to working precision](Self::require_full_rank).
pub struct Qr<'a, T> {
    factored: Factored<'a, T>,
    /// The triangular factors of the block reflectors, side by side.
    t: Storage<'a, T>,
    /// Whether the default test of the rank has been passed, so that later fits need not repeat it.
    has_full_rank: AtomicBool,
}

impl<'a, T: Scalar> Qr<'a, T> {
    fn new(runtime: &Runtime, mut input: Input<'a, '_, T>) -> Result<Self> {
        let (operands, multiply_adds) = ([input.storage.target()?], hybla_dense::qr_multiply_adds);
        let (a, sizes) = (operands[0].block, sizes_of(operands[0]));
        let machine = runtime.machine_for(&factorization(
            "qr",
            multiply_adds,
            Steps::Searched,
            &sizes,
            &operands,
        ))?;
        let mut t = Matrix::from(zeros::<T>(
            [hybla_dense::qr_reflector_rows(machine, a), a.rows().min(a.cols())],
            a.order(),
        )?);
        // T is worth keeping on the device only beside reflectors that are kept there.
        let is_kept = input.storage.source().resident.is_some();
        let target = t.target()?;
        let target = if is_kept { target } else { Source::plain(target.block) };
        let factored = Factored::new(
            runtime,
            Plan { routine: "qr", input, multiply_adds, steps: Steps::Searched },
            Some(target),
            hybla_dense::qr,
        )?;
        Ok(Self { factored, t: Storage::Owned(t), has_full_rank: AtomicBool::new(false) })
    }

    /// LAPACK's form: R on and above the diagonal, and each reflector's vector, without its
    /// leading 1, below. Q is the product of the reflectors I − τvvᴴ, from left to right.
    pub fn factors(&self) -> ArrayView2<'_, T> {
        self.factored.view()
    }

    /// The τ of each reflector.
    pub fn tau(&self) -> Result<Vec<T>> {
        let t = self.t.source().block.view();
        collected((0..t.ncols()).map(|col| t[[col % t.nrows(), col]]))
    }

    /// A copy of R, which is min(m, n)×n.
    pub fn r(&self) -> Result<Array2<T>> {
        self.factored.extract(|factors| factors.with(R).part(..self.steps(), ..))
    }

    /// The thin Q: its first min(m, n) columns.
    pub fn q(&self) -> Result<Array2<T>> {
        let mut q = self.factored.identity([self.factors().nrows(), self.steps()])?;
        self.apply_q(Side::Left, &mut q).map(|_| q)
    }

    /// B ← QB or B ← BQ, with the full m×m Q.
    ///
    /// ```
    /// use hybla::{Side, ndarray::array};
    ///
    /// let qr = hybla::qr(&array![[0.0], [2.0]])?;
    /// let mut b = array![-2.0, 0.0];
    /// qr.apply_q(Side::Left, &mut b)?;
    /// assert_eq!(b, array![0.0, 2.0]);
    /// qr.apply_q_adjoint(Side::Left, &mut b)?;
    /// assert_eq!(b, array![-2.0, 0.0]);
    /// # Ok::<(), hybla::Error>(())
    /// ```
    pub fn apply_q(
        &self,
        side: Side,
        b: &mut (impl OperandMut<Elem = T> + ?Sized),
    ) -> Result<Report> {
        self.reflect("apply_q", side, self.q_factor(), b.target()?)
    }

    /// B ← QᴴB or B ← BQᴴ, with the full m×m Q.
    pub fn apply_q_adjoint(
        &self,
        side: Side,
        b: &mut (impl OperandMut<Elem = T> + ?Sized),
    ) -> Result<Report> {
        self.reflect("apply_q_adjoint", side, self.q_factor().inverse(), b.target()?)
    }

    /// The X that minimises ‖AX − B‖₂ column by column, for an A with no more columns than rows.
    ///
    /// # Errors
    ///
    /// As [`require_full_rank`](Self::require_full_rank), and [`solve`](Self::solve).
    pub fn lstsq<B: Operand<Elem = T> + ?Sized>(&self, b: &B) -> Result<B::Owned> {
        self.lstsq_with_tolerance(b, None)
    }

    /// The same with a tolerance for [`require_full_rank`](Self::require_full_rank).
    pub fn lstsq_with_tolerance<B: Operand<Elem = T> + ?Sized>(
        &self,
        b: &B,
        tolerance: impl Into<Option<f64>>,
    ) -> Result<B::Owned> {
        let ([m, n], [rows, sides]) = (self.factored.source().shape(), b.source()?.shape());
        require_shapes(
            m >= n && rows == m,
            "lstsq",
            "A must be m×n with m ≥ n, and B have m rows",
            &[("A", &[m, n]), ("B", &[rows, sides])],
        )?;
        self.require_full_rank(tolerance)?;
        let (chain, runtime) = (self.chain()?, &self.factored.runtime);
        afresh_if_lost(|| {
            let (mut work, mut x) = (zeros_like(b, [m, sides])?, zeros_like(b, [n, sides])?);
            runtime.copy(b.source()?, work.target()?)?;
            chain.apply(
                "lstsq",
                chain.factors.iter().map(|factor| factor.inverse()),
                work.target()?,
            )?;
            runtime.copy(work.source()?.map(|work| work.part(..n, ..)), x.target()?)?;
            Ok(x)
        })
    }

    /// Checks that the columns of a square or tall A are independent, whatever their units.
    ///
    /// They are scaled to length 1, and the smallest singular value is estimated by three solves.
    /// It must exceed `tolerance`, so with 0 only an exact zero in R fails. `None` stands for the
    /// rounding errors: 4√m ε, or less where the last rows of A are much smaller than the first.
    ///
    /// ```
    /// use hybla::{Error, ndarray::array};
    ///
    /// assert!(hybla::qr(&array![[1.0, 1e20], [1.0, 3e20]])?.require_full_rank(None).is_ok());
    /// let dependent = hybla::qr(&array![[0.1, 0.3], [0.7, 2.1], [0.3, 0.9]])?;
    /// assert!(matches!(dependent.require_full_rank(None), Err(Error::RankDeficient { index: 1, .. })));
    /// # Ok::<(), hybla::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// [`Error::RankDeficient`], or [`Error::ShapeMismatch`] for a wide A.
    pub fn require_full_rank(&self, tolerance: impl Into<Option<f64>>) -> Result<()> {
        let ([m, n], tolerance) = (self.factored.source().shape(), tolerance.into());
        require_shapes(m >= n, "require_full_rank", "A must be m×n with m ≥ n", &[("A", &[m, n])])?;
        if tolerance.is_none() && self.has_full_rank.load(Relaxed) {
            return Ok(());
        }
        if let Some(index) = self.chain()?.first_dependent_column(tolerance)? {
            return Err(Error::RankDeficient { index });
        }
        self.has_full_rank.fetch_or(tolerance.is_none(), Relaxed);
        Ok(())
    }

    factor_methods!();

    /// The shortest X with AᴴX = B, for an A with no more columns than rows.
    pub(super) fn shortest_adjoint_solution<B: Operand<Elem = T> + ?Sized>(
        &self,
        b: &B,
    ) -> Result<B::Owned> {
        self.require_full_rank(None)?;
        let (chain, [m, n]) = (self.chain()?, self.factored.source().shape());
        let mut x = zeros_like(b, [m, b.source()?.shape()[1]])?;
        self.factored.runtime.copy(b.source()?, x.target()?.map(|x| x.part(..n, ..)))?;
        chain.apply(
            "lstsq",
            chain.factors.iter().rev().map(|factor| factor.t().conj().inverse()),
            x.target()?,
        )?;
        Ok(x)
    }

    fn steps(&self) -> usize {
        self.t.source().block.cols()
    }

    fn q_factor(&self) -> Factor<'_> {
        Factor::Reflectors {
            v: self.factored.source().block,
            t: self.t.source().block,
            adjoint: false,
        }
    }

    fn reflect(&self, routine: &'static str, side: Side, q: Factor, b: Source) -> Result<Report> {
        let (m, left) = (self.factors().nrows(), b.map(|b| side.as_left(b)));
        require_shapes(
            left.block.rows() == m,
            routine,
            "Q must fit its side of B",
            &[("Q", &[m, m]), ("B", &b.shape())],
        )?;
        let chain =
            Chain { factored: &self.factored, factors: Vec::new(), extra: Some(self.t.source()) };
        chain.apply(routine, [if side == Side::Left { q } else { q.t() }], left)
    }

    fn chain(&self) -> Result<Chain<'_, T>> {
        if let Some(index) = self.factors().diag().iter().position(T::is_zero) {
            return Err(Error::RankDeficient { index });
        }
        let r = Factor::Triangular {
            a: self.factored.source().block.part(..self.steps(), ..self.steps()).with(R),
            inverted: false,
        };
        Ok(Chain {
            factored: &self.factored,
            factors: vec![self.q_factor(), r],
            extra: Some(self.t.source()),
        })
    }

    fn determinant(&self) -> Result<Determinant> {
        let factors = self.factors();
        require_shapes(factors.is_square(), "det", "A must be square", &[("A", factors.shape())])?;
        // A reflector is unitary, which makes its determinant −τ/τ̄.
        let of_reflectors = self
            .tau()?
            .into_iter()
            .filter(|tau| !tau.is_zero())
            .map(|tau| -tau.divided_by(tau.conj()));
        Ok(Determinant::of(
            factors.diag().iter().copied().chain(of_reflectors).map(T::to_coefficient),
        ))
    }
}

debug_by_shape!(Qr);
