//! Reports a bad argument to the program's own handler, or else on standard error.
//!
//! The library defines no handler, since a preloaded one would hide those of R and Octave. Theirs
//! leave by `longjmp` or an exception, so no frame from here up may own anything while they run.

use std::ffi::{c_char, c_int};

use crate::process::print;

type Xerbla<I> = unsafe extern "C-unwind" fn(*const u8, *const I, usize);
type CblasXerbla = unsafe extern "C-unwind" fn(c_int, *const u8, *const c_char, ...);

/// A plain name's handler has the program's width, and in little-endian order reads this in both.
#[repr(align(8))]
struct EitherWidth([i32; 2]);

/// What the dynamic linker found under each name.
#[repr(C)]
struct Handlers {
    xerbla: Option<Xerbla<i32>>,
    xerbla_64: Option<Xerbla<i64>>,
    cblas_xerbla: Option<CblasXerbla>,
    row_major_flag: *mut c_int,
}

// Stable Rust has no weak references. `dlsym` would not do: a program exports its handler only if
// a library that it links refers to it.
std::arch::global_asm!(
    ".weak xerbla_, xerbla_64_, cblas_xerbla, RowMajorStrg",
    ".pushsection .data.rel.ro.hybla_blas_handlers, \"aw\"",
    ".balign 8",
    ".globl hybla_blas_handlers",
    ".hidden hybla_blas_handlers",
    "hybla_blas_handlers: .8byte xerbla_, xerbla_64_, cblas_xerbla, RowMajorStrg",
    ".popsection",
);

unsafe extern "C" {
    #[link_name = "hybla_blas_handlers"]
    safe static HANDLERS: Handlers;
}

/// `name` is as in the log, and `is_wide` tells that the caller's integers have 64 bits.
#[cold]
pub(crate) fn report_to_fortran(name: &str, position: u8, is_wide: bool) {
    // Handlers written in C read up to a terminator.
    let mut padded = *b"      \0";
    padded[..name.len()].copy_from_slice(name.as_bytes());
    padded.make_ascii_uppercase();
    let (text, length) = (padded.as_ptr(), padded.len() - 1);
    match (HANDLERS.xerbla_64.filter(|_| is_wide), HANDLERS.xerbla) {
        // SAFETY: these are the arguments that a handler of this name takes.
        (Some(handler), _) => unsafe { handler(text, &position.into(), length) },
        // SAFETY: as above.
        (None, Some(handler)) => unsafe {
            handler(text, EitherWidth([position.into(), 0]).0.as_ptr(), length)
        },
        (None, None) => complain("", name, position),
    }
}

/// `position` is that in the Fortran signature, which lacks the layout.
#[cold]
pub(crate) fn report_to_cblas(name: &str, position: u8) {
    let Some(handler) = HANDLERS.cblas_xerbla else {
        return complain("cblas_", name, position + 1);
    };
    let mut terminated = *b"cblas_\0\0\0\0\0\0\0";
    terminated["cblas_".len()..][..name.len()].copy_from_slice(name.as_bytes());
    // SAFETY: the flag is an int, and the handler takes two strings after the position.
    unsafe {
        // While it is set, the reference's handler renumbers arguments as for a transposed call.
        if !HANDLERS.row_major_flag.is_null() {
            HANDLERS.row_major_flag.write(0);
        }
        handler(c_int::from(position) + 1, terminated.as_ptr(), c"".as_ptr());
    }
}

fn complain(prefix: &str, name: &str, position: u8) {
    print(&format!("hybla: argument {position} of {prefix}{name} is invalid\n"));
}
