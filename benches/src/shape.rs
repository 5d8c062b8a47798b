//! The sizes of a problem, as the command line gives them.

use std::fmt;
use std::str::FromStr;

/// The peers count entries in 32 bits.
const MOST_ENTRIES: usize = i32::MAX as usize;

/// A result of `m` × `n`, and for a product the inner dimension `k`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Shape {
    pub m: usize,
    pub n: usize,
    pub k: usize,
}

impl Shape {
    /// The common size, if there is one.
    pub fn order(self) -> Option<usize> {
        (self.m == self.n && self.n == self.k).then_some(self.n)
    }
}

impl FromStr for Shape {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let sizes: Result<Vec<usize>, _> = text.split('x').map(str::parse).collect();
        let [m, n, k] = match sizes.as_deref() {
            Ok(&[n]) => [n; 3],
            Ok(&[m, n]) => [m, n, n],
            Ok(&[m, n, k]) => [m, n, k],
            _ => return Err("expected N, MxN or MxNxK".into()),
        };
        let fits =
            |(rows, cols): (usize, usize)| (1..=MOST_ENTRIES).contains(&rows.saturating_mul(cols));
        match [(m, n), (m, k), (k, n)].into_iter().all(fits) {
            true => Ok(Self { m, n, k }),
            false => Err(format!("each matrix must have 1 to {MOST_ENTRIES} entries")),
        }
    }
}

impl fmt::Display for Shape {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { m, n, k } = self;
        match self.order() {
            Some(n) => write!(f, "n = {n}"),
            None if n == k => write!(f, "{m} × {n}"),
            None => write!(f, "{m} × {n} × {k}"),
        }
    }
}
