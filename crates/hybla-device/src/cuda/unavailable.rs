//! The reasons why CUDA cannot be used, and what to do about each.

use hybla_tile::DeviceError;

/// Why there is no GPU to use.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[allow(missing_docs, reason = "the messages describe the variants")]
pub enum Unavailable {
    #[error("the NVIDIA driver's library could not be loaded ({0})")]
    NoDriver(String),
    #[error("the libcuda that was found is a stub for linking, not a driver")]
    StubDriver,
    #[error("the NVIDIA driver is too old: {0}")]
    OldDriver(String),
    #[error("the NVIDIA driver cannot set aside a part of a GPU: {0}")]
    NoPartitions(String),
    #[error("the driver shows no GPU{}", visibility_note())]
    NoDevice,
    #[error("cuBLAS could not be loaded ({0})")]
    NoCublas(String),
    #[error("cuBLAS is too old: {0}")]
    OldCublas(String),
    #[error("cuBLAS {cublas} needs a newer driver than this one, which is for CUDA {driver}")]
    NewCublas { cublas: i32, driver: i32 },
    #[error("cuBLAS {cublas} no longer supports compute capability {major}.{minor}")]
    DroppedDevice { cublas: i32, major: i32, minor: i32 },
    #[error("there is no cuda:{ordinal}: the driver shows {count} GPU(s)")]
    NoSuchDevice { ordinal: usize, count: usize },
    #[error("{model} has compute capability {major}.{minor}, which is too old")]
    OldDevice { model: String, major: i32, minor: i32 },
    #[error("this process was forked, and devices stay with the parent")]
    Forked,
    #[error(transparent)]
    Failed(#[from] DeviceError),
}

impl Unavailable {
    /// What the user can do about it.
    pub fn advice(&self) -> &'static str {
        match self {
            Self::NoDriver(_) => {
                "On a machine with an NVIDIA GPU, install its driver. In a container, pass the GPU in."
            }
            Self::StubDriver => {
                "Take CUDA's stubs folder out of LD_LIBRARY_PATH. In a container, pass the GPU in."
            }
            Self::OldDriver(_) => {
                "Update the NVIDIA driver to one that supports CUDA 12.1 or later."
            }
            Self::NoPartitions(_) => {
                "Unset HYBLA_GPU_SMS, or update the NVIDIA driver to one that supports CUDA 12.5."
            }
            Self::NoDevice | Self::NoSuchDevice { .. } => {
                "Compare nvidia-smi's list with CUDA_VISIBLE_DEVICES and HYBLA_DEVICES."
            }
            Self::NoCublas(_) | Self::OldCublas(_) => {
                "Install cuBLAS 12 or 13, and put its folder in LD_LIBRARY_PATH."
            }
            Self::NewCublas { .. } => {
                "Update the NVIDIA driver, or install an older cuBLAS beside this one."
            }
            Self::DroppedDevice { .. } => {
                "Install cuBLAS 12, and put its folder in LD_LIBRARY_PATH."
            }
            Self::OldDevice { .. } => "Use a GPU of compute capability 7.0 or later.",
            Self::Forked => "Start the process afresh, or fork before the first use of a GPU.",
            Self::Failed(_) => {
                "Check with nvidia-smi that the GPU is healthy and has free memory, and that the driver is as new as cuBLAS."
            }
        }
    }
}

fn visibility_note() -> String {
    std::env::var_os("CUDA_VISIBLE_DEVICES")
        .map_or_else(String::new, |value| format!(" (CUDA_VISIBLE_DEVICES is {value:?})"))
}
