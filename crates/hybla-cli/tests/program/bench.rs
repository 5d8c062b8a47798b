//! `hybla bench`.

use crate::sandbox::{SPLIT, Sandbox, number};

pub const KEYS: &[&str] =
    &["op", "n", "seconds", "gflops", "gpu_share", "residual", "m", "k", "forced_share", "runs"];
/// Each routine, and its multiply-adds in units of n³/6.
const OPS: [(&str, f64); 17] = [
    ("gemm", 6.0),
    ("symm", 6.0),
    ("hemm", 6.0),
    ("syrk", 3.0),
    ("herk", 3.0),
    ("syr2k", 6.0),
    ("her2k", 6.0),
    ("trmm", 3.0),
    ("trsm", 3.0),
    ("lu", 2.0),
    ("cholesky", 1.0),
    ("ldlt", 1.0),
    ("qr", 4.0),
    ("eigh", 14.0),
    ("eigvalsh", 4.0),
    ("svd", 28.0),
    ("svdvals", 8.0),
];

#[test]
fn each_routine_and_size_gets_a_line_in_every_precision_and_order() {
    let (sandbox, ops) = (Sandbox::new(), OPS.map(|(op, _)| op).join(" "));
    for (precision, flops) in [("f32", 2.0), ("f64", 2.0), ("c32", 8.0), ("c64", 8.0)] {
        for order in ["row", "column"] {
            let arguments = format!(
                "bench {ops} --n 1,150 --repeats 1 --precision {precision} --order {order} --json"
            );
            let objects = sandbox.run(&arguments).objects(KEYS);
            let cases = OPS.map(|(op, sixths)| [(op, 1, sixths), (op, 150, sixths)]).concat();
            assert_eq!(objects.len(), cases.len());
            for (object, (op, n, sixths)) in objects.iter().zip(cases) {
                assert!(object["op"] == op && object["n"] == n, "{object}");
                let counted = 1e9 * number(object, "gflops") * number(object, "seconds");
                let expected = flops * f64::from(n).powi(3) * sixths / 6.0;
                assert!((counted / expected - 1.0).abs() <= 1e-9, "{object}");
                assert!(number(object, "residual") <= 16.0, "{object}");
                assert_eq!(object["gpu_share"], 0.0);
            }
        }
    }
}

#[test]
fn the_repeats_follow_one_warm_up() {
    let arguments = "bench gemm --n 8 --repeats 3 --precision c32";
    let run = Sandbox::new().run_with(&[("HYBLA_LOG", "1")], arguments);
    run.succeeds().prints("c32, row-major, median of 3").prints("Gflop/s");
    assert_eq!(run.stderr.matches("gemm c32").count(), 4, "{run:?}");
    assert!(!run.stdout.contains("emulated"), "{run:?}");
}

#[test]
fn emulated_speeds_are_marked_as_meaningless() {
    let sandbox = Sandbox::new();
    sandbox.run_with(SPLIT, "bench gemm --n 64").succeeds().prints("speeds mean nothing");
    let run = sandbox.run_with(SPLIT, "bench gemm lu --n 200 --repeats 1 --json");
    assert!(run.stderr.contains("speeds mean nothing"), "{run:?}");
    let shares: Vec<_> = run.objects(KEYS).iter().map(|line| number(line, "gpu_share")).collect();
    assert!(shares.len() == 2 && shares.iter().all(|share| (share - 0.5).abs() <= 0.05), "{run:?}");
}

#[test]
#[cfg(target_os = "linux")]
fn a_size_that_cannot_fit_is_refused_before_any_is_timed() {
    for n in [20_000_000, usize::MAX] {
        let run = Sandbox::new().run(&format!("bench lu --n 8,{n}"));
        assert_eq!(run.fails(2, &format!("lu with n = {n} needs")).stdout, "");
    }
}

