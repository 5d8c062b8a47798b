//! `hybla eig`.

use std::f64::consts::PI;
use std::fs;

use hybla::ndarray::{Array2, array};
use hybla::num_complex::Complex64;
use hybla_io::write_matrix;

use crate::sandbox::{SPLIT, Sandbox, number};

const KEYS: &[&str] = &["n", "count", "seconds", "gpu_share", "backward_error"];

/// `a.csv` has the eigenvalues 25 and 50, with the vectors (0.8, −0.6) and (0.6, 0.8).
fn with_small_matrix() -> Sandbox {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "34,12\n12,41\n");
    sandbox
}

/// `a.mtx` is the second difference of this order, whose eigenvalues are returned.
fn with_second_difference(n: usize) -> (Sandbox, Vec<f64>) {
    let diagonal = (1..=n).map(|i| format!("{i} {i} 2\n"));
    let entries = String::from_iter(diagonal.chain((1..n).map(|i| format!("{} {i} -1\n", i + 1))));
    let sandbox = Sandbox::new();
    sandbox.write_mtx(
        "a.mtx",
        &format!("coordinate real symmetric\n{n} {n} {}\n{entries}", 2 * n - 1),
    );
    (sandbox, (1..=n).map(|k| 2.0 - 2.0 * (k as f64 * PI / (n + 1) as f64).cos()).collect())
}

#[test]
fn values_go_to_the_terminal_to_json_or_to_a_file() {
    let sandbox = with_small_matrix();
    for arguments in ["eig a.csv", "eig a.csv --out -", "eig a.csv --out - --json"] {
        assert!(sandbox.run(arguments).prints_values(&[25.0, 50.0]).stderr.contains("backward"));
    }
    let object = &sandbox.run("eig a.csv --json").objects(&[KEYS, &["values"]].concat())[0];
    assert!(object["count"] == 2 && (object["values"][1].as_f64().unwrap() - 50.0).abs() < 1e-13);

    sandbox.run("eig a.csv --out w.txt --vectors v.csv").succeeds().prints("w.txt").prints("v.csv");
    let (values, vectors) = (sandbox.matrix::<f64>("w.txt"), sandbox.matrix::<f64>("v.csv"));
    assert!((values - array![[25.0], [50.0]]).iter().all(|error| error.abs() < 1e-13));
    let cosines = vectors.t().dot(&array![[0.8, 0.6], [-0.6, 0.8]]).abs();
    assert!((cosines - Array2::<f64>::eye(2)).iter().all(|error| error.abs() < 1e-14));
}

#[test]
fn a_part_of_the_spectrum_is_chosen_by_place_or_by_value() {
    let (sandbox, all) = with_second_difference(8);
    for (option, places) in [
        ("--index 1:3", 0..3),
        ("--index -3:", 5..8),
        ("--index :-7", 0..2),
        ("--index 8", 7..8),
        ("--range -1:2", 0..4),
        ("--range 2:", 4..8),
        ("--range :-1", 0..0),
    ] {
        let run = sandbox.run(&format!("eig a.mtx {option} --vectors v.npy"));
        run.prints_values(&all[places.clone()]);
        assert_eq!(sandbox.matrix::<f64>("v.npy").dim(), (8, places.len()));
    }
    for (option, cause) in [
        ("--index 0:3", "1 is the smallest"),
        ("--index 1:9", "beyond the matrix's 8"),
        ("--index -9223372036854775808", "beyond"),
        ("--index -1:2", "backwards"),
        ("--range 2:1", "LOW at most HIGH"),
        ("--range nan:", "LOW at most HIGH"),
        ("--range 1: --index 1", "cannot be used with"),
    ] {
        sandbox.run(&format!("eig a.mtx {option}")).fails(2, cause);
    }
}

#[test]
fn a_sparse_file_gets_its_known_spectrum_on_devices() {
    let (sandbox, all) = with_second_difference(70);
    sandbox.run_with(SPLIT, "eig a.mtx").prints_values(&all);
    let run = sandbox.run_with(SPLIT, "eig a.mtx --vectors v.npy --out w.npy --json");
    let object = &run.objects(&[KEYS, &["orthogonality_error"]].concat())[0];
    assert!(number(object, "gpu_share") > 0.0, "{object}");
    let (a, v) = (sandbox.matrix::<f64>("a.mtx"), sandbox.matrix::<f64>("v.npy"));
    let rebuilt = (&v * &sandbox.matrix::<f64>("w.npy").t()).dot(&v.t());
    assert!((rebuilt - a).iter().all(|error| error.abs() < 1e-12));
}

