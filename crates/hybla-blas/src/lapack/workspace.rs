//! Workspace sizes. Hybla uses its own memory, but asks for and accepts what the reference does,
//! since callers size one array for several routines.

use hybla::Scalar;

use super::Integer;
use crate::call::{Outcome, require};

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

    pub(super) fn exactly(size: usize) -> Self {
        Self { least: size, best: size }
    }

    /// A length for the formulas of sizes, cut so that small multiples of its square do not overflow.
    pub(super) fn order(len: usize) -> usize {
        len.min(LARGEST_PREFERRED)
    }

    /// The reference's 2n² outgrows a 32-bit `lwork` long before the matrix outgrows memory.
    fn addressable(self) -> Self {
        Self { least: self.least.min(LARGEST_PREFERRED), ..self }
    }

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

/// An array and its length.
pub(super) type Array<X> = (*mut X, i64);

/// `work`, `rwork` and `iwork`, in the order of the arguments. Real routines have no `rwork`.
pub(super) struct Arrays<T: Scalar, I>(pub Array<T>, pub Option<Array<T::Real>>, pub Array<I>);

/// What a routine asks of its [`Arrays`].
pub(super) struct Needs {
    pub(super) work: Workspace,
    pub(super) reals: usize,
    pub(super) integers: usize,
}

impl<T: Scalar, I: Integer> Arrays<T, I> {
    /// Stores the sizes, checks the lengths, and tells whether the call is a query. `lwork` is the
    /// argument at `position`.
    ///
    /// # Safety
    ///
    /// Each array must have room for one entry.
    #[inline]
    pub(super) unsafe fn negotiate(&self, needs: Needs, position: u8) -> Outcome<bool> {
        let Self((work, lwork), reals, (iwork, liwork)) = *self;
        let lrwork = reals.map(|(_, len)| len);
        let [of_work, of_reals, of_integers] =
            [needs.work, Workspace::exactly(needs.reals), Workspace::exactly(needs.integers)]
                .map(Workspace::addressable);
        // SAFETY: the caller's promise.
        unsafe {
            of_work.report(work);
            if let Some((rwork, _)) = reals {
                let mut size = T::zero();
                of_reals.report(&raw mut size);
                rwork.write(size.re());
            }
            iwork.write(I::from_index(of_integers.least.max(1)));
        }
        if lwork == QUERY || lrwork == Some(QUERY) || liwork == QUERY {
            return Ok(true);
        }
        require(of_work.accepts(lwork), position)?;
        require(lrwork.is_none_or(|len| of_reals.accepts(len)), position + 2)?;
        require(of_integers.accepts(liwork), position + if reals.is_some() { 4 } else { 2 })?;
        Ok(false)
    }
}
