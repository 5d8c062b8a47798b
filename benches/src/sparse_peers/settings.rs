//! Which solver runs, and how it is set up.

use std::fmt::{self, Display};

use clap::{Args, ValueEnum};
use hybla_check::spelling;

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Package {
    Hybla,
    Mumps,
    Cholmod,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Method {
    /// Hybla chooses. The peers are always told.
    Auto,
    Cholesky,
    Ldlt,
    Lu,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Ordering {
    Default,
    Metis,
    Scotch,
    Pord,
    Nesdis,
    Amf,
    Amd,
    Qamd,
}

/// Whether MUMPS starts from a maximum-product matching.
#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
pub enum Matching {
    Default,
    On,
    Off,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Args)]
pub struct Settings {
    pub package: Package,
    pub method: Method,
    pub ordering: Ordering,
    pub matching: Matching,
    pub threads: usize,
}

impl Settings {
    pub fn defaults(package: Package, method: Method, threads: usize) -> Self {
        Self { package, method, ordering: Ordering::Default, matching: Matching::Default, threads }
    }

    /// The command line that parses to these settings.
    pub fn arguments(&self) -> [String; 5] {
        let Self { package, method, ordering, matching, threads } = self;
        [
            spelling(package),
            spelling(method),
            spelling(ordering),
            spelling(matching),
            threads.to_string(),
        ]
    }
}

impl Display for Package {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Hybla => "Hybla",
            Self::Mumps => "MUMPS",
            Self::Cholmod => "CHOLMOD",
        })
    }
}

impl Display for Settings {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&spelling(&self.method))?;
        if self.ordering != Ordering::Default {
            write!(f, ", {}", spelling(&self.ordering))?;
        }
        if self.matching != Matching::Default {
            write!(f, ", matching {}", spelling(&self.matching))?;
        }
        if self.threads == 1 {
            f.write_str(", 1 thread")?;
        }
        Ok(())
    }
}
