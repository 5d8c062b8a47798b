//! LU with partial pivoting, and solving with its factors.

use std::time::Instant;

use hybla_tile::{Block, Order};
use ndarray::{Array, Array2, ArrayRef, ArrayRef2, ArrayView2, CowArray, Dimension, Ix2};

use crate::arrays::{as_matrix_mut, distances, row_numbers, zeros};
use crate::error::require_shapes;
use crate::runtime::Invocation;
use crate::{Error, Report, Result, Runtime, Scalar};

/// Factors a copy of an m×n matrix as PA = LU, choosing pivots as LAPACK's `getrf` does.
///
/// NaN and infinity are not errors. They spread into the factors and solutions.
///
/// ```
/// use hybla::ndarray::array;
///
/// let lu = hybla::lu_factor(&array![[1.0, 1.0], [2.0, 4.0]])?;
/// assert_eq!(lu.permutation(), [1, 0]);
/// assert_eq!(lu.l(), array![[1.0, 0.0], [0.5, 1.0]]);
/// assert_eq!(lu.u(), array![[2.0, 4.0], [0.0, -1.0]]);
/// assert_eq!(lu.solve(&array![3.0, 10.0])?, array![1.0, 2.0]);
/// # Ok::<(), hybla::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::Singular`], [`Error::OutOfMemory`], or a failure of the runtime.
pub fn lu_factor<T: Scalar>(a: &ArrayRef2<T>) -> Result<Lu<'static, T>> {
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
pub fn lu_factor_in_place<T: Scalar>(a: &mut ArrayRef2<T>) -> Result<Lu<'_, T>> {
    Runtime::global()?.lu_factor_in_place(a)
}

impl Runtime {
    /// [`lu_factor`] on this runtime.
    pub fn lu_factor<T: Scalar>(&self, a: &ArrayRef2<T>) -> Result<Lu<'static, T>> {
        let started = Instant::now();
        let mut factors = self.copy_of(a)?;
        let (pivots, report) = self.overwrite_with_lu(&mut factors, started)?;
        Ok(Lu { runtime: self.clone(), factors: factors.into(), pivots, report })
    }

    /// [`lu_factor_in_place`] on this runtime.
    pub fn lu_factor_in_place<'a, T: Scalar>(&self, a: &'a mut ArrayRef2<T>) -> Result<Lu<'a, T>> {
        let (pivots, report) = self.overwrite_with_lu(a, Instant::now())?;
        Ok(Lu { runtime: self.clone(), factors: a.view().into(), pivots, report })
    }

    fn overwrite_with_lu<T: Scalar>(
        &self,
        a: &mut ArrayRef2<T>,
        started: Instant,
    ) -> Result<(Vec<usize>, Report)> {
        let (m, n) = a.dim();
        let mut distances = zeros::<u64, _>(Ix2(m.min(n), 1), Order::ColumnMajor)?;
        let call = Invocation {
            routine: "lu_factor",
            element: T::ELEMENT,
            sizes: &[("m", m), ("n", n)],
            multiply_adds: hybla_dense::lu_multiply_adds(m, n),
            started,
        };
        let report = self.run(call, |graph| {
            hybla_dense::lu_factor(graph, Block::of_mut(a), Block::of_mut(&mut distances))
        })?;
        let pivots = row_numbers(&distances);
        match a.diag().iter().position(T::is_zero) {
            Some(index) => Err(Error::Singular { index, pivots }),
            None => Ok((pivots, report)),
        }
    }
}

/// The factors PA = LU of an m×n matrix. It borrows them after an in-place factorization.
#[derive(Clone, Debug)]
pub struct Lu<'a, T> {
    runtime: Runtime,
    factors: CowArray<'a, T, Ix2>,
    pivots: Vec<usize>,
    report: Report,
}

impl<T: Scalar> Lu<'_, T> {
    /// LAPACK's form: U on and above the diagonal, and L without its unit diagonal below.
    pub fn factors(&self) -> ArrayView2<'_, T> {
        self.factors.view()
    }

    /// Row `i` was exchanged with row `pivots[i]`, for each `i` in turn: LAPACK's `ipiv`, from 0.
    pub fn pivots(&self) -> &[usize] {
        &self.pivots
    }

    /// Row `i` of LU is row `permutation[i]` of A.
    pub fn permutation(&self) -> Vec<usize> {
        let mut rows: Vec<usize> = (0..self.factors.nrows()).collect();
        self.pivots.iter().enumerate().for_each(|(row, &other)| rows.swap(row, other));
        rows
    }

    /// A copy of L, which is m×min(m, n).
    pub fn l(&self) -> Array2<T> {
        Array2::from_shape_fn((self.factors.nrows(), self.pivots.len()), |(i, j)| match i.cmp(&j) {
            std::cmp::Ordering::Less => T::zero(),
            std::cmp::Ordering::Equal => T::one(),
            std::cmp::Ordering::Greater => self.factors[[i, j]],
        })
    }

    /// A copy of U, which is min(m, n)×n.
    pub fn u(&self) -> Array2<T> {
        let shape = (self.pivots.len(), self.factors.ncols());
        Array2::from_shape_fn(shape, |(i, j)| if i <= j { self.factors[[i, j]] } else { T::zero() })
    }

    /// The report of the factorization.
    pub fn report(&self) -> &Report {
        &self.report
    }

    /// Solves AX = B for a vector or a matrix B, on the runtime that factored A.
    ///
    /// # Errors
    ///
    /// [`Error::ShapeMismatch`], [`Error::OutOfMemory`], or a failure of the runtime.
    pub fn solve<D: Dimension>(&self, b: &ArrayRef<T, D>) -> Result<Array<T, D>> {
        self.check_right_hand_side(b.shape())?;
        let mut x = self.runtime.copy_of(b)?;
        self.solve_in_place(&mut x)?;
        Ok(x)
    }

    /// As [`solve`](Self::solve), but overwrites B with X.
    pub fn solve_in_place<D: Dimension>(&self, b: &mut ArrayRef<T, D>) -> Result<Report> {
        self.check_right_hand_side(b.shape())?;
        let (mut b, pivots) = (as_matrix_mut(b), distances(&self.pivots));
        let (n, sides) = b.dim();
        let call = Invocation {
            routine: "lu_solve",
            element: T::ELEMENT,
            sizes: &[("n", n), ("nrhs", sides)],
            multiply_adds: n as f64 * n as f64 * sides as f64,
            started: Instant::now(),
        };
        self.runtime.run(call, |graph| {
            hybla_dense::lu_solve(
                graph,
                Block::of(&self.factors),
                Block::of(&pivots),
                Block::of_mut(&mut b),
            )
        })
    }

    fn check_right_hand_side(&self, b: &[usize]) -> Result<()> {
        let fits = self.factors.is_square()
            && matches!(b, [rows] | [rows, _] if *rows == self.factors.nrows());
        let requirement = "A must be n×n, and B a vector or a matrix with n rows";
        require_shapes(fits, "solve", requirement, &[("A", self.factors.shape()), ("B", b)])
    }
}
