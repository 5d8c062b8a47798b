//! One value, read as Fortran reads it.

use super::format::Notation;
use crate::ErrorKind;
use crate::error::excerpt;
use crate::text::number::{NumberFault, parse_integer, parse_real};

/// `position` is the entry's, counted from 0.
pub(super) fn parse(
    text: &str,
    notation: Notation,
    position: (usize, usize),
) -> Result<f64, ErrorKind> {
    let Notation::Real { decimals, scale } = notation else {
        return parse_integer(text).map_err(|fault| fault.explain(text, "an integer", position));
    };
    let value =
        parse_scaled(text, scale).map_err(|fault| fault.explain(text, "a number", position))?;
    // Fortran always writes the point, but reads `5` under E12.4 as 0.0005. Other readers see 5.
    if decimals > 0 && value != 0.0 && !text.contains(['.', ',']) {
        return Err(ErrorKind::ImpliedDecimals { text: excerpt(text), decimals });
    }
    Ok(value)
}

/// Respells the number instead of multiplying it, so that it is rounded only once.
fn parse_scaled(text: &str, scale: i64) -> Result<f64, NumberFault> {
    if text.contains(char::is_alphabetic) {
        // A scale factor does not apply to a number with an exponent.
        return if text.contains(' ') {
            parse_real(&text.replace(' ', "+"))
        } else {
            parse_real(text)
        };
    }
    match text.rfind(['+', '-']) {
        Some(sign) if sign > 0 && text[..sign].contains(['.', ',']) => {
            parse_real(&format!("{}e{}", &text[..sign], &text[sign..]))
        }
        _ if scale == 0 => parse_real(text),
        _ => parse_real(text).and_then(|_| parse_real(&format!("{text}e{}", -scale))),
    }
}
