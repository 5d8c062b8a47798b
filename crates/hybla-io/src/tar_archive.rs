//! Tar archives, such as the SuiteSparse collection's `plate/plate.mtx` and `plate/plate_b.mtx`.

use std::io::{self, Read};
use std::path::Path;

use crate::expansion::Expansion;
use crate::read::read_single;
use crate::selection::Candidates;
use crate::{Error, ErrorKind, MatrixFile, Role, Selection, limits};

pub(crate) fn is_tar(start: &[u8]) -> bool {
    start.len() == size_of::<tar::Header>() && {
        let header = tar::Header::from_byte_slice(start);
        header.as_ustar().is_some() || header.as_gnu().is_some()
    }
}

pub(crate) fn read(
    input: &mut dyn Read,
    selection: Selection,
    expansion: &Expansion,
) -> Result<MatrixFile, Error> {
    let mut candidates = Candidates::new(selection);
    let mut archive = tar::Archive::new(expansion.limit(input));
    let mut offer_members = || -> Result<(), ErrorKind> {
        for member in archive.entries()? {
            let mut member = member?;
            limits::check_member_bytes(member.size())?;
            limits::check_name_bytes(member.path_bytes().len() as u64)?;
            let name = String::from_utf8_lossy(&member.path_bytes()).into_owned();
            if member.header().entry_type().is_file() && !is_hidden(Path::new(&name)) {
                candidates.offer(&name, usual_role(Path::new(&name)), || {
                    read_single(&mut member, None, selection.role)
                })?;
                expansion.check()?;
            }
        }
        Ok(())
    };
    offer_members()
        // This reaches the end of a gzip stream, where its checksum is verified.
        .and_then(|()| Ok(io::copy(&mut archive.into_inner(), &mut io::sink())?))
        .map_err(|kind| kind.blaming("tar archive"))?;
    candidates.choose()
}

/// macOS adds a `._NAME` for each file.
fn is_hidden(member: &Path) -> bool {
    member.file_name().is_none_or(|name| name.as_encoded_bytes().starts_with(b"."))
}

fn usual_role(member: &Path) -> Option<Role> {
    let folder = member.parent()?.file_name()?.to_str()?;
    match member.file_stem()?.to_str()?.strip_prefix(folder)? {
        "" => Some(Role::Coefficients),
        "_b" => Some(Role::RightHandSide),
        _ => None,
    }
}
