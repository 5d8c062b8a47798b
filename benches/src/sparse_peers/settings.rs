//! Which solver runs, and how it is set up.

use std::fmt::{self, Display};

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Package {
    Hybla,
    Mumps,
    Cholmod,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Method {
    Cholesky,
    Ldlt,
    Lu,
}

/// Whether MUMPS starts from a maximum-product matching.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Matching {
    Default,
    On,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Settings {
    pub package: Package,
    pub method: Method,
    /// A place in [`Package::orderings`], or `None` for the peer's own choice.
    pub ordering: Option<usize>,
    pub matching: Matching,
    pub threads: usize,
}

impl Settings {
    pub fn defaults(package: Package, method: Method, threads: usize) -> Self {
        Self { package, method, ordering: None, matching: Matching::Default, threads }
    }

    pub fn ordering(&self) -> Option<(&'static str, i32)> {
        self.ordering.map(|index| self.package.orderings()[index])
    }
}

impl Package {
    /// Their names, and the peer's numbers for them. The likeliest on a large problem is first, since
    /// in tuning it sets the budget of the others.
    pub fn orderings(self) -> &'static [(&'static str, i32)] {
        match self {
            Self::Hybla => &[],
            Self::Mumps => {
                &[("metis", 1), ("scotch", 3), ("pord", 4), ("amf", 2), ("amd", 0), ("qamd", 6)]
            }
            Self::Cholmod => &[("metis", 3), ("nesdis", 4), ("amd", 2)],
        }
    }
}

impl Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(["Hybla", "MUMPS", "CHOLMOD"][*self as usize])
    }
}

impl Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut words = format!("{:?}", self.method);
        if let Some((name, _)) = self.ordering() {
            words += &format!(", {name}");
        }
        if self.matching != Matching::Default {
            words += &format!(", matching {:?}", self.matching);
        }
        write!(f, "{}{}", words.to_lowercase(), if self.threads == 1 { ", 1 thread" } else { "" })
    }
}
