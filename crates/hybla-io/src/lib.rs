//! Reads and writes Matrix Market files, NumPy `.npy` files and tables of numbers. Also reads
//! Harwell/Rutherford-Boeing, `.npz` and MATLAB files, and tar archives.
//!
//! This crate is internal to Hybla: its interface may change in any release.
//! `docs/file-formats.md` describes the formats, the accepted variations and the limits.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("a.mtx");
//! let a = ndarray::array![[4.0, 1.0], [2.0, 3.0]];
//! hybla_io::write_matrix(&path, a.view())?;
//!
//! let file = hybla_io::read_matrix(&path)?;
//! assert_eq!(file.shape(), (2, 2));
//! assert_eq!(file.into_dense::<f64>()?, a);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

#![forbid(unsafe_code)]

mod binary;
mod compressed_lists;
mod coordinates;
mod element;
mod error;
mod expansion;
mod free_memory;
mod harwell_boeing;
mod limits;
mod matlab;
mod matrix_file;
mod matrix_market;
mod memory;
mod npy;
mod npz;
mod read;
mod replacement;
mod selection;
mod storage;
mod symmetry;
mod table;
mod tar_archive;
mod temporary;
mod text;
mod values;
mod write;

pub use coordinates::Coordinates;
pub use element::Element;
pub use error::{Error, ErrorKind};
pub use free_memory::available_memory;
pub use matrix_file::MatrixFile;
pub use read::{read_matrix, read_selected};
pub use replacement::{check_writable, follow_links, write_bytes};
pub use selection::{Role, Selection};
pub use storage::Triplet;
pub use symmetry::Symmetry;
pub use temporary::abandon_writes;
pub use write::{
    Draft, check_output_path, draft_matrix, print_matrix, write_matrix, write_matrix_file,
};
