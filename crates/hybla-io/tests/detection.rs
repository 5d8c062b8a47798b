//! Recognising formats and compression by content.

mod common;

use std::fs;

use common::{assert_refused, dense, fixture, gzip, mtx, read};
use hybla_io::{ErrorKind, read_matrix};

fn samples() -> [Vec<u8>; 3] {
    ["symmetric_full_lower.mtx", "hb_symmetric.rsa", "npy/f8.npy"]
        .map(|name| fs::read(fixture(name)).unwrap())
}

#[test]
fn gzip_members_may_be_split_anywhere() {
    for sample in samples() {
        for split in 0..=sample.len() {
            let members = [gzip(&sample[..split]), gzip(&sample[split..])].concat();
            assert_eq!(dense::<f64>(members), dense::<f64>(&sample));
        }
    }
}

#[test]
fn gzip_cut_anywhere_or_with_a_wrong_checksum_is_refused() {
    for sample in samples() {
        let mut compressed = gzip(sample);
        for length in 2..compressed.len() {
            assert_refused(&compressed[..length], None, "gzip data is damaged");
        }
        let checksum = compressed.len() - 8;
        compressed[checksum] ^= 1;
        assert_refused(compressed, None, "gzip data is damaged");
    }
}

#[test]
fn a_misleading_extension_is_ignored() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["a.npy", "a.mtx.gz"] {
        let path = folder.path().join(name);
        fs::write(&path, mtx("coordinate real general", "4 5 0\n")).unwrap();
        assert_eq!(read_matrix(path).unwrap().shape(), (4, 5));
    }
}

#[test]
fn other_content_is_told_which_formats_are_read() {
    for content in [&b"some\nwords\n"[..], b"\x89PNG\r\n\0\n1\n", b"% note\n", &vec![0; 2 << 20]] {
        assert_refused(content, None, "the formats read are a table of numbers, Matrix Market");
    }
    assert!(matches!(read("").unwrap_err().kind(), ErrorKind::Empty));
}

#[test]
fn a_missing_file_or_a_folder_is_an_io_error_with_the_path() {
    for path in [fixture("absent.mtx"), fixture("npy")] {
        let error = read_matrix(&path).unwrap_err();
        assert!(matches!(error.kind(), ErrorKind::Io(_)), "{error}");
        assert_eq!(error.path(), path);
    }
}
