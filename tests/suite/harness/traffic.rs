//! The bytes that calls moved.

use hybla::Report;

/// Summed over all devices.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Traffic {
    pub up: usize,
    pub down: usize,
    pub direct: usize,
}

impl Traffic {
    pub fn of<'r>(reports: impl IntoIterator<Item = &'r Report>) -> Self {
        let mut total = Self::default();
        for executor in reports.into_iter().flat_map(Report::executors) {
            total.up += executor.bytes_uploaded as usize;
            total.down += executor.bytes_downloaded as usize;
            total.direct += executor.bytes_direct as usize;
        }
        total
    }
}
