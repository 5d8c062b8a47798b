//! The size of a problem, as it is typed and as a routine takes it.

use std::fmt;
use std::num::NonZeroUsize;
use std::str::FromStr;

/// One value of `--n`: positive numbers joined by `x`.
#[derive(Clone)]
pub struct Size(pub Vec<usize>);

impl FromStr for Size {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let number = |text: &str| text.parse().map(NonZeroUsize::get).ok();
        let numbers: Option<Vec<_>> = text.split(['x', 'X']).map(number).collect();
        let numbers = numbers.filter(|numbers| numbers.len() <= 3);
        numbers.map(Self).ok_or("expected N, MxN or MxNxK, of positive whole numbers")
    }
}

impl fmt::Display for Size {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.pad(&self.0.iter().map(usize::to_string).collect::<Vec<_>>().join("x"))
    }
}

/// The output is m×n.
#[derive(Clone, Copy)]
pub struct Shape {
    pub m: usize,
    pub n: usize,
    /// The inner dimension of a general product.
    pub k: Option<usize>,
}

impl Shape {
    /// The rows and columns of the first input and the second.
    pub fn inputs(self) -> [(usize, usize); 2] {
        let Self { m, n, k } = self;
        k.map_or([(m, n); 2], |k| [(m, k), (k, n)])
    }

    /// What stands for n³ in a routine's cost: mnk, or its like for a rectangular factorization.
    pub fn cube(self) -> f64 {
        let [long, short] = [self.m.max(self.n), self.m.min(self.n)].map(|side| side as f64);
        match self.k {
            Some(k) => long * short * k as f64,
            None => short * short * (3.0 * long - short) / 2.0,
        }
    }
}
