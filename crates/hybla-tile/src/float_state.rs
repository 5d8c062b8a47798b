//! Keeps what is no part of a result out of the host program's floating-point flags.
//!
//! The cost model computes with zero and infinity, and faer and CUDA's libraries raise exceptions of
//! their own. NumPy would warn of those, and a program that traps them would die.

use std::marker::PhantomData;

/// Larger than the `fenv_t` of any system.
#[repr(C, align(16))]
struct Environment([u8; 128]);

#[cfg(all(target_os = "linux", not(miri)))]
unsafe extern "C" {
    fn feholdexcept(saved: *mut Environment) -> std::ffi::c_int;
    fn fesetenv(saved: *const Environment) -> std::ffi::c_int;
}

/// While it lives, no exception of this thread traps. Those that are raised are then forgotten.
pub struct HeldExceptions {
    saved: Environment,
    thread_bound: PhantomData<*const ()>,
}

impl HeldExceptions {
    /// Begins holding them.
    #[allow(clippy::new_without_default, reason = "it changes the thread's state")]
    pub fn new() -> Self {
        let mut held = Self { saved: Environment([0; _]), thread_bound: PhantomData };
        #[cfg(all(target_os = "linux", not(miri)))]
        // SAFETY: there is room for the environment, and masked exceptions are what Rust assumes.
        unsafe {
            feholdexcept(&mut held.saved)
        };
        held
    }
}

impl Drop for HeldExceptions {
    fn drop(&mut self) {
        #[cfg(all(target_os = "linux", not(miri)))]
        // SAFETY: this is the environment that the thread had.
        unsafe {
            fesetenv(&self.saved)
        };
    }
}

/// For a new thread, which would otherwise keep for good the traps and the rounding that its
/// creator had at that moment.
pub fn reset_float_state() {
    #[cfg(all(target_os = "linux", not(miri)))]
    {
        const FE_DFL_ENV: *const Environment = std::ptr::without_provenance(usize::MAX);
        // SAFETY: glibc and musl both take this address for the default environment.
        unsafe { fesetenv(FE_DFL_ENV) };
    }
}
