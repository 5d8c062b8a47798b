//! The public routines: their arguments' rules, and the factor objects.

use std::fmt;

use hybla::ndarray::Array2;
use hybla::{Diagonal, Report, Scalar, Triangle};
use hybla_tile::Block;

use crate::algorithms;
use crate::collective::{Checked, Trouble};
use crate::matrix::zeros;
use crate::view::Spread;
use crate::{Error, Grid, Matrix, Result, View};

/// C ← αAB + βC, by SUMMA. Pass `&a`, `a.t()` or `a.adjoint()`. The report is this rank's.
///
/// ```
/// # use hybla_mpi::{Grid, Layout, Matrix, mpi};
/// # let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
/// let grid = Grid::new(&universe.world())?;
/// let a = Matrix::from_fn(&grid, Layout::new((100, 30), (16, 8)), |_, _| 1.0)?;
/// let mut c = Matrix::zeros(&grid, Layout::new((100, 100), (16, 16)))?;
/// hybla_mpi::gemm(1.0, &a, a.t(), 0.0, &mut c)?;
/// assert!(c.local().iter().all(|&entry| entry == 30.0));
/// # Ok::<(), hybla_mpi::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::InvalidArguments`] unless the three are on one grid, and any two dimensions that meet have
/// the same length and block size. Their origins may differ. Or [`Error::RankFailed`].
pub fn gemm<'a, T: Scalar>(
    alpha: T,
    a: impl Into<View<'a, T>>,
    b: impl Into<View<'a, T>>,
    beta: T,
    c: &mut Matrix<'_, T>,
) -> Result<Report> {
    let (a, b, grid) = (a.into(), b.into(), c.grid());
    let on_grid = on_one_grid(grid, &[a.grid, b.grid]);
    let (a, b, c) = (a.spread, b.spread, c.spread_mut());
    let [alpha, beta] = [alpha, beta].map(T::to_coefficient);
    let call = format!("gemm({alpha:?}, {a}, {b}, {beta:?}, {c})");
    let meeting = [(a.rows, c.rows), (a.cols, b.rows), (b.cols, c.cols)];
    let fits = Trouble::unless(
        meeting.iter().all(|(x, y)| (x.len, x.block) == (y.len, y.block)),
        || {
            format!(
                "A must be m×k, B k×n and C m×n, with one block size for each of m, n and k, in {call}"
            )
        },
    );
    grid.world.begin(&call, on_grid.and(fits))?;
    algorithms::gemm::run(grid, alpha, a, b, beta, c)
}

/// Overwrites an m×n matrix with the factors of PA = LU, choosing pivots as LAPACK's `getrf` does.
///
/// ```
/// # use hybla_mpi::{Grid, Layout, Matrix, mpi};
/// # let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
/// let grid = Grid::new(&universe.world())?;
/// let reversal = |i, j| f64::from(i + j == 2);
/// let mut a = Matrix::from_fn(&grid, Layout::new((3, 3), (1, 1)), reversal)?;
/// assert_eq!(hybla_mpi::lu_factor(&mut a)?.pivots(), [2, 1, 2]);
/// # Ok::<(), hybla_mpi::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::Singular`], [`Error::InvalidArguments`] unless the blocks are square, or [`Error::RankFailed`].
pub fn lu_factor<'a, T: Scalar>(a: &'a mut Matrix<'_, T>) -> Result<Lu<'a, T>> {
    let (grid, a) = (a.grid(), a.spread_mut());
    let distances = has_square_blocks(a).and_then(|()| zeros([a.rows.len.min(a.cols.len), 1]));
    let mut distances: Array2<u64> = grid.world.begin(&format!("lu_factor({a})"), distances)?;
    let report = algorithms::lu::run(grid, a, Block::of_mut(&mut distances))?;
    let pivots =
        distances.iter().enumerate().map(|(row, &distance)| row + distance as usize).collect();
    if let Some(index) = first_on_diagonal(grid, a, T::is_zero) {
        return Err(Error::Singular { index, pivots });
    }
    Ok(Lu { factors: View::new(grid, Spread { local: a.local.read_only(), ..a }), pivots, report })
}

