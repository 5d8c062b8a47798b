//! A picture's file, which is either complete or untouched.

use std::fmt::Display;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::failure::{Failure, Result};

pub struct SvgFile<'p>(&'p Path);

impl<'p> SvgFile<'p> {
    /// Finds out before any long work whether the file can be written. It leaves nothing behind.
    pub fn check(path: &'p Path) -> Result<Self> {
        let file = Self(path);
        // `Path::extension` looks past a final slash, which names a folder.
        if !path.to_string_lossy().to_ascii_lowercase().ends_with(".svg") {
            return Err(file.failure("a picture's name must end in .svg"));
        }
        file.temporary().map_err(|cause| file.failure(cause))?;
        Ok(file)
    }

    pub fn write(&self, svg: &str) -> Result {
        let write = || {
            let mut temporary = self.temporary()?;
            temporary.write_all(svg.as_bytes())?;
            // Without the sync, a crash could keep the rename and lose the data.
            temporary.as_file().sync_all()?;
            temporary.persist(self.destination()).map(drop).map_err(io::Error::from)
        };
        write().map_err(|cause| self.failure(cause))
    }

    /// Renaming onto a symbolic link would replace the link and leave its target stale.
    pub fn destination(&self) -> PathBuf {
        fs::canonicalize(self.0).unwrap_or_else(|_| self.0.to_owned())
    }

    fn temporary(&self) -> io::Result<NamedTempFile> {
        let destination = self.destination();
        let folder = destination.parent().filter(|folder| *folder != Path::new(""));
        // Unlike tempfile's own files, this one gets the permissions that the umask allows.
        let temporary = tempfile::Builder::new()
            .prefix(".hybla-")
            .make_in(folder.unwrap_or(Path::new(".")), |name| File::create_new(name))?;
        match fs::metadata(&destination) {
            Ok(old) if old.is_file() => temporary.as_file().set_permissions(old.permissions())?,
            Ok(_) => return Err(io::Error::other("it is not a regular file")),
            Err(cause) if cause.kind() == io::ErrorKind::NotFound => {}
            Err(cause) => return Err(cause),
        }
        Ok(temporary)
    }

    fn failure(&self, cause: impl Display) -> Failure {
        Failure::BadInput(format!("cannot write {}: {cause}", self.0.display()))
    }
}
