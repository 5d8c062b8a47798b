//! Looks ahead for the first row of numbers, and for the separator.

use super::cell::is_number;
use super::separator::{Separator, Splitter};
use super::titles::Title;
use super::{Fault, advance, comments};
use crate::error::excerpt;
use crate::limits::MAX_TITLE_LINES;
use crate::text::lines::Lines;
use crate::text::number::{is_bare_integer, unsigned};
use crate::{ErrorKind, Role, memory};

/// The first row's line, and the separator.
pub(super) fn find_table(
    lines: &mut Lines,
    splitter: &mut Splitter,
    role: Role,
) -> Result<(u64, Separator), ErrorKind> {
    lines.rewind();
    let (mut declared, mut has_two_names, mut spoilt_row) = (None, false, None);
    for _ in 0..=MAX_TITLE_LINES {
        if !advance(lines)? {
            break;
        }
        let (line, text) = (lines.number(), comments::strip(lines.text()));
        if text.contains('\0') {
            return Err(ErrorKind::UnrecognisedFormat);
        }
        let separator = declared.or(Separator::of(text)).unwrap_or(Separator::Blank);
        if is_row(text, separator, splitter)? {
            // MATLAB ends a row with a semicolon, and so does a spreadsheet with an empty column.
            let before_end = text.trim().strip_suffix(';').filter(|row| row.contains(','));
            let is_doubtful = declared.is_none() && role != Role::RightHandSide;
            if let Some(row) = before_end.filter(|row| is_doubtful && is_one_number_or_two(row)) {
                return Err(ErrorKind::AmbiguousComma { text: excerpt(row) });
            }
            let is_settled = declared.is_some()
                || !is_one_number_or_two(text)
                || (has_two_names && separator == Separator::Comma);
            return Ok((line, if is_settled { separator } else { settle_commas(lines, role)? }));
        }
        declared = declared.or(Separator::declared_by(text));
        has_two_names = names_two_columns(text);
        if spoilt_row.is_none() {
            spoilt_row = as_spoilt_row(line, text, splitter)?;
        }
    }
    Err(spoilt_row.map_or(ErrorKind::UnrecognisedFormat, |fault| fault.blame(lines)))
}

fn is_row(text: &str, separator: Separator, splitter: &mut Splitter) -> Result<bool, ErrorKind> {
    let (mut has_number, mut has_text) = (false, false);
    splitter.split(text, separator, |cell| {
        if !cell.is_empty() {
            *(if is_number(cell) { &mut has_number } else { &mut has_text }) = true;
        }
        Ok(())
    })?;
    Ok(has_number && !has_text)
}

/// The flaw of a line that some separator makes mostly numbers, as in a table with labels.
fn as_spoilt_row(
    line: u64,
    text: &str,
    splitter: &mut Splitter,
) -> Result<Option<Fault>, ErrorKind> {
    let mut readings = Vec::new();
    let separators = [Separator::Comma, Separator::Blank, Separator::Semicolon];
    for separator in separators {
        readings.extend(Title::of(line, text, separator, splitter)?.into_spoilt_row());
    }
    Ok(readings.into_iter().max_by_key(|(numbers, _)| *numbers).map(|(_, fault)| fault))
}

/// Like `x,y`, but not like `Force, in kN`.
fn names_two_columns(title: &str) -> bool {
    title.split_once(',').is_some_and(|(first, second)| {
        !first.is_empty() && !second.contains(',') && second.starts_with(|next| next != ' ')
    })
}

/// Whether the row is like `4` or `1,5`, and so fits both one column with decimal commas and two
/// columns of integers.
fn is_one_number_or_two(row: &str) -> bool {
    let row = row.trim();
    let Some((whole, rest)) = row.split_once(',') else { return is_bare_integer(row) };
    let (decimals, exponent) = rest.split_once(['e', 'E']).unwrap_or((rest, "0"));
    [whole, decimals, exponent].into_iter().all(is_bare_integer) && unsigned(decimals) == decimals
}

/// Reads on from such a row until one tells which it is. If none does, the role may.
fn settle_commas(lines: &mut Lines, role: Role) -> Result<Separator, ErrorKind> {
    let (mut rows, mut rows_with_comma, mut first_comma) = (0_u64, 0, None);
    loop {
        let row = comments::strip(lines.text());
        if !is_one_number_or_two(row) {
            let so_far = if rows_with_comma > 0 { Separator::Comma } else { Separator::Blank };
            return Ok(Separator::of(row).unwrap_or(so_far));
        }
        rows += 1;
        if rows.is_power_of_two() {
            // The lines that are kept meanwhile can be smaller than their numbers will be.
            memory::ensure_available::<f64>(rows)?;
        }
        if row.contains(',') {
            rows_with_comma += 1;
            first_comma.get_or_insert_with(|| (lines.number(), excerpt(row.trim())));
        }
        lines.mark_data();
        if !advance(lines)? {
            break;
        }
    }
    let Some((line, text)) = first_comma else { return Ok(Separator::Blank) };
    match role {
        // A system with one unknown is not what anybody means.
        Role::Coefficients => Ok(Separator::Comma),
        Role::Any if (rows, rows_with_comma) == (2, 2) => Ok(Separator::Comma),
        Role::RightHandSide if rows_with_comma < rows => Ok(Separator::Blank),
        _ => Err(Fault { line, kind: ErrorKind::AmbiguousComma { text } }.blame(lines)),
    }
}
