//! Files that may hold several matrices: `.npz`, MATLAB's and tar archives.

mod common;

use std::fs;

use common::{assert_refused, dense, fixture, gzip, mtx, npy, read, read_with, tar, zip};
use hybla_io::{MatrixFile, Role, Selection};
use ndarray::{Array2, array};
use num_complex::{Complex64, c64};

/// The matrix of `fixtures/containers/generate.py`.
fn real() -> Array2<f64> {
    let rows = [[1, 0, -2, 0, 0, 3], [0, 4, 0, 0, 0, 0], [5, 0, 0, 0, 6, 0], [0, 0, 7, 8, 0, 0]];
    ndarray::arr2(&rows).mapv(f64::from)
}

fn vector() -> Array2<f64> {
    array![[1.0], [0.0], [3.0], [4.0]]
}

fn sample(name: &str) -> Vec<u8> {
    fs::read(fixture("containers").join(name)).unwrap()
}

fn pick(content: &[u8], name: Option<&str>, role: Role) -> Result<Array2<f64>, String> {
    let file = read_with(content, Selection { name, role });
    file.and_then(MatrixFile::into_dense).map_err(|error| error.to_string())
}

fn named(content: &[u8], name: &str) -> Result<Array2<f64>, String> {
    pick(content, Some(name), Role::Any)
}

#[test]
fn every_form_that_scipy_saves_gives_its_matrix() {
    let mut checked = 0;
    for entry in fs::read_dir(fixture("containers")).unwrap() {
        let name = entry.unwrap().file_name().into_string().unwrap();
        let right = match name.split(['_', '.']).next().unwrap() {
            "real" => real().mapv(Complex64::from),
            "complex" => real().mapv(|value| c64(value, value / 2.0)),
            "logical" => real().mapv(|value| f64::from(value != 0.0).into()),
            "vector" => vector().mapv(Complex64::from),
            _ => continue,
        };
        for content in [gzip(sample(&name)), sample(&name)] {
            let file = read(content).unwrap();
            assert_eq!(file.is_coordinate(), !name.contains("dense"), "{name}");
            assert_eq!(file.is_complex(), name.starts_with("complex"), "{name}");
            assert_eq!(file.into_dense::<Complex64>().unwrap(), right, "{name}");
        }
        checked += 1;
    }
    assert_eq!(checked, 24);
}

#[test]
fn several_matrices_are_listed_and_one_can_be_named() {
    for content in ["several.npz", "several.mat"].map(sample) {
        assert_refused(&content, None, "several matrices: A, b");
        assert_eq!(named(&content, "A"), Ok(real()));
        assert_eq!(named(&content, "b"), Ok(vector()));
        assert!(named(&content, "c").unwrap_err().contains("named `c`; the file holds A, b"));
    }
    assert!(named(&sample("several.mat"), "cube").unwrap_err().contains("cube: the array has 3"));
    for content in [sample("real_csr.npz"), b"1 2".into()] {
        assert!(named(&content, "A").unwrap_err().contains("which has no name"));
    }
}

#[test]
fn notes_beside_a_matrix_are_no_rivals() {
    assert_eq!(dense::<f64>(sample("annotated.npz")), real());
}

#[test]
fn the_collections_matlab_file_gives_a_and_b() {
    let content = sample("real_problem.mat");
    assert_eq!(pick(&content, None, Role::Coefficients), Ok(real()));
    assert_eq!(pick(&content, None, Role::RightHandSide), Ok(vector()));
    assert_eq!(named(&content, "Problem.aux.coord"), Ok(Array2::eye(2)));
}

#[test]
fn the_collections_archive_gives_a_and_b_in_any_order() {
    let (a, b) =
        (mtx("coordinate real general", "1 1 1\n1 1 2"), mtx("array real general", "1 1\n6"));
    let mut members = [
        ("plate/plate_b.mtx", &b[..]),
        ("plate/plate_names.txt", "1 2\n3"),
        ("plate/plate.txt", "% notes, as beside a Rutherford-Boeing file"),
        ("plate/plate.mtx", &a),
    ];
    for _ in 0..members.len() {
        members.rotate_left(1);
        for content in [tar(&members), gzip(tar(&members))] {
            assert_eq!(dense::<f64>(&content), array![[2.0]]);
            assert_eq!(pick(&content, None, Role::RightHandSide), Ok(array![[6.0]]));
            assert_eq!(named(&content, "plate_b.mtx"), Ok(array![[6.0]]));
            let error = named(&content, "plate/plate_names.txt").unwrap_err();
            assert!(error.contains("plate/plate_names.txt: line 2: this row"), "{error}");
        }
    }
}

