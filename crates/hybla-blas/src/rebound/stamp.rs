//! The macro that gives a routine its [`Entry`](super::Entry) in each width.

/// It goes beside the routine's exported symbols, and shares their aliases.
macro_rules! rebound {
    ($family:ident, $name:expr, $routine:tt) => {
        rebound!(@$family i32, $name, $routine);
        rebound!(@$family i64, $name, $routine);
    };
    (@blas $integer:ty, $name:expr, $routine:tt) => {
        rebound_entry!("", $name, ByReference<$integer>, [] (Flag::COLUMN_MAJOR) [],
            |()| -> () {}, $routine);
    };
    (@cblas $integer:ty, $name:expr, $routine:tt) => {
        rebound_entry!("cblas_", $name, ByValue<$integer>, [layout] (layout.into()) [],
            |()| -> () {}, $routine);
    };
    (@lapack $integer:ty, $name:expr, $routine:tt) => {
        rebound_entry!("", $name, ByReference<$integer>, [] () [info],
            // SAFETY: the caller passes an integer for it.
            |index| -> () { unsafe { info.write(index as $integer) } }, $routine);
    };
    (@function $integer:ty, $name:expr, $routine:tt) => {
        rebound_entry!("", $name, ByReference<$integer>, [] () [],
            |value| -> Real { value as Real }, $routine);
    };
}

/// The brackets name the arguments before and after the routine's own, and the closure delivers its result.
macro_rules! rebound_entry {
    ($prefix:literal, $name:expr, $passing:ident<$integer:ty>,
     [$($first:ident)?] ($($layout:expr)?) [$($last:ident)?],
     |$result:pat_param| -> $returned:ty $deliver:block,
     { $function:expr, [$($size:ident)*], ($($argument:ident: $type:ty),*) }) => {
        const _: () = {
            use $crate::rebound::{Entry, Original, is_large, take};

            type Integer = $integer;
            type Size = $passing<Integer>;
            type Theirs = unsafe extern "C-unwind" fn(
                $($first: c_int,)? $($argument: $type,)* $($last: *mut Integer,)?
                usize, usize, usize, usize,
            ) -> $returned;

            static ORIGINAL: Original = Original::new(std::ptr::null_mut());
            #[used]
            #[unsafe(link_section = "hybla_entries")]
            static ENTRY: Entry = Entry {
                stem: concat!($prefix, $name),
                is_wide: Integer::BITS == 64,
                function: ours as *const (),
                original: &ORIGINAL,
            };

            unsafe extern "C-unwind" fn ours(
                $($first: c_int,)? $($argument: $type,)* $($last: *mut Integer,)?
            ) -> $returned {
                // SAFETY: the caller passes what the routine's specification says.
                let sizes = [$((stringify!($size), unsafe { $size.get() })),*];
                // SAFETY: as above.
                let routine = &mut |computation: &mut hybla_dense::Computation| unsafe {
                    $function(computation, $($layout,)? $($argument.get()),*)
                };
                if is_large(&sizes) && let Some($result) = take($name, T::ELEMENT, sizes, routine) {
                    return $deliver;
                }
                // SAFETY: it was stored before this function was bound, and takes the same arguments.
                // Fortran adds a length for each of up to four letters, and C ignores them.
                unsafe {
                    let original = ORIGINAL.load(std::sync::atomic::Ordering::Acquire);
                    let original = std::mem::transmute::<*mut (), Theirs>(original);
                    original($($first,)? $($argument,)* $($last,)? 1, 1, 1, 1)
                }
            }
        };
    };
}
