//! What must hold for any bytes given to the file readers.

use std::io::Write;

use hybla_io::{
    Error, ErrorKind, MatrixFile, Role, Selection, Symmetry, Triplet, read_matrix, read_selected,
    write_matrix_file,
};
use num_complex::Complex64;
use tempfile::NamedTempFile;

/// A few bytes can describe a valid sparse matrix whose dense form would pass the memory cap.
const MAX_DENSE_ENTRIES: u64 = 1 << 10;

/// Everything that a reader tells about a file.
#[derive(Debug, PartialEq)]
pub struct Contents {
    shape: (usize, usize),
    symmetry: Symmetry,
    is_complex: bool,
    triplets: Vec<Triplet<Complex64>>,
}

impl Contents {
    pub fn of(file: &MatrixFile) -> Self {
        // For real values the two mean the same, and the writer uses the word that all readers take.
        let is_both = file.symmetry() == Symmetry::Hermitian && !file.is_complex();
        Self {
            shape: file.shape(),
            symmetry: if is_both { Symmetry::Symmetric } else { file.symmetry() },
            is_complex: file.is_complex(),
            triplets: file.clone().into_triplets().unwrap(),
        }
    }
}

/// Reads `bytes` as a file, and panics unless that gives a sound matrix or a one-line error.
pub fn check(bytes: &[u8]) -> Option<Contents> {
    check_as(bytes, Role::Any)
}

/// As [`check`], for a matrix that has this role.
pub fn check_as(bytes: &[u8], role: Role) -> Option<Contents> {
    let file = read(bytes, role)?;
    let contents = Contents::of(&file);
    check_entries(&contents);
    if file.is_coordinate() {
        assert_eq!(Contents::of(&rewritten(&file, ".mtx")), contents);
    }
    let (rows, columns) = contents.shape;
    if rows as u64 * columns as u64 <= MAX_DENSE_ENTRIES {
        check_dense(&file);
    }
    Some(contents)
}

/// The matrix in `bytes`, or `None` after checking that the refusal is fit to print.
pub fn read(bytes: &[u8], role: Role) -> Option<MatrixFile> {
    let mut input = NamedTempFile::new().unwrap();
    input.write_all(bytes).unwrap();
    read_selected(input.path(), Selection { name: None, role }).inspect_err(check_message).ok()
}

fn check_message(error: &Error) {
    let message = error.kind().to_string();
    let lists_names = matches!(error.kind(), ErrorKind::SeveralMatrices { .. });
    let longest = if lists_names { 20 * 600 } else { 600 };
    assert!(
        message.chars().count() < longest && !message.contains(char::is_control),
        "{message:?}"
    );
}

fn check_entries(contents: &Contents) {
    let (rows, columns) = contents.shape;
    let is_general = contents.symmetry == Symmetry::General;
    assert!(is_general || rows == columns);
    for &Triplet { row, column, value } in &contents.triplets {
        assert!(row < rows && column < columns && (is_general || row >= column));
        assert!(value.is_finite() && (contents.is_complex || value.im == 0.0));
    }
}

fn check_dense(file: &MatrixFile) {
    let matrix = match file.clone().into_dense::<Complex64>() {
        Ok(matrix) => matrix,
        Err(error) => return assert!(matches!(error.kind(), ErrorKind::Overflow { .. })),
    };
    assert_eq!(matrix.dim(), file.shape());
    for ((row, column), &value) in matrix.indexed_iter() {
        match file.symmetry() {
            Symmetry::Symmetric => assert_eq!(matrix[(column, row)], value),
            Symmetry::SkewSymmetric => assert_eq!(matrix[(column, row)], -value),
            Symmetry::Hermitian => assert_eq!(matrix[(column, row)], value.conj()),
            _ => {}
        }
    }
    let tables = if matrix.is_empty() { &[][..] } else { &[".csv", ".txt"] };
    for extension in [".mtx", ".npy"].iter().chain(tables) {
        assert_eq!(rewritten(file, extension).into_dense::<Complex64>().unwrap(), matrix);
    }
}

fn rewritten(file: &MatrixFile, extension: &str) -> MatrixFile {
    let output = NamedTempFile::with_suffix(extension).unwrap();
    write_matrix_file(output.path(), file.clone()).unwrap();
    read_matrix(output.path()).unwrap()
}
