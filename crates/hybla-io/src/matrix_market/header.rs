//! The banner and the size line.

use crate::error::excerpt;
use crate::text::index::parse_shape;
use crate::text::lines::Lines;
use crate::text::number::parse_count;
use crate::{ErrorKind, Symmetry, limits};

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Layout {
    Coordinate,
    Array,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Field {
    Real,
    Integer,
    Complex,
    Pattern,
}

const OBJECTS: &[(&str, ())] = &[("matrix", ())];
const LAYOUTS: &[(&str, Layout)] = &[("coordinate", Layout::Coordinate), ("array", Layout::Array)];
const FIELDS: &[(&str, Field)] = &[
    ("real", Field::Real),
    ("double", Field::Real),
    ("integer", Field::Integer),
    ("unsigned-integer", Field::Integer),
    ("complex", Field::Complex),
    ("pattern", Field::Pattern),
];
const SYMMETRIES: &[(&str, Symmetry)] = &[
    ("general", Symmetry::General),
    ("symmetric", Symmetry::Symmetric),
    ("skew-symmetric", Symmetry::SkewSymmetric),
    ("hermitian", Symmetry::Hermitian),
];

pub(super) struct Header {
    pub(super) layout: Layout,
    pub(super) field: Field,
    pub(super) symmetry: Symmetry,
    pub(super) shape: (usize, usize),
    /// The number of data lines that must follow.
    pub(super) stored_entries: usize,
}

impl Header {
    pub(super) fn read(banner: &str, lines: &mut Lines) -> Result<Self, ErrorKind> {
        let (layout, field, symmetry) = parse_banner(banner)?;
        if !lines.advance_to_data()? {
            return Err(ErrorKind::SizeLineMissing);
        }
        let [rows, columns, entries, _] = lines.items(match layout {
            Layout::Coordinate => "ROWS COLUMNS ENTRIES",
            Layout::Array => "ROWS COLUMNS",
        })?;
        let shape = parse_shape(rows, columns, symmetry)?;
        let stored_entries = match layout {
            Layout::Coordinate => {
                limits::check_entries(parse_count(entries, "the number of entries")?)?
            }
            Layout::Array => {
                let all = limits::check_dense_entries(shape)?;
                match symmetry {
                    Symmetry::General => all,
                    Symmetry::SkewSymmetric => (all - shape.0) / 2,
                    Symmetry::Symmetric | Symmetry::Hermitian => (all - shape.0) / 2 + shape.0,
                }
            }
        };
        Ok(Self { layout, field, symmetry, shape, stored_entries })
    }

    pub(super) fn wrong_count(&self, found: u64) -> ErrorKind {
        ErrorKind::EntryCount { declared: self.stored_entries as u64, found }
    }
}

/// The words after `%%MatrixMarket`, in lower case, if this comment is a banner.
pub(crate) fn banner_in(comment: &str) -> Option<String> {
    let comment = comment.trim_start().trim_start_matches('%').trim_start().to_ascii_lowercase();
    comment.strip_prefix("matrixmarket").map(str::to_owned)
}

fn parse_banner(banner: &str) -> Result<(Layout, Field, Symmetry), ErrorKind> {
    let mut words = banner.split_whitespace().take_while(|word| !word.starts_with('%'));
    look_up("object", words.next(), OBJECTS)?;
    let layout = look_up("format", words.next(), LAYOUTS)?;
    let field = look_up("field", words.next(), FIELDS)?;
    let symmetry = look_up("symmetry", words.next(), SYMMETRIES)?;
    if let Some(word) = words.next() {
        return Err(ErrorKind::BannerWordUnknown {
            part: "last",
            word: excerpt(word),
            expected: "nothing after the symmetry".to_owned(),
        });
    }
    match (layout, field, symmetry) {
        (Layout::Array, Field::Pattern, _) => {
            Err(ErrorKind::BannerConflict("a pattern needs the coordinate format"))
        }
        (_, Field::Pattern, Symmetry::SkewSymmetric) => {
            Err(ErrorKind::BannerConflict("a pattern has no signs, so it cannot be skew-symmetric"))
        }
        banner => Ok(banner),
    }
}

fn look_up<T: Copy>(
    part: &'static str,
    word: Option<&str>,
    choices: &[(&str, T)],
) -> Result<T, ErrorKind> {
    if let Some(meaning) = word.and_then(|word| meaning_of(word, choices)) {
        return Ok(meaning);
    }
    let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
    let expected = names.join(" or ");
    Err(match word {
        Some(word) if !belongs_to_the_banner(word) => {
            ErrorKind::BannerWordUnknown { part, word: excerpt(word), expected }
        }
        _ => ErrorKind::BannerWordMissing { part, expected },
    })
}

fn meaning_of<T: Copy>(word: &str, choices: &[(&str, T)]) -> Option<T> {
    choices.iter().find(|(name, _)| *name == word).map(|&(_, meaning)| meaning)
}

/// A valid word in the wrong place means that the one before it was left out.
fn belongs_to_the_banner(word: &str) -> bool {
    meaning_of(word, LAYOUTS).is_some()
        || meaning_of(word, FIELDS).is_some()
        || meaning_of(word, SYMMETRIES).is_some()
}
