//! `hybla solve --method`, and what `auto` chooses.

use hybla::ndarray::{Array2, Axis, array};
use hybla::num_complex::Complex64;
use hybla_io::{read_matrix, write_matrix};
use serde_json::json;

use crate::sandbox::{SPLIT, Sandbox, number};
use crate::solve::keys;

fn with_matrix(a: &Array2<f64>) -> Sandbox {
    let sandbox = Sandbox::new();
    write_matrix(sandbox.path("a.npy"), a.view()).unwrap();
    sandbox
}

fn random(shape: (usize, usize), seed: u64) -> Array2<Complex64> {
    hybla_check::random_matrix(shape, false, seed).unwrap()
}

#[track_caller]
fn assert_solution(sandbox: &Sandbox, expected: &Array2<Complex64>) {
    let x = read_matrix(sandbox.path("x.npy")).unwrap().into_dense::<Complex64>().unwrap();
    assert_eq!(x.dim(), expected.dim());
    assert!((&x - expected).iter().all(|error| error.norm() <= 1e-12), "{x}");
}

#[test]
fn auto_chooses_from_the_matrix() {
    for (a, method, extra, tries_cholesky) in [
        (array![[4.0, 2.0], [2.0, 5.0]], "cholesky", &["inertia"][..], true),
        (array![[1.0, 2.0], [2.0, 1.0]], "lu", &[], true),
        (array![[4.0, 2.0], [2.0, -5.0]], "lu", &[], false),
        (array![[4.0, 1.0], [2.0, 5.0]], "lu", &[], false),
        (array![[4.0], [2.0]], "qr", &["m", "relative_residual"], false),
        (array![[2.0, 2.0]], "qr", &["m"], false),
    ] {
        let sandbox = with_matrix(&a);
        let run = sandbox.run_with(&[("HYBLA_LOG", "1")], "solve a.npy --json --out x.npy");
        assert_eq!(run.objects(&keys(extra))[0]["method"], method, "{a}");
        assert_eq!(run.stderr.contains("hybla: cholesky"), tries_cholesky, "{run:?}");
        assert!(!run.stderr.contains("warning"), "{run:?}");
        assert_solution(&sandbox, &Array2::ones((a.ncols(), 1)));
    }
    let indefinite = with_matrix(&array![[1.0, 2.0], [2.0, 1.0]]);
    indefinite.run("solve a.npy").succeeds().prints("Cholesky was tried first");
}

#[test]
fn every_method_solves_a_hermitian_system_on_devices() {
    let (sandbox, half, x) = (Sandbox::new(), random((70, 70), 1), random((70, 3), 2));
    let a = &half + &half.t().mapv(|entry| entry.conj()) + Array2::<Complex64>::eye(70) * 50.0;
    write_matrix(sandbox.path("a.npy"), a.view()).unwrap();
    write_matrix(sandbox.path("b.npy"), a.dot(&x).view()).unwrap();
    for (method, extra) in
        [("lu", &[][..]), ("cholesky", &["inertia"]), ("ldlt", &["inertia"]), ("qr", &[])]
    {
        let arguments = format!("solve a.npy --rhs b.npy --out x.npy --json --method {method}");
        let object = &sandbox.run_with(SPLIT, &arguments).objects(&keys(extra))[0];
        assert!(object["method"] == method && number(object, "gpu_share") > 0.0, "{object}");
        assert!(extra.is_empty() || object["inertia"] == json!([70, 0, 0]), "{object}");
        assert_solution(&sandbox, &x);
    }
}

#[test]
fn ldlt_takes_symmetric_and_hermitian_matrices_and_no_others() {
    let sandbox = with_matrix(&array![[0.0, 1.0, 2.0], [1.0, 3.0, 1.0], [2.0, 1.0, 0.0]]);
    let solve = "solve a.npy --method ldlt --out x.npy";
    sandbox.run(solve).succeeds().prints("inertia: 2 positive, 1 negative, 0 zero");
    assert_solution(&sandbox, &Array2::ones((3, 1)));

    let half = random((5, 5), 1);
    write_matrix(sandbox.path("a.npy"), (&half + &half.t()).view()).unwrap();
    assert_eq!(sandbox.run(&format!("{solve} --json")).objects(&keys(&[]))[0]["method"], "ldlt");
    assert_solution(&sandbox, &Array2::ones((5, 1)));

    with_matrix(&array![[1.0, 2.0], [3.0, 1.0]]).run(solve).fails(2, "entry (2, 1) is not");
    with_matrix(&array![[1.0, 1.0], [1.0, 1.0]]).run(solve).fails(1, "column 2 is exactly zero");
}

#[test]
fn cholesky_refuses_what_it_cannot_factor() {
    let mut lopsided = Array2::eye(70);
    lopsided[[3, 68]] = 1e-12;
    for (a, status, cause) in [
        (lopsided, 2, "entry (69, 4) is not the conjugate of entry (4, 69)"),
        (array![[1.0, 2.0]], 2, "square matrix, but this one is 1x2"),
        (array![[1.0, 2.0], [2.0, 1.0]], 1, "pivot in column 2"),
    ] {
        let sandbox = with_matrix(&a);
        sandbox.run("solve a.npy --method cholesky --out x.npy").fails(status, cause);
        assert!(!sandbox.path("x.npy").exists());
    }
    let sandbox = Sandbox::new();
    sandbox.write_mtx("symmetric.mtx", "array complex symmetric\n2 2\n4 0\n0 1\n4 0");
    sandbox.write_mtx("diagonal.mtx", "array complex general\n1 1\n4 1");
    for name in ["symmetric.mtx", "diagonal.mtx"] {
        sandbox.run(&format!("solve {name} --method cholesky")).fails(2, "Hermitian");
        sandbox.run(&format!("solve {name}")).succeeds().prints("method lu");
    }
}

