//! NumPy's `.npz`: a zip archive of `.npy` files, which are either the parts of one sparse matrix
//! or arrays in their own right.

mod arrays;
mod sparse;

use std::fs::File;

use arrays::Arrays;

use crate::selection::Candidates;
use crate::{Error, ErrorKind, MatrixFile, Selection, npy};

pub(crate) fn read(file: &File, selection: Selection) -> Result<MatrixFile, Error> {
    let mut arrays = Arrays::open(file)?;
    if sparse::is_in(&arrays) {
        selection.require_no_name()?;
        return Ok(sparse::read(&mut arrays)?);
    }
    let names = arrays.names();
    if names.is_empty() {
        return Err(ErrorKind::NoArrayInZip.into());
    }
    let mut candidates = Candidates::new(selection);
    for name in names {
        let read = || Ok(arrays.read(&name, |input| npy::read(input, None))?);
        candidates.offer(&name, None, read)?;
    }
    candidates.choose()
}
