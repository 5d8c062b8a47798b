//! Opens a file and picks its reader from its first bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::text::utf16::Utf16Reader;
use crate::{Error, ErrorKind, MatrixFile, npy, text};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const BUFFER_BYTES: usize = 64 << 10;

/// Reads a Matrix Market, Harwell/Rutherford-Boeing or `.npy` file, plain or gzipped.
///
/// The content decides the format, never the name. The file is read once from start to end, so
/// it may be a pipe.
///
/// # Errors
///
/// If the file cannot be read, is in another format, is malformed, holds a value that is not
/// finite, or does not fit in memory.
pub fn read_matrix(path: impl AsRef<Path>) -> Result<MatrixFile, Error> {
    let path = path.as_ref();
    let failed = |cause: io::Error| Error::new(path, None, cause.into());

    let file = File::open(path).map_err(failed)?;
    let metadata = file.metadata().map_err(failed)?;
    let (start, input) = peek(file).map_err(failed)?;
    if start.starts_with(GZIP_MAGIC) {
        read_uncompressed(path, Gunzip(MultiGzDecoder::new(input)), None)
    } else {
        read_uncompressed(path, input, metadata.is_file().then_some(metadata.len()))
    }
}

fn read_uncompressed(
    path: &Path,
    input: impl Read,
    length: Option<u64>,
) -> Result<MatrixFile, Error> {
    let failed = |kind| Error::new(path, None, kind);
    let (start, mut input) = peek(input).map_err(|cause| failed(cause.into()))?;
    match start.as_slice() {
        [] => Err(failed(ErrorKind::Empty)),
        npy::MAGIC => npy::read(path, &mut input, length).map_err(failed),
        [0xff, 0xfe, ..] => text::read(path, &mut Utf16Reader::new(input, u16::from_le_bytes)),
        [0xfe, 0xff, ..] => text::read(path, &mut Utf16Reader::new(input, u16::from_be_bytes)),
        _ => text::read(path, &mut input),
    }
}

/// Enough of the start of `input` to recognise it, and a reader that still yields all of it.
fn peek(mut input: impl Read) -> io::Result<(Vec<u8>, impl BufRead)> {
    let mut start = Vec::new();
    input.by_ref().take(npy::MAGIC.len() as u64).read_to_end(&mut start)?;
    let whole = Cursor::new(start.clone()).chain(input);
    Ok((start, BufReader::with_capacity(BUFFER_BYTES, whole)))
}

/// Marks the decoder's own errors, so that they are not reported as failures of the disk.
struct Gunzip<R>(MultiGzDecoder<R>);

impl<R: BufRead> Read for Gunzip<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).map_err(|cause| match cause.raw_os_error() {
            Some(_) => cause,
            None => io::Error::other(ErrorKind::Gzip(cause)),
        })
    }
}
