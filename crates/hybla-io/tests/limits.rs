//! Headers and lines that ask for too much.

mod common;

use std::io::Write;

use common::{assert_refused, gzip, mtx, npy, read, tar, zip};
use flate2::Compression;
use flate2::write::GzEncoder;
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

#[test]
fn a_tables_lines_may_be_longer_but_its_titles_and_comments_must_end() {
    assert_eq!(read("0.5,".repeat(300_000)).unwrap().shape(), (1, 300_000));
    assert_refused("1".repeat((16 << 20) + 1), Some(1), "above the limit of 16777216");
    assert_eq!(read("title\n".repeat(100) + "1").unwrap().shape(), (1, 1));
    assert_refused("title\n".repeat(101) + "1", None, "unrecognised");
    let comments = format!("%{}\n", " ".repeat(1 << 19)).repeat(33);
    for start in [String::new(), "1.5\n".to_owned(), mtx("array real general", "")] {
        let error = read(start + &comments).unwrap_err().to_string();
        assert!(error.contains("blank lines and comments is above the limit"), "{error}");
    }
}

fn tar_header(kind: tar::EntryType, size: u64) -> Vec<u8> {
    let mut header = tar::Header::new_gnu();
    header.set_path("a/notes").unwrap();
    header.set_entry_type(kind);
    header.set_size(size);
    header.set_cksum();
    header.as_bytes().into()
}

#[test]
fn an_archive_that_claims_too_much_is_refused() {
    let cause = "a member's size in bytes is above the limit of 137438953472";
    assert_refused(tar_header(tar::EntryType::Regular, (128 << 30) + 1), None, cause);
    let array = npy("<f8", false, "(2000000000, 2000000000)", &[]);
    assert_refused(zip(&[("a.npy", array)]), None, "entries is above the limit");
    assert_refused(tar(&vec![("a", ""); 10_001]), None, "members or variables is above the limit");
    assert_refused(tar(&[(&"a".repeat(4097), "1")]), None, "name's length in bytes is above");
}

#[test]
fn an_archive_that_expands_too_far_is_refused() {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::best());
    encoder.write_all(&vec![0; 1 << 20]).unwrap();
    let eight_gibibytes = encoder.finish().unwrap().repeat(8 << 10);
    let content = [gzip(tar_header(tar::EntryType::Regular, 8 << 30)), eight_gibibytes].concat();
    assert_refused(content, None, "limit of 128 MiB plus 200 times its size");
}

#[test]
fn surplus_lines_are_not_counted_for_ever() {
    let content = mtx("array real general", &format!("0 0\n{}", "1\n".repeat(1_000_010)));
    assert_refused(content, Some(1_000_003), "lines after the last entry is above the limit");
}