#[test]
fn bad_usage_is_named() {
    for (arguments, cause) in [
        ("bench", "<OP>"),
        ("bench fft", "fft"),
        ("bench gemm --n 0", "--n"),
        ("bench gemm --n 8,x", "--n"),
        ("bench gemm --repeats 0", "--repeats"),
        ("bench lu --n 8x0", "--n"),
        ("bench gemm --n 2x2x2x2", "--n"),
        ("bench lu gemm --n 8x4", "gemm cannot take --n 8x4: it takes N or MxNxK"),
        ("bench qr --n 8x4x2", "it takes N or MxN"),
        ("bench cholesky --n 8x4", "square"),
        ("bench gemm --csv --json", "cannot be used with"),
        ("bench tasks gemm", "apart from the other routines"),
        ("bench tasks --n 8x8", "a count"),
        ("bench tasks --sweep-share", "no flops"),
    ] {
        Sandbox::new().run(arguments).fails(2, cause);
    }
    Sandbox::new().run_with(&[("HYBLA_TILE", "wide")], "bench gemm").fails(2, "HYBLA_TILE");
}

#[test]
fn rectangular_shapes_are_counted_and_checked() {
    let of_qr = 2.0 * 90.0 * 900.0 - 2.0 * 27_000.0 / 3.0;
    for (arguments, [m, n], k, flops) in [
        ("gemm --n 90x30x7", [90, 30], Some(7), 2.0 * 90.0 * 30.0 * 7.0),
        ("trsm --n 90x30", [90, 30], None, 90.0 * 90.0 * 30.0),
        ("lu --n 90x30", [90, 30], None, of_qr / 2.0),
        ("lu --n 30x90", [30, 90], None, of_qr / 2.0),
        ("qr --n 90x30", [90, 30], None, of_qr),
        ("qr --n 30x90", [30, 90], None, of_qr),
    ] {
        for order in ["row", "column"] {
            let arguments = format!("bench {arguments} --order {order} --repeats 1 --json");
            let object = &Sandbox::new().run(&arguments).objects(KEYS)[0];
            assert!(object["m"] == m && object["n"] == n && object["k"].as_u64() == k, "{object}");
            let counted = 1e9 * number(object, "gflops") * number(object, "seconds");
            assert!((counted / flops - 1.0).abs() <= 1e-9, "{object}");
        }
    }
}

#[test]
fn a_solve_counts_its_factorization_and_each_right_hand_side() {
    let objects = Sandbox::new().run("bench solve --n 60,60x3 --repeats 1 --json").objects(KEYS);
    assert_eq!(objects.len(), 2);
    for (object, k) in objects.iter().zip([1, 3]) {
        assert!(object["op"] == "solve" && object["n"] == 60 && object["k"] == k, "{object}");
        let counted = 1e9 * number(object, "gflops") * number(object, "seconds");
        assert!((counted / (7200.0 * f64::from(20 + k)) - 1.0).abs() <= 1e-9, "{object}");
    }
}

#[test]
fn csv_has_a_header_and_the_same_records() {
    let run = Sandbox::new().run("bench gemm lu --n 8 --csv");
    let lines: Vec<Vec<_>> =
        run.succeeds().stdout.lines().map(|line| line.split(',').collect()).collect();
    assert_eq!((lines.len(), &lines[0][..], &*run.stderr), (3, KEYS, ""));
    for (line, op, k) in [(&lines[1], "gemm", "8"), (&lines[2], "lu", "")] {
        assert_eq!([line[0], line[1], line[6], line[7], line[8]], [op, "8", "8", k, ""]);
        assert!(line[9].parse::<usize>().unwrap() >= 5, "{run:?}");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_terminal_shows_progress_apart_from_the_results() {
    let (run, shown) = Sandbox::new().run_on_a_terminal("bench lu --n 8 --repeats 1 --json");
    assert_eq!(run.objects(KEYS).len(), 1);
    assert!(shown.contains("lu with n = 8"), "{shown:?}");
}

#[test]
fn empty_tasks_are_timed_in_each_pattern() {
    let keys = [&KEYS[..6], &["pattern", "seconds_per_task", "runs"]].concat();
    let objects = Sandbox::new().run("bench tasks --n 1,20001 --repeats 1 --json").objects(&keys);
    let cases = [("independent", 1), ("independent", 20001), ("chain", 1), ("chain", 20001)];
    assert_eq!(objects.len(), cases.len());
    for (object, (pattern, n)) in objects.iter().zip(cases) {
        assert!(object["pattern"] == pattern && object["n"] == n, "{object}");
        let total = number(object, "seconds_per_task") * f64::from(n);
        assert!((total / number(object, "seconds") - 1.0).abs() <= 1e-9, "{object}");
    }
}
