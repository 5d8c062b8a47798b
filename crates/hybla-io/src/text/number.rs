//! The spellings of one number.

use std::num::IntErrorKind;

use crate::ErrorKind;
use crate::error::excerpt;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum NumberFault {
    Malformed,
    Ambiguous,
    NonFinite,
    Overflow,
    Inexact,
}

impl NumberFault {
    /// The error for `text`, which is the value at the 0-based `position`.
    pub(crate) fn explain(
        self,
        text: &str,
        expected: &'static str,
        position: (usize, usize),
    ) -> ErrorKind {
        let (row, column) = (position.0 + 1, position.1 + 1);
        match self {
            Self::Malformed => ErrorKind::BadNumber { expected, text: excerpt(text) },
            Self::Ambiguous => ErrorKind::AmbiguousNumber { text: excerpt(text) },
            Self::NonFinite => ErrorKind::NonFinite { row, column },
            Self::Overflow => ErrorKind::Overflow { row, column },
            Self::Inexact => ErrorKind::InexactInteger { row, column },
        }
    }
}

/// A size or an index. One too long for `u64` saturates, and so fails its range check.
pub(crate) fn parse_count(text: &str, expected: &'static str) -> Result<u64, ErrorKind> {
    match text.parse::<u64>() {
        Ok(count) => Ok(count),
        Err(error) if *error.kind() == IntErrorKind::PosOverflow => Ok(u64::MAX),
        Err(_) => Err(ErrorKind::BadNumber { expected, text: excerpt(text) }),
    }
}

pub(crate) fn parse_real(text: &str) -> Result<f64, NumberFault> {
    let value: f64 = match text.parse() {
        Ok(value) => value,
        Err(_) => standard_spelling(text)?.parse().map_err(|_| NumberFault::Malformed)?,
    };
    if value.is_finite() {
        Ok(value)
    } else if text.contains(|character: char| character.is_ascii_digit()) {
        Err(NumberFault::Overflow)
    } else {
        Err(NumberFault::NonFinite)
    }
}

/// Digits, perhaps followed by a fraction of zeros, that `f64` holds exactly.
pub(crate) fn parse_integer(text: &str) -> Result<f64, NumberFault> {
    let value = parse_real(text)?;
    let magnitude = unsigned(text);
    let (digits, fraction) = magnitude.split_once(['.', ',']).unwrap_or((magnitude, ""));
    if !all_digits(digits) || fraction.bytes().any(|byte| byte != b'0') {
        return Err(NumberFault::Malformed);
    }
    let digits = digits.trim_start_matches('0');
    if digits.len() > f64::DIGITS as usize && format!("{:.0}", value.abs()) != digits {
        return Err(NumberFault::Inexact);
    }
    Ok(value)
}

/// Whether `mark` could be separating thousands in `text`, as in `1,234` but not `0,234`.
pub(crate) fn could_group_thousands(text: &str, mark: char) -> bool {
    let magnitude = unsigned(text);
    (5..=7).contains(&magnitude.len())
        && !magnitude.starts_with('0')
        && magnitude
            .split_once(mark)
            .is_some_and(|(head, tail)| tail.len() == 3 && all_digits(head) && all_digits(tail))
}

/// Rewrites a decimal comma and Fortran's exponents the way `f64::from_str` wants them.
fn standard_spelling(text: &str) -> Result<String, NumberFault> {
    if could_group_thousands(text, ',') {
        return Err(NumberFault::Ambiguous);
    }
    // A comma that lacks a digit on either side is more likely a list separator.
    let is_digit = |character: char| character.is_ascii_digit();
    if text
        .split_once(',')
        .is_some_and(|(before, after)| !before.ends_with(is_digit) || !after.starts_with(is_digit))
    {
        return Err(NumberFault::Malformed);
    }
    let mut spelling = text.replace(',', ".").replace(['d', 'D', 'q', 'Q'], "e");
    // Fortran drops the letter only to make room for a third digit. Insisting on all three
    // keeps the likes of `1.5+2` and `3-100` from passing as numbers.
    if let Some(sign) = spelling.rfind(['+', '-'])
        && spelling.len() - sign == 4
        && spelling[..sign].contains('.')
        && !spelling.contains(['e', 'E'])
    {
        spelling.insert(sign, 'e');
    }
    Ok(spelling)
}

pub(crate) fn unsigned(text: &str) -> &str {
    text.strip_prefix(['+', '-']).unwrap_or(text)
}

/// Digits and perhaps a sign.
pub(crate) fn is_bare_integer(text: &str) -> bool {
    !unsigned(text).is_empty() && all_digits(unsigned(text))
}

pub(crate) fn all_digits(text: &str) -> bool {
    text.bytes().all(|byte| byte.is_ascii_digit())
}

#[cfg(test)]
mod tests {
    use super::NumberFault::*;
    use super::*;

    #[test]
    fn ordinary_spellings_give_their_value() {
        for (text, value) in [
            ("+6.", 6.0),
            ("-.125", -0.125),
            ("1.5D+02", 150.0),
            ("1.5d2", 150.0),
            ("1.5Q-01", 0.15),
            ("1.5D+102", 1.5e102),
            ("1.5+102", 1.5e102),
            ("-.15-101", -0.15e-101),
            ("2,75", 2.75),
            ("-0,125", -0.125),
            ("1234,567", 1234.567),
            ("1,234e2", 123.4),
            ("1.234", 1.234),
            ("5e-324", 5e-324),
            ("1e-400", 0.0),
        ] {
            assert_eq!(parse_real(text), Ok(value), "{text}");
        }
    }

    #[test]
    fn doubtful_spellings_are_refused() {
        let malformed = [
            "1.5+2",
            "3-100",
            "1,",
            ",5",
            "1,2,3",
            "1,234.5",
            "1.234,5",
            "1,234,567",
            "1e",
            "1.5x",
            "0x10",
            "1_000",
            "1/2",
            "--1",
            "-",
            "1.0+2.j",
            "1.5+é1",
            "*****",
        ];
        for (fault, texts) in [
            (Malformed, &malformed[..]),
            (Ambiguous, &["1,234", "-12,500", "999,000"]),
            (NonFinite, &["nan", "NaN", "-inf", "Infinity"]),
            (Overflow, &["1e309", "-1.0D+400", "1.0+999"]),
        ] {
            for text in texts {
                assert_eq!(parse_real(text), Err(fault), "{text}");
            }
        }
    }

    #[test]
    fn integers_must_be_whole_and_exact() {
        assert_eq!(parse_integer("-007"), Ok(-7.0));
        assert_eq!(parse_integer("3.00"), Ok(3.0));
        assert_eq!(parse_integer("-9007199254740992"), Ok(-(2f64.powi(53))));
        assert_eq!(parse_integer("18446744073709551616"), Ok(2f64.powi(64)));
        assert_eq!(parse_integer("9007199254740993"), Err(Inexact));
        assert_eq!(parse_integer("1.5"), Err(Malformed));
        assert_eq!(parse_integer("1e-3"), Err(Malformed));
        assert_eq!(parse_integer("1,000"), Err(Ambiguous));
    }
}
