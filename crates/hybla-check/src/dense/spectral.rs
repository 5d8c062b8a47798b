//! The catalogue's eigenproblems and SVDs, and the room for their results.

use hybla::Triangle::Lower;
use hybla::{EighOptions, Scalar};
use ndarray::{Array1, ArrayView2, ShapeBuilder};

use super::problem::{Operands, assign};
use super::routines::{Entry, FACTORIZATION, SQUARE_FACTORIZATION};
use super::{Case, Routine};
use crate::{RightVectors, SpectralErrors, clocked, epsilon};

/// What a spectral routine gives. Eigenvectors replace C, and singular vectors have their own room.
#[derive(Clone, Copy, PartialEq)]
pub enum Spectrum {
    Eigenvalues,
    Eigenpairs,
    SingularValues,
    Svd,
}

impl Spectrum {
    pub fn is_hermitian(self) -> bool {
        matches!(self, Self::Eigenvalues | Self::Eigenpairs)
    }

    pub fn has_vectors(self) -> bool {
        matches!(self, Self::Eigenpairs | Self::Svd)
    }

    /// The flops are those of LAPACK's one stage, with no deflation.
    fn routine(self) -> Routine {
        let (multiply_adds, new_matrices) = match self {
            Self::Eigenvalues => (2.0 / 3.0, 2.0),
            Self::Eigenpairs => (7.0 / 3.0, 4.0),
            Self::SingularValues => (4.0 / 3.0, 2.0),
            Self::Svd => (14.0 / 3.0, 9.0),
        };
        let mut routine = if self.is_hermitian() { SQUARE_FACTORIZATION } else { FACTORIZATION };
        (routine.multiply_adds, routine.new_matrices) = (multiply_adds, new_matrices);
        routine.spectrum = Some(self);
        routine
    }
}

impl Case {
    /// The shapes of U and Vᴴ, which are empty unless it is an SVD.
    pub(super) fn singular_shapes(&self) -> [(usize, usize); 2] {
        let (m, n) = (self.m, self.n);
        let is_svd = self.routine.spectrum == Some(Spectrum::Svd);
        if is_svd { [(m, m.min(n)), (m.min(n), n)] } else { [(0, 0); 2] }
    }

    /// The entries of the vectors that a call returns.
    pub fn vector_entries(&self) -> usize {
        match self.routine.spectrum {
            Some(Spectrum::Eigenpairs) => self.n * self.n,
            _ => self.singular_shapes().iter().map(|(rows, cols)| rows * cols).sum(),
        }
    }
}

pub(super) fn entries<T: Scalar>() -> [Entry<T>; 4] {
    [
        Spectrum::Eigenpairs.routine().entry(
            ("eigh", "Eigenvalues and eigenvectors of a Hermitian A"),
            |on, p| {
                let (found, seconds) = clocked(|| on.eigh(&p.a, Lower))?;
                assign(&mut p.c, &found.vectors);
                p.keep_values(&found.values);
                Ok((Some(found.report), seconds))
            },
            |[a, _, v], p| p.judge(|values| SpectralErrors::of_eigenpairs(a, None, values, v)),
        ),
        Spectrum::Eigenvalues.routine().entry(
            ("eigvalsh", "Eigenvalues of a Hermitian A"),
            |on, p| {
                let options = EighOptions::new().values_only();
                let (found, seconds) = clocked(|| on.eigh_with(&p.a, Lower, options))?;
                p.keep_values(&found.values);
                Ok((Some(found.report), seconds))
            },
            |[a, ..], p| p.judge(|values| SpectralErrors::of_eigenvalues(a, values)),
        ),
        Spectrum::Svd.routine().entry(
            ("svd", "The thin A = UΣVᴴ"),
            |on, p| {
                let (found, seconds) = clocked(|| on.svd(&p.a))?;
                assign(&mut p.u, &found.u);
                assign(&mut p.vt, &found.vh);
                p.keep_values(&found.values);
                Ok((Some(found.report), seconds))
            },
            |[a, ..], p| {
                p.judge(|values| SpectralErrors::of_svd(a, p.u.view(), values, p.right_vectors()))
            },
        ),
        Spectrum::SingularValues.routine().entry(
            ("svdvals", "Singular values"),
            |on, p| {
                let ((values, report), seconds) = clocked(|| on.svdvals_with_report(&p.a))?;
                p.keep_values(&values);
                Ok((Some(report), seconds))
            },
            |[a, ..], p| p.judge(|values| SpectralErrors::of_singular_values(a, values)),
        ),
    ]
}

impl<T: Scalar> Operands<T> {
    fn keep_values(&mut self, values: &Array1<T::Real>) {
        self.values = values.to_vec();
    }

    fn right_vectors(&self) -> RightVectors<'_, T> {
        if !self.holds_v {
            return RightVectors::Rows(self.vt.view());
        }
        let entries = self.vt.as_slice_memory_order().expect("it is contiguous");
        let v = ArrayView2::from_shape(self.vt.t().dim().f(), entries);
        RightVectors::Columns(v.expect("it has as many entries"))
    }

    fn judge(&self, check: impl FnOnce(&[f64]) -> SpectralErrors) -> f64 {
        let values = self.values.iter().map(|&value| T::from_real(value).to_coefficient().re);
        let longer = self.a.nrows().max(self.a.ncols());
        check(&Vec::from_iter(values)).worst() / (longer as f64 * epsilon::<T>())
    }
}
