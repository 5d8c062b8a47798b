//! Writes a file so that it is either complete or untouched.

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use crate::temporary::Temporary;
use crate::{Error, ErrorKind};

/// Writes `bytes` to a temporary file in the same folder, which is then renamed to `path`.
///
/// # Errors
///
/// If [`check_writable`] would fail, or writing fails. A file already at `path` is then left as it
/// was.
pub fn write_bytes(path: &Path, bytes: &[u8]) -> Result<(), Error> {
    Replacement::of(path)
        .and_then(|replacement| replacement.fill(|output| output.write_all(bytes)))
        .and_then(Replacement::finish)
        .map_err(|kind| Error::in_file(kind, path))
}

/// Tells before a long computation whether [`write_bytes`] can write to `path`. It leaves nothing
/// behind.
///
/// # Errors
///
/// If no file can be created in the folder, or `path` exists and is not a regular file.
pub fn check_writable(path: &Path) -> Result<(), Error> {
    Replacement::of(path).map(drop).map_err(|kind| Error::in_file(kind, path))
}

/// A file that takes its destination's place and permissions once it is filled.
pub(crate) struct Replacement {
    temporary: Temporary,
    destination: PathBuf,
}

impl Replacement {
    pub(crate) fn of(path: &Path) -> Result<Self, ErrorKind> {
        // Renaming onto a symbolic link would replace the link and leave its target stale.
        let destination = follow_links(path);
        let folder = match destination.parent() {
            Some(folder) if folder != Path::new("") => folder,
            _ => Path::new("."),
        };
        let temporary = Temporary::new_in(folder)
            .map_err(|cause| ErrorKind::OutputFolder { folder: folder.to_owned(), cause })?;
        match fs::metadata(&destination) {
            Ok(old) if old.is_file() => temporary.file.set_permissions(old.permissions())?,
            Ok(_) => return Err(ErrorKind::OutputNotAFile),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            Err(cause) => return Err(cause.into()),
        }
        Ok(Self { temporary, destination })
    }

    pub(crate) fn fill(
        self,
        write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
    ) -> Result<Self, ErrorKind> {
        let mut output = BufWriter::new(&self.temporary.file);
        write(&mut output)?;
        output.into_inner().map_err(io::Error::from)?.sync_all()?;
        Ok(self)
    }

    pub(crate) fn finish(self) -> Result<(), ErrorKind> {
        Ok(self.temporary.persist(&self.destination)?)
    }
}

/// Where a write to `path` goes. Unlike `fs::canonicalize`, this also finds a target that does not
/// exist yet.
pub fn follow_links(path: &Path) -> PathBuf {
    /// Linux's own limit. A loop of links is then refused when its metadata is read.
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Ok(target) = fs::read_link(&path) else { break };
        path.pop();
        path.push(target);
    }
    path
}
