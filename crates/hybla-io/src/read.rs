//! Opens a file and picks its reader from its first bytes.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;

use flate2::bufread::MultiGzDecoder;

use crate::expansion::Expansion;
use crate::{Error, ErrorKind, MatrixFile, Role, Selection, matlab, npy, npz, tar_archive, text};

const GZIP_MAGIC: &[u8] = b"\x1f\x8b";
const BUFFER_BYTES: usize = 64 << 10;
/// A tar header, the longest that must be seen to recognise a format.
const PEEKED_BYTES: u64 = 512;

/// Reads the matrix in a file of any supported format, plain or gzipped.
///
/// The content decides the format, never the name. The file may be a pipe.
///
/// # Errors
///
/// If the file cannot be read, is in another format, is malformed or ambiguous, holds several
/// matrices or a value that is not finite, or does not fit in memory.
pub fn read_matrix(path: impl AsRef<Path>) -> Result<MatrixFile, Error> {
    read_selected(path, Selection::default())
}

/// As [`read_matrix`], with a say in which matrix is read.
///
/// # Errors
///
/// As for [`read_matrix`], and if the file has no matrix of the given name.
pub fn read_selected(path: impl AsRef<Path>, selection: Selection) -> Result<MatrixFile, Error> {
    let path = path.as_ref();
    let file = read_any(path, selection).map_err(|error| Error::in_file(error, path))?;
    Ok(MatrixFile { path: path.to_owned(), ..file })
}

fn read_any(path: &Path, selection: Selection) -> Result<MatrixFile, Error> {
    let file = File::open(path)?;
    let metadata = file.metadata()?;
    let expansion = Expansion::default();
    let (start, input) = peek(expansion.watch(&file))?;
    let (mut input, length): (Box<dyn Read>, _) = if start.starts_with(GZIP_MAGIC) {
        (Box::new(Gunzip(MultiGzDecoder::new(input))), None)
    } else {
        (Box::new(input), metadata.is_file().then_some(metadata.len()))
    };

    let (start, mut input) = peek(&mut input)?;
    // An array's data could pass for the marks that lie further in.
    if !start.starts_with(npy::MAGIC) {
        if let [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] = start[..] {
            if length.is_some() {
                return npz::read(&file, selection);
            }
            // Its directory is at its end, so a stream must be stored first.
            let mut copy = tempfile::tempfile()?;
            io::copy(&mut expansion.limit(input), &mut copy)?;
            return npz::read(&copy, selection);
        } else if tar_archive::is_tar(&start) {
            return tar_archive::read(&mut input, selection, &expansion);
        } else if let Some(version) = matlab::Version::of(&start) {
            return matlab::read(&mut input, version, selection, &expansion);
        }
    }
    selection.require_no_name()?;
    read_single(&mut input, length, selection.role)
}

/// Reads a format that holds one matrix. `length` is given if the input is sure to have it.
pub(crate) fn read_single(
    input: &mut dyn Read,
    length: Option<u64>,
    role: Role,
) -> Result<MatrixFile, Error> {
    let (start, mut input) = peek(input)?;
    if start.is_empty() {
        Err(ErrorKind::Empty.into())
    } else if start.starts_with(npy::MAGIC) {
        Ok(npy::read(&mut input, length)?)
    } else {
        text::read(&mut input, role)
    }
}

/// Enough of the start of `input` to recognise it, and a reader that still yields all of it.
fn peek(mut input: impl Read) -> io::Result<(Vec<u8>, impl BufRead)> {
    let mut start = Vec::new();
    input.by_ref().take(PEEKED_BYTES).read_to_end(&mut start)?;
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
