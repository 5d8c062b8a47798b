//! `hybla svd`. What it shares with `eig` is tested there.

use hybla::ndarray::{Array2, s};
use hybla::num_complex::Complex64;
use hybla_io::write_matrix;

use crate::sandbox::{SPLIT, Sandbox};

#[test]
fn known_singular_values_are_printed() {
    let sandbox = Sandbox::new();
    for (a, values) in [
        ("3,0\n4,0\n0,-2\n", &[5.0, 2.0][..]),
        ("3,4,0\n6,8,0\n", &[125f64.sqrt(), 0.0]),
        ("3\n4\n", &[5.0]),
        ("-7\n", &[7.0]),
    ] {
        sandbox.write("a.csv", a);
        sandbox.run("svd a.csv").prints_values(values);
        sandbox.run("svd a.csv --right v.csv").prints_values(values);
    }
}

#[test]
fn the_files_multiply_to_the_matrix() {
    let (sandbox, adjoint) = (Sandbox::new(), |a: &Array2<Complex64>| a.t().mapv(|x| x.conj()));
    let keys = ["m", "n", "seconds", "gpu_share", "backward_error", "orthogonality_error"];
    for ((m, n), full) in
        [((70, 37), ""), ((37, 70), ""), ((40, 21), "--full"), ((21, 40), "--full")]
    {
        let (a, k) = (hybla_check::random_matrix::<Complex64>((m, n), false, 1).unwrap(), m.min(n));
        write_matrix(sandbox.path("a.npy"), a.view()).unwrap();
        let arguments = format!("svd a.npy --out s.csv --left u.npy --right v.mtx --json {full}");
        assert_eq!(sandbox.run_with(SPLIT, &arguments).objects(&keys)[0]["m"], m);

        let [u, values, v] =
            ["u.npy", "s.csv", "v.mtx"].map(|name| sandbox.matrix::<Complex64>(name));
        let columns = if full.is_empty() { [k, k] } else { [m, n] };
        assert_eq!([u.dim(), v.dim()], [(m, columns[0]), (n, columns[1])]);
        let product = (&u.slice(s![.., ..k]) * &values.t()).dot(&adjoint(&v).slice(s![..k, ..]));
        let [of_u, of_v] =
            [u, v].map(|q| adjoint(&q).dot(&q) - Array2::<Complex64>::eye(q.ncols()));
        assert!([product - a, of_u, of_v].iter().flatten().all(|error| error.norm() < 1e-12));
    }
}

#[test]
fn a_huge_square_basis_matters_only_if_it_is_wanted() {
    let sandbox = Sandbox::new();
    sandbox.write_mtx("a.mtx", "coordinate real general\n1000000 1 1\n7 1 -2");
    sandbox.run("svd a.mtx --full --left u.npy").fails(2, "memory");
    sandbox.run("svd a.mtx --full --right v.npy").prints_values(&[2.0]);
}

#[test]
fn clashing_options_are_refused_before_any_reading() {
    let sandbox = Sandbox::new();
    sandbox.run("svd absent.csv --full").fails(2, "--left");
    sandbox.run("svd absent.csv --left q.npy --right ./q.npy").fails(2, "--right needs a file");
}
