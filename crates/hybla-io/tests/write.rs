//! Round trips, and what writing does to the folder.

mod common;

use std::fs;
use std::path::Path;

use hybla_io::{Element, ErrorKind, check_output_path, read_matrix, write_matrix};
use ndarray::{Array2, Array3, ArrayView2, array, s};
use num_complex::c64;
use rand::rngs::Xoshiro256PlusPlus;
use rand::{RngExt, SeedableRng};
use tempfile::tempdir;

fn round_trips<T: Element>(matrix: ArrayView2<'_, T>) -> Vec<Array2<T>> {
    let folder = tempdir().unwrap();
    let tables = if matrix.is_empty() { &[][..] } else { &["x.csv", "x.txt"] };
    Vec::from_iter(["x.mtx", "x.NPY"].iter().chain(tables).map(|name| {
        let path = folder.path().join(name);
        write_matrix(&path, matrix).unwrap();
        read_matrix(path).unwrap().into_dense().unwrap()
    }))
}

fn names_in(folder: &Path) -> Vec<String> {
    let entries = fs::read_dir(folder).unwrap();
    entries.map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect()
}

#[test]
fn every_bit_survives_in_any_layout() {
    let mut random = Xoshiro256PlusPlus::seed_from_u64(1);
    let values = [0.0, -0.0, f64::MAX, f64::MIN_POSITIVE, 5e-324, 0.1, 1.234]
        .into_iter()
        .chain(std::iter::repeat_with(|| f64::from_bits(random.random())))
        .filter(|value| value.is_finite());
    let real = Array2::from_shape_vec((130, 70), values.take(130 * 70).collect()).unwrap();
    for view in [real.view(), real.t(), real.slice(s![..;-2, 1..;3]), real.slice(s![..0, ..])] {
        for copy in round_trips(view) {
            assert_eq!(copy.mapv(f64::to_bits), view.mapv(f64::to_bits));
        }
    }
    let complex = real.mapv(|value| c64(value, -value / 3.0));
    for copy in round_trips(complex.t()) {
        assert_eq!(copy, complex.t());
    }
}

#[test]
fn a_vector_is_one_column_of_text_or_a_one_dimensional_npy() {
    let folder = tempdir().unwrap();
    let (text, binary) = (folder.path().join("x.mtx"), folder.path().join("x.npy"));
    let vector = array![1.5, -200.0];
    write_matrix(&text, vector.view()).unwrap();
    write_matrix(&binary, vector.view()).unwrap();
    assert_eq!(
        fs::read_to_string(text).unwrap(),
        common::mtx("array real general", "2 1\n1.5e0\n-2e2\n")
    );
    let file = read_matrix(binary).unwrap();
    assert!(file.is_vector());
    assert_eq!(file.into_dense::<f64>().unwrap().column(0), vector);
}

#[test]
fn a_failed_write_leaves_the_old_file_and_nothing_else() {
    let folder = tempdir().unwrap();
    let path = folder.path().join("x.npy");
    fs::write(&path, "old").unwrap();

    let error = write_matrix(&path, array![[1.0, f64::NAN]].view()).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::NonFinite { row: 1, column: 2 }));
    let error = write_matrix(&path, Array3::<f64>::zeros((1, 1, 1)).view()).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Rank(3)));

    assert_eq!(fs::read_to_string(path).unwrap(), "old");
    assert_eq!(names_in(folder.path()), ["x.npy"]);
}

#[test]
fn output_paths_are_checked_without_leaving_a_trace() {
    let folder = tempdir().unwrap();
    fs::create_dir(folder.path().join("folder.mtx")).unwrap();
    check_output_path(folder.path().join("x.mtx")).unwrap();
    for (name, cause) in [
        ("x.mat", "must end in .mtx, .npy, .csv or .txt"),
        ("x", "must end in .mtx, .npy, .csv or .txt"),
        ("x.mtx.gz", "must end in .mtx, .npy, .csv or .txt"),
        ("x.mtx/", "must end in .mtx, .npy, .csv or .txt"),
        ("absent/x.npy", "cannot create a file in"),
        ("folder.mtx", "not a regular file"),
    ] {
        let path = folder.path().join(name);
        for outcome in [check_output_path(&path), write_matrix(&path, array![1.0].view())] {
            let error = outcome.expect_err(name);
            assert!(error.to_string().contains(cause), "{error}");
        }
    }
    assert_eq!(names_in(folder.path()), ["folder.mtx"]);
}

#[test]
#[cfg(unix)]
fn a_new_file_follows_the_umask_and_a_replaced_one_keeps_its_mode_and_links() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = tempdir().unwrap();
    let [ordinary, output, link] =
        ["ordinary", "x.mtx", "link.mtx"].map(|name| folder.path().join(name));
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    fs::write(&ordinary, "").unwrap();
    write_matrix(&output, array![1.0].view()).unwrap();
    assert_eq!(mode(&output), mode(&ordinary));

    fs::set_permissions(&output, fs::Permissions::from_mode(0o640)).unwrap();
    symlink(&output, &link).unwrap();
    write_matrix(&link, array![1.0, 2.0].view()).unwrap();
    assert!(link.is_symlink());
    assert_eq!(mode(&output), 0o640);
    assert_eq!(read_matrix(output).unwrap().shape(), (2, 1));
}

#[test]
fn a_real_hermitian_file_is_rewritten_as_symmetric() {
    let source = common::mtx("coordinate real hermitian", "2 2 3\n1 1 4\n1 2 1\n2 2 3\n");
    let folder = tempdir().unwrap();
    let path = folder.path().join("a.mtx");
    hybla_io::write_matrix_file(&path, common::read(source).unwrap()).unwrap();
    let copy = read_matrix(path).unwrap();
    assert_eq!(copy.symmetry(), hybla_io::Symmetry::Symmetric);
    assert_eq!(copy.into_dense::<f64>().unwrap(), array![[4.0, 1.0], [1.0, 3.0]]);
}

#[test]
fn a_table_is_bare_numbers() {
    let folder = tempdir().unwrap();
    let (commas, blanks) = (folder.path().join("x.csv"), folder.path().join("x.txt"));
    write_matrix(&commas, array![[1.0, -0.1], [1e-7, 1e20]].view()).unwrap();
    write_matrix(&blanks, array![[c64(1.0, -2.0), c64(0.0, 1e-7)]].view()).unwrap();
    assert_eq!(fs::read_to_string(commas).unwrap(), "1.0,-0.1\n1e-7,1e20\n");
    assert_eq!(fs::read_to_string(&blanks).unwrap(), "1.0-2.0j 0.0+1e-7j\n");

    let error = write_matrix(&blanks, Array2::<f64>::zeros((3, 0)).view()).unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::EmptyTable));
}

#[test]
#[cfg(unix)]
fn a_dangling_link_stays_a_link_and_a_loop_is_refused() {
    let folder = tempdir().unwrap();
    let path = |name| folder.path().join(name);
    fs::create_dir(path("sub")).unwrap();
    for (link, target) in [("x.mtx", "sub/next"), ("sub/next", "../end"), ("loop.mtx", "loop.mtx")]
    {
        std::os::unix::fs::symlink(target, path(link)).unwrap();
    }
    write_matrix(path("x.mtx"), array![1.0].view()).unwrap();
    write_matrix(path("loop.mtx"), array![1.0].view()).unwrap_err();
    assert!(["x.mtx", "sub/next", "loop.mtx"].into_iter().all(|link| path(link).is_symlink()));
    assert_eq!(read_matrix(path("end")).unwrap().shape(), (1, 1));
}
