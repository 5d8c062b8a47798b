//! What every phase uses: cancellation, allocation that can fail, parallel loops and scalars.

mod address_space;
mod allocate;
mod cancel;
mod lists;
mod loops;
pub(crate) mod memory;
mod pool;
mod scalar;

pub use self::cancel::guarded;
#[cfg(test)]
pub(crate) use self::cancel::tests::is_cancellable;
pub use self::pool::with_threads;

pub(crate) use self::allocate::{
    buffer, entries, entries_mut, reserve, small_paged_buffer, vector, zeros,
};
pub(crate) use self::cancel::{CancelCheck, raise};
pub(crate) use self::lists::{collect_lists, for_each_span, map_lists};
pub(crate) use self::loops::{
    FEWEST_SHARED_STEPS, PIECE_STEPS, all, are_equal, both, collect, defaults, fill_columns,
    for_each_piece, largest, piece_len, reduce, update,
};
pub(crate) use self::memory::SMALL_BLOCKS_BYTES;
pub(crate) use self::pool::{THREAD_BYTES, sharing, threads};
pub(crate) use self::scalar::{
    epsilon, exponent_of, magnitude, mirror, modulus, power_of_two, scale_for_both_sides, scaled,
    scattered, sign, smallest_normal,
};
