//! The operands of routines.

use std::ops::{Deref, RangeBounds};

use hybla_runtime::Resident;
use hybla_tile::{Block, Order, OwnedBlock, Scalar, Structure};

use crate::allocate::zeros;
use crate::tuning::LONGEST_NEVER_RESIDENT;
use crate::{Computation, Result};

/// A view of a matrix, which dereferences to its block on the host.
#[derive(Clone, Copy)]
pub struct MatrixRef<'a> {
    /// If it is resident, a device may have newer entries than these.
    pub block: Block<'a>,
    /// The matrix that it is a part of, if that may stay on a device between routines.
    pub resident: Option<&'a Resident>,
}

impl<'a> From<Block<'a>> for MatrixRef<'a> {
    #[inline(always)]
    fn from(block: Block<'a>) -> Self {
        Self { block, resident: None }
    }
}

impl<'a> Deref for MatrixRef<'a> {
    type Target = Block<'a>;

    #[inline(always)]
    fn deref(&self) -> &Block<'a> {
        &self.block
    }
}

impl<'a> MatrixRef<'a> {
    /// Its rows and columns.
    #[inline(always)]
    pub fn shape(&self) -> [usize; 2] {
        [self.rows(), self.cols()]
    }

    /// Another view of the same matrix.
    #[must_use]
    #[inline(always)]
    pub fn map(self, change: impl FnOnce(Block<'a>) -> Block<'a>) -> Self {
        Self { block: change(self.block), ..self }
    }

    /// As [`Block::t`].
    #[must_use]
    #[inline(always)]
    pub fn t(self) -> Self {
        self.map(Block::t)
    }

    /// As [`Block::with`].
    #[must_use]
    #[inline(always)]
    pub fn with(self, structure: Structure) -> Self {
        self.map(|block| block.with(structure))
    }

    /// As [`Block::part`].
    #[must_use]
    #[inline(always)]
    pub fn part(self, rows: impl RangeBounds<usize>, cols: impl RangeBounds<usize>) -> Self {
        self.map(|block| block.part(rows, cols))
    }

    /// As [`Block::read_only`].
    #[must_use]
    #[inline(always)]
    pub fn read_only(self) -> Self {
        self.map(Block::read_only)
    }

    pub(crate) fn is_on_a_device(&self) -> bool {
        self.resident.is_some_and(|resident| resident.bytes_on_device() > 0)
    }

    /// The place of the first such entry on the host's diagonal.
    #[inline]
    pub fn first_on_diagonal<T: Scalar>(&self, is_it: impl Fn(T) -> bool) -> Option<usize> {
        assert!(self.element() == T::ELEMENT);
        let (start, step) = (self.start().cast::<T>(), self.row_stride() + self.col_stride());
        // SAFETY: the entry is in the block.
        let entry = |index: usize| unsafe { start.offset(index as isize * step).read() };
        (0..self.rows().min(self.cols())).position(|index| is_it(entry(index)))
    }
}

/// Scratch or factors. What a routine computes of it on a device stays there for the next one.
pub struct OwnedMatrix(Storage);

enum Storage {
    Host(OwnedBlock),
    Resident(Resident),
}

impl OwnedMatrix {
    /// Zeros that are never resident, so that a device's failure cannot lose what is written there.
    pub(crate) fn on_host<T: Scalar>(shape: [usize; 2], order: Order) -> Result<Self> {
        Ok(Self(Storage::Host(OwnedBlock::new(zeros::<T>(shape, order)?))))
    }

    /// For reading.
    pub fn get(&self) -> MatrixRef<'_> {
        match &self.0 {
            Storage::Host(owned) => owned.block().read_only().into(),
            Storage::Resident(own) => MatrixRef { block: own.block(), resident: Some(own) },
        }
    }

    /// For reading and writing.
    pub fn get_mut(&mut self) -> MatrixRef<'_> {
        match &mut self.0 {
            Storage::Host(owned) => owned.block().into(),
            Storage::Resident(own) => {
                let (block, resident) = own.block_mut();
                MatrixRef { block, resident: Some(resident) }
            }
        }
    }
}

impl Computation<'_> {
    /// A matrix of zeros. Its host memory is not touched until a task or a transfer writes it.
    pub fn zeros<T: Scalar>(&self, shape: [usize; 2], order: Order) -> Result<OwnedMatrix> {
        let owned = OwnedBlock::new(zeros::<T>(shape, order)?);
        Ok(OwnedMatrix(match self.is_tiny(shape) {
            true => Storage::Host(owned),
            false => Storage::Resident(Resident::new(owned)),
        }))
    }

    #[inline(always)]
    pub(crate) fn is_tiny(&self, [rows, cols]: [usize; 2]) -> bool {
        self.allows_direct_forms() && rows.max(cols) <= LONGEST_NEVER_RESIDENT
    }
}
