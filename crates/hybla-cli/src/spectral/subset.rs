//! The values of `--index` and `--range`.

use std::num::NonZeroI64;
use std::ops::{Range, RangeInclusive};
use std::str::FromStr;

use crate::failure::{Failure, Result};

/// The first and the last place in ascending order. They count from 1, or back from −1.
#[derive(Clone, Copy)]
pub struct Indices([i64; 2]);

impl FromStr for Indices {
    type Err = &'static str;

    fn from_str(text: &str) -> std::result::Result<Self, Self::Err> {
        let (first, last) = text.split_once(':').unwrap_or((text, text));
        let place = |text: &str, default| match text.trim() {
            "" => Some(default),
            text => text.parse().map(NonZeroI64::get).ok(),
        };
        let places = place(first, 1).zip(place(last, -1)).filter(|_| !text.trim().is_empty());
        places.map(|places| Self(places.into())).ok_or(
            "expected FIRST:LAST or one place, where 1 is the smallest eigenvalue and -1 the largest",
        )
    }
}

impl Indices {
    /// Counted from 0, among `n` eigenvalues.
    pub fn among(self, n: usize) -> Result<Range<usize>> {
        let refusal = |cause: String| {
            Err(Failure::BadInput(format!("--index {}:{} {cause}", self.0[0], self.0[1])))
        };
        if self.0.iter().any(|place| place.unsigned_abs() > n as u64) {
            return refusal(format!("goes beyond the matrix's {n} eigenvalue(s)"));
        }
        let [first, last] =
            self.0.map(|place| (if place > 0 { place - 1 } else { n as i64 + place }) as usize);
        if first > last {
            return refusal("runs backwards: the eigenvalues are in ascending order".into());
        }
        Ok(first..last + 1)
    }
}

pub fn parse_range(text: &str) -> std::result::Result<RangeInclusive<f64>, &'static str> {
    let end = |text: &str, default| match text.trim() {
        "" => Some(default),
        text => text.parse::<f64>().ok(),
    };
    let ends = text.split_once(':');
    match ends.and_then(|(low, high)| end(low, f64::NEG_INFINITY).zip(end(high, f64::INFINITY))) {
        Some((low, high)) if low <= high => Ok(low..=high),
        _ => Err("expected LOW:HIGH with LOW at most HIGH; either may be left out"),
    }
}
