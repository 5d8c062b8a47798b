//! The reflectors that take a band to tridiagonal or bidiagonal form, and how they are stored.
//!
//! *Sweep* s clears column or row s, and chases the bulge that this makes down the band. Its
//! *step* j is a reflector on as many rows as the band is wide, from row s + 1 + j·band on. Their
//! product Q takes the sweeps in ascending order, and the steps of one sweep commute.
//!
//! The reflectors of a *group* of successive sweeps at one step fill one column of the storage. Each
//! has τ in the place of its leading 1. Whatever would lie beyond the matrix is zero.

use crate::{Block, Element};

/// The shape of the storage.
#[derive(Clone, Copy, Debug)]
pub struct Sweeps {
    /// Of the matrix.
    pub order: usize,
    /// The length of a reflector: a power of two, up to [`WIDEST_BAND`](Self::WIDEST_BAND).
    pub band: usize,
    /// The sweeps in a group.
    pub group: usize,
}

impl Sweeps {
    /// A reflector of this length fits in a GPU thread's registers.
    pub const WIDEST_BAND: usize = 32;

    /// For an order of at least two.
    pub fn new(element: Element, order: usize, band: usize) -> Self {
        assert!(order > 1 && band.is_power_of_two() && band <= Self::WIDEST_BAND);
        Self { order, band, group: Self::group_of(element) }
    }

    /// Of the storage that a kernel was given, for a matrix of this order.
    pub fn stored_in(storage: &Block, order: usize) -> Self {
        let band = storage.rows() / Self::group_of(storage.element());
        let sweeps = Self::new(storage.element(), order, band);
        assert!([storage.rows(), storage.cols()] == sweeps.shape() && storage.row_stride() == 1);
        sweeps
    }

    /// A column of the storage fits in a GPU's shared memory.
    fn group_of(element: Element) -> usize {
        if element == Element::C64 { 64 } else { 128 }
    }

    /// The storage's rows and columns.
    pub fn shape(&self) -> [usize; 2] {
        [self.group * self.band, self.first_column(self.groups())]
    }

    /// The number of groups.
    pub fn groups(&self) -> usize {
        (self.order - 1).div_ceil(self.group)
    }

    /// The number of a sweep's steps.
    pub fn steps(&self, sweep: usize) -> usize {
        (self.order - 1 - sweep).div_ceil(self.band)
    }

    /// The first row that a reflector acts on.
    pub(crate) fn first_row(&self, sweep: usize, step: usize) -> usize {
        sweep + 1 + step * self.band
    }

    /// The row and column in which a reflector begins in the storage.
    pub(crate) fn place(&self, sweep: usize, step: usize) -> (usize, usize) {
        (sweep % self.group * self.band, self.first_column(sweep / self.group) + step)
    }

    fn first_column(&self, group: usize) -> usize {
        group * self.steps(0) - self.group / self.band * (group * group.saturating_sub(1) / 2)
    }
}
