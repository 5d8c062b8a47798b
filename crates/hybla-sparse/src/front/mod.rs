//! One front: its assembly, its elimination, and the contribution that it leaves.
//!
//! Its rows and columns are, in this order: the pivots that its children delayed, its own, and its
//! border. The first two kinds are *fully summed*, and are permuted as pivots are chosen.

mod assemble;
mod cholesky;
mod ldlt;
mod lu;

use hybla_tile::{Scalar, advise_huge_pages, try_zeros};
use ndarray::{Array2, ShapeBuilder, s};

pub(crate) use self::ldlt::Pivots;
use crate::dense::Dense;
use crate::matrix::epsilon;
use crate::plan::Symmetry;
use crate::statistics::Outline;
use crate::{Error, Method, Plan, Result};

/// In a matrix scaled to entries near 1, a pivot of this many ε is taken for a rounding error.
const NEGLIGIBLE_EPSILONS: f64 = 8.0;

/// A front's part of the factors.
pub(crate) struct Front<T> {
    pub(crate) eliminated: usize,
    /// The fully summed rows and columns in the tree's numbering, the eliminated ones first.
    pub(crate) rows: Vec<u32>,
    pub(crate) cols: Vec<u32>,
    /// The fully summed columns. Of a symmetric front only the lower part means anything.
    pub(crate) panel: Array2<T>,
    /// For LU, the border's columns in the fully summed rows.
    pub(crate) upper: Array2<T>,
    /// For LDLᵀ.
    pub(crate) pivots: Pivots<T>,
}

/// What is left of a front for its parent: the delayed rows and columns, and then the border.
pub(crate) struct Contribution<T> {
    front: usize,
    rows: Vec<u32>,
    cols: Vec<u32>,
    values: Array2<T>,
}

/// What all fronts of one factorization share.
pub(crate) struct Problem<T> {
    pub(crate) plan: std::sync::Arc<Plan>,
    pub(crate) method: Method,
    /// As [`Assembly::gather`](crate::assembly::Assembly::gather) gives them.
    pub(crate) values: Vec<T>,
}

impl<T: Scalar> Problem<T> {
    /// `children` are in ascending order, which fixes the order of every sum.
    pub(crate) fn factor_front(
        &self,
        index: usize,
        children: Vec<Contribution<T>>,
        dense: &mut Dense,
    ) -> Result<(Front<T>, Contribution<T>)> {
        let (mut front, mut border) = self.assemble(index, children, dense.may_use_all_cores())?;
        match self.method {
            Method::Cholesky => cholesky::eliminate(&mut front, &mut border, dense)?,
            Method::Lu => lu::eliminate(&mut front, &mut border, dense)?,
            Method::Ldlt => ldlt::eliminate(
                &mut front,
                &mut border,
                self.plan.symmetry == Symmetry::Hermitian,
                dense,
            )?,
        }
        if let Some(&col) = front.cols.get(front.eliminated) {
            let index = self.plan.tree.order[col as usize] as usize;
            if self.method == Method::Cholesky {
                return Err(Error::NotPositiveDefinite { index });
            } else if border.is_empty() {
                return Err(Error::Singular { index });
            }
        }
        let contribution = front.contribution(index, border)?;
        Ok((front, contribution))
    }
}

impl<T: Scalar> Front<T> {
    pub(crate) fn outline(&self) -> Outline {
        let (eliminated, summed) = (self.eliminated, self.rows.len());
        Outline { eliminated, delayed: summed - eliminated, border: self.panel.nrows() - summed }
    }

    fn contribution(&self, front: usize, border: Array2<T>) -> Result<Contribution<T>> {
        let Outline { eliminated, delayed, border: rest } = self.outline();
        let (rows, cols) = (self.rows[eliminated..].to_vec(), self.cols[eliminated..].to_vec());
        if delayed == 0 {
            return Ok(Contribution { front, rows, cols, values: border });
        }
        let mut values = zeros([delayed + rest; 2])?;
        values
            .slice_mut(s![.., ..delayed])
            .assign(&self.panel.slice(s![eliminated.., eliminated..]));
        values.slice_mut(s![delayed.., delayed..]).assign(&border);
        if !self.upper.is_empty() {
            values
                .slice_mut(s![..delayed, delayed..])
                .assign(&self.upper.slice(s![eliminated.., ..]));
        }
        Ok(Contribution { front, rows, cols, values })
    }
}

fn negligible<T: Scalar>() -> f64 {
    NEGLIGIBLE_EPSILONS * epsilon::<T>()
}

/// A column-major matrix.
pub(crate) fn zeros<T: Scalar>(shape: [usize; 2]) -> Result<Array2<T>> {
    let mut matrix = untouched_zeros(shape)?;
    advise_huge_pages(entries_mut(&mut matrix));
    Ok(matrix)
}

/// The same on small pages, so that a large triangle that is never written takes no memory.
fn untouched_zeros<T: Scalar>(shape @ [rows, cols]: [usize; 2]) -> Result<Array2<T>> {
    let entries = rows.checked_mul(cols).and_then(try_zeros).ok_or(Error::OutOfMemory(shape))?;
    Ok(Array2::from_shape_vec((rows, cols).f(), entries).expect("it has that many entries"))
}

/// The entries of a matrix from [`zeros`], column by column.
pub(crate) fn entries_mut<T>(matrix: &mut Array2<T>) -> &mut [T] {
    matrix.as_slice_memory_order_mut().expect("it is contiguous")
}

pub(crate) fn entries<T>(matrix: &Array2<T>) -> &[T] {
    matrix.as_slice_memory_order().expect("it is contiguous")
}
