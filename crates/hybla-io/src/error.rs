//! What went wrong, and where.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use crate::Symmetry;
use crate::limits::{FREE_EXPANSION_BYTES, MAX_EXPANSION_RATIO};

/// A failure to read, convert or write a matrix file.
///
/// It prints as `PATH: MEMBER: line N: CAUSE`, with any operating-system error included.
#[derive(Debug, thiserror::Error)]
pub struct Error {
    path: PathBuf,
    member: Option<String>,
    pub(crate) line: Option<u64>,
    kind: Box<ErrorKind>,
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}: ", self.path.display())?;
        if let Some(member) = &self.member {
            write!(formatter, "{member}: ")?;
        }
        if let Some(line) = self.line {
            write!(formatter, "line {line}: ")?;
        }
        self.kind.fmt(formatter)
    }
}

/// The readers do not know the path, which is added on the way out.
impl<K: Into<ErrorKind>> From<K> for Error {
    fn from(kind: K) -> Self {
        Self { path: PathBuf::new(), member: None, line: None, kind: Box::new(kind.into()) }
    }
}

impl Error {
    pub(crate) fn in_file(error: impl Into<Self>, path: &Path) -> Self {
        Self { path: path.to_owned(), ..error.into() }
    }

    /// Blames one member of an archive, or one variable.
    pub(crate) fn within(self, member: &str) -> Self {
        Self { member: Some(excerpt(member)), ..self }
    }

    /// The file concerned.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The line of a text file that is at fault, counted from 1.
    pub fn line(&self) -> Option<u64> {
        self.line
    }

    /// The cause.
    pub fn kind(&self) -> &ErrorKind {
        &self.kind
    }
}

/// The cause of an [`Error`]. Rows and columns are counted from 1.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "each variant's message is its description")]
pub enum ErrorKind {
    #[error(transparent)]
    Io(io::Error),
    #[error("the gzip data is damaged or cut short ({0})")]
    Gzip(io::Error),
    #[error("the file is empty")]
    Empty,
    #[error(
        "unrecognised content; the formats read are a table of numbers, Matrix Market, \
         Harwell/Rutherford-Boeing, .npy, .npz, MATLAB .mat and tar, plain or gzipped"
    )]
    UnrecognisedFormat,
    #[error("{what} is above the limit of {limit}")]
    AboveLimit { what: &'static str, limit: u64 },
    #[error("{}", describe_shortage(*needed, *available))]
    OutOfMemory { needed: u128, available: Option<u64> },

    #[error("the banner's {part} word is missing; expected {expected}")]
    BannerWordMissing { part: &'static str, expected: String },
    #[error("the banner's {part} word is `{word}`; expected {expected}")]
    BannerWordUnknown { part: &'static str, word: String, expected: String },
    #[error("the banner is contradictory: {0}")]
    BannerConflict(&'static str),
    #[error("the file ends before its size line")]
    SizeLineMissing,
    #[error("a {symmetry} matrix must be square, but this one is {rows}x{columns}")]
    NotSquare { symmetry: Symmetry, rows: usize, columns: usize },
    #[error("expected `{expected}`, but the line has {found} {}", if *found == 1 { "item" } else { "items" })]
    ItemCount { expected: &'static str, found: usize },
    #[error("expected {expected}, found `{text}`")]
    BadNumber { expected: &'static str, text: String },
    #[error(
        "`{text}` is ambiguous: its separator could mark decimals or thousands; write numbers \
         with a decimal point and no thousands separator"
    )]
    AmbiguousNumber { text: String },
    #[error("index 0 found, but indices start at 1")]
    ZeroIndex,
    #[error("{axis} {index} is outside the {rows}x{columns} matrix")]
    IndexOutOfRange { axis: &'static str, index: String, rows: usize, columns: usize },
    #[error("the header calls for {declared} {}, but the file has {found}", if *declared == 1 { "entry" } else { "entries" })]
    EntryCount { declared: u64, found: u64 },
    #[error(
        "a {symmetry} file gives both ({column},{row}) and ({row},{column}); keep one triangle or declare it general"
    )]
    BothTriangles { symmetry: Symmetry, row: usize, column: usize },
    #[error("nonzero diagonal entry at ({index},{index}) in a skew-symmetric matrix")]
    SkewDiagonal { index: usize },
    #[error("the diagonal entry at ({index},{index}) of a hermitian matrix is not real")]
    HermitianDiagonal { index: usize },

    #[error("the matrix type is `{code}`: {cause}")]
    MatrixType { code: String, cause: &'static str },
    #[error("expected a Fortran format in parentheses for the {0}")]
    FormatMissing(&'static str),
    #[error("cannot read the Fortran format `{text}`: {cause}")]
    FortranFormat { text: String, cause: &'static str },
    #[error("the header calls for {declared} {section}, but the file ends after {found}")]
    SectionCut { section: &'static str, declared: usize, found: usize },
    #[error("there are more {section} than the {declared} that the header calls for")]
    SectionSurplus { section: &'static str, declared: usize },
    #[error("column pointer {number} is {found}, but it must be {}", if least == most { least.to_string() } else { format!("from {least} to {most}") })]
    ColumnPointer { number: usize, found: String, least: u64, most: u64 },
    #[error(
        "`{text}` is ambiguous: it has no decimal point, so Fortran would take its last \
         {decimals} digit(s) as decimals; write the point"
    )]
    ImpliedDecimals { text: String, decimals: usize },

    #[error("cell {0} is empty; write 0 if it is zero")]
    EmptyCell(usize),
    #[error(
        "cell {cell} is `{text}`, which is not a number; remove labels, units and thousands \
         separators, and start a line of text with #"
    )]
    TextCell { cell: usize, text: String },
    #[error("this row has {found} number(s), but the first, on line {first_line}, has {width}")]
    RaggedRow { found: usize, width: usize, first_line: u64 },
    #[error(
        "the first cell is empty, but its column is not; remove a column of row numbers or labels \
         and its header (pandas: index=False, header=False; R: row.names=FALSE), or write 0 for zero"
    )]
    EmptyCorner,
    #[error(
        "the first {line} counts up from {start}, so it could be {meaning} or data; remove it, or \
         write its {start} as {start}.0 to keep it"
    )]
    Counting { line: &'static str, start: u8, meaning: &'static str },
    #[error(
        "`{text}` is ambiguous: it could be one number or two; add a first line `sep=;` if the \
         commas mark decimals, or `sep=,` if they separate columns"
    )]
    AmbiguousComma { text: String },
    #[error(
        "`{text}` could be one number with thousands separators; remove them, or put semicolons \
         between the columns"
    )]
    GroupedRow { text: String },
    #[error(
        "this could be the size line of a Matrix Market file without its banner; add the banner \
         (`%%MatrixMarket matrix coordinate real general`), or write the first number with a \
         decimal point if this is a table"
    )]
    BannerMissing,
    #[error("only blank lines and % comments may come before a Matrix Market banner")]
    LateBanner,

    #[error("the {format} is damaged or cut short ({})", excerpt(cause))]
    Damaged { format: &'static str, cause: String },
    #[error(
        "the archive expands to more than the limit of {} MiB plus {MAX_EXPANSION_RATIO} times \
         its size; unpack it, or save the matrix by itself",
        FREE_EXPANSION_BYTES >> 20
    )]
    Expansion,
    #[error("the file holds no matrix")]
    NoMatrix,
    #[error("the zip archive holds no .npy array; unpack it, or save a spreadsheet as CSV")]
    NoArrayInZip,
    #[error("the file holds several matrices: {names}")]
    SeveralMatrices { names: String },
    #[error("there is no matrix named `{name}`; the file holds {names}")]
    NameNotFound { name: String, names: String },
    #[error("there is no matrix named `{0}`; the file holds one matrix, which has no name")]
    NameNotNeeded(String),
    #[error("bad sparse matrix: {0}")]
    SparseLists(&'static str),
    #[error("{0} is not read; load the file and save it again with save('a.mat', 'A', '-v7')")]
    MatlabVersion(&'static str),

    #[error("non-finite value at ({row},{column})")]
    NonFinite { row: usize, column: usize },
    #[error("the value at ({row},{column}) overflows double precision")]
    Overflow { row: usize, column: usize },
    #[error("double precision cannot hold the integer at ({row},{column}) exactly")]
    InexactInteger { row: usize, column: usize },

    #[error("bad .npy header: {0}")]
    NpyHeader(String),
    #[error(
        "the element type {0} is not supported; save the array as float32, float64, complex64, \
         complex128, integers or bool"
    )]
    NpyElementType(String),
    #[error("data follows the end of the array; a .npy file must hold one array")]
    TrailingData,
    #[error("the array has {0} dimensions; a vector has 1 and a matrix 2")]
    Rank(usize),
    #[error("the matrix is complex, but a real one is needed")]
    ComplexAsReal,

    #[error("the output's name must end in .mtx, .npy, .csv or .txt")]
    OutputExtension,
    #[error("a table cannot hold a matrix with no entries; write .mtx or .npy")]
    EmptyTable,
    #[error("the output exists and is not a regular file")]
    OutputNotAFile,
    #[error("cannot create a file in {}: {cause}", folder.display())]
    OutputFolder { folder: PathBuf, cause: io::Error },
}

