//! Splits text into numbered lines of bounded length, whatever its line endings.

use std::io::{self, BufRead};

use crate::limits::{self, MAX_FILLER_BYTES, MAX_TABLE_LINE_BYTES};
use crate::{ErrorKind, memory};

/// The lines of UTF-8 text. A pipe cannot be read twice, so they are kept for
/// [`rewind`](Self::rewind) until the reader knows what it has and calls [`commit`](Self::commit).
pub(crate) struct Lines<'a> {
    input: &'a mut dyn BufRead,
    text: String,
    number: u64,
    max_line_bytes: usize,
    bytes_since_data: u64,
    after_carriage_return: bool,
    is_repeating: bool,
    is_keeping: bool,
    /// Each line ends in `\n`.
    kept: Vec<u8>,
    next_kept: usize,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(input: &'a mut dyn BufRead) -> Self {
        Self {
            input,
            text: String::new(),
            number: 0,
            max_line_bytes: MAX_TABLE_LINE_BYTES,
            bytes_since_data: 0,
            after_carriage_return: false,
            is_repeating: false,
            is_keeping: true,
            kept: Vec::new(),
            next_kept: 0,
        }
    }

    /// Goes back to before the first line.
    pub(crate) fn rewind(&mut self) {
        debug_assert!(self.is_keeping);
        (self.number, self.next_kept, self.bytes_since_data) = (0, 0, 0);
    }

    /// Gives up rewinding, and sets the limit for the lines to come.
    pub(crate) fn commit(&mut self, max_line_bytes: usize) {
        (self.is_keeping, self.max_line_bytes) = (false, max_line_bytes);
    }

    /// Notes that the current line is not filler.
    pub(crate) fn mark_data(&mut self) {
        self.bytes_since_data = 0;
    }

    /// Puts the blame for the error that follows on an earlier line.
    pub(crate) fn blame(&mut self, number: u64) {
        self.number = number;
    }

    /// The line that an error is blamed on, counted from 1.
    pub(crate) fn number(&self) -> u64 {
        self.number
    }

    pub(crate) fn text(&self) -> &str {
        &self.text
    }

    /// The current line up to any comment.
    pub(crate) fn data(&self) -> &str {
        self.text.split_once('%').map_or(self.text(), |(data, _comment)| data)
    }

    /// The current line's items, which must be as many as `form` has words (at most four).
    pub(crate) fn items(&self, form: &'static str) -> Result<[&str; 4], ErrorKind> {
        let mut items = [""; 4];
        let mut found = 0;
        for item in self.data().split_whitespace() {
            if let Some(slot) = items.get_mut(found) {
                *slot = item;
            }
            found += 1;
        }
        if found != 1 + form.bytes().filter(|&byte| byte == b' ').count() {
            return Err(ErrorKind::ItemCount { expected: form, found });
        }
        Ok(items)
    }

    /// Moves to the next line that is neither blank nor a comment; false if there is none.
    pub(crate) fn advance_to_data(&mut self) -> Result<bool, ErrorKind> {
        while self.advance()? {
            if !is_blank_or_comment(&self.text) {
                self.mark_data();
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Reads to the end and counts the data lines, leaving the blame on the first of them.
    pub(crate) fn count_remaining_data(&mut self, limit: u64) -> Result<u64, ErrorKind> {
        if !self.advance_to_data()? {
            return Ok(0);
        }
        let first = self.number;
        let mut count = 1;
        while self.advance_to_data()? {
            count += 1;
            limits::check("the number of lines after the last entry", count, limit)?;
        }
        self.blame(first);
        Ok(count)
    }

    /// Makes the next move stay on the current line.
    pub(crate) fn repeat(&mut self) {
        self.is_repeating = true;
    }

    /// Moves to the next line; false at the end of the input.
    pub(crate) fn advance(&mut self) -> Result<bool, ErrorKind> {
        if std::mem::take(&mut self.is_repeating) {
            return Ok(true);
        }
        let filler = "the length in bytes of a run of blank lines and comments";
        limits::check(filler, self.bytes_since_data, MAX_FILLER_BYTES)?;
        let mut bytes = std::mem::take(&mut self.text).into_bytes();
        bytes.clear();
        if self.next_kept < self.kept.len() {
            let rest = &self.kept[self.next_kept..];
            append(&mut bytes, rest.split(|&byte| byte == b'\n').next().unwrap_or(rest))?;
            self.next_kept += bytes.len() + 1;
        } else if !self.read_line(&mut bytes)? {
            return Ok(false);
        } else if self.is_keeping {
            append(&mut self.kept, &bytes)?;
            append(&mut self.kept, b"\n")?;
            self.next_kept = self.kept.len();
        }
        self.number += 1;
        self.bytes_since_data += bytes.len() as u64 + 1;
        limits::check(
            "the line's length in bytes",
            bytes.len() as u64,
            self.max_line_bytes as u64,
        )?;
        self.text = String::from_utf8(bytes).map_err(io::Error::other)?;
        Ok(true)
    }

    /// Stops early once the line is over the limit.
    fn read_line(&mut self, line: &mut Vec<u8>) -> Result<bool, ErrorKind> {
        while line.len() <= self.max_line_bytes {
            let buffer = match self.input.fill_buf() {
                Ok([]) => return Ok(!line.is_empty()),
                Ok(buffer) => buffer,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                Err(cause) => return Err(cause.into()),
            };
            if std::mem::take(&mut self.after_carriage_return) && buffer[0] == b'\n' {
                self.input.consume(1);
                continue;
            }
            if let Some(end) = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r')) {
                self.after_carriage_return = buffer[end] == b'\r';
                append(line, &buffer[..end])?;
                self.input.consume(end + 1);
                break;
            }
            let length = buffer.len();
            append(line, buffer)?;
            self.input.consume(length);
        }
        Ok(true)
    }
}

fn append(bytes: &mut Vec<u8>, more: &[u8]) -> Result<(), ErrorKind> {
    memory::make_room(bytes, more.len())?;
    bytes.extend_from_slice(more);
    Ok(())
}

pub(crate) fn is_blank_or_comment(line: &str) -> bool {
    matches!(line.trim_start().as_bytes(), [] | [b'%', ..])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn line_endings_are_found_across_buffer_boundaries() {
        for capacity in 1..8 {
            let mut input = io::BufReader::with_capacity(capacity, &b"ab\r\n\r\ncd\ref\n\ngh"[..]);
            let mut lines = Lines::new(&mut input);
            let mut seen = Vec::new();
            while lines.advance().unwrap() {
                seen.push(lines.text().to_owned());
            }
            assert_eq!(seen, ["ab", "", "cd", "ef", "", "gh"]);
            assert_eq!(lines.number(), 6);
        }
    }

    #[test]
    fn an_endless_line_is_refused() {
        let mut input = io::BufReader::new(io::repeat(b'1'));
        let outcome = Lines::new(&mut input).advance();
        assert!(matches!(outcome, Err(ErrorKind::AboveLimit { .. })));
    }
}
