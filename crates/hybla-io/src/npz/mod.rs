//! NumPy's `.npz`: a zip archive of `.npy` files, which are either the parts of one sparse matrix
//! or arrays in their own right.

mod arrays;
mod sparse;

use std::fs::File;
use std::path::Path;

use arrays::Arrays;

use crate::selection::Candidates;
use crate::{Error, ErrorKind, MatrixFile, Selection, npy};

pub(crate) fn read(path: &Path, file: &File, selection: Selection) -> Result<MatrixFile, Error> {
    let failed = |kind| Error::new(path, None, kind);
    let mut arrays = Arrays::open(file).map_err(failed)?;
    if sparse::is_in(&arrays) {
        selection.require_no_name().map_err(failed)?;
        return sparse::read(path, &mut arrays).map_err(failed);
    }
    let names = arrays.names();
    if names.is_empty() {
        return Err(failed(ErrorKind::NoArrayInZip));
    }
    let mut candidates = Candidates::new(path, selection);
    for name in names {
        let read = || arrays.read(&name, |input| npy::read(path, input, None)).map_err(failed);
        candidates.offer(&name, None, read).map_err(failed)?;
    }
    candidates.choose()
}
