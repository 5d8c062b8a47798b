//! Macros that give one generic routine all its exported names.
//!
//! Each use gives the precisions, the implementation, the sizes to log, and the arguments. CBLAS puts
//! the layout before those, and LAPACK puts `info` after them.
//!
//! A signature is written with the aliases `T`, `Real`, `Integer`, `Letter`, `Size`, `Factor`,
//! `RealFactor`, `Input` and `Output`, which each symbol defines to suit its precision and convention.

/// Calls `$stamp` for each precision, with its name for the routine.
macro_rules! precisions {
    ($stamp:ident [$($letter:ident)*] $name:ident $routine:tt) => {
        $(precisions!(@$letter $stamp concat!(stringify!($letter), stringify!($name)), $routine);)*
    };
    (@s $stamp:ident $name:expr, $routine:tt) => { $stamp!($name, f32, f32, ByValue, $routine); };
    (@d $stamp:ident $name:expr, $routine:tt) => { $stamp!($name, f64, f64, ByValue, $routine); };
    (@c $stamp:ident $name:expr, $routine:tt) => {
        $stamp!($name, Complex32, f32, ByReference, $routine);
    };
    (@z $stamp:ident $name:expr, $routine:tt) => {
        $stamp!($name, Complex64, f64, ByReference, $routine);
    };
}

/// Defines the aliases around one precision's symbols.
macro_rules! in_precision {
    ($scalar:ty, $real:ty, $($symbols:tt)*) => {
        #[allow(dead_code, unused_imports, reason = "no signature uses every name")]
        const _: () = {
            use std::ffi::c_int;

            use hybla::num_complex::{Complex32, Complex64};
            use hybla_tile::Stored;
            use $crate::abi::xerbla::{report_to_cblas, report_to_fortran};
            use $crate::abi::{ByReference, ByValue, PlainReference, PlainValue, width};
            use $crate::call;
            use $crate::flag::Flag;

            type T = $scalar;
            type Real = $real;
            type Input = ByValue<*const T>;
            type Output = ByValue<*mut T>;
            $($symbols)*
        };
    };
}

/// NumPy's and SciPy's wheels use the names with a prefix.
macro_rules! blas {
    ($name:expr, $scalar:ty, $real:ty, $cblas_passing:ident, $routine:tt) => {
        in_precision! {
            $scalar, $real,
            type Letter = ByReference<u8>;
            type Factor = ByReference<T>;
            type RealFactor = ByReference<Real>;
            blas_symbol!("", $name, "_", PlainReference, $routine);
            blas_symbol!("", $name, "_64_", ByReference<i64>, $routine);
            blas_symbol!("scipy_", $name, "_", ByReference<i32>, $routine);
            blas_symbol!("scipy_", $name, "_64_", ByReference<i64>, $routine);
            rebound!(blas, $name, $routine);
        }
        in_precision! {
            $scalar, $real,
            type Letter = ByValue<c_int>;
            type Factor = $cblas_passing<T>;
            type RealFactor = ByValue<Real>;
            cblas_symbol!("cblas_", $name, "", PlainValue, $routine);
            cblas_symbol!("cblas_", $name, "64_", ByValue<i64>, $routine);
            cblas_symbol!("cblas_", $name, "_64", ByValue<i64>, $routine);
            cblas_symbol!("scipy_cblas_", $name, "", ByValue<i32>, $routine);
            cblas_symbol!("scipy_cblas_", $name, "64_", ByValue<i64>, $routine);
            rebound!(cblas, $name, $routine);
        }
    };
}

macro_rules! lapack {
    ($name:expr, $scalar:ty, $real:ty, $cblas_passing:ident, $routine:tt) => {
        in_precision! {
            $scalar, $real,
            type Letter = ByReference<u8>;
            lapack_symbol!(NARROW, "scipy_", $name, "_", i32, $routine);
            lapack_symbol!(WIDE, "", $name, "_64_", i64, $routine);
            lapack_symbol!(WIDE_IN_WHEELS, "scipy_", $name, "_64_", i64, $routine);
            plain_lapack_symbol!($name, $routine);
            rebound!(lapack, $name, $routine);
        }
    };
}

/// A LAPACK function, which returns a real number, and has no `info` and no integer but its sizes.
macro_rules! real_function {
    ($name:expr, $scalar:ty, $real:ty, $cblas_passing:ident, $routine:tt) => {
        in_precision! {
            $scalar, $real,
            type Letter = ByReference<u8>;
            function_symbol!("", $name, "_", PlainReference, $routine);
            function_symbol!("", $name, "_64_", ByReference<i64>, $routine);
            function_symbol!("scipy_", $name, "_", ByReference<i32>, $routine);
            function_symbol!("scipy_", $name, "_64_", ByReference<i64>, $routine);
            rebound!(function, $name, $routine);
        }
    };
}

