//! How many bits the integers have that a program passes to the plain names.
//!
//! They have 32 by convention. But Debian's `liblapack64`, MKL's ILP64 interface and their like
//! take 64 under the same names, and so then does a program that was built for them. The arguments
//! do not tell, so each BLAS that the process has loaded is asked.

use std::ffi::{CStr, CString, c_int, c_void};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use hybla_runtime::fork::apart_from_forks;

use crate::process;

/// What the loaded libraries take. With neither bit, none of them is a BLAS.
const SOME_NARROW: u64 = 1;
const SOME_WIDE: u64 = 2;
const BOTH: u64 = SOME_NARROW | SOME_WIDE;

/// Those bits, below the loader's count of its changes at that time. Before any survey there may be both.
static SURVEYED: AtomicU64 = AtomicU64::new(BOTH);

/// Whether a LAPACK routine's integers, at these addresses ORed together, have 64 bits. It stops the
/// program if that cannot be told, since `info` and the pivots would be corrupt with the wrong width.
#[inline(always)]
pub(crate) fn lapack_is_wide(routine: &str, addresses: usize) -> bool {
    if !addresses.is_multiple_of(align_of::<i64>()) {
        return false;
    }
    match widths_now() {
        BOTH => process::stop(
            routine,
            &"one loaded BLAS takes 32-bit integers and another 64-bit ones under the same names, \
              so the width of this call's is unknown. Run this program without Hybla's library",
        ),
        widths => widths == SOME_WIDE,
    }
}

/// A size that a level-3 routine gets under a plain name. Nearly all read alike in both widths, so
/// the loader is seldom asked again.
///
/// # Safety
///
/// It must point to an integer of the program's width.
#[inline(always)]
pub(crate) unsafe fn size_at(address: *const i32) -> i64 {
    if may_be_wide() {
        // SAFETY: the caller's promise.
        return unsafe { size_of_either_width_at(address) };
    }
    // SAFETY: the caller's promise.
    unsafe { address.read() }.into()
}

#[cold]
unsafe fn size_of_either_width_at(address: *const i32) -> i64 {
    if SURVEYED.load(Relaxed) == BOTH {
        widths_now();
    }
    let wide = address.cast::<i64>();
    // SAFETY: the caller's promise. An aligned integer that is narrow after all has its other half
    // on the same page, and `size_in` then drops that.
    unsafe {
        match may_be_wide() && wide.is_aligned() && cfg!(target_endian = "little") {
            true => size_in(wide.read_volatile()),
            false => address.read().into(),
        }
    }
}

/// The same for one in a register, whose upper half a narrow caller may leave as it likes.
#[inline(always)]
pub(crate) fn size_in(bits: i64) -> i64 {
    let narrow = i64::from(bits as i32);
    if narrow != bits && may_be_wide() && widths_now() == SOME_WIDE { bits } else { narrow }
}

#[inline(always)]
fn may_be_wide() -> bool {
    SURVEYED.load(Relaxed) & SOME_WIDE != 0
}

/// It takes no lock of its own, since a library's constructor may call while the loader holds its.
#[inline(never)]
fn widths_now() -> u64 {
    let (mut changes, known) = (0, SURVEYED.load(Relaxed));
    for_each_object(|object| {
        changes = object.dlpi_adds + object.dlpi_subs;
        false
    });
    if known >> 2 == changes {
        return known & BOTH;
    }
    let widths = survey();
    SURVEYED.store(changes << 2 | widths, Relaxed);
    widths
}

#[cold]
fn survey() -> u64 {
    let mut names: Vec<CString> = Vec::new();
    for_each_object(|object| {
        // SAFETY: the loader gives each object a name, which is empty for the program.
        names.push(unsafe { CStr::from_ptr(object.dlpi_name) }.into());
        true
    });
    let widths = names.iter().fold(0, |widths, name| widths | width_of(name));
    // SAFETY: it only forgets the failed searches, which the program must not take for its own.
    unsafe { libc::dlerror() };
    widths
}

/// Whether the BLAS that a loaded object depends on takes 64 bits, if that can be told.
pub(crate) fn is_wide_in(object: &CStr) -> Option<bool> {
    Some(width_of(object)).filter(|&width| width != 0).map(|width| width == SOME_WIDE)
}

/// That of the BLAS which an object is or depends on, as told by a routine that we do not replace.
fn width_of(object: &CStr) -> u64 {
    type Isamax = unsafe extern "C" fn(*const i64, *const f32, *const i64) -> i32;
    /// 1 in the first 32 bits, and negative in all 64, for which the routine gives 0.
    const LENGTH: i64 = i64::from_ne_bytes([1, 0, 0, 0, 255, 255, 255, 255]);
    if cfg!(target_endian = "big") {
        return 0;
    }
    // SAFETY: nothing new is loaded, and the handle keeps the routine loaded. It has this
    // signature in either width, and reads one entry at most.
    unsafe {
        let handle = libc::dlopen(object.as_ptr(), libc::RTLD_LAZY | libc::RTLD_NOLOAD);
        if handle.is_null() {
            return 0;
        }
        let isamax = libc::dlsym(handle, c"isamax_".as_ptr());
        let isamax = std::mem::transmute::<*mut c_void, Option<Isamax>>(isamax);
        let width = match isamax.map(|isamax| isamax(&LENGTH, &1.0, &1)) {
            Some(1) => SOME_NARROW,
            Some(0) => SOME_WIDE,
            _ => 0,
        };
        libc::dlclose(handle);
        width
    }
}

/// Visits the loaded objects for as long as `visit` returns true.
fn for_each_object<F: FnMut(&libc::dl_phdr_info) -> bool>(mut visit: F) {
    unsafe extern "C" fn step<F: FnMut(&libc::dl_phdr_info) -> bool>(
        object: *mut libc::dl_phdr_info,
        _bytes: usize,
        visit: *mut c_void,
    ) -> c_int {
        // SAFETY: these are the loader's record and the closure below.
        c_int::from(!unsafe { (*visit.cast::<F>())(&*object) })
    }
    // SAFETY: the closure outlives the call.
    apart_from_forks(|| unsafe { libc::dl_iterate_phdr(Some(step::<F>), (&raw mut visit).cast()) });
}