#[test]
fn any_scale_passes_the_check() {
    let sandbox = Sandbox::new();
    for scale in [0.0, 1e-320, 1e-300, 1e300] {
        write_matrix(sandbox.path("a.npy"), (array![[34.0, 12.0], [12.0, 41.0]] * scale).view())
            .unwrap();
        for arguments in
            ["eig a.npy", "eig a.npy --vectors v.npy", "svd a.npy", "svd a.npy --left u.npy"]
        {
            let order = if arguments.starts_with("eig") { [25.0, 50.0] } else { [50.0, 25.0] };
            sandbox.run(arguments).prints_values(&order.map(|value| value * scale));
        }
    }
    sandbox.write("a.csv", "1e308,1e308\n1e308,1e308\n");
    sandbox.run("eig a.csv").fails(1, "too large for double precision");
}

#[test]
fn a_second_matrix_makes_the_problem_generalized() {
    let sandbox = with_small_matrix();
    sandbox.write("b.csv", "25,0\n0,25\n");
    sandbox.run("eig a.csv --b b.csv").prints_values(&[1.0, 2.0]);
    sandbox.run("eig a.csv --b b.csv --index 2 --vectors v.npy").prints_values(&[2.0]);
    let error = sandbox.matrix::<f64>("v.npy").abs() - array![[0.12], [0.16]];
    assert!(error.iter().all(|error| error.abs() < 1e-15));

    // det(I − λB) = (1 − λ)(1 − 3λ).
    sandbox.write("i.csv", "1,0\n0,1\n");
    sandbox.write_mtx("b.mtx", "array complex hermitian\n2 2\n2 0\n0 1\n2 0");
    sandbox.run("eig i.csv --b b.mtx").prints_values(&[1.0 / 3.0, 1.0]);

    for (b, status, cause) in [
        ("1,2\n2,1\n", 1, "b.csv: the matrix is not positive definite"),
        ("2,1\n0,2\n", 2, "b.csv: the matrix is not symmetric"),
        ("2.0\n", 2, "A is 2x2, so B must be too, but it is 1x1"),
    ] {
        sandbox.write("b.csv", b);
        sandbox.run("eig a.csv --b b.csv").fails(status, cause);
    }
    sandbox.run("eig a.csv --b ./a.csv").fails(2, "the same matrix");
}

#[test]
fn an_ill_conditioned_b_gives_a_warning_and_then_an_error() {
    let (sandbox, _) = with_second_difference(3);
    let run = |small: f64| {
        sandbox.write("b.csv", &format!("{small:e},0,0\n0,1,0\n0,0,1\n"));
        let b = sandbox.matrix::<f64>("b.csv");
        let mirror = Array2::<f64>::eye(3) - 2.0 / 3.0;
        write_matrix(sandbox.path("b.npy"), mirror.dot(&b).dot(&mirror).view()).unwrap();
        sandbox.run("eig a.mtx --b b.npy --index 1")
    };
    assert!(!run(0.1).succeeds().stderr.contains("warning"));
    assert!(run(1e-9).succeeds().stderr.contains("warning: B is ill-conditioned"));
    run(4e-15).fails(1, "B is ill-conditioned");
}

