//! Workspace sizes. Hybla uses its own memory, but asks for and accepts what the reference does,
//! since callers size one array for several routines.

use hybla::Scalar;

/// The `lwork` that only asks for the best size.
pub(super) const QUERY: i64 = -1;
/// The reference's block size.
pub(super) const BLOCK: usize = 32;
/// Beyond this, a size that was rounded up might not fit a 32-bit `lwork`.
const LARGEST_PREFERRED: usize = 1 << 30;

#[derive(Clone, Copy)]
pub(super) struct Workspace {
    pub(super) least: usize,
    pub(super) best: usize,
}

impl Workspace {
    pub(super) const NONE: Self = Self { least: 1, best: 1 };

    pub(super) fn accepts(self, lwork: i64) -> bool {
        lwork == QUERY || lwork >= self.least.max(1) as i64
    }

    /// Stores the best size, rounded up where single precision cannot hold it.
    ///
    /// # Safety
    ///
    /// `work` must have room for one entry.
    pub(super) unsafe fn report<T: Scalar>(self, work: *mut T) {
        let size = self.best.min(LARGEST_PREFERRED).max(self.least).max(1) as f64;
        let is_rounded_down = T::ELEMENT.is_single_precision() && f64::from(size as f32) < size;
        let size = if is_rounded_down { (size as f32).next_up().into() } else { size };
        // SAFETY: the caller's promise.
        unsafe { work.write(T::from_coefficient(size.into())) };
    }
}
