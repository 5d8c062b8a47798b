//! Printing that cannot panic, as `println!` does when its reader has gone.

use std::fmt::Display;
use std::io::{self, Write};

use crate::failure::{Failure, Result};

#[derive(Default)]
pub struct Console {
    is_closed: bool,
}

impl Console {
    /// Prints a line of results. A reader that has left, as `head` does, is not a failure.
    pub fn print(&mut self, line: impl Display) -> Result {
        let mut stdout = io::stdout().lock();
        match writeln!(stdout, "{line}").and_then(|()| stdout.flush()) {
            Err(error) if error.kind() == io::ErrorKind::BrokenPipe => self.is_closed = true,
            Err(error) => {
                return Err(Failure::BadInput(format!("cannot write to standard output: {error}")));
            }
            Ok(()) => {}
        }
        Ok(())
    }

    /// Prints a line to standard error, whose own failure has nowhere to be reported.
    pub fn remark(&self, line: impl Display) {
        drop(writeln!(io::stderr(), "{line}"));
    }

    /// Whether further results would go unread.
    pub fn is_closed(&self) -> bool {
        self.is_closed
    }
}
