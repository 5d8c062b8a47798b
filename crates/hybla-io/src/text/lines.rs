//! Splits text into numbered lines of bounded length, whatever its line endings.

use std::io::{self, BufRead};

use crate::ErrorKind;
use crate::limits::{self, MAX_LINE_BYTES};

pub(crate) struct Lines<'a> {
    input: &'a mut dyn BufRead,
    text: String,
    number: u64,
    after_carriage_return: bool,
    is_repeating: bool,
}

impl<'a> Lines<'a> {
    pub(crate) fn new(input: &'a mut dyn BufRead) -> Self {
        Self {
            input,
            text: String::new(),
            number: 0,
            after_carriage_return: false,
            is_repeating: false,
        }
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
                return Ok(true);
            }
        }
        Ok(false)
    }

    /// Reads to the end and counts the data lines, leaving the blame on the first of them.
    pub(crate) fn count_remaining_data(&mut self) -> Result<u64, ErrorKind> {
        if !self.advance_to_data()? {
            return Ok(0);
        }
        let first = self.number;
        let mut count = 1;
        while self.advance_to_data()? {
            count += 1;
        }
        self.number = first;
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
        let mut bytes = std::mem::take(&mut self.text).into_bytes();
        bytes.clear();
        if !self.read_line(&mut bytes)? {
            return Ok(false);
        }
        self.number += 1;
        limits::check("the line's length in bytes", bytes.len() as u64, MAX_LINE_BYTES as u64)?;
        // Comments come in any encoding. In a number, a replaced byte fails to parse.
        self.text = String::from_utf8(bytes)
            .unwrap_or_else(|invalid| String::from_utf8_lossy(invalid.as_bytes()).into_owned());
        if self.number == 1 {
            self.text = self.text.trim_start_matches('\u{feff}').to_owned();
        }
        Ok(true)
    }

    /// Stops early once the line is over the limit.
    fn read_line(&mut self, line: &mut Vec<u8>) -> io::Result<bool> {
        while line.len() <= MAX_LINE_BYTES {
            let buffer = match self.input.fill_buf() {
                Ok([]) => return Ok(!line.is_empty()),
                Ok(buffer) => buffer,
                Err(cause) if cause.kind() == io::ErrorKind::Interrupted => continue,
                Err(cause) => return Err(cause),
            };
            if std::mem::take(&mut self.after_carriage_return) && buffer[0] == b'\n' {
                self.input.consume(1);
                continue;
            }
            if let Some(end) = buffer.iter().position(|byte| matches!(byte, b'\n' | b'\r')) {
                self.after_carriage_return = buffer[end] == b'\r';
                line.extend_from_slice(&buffer[..end]);
                self.input.consume(end + 1);
                break;
            }
            let length = buffer.len();
            line.extend_from_slice(buffer);
            self.input.consume(length);
        }
        Ok(true)
    }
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
