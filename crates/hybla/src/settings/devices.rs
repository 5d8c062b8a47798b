//! The choice of devices.

use std::str::FromStr;

use hybla_device::emulated::Emulation;

use crate::{Error, Result};

const MOST_DEVICES: usize = 64;
pub(super) const DEVICES_FORMS: &str =
    "auto, cpu, cuda, cuda:0,1,… or emulated:N, with 1 to 64 devices";

/// Which devices a runtime uses. It parses from the forms that `HYBLA_DEVICES` takes.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Devices {
    /// `auto`: every GPU that works, or else the CPU alone. GPUs start in the background.
    Auto,
    /// `cpu`: the CPU alone. CUDA is never loaded.
    Cpu,
    /// `cuda`: every GPU. It is an error if there is none, or if one cannot be started, so the
    /// first call that could use them waits for their start.
    Cuda,
    /// `cuda:0,1`: these GPUs, on the same terms. One listed twice gets two workers.
    CudaOrdinals(Vec<usize>),
    /// `emulated:N`: strict stand-ins that compute on the CPU, for testing without a GPU.
    Emulated(usize),
}

impl Devices {
    pub(super) fn is_valid(&self) -> bool {
        match self {
            Self::CudaOrdinals(ordinals) => (1..=MOST_DEVICES).contains(&ordinals.len()),
            Self::Emulated(count) => (1..=MOST_DEVICES).contains(count),
            Self::Auto | Self::Cpu | Self::Cuda => true,
        }
    }

    pub(super) fn parse(text: &str) -> Option<Self> {
        let number = |text: &str| text.trim().parse().ok();
        let text = text.trim().to_ascii_lowercase();
        Some(match text.split_once(':').map_or((&*text, None), |(kind, rest)| (kind, Some(rest))) {
            ("auto", None) => Self::Auto,
            ("cpu", None) => Self::Cpu,
            ("cuda", None) => Self::Cuda,
            ("cuda", Some(list)) => {
                Self::CudaOrdinals(list.split(',').map(number).collect::<Option<_>>()?)
            }
            ("emulated", count) => Self::Emulated(count.map_or(Some(1), number)?),
            _ => return None,
        })
    }

    pub(super) fn for_engine(self) -> hybla_runtime::Devices {
        match self {
            Self::Cpu => hybla_runtime::Devices::None,
            Self::Auto | Self::Cuda => hybla_runtime::Devices::Cuda(Vec::new()),
            Self::CudaOrdinals(ordinals) => hybla_runtime::Devices::Cuda(ordinals),
            Self::Emulated(count) => {
                hybla_runtime::Devices::Emulated(vec![Emulation::default(); count])
            }
        }
    }
}

impl FromStr for Devices {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        let invalid = || Error::InvalidSetting {
            name: "devices",
            value: text.into(),
            expected: DEVICES_FORMS,
        };
        Self::parse(text).filter(Self::is_valid).ok_or_else(invalid)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn device_lists_parse() {
        assert_eq!("CUDA:0, 2".parse(), Ok(Devices::CudaOrdinals(vec![0, 2])));
        assert_eq!("emulated".parse(), Ok(Devices::Emulated(1)));
        assert_eq!("emulated:3".parse(), Ok(Devices::Emulated(3)));
    }
}