/// Runs the routine on the values of the arguments.
macro_rules! run {
    ($name:expr, $function:expr, [$($size:ident)*], ($($layout:expr)?), $($argument:ident)*) => {
        call::run(
            $name,
            T::ELEMENT,
            // SAFETY: the caller passes what the routine's specification says.
            || [$((stringify!($size), unsafe { $size.get() })),*],
            // SAFETY: as above.
            |computation| unsafe { $function(computation, $($layout,)? $($argument.get()),*) },
        )
    };
}

// The symbols may unwind only because an error handler may throw; panics end in `call::run`.
// Fortran's hidden string lengths come last, and are ignored.

macro_rules! blas_symbol {
    ($prefix:literal, $name:expr, $suffix:literal, $size:ty,
     { $function:expr, $sizes:tt, ($($argument:ident: $type:ty),*) }) => {
        const _: () = {
            type Size = $size;
            #[unsafe(export_name = concat!($prefix, $name, $suffix))]
            unsafe extern "C-unwind" fn symbol($($argument: $type),*) {
                let outcome = run!($name, $function, $sizes, (Flag::COLUMN_MAJOR), $($argument)*);
                if let Err(position) = outcome {
                    report_to_fortran($name, position, $suffix == "_64_");
                }
            }
        };
    };
}

macro_rules! cblas_symbol {
    ($prefix:literal, $name:expr, $suffix:literal, $size:ty,
     { $function:expr, $sizes:tt, ($($argument:ident: $type:ty),*) }) => {
        const _: () = {
            type Size = $size;
            #[unsafe(export_name = concat!($prefix, $name, $suffix))]
            unsafe extern "C-unwind" fn symbol(layout: c_int, $($argument: $type),*) {
                let outcome = run!($name, $function, $sizes, (layout.into()), $($argument)*);
                if let Err(position) = outcome {
                    report_to_cblas($name, position);
                }
            }
        };
    };
}

macro_rules! function_symbol {
    ($prefix:literal, $name:expr, $suffix:literal, $size:ty,
     { $function:expr, $sizes:tt, ($($argument:ident: $type:ty),*) }) => {
        const _: () = {
            type Size = $size;
            #[unsafe(export_name = concat!($prefix, $name, $suffix))]
            unsafe extern "C" fn symbol($($argument: $type),*) -> Real {
                run!($name, $function, $sizes, (), $($argument)*).unwrap_or(f64::NAN) as Real
            }
        };
    };
}

/// Also defines a constant with its address.
macro_rules! lapack_symbol {
    ($address:ident, $prefix:literal, $name:expr, $suffix:literal, $integer:ty,
     { $function:expr, $sizes:tt, ($($argument:ident: $type:ty),*) }) => {
        const $address: *const () = {
            type Integer = $integer;
            type Size = ByReference<Integer>;
            #[unsafe(export_name = concat!($prefix, $name, $suffix))]
            unsafe extern "C-unwind" fn symbol($($argument: $type,)* info: *mut Integer) {
                let outcome = run!($name, $function, $sizes, (), $($argument)*);
                let code = outcome.map_or_else(|bad| -Integer::from(bad), |index| index as Integer);
                // SAFETY: the caller passes an integer for it.
                unsafe { info.write(code) };
                if let Err(position) = outcome {
                    report_to_fortran($name, position, Integer::BITS == 64);
                }
            }
            symbol as *const ()
        };
    };
}

/// Passes the call on to `NARROW` or `WIDE`, whichever has the program's integers.
macro_rules! plain_lapack_symbol {
    ($name:expr, { $function:expr, $sizes:tt, ($($argument:ident: $type:ty),*) }) => {
        const _: () = {
            type Integer = i32;
            type Size = ByReference<Integer>;
            type Symbol = unsafe extern "C-unwind" fn($($type,)* *mut Integer);
            #[unsafe(export_name = concat!($name, "_"))]
            unsafe extern "C-unwind" fn symbol($($argument: $type,)* info: *mut Integer) {
                let addresses = info.addr() $(| $argument.address_of_size())*;
                let chosen = if width::lapack_is_wide($name, addresses) { WIDE } else { NARROW };
                // SAFETY: both take as many pointers, and the caller passes what they specify.
                unsafe { std::mem::transmute::<*const (), Symbol>(chosen)($($argument,)* info) }
            }
        };
    };
}