#[test]
fn another_archive_gives_its_only_matrix_or_a_list() {
    let (notes, hidden) = (("README", "Some words."), ("._a.csv", "7"));
    assert_eq!(dense::<f64>(tar(&[notes, hidden, ("a.csv", "5"), notes])), array![[5.0]]);
    assert_refused(tar(&[("a.csv", "5"), ("b.csv", "6")]), None, "matrices: a.csv, b.csv");
    assert_refused(tar(&[("a/a.csv", "5"), ("b/b.csv", "6")]), None, "matrices: a/a.csv, b/b.csv");
    assert_refused(tar(&[notes]), None, "holds no matrix");
    assert_refused(zip(&[("xl/workbook.xml", b"<a/>".into())]), None, "save a spreadsheet as CSV");
}

#[test]
fn version_7_3_is_told_how_to_save_again() {
    let header = format!("{:124}\0\x02IM", "MATLAB 7.3 MAT-file");
    assert_refused(header, None, "save it again with save('a.mat', 'A', '-v7')");
}

/// SciPy writes neither this byte order nor MATLAB's doubles that are stored as small integers.
#[test]
fn a_big_endian_matlab_file_with_narrowed_values_is_read() {
    let words: [u32; 14] =
        [14, 48, 6, 8, 6, 0, 5, 8, 2, 1, 0x1_0001, 0x41 << 24, 0x4_0003, 0xfffe_0100];
    let mut content = format!("{:124}\x01\0MI", "MATLAB 5.0 MAT-file").into_bytes();
    content.extend(words.into_iter().flat_map(u32::to_be_bytes));
    assert_eq!(dense::<f64>(content), array![[-2.0], [256.0]]);
}

#[test]
fn a_file_that_is_cut_short_or_fails_its_checksum_is_refused() {
    let archive = gzip(tar(&[("a/a.csv", "1.5")]));
    for content in ["real_csr.npz", "real_problem.mat", "real_sparse_4.mat", "real_dense_6.mat"]
        .map(sample)
        .iter()
        .chain([&archive])
    {
        for length in 1..content.len() {
            // A few bytes of a binary header may well be a number as text.
            assert!(length < 20 || read(&content[..length]).is_err(), "{length}");
        }
    }
    let mut content = sample("real_dense_7.mat");
    *content.last_mut().unwrap() ^= 1;
    assert_refused(content, None, "MATLAB file is damaged");

    let mut content = zip(&[("a.npy", npy("|u1", false, "(4,)", b"wxyz"))]);
    let data = content.windows(4).position(|bytes| bytes == b"wxyz").unwrap();
    content[data] ^= 1;
    assert_refused(content, None, "zip archive is damaged");
}

#[test]
fn duplicates_are_summed_unless_they_are_booleans() {
    for (dtype, twice) in [("|b1", 1.0), ("|u1", 2.0)] {
        let members = [
            ("format.npy", npy("|S3", false, "()", b"coo")),
            ("shape.npy", npy("|u1", false, "(2,)", &[2, 2])),
            ("row.npy", npy("|u1", false, "(6,)", &[0, 1, 0, 1, 1, 1])),
            ("col.npy", npy("|u1", false, "(6,)", &[0, 1, 0, 1, 0, 0])),
            ("data.npy", npy(dtype, false, "(6,)", &[1, 0, 1, 1, 0, 0])),
        ];
        assert_eq!(dense::<f64>(zip(&members)), array![[twice, 0.0], [0.0, 1.0]], "{dtype}");
    }
}

#[test]
fn unsound_sparse_lists_are_refused() {
    let list = |name, items: &[f64]| {
        let data = Vec::from_iter(items.iter().flat_map(|item| item.to_le_bytes()));
        (name, npy("<f8", false, &format!("({},)", items.len()), &data))
    };
    for (pointers, indices, value, cause) in [
        (&[0.0, 1.0][..], 0.0, 1.0, "number of pointers"),
        (&[0.0, 1.0, 0.0], 0.0, 1.0, "never fall"),
        (&[0.0, 1.0, 2.0], 0.0, 1.0, "more entries than it has"),
        (&[0.0, 1.0, 1.0], 2.0, 1.0, "column 3 is outside the 2x2 matrix"),
        (&[0.0, 1.0, 1.0], -1.0, 1.0, "negative"),
        (&[0.0, 0.0, 1.0], 0.0, f64::NAN, "non-finite value at (2,1)"),
    ] {
        let members = [
            ("format.npy", npy("|S3", false, "()", b"csr")),
            list("shape.npy", &[2.0, 2.0]),
            list("indptr.npy", pointers),
            list("indices.npy", &[indices]),
            list("data.npy", &[value]),
        ];
        assert_refused(zip(&members), None, cause);
    }
}