/// Overwrites one triangle of a Hermitian positive definite matrix with L or U of A = LLᴴ = UᴴU. The
/// other triangle is neither read nor written.
///
/// ```
/// # use hybla_mpi::{Grid, Layout, Matrix, mpi};
/// # let (universe, _) = mpi::initialize_with_threading(mpi::Threading::Funneled).unwrap();
/// let grid = Grid::new(&universe.world())?;
/// let mut a = Matrix::from_fn(&grid, Layout::new((9, 9), (2, 2)), |i, j| 4.0 * f64::from(i == j))?;
/// let mut x = Matrix::from_fn(&grid, Layout::new((9, 1), (2, 1)), |_, _| 2.0)?;
/// hybla_mpi::cholesky(&mut a, hybla::Triangle::Lower)?.solve(&mut x)?;
/// assert!(x.local().iter().all(|&entry| entry == 0.5));
/// # Ok::<(), hybla_mpi::Error>(())
/// ```
///
/// # Errors
///
/// [`Error::NotPositiveDefinite`], [`Error::InvalidArguments`] unless the matrix and its blocks are
/// square, or [`Error::RankFailed`].
pub fn cholesky<'a, T: Scalar>(
    a: &'a mut Matrix<'_, T>,
    triangle: Triangle,
) -> Result<Cholesky<'a, T>> {
    let (grid, a) = (a.grid(), a.spread_mut());
    grid.world
        .begin(&format!("cholesky({a}, {triangle:?})"), is_square(a).and(has_square_blocks(a)))?;
    // UᴴU = A, transposed, is the lower factorization of the transposed view.
    let report =
        algorithms::cholesky::run(grid, if triangle == Triangle::Lower { a } else { a.t() })?;
    let is_positive = |pivot: &T| pivot.to_coefficient().re > 0.0;
    if let Some(index) = first_on_diagonal(grid, a, |pivot| !is_positive(pivot)) {
        return Err(Error::NotPositiveDefinite { index });
    }
    let factor = Spread { local: a.local.read_only(), ..a };
    let l = if triangle == Triangle::Lower { factor } else { factor.h() };
    Ok(Cholesky { l: View::new(grid, l), report })
}

/// The factors PA = LU, which it borrows from the matrix that was factored.
pub struct Lu<'a, T> {
    factors: View<'a, T>,
    pivots: Vec<usize>,
    report: Report,
}

impl<T: Scalar> Lu<'_, T> {
    /// Overwrites B with A⁻¹B.
    ///
    /// # Errors
    ///
    /// [`Error::InvalidArguments`] unless A is square, and B is on its grid with its rows and their
    /// block size. Or [`Error::RankFailed`].
    pub fn solve(&self, b: &mut Matrix<'_, T>) -> Result<()> {
        let (View { grid, spread: a, .. }, b) =
            (self.factors, sides_for("an LU", self.factors, b)?);
        algorithms::permute::run(grid, b, &self.pivots)?;
        algorithms::substitute::run(grid, a, Triangle::Lower, Diagonal::Unit, b)?;
        algorithms::substitute::run(grid, a, Triangle::Upper, Diagonal::NonUnit, b)
    }

    /// Row `i` was exchanged with row `pivots[i]`, for each `i` in turn. Every rank has them all.
    pub fn pivots(&self) -> &[usize] {
        &self.pivots
    }

    /// What this rank did for the factorization.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

/// A Cholesky factor, which it borrows from the matrix that was factored.
pub struct Cholesky<'a, T> {
    l: View<'a, T>,
    report: Report,
}

impl<T: Scalar> Cholesky<'_, T> {
    /// Overwrites B with A⁻¹B.
    ///
    /// # Errors
    ///
    /// As [`Lu::solve`].
    pub fn solve(&self, b: &mut Matrix<'_, T>) -> Result<()> {
        let (View { grid, spread: l, .. }, b) = (self.l, sides_for("a Cholesky", self.l, b)?);
        algorithms::substitute::run(grid, l, Triangle::Lower, Diagonal::NonUnit, b)?;
        algorithms::substitute::run(grid, l.h(), Triangle::Upper, Diagonal::NonUnit, b)
    }

    /// What this rank did for the factorization.
    pub fn report(&self) -> &Report {
        &self.report
    }
}

impl<T> fmt::Debug for Lu<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Lu{}", self.factors.spread)
    }
}

impl<T> fmt::Debug for Cholesky<'_, T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Cholesky{}", self.l.spread)
    }
}

fn sides_for<'b, T: Scalar>(
    kind: &str,
    factors: View<T>,
    b: &'b mut Matrix<'_, T>,
) -> Result<Spread<'b>> {
    let on_grid = on_one_grid(factors.grid, &[b.grid()]);
    let (a, b) = (factors.spread, b.spread_mut());
    let fits = Trouble::unless((a.rows.len, a.rows.block) == (b.rows.len, b.rows.block), || {
        format!("B must have the rows of A, in the same blocks, but A is {a} and B is {b}")
    });
    let checked = on_grid.and(is_square(a)).and(fits);
    factors.grid.world.begin(&format!("{kind} solve with {a} for {b}"), checked).map(|()| b)
}

fn first_on_diagonal<T: Scalar>(
    grid: &Grid,
    a: Spread,
    is_wanted: impl Fn(&T) -> bool,
) -> Option<usize> {
    let none = a.rows.len;
    Some(grid.world.least(a.find_on_diagonal(is_wanted).unwrap_or(none)))
        .filter(|&index| index < none)
}

fn on_one_grid(grid: &Grid, others: &[&Grid]) -> Checked<()> {
    Trouble::unless(others.iter().all(|&other| std::ptr::eq(grid, other)), || {
        "the matrices are on different grids".into()
    })
}

fn is_square(a: Spread) -> Checked<()> {
    Trouble::unless(a.rows.len == a.cols.len, || format!("A must be square, but is {a}"))
}

fn has_square_blocks(a: Spread) -> Checked<()> {
    Trouble::unless(a.rows.block == a.cols.block, || {
        format!("A's blocks must be square, but it is {a}")
    })
}
