//! The program's one kind of progress bar.

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

/// Hidden unless standard error is a terminal, and cleared when it is dropped. It has no thread, so
/// it draws only when it is told something.
pub fn bar(steps: u64) -> ProgressBar {
    let style = ProgressStyle::with_template("[{bar:30}] {percent:>3}% {elapsed} {wide_msg}")
        .expect("the template is valid");
    ProgressBar::new(steps)
        .with_style(style.progress_chars("=> "))
        .with_finish(ProgressFinish::AndClear)
}
