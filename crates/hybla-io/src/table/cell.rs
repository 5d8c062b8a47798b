//! The spellings of the number in one cell.

use std::borrow::Cow;

use crate::ErrorKind;
use crate::error::excerpt;
use crate::text::decimal_marks::DecimalMarks;
use crate::text::number::{NumberFault, could_group_thousands, parse_real};

/// The real part, and the imaginary part if one is written.
pub(super) type Number = (f64, Option<f64>);

/// Whether `text` is written as a number, even one that will be refused.
pub(super) fn is_number(text: &str) -> bool {
    let text = with_plain_minus(text);
    let (real, imaginary) = parts(&text);
    [Some(real), imaginary]
        .into_iter()
        .flatten()
        .all(|part| parse_real(part) != Err(NumberFault::Malformed))
}

/// Whether `text` could be a number spelled in some other way, or stand in for a missing one.
pub(super) fn resembles_number(text: &str) -> bool {
    const MISSING: [&str; 8] = ["na", "n/a", "nan", "null", "none", "missing", "inf", "-inf"];
    // Those of spreadsheets, of Fortran's overflowed fields, and of Windows's C library.
    const STARTS: [&str; 5] = ["#", "Err:", "**", "nan(", "-nan"];
    STARTS.iter().any(|start| text.starts_with(start))
        || MISSING.iter().any(|word| text.eq_ignore_ascii_case(word))
        || text.chars().find(|character| character.is_alphanumeric()).is_some_and(char::is_numeric)
}

/// `index` counts the line's cells from 0.
pub(super) fn not_a_number(index: usize, text: &str) -> ErrorKind {
    ErrorKind::TextCell { cell: index + 1, text: excerpt(text) }
}

/// Reads numbers, and remembers what they tell about the file's decimal mark.
#[derive(Default)]
pub(super) struct NumberReader {
    marks: DecimalMarks,
    saw_point: bool,
    saw_sure_decimal_comma: bool,
    /// The first number like `1,234`, and its line.
    doubtful_comma: Option<(u64, String)>,
}

impl NumberReader {
    pub(super) fn read(
        &mut self,
        text: &str,
        line: u64,
    ) -> Result<Result<Number, NumberFault>, ErrorKind> {
        let text = with_plain_minus(text);
        let (real, imaginary) = parts(&text);
        let number = self.read_part(real, line).and_then(|real| {
            Ok((real, imaginary.map(|part| self.read_part(part, line)).transpose()?))
        });
        if number.is_ok() {
            self.marks.check(real)?;
            imaginary.map(|part| self.marks.check(part)).transpose()?;
        }
        Ok(number)
    }

    fn read_part(&mut self, text: &str, line: u64) -> Result<f64, NumberFault> {
        if could_group_thousands(text, ',') {
            self.doubtful_comma.get_or_insert_with(|| (line, text.to_owned()));
            return parse_real(&text.replace(',', "."));
        }
        self.saw_point = self.saw_point || text.contains('.');
        self.saw_sure_decimal_comma = self.saw_sure_decimal_comma || text.contains(',');
        parse_real(text)
    }

    /// `1,234` has decimals if the other numbers show that commas, and never points, mark them.
    pub(super) fn finish(self) -> Result<(), super::Fault> {
        match self.doubtful_comma {
            Some((line, text)) if self.saw_point || !self.saw_sure_decimal_comma => {
                Err(super::Fault { line, kind: ErrorKind::AmbiguousNumber { text } })
            }
            _ => Ok(()),
        }
    }
}

/// Word processors and web pages write U+2212.
fn with_plain_minus(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { text.into() } else { text.replace('\u{2212}', "-").into() }
}

/// Splits NumPy's `(1+2j)` and MATLAB's `1+2i`. Any other text is all real part.
fn parts(text: &str) -> (&str, Option<&str>) {
    let inner = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')).unwrap_or(text);
    let Some(sum) = inner.strip_suffix(['i', 'j']) else { return (text, None) };
    let mut signs = sum.rmatch_indices(['+', '-']).map(|(sign, _)| sum.split_at(sign));
    match signs.find(|(before, _)| !before.ends_with(['e', 'E'])) {
        None | Some(("", _)) => ("0", Some(sum)),
        Some((real, imaginary)) => (real, Some(imaginary)),
    }
}
