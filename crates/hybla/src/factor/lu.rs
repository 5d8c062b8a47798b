//! LU with partial pivoting.

use hybla_dense::Factor;
use hybla_runtime::Steps;
use hybla_tile::{Block, Order, Structure};
use ndarray::{Array1, Array2, ArrayView2, Axis};
use smallvec::SmallVec;

use super::determinant::Determinant;
use super::factored::{Chain, Factored, Input, Plan, afresh_if_lost};
use crate::allocate::{collected, zeros};
use crate::error::require_shapes;
use crate::operand::Source;
use crate::{Diagonal, Error, Operand, OperandMut, Result, Runtime, Scalar, Triangle};

const L: Structure = Structure::Triangular(Triangle::Lower, Diagonal::Unit);
const U: Structure = Structure::Triangular(Triangle::Upper, Diagonal::NonUnit);

/// Factors a copy of an m×n matrix as PA = LU, choosing pivots as LAPACK's `getrf` does.
///
/// NaN and infinity are not errors. They spread into the factors and solutions.
///
/// ```
/// use hybla::ndarray::array;
///
/// let lu = hybla::lu_factor(&array![[1.0, 1.0], [2.0, 4.0]])?;
/// assert_eq!(lu.permutation()?, [1, 0]);
/// assert_eq!(lu.l()?, array![[1.0, 0.0], [0.5, 1.0]]);
/// assert_eq!(lu.u()?, array![[2.0, 4.0], [0.0, -1.0]]);
/// assert_eq!(lu.solve(&array![3.0, 10.0])?, array![1.0, 2.0]);
/// assert_eq!(lu.det()?, 2.0);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::Singular`], [`Error::OutOfMemory`], or a failure of the runtime.
pub fn lu_factor<T: Scalar>(a: &(impl Operand<Elem = T> + ?Sized)) -> Result<Lu<'static, T>> {
    Runtime::global()?.lu_factor(a)
}

/// As [`lu_factor`], but with no copy: `a` is overwritten with [`Lu::factors`].
///
/// ```
/// use hybla::ndarray::array;
///
/// let mut a = array![[1.0, 1.0], [2.0, 4.0]];
/// assert_eq!(hybla::lu_factor_in_place(&mut a)?.pivots(), [1, 1]);
/// assert_eq!(a, array![[2.0, 4.0], [0.5, -1.0]]);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::Singular`], after which `a` holds the completed factors, or a failure of the runtime.
pub fn lu_factor_in_place<T: Scalar>(
    a: &mut (impl OperandMut<Elem = T> + ?Sized),
) -> Result<Lu<'_, T>> {
    Runtime::global()?.lu_factor_in_place(a)
}

impl Runtime {
    /// [`lu_factor`] on this runtime.
    pub fn lu_factor<T: Scalar>(
        &self,
        a: &(impl Operand<Elem = T> + ?Sized),
    ) -> Result<Lu<'static, T>> {
        afresh_if_lost(|| Lu::new(self, Input::copy_of(self, a.source()?, Structure::General)?))
    }

    /// [`lu_factor_in_place`] on this runtime.
    pub fn lu_factor_in_place<'a, T: Scalar>(
        &self,
        a: &'a mut (impl OperandMut<Elem = T> + ?Sized),
    ) -> Result<Lu<'a, T>> {
        Lu::new(self, Input::in_place(a.target()?))
    }
}

/// The factors PA = LU of an m×n matrix. It borrows them after an in-place factorization.
///
/// Factors that it owns, or that are in a [`Matrix`](crate::Matrix), also stay on the device while
/// there is room, so solves do not upload them again.
///
/// ```
/// use hybla::ndarray::array;
///
/// let lu = hybla::lu_factor(&array![[2.0f64, 2.0], [0.0, 4.0]])?;
/// assert_eq!(lu.solve_transposed(&array![2.0, 6.0])?, array![1.0, 1.0]);
/// assert_eq!(lu.inverse()?, array![[0.5, -0.25], [0.0, 0.25]]);
/// assert!((lu.slogdet()?.1 - 8f64.ln()).abs() < 1e-15);
/// assert!(lu.rcond()? >= 1.0 / 3.0 - 1e-15);
/// # Ok::<(), hybla::Error>(())
/// ```
pub struct Lu<'a, T> {
    factored: Factored<'a, T>,
    pivots: Vec<usize>,
    /// The exchanges that make P, and those that undo it, as the kernels take them.
    forward: Array2<u64>,
    backward: Array2<u64>,
}

