//! A matrix as it was read, before the caller picks a form and an element type.

use std::any::Any;
use std::path::PathBuf;

use ndarray::Array2;
use num_complex::Complex64;

use crate::storage::Storage;
use crate::{Coordinates, Element, Error, ErrorKind, Symmetry, Triplet};

/// The contents of a matrix file. Every value in it is finite.
#[derive(Clone, Debug)]
pub struct MatrixFile {
    pub(crate) path: PathBuf,
    pub(crate) shape: (usize, usize),
    pub(crate) is_vector: bool,
    pub(crate) symmetry: Symmetry,
    pub(crate) entries: Entries,
}

#[derive(Clone, Debug)]
pub(crate) enum Entries {
    Real(Storage<f64>),
    Complex(Storage<Complex64>),
}

impl MatrixFile {
    /// A matrix whose format declares no symmetry.
    pub(crate) fn general(shape: (usize, usize), entries: Entries) -> Self {
        Self { path: PathBuf::new(), shape, is_vector: false, symmetry: Symmetry::General, entries }
    }

    /// Turns a matrix of one row into a vector, and leaves any other as it is.
    #[must_use]
    pub fn row_as_vector(mut self) -> Self {
        if let (1, length) = self.shape {
            match &mut self.entries {
                Entries::Real(storage) => storage.transpose(),
                Entries::Complex(storage) => storage.transpose(),
            }
            (self.shape, self.is_vector) = ((length, 1), true);
        }
        self
    }

    /// Rows and columns.
    pub fn shape(&self) -> (usize, usize) {
        self.shape
    }

    /// Whether the file held a one-dimensional array, which is read as one column, or a table of
    /// one column.
    pub fn is_vector(&self) -> bool {
        self.is_vector
    }

    /// Whether the file declares complex values.
    pub fn is_complex(&self) -> bool {
        matches!(self.entries, Entries::Complex(_))
    }

    /// Whether the file lists entries with their indices, as opposed to being dense.
    pub fn is_coordinate(&self) -> bool {
        matches!(
            self.entries,
            Entries::Real(Storage::Coordinate(_)) | Entries::Complex(Storage::Coordinate(_))
        )
    }

    /// The symmetry the file declares.
    pub fn symmetry(&self) -> Symmetry {
        self.symmetry
    }

    /// The whole matrix, with duplicates summed and the symmetry mirrored.
    ///
    /// It is row-major for a table or a C-order NumPy array, and column-major otherwise. A dense file asked
    /// for in its own element type is not copied.
    ///
    /// # Errors
    ///
    /// If the matrix does not fit in memory, a sum of duplicates overflows, or `T` is real and
    /// the file complex.
    pub fn into_dense<T: Element>(self) -> Result<Array2<T>, Error> {
        self.entries
            .into_storage()
            .and_then(|storage| storage.into_dense(self.shape, self.symmetry))
            .map_err(|kind| Error::in_file(kind, &self.path))
    }

    /// The stored entries: only the lower triangle, unless the symmetry is general.
    ///
    /// A coordinate file keeps its order, its explicit zeros and its duplicates, which stand for
    /// their sum. A dense file gives its nonzeros.
    ///
    /// # Errors
    ///
    /// If the entries do not fit in memory, or `T` is real and the file complex.
    pub fn into_triplets<T: Element>(self) -> Result<Vec<Triplet<T>>, Error> {
        self.entries
            .into_storage()
            .and_then(|storage| storage.into_triplets(self.symmetry))
            .map_err(|kind| Error::in_file(kind, &self.path))
    }

    /// As [`into_triplets`](Self::into_triplets), but with both triangles and in three lists.
    ///
    /// # Errors
    ///
    /// If the entries do not fit in memory, or `T` is real and the file complex.
    pub fn into_coordinates<T: Element>(self) -> Result<Coordinates<T>, Error> {
        let (path, symmetry) = (self.path.clone(), self.symmetry);
        Coordinates::mirrored(&self.into_triplets()?, symmetry)
            .map_err(|kind| Error::in_file(kind, &path))
    }
}

impl Entries {
    fn into_storage<T: Element>(self) -> Result<Storage<T>, ErrorKind> {
        let storage: Box<dyn Any> = match self {
            Self::Real(storage) if T::IS_COMPLEX => Box::new(storage.into_complex()?),
            Self::Real(storage) => Box::new(storage),
            Self::Complex(storage) => Box::new(storage),
        };
        // `Element` is sealed, so the types can differ in only one way.
        storage.downcast().map(|storage| *storage).map_err(|_| ErrorKind::ComplexAsReal)
    }
}