#[test]
fn a_tall_system_gets_its_best_fit() {
    let sandbox = with_matrix(&Array2::ones((4, 1)));
    write_matrix(sandbox.path("b.npy"), array![1.0, 1.0, 1.0, 5.0].view()).unwrap();
    let run = sandbox.run("solve a.npy --rhs b.npy --out x.npy --json");
    let object = &run.objects(&keys(&["m", "relative_residual"]))[0];
    assert!(object["m"] == 4 && object["n"] == 1, "{object}");
    assert!((number(object, "relative_residual") - (12f64 / 28.0).sqrt()).abs() <= 1e-15);
    assert_solution(&sandbox, &array![[Complex64::from(2.0)]]);
    sandbox.run("solve a.npy").succeeds().prints("m = 4, n = 1").prints("relative residual");
}

#[test]
fn rectangular_systems_get_the_solution_of_lstsq() {
    let builder = hybla::Runtime::builder().devices(hybla::Devices::Cpu).gpu_share(None);
    let (sandbox, runtime) = (Sandbox::new(), builder.build().unwrap());
    for (m, n) in [(70, 37), (37, 70), (3, 0), (0, 3)] {
        let (a, b) = (random((m, n), 1), random((m, 2), 2));
        write_matrix(sandbox.path("a.npy"), a.view()).unwrap();
        write_matrix(sandbox.path("b.npy"), b.view()).unwrap();
        sandbox.run_with(SPLIT, "solve a.npy --rhs b.npy --out x.npy --method qr").succeeds();
        assert_solution(&sandbox, &runtime.lstsq(&a, &b).unwrap());
    }
}

#[test]
fn qr_names_a_lack_of_rank() {
    let tall = array![[1.0, 0.0], [2.0, 0.0], [3.0, 0.0]];
    for (a, cause) in [
        (tall.t().to_owned(), "full rank: row 2"),
        (tall, "full rank: column 2"),
        (array![[1.0, 0.0], [2.0, 0.0]], "full rank: diagonal entry 2"),
    ] {
        with_matrix(&a).run("solve a.npy --method qr").fails(1, cause);
    }
}

#[test]
fn a_lack_of_rank_gives_the_fit_of_least_norm_and_the_rank() {
    let tall = array![[1.0, 2.0], [1.0, 2.0], [1.0, 2.0]];
    for (a, b, x, rank) in [
        (tall.t().to_owned(), array![15.0, 0.0], array![1.0, 1.0, 1.0], 1),
        (tall, array![4.0, 5.0, 6.0], array![1.0, 2.0], 1),
        (Array2::zeros((2, 3)), array![1.0, 2.0], array![0.0, 0.0, 0.0], 0),
    ] {
        let sandbox = with_matrix(&a);
        write_matrix(sandbox.path("b.npy"), b.view()).unwrap();
        let run = sandbox.run("solve a.npy --rhs b.npy --out x.npy --json");
        let object = &run.objects(&keys(&["m", "relative_residual", "rank"]))[0];
        assert!(object["method"] == "svd" && object["rank"] == rank, "{object}");
        assert!(run.stderr.contains(&format!("A has rank {rank} and not 2")), "{run:?}");
        assert_solution(&sandbox, &x.mapv(Complex64::from).insert_axis(Axis(1)));
        sandbox.run("solve a.npy").succeeds().prints(&format!("rank: {rank}"));
    }
}

#[test]
fn an_ill_conditioned_matrix_is_solved_with_a_warning() {
    for (small, warns) in [(1e-15, false), (1e-17, true)] {
        let (square, tall) =
            (array![[1.0, 0.0], [0.0, small]], array![[1.0, 0.0], [0.0, small], [0.0, 0.0]]);
        let wide = tall.t().to_owned();
        for (a, method) in
            [(&square, "lu"), (&square, "cholesky"), (&square, "qr"), (&tall, "qr"), (&wide, "qr")]
        {
            let run = with_matrix(a).run(&format!("solve a.npy --method {method} --json"));
            assert_eq!(run.succeeds().stdout.lines().count(), 1);
            assert_eq!(run.stderr.contains("warning: A is ill-conditioned"), warns, "{run:?}");
        }
    }
}

#[test]
fn cholesky_takes_a_matrix_that_is_symmetric_to_rounding() {
    let sandbox = with_matrix(&array![[4.0, 0.1 + 0.2, 1e-17], [0.3, 5.0, 1.0], [0.0, 1.0, 3.0]]);
    for method in ["auto", "cholesky"] {
        let run = sandbox.run(&format!("solve a.npy --out x.npy --method {method}"));
        run.succeeds().prints("method cholesky");
        assert_solution(&sandbox, &Array2::ones((3, 1)));
    }
}

/// Partial pivoting doubles this matrix's last column with each step. Refinement makes up for
/// that in the small one, and only other pivots do in the large one.
#[test]
fn a_penalty_hides_no_wrong_solution() {
    for (n, method) in [(45, "lu"), (80, "auto"), (200, "auto"), (200, "qr")] {
        let a = Array2::from_shape_fn((n + 1, n + 1), |(row, col)| match (row, col) {
            _ if row == n || col == n => f64::from(row == col) * 1e30,
            _ if row == col || col == n - 1 => 1.0,
            _ => -f64::from(row > col),
        });
        let (sandbox, x) = (with_matrix(&a), random((n + 1, 1), 3));
        let b = a.mapv(Complex64::from).dot(&x);
        write_matrix(sandbox.path("b.npy"), b.view()).unwrap();
        sandbox.run(&format!("solve a.npy --rhs b.npy --out x.npy --method {method}")).succeeds();
        assert_solution(&sandbox, &x);
    }
}
