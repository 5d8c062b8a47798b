//! Stops a small archive from expanding for minutes into data that nobody keeps.

use std::cell::Cell;
use std::io::{self, Read};

use crate::ErrorKind;
use crate::limits::{FREE_EXPANSION_BYTES, MAX_EXPANSION_RATIO};

/// Compares the bytes that came out of a file so far with those that were read from it.
#[derive(Default)]
pub(crate) struct Expansion {
    packed: Cell<u64>,
    unpacked: Cell<u64>,
}

impl Expansion {
    /// Counts the bytes of the file itself.
    pub(crate) fn watch(&self, file: impl Read) -> impl Read {
        Observed(file, |bytes| {
            self.packed.update(|total| total + bytes);
            Ok(())
        })
    }

    /// Fails once the limit is passed.
    pub(crate) fn limit(&self, unpacked: impl Read) -> impl Read {
        Observed(unpacked, |bytes| {
            self.unpacked.update(|total| total + bytes);
            self.check()
        })
    }

    pub(crate) fn check(&self) -> Result<(), ErrorKind> {
        let allowed = FREE_EXPANSION_BYTES + MAX_EXPANSION_RATIO * self.packed.get();
        if self.unpacked.get() > allowed { Err(ErrorKind::Expansion) } else { Ok(()) }
    }
}

/// A reader, and a function that is told the length of each read.
struct Observed<R, F>(R, F);

impl<R: Read, F: Fn(u64) -> Result<(), ErrorKind>> Read for Observed<R, F> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let length = self.0.read(buffer)?;
        self.1(length as u64).map_err(io::Error::other)?;
        Ok(length)
    }
}
