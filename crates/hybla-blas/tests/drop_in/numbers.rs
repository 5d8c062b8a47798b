//! Runs `exceptions.c` and each case of `numbers.c` in every precision, on the CPU and on emulated devices.

use std::path::PathBuf;
use std::sync::LazyLock;

use crate::program::{CPU, EMULATED, Settings, command, compile, succeed};

static PROGRAMS: LazyLock<[PathBuf; 4]> = LazyLock::new(|| in_each_precision("numbers"));

/// One real and one complex precision use the 64-bit names.
fn in_each_precision(name: &str) -> [PathBuf; 4] {
    ['s', 'd', 'c', 'z'].map(|letter| {
        let is_among = |letters: &str| u8::from(letters.contains(letter));
        let flags = [
            format!("-DPRECISION={letter}"),
            format!("-DIS_SINGLE={}", is_among("sc")),
            format!("-DIS_COMPLEX={}", is_among("cz")),
            format!("-{}HYBLA_ILP64", if "sz".contains(letter) { 'D' } else { 'U' }),
        ];
        compile(&format!("tests/drop_in/{name}.c"), &format!("{name}-{letter}"), &flags)
    })
}

/// With one thread the caller runs every kernel. With devices, the cost model has a choice to make.
#[test]
fn clean_input_raises_no_exception() {
    const ALONE: Settings = &[("HYBLA_DEVICES", "cpu"), ("HYBLA_THREADS", "1")];
    const CHOOSING: Settings = &[("HYBLA_DEVICES", "emulated"), ("HYBLA_THREADS", "2")];
    for program in in_each_precision("exceptions") {
        for (settings, orders) in [
            (ALONE, ["1", "150"]),
            (CPU, ["50", "150"]),
            (CHOOSING, ["100", "201"]),
            (EMULATED, ["19", "19"]),
        ] {
            assert_eq!(succeed(command(&program, settings).args(orders)), ["", ""]);
        }
    }
}

#[test]
fn norms_estimates_and_pivoted_qr_have_their_known_values() {
    for program in in_each_precision("conditioning") {
        for settings in [CPU, EMULATED] {
            assert_eq!(succeed(&mut command(&program, settings)), ["", ""]);
        }
    }
}

#[test]
fn nan_and_infinity_give_the_reference_s_answers() {
    for program in in_each_precision("not_finite") {
        for settings in [CPU, EMULATED] {
            assert_eq!(succeed(&mut command(&program, settings)), ["", ""]);
        }
    }
}

fn run_at_orders(name: &str) {
    for program in in_each_precision(name) {
        for (settings, largest) in [(CPU, "200"), (EMULATED, "19")] {
            assert_eq!(succeed(command(&program, settings).args(["1", "4", largest])), ["", ""]);
        }
    }
}

#[test]
fn eigenproblems_have_their_known_solutions() {
    run_at_orders("eigen");
}

#[test]
fn the_svd_and_least_norm_have_their_known_solutions() {
    run_at_orders("svd");
}

fn run_case<'p>(case: &str, programs: impl IntoIterator<Item = &'p PathBuf>) {
    for program in programs {
        for settings in [CPU, EMULATED] {
            assert_eq!(succeed(command(program, settings).arg(case)), ["", ""]);
        }
    }
}

#[test]
fn mixed_precision_says_what_it_did() {
    let [_, real, _, complex] = &*PROGRAMS;
    run_case("mixed_precision_says_what_it_did", [real, complex]);
}

macro_rules! cases {
    ($($case:ident)*) => {$(
        #[test]
        fn $case() {
            run_case(stringify!($case), &*PROGRAMS);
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
    empty_operands_may_have_no_leading_dimension
    r_conjugates
    nan_reaches_only_what_depends_on_it
    a_bad_pivot_makes_no_nan
    graded_rows_keep_their_digits
    gecon_leaves_a_null_vector_in_its_workspace
    least_squares_spreads_an_infinity
}
