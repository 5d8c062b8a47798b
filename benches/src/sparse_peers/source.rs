//! Where a trial's matrix comes from.

use std::ffi::OsString;
use std::fmt::{self, Display};
use std::path::Path;

use hybla::Scalar;
use hybla_check::sparse::System;
use hybla_io::{Coordinates, Element, MatrixFile};
use serde::{Deserialize, Serialize};

use crate::Outcome;

#[derive(Clone, Serialize, Deserialize)]
pub enum Source {
    /// A name in the catalogue, and a side.
    Model(String, usize),
    File(OsString),
}

impl Display for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Model(name, side) => write!(f, "{name} with n = {side}"),
            Self::File(path) => Path::new(path).file_name().unwrap_or(path).display().fmt(f),
        }
    }
}

pub fn read<T: Scalar + Element>(file: MatrixFile) -> Outcome<System<T>> {
    let (order, columns) = file.shape();
    if order != columns || order == 0 {
        return Err(format!("a {order}×{columns} matrix is empty or not square").into());
    }
    let Coordinates { rows, columns, values } = file.into_coordinates()?;
    let entries = rows.into_iter().zip(columns).zip(values);
    Ok(System::new(order, entries.map(|((row, col), value)| (row, col, value)).collect()))
}
