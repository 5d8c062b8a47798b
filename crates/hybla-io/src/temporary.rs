//! Files that either get their final name or are removed, even if a signal ends the program.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

/// Files are created, renamed and removed under this lock, so that it always lists them all.
static EXISTING: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

fn existing() -> MutexGuard<'static, Vec<PathBuf>> {
    EXISTING.lock().unwrap_or_else(PoisonError::into_inner)
}

/// For a process that is about to end: removes every half-written file. A thread that goes on to
/// start or finish one blocks for ever.
pub fn abandon_writes() {
    let existing = existing();
    existing.iter().for_each(|path| drop(fs::remove_file(path)));
    std::mem::forget(existing);
}

/// A hidden file that is removed when this is dropped.
pub(crate) struct Temporary {
    pub(crate) file: File,
    path: PathBuf,
}

impl Temporary {
    /// An empty one, with the permissions that the umask allows.
    pub(crate) fn new_in(folder: &Path) -> io::Result<Self> {
        let mut existing = existing();
        let created = tempfile::Builder::new()
            .prefix(".hybla-")
            .make_in(folder, |name| File::create_new(name))?;
        let (file, path) = created.keep()?;
        existing.push(path.clone());
        Ok(Self { file, path })
    }

    /// Puts it in place of `destination`, which a failure leaves as it was. It must have been synced,
    /// or a crash could keep the rename and lose the data.
    pub(crate) fn persist(self, destination: &Path) -> io::Result<()> {
        let mut existing = existing();
        fs::rename(&self.path, destination)?;
        existing.retain(|path| *path != self.path);
        Ok(())
    }
}

impl Drop for Temporary {
    fn drop(&mut self) {
        let mut existing = existing();
        for path in existing.extract_if(.., |path| *path == self.path) {
            drop(fs::remove_file(path));
        }
    }
}