#[test]
fn only_rounding_may_break_the_symmetry() {
    let sandbox = Sandbox::new();
    sandbox.write("a.csv", "0,0.30000000000000004\n0.3,0\n");
    sandbox.run("eig a.csv").prints_values(&[-0.3, 0.3]);
    sandbox.write("a.csv", "0,1e-17,1\n0,0,1\n1,1,0\n");
    sandbox.run("eig a.csv").prints_values(&[-(2f64.sqrt()), 0.0, 2f64.sqrt()]);

    for (a, cause) in [
        ("1,2\n2.000001,1\n", "not symmetric: entry (2, 1) is 2.000001, but entry (1, 2) is 2.0"),
        ("1e30,0,0\n0,1,2\n0,3,1\n", "entry (3, 2) is 3.0"),
        ("34,0\n12,41\n", "give --triangle lower"),
        ("34,12\n0,41\n", "give --triangle upper"),
        ("1+0j,0+1j\n0+1j,1+0j\n", "complex symmetric"),
        ("1+0j,0+0j\n0+0j,1+2j\n", "entry (2, 2) is 1.0+2.0j, which is not real"),
    ] {
        sandbox.write("a.csv", a);
        sandbox.run("eig a.csv").fails(2, cause);
    }
    sandbox.run("eig a.csv --triangle upper").fails(2, "1.0+2.0j, which is not real");
    sandbox.write_mtx("a.mtx", "coordinate real skew-symmetric\n2 2 1\n2 1 3");
    sandbox.run("eig a.mtx").fails(2, "not symmetric");
}

#[test]
fn one_triangle_can_stand_for_the_matrix() {
    let (sandbox, i) = (Sandbox::new(), Complex64::I);
    let a = array![[34.0.into(), 12.0 * i], [-12.0 * i, 41.0.into()]];
    for (triangle, other, unused) in [("lower", "upper", [0, 1]), ("upper", "lower", [1, 0])] {
        // The first is read by rows, and the second by columns.
        for name in ["a.csv", "a.mtx"] {
            let mut half = a.clone();
            for filler in [1e300, 0.0] {
                half[unused] = filler.into();
                write_matrix(sandbox.path(name), half.view()).unwrap();
                let run = sandbox.run(&format!("eig {name} --triangle {triangle} --vectors v.npy"));
                run.prints_values(&[25.0, 50.0]);
                let v = sandbox.matrix::<Complex64>("v.npy");
                let residual = a.dot(&v) - &v * &array![25.0, 50.0];
                assert!(residual.iter().all(|error| error.norm() < 1e-12), "{v}");
            }
            sandbox.run(&format!("eig {name} --triangle {other}")).fails(2, "only the diagonal");
        }
    }
}

#[test]
fn unfit_matrices_are_refused_by_both_commands() {
    let sandbox = Sandbox::new();
    sandbox.write("nan.csv", "1,nan\nnan,1\n");
    sandbox.write_mtx("empty.mtx", "array real general\n0 0");
    sandbox.write_mtx("huge.mtx", "coordinate real symmetric\n3000000 3000000 1\n1 1 1");
    for command in ["eig", "svd"] {
        sandbox.run(&format!("{command} nan.csv")).fails(2, "nan.csv");
        sandbox.run(&format!("{command} empty.mtx")).fails(2, "0x0, and so has no entries");
        sandbox.run(&format!("{command} huge.mtx")).fails(2, "memory");
    }
    sandbox.write("wide.csv", "5,6,7\n8,9,1\n");
    sandbox.run("eig wide.csv").fails(2, "square matrix, but this one is 2x3");
}

#[test]
fn no_file_is_lost() {
    let sandbox = with_small_matrix();
    sandbox.write("b.csv", "1,0\n0,1\n");
    sandbox.write("w.npy", "old");
    let mut cases = vec![
        ("--out a.csv", "would overwrite the input"),
        ("--b b.csv --vectors ./b.csv", "would overwrite the input"),
        ("--out new.npy --vectors ./new.npy", "--vectors needs a file of its own"),
        ("--vectors -", "--vectors needs a file of its own"),
        ("--out w.npy --vectors absent/v.npy", "absent"),
        // This fails only after the values have been written.
        ("--out w.npy --vectors v.csv --range 0:1", "v.csv"),
    ];
    #[cfg(unix)]
    {
        std::os::unix::fs::symlink("new.npy", sandbox.path("link.npy")).unwrap();
        cases.push(("--out link.npy --vectors new.npy", "a file of its own"));
    }
    let names = || fs::read_dir(sandbox.path("")).unwrap().count();
    let before = names();
    for (options, cause) in cases {
        sandbox.run(&format!("eig a.csv {options}")).fails(2, cause);
        assert_eq!((names(), fs::read(sandbox.path("w.npy")).unwrap()), (before, b"old".into()));
    }
}
