//! MATLAB files, `.npz` and tar archives, which their seeds and dictionary lead to.

#![no_main]

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    hybla_fuzz::check(bytes);
});
