//! Every row of `fixtures/EXPECTED.tsv`.

mod common;

use std::fs;

use common::fixture;
use hybla_io::{Coordinates, Error, ErrorKind, MatrixFile, read_matrix};
use ndarray::Array2;
use num_complex::Complex64;
use serde_json::Value;

#[test]
fn every_fixture_gives_its_matrix_or_its_error() {
    let table = fs::read_to_string(fixture("EXPECTED.tsv")).unwrap();
    let mut checked = 0;
    for row in table.lines().skip(1) {
        let cells: Vec<_> = row.split('\t').collect();
        let (name, expected) = (cells[0], cells[1]);
        let outcome = read_matrix(fixture(name));
        if expected.starts_with("error") {
            assert_expected_error(name, &outcome.expect_err(name));
        } else {
            let file = outcome.unwrap();
            let matrix = file.clone().into_dense::<Complex64>().unwrap();
            assert_eq!(sum_of_coordinates(file), matrix, "{name}");
            let rows: Vec<_> = matrix.outer_iter().map(|row| row.to_vec()).collect();
            assert_eq!(rows, parse_rows(expected), "{name}");
        }
        checked += 1;
    }
    let paths = fs::read_dir(fixture("")).unwrap().map(|entry| entry.unwrap().path());
    assert_eq!(
        checked,
        paths
            .filter(|path| path.extension().is_some_and(|name| name == "mtx" || name == "rsa"))
            .count()
    );
}

fn sum_of_coordinates(file: MatrixFile) -> Array2<Complex64> {
    let mut matrix = Array2::zeros(file.shape());
    let Coordinates { rows, columns, values } = file.into_coordinates::<Complex64>().unwrap();
    for (position, value) in rows.into_iter().zip(columns).zip(values) {
        matrix[position] += value;
    }
    matrix
}

fn parse_rows(json: &str) -> Vec<Vec<Complex64>> {
    let rows: Vec<Vec<Value>> = serde_json::from_str(json).unwrap();
    let entry = |value: &Value| match value.as_f64() {
        Some(real) => real.into(),
        None => Complex64::new(value[0].as_f64().unwrap(), value[1].as_f64().unwrap()),
    };
    rows.iter().map(|row| row.iter().map(entry).collect()).collect()
}

fn assert_expected_error(name: &str, error: &Error) {
    use ErrorKind::*;
    let line = match (name.trim_end_matches(".mtx"), error.kind()) {
        ("skew_array_too_many", EntryCount { declared: 1, found: 3 }) => 4,
        ("skew_nonzero_diagonal", SkewDiagonal { index: 1 }) => 3,
        ("solve_nan_entry", NonFinite { row: 2, column: 1 }) => 4,
        ("symmetric_both_triangles", BothTriangles { row: 1, column: 2, .. }) => 5,
        ("truncated", EntryCount { declared: 3, found: 2 }) => 4,
        ("index_zero", ZeroIndex) => 3,
        ("index_too_big", IndexOutOfRange { axis: "row", index, rows: 2, columns: 2 })
            if index == "3" =>
        {
            4
        }
        ("banner_no_field", BannerWordMissing { part: "field", .. }) => 1,
        _ => panic!("wrong cause: {error}"),
    };
    let path = fixture(name);
    assert_eq!(error.to_string(), format!("{}: line {line}: {}", path.display(), error.kind()));
}
