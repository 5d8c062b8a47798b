//! An array that is reached only through blocks.

use std::any::Any;

use ndarray::Array2;

use crate::{Block, Element, Order, Stored, advise_huge_pages, try_zeros};

/// Owns the memory behind a writable block.
pub struct OwnedBlock {
    block: Block<'static>,
    array: Box<dyn Any + Send + Sync>,
}

impl OwnedBlock {
    /// Takes an array without copying it.
    pub fn new<T: Stored>(mut array: Array2<T>) -> Self {
        // SAFETY: the entries do not move with the array, and `block` lends them out from `self`.
        let block = unsafe { Block::of_mut(&mut array).detached() };
        Self { block, array: Box::new(array) }
    }

    /// Zeros, or `None` when the system refuses the memory.
    pub fn zeros(element: Element, [rows, cols]: [usize; 2], order: Order) -> Option<Self> {
        let bytes = rows.checked_mul(cols)?.checked_mul(element.bytes())?;
        let mut words = try_zeros::<u64>(bytes.div_ceil(size_of::<u64>()))?;
        advise_huge_pages(&mut words);
        let strides =
            if order == Order::ColumnMajor { [1, rows as isize] } else { [cols as isize, 1] };
        // SAFETY: the words have this size and suit every element's alignment.
        let block =
            unsafe { Block::from_raw(words.as_mut_ptr().cast(), element, [rows, cols], strides) };
        Some(Self { block, array: Box::new(words) })
    }

    /// All of it.
    pub fn block(&self) -> Block<'_> {
        self.block
    }

    /// The array that [`new`](Self::new) took. Panics on any other type.
    pub fn into_array<T: Stored>(self) -> Array2<T> {
        *self.array.downcast().expect("the element type is known")
    }
}
