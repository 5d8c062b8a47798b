#![allow(dead_code, reason = "each test program uses a different part")]

use std::io::Write;
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use hybla_io::{Element, Error, MatrixFile, read_matrix};
use ndarray::Array2;

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// Reads `content` from a file whose name gives no hint of its format.
pub fn read(content: impl AsRef<[u8]>) -> Result<MatrixFile, Error> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(content.as_ref()).unwrap();
    read_matrix(file.path())
}

#[track_caller]
pub fn dense<T: Element>(content: impl AsRef<[u8]>) -> Array2<T> {
    read(content).unwrap().into_dense().unwrap()
}

#[track_caller]
pub fn assert_refused(content: impl AsRef<[u8]>, line: Option<u64>, cause: &str) {
    let error = read(content).expect_err(cause);
    assert!(error.kind().to_string().contains(cause), "`{error}` lacks `{cause}`");
    assert_eq!(error.line(), line, "{error}");
}

pub fn mtx(banner: &str, body: &str) -> String {
    format!("%%MatrixMarket matrix {banner}\n{body}")
}

pub fn npy(descriptor: &str, fortran_order: bool, shape: &str, data: &[u8]) -> Vec<u8> {
    let order = if fortran_order { "True" } else { "False" };
    let header =
        format!("{{'descr': '{descriptor}', 'fortran_order': {order}, 'shape': {shape}, }}\n");
    let length = u16::try_from(header.len()).unwrap().to_le_bytes();
    [b"\x93NUMPY\x01\x00", &length[..], header.as_bytes(), data].concat()
}

pub fn gzip(content: impl AsRef<[u8]>) -> Vec<u8> {
    let mut encoder = GzEncoder::new(Vec::new(), Compression::fast());
    encoder.write_all(content.as_ref()).unwrap();
    encoder.finish().unwrap()
}
