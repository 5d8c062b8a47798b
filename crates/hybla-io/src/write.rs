//! Writes a matrix in the format that its file's name asks for.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use ndarray::{ArrayView, ArrayView2, Axis, Dimension};
use num_complex::Complex64;

use crate::replacement::Replacement;
use crate::storage::check_finite;
use crate::{Element, Error, ErrorKind, MatrixFile, matrix_market, npy, table};

/// Writes a vector or a matrix to full precision. The extension picks the format: `.mtx` for a
/// Matrix Market array, `.npy`, or `.csv` or `.txt` for a table with commas or blanks.
///
/// The data goes to a temporary file in the same folder, which is then renamed to `path`.
///
/// # Errors
///
/// If [`check_output_path`] would fail, the view has neither one nor two dimensions, a value is
/// not finite, or writing fails. A file already at `path` is then left as it was.
pub fn write_matrix<T: Element, D: Dimension>(
    path: impl AsRef<Path>,
    view: ArrayView<'_, T, D>,
) -> Result<(), Error> {
    draft_matrix(path.as_ref(), view)?.finish()
}

/// As [`write_matrix`] but for the renaming, so that several files can change together.
///
/// # Errors
///
/// As for [`write_matrix`].
pub fn draft_matrix<T: Element, D: Dimension>(
    path: &Path,
    view: ArrayView<'_, T, D>,
) -> Result<Draft, Error> {
    let filled = Output::create(path).and_then(|output| output.write(view));
    Ok(Draft { filled: filled.map_err(|kind| Error::in_file(kind, path))?, path: path.to_owned() })
}

/// A whole file under a temporary name. Dropping it removes it.
#[must_use]
pub struct Draft {
    filled: Replacement,
    path: PathBuf,
}

impl Draft {
    /// Gives it its name.
    ///
    /// # Errors
    ///
    /// If renaming fails.
    pub fn finish(self) -> Result<(), Error> {
        self.filled.finish().map_err(|kind| Error::in_file(kind, &self.path))
    }
}

/// Writes what was read, as [`write_matrix`] does, except that a coordinate file stays one in
/// `.mtx`, with its symmetry, its explicit zeros and its duplicates.
///
/// # Errors
///
/// As for [`write_matrix`], and for [`MatrixFile::into_dense`] if the output is dense.
pub fn write_matrix_file(path: impl AsRef<Path>, file: MatrixFile) -> Result<(), Error> {
    if file.is_complex() {
        write_file_as::<Complex64>(path.as_ref(), file)
    } else {
        write_file_as::<f64>(path.as_ref(), file)
    }
}

fn write_file_as<T: Element>(path: &Path, file: MatrixFile) -> Result<(), Error> {
    let failed = |kind| Error::in_file(kind, path);
    let output = Output::create(path).map_err(failed)?;
    let written = if file.is_coordinate() && output.format == Format::MatrixMarket {
        let (shape, symmetry) = (file.shape(), file.symmetry());
        let triplets = file.into_triplets::<T>()?;
        output
            .replacement
            .fill(|output| matrix_market::write_coordinate(output, shape, symmetry, &triplets))
    } else if file.is_vector() {
        output.write(file.into_dense::<T>()?.column(0))
    } else {
        output.write(file.into_dense::<T>()?.view())
    };
    written.and_then(Replacement::finish).map_err(failed)
}

/// Writes the table of a `.txt` file to a stream, or nothing if the matrix has no entries.
///
/// # Errors
///
/// If writing fails.
pub fn print_matrix<T: Element>(
    output: &mut impl Write,
    matrix: ArrayView2<'_, T>,
) -> io::Result<()> {
    table::write(output, matrix, ' ')
}

/// Tells before a long computation whether [`write_matrix`] can write to `path`. It leaves
/// nothing behind.
///
/// # Errors
///
/// If the extension is none of those four, or as [`check_writable`](crate::check_writable).
pub fn check_output_path(path: impl AsRef<Path>) -> Result<(), Error> {
    let path = path.as_ref();
    Output::create(path).map(drop).map_err(|kind| Error::in_file(kind, path))
}

#[derive(Clone, Copy, PartialEq)]
enum Format {
    MatrixMarket,
    Npy,
    Table { separator: char },
}

struct Output {
    format: Format,
    replacement: Replacement,
}

impl Output {
    fn create(path: &Path) -> Result<Self, ErrorKind> {
        // `Path::extension` looks past a final slash, which names a folder.
        let format = match path.to_string_lossy().to_ascii_lowercase().rsplit_once('.') {
            Some((_, "mtx")) => Format::MatrixMarket,
            Some((_, "npy")) => Format::Npy,
            Some((_, "csv")) => Format::Table { separator: ',' },
            Some((_, "txt")) => Format::Table { separator: ' ' },
            _ => return Err(ErrorKind::OutputExtension),
        };
        Ok(Self { format, replacement: Replacement::of(path)? })
    }

    fn write<T: Element, D: Dimension>(
        self,
        view: ArrayView<'_, T, D>,
    ) -> Result<Replacement, ErrorKind> {
        let matrix = as_matrix(view.view())?;
        // What is written must be readable again.
        check_finite(matrix)?;
        if matrix.is_empty() && matches!(self.format, Format::Table { .. }) {
            return Err(ErrorKind::EmptyTable);
        }
        self.replacement.fill(|output| match self.format {
            Format::MatrixMarket => matrix_market::write_array(output, matrix),
            Format::Npy => npy::write(output, matrix, view.shape()),
            Format::Table { separator } => table::write(output, matrix, separator),
        })
    }
}

fn as_matrix<T, D: Dimension>(view: ArrayView<'_, T, D>) -> Result<ArrayView2<'_, T>, ErrorKind> {
    let rank = view.ndim();
    let mut view = view.into_dyn();
    if rank == 1 {
        view.insert_axis_inplace(Axis(1));
    }
    view.into_dimensionality().map_err(|_| ErrorKind::Rank(rank))
}
