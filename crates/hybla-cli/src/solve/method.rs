//! Chooses a factorization, and solves with it.

use std::path::Path;
use std::time::Instant;

use hybla::ndarray::Array2;
use hybla::{Report, Scalar, Symmetry, Triangle};

use super::least_squares;
use super::refine::{mapped, refine};
use crate::failure::{Failure, Result};
use crate::symmetry;

#[derive(Clone, Copy, clap::ValueEnum)]
pub enum Method {
    /// Choose from the matrix
    Auto,
    /// LU with partial pivoting
    Lu,
    /// Cholesky, for a Hermitian positive definite matrix
    Cholesky,
    /// LDLᵀ, for a symmetric or Hermitian matrix that may be indefinite
    Ldlt,
    /// Householder QR; least squares for a tall matrix, the shortest solution for a wide one
    Qr,
}

pub struct Solution<T> {
    pub x: Array2<T>,
    pub method: &'static str,
    pub steps: Vec<(&'static str, Report)>,
    /// The estimate of A's reciprocal condition number.
    pub rcond: f64,
    /// For a square A, the largest |b − Ax|ᵢ / (|A||x| + |b|)ᵢ after refinement.
    pub componentwise_error: Option<f64>,
    /// How many eigenvalues are positive, negative and zero, if the factorization tells.
    pub inertia: Option<[usize; 3]>,
    /// That of a rectangular A whose QR showed a lack of it.
    pub rank: Option<usize>,
    /// The time of a Cholesky factorization that found A not positive definite.
    pub abandoned_seconds: Option<f64>,
}

impl<T: Scalar> Solution<T> {
    pub fn new(
        method: &'static str,
        x: Array2<T>,
        steps: Vec<(&'static str, Report)>,
        rcond: T::Real,
    ) -> Self {
        let rcond = T::from_real(rcond).to_coefficient().re;
        Self {
            x,
            method,
            steps,
            rcond,
            componentwise_error: None,
            inertia: None,
            rank: None,
            abandoned_seconds: None,
        }
    }
}

/// The factor objects have these methods in common, but no trait.
macro_rules! solve_with {
    ($method:literal, $factors:expr, $a:expr, $b:expr) => {{
        let (factors, mut x) = ($factors, mapped($b, |entry| entry)?);
        let solved = factors.solve_in_place(&mut x)?;
        let steps = vec![("factor", factors.report().clone()), ("solve", solved)];
        let error = refine([$a, $b], &mut x, |side| factors.solve_in_place(side).map(drop))?;
        let solution = Solution::new($method, x, steps, factors.rcond()?);
        Solution { componentwise_error: Some(error), ..solution }
    }};
}

impl Method {
    pub fn check_shape(self, path: &Path, (rows, cols): (usize, usize)) -> Result {
        let name = match self {
            Self::Lu if rows != cols => "LU",
            Self::Cholesky if rows != cols => "Cholesky",
            Self::Ldlt if rows != cols => "LDLᵀ",
            _ => return Ok(()),
        };
        Err(Failure::BadInput(format!(
            "{}: {name} needs a square matrix, but this one is {rows}x{cols}; use --method qr",
            path.display()
        )))
    }

    /// A's shape must have passed [`check_shape`](Self::check_shape). `path` is for messages.
    pub fn solve<T: Scalar>(
        self,
        path: &Path,
        a: &Array2<T>,
        b: &Array2<T>,
    ) -> Result<Solution<T>> {
        match self {
            _ if !a.is_square() => least_squares::solve(self, a, b),
            Self::Auto if has_positive_diagonal(a) && asymmetry(a, T::conj).is_none() => {
                Ok(by_cholesky_or_lu(a, b)?)
            }
            Self::Auto | Self::Lu => Ok(by_lu(a, b)?),
            // The library reads one triangle, and refinement makes up only for rounding.
            Self::Cholesky => match asymmetry(a, T::conj).map(|(row, col)| (row + 1, col + 1)) {
                None => Ok(by_cholesky(a, b)?),
                Some((row, col)) => Err(Failure::BadInput(format!(
                    "{}: Cholesky needs a Hermitian matrix, but entry ({row}, {col}) is not the \
                     conjugate of entry ({col}, {row})",
                    path.display()
                ))),
            },
            Self::Ldlt => match asymmetry(a, T::conj).map(|(row, col)| (row + 1, col + 1)) {
                None => Ok(by_ldlt(a, b, Symmetry::Hermitian)?),
                _ if asymmetry(a, |entry| entry).is_none() => {
                    Ok(by_ldlt(a, b, Symmetry::Symmetric)?)
                }
                Some((row, col)) => Err(Failure::BadInput(format!(
                    "{}: LDLᵀ needs a symmetric or Hermitian matrix, but this one is not symmetric, \
                     and entry ({row}, {col}) is not the conjugate of entry ({col}, {row})",
                    path.display()
                ))),
            },
            Self::Qr => Ok(solve_with!("qr", hybla::qr(a)?, a, b)),
        }
    }
}

fn by_lu<T: Scalar>(a: &Array2<T>, b: &Array2<T>) -> hybla::Result<Solution<T>> {
    Ok(solve_with!("lu", hybla::lu_factor(a)?, a, b))
}

fn by_cholesky<T: Scalar>(a: &Array2<T>, b: &Array2<T>) -> hybla::Result<Solution<T>> {
    let solution = solve_with!("cholesky", hybla::cholesky(a, Triangle::Lower)?, a, b);
    Ok(Solution { inertia: Some([a.nrows(), 0, 0]), ..solution })
}

fn by_ldlt<T: Scalar>(
    a: &Array2<T>,
    b: &Array2<T>,
    symmetry: Symmetry,
) -> hybla::Result<Solution<T>> {
    let ldl = hybla::ldl(a, Triangle::Lower, symmetry)?;
    Ok(Solution { inertia: ldl.inertia(), ..solve_with!("ldlt", &ldl, a, b) })
}

fn by_cholesky_or_lu<T: Scalar>(a: &Array2<T>, b: &Array2<T>) -> hybla::Result<Solution<T>> {
    let started = Instant::now();
    match by_cholesky(a, b) {
        Err(hybla::Error::NotPositiveDefinite { .. }) => {
            let abandoned_seconds = Some(started.elapsed().as_secs_f64());
            Ok(Solution { abandoned_seconds, ..by_lu(a, b)? })
        }
        outcome => outcome,
    }
}

fn has_positive_diagonal<T: Scalar>(a: &Array2<T>) -> bool {
    a.diag().iter().all(|entry| entry.to_coefficient().re > 0.0)
}

/// An entry that differs from the `image` of the one opposite by more than rounding. That is
/// relative to the two diagonal entries, which bound it in a definite matrix.
fn asymmetry<T: Scalar>(a: &Array2<T>, image: impl Fn(T) -> T) -> Option<(usize, usize)> {
    symmetry::find_asymmetry(a, image, &a.diag().mapv(symmetry::size))
}
