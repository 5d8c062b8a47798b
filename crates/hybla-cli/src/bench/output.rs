//! Results as a table, JSON or CSV, and a progress bar that keeps out of their way.

use std::fmt::Display;

use hybla_check::Row;
use indicatif::ProgressBar;
use serde_json::Value;

use crate::console;
use crate::failure::Result;
use crate::progress;

const STEPS_PER_CASE: f64 = 100.0;

#[derive(Clone, Copy, PartialEq)]
pub enum Format {
    Table,
    Json,
    Csv,
}

pub struct Output {
    format: Format,
    has_heading: bool,
    /// How many have been started.
    cases: f64,
    bar: ProgressBar,
}

impl Output {
    pub fn new(format: Format, cases: usize) -> Self {
        let bar = progress::bar(cases as u64 * STEPS_PER_CASE as u64);
        Self { format, has_heading: false, cases: 0.0, bar }
    }

    pub fn announce(&self, name: &str) {
        self.bar.set_message(name.to_owned());
    }

    /// A function that shows how much of the next case is done.
    pub fn progress(&mut self, name: &str) -> impl Fn(f64) {
        self.announce(name);
        self.cases += 1.0;
        move |done| self.bar.set_position(((self.cases - 1.0 + done) * STEPS_PER_CASE) as u64)
    }

    /// A line that only the table has.
    pub fn heading(&mut self, line: impl Display) -> Result {
        if self.format == Format::Table { self.print(line) } else { Ok(()) }
    }

    /// A line for people. Beside records it goes to standard error.
    pub fn note(&mut self, line: impl Display) -> Result {
        if self.format == Format::Table {
            return self.print(line);
        }
        self.bar.suspend(|| console::remark(line));
        Ok(())
    }

    /// One result, as a line of the table and as an object of numbers, plain words and nulls.
    pub fn result(&mut self, row: Row, record: &Value) -> Result {
        let is_first = !std::mem::replace(&mut self.has_heading, true);
        match self.format {
            Format::Table => self.print(row.text(is_first)),
            Format::Json => self.print(record),
            Format::Csv => {
                let fields = record.as_object().into_iter().flatten();
                let (keys, cells): (Vec<_>, Vec<_>) =
                    fields.map(|(key, value)| (key.as_str(), csv_cell(value))).unzip();
                if is_first {
                    self.print(keys.join(","))?;
                }
                self.print(cells.join(","))
            }
        }
    }

    fn print(&mut self, line: impl Display) -> Result {
        self.bar.suspend(|| console::print(line))
    }
}

fn csv_cell(value: &Value) -> String {
    match value {
        Value::Null => String::new(),
        Value::String(word) => word.clone(),
        number => number.to_string(),
    }
}
