//! The `.npy` members of a zip archive, by the names that NumPy gives them.

use std::fs::File;
use std::io::{BufReader, Read};

use zip::ZipArchive;
use zip::result::ZipError;

use crate::binary::{self, Layout};
use crate::npy::{self, Header};
use crate::values::Values;
use crate::{ErrorKind, limits};

const FORMAT: &str = "zip archive";

pub(super) struct Arrays<'a>(ZipArchive<BufReader<&'a File>>);

impl<'a> Arrays<'a> {
    pub(super) fn open(file: &'a File) -> Result<Self, ErrorKind> {
        ZipArchive::new(BufReader::new(file)).map(Self).map_err(describe)
    }

    pub(super) fn names(&self) -> Vec<String> {
        let members = self.0.file_names().flatten();
        members.filter_map(|member| member.strip_suffix(".npy").map(str::to_owned)).collect()
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.0.index_for_name(&format!("{name}.npy")).is_some()
    }

    /// Runs `read` on the bytes of one member.
    pub(super) fn read<T>(
        &mut self,
        name: &str,
        read: impl FnOnce(&mut dyn Read) -> Result<T, ErrorKind>,
    ) -> Result<T, ErrorKind> {
        let mut member = match self.0.by_name(&format!("{name}.npy")) {
            Err(ZipError::FileNotFound) => {
                return Err(ErrorKind::damaged(FORMAT, format_args!("it lacks {name}.npy")));
            }
            outcome => outcome.map_err(describe)?,
        };
        limits::check_member_bytes(member.size())?;
        read(&mut member).map_err(|kind| kind.blaming(FORMAT))
    }

    /// An array of any rank, with its values in the file's order.
    pub(super) fn array(&mut self, name: &str) -> Result<(Header, Values), ErrorKind> {
        self.read(name, |input| {
            let header = Header::read(input)?;
            let length = header.shape().iter().fold(1, |all: u64, &n| all.saturating_mul(n as u64));
            let values = binary::read_values(input, header.dtype()?, Layout::list(length)?, None)?;
            npy::expect_end(input)?;
            Ok((header, values))
        })
    }

    /// An array that holds a short ASCII word, as bytes or as UTF-32.
    pub(super) fn word(&mut self, name: &str) -> Result<Vec<u8>, ErrorKind> {
        const MAX_BYTES: usize = 64;
        self.read(name, |input| {
            Header::read(input)?;
            let mut word = Vec::new();
            binary::append_bytes(input, MAX_BYTES, &mut word)?;
            word.retain(|&byte| byte != 0);
            Ok(word)
        })
    }
}

fn describe(error: ZipError) -> ErrorKind {
    match error {
        ZipError::Io(cause) => ErrorKind::from(cause).blaming(FORMAT),
        other => ErrorKind::damaged(FORMAT, other),
    }
}
