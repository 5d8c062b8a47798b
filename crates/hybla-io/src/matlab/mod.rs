//! MATLAB's `.mat` files up to version 7.
//!
//! They are read here because the crates for them do not fit: `matfile` has no sparse matrices or
//! structures, and `matrw` refuses SciPy's files, inflates without a bound and panics on damage.

mod element;
mod version4;
mod version5;

use std::io::{self, Read, Take};

use crate::expansion::Expansion;
use crate::selection::Candidates;
use crate::{Error, ErrorKind, MatrixFile, Role, Selection, binary};

const FORMAT: &str = "MATLAB file";
const HEADER_BYTES: usize = 128;

#[derive(Clone, Copy)]
pub(crate) enum Version {
    Four,
    /// Versions 6 and 7 are this format too.
    Five {
        big_endian: bool,
    },
    /// Version 7.3, or Octave's `-hdf5`.
    Hdf5,
}

impl Version {
    pub(crate) fn of(start: &[u8]) -> Option<Self> {
        match start.get(HEADER_BYTES - 4..HEADER_BYTES) {
            _ if version4::starts_variable(start) => Some(Self::Four),
            _ if start.starts_with(b"\x89HDF") => Some(Self::Hdf5),
            Some(b"\0\x01IM") => Some(Self::Five { big_endian: false }),
            Some(b"\x01\0MI") => Some(Self::Five { big_endian: true }),
            Some(b"\0\x02IM" | b"\x02\0MI") => Some(Self::Hdf5),
            _ => None,
        }
    }
}

pub(crate) fn read(
    input: &mut dyn Read,
    version: Version,
    selection: Selection,
    expansion: &Expansion,
) -> Result<MatrixFile, Error> {
    let mut variables = Variables { expansion, candidates: Candidates::new(selection), fields: 0 };
    match version {
        Version::Four => version4::offer_all(input, &mut variables),
        Version::Five { big_endian } => version5::offer_all(input, big_endian, &mut variables),
        Version::Hdf5 => Err(ErrorKind::MatlabVersion("HDF5, the format of MATLAB's version 7.3,")),
    }
    .map_err(|kind| kind.blaming(FORMAT))?;
    variables.candidates.choose()
}

/// What the readers of both versions do with each variable.
struct Variables<'a> {
    expansion: &'a Expansion,
    candidates: Candidates<'a>,
    /// How many the structures had so far.
    fields: u64,
}

impl Variables<'_> {
    fn offer(
        &mut self,
        name: &str,
        read: impl FnOnce() -> Result<MatrixFile, ErrorKind>,
    ) -> Result<(), ErrorKind> {
        let usual_role = match name {
            "Problem.A" => Some(Role::Coefficients),
            "Problem.b" => Some(Role::RightHandSide),
            _ => None,
        };
        self.candidates
            .offer(name, usual_role, || read().map_err(|kind| kind.blaming(FORMAT).into()))
    }

    /// Passes over what was not read of a variable.
    fn skip_rest(&self, variable: &mut Take<impl Read>) -> Result<(), ErrorKind> {
        io::copy(&mut self.expansion.limit(&mut *variable), &mut io::sink())?;
        if variable.limit() > 0 { Err(cut_short()) } else { Ok(()) }
    }
}

fn damaged(cause: &str) -> ErrorKind {
    ErrorKind::damaged(FORMAT, cause)
}

fn cut_short() -> ErrorKind {
    damaged("a variable ends early")
}

/// The next `N` bytes, or `None` at the end of the input.
fn next_bytes<const N: usize>(input: &mut dyn Read) -> Result<Option<[u8; N]>, ErrorKind> {
    let mut bytes = Vec::new();
    binary::append_bytes(input, N, &mut bytes)?;
    (!bytes.is_empty()).then(|| bytes.try_into().map_err(|_| cut_short())).transpose()
}

fn word(bytes: [u8; 4], big_endian: bool) -> u32 {
    if big_endian { u32::from_be_bytes(bytes) } else { u32::from_le_bytes(bytes) }
}

/// A name ends at its first zero byte.
fn name_from(bytes: &[u8]) -> String {
    String::from_utf8_lossy(bytes.split(|&byte| byte == 0).next().unwrap_or(bytes)).into_owned()
}
