//! Plain loops for calls so small that setting up Hybla's blocked kernels would take longer.
//!
//! They follow the same rules for pivots, reflectors and NaN. Settings that force tiles or devices,
//! or record a trace, turn them off. `benches/small_calls.sh` measures where they pay.

mod cholesky;
mod columns;
mod householder;
mod lu;
mod product;
mod rank_update;
mod triangular;

use hybla::internal::{Element, Job};

pub(crate) use self::cholesky::cholesky;
pub(crate) use self::householder::{qr, reflect, suits_qr, suits_reflection};
pub(crate) use self::lu::lu_factor;
pub(crate) use self::product::product;
pub(crate) use self::rank_update::rank_update;
pub(crate) use self::triangular::{multiply, solve};

/// No operand of these loops is longer than this.
const LARGEST: usize = 64;

#[inline(always)]
fn is_allowed(job: &Job) -> bool {
    job.is_immediate(Element::F64, 0.0)
}

/// Runs `body`, which must be inlined, with AVX2 where the processor has it.
#[inline(always)]
fn vectorized(body: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx2") {
        #[target_feature(enable = "avx2")]
        fn with_avx2(body: impl FnOnce()) {
            body();
        }
        // SAFETY: the processor has it.
        return unsafe { with_avx2(body) };
    }
    body();
}

/// As [`vectorized`], with AVX-512 if it is there. That suits only loops of fixed lengths.
#[inline(always)]
fn widely_vectorized(body: impl FnOnce()) {
    #[cfg(target_arch = "x86_64")]
    if std::arch::is_x86_feature_detected!("avx512f") {
        #[target_feature(enable = "avx512f")]
        fn with_avx512(body: impl FnOnce()) {
            body();
        }
        // SAFETY: the processor has it.
        return unsafe { with_avx512(body) };
    }
    vectorized(body);
}
