//! Printing that cannot panic, as `println!` does when its reader has gone.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};

use hybla::ndarray::ArrayView2;
use hybla_io::Element;

use crate::failure::{Failure, Result};

#[derive(Default)]
pub struct Console {
    is_closed: bool,
}

impl Console {
    /// Prints a line of results.
    pub fn print(&mut self, line: impl Display) -> Result {
        self.write(|stdout| writeln!(stdout, "{line}"))
    }

    /// Prints bare numbers, one row on each line.
    pub fn print_matrix<T: Element>(&mut self, matrix: ArrayView2<'_, T>) -> Result {
        self.write(|stdout| hybla_io::print_matrix(stdout, matrix))
    }

    /// A reader that has left, as `head` does, is not a failure.
    fn write(
        &mut self,
        write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>,
    ) -> Result {
        let mut stdout = BufWriter::new(io::stdout().lock());
        match write(&mut stdout).and_then(|()| stdout.flush()) {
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
