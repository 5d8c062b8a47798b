//! The Harwell-Boeing format and its successor, Rutherford-Boeing: compressed columns in
//! fixed-width Fortran fields.

mod format;
mod header;
mod section;
mod value;

use header::Header;
pub(crate) use header::starts_header;
use section::Section;

use crate::error::excerpt;
use crate::limits::MAX_SURPLUS_LINES;
use crate::matrix_file::Entries;
use crate::storage::Storage;
use crate::text::decimal_marks::DecimalMarks;
use crate::text::index::parse_index;
use crate::text::lines::Lines;
use crate::text::number::parse_count;
use crate::text::triangles::{Triangles, move_to_lower_triangle};
use crate::{Element, ErrorKind, MatrixFile, Triplet, memory};

/// `lines` stands at the matrix type, and `line_counts` is the line before it.
pub(crate) fn read(line_counts: &str, lines: &mut Lines) -> Result<MatrixFile, ErrorKind> {
    let header = Header::read(line_counts, lines)?;
    let entries = if header.is_complex {
        Entries::Complex(read_entries(lines, &header)?)
    } else {
        Entries::Real(read_entries(lines, &header)?)
    };
    Ok(MatrixFile { symmetry: header.symmetry, ..MatrixFile::general(header.shape, entries) })
}

fn read_entries<T: Element>(lines: &mut Lines, header: &Header) -> Result<Storage<T>, ErrorKind> {
    let starts = read_column_starts(lines, header)?;
    let mut triplets = read_pattern(lines, header, &starts)?;
    if let Some(values) = &header.values {
        read_values(lines, header, values, &mut triplets)?;
    }
    move_to_lower_triangle(&mut triplets, header.symmetry);
    // This also reaches the end of a gzip stream, where its checksum is verified.
    let limit = if header.has_right_hand_sides { u64::MAX } else { MAX_SURPLUS_LINES };
    if lines.count_remaining_data(limit)? > 0 && !header.has_right_hand_sides {
        return Err(header.values.as_ref().unwrap_or(&header.rows).surplus());
    }
    Ok(Storage::Coordinate(triplets))
}

/// They count from 0, never fall, and end with the number of entries.
fn read_column_starts(lines: &mut Lines, header: &Header) -> Result<Vec<usize>, ErrorKind> {
    let (columns, end) = (header.shape.1, header.rows.count as u64 + 1);
    let mut starts: Vec<usize> = Vec::new();
    header.pointers.read(lines, |column, text, _| {
        let least = match starts.last() {
            _ if column == columns => end,
            Some(&previous) => previous as u64 + 1,
            None => 1,
        };
        let most = if column == 0 { least } else { end };
        let pointer = parse_count(text, "a column pointer")?;
        if !(least..=most).contains(&pointer) {
            let (number, found) = (column + 1, excerpt(text));
            return Err(ErrorKind::ColumnPointer { number, found, least, most });
        }
        memory::grow(&mut starts, 1, columns + 1)?;
        starts.push((pointer - 1) as usize);
        Ok(())
    })?;
    Ok(starts)
}

/// Every entry is 1.
fn read_pattern<T: Element>(
    lines: &mut Lines,
    header: &Header,
    starts: &[usize],
) -> Result<Vec<Triplet<T>>, ErrorKind> {
    let (mut triplets, mut triangles, mut column) = (Vec::new(), Triangles::Neither, 0);
    header.rows.read(lines, |entry, text, _| {
        while starts[column + 1] <= entry {
            column += 1;
        }
        let row = parse_index(text, 0, header.shape)?;
        triangles.admit((row, column), &triplets, header.symmetry)?;
        memory::grow(&mut triplets, 1, header.rows.count)?;
        triplets.push(Triplet { row, column, value: T::one() });
        Ok(())
    })?;
    Ok(triplets)
}

fn read_values<T: Element>(
    lines: &mut Lines,
    header: &Header,
    values: &Section,
    triplets: &mut [Triplet<T>],
) -> Result<(), ErrorKind> {
    let parts = 1 + usize::from(T::IS_COMPLEX);
    let mut decimal_marks = DecimalMarks::default();
    values.read(lines, |position, text, notation| {
        let Triplet { row, column, value } = &mut triplets[position / parts];
        let number = value::parse(text, notation, (*row, *column))?;
        decimal_marks.check(text)?;
        *value = match position % parts {
            0 => T::from_parts(number, 0.0),
            _ => T::from_parts(value.re(), number),
        };
        if row == column {
            header.symmetry.check_diagonal(*row, *value)?;
        }
        Ok(())
    })
}
