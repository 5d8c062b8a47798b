//! Why the program stops early, and with which exit status.

pub type Result<T = ()> = std::result::Result<T, Failure>;

#[derive(Debug, thiserror::Error)]
pub enum Failure {
    /// The computation started, but gave no answer that can be trusted.
    #[error("{0}")]
    Numerical(String),
    /// The arguments, files or settings are wrong, or ask for more than the machine has.
    #[error("{0}")]
    BadInput(String),
}

impl Failure {
    pub fn exit_code(&self) -> u8 {
        match self {
            Self::Numerical(_) => 1,
            Self::BadInput(_) => 2,
        }
    }
}

impl From<hybla::Error> for Failure {
    fn from(error: hybla::Error) -> Self {
        use hybla::Error;
        match error {
            Error::DeviceUnavailable { .. } => {
                Self::BadInput(format!("{error}; `hybla doctor` says what to do"))
            }
            Error::ShapeMismatch { .. }
            | Error::InvalidSparse { .. }
            | Error::NonFinite { .. }
            | Error::InvalidSetting { .. }
            | Error::OutOfMemory { .. }
            | Error::ThreadRefused { .. } => Self::BadInput(error.to_string()),
            _ => Self::Numerical(error.to_string()),
        }
    }
}

impl From<hybla_io::Error> for Failure {
    fn from(error: hybla_io::Error) -> Self {
        Self::BadInput(error.to_string())
    }
}
