//! Which solver runs, and how it is set up.

use std::fmt::{self, Display};

use clap::{Args, ValueEnum};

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
        [word(package), word(method), word(ordering), word(matching), threads.to_string()]
    }
}

/// What a value is called on a command line.
pub fn word(value: &impl ValueEnum) -> String {
    value.to_possible_value().map(|value| value.get_name().into()).unwrap_or_default()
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
        f.write_str(&word(&self.method))?;
        if self.ordering != Ordering::Default {
            write!(f, ", {}", word(&self.ordering))?;
        }
        if self.matching != Matching::Default {
            write!(f, ", matching {}", word(&self.matching))?;
        }
        if self.threads == 1 {
            f.write_str(", 1 thread")?;
        }
        Ok(())
    }
}
