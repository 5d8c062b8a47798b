//! The exported symbols, and the conventions by which they get arguments and report bad ones.

#[macro_use]
mod stamp;

mod exports;
mod xerbla;

#[repr(transparent)]
#[derive(Clone, Copy)]
struct ByValue<X>(X);

#[repr(transparent)]
#[derive(Clone, Copy)]
struct ByReference<X>(*const X);

impl<X> ByValue<X> {
    /// Unsafe only so that both kinds of argument are read alike.
    #[inline(always)]
    unsafe fn get<V: From<X>>(self) -> V {
        self.0.into()
    }
}

impl<X> ByReference<X> {
    /// # Safety
    ///
    /// It must point to a value.
    #[inline(always)]
    unsafe fn get<V: From<X>>(self) -> V {
        // SAFETY: the caller's promise.
        unsafe { self.0.read() }.into()
    }
}
