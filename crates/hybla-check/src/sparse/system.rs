//! The systems to solve, and the check of a solution that depends on no solver.

use std::ffi::OsString;
use std::fmt::{self, Display};
use std::path::PathBuf;

use hybla::Scalar;
use hybla::num_complex::{Complex64, ComplexFloat};
use hybla_io::{Element, MatrixFile, Symmetry, Triplet};

use crate::Outcome;

pub trait Value: Scalar + ComplexFloat<Real = f64> + Element + From<f64> {}

impl Value for f64 {}
impl Value for Complex64 {}

pub fn is_complex<T: Value>() -> bool {
    size_of::<T>() > size_of::<f64>()
}

#[derive(Clone, Debug)]
pub enum Source {
    /// A cubic grid of this side, with 6 on the diagonal and -1 beside it.
    Laplacian(u32),
    /// The same with -1.3 below the diagonal and -0.7 above.
    Convection(u32),
    File(PathBuf),
}

impl Source {
    /// How a child process is told of it.
    pub fn arguments(&self) -> [OsString; 2] {
        match self {
            Self::Laplacian(side) => ["--laplacian".into(), side.to_string().into()],
            Self::Convection(side) => ["--convection".into(), side.to_string().into()],
            Self::File(path) => ["--file".into(), PathBuf::from(".").join(path).into()],
        }
    }
}

impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Laplacian(side) => write!(f, "{side}³ grid, Cholesky"),
            Self::Convection(side) => write!(f, "{side}³ grid, LU"),
            Self::File(path) => path.file_name().unwrap_or(path.as_os_str()).display().fmt(f),
        }
    }
}

pub struct Problem<T> {
    pub order: usize,
    /// Both triangles, by columns and then rows, with none twice. They number less than 2³¹.
    pub entries: Vec<Triplet<T>>,
    pub rhs: Vec<T>,
    norm: f64,
}

impl<T: Value> Problem<T> {
    pub fn laplacian(side: u32) -> Outcome<Self> {
        Self::grid(side as usize, -1.0, -1.0)
    }

    pub fn convection(side: u32) -> Outcome<Self> {
        Self::grid(side as usize, -1.3, -0.7)
    }

    fn grid(side: usize, below: f64, above: f64) -> Outcome<Self> {
        let mut entries = Vec::new();
        let mut add = |row, column, value: f64| {
            entries.push(Triplet { row, column, value: value.into() });
        };
        for point in 0..side.pow(3) {
            add(point, point, 6.0);
            for stride in [1, side, side * side] {
                if point / stride % side + 1 < side {
                    add(point + stride, point, below);
                    add(point, point + stride, above);
                }
            }
        }
        Self::new(side.pow(3), entries)
    }

    pub fn from_file(file: MatrixFile) -> Outcome<Self> {
        let (order, columns) = file.shape();
        if order != columns || order == 0 {
            return Err(format!("a {order}×{columns} matrix is empty or not square").into());
        }
        let mirror: fn(T) -> T = match file.symmetry() {
            Symmetry::General => return Self::new(order, file.into_triplets()?),
            Symmetry::Symmetric => |value| value,
            Symmetry::SkewSymmetric => |value| -value,
            Symmetry::Hermitian => |value| value.conj(),
            other => return Err(format!("the symmetry {other:?} is not known here").into()),
        };
        let mut entries = file.into_triplets()?;
        for index in 0..entries.len() {
            let Triplet { row, column, value } = entries[index];
            if row != column {
                entries.push(Triplet { row: column, column: row, value: mirror(value) });
            }
        }
        Self::new(order, entries)
    }

    fn new(order: usize, mut entries: Vec<Triplet<T>>) -> Outcome<Self> {
        entries.sort_by_key(position);
        entries.dedup_by(|later, kept| {
            let is_duplicate = position(later) == position(kept);
            if is_duplicate {
                kept.value += later.value;
            }
            is_duplicate
        });
        i32::try_from(order.max(entries.len())).map_err(|_| "too large for 32-bit indices")?;
        // With a random b instead, a nearly singular matrix has so large an x that any check passes.
        let x = hybla_check::random_matrix::<T>((order, 1), true, 1).ok_or("out of memory")?;
        let (mut rhs, mut row_sums) = (vec![T::zero(); order], vec![0.0; order]);
        for entry in &entries {
            rhs[entry.row] += entry.value * x[[entry.column, 0]];
            row_sums[entry.row] += entry.value.abs();
        }
        Ok(Self { order, entries, rhs, norm: largest(&row_sums) })
    }

    /// Whether the matrix equals its transpose, unconjugated.
    pub fn is_symmetric(&self) -> bool {
        self.entries.iter().all(|entry| {
            let mirror = self.entries.binary_search_by_key(&(entry.row, entry.column), position);
            entry.value == mirror.map_or(0.0.into(), |index| self.entries[index].value)
        })
    }

    /// b - Ax, and the backward error ‖b - Ax‖ / (‖A‖ ‖x‖ + ‖b‖) in the infinity norm.
    pub fn residual(&self, x: &[T]) -> (Vec<T>, f64) {
        let mut residual = self.rhs.clone();
        for entry in &self.entries {
            residual[entry.row] -= entry.value * x[entry.column];
        }
        let error = largest(&residual) / (self.norm * largest(x) + largest(&self.rhs));
        (residual, error)
    }
}

fn position<T>(entry: &Triplet<T>) -> (usize, usize) {
    (entry.column, entry.row)
}

/// NaN if any value is, which `f64::max` would hide.
fn largest<T: Value>(values: &[T]) -> f64 {
    // The second `abs` clears a NaN's sign, so that it sorts last.
    values.iter().map(|value| value.abs().abs()).max_by(f64::total_cmp).unwrap_or(0.0)
}

/// Where each column starts, and the last ends, among entries that are in order.
pub fn column_starts(order: usize, columns: impl Iterator<Item = usize>) -> Vec<i32> {
    let mut starts = vec![0; order + 1];
    columns.for_each(|column| starts[column + 1] += 1);
    (0..order).for_each(|column| starts[column + 1] += starts[column]);
    starts
}
