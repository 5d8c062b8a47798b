//! `hybla bench`.

use crate::sandbox::{SPLIT, Sandbox, number};

const KEYS: &[&str] = &["op", "n", "seconds", "gflops", "gpu_share", "residual"];
/// Each routine, and its multiply-adds in units of n³/6.
const OPS: [(&str, f64); 12] = [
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
    ("qr", 4.0),
];

#[test]
fn each_routine_and_size_gets_a_line_in_every_precision_and_order() {
    let (sandbox, ops) = (Sandbox::new(), OPS.map(|(op, _)| op).join(" "));
    for (precision, flops) in [("f32", 2.0), ("f64", 2.0), ("complex32", 8.0), ("complex64", 8.0)] {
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
    let arguments = "bench gemm --n 8 --repeats 3 --precision complex32";
    let run = Sandbox::new().run_with(&[("HYBLA_LOG", "1")], arguments);
    run.succeeds().prints("complex32, row-major, median of 3").prints("Gflop/s");
    assert_eq!(run.stderr.matches("gemm complex32").count(), 4, "{run:?}");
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
    ] {
        Sandbox::new().run(arguments).fails(2, cause);
    }
    Sandbox::new().run_with(&[("HYBLA_TILE", "wide")], "bench gemm").fails(2, "HYBLA_TILE");
}
