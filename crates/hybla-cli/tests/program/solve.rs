//! `hybla solve`.

use std::fs::{self, File};
use std::io::Write;

use flate2::write::GzEncoder;
use hybla::ndarray::{Array2, array};
use hybla::num_complex::Complex64;
use hybla_io::{MatrixFile, read_matrix, write_matrix};

use crate::sandbox::{SPLIT, Sandbox, number};

pub const KEYS: &[&str] = &["n", "method", "seconds", "gpu_share", "backward_error"];

/// Those of a dense solve that has these too. Only a rectangular one has `m`.
pub fn keys(extra: &[&'static str]) -> Vec<&'static str> {
    let last = (!extra.contains(&"m")).then_some("componentwise_error");
    [KEYS, extra, last.as_slice()].concat()
}

/// `a.mtx` is [1 1; 2 4], which needs a row swap and whose arithmetic is exact.
fn with_small_matrix() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write_mtx("a.mtx", "coordinate real general\n2 2 4\n1 1 1\n1 2 1\n2 1 2\n2 2 4");
    sandbox
}

fn read(sandbox: &Sandbox, name: &str) -> MatrixFile {
    read_matrix(sandbox.path(name)).unwrap()
}

#[test]
fn the_default_right_hand_side_gives_ones() {
    let sandbox = with_small_matrix();
    let run = sandbox.run("solve a.mtx --out x.npy");
    run.succeeds().prints("method lu").prints("cpu").prints("backward error").prints("x.npy");
    let x = read(&sandbox, "x.npy");
    assert!(x.is_vector());
    assert_eq!(x.into_dense::<f64>().unwrap(), array![[1.0], [1.0]]);
}

#[test]
fn a_gzipped_matrix_gives_one_json_object() {
    let sandbox = with_small_matrix();
    let mut gzip = GzEncoder::new(File::create(sandbox.path("a.gz")).unwrap(), Default::default());
    gzip.write_all(&fs::read(sandbox.path("a.mtx")).unwrap()).unwrap();
    gzip.finish().unwrap();

    let objects = sandbox.run("solve a.gz --dense --method lu --json").objects(&keys(&[]));
    let [object] = &objects[..] else { panic!("{objects:?}") };
    assert_eq!(object["n"], 2);
    assert_eq!(object["method"], "lu");
    assert_eq!(object["gpu_share"], 0.0);
    assert_eq!(object["backward_error"], 0.0);
    assert!(number(object, "seconds") > 0.0);
}

#[test]
fn the_solution_has_the_shape_of_the_right_hand_side() {
    let sandbox = with_small_matrix();
    write_matrix(sandbox.path("vector.npy"), array![3.0, 10.0].view()).unwrap();
    write_matrix(sandbox.path("column.npy"), array![[3.0], [10.0]].view()).unwrap();
    write_matrix(sandbox.path("two.mtx"), array![[3.0, 7.0], [10.0, 22.0]].view()).unwrap();
    for (b, is_vector, expected) in [
        ("vector.npy", true, array![[1.0], [2.0]]),
        ("column.npy", false, array![[1.0], [2.0]]),
        ("two.mtx", false, array![[1.0, 3.0], [2.0, 4.0]]),
    ] {
        sandbox.run(&format!("solve a.mtx --rhs {b} --out x.npy")).succeeds();
        let x = read(&sandbox, "x.npy");
        assert_eq!(x.is_vector(), is_vector, "{b}");
        assert_eq!(x.into_dense::<f64>().unwrap(), expected, "{b}");
    }
}

#[test]
fn the_solution_is_complex_if_either_input_is() {
    let sandbox = with_small_matrix();
    sandbox.write_mtx("complex_a.mtx", "array complex general\n2 2\n1 0\n0 0\n0 1\n1 0");
    sandbox.write_mtx("complex_b.mtx", "array complex general\n2 1\n1 1\n2 4");
    sandbox.write_mtx("real_b.mtx", "array real general\n2 1\n0\n1");
    let (one, i) = (Complex64::ONE, Complex64::I);
    for (inputs, expected) in [
        ("a.mtx --rhs complex_b.mtx", array![[one], [i]]),
        ("complex_a.mtx --rhs real_b.mtx", array![[-i], [one]]),
    ] {
        sandbox.run(&format!("solve {inputs} --out x.mtx")).succeeds();
        assert_eq!(read(&sandbox, "x.mtx").into_dense::<Complex64>().unwrap(), expected);
    }
}

#[test]
fn an_empty_system_has_an_empty_solution() {
    let sandbox = Sandbox::new();
    write_matrix(sandbox.path("a.npy"), Array2::<f64>::zeros((0, 0)).view()).unwrap();
    for (method, extra) in [("auto", &["inertia"][..]), ("lu", &[]), ("qr", &[])] {
        let run = sandbox.run(&format!("solve a.npy --json --out x.npy --method {method}"));
        assert_eq!(run.objects(&keys(extra))[0]["gpu_share"], 0.0);
        assert_eq!((read(&sandbox, "x.npy").shape(), &*run.stderr), ((0, 1), ""));
    }
}

#[test]
fn a_forced_share_is_reported() {
    let sandbox = Sandbox::new();
    let a = hybla_check::random_matrix::<f64>((200, 200), false, 1).unwrap();
    write_matrix(sandbox.path("a.npy"), a.view()).unwrap();
    let object = &sandbox.run_with(SPLIT, "solve a.npy --json --out x.npy").objects(&keys(&[]))[0];
    assert!((number(object, "gpu_share") - 0.5).abs() <= 0.05, "{object}");
    assert!(number(object, "backward_error") <= 1e-13, "{object}");
    let x = read(&sandbox, "x.npy").into_dense::<f64>().unwrap();
    assert!(x.iter().all(|entry| (entry - 1.0).abs() <= 1e-9));
    sandbox.run_with(SPLIT, "solve a.npy").succeeds().prints("emulated:0").prints("emulated:1");
}

#[test]
fn a_numerical_failure_names_its_cause_and_writes_nothing() {
    let sandbox = Sandbox::new();
    sandbox.write_mtx("singular.mtx", "array real general\n2 2\n1\n2\n2\n4");
    sandbox.write_mtx("tiny.mtx", "array real general\n1 1\n1e-300");
    sandbox.write_mtx("huge.mtx", "array real general\n1 1\n1e300");

    for (inputs, cause) in [
        ("singular.mtx", "singular: the pivot in column 2"),
        ("tiny.mtx --rhs huge.mtx", "not finite"),
    ] {
        let run = sandbox.run(&format!("solve {inputs} --out x.mtx --json"));
        assert_eq!(run.fails(1, cause).stdout, "");
        assert!(!sandbox.path("x.mtx").exists());
    }
}

#[test]
fn bad_input_is_refused_before_anything_is_computed() {
    let sandbox = with_small_matrix();
    sandbox.write_mtx("wide.mtx", "array real general\n1 2\n1\n2");
    sandbox.write_mtx("broken.mtx", "coordinate real general\n2 2 1\n3 1 1");
    sandbox.write_mtx("vast.mtx", "coordinate real general\n20000000 20000000 1\n1 1 1");
    sandbox.write_mtx("overflowing.mtx", "array real general\n2 2\n1e308\n0\n1e308\n1");
    for (arguments, cause) in [
        ("missing.mtx", "missing.mtx"),
        ("broken.mtx", "broken.mtx: line 3"),
        ("wide.mtx --method lu", "square matrix, but this one is 1x2"),
        ("vast.mtx --dense", "GiB of memory"),
        ("overflowing.mtx", "overflows in row 1"),
        ("wide.mtx --rhs a.mtx", "B must have 1 rows, but it is 2x2"),
        ("a.mtx --out x.mat", ".mtx, .npy, .csv or .txt"),
        ("a.mtx --out missing/x.mtx", "cannot create a file"),
        ("a.mtx --method guess", "guess"),
    ] {
        let run = sandbox.run_with(&[("HYBLA_LOG", "1")], &format!("solve {arguments}"));
        assert_eq!(run.fails(2, cause).stdout, "");
        assert!(!run.stderr.contains("lu_factor"), "{run:?}");
    }
    sandbox.run_with(&[("HYBLA_THREADS", "0")], "solve missing.mtx").fails(2, "HYBLA_THREADS");
}

#[test]
fn an_input_is_never_overwritten() {
    let sandbox = with_small_matrix();
    sandbox.write_mtx("b.mtx", "array real general\n2 1\n3\n10");
    let contents = || ["a.mtx", "b.mtx"].map(|name| fs::read(sandbox.path(name)).unwrap());
    let before = contents();
    sandbox.run("solve a.mtx --out ./a.mtx").fails(2, "overwrite the input a.mtx");
    sandbox.run("solve a.mtx --rhs b.mtx --out b.mtx").fails(2, "overwrite the input b.mtx");
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("a.mtx", sandbox.path("link.mtx")).unwrap();
        sandbox.run("solve a.mtx --out link.mtx").fails(2, "overwrite the input a.mtx");
    }
    assert_eq!(contents(), before);
}
