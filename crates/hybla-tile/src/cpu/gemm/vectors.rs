//! The x86-64 vector types that the packed product runs on.

use std::arch::x86_64::*;

use crate::Scalar;

/// # Safety
///
/// Each method needs its type's instructions, and pointers to `LANES` entries.
pub(super) trait Vector: Copy {
    type Entry: Scalar;
    const LANES: usize;

    unsafe fn splat(entry: Self::Entry) -> Self;
    unsafe fn load(from: *const Self::Entry) -> Self;
    unsafe fn store(self, to: *mut Self::Entry);
    /// `self` × `factor` + `addend`, rounded once.
    unsafe fn mul_add(self, factor: Self, addend: Self) -> Self;
}

macro_rules! vector {
    ($vector:ty, $entry:ty, $splat:ident, $load:ident, $store:ident, $mul_add:ident) => {
        impl Vector for $vector {
            type Entry = $entry;
            const LANES: usize = size_of::<Self>() / size_of::<$entry>();

            #[inline(always)]
            unsafe fn splat(entry: $entry) -> Self {
                // SAFETY: the caller's promise.
                unsafe { $splat(entry) }
            }

            #[inline(always)]
            unsafe fn load(from: *const $entry) -> Self {
                // SAFETY: the caller's promise.
                unsafe { $load(from) }
            }

            #[inline(always)]
            unsafe fn store(self, to: *mut $entry) {
                // SAFETY: the caller's promise.
                unsafe { $store(to, self) }
            }

            #[inline(always)]
            unsafe fn mul_add(self, factor: Self, addend: Self) -> Self {
                // SAFETY: the caller's promise.
                unsafe { $mul_add(self, factor, addend) }
            }
        }
    };
}

vector!(__m256, f32, _mm256_set1_ps, _mm256_loadu_ps, _mm256_storeu_ps, _mm256_fmadd_ps);
vector!(__m256d, f64, _mm256_set1_pd, _mm256_loadu_pd, _mm256_storeu_pd, _mm256_fmadd_pd);
vector!(__m512, f32, _mm512_set1_ps, _mm512_loadu_ps, _mm512_storeu_ps, _mm512_fmadd_ps);
vector!(__m512d, f64, _mm512_set1_pd, _mm512_loadu_pd, _mm512_storeu_pd, _mm512_fmadd_pd);
