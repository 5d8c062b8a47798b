#![allow(dead_code, reason = "each test program uses a different part")]

use std::io::{Cursor, Write};
use std::path::{Path, PathBuf};

use flate2::Compression;
use flate2::write::GzEncoder;
use hybla_io::{Element, Error, MatrixFile, Selection, read_selected};
use ndarray::Array2;
use zip::write::SimpleFileOptions;

pub fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures").join(name)
}

/// Reads `content` from a file whose name gives no hint of its format.
pub fn read(content: impl AsRef<[u8]>) -> Result<MatrixFile, Error> {
    read_with(content, Selection::default())
}

pub fn read_with(content: impl AsRef<[u8]>, selection: Selection) -> Result<MatrixFile, Error> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(content.as_ref()).unwrap();
    read_selected(file.path(), selection)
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

pub fn tar(members: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(Vec::new());
    for (name, content) in members {
        let mut header = tar::Header::new_gnu();
        header.set_size(content.len() as u64);
        archive.append_data(&mut header, name, content.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap()
}

/// The members are not compressed.
pub fn zip(members: &[(&str, Vec<u8>)]) -> Vec<u8> {
    let options = SimpleFileOptions::default().compression_method(zip::CompressionMethod::Stored);
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in members {
        archive.start_file(*name, options).unwrap();
        archive.write_all(content).unwrap();
    }
    archive.finish().unwrap().into_inner()
}
