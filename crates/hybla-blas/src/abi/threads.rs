//! Lets a program, or threadpoolctl, change the number of CPU workers.

use std::ffi::c_int;

use crate::process::runtime;

#[unsafe(no_mangle)]
extern "C" fn hybla_get_num_threads() -> c_int {
    runtime("hybla_get_num_threads").threads() as c_int
}

/// As in OpenBLAS, there is no way to fail, so a number that is no setting changes nothing.
#[unsafe(no_mangle)]
extern "C" fn hybla_set_num_threads(threads: c_int) {
    _ = runtime("hybla_set_num_threads").set_threads(threads.max(0) as usize);
}
