//! The routines that work in place, and cancelling them in the middle.

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::time::Duration;

use hybla::ndarray::Array2;
use hybla::{Cancellation, Diagonal, Error, OperandMut, Result, Runtime, Scalar, Side, Triangle};

/// A busy machine may let a call end before the thread that cancels it gets its turn.
pub const ATTEMPTS: usize = 20;

pub type AnyArray<'a, T> = dyn OperandMut<Elem = T, Owned = Array2<T>> + 'a;

#[derive(Clone, Copy, Debug)]
pub enum Routine {
    Gemm,
    Syrk,
    Trsm,
    Lu,
    Cholesky,
    Ldl,
    Qr,
}

impl Routine {
    pub const ALL: [Self; 7] =
        [Self::Gemm, Self::Syrk, Self::Trsm, Self::Lu, Self::Cholesky, Self::Ldl, Self::Qr];

    /// Overwrites `c`. Factor objects are leaked, which must do no harm.
    pub fn run<T: Scalar>(
        self,
        runtime: &Runtime,
        a: &AnyArray<T>,
        c: &mut AnyArray<T>,
    ) -> Result<()> {
        let (one, lower) = (T::one(), Triangle::Lower);
        match self {
            Self::Gemm => runtime.gemm(one, a, a, one, c).map(drop),
            Self::Syrk => runtime.syrk(lower, one, a, one, c).map(drop),
            Self::Trsm => runtime.trsm(Side::Left, lower, Diagonal::NonUnit, one, a, c).map(drop),
            Self::Lu => runtime.lu_factor_in_place(c).map(std::mem::forget),
            Self::Cholesky => runtime.cholesky_in_place(c, lower).map(std::mem::forget),
            Self::Ldl => {
                runtime.ldl_in_place(c, lower, hybla::Symmetry::Symmetric).map(std::mem::forget)
            }
            Self::Qr => runtime.qr_in_place(c).map(std::mem::forget),
        }
    }
}

/// Cancels `call` once it has made some progress, and returns whether that ended it.
pub fn cancel_once_begun(
    progress: &(impl Fn() -> f64 + Sync),
    call: impl FnOnce() -> Result<()>,
) -> bool {
    let (stop, has_returned) = (Cancellation::new(), AtomicBool::new(false));
    let outcome = std::thread::scope(|scope| {
        scope.spawn(|| {
            while progress() == 0.0 && !has_returned.load(SeqCst) {
                std::thread::sleep(Duration::from_micros(100));
            }
            stop.cancel();
        });
        let outcome = stop.watch(call);
        has_returned.store(true, SeqCst);
        outcome
    });
    assert!(matches!(outcome, Ok(()) | Err(Error::Cancelled)), "{outcome:?}");
    outcome.is_err()
}