impl<'a, T: Scalar> Lu<'a, T> {
    fn new(runtime: &Runtime, input: Input<'a, '_, T>) -> Result<Self> {
        let [m, n] = input.storage.source().shape();
        let mut forward = zeros([m.min(n), 1], Order::ColumnMajor)?;
        let plan = Plan {
            routine: "lu_factor",
            input,
            multiply_adds: hybla_dense::lu_multiply_adds,
            steps: Steps::Searched,
        };
        let factored = Factored::new(
            runtime,
            plan,
            Some(Source::plain(Block::of_mut(&mut forward))),
            hybla_dense::lu_factor,
        )?;

        let pivots =
            collected(forward.iter().enumerate().map(|(row, &distance)| row + distance as usize))?;
        if let Some(index) = factored.view().diag().iter().position(T::is_zero) {
            return Err(Error::Singular { index, pivots });
        }
        let backward = undoing(if m == n { &pivots } else { &[] })?;
        Ok(Self { factored, pivots, forward, backward })
    }

    /// LAPACK's form: U on and above the diagonal, and L without its unit diagonal below.
    pub fn factors(&self) -> ArrayView2<'_, T> {
        self.factored.view()
    }

    /// Row `i` was exchanged with row `pivots[i]`, for each `i` in turn: LAPACK's `ipiv`, from 0.
    pub fn pivots(&self) -> &[usize] {
        &self.pivots
    }

    /// Row `i` of LU is row `permutation[i]` of A.
    pub fn permutation(&self) -> Result<Vec<usize>> {
        let mut rows = collected(0..self.factors().nrows())?;
        self.pivots.iter().enumerate().for_each(|(row, &other)| rows.swap(row, other));
        Ok(rows)
    }

    /// A copy of L, which is m×min(m, n).
    pub fn l(&self) -> Result<Array2<T>> {
        self.factored.extract(|factors| factors.with(L).part(.., ..self.pivots.len()))
    }

    /// A copy of U, which is min(m, n)×n.
    pub fn u(&self) -> Result<Array2<T>> {
        self.factored.extract(|factors| factors.with(U).part(..self.pivots.len(), ..))
    }

    factor_methods!();

    fn chain(&self) -> Result<Chain<'_, T>> {
        let triangle = |structure| Factor::Triangular {
            a: self.factored.source().block.with(structure),
            inverted: false,
        };
        let p = Factor::Permutation {
            forward: Block::of(&self.forward),
            backward: Block::of(&self.backward),
        };
        Ok(Chain {
            factored: &self.factored,
            factors: vec![p.inverse(), triangle(L), triangle(U)],
            extra: None,
        })
    }

    fn determinant(&self) -> Result<Determinant> {
        let factors = self.factors();
        require_shapes(factors.is_square(), "det", "A must be square", &[("A", factors.shape())])?;
        let signed = |(row, &other): (usize, &usize)| {
            if row == other { factors[[row, row]] } else { -factors[[row, row]] }
        };
        Ok(Determinant::of(self.pivots.iter().enumerate().map(signed).map(T::to_coefficient)))
    }
}

debug_by_shape!(Lu);

/// Exchanges that, also taken from the top down, put the rows of a square matrix back.
fn undoing(pivots: &[usize]) -> Result<Array2<u64>> {
    let exchanges = pivots.iter().copied().enumerate().rev();
    Ok(Array1::from(collected(downward_exchanges(pivots.len(), exchanges)?)?).insert_axis(Axis(1)))
}

/// The same permutation of `n` rows as any sequence of exchanges, as the distances that kernels take.
pub fn downward_exchanges(
    n: usize,
    exchanges: impl Iterator<Item = (usize, usize)>,
) -> Result<impl ExactSizeIterator<Item = u64>> {
    const INLINE_ROWS: usize = 16;
    let identity = || match n {
        ..=INLINE_ROWS => Ok((0..n).collect::<SmallVec<[usize; INLINE_ROWS]>>()),
        _ => collected(0..n).map(SmallVec::from_vec),
    };
    let (mut wanted, mut rows, mut places) = (identity()?, identity()?, identity()?);
    exchanges.for_each(|(row, other)| wanted.swap(row, other));
    Ok((0..n).map(move |row| {
        let place = places[wanted[row]];
        places[rows[row]] = place;
        rows.swap(row, place);
        (place - row) as u64
    }))
}
