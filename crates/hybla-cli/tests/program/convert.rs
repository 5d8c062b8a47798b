use std::fs;

use hybla::ndarray::array;
use hybla_io::read_matrix;

use crate::sandbox::Sandbox;

#[test]
fn a_sparse_file_keeps_its_entries_and_its_symmetry() {
    let sandbox = Sandbox::new();
    for text in [
        "coordinate real general\n2 3 3\n2 3 3.0000000000000004e-1\n1 1 0e0\n2 3 5e-324",
        "coordinate real skew-symmetric\n2 2 1\n2 1 -4e0",
        "coordinate complex hermitian\n2 2 2\n1 1 2e0 0e0\n2 1 1e0 -3e0",
    ] {
        sandbox.write_mtx("a.mtx", text);
        sandbox.run("convert a.mtx b.mtx").succeeds();
        let [a, b] = ["a.mtx", "b.mtx"].map(|name| fs::read_to_string(sandbox.path(name)).unwrap());
        assert_eq!(a, b);
    }
}

#[test]
fn harwell_boeing_becomes_npy_and_then_an_array() {
    let sandbox = Sandbox::new();
    let text = "title\n3 1 1 1\nRSA 2 2 3\n(3I1) (3I1) (3F3.1)\n134\n122\n5.02.03.0\n";
    fs::write(sandbox.path("a.rsa"), text).unwrap();
    for (input, output) in [("a.rsa", "a.npy"), ("a.npy", "a.mtx")] {
        sandbox.run(&format!("convert {input} {output}")).succeeds();
        let file = read_matrix(sandbox.path(output)).unwrap();
        assert!(!file.is_coordinate());
        assert_eq!(file.into_dense::<f64>().unwrap(), array![[5.0, 2.0], [2.0, 3.0]]);
    }
}

#[test]
fn a_failure_leaves_every_file_as_it_was() {
    let sandbox = Sandbox::new();
    sandbox.write_mtx("a.mtx", "coordinate real general\n1 1 2\n1 1 1e308\n1 1 1e308");
    sandbox.write_mtx("bad.mtx", "coordinate real general\n1 1 1\n2 1 1");
    fs::write(sandbox.path("old.npy"), "old").unwrap();
    sandbox.run("convert bad.mtx old.npy").fails(2, "bad.mtx: line 3: row 2 is outside");
    sandbox.run("convert a.mtx old.npy").fails(2, "overflows");
    sandbox.run("convert a.mtx ./a.mtx").fails(2, "would overwrite the input");
    sandbox.run("convert a.mtx a.mat").fails(2, "must end in .mtx, .npy, .csv or .txt");
    assert_eq!(fs::read_to_string(sandbox.path("old.npy")).unwrap(), "old");
    assert_eq!(fs::read_dir(sandbox.path("")).unwrap().count(), 3);
}
