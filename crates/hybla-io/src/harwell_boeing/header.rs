//! The lines after the title: line counts, type and sizes, formats, and right-hand sides.

use num_complex::Complex64;

use super::format::{parse_format, split_formats};
use super::section::Section;
use crate::text::index::parse_shape;
use crate::text::lines::Lines;
use crate::text::number::{all_digits, parse_count};
use crate::{ErrorKind, Symmetry, Triplet, limits, memory};

pub(super) struct Header {
    pub(super) shape: (usize, usize),
    pub(super) symmetry: Symmetry,
    pub(super) is_complex: bool,
    pub(super) has_right_hand_sides: bool,
    pub(super) pointers: Section,
    pub(super) rows: Section,
    /// A pattern has none.
    pub(super) values: Option<Section>,
}

/// The format has no magic number: it is known by its line counts and the type below them.
pub(crate) fn starts_header(line_counts: &str, type_line: &str) -> bool {
    // A table's row may start with `nan` or `inf`.
    let is_type = |item: &str| {
        item.len() == 3
            && item.bytes().all(|byte| byte.is_ascii_alphabetic())
            && item.parse::<f64>().is_err()
    };
    (3..=5).contains(&line_counts.split_whitespace().count())
        && line_counts.split_whitespace().all(all_digits)
        && type_line.split_whitespace().next().is_some_and(is_type)
}

impl Header {
    pub(super) fn read(line_counts: &str, lines: &mut Lines) -> Result<Self, ErrorKind> {
        let items: Vec<_> = lines.data().split_whitespace().collect();
        let (&[code, rows, columns, entries] | &[code, rows, columns, entries, _]) = &items[..]
        else {
            let expected = "TYPE ROWS COLUMNS ENTRIES";
            return Err(ErrorKind::ItemCount { expected, found: items.len() });
        };
        let (parts, symmetry) = parse_type(code)
            .map_err(|cause| ErrorKind::MatrixType { code: code.to_owned(), cause })?;
        let shape = parse_shape(rows, columns, symmetry)?;
        let entries = limits::check_entries(parse_count(entries, "the number of entries")?)?;
        let is_complex = parts == 2;
        memory::ensure_available::<usize>(shape.1 as u64 + 1)?;
        if is_complex {
            memory::ensure_available::<Triplet<Complex64>>(entries as u64)?;
        } else {
            memory::ensure_available::<Triplet<f64>>(entries as u64)?;
        }

        let format_line = if lines.advance_to_data()? { lines.data() } else { "" }.to_owned();
        let mut formats = split_formats(&format_line);
        let mut section = |name, count| -> Result<Section, ErrorKind> {
            let fields = parse_format(formats.next().ok_or(ErrorKind::FormatMissing(name))?)?;
            Ok(Section { name, count, fields })
        };
        let pointers = section("column pointers", shape.1 + 1)?;
        let rows = section("row indices", entries)?;
        let name = if is_complex { "real and imaginary parts" } else { "values" };
        let values =
            (parts > 0).then(|| section(name, entries.saturating_mul(parts))).transpose()?;

        // Only the fifth line count matters here. Writers often get the others wrong.
        let counts_sides = (line_counts.split_whitespace().nth(4))
            .is_some_and(|count| count.bytes().any(|digit| digit != b'0'));
        let has_right_hand_sides = skip_right_hand_side_line(lines)? || counts_sides;
        Ok(Self { shape, symmetry, is_complex, has_right_hand_sides, pointers, rows, values })
    }
}

/// How many numbers make one value, and the symmetry.
fn parse_type(code: &str) -> Result<(usize, Symmetry), &'static str> {
    let code = code.to_ascii_uppercase();
    let letter = |position: usize| code.as_bytes().get(position);
    let parts = match letter(0) {
        Some(b'P') => 0,
        Some(b'R' | b'I') => 1,
        Some(b'C') => 2,
        Some(b'Q') => {
            return Err("its values are in another file, and only whole matrices are read");
        }
        _ => return Err("its first letter must be R, C, I or P"),
    };
    let symmetry = match letter(1) {
        Some(b'U' | b'R') => Symmetry::General,
        Some(b'S') => Symmetry::Symmetric,
        Some(b'H') => Symmetry::Hermitian,
        Some(b'Z') if parts == 0 => {
            return Err("a pattern has no signs, so it cannot be skew-symmetric");
        }
        Some(b'Z') => Symmetry::SkewSymmetric,
        _ => return Err("its second letter must be U, R, S, H or Z"),
    };
    match letter(2) {
        Some(b'A') => Ok((parts, symmetry)),
        Some(b'E') => Err("elemental matrices are not read; assemble the elements first"),
        _ => Err("its third letter must be A, for an assembled matrix"),
    }
}

/// The optional line starts with F or M, for full or sparse sides, and a pointer with a digit.
fn skip_right_hand_side_line(lines: &mut Lines) -> Result<bool, ErrorKind> {
    if !lines.advance_to_data()? {
        return Ok(false);
    }
    let is_there = lines.data().trim_start().starts_with(['F', 'f', 'M', 'm']);
    if !is_there {
        lines.repeat();
    }
    Ok(is_there)
}
