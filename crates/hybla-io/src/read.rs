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
    let failed = |cause: io::Error| Error::new(path, None, cause.into());

    let file = File::open(path).map_err(failed)?;
    let metadata = file.metadata().map_err(failed)?;
    let expansion = Expansion::default();
    let (start, input) = peek(expansion.watch(&file)).map_err(failed)?;
    let (mut input, length): (Box<dyn Read>, _) = if start.starts_with(GZIP_MAGIC) {
        (Box::new(Gunzip(MultiGzDecoder::new(input))), None)
    } else {
        (Box::new(input), metadata.is_file().then_some(metadata.len()))
    };

    let (start, mut input) = peek(&mut input).map_err(failed)?;
    match Container::of(&start) {
        Some(Container::Zip) if length.is_some() => npz::read(path, &file, selection),
        Some(Container::Zip) => {
            // Its directory is at its end, so a stream must be stored first.
            let mut copy = tempfile::tempfile().map_err(failed)?;
            io::copy(&mut expansion.limit(input), &mut copy).map_err(failed)?;
            npz::read(path, &copy, selection)
        }
        Some(Container::Tar) => tar_archive::read(path, &mut input, selection, &expansion),
        Some(Container::Matlab(version)) => {
            matlab::read(path, &mut input, version, selection, &expansion)
        }
        None => {
            selection.require_no_name().map_err(|kind| Error::new(path, None, kind))?;
            read_single(path, &mut input, length, selection.role)
        }
    }
}

/// A format that may hold several matrices.
enum Container {
    Zip,
    Tar,
    Matlab(matlab::Version),
}

impl Container {
    fn of(start: &[u8]) -> Option<Self> {
        match start {
            // An array's data could pass for the marks that lie further in.
            _ if start.starts_with(npy::MAGIC) => None,
            [b'P', b'K', 3, 4, ..] | [b'P', b'K', 5, 6, ..] => Some(Self::Zip),
            _ if tar_archive::is_tar(start) => Some(Self::Tar),
            _ => matlab::Version::of(start).map(Self::Matlab),
        }
    }
}

/// Reads a format that holds one matrix. `length` is given if the input is sure to have it.
pub(crate) fn read_single(
    path: &Path,
    input: &mut dyn Read,
    length: Option<u64>,
    role: Role,
) -> Result<MatrixFile, Error> {
    let failed = |kind| Error::new(path, None, kind);
    let (start, mut input) = peek(input).map_err(|cause| failed(cause.into()))?;
    if start.is_empty() {
        Err(failed(ErrorKind::Empty))
    } else if start.starts_with(npy::MAGIC) {
        npy::read(path, &mut input, length).map_err(failed)
    } else {
        text::read(path, &mut input, role)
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
