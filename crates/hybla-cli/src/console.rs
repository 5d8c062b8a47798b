//! Printing that cannot panic, as `println!` does when its reader has gone.

use std::fmt::Display;
use std::io::{self, BufWriter, StdoutLock, Write};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use hybla::ndarray::ArrayView2;
use hybla_io::Element;

use crate::failure::{Failure, Result};

static IS_CLOSED: AtomicBool = AtomicBool::new(false);

/// Prints a line of results.
pub fn print(line: impl Display) -> Result {
    write(|stdout| writeln!(stdout, "{line}"))
}

/// Prints bare numbers, one row on each line.
pub fn print_matrix<T: Element>(matrix: ArrayView2<'_, T>) -> Result {
    write(|stdout| hybla_io::print_matrix(stdout, matrix))
}

/// A reader that has left, as `head` does, is not a failure.
fn write(write: impl FnOnce(&mut BufWriter<StdoutLock>) -> io::Result<()>) -> Result {
    let mut stdout = BufWriter::new(io::stdout().lock());
    match write(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => IS_CLOSED.store(true, Relaxed),
        Err(error) => {
            return Err(Failure::BadInput(format!("cannot write to standard output: {error}")));
        }
        Ok(()) => {}
    }
    Ok(())
}

/// Prints a line to standard error, whose own failure has nowhere to be reported.
pub fn remark(line: impl Display) {
    drop(writeln!(io::stderr(), "{line}"));
}

/// Whether further results would go unread.
pub fn is_closed() -> bool {
    IS_CLOSED.load(Relaxed)
}
