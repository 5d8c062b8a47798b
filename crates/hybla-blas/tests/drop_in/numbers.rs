//! Runs each case of `numbers.c` in every precision, on the CPU and on emulated devices.

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::program::{CPU, EMULATED, command, compile, succeed};

/// One real and one complex precision use the 64-bit names.
static PROGRAMS: LazyLock<[PathBuf; 4]> = LazyLock::new(|| {
    ['s', 'd', 'c', 'z'].map(|letter| {
        let is_among = |letters: &str| u8::from(letters.contains(letter));
        let flags = [
            format!("-DPRECISION={letter}"),
            format!("-DIS_SINGLE={}", is_among("sc")),
            format!("-DIS_COMPLEX={}", is_among("cz")),
            format!("-{}HYBLA_ILP64", if "sz".contains(letter) { 'D' } else { 'U' }),
        ];
        compile("tests/drop_in/numbers.c", &format!("numbers-{letter}"), &flags)
    })
});

macro_rules! cases {
    ($($case:ident)*) => {$(
        #[test]
        fn $case() {
            for program in &*PROGRAMS {
                for settings in [CPU, EMULATED] {
                    assert_eq!(succeed(command(program, settings).arg(stringify!($case))), ["", ""]);
                }
            }
        }
    )*};
}

cases! {
    zero_factors_hide_nan
    ignored_triangles_are_left_alone
    pivots_follow_the_reference
    info_counts_in_the_whole_matrix
    any_exchanges_are_applied
    reflectors_survive_extreme_scales
    q_takes_a_back_to_r
    least_squares_in_all_four_cases
    queries_touch_only_the_workspace
    operands_may_share_an_array
    offsets_have_64_bits
}