impl From<io::Error> for ErrorKind {
    /// Recovers a cause that had to travel through `Read` inside an `io::Error`.
    fn from(error: io::Error) -> Self {
        error.downcast().unwrap_or_else(Self::Io)
    }
}

impl ErrorKind {
    pub(crate) fn damaged(format: &'static str, cause: impl fmt::Display) -> Self {
        Self::Damaged { format, cause: cause.to_string() }
    }

    /// Puts a decoder's own complaint down to the file, and not to the disk.
    pub(crate) fn blaming(self, format: &'static str) -> Self {
        match self {
            Self::Io(cause) if cause.raw_os_error().is_none() => Self::damaged(format, cause),
            other => other,
        }
    }
}

fn describe_shortage(needed: u128, available: Option<u64>) -> String {
    let size = |bytes: u128| match bytes {
        ..0x4000_0000 => format!("{:.1} MiB", bytes as f64 / f64::from(1 << 20)),
        _ => format!("{:.2} GiB", bytes as f64 / f64::from(1 << 30)),
    };
    let reason = match available {
        Some(bytes) => format!("{} is available", size(bytes.into())),
        None => "the allocation was refused".to_owned(),
    };
    format!("the matrix needs {} of memory, but {reason}", size(needed))
}

/// File content made short and printable enough to quote in a message.
pub(crate) fn excerpt(text: &str) -> String {
    const MAX_CHARACTERS: usize = 60;
    let mut quoted = String::new();
    for (position, character) in text.chars().enumerate() {
        match character {
            _ if position == MAX_CHARACTERS => return quoted + "...",
            '\'' | '"' => quoted.push(character),
            _ => quoted.extend(character.escape_debug()),
        }
    }
    quoted
}
