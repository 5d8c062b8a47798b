//! Tables of numbers, in each role, since that settles some of their commas.

#![no_main]

use hybla_fuzz::check_as;
use hybla_io::Role;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let roles = [Role::Any, Role::Coefficients, Role::RightHandSide];
    check_as(bytes, roles[bytes.len() % roles.len()]);
});
