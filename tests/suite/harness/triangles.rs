//! Matrices of which only one triangle counts.

use hybla::Triangle;
use hybla::num_complex::Complex64;

use super::{Matrix, complex, random};

pub const TRIANGLES: [Triangle; 2] = [Triangle::Lower, Triangle::Upper];
pub const NAN: Complex64 = complex(f64::NAN, f64::NAN);

/// What a stored triangle stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    Symmetric,
    Hermitian,
    Triangular,
    UnitTriangular,
}

#[derive(Clone, Copy, Debug)]
pub struct Half(pub Triangle, pub Meaning);

impl Half {
    pub fn stores(self, (i, j): (usize, usize)) -> bool {
        if self.0 == Triangle::Lower { i >= j } else { i <= j }
    }

    /// With NaN in everything that must not be read.
    pub fn poisoned(self, matrix: &Matrix) -> Matrix {
        Matrix::from_shape_fn(matrix.dim(), |at| match self.1 {
            _ if !self.stores(at) => NAN,
            Meaning::UnitTriangular if at.0 == at.1 => NAN,
            Meaning::Hermitian if at.0 == at.1 => complex(matrix[at].re, f64::NAN),
            _ => matrix[at],
        })
    }

    /// For an output. Arithmetic on NaN leaves NaN, so every other ignored entry is finite.
    pub fn guarded(self, matrix: &Matrix) -> Matrix {
        let mut guarded = self.poisoned(matrix);
        for ((i, j), entry) in guarded.indexed_iter_mut() {
            if !self.stores((i, j)) && (i + j) % 2 == 0 {
                *entry = complex(55.5, -44.25);
            }
        }
        guarded
    }

    /// The whole matrix that the triangle stands for.
    pub fn completed(self, matrix: &Matrix) -> Matrix {
        Matrix::from_shape_fn(matrix.dim(), |(i, j)| match self.1 {
            Meaning::UnitTriangular if i == j => Complex64::ONE,
            Meaning::Hermitian if i == j => matrix[[i, j]].re.into(),
            _ if self.stores((i, j)) => matrix[[i, j]],
            Meaning::Symmetric => matrix[[j, i]],
            Meaning::Hermitian => matrix[[j, i]].conj(),
            Meaning::Triangular | Meaning::UnitTriangular => Complex64::ZERO,
        })
    }

    pub fn rest_is_unchanged(self, old: &Matrix, new: &Matrix) -> bool {
        old.indexed_iter().all(|(at, &old)| self.stores(at) || is_same(old, new[at]))
    }
}

/// Unlike `==`, it takes NaN to equal NaN.
pub fn is_unchanged(old: &Matrix, new: &Matrix) -> bool {
    old.dim() == new.dim() && old.iter().zip(new).all(|(&old, &new)| is_same(old, new))
}

fn is_same(x: Complex64, y: Complex64) -> bool {
    [(x.re, y.re), (x.im, y.im)].iter().all(|(x, y)| x == y || (x.is_nan() && y.is_nan()))
}

/// Either triangle is well conditioned, also with a unit diagonal or as half of a Hermitian matrix.
pub fn well_conditioned(order: usize, seed: u64) -> Matrix {
    let mut matrix = random((order, order), seed);
    let diagonal = matrix.diag().mapv(|entry| entry + 4.0);
    matrix.mapv_inplace(|entry| entry / (order as f64).sqrt());
    matrix.diag_mut().assign(&diagonal);
    matrix
}

pub fn positive_definite(order: usize, seed: u64) -> Matrix {
    Half(Triangle::Lower, Meaning::Hermitian).completed(&well_conditioned(order, seed))
}
