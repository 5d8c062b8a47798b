//! The forms of Matrix Market, the variations that are accepted and the faults that are not.

mod common;

use common::{assert_refused, dense, mtx, read};
use hybla_io::{ErrorKind, Symmetry, Triplet};
use ndarray::array;
use num_complex::{Complex64, c64};

const GENERAL: &str = "coordinate real general";

#[test]
fn arrays_go_down_the_columns() {
    let file = read(mtx("array integer general", "2 3\n1\n2\n3\n4\n5\n6\n")).unwrap();
    assert_eq!(file.shape(), (2, 3));
    assert!(!file.is_coordinate() && !file.is_complex() && !file.is_vector());
    assert_eq!(file.into_dense::<f64>().unwrap(), array![[1., 3., 5.], [2., 4., 6.]]);
}

#[test]
fn arrays_with_a_symmetry_are_mirrored() {
    assert_eq!(
        dense::<f64>(mtx("array real symmetric", "3 3\n1\n2\n3\n4\n5\n6\n")),
        array![[1., 2., 3.], [2., 4., 5.], [3., 5., 6.]]
    );
    assert_eq!(
        dense::<f64>(mtx("array real skew-symmetric", "3 3\n1\n2\n3\n")),
        array![[0., -1., -2.], [1., 0., -3.], [2., 3., 0.]]
    );
}

#[test]
fn hermitian_mirrors_are_conjugated() {
    let expected = array![[c64(1, 0), c64(2, -3)], [c64(2, 3), c64(4, 0)]];
    for (format, body) in [
        ("array", "2 2\n1 0\n2 3\n4 0\n"),
        ("coordinate", "2 2 3\n1 1 1 0\n2 1 2 3\n2 2 4 0\n"),
        ("coordinate", "2 2 3\n1 1 1 0\n1 2 2 -3\n2 2 4 0\n"),
    ] {
        let file = read(mtx(&format!("{format} complex hermitian"), body)).unwrap();
        assert!(file.is_complex());
        assert_eq!(file.symmetry(), Symmetry::Hermitian);
        assert_eq!(file.into_dense::<Complex64>().unwrap(), expected);
    }
}

#[test]
fn triplets_keep_order_zeros_and_duplicates_in_the_lower_triangle() {
    let body = "1000000 1000000 4\n3 1 2\n2 3 5\n2 2 0\n3 1 1\n";
    let file = read(mtx("coordinate real skew-symmetric", body)).unwrap();
    assert!(file.is_coordinate());
    let expected = [(2, 0, 2.), (2, 1, -5.), (1, 1, 0.), (2, 0, 1.)]
        .map(|(row, column, value)| Triplet { row, column, value });
    assert_eq!(file.into_triplets::<f64>().unwrap(), expected);
}

#[test]
fn a_dense_file_gives_its_nonzeros_as_triplets() {
    let file = read(mtx("array real symmetric", "2 2\n0\n7\n0\n")).unwrap();
    assert_eq!(file.into_triplets().unwrap(), [Triplet { row: 1, column: 0, value: c64(7, 0) }]);
}

#[test]
fn a_complex_file_cannot_be_had_as_real() {
    let file = read(mtx("array complex general", "1 1\n1 2\n")).unwrap();
    let error = file.into_dense::<f64>().unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::ComplexAsReal));
}

#[test]
fn duplicates_whose_sum_overflows_are_refused() {
    let file = read(mtx(GENERAL, "2 2 2\n2 1 1e308\n2 1 1e308\n")).unwrap();
    let error = file.into_dense::<f64>().unwrap_err();
    assert!(matches!(error.kind(), ErrorKind::Overflow { row: 2, column: 1 }));
}

