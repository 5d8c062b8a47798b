//! Headers and lines that ask for too much.

mod common;

use common::{assert_refused, gzip, mtx, npy, read};
use hybla_io::ErrorKind;

#[test]
fn absurd_sizes_are_refused_at_the_header() {
    for (format, size, cause) in [
        ("coordinate", "2147483648 1 0", "rows is above the limit of 2147483647"),
        ("coordinate", "1 99999999999999999999999999 0", "columns is above the limit"),
        ("coordinate", "9 9 1099511627777", "entries is above the limit of 1099511627776"),
        ("array", "2000000000 2000000000", "entries is above the limit"),
    ] {
        assert_refused(mtx(&format!("{format} real general"), size), Some(2), cause);
    }
    assert_refused(
        npy("<f8", false, "(4294967296, 4294967296)", &[]),
        None,
        "rows is above the limit",
    );
    assert_refused(b"\x93NUMPY\x02\x00\xff\xff\xff\xff", None, "above the limit of 10000");
    assert_refused(npy("<f8", false, &"(".repeat(5000), &[]), None, "nested");
}

#[test]
fn a_plain_npy_file_is_measured_against_its_header_first() {
    let content = npy("<f8", false, "(1000000, 1000000)", &[0; 16]);
    assert_refused(content, None, "calls for 1000000000000 entries, but the file has 2");
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "free memory is only known on Linux")]
fn a_header_that_cannot_fit_in_memory_is_refused_before_the_data() {
    let cause = "needs 7450.58 GiB";
    assert_refused(gzip(npy("<f8", false, "(1000000, 1000000)", &[0; 16])), None, cause);
    assert_refused(mtx("array real general", "1000000 1000000\n1\n"), Some(2), cause);
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "free memory is only known on Linux")]
fn densifying_a_huge_sparse_matrix_says_what_it_needs() {
    for order in [1_000_000, i32::MAX as u128] {
        let file =
            read(mtx("coordinate real general", &format!("{order} {order} 1\n1 1 1\n"))).unwrap();
        let error = file.into_dense::<f64>().unwrap_err();
        assert!(
            matches!(error.kind(), ErrorKind::OutOfMemory { needed, available: Some(_) } if *needed == order * order * 8),
            "{error}"
        );
    }
}

#[test]
fn lines_may_be_a_mebibyte_long() {
    let with_comment =
        |bytes| mtx("array real general", &format!("{}\n1 1\n5\n", "%".repeat(bytes)));
    assert_eq!(read(with_comment(1 << 20)).unwrap().shape(), (1, 1));
    assert_refused(with_comment((1 << 20) + 1), Some(2), "length in bytes is above the limit");
}
