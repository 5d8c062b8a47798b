//! Element types, orders and ranks of `.npy` files.

mod common;

use std::fs;

use common::{assert_refused, dense, fixture, gzip, npy, read};
use hybla_io::{MatrixFile, Symmetry, read_matrix};
use ndarray::array;
use num_complex::{Complex64, c64};

fn from_numpy(name: &str) -> MatrixFile {
    read_matrix(fixture(&format!("npy/{name}.npy"))).unwrap()
}

fn doubles(values: &[f64]) -> Vec<u8> {
    values.iter().flat_map(|value| value.to_le_bytes()).collect()
}

#[test]
fn numpys_own_files_give_their_values() {
    let real = array![[1., -2., 3.], [4., 5., -6.]];
    for name in ["f8", "f8_version_2", "f8_version_3", "f4_big_fortran", "i2_big"] {
        let file = from_numpy(name);
        assert!(!file.is_complex() && !file.is_coordinate() && !file.is_vector());
        assert_eq!(file.symmetry(), Symmetry::General);
        assert_eq!(file.clone().into_dense::<f64>().unwrap(), real, "{name}");
        assert_eq!(file.into_dense::<Complex64>().unwrap(), real.mapv(Complex64::from), "{name}");
    }
    for name in ["c8_big", "c16_fortran"] {
        let matrix = from_numpy(name).into_dense::<Complex64>().unwrap();
        assert_eq!(matrix, real.mapv(|value| c64(value, 0.5)), "{name}");
    }
    assert_eq!(from_numpy("bool").into_dense::<f64>().unwrap(), array![[1., 0., 1.], [1., 1., 0.]]);
}

#[test]
fn one_dimension_is_a_column_that_remembers_it() {
    let file = from_numpy("vector");
    assert!(file.is_vector());
    assert_eq!(file.into_dense::<f64>().unwrap(), array![[1.], [-2.], [3.]]);
    assert!(!read(npy("<f8", false, "(1, 1)", &[0; 8])).unwrap().is_vector());
}

#[test]
fn integers_of_every_width_sign_and_byte_order_are_read() {
    for width in [1, 2, 4, 8] {
        let top_bit = 1i128 << (8 * width - 1);
        for (letter, value) in [('i', -3), ('i', 100), ('i', -top_bit), ('u', 200), ('u', top_bit)]
        {
            let little = &value.to_le_bytes()[..width];
            let big = &value.to_be_bytes()[16 - width..];
            for (order, data) in [('<', little), ('>', big)] {
                let descriptor = format!("{order}{letter}{width}");
                assert_eq!(
                    dense::<f64>(npy(&descriptor, false, "(1,)", data)),
                    array![[value as f64]],
                    "{descriptor}"
                );
            }
        }
    }
}

#[test]
fn integers_that_would_be_rounded_are_refused() {
    for (descriptor, value) in [("<i8", (1 << 53) + 1), ("<i8", u64::MAX >> 1), ("<u8", u64::MAX)] {
        let data = [[0; 8], value.to_le_bytes()].concat();
        assert_refused(npy(descriptor, false, "(2,)", &data), None, "integer at (2,1) exactly");
    }
}

#[test]
fn a_non_finite_entry_is_named_in_either_order() {
    let data = doubles(&[0., 0., f64::NAN, 0., 0., 0.]);
    assert_refused(npy("<f8", false, "(2, 3)", &data), None, "non-finite value at (1,3)");
    assert_refused(npy("<f8", true, "(2, 3)", &data), None, "non-finite value at (1,2)");
    let data = doubles(&[0., 0., 1., f64::INFINITY]);
    assert_refused(npy("<c16", false, "(2,)", &data), None, "non-finite value at (2,1)");
}

#[test]
fn other_ranks_and_element_types_are_refused() {
    assert_refused(npy("<f8", false, "()", &[0; 8]), None, "has 0 dimensions");
    assert_refused(npy("<f8", false, "(1, 1, 1)", &[0; 8]), None, "has 3 dimensions");
    for descriptor in ["<f2", "<f16", "|O", "<U2", "<M8[ns]", ""] {
        assert_refused(
            npy(descriptor, false, "(1,)", &[0; 8]),
            None,
            &format!("type '{descriptor}' is not supported"),
        );
    }
    assert_refused(
        fs::read(fixture("npy/structured.npy")).unwrap(),
        None,
        "named or nested fields",
    );
}

#[test]
fn too_little_or_too_much_data_is_refused_plain_or_gzipped() {
    for (data_bytes, cause) in
        [(31, "calls for 4 entries, but the file has 3"), (33, "data follows the end")]
    {
        let content = npy("<f8", false, "(2, 2)", &vec![0; data_bytes]);
        assert_refused(&content, None, cause);
        assert_refused(gzip(&content), None, cause);
    }
}

#[test]
fn damaged_headers_are_refused() {
    assert_refused(b"\x93NUMPY\x01\x00\x76\x00{'descr'", None, "ends inside it");
    assert_refused(b"\x93NUMPY\x09\x00", None, "unknown format version 9");
    assert_refused(npy("<f8", false, "(2,", &[]), None, "not a Python dictionary");
    assert_refused(npy("<f8", false, "(-1,)", &[]), None, "shape");
}

#[test]
fn a_header_from_python_2_is_read() {
    for (shape, right) in [("(1L, 2L)", (1, 2)), ("(2L,)", (2, 1))] {
        assert_eq!(common::read(npy("|u1", false, shape, &[3, 4])).unwrap().shape(), right);
    }
}
