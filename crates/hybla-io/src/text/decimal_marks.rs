//! Catches a file that uses both the comma and the point, one of them perhaps for thousands.

use super::number::could_group_thousands;
use crate::ErrorKind;

#[derive(Default)]
pub(crate) struct DecimalMarks {
    saw_decimal_comma: bool,
    /// The first value like `1.234`. Where decimals follow a comma, it may mean 1234.
    doubtful_point: Option<String>,
}

impl DecimalMarks {
    /// `text` must have parsed as a number.
    pub(crate) fn check(&mut self, text: &str) -> Result<(), ErrorKind> {
        self.saw_decimal_comma |= text.contains(',');
        if self.doubtful_point.is_none() && could_group_thousands(text, '.') {
            self.doubtful_point = Some(text.to_owned());
        }
        match &self.doubtful_point {
            Some(text) if self.saw_decimal_comma => {
                Err(ErrorKind::AmbiguousNumber { text: text.clone() })
            }
            _ => Ok(()),
        }
    }
}