#[test]
fn ordinary_variations_read_like_the_clean_file() {
    let clean = mtx(GENERAL, "2 2 2\n1 1 1.5\n2 1 -4\n");
    let utf16 = |bytes: fn(u16) -> [u8; 2]| {
        format!("\u{feff}{clean}% 𝔸\n").encode_utf16().flat_map(bytes).collect()
    };
    let variations: [Vec<u8>; _] = [
        clean.to_uppercase().into(),
        clean.trim_end().into(),
        clean.replace('\n', "\r\n").into(),
        clean.replace('\n', "\r").into(),
        clean.replace('\n', " \n\t\n% note\n").into(),
        clean.replace('\n', " % note\n").into(),
        clean.replace(' ', "\t").into(),
        clean.replace(' ', "\u{a0}").into(),
        clean.replace("real", "double").into(),
        clean.replace("1.5", "1,5").into(),
        format!("\u{feff}{clean}").into(),
        format!("\n% exported\n{clean}").into(),
        [clean.as_bytes(), b"% caf\xe9\n"].concat(),
        utf16(u16::to_le_bytes),
        utf16(u16::to_be_bytes),
    ];
    for variation in variations {
        assert_eq!(
            dense::<f64>(&variation),
            array![[1.5, 0.], [-4., 0.]],
            "{}",
            variation.escape_ascii()
        );
    }
}

#[test]
fn bad_banners_are_refused() {
    for (banner, cause) in [
        ("coordinate real", "symmetry word is missing"),
        ("sparse real general", "format word is `sparse`"),
        ("coordinate real general symmetric", "nothing after the symmetry"),
        ("array pattern general", "needs the coordinate format"),
        ("coordinate pattern skew-symmetric", "cannot be skew-symmetric"),
    ] {
        assert_refused(mtx(banner, "1 1 0\n"), Some(1), cause);
    }
}

#[test]
fn bad_lines_are_refused_with_their_number() {
    for (body, line, cause) in [
        ("% only a comment\n", 2, "ends before its size line"),
        ("2 2\n", 2, "expected `ROWS COLUMNS ENTRIES`"),
        ("-2 2 0\n", 2, "expected the number of rows, found `-2`"),
        ("2 2 1\n1 1 1 0\n", 3, "the line has 4 items"),
        ("2 2 1\n1 1 1 0 0 0\n", 3, "the line has 6 items"),
        ("2 2 1\n1 1\n", 3, "the line has 2 items"),
        ("2 2 1\n1.5 1 1\n", 3, "expected a row index"),
        ("2 2 1\n1 99999999999999999999999 1\n", 3, "column 99999999999999999999999 is outside"),
        ("2 2 1\n1 1 1\n\n2 2 1\n2 1 1\n", 5, "calls for 1 entry, but the file has 3"),
        ("2 2 1\r\n\r\n1 2 -inf\r\n", 4, "non-finite value at (1,2)"),
        ("2 2 1\r\r1 2 1e999\r", 4, "(1,2) overflows"),
        ("2 2 1\n1 1 1,234\n", 3, "`1,234` is ambiguous"),
        ("2 2 2\n1 1 1.234\n2 2 2,5\n", 4, "`1.234` is ambiguous"),
        ("2 2 1\n1 1 1\0\n", 3, "found `1\\0`"),
    ] {
        assert_refused(mtx(GENERAL, body), Some(line), cause);
    }
}

#[test]
fn data_that_contradicts_the_banner_is_refused() {
    for (banner, body, line, cause) in [
        ("array real symmetric", "2 3\n", 2, "must be square"),
        ("array real general", "2 2\n1 2\n3 4\n", 3, "expected `VALUE`"),
        ("array real symmetric", "2 2\n1\n2\n", 4, "calls for 3 entries, but the file has 2"),
        ("array complex general", "2 2\n1 0\n1 0\n1 nan\n", 5, "non-finite value at (1,2)"),
        ("array complex hermitian", "1 1\n1 2\n", 3, "is not real"),
        ("array integer general", "1 1\n1.5\n", 3, "expected an integer"),
        ("array integer general", "1 1\n9007199254740993\n", 3, "integer at (1,1) exactly"),
        ("coordinate pattern general", "1 1 1\n1 1 5\n", 3, "expected `ROW COLUMN`"),
        ("coordinate real symmetric", "3 3 3\n2 1 1\n1 3 1\n3 1 1\n", 5, "both (1,3) and (3,1)"),
    ] {
        assert_refused(mtx(banner, body), Some(line), cause);
    }
}
