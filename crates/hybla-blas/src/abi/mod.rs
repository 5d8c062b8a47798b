//! The exported symbols, and the conventions by which they get arguments and report bad ones.

#[macro_use]
mod stamp;

mod threads;
pub(crate) mod width;
pub(crate) mod xerbla;

#[repr(transparent)]
#[derive(Clone, Copy)]
pub(crate) struct ByValue<X>(X);

#[repr(transparent)]
#[derive(Clone, Copy)]
pub(crate) struct ByReference<X>(*const X);

/// A size under a plain name, whose [width] is the program's.
#[repr(transparent)]
#[derive(Clone, Copy)]
pub(crate) struct PlainValue(i64);

#[repr(transparent)]
#[derive(Clone, Copy)]
pub(crate) struct PlainReference(*const i32);

impl PlainValue {
    /// Unsafe only so that all kinds of argument are read alike.
    #[inline(always)]
    pub(crate) unsafe fn get(self) -> i64 {
        width::size_in(self.0)
    }
}

impl PlainReference {
    /// # Safety
    ///
    /// It must point to a size.
    #[inline(always)]
    pub(crate) unsafe fn get(self) -> i64 {
        // SAFETY: the caller's promise.
        unsafe { width::size_at(self.0) }
    }
}

impl<X> ByValue<X> {
    /// Its address if it is a narrow size, and else 0.
    #[inline(always)]
    pub(crate) fn address_of_size(self) -> usize {
        0
    }

    /// Unsafe only so that all kinds of argument are read alike.
    #[inline(always)]
    pub(crate) unsafe fn get<V: From<X>>(self) -> V {
        self.0.into()
    }
}

impl<X> ByReference<X> {
    /// As for a value. LAPACK passes only sizes and letters in this way.
    #[inline(always)]
    pub(crate) fn address_of_size(self) -> usize {
        if size_of::<X>() == size_of::<i32>() { self.0.addr() } else { 0 }
    }

    /// # Safety
    ///
    /// It must point to a value.
    #[inline(always)]
    pub(crate) unsafe fn get<V: From<X>>(self) -> V {
        // SAFETY: the caller's promise.
        unsafe { self.0.read() }.into()
    }
}
